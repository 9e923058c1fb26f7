//! One interface to a double and to a SIMD vector of doubles.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

const EXPONENT_BITS: u64 = 0x7ff << 52;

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
}

#[rustfmt::skip]
impl Lanes for f64 {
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
}
