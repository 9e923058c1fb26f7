//! Coefficients about another origin, for data that doubles can hold only as differences.

use dashu_int::UBig;

use super::Fit;
use crate::basis::powers::shift_origin;
use crate::error::{Error, Result};
use crate::numeric::{Big, Real};

impl Fit {
    /// The coefficients and their standard errors, had every x been larger by `ticks / ticks_per_unit`.
    ///
    /// That distance should be far more than the range of x, so that nothing in them cancels.
    ///
    /// ```
    /// let line = truefit::fit(&[0.0, 1.0, 2.0], &[1.0, 3.0, 5.0], 1)?;
    /// assert_eq!(line.carried(3000, 2)?[0], [-2999.0, 2.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `ticks_per_unit` is 0, or no double can hold a result.
    pub fn carried(&self, ticks: i128, ticks_per_unit: u64) -> Result<[Vec<f64>; 2]> {
        if ticks_per_unit == 0 {
            return Err(Error::invalid("ticks_per_unit", "must be 1 or more"));
        }
        let distance = Big::quotient(&ticks.into(), &UBig::from(ticks_per_unit), 256);
        let coefficients = moved_coefficients(self.coefficients(), &distance).into_iter();
        let coefficients = coefficients.map(|value| value.to_scaled().checked_value());
        let coefficients = coefficients
            .collect::<Option<_>>()
            .ok_or(Error::OutOfRange { name: "a coefficient" })?;
        let covariance = self.covariance()?;
        let variances =
            moved_covariance(&covariance, &distance).into_iter().step_by(self.degree() + 2);
        // A covariance without degrees of freedom is NaN, and so are these then.
        let errors =
            variances.map(|variance| variance.to_scaled().sqrt().value() + 0.0 * covariance[0]);
        Ok([coefficients, errors.collect()])
    }
}

/// Those of the same curve, once `distance` has been added to x.
pub(crate) fn moved_coefficients(coefficients: &[f64], distance: &Big) -> Vec<Big> {
    let mut terms = Vec::from_iter(coefficients.iter().map(|&value| Big::from(value)));
    shift_origin(&mut terms, &Big::default().minus(distance));
    terms
}

/// Their covariance matrix, likewise.
pub(crate) fn moved_covariance(covariance: &[f64], distance: &Big) -> Vec<Big> {
    let terms = covariance.len().isqrt();
    let rows =
        Vec::from_iter(covariance.chunks(terms).map(|row| moved_coefficients(row, distance)));
    let moved_column = |index: usize| {
        let mut column = Vec::from_iter(rows.iter().map(|row| row[index].clone()));
        shift_origin(&mut column, &Big::default().minus(distance));
        column
    };
    (0..terms).flat_map(moved_column).collect()
}
