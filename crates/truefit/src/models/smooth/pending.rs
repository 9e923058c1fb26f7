//! The windows of uneven x that have still to be fitted, and what the others gave.

use std::ops::Range;

use super::Window;
use crate::numeric::Double;

#[derive(Default)]
pub(super) struct Pending {
    /// By the window's first sample.
    pub(super) wanted: Vec<bool>,
    /// For each sample, the result from a window in which it lies before the middle, and from one in which it does not.
    pub(super) values: Vec<[f64; 2]>,
}

impl Pending {
    pub(super) fn reset(&mut self, window: Window, samples: usize) {
        self.wanted.clear();
        self.wanted.resize(samples - window.points + 1, false);
        self.values.resize(samples, [0.0; 2]);
    }

    /// The samples of the window at `start` that take a result from it.
    #[inline(always)]
    pub(super) fn offsets(&self, window: Window, start: usize) -> Range<usize> {
        let first = if start == 0 { 0 } else { (window.points - 1) / 2 };
        first..if start + 1 == self.wanted.len() { window.points } else { window.reach() + 1 }
    }

    #[inline(always)]
    pub(super) fn record(&mut self, window: Window, start: usize, offset: usize, value: f64) {
        self.values[start + offset][usize::from(offset >= window.reach())] = value;
    }

    /// Settles the windows with no more distinct x than terms. Their fit is the mean y at each x.
    pub(super) fn average_ties(&mut self, window: Window, x: &[f64], y: &[f64]) {
        if window.derivative > 0 || super::order::all_neighbours(x, |a, b| a != b) {
            return;
        }
        // Each sample's level of x, the sum of y in that level up to it, and where the levels start.
        let (mut levels, mut starts) = (Vec::with_capacity(x.len()), vec![0]);
        let mut sum = Double::default();
        for (entry, &value) in y.iter().enumerate() {
            if entry > 0 && x[entry] != x[entry - 1] {
                starts.push(entry);
                sum = Double::default();
            }
            sum = sum.loose_sum(Double::new(value));
            levels.push((starts.len() - 1, sum));
        }
        starts.push(x.len());
        for start in 0..self.wanted.len() {
            let end = start + window.points;
            if !self.wanted[start] || levels[end - 1].0 - levels[start].0 > window.degree {
                continue;
            }
            self.wanted[start] = false;
            for offset in self.offsets(window, start) {
                let level = levels[start + offset].0;
                let (first, last) = (starts[level].max(start), starts[level + 1].min(end) - 1);
                let before =
                    if first > starts[level] { levels[first - 1].1 } else { Double::default() };
                let mean = levels[last].1.loose_sum(-before).value() / (last + 1 - first) as f64;
                self.wanted[start] |= !mean.is_finite();
                self.record(window, start, offset, mean);
            }
        }
    }
}
