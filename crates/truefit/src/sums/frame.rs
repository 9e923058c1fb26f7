//! The change of variables that brings x, y and the weights to about 1 without rounding them.

use serde::{Deserialize, Serialize};

use super::extent::{Extent, largest, presence};
use crate::data::Weighting;
use crate::numeric::{Double, Lanes, exponent_of, power_of_two};

/// The exponents whose powers of two, and their reciprocals, are doubles.
pub(super) const EXPONENTS: std::ops::RangeInclusive<i32> = -1021..=1024;

/// Lifts a radius above the rounding errors of computing it.
pub(super) const ROUND_UP: f64 = 1.0 + 4.0 * f64::EPSILON;

/// The variable `(value - centre) / 2^exponent`, which is at most `radius` over `range`.
///
/// The radius is 0 for a single value, and otherwise between 1/2 and about 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Axis {
    pub(crate) range: [f64; 2],
    pub(crate) centre: f64,
    pub(crate) exponent: i32,
    pub(crate) radius: f64,
}

impl Axis {
    /// The axis for x, whose distance from the centre is held as a double-double.
    #[inline(always)]
    pub(crate) fn for_x(range @ [low, high]: [f64; 2]) -> Self {
        if low == high {
            return Self {
                range,
                centre: low,
                exponent: clamped(exponent_of(low) - 54),
                radius: 0.0,
            };
        }
        let exponent = clamped(ceiling_exponent(0.5 * high - 0.5 * low));
        let scale = power_of_two(-exponent);
        // A round centre lets blocks of like extent share a frame, so that they merge by adding.
        let centre = ((low * scale + high * scale) * 128.0).round_ties_even() / 256.0;
        let radius = (high * scale - centre).larger(centre - low * scale) * ROUND_UP;
        Self { range, centre: centre / scale, exponent, radius: radius.larger(0.5) }
    }

    /// The axis for y, which is centred only where the subtraction is exact in one double.
    #[inline(always)]
    pub(crate) fn for_y(range @ [low, high]: [f64; 2]) -> Self {
        let reach = largest(range);
        if high - low <= 0.45 * reach {
            return Self::for_x(range);
        }
        let exponent = clamped(ceiling_exponent(reach));
        Self { range, centre: 0.0, exponent, radius: (reach * power_of_two(-exponent)).larger(0.5) }
    }

    #[inline(always)]
    pub(crate) fn scale(&self) -> f64 {
        power_of_two(-self.exponent)
    }

    /// Where zero lies in the framed variable.
    #[inline(always)]
    pub(crate) fn origin(&self) -> f64 {
        -self.centre * self.scale()
    }

    pub(super) fn is_valid(&self) -> bool {
        EXPONENTS.contains(&self.exponent)
            && (0.0..=4.0).contains(&self.radius)
            && self.origin().is_finite()
    }
}

/// `ceil(log2 value)`.
#[inline(always)]
pub(crate) fn ceiling_exponent(value: f64) -> i32 {
    exponent_of(f64::from_bits(value.to_bits().saturating_sub(1))) + 1
}

#[inline(always)]
fn clamped(exponent: i32) -> i32 {
    exponent.clamp(*EXPONENTS.start(), *EXPONENTS.end())
}

/// The variables u and v of the sums, and the scale that keeps every weight at or below 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    /// A framed weight is the true one over `2^weight_exponent`.
    pub(crate) weight_exponent: i32,
}

impl Frame {
    #[inline(always)]
    pub(crate) fn covering(extent: &Extent, weighting: Weighting) -> Self {
        let [low, high] = extent.weights;
        let exponent =
            if weighting == Weighting::Sigma { exponent_of(low) } else { ceiling_exponent(high) };
        Self {
            x: Axis::for_x(extent.x),
            y: Axis::for_y(extent.y),
            weight_exponent: exponent * weighting.power(),
        }
    }

    /// The power of two by which a framed sum of squared residuals becomes a true one.
    #[inline(always)]
    pub(crate) fn squares_exponent(&self) -> i32 {
        2 * self.y.exponent + self.weight_exponent
    }

    /// The power of two by which the coefficient of `(x / 2^x.exponent)^power` in framed y
    /// becomes the coefficient of `x^power`.
    #[inline(always)]
    pub(crate) fn coefficient_exponent(&self, power: usize) -> i32 {
        self.y.exponent - self.x.exponent * power as i32
    }

    pub(super) fn is_valid(&self) -> bool {
        self.x.is_valid() && self.y.is_valid() && self.weight_exponent.abs() <= 2200
    }
}

/// A frame in each lane, as the constants that apply it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Framing<V> {
    pub(crate) x_scale: V,
    pub(crate) x_origin: V,
    pub(crate) y_scale: V,
    pub(crate) y_origin: V,
    /// Two factors, because the scale of subnormal weights is no double.
    pub(crate) weight_scales: [V; 2],
}

/// A row in each lane, in its frame. A row that does not count is zero throughout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point<V: Copy> {
    pub(crate) u: Double<V>,
    pub(crate) v: V,
    /// The weight column, scaled. A sigma is at least 1, and anything else at most 1.
    pub(crate) weight: V,
}

impl<V: Lanes> Framing<V> {
    /// The same frame in every lane.
    #[inline(always)]
    pub(crate) fn new(like: V, frame: &Frame, weighting: Weighting) -> Self {
        let exponent = -frame.weight_exponent / weighting.power();
        Self {
            x_scale: like.filled(frame.x.scale()),
            x_origin: like.filled(frame.x.origin()),
            y_scale: like.filled(frame.y.scale()),
            y_origin: like.filled(frame.y.origin()),
            weight_scales: [
                like.filled(power_of_two(exponent / 2)),
                like.filled(power_of_two(exponent - exponent / 2)),
            ],
        }
    }

    /// Frames x, y and the weight column. Without `gaps` every lane must hold a row that counts.
    #[inline(always)]
    pub(crate) fn point(
        &self,
        row @ [x, y, weight]: [V; 3],
        weighting: Weighting,
        gaps: bool,
    ) -> Point<V> {
        let mut u = Double::sum(x * self.x_scale, self.x_origin);
        let mut v = y.fma(self.y_scale, self.y_origin);
        let mut weight = weight * self.weight_scales[0] * self.weight_scales[1];
        if weighting == Weighting::Sigma {
            // A weight below 2^-1000 of the largest is far below every tier's error.
            weight = weight.smaller(x.filled(power_of_two(500)));
        }
        if gaps {
            let (probe, zero) = (presence(row, weighting), x.filled(0.0));
            u = Double {
                high: probe.if_equal(probe, u.high, zero),
                low: probe.if_equal(probe, u.low, zero),
            };
            v = probe.if_equal(probe, v, zero);
            weight = probe.if_equal(probe, weight, zero);
        }
        Point { u, v, weight }
    }
}

impl<V: Lanes> Point<V> {
    /// The weight of the squared residual, to within 24u².
    #[inline(always)]
    pub(crate) fn full_weight(&self, weighting: Weighting) -> Double<V> {
        match weighting {
            Weighting::Equal | Weighting::Relative => Double::new(self.weight),
            Weighting::Root => Double::product(self.weight, self.weight),
            Weighting::Sigma => {
                let zero = self.v.filled(0.0);
                let Double { high, low } = Double::product(self.weight, self.weight).reciprocal();
                Double {
                    high: zero.if_less(self.weight, high, zero),
                    low: zero.if_less(self.weight, low, zero),
                }
            }
        }
    }
}
