//! The terms that a curve is a sum of.
//!
//! A basis evaluates its terms, says which sums give each entry of the normal matrix, and maps a
//! curve to the powers of the user's x. The solver and its error bound know nothing more of it.

pub(crate) mod chebyshev;
pub(crate) mod powers;

use serde::{Deserialize, Serialize};

use crate::numeric::{Big, Double, Lanes, Real, Staircase, UNIT_SQUARED};

/// Polynomials of rising degree in a centred, scaled variable u.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    /// `u^k`.
    #[default]
    Powers,
    /// `T[k](stretch·u)`.
    Chebyshev { stretch: f64 },
}

impl Basis {
    pub(crate) fn is_powers(&self) -> bool {
        *self == Self::Powers
    }

    /// That of Chebyshev terms, or 0 for powers.
    pub(crate) fn stretch(self) -> f64 {
        if let Self::Chebyshev { stretch } = self { stretch } else { 0.0 }
    }

    /// Whether a stored basis is one that a fit can have.
    pub(crate) fn is_valid(self) -> bool {
        !matches!(self, Self::Chebyshev { stretch } if !(0.25..=2.0).contains(&stretch))
    }

    /// `Σ term(k)·φ[k](u)` over `k < terms`, at several u to hide the latency of one. Not normalised.
    #[inline(always)]
    pub(crate) fn eval<V: Lanes, const N: usize>(
        self,
        terms: usize,
        term: impl Fn(usize) -> Double<V>,
        u: [Double<V>; N],
    ) -> [Double<V>; N] {
        match self {
            Self::Powers => powers::compensated_horner(terms, term, u),
            Self::Chebyshev { stretch } => chebyshev::clenshaw(terms, term, stretch, u),
        }
    }

    /// A bound on the error of [`Basis::eval`] for `|u| <= radius`.
    ///
    /// With the root mean square of [`chebyshev::squared_swing`] over some rows as `swing`, it bounds
    /// that of the error over them. An infinite `swing` is the worst case.
    #[inline(always)]
    pub(crate) fn evaluation_error<V: Lanes>(
        self,
        terms: &[Double<V>],
        radius: V,
        swing: f64,
    ) -> V {
        let ratio = match self {
            Self::Powers => radius,
            Self::Chebyshev { stretch } => chebyshev::growth(radius * radius.filled(stretch)),
        };
        let mut sum = radius.filled(0.0);
        for (k, term) in terms.iter().enumerate().rev() {
            let units = match self {
                Self::Powers => powers::horner_error(k),
                Self::Chebyshev { .. } => chebyshev::clenshaw_error(k, swing),
            };
            sum = sum.fma(ratio, radius.filled(units * UNIT_SQUARED) * term.high.abs());
        }
        sum
    }

    /// A bound on each term where `|u| <= radius`, which for Chebyshev terms is their own range.
    #[inline(always)]
    pub(crate) fn size(self, term: usize, radius: f64) -> f64 {
        if self.is_powers() { radius.powi(term as i32) } else { 1.0 }
    }

    /// The first `terms` terms at u.
    #[inline(always)]
    pub(crate) fn values<T: Real>(self, u: &T, terms: usize) -> Vec<T> {
        let z = if self.is_powers() { u.clone() } else { u.times(&u.constant(self.stretch())) };
        let (twice, mut values) = (z.plus(&z), Vec::with_capacity(terms));
        for _ in 0..terms {
            values.push(match &values[..] {
                [] => u.constant(1.0),
                [.., before, last] if !self.is_powers() => twice.product_less(last, before),
                [.., last] => z.times(last),
            });
        }
        values
    }

    /// Row k holds the coefficients in s of term k at `u = s + origin`.
    pub(crate) fn shifted<T: Real>(self, origin: &T, terms: usize) -> Staircase<T> {
        match self {
            Self::Powers => powers::shifted_powers(origin, terms),
            Self::Chebyshev { stretch } => chebyshev::shifted(stretch, origin, terms),
        }
    }

    /// The terms of u times a curve.
    #[inline(always)]
    pub(crate) fn times_u<T: Real>(self, terms: &[T]) -> Vec<T> {
        match self {
            Self::Powers => [&[terms[0].constant(0.0)], terms].concat(),
            Self::Chebyshev { stretch } => chebyshev::times_u(terms, stretch),
        }
    }

    /// The same curve in powers of u, exactly.
    pub(crate) fn in_powers(self, terms: Vec<Big>) -> Vec<Big> {
        match self {
            Self::Powers => terms,
            Self::Chebyshev { stretch } => chebyshev::in_powers(&terms, stretch),
        }
    }
}
