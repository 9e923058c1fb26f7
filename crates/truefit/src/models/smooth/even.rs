//! Smoothing where the samples are evenly spaced, so that every window has the same weights.
//!
//! The interior is a convolution, and each end is a projection of its window on Gram's polynomials.
//! Both work on the samples less their common level, so a constant comes back exactly. A missing
//! sample or an irregular step makes the results near it NaN, for the caller to fit otherwise.

use std::ops::Range;

use fearless_simd::Simd;

use super::Window;
use super::convolution::Convolution;
use super::jitter::Jitter;
use super::order::{all_finite, extremes};
use super::orthonormal::{OrthonormalTable, parity};
use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, Vector};

/// Weights whose magnitudes add up to more than this could round by 1e-12 of the signal.
const MAX_GAIN: f64 = 1000.0;
/// Outputs in a tile, which with its inputs stays in the first-level cache.
const TILE: usize = 1024;

pub(super) struct EvenFilter {
    window: Window,
    step: f64,
    /// Turns a derivative per sample into one per unit of x.
    unit: f64,
    table: OrthonormalTable,
    interior: Convolution,
    /// Present if the steps are only nearly equal.
    jitter: Option<Jitter>,
    ends_are_accurate: bool,
}

impl EvenFilter {
    /// The filter, unless `x` is mostly uneven or doubles cannot apply the weights accurately.
    pub(super) fn new(window: Window, x: Option<&[f64]>) -> Option<Self> {
        let Window { points, degree, derivative } = window;
        // A usual step that also leads from end to end is most likely exact throughout.
        let usual = x.map_or(Some(1.0), usual_step);
        let is_exact = |x: &[f64]| {
            usual.is_some_and(|step| x[0] + step * (x.len() - 1) as f64 == x[x.len() - 1])
        };
        let jittery = x.filter(|x| degree > 0 && x.len() >= 4 * points && !is_exact(x));
        let jitter = jittery.and_then(|x| Jitter::new(window, x, 2 * degree));
        let step = jitter.as_ref().map(|jitter| jitter.step).or(usual)?;
        let unit = step.powi(-(derivative as i32));
        let weight_scale = (points as f64).powi(-(derivative as i32));
        if !unit.is_normal() || weight_scale < 1e-100 {
            return None;
        }
        let table = OrthonormalTable::new(window);
        let half = points.div_ceil(2);
        // The weights of the fit's value at the middle point, or at the first of the middle two.
        let mut taps = vec![0.0; 2 * window.reach() + 1];
        let mut end_variance = 0.0;
        for m in 0..=degree {
            let at_middle = table.derivatives(m)[half - 1];
            taps.iter_mut()
                .zip(table.whole(m, 0, points))
                .for_each(|(tap, value)| *tap += at_middle * value);
            end_variance += table.derivatives(m)[0].powi(2);
        }
        if points % 2 == 0 {
            taps.rotate_right(1);
        }
        // With their mirror image they are exactly symmetric, and average an even window's two fits.
        let mirrored = taps.iter().zip(taps.iter().rev());
        let taps: Vec<f64> =
            mirrored.map(|(tap, mirror)| (tap + parity(derivative) * mirror) / 2.0).collect();
        let gain: f64 = taps.iter().map(|tap| tap.abs()).sum();
        // Symmetry about the middle of an odd window removes a top term of the wrong parity, and
        // so does the mean of the mirror images.
        let taps_degree =
            if jitter.is_some() { 2 * degree } else { degree - (degree - derivative) % 2 };
        (gain < MAX_GAIN).then(|| Self {
            window,
            step,
            unit,
            table,
            interior: Convolution::new(taps, taps_degree),
            ends_are_accurate: jitter.is_none()
                && (derivative == 0 || (end_variance * points as f64).sqrt() < MAX_GAIN),
            jitter,
        })
    }

    /// Writes the results for the rows of `y` from `start` on, and returns whether all are finite.
    pub(super) fn apply(
        &self,
        tiles: &mut [Vec<f64>; 2],
        x: Option<&[f64]>,
        y: &[f64],
        start: usize,
        out: &mut [f64],
    ) -> bool {
        vectorised!(simd => self.kernel(simd, tiles, x, y, start, out))
    }

    #[inline(always)]
    fn kernel<S: Simd>(
        &self,
        simd: S,
        [tile, scratch]: &mut [Vec<f64>; 2],
        x: Option<&[f64]>,
        y: &[f64],
        start: usize,
        out: &mut [f64],
    ) -> bool {
        let (points, reach) = (self.window.points, self.window.reach());
        let (length, end) = (y.len(), start + out.len());
        let granule = self.interior.granule();
        let span = TILE.max(points).min(length).next_multiple_of(granule);
        let room = (span + 2 * reach).next_multiple_of(8);
        tile.resize(room + span + 8, 0.0);
        let cache_line = tile.as_ptr().align_offset(64).min(8);
        let (input, sums) = tile[cache_line..].split_at_mut(room);
        let mut finite = true;

        let interior = start.max(reach)..end.min(length - reach);
        for first in interior.clone().step_by(span) {
            let count = span.min(interior.end - first);
            let padded = count.next_multiple_of(granule);
            let rows = first - reach..first + count + reach;
            let level = self.load(x, y, rows.clone(), input);
            input[count + 2 * reach..padded + 2 * reach].fill(0.0);
            self.interior.apply(input, &mut sums[..padded]);
            if let (Some(jitter), Some(x)) = (&self.jitter, x) {
                jitter.correct(&x[rows], input, &mut sums[..padded], scratch);
            }
            finite &= self.finish(&sums[..count], level, &mut out[first - start..][..count]);
        }
        for (rows, mirror) in
            [(start..end.min(reach), false), (start.max(length - reach)..end, true)]
        {
            if rows.is_empty() {
                continue;
            }
            let first = if mirror { length - points } else { 0 };
            let level = self.load(x, y, first..first + points, input);
            self.project(simd, &mut input[..points], mirror, &mut sums[..reach]);
            let skipped = rows.start - if mirror { length - reach } else { 0 };
            let out = &mut out[rows.start - start..rows.end - start];
            finite &= self.finish(&sums[skipped..], level, out);
        }
        finite
    }

    /// Copies `rows` of `y` less a level, which it returns, with NaN before each irregular step.
    #[inline(always)]
    fn load(&self, x: Option<&[f64]>, y: &[f64], rows: Range<usize>, input: &mut [f64]) -> f64 {
        let y = &y[rows.clone()];
        // The level nearest zero makes no sample larger, so small samples keep their digits.
        let [low, high] = extremes(y);
        let level = low.larger(0.0).smaller(high);
        for (input, y) in input.iter_mut().zip(y) {
            *input = y - level;
        }
        if let (Some(x), None) = (x, &self.jitter) {
            for (input, pair) in input.iter_mut().zip(x[rows].windows(2)) {
                *input = (pair[1] - pair[0]).if_equal(self.step, *input, f64::NAN);
            }
        }
        level
    }

    /// Writes the fit to `window` at its first points, or with `mirror` at its last.
    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, window: &mut [f64], mirror: bool, out: &mut [f64]) {
        if !self.ends_are_accurate {
            return out.fill(f64::NAN);
        }
        // Fold the window into its even and its odd part about the middle.
        let (even, odd) = window.split_at_mut(window.len().div_ceil(2));
        odd.reverse();
        for (even, odd) in even.iter_mut().zip(odd.iter_mut()) {
            (*even, *odd) = (*even + *odd, *even - *odd);
        }
        // Odd polynomials ignore the middle sample, but if it is missing this is not the window.
        out.fill(0.0 * even[even.len() - 1]);
        for m in self.window.derivative..=self.window.degree {
            let mut coefficient =
                dot(simd, if m % 2 == 0 { even } else { odd }, self.table.values(m));
            if mirror {
                coefficient *= parity(m + self.window.derivative);
            }
            for (out, value) in out.iter_mut().zip(self.table.derivatives(m)) {
                *out += coefficient * value;
            }
        }
        if mirror {
            out.reverse();
        }
    }

    #[inline(always)]
    fn finish(&self, sums: &[f64], level: f64, out: &mut [f64]) -> bool {
        let level = if self.window.derivative == 0 { level } else { 0.0 };
        for (out, sum) in out.iter_mut().zip(sums) {
            *out = sum * self.unit + level;
        }
        all_finite(out)
    }
}

/// The step of `x`, if most of a few probes find the same.
fn usual_step(x: &[f64]) -> Option<f64> {
    const PROBES: usize = 16;
    let last = x.len().checked_sub(2)?;
    let steps: [f64; PROBES] = std::array::from_fn(|probe| {
        let row = probe * last / (PROBES - 1);
        x[row + 1] - x[row]
    });
    let is_usual = |step: &f64| steps.iter().filter(|&other| other == step).count() >= PROBES - 3;
    steps.iter().copied().find(is_usual).filter(|step| step.is_normal())
}

/// The dot product of `a` with as much of `b`.
#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let width = Vector::<S>::LEN;
    let whole = a.len() - a.len() % width;
    let mut sum = 0.0;
    if whole > 0 {
        let mut sums = Vector::splat(simd, 0.0);
        for (a, b) in a.chunks_exact(width).zip(b.chunks_exact(width)) {
            sums = Vector::load(simd, a).fma(Vector::load(simd, b), sums);
        }
        sum = sums.sum();
    }
    a[whole..].iter().zip(&b[whole..]).fold(sum, |sum, (a, b)| sum + a * b)
}
