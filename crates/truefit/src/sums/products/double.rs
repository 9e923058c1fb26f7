//! The first tier: sums of products in double-doubles.
//!
//! Each block of rows is summed on its own axes, so no range need be known beforehand. Pieces of
//! like size are then moved to common axes and added, which keeps the error to the logarithm of the
//! rows. Moving a column by d raises its norm, and so its share of the error, by at most `|d|·√Σw`.

use super::kernel::{InnerProducts, KERNEL_ERROR, Strided, TILE_ROWS};
use super::{CleanBlock, Coverage, Products, Scaling, shift};
use crate::curve::triangle;
use crate::data::Weighting;
use crate::numeric::simd::fused;
use crate::numeric::{Double, Staircase, UNIT_SQUARED, power_of_two, times_power_of_two};

/// What moving two pieces and adding them adds to the relative error.
const MERGING_ERROR: f64 = 48.0 * UNIT_SQUARED;

/// A norm is taken to be at least 2^-150, so that the error covers whatever has underflowed.
const LEAST_NORM_EXPONENT: i32 = -150;

/// Pieces of the rows, each under half the size of the one before.
#[derive(Clone, Debug, Default)]
pub(super) struct DoubleProducts(Vec<Partial>);

#[derive(Clone, Debug)]
struct Partial {
    coverage: Coverage,
    products: Products<Double>,
}

impl DoubleProducts {
    /// Takes in at most 64 tiles of rows.
    pub(super) fn update(&mut self, rows: &CleanBlock, coverage: Coverage, scaling: Scaling) {
        let ((axes, weight_exponent), count) = (coverage.axes(scaling), rows.columns[0].len());
        let values = rows.columns.iter().map(|values| Strided::new(values, 1));
        let mut columns: Vec<_> = [Strided::new(&[1.0], 0)].into_iter().chain(values).collect();
        for (column, axis) in columns.iter_mut().zip(&axes) {
            (column.centre, column.exponent) = (axis.centre, axis.exponent);
        }
        let weights = framed_weights(rows.weights, scaling.weighting, weight_exponent);
        let mut sums = InnerProducts::new(columns.len(), 0);
        for first in (0..count).step_by(TILE_ROWS) {
            let tile = first..count.min(first + TILE_ROWS);
            sums.add_tile(&columns, weights.get(tile.clone()).unwrap_or_default(), tile);
        }
        let norms = (0..axes.len()).map(|column| sums.get(column, column).high.sqrt()).collect();
        let (found, mut sums) = (sums, Staircase::filled(1, axes.len(), &Double::default()));
        sums.entries_mut()
            .iter_mut()
            .zip(triangle())
            .for_each(|(sum, (row, column))| *sum = found.get(row, column));
        let products = Products { axes, weight_exponent, sums, norms, error: KERNEL_ERROR };
        self.push(Partial { coverage, products }, scaling);
    }

    pub(super) fn merge(&mut self, other: Self, scaling: Scaling) {
        other.0.into_iter().for_each(|piece| self.push(piece, scaling));
    }

    fn push(&mut self, mut piece: Partial, scaling: Scaling) {
        let rows = |piece: &Partial| piece.coverage.extent.rows;
        while let Some(last) = self.0.pop_if(|last| rows(last) < 2 * rows(&piece)) {
            piece = piece.joined(last, scaling);
        }
        self.0.push(piece);
    }

    /// The sums of all the rows, of which there must be one.
    pub(super) fn finish(self, scaling: Scaling) -> Products<Double> {
        let all = self.0.into_iter().rev().reduce(|all, piece| all.joined(piece, scaling));
        let mut products = all.expect("there is a row").products;
        products.norms.iter_mut().for_each(|norm| *norm += power_of_two(LEAST_NORM_EXPONENT));
        products
    }
}

impl Partial {
    fn joined(mut self, mut other: Self, scaling: Scaling) -> Self {
        self.coverage.merge(&other.coverage);
        let (axes, weight_exponent) = self.coverage.axes(scaling);
        for products in [&mut self.products, &mut other.products] {
            let (mut scales, mut shifts) = (Vec::new(), Vec::new());
            for (old, new) in products.axes.iter().zip(&axes) {
                let scale = power_of_two(old.exponent - new.exponent);
                scales.push(scale);
                shifts.push(Double::sum(new.origin(), old.centre * new.scale()));
            }
            let weight = power_of_two(products.weight_exponent - weight_exponent);
            products.reframe(&scales, &shifts, weight);
        }
        let (ours, theirs) = (&mut self.products, &mut other.products);
        ours.sums
            .entries_mut()
            .iter_mut()
            .zip(theirs.sums.entries_mut())
            .for_each(|(sum, more)| *sum = *sum + *more);
        ours.norms.iter_mut().zip(&theirs.norms).for_each(|(norm, &more)| *norm = norm.hypot(more));
        ours.error = ours.error.max(theirs.error) + MERGING_ERROR;
        (ours.axes, ours.weight_exponent) = (axes, weight_exponent);
        self
    }
}

impl Products<Double> {
    /// Multiplies the weights by `weight`, and makes each column `column·scale + shift`.
    fn reframe(&mut self, scales: &[f64], shifts: &[Double], weight: f64) {
        for (sum, (row, column)) in self.sums.entries_mut().iter_mut().zip(triangle()) {
            *sum = sum.scaled(scales[row] * scales[column] * weight);
        }
        if shifts.iter().any(|shift| shift.high != 0.0) {
            fused!(shift(&mut self.sums, shifts));
        }
        let constant = self.norms[0];
        for ((norm, scale), shift) in self.norms.iter_mut().zip(scales).zip(shifts) {
            *norm = (*norm * scale + shift.high.abs() * constant) * weight.sqrt();
        }
    }
}

/// The weight of each squared residual, over `2^exponent`.
pub(super) fn framed_weights(values: &[f64], weighting: Weighting, exponent: i32) -> Vec<Double> {
    let exponent = -exponent / weighting.power();
    let mut weights: Vec<_> =
        values.iter().map(|&value| Double::new(times_power_of_two(value, exponent))).collect();
    if weighting == Weighting::Sigma {
        fused!(for weight in &mut weights {
            // A weight below 2^-1000 of the largest is as good as one that underflows.
            let sigma = weight.high.min(power_of_two(500));
            *weight = Double::product(sigma, sigma).reciprocal();
        });
    }
    weights
}
