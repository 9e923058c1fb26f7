//! Series side by side in memory, and their rows as vectors.

use fearless_simd::prelude::*;

use crate::curve::Centred;
use crate::data::Weighting;
use crate::numeric::{Lanes, Vector};
use crate::sums::Ranges;

/// The series in a batch, which is a whole number of vectors on every instruction set.
pub(super) const WIDTH: usize = 8;

/// Series side by side, a row at a time, with NaN past their ends.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub(super) x: &'a [[f64; WIDTH]],
    pub(super) y: &'a [[f64; WIDTH]],
    /// Empty when the weights are equal.
    pub(super) weights: &'a [[f64; WIDTH]],
}

/// What the lanes found for a batch.
pub(super) struct Record {
    pub(super) figures: Vec<[f64; WIDTH]>,
    /// The number of rows that count, or NaN if one is invalid.
    pub(super) rows: [f64; WIDTH],
    /// 0 for a series whose figures are proved, and NaN for any other.
    pub(super) doubts: [f64; WIDTH],
    /// 1 where plain coefficients cannot carry the curve.
    pub(super) adjusted: [f64; WIDTH],
    /// The curves that the figures cannot hold.
    pub(super) curves: [Option<Centred>; WIDTH],
}

/// `step!(rows, work)` evaluates `work` as one function for the instruction set of `rows`.
macro_rules! step {
    ($rows:expr, $work:expr) => {
        $rows.simd.vectorize(
            #[inline(always)]
            || $work,
        )
    };
}

pub(super) use step;

/// As many of a batch's series as fill a vector.
pub(super) struct LaneRows<'a, S> {
    pub(super) simd: S,
    pub(super) batch: Batch<'a>,
    first: usize,
}

impl<'a, S: Simd> LaneRows<'a, S> {
    #[inline(always)]
    pub(super) fn new(simd: S, batch: Batch<'a>, first: usize) -> Self {
        Self { simd, batch, first }
    }

    #[inline(always)]
    pub(super) fn y(&self, row: usize) -> Vector<S> {
        self.lanes_of(&self.batch.y[row])
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.batch.y.len()
    }

    /// `first`, in a form that shows the compiler that it is in bounds.
    #[inline(always)]
    pub(super) fn first(&self) -> usize {
        self.first.min(WIDTH - Vector::<S>::LEN)
    }

    #[inline(always)]
    pub(super) fn lanes_of(&self, row: &[f64; WIDTH]) -> Vector<S> {
        Vector::load(self.simd, &row[self.first()..])
    }

    #[inline(always)]
    pub(super) fn store(&self, value: Vector<S>, row: &mut [f64; WIDTH]) {
        value.store(&mut row[self.first()..]);
    }

    /// x, y and the weight column.
    #[inline(always)]
    pub(super) fn get(&self, row: usize, weighting: Weighting) -> [Vector<S>; 3] {
        let weight = match weighting {
            Weighting::Equal => Vector::splat(self.simd, 1.0),
            Weighting::Root => self.lanes_of(&self.batch.weights[row]).abs(),
            _ => self.lanes_of(&self.batch.weights[row]),
        };
        let x = self.lanes_of(&self.batch.x[row]);
        [x, self.y(row), weight]
    }

    #[inline(always)]
    pub(super) fn scan(&self, weighting: Weighting) -> Ranges<Vector<S>> {
        let mut ranges = Ranges::new(Vector::splat(self.simd, 0.0));
        for row in 0..self.len() {
            ranges.take_if_present(self.get(row, weighting), weighting);
        }
        ranges
    }

    /// The range of y over the rows that count, and NaN where it has a gap there or an infinity anywhere.
    #[inline(always)]
    pub(super) fn y_range(&self, counted: &[usize]) -> ([Vector<S>; 2], Vector<S>) {
        let y = self.batch.y;
        let mut total = self.lanes_of(&y[counted[counted.len() - 1]]);
        let [mut low, mut high] = [total; 2];
        for &[a, b] in counted.as_chunks().0 {
            let (a, b) = (self.lanes_of(&y[a]), self.lanes_of(&y[b]));
            (low, high) = (low.smaller(a.smaller(b)), high.larger(a.larger(b)));
            total = total + (a + b);
        }
        if counted.len() < y.len() {
            for row in y {
                total = total + self.lanes_of(row).or_else(total.filled(0.0));
            }
        }
        ([low, high], total * total.filled(0.0))
    }
}
