//! The exact solution, for real x and weights that determine the polynomial.

use pyo3::prelude::*;
use truefit::{Column, Error, Fit, Fitter, ManyFitter, Status, Weighting};

use super::problem::{Extra, Problem, Solution};
use crate::call::{fitting, raise, run};
use crate::operand::{Dense, Form, sum_parts};

impl Problem<'_> {
    /// The solution with what `extra` needs, or `None` if the data does not determine one.
    #[inline]
    pub(super) fn exact(&self, extra: Extra) -> PyResult<Option<Solution>> {
        let is_one = self.y.form.series() == 1;
        let outcome = if is_one { self.fit_one() } else { self.fit_many() };
        if !matches!(outcome, Ok((_, true)) | Err(Error::Interrupted)) {
            self.check_finite()?;
        }
        let mut solution = match outcome {
            Ok((solution, _)) => solution,
            Err(Error::TooFewDistinct { .. } | Error::Singular | Error::NoRows { .. }) => {
                return Ok(None);
            }
            Err(error) => return Err(raise(error)),
        };
        if extra != Extra::Nothing {
            self.add_errors(&mut solution, extra).map_err(raise)?;
        }
        Ok(Some(solution))
    }

    /// Lends `task` x and the weights, and runs it as one that reads all of `y`.
    #[inline]
    fn compute<T: Send>(&self, task: impl FnOnce(Column, Option<Column>) -> T + Send) -> T {
        let (x, w) = (self.x.values.column(), self.w.as_ref().map(|w| w.values.column()));
        run(self.py, fitting(self.y.values.len(), self.degree), || task(x, w))
    }

    /// The solution, and whether it used every row.
    #[inline]
    fn fit_one(&self) -> truefit::Result<(Solution, bool)> {
        let (y, degree) = (self.y.values.column(), self.degree);
        match self.compute(|x, w| truefit::polyfit(x, y, degree, w)) {
            Ok(fit) if fit.skipped() == 0 || self.y.dense()?.non_finite_row(0).is_none() => {
                let coefficients = fit.coefficients().iter().rev().copied().collect();
                Ok((self.solution(coefficients, fit.is_adjusted()), fit.skipped() == 0))
            }
            Err(error)
                if error == Error::Interrupted || self.y.dense()?.non_finite_row(0).is_none() =>
            {
                Err(error)
            }
            _ => Ok((self.solution(vec![f64::NAN; degree + 1], false), false)),
        }
    }

    fn fit_many(&self) -> truefit::Result<(Solution, bool)> {
        let (form, degree) = (self.y.form, self.degree);
        let (y, layout, series) = (self.y.values.column(), form.layout()?, form.series());
        let fits = self.compute(|x, w| truefit::polyfit_many(x, y, layout, degree, w))?;
        let is_fitted = |index: usize| fits.statuses()[index] == Status::Fitted;
        let is_short = |&index: &usize| !is_fitted(index) || fits.n()[index] < form.rows as u64;
        let short: Vec<usize> = (0..series).filter(is_short).collect();
        let mut spoilt = Vec::new();
        if !short.is_empty() {
            let y = self.y.dense()?;
            for &index in &short {
                if y.non_finite_row(index / form.parts()).is_some() {
                    spoilt.push(index / form.parts());
                } else if !is_fitted(index) {
                    // Alone, it gives the cause.
                    let y: Vec<f64> = y.series(index).collect();
                    self.compute(|x, w| truefit::polyfit(x, &y, degree, w))?;
                }
            }
        }
        let is_adjusted = fits.adjusted() > 0;
        let mut coefficients = fits.into_coefficients();
        super::reverse_rows(&mut coefficients, series);
        for power in coefficients.chunks_mut(series) {
            for column in &spoilt {
                power[column * form.parts()..][..form.parts()].fill(f64::NAN);
            }
        }
        Ok((self.solution(coefficients, is_adjusted), short.is_empty()))
    }

    #[inline]
    fn solution(&self, coefficients: Vec<f64>, is_adjusted: bool) -> Solution {
        Solution { coefficients, is_adjusted, rank: self.degree + 1, ..Solution::default() }
    }

    /// Adds the residual sums of squares, and the covariance if that is wanted.
    fn add_errors(&self, solution: &mut Solution, extra: Extra) -> truefit::Result<()> {
        let (form, y, degree) = (self.y.form, self.y.values.column(), self.degree);
        let weighting = self.w.as_ref().map_or(Weighting::Equal, |_| Weighting::Root);
        let firsts = solution.coefficients[..form.series()].iter().step_by(form.parts());
        let is_lone = form.series() == 1 && !solution.coefficients[0].is_nan();
        let relative =
            || self.compute(|x, w| Fitter::degree(degree).weighted(weighting, w).fit(x, y));
        if is_lone && extra == (Extra::Covariance { unscaled: false }) && form.rows > degree + 1 {
            // The library scales it without forming the RSS, which may be out of range. But it counts
            // no row of zero weight, and NumPy does.
            let fit = relative()?;
            if fit.n() == form.rows as u64 {
                (solution.covariance, solution.is_scaled) = (Some(covariance(&fit)?), true);
                return Ok(());
            }
        }
        let mut known = None;
        if extra != Extra::Diagnostics {
            // The unscaled covariance is the same for any y.
            let zeros = |_, out: &mut [f64]| out.fill(0.0);
            let y = if is_lone { y } else { Column::from_reader(form.rows, &zeros) };
            known = Some(self.with_known_errors(y)?);
        }
        solution.residuals = match &known {
            _ if extra == (Extra::Covariance { unscaled: true }) => Vec::new(),
            Some(fit) if is_lone => vec![fit.rss()],
            None if is_lone => vec![relative()?.rss()],
            _ => {
                let (fitter, layout) = (ManyFitter::degree(degree), form.layout()?);
                let fits = self.compute(|x, w| fitter.weighted(weighting, w).fit(x, y, layout))?;
                let mut sums = sum_parts(fits.rss(), form.parts());
                for (rss, _) in sums.iter_mut().zip(firsts).filter(|(_, first)| first.is_nan()) {
                    *rss = f64::NAN;
                }
                sums
            }
        };
        solution.covariance = known.as_ref().map(covariance).transpose()?;
        Ok(())
    }

    /// The fit in which `w` is exactly 1/sigma. A sigma of NaN skips its row.
    fn with_known_errors(&self, y: Column) -> truefit::Result<Fit> {
        let w = self.w.as_ref().map(|w| w.values.to_slice()).transpose()?;
        let read = |start: usize, out: &mut [f64]| match &w {
            Some(w) => {
                for (out, &w) in out.iter_mut().zip(&w[start..]) {
                    *out = if w == 0.0 { f64::NAN } else { 1.0 / w.abs() };
                }
            }
            None => out.fill(1.0),
        };
        let fitter =
            Fitter::degree(self.degree).sigma(Column::from_reader(self.y.form.rows, &read));
        self.compute(|x, _| fitter.fit(x, y))
    }
}

/// With the highest power first.
fn covariance(fit: &Fit) -> truefit::Result<Dense<'static>> {
    let (mut values, terms) = (fit.covariance()?, fit.degree() + 1);
    values.reverse();
    let form = Form { rows: terms, columns: terms, is_column_major: false, is_complex: false };
    Ok(Dense { values: values.into(), form })
}
