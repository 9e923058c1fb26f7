//! The change of variables that brings x, y and the weights to about 1 without rounding them.
//!
//! A frame is of one series, or of a series in each lane.

use serde::{Deserialize, Serialize};

use super::extent::{Extent, largest, presence};
use crate::basis::chebyshev;
use crate::data::Weighting;
use crate::numeric::{Double, Exponent, Lanes, power_of_two};

/// The exponents whose powers of two, and their reciprocals, are doubles.
pub(super) const EXPONENTS: std::ops::RangeInclusive<i32> = -1021..=1024;

/// Lifts a radius above the rounding errors of computing it.
pub(super) const ROUND_UP: f64 = 1.0 + 4.0 * f64::EPSILON;

/// A round centre lets blocks of like extent share a frame, so that they merge by adding.
const COARSE_GRID: f64 = 256.0;

/// The variable `(value - centre) / 2^exponent`, which is at most `radius` over `range`.
///
/// The radius is 0 for a single value, and otherwise between 1/2 and about 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Axis<V: Lanes = f64> {
    pub(crate) range: [V; 2],
    pub(crate) centre: V,
    pub(crate) exponent: V::Exponent,
    pub(crate) radius: V,
}

impl<V: Lanes> Axis<V> {
    /// The axis for x, whose distance from the centre is held as a double-double.
    #[inline(always)]
    pub(crate) fn for_x(range: [V; 2]) -> Self {
        Self::new(range, range[0].filled(f64::INFINITY), COARSE_GRID)
    }

    /// The axis for y, which is centred only where the subtraction is exact in one double.
    #[inline(always)]
    pub(crate) fn for_y(range: [V; 2]) -> Self {
        Self::new(range, largest(range) * range[0].filled(0.45), COARSE_GRID)
    }

    /// An axis that is centred, on a `grid` of so many steps to the unit, unless it is over `widest`.
    #[inline(always)]
    fn new(range @ [low, high]: [V; 2], widest: V, grid: f64) -> Self {
        let (zero, half) = (low.filled(0.0), low.filled(0.5));
        let (width, reach) = (high - low, largest(range));
        let span =
            low.if_equal(high, reach * low.filled(power_of_two(-55)), high * half - low * half);
        let exponent = widest.if_less(width, reach, span).ceiling_exponent();
        let exponent = exponent.within(*EXPONENTS.start(), *EXPONENTS.end());
        let scale = V::two_to(-exponent);
        let (bottom, top) = (low * scale, high * scale);
        let middle =
            ((bottom + top) * low.filled(grid / 2.0)).round_even() * low.filled(1.0 / grid);
        let centre = widest.if_less(width, zero, middle);
        let radius = (top - centre).larger(centre - bottom) * low.filled(ROUND_UP);
        Self {
            range,
            centre: low.if_equal(high, low, centre.times_two_to(exponent)),
            exponent,
            radius: low.if_equal(high, zero, radius.larger(half)),
        }
    }

    #[inline(always)]
    pub(crate) fn scale(&self) -> V {
        V::two_to(-self.exponent)
    }

    /// Where zero lies in the framed variable.
    #[inline(always)]
    pub(crate) fn origin(&self) -> V {
        -self.centre * self.scale()
    }
}

impl Axis {
    /// The axis for Chebyshev terms, which need the data to reach both its ends.
    pub(crate) fn snug(range: [f64; 2]) -> Self {
        Self::new(range, f64::INFINITY, 2.0 * chebyshev::GRID)
    }

    /// This axis in every lane of a vector like `like`.
    #[inline(always)]
    pub(crate) fn spread<V: Lanes>(&self, like: V) -> Axis<V> {
        Axis {
            range: [like.filled(self.range[0]), like.filled(self.range[1])],
            centre: like.filled(self.centre),
            exponent: like.whole(self.exponent),
            radius: like.filled(self.radius),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        EXPONENTS.contains(&self.exponent)
            && (0.0..=4.0).contains(&self.radius)
            && self.origin().is_finite()
    }
}

/// The variables u and v of the sums, and the scale that keeps every weight at or below 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(bound(serialize = "V: Serialize, V::Exponent: Serialize"))]
#[serde(bound(deserialize = "V: Deserialize<'de>, V::Exponent: Deserialize<'de>"))]
pub(crate) struct Frame<V: Lanes = f64> {
    pub(crate) x: Axis<V>,
    pub(crate) y: Axis<V>,
    /// A framed weight is the true one over `2^weight_exponent`.
    pub(crate) weight_exponent: V::Exponent,
}

impl<V: Lanes> Frame<V> {
    /// The frame for these ranges of x, y and the weight column.
    #[inline(always)]
    pub(crate) fn of([x, y, [low, high]]: [[V; 2]; 3], weighting: Weighting) -> Self {
        let exponent = match weighting {
            Weighting::Equal => low.whole(0),
            Weighting::Sigma => low.floor_exponent(),
            _ => high.ceiling_exponent(),
        };
        Self {
            x: Axis::for_x(x),
            y: Axis::for_y(y),
            weight_exponent: exponent.multiple(weighting.power()),
        }
    }

    /// The power of two by which a framed sum of squared residuals becomes a true one.
    #[inline(always)]
    pub(crate) fn squares_exponent(&self) -> V::Exponent {
        self.y.exponent.multiple(2) + self.weight_exponent
    }

    /// The power of two by which the coefficient of `(x / 2^x.exponent)^power` in framed y
    /// becomes the coefficient of `x^power`.
    #[inline(always)]
    pub(crate) fn coefficient_exponent(&self, power: usize) -> V::Exponent {
        self.y.exponent - self.x.exponent.multiple(power as i32)
    }

    #[inline(always)]
    pub(crate) fn framing(&self, weighting: Weighting) -> Framing<V> {
        let exponent = match weighting {
            Weighting::Equal | Weighting::Relative => -self.weight_exponent,
            Weighting::Root => -self.weight_exponent.halved(),
            Weighting::Sigma => self.weight_exponent.halved(),
        };
        Framing {
            x_scale: self.x.scale(),
            x_origin: self.x.origin(),
            y_scale: self.y.scale(),
            y_origin: self.y.origin(),
            weight_scales: [V::two_to(exponent.halved()), V::two_to(exponent - exponent.halved())],
        }
    }
}

impl Frame {
    #[inline(always)]
    pub(crate) fn covering(extent: &Extent, weighting: Weighting) -> Self {
        Self::of(extent.ranges(), weighting)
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
        let own = frame.framing(weighting);
        Self {
            x_scale: like.filled(own.x_scale),
            x_origin: like.filled(own.x_origin),
            y_scale: like.filled(own.y_scale),
            y_origin: like.filled(own.y_origin),
            weight_scales: [like.filled(own.weight_scales[0]), like.filled(own.weight_scales[1])],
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
