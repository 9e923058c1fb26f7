//! Sums of products: all that a regression needs to know of its data.
//!
//! The columns are a constant 1, the predictors and y, and the sums are `Σw·a·b` for every two of
//! them. They come in two tiers, [`double`] and [`exact`], and both end as [`Products`]. A
//! [`RegressionPass`] gathers one tier, or the [`residual`] sums, from rows that arrive in any order and pieces.

mod double;
mod exact;
mod kernel;
mod pass;
mod residual;

pub(crate) use kernel::{InnerProducts, Strided, TILE_ROWS};
pub use pass::RegressionPass;
pub(crate) use pass::Reread;
pub(crate) use residual::ResidualProducts;

use super::frame::Axis;
use super::{Extent, Frame};
use crate::data::Weighting;
use crate::numeric::{Real, Rounded, Scaled, Staircase};

/// The rows that count, and how far each column reaches over them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// Of y, which stands as x too, and the weights.
    pub(crate) extent: Extent,
    /// The lowest and highest value of each predictor, once there is a row.
    pub(crate) ranges: Vec<[f64; 2]>,
}

/// What the columns and the weights are to be brought near 1 by.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Scaling {
    weighting: Weighting,
    /// Whether the model has an intercept, and so allows a column to be moved.
    centred: bool,
}

impl Coverage {
    fn merge(&mut self, other: &Self) {
        if self.extent.rows == 0 {
            self.ranges.clone_from(&other.ranges);
        }
        for ([low, high], theirs) in self.ranges.iter_mut().zip(&other.ranges) {
            (*low, *high) = (low.min(theirs[0]), high.max(theirs[1]));
        }
        self.extent.merge(&other.extent);
    }

    /// An axis for each column, which rounds no value, and the exponent of the weights' scale.
    fn axes(&self, Scaling { weighting, centred }: Scaling) -> (Vec<Axis>, i32) {
        let about_zero = |[low, high]: [f64; 2]| Axis::for_y([low.min(-high), high.max(-low)]);
        let ranges = self.ranges.iter().chain([&self.extent.y]);
        let axes =
            ranges.map(|&range| if centred { Axis::for_y(range) } else { about_zero(range) });
        let axes = [about_zero([1.0; 2])].into_iter().chain(axes).collect();
        (axes, Frame::covering(&self.extent, weighting).weight_exponent)
    }
}

/// The sums of framed columns. That of columns i and j errs by at most `error·norms[i]·norms[j]`.
#[derive(Clone, Debug)]
pub(crate) struct Products<T: Rounded> {
    pub(crate) axes: Vec<Axis>,
    /// A framed weight is the true one over `2^weight_exponent`.
    pub(crate) weight_exponent: i32,
    /// The lower triangle.
    pub(crate) sums: Staircase<T>,
    /// At least the root of each column's `Σw·a²`.
    pub(crate) norms: Vec<T::Size>,
    pub(crate) error: T::Size,
}

impl<T: Rounded> Products<T> {
    /// A sum of squares of framed y, in the user's units.
    pub(crate) fn unframed_squares(&self, squares: Scaled) -> Scaled {
        squares
            .times_power_of_two(2 * self.axes[self.axes.len() - 1].exponent + self.weight_exponent)
    }
}

/// Makes `sums` those of columns that have been raised by `shifts`. The first is the constant.
#[inline(always)]
fn shift<T: Real>(sums: &mut Staircase<T>, shifts: &[T]) {
    for (row, shift) in shifts.iter().enumerate().skip(1) {
        let total = sums.row(row)[0].clone();
        sums.set(row, 0, total.plus_product(shift, &sums.row(0)[0]));
        for (column, other) in shifts[..=row].iter().enumerate().skip(1) {
            let moved = sums.row(row)[column].plus_product(shift, &sums.row(column)[0]);
            sums.set(row, column, moved.plus_product(other, &total));
        }
    }
}

/// Consecutive rows that all count: the predictors and then y, and the weight column if any.
struct CleanBlock<'a> {
    columns: &'a [&'a [f64]],
    weights: &'a [f64],
}
