//! Polynomials that stay accurate far from zero.
//!
//! Coefficients in the user's x, once rounded to doubles, can be useless: a cubic in Unix seconds
//! loses every digit to cancellation. So a [`Polynomial`] keeps a [`Centred`] form with more digits
//! beside them, and computes with that.

mod calculus;
mod centred;
mod covariance;
mod equation;
mod evaluate;
mod roots;

pub(crate) use centred::{Centred, Digits};
pub(crate) use covariance::{CurveCovariance, triangle};
pub use equation::Language;
pub use roots::{Complex, MonotonePieces};

use crate::error::{Error, Result};
use crate::numeric::Big;

/// An immutable polynomial in one variable.
///
/// ```
/// let parabola = truefit::Polynomial::new(&[-2.0, 0.0, 1.0])?;
/// assert_eq!(parabola.eval(3.0), 7.0);
/// assert_eq!(parabola.derivative(1)?.coefficients(), [0.0, 2.0]);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Polynomial {
    coefficients: Vec<f64>,
    centred: Centred,
    domain: Option<[f64; 2]>,
}

impl Polynomial {
    /// The polynomial in which `coefficients[k]` multiplies `x^k`.
    ///
    /// # Errors
    /// If there is no coefficient, or one is not finite.
    pub fn new(coefficients: &[f64]) -> Result<Self> {
        if coefficients.is_empty() || !coefficients.iter().all(|value| value.is_finite()) {
            return Err(Error::invalid("coefficients", "must be one or more finite numbers"));
        }
        Ok(Self {
            coefficients: coefficients.to_vec(),
            centred: Centred::plain(coefficients),
            domain: None,
        })
    }

    /// A curve on `domain`, given both in the user's x and in a centred form with as many terms.
    pub(crate) fn from_parts(
        coefficients: Vec<f64>,
        centred: Centred,
        domain: Option<[f64; 2]>,
    ) -> Self {
        Self { coefficients, centred, domain }
    }

    /// The coefficients in the user's x, lowest power first.
    ///
    /// Evaluate with [`Polynomial::eval`] and not from these, which are rounded.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// One less than the number of coefficients. The last of them may be zero.
    pub fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// The lowest and highest x of the data, if this polynomial comes from a fit.
    pub fn domain(&self) -> Option<[f64; 2]> {
        self.domain
    }

    /// The value at `x`. Within the domain it is right to about an ulp of the curve's largest value.
    pub fn eval(&self, x: f64) -> f64 {
        self.centred.eval(x)
    }

    /// Writes the value at each `x` to `out`, with the bits that [`Polynomial::eval`] gives.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn eval_into(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.centred.eval_into(x, out)
    }

    /// The value at each `x`.
    ///
    /// # Errors
    /// Only if [interrupted](crate::interruptible).
    pub fn eval_many(&self, x: &[f64]) -> Result<Vec<f64>> {
        let mut out = vec![0.0; x.len()];
        self.eval_into(x, &mut out).map(|()| out)
    }

    pub(crate) fn centred(&self) -> &Centred {
        &self.centred
    }
}

/// The double nearest to the coefficient of `x^power`, unless that overflows or vanishes.
pub(crate) fn coefficient_in_range(power: usize, value: &Big) -> Result<f64> {
    let value = value.to_scaled();
    let magnitude = || (value.abs().ln() / std::f64::consts::LN_10).round() as i64;
    value
        .checked_value()
        .ok_or_else(|| Error::CoefficientOutOfRange { power, magnitude: magnitude() })
}
