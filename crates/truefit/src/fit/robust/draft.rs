//! A robust fit in plain doubles, which finds the weights that an exact fit then confirms.
//!
//! The curve is an offset that meets the constraints, plus a sum of the polynomials that are
//! orthonormal on the rows. In those the normal equations of most of the rows are well conditioned,
//! whatever the degree and the constraints, so a round costs a few operations a row. Each round solves
//! for a correction, so an error in its matrix slows the iteration but does not move its end.
//! Every sum has a fixed order, so no CPU changes a bit.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::loss::{Loss, Median};
use super::rows::Rows;
use super::{MOST_ROUNDS, NORMAL_MEDIAN, ROUNDS_WITH_FREE_SCALE};
use crate::certify::factor::Factor;
use crate::curve::triangle;
use crate::error::Result;
use crate::fit::{Fit, Fitter};
use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, power_of_two, threads};

/// What the diagonal of a normal matrix is raised by, so that any rows give some curve.
const DAMPING: [f64; 2] = [1e-13, 1e-200];

/// The largest y, in typical ones. Beyond it a row is as wild as can be, and squares stay finite.
const WILDEST: f64 = 1e100;

/// The rounding errors of a curve, over the length of its coordinates.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// The move, in units of the scale, below which the weights change too little to need a new matrix.
const SMALL_MOVE: f64 = 0.03;

/// Rows in the coordinates of a model.
pub(super) struct Draft {
    /// Each row's weighted y less the offset, in `unit`s; NaN if the row is missing.
    pub(super) targets: Vec<f64>,
    /// Each polynomial at all the rows in turn, weighted; 0 if the row is missing.
    values: Vec<f64>,
    /// The ridge's part of the normal matrix, as a lower triangle. It is zero without one.
    pub(super) penalty: Vec<f64>,
    unit: f64,
    /// The most that a change of length 1 in the coordinates moves the curve at a row.
    reach: f64,
}

/// The last round of a draft.
pub(super) struct Round {
    pub(super) distances: Vec<f64>,
    pub(super) loss: Loss,
    /// The scale in the user's units.
    pub(super) scale: f64,
    /// The number of rounds, if they converged.
    pub(super) count: Option<usize>,
}

impl Draft {
    /// For `rows` with this `ordinary` fit, of which `sample` shows what a typical y is.
    pub(super) fn new(model: &Fitter, rows: &Rows, sample: &Rows, ordinary: &Fit) -> Result<Self> {
        let misses = ordinary.solved().misses();
        let basis = ordinary.solved().orthonormal(&misses);
        let mut roots = rows.roots(power_of_two(-misses.root_exponent));
        let (mut values, leverages) = basis.at(rows.x(), &roots);
        let mut targets = rows.less_offset(model, sample)?;
        targets.iter_mut().zip(&roots).for_each(|(target, root)| *target *= root);
        if rows.usable() < rows.len() {
            values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
        }
        roots.clear();
        let sizes = targets.iter().step_by(rows.len().div_ceil(64)).map(|target| target.abs());
        roots.extend(sizes.filter(|size| size.is_normal()));
        roots.sort_unstable_by(f64::total_cmp);
        let unit = roots.get(roots.len() / 2).map_or(1.0, |size| size.binade());
        let scale = 1.0 / unit;
        targets.iter_mut().for_each(|it| *it = (*it * scale).clamp(-WILDEST, WILDEST));
        let mut draft = Self {
            targets,
            values,
            penalty: vec![0.0; basis.len() * (basis.len() + 1) / 2],
            unit: unit * power_of_two(misses.root_exponent),
            reach: leverages.into_iter().fold(0.0, |most, it| it.larger(most)).sqrt(),
        };
        if model.specification.ridge > 0.0 {
            // The polynomials are orthonormal under the data and the ridge together.
            let entry = |(row, column)| {
                let products = draft.column(row).iter().zip(draft.column(column));
                f64::from(row == column) - products.map(|(a, b)| a * b).sum::<f64>()
            };
            draft.penalty = triangle().take(draft.penalty.len()).map(entry).collect();
        }
        Ok(draft)
    }

    /// The number of polynomials.
    #[inline(always)]
    pub(super) fn size(&self) -> usize {
        self.values.len() / self.targets.len()
    }

    #[inline(always)]
    pub(super) fn column(&self, index: usize) -> &[f64] {
        &self.values[index * self.targets.len()..][..self.targets.len()]
    }

    /// Reweights from these `coordinates` until the curve moves by less than `tolerance` scales.
    pub(super) fn reweight(
        &self,
        mut coordinates: Vec<f64>,
        median: Median,
        tolerance: f64,
    ) -> Result<Round> {
        let (size, blank) = (self.size(), vec![0.0; self.targets.len()]);
        let [mut residuals, mut weights, mut scratch, mut distances] = std::array::repeat(blank);
        let mut loss = Loss { scale: 0.0, step: 0.0 };
        let (mut factor, mut moved, mut count) = (None, f64::INFINITY, None);
        let length = |values: &[f64]| values.iter().map(|it| it * it).sum::<f64>().sqrt();
        for round in 0..MOST_ROUNDS {
            threads::checkpoint()?;
            let noise = (NOISE * length(&coordinates)).max(f64::MIN_POSITIVE);
            vectorised!(_simd => self.residuals(&coordinates, &mut residuals, &mut distances));
            if round < ROUNDS_WITH_FREE_SCALE {
                let middle = median.of(&distances, loss.scale * NORMAL_MEDIAN);
                loss.scale = (middle / NORMAL_MEDIAN).max(noise);
            }
            let change = vectorised!(simd => {
                for ((weight, pull), &distance) in weights.iter_mut().zip(&mut residuals).zip(&distances) {
                    let root = loss.root_weight(distance);
                    *weight = root * root;
                    *pull = if root > 0.0 { *pull * *weight } else { 0.0 };
                }
                if moved > SMALL_MOVE * loss.scale {
                    factor = Some(self.factor(simd, &weights, &mut scratch));
                }
                let mut change = vec![0.0; size];
                for (row, change) in change.iter_mut().enumerate() {
                    *change = dot(simd, self.column(row), &residuals);
                    for (column, coordinate) in coordinates.iter().enumerate() {
                        *change -= self.penalty[place(row, column)] * coordinate;
                    }
                }
                if let Some(factor) = &factor {
                    factor.solve(&mut change);
                }
                change
            });
            coordinates.iter_mut().zip(&change).for_each(|(sum, change)| *sum += change);
            moved = length(&change) * self.reach;
            if moved <= tolerance * loss.scale + noise || !moved.is_finite() {
                count = moved.is_finite().then_some(round + 1);
                break;
            }
        }
        Ok(Round { distances, loss, scale: loss.scale * self.unit, count })
    }

    #[inline(always)]
    fn residuals(&self, coordinates: &[f64], residuals: &mut [f64], distances: &mut [f64]) {
        residuals.copy_from_slice(&self.targets);
        for (index, coordinate) in coordinates.iter().enumerate() {
            for (residual, value) in residuals.iter_mut().zip(self.column(index)) {
                *residual -= coordinate * value;
            }
        }
        for (distance, residual) in distances.iter_mut().zip(residuals) {
            *distance = residual.abs();
        }
    }

    #[inline(always)]
    fn factor<S: Simd>(&self, simd: S, weights: &[f64], weighted: &mut [f64]) -> Factor<f64> {
        let mut matrix = self.penalty.clone();
        for row in 0..self.size() {
            for ((out, weight), value) in weighted.iter_mut().zip(weights).zip(self.column(row)) {
                *out = weight * value;
            }
            for column in 0..=row {
                matrix[place(row, column)] += dot(simd, weighted, self.column(column));
            }
        }
        damped_factor(self.size(), &matrix)
    }
}

/// Where an entry of a symmetric matrix is in its lower triangle.
#[inline(always)]
pub(super) fn place(row: usize, column: usize) -> usize {
    row.max(column) * (row.max(column) + 1) / 2 + row.min(column)
}

/// The factor of the `matrix` that has this lower triangle, but for a slightly larger diagonal.
#[inline(always)]
pub(super) fn damped_factor<V: Lanes>(size: usize, matrix: &[V]) -> Factor<V> {
    let factor = Factor::new(
        size,
        #[inline(always)]
        |row, column| {
            let entry = matrix[place(row, column)];
            let [share, least] = DAMPING;
            if row == column {
                entry * entry.filled(1.0 + share) + entry.filled(least)
            } else {
                entry
            }
        },
    );
    factor.expect("doubles do not test their pivots")
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [f64x8::splat(simd, 0.0); 2];
    for (a, b) in a.iter().zip(b) {
        for (half, sum) in sums.iter_mut().enumerate() {
            let lanes = 8 * half..8 * half + 8;
            *sum += f64x8::from_slice(simd, &a[lanes.clone()]) * f64x8::from_slice(simd, &b[lanes]);
        }
    }
    let mut total = 0.0;
    for (a, b) in a_rest.iter().zip(b_rest) {
        total += a * b;
    }
    (sums[0] + sums[1]).as_slice().iter().fold(total, |total, lane| total + lane)
}
