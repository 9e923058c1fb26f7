//! The products of a model's residuals with its terms, from which a first solution is corrected.
//!
//! Their error is relative to the residuals, and not to terms that may cancel in them.

use fearless_simd::Simd;

use super::double::framed_weights;
use super::{CleanBlock, Products};
use crate::data::Weighting;
use crate::numeric::simd::vectorised;
use crate::numeric::{Big, Double, Lanes, Real, Vector};
use crate::sums::frame::Axis;

/// The most rows in a block. Each adds 4u² to the error, which stays within the first tier's.
pub(super) const RESIDUAL_ROWS: usize = 2048;

#[derive(Clone, Debug)]
pub(crate) struct ResidualProducts {
    axes: Vec<Axis>,
    weight_exponent: i32,
    /// The coefficient of the framed constant and of each predictor.
    model: Vec<Double>,
    /// `Σw·r·a` for each of those columns, and then `Σw·r²`.
    pub(crate) sums: Vec<Big>,
}

impl ResidualProducts {
    /// Empty sums for a `model` in the frame of the `first` tier.
    pub(crate) fn new(first: &Products<Double>, model: Vec<Double>) -> Self {
        let sums = vec![Big::default(); first.axes.len()];
        Self { axes: first.axes.clone(), weight_exponent: first.weight_exponent, model, sums }
    }

    pub(super) fn update(&mut self, rows: &CleanBlock, weighting: Weighting) {
        let weights = framed_weights(rows.weights, weighting, self.weight_exponent);
        let (mut high, mut low): (Vec<_>, Vec<_>) =
            weights.iter().map(|it| (it.high, it.low)).unzip();
        high.resize(rows.columns[0].len(), 1.0);
        low.resize(high.len(), 0.0);
        vectorised!(simd => self.add(simd, rows.columns, [&high, &low]));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, more)| *sum = sum.plus(more));
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, columns: &[&[f64]], [high, low]: [&[f64]; 2]) {
        let zero = Vector::splat(simd, 0.0);
        let frames = Vec::from_iter(self.axes[1..].iter().map(|axis| (axis.centre, axis.scale())));
        let (mut sums, mut values) =
            (vec![Double::new(zero); self.sums.len()], vec![zero; columns.len()]);
        let (y, load) = (columns.len() - 1, Vector::load_padded);
        for start in (0..high.len()).step_by(Vector::<S>::LEN) {
            for ((value, column), &(centre, scale)) in values.iter_mut().zip(columns).zip(&frames) {
                *value = (load(simd, &column[start..], centre) - zero.filled(centre))
                    * zero.filled(scale);
            }
            let mut residual = Double::new(values[y]) - self.model[0].spread(zero);
            for (coefficient, &value) in self.model[1..].iter().zip(&values) {
                residual = residual - coefficient.spread(zero).loose_multiple(value);
            }
            let weighted = residual
                * Double {
                    high: load(simd, &high[start..], 0.0),
                    low: load(simd, &low[start..], 0.0),
                };
            sums[0] = sums[0] + weighted;
            for (sum, &value) in sums[1..].iter_mut().zip(&values[..y]) {
                *sum = *sum + weighted.loose_multiple(value);
            }
            sums[y + 1] = sums[y + 1] + weighted.loose_product(residual);
        }
        for (total, sum) in self.sums.iter_mut().zip(sums) {
            let mut lanes = [[0.0; 8]; 2];
            sum.high.store(&mut lanes[0]);
            sum.low.store(&mut lanes[1]);
            let sum = (0..8)
                .fold(Double::default(), |sum, lane| sum + [lanes[0][lane], lanes[1][lane]].into());
            *total = total.plus(&sum.into());
        }
    }
}
