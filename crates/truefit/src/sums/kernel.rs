//! The first tier: power sums to about 95 bits, in one SIMD pass.
//!
//! Step k forms `u^k` from `u^(k-1)` and adds three products, `u^k·u^(k-1)`, `u^k·u^k` and `u^k·v`,
//! to [`OffsetSum`]s. That is 21 operations a degree, and no power is stored. Each offset scales
//! with its own power of the radius, so each sum's error does too. Lanes are flushed to
//! double-double totals after a short run, because an offset sum's error grows as the run squared.
//!
//! The lanes may hold rows of one series, as in [`block_sums`], or one series each.

use fearless_simd::Simd;

use super::extent::{Extent, load_rows, load_whole};
use super::frame::{Frame, Framing, Point};
use super::{BLOCK_ROWS, Moments, PowerSums};
use crate::data::{Block, Weighting};
use crate::numeric::simd::{prefetch, vectorised};
use crate::numeric::{Double, Lanes, OffsetSum, UNIT_SQUARED, Vector};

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
    let weighting = if WEIGHTED { block.weighting } else { Weighting::Equal };
    let framing = Framing::new(zero, frame, weighting);
    let plan = Plan::new(degree, block.x.len().div_ceil(width));
    let (whole_vectors, gaps) = (block.x.len() / width, extent.skipped > 0);
    let last =
        framing.point(load_rows(simd, block, whole_vectors * width, WEIGHTED), weighting, true);
    let rows = extent.rows as f64;
    let mut moments = plan.run::<_, _, WEIGHTED>(
        [zero.filled(frame.x.radius), zero.filled(frame.y.radius)],
        weighting,
        #[inline(always)]
        |index| {
            if index >= whole_vectors {
                return last;
            }
            // The next block streams in from memory while this one is summed.
            prefetch(block.x, index * width + BLOCK_ROWS);
            prefetch(block.y, index * width + BLOCK_ROWS);
            if WEIGHTED {
                prefetch(block.weights, index * width + BLOCK_ROWS);
            }
            framing.point(load_whole(simd, block, index * width, WEIGHTED), weighting, gaps)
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
pub(crate) fn across_lanes<S: Simd>(total: Double<Vector<S>>, offset: Vector<S>) -> Double {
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

/// The sums that step k adds to: of `u^(2k-1)`, `u^2k` and `v·u^k`. Step 0 has `v²` for the first.
type Step<T> = [T; 3];

impl Plan {
    #[inline(always)]
    pub(crate) fn new(degree: usize, vectors: usize) -> Self {
        // Low degrees are well conditioned, and can spend accuracy on fewer flushes.
        let longest = if degree <= 4 { 32 } else { 16 };
        Self { degree, ..Self::with_run(vectors, longest) }
    }

    /// For another kernel, whose runs are of at most `longest` vectors.
    #[inline(always)]
    pub(super) fn with_run(vectors: usize, longest: usize) -> Self {
        Self { degree: 0, vectors, run: vectors.clamp(2, longest) }
    }

    /// A bound on the error of a sum, for each row that counts, relative to the bound on its terms.
    #[inline(always)]
    pub(crate) fn error_per_row(&self) -> f64 {
        self.error_with_chains_of(self.degree)
    }

    /// The same where a term is a chain of at most so many `products` that are not normalised.
    #[inline(always)]
    pub(super) fn error_with_chains_of(&self, products: usize) -> f64 {
        let (d, m) = (products as f64, self.run as f64);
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
    pub(crate) fn run<V: Lanes, T: Clone, const WEIGHTED: bool>(
        &self,
        radii: [V; 2],
        weighting: Weighting,
        point: impl Fn(usize) -> Point<V>,
        finish: impl Fn(Double<V>, V) -> T,
    ) -> Moments<T> {
        let zero = radii[0].filled(0.0);
        let (running, totals) = ([OffsetSum::new(zero); 3], [(Double::new(zero), zero); 3]);
        // With a fixed length the steps unroll, and the running sums stay in registers.
        macro_rules! with_steps {
            ($($list:ident $bang:tt)? [$length:expr]) => {
                self.run_steps::<V, T, WEIGHTED>(&mut $($list $bang)? [running; $length], &mut $($list $bang)? [totals; $length], radii, weighting, point, finish)
            };
        }
        match self.degree {
            1 => with_steps!([2]),
            2 => with_steps!([3]),
            3 => with_steps!([4]),
            degree => with_steps!(vec![degree + 1]),
        }
    }

    /// `totals` pairs each sum with the bound on its terms.
    #[inline(always)]
    fn run_steps<V: Lanes, T: Clone, const WEIGHTED: bool>(
        &self,
        running: &mut [Step<OffsetSum<V>>],
        totals: &mut [Step<(Double<V>, V)>],
        [x_radius, y_radius]: [V; 2],
        weighting: Weighting,
        point: impl Fn(usize) -> Point<V>,
        finish: impl Fn(Double<V>, V) -> T,
    ) -> Moments<T> {
        let headroom = x_radius.filled(2.001 * self.run as f64);
        let (mut below, mut reach) = (y_radius * y_radius, x_radius.filled(1.0));
        for [odd, even, cross] in totals.iter_mut() {
            (odd.1, even.1, cross.1) = (below * reach, reach * reach, y_radius * reach);
            (below, reach) = (reach, reach * x_radius);
        }
        let mut start = 0;
        while start < self.vectors {
            for (running, (_, bound)) in
                running.as_flattened_mut().iter_mut().zip(totals.as_flattened())
            {
                *running = OffsetSum::new(*bound * headroom);
            }
            let end = self.vectors.min(start + self.run);
            for index in start..end {
                add_point::<V, WEIGHTED>(running, point(index), weighting);
            }
            for (running, (total, bound)) in
                running.as_flattened().iter().zip(totals.as_flattened_mut())
            {
                *total = *total + running.total(*bound * headroom);
            }
            start = end;
        }
        let mut moments = Moments::filled(totals.len() - 1, finish(totals[0][0].0, totals[0][0].1));
        for (k, [odd, even, cross]) in totals.iter().enumerate() {
            if k > 0 {
                moments.powers[2 * k - 1] = finish(odd.0, odd.1);
            }
            moments.powers[2 * k] = finish(even.0, even.1);
            moments.cross[k] = finish(cross.0, cross.1);
        }
        moments
    }
}

#[inline(always)]
fn add_point<V: Lanes, const WEIGHTED: bool>(
    steps: &mut [Step<OffsetSum<V>>],
    point: Point<V>,
    weighting: Weighting,
) {
    let Point { u, v, .. } = point;
    let weight = point.full_weight(weighting);
    let [[squares, total_weight, cross], steps @ ..] = steps else {
        return;
    };
    if WEIGHTED {
        let weighted_v = weight.loose_multiple(v);
        squares.add_multiple(weighted_v, v);
        total_weight.add_double(weight);
        cross.add_double(weighted_v);
    } else {
        squares.add_product(v, v);
        cross.add(v);
    }
    let [[odd, even, cross], steps @ ..] = steps else {
        return;
    };
    let weighted = if WEIGHTED { u.loose_product(weight) } else { u };
    odd.add_double(weighted);
    even.add_double_product(weighted, u);
    cross.add_multiple(weighted, v);
    let mut below = u;
    for [odd, even, cross] in steps {
        let power = below.loose_product(u);
        let weighted = if WEIGHTED { power.loose_product(weight) } else { power };
        odd.add_double_product(weighted, below);
        even.add_double_product(weighted, power);
        cross.add_multiple(weighted, v);
        below = power;
    }
}
