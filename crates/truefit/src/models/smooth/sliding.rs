//! Fits to consecutive windows of uneven x, at a cost that does not grow with the window.
//!
//! Each SIMD lane takes a run of windows. It keeps their [sums](WindowSums) as points enter and
//! leave, and solves them at every step. A result is kept only if its error bound is below
//! [`TOLERANCE`].

use fearless_simd::prelude::*;

use super::Window;
use super::pending::Pending;
use super::window_sums::{WindowFit, WindowSums};
use crate::error::Result;
use crate::numeric::simd::vectorised;
use crate::numeric::threads;
use crate::numeric::{Lanes, Vector};

/// A part of the largest |y| of a run.
const TOLERANCE: f64 = 1e-13;
/// Past this degree no window is well enough conditioned for double-doubles.
const MAX_DEGREE: usize = 26;

/// Fits the wanted windows of monotone `x`, and leaves wanted those that it cannot certify.
pub(super) fn fit_wanted(
    window: Window,
    x: &[f64],
    y: &[f64],
    pending: &mut Pending,
) -> Result<()> {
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
        let wanted = pending.wanted.iter().map(|&wanted| usize::from(wanted)).sum::<usize>();
        if wanted == 0 {
            return Ok(());
        }
        steps = steps.min(wanted.div_ceil(8));
        let runs = Runs { window, x, y, steps };
        // Sizes known at compile time keep the sums in registers.
        match window.degree {
            0 if quick => vectorised!(simd => runs.all::<_, 1, 2>(simd, pending)),
            1 if quick => vectorised!(simd => runs.all::<_, 2, 5>(simd, pending)),
            2 if quick => vectorised!(simd => runs.all::<_, 3, 8>(simd, pending)),
            3 if quick => vectorised!(simd => runs.all::<_, 4, 11>(simd, pending)),
            4 if quick => vectorised!(simd => runs.all::<_, 5, 14>(simd, pending)),
            5 if quick => vectorised!(simd => runs.all::<_, 6, 17>(simd, pending)),
            6 if quick => vectorised!(simd => runs.all::<_, 7, 20>(simd, pending)),
            _ => vectorised!(simd => runs.all::<_, 0, { 3 * MAX_DEGREE + 2 }>(simd, pending)),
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

impl Runs<'_> {
    /// `TERMS` is one more than the degree, or 0 for any degree and the slower, safer solver.
    #[inline(always)]
    fn all<S: Simd, const TERMS: usize, const SUMS: usize>(
        &self,
        simd: S,
        pending: &mut Pending,
    ) -> Result<()> {
        let mut next = 0;
        loop {
            let (mut starts, mut lanes) = ([0; 8], 0);
            while lanes < Vector::<S>::LEN
                && let Some(skipped) = pending.wanted.iter().skip(next).position(|&wanted| wanted)
            {
                let start = (next + skipped).min(pending.wanted.len() - self.steps);
                starts[lanes..].fill(start);
                (next, lanes) = (start + self.steps, lanes + 1);
            }
            if lanes == 0 {
                return Ok(());
            }
            if self.window.points > 1000 {
                threads::checkpoint()?;
            }
            self.side_by_side::<S, TERMS, SUMS>(simd, starts, pending);
        }
    }

    #[inline(always)]
    fn side_by_side<S: Simd, const TERMS: usize, const SUMS: usize>(
        &self,
        simd: S,
        starts: [usize; 8],
        pending: &mut Pending,
    ) {
        let (Window { points, degree, derivative }, span) =
            (self.window, self.window.points + self.steps - 1);
        let (xs, ys) = (lanes_of(self.x, starts, span), lanes_of(self.y, starts, span));
        let ends = [gather(simd, &xs, 0), gather(simd, &xs, span - 1)];
        let mut sums =
            WindowSums::<_, SUMS>::new(ends, points, if TERMS == 0 { degree + 1 } else { TERMS });
        for entering in 0..span {
            sums.add(gather(simd, &xs, entering), gather(simd, &ys, entering), 1.0);
            if let Some(step) = (entering + 1).checked_sub(points) {
                let fit = if TERMS == 0 {
                    sums.solve(derivative)
                } else {
                    sums.refine::<TERMS>(derivative)
                };
                self.record(simd, (&sums, &fit), &xs, (starts, step), pending);
                sums.add(gather(simd, &xs, step), gather(simd, &ys, step), -1.0);
            }
        }
    }

    /// Keeps the results of each lane whose window, a `step` from its start, is accurate enough.
    #[inline(always)]
    fn record<S: Simd, const SUMS: usize>(
        &self,
        simd: S,
        (sums, fit): (&WindowSums<Vector<S>, SUMS>, &WindowFit<Vector<S>, SUMS>),
        xs: &[&[f64]; 8],
        (starts, step): ([usize; 8], usize),
        pending: &mut Pending,
    ) {
        let (window, largest) = (self.window, sums.largest);
        // The trailing digits of a signal near 1e-280 underflow.
        let bound = fit.bound + largest.smaller(largest.filled(1e-280));
        let mut good = (largest * largest.filled(TOLERANCE)).0.simd_ge(bound.0).to_bitmask();
        let usual = (window.points - 1) / 2..window.reach() + 1;
        let first = pending.offsets(window, starts[0] + step).start;
        for offset in first..pending.offsets(window, starts[7] + step).end {
            let value = sums.evaluate(fit, window.derivative, gather(simd, xs, step + offset));
            good &= value.0.is_finite().to_bitmask();
            for (lane, &value) in value.0.as_slice().iter().enumerate() {
                let start = starts[lane] + step;
                if good >> lane & 1 == 1
                    && (usual.contains(&offset) || pending.offsets(window, start).contains(&offset))
                {
                    pending.record(window, start, offset, value);
                }
            }
        }
        for (lane, start) in starts[..Vector::<S>::LEN].iter().enumerate() {
            pending.wanted[start + step] &= good >> lane & 1 == 0;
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
