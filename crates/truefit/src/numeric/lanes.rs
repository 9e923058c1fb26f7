//! One interface to a double and to a SIMD vector of doubles.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

use super::{exponent_of, power_of_two, times_power_of_two};

const EXPONENT_BITS: u64 = 0x7ff << 52;

/// The double whose last bit is worth 1.
const UNITS: f64 = (1u64 << 52) as f64;

/// Doubles that are computed on side by side. Every operation is correctly rounded in each lane.
pub(crate) trait Lanes:
    Copy
    + std::fmt::Debug
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    type Exponent: Exponent;

    /// `value` in every lane. `self` only proves that the CPU has the instructions.
    fn filled(self, value: f64) -> Self;
    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// Unspecified if either is NaN, as is [`Lanes::smaller`].
    fn larger(self, other: Self) -> Self;
    fn smaller(self, other: Self) -> Self;
    fn round_even(self) -> Self;
    /// The power of two at or below the magnitude; 0 for a subnormal.
    fn binade(self) -> Self;
    /// `yes` where `self < other`, and `no` elsewhere, which includes NaN.
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self;
    /// `yes` where `self == other`, and `no` elsewhere, which includes NaN.
    fn if_equal(self, other: Self, yes: Self, no: Self) -> Self;
    /// Whether `self < other` in some lane.
    fn any_less(self, other: Self) -> bool;
    /// `exponent` in every lane.
    fn whole(self, exponent: i32) -> Self::Exponent;
    /// `floor(log2 |self|)`, and at most -1075 for zero.
    fn floor_exponent(self) -> Self::Exponent;
    /// `ceil(log2 self)`, and at most -1074 for a zero of either sign.
    fn ceiling_exponent(self) -> Self::Exponent;
    /// `2^exponent`, which is 0 or infinity outside the doubles.
    fn two_to(exponent: Self::Exponent) -> Self;
    /// `self * 2^exponent`, exactly if the result is a normal double.
    fn times_two_to(self, exponent: Self::Exponent) -> Self;

    /// 0 where `self < other`, and NaN elsewhere. Lanes cannot branch, so they add up such doubts.
    #[inline(always)]
    fn unless_less(self, other: Self) -> Self {
        self.if_less(other, self.filled(0.0), self.filled(f64::NAN))
    }

    /// `self`, or `other` where that is NaN.
    #[inline(always)]
    fn or_else(self, other: Self) -> Self {
        self.if_equal(self, self, other)
    }

    /// Whether some lane is NaN.
    #[inline(always)]
    fn any_nan(self) -> bool {
        let zero = self.filled(0.0);
        zero.any_less(self.if_equal(self, zero, self.filled(1.0)))
    }
}

/// The exponent of a power of two in each lane.
pub(crate) trait Exponent:
    Copy + std::fmt::Debug + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self>
{
    fn multiple(self, factor: i32) -> Self;
    /// Half, rounded down.
    fn halved(self) -> Self;
    fn within(self, least: i32, most: i32) -> Self;
}

#[rustfmt::skip]
impl Exponent for i32 {
    #[inline(always)] fn multiple(self, factor: i32) -> Self { self * factor }
    #[inline(always)] fn halved(self) -> Self { self >> 1 }
    #[inline(always)] fn within(self, least: i32, most: i32) -> Self { self.clamp(least, most) }
}

#[rustfmt::skip]
impl Lanes for f64 {
    type Exponent = i32;
    #[inline(always)] fn filled(self, value: f64) -> Self { value }
    #[inline(always)] fn fma(self, factor: Self, addend: Self) -> Self { self.mul_add(factor, addend) }
    #[inline(always)] fn abs(self) -> Self { f64::abs(self) }
    #[inline(always)] fn sqrt(self) -> Self { f64::sqrt(self) }
    #[inline(always)] fn larger(self, other: Self) -> Self { if self > other { self } else { other } }
    #[inline(always)] fn smaller(self, other: Self) -> Self { if self < other { self } else { other } }
    #[inline(always)] fn round_even(self) -> Self { self.round_ties_even() }
    #[inline(always)] fn binade(self) -> Self { f64::from_bits(self.to_bits() & EXPONENT_BITS) }
    #[inline(always)] fn if_less(self, other: Self, yes: Self, no: Self) -> Self { if self < other { yes } else { no } }
    #[inline(always)] fn if_equal(self, other: Self, yes: Self, no: Self) -> Self { if self == other { yes } else { no } }
    #[inline(always)] fn any_less(self, other: Self) -> bool { self < other }
    #[inline(always)] fn whole(self, exponent: i32) -> i32 { exponent }
    #[inline(always)] fn floor_exponent(self) -> i32 { exponent_of(self) }
    #[inline(always)] fn ceiling_exponent(self) -> i32 { exponent_of(f64::from_bits(self.abs().to_bits().saturating_sub(1))) + 1 }
    #[inline(always)] fn two_to(exponent: i32) -> Self { power_of_two(exponent) }
    #[inline(always)] fn times_two_to(self, exponent: i32) -> Self { times_power_of_two(self, exponent) }
}

/// As many doubles as one register of the instruction set `S` holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vector<S: Simd>(pub(crate) S::f64s);

impl<S: Simd> Vector<S> {
    pub(crate) const LEN: usize = S::f64s::LEN;

    const HAS_FMA: bool = Self::LEN > 2 || cfg!(target_arch = "aarch64");

    /// Dozens of instructions, which inlined at every use would swamp the kernels and the compiler.
    #[inline(never)]
    fn emulated_fma(self, factor: Self, addend: Self) -> Self {
        Self(self.0.mul_add_precise(factor.0, addend.0))
    }

    #[inline(always)]
    pub(crate) fn splat(simd: S, value: f64) -> Self {
        Self(S::f64s::splat(simd, value))
    }

    /// The first [`Self::LEN`] of `values`.
    #[inline(always)]
    pub(crate) fn load(simd: S, values: &[f64]) -> Self {
        Self(S::f64s::from_slice(simd, &values[..Self::LEN]))
    }

    /// The first of `values`, with `padding` in the lanes past their end.
    #[inline(always)]
    pub(crate) fn load_padded(simd: S, values: &[f64], padding: f64) -> Self {
        // Out of line, or the compiler assembles the full vectors lane by lane as well.
        #[cold]
        #[inline(never)]
        fn padded(values: &[f64], padding: f64) -> [f64; 8] {
            std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(padding))
        }
        if values.len() >= Self::LEN {
            Self::load(simd, values)
        } else {
            Self::load(simd, &padded(values, padding))
        }
    }

    /// Writes as many lanes as `out` has room for.
    #[inline(always)]
    pub(crate) fn store(self, out: &mut [f64]) {
        match out.get_mut(..Self::LEN) {
            Some(whole) => self.0.store_slice(whole),
            None => out.copy_from_slice(&self.0.as_slice()[..out.len()]),
        }
    }

    /// `2^self`, or 0 or infinity where that is no normal double.
    #[inline(always)]
    fn as_normal_power(self) -> Self {
        let biased = self.within(-1023, 1024) + self.filled(UNITS + 1023.0);
        Self(S::f64s::from_bits(biased.0.to_bits() << 52))
    }

    /// The sum of the lanes, added pairwise.
    #[inline(always)]
    pub(crate) fn sum(self) -> f64 {
        self.0.reduce_sum()
    }
}

macro_rules! lanewise_operator {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd> $name for Vector<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self($name::$method(self.0, other.0))
            }
        }
    )*};
}
lanewise_operator!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

#[rustfmt::skip]
impl<S: Simd> Lanes for Vector<S> {
    type Exponent = Self;
    #[inline(always)] fn filled(self, value: f64) -> Self { Self::splat(self.0.token(), value) }
    #[inline(always)] fn fma(self, factor: Self, addend: Self) -> Self { if Self::HAS_FMA { Self(self.0.mul_add_precise(factor.0, addend.0)) } else { self.emulated_fma(factor, addend) } }
    #[inline(always)] fn abs(self) -> Self { Self(self.0.abs()) }
    #[inline(always)] fn sqrt(self) -> Self { Self(self.0.sqrt()) }
    #[inline(always)] fn larger(self, other: Self) -> Self { Self(self.0.max(other.0)) }
    #[inline(always)] fn smaller(self, other: Self) -> Self { Self(self.0.min(other.0)) }
    #[inline(always)] fn round_even(self) -> Self { Self(self.0.round_ties_even()) }
    #[inline(always)] fn binade(self) -> Self { Self(S::f64s::from_bits(self.0.to_bits() & EXPONENT_BITS)) }
    #[inline(always)] fn if_less(self, other: Self, yes: Self, no: Self) -> Self { Self(self.0.simd_lt(other.0).select(yes.0, no.0)) }
    #[inline(always)] fn if_equal(self, other: Self, yes: Self, no: Self) -> Self { Self(self.0.simd_eq(other.0).select(yes.0, no.0)) }
    #[inline(always)] fn any_less(self, other: Self) -> bool { self.0.simd_lt(other.0).any_true() }
    #[inline(always)] fn whole(self, exponent: i32) -> Self { self.filled(exponent.into()) }
    #[inline(always)] fn two_to(exponent: Self) -> Self { exponent.filled(1.0).times_two_to(exponent) }

    #[inline(always)]
    fn floor_exponent(self) -> Self {
        let (size, least) = (self.abs(), self.filled(f64::MIN_POSITIVE));
        let normal = size * size.if_less(least, self.filled(power_of_two(64)), self.filled(1.0));
        let biased = Self(S::f64s::from_bits(normal.0.to_bits() >> 52 | UNITS.to_bits()));
        biased - size.if_less(least, self.filled(UNITS + 1087.0), self.filled(UNITS + 1023.0))
    }

    #[inline(always)]
    fn ceiling_exponent(self) -> Self {
        let below = self.larger(self.filled(f64::from_bits(1))).0.to_bits() - 1;
        Self(S::f64s::from_bits(below)).floor_exponent() + self.filled(1.0)
    }

    #[inline(always)]
    fn times_two_to(self, exponent: Self) -> Self {
        let half = exponent.halved();
        self * half.as_normal_power() * (exponent - half).as_normal_power()
    }
}

#[rustfmt::skip]
impl<S: Simd> Exponent for Vector<S> {
    #[inline(always)] fn multiple(self, factor: i32) -> Self { self * self.whole(factor) }
    #[inline(always)] fn halved(self) -> Self { self.fma(self.filled(0.5), self.filled(-0.25)).round_even() }
    #[inline(always)] fn within(self, least: i32, most: i32) -> Self { self.larger(self.whole(least)).smaller(self.whole(most)) }
}
