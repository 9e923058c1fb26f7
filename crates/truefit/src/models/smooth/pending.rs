//! The windows of uneven x that have still to be fitted, and what the others gave.

use std::mem::take;
use std::ops::Range;

use super::Window;
use crate::numeric::Double;

#[derive(Default)]
pub(super) struct Pending {
    /// By the window's first sample.
    pub(super) wanted: Vec<bool>,
    /// For each sample, the result from a window in which it lies before the middle, and from one in which it does not.
    pub(super) values: Vec<[f64; 2]>,
    /// Among ties: each sample's level of x, with the sum of y in that level up to it.
    levels: Vec<(usize, Double)>,
    /// The first sample of each level, and the number of samples.
    starts: Vec<usize>,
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
        let (mut levels, mut starts) = (take(&mut self.levels), take(&mut self.starts));
        let (mut sum, mut last) = (Double::default(), f64::NAN);
        levels.clear();
        starts.clear();
        levels.extend(x.iter().zip(y).enumerate().map(|(entry, (&x, &y))| {
            if x != last {
                starts.push(entry);
                (sum, last) = (Double::default(), x);
            }
            sum = sum.loose_sum(Double::new(y));
            (starts.len() - 1, sum)
        }));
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
        (self.levels, self.starts) = (levels, starts);
    }
}
