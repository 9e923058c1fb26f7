//! One tricube-weighted fit to the nearest neighbours of a point.
//!
//! The normal equations are formed about the point, in units of the neighbourhood's radius, where
//! at degree 2 or less doubles nearly always suffice. Small pivots send the fit to the exact solver.

use std::ops::Range;

use fearless_simd::Simd;

use super::local_fit::LocalFit;
use crate::arithmetic::simd::{fused, vectorised};
use crate::arithmetic::{Lanes, Vector};
use crate::error::Result;
use crate::solve::factor::Factor;

/// A point with less weight than this is not counted as a neighbour, as in statsmodels.
const NEGLIGIBLE_WEIGHT: f64 = 1e-12;
/// The most by which cancellation in the pivots may magnify a double's rounding.
const MAX_GROWTH: f64 = 1e6;
/// Below this total weight, it matters which weights are negligible.
const LEAST_TOTAL: f64 = 1e-6;

/// Points by ascending x, of magnitude near 1, with their robustness weights.
pub(super) struct Neighbourhoods<'a> {
    pub(super) x: &'a [f64],
    pub(super) y: &'a [f64],
    pub(super) weights: &'a [f64],
    pub(super) neighbours: usize,
    pub(super) degree: usize,
}

/// A local fit, at the point that it was made for.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub(super) x: f64,
    pub(super) value: f64,
    pub(super) slope: f64,
    /// The distance to the furthest neighbour; 0 if the value says nothing about other x.
    pub(super) radius: f64,
}

impl Neighbourhoods<'_> {
    /// The fit at the x of `row`, which is the same for every row with that x.
    pub(super) fn fit(&self, row: usize) -> Result<Anchor> {
        let (x, rows) = (self.x[row], self.nearest(row));
        let radius = (x - self.x[rows.start]).max(self.x[rows.end - 1] - x);
        // Rounded up, so that the furthest neighbour gets no weight.
        let scale = (1.0 / radius).next_up();
        let (sums, mut solution) = match self.degree {
            _ if !radius.is_normal() => return self.fit_carefully(rows, x, radius),
            0 => vectorised!(simd => self.sums::<_, 1>(simd, rows.clone(), x, scale)),
            1 => vectorised!(simd => self.sums::<_, 2>(simd, rows.clone(), x, scale)),
            _ => vectorised!(simd => self.sums::<_, 3>(simd, rows.clone(), x, scale)),
        };
        if fused!(solve(&sums, &mut solution[..=self.degree])).is_finite() {
            Ok(Anchor { x, value: solution[0], slope: solution[1] * scale, radius })
        } else {
            self.fit_carefully(rows, x, radius)
        }
    }

    /// Writes the first of the neighbours of each row from `first` on.
    pub(super) fn find_starts(&self, first: usize, starts: &mut [usize]) {
        let (x, count) = (self.x, self.neighbours);
        let (mut done, mut start) = (0, self.nearest(first).start);
        // A merge, which either moves the neighbourhood or takes the next row without branching.
        while done < starts.len() && start + count < x.len() {
            let at = x[first + done];
            let behind = at - x[start] > x[start + count] - at;
            starts[done] = start;
            start += usize::from(behind);
            done += usize::from(!behind);
        }
        starts[done..].fill(start);
    }

    /// The first run of rows that moving on by one would bring no nearer to `row`.
    fn nearest(&self, row: usize) -> Range<usize> {
        let (x, count) = (self.x, self.neighbours);
        let (mut low, mut high) = (row.saturating_sub(count), row.min(x.len() - count));
        while low < high {
            let middle = low.midpoint(high);
            if x[row] - x[middle] > x[middle + count] - x[row] {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low..low + count
    }

    /// The weighted sums of `u^k` and of `y·u^k`, where `u = (x - at)·scale`.
    #[inline(always)]
    fn sums<S: Simd, const TERMS: usize>(
        &self,
        simd: S,
        rows: Range<usize>,
        at: f64,
        scale: f64,
    ) -> ([f64; 5], [f64; 3]) {
        let width = Vector::<S>::LEN;
        let zero = Vector::splat(simd, 0.0);
        let (mut powers, mut moments) = ([zero; 5], [zero; TERMS]);
        let map = [zero.filled(at), zero.filled(scale)];
        let [x, y, weights] =
            [self.x, self.y, self.weights].map(|values| values[rows.clone()].chunks_exact(width));
        let rest = [
            Vector::load_padded(simd, x.remainder(), at),
            Vector::load_padded(simd, y.remainder(), 0.0),
            Vector::load_padded(simd, weights.remainder(), 0.0),
        ];
        accumulate(&mut powers, &mut moments, map, rest);
        for ((x, y), weights) in x.zip(y).zip(weights) {
            let point = [Vector::load(simd, x), Vector::load(simd, y), Vector::load(simd, weights)];
            accumulate(&mut powers, &mut moments, map, point);
        }

        let (mut sums, mut solution) = ([0.0; 5], [0.0; 3]);
        for k in 0..2 * TERMS - 1 {
            sums[k] = powers[k].sum();
        }
        for k in 0..TERMS {
            solution[k] = moments[k].sum();
        }
        (sums, solution)
    }

    /// Where few neighbours have weight, or they have few distinct x.
    #[cold]
    fn fit_carefully(&self, rows: Range<usize>, at: f64, radius: f64) -> Result<Anchor> {
        let ties = self.x.partition_point(|&x| x < at)..self.x.partition_point(|&x| x <= at);
        let (mut x, mut y, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        // Without a radius, every row at this x is as near as any other.
        for row in if radius == 0.0 { ties.clone() } else { rows } {
            let u = if radius == 0.0 { 0.0 } else { (self.x[row] - at) / radius };
            let weight = if self.weights[row] > 0.0 { tricube(u) * self.weights[row] } else { 0.0 };
            if weight > NEGLIGIBLE_WEIGHT {
                x.push(self.x[row]);
                y.push(self.y[row]);
                weights.push(weight);
            }
        }
        let value = if x.len() < 2 {
            self.y[ties.clone()].iter().sum::<f64>() / ties.len() as f64
        } else {
            LocalFit::new(&x, &y, Some(&weights), self.degree)?.eval(at)?
        };
        Ok(Anchor { x: at, value, slope: 0.0, radius: 0.0 })
    }
}

/// Replaces the moments by the coefficients. Returns the sum of the pivots' reciprocals, by which an
/// error in the sums is magnified, or NaN if doubles do not suffice.
#[inline(always)]
pub(super) fn solve<V: Lanes>(sums: &[V; 5], moments: &mut [V]) -> V {
    let factor = Factor::new(
        moments.len(),
        #[inline(always)]
        |row, column| sums[row + column],
    )
    .expect("lanes always give a factor");
    factor.solve(moments);
    let (zero, unknown) = (sums[0].filled(0.0), sums[0].filled(f64::NAN));
    let (mut growth, mut sensitivity) = (zero.filled(1.0), zero);
    for (k, &reciprocal) in factor.reciprocals.iter().enumerate() {
        growth = growth * reciprocal.if_less(zero, unknown, reciprocal * sums[2 * k]);
        sensitivity = sensitivity + reciprocal;
    }
    let sensitivity = zero.filled(LEAST_TOTAL).if_less(sums[0], sensitivity, unknown);
    growth.if_less(zero.filled(MAX_GROWTH), sensitivity, unknown)
}

/// Adds a point to the weighted sums of `u^k` and of `y·u^k`.
#[inline(always)]
pub(super) fn accumulate<V: Lanes, const TERMS: usize>(
    powers: &mut [V; 5],
    moments: &mut [V; TERMS],
    [at, scale]: [V; 2],
    [x, y, robustness]: [V; 3],
) {
    let u = (x - at) * scale;
    let mut term = tricube(u) * robustness;
    for k in 0..2 * TERMS - 1 {
        powers[k] = powers[k] + term;
        if k < TERMS {
            moments[k] = term.fma(y, moments[k]);
        }
        term = term * u;
    }
}

/// `(1 - |u|³)³`, or 0 past 1.
#[inline(always)]
fn tricube<V: Lanes>(u: V) -> V {
    let base = (-(u * u)).fma(u.abs(), u.filled(1.0)).larger(u.filled(0.0));
    base * base * base
}
