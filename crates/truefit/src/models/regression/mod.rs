//! Regression of y on several predictors, with the uncertainty of each coefficient.

mod collinear;
mod predict;
mod regressor;
mod solve;

pub use regressor::{Regressor, regress};
use solve::{Setting, Settled};

use crate::certify::rounding::NEGLIGIBLE_BITS;
use crate::data::Weighting;
use crate::error::{Error, Result};
use crate::fit::Weights;
use crate::numeric::double_matrix::DoubleMatrix;
use crate::numeric::{Double, Scaled};
use crate::statistics::{Baseline, Estimate, Quality};

/// A linear model in several predictors, fitted by [`regress`] or a [`Regressor`].
///
/// Its lists start with the intercept, if it has one, and go on in the order of the predictors.
#[derive(Clone, Debug)]
pub struct Regression {
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    quality: Quality,
    skipped: u64,
    intercept: bool,
    weights: Weights,
    solved: Settled,
    /// The size up to which a value or a residual is zero.
    resolution: f64,
}

impl Regression {
    fn new(setting: &Setting, solved: Settled, coefficients: Vec<f64>) -> Self {
        let (extent, terms, intercept) =
            (&setting.coverage.extent, coefficients.len(), setting.first == 0);
        let quality = Quality {
            n: extent.rows,
            parameters: terms as f64,
            freedom: (extent.rows - terms as u64) as f64,
            rss: solved.rss,
            explained: solved.explained,
            total: solved.explained + solved.rss,
            baseline: if intercept { Baseline::Mean } else { Baseline::Zero },
            known_variance: setting.weighting == Weighting::Sigma,
            mean_weight: solved.total_weight / extent.rows as f64,
            log_weight_sum: extent.log_sum * f64::from(setting.weighting.power()),
            inference: None,
        };
        let mut regression = Self {
            coefficients,
            std_errors: Vec::new(),
            quality,
            skipped: extent.skipped,
            intercept,
            weights: match setting.weighting {
                Weighting::Equal => Weights::None,
                _ if extent.weights[0] == extent.weights[1] => Weights::Equal,
                _ => Weights::Unequal,
            },
            solved,
            resolution: extent.y_scale().times_power_of_two(-NEGLIGIBLE_BITS).value(),
        };
        let root = regression.covariance_root();
        let std_error = |term| regression.covariance_of(&root, term, term).sqrt().value();
        regression.std_errors = (0..terms).map(std_error).collect();
        regression
    }

    /// Turns rows of framed terms into the combinations of them that are orthogonal on the data.
    fn orthogonalise(&self, terms: &mut DoubleMatrix) {
        for term in 1..self.coefficients.len() {
            terms.reduce_row(term, 0, self.solved.factor.lower.row(term), None, 0);
        }
    }

    /// A vector for each coefficient, whose inner products are their covariances in the frame.
    fn covariance_root(&self) -> Vec<f64> {
        let (terms, Settled { axes, factor, .. }) = (self.coefficients.len(), &self.solved);
        let mut rows = DoubleMatrix::zeros(terms, terms);
        for (term, axis) in axes[..terms].iter().enumerate() {
            rows.set(term, 0, Double::new(axis.origin()));
            rows.set(term, term, Double::new(1.0));
        }
        self.orthogonalise(&mut rows);
        let roots = Vec::from_iter(factor.reciprocals.iter().map(|it| it.high.sqrt()));
        let mut vectors = Vec::with_capacity(terms * terms);
        for column in 0..terms {
            vectors.extend(
                roots.iter().enumerate().map(|(row, root)| rows.get(row, column).high * root),
            );
        }
        vectors
    }

    fn covariance_of(&self, root: &[f64], first: usize, second: usize) -> Scaled {
        let (terms, axes) = (self.coefficients.len(), &self.solved.axes);
        let [a, b] = [first, second].map(|term| &root[term * terms..][..terms]);
        let product = a.iter().zip(b).map(|(a, b)| a * b).sum();
        let exponent = axes[first].exponent + axes[second].exponent + self.solved.weight_exponent;
        Scaled::new(product, -exponent) * self.quality.unit_variance()
    }

    /// The standard deviation of an observation whose framed weight is 1.
    fn unit_deviation(&self) -> Scaled {
        self.quality.unit_variance().times_power_of_two(-self.solved.weight_exponent).sqrt()
    }

    /// The intercept, if there is one, and then the coefficient of each predictor.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The standard error of each coefficient. NaN with no residual degrees of freedom.
    pub fn std_errors(&self) -> &[f64] {
        &self.std_errors
    }

    /// The covariance matrix of the coefficients, row after row.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if no double can hold a variance.
    pub fn covariance(&self) -> Result<Vec<f64>> {
        let (terms, root) = (self.coefficients.len(), self.covariance_root());
        let entry = |index: usize| {
            let (row, column) = (index / terms, index % terms);
            let entry = self.covariance_of(&root, row, column);
            let value = if row == column { entry.checked_value() } else { Some(entry.value()) };
            value.ok_or(Error::OutOfRange { name: "the covariance" })
        };
        (0..terms * terms).map(entry).collect()
    }

    /// Each coefficient with its t test and its confidence interval at `level`, such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidOption`] unless `level` is between 0 and 1.
    pub fn estimates(&self, level: f64) -> Result<Vec<Estimate>> {
        self.quality.estimates(&self.coefficients, &self.std_errors, level)
    }

    /// How well the model fits.
    pub fn quality(&self) -> &Quality {
        &self.quality
    }

    /// The number of rows left out for a missing value or zero weight.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Whether the first coefficient is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.intercept
    }

    /// How the rows were weighted.
    pub fn weights(&self) -> Weights {
        self.weights
    }
}
