//! Robust locally weighted regression (Cleveland's LOWESS, with a choice of degree).
//!
//! Each pass fits the curve, and the next weighs each point by the bisquare of its residual over
//! six times the median absolute residual. Each x gets its own fit from [`running`] sums, unless those
//! cancel or the neighbourhoods are huge. There, on a large input, an interval is trisected until a
//! parabola through its ends predicts the fits at both new points to [`TOLERANCE`], and then each
//! third is filled in with a parabola of its own.

use std::ops::Range;

use super::order::{Ascending, all_finite, all_neighbours, extremes};
use super::running;
use super::tricube::{Anchor, Neighbourhoods};
use crate::arithmetic::simd::vectorised;
use crate::arithmetic::{exponent_of, power_of_two};
use crate::error::{Error, Result};
use crate::threads;

const MAX_ITERATIONS: usize = 100;
/// Up to this many rows, or this many neighbours, every x gets its own fit.
const EXACT_ROWS: usize = 2000;
const EXACT_NEIGHBOURS: usize = 100;
/// For each degree, the neighbours from which interpolating is faster than running sums or, at
/// degree 2, from which the rounding of those nears 1e-12 of y.
const HUGE_NEIGHBOURS: [usize; 3] = [20_000, 20_000, 4000];
/// A part of the median absolute residual, far below the promise of 1% because the robustness
/// passes can magnify an error. It shrinks in proportion below [`SMOOTH_NEIGHBOURS`], where the
/// curve is rougher and two probes say less about it. Both are empirical.
const TOLERANCE: f64 = 0.001;
const SMOOTH_NEIGHBOURS: f64 = 30_000.0;
/// Residuals below this, with the largest y near 1, are rounding errors.
const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// The robust local linear fit at each `x`, over the given `fraction` of the points.
///
/// ```
/// let x: Vec<f64> = (0..40).map(f64::from).collect();
/// let mut y: Vec<f64> = x.iter().map(|x| 2.0 * x + x.sin()).collect();
/// y[20] = 500.0;
/// assert!((truefit::loess(&x, &y, 0.5)?[20] - 40.0).abs() < 0.5);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As [`Loess::smooth`].
pub fn loess(x: &[f64], y: &[f64], fraction: f64) -> Result<Vec<f64>> {
    Loess::fraction(fraction).smooth(x, y)
}

/// A smoother of tricube-weighted local fits, with robustness iterations.
///
/// Up to 2000 rows every x gets its own fit. Past that the curve may be interpolated between
/// fits, within 1% of the residual deviation.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Loess {
    fraction: f64,
    degree: usize,
    iterations: usize,
}

impl Default for Loess {
    fn default() -> Self {
        Self::fraction(2.0 / 3.0)
    }
}

impl Loess {
    /// Lines fitted to the nearest `fraction` of the points, with 3 robustness iterations.
    pub fn fraction(fraction: f64) -> Self {
        Self { fraction, degree: 1, iterations: 3 }
    }

    /// Sets the degree of the local fits: 0, 1 or 2.
    pub fn degree(self, degree: usize) -> Self {
        Self { degree, ..self }
    }

    /// Sets how many times outliers are weighed down and the curve is fitted again, at most 100.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// The fitted value of each row, in the order of the input; NaN where x or y is.
    ///
    /// # Errors
    /// If a setting is out of range, the lengths differ, a value is infinite, no row is usable, or
    /// a result overflows.
    pub fn smooth(&self, x: &[f64], y: &[f64]) -> Result<Vec<f64>> {
        let mut out = vec![0.0; y.len()];
        self.smooth_into(x, y, &mut out).map(|()| out)
    }

    /// Writes the fitted values to `out`.
    ///
    /// # Errors
    /// As [`Loess::smooth`].
    pub fn smooth_into(&self, x: &[f64], y: &[f64], out: &mut [f64]) -> Result<()> {
        self.check_settings()?;
        Error::check_length("the output", y.len(), out.len())?;
        let mut points = Ascending::new(x, y)?;
        normalise(&mut points.x);
        let unit = normalise(&mut points.y);
        let fitted = self.iterate(&points.x, &points.y)?;
        if fitted.len() < out.len() {
            out.fill(f64::NAN);
        }
        for (entry, value) in fitted.into_iter().enumerate() {
            if !(value * unit).is_finite() {
                return Err(Error::OutOfRange { name: "a smoothed value" });
            }
            out[points.row(entry)] = value * unit;
        }
        Ok(())
    }

    fn check_settings(&self) -> Result<()> {
        if !(self.fraction > 0.0 && self.fraction <= 1.0) {
            let reason = format!("must be above 0 and at most 1, not {}", self.fraction);
            return Err(Error::invalid("fraction", reason));
        }
        if self.degree > 2 {
            let reason = format!("of a loess curve must be 0, 1 or 2, not {}", self.degree);
            return Err(Error::invalid("degree", reason));
        }
        Error::check_limit("the number of iterations", MAX_ITERATIONS, self.iterations)
    }

    fn iterate(&self, x: &[f64], y: &[f64]) -> Result<Vec<f64>> {
        let rows = x.len();
        // The small term keeps 0.29 of 100 rows from being 28.
        let neighbours = ((self.fraction * rows as f64 + 1e-10) as usize).max(2).min(rows);
        let exact = rows <= EXACT_ROWS || neighbours <= EXACT_NEIGHBOURS;
        let (mut weights, mut fitted, mut sizes) = (vec![1.0; rows], vec![0.0; rows], Vec::new());
        let share = TOLERANCE * (neighbours as f64 / SMOOTH_NEIGHBOURS).min(1.0);
        let (mut median, mut starts) = (f64::NAN, Vec::new());
        let tied = !vectorised!(_simd => all_neighbours(x, |a, b| a < b));
        for pass in 0..=self.iterations {
            let local = Neighbourhoods { x, y, weights: &weights, neighbours, degree: self.degree };
            if pass == 0 && !exact {
                median = sampled_median(&local)?;
            }
            if pass == 0 && neighbours < HUGE_NEIGHBOURS[self.degree] {
                starts = neighbourhood_starts(&local)?;
            }
            let is_last = pass == self.iterations;
            // The tolerance rests on a guess at the median. If that was much too high, fit again.
            loop {
                let tolerance = (!exact).then_some((share * median).max(ROUNDING));
                let interpolated = curve(&local, &starts, tolerance, &mut fitted)?;
                if tied {
                    equalise_ties(x, &mut fitted);
                }
                if is_last && !interpolated {
                    break;
                }
                sizes.resize(rows, 0);
                vectorised!(_simd => for ((size, y), fitted) in sizes.iter_mut().zip(y).zip(&fitted) {
                    *size = (y - fitted).abs().to_bits();
                });
                median = median_of(&mut sizes);
                let allowed = (2.0 * share * median).max(ROUNDING);
                if !interpolated || tolerance.is_none_or(|used| used <= allowed) {
                    break;
                }
            }
            if !is_last {
                let per_cutoff = 1.0 / (6.0 * median.max(ROUNDING));
                vectorised!(_simd => for ((weight, y), fitted) in weights.iter_mut().zip(y).zip(&fitted) {
                    *weight = (1.0 - ((y - fitted) * per_cutoff).powi(2)).max(0.0).powi(2);
                });
            }
        }
        Ok(fitted)
    }
}

/// Gives rows with the same x the same value, where rounding has made theirs differ.
fn equalise_ties(x: &[f64], fitted: &mut [f64]) {
    for row in 1..x.len() {
        fitted[row] = fitted[row - usize::from(x[row] == x[row - 1])];
    }
}

/// Divides `values` by a power of two, which it returns, so that the largest is near 1.
fn normalise(values: &mut [f64]) -> f64 {
    let [low, high] = extremes(values);
    let exponent = exponent_of(high.max(-low)).max(-1022);
    values.iter_mut().for_each(|value| *value *= power_of_two(-exponent));
    power_of_two(exponent)
}

/// The median of magnitudes, given as their bits, which order as they do.
fn median_of(sizes: &mut [u64]) -> f64 {
    let count = sizes.len();
    let (below, &mut middle, _) = sizes.select_nth_unstable(count / 2);
    let lower = if count.is_multiple_of(2) {
        vectorised!(_simd => below.iter().fold(0, |most, &size| size.max(most)))
    } else {
        middle
    };
    f64::from_bits(middle).midpoint(f64::from_bits(lower))
}

/// The median absolute residual of a few rows.
fn sampled_median(local: &Neighbourhoods) -> Result<f64> {
    let mut sizes = [0; 15];
    for (index, size) in sizes.iter_mut().enumerate() {
        let row = (2 * index + 1) * local.x.len() / 30;
        *size = (local.y[row] - local.fit(row)?.value).abs().to_bits();
    }
    Ok(median_of(&mut sizes))
}

/// The first of each row's neighbours.
fn neighbourhood_starts(local: &Neighbourhoods) -> Result<Vec<usize>> {
    const TASK: usize = 8192;
    let mut starts = vec![0; local.x.len()];
    let threads = threads::worthwhile(5.0 * starts.len() as f64);
    threads::for_each(threads, starts.chunks_mut(TASK).enumerate(), |(index, starts)| {
        local.find_starts(index * TASK, starts);
        Ok(())
    })?;
    Ok(starts)
}

/// Writes the curve at every row, from a fit at each distinct x or within a `tolerance` of that.
/// Running sums are tried if there are `starts`. Returns whether the tolerance may have been used.
fn curve(
    local: &Neighbourhoods,
    starts: &[usize],
    tolerance: Option<f64>,
    out: &mut [f64],
) -> Result<bool> {
    let (task, nanoseconds_per_row) = if starts.is_empty() {
        (local.neighbours / 6, 8.0)
    } else {
        (local.neighbours.max(512).next_multiple_of(8), 20.0)
    };
    let filled = threads::fold(
        threads::worthwhile(nanoseconds_per_row * out.len() as f64),
        out.chunks_mut(task).enumerate(),
        || false,
        |filled, (index, out)| {
            let mut start = index * task;
            if starts.is_empty() {
                *filled = true;
                return fill(local, tolerance, start, out);
            }
            running::fit_rows(local, start, &starts[start..][..out.len()], out)?;
            if vectorised!(_simd => all_finite(out)) {
                return Ok(());
            }
            *filled = true;
            for run in out.chunk_by_mut(|a, b| a.is_finite() == b.is_finite()) {
                if !run[0].is_finite() {
                    fill(local, tolerance, start, run)?;
                }
                start += run.len();
            }
            Ok(())
        },
    )?;
    Ok(tolerance.is_some() && filled.contains(&true))
}

/// Writes the curve at the rows from `start` on, from fits that are made one at a time.
fn fill(
    local: &Neighbourhoods,
    tolerance: Option<f64>,
    start: usize,
    out: &mut [f64],
) -> Result<()> {
    let stride = tolerance.map_or(1, |_| local.neighbours / 6);
    let mut left = local.fit(start)?;
    out[0] = left.value;
    let last = start + out.len() - 1;
    let mut filler = Filler { local, tolerance: tolerance.unwrap_or(0.0), start, out };
    for first in (start..last).step_by(stride) {
        let end = last.min(first + stride);
        let right = if local.x[end] == left.x { left } else { local.fit(end)? };
        filler.refine(left, right, first..end + 1)?;
        left = right;
    }
    Ok(())
}

/// Fills in the rows from `start` on.
struct Filler<'a> {
    local: &'a Neighbourhoods<'a>,
    tolerance: f64,
    start: usize,
    out: &'a mut [f64],
}

impl Filler<'_> {
    /// Fills in `rows`, of which the first is at `left` and the last at `right`.
    fn refine(&mut self, left: Anchor, right: Anchor, rows: Range<usize>) -> Result<()> {
        let x = &self.local.x[rows.clone()];
        let (above, below) =
            (x.partition_point(|&x| x <= left.x), x.partition_point(|&x| x < right.x));
        if above >= below {
            let out = &mut self.out[rows.start - self.start..rows.end - self.start];
            out[..above].fill(left.value);
            out[above..].fill(right.value);
            return Ok(());
        }
        threads::checkpoint()?;
        let width = right.x - left.x;
        let [first, second] = [1.0, 2.0].map(|thirds| {
            let target = left.x + width * thirds / 3.0;
            rows.start + x.partition_point(|&x| x < target).clamp(above, below - 1)
        });
        let near = self.local.fit(first)?;
        let far = if second == first { near } else { self.local.fit(second)? };
        // A probe beside an end proves nothing, and nor do fits that share few neighbours.
        let confirms = |probe: Anchor| {
            (0.2..0.8).contains(&((probe.x - left.x) / width))
                && (parabola(left, right)(probe.x) - probe.value).abs() <= self.tolerance
        };
        let settled = first < second
            && confirms(near)
            && confirms(far)
            && [left, near, far, right].iter().all(|anchor| width < anchor.radius / 2.0);
        for (left, right, rows) in [
            (left, near, rows.start..first + 1),
            (near, far, first..second + 1),
            (far, right, second..rows.end),
        ] {
            if settled && left.x < right.x {
                let out = &mut self.out[rows.start - self.start..rows.end - self.start];
                let (x, value) = (&self.local.x[rows], parabola(left, right));
                vectorised!(_simd => for (out, &x) in out.iter_mut().zip(x) {
                    *out = if x == right.x { right.value } else { value(x) };
                });
            } else {
                self.refine(left, right, rows)?;
            }
        }
        Ok(())
    }
}

/// The parabola through both anchors whose slope changes as much as theirs does.
#[inline(always)]
fn parabola(left: Anchor, right: Anchor) -> impl Fn(f64) -> f64 {
    let width = right.x - left.x;
    let (rise, bulge) = (right.value - left.value, (left.slope - right.slope) * width / 2.0);
    let scale = 1.0 / width;
    #[inline(always)]
    move |x| {
        let t = (x - left.x) * scale;
        left.value + t * (rise + (1.0 - t) * bulge)
    }
}
