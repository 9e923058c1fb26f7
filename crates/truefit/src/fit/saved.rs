//! The saved model. `docs/formats.md` describes it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::result::Uncertainty;
use super::result::{Derived, Notes};
use super::{Checks, Fit, Specification, Warning, Weights, stored};
use crate::MAX_DEGREE;
use crate::certify::{Covariance, Precision};
use crate::curve::{Centred, CurveCovariance, Polynomial};
use crate::error::{Error, Result};
use crate::statistics::Quality;

const FORMAT: &str = "truefit-model";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Saved {
    coefficients: Vec<f64>,
    /// For other programs. Reading derives them again, from `unit_covariance`.
    #[serde(skip_deserializing)]
    std_errors: Vec<f64>,
    #[serde(skip_deserializing)]
    covariance: Option<Vec<Vec<f64>>>,
    x_range: [f64; 2],
    y_range: [f64; 2],
    skipped: u64,
    #[serde(flatten)]
    notes: Notes,
    precision: Precision,
    quality: Quality,
    curve: Centred,
    unit_covariance: Covariance,
    unit_variance: Centred,
    /// These four are not in version 1.
    specification: Option<Specification>,
    weights: Option<Weights>,
    unit_curve_covariance: Option<CurveCovariance>,
    checks: Option<Checks>,
}

impl Fit {
    /// The whole fit as JSON, which every later version reads.
    ///
    /// ```
    /// let fit = truefit::fit(&[1.0, 2.0, 3.0], &[2.1, 3.9, 6.2], 1)?;
    /// let loaded = truefit::Fit::from_json(fit.to_json().as_bytes())?;
    /// assert_eq!(loaded.std_errors(), fit.std_errors());
    /// # Ok::<(), truefit::Error>(())
    /// ```
    #[cfg(feature = "json")]
    pub fn to_json(&self) -> String {
        let rows = |entries: Vec<f64>| {
            entries.chunks(self.coefficients.len()).map(<[f64]>::to_vec).collect()
        };
        let saved = Saved {
            coefficients: self.coefficients.to_vec(),
            std_errors: self.std_errors().to_vec(),
            covariance: self.covariance().ok().map(rows),
            x_range: self.x_range,
            y_range: self.y_range,
            skipped: self.skipped,
            notes: self.notes.as_deref().cloned().unwrap_or_default(),
            precision: self.precision,
            quality: self.quality,
            curve: self.polynomial().centred().clone(),
            unit_covariance: self.uncertainty().unit_covariance.clone(),
            unit_variance: self.unit_variance_curve().clone(),
            specification: self.specification.clone(),
            weights: Some(self.weights),
            unit_curve_covariance: self.curve_covariance().ok().cloned(),
            checks: self.checks().cloned(),
        };
        stored::write(FORMAT, VERSION, &saved)
    }

    /// Reads what [`Fit::to_json`] wrote.
    ///
    /// # Errors
    /// If the bytes are anything else, or come from a later version.
    #[cfg(feature = "json")]
    pub fn from_json(bytes: &[u8]) -> Result<Self> {
        let saved: Saved = stored::read("model", FORMAT, VERSION, bytes)?;
        saved
            .check()
            .map_err(|part| Error::malformed("model", format!("its {part} is damaged")))?;
        let mut fit = Self {
            coefficients: saved.coefficients[..].into(),
            quality: saved.quality,
            skipped: saved.skipped,
            x_range: saved.x_range,
            y_range: saved.y_range,
            precision: saved.precision,
            weights: saved.weights.unwrap_or_else(|| weights_of(&saved.quality)),
            specification: saved.specification,
            notes: Some(Box::new(saved.notes)),
            sample: Default::default(),
            checks: saved.checks.map(Box::new).into(),
            solution: None,
            derived: OnceLock::new(),
        };
        let mut curve_covariance = saved.unit_curve_covariance;
        if saved.weights.is_none() {
            let (in_x, least) = (&saved.unit_covariance.entries, fit.least_variance());
            curve_covariance = CurveCovariance::recovered(in_x, &saved.unit_variance, least);
            let lost =
                Warning::of_coefficients(&fit.coefficients, fit.x_range, fit.y_range, &fit.quality);
            fit.notes_mut().warnings.extend(lost);
        }
        let derived = Derived {
            polynomial: Polynomial::from_parts(
                saved.coefficients,
                saved.curve,
                Some(saved.x_range),
            )
            .into(),
            uncertainty: Uncertainty::new(saved.unit_covariance, &fit).into(),
            variance: saved.unit_variance.into(),
            curve_covariance: curve_covariance.into(),
            pieces: Default::default(),
        };
        Ok(Self { derived: Box::new(derived).into(), ..fit })
    }
}

/// How the rows of a version 1 model were weighted. Only equal weights have a geometric mean as
/// large as their mean.
fn weights_of(quality: &Quality) -> Weights {
    let log_mean = quality.mean_weight.ln();
    match log_mean - quality.log_weight_sum / quality.n as f64 {
        gap if gap > 1e-10 * (1.0 + log_mean.abs()) => Weights::Unequal,
        _ if log_mean == 0.0 && !quality.known_variance => Weights::None,
        _ => Weights::Equal,
    }
}

impl Saved {
    /// Names the first part that does not agree with the others.
    fn check(&self) -> std::result::Result<(), &'static str> {
        let require = |holds: bool, part| if holds { Ok(()) } else { Err(part) };
        let terms = self.coefficients.len();
        require((1..=MAX_DEGREE + 1).contains(&terms), "list of coefficients")?;
        require(self.x_range.is_sorted() && self.y_range.is_sorted(), "range")?;
        require(self.curve.is_valid(terms), "curve")?;
        require(self.unit_covariance.entries.len() == terms * (terms + 1) / 2, "covariance")?;
        require(self.unit_variance.is_valid(2 * terms - 1), "variance")?;
        let agrees = |it: &CurveCovariance| {
            it.entries.len() == self.unit_covariance.entries.len()
                && it.basis.is_valid()
                && (it.centre, it.x_exponent) == (self.curve.centre, self.curve.x_exponent)
        };
        require(self.unit_curve_covariance.as_ref().is_none_or(agrees), "covariance")?;
        let remedy = self.checks.as_ref().and_then(|checks| checks.remedy.as_ref());
        require(remedy.is_none_or(|remedy| remedy.std_errors.len() == terms), "list of checks")?;
        let mut inferences =
            self.quality.inference.iter().chain(remedy.map(|remedy| &remedy.inference));
        require(inferences.all(|it| (0.0..=u64::MAX as f64).contains(&it.freedom)), "quality")?;
        let Quality { n, parameters, freedom, rss, mean_weight, .. } = self.quality;
        let weight_is_possible =
            mean_weight > 0.0.into() && mean_weight.exponent().unsigned_abs() < 4096;
        require(
            n > 0
                && (0.0..=terms as f64 + 1e-9).contains(&parameters)
                && (0.0..=n as f64).contains(&freedom)
                && rss >= 0.0.into()
                && weight_is_possible,
            "quality",
        )
    }
}
