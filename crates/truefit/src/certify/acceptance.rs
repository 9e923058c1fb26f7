//! When an attempt counts: the one rule, for a fit alone and for a series in each lane.
//!
//! Each test gives its figure where that is certain, and NaN elsewhere.

use super::rounding::{NEGLIGIBLE_BITS, Quanta, round_if_certain};
use crate::numeric::{Double, Lanes, Magnitude, power_of_two};
use crate::sums::Frame;

/// The largest relative error allowed in a variance, which leaves its root 12 digits and more.
pub(crate) const VARIANCE_TOLERANCE: f64 = 1.0 / (1u64 << 40) as f64;

/// The coefficient of `x^power`, if every framed one within `error` of `value` rounds to it.
#[inline(always)]
pub(crate) fn coefficient<V: Lanes>(
    (value, error): (Double<V>, V),
    quanta: &Quanta<V>,
    frame: &Frame<V>,
    power: usize,
) -> V {
    let exponent = frame.coefficient_exponent(power);
    let quantum = V::two_to(quanta.exponent(power) - exponent);
    let rounded = round_if_certain(value, error, quantum + unless_moderate(quantum, 900));
    let (value, zero) = (rounded.times_two_to(exponent), error.filled(0.0));
    // The least normal double may have been rounded a second time, from just below it.
    let is_normal = error.filled(f64::MIN_POSITIVE).unless_less(value.abs()) + value * zero;
    rounded.if_equal(zero, zero, value + is_normal)
}

/// 0 where `value` is within a factor `2^bits` of 1, and NaN elsewhere.
#[inline(always)]
pub(crate) fn unless_moderate<V: Lanes>(value: V, bits: i32) -> V {
    value.filled(power_of_two(-bits)).unless_less(value)
        + value.unless_less(value.filled(power_of_two(bits)))
}

/// The RSS below which the residual deviation counts as nothing.
#[inline(always)]
pub(crate) fn negligible_rss<M: Magnitude>(y_span: M, least_weight: M, freedom: M) -> M {
    let deviation = y_span * y_span.like(power_of_two(-NEGLIGIBLE_BITS));
    let negligible = deviation * deviation * least_weight * freedom;
    freedom.like(0.0).if_below(freedom, negligible, freedom.like(f64::INFINITY))
}

/// Zero for an RSS that is `negligible`, and otherwise itself.
#[inline(always)]
pub(crate) fn rss<M: Magnitude>(rss: M, error: M, negligible: M) -> M {
    let (zero, allowed) = (rss.like(0.0), rss * rss.like(VARIANCE_TOLERANCE));
    let certain = allowed.if_below(error, rss.like(f64::NAN), rss + error * zero);
    (rss + allowed.if_below(error, error, zero)).if_below(negligible, zero, certain)
}

/// The error of an `rss` that was added up from the residuals of a computed curve.
///
/// Adding errs by `summing` of it. `noise` and `distance` bound the weighted norms of the errors of
/// evaluating the curve, and of the curve itself, whose square is its RSS's excess over the least.
#[inline(always)]
pub(crate) fn measured_rss_error<M: Magnitude>(rss: M, summing: f64, noise: M, distance: M) -> M {
    rss * rss.like(summing) + noise * (rss.root() * rss.like(2.0) + noise) + distance * distance
}
