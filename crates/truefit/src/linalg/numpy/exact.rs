//! The exact solution, for real x and weights that determine the polynomial.

use super::array::{Dense, Storage, sum_parts};
use super::polyfit::{Answer, Extra, Polyfit, reverse_rows};
use crate::error::{Error, Result};
use crate::{Column, Fit, Fitter, ManyFitter, Status, Weighting};

impl Polyfit<'_> {
    /// The answer but for its singular values, or `None` if the data does not determine one.
    #[inline]
    pub(super) fn exact(&self) -> Result<Option<Answer>> {
        let outcome = if self.y.storage.series() == 1 { self.fit_one() } else { self.fit_many() };
        if !matches!(outcome, Ok((_, _, true)) | Err(Error::Interrupted)) {
            self.check_finite()?;
        }
        let (coefficients, is_adjusted, _) = match outcome {
            Err(Error::TooFewDistinct { .. } | Error::Singular | Error::NoRows { .. }) => {
                return Ok(None);
            }
            outcome => outcome?,
        };
        let errors = if self.extra == Extra::Nothing {
            Vec::new()
        } else {
            self.exact_errors(&coefficients)?
        };
        let (rank, rows) = (self.degree + 1, self.y.storage.rows);
        Ok(Some(Answer {
            coefficients,
            errors,
            is_adjusted,
            rank,
            singular_values: Vec::new(),
            rows,
        }))
    }

    /// The coefficients, whether they were adjusted, and whether every row was used.
    #[inline]
    fn fit_one(&self) -> Result<(Vec<f64>, bool, bool)> {
        let is_finite = || Ok(self.y.dense()?.non_finite_row(0).is_none());
        match crate::polyfit(self.x.values, self.y.values, self.degree, self.w.map(|w| w.values)) {
            Ok(fit) if fit.skipped() == 0 || is_finite()? => {
                let coefficients = fit.coefficients().iter().rev().copied().collect();
                Ok((coefficients, fit.is_adjusted(), fit.skipped() == 0))
            }
            Err(error) if error == Error::Interrupted || is_finite()? => Err(error),
            _ => Ok((vec![f64::NAN; self.degree + 1], false, false)),
        }
    }

    fn fit_many(&self) -> Result<(Vec<f64>, bool, bool)> {
        let (storage, x, w) = (self.y.storage, self.x.values, self.w.map(|w| w.values));
        let fits = crate::polyfit_many(x, self.y.values, storage.layout()?, self.degree, w)?;
        let is_fitted = |index: usize| fits.statuses()[index] == Status::Fitted;
        let is_short = |&index: &usize| !is_fitted(index) || fits.n()[index] < storage.rows as u64;
        let short: Vec<usize> = (0..storage.series()).filter(is_short).collect();
        let mut spoilt = Vec::new();
        if !short.is_empty() {
            let y = self.y.dense()?;
            for &index in &short {
                if y.non_finite_row(index / storage.parts()).is_some() {
                    spoilt.push(index / storage.parts());
                } else if !is_fitted(index) {
                    // Alone, it gives the cause.
                    crate::polyfit(x, &Vec::from_iter(y.series(index)), self.degree, w)?;
                }
            }
        }
        let (is_adjusted, mut coefficients) = (fits.adjusted() > 0, fits.into_coefficients());
        reverse_rows(&mut coefficients, storage.series());
        for power in coefficients.chunks_mut(storage.series()) {
            for column in &spoilt {
                power[column * storage.parts()..][..storage.parts()].fill(f64::NAN);
            }
        }
        Ok((coefficients, is_adjusted, short.is_empty()))
    }

    fn exact_errors(&self, coefficients: &[f64]) -> Result<Vec<f64>> {
        let (storage, x, y, w) =
            (self.y.storage, self.x.values, self.y.values, self.w.map(|w| w.values));
        let weighting = w.map_or(Weighting::Equal, |_| Weighting::Root);
        let is_lone = storage.series() == 1 && !coefficients[0].is_nan();
        let rss = if self.extra == Extra::UnscaledCovariance {
            Vec::new()
        } else if is_lone {
            let fit = Fitter::degree(self.degree).weighted(weighting, w).fit(x, y)?;
            // A fit scales its covariance without forming the RSS, which may be out of range. But it
            // counts no row of zero weight, and NumPy does.
            if self.extra == Extra::Covariance
                && fit.n() == storage.rows as u64
                && storage.rows > self.degree + 1
            {
                return Ok(covariance(&fit)?.values.into_owned());
            }
            vec![fit.rss()]
        } else {
            let fits = ManyFitter::degree(self.degree).weighted(weighting, w).fit(
                x,
                y,
                storage.layout()?,
            )?;
            let sums = sum_parts(fits.rss(), storage.parts()).into_iter();
            let firsts = coefficients.iter().step_by(storage.parts());
            sums.zip(firsts)
                .map(|(rss, first)| if first.is_nan() { f64::NAN } else { rss })
                .collect()
        };
        self.errors(rss, || {
            // It is that of a fit in which `w` is exactly 1/sigma, and the same for any y.
            let zeros = |_, out: &mut [f64]| out.fill(0.0);
            let sigma = |start: usize, out: &mut [f64]| {
                out.fill(1.0);
                w.inspect(|w| w.copy_into(start, out));
                out.iter_mut().for_each(|w| *w = if *w == 0.0 { f64::NAN } else { 1.0 / w.abs() });
            };
            let fitter =
                Fitter::degree(self.degree).sigma(Column::from_reader(storage.rows, &sigma));
            covariance(
                &fitter
                    .fit(x, if is_lone { y } else { Column::from_reader(storage.rows, &zeros) })?,
            )
        })
    }
}

/// With the highest power first.
fn covariance(fit: &Fit) -> Result<Dense<'static>> {
    let (mut values, terms) = (fit.covariance()?, fit.degree() + 1);
    values.reverse();
    let storage =
        Storage { rows: terms, columns: terms, is_column_major: false, is_complex: false };
    Ok(Dense { values: values.into(), storage })
}
