//! What a user should know before relying on a result.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A caution that comes with a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment describes its fields")]
pub enum Warning {
    /// The chosen `degree` is the highest that was tried.
    DegreeAtLimit { degree: usize },
    /// Neighbouring residuals have this `correlation`, which chance does not explain.
    PatternInResiduals { correlation: f64 },
    /// A robust fit was still moving after this many `iterations`.
    NotConverged { iterations: usize },
    /// An accumulator's coefficients are only known to be within `error_bounds` of the exact ones.
    Uncertified { error_bounds: Vec<f64> },
    /// An accumulator's residual sum of squares is only known to within `error_bound`.
    UncertainResiduals { error_bound: f64 },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DegreeAtLimit { degree } => write!(
                f,
                "the automatic choice stopped at its upper limit for this data, degree {degree}; \
                 a higher degree, or a model that is not a polynomial, may fit better"
            ),
            Self::PatternInResiduals { correlation } => write!(
                f,
                "the residuals follow a pattern (neighbours correlate at {correlation:.2}): a polynomial \
                 may be the wrong model, and the standard errors too small"
            ),
            Self::NotConverged { iterations } => {
                write!(
                    f,
                    "the robust fit did not converge in {iterations} iterations; the last is reported"
                )
            }
            Self::Uncertified { .. } => write!(
                f,
                "the coefficients are not certified: the curve is right, but their last digits may not \
                 be (see the error bounds); an exact accumulator settles them"
            ),
            Self::UncertainResiduals { error_bound } => write!(
                f,
                "the residual sum of squares, and so the standard errors, is only known to within \
                 {error_bound:.1e}; an exact accumulator settles it"
            ),
        }
    }
}
