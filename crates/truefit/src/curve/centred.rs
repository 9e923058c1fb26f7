//! A polynomial in a centred, scaled variable, with as many digits as its cancellation needs.

use serde::{Deserialize, Serialize};

use crate::numeric::{Big, Double, Real, Scaled, Terms};

/// Terms that add up to less than `2^this` times the curve's size leave a double-double 53 bits.
const MOST_CANCELLATION: i32 = 45;

/// `2^y_exponent * Σ terms[k] * u^k`, where `u = (x - centre) / 2^x_exponent`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Centred {
    pub(crate) centre: f64,
    pub(crate) x_exponent: i32,
    pub(crate) y_exponent: i32,
    pub(crate) terms: Digits,
}

/// The terms of a [`Centred`] polynomial, lowest power first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Digits {
    Double(Terms<Double>),
    Big(Vec<Big>),
}

impl Centred {
    pub(crate) fn plain(coefficients: &[f64]) -> Self {
        let terms = Digits::Double(coefficients.iter().copied().map(Double::new).collect());
        Self { centre: 0.0, x_exponent: 0, y_exponent: 0, terms }
    }

    /// `Σ terms[k] * u^k`, in the shortest form that is right to an ulp of `size` for `|u| <= radius`.
    pub(crate) fn new(
        centre: f64,
        x_exponent: i32,
        terms: &[Big],
        radius: f64,
        size: Scaled,
    ) -> Self {
        let total = terms
            .iter()
            .rev()
            .fold(Scaled::ZERO, |sum, term| sum * radius + term.to_scaled().abs());
        let y_exponent = total.exponent();
        let terms: Vec<Big> =
            terms.iter().map(|term| term.times_power_of_two(-y_exponent)).collect();
        let short = (total <= size.times_power_of_two(MOST_CANCELLATION))
            .then(|| terms.iter().map(Big::to_double).collect())
            .flatten();
        Self {
            centre,
            x_exponent,
            y_exponent,
            terms: short.map_or(Digits::Big(terms), Digits::Double),
        }
    }

    /// Other `terms` in the same variable, and with as many digits, as this polynomial's.
    pub(crate) fn with_terms(&self, terms: &[Big]) -> Self {
        let size = match self.terms {
            Digits::Double(_) => f64::INFINITY.into(),
            Digits::Big(_) => Scaled::ZERO,
        };
        Self::new(self.centre, self.x_exponent, terms, 1.0, size)
    }

    /// Whether stored fields describe a polynomial with `terms` terms.
    pub(crate) fn is_valid(&self, terms: usize) -> bool {
        let scale = crate::numeric::power_of_two(self.x_exponent.saturating_neg());
        self.len() == terms
            && (-1023..=1024).contains(&self.x_exponent)
            && self.y_exponent.unsigned_abs() < 1 << 20
            && (self.centre * scale).is_finite()
    }

    /// Whether stored fields describe some polynomial.
    pub(crate) fn is_sound(&self) -> bool {
        self.len() > 0 && self.is_valid(self.len())
    }

    pub(crate) fn len(&self) -> usize {
        match &self.terms {
            Digits::Double(terms) => terms.len(),
            Digits::Big(terms) => terms.len(),
        }
    }

    /// The exact coefficient of each power of u, with the scale of y applied.
    pub(crate) fn exact_terms(&self) -> Vec<Big> {
        let scaled = |term: Big| term.times_power_of_two(self.y_exponent);
        match &self.terms {
            Digits::Double(terms) => terms.iter().map(|&term| scaled(term.into())).collect(),
            Digits::Big(terms) => terms.iter().map(|term| scaled(term.with_precision(0))).collect(),
        }
    }

    /// The exact value of u at a finite `x`.
    pub(crate) fn exact_u(&self, x: f64) -> Big {
        Big::from(x).minus(&self.centre.into()).times_power_of_two(-self.x_exponent)
    }
}

/// `Σ terms[k] * u^k`.
pub(crate) fn horner<T: Real>(terms: &[T], u: &T) -> T {
    terms.iter().rev().fold(u.constant(0.0), |value, term| term.plus_product(&value, u))
}

/// Turns the coefficients of `p(u)` into those of `p(u + origin)`.
pub(crate) fn shift_origin<T: Real>(terms: &mut [T], origin: &T) {
    for done in 1..terms.len() {
        for k in (done..terms.len()).rev() {
            terms[k - 1] = terms[k - 1].plus_product(&terms[k], origin);
        }
    }
}
