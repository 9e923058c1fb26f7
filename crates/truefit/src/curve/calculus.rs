//! Derivatives and integrals, taken term by term in both of a polynomial's forms.

use dashu_int::IBig;

use super::{Digits, Polynomial, coefficient_in_range};
use crate::basis::powers::horner;
use crate::error::{Error, Result};
use crate::numeric::{Big, Real};

impl Polynomial {
    /// The derivative of the given `order` with respect to x.
    ///
    /// # Errors
    /// If one of its coefficients is outside the range of a double.
    pub fn derivative(&self, order: usize) -> Result<Self> {
        let differentiate = |mut terms: Vec<Big>, x_exponent: i32| {
            for _ in 0..order.min(terms.len()) {
                let lowered =
                    |k: usize| terms[k].times(&(k as f64).into()).times_power_of_two(-x_exponent);
                terms = (1..terms.len()).map(lowered).collect();
            }
            terms.resize(terms.len().max(1), Big::default());
            terms
        };
        let centred = differentiate(self.centred.exact_terms(), self.centred.x_exponent);
        self.derived(&differentiate(self.exact_coefficients(), 0), &centred)
    }

    /// The antiderivative that is zero at x = 0.
    ///
    /// For data far from zero its values are huge and their differences lose digits, which
    /// [`Polynomial::keeps_differences`] tells. Then use [`Polynomial::integral_from`].
    ///
    /// # Errors
    /// If one of its coefficients is outside the range of a double.
    pub fn integral(&self) -> Result<Self> {
        self.integral_from(0.0)
    }

    /// The antiderivative that is zero at `start`.
    ///
    /// ```
    /// let line = truefit::Polynomial::new(&[0.0, 2.0])?;
    /// assert_eq!(line.integral_from(3.0)?.coefficients(), [-9.0, 0.0, 1.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `start` is not finite, or a coefficient is outside the range of a double.
    pub fn integral_from(&self, start: f64) -> Result<Self> {
        if !start.is_finite() {
            return Err(Error::invalid("start", format!("must be a finite number; it is {start}")));
        }
        let mut centred = self.centred_antiderivative();
        centred[0] = Big::default().minus(&horner(&centred, &self.centred.exact_u(start)));
        let mut plain = antiderivative(&self.exact_coefficients(), 0, 128);
        plain[0] = horner(&centred, &self.centred.exact_u(0.0));
        self.derived(&plain, &centred)
    }

    /// Whether values within the domain, once rounded, keep nine digits of their differences.
    pub fn keeps_differences(&self) -> bool {
        self.domain.is_none_or(|[low, high]| {
            let values =
                [0.0, 0.29, 0.5, 0.77, 1.0].map(|it| self.eval(low * (1.0 - it) + high * it));
            let spread = values.iter().fold(0.0, |most, value| (value - values[0]).abs().max(most));
            low == high || values[0].abs() * f64::EPSILON <= 1e-9 * spread
        })
    }

    /// The integral of each power of the centred variable between two finite x.
    pub(crate) fn areas_of_powers(&self, from: f64, to: f64) -> Vec<Big> {
        let bits = 256 + 8 * self.centred.len();
        let ends = [from, to].map(|x| self.centred.exact_u(x));
        let mut powers = ends.clone();
        let rise = |_| {
            let rise = powers[1].minus(&powers[0]);
            powers = [0, 1].map(|end| powers[end].times(&ends[end]));
            rise
        };
        let rises: Vec<Big> = (0..self.centred.len()).map(rise).collect();
        antiderivative(&rises, self.centred.x_exponent, bits).split_off(1)
    }

    /// The signed area under the curve between two finite x; otherwise NaN.
    pub fn integrate(&self, from: f64, to: f64) -> f64 {
        let terms = self.centred_antiderivative();
        let at = |x: f64| horner(&terms, &self.centred.exact_u(x));
        if from.is_finite() && to.is_finite() { at(to).minus(&at(from)).value() } else { f64::NAN }
    }

    fn centred_antiderivative(&self) -> Vec<Big> {
        let precision = match &self.centred.terms {
            Digits::Big(terms) => terms.iter().map(Big::significant_bits).max().unwrap_or(0),
            _ => 0,
        };
        antiderivative(&self.centred.exact_terms(), self.centred.x_exponent, precision + 128)
    }

    fn exact_coefficients(&self) -> Vec<Big> {
        self.coefficients.iter().map(|&value| value.into()).collect()
    }

    fn derived(&self, plain: &[Big], centred: &[Big]) -> Result<Self> {
        let coefficients =
            plain.iter().enumerate().map(|(power, value)| coefficient_in_range(power, value));
        Ok(Self::from_parts(
            coefficients.collect::<Result<_>>()?,
            self.centred.with_terms(centred),
            self.domain,
        ))
    }
}

/// The terms of the antiderivative with no constant, each right to `precision` bits.
fn antiderivative(terms: &[Big], x_exponent: i32, precision: usize) -> Vec<Big> {
    let raised = terms.iter().zip(1usize..).map(|(term, power)| {
        let (mantissa, exponent): (&IBig, i32) = term.parts();
        Big::quotient(mantissa, &power.into(), precision)
            .with_precision(0)
            .times_power_of_two(exponent + x_exponent)
    });
    std::iter::once(Big::default()).chain(raised).collect()
}
