//! Sums of squared residuals, taken from the rows themselves.
//!
//! Subtracting power sums loses a small RSS to cancellation; this pass does not. Given the
//! variance of the curve it sums the leave-one-out residuals `r / (1 - leverage)` instead, and
//! lists the rows whose leverage is too near 1 for that, which are no more than the parameters.

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::frame::{Frame, Framing};
use crate::curve::Centred;
use crate::data::{Block, Weighting};
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::{Double, Lanes, Scaled, Vector};

/// Rows whose squares are added in plain doubles before they join a double-double total.
const TILE: usize = 256;

/// A leverage nearer to 1 than this leaves under nine digits in `1 - leverage`.
const LEAST_SLACK: f64 = 1e-6;

/// A curve whose residuals are wanted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Curve {
    Accurate {
        value: Centred,
        /// The leverage of a row at x, over its weight.
        leverage: Option<Centred>,
    },
    /// Coefficients to be evaluated by Horner's rule, with every operation rounded.
    Plain(Vec<f64>),
}

impl Curve {
    fn parts(&self) -> impl Iterator<Item = &Centred> {
        let parts = match self {
            Self::Accurate { value, leverage } => [Some(value), leverage.as_ref()],
            Self::Plain(_) => [None, None],
        };
        parts.into_iter().flatten()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ResidualSums {
    frame: Frame,
    curves: Vec<Curve>,
    /// In the frame; `None` after an overflow.
    totals: Vec<Option<Double>>,
    /// Each row that a total leaves out, after the index of its curve.
    pub(crate) pivotal: Vec<(usize, [f64; 3])>,
}

impl ResidualSums {
    /// A bound on the relative error of summing, given the residuals.
    pub(crate) const SUMMING_ERROR: f64 = (TILE / 2 + 16) as f64 * f64::EPSILON / 2.0;

    pub(crate) fn new(frame: Frame, mut curves: Vec<Curve>) -> Self {
        for curve in &mut curves {
            if let Curve::Accurate { value, leverage } = curve {
                value.y_exponent -= frame.y.exponent;
                leverage
                    .iter_mut()
                    .for_each(|leverage| leverage.y_exponent += frame.weight_exponent);
            }
        }
        Self {
            frame,
            totals: vec![Some(Double::default()); curves.len()],
            curves,
            pivotal: Vec::new(),
        }
    }

    /// The weighted sum of squares for each curve, or NaN.
    pub(crate) fn totals(&self) -> impl Iterator<Item = Scaled> {
        let unframed = |total: &Option<Double>| {
            Scaled::new(total.map_or(f64::NAN, Double::value), self.frame.squares_exponent())
        };
        self.totals.iter().map(unframed)
    }

    pub(super) fn nanoseconds_per_row(&self) -> f64 {
        let parts = self.curves.iter().flat_map(Curve::parts);
        parts.map(Centred::nanoseconds_per_point).sum::<f64>() + 0.3 * self.curves.len() as f64
    }

    pub(super) fn update(&mut self, block: &Block) {
        let [mut x, mut y, mut weights, mut residuals, mut leverages] = [[0.0; TILE]; 5];
        for start in (0..block.x.len()).step_by(TILE) {
            let used = vectorised!(simd => self.gather(simd, block, start, [&mut x, &mut y, &mut weights]));
            for (index, (curve, total)) in self.curves.iter().zip(&mut self.totals).enumerate() {
                let (x, y, out) = (&x[..used], &y[..used], &mut residuals[..used]);
                let leverages = match curve {
                    Curve::Accurate { value, leverage } => {
                        value.residuals_into(x, Some(y), out);
                        leverage.as_ref().map(|leverage| {
                            leverage.residuals_into(x, None, &mut leverages[..used]);
                            let is_pivotal = |row: usize, leverages: &[f64]| {
                                weights[row] * leverages[row] > 1.0 - LEAST_SLACK
                            };
                            if (0..used).fold(false, |any, row| any | is_pivotal(row, &leverages)) {
                                for row in 0..used {
                                    if is_pivotal(row, &leverages) {
                                        self.pivotal
                                            .extend(block.row(start + row).map(|it| (index, it)));
                                        (out[row], leverages[row]) = (0.0, 0.0);
                                    }
                                }
                            }
                            &leverages[..used]
                        })
                    }
                    Curve::Plain(coefficients) => {
                        fused!(plain_residuals(coefficients, self.frame.y.scale(), x, y, out));
                        None
                    }
                };
                let sum = vectorised!(simd => sum_squares(simd, &residuals[..used], &weights[..used], leverages));
                *total = total.filter(|_| sum.is_finite()).map(|total| total + Double::new(sum));
            }
        }
    }

    /// Copies a tile's x, scaled y and framed weights, with a harmless row for each that does not
    /// count, and returns their number, which is a whole number of vectors.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        start: usize,
        [x, y, weights]: [&mut [f64; TILE]; 3],
    ) -> usize {
        let zero = Vector::splat(simd, 0.0);
        let framing = Framing::new(zero, &self.frame, block.weighting);
        let used = (block.x.len() - start).min(TILE).next_multiple_of(Vector::<S>::LEN);
        for at in (0..used).step_by(Vector::<S>::LEN) {
            let row = super::extent::load_rows(
                simd,
                block,
                start + at,
                block.weighting != Weighting::Equal,
            );
            let weight =
                framing.point(row, block.weighting, true).full_weight(block.weighting).high;
            zero.if_less(weight, row[0], zero.filled(self.frame.x.range[0])).store(&mut x[at..]);
            zero.if_less(weight, row[1] * framing.y_scale, zero).store(&mut y[at..]);
            weight.store(&mut weights[at..]);
        }
        used
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.pivotal.extend(&other.pivotal);
        for (ours, theirs) in self.totals.iter_mut().zip(&other.totals) {
            *ours = ours.zip(*theirs).map(|(ours, theirs)| ours + theirs);
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.frame.is_valid()
            && self.curves.iter().flat_map(Curve::parts).all(Centred::is_sound)
            && self.pivotal.iter().all(|(curve, _)| *curve < self.curves.len())
    }
}

#[inline(always)]
fn plain_residuals(
    coefficients: &[f64],
    y_scale: f64,
    x: &[f64],
    scaled_y: &[f64],
    out: &mut [f64],
) {
    out.fill(0.0);
    for coefficient in coefficients.iter().rev() {
        for (value, x) in out.iter_mut().zip(x) {
            *value = *value * x + coefficient;
        }
    }
    for (value, y) in out.iter_mut().zip(scaled_y) {
        *value = y - *value * y_scale;
    }
}

#[inline(always)]
fn sum_squares<S: Simd>(
    simd: S,
    residuals: &[f64],
    weights: &[f64],
    leverages: Option<&[f64]>,
) -> f64 {
    let mut sum = Vector::splat(simd, 0.0);
    for at in (0..residuals.len()).step_by(Vector::<S>::LEN) {
        let (mut residual, weight) =
            (Vector::load(simd, &residuals[at..]), Vector::load(simd, &weights[at..]));
        if let Some(leverages) = leverages {
            residual =
                residual / (-weight).fma(Vector::load(simd, &leverages[at..]), sum.filled(1.0));
        }
        sum = (weight * residual).fma(residual, sum);
    }
    sum.sum()
}
