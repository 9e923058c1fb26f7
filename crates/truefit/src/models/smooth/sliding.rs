//! Fits to consecutive windows of uneven x, at a cost that does not grow with the window.
//!
//! Each SIMD lane takes a run of windows. It maps their x onto [-1, 1], keeps double-double power
//! sums there as points enter and leave, and solves the normal equations at every step. A result
//! is kept only if its error bound is below [`TOLERANCE`]. With `e` the error of the sums and the
//! solver, `t² = (degree + 1)·trace(inv(G))` and `Z = max|y| + Σ|z[k]|`, the coefficients `z` err by
//! at most `2·e·t²·Z` in all while `e·t² < 1/2`, and the value at a point of the window by `2·e·t·Z`.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::Window;
use super::normal_equations::{refine, solve};
use crate::error::Result;
use crate::numeric::simd::vectorised;
use crate::numeric::threads;
use crate::numeric::{Double, Lanes, UNIT_SQUARED, Vector};

/// A part of the largest |y| of a run.
const TOLERANCE: f64 = 1e-13;
/// Past this degree no window is well enough conditioned for double-doubles.
const MAX_DEGREE: usize = 26;

/// The windows still to be fitted, and what the fitted ones gave.
#[derive(Default)]
pub(super) struct Fits {
    /// By the window's first sample.
    pub(super) wanted: Vec<bool>,
    /// For each sample, the result from a window in which it lies before the middle, and from one in which it does not.
    pub(super) values: Vec<[f64; 2]>,
}

impl Fits {
    pub(super) fn reset(&mut self, window: Window, samples: usize) {
        self.wanted.clear();
        self.wanted.resize(samples - window.points + 1, false);
        self.values.resize(samples, [0.0; 2]);
    }

    /// The samples of the window at `start` that take a result from it.
    #[inline(always)]
    pub(super) fn offsets(&self, window: Window, start: usize) -> Range<usize> {
        let first = if start == 0 { 0 } else { (window.points - 1) / 2 };
        first..if start + 1 == self.wanted.len() { window.points } else { window.reach() + 1 }
    }

    #[inline(always)]
    pub(super) fn record(&mut self, window: Window, start: usize, offset: usize, value: f64) {
        self.values[start + offset][usize::from(offset >= window.reach())] = value;
    }
}

/// Fits the wanted windows of monotone `x`, and leaves wanted those that it cannot certify.
pub(super) fn fit_wanted(window: Window, x: &[f64], y: &[f64], fits: &mut Fits) -> Result<()> {
    if window.degree > MAX_DEGREE {
        return Ok(());
    }
    // A long run shares the cost of its first window, but each window fills less of its frame.
    let mut steps = match window.degree {
        0..=3 => window.points + 1,
        degree => (2 * window.points).div_ceil(degree),
    };
    let mut quick = window.degree <= 6;
    loop {
        let wanted = fits.wanted.iter().map(|&wanted| usize::from(wanted)).sum::<usize>();
        if wanted == 0 {
            return Ok(());
        }
        steps = steps.min(wanted.div_ceil(8));
        let runs = Runs { window, x, y, steps };
        // Sizes known at compile time keep the sums in registers.
        match window.degree {
            0 if quick => vectorised!(simd => runs.all::<_, 1, 2>(simd, fits)),
            1 if quick => vectorised!(simd => runs.all::<_, 2, 5>(simd, fits)),
            2 if quick => vectorised!(simd => runs.all::<_, 3, 8>(simd, fits)),
            3 if quick => vectorised!(simd => runs.all::<_, 4, 11>(simd, fits)),
            4 if quick => vectorised!(simd => runs.all::<_, 5, 14>(simd, fits)),
            5 if quick => vectorised!(simd => runs.all::<_, 6, 17>(simd, fits)),
            6 if quick => vectorised!(simd => runs.all::<_, 7, 20>(simd, fits)),
            _ => vectorised!(simd => runs.all::<_, 0, { 3 * MAX_DEGREE + 2 }>(simd, fits)),
        }?;
        if !quick {
            if steps == 1 {
                return Ok(());
            }
            steps = steps.div_ceil(4);
        }
        quick = false;
    }
}

struct Runs<'a> {
    window: Window,
    x: &'a [f64],
    y: &'a [f64],
    /// The windows in each run.
    steps: usize,
}

/// `u = (x - centre)·scale`.
#[derive(Clone, Copy)]
struct Frame<V> {
    centre: V,
    scale: V,
}

impl<V: Lanes> Frame<V> {
    #[inline(always)]
    fn map(self, x: V) -> Double<V> {
        Double::sum(x, -self.centre).loose_multiple(self.scale)
    }
}

impl Runs<'_> {
    /// `TERMS` is one more than the degree, or 0 for any degree and the slower, safer solver.
    #[inline(always)]
    fn all<S: Simd, const TERMS: usize, const SUMS: usize>(
        &self,
        simd: S,
        fits: &mut Fits,
    ) -> Result<()> {
        let mut next = 0;
        loop {
            let (mut starts, mut lanes) = ([0; 8], 0);
            while lanes < Vector::<S>::LEN
                && let Some(skipped) = fits.wanted.iter().skip(next).position(|&wanted| wanted)
            {
                let start = (next + skipped).min(fits.wanted.len() - self.steps);
                starts[lanes..].fill(start);
                (next, lanes) = (start + self.steps, lanes + 1);
            }
            if lanes == 0 {
                return Ok(());
            }
            if self.window.points > 1000 {
                threads::checkpoint()?;
            }
            self.side_by_side::<S, TERMS, SUMS>(simd, starts, fits);
        }
    }

    #[inline(always)]
    fn side_by_side<S: Simd, const TERMS: usize, const SUMS: usize>(
        &self,
        simd: S,
        starts: [usize; 8],
        fits: &mut Fits,
    ) {
        let (window, points) = (self.window, self.window.points);
        let terms = if TERMS == 0 { window.degree + 1 } else { TERMS };
        let zero = Vector::splat(simd, 0.0);
        let span = points + self.steps - 1;
        let (xs, ys) = (lanes_of(self.x, starts, span), lanes_of(self.y, starts, span));
        let first = gather(simd, &xs, 0);
        let half_span = (gather(simd, &xs, span - 1) - first) * zero.filled(0.5);
        // A constant does not depend on x, which may then be all one value.
        let scale = if terms == 1 { zero } else { zero.filled(1.0) / half_span };
        let frame = Frame { centre: first + half_span, scale };

        let (mut sums, mut solution) = ([Double::new(zero); SUMS], [Double::new(zero); SUMS]);
        let (sums, solution) = (&mut sums[..3 * terms - 1], &mut solution[..terms]);
        sums[0] = Double::new(zero.filled(points as f64));
        let mut largest = zero;
        // Each of at most 3·points + 1 updates errs by 4u² of a sum, and each solve by a few u² a term.
        let error = 16.0 * UNIT_SQUARED * points as f64 * (points + 4 * terms) as f64;
        for entering in 0..span {
            let y = gather(simd, &ys, entering);
            largest = largest.larger(y.abs());
            accumulate(sums, terms, frame.map(gather(simd, &xs, entering)), y, 1.0);
            let Some(step) = (entering + 1).checked_sub(points) else {
                continue;
            };
            solution.copy_from_slice(&sums[2 * terms - 1..]);
            let (growth, solver_error) =
                if TERMS == 0 { solve(sums, solution) } else { refine::<_, TERMS>(sums, solution) };
            let mut size = largest;
            for term in solution.iter() {
                size = size + term.high.abs();
            }
            let reach = if window.derivative == 0 { growth.sqrt() } else { growth };
            let bound = (reach * zero.filled(2.0 * error)).fma(size, solver_error);
            let bound = (growth * zero.filled(error)).if_less(
                zero.filled(0.5),
                bound,
                zero.filled(f64::NAN),
            );
            // The trailing digits of a signal near 1e-280 underflow.
            let slack = largest
                .fma(zero.filled(TOLERANCE), -(bound + largest.smaller(zero.filled(1e-280))));
            let certified = slack.0.simd_ge(zero.0).to_bitmask();

            let usual = (points - 1) / 2..window.reach() + 1;
            let offsets = fits.offsets(window, starts[0] + step).start
                ..fits.offsets(window, starts[7] + step).end;
            let mut good = certified;
            for offset in offsets {
                let u = frame.map(gather(simd, &xs, step + offset));
                let value = evaluate(solution, window.derivative, u, scale, bound);
                good &= value.0.is_finite().to_bitmask();
                for (lane, &value) in value.0.as_slice().iter().enumerate() {
                    let start = starts[lane] + step;
                    if good >> lane & 1 == 1
                        && (usual.contains(&offset)
                            || fits.offsets(window, start).contains(&offset))
                    {
                        fits.record(window, start, offset, value);
                    }
                }
            }
            for (lane, start) in starts[..Vector::<S>::LEN].iter().enumerate() {
                fits.wanted[start + step] &= good >> lane & 1 == 0;
            }
            let leaving = frame.map(gather(simd, &xs, step));
            accumulate(sums, terms, leaving, gather(simd, &ys, step), -1.0);
        }
    }
}

/// The `span` values from each of `starts` on.
#[inline(always)]
fn lanes_of(values: &[f64], starts: [usize; 8], span: usize) -> [&[f64]; 8] {
    let mut lanes = [&values[..span]; 8];
    for (lane, start) in lanes.iter_mut().zip(starts) {
        *lane = &values[start..][..span];
    }
    lanes
}

#[inline(always)]
fn gather<S: Simd>(simd: S, lanes: &[&[f64]; 8], offset: usize) -> Vector<S> {
    Vector(S::f64s::from_fn(
        simd,
        #[inline(always)]
        |lane| lanes[lane][offset],
    ))
}

/// Adds a point, times `sign`, to the sums of `u^k` and then of `y·u^k`. The count stays as it is.
#[inline(always)]
fn accumulate<V: Lanes>(sums: &mut [Double<V>], terms: usize, u: Double<V>, y: V, sign: f64) {
    let (powers, moments) = sums.split_at_mut(2 * terms - 1);
    moments[0] = moments[0] + Double::new(y * y.filled(sign));
    let mut power = u.scaled(y.filled(sign));
    for k in 1..2 * terms - 1 {
        powers[k] = powers[k] + power;
        if k < terms {
            moments[k] = moments[k] + power.loose_multiple(y);
        }
        power = power.loose_product(u);
    }
}

/// The derivative of `order` with respect to x. A result within `bound` of 0 in the frame is 0.
#[inline(always)]
fn evaluate<V: Lanes>(terms: &[Double<V>], order: usize, u: Double<V>, scale: V, bound: V) -> V {
    let zero = scale.filled(0.0);
    let mut value = Double::new(zero);
    if order == 0 {
        for &term in terms.iter().rev() {
            value = value.loose_product(u).loose_sum(term);
        }
    } else {
        for (power, &term) in terms.iter().enumerate().skip(order).rev() {
            let falling = (power + 1 - order..power + 1).fold(
                Double::new(1.0),
                #[inline(always)]
                |product, k| product.loose_multiple(k as f64),
            );
            value = value
                .loose_product(u)
                .loose_sum(term.normalised().loose_product(falling.spread(zero)));
        }
    }
    let size = value.value().abs();
    for _ in 0..order {
        value = value.loose_multiple(scale);
    }
    size.if_less(bound, zero, value.value())
}
