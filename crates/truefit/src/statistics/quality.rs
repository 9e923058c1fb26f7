//! How well a model fits: everything that follows from its sums of squares.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::{Errors, Inference};
use crate::numeric::Scaled;

/// The simpler model that R² and the F test compare a fit with.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Baseline {
    /// The weighted mean, which the model contains.
    Mean,
    /// Zero, for a model with no constant term.
    Zero,
    /// The weighted mean, which the model does not contain or does not reach by least squares
    /// alone. There is an R², which may be negative, and no F test.
    Unnested,
    /// Zero, for such a model with no constant term.
    UnnestedZero,
}

/// The quality of a fit. A figure that is undefined, for want of degrees of freedom, is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    pub(crate) n: u64,
    pub(crate) parameters: f64,
    pub(crate) freedom: f64,
    pub(crate) rss: Scaled,
    /// The baseline's sum of squares less `rss`, subtracted before either was rounded.
    pub(crate) explained: Scaled,
    /// The baseline's sum of squares.
    pub(crate) total: Scaled,
    pub(crate) baseline: Baseline,
    /// Whether the weights are `1 / sigma²`, so that the variance is known.
    pub(crate) known_variance: bool,
    pub(crate) mean_weight: Scaled,
    pub(crate) log_weight_sum: f64,
    /// Absent for classical errors.
    #[serde(default)]
    pub(crate) inference: Option<Inference>,
}

impl Quality {
    /// The number of rows used.
    pub fn n(&self) -> u64 {
        self.n
    }

    /// The number of free parameters; with ridge, the trace of the hat matrix.
    pub fn parameters(&self) -> f64 {
        self.parameters
    }

    /// The residual degrees of freedom: rows less parameters.
    pub fn degrees_of_freedom(&self) -> f64 {
        self.freedom
    }

    /// What the standard errors, tests and confidence intervals assume.
    pub fn errors(&self) -> Errors {
        self.inference.map_or(Errors::Classical, |inference| inference.errors)
    }

    /// The weighted residual sum of squares.
    pub fn rss(&self) -> f64 {
        self.rss.value()
    }

    /// The part of the baseline's sum of squares that the model accounts for.
    pub fn explained_sum_of_squares(&self) -> f64 {
        self.explained.value()
    }

    /// The residual standard deviation, `sqrt(rss / degrees_of_freedom)`.
    pub fn residual_sd(&self) -> f64 {
        self.residual_variance().sqrt().value()
    }

    /// The share of y's variation that the model accounts for. NaN if y does not vary.
    pub fn r_squared(&self) -> f64 {
        if self.total.is_zero() { f64::NAN } else { (self.explained / self.total).value().min(1.0) }
    }

    /// R² with a penalty for each parameter.
    pub fn adjusted_r_squared(&self) -> f64 {
        let baseline_freedom = self.n as f64 - f64::from(u8::from(self.is_centred()));
        let ratio = (self.residual_variance() * baseline_freedom / self.total).value();
        if self.total.is_zero() { f64::NAN } else { 1.0 - ratio }
    }

    /// Whether R² measures y from its mean. Without a constant term it measures y from zero.
    pub fn is_centred(&self) -> bool {
        matches!(self.baseline, Baseline::Mean | Baseline::Unnested)
    }

    /// χ², if the fit was given `sigma`.
    pub fn chi_squared(&self) -> Option<f64> {
        self.known_variance.then(|| self.rss())
    }

    /// The normal log-likelihood, maximised over the scale of the errors as well.
    pub fn log_likelihood(&self) -> f64 {
        log_likelihood(self.n, self.freedom, self.rss, self.log_weight_sum)
    }

    /// Akaike's information criterion. Lower is better.
    pub fn aic(&self) -> f64 {
        information_criteria(self.n, self.parameters, self.log_likelihood())[0]
    }

    /// The Bayesian information criterion. Lower is better.
    pub fn bic(&self) -> f64 {
        information_criteria(self.n, self.parameters, self.log_likelihood())[1]
    }

    pub(crate) fn residual_variance(&self) -> Scaled {
        let freedom = self.degrees_of_freedom();
        if freedom > 0.0 { self.rss / freedom } else { f64::NAN.into() }
    }

    /// The variance of an observation of weight 1, by which `inv(XᵀWX)` becomes the covariance.
    pub(crate) fn unit_variance(&self) -> Scaled {
        match self.inference {
            Some(Inference { freedom: 0.0, .. }) => f64::NAN.into(),
            _ if self.known_variance => 1.0.into(),
            _ => self.residual_variance(),
        }
    }
}

/// See [`Quality::log_likelihood`].
pub(crate) fn log_likelihood(n: u64, freedom: f64, rss: Scaled, log_weight_sum: f64) -> f64 {
    let n = n as f64;
    if freedom == 0.0 {
        f64::NAN
    } else {
        0.5 * (log_weight_sum - n * ((rss * (TAU / n)).ln() + 1.0))
    }
}

/// AIC and BIC.
pub(crate) fn information_criteria(n: u64, parameters: f64, log_likelihood: f64) -> [f64; 2] {
    [2.0 * (parameters - log_likelihood), parameters * (n as f64).ln() - 2.0 * log_likelihood]
}
