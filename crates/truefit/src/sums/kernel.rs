//! The first tier: power sums to about 95 bits, in one SIMD pass.
//!
//! Step k forms `u^k` from `u^(k-1)` and adds three products, `u^k·u^(k-1)`, `u^k·u^k` and `u^k·v`,
//! to [`OffsetSum`]s. That is 21 operations a degree, and no power is stored. Each offset scales
//! with its own power of the radius, so each sum's error does too. Lanes are flushed to
//! double-double totals after a short run, because an offset sum's error grows as the run squared.
//!
//! The lanes may hold rows of one series, as in [`block_sums`], or one series each.

use fearless_simd::Simd;

use super::extent::{Extent, load_rows};
use super::frame::{Frame, Framing, Point};
use super::{Moments, PowerSums};
use crate::arithmetic::simd::vectorised;
use crate::arithmetic::{Double, Lanes, OffsetSum, UNIT_SQUARED, Vector};
use crate::column::{Block, Weighting};

/// The sums of one block, whose extent `frame` covers.
pub(super) fn block_sums(
    block: &Block,
    extent: &Extent,
    frame: &Frame,
    degree: usize,
) -> PowerSums<Double, f64> {
    vectorised!(simd => if block.weighting == Weighting::Equal {
        sum_block::<_, false>(simd, block, extent, frame, degree)
    } else {
        sum_block::<_, true>(simd, block, extent, frame, degree)
    })
}

#[inline(always)]
fn sum_block<S: Simd, const WEIGHTED: bool>(
    simd: S,
    block: &Block,
    extent: &Extent,
    frame: &Frame,
    degree: usize,
) -> PowerSums<Double, f64> {
    let (width, zero) = (Vector::<S>::LEN, Vector::splat(simd, 0.0));
    let weighting = if WEIGHTED {
        block.weighting
    } else {
        Weighting::Equal
    };
    let framing = Framing::new(zero, frame, weighting);
    let plan = Plan::new(degree, block.x.len().div_ceil(width));
    let whole_vectors = if extent.skipped == 0 {
        block.x.len() / width
    } else {
        0
    };
    let rows = extent.rows as f64;
    let mut moments = plan.run::<_, _, WEIGHTED>(
        [zero.filled(frame.x.radius), zero.filled(frame.y.radius)],
        weighting,
        #[inline(always)]
        |index| {
            framing.point(
                load_rows(simd, block, index * width, WEIGHTED),
                weighting,
                index >= whole_vectors,
            )
        },
        #[inline(always)]
        |total, term_bound| across_lanes(total, term_bound * zero.filled(2.0 * rows)),
    );
    if !WEIGHTED {
        moments.powers[0] = Double::new(rows);
    }
    PowerSums {
        frame: *frame,
        moments,
        error: (plan.error_per_row() + 128.0 * UNIT_SQUARED) * rows,
    }
}

/// Adds the lanes, erring by 64u² of `offset`, which is at least twice the sum of their magnitudes.
#[inline(always)]
fn across_lanes<S: Simd>(total: Double<Vector<S>>, offset: Vector<S>) -> Double {
    // On the offset's grid the leading parts add exactly.
    let leading = (total.high + offset) - offset;
    Double::sum(leading.sum(), ((total.high - leading) + total.low).sum())
}

/// How the kernel will work through `vectors` vectors of rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Plan {
    degree: usize,
    vectors: usize,
    run: usize,
}

/// The sums that step k adds to. Step 0 has `Σw·v²` in place of an odd power.
#[derive(Clone, Copy)]
struct Step<V: Copy> {
    odd_power: Sum<V>,
    even_power: Sum<V>,
    cross: Sum<V>,
}

#[derive(Clone, Copy)]
struct Sum<V: Copy> {
    term_bound: V,
    running: OffsetSum<V>,
    total: Double<V>,
}

impl<V: Lanes> Sum<V> {
    #[inline(always)]
    fn new(term_bound: V, headroom: V) -> Self {
        Self {
            term_bound,
            running: OffsetSum::new(term_bound * headroom),
            total: Double::new(headroom.filled(0.0)),
        }
    }

    #[inline(always)]
    fn flush(&mut self, headroom: V) {
        let offset = self.term_bound * headroom;
        self.total = self.total + self.running.total(offset);
        self.running = OffsetSum::new(offset);
    }
}

impl Plan {
    #[inline(always)]
    pub(crate) fn new(degree: usize, vectors: usize) -> Self {
        // Low degrees are well conditioned, and can spend accuracy on fewer flushes.
        let longest = if degree <= 4 { 32 } else { 16 };
        Self {
            degree,
            vectors,
            run: vectors.clamp(2, longest),
        }
    }

    /// A bound on the error of a sum, for each row that counts, relative to the bound on its terms.
    #[inline(always)]
    pub(crate) fn error_per_row(&self) -> f64 {
        let (d, m) = (self.degree as f64, self.run as f64);
        // The low part of u^k reaches 2k ulps, so forming it errs by (2k² + 2k)u², and a product of
        // two such powers drops 4k²u² more. The weight adds one more factor and its own error.
        let products = 8.0 * d * d + 12.0 * d + 30.0;
        let runs = 1.2 * m * m + 14.0 * m + (2.0 * m + 12.0) * (d + 1.0);
        let flushes = 4.0 * self.vectors as f64 / m + 5.0 * m + 8.0 * d + 8.0;
        (products + runs + flushes) * UNIT_SQUARED
    }

    /// Sums `point(0..vectors)` in each lane, where `|u|` and `|v|` are within `radii`, and gives
    /// `finish(total, bound on one term)` of each sum. Unless `WEIGHTED`, `Σw` is left at zero.
    #[inline(always)]
    pub(crate) fn run<V: Lanes, T, const WEIGHTED: bool>(
        &self,
        radii: [V; 2],
        weighting: Weighting,
        point: impl Fn(usize) -> Point<V>,
        finish: impl Fn(Double<V>, V) -> T,
    ) -> Moments<T> {
        let blank = Sum::new(radii[0], radii[0]);
        let blank = Step {
            odd_power: blank,
            even_power: blank,
            cross: blank,
        };
        // With a fixed length the steps unroll, and the running sums stay in registers.
        match self.degree {
            1 => self.run_steps::<V, T, WEIGHTED>(&mut [blank; 2], radii, weighting, point, finish),
            2 => self.run_steps::<V, T, WEIGHTED>(&mut [blank; 3], radii, weighting, point, finish),
            3 => self.run_steps::<V, T, WEIGHTED>(&mut [blank; 4], radii, weighting, point, finish),
            degree => self.run_steps::<V, T, WEIGHTED>(
                &mut vec![blank; degree + 1],
                radii,
                weighting,
                point,
                finish,
            ),
        }
    }

    #[inline(always)]
    fn run_steps<V: Lanes, T, const WEIGHTED: bool>(
        &self,
        steps: &mut [Step<V>],
        [x_radius, y_radius]: [V; 2],
        weighting: Weighting,
        point: impl Fn(usize) -> Point<V>,
        finish: impl Fn(Double<V>, V) -> T,
    ) -> Moments<T> {
        let headroom = x_radius.filled(2.001 * self.run as f64);
        let (mut below, mut reach) = (y_radius * y_radius, x_radius.filled(1.0));
        for step in steps.iter_mut() {
            step.odd_power = Sum::new(below * reach, headroom);
            step.even_power = Sum::new(reach * reach, headroom);
            step.cross = Sum::new(y_radius * reach, headroom);
            (below, reach) = (reach, reach * x_radius);
        }
        let mut start = 0;
        while start < self.vectors {
            let end = self.vectors.min(start + self.run);
            for index in start..end {
                add_point::<V, WEIGHTED>(steps, point(index), weighting);
            }
            for step in steps.iter_mut() {
                step.odd_power.flush(headroom);
                step.even_power.flush(headroom);
                step.cross.flush(headroom);
            }
            start = end;
        }
        let squares = finish(steps[0].odd_power.total, steps[0].odd_power.term_bound);
        let mut moments = Moments {
            powers: Default::default(),
            cross: Default::default(),
            squares,
        };
        for (k, step) in steps.iter().enumerate() {
            if k > 0 {
                moments
                    .powers
                    .push(finish(step.odd_power.total, step.odd_power.term_bound));
            }
            moments
                .powers
                .push(finish(step.even_power.total, step.even_power.term_bound));
            moments
                .cross
                .push(finish(step.cross.total, step.cross.term_bound));
        }
        moments
    }
}

#[inline(always)]
fn add_point<V: Lanes, const WEIGHTED: bool>(
    steps: &mut [Step<V>],
    point: Point<V>,
    weighting: Weighting,
) {
    let Point { u, v, .. } = point;
    let weight = point.full_weight(weighting);
    let [constant, steps @ ..] = steps else {
        return;
    };
    if WEIGHTED {
        let weighted_v = weight.loose_multiple(v);
        constant.odd_power.running.add_multiple(weighted_v, v);
        constant.even_power.running.add_double(weight);
        constant.cross.running.add_double(weighted_v);
    } else {
        constant.odd_power.running.add_product(v, v);
        constant.cross.running.add(v);
    }
    let [linear, steps @ ..] = steps else { return };
    let weighted = if WEIGHTED { u.loose_product(weight) } else { u };
    linear.odd_power.running.add_double(weighted);
    linear.even_power.running.add_double_product(weighted, u);
    linear.cross.running.add_multiple(weighted, v);
    let mut below = u;
    for step in steps {
        let power = below.loose_product(u);
        let weighted = if WEIGHTED {
            power.loose_product(weight)
        } else {
            power
        };
        step.odd_power.running.add_double_product(weighted, below);
        step.even_power.running.add_double_product(weighted, power);
        step.cross.running.add_multiple(weighted, v);
        below = power;
    }
}
