//! Sums of each row's own squared residual, for errors that need not be equal.
//!
//! With the polynomials q orthonormal on the data, a row's leverage h is `w·Σq²`, and leaving it out
//! moves the coordinate of each q by `w·q·r / (1 - h)`. The sums of the products of those moves are
//! the jackknife's (HC3) covariance of the coordinates. The q are nested, so the same reading gives
//! the variance of the top coordinate of every lower degree.

use serde::{Deserialize, Serialize};

use crate::curve::Centred;
use crate::data::Block;
use crate::numeric::power_of_two;
use crate::numeric::simd::vectorised;

const TILE: usize = 256;

/// A leverage nearer to 1 than this leaves too few digits in `1 - leverage`.
pub(crate) const LEAST_SLACK: f64 = 1e-12;

/// A curve, and the scales that bring its weighted residuals to 1 or less.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Misses {
    /// In scaled y.
    pub(crate) curve: Centred,
    pub(crate) y_exponent: i32,
    /// Of the roots of the weights.
    pub(crate) root_exponent: i32,
}

impl Misses {
    /// The power of two by which a scaled squared residual becomes a true one.
    pub(crate) fn squares_exponent(&self) -> i32 {
        2 * (self.y_exponent + self.root_exponent)
    }

    /// Shows `visit` the x, scaled root of the weight and scaled weighted residual of usable rows.
    pub(crate) fn tiles(&self, block: &Block, mut visit: impl FnMut(&[f64], &[f64], &mut [f64])) {
        let [y_scale, root_scale] = [-self.y_exponent, -self.root_exponent].map(power_of_two);
        let room = block.x.len().min(TILE);
        let mut space = vec![0.0; 4 * room];
        for start in (0..block.x.len()).step_by(TILE) {
            let (x, rest) = space.split_at_mut(room);
            let (y, rest) = rest.split_at_mut(room);
            let (roots, residuals) = rest.split_at_mut(room);
            let (rows, mut used) = (start..block.x.len().min(start + TILE), 0);
            let (all_x, all_y) = (&block.x[rows.clone()], &block.y[rows.clone()]);
            let has_gap =
                all_x.iter().zip(all_y).fold(false, |any, (x, y)| any | x.is_nan() | y.is_nan());
            if block.weights.is_empty() && !has_gap {
                used = rows.len();
                x[..used].copy_from_slice(all_x);
                y.iter_mut().zip(all_y).for_each(|(scaled, y)| *scaled = y * y_scale);
                roots.fill(root_scale);
            } else {
                for row in rows.filter_map(|row| block.row(row)) {
                    (x[used], y[used]) = (row[0], row[1] * y_scale);
                    roots[used] = block.weighting.root(row[2]) * root_scale;
                    used += 1;
                }
            }
            self.curve.residuals_into(&x[..used], Some(&y[..used]), &mut residuals[..used]);
            residuals.iter_mut().zip(&*roots).for_each(|(residual, root)| *residual *= root);
            visit(&x[..used], &roots[..used], &mut residuals[..used]);
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.curve.is_sound() && self.y_exponent.abs().max(self.root_exponent.abs()) < 4096
    }
}

/// The polynomials that are orthonormal on the data under its scaled weights, lowest degree first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Orthonormal {
    pub(crate) polynomials: Vec<Centred>,
    /// What the fit has of each, in scaled y.
    pub(crate) coordinates: Vec<f64>,
}

impl Orthonormal {
    pub(crate) fn len(&self) -> usize {
        self.polynomials.len()
    }

    /// Each polynomial at all the x in turn, times the roots; and the leverage of each x.
    pub(crate) fn at(&self, x: &[f64], roots: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut values, mut leverages) = (vec![0.0; self.len() * x.len()], vec![0.0; x.len()]);
        for (polynomial, out) in self.polynomials.iter().zip(values.chunks_mut(x.len().max(1))) {
            polynomial.residuals_into(x, None, out);
            for ((value, root), leverage) in out.iter_mut().zip(roots).zip(&mut leverages) {
                *value *= root;
                *leverage += *value * *value;
            }
        }
        (values, leverages)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Scores {
    misses: Misses,
    basis: Orthonormal,
    /// The lower triangle of the covariance of the coordinates.
    products: Vec<f64>,
    /// For the model that ends with each polynomial, the variance of that one's coordinate.
    tops: Vec<f64>,
    /// For each of those models, the least `1 - leverage` of any row.
    slacks: Vec<f64>,
}

impl Scores {
    pub(crate) fn new(misses: Misses, basis: Orthonormal) -> Self {
        let size = basis.len();
        let (products, tops) = (vec![0.0; size * (size + 1) / 2], vec![0.0; size]);
        Self { misses, basis, products, tops, slacks: vec![1.0; size] }
    }

    /// The covariance of the coordinates, unless the curve must pass through some row.
    pub(crate) fn covariance(self) -> Option<Vec<f64>> {
        self.slacks.iter().all(|&slack| slack >= LEAST_SLACK).then_some(self.products)
    }

    /// In the model of so many `parameters`: the square of the top coordinate over its variance, or
    /// NaN if the curve must pass through some row; and the least `1 - leverage`.
    pub(crate) fn top_ratio(&self, parameters: usize) -> (f64, f64) {
        let (top, slack) = (parameters - 1, self.slacks[parameters - 1]);
        let ratio = self.basis.coordinates[top].powi(2) / self.tops[top];
        (if slack < LEAST_SLACK { f64::NAN } else { ratio }, slack)
    }

    pub(super) fn size(&self) -> usize {
        self.basis.len()
    }

    pub(super) fn nanoseconds_per_row(&self) -> f64 {
        let parts = self.basis.polynomials.iter().chain([&self.misses.curve]);
        2.0 + 2.0 * parts.map(Centred::nanoseconds_per_point).sum::<f64>()
    }

    pub(crate) fn update(&mut self, block: &Block) {
        self.misses.tiles(block, |x, roots, residuals| {
            let (values, mut leverages) = self.basis.at(x, roots);
            let column = |index: usize| &values[index * x.len()..][..x.len()];
            let mut left_out = vec![0.0; x.len()];
            vectorised!(_simd => for top in (0..self.basis.len()).rev() {
                let most = leverages.iter().fold(0, |most: u64, it| most.max(it.abs().to_bits()));
                self.slacks[top] = self.slacks[top].min((1.0 - f64::from_bits(most)).max(0.0));
                for ((out, residual), leverage) in left_out.iter_mut().zip(&*residuals).zip(&leverages) {
                    *out = (residual / (1.0 - leverage).max(LEAST_SLACK)).powi(2);
                }
                self.tops[top] += triple_product(&left_out, column(top), column(top));
                if top + 1 == self.basis.len() {
                    for row in 0..=top {
                        for other in 0..=row {
                            self.products[row * (row + 1) / 2 + other] +=
                                triple_product(&left_out, column(row), column(other));
                        }
                    }
                }
                for ((residual, leverage), value) in residuals.iter_mut().zip(&mut leverages).zip(column(top)) {
                    *residual += self.basis.coordinates[top] * value;
                    *leverage -= value * value;
                }
            });
        });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let theirs = other.products.iter().chain(&other.tops);
        self.products
            .iter_mut()
            .chain(&mut self.tops)
            .zip(theirs)
            .for_each(|(sum, more)| *sum += more);
        self.slacks
            .iter_mut()
            .zip(&other.slacks)
            .for_each(|(ours, theirs)| *ours = ours.min(*theirs));
    }

    pub(super) fn is_valid(&self) -> bool {
        let size = self.basis.len();
        self.misses.is_valid()
            && self.basis.polynomials.iter().all(Centred::is_sound)
            && [self.basis.coordinates.len(), self.tops.len(), self.slacks.len()] == [size; 3]
            && self.products.len() == size * (size + 1) / 2
    }
}

#[inline(always)]
fn triple_product(a: &[f64], b: &[f64], c: &[f64]) -> f64 {
    let mut sum = 0f64;
    for ((a, b), c) in a.iter().zip(b).zip(c) {
        sum = sum.algebraic_add(a * b * c);
    }
    sum
}
