//! A frame in each lane.
//!
//! These are the frames and quanta of a single fit, with each power of two held as a double and not
//! as an exponent. That suits lanes and narrows the range: see [`unless_moderate`].

use crate::data::Weighting;
use crate::numeric::{Lanes, power_of_two};

/// 0 where `value` is within a factor `2^bits` of 1, and NaN elsewhere.
///
/// Lanes cannot branch, so each adds up such doubts, and is fitted again alone unless they come to 0.
#[inline(always)]
pub(super) fn unless_moderate<V: Lanes>(value: V, bits: i32) -> V {
    unless_less(value.filled(power_of_two(-bits)), value)
        + unless_less(value, value.filled(power_of_two(bits)))
}

/// 0 where `a < b`, and NaN elsewhere.
#[inline(always)]
pub(super) fn unless_less<V: Lanes>(a: V, b: V) -> V {
    a.if_less(b, a.filled(0.0), a.filled(f64::NAN))
}

/// The power of two at or above a positive value, and 1 for 0.
#[inline(always)]
pub(super) fn ceiling<V: Lanes>(value: V) -> V {
    let below = value.binade();
    let above = below.if_equal(value, below, below + below);
    value.if_equal(value.filled(0.0), value.filled(1.0), above)
}

/// The variable `value * scale + origin`, which is at most `radius` over the data.
#[derive(Clone, Copy)]
pub(super) struct Axis<V> {
    /// A power of two, and the reciprocal of `scale`.
    pub(super) unit: V,
    pub(super) scale: V,
    pub(super) origin: V,
    pub(super) radius: V,
    /// The largest magnitude in the data.
    pub(super) reach: V,
    /// The range of the data, or its magnitude if it is constant, or 1 if that is 0.
    pub(super) span: V,
}

impl<V: Lanes> Axis<V> {
    #[inline(always)]
    pub(super) fn for_x(range: [V; 2]) -> Self {
        Self::new(range, range[0].filled(f64::INFINITY))
    }

    /// y is centred only where the subtraction is exact in one double.
    #[inline(always)]
    pub(super) fn for_y(range @ [low, high]: [V; 2]) -> Self {
        Self::new(range, high.larger(-low) * low.filled(0.45))
    }

    /// An axis that is centred if the range is narrower than `widest`.
    #[inline(always)]
    fn new([low, high]: [V; 2], widest: V) -> Self {
        let (zero, half, one) = (low.filled(0.0), low.filled(0.5), low.filled(1.0));
        let (width, reach) = (high - low, high.larger(-low));
        let span = low.if_equal(high, reach.if_equal(zero, one, reach), width);
        let unit = ceiling(width.if_less(widest, span * half, reach));
        let scale = one / unit;
        let (low, high) = (low * scale, high * scale);
        let round = ((low + high) * low.filled(128.0)).round_even() * low.filled(1.0 / 256.0);
        let centre = width.if_equal(zero, low, width.if_less(widest, round, zero));
        let radius = (high - centre).larger(centre - low) * low.filled(1.0 + 4.0 * f64::EPSILON);
        Self {
            unit,
            scale,
            origin: -centre,
            radius: width.if_equal(zero, zero, radius.larger(half)),
            reach,
            span,
        }
    }
}

/// The scale that keeps every weight at or below 1.
#[derive(Clone, Copy)]
pub(super) struct WeightScale<V> {
    /// What the weight column is multiplied by.
    pub(super) column: V,
    /// The true weight of a squared residual over the framed one.
    pub(super) unit: V,
    /// The least framed weight.
    pub(super) least: V,
    /// The factor by which unequal weights make the quanta finer.
    pub(super) spread: V,
}

impl<V: Lanes> WeightScale<V> {
    #[inline(always)]
    pub(super) fn new([low, high]: [V; 2], weighting: Weighting) -> Self {
        let one = low.filled(1.0);
        let (column, unit, least, spread) = match weighting {
            Weighting::Equal => (one, one, one, one),
            Weighting::Relative => {
                let unit = ceiling(high);
                let spread = (low / high).binade().sqrt().binade();
                (one / unit, unit, low / unit, spread)
            }
            Weighting::Root => {
                let root = ceiling(high);
                let least = low / root;
                (one / root, root * root, least * least, (low / high).binade())
            }
            Weighting::Sigma => {
                let (root, least) = (one / low.binade(), low.binade() / high);
                (root, root * root, least * least, (low / high).binade())
            }
        };
        Self { column, unit, least, spread }
    }
}
