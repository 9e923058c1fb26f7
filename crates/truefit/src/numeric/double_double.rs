//! Numbers of about 106 bits, held as the unevaluated sum of two doubles.
//!
//! Errors are stated in units of u², where u = 2^-53, and hold barring overflow and underflow.
//! A product or reciprocal errs by at most 8u² of its value, and a sum by at most 4u² of the sum of
//! its operands' magnitudes. That is the model under which Cholesky's method is backward stable.

use std::ops::{Add, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

use super::Lanes;

/// u², the unit in which the errors of double-double arithmetic are counted.
pub(crate) const UNIT_SQUARED: f64 = f64::EPSILON * f64::EPSILON / 4.0;

/// A double-double, `high + low`, in each lane of `V`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[V; 2]", into = "[V; 2]")]
pub(crate) struct Double<V: Copy = f64> {
    pub(crate) high: V,
    pub(crate) low: V,
}

impl<V: Lanes> Double<V> {
    #[inline(always)]
    pub(crate) fn new(value: V) -> Self {
        Self { high: value, low: value.filled(0.0) }
    }

    /// `a + b`, exactly (Knuth).
    #[inline(always)]
    pub(crate) fn sum(a: V, b: V) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// `a + b`, exactly if `|a| >= |b|` (Dekker).
    #[inline(always)]
    pub(crate) fn ordered_sum(a: V, b: V) -> Self {
        let high = a + b;
        Self { high, low: b - (high - a) }
    }

    /// `a * b`, exactly.
    #[inline(always)]
    pub(crate) fn product(a: V, b: V) -> Self {
        let high = a * b;
        Self { high, low: a.fma(b, -high) }
    }

    /// The nearest double.
    #[inline(always)]
    pub(crate) fn value(self) -> V {
        self.high + self.low
    }

    /// `minuend - self`, rounded once but for u² of `self`.
    #[inline(always)]
    pub(crate) fn taken_from(self, minuend: V) -> V {
        let rest = Self::sum(minuend, -self.high);
        rest.high + (rest.low - self.low)
    }

    /// The same number with `low` below half an ulp of `high`.
    #[inline(always)]
    pub(crate) fn normalised(self) -> Self {
        Self::ordered_sum(self.high, self.low)
    }

    /// The product, not normalised: `low` grows by about an ulp with each such product in a chain.
    #[inline(always)]
    pub(crate) fn loose_product(self, other: Self) -> Self {
        let Self { high, low } = Self::product(self.high, other.high);
        Self { high, low: self.low.fma(other.high, self.high.fma(other.low, low)) }
    }

    /// The product with a double, not normalised.
    #[inline(always)]
    pub(crate) fn loose_multiple(self, factor: V) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.fma(factor, low) }
    }

    /// The sum, not normalised.
    #[inline(always)]
    pub(crate) fn loose_sum(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self { high, low: self.low + (other.low + low) }
    }

    /// The product with a power of two, which is exact.
    #[inline(always)]
    pub(crate) fn scaled(self, power_of_two: V) -> Self {
        Self { high: self.high * power_of_two, low: self.low * power_of_two }
    }

    #[inline(always)]
    pub(crate) fn reciprocal(self) -> Self {
        let one = self.high.filled(1.0);
        let guess = one / self.high;
        let defect = (-self.low).fma(guess, (-self.high).fma(guess, one));
        Self::ordered_sum(guess, defect.fma(defect, defect) * guess)
    }
}

impl Double {
    /// This number in every lane of a vector like `like`.
    #[inline(always)]
    pub(crate) fn spread<V: Lanes>(self, like: V) -> Double<V> {
        Double { high: like.filled(self.high), low: like.filled(self.low) }
    }
}

impl<V: Lanes> Add for Double<V> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.loose_sum(other).normalised()
    }
}

impl<V: Lanes> Sub for Double<V> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<V: Lanes> Mul for Double<V> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        self.loose_product(other).normalised()
    }
}

impl<V: Lanes> Neg for Double<V> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl<V: Copy> From<[V; 2]> for Double<V> {
    fn from([high, low]: [V; 2]) -> Self {
        Self { high, low }
    }
}

impl<V: Copy> From<Double<V>> for [V; 2] {
    fn from(value: Double<V>) -> Self {
        [value.high, value.low]
    }
}

/// A running sum that starts from an offset larger than anything added to it.
///
/// For a run of m terms of magnitude at most B the offset is 2mB. The running value then stays
/// within a factor of two of its neighbours, so their differences are exact (Sterbenz) and a
/// product joins in four operations. The run errs by at most (1.2m² + 14m)·u²·B a term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OffsetSum<V> {
    high: V,
    low: V,
}

impl OffsetSum<f64> {
    /// A bound on the error of `count` products, with a carry after each `run` of them, relative to
    /// an offset of over twice the sum of all their magnitudes.
    #[inline(always)]
    pub(crate) fn error(count: usize, run: usize) -> f64 {
        (count * (2 * run.min(count) + 14)) as f64 * UNIT_SQUARED
    }
}

impl<V: Lanes> OffsetSum<V> {
    #[inline(always)]
    pub(crate) fn new(offset: V) -> Self {
        Self { high: offset, low: offset.filled(0.0) }
    }

    /// Adds the leading part of `a * b` and returns what it could not hold.
    #[inline(always)]
    fn absorb(&mut self, a: V, b: V) -> V {
        let next = a.fma(b, self.high);
        let rest = a.fma(b, self.high - next);
        self.high = next;
        rest
    }

    #[inline(always)]
    fn absorb_term(&mut self, term: V) -> V {
        let Double { high, low } = Double::ordered_sum(self.high, term);
        self.high = high;
        low
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, term: V) {
        self.low = self.absorb_term(term) + self.low;
    }

    #[inline(always)]
    pub(crate) fn add_double(&mut self, term: Double<V>) {
        self.low = (self.absorb_term(term.high) + term.low) + self.low;
    }

    #[inline(always)]
    pub(crate) fn add_product(&mut self, a: V, b: V) {
        self.low = self.absorb(a, b) + self.low;
    }

    #[inline(always)]
    pub(crate) fn add_multiple(&mut self, a: Double<V>, b: V) {
        self.low = a.low.fma(b, self.absorb(a.high, b)) + self.low;
    }

    #[inline(always)]
    pub(crate) fn add_double_product(&mut self, a: Double<V>, b: Double<V>) {
        let rest = self.absorb(a.high, b.high);
        self.low = a.low.fma(b.high, a.high.fma(b.low, rest)) + self.low;
    }

    /// Empties the low part into the high one, which starts a new run on the same offset.
    #[inline(always)]
    pub(crate) fn carry(&mut self) {
        Double { high: self.high, low: self.low } = Double::ordered_sum(self.high, self.low);
    }

    /// The sum of the run, not normalised, given the offset that it started from.
    #[inline(always)]
    pub(crate) fn total(self, offset: V) -> Double<V> {
        Double { high: self.high - offset, low: self.low }
    }

    /// The same, normalised.
    #[inline(always)]
    pub(crate) fn value(self, offset: V) -> Double<V> {
        Double::sum(self.high - offset, self.low)
    }
}
