//! A polynomial in a centred, scaled variable, with as many digits as its cancellation needs.

use serde::{Deserialize, Serialize};

use crate::basis::{Basis, chebyshev};
use crate::numeric::{Big, Double, Real, Scaled, Terms};

/// Terms that add up to less than `2^this` times the curve's size leave a double-double 53 bits.
const MOST_CANCELLATION: i32 = 45;

/// The same for Chebyshev terms, whose evaluation rounds more.
const MOST_CHEBYSHEV_CANCELLATION: i32 = 40;

/// `2^y_exponent * Σ terms[k] * φ[k](u)`, where `u = (x - centre) / 2^x_exponent`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Centred {
    pub(crate) centre: f64,
    pub(crate) x_exponent: i32,
    pub(crate) y_exponent: i32,
    pub(crate) terms: Digits,
}

/// The terms of a [`Centred`] polynomial, lowest first. They multiply powers, unless it says otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Digits {
    Double(Terms<Double>),
    Big(Vec<Big>),
    Chebyshev { stretch: f64, terms: Terms<Double> },
}

impl Centred {
    pub(crate) fn plain(coefficients: &[f64]) -> Self {
        let terms = Digits::Double(coefficients.iter().copied().map(Double::new).collect());
        Self { centre: 0.0, x_exponent: 0, y_exponent: 0, terms }
    }

    /// The `terms` of `basis`, in the shortest form that is right to an ulp of `size` for `|u| <= radius`.
    pub(crate) fn new(
        centre: f64,
        x_exponent: i32,
        (basis, terms): (Basis, &[Big]),
        radius: f64,
        size: Scaled,
    ) -> Self {
        let form = |basis: Basis, terms: &[Big], most: Option<i32>| {
            let sizes = terms.iter().enumerate();
            let sizes = sizes.map(|(k, term)| term.to_scaled().abs() * basis.size(k, radius));
            let total = sizes.fold(Scaled::ZERO, |sum, size| sum + size);
            let y_exponent = total.exponent();
            let terms = terms.iter().map(|term| term.times_power_of_two(-y_exponent));
            let terms = match most {
                None => Digits::Big(terms.collect()),
                Some(most) if total > size.times_power_of_two(most) => return None,
                Some(_) => {
                    Digits::of(basis, terms.map(|it| it.to_double()).collect::<Option<_>>()?)
                }
            };
            Some(Self { centre, x_exponent, y_exponent, terms })
        };
        let powers = || basis.in_powers(terms.to_vec());
        let in_chebyshev = || {
            let stretch = chebyshev::stretch(radius);
            let terms = chebyshev::of_powers(terms, stretch);
            form(Basis::Chebyshev { stretch }, &terms, Some(MOST_CHEBYSHEV_CANCELLATION))
        };
        match basis {
            Basis::Powers if size.is_zero() => form(basis, terms, Some(0)),
            Basis::Powers => form(basis, terms, Some(MOST_CANCELLATION)).or_else(in_chebyshev),
            _ => form(basis, terms, Some(MOST_CHEBYSHEV_CANCELLATION)),
        }
        .or_else(|| form(Basis::Powers, &powers(), None))
        .expect("long terms hold any curve")
    }

    /// Other coefficients of the powers of u, in this polynomial's form.
    pub(crate) fn with_terms(&self, powers: &[Big]) -> Self {
        let form =
            |terms, size: f64| Self::new(self.centre, self.x_exponent, terms, 1.0, size.into());
        match self.terms {
            Digits::Double(_) => form((Basis::Powers, powers), f64::INFINITY),
            Digits::Big(_) => form((Basis::Powers, powers), 0.0),
            Digits::Chebyshev { stretch, .. } => {
                let terms = chebyshev::of_powers(powers, stretch);
                form((Basis::Chebyshev { stretch }, &terms), f64::INFINITY)
            }
        }
    }

    /// Whether stored fields describe a polynomial with `terms` terms.
    pub(crate) fn is_valid(&self, terms: usize) -> bool {
        let scale = crate::numeric::power_of_two(self.x_exponent.saturating_neg());
        self.len() == terms
            && self.terms.doubles().is_none_or(|(basis, _)| basis.is_valid())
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
            Digits::Double(terms) | Digits::Chebyshev { terms, .. } => terms.len(),
            Digits::Big(terms) => terms.len(),
        }
    }

    /// The exact coefficient of each power of u, with the scale of y applied.
    pub(crate) fn exact_terms(&self) -> Vec<Big> {
        let scaled = |term: Big| term.times_power_of_two(self.y_exponent);
        match &self.terms {
            Digits::Double(terms) => terms.iter().map(|&term| scaled(term.into())).collect(),
            Digits::Chebyshev { stretch, terms } => Basis::Chebyshev { stretch: *stretch }
                .in_powers(terms.iter().map(|&term| scaled(term.into())).collect()),
            Digits::Big(terms) => terms.iter().map(|term| scaled(term.with_precision(0))).collect(),
        }
    }

    /// The exact value of u at a finite `x`.
    pub(crate) fn exact_u(&self, x: f64) -> Big {
        Big::from(x).minus(&self.centre.into()).times_power_of_two(-self.x_exponent)
    }
}

impl Digits {
    #[inline]
    pub(crate) fn of(basis: Basis, terms: Terms<Double>) -> Self {
        match basis {
            Basis::Powers => Self::Double(terms),
            Basis::Chebyshev { stretch } => Self::Chebyshev { stretch, terms },
        }
    }

    /// The terms and their basis, unless they are long.
    #[inline(always)]
    pub(crate) fn doubles(&self) -> Option<(Basis, &[Double])> {
        match *self {
            Self::Double(ref terms) => Some((Basis::Powers, terms)),
            Self::Chebyshev { stretch, ref terms } => Some((Basis::Chebyshev { stretch }, terms)),
            Self::Big(_) => None,
        }
    }
}
