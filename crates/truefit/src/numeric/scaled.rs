//! Powers of two, and a double with an exponent of its own so that statistics cannot overflow.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

/// `2^exponent`, for any exponent: 0 or infinity outside the doubles.
#[inline(always)]
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    match exponent {
        -1022..=1023 => f64::from_bits(((exponent + 1023) as u64) << 52),
        -1074..=-1023 => f64::from_bits(1 << (exponent + 1074)),
        1024.. => f64::INFINITY,
        _ => 0.0,
    }
}

/// `floor(log2 |value|)` of a finite value; -1075 for zero.
#[inline(always)]
pub(crate) fn exponent_of(value: f64) -> i32 {
    let bits = value.abs().to_bits();
    match (bits >> 52) as i32 {
        0 => -1011 - bits.leading_zeros() as i32,
        biased => biased - 1023,
    }
}

/// `value * 2^exponent`, also where that power of two is no double.
#[inline(always)]
pub(crate) fn times_power_of_two(value: f64, exponent: i32) -> f64 {
    if (-1022..=1023).contains(&exponent) {
        return value * power_of_two(exponent);
    }
    let exponent = exponent.clamp(-2200, 2200);
    let third = exponent / 3;
    value * power_of_two(third) * power_of_two(third) * power_of_two(exponent - 2 * third)
}

/// `mantissa * 2^exponent`, with the mantissa in ±[1, 2), or zero, infinite or NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "(f64, i32)", into = "(f64, i32)")]
pub(crate) struct Scaled {
    mantissa: f64,
    exponent: i32,
}

impl Scaled {
    pub(crate) const ZERO: Self = Self { mantissa: 0.0, exponent: 0 };

    /// `value * 2^exponent`.
    #[inline]
    pub(crate) fn new(value: f64, exponent: i32) -> Self {
        if value == 0.0 || !value.is_finite() {
            return Self { mantissa: value, exponent: 0 };
        }
        let own = exponent_of(value);
        Self { mantissa: times_power_of_two(value, -own), exponent: exponent.saturating_add(own) }
    }

    /// The nearest double, which may be zero or infinite.
    #[inline]
    pub(crate) fn value(self) -> f64 {
        times_power_of_two(self.mantissa, self.exponent)
    }

    /// The nearest double, unless that overflows or vanishes.
    pub(crate) fn checked_value(self) -> Option<f64> {
        let value = self.value();
        (!value.is_infinite() && (value != 0.0 || self.is_zero())).then_some(value)
    }

    pub(crate) fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    /// `floor(log2 |self|)`, or 0 for zero.
    pub(crate) fn exponent(self) -> i32 {
        self.exponent
    }

    #[inline]
    pub(crate) fn times_power_of_two(self, exponent: i32) -> Self {
        Self::new(self.mantissa, self.exponent.saturating_add(exponent))
    }

    pub(crate) fn abs(self) -> Self {
        Self { mantissa: self.mantissa.abs(), ..self }
    }

    pub(crate) fn sqrt(self) -> Self {
        Self::new((self.mantissa * f64::from(1 + (self.exponent & 1))).sqrt(), self.exponent >> 1)
    }

    pub(crate) fn ln(self) -> f64 {
        self.mantissa.ln() + f64::from(self.exponent) * std::f64::consts::LN_2
    }
}

impl From<f64> for Scaled {
    #[inline]
    fn from(value: f64) -> Self {
        Self::new(value, 0)
    }
}

impl From<(f64, i32)> for Scaled {
    fn from((value, exponent): (f64, i32)) -> Self {
        Self::new(value, exponent)
    }
}

impl From<Scaled> for (f64, i32) {
    fn from(value: Scaled) -> Self {
        (value.mantissa, value.exponent)
    }
}

impl<T: Into<Scaled>> Mul<T> for Scaled {
    type Output = Self;
    #[inline]
    fn mul(self, other: T) -> Self {
        let other = other.into();
        Self::new(self.mantissa * other.mantissa, self.exponent.saturating_add(other.exponent))
    }
}

impl<T: Into<Scaled>> Div<T> for Scaled {
    type Output = Self;
    #[inline]
    fn div(self, other: T) -> Self {
        let other = other.into();
        Self::new(self.mantissa / other.mantissa, self.exponent.saturating_sub(other.exponent))
    }
}

impl Add for Scaled {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        let exponent = match (self.is_zero(), other.is_zero()) {
            (true, _) => other.exponent,
            (_, true) => self.exponent,
            _ => self.exponent.max(other.exponent),
        };
        let aligned = |x: Self| times_power_of_two(x.mantissa, x.exponent.saturating_sub(exponent));
        Self::new(aligned(self) + aligned(other), exponent)
    }
}

impl Sub for Scaled {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Scaled {
    type Output = Self;
    fn neg(self) -> Self {
        Self { mantissa: -self.mantissa, ..self }
    }
}

impl PartialOrd for Scaled {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // Any gap of two binades or more decides, so it need not be applied in full.
        let gap = self.exponent.saturating_sub(other.exponent).clamp(-2, 2);
        (self.mantissa * power_of_two(gap)).partial_cmp(&other.mantissa)
    }
}
