//! Smoothing the samples that the even filter left, each on the x of its own window.
//!
//! The usable samples around them are gathered, so that a gap is only uneven spacing. Windows are
//! fitted in [sliding](super::sliding) runs; those that a run cannot certify are tried in shorter
//! runs, whose frames fit them more closely, and at last go to the exact solver.

use std::ops::Range;

use super::Window;
use super::local_fit::LocalFit;
use super::order::{all_finite, check_no_infinity};
use super::pending::Pending;
use super::sliding;
use crate::error::{Error, Result};
use crate::numeric::threads;

/// The gathered samples and their fits. It is kept between calls for its buffers.
#[derive(Default)]
pub(super) struct Repair {
    x: Vec<f64>,
    y: Vec<f64>,
    /// For each result to be replaced, its place in the output and among the gathered samples.
    targets: Vec<(usize, usize)>,
    pending: Pending,
}

impl Repair {
    /// `out` holds the results for `rows` of `y`. Replaces those that are not finite, unless `y` is NaN.
    pub(super) fn run(
        &mut self,
        window: Window,
        x: Option<&[f64]>,
        y: &[f64],
        rows: Range<usize>,
        out: &mut [f64],
    ) -> Result<()> {
        let is_target = |row: &usize| !out[row - rows.start].is_finite() && !y[*row].is_nan();
        let Some(first) = rows.clone().find(is_target) else {
            return Ok(());
        };
        let last = rows.clone().rfind(is_target).unwrap_or(first);
        let usable = |row: &usize| !y[*row].is_nan();
        let start = (0..first).rev().filter(usable).take(window.points).last().unwrap_or(first);
        let end = (last + 1..y.len()).filter(usable).take(window.points).last().unwrap_or(last) + 1;
        self.x.clear();
        self.y.clear();
        self.targets.clear();
        let mut entry = (start..first).filter(usable).count();
        self.targets.extend((first..=last).filter(usable).filter_map(|row| {
            entry += 1;
            is_target(&row).then_some((row - rows.start, entry - 1))
        }));
        match x {
            Some(x) => self.x.extend_from_slice(&x[start..end]),
            None => self.x.extend((start..end).map(|row| row as f64)),
        }
        self.y.extend_from_slice(&y[start..end]);
        if !all_finite(&self.y) {
            let mut kept = 0;
            for (entry, &value) in y[start..end].iter().enumerate() {
                (self.x[kept], self.y[kept]) = (self.x[entry], value);
                kept += usize::from(!value.is_nan());
            }
            self.x.truncate(kept);
            self.y.truncate(kept);
        }
        if !all_finite(&self.y) {
            check_no_infinity("y", y)?;
        }
        if self.y.len() < window.points {
            out.fill(f64::NAN);
            return Ok(());
        }

        let (reach, last_window) = (window.reach(), self.y.len() - window.points);
        let even = window.points.is_multiple_of(2);
        self.pending.reset(window, self.y.len());
        for &(_, entry) in &self.targets {
            self.pending.wanted[entry.saturating_sub(reach).min(last_window)] = true;
            self.pending.wanted
                [(entry + usize::from(even)).saturating_sub(reach).min(last_window)] = true;
        }
        self.pending.average_ties(window, &self.x, &self.y);
        sliding::fit_wanted(window, &self.x, &self.y, &mut self.pending)?;
        self.fit_exactly(window)?;
        for &(place, entry) in &self.targets {
            let [before, after] = self.pending.values[entry];
            out[place] = match entry {
                _ if entry < reach => before,
                _ if even && entry + reach < self.y.len() => before / 2.0 + after / 2.0,
                _ => after,
            };
        }
        Ok(())
    }

    fn fit_exactly(&mut self, window: Window) -> Result<()> {
        let Window { points, degree, derivative } = window;
        for start in 0..self.pending.wanted.len() {
            if !self.pending.wanted[start] {
                continue;
            }
            threads::checkpoint()?;
            let x = &self.x[start..start + points];
            let fit = LocalFit::new(x, &self.y[start..start + points], None, degree)?;
            // Too few distinct x still fix the value at each of them, but no derivative.
            if derivative > 0 && fit.degree() < degree {
                let reason = format!(
                    "of {points} points holds {} distinct x near x = {:?}, and a derivative at \
                     degree {degree} needs {}; widen it or lower the degree",
                    fit.degree() + 1,
                    x[window.reach()],
                    degree + 1
                );
                return Err(Error::invalid("window", reason));
            }
            let fit = fit.derivative(derivative)?;
            for offset in self.pending.offsets(window, start) {
                self.pending.record(window, start, offset, fit.eval(x[offset])?);
            }
        }
        Ok(())
    }
}
