//! The covariances of a fit, under whichever errors it assumes, computed on first use.

use super::Fit;
use super::result::{Notes, Uncertainty};
use crate::certify::{Covariance, Form};
use crate::curve::{Centred, CurveCovariance};
use crate::error::{Error, Result};
use crate::numeric::Scaled;
use crate::statistics::Estimate;

impl Uncertainty {
    pub(super) fn new(unit_covariance: Covariance, fit: &Fit) -> Self {
        let std_errors = (0..=fit.degree())
            .map(|k| fit.scaled_variance(unit_covariance.get(k, k)).abs().sqrt().value())
            .collect();
        Self { unit_covariance, std_errors }
    }
}

impl Fit {
    /// The standard error of each coefficient, under the fit's [`Errors`](crate::Errors).
    pub fn std_errors(&self) -> &[f64] {
        &self.uncertainty().std_errors
    }

    /// The covariance matrix of the coefficients, row after row.
    ///
    /// Far from zero, propagating it loses every digit: use [`Fit::derivative`] and [`Fit::area`].
    ///
    /// # Errors
    /// If a variance is outside the range of a double, as it can be where its root is not.
    pub fn covariance(&self) -> Result<Vec<f64>> {
        let (terms, unit) = (self.coefficients.len(), &self.uncertainty().unit_covariance);
        let entry = |index: usize| {
            let (row, column) = (index / terms, index % terms);
            let entry = self.scaled_variance(unit.get(row, column));
            if row == column {
                entry.checked_value().ok_or(Error::OutOfRange { name: "the covariance" })
            } else {
                Ok(entry.value())
            }
        };
        (0..terms * terms).map(entry).collect()
    }

    /// Each coefficient with its t statistic, p-value and interval at confidence `level`.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1.
    pub fn estimates(&self, level: f64) -> Result<Vec<Estimate>> {
        self.quality.estimates(&self.coefficients, self.std_errors(), level)
    }

    pub(super) fn uncertainty(&self) -> &Uncertainty {
        self.derived().uncertainty.get_or_init(|| {
            let (form, scale) = self.form();
            Uncertainty::new(self.solved().covariance(form, scale), self)
        })
    }

    /// The matrix, and its factor, that [`Fit::scaled_variance`] makes the covariance of.
    fn form(&self) -> (Form<'_>, Scaled) {
        match self.notes.as_deref() {
            Some(Notes { sandwich: Some(sandwich), .. }) => {
                let unit = self.quality.unit_variance();
                let scale = if unit.is_zero() { unit } else { sandwich.unit / unit };
                (Form::Sandwich(&sandwich.middle), scale)
            }
            Some(Notes { discount: Some(discount), .. }) => {
                (Form::Classical, discount.classical.into())
            }
            _ => (Form::Classical, 1.0.into()),
        }
    }

    /// The covariance of the centred terms if an observation of weight 1 has variance 1.
    pub(super) fn curve_covariance(&self) -> Result<&CurveCovariance> {
        let covariance = self.derived().curve_covariance.get_or_init(|| {
            let (form, scale) = self.form();
            Some(self.solved().curve_covariance(form, scale))
        });
        covariance.as_ref().ok_or(Error::NotSaved { name: "the errors of slopes and areas" })
    }

    /// About the least variance of the curve on that scale.
    pub(super) fn least_variance(&self) -> Scaled {
        Scaled::from(1.0) / (self.quality.mean_weight * self.quality.n as f64)
    }

    /// The variance of the curve if an observation of weight 1 has variance 1.
    pub(super) fn unit_variance_curve(&self) -> &Centred {
        self.derived().variance.get_or_init(|| {
            let covariance = self.curve_covariance().expect("a loaded model has its variance");
            covariance.variance(0, self.least_variance())
        })
    }

    /// A variance, given what it would be if an observation of weight 1 had variance 1.
    pub(super) fn scaled_variance(&self, unit: Scaled) -> Scaled {
        if unit.is_zero() { unit } else { unit * self.quality.unit_variance() }
    }
}
