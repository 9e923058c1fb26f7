//! What the solver asks of a number, so that it is written once for every precision.

use std::ops::{Add, Div, Mul};

use dashu_base::{Inverse, Sign};
use dashu_ratio::RBig;

use super::{Big, Double, Lanes, Scaled, UNIT_SQUARED};

/// A field, exact or rounded.
pub(crate) trait Real: Clone {
    /// `value` exactly, as a number of the same kind and precision as `self`.
    fn constant(&self, value: f64) -> Self;
    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    /// The reciprocal of a pivot, if it is positive. Lanes cannot branch: they always answer, and
    /// a bad pivot turns that lane's error bound into NaN.
    fn pivot_reciprocal(&self) -> Option<Self>;

    /// `self + a * b`.
    #[inline(always)]
    fn plus_product(&self, a: &Self, b: &Self) -> Self {
        self.plus(&a.times(b))
    }

    /// `self - a * b`.
    #[inline(always)]
    fn minus_product(&self, a: &Self, b: &Self) -> Self {
        self.minus(&a.times(b))
    }

    /// `self * a - b`.
    #[inline(always)]
    fn product_less(&self, a: &Self, b: &Self) -> Self {
        self.times(a).minus(b)
    }

    /// `self ± Σ a[k]·b[k]`, over the length of the shorter.
    #[inline(always)]
    fn plus_dot(&self, sign: Sign, a: &[Self], b: &[Self]) -> Self {
        let mut sum = self.clone();
        for (a, b) in a.iter().zip(b) {
            sum = if sign == Sign::Positive {
                sum.plus_product(a, b)
            } else {
                sum.minus_product(a, b)
            };
        }
        sum
    }

    /// Adds `± Σ weights[k]·row(k)` to `out`. A row may be shorter than `out`.
    #[inline(always)]
    fn add_rows<'a>(
        out: &mut [Self],
        sign: Sign,
        weights: &[Self],
        row: impl Fn(usize) -> &'a [Self],
    ) where
        Self: 'a,
    {
        for (k, weight) in weights.iter().enumerate() {
            for (out, entry) in out.iter_mut().zip(row(k)) {
                *out = if sign == Sign::Positive {
                    out.plus_product(entry, weight)
                } else {
                    out.minus_product(entry, weight)
                };
            }
        }
    }
}

/// The inner product over the length of the shorter, of which the first is not empty.
#[inline(always)]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    a[0].constant(0.0).plus_dot(Sign::Positive, a, b)
}

/// A type in which error bounds are computed: a few correct digits are enough.
pub(crate) trait Magnitude:
    Copy + Add<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn like(self, value: f64) -> Self;
    fn absolute(self) -> Self;
    fn root(self) -> Self;
    /// `yes` where `self < other`, and `no` elsewhere, which includes NaN.
    fn if_below(self, other: Self, yes: Self, no: Self) -> Self;
}

/// A [`Real`] whose operations round.
pub(crate) trait Rounded: Real {
    /// A cheaper type with at least half the digits, which is enough to invert a Cholesky factor.
    type Half: Real;
    type Size: Magnitude + std::fmt::Debug;

    fn half(&self) -> Self::Half;
    /// The leading digits, with their sign.
    fn size_of_half(half: &Self::Half) -> Self::Size;
    /// A bound on the relative error of one operation.
    fn roundoff(&self) -> Self::Size;

    #[inline(always)]
    fn size(&self) -> Self::Size {
        Self::size_of_half(&self.half())
    }
}

#[rustfmt::skip]
impl<V: Lanes> Real for V {
    #[inline(always)] fn constant(&self, value: f64) -> Self { self.filled(value) }
    #[inline(always)] fn plus(&self, other: &Self) -> Self { *self + *other }
    #[inline(always)] fn minus(&self, other: &Self) -> Self { *self - *other }
    #[inline(always)] fn times(&self, other: &Self) -> Self { *self * *other }
    #[inline(always)] fn pivot_reciprocal(&self) -> Option<Self> { Some(self.filled(1.0) / *self) }
    #[inline(always)] fn plus_product(&self, a: &Self, b: &Self) -> Self { a.fma(*b, *self) }
    #[inline(always)] fn minus_product(&self, a: &Self, b: &Self) -> Self { (-*a).fma(*b, *self) }
}

#[rustfmt::skip]
impl<V: Lanes> Real for Double<V> {
    #[inline(always)] fn constant(&self, value: f64) -> Self { Self::new(self.high.filled(value)) }
    #[inline(always)] fn plus(&self, other: &Self) -> Self { *self + *other }
    #[inline(always)] fn minus(&self, other: &Self) -> Self { *self - *other }
    #[inline(always)] fn times(&self, other: &Self) -> Self { *self * *other }
    #[inline(always)] fn pivot_reciprocal(&self) -> Option<Self> { Some(self.reciprocal()) }
    #[inline(always)] fn plus_product(&self, a: &Self, b: &Self) -> Self { *self + a.loose_product(*b) }
    #[inline(always)] fn minus_product(&self, a: &Self, b: &Self) -> Self { *self - a.loose_product(*b) }
    #[inline(always)] fn product_less(&self, a: &Self, b: &Self) -> Self { self.loose_product(*a) - *b }
}

#[rustfmt::skip]
impl Real for RBig {
    fn constant(&self, value: f64) -> Self { Big::from(value).to_rational() }
    fn plus(&self, other: &Self) -> Self { self + other }
    fn minus(&self, other: &Self) -> Self { self - other }
    fn times(&self, other: &Self) -> Self { self * other }
    fn pivot_reciprocal(&self) -> Option<Self> { (*self > RBig::ZERO).then(|| self.inv()) }
}

#[rustfmt::skip]
impl<V: Lanes> Magnitude for V {
    #[inline(always)] fn like(self, value: f64) -> Self { self.filled(value) }
    #[inline(always)] fn absolute(self) -> Self { self.abs() }
    #[inline(always)] fn root(self) -> Self { self.sqrt() }
    #[inline(always)] fn if_below(self, other: Self, yes: Self, no: Self) -> Self { self.if_less(other, yes, no) }
}

#[rustfmt::skip]
impl Magnitude for Scaled {
    fn like(self, value: f64) -> Self { value.into() }
    fn absolute(self) -> Self { self.abs() }
    fn root(self) -> Self { self.sqrt() }
    #[inline] fn if_below(self, other: Self, yes: Self, no: Self) -> Self { if self < other { yes } else { no } }
}

#[rustfmt::skip]
impl<V: Lanes> Rounded for Double<V> {
    type Half = V;
    type Size = V;
    #[inline(always)] fn half(&self) -> V { self.high }
    #[inline(always)] fn size_of_half(half: &V) -> V { *half }
    #[inline(always)] fn roundoff(&self) -> V { self.high.filled(8.0 * UNIT_SQUARED) }
}

#[rustfmt::skip]
impl Rounded for Big {
    type Half = Big;
    type Size = Scaled;
    fn half(&self) -> Big { self.with_precision(self.precision() / 2 + 32) }
    fn size_of_half(half: &Big) -> Scaled { half.to_scaled() }
    fn roundoff(&self) -> Scaled { Scaled::new(1.0, 2 - self.precision() as i32) }
    fn size(&self) -> Scaled { self.to_scaled() }
}
