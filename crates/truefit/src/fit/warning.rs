//! What a user should know before relying on a result.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::statistics::Errors;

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
    /// The scatter of the residuals changes along x, by more than the weights say.
    UnequalScatter,
    /// The automatic `degree` leaves a pattern, and the data confirms no higher one.
    NoPolynomialFits { degree: usize },
    /// No degree fits within `sigma`. The chosen one has this `chi_squared` on this `freedom`.
    BeyondSigma { chi_squared: f64, freedom: f64 },
    /// The residuals cannot give `errors` of this kind.
    UndefinedErrors { errors: Errors },
    /// Evaluated in doubles, the rounded coefficients can miss the curve by about this `error`.
    CoefficientsLoseCurve { error: f64 },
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
                 may be the wrong model, and only errors of the kind 'correlated' allow for it"
            ),
            Self::UnequalScatter => write!(
                f,
                "the scatter of the residuals is unequal along x: give weights that follow it, such \
                 as 1/x^2, or ask for errors of the kind 'unequal'"
            ),
            Self::NoPolynomialFits { degree } => write!(
                f,
                "no polynomial fits: the residuals of degree {degree} follow a pattern, and the data \
                 confirms no higher degree; transform x or y, as by a logarithm, or interpolate"
            ),
            Self::BeyondSigma { chi_squared, freedom } => write!(
                f,
                "no polynomial fits within sigma (χ² is {chi_squared:.3e} on {freedom} degrees of \
                 freedom): sigma is too small or the model is wrong, and so are the standard errors"
            ),
            Self::UndefinedErrors { errors } => write!(
                f,
                "errors of the kind '{errors}' are undefined: the curve must pass through the rows at \
                 some x, whose error no residual shows; lower the degree or add points"
            ),
            Self::CoefficientsLoseCurve { error } => write!(
                f,
                "the rounded coefficients cannot carry this curve: evaluated in doubles they can miss \
                 it by {error:.1e}; use the fit itself or its equation, which keep the digits"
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
