//! Robust locally weighted regression (Cleveland's LOWESS, with a choice of degree).
//!
//! Each pass fits the curve, and the next weighs each point by the bisquare of its residual over
//! six times the median absolute residual.
//!
//! On a large input a pass may interpolate between fits. Later passes usually shrink its errors, but
//! where the weights are on the edge of rejecting a whole stretch they can magnify them a thousandfold.
//! So if a stretch loses its weight, or the last pass still moves the curve, all start again without it.
//! The constants are empirical, from random mixes of uneven x, rough curves and heavy-tailed noise.

use super::loess_curve::{Tolerance, curve};
use super::order::{Ascending, all_neighbours, extremes};
use super::tricube::Neighbourhoods;
use super::windows::Windows;
use crate::error::{Error, Result};
use crate::numeric::buffers::zeroed;
use crate::numeric::simd::vectorised;
use crate::numeric::{exponent_of, power_of_two};

const MAX_ITERATIONS: usize = 100;
/// Up to this many rows, or this many neighbours, every x gets its own fit.
const EXACT_ROWS: usize = 2000;
const EXACT_NEIGHBOURS: usize = 100;
/// With fewer neighbours the curve is too rough for interpolating to be faster than running sums.
const SMOOTH_NEIGHBOURS: usize = 1500;
/// In parts of the median absolute residual, of which the promise is 0.01 or more.
const SHARES: Tolerance = Tolerance { first: Some(0.002), last: Some(0.001) };
/// The most that the last pass may move a settled curve, in the same unit.
const SETTLED: f64 = 0.05;
/// How much a pass may magnify an error where running sums cancel, as the weights are often unstable.
const GROWTH: f64 = 20.0;
/// Residuals below this, with the largest y near 1, are rounding errors.
const ROUNDING: f64 = 64.0 * f64::EPSILON;

/// The local linear fit at each `x`, over the given `fraction` of the points.
///
/// [`Loess::iterations`] makes it resist outliers.
///
/// ```
/// let x: Vec<f64> = (0..40).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| 2.0 * x + x.sin()).collect();
/// assert!((truefit::loess(&x, &y, 0.5)?[20] - 40.0).abs() < 0.5);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As [`Loess::smooth`].
pub fn loess(x: &[f64], y: &[f64], fraction: f64) -> Result<Vec<f64>> {
    Loess::fraction(fraction).smooth(x, y)
}

/// A smoother of tricube-weighted local fits, with robustness iterations on request.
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
    /// Lines fitted to the nearest `fraction` of the points, with no robustness iterations.
    pub fn fraction(fraction: f64) -> Self {
        Self { fraction, degree: 1, iterations: 0 }
    }

    /// Sets the degree of the local fits: 0, 1 or 2.
    pub fn degree(self, degree: usize) -> Self {
        Self { degree, ..self }
    }

    /// Sets how many times outliers are weighed down and the curve is fitted again, at most 100.
    /// Three are usual. They take a narrow peak for outliers too, so the default is none.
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
        let rows = points.x.len();
        let mut room = zeroed(0.0, 3 * rows);
        let (fitted, rest) = room.split_at_mut(rows);
        let (weights, before) = rest.split_at_mut(rows);
        self.iterate(&points, Room { fitted, weights, before, sizes: &mut out[..rows] })?;
        if rows < out.len() {
            out.fill(f64::NAN);
        }
        for (entry, value) in fitted.iter().enumerate() {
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

    fn iterate(&self, points: &Ascending, mut room: Room) -> Result<()> {
        let rows = points.x.len();
        // The small term keeps 0.29 of 100 rows from being 28.
        let neighbours = ((self.fraction * rows as f64 + 1e-10) as usize).max(2).min(rows);
        let windows = Windows::new(&points.x, neighbours)?;
        let is_large = rows > EXACT_ROWS && neighbours > EXACT_NEIGHBOURS;
        let is_smooth = is_large && neighbours >= SMOOTH_NEIGHBOURS;
        if !(is_smooth && self.passes(points, &windows, SHARES, &mut room)?) {
            let shares = Tolerance { first: None, last: SHARES.last.filter(|_| is_large) };
            self.passes(points, &windows, shares, &mut room)?;
        }
        Ok(())
    }

    /// Makes every pass within these `shares` of the median absolute residual. Gives up, and returns
    /// false, if the passes could magnify the errors of the first share.
    fn passes(
        &self,
        Ascending { x, y, .. }: &Ascending,
        windows: &Windows,
        shares: Tolerance,
        Room { fitted, weights, before, sizes }: &mut Room,
    ) -> Result<bool> {
        let tied = !vectorised!(_simd => all_neighbours(x, |a, b| a < b));
        let mut median = 0.0;
        weights.fill(1.0);
        for pass in 0..=self.iterations {
            let local =
                Neighbourhoods { x, y, weights, windows, degree: self.degree, survivors: None };
            if pass == 0 && shares.last.is_some() {
                median = sampled_median(&local)?;
            }
            let is_last = pass == self.iterations;
            let growth = GROWTH.powi((self.iterations - pass) as i32);
            let must_settle = is_last && pass > 0 && shares.first.is_some();
            if must_settle {
                before.copy_from_slice(fitted);
            }
            // The tolerance rests on a guess at the median. If that was much too high, fit again.
            loop {
                let guess = median;
                let [first, last] = [shares.first, shares.last.map(|share| share / growth)]
                    .map(|share| share.map(|share| (share * guess).max(ROUNDING)));
                let interpolated = curve(&local, Tolerance { first, last }, fitted)?;
                if tied {
                    equalise_ties(x, fitted);
                }
                // A curve that has settled has the median that it had.
                if is_last && (must_settle || !interpolated) {
                    break;
                }
                vectorised!(_simd => for ((size, y), fitted) in sizes.iter_mut().zip(y).zip(&**fitted) {
                    *size = (y - fitted).abs();
                });
                median = median_of(sizes);
                if !interpolated || guess <= 1.5 * median || first.or(last) == Some(ROUNDING) {
                    break;
                }
            }
            if must_settle {
                return Ok(are_within(before, fitted, (SETTLED * median).max(ROUNDING)));
            }
            if !is_last {
                let per_cutoff = 1.0 / (6.0 * median.max(ROUNDING));
                vectorised!(_simd => for ((weight, y), fitted) in weights.iter_mut().zip(y).zip(&**fitted) {
                    *weight = (1.0 - ((y - fitted) * per_cutoff).powi(2)).max(0.0).powi(2);
                });
                if shares.first.is_some() && has_light_stretch(weights, windows.neighbours / 4) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// The columns that the passes write, with an entry for each point.
struct Room<'a> {
    fitted: &'a mut [f64],
    weights: &'a mut [f64],
    /// The curve before the last pass.
    before: &'a mut [f64],
    /// The magnitudes of the residuals, in any order.
    sizes: &'a mut [f64],
}

fn are_within(a: &[f64], b: &[f64], distance: f64) -> bool {
    vectorised!(_simd => a.iter().zip(b).fold(true, |all, (a, b)| all & ((a - b).abs() <= distance)))
}

/// Whether, in some stretch of so many `rows`, fewer than two in five have half their weight.
fn has_light_stretch(weights: &[f64], rows: usize) -> bool {
    let heavy = |stretch: &[f64]| vectorised!(_simd => stretch.iter().filter(|&&weight| weight > 0.5).count());
    let mut stretches = weights.chunks_exact(rows).chain(weights.rchunks_exact(rows).take(1));
    stretches.any(|stretch| 5 * heavy(stretch) < 2 * rows)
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

/// The median of magnitudes, whose bits order as they do.
fn median_of(sizes: &mut [f64]) -> f64 {
    let count = sizes.len();
    let (below, &mut middle, _) =
        sizes.select_nth_unstable_by_key(count / 2, |size| size.to_bits());
    if !count.is_multiple_of(2) {
        return middle;
    }
    let lower = vectorised!(_simd => below.iter().fold(0, |most, size| size.to_bits().max(most)));
    middle.midpoint(f64::from_bits(lower))
}

/// The median absolute residual of a few rows.
fn sampled_median(local: &Neighbourhoods) -> Result<f64> {
    let mut sizes = [0.0; 15];
    for (index, size) in sizes.iter_mut().enumerate() {
        let row = (2 * index + 1) * local.x.len() / 30;
        *size = (local.y[row] - local.fit(row)?.value).abs();
    }
    Ok(median_of(&mut sizes))
}
