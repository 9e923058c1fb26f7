//! The slope at each knot, which with the values fixes a cubic on each interval.
//!
//! Knots are distinct and ascending, and there are at least two. Widths enter only as ratios, so
//! the scale of x does not matter.

use crate::error::Result;
use crate::numeric::simd::fused;
use crate::numeric::threads;

/// An interval between neighbouring knots.
#[derive(Clone, Copy)]
struct Interval {
    width: f64,
    secant: f64,
}

#[inline(always)]
fn interval(x: &[f64], y: &[f64], left: usize) -> Interval {
    let width = x[left + 1] - x[left];
    Interval { width, secant: (y[left + 1] - y[left]) / width }
}

/// The part of the two intervals' joint width that belongs to `one`.
#[inline(always)]
fn share(one: Interval, other: Interval) -> f64 {
    one.width / (one.width + other.width)
}

/// The slope at the free end of `outer` of the parabola through the knots of both intervals.
fn parabola_end(outer: Interval, inner: Interval) -> f64 {
    outer.secant + share(outer, inner) * (outer.secant - inner.secant)
}

/// The slopes of the not-a-knot spline: a line through two knots, a parabola through three.
///
/// What an end does to the slopes at least halves with each knot, so a long spline is solved in
/// stretches, with margins across which the largest double would shrink to less than the smallest.
pub(super) fn not_a_knot(x: &[f64], y: &[f64]) -> Result<Vec<f64>> {
    const STRETCH: usize = 1 << 15;
    const MARGIN: usize = 2200;
    let mut slopes = vec![0.0; x.len()];
    threads::fold(
        threads::worthwhile(8.0 * x.len().saturating_sub(STRETCH) as f64),
        slopes.chunks_mut(STRETCH).enumerate(),
        Vec::new,
        |rows, (index, slopes)| {
            let start = index * STRETCH;
            let knots = start.saturating_sub(MARGIN)..x.len().min(start + STRETCH + MARGIN);
            rows.resize(knots.len(), Row::default());
            fused!(eliminate(&x[knots.clone()], &y[knots.clone()], rows));
            for (slope, row) in slopes.iter_mut().zip(&rows[start - knots.start..]) {
                *slope = row.slope;
            }
            Ok(())
        },
    )?;
    Ok(slopes)
}

/// After the forward sweep, row i reads `s[i] + above·s[i+1] = slope`.
#[derive(Clone, Copy, Default)]
struct Row {
    above: f64,
    slope: f64,
}

/// Leaves the slope of the not-a-knot spline at each knot in its row.
///
/// A continuous second derivative at an inner knot, between intervals of shares `l` and `r`, means
/// `r·s[i-1] + 2·s[i] + l·s[i+1] = 3·(r·left secant + l·right secant)`. A continuous third
/// derivative at the second knot means `r·s[0] + s[1] = end(..)`, and subtracting that removes
/// `s[0]`. With the other end treated alike the system is tridiagonal and diagonally dominant, so
/// elimination needs no pivoting.
#[inline(always)]
fn eliminate(x: &[f64], y: &[f64], rows: &mut [Row]) {
    let last = x.len() - 1;
    let at = |left| interval(x, y, left);
    if last == 1 {
        [rows[0].slope, rows[1].slope] = [at(0).secant; 2];
        return;
    }
    if last == 2 {
        let (left, right) = (at(0), at(1));
        let middle = share(right, left) * left.secant + share(left, right) * right.secant;
        rows[0].slope = parabola_end(left, right);
        rows[1].slope = middle;
        rows[2].slope = parabola_end(right, left);
        return;
    }
    // The right-hand side at the knot between an outer interval and its neighbour.
    let reduced = |outer: Interval, inner: Interval| {
        let (o, i) = (share(outer, inner), share(inner, outer));
        i * i * outer.secant + o * (2.0 + i) * inner.secant
    };
    let mut left = at(1);
    let (mut upper, mut known) = (share(at(0), left), reduced(at(0), left));
    (rows[1].above, rows[1].slope) = (upper, known);
    for (knot, row) in (2..).zip(&mut rows[2..last - 1]) {
        let right = at(knot);
        let joint = 1.0 / (left.width + right.width);
        let (l, r) = (left.width * joint, right.width * joint);
        let pivot = 1.0 / (2.0 - r * upper);
        upper = l * pivot;
        known = (3.0 * (r * left.secant + l * right.secant) - r * known) * pivot;
        (row.above, row.slope, left) = (upper, known, right);
    }
    let below = share(at(last - 1), left);
    let mut next = (reduced(at(last - 1), left) - below * known) / (1.0 - below * upper);
    rows[last - 1].slope = next;
    for row in rows[1..last - 1].iter_mut().rev() {
        next = row.slope - row.above * next;
        row.slope = next;
    }
    // The two intervals at each end hold one cubic: the parabola through their knots, plus the
    // multiple of the nodal polynomial that gives the slope found at the innermost of them.
    let end = |outer: Interval, inner: Interval, innermost: f64| {
        let excess = innermost - parabola_end(inner, outer);
        parabola_end(outer, inner) + excess * (outer.width / inner.width)
    };
    rows[0].slope = end(at(0), at(1), rows[2].slope);
    rows[last].slope = end(at(last - 1), at(last - 2), rows[last - 2].slope);
}

/// Slopes that keep the shape of the data (Fritsch and Butland), with the ends as in SciPy.
///
/// An inner slope is a weighted harmonic mean of the secants beside it, or 0 at a peak or plateau.
/// No slope then exceeds three times a neighbouring secant, which keeps each cubic monotone.
#[inline(always)]
pub(super) fn shape_preserving(x: &[f64], y: &[f64]) -> Vec<f64> {
    let last = x.len() - 1;
    let at = |left| interval(x, y, left);
    if last == 1 {
        return vec![at(0).secant; 2];
    }
    let end = |outer: Interval, inner: Interval| {
        let steepest = 3.0 * outer.secant;
        parabola_end(outer, inner).max(steepest.min(0.0)).min(steepest.max(0.0))
    };
    let inner = x.windows(3).zip(y.windows(3)).map(|(x, y)| {
        let (left, right) = (interval(x, y, 0), interval(x, y, 1));
        let (a, b) = (left.secant, right.secant);
        let weight = (1.0 + share(right, left)) / 3.0;
        let mean = a * (b / (weight * b + (1.0 - weight) * a));
        let monotone = ((a > 0.0) & (b > 0.0)) | ((a < 0.0) & (b < 0.0));
        if monotone { mean } else { 0.0 }
    });
    let mut slopes = Vec::with_capacity(last + 1);
    slopes.push(end(at(0), at(1)));
    slopes.extend(inner);
    slopes.push(end(at(last - 1), at(last - 2)));
    slopes
}
