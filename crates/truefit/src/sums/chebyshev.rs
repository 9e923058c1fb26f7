//! Sums of Chebyshev terms in double-doubles, for the degrees at which power sums lose too much.
//!
//! They need the range of x, so they take a second reading. All its pieces share one frame, and merge
//! by adding. As in the [`kernel`](super::kernel), step k adds up `T[k]·T[k-1]`, `T[k]²` and `T[k]·v`,
//! which give the sums of `T[2k-1]` and `T[2k]`. The steps are the outer loop over a run of rows,
//! because one row's recurrence is a chain too long for the processor to overlap with the next.
//!
//! Given a curve, y is replaced by what the curve leaves of it. The errors of the sums with y then
//! scale with those residuals, and solving again corrects the curve.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::extent::load_rows;
use super::frame::{Axis, Frame, Framing};
use super::kernel::{Plan, across_lanes};
use super::{Extent, Moments, PowerSums};
use crate::basis::{Basis, chebyshev};
use crate::data::{Block, Weighting};
use crate::numeric::simd::vectorised;
use crate::numeric::{
    Double, Lanes, OffsetSum, Quadruple, Real, UNIT_SQUARED, Vector, power_of_two,
};

/// Vectors of rows in a run.
const RUN: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ChebyshevSums {
    frame: Frame,
    /// The framed terms of the curve to take from y, if there is one.
    curve: Vec<Double>,
    /// Whether to evaluate that in [`Quadruple`]s.
    is_precise: bool,
    /// In the places of `u^(2k-1)` and `u^2k` are `T[k]·T[k-1]` and `T[k]²`.
    products: Moments<Double>,
    /// Of adding the products up, for terms of size 1.
    error: f64,
    /// `Σw·swing²`.
    swings: f64,
    /// The largest magnitude of what stands for v.
    reach: f64,
}

/// A vector of rows on its way through the steps.
#[derive(Clone, Copy)]
struct Climb<V: Copy> {
    twice: Double<V>,
    weight: Double<V>,
    v: Double<V>,
    below: Double<V>,
    term: Double<V>,
}

impl ChebyshevSums {
    pub(crate) fn new(
        extent: &Extent,
        weighting: Weighting,
        degree: usize,
        (curve, is_precise): (&[Double], bool),
    ) -> Self {
        let frame = Frame { x: Axis::snug(extent.x), ..Frame::covering(extent, weighting) };
        let products = Moments::filled(degree, Double::default());
        Self {
            frame,
            curve: curve.to_vec(),
            is_precise,
            products,
            error: 0.0,
            swings: 0.0,
            reach: 0.0,
        }
    }

    pub(crate) fn basis(&self) -> Basis {
        Basis::Chebyshev { stretch: chebyshev::stretch(self.frame.x.radius) }
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.products.degree(), self.curve.len()]
    }

    pub(super) fn nanoseconds_per_row(&self) -> f64 {
        1.0 + 0.4 * self.products.degree() as f64
            + if self.is_precise { 5.0 } else { 0.3 } * self.curve.len() as f64
    }

    pub(super) fn is_valid(&self) -> bool {
        self.frame.is_valid() && super::has_valid_degree(&self.products)
    }

    /// The largest magnitude of v, or of the residuals that stand for it.
    pub(crate) fn reach(&self) -> f64 {
        self.reach
    }

    /// The weighted root mean square of the rows' swings.
    pub(crate) fn swing(&self) -> f64 {
        (self.swings / self.products.powers[0].high).sqrt()
    }

    /// The sums of the terms themselves, with a bound on the error of an entry of the normal equations.
    pub(crate) fn finish(&self) -> PowerSums<Double, f64> {
        let mut moments = self.products.clone();
        for k in 2..moments.powers.len() {
            moments.powers[k] = moments.powers[k].scaled(2.0) - moments.powers[k % 2];
        }
        // Each term errs by a step's error times the swing for each step, and a product has two.
        let terms = 2.0 * chebyshev::STEP_ERROR * moments.degree() as f64 * self.swing();
        // Twice one sum less another, and then the mean of two of those.
        let rounding = (2.0 * terms + 32.0) * UNIT_SQUARED * moments.powers[0].high;
        PowerSums { frame: self.frame, moments, error: 3.0 * self.error + rounding }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.take(&other.products, [other.error, other.swings, other.reach]);
    }

    pub(super) fn update(&mut self, block: &Block) {
        let (products, bounds) = vectorised!(simd => self.block_sums(simd, block));
        // A residual that its arithmetic marked as unsound leaves nothing certain.
        if products.squares.high.is_nan() {
            self.reach = 1e100
        } else {
            self.take(&products, bounds)
        }
    }

    fn take(&mut self, products: &Moments<Double>, [error, swings, reach]: [f64; 3]) {
        self.products.add(products);
        self.error += error + 4.0 * UNIT_SQUARED * self.products.powers[0].high;
        (self.swings, self.reach) = (self.swings + swings, self.reach.max(reach));
    }

    /// A bound on the root mean square error of the residuals, but for their last rounding.
    pub(crate) fn residual_error(&self) -> f64 {
        let error = self.basis().evaluation_error(&self.curve, self.frame.x.radius, self.swing());
        // A quadruple's roundoff is 2^-84 of the unit in which that is counted.
        if self.is_precise { error * power_of_two(-84) } else { error }
    }

    /// v less the curve, by Clenshaw's rule.
    #[inline(never)]
    fn precise_residual<S: Simd>(
        &self,
        simd: S,
        u: Double<Vector<S>>,
        v: Vector<S>,
    ) -> Double<Vector<S>> {
        simd.vectorize(
            #[inline(always)]
            || {
                let z = Quadruple::new(u)
                    .times(&Quadruple::new(Double::new(v.filled(self.basis().stretch()))));
                let (twice, mut next, mut after) = (z.plus(&z), z.constant(0.0), z.constant(0.0));
                for (k, term) in self.curve.iter().enumerate().rev() {
                    let start = Quadruple::new(term.spread(v)).minus(&after);
                    (next, after) =
                        (start.plus_product(if k == 0 { &z } else { &twice }, &next), next);
                }
                Quadruple::new(Double::new(v)).minus(&next).split().0
            },
        )
    }

    /// The products of one block, with their error, swings and reach.
    #[inline(always)]
    fn block_sums<S: Simd>(&self, simd: S, block: &Block) -> (Moments<Double>, [f64; 3]) {
        let (zero, width, weighting) =
            (Vector::splat(simd, 0.0), Vector::<S>::LEN, block.weighting);
        let (one, weighted) = (zero.filled(1.0), weighting != Weighting::Equal);
        let (degree, stretch) = (self.products.degree(), chebyshev::stretch(self.frame.x.radius));
        let framing = Framing::new(zero, &self.frame, weighting);
        let mut totals = vec![[Double::new(zero); 3]; degree + 1];
        let (mut rows, mut swings, mut reach) = (Vec::with_capacity(RUN), zero, zero);
        for first in (0..block.x.len()).step_by(RUN * width) {
            rows.clear();
            for start in (first..block.x.len().min(first + RUN * width)).step_by(width) {
                let point = framing.point(load_rows(simd, block, start, weighted), weighting, true);
                let (twice, weight) =
                    (chebyshev::twice_argument(point.u, stretch), point.full_weight(weighting));
                // A row that does not count starts the recurrence at zero, where it stays.
                let present = zero.if_less(point.weight, one, zero);
                let mut v = Double::new(point.v);
                if self.is_precise {
                    v = self.precise_residual(simd, point.u, point.v).scaled(present);
                } else if !self.curve.is_empty() {
                    let [value] = self.basis().eval(
                        self.curve.len(),
                        #[inline(always)]
                        |k| self.curve[k].spread(zero),
                        [point.u],
                    );
                    v = (v - value).scaled(present);
                }
                swings = weight.high.fma(chebyshev::squared_swing(twice.high, degree + 1), swings);
                reach = reach.larger(v.high.abs());
                let (below, term) = (twice.scaled(zero.filled(0.5)), Double::new(present));
                rows.push(Climb { twice, weight, v, below, term });
            }
            if weighted {
                climb::<_, true>(&mut rows, &mut totals, reach);
            } else {
                climb::<_, false>(&mut rows, &mut totals, reach);
            }
        }
        let (reach, count) = (reach.0.reduce_max() * (1.0 + f64::EPSILON), block.x.len() as f64);
        let mut products = Moments::filled(degree, Double::default());
        for (k, &[odd, even, cross]) in totals.iter().enumerate() {
            let total = {
                #[inline(always)]
                |sum, bound: f64| across_lanes(sum, zero.filled(2.001 * count * bound))
            };
            match k {
                0 => products.squares = total(odd, reach * reach),
                _ => products.powers[2 * k - 1] = total(odd, 1.0),
            }
            (products.powers[2 * k], products.cross[k]) = (total(even, 1.0), total(cross, reach));
        }
        let plan = Plan::with_run(block.x.len().div_ceil(width), RUN);
        let error = (plan.error_with_chains_of(2) + 128.0 * UNIT_SQUARED) * count;
        (products, [error, swings.sum(), reach])
    }
}

/// Takes a run of rows through every step. Step 0 has `v²` for its first sum, and `T[-1]` is z.
#[inline(always)]
fn climb<V: Lanes, const WEIGHTED: bool>(
    rows: &mut [Climb<V>],
    totals: &mut [[Double<V>; 3]],
    reach: V,
) {
    let headroom = reach.filled(2.001 * rows.len().max(2) as f64);
    for (k, totals) in totals.iter_mut().enumerate() {
        let offsets =
            [if k == 0 { reach * reach * headroom } else { headroom }, headroom, reach * headroom];
        let mut sums =
            [OffsetSum::new(offsets[0]), OffsetSum::new(offsets[1]), OffsetSum::new(offsets[2])];
        for row in rows.iter_mut() {
            if k == 0 {
                let weighted = row.weight.loose_product(row.v);
                sums[0].add_double_product(weighted, row.v);
                sums[1].add_double(row.weight);
                sums[2].add_double(weighted);
                continue;
            }
            (row.below, row.term) = (row.term, row.twice.product_less(&row.term, &row.below));
            let weighted = if WEIGHTED { row.term.loose_product(row.weight) } else { row.term };
            sums[0].add_double_product(weighted, row.below);
            sums[1].add_double_product(weighted, row.term);
            sums[2].add_double_product(weighted, row.v);
        }
        for sum in 0..3 {
            totals[sum] = totals[sum] + sums[sum].total(offsets[sum]);
        }
    }
}
