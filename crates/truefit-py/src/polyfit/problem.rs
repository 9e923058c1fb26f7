//! Choosing the method for a call of `polyfit`, and making arrays of what it finds.
//!
//! Real x that determines its polynomial gets the [exact](super::exact) solution. A fit that is
//! undetermined, cut short by `rcond`, past the highest degree or complex in x is solved as NumPy
//! solves it, on the [Vandermonde](super::vandermonde) matrix.

use numpy::ToPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;
use truefit::{LeastSquares, MAX_DEGREE};

use super::vandermonde::Vandermonde;
use crate::array::numbers;
use crate::call::{compute, fitting, raise};
use crate::operand::{Dense, Form, Operand};
use crate::values::Values;

import_exception!(numpy.linalg, LinAlgError);

/// What `full` and `cov` ask for beside the coefficients.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extra {
    Nothing,
    Diagnostics,
    Covariance { unscaled: bool },
}

/// A series in each column of `y`, with as many rows as the vectors `x` and `w`, and none masked.
pub(super) struct Problem<'py> {
    pub(super) py: Python<'py>,
    pub(super) x: Operand<'py>,
    pub(super) y: Operand<'py>,
    pub(super) w: Option<Operand<'py>>,
    pub(super) degree: usize,
    rcond: Option<f64>,
}

/// What a method finds. Whatever was not asked for may be empty.
#[derive(Default)]
pub(super) struct Solution {
    /// A row for each power, from the highest down.
    pub(super) coefficients: Vec<f64>,
    pub(super) is_adjusted: bool,
    pub(super) rank: usize,
    /// The residual sum of squares of each column.
    pub(super) residuals: Vec<f64>,
    pub(super) singular_values: Vec<f64>,
    pub(super) covariance: Option<Dense<'static>>,
    /// Whether the covariance is already scaled by the residuals of the one series.
    pub(super) is_scaled: bool,
}

/// The fields of `_polyfit._Answer`.
#[derive(FromPyObject, IntoPyObject)]
pub(super) struct Answer<'py>(
    /// The coefficients.
    pub(super) Bound<'py, PyAny>,
    /// The residual sums of squares with `full`, or the covariances with `cov`.
    pub(super) Option<Bound<'py, PyAny>>,
    /// The rank.
    pub(super) usize,
    /// The singular values, with `full`.
    pub(super) Option<Bound<'py, PyAny>>,
    /// The rows.
    pub(super) usize,
);

impl<'py> Problem<'py> {
    /// The problem, unless the shapes disagree.
    #[inline]
    pub(super) fn new(
        py: Python<'py>,
        [mut x, y]: [Operand<'py>; 2],
        w: Option<Operand<'py>>,
        degree: usize,
        rcond: Option<f64>,
    ) -> Option<Self> {
        let fits = |vector: &Operand| vector.is_vector && vector.form.rows == y.form.rows;
        if !fits(&x) || !w.as_ref().is_none_or(fits) {
            return None;
        }
        if degree == 0 {
            // A mean does not depend on x, even where that is NaN.
            x.values = Values::constant(py, 1.0, x.values.len());
        }
        Some(Self { py, x, y, w, degree, rcond })
    }

    #[inline]
    pub(super) fn answer(&self, extra: Extra) -> PyResult<Answer<'py>> {
        let (py, rows, terms) = (self.py, self.y.form.rows, self.degree + 1);
        let solution = self.solve(extra)?;
        let is_complex = self.has_complex_matrix() || self.y.form.is_complex;
        let shape = &[terms, self.y.form.columns][..if self.y.is_vector { 1 } else { 2 }];
        let vector = |values: &[f64]| values.to_pyarray(py).into_any();
        let (errors, singular_values) = match extra {
            Extra::Nothing => (None, None),
            Extra::Diagnostics => {
                let has_residuals = solution.rank == terms && rows > terms;
                let residuals = if has_residuals { &solution.residuals[..] } else { &[] };
                (Some(vector(residuals)), Some(vector(&solution.singular_values)))
            }
            Extra::Covariance { unscaled } => (Some(self.covariances(&solution, unscaled)?), None),
        };
        let coefficients = numbers(py, shape, solution.coefficients, is_complex)?;
        if solution.is_adjusted {
            super::warn(py, "warn_adjusted", ())?;
        }
        Ok(Answer(coefficients, errors, solution.rank, singular_values, rows))
    }

    fn has_complex_matrix(&self) -> bool {
        self.x.form.is_complex || self.w.as_ref().is_some_and(|w| w.form.is_complex)
    }

    #[inline]
    fn solve(&self, extra: Extra) -> PyResult<Solution> {
        let (form, terms, rcond) = (self.y.form, self.degree + 1, self.rcond);
        if self.has_complex_matrix()
            || self.degree > MAX_DEGREE
            || form.rows < terms
            || form.columns == 0
        {
            return self.shortest(extra);
        }
        let spectrum = || self.with_matrix(|matrix, _| matrix.spectrum(rcond));
        let cut = rcond.map(|_| spectrum()).transpose()?;
        if cut.as_ref().is_none_or(|cut| cut.rank == terms)
            && let Some(mut solution) = self.exact(extra)?
        {
            if extra == Extra::Diagnostics {
                solution.singular_values = cut.map_or_else(spectrum, Ok)?.singular_values;
            }
            return Ok(solution);
        }
        self.shortest(extra)
    }

    fn shortest(&self, extra: Extra) -> PyResult<Solution> {
        let (y, terms, rcond) = (self.y.dense().map_err(raise)?, self.degree + 1, self.rcond);
        self.with_matrix(|matrix, w| {
            let LeastSquares { solution, residuals, rank, singular_values } =
                matrix.shortest(&y, w, rcond)?;
            let wanted = matches!(extra, Extra::Covariance { .. }) && rank == terms;
            let covariance = if wanted { matrix.inverse_gram()? } else { None };
            Ok(Solution {
                coefficients: solution,
                rank,
                residuals,
                singular_values,
                covariance,
                ..Solution::default()
            })
        })
    }

    /// Lends `task` the matrix and the weights.
    fn with_matrix<T: Send>(
        &self,
        task: impl FnOnce(&Vandermonde, Option<&Dense>) -> truefit::Result<T> + Send,
    ) -> PyResult<T> {
        self.check_finite()?;
        let (x, terms) = (self.x.dense().map_err(raise)?, self.degree + 1);
        let w = self.w.as_ref().map(Operand::dense).transpose().map_err(raise)?;
        compute(self.py, fitting(x.values.len().saturating_mul(terms), terms), || {
            task(&Vandermonde::new(&x, w.as_ref(), terms)?, w.as_ref())
        })
    }

    /// Refuses NaN and infinity in x and `w`, as NumPy does.
    pub(super) fn check_finite(&self) -> PyResult<()> {
        for (name, operand) in [("x", Some(&self.x)), ("w", self.w.as_ref())] {
            let values = operand.map(Operand::dense).transpose().map_err(raise)?;
            if let Some(values) = values
                && let Some(row) = values.non_finite_row(0)
            {
                let kind = if values.get(row, 0).is_nan() { "NaN" } else { "infinite" };
                return Err(LinAlgError::new_err(format!(
                    "{name} is {kind} in row {row}; remove or mask the row, \
                     or use truefit.fit, which skips NaN"
                )));
            }
        }
        Ok(())
    }

    /// A matrix for each series along a last axis, or one for them all if `unscaled`.
    fn covariances(&self, solution: &Solution, unscaled: bool) -> PyResult<Bound<'py, PyAny>> {
        let (rows, terms) = (self.y.form.rows, self.degree + 1);
        if !unscaled && rows <= terms {
            return Err(PyValueError::new_err(
                "the number of data points must exceed order to scale the covariance matrix",
            ));
        }
        let Some(matrix) = &solution.covariance else {
            return Err(LinAlgError::new_err(
                "the data does not determine the coefficients or their covariance",
            ));
        };
        let columns = if unscaled { 1 } else { self.y.form.columns };
        let form = Form { rows: terms * terms, columns, ..matrix.form };
        let scaled = Dense::from_fn(form, |entry, column| {
            let scale = if unscaled || solution.is_scaled {
                1.0
            } else {
                solution.residuals[column] / (rows - terms) as f64
            };
            matrix.get(entry / terms, entry % terms) * scale
        });
        let shape = &[terms, terms, columns][..if self.y.is_vector { 2 } else { 3 }];
        numbers(self.py, shape, scaled.map_err(raise)?.values.into_owned(), form.is_complex)
    }
}
