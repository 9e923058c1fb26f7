//! Tricube fits at consecutive rows, at a cost that does not grow with the neighbourhood.
//!
//! Each SIMD lane takes one row. On either side of its row the tricube is a polynomial of degree 9,
//! so the neighbours that all the lanes share enter only through their power sums about a nearby
//! centre. Those sums slide along the data, and each lane shifts them to its own row. The few
//! other neighbours are added one by one. A fit whose sums cancel too much is left as NaN.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::tricube::{Neighbourhoods, accumulate, solve};
use crate::error::Result;
use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, Vector};

/// With no more neighbours than this, it is faster to add them all one by one.
const FEW_NEIGHBOURS: usize = 150;
/// How far, in radii, a row may be from the centre, and how far ahead of it a new centre is put.
const FURTHEST: f64 = 0.4;
const AHEAD: f64 = 0.3;
/// The most by which shifting and solving may, at worst, magnify the rounding of the power sums.
const MAX_CANCELLATION: f64 = 1e7;
/// The degree of the tricube.
const NINE: usize = 9;

/// Writes the fit, or NaN, at the rows from `first` on.
pub(super) fn fit_rows(local: &Neighbourhoods, first: usize, out: &mut [f64]) -> Result<()> {
    match local.degree {
        0 => vectorised!(simd => fit::<_, 1>(simd, local, first, out)),
        1 => vectorised!(simd => fit::<_, 2>(simd, local, first, out)),
        _ => vectorised!(simd => fit::<_, 3>(simd, local, first, out)),
    }
}

#[inline(always)]
fn fit<S: Simd, const TERMS: usize>(
    simd: S,
    local: &Neighbourhoods,
    first: usize,
    out: &mut [f64],
) -> Result<()> {
    let (x, count, width) = (local.x, local.windows.neighbours, Vector::<S>::LEN);
    let (starts, radii) = (&local.windows.starts[first..][..out.len()], &local.windows.radii);
    let zero = Vector::splat(simd, 0.0);
    let mut anchor = Origin::default();
    let mut sides = [Side::<S, TERMS>::new(zero), Side::new(zero)];
    for (group, starts) in starts.chunks(width).enumerate() {
        let (done, last) = (group * width, starts.len() - 1);
        let row = first + done;
        if done > 0 && x[row - 1] == x[row + last] {
            let tied = out[done - 1];
            out[done..=done + last].fill(tied);
            continue;
        }
        let at = Vector::load_padded(simd, &x[row..=row + last], x[row + last]);
        let radius = Vector::load_padded(simd, &radii[row..=row + last], radii[row + last]);
        // Rounded up, so that the furthest neighbour gets no weight.
        let scale = zero.filled(1.0 + f64::EPSILON) / radius;
        let (mut sums, mut solution) = ([zero; 5], [zero; TERMS]);

        let mut next = starts[0];
        let mut rounding = zero;
        let lead = radii[row];
        if count > FEW_NEIGHBOURS && lead.is_normal() {
            if anchor.radius == 0.0 || (x[row] - anchor.centre).abs() > FURTHEST * lead {
                anchor = Origin {
                    centre: x[row] + AHEAD * lead,
                    radius: lead,
                    level: local.fit(row)?.value,
                };
                sides = [Side::new(zero), Side::new(zero)];
            }
            let shared = [starts[last]..row, row + last + 1..starts[0] + count];
            let stretch = scale * zero.filled(anchor.radius);
            let offset = (at - zero.filled(anchor.centre)) * zero.filled(1.0 / anchor.radius);
            for ((side, rows), sign) in sides.iter_mut().zip(shared).zip([-1.0, 1.0]) {
                let rows = rows.start.next_multiple_of(width)..rows.end / width * width;
                if rows.start < rows.end {
                    add_each(local, next..rows.start, [at, scale], &mut sums, &mut solution);
                    next = rows.end;
                    side.slide(simd, local, anchor, rows);
                    let map = [offset, stretch];
                    rounding = rounding + side.add_to(anchor, map, sign, &mut sums, &mut solution);
                }
            }
        }
        let rest = next..starts[last] + count;
        add_each(local, rest, [at, scale], &mut sums, &mut solution);

        let (sensitivity, unknown) = (solve(&sums, &mut solution), zero.filled(f64::NAN));
        (rounding * sensitivity)
            .if_less(zero.filled(MAX_CANCELLATION), solution[0], unknown)
            .store(&mut out[done..=done + last]);
    }
    Ok(())
}

/// Adds `rows` to every lane's sums. Those outside a lane's radius have no weight there.
#[inline(always)]
fn add_each<V: Lanes, const TERMS: usize>(
    local: &Neighbourhoods,
    rows: Range<usize>,
    map: [V; 2],
    sums: &mut [V; 5],
    moments: &mut [V; TERMS],
) {
    let like = map[0];
    let points = local.x[rows.clone()].iter().zip(&local.y[rows.clone()]);
    for ((&x, &y), &weight) in points.zip(&local.weights[rows]) {
        let point = [like.filled(x), like.filled(y), like.filled(weight)];
        accumulate(sums, moments, map, point);
    }
}

/// Power sums are of `t = (x - centre) / radius` and of `y - level`.
#[derive(Clone, Copy, Default)]
struct Origin {
    centre: f64,
    radius: f64,
    level: f64,
}

/// The sums of `t^k` and of `y·t^k`, with robustness weights, over whole vectors of rows.
struct Side<S: Simd, const TERMS: usize> {
    rows: Range<usize>,
    powers: [Vector<S>; NINE + 5],
    moments: [Vector<S>; NINE + 3],
    /// The total weight and the largest `|t|` of all the rows that have been in the sums.
    mass: Vector<S>,
    reach: f64,
}

impl<S: Simd, const TERMS: usize> Side<S, TERMS> {
    #[inline(always)]
    fn new(zero: Vector<S>) -> Self {
        Self { rows: 0..0, powers: [zero; _], moments: [zero; _], mass: zero, reach: 0.0 }
    }

    /// Moves on to `rows`, of which neither end may be before the present one.
    #[inline(always)]
    fn slide(&mut self, simd: S, local: &Neighbourhoods, anchor: Origin, rows: Range<usize>) {
        let zero = Vector::splat(simd, 0.0);
        if rows.start >= self.rows.end {
            *self = Self::new(zero);
            self.rows = rows.start..rows.start;
        }
        let scale = 1.0 / anchor.radius;
        let (leaving, entering) = (self.rows.start..rows.start, self.rows.end..rows.end);
        for (changed, sign) in [(leaving, -1.0), (entering, 1.0)] {
            for row in changed.step_by(Vector::<S>::LEN) {
                let x = Vector::load(simd, &local.x[row..]);
                let t = (x - zero.filled(anchor.centre)) * zero.filled(scale);
                let y = Vector::load(simd, &local.y[row..]) - zero.filled(anchor.level);
                let mut term = Vector::load(simd, &local.weights[row..]) * zero.filled(sign);
                self.mass = self.mass + term.larger(zero);
                for k in 0..NINE + 2 * TERMS - 1 {
                    self.powers[k] = self.powers[k] + term;
                    if k < NINE + TERMS {
                        self.moments[k] = term.fma(y, self.moments[k]);
                    }
                    term = term * t;
                }
            }
        }
        let furthest =
            (anchor.centre - local.x[rows.start]).larger(local.x[rows.end - 1] - anchor.centre);
        self.reach = self.reach.larger(furthest * scale);
        self.rows = rows;
    }

    /// Adds the tricube-weighted sums in `u = (t - offset)·stretch`, which has the given `sign`.
    /// Returns the size of the terms that cancel in them.
    #[inline(always)]
    fn add_to(
        &self,
        anchor: Origin,
        [offset, stretch]: [Vector<S>; 2],
        sign: f64,
        sums: &mut [Vector<S>; 5],
        moments: &mut [Vector<S>; TERMS],
    ) -> Vector<S> {
        let cube = stretch * stretch * stretch * offset.filled(-sign);
        let powers = weigh(&self.powers[..NINE + 2 * TERMS - 1], offset, cube);
        let products = weigh(&self.moments[..NINE + TERMS], offset, cube);
        let (one, level) = (offset.filled(1.0), offset.filled(anchor.level));
        let span = ((offset.filled(self.reach) + offset.abs()) * stretch).larger(one);
        let base = (span * span).fma(span, one);
        let (mut unit, mut size) = (one, base * base * base * one.filled(self.mass.sum()));
        for k in 0..2 * TERMS - 1 {
            sums[k] = powers[k].fma(unit, sums[k]);
            if k < TERMS {
                moments[k] = powers[k].fma(level, products[k]).fma(unit, moments[k]);
            }
            if k > 0 {
                size = size * span;
            }
            unit = unit * stretch;
        }
        size
    }
}

/// Turns sums of `t^k`, spread over the lanes, into each lane's sums of `d^k·(1 + cube·d³)³`, where
/// `d = t - offset`. There are nine fewer of those.
#[inline(always)]
fn weigh<S: Simd>(totals: &[Vector<S>], offset: Vector<S>, cube: Vector<S>) -> [Vector<S>; 5] {
    let mut sums = [offset; NINE + 5];
    for (sum, total) in sums.iter_mut().zip(totals) {
        *sum = offset.filled(total.sum());
    }
    // A Taylor shift. The compiler keeps it in registers only if the outer loop is written out.
    macro_rules! shift {
        ($($lowest:literal)*) => {$(
            for k in ($lowest..NINE + 5).rev() {
                if k < totals.len() {
                    sums[k] = (-offset).fma(sums[k - 1], sums[k]);
                }
            }
        )*};
    }
    shift!(1 2 3 4 5 6 7 8 9 10 11 12 13);
    let (three, mut weighted) = (offset.filled(3.0), [offset; 5]);
    for (k, sum) in weighted.iter_mut().enumerate() {
        let inner = cube.fma(sums[k + NINE], three * sums[k + 6]);
        *sum = cube.fma(cube.fma(inner, three * sums[k + 3]), sums[k]);
    }
    weighted
}
