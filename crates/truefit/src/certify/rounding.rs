//! The fixed rule by which an exact coefficient becomes a double.
//!
//! The grid is that of the doubles, or the multiples of a quantum where those are coarser. The
//! quantum of `a[k]` is a power of two at or below `2^-70·s·sqrt(min w / max w) / max|x|^k`, where
//! s is the range of y. It lets an exact zero be recognised at finite precision. A value is first
//! rounded to a grid 2^20 times finer and then to the grid itself, ties to even both times. The
//! first step moves the rule's breakpoints off the midpoints, where simple data often lands.
//!
//! The rule is monotone. So if it rounds both ends of an error interval alike, that is the answer.

use std::cmp::Ordering;

use dashu_base::{BitTest, DivRem, Sign, UnsignedAbs};
use dashu_int::{IBig, UBig};

use crate::curve::coefficient_in_range;
use crate::data::Weighting;
use crate::error::Result;
use crate::numeric::{Big, Double, Exponent, Lanes, Real, Scaled, power_of_two};
use crate::sums::{largest, span};

/// How far below the range of y a term, or the residual deviation, counts as nothing.
pub(crate) const NEGLIGIBLE_BITS: i32 = 70;

const FINER_BITS: i32 = 20;

/// The quanta of all the coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quanta<V: Lanes = f64> {
    constant: V::Exponent,
    step: V::Exponent,
}

impl<V: Lanes> Quanta<V> {
    /// For these ranges of x, y and the weight column.
    #[inline(always)]
    pub(crate) fn of([x, y, [low, high]]: [[V; 2]; 3], weighting: Weighting) -> Self {
        // If every y is zero, the least double stands for their range. Any quantum would do without
        // constraints, but a point to pass through brings its own scale.
        let mut constant = span(y).floor_exponent() - low.whole(NEGLIGIBLE_BITS);
        if weighting != Weighting::Equal {
            let (least, most) = (low.floor_exponent(), high.floor_exponent());
            let ratio = low.times_two_to(-least) / high.times_two_to(-most);
            let spread = ratio.floor_exponent() + least - most;
            constant = constant + spread.multiple(weighting.power().abs()).halved();
        }
        let reach = largest(x);
        Self {
            constant,
            step: reach.if_equal(low.filled(0.0), low.filled(1.0), reach).ceiling_exponent(),
        }
    }

    /// The exponent of the quantum of the coefficient of `x^power`.
    #[inline(always)]
    pub(crate) fn exponent(&self, power: usize) -> V::Exponent {
        self.constant - self.step.multiple(power as i32)
    }
}

/// The rounding of every number within `error` of `value`, or NaN if they differ.
///
/// The result must stay a normal double when it is unscaled. A NaN `quantum` gives NaN.
#[inline(always)]
pub(crate) fn round_if_certain<V: Lanes>(value: Double<V>, error: V, quantum: V) -> V {
    // The padding covers the roundings made below, which are under 2^-50 of a grid step.
    let error = value
        .high
        .abs()
        .fma(error.filled(power_of_two(-100)), quantum.fma(error.filled(power_of_two(-48)), error));
    let low = round(Double::sum(value.high, value.low - error), quantum);
    let high = round(Double::sum(value.high, value.low + error), quantum);
    low.if_equal(high, low + error.filled(0.0), error.filled(f64::NAN))
}

#[inline(always)]
fn round<V: Lanes>(Double { high, low }: Double<V>, quantum: V) -> V {
    // Just under a power of two the doubles are twice as dense as `high` suggests.
    let inward = high * high.filled(1.0 - f64::EPSILON / 2.0);
    let zero = high.filled(0.0);
    let magnitude = high.if_less(zero, -low, low).if_less(zero, inward, high);
    let grid = (magnitude.binade() * high.filled(f64::EPSILON)).larger(quantum);
    let per_step = high.filled(1.0) / grid;
    let steps = high * per_step;
    let even = (steps * high.filled(0.5)).round_even() * high.filled(2.0);
    let finer = high.filled(1.5 * power_of_two(52 - FINER_BITS));
    let rest = (low.fma(per_step, steps - even) + finer) - finer;
    (even + rest.round_even()) * grid
}

/// An exact number after rounding, before it is known to fit a double.
#[derive(Clone, Debug)]
pub(crate) struct Rounding(Big);

impl Rounding {
    /// Rounds `numerator / denominator * 2^exponent`, given the exponent of its quantum.
    pub(crate) fn of_fraction(
        numerator: &IBig,
        denominator: &UBig,
        exponent: i32,
        quantum: i32,
    ) -> Self {
        let magnitude = numerator.unsigned_abs();
        let lead = magnitude.bit_len() as i32 - denominator.bit_len() as i32;
        let (top, bottom) = over_power_of_two(&magnitude, denominator, lead);
        let binade = exponent + lead - i32::from(top < bottom);
        let onto = |grid: i32| {
            let (top, bottom) =
                over_power_of_two(&magnitude, denominator, grid - FINER_BITS - exponent);
            let steps =
                nearest_even(nearest_even(top, &bottom), &(UBig::ONE << FINER_BITS as usize));
            Big::new(IBig::from_parts(numerator.sign(), steps), grid)
        };
        let grid = (binade - 52).max(quantum);
        // A value that only the end of the subnormals rounds to zero is kept, to be reported.
        let rounded = onto(grid.max(-1074));
        Self(if rounded.is_zero() { onto(grid) } else { rounded })
    }

    pub(crate) fn of(value: &Big, quantum: i32) -> Self {
        let (mantissa, exponent) = value.parts();
        Self::of_fraction(mantissa, &UBig::ONE, exponent, quantum)
    }

    /// Whether every number within `error` of `value` has the same outcome.
    pub(crate) fn is_certain(value: &Big, error: Scaled, quantum: i32) -> bool {
        let (value, error) = (value.with_precision(0), Big::from(error));
        let outcome = |end: Big| {
            let Self(end) = Self::of(&end, quantum);
            (end.value(), end.is_zero(), end.parts().0.sign() == Sign::Negative)
        };
        outcome(value.minus(&error)) == outcome(value.plus(&error))
    }

    /// The coefficient of `x^power`, if a double holds it.
    pub(crate) fn coefficient(&self, power: usize) -> Result<f64> {
        coefficient_in_range(power, &self.0)
    }
}

/// `top / bottom / 2^exponent`, as a fraction.
fn over_power_of_two(top: &UBig, bottom: &UBig, exponent: i32) -> (UBig, UBig) {
    (top << (-exponent).max(0) as usize, bottom << exponent.max(0) as usize)
}

fn nearest_even(top: UBig, bottom: &UBig) -> UBig {
    let (quotient, remainder) = top.div_rem(bottom);
    let up = match (remainder << 1).cmp(bottom) {
        Ordering::Equal => quotient.bit(0),
        order => order == Ordering::Greater,
    };
    quotient + u8::from(up)
}
