//! Tests and intervals.

use super::distributions::VarianceRatio;
use super::{Baseline, Quality};
use crate::error::{Error, Result};
use crate::numeric::Scaled;

/// A coefficient with its uncertainty. A figure that is undefined is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The coefficient.
    pub value: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The value in standard errors. NaN if the error is 0, as it is for a fixed coefficient.
    pub t: f64,
    /// The probability of a `t` this far from 0, on either side, if the true coefficient is 0.
    pub p_value: f64,
    /// The lower end of the confidence interval.
    pub low: f64,
    /// The upper end of the confidence interval.
    pub high: f64,
}

/// The half-width, in standard errors with this `freedom`, of an interval with confidence `level`.
pub(crate) fn critical_value(freedom: f64, level: f64) -> Result<f64> {
    if level > 0.0 && level < 1.0 {
        Ok(VarianceRatio::squared_t(freedom).quantile(level).sqrt().value())
    } else {
        let reason = format!("must lie between 0 and 1, such as 0.95; it is {level}");
        Err(Error::invalid("level", reason))
    }
}

impl Quality {
    /// The degrees of freedom of Student's t in tests and intervals; infinite with `sigma`.
    pub fn error_freedom(&self) -> f64 {
        let classical = if self.known_variance { f64::INFINITY } else { self.freedom };
        self.inference.map_or(classical, |inference| inference.freedom)
    }

    /// The F statistic of the model against its baseline: the mean, or zero without a constant term.
    ///
    /// Infinite for an exact fit. NaN if the model does not contain the baseline, adds no parameter
    /// to it, or leaves no residual degrees of freedom. With errors that are not classical it is Wald's.
    pub fn f_statistic(&self) -> f64 {
        self.variance_ratio().value()
    }

    /// The probability of an F statistic this large if the baseline is the true model.
    pub fn f_p_value(&self) -> f64 {
        let distribution = VarianceRatio {
            numerator: self.model_freedom(),
            denominator: self.inference.map_or(self.freedom, |inference| inference.freedom),
        };
        distribution.upper_tail(self.variance_ratio())
    }

    /// The probability of a χ² this large if the model and `sigma` are right, if the fit was given
    /// `sigma`. NaN with no residual degrees of freedom.
    pub fn chi_squared_p_value(&self) -> Option<f64> {
        let distribution =
            VarianceRatio { numerator: self.degrees_of_freedom(), denominator: f64::INFINITY };
        self.known_variance.then(|| distribution.upper_tail(self.residual_variance()))
    }

    /// The half-width, in standard errors, of a two-sided interval with confidence `level`.
    pub(crate) fn critical_value(&self, level: f64) -> Result<f64> {
        critical_value(self.error_freedom(), level)
    }

    /// Each of `values` with its test against zero and its interval at confidence `level`.
    pub(crate) fn estimates(
        &self,
        values: &[f64],
        std_errors: &[f64],
        level: f64,
    ) -> Result<Vec<Estimate>> {
        let critical = self.critical_value(level)?;
        let estimate = |(&value, &std_error): (&f64, &f64)| {
            let (t, margin) = if std_error == 0.0 {
                (f64::NAN, 0.0)
            } else {
                (value / std_error, critical * std_error)
            };
            Estimate {
                value,
                std_error,
                t,
                p_value: VarianceRatio::squared_t(self.error_freedom())
                    .upper_tail(Scaled::from(t) * t),
                low: value - margin,
                high: value + margin,
            }
        };
        Ok(values.iter().zip(std_errors).map(estimate).collect())
    }

    /// The parameters that the model adds to its baseline.
    pub(crate) fn model_freedom(&self) -> f64 {
        match self.baseline {
            Baseline::Mean if self.parameters > 1.0 => self.parameters - 1.0,
            Baseline::Zero if self.parameters > 0.0 => self.parameters,
            _ => f64::NAN,
        }
    }

    fn variance_ratio(&self) -> Scaled {
        match self.inference {
            Some(inference) if !self.rss.is_zero() => {
                inference.f_statistic.unwrap_or(f64::NAN).into()
            }
            _ => self.explained / self.model_freedom() / self.residual_variance(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(n: u64, known_variance: bool) -> Quality {
        Quality {
            n,
            parameters: 2.0,
            freedom: n as f64 - 2.0,
            rss: 1.0.into(),
            explained: 3.0.into(),
            total: 4.0.into(),
            baseline: Baseline::Mean,
            known_variance,
            mean_weight: 1.0.into(),
            log_weight_sum: 0.0,
            inference: None,
        }
    }

    #[test]
    fn a_known_variance_needs_no_degrees_of_freedom() {
        assert!(line(2, false).critical_value(0.95).unwrap().is_nan());
        let normal = line(2, true).critical_value(0.95).unwrap();
        assert!((normal - 1.959963984540054).abs() < 1e-14);
    }

    #[test]
    fn a_fixed_coefficient_has_no_test() {
        let fixed = line(5, false).estimates(&[2.0], &[0.0], 0.9).unwrap()[0];
        assert!(fixed.t.is_nan() && fixed.p_value.is_nan());
        assert_eq!((fixed.low, fixed.high), (2.0, 2.0));
    }
}
