//! One tricube-weighted fit to the nearest neighbours of a point.
//!
//! The normal equations are formed about the point, in units of the neighbourhood's radius, where
//! at degree 2 or less doubles nearly always suffice. Small pivots send the fit to the exact solver.

use std::ops::Range;

use fearless_simd::Simd;

use super::local_fit::LocalFit;
use super::windows::Windows;
use crate::certify::factor::Factor;
use crate::error::Result;
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::{Lanes, Vector};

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
    pub(super) windows: &'a Windows,
    pub(super) degree: usize,
    /// A copy that makes fits quicker where most weights are zero.
    pub(super) survivors: Option<&'a Survivors>,
}

/// The rows that have some weight.
pub(super) struct Survivors {
    /// Their x, y and weights.
    columns: [Vec<f64>; 3],
    /// How many come before each row of all, and before the end.
    before: Vec<usize>,
}

impl Survivors {
    pub(super) fn of(local: &Neighbourhoods) -> Self {
        let rows = || local.weights.iter().map(|&weight| weight > 0.0);
        let kept = |column: &[f64]| {
            column.iter().zip(rows()).filter(|row| row.1).map(|row| *row.0).collect()
        };
        let counts = rows().scan(0, |count, has_weight| {
            *count += usize::from(has_weight);
            Some(*count)
        });
        Self {
            columns: [local.x, local.y, local.weights].map(kept),
            before: [0].into_iter().chain(counts).collect(),
        }
    }
}

/// A local fit, at the point that it was made for.
#[derive(Clone, Copy, Default)]
pub(super) struct Anchor {
    pub(super) value: f64,
    /// Its derivative by the radius; NaN if it says nothing about other x.
    pub(super) drift: f64,
}

/// The weighted sums of `u^k` and of `y·u^k`.
type Sums = ([f64; 5], [f64; 3]);

impl Neighbourhoods<'_> {
    /// The fit at the x of `row`, which is the same for every row with that x.
    pub(super) fn fit(&self, row: usize) -> Result<Anchor> {
        let Windows { starts, radii, neighbours } = self.windows;
        let (x, radius, rows) = (self.x[row], radii[row], starts[row]..starts[row] + neighbours);
        // Rounded up, so that the furthest neighbour gets no weight.
        let (scale, terms) = ((1.0 / radius).next_up(), self.degree + 1);
        let [(sums, mut solution), (rates, mut change)] = match self.degree {
            _ if !radius.is_normal() => {
                return Ok(Anchor { value: self.fit_carefully(rows, x, radius)?, drift: f64::NAN });
            }
            0 => vectorised!(simd => self.sums::<_, 1>(simd, rows.clone(), x, scale)),
            1 => vectorised!(simd => self.sums::<_, 2>(simd, rows.clone(), x, scale)),
            _ => vectorised!(simd => self.sums::<_, 3>(simd, rows.clone(), x, scale)),
        };
        let is_sound = fused!(solve(&sums, &mut solution[..terms])).is_finite();
        let value = if is_sound { solution[0] } else { self.fit_carefully(rows, x, radius)? };
        // The drift needs few digits, and these sums have them if they come near the value.
        if sums[0] < LEAST_TOTAL || (solution[0] - value).abs() > 1e-6 * value.abs().max(1.0) {
            return Ok(Anchor { value, drift: f64::NAN });
        }
        for (k, change) in change[..terms].iter_mut().enumerate() {
            *change -= (0..terms).map(|j| rates[k + j] * solution[j]).sum::<f64>();
        }
        fused!(solve(&sums, &mut change[..terms]));
        Ok(Anchor { value, drift: 9.0 * change[0] * scale })
    }

    /// The x, y and weights of `rows`, perhaps without those that have no weight.
    #[inline(always)]
    fn points(&self, rows: Range<usize>) -> [&[f64]; 3] {
        match self.survivors {
            Some(Survivors { columns, before }) => {
                columns.each_ref().map(|column| &column[before[rows.start]..before[rows.end]])
            }
            None => [self.x, self.y, self.weights].map(|column| &column[rows.clone()]),
        }
    }

    pub(super) fn nanoseconds_per_fit(&self) -> f64 {
        100.0 + 0.4 * self.windows.neighbours as f64
    }

    /// The sums in `u = (x - at)·scale`, and those whose weights are a ninth of the derivative of the
    /// tricube by the logarithm of the radius.
    #[inline(always)]
    fn sums<S: Simd, const TERMS: usize>(
        &self,
        simd: S,
        rows: Range<usize>,
        at: f64,
        scale: f64,
    ) -> [Sums; 2] {
        let width = Vector::<S>::LEN;
        let zero = Vector::splat(simd, 0.0);
        let mut totals = [([zero; 5], [zero; TERMS]); 2];
        let mut add = {
            #[inline(always)]
            |x: Vector<S>, y, robustness: Vector<S>| {
                let u = (x - zero.filled(at)) * zero.filled(scale);
                let base = tricube_root(u);
                let square = base * base * robustness;
                let weight = square * base;
                add_powers(&mut totals[0].0, &mut totals[0].1, u, y, weight);
                add_powers(&mut totals[1].0, &mut totals[1].1, u, y, square - weight);
            }
        };
        let [x, y, weights] = self.points(rows).map(|values| values.chunks_exact(width));
        add(
            Vector::load_padded(simd, x.remainder(), at),
            Vector::load_padded(simd, y.remainder(), 0.0),
            Vector::load_padded(simd, weights.remainder(), 0.0),
        );
        for ((x, y), weights) in x.zip(y).zip(weights) {
            add(Vector::load(simd, x), Vector::load(simd, y), Vector::load(simd, weights));
        }

        let mut sums = [([0.0; 5], [0.0; 3]); 2];
        for ((sums, solution), (powers, moments)) in sums.iter_mut().zip(&totals) {
            for k in 0..2 * TERMS - 1 {
                sums[k] = powers[k].sum();
            }
            for k in 0..TERMS {
                solution[k] = moments[k].sum();
            }
        }
        sums
    }

    /// Where few neighbours have weight, or they have few distinct x.
    #[cold]
    fn fit_carefully(&self, rows: Range<usize>, at: f64, radius: f64) -> Result<f64> {
        let ties = self.x.partition_point(|&x| x < at)..self.x.partition_point(|&x| x <= at);
        let (mut x, mut y, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        // Without a radius, every row at this x is as near as any other.
        let [xs, ys, robustness] = self.points(if radius == 0.0 { ties.clone() } else { rows });
        for row in 0..xs.len() {
            let u = if radius == 0.0 { 0.0 } else { (xs[row] - at) / radius };
            let weight = if robustness[row] > 0.0 { tricube(u) * robustness[row] } else { 0.0 };
            if weight > NEGLIGIBLE_WEIGHT {
                x.push(xs[row]);
                y.push(ys[row]);
                weights.push(weight);
            }
        }
        if x.len() < 2 {
            return Ok(self.y[ties.clone()].iter().sum::<f64>() / ties.len() as f64);
        }
        LocalFit::new(&x, &y, Some(&weights), self.degree)?.eval(at)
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
    add_powers(powers, moments, u, y, tricube(u) * robustness);
}

#[inline(always)]
fn add_powers<V: Lanes, const TERMS: usize>(
    powers: &mut [V; 5],
    moments: &mut [V; TERMS],
    u: V,
    y: V,
    weight: V,
) {
    let mut term = weight;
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
    let base = tricube_root(u);
    base * base * base
}

#[inline(always)]
fn tricube_root<V: Lanes>(u: V) -> V {
    (-(u * u)).fma(u.abs(), u.filled(1.0)).larger(u.filled(0.0))
}
