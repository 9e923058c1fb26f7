//! A new reading, and how far it scatters about the curve.

use serde::{Deserialize, Serialize};

use super::Fit;
use crate::WeightRule;
use crate::error::{Error, Result};
use crate::numeric::Scaled;
use crate::statistics::{Errors, Quality, critical_value};

/// How the rows of a fit were weighted, which says what is known of a new reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weights {
    /// They were not.
    None,
    /// All had the same weight or sigma, which a new reading is taken to have too.
    Equal,
    /// Their weights or sigma differed, so a new reading needs its own.
    Unequal,
    /// By a rule, which a new reading follows too.
    #[serde(untagged)]
    Rule(WeightRule),
}

/// What is known of a new reading. The default is one reading, weighted as the model says.
///
/// `Some(weight)` and `None` convert to it.
///
/// ```
/// use truefit::{Fitter, Observation};
///
/// let (x, y) = ([1.0, 2.0, 3.0, 4.0], [2.1, 3.9, 6.2, 7.6]);
/// let fit = Fitter::degree(1).sigma(&[0.1, 0.1, 0.2, 0.5]).fit(&x, &y)?;
/// assert!(fit.prediction_interval(&[2.5], 0.95, None).is_err());
/// let band = fit.prediction_interval(&[2.5], 0.95, Observation::default().sigma(0.15))?;
/// assert!(band.high[0] - band.low[0] > 4.0 * 0.15);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Observation<'a> {
    weight: Option<Given<'a>>,
    sigma: Option<Given<'a>>,
    replicates: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Given<'a> {
    One(f64),
    Each(&'a [f64]),
}

impl<'a> Observation<'a> {
    /// Its weight, on the scale of the fit's: `1 / sigma²` for a fit with `sigma`.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight: Some(Given::One(weight)), ..self }
    }

    /// The weight of a reading at each x. NaN gives an interval of NaN.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weight: Some(Given::Each(weights)), ..self }
    }

    /// Its standard deviation, for a fit with `sigma` or with [`Errors::Unequal`].
    pub fn sigma(self, sigma: f64) -> Self {
        Self { sigma: Some(Given::One(sigma)), ..self }
    }

    /// The standard deviation of a reading at each x. NaN gives an interval of NaN.
    pub fn sigmas(self, sigmas: &'a [f64]) -> Self {
        Self { sigma: Some(Given::Each(sigmas)), ..self }
    }

    /// It is the mean of so many independent readings, each with that weight or sigma.
    pub fn replicates(self, replicates: usize) -> Self {
        Self { replicates: Some(replicates), ..self }
    }
}

impl From<Option<f64>> for Observation<'_> {
    fn from(weight: Option<f64>) -> Self {
        Self { weight: weight.map(Given::One), ..Self::default() }
    }
}

/// The half-width of the interval that a new reading's own error would give.
pub(crate) struct Noise<'a> {
    source: Scatter<'a>,
    factor: f64,
}

enum Scatter<'a> {
    Common,
    /// With the root of the weight that `factor` is for.
    Weights(&'a [f64], f64),
    Rule(WeightRule, f64),
    Sigmas(&'a [f64]),
}

impl Noise<'_> {
    pub(crate) const NONE: Self = Self { source: Scatter::Common, factor: 0.0 };

    /// For the reading `(x, y)`, which has this `index` among those given.
    #[inline]
    pub(crate) fn at(&self, index: usize, x: f64, y: f64) -> f64 {
        self.factor
            * match self.source {
                Scatter::Common => 1.0,
                Scatter::Weights(weights, root) => root / weights[index].sqrt(),
                Scatter::Rule(rule, root) => root / rule.weight(x, y).sqrt(),
                Scatter::Sigmas(sigmas) => sigmas[index],
            }
    }
}

impl Fit {
    /// How the rows were weighted.
    pub fn weights(&self) -> Weights {
        self.weights
    }

    /// What a new reading must state for its interval, `"weight"` or `"sigma"`, if the model does
    /// not know how far it scatters.
    pub fn needs(&self) -> Option<&'static str> {
        self.dispersion().needs()
    }

    pub(super) fn dispersion(&self) -> Dispersion<'_> {
        Dispersion { weights: self.weights, quality: &self.quality }
    }
}

/// What a model knows of how far its readings scatter.
pub(crate) struct Dispersion<'a> {
    pub(crate) weights: Weights,
    pub(crate) quality: &'a Quality,
}

impl Dispersion<'_> {
    fn needs(&self) -> Option<&'static str> {
        match (self.weights, self.quality.errors()) {
            (Weights::Rule(_), _) => None,
            (Weights::Unequal, _) if !self.quality.known_variance => Some("weight"),
            (Weights::Unequal, _) | (_, Errors::Unequal) => Some("sigma"),
            _ => None,
        }
    }

    /// The noise of so many `readings` like `new`, at confidence `level`.
    pub(crate) fn noise<'a>(
        &self,
        new: Observation<'a>,
        readings: usize,
        level: f64,
    ) -> Result<Noise<'a>> {
        let quality = self.quality;
        let replicates = match new.replicates {
            Some(0) => return Err(Error::invalid("replicates", "must be 1 or more")),
            replicates => replicates.unwrap_or(1) as f64,
        };
        let is_known = quality.known_variance || new.sigma.is_some();
        let freedom = if is_known { f64::INFINITY } else { quality.freedom };
        let critical = critical_value(freedom, level)? / replicates.sqrt();
        let variance =
            if quality.known_variance { 1.0.into() } else { quality.residual_variance() };
        let of_weight = |weight: Scaled| ((variance / weight).sqrt() * critical).value();
        let (usual, root) = (of_weight(quality.mean_weight), quality.mean_weight.sqrt().value());
        let (source, factor) = match (new.weight, new.sigma) {
            (Some(_), Some(_)) => {
                let reason = "each says how far the new reading scatters";
                return Err(Error::ConflictingOptions { options: ["weight", "sigma"], reason });
            }
            (_, Some(_)) if !quality.known_variance && quality.errors() != Errors::Unequal => {
                let reason = "is for a fit with sigma: a new observation of this fit has a weight, not a sigma";
                return Err(Error::invalid("sigma", reason));
            }
            (Some(weight), _) => match weight.checked("weight", readings)? {
                Given::One(weight) => (Scatter::Common, of_weight(weight.into())),
                Given::Each(weights) => (Scatter::Weights(weights, root), usual),
            },
            (_, Some(sigma)) => match sigma.checked("sigma", readings)? {
                Given::One(sigma) => (Scatter::Common, critical * sigma),
                Given::Each(sigmas) => (Scatter::Sigmas(sigmas), critical),
            },
            (None, None) => match (self.needs(), self.weights) {
                (Some(option), _) => return Err(Error::invalid(option, self.why_needed())),
                (None, Weights::Rule(rule)) => (Scatter::Rule(rule, root), usual),
                (None, _) => (Scatter::Common, usual),
            },
        };
        Ok(Noise { source, factor })
    }

    fn why_needed(&self) -> String {
        let cause = match (self.weights, self.quality.known_variance) {
            (Weights::Unequal, true) => "the rows differ in sigma",
            (Weights::Unequal, false) => "the rows differ in weight",
            _ => "the fit's errors are unequal",
        };
        format!(
            "is needed for the new reading: {cause}, so the model does not know how far one \
             scatters (a polynomial with a weight rule, such as 1/x^2, does)"
        )
    }
}

impl Given<'_> {
    fn checked(self, option: &'static str, readings: usize) -> Result<Self> {
        let is_wrong = |value: &f64| *value <= 0.0 || option == "sigma" && value.is_infinite();
        let wrong = match self {
            Self::One(value) => Some(value).filter(|value| value.is_nan() || is_wrong(value)),
            Self::Each(values) => {
                Error::check_length(option, readings, values.len())?;
                values.iter().copied().find(is_wrong)
            }
        };
        wrong.map_or(Ok(self), |value| {
            Err(Error::invalid(option, format!("must be a positive number; it is {value}")))
        })
    }
}
