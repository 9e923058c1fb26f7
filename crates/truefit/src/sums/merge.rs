//! Moving sums to another frame, and so merging sums of different rows.
//!
//! If `u' = α·u + β`, the binomial theorem gives the sums of `u'^k` from those of `u^k`. Errors
//! that are within `e·r^k` become errors within `e·(α·r + |β|)^k`, so a frame of that radius keeps
//! the form of the bound.

use super::extent::union;
use super::frame::{Axis, Frame, ROUND_UP};
use super::{Moments, PowerSums};
use crate::numeric::simd::fused;
use crate::numeric::{Double, Real, UNIT_SQUARED, power_of_two, times_power_of_two};

impl<T: Real> Moments<T> {
    /// Becomes the sums of `u + shift`.
    #[inline(always)]
    pub(crate) fn shift_x(&mut self, shift: &T) {
        for sums in [&mut self.powers[..], &mut self.cross[..]] {
            for done in 1..sums.len() {
                for k in (done..sums.len()).rev() {
                    sums[k] = sums[k].plus_product(shift, &sums[k - 1]);
                }
            }
        }
    }

    /// Becomes the sums of `v + shift`.
    #[inline(always)]
    pub(crate) fn shift_y(&mut self, shift: &T) {
        let unshifted = self.cross[0].clone();
        for (cross, power) in self.cross.iter_mut().zip(&self.powers) {
            *cross = cross.plus_product(shift, power);
        }
        self.squares = self.squares.plus_product(shift, &unshifted.plus(&self.cross[0]));
    }

    /// Multiplies u, v and w by two to the given powers, by way of `scale(sum, exponent)`.
    pub(super) fn rescale(&mut self, [x, y, weight]: [i32; 3], scale: impl Fn(&T, i32) -> T) {
        for (sums, exponent) in [(&mut self.powers[..], weight), (&mut self.cross[..], weight + y)]
        {
            for (sum, power) in sums.iter_mut().zip(0..) {
                *sum = scale(sum, exponent + power * x);
            }
        }
        self.squares = scale(&self.squares, weight + 2 * y);
    }
}

impl PowerSums<Double, f64> {
    /// Adds the sums of other rows.
    pub(super) fn merge(&mut self, mut other: Self) {
        let (ours, theirs) = (self.frame, other.frame);
        let frame = Frame {
            x: Axis::for_x(union(ours.x.range, theirs.x.range)).widened_for([ours.x, theirs.x]),
            y: Axis::for_y(union(ours.y.range, theirs.y.range)).widened_for([ours.y, theirs.y]),
            weight_exponent: ours.weight_exponent.max(theirs.weight_exponent),
        };
        self.move_to(frame);
        other.move_to(frame);
        self.moments.add(&other.moments);
        self.error += other.error + 4.0 * UNIT_SQUARED * self.moments.powers[0].high;
    }

    fn move_to(&mut self, frame: Frame) {
        let old = std::mem::replace(&mut self.frame, frame);
        let weight = old.weight_exponent - frame.weight_exponent;
        let exponents =
            [old.x.exponent - frame.x.exponent, old.y.exponent - frame.y.exponent, weight];
        if exponents != [0; 3] {
            self.moments.rescale(exponents, |sum, exponent| Double {
                high: times_power_of_two(sum.high, exponent),
                low: times_power_of_two(sum.low, exponent),
            });
            self.error = times_power_of_two(self.error, weight);
        }
        // Each multiply-add on the way to a sum errs by at most 12u² of the sum's bound.
        let mut steps = 0;
        if old.x.centre != frame.x.centre {
            fused!(self.moments.shift_x(&frame.x.position_of(old.x.centre)));
            steps += 2 * self.moments.degree();
        }
        if old.y.centre != frame.y.centre {
            fused!(self.moments.shift_y(&frame.y.position_of(old.y.centre)));
            steps += 3;
        }
        self.error += 12.0 * UNIT_SQUARED * steps as f64 * self.moments.powers[0].high;
    }
}

impl Axis {
    #[inline(always)]
    fn position_of(&self, value: f64) -> Double {
        Double::sum(value * self.scale(), self.origin())
    }

    fn widened_for(mut self, parts: [Self; 2]) -> Self {
        for part in parts {
            let reach = part.radius * power_of_two(part.exponent - self.exponent);
            let shift = self.position_of(part.centre).high.abs();
            self.radius =
                self.radius.max(if shift == 0.0 { reach } else { (reach + shift) * ROUND_UP });
        }
        self
    }
}
