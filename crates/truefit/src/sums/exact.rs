//! The last tier: sums of the user's own x and y as exact binary fractions.
//!
//! They need no frame, so they also serve an exact [`Accumulator`](crate::Accumulator). Only
//! `1 / sigma²` is no binary fraction. It is rounded to a chosen length, or else kept exact over a
//! common denominator, which grows with every row.

use serde::{Deserialize, Serialize};

use super::{Extent, Frame, Moments, PowerSums};
use crate::arithmetic::{Big, Real, Scaled};
use crate::column::{Block, Weighting};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ExactSums {
    /// The sums, times `denominator`.
    moments: Moments<Big>,
    denominator: Big,
    /// The bits kept of `1 / sigma²`, or `None` for all.
    sigma_bits: Option<usize>,
}

impl ExactSums {
    pub(crate) fn new(degree: usize, sigma_bits: Option<usize>) -> Self {
        Self {
            moments: Moments::filled(degree, Big::default()),
            denominator: 1.0.into(),
            sigma_bits,
        }
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        [self.moments.degree(), self.sigma_bits.unwrap_or(0)]
    }

    pub(crate) fn denominator(&self) -> &Big {
        &self.denominator
    }

    pub(super) fn nanoseconds_per_row(&self) -> f64 {
        let terms = self.moments.cross.len() as f64;
        terms * (150.0 + 5.0 * terms)
    }

    pub(super) fn update(&mut self, block: &Block) {
        for [x, y, value] in (0..block.x.len()).filter_map(|row| block.row(row)) {
            let value = Big::from(value);
            let weight = match (block.weighting, self.sigma_bits) {
                (Weighting::Equal | Weighting::Relative, _) => value,
                (Weighting::Root, _) => value.times(&value),
                (Weighting::Sigma, Some(bits)) => {
                    let variance = value.times(&value).with_precision(bits.max(106));
                    variance
                        .pivot_reciprocal()
                        .unwrap_or_default()
                        .with_precision(0)
                }
                (Weighting::Sigma, None) => {
                    let weight = self.denominator.clone();
                    self.expand(&value.times(&value));
                    weight
                }
            };
            self.add_row(&x.into(), &y.into(), weight);
        }
    }

    fn add_row(&mut self, x: &Big, y: &Big, mut term: Big) {
        self.moments.squares = self.moments.squares.plus_product(&term, &y.times(y));
        for (power, sum) in self.moments.powers.iter_mut().enumerate() {
            if let Some(cross) = self.moments.cross.get_mut(power) {
                *cross = cross.plus_product(&term, y);
            }
            *sum = sum.plus(&term);
            term = term.times(x);
        }
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        if self.sigma_bits.is_none() {
            let ours = self.denominator.clone();
            self.expand(&other.denominator);
            other.expand(&ours);
        }
        self.moments.add(&other.moments);
    }

    fn expand(&mut self, factor: &Big) {
        self.moments
            .iter_mut()
            .chain([&mut self.denominator])
            .for_each(|sum| *sum = sum.times(factor));
    }

    pub(super) fn is_valid(&self) -> bool {
        super::has_valid_degree(&self.moments) && self.sigma_bits.is_none_or(|bits| bits < 1 << 22)
    }

    /// The sums, times the denominator, in the frame that covers their rows.
    pub(crate) fn finish(&self, extent: &Extent, weighting: Weighting) -> PowerSums<Big, Scaled> {
        let frame = Frame::covering(extent, weighting);
        let mut moments = self.moments.clone();
        moments.rescale(
            [-frame.x.exponent, -frame.y.exponent, -frame.weight_exponent],
            Big::times_power_of_two,
        );
        moments.shift_x(&frame.x.origin().into());
        moments.shift_y(&frame.y.origin().into());
        let error = match (weighting, self.sigma_bits) {
            (Weighting::Sigma, Some(bits)) => Scaled::new(extent.rows as f64, 2 - bits as i32),
            _ => Scaled::ZERO,
        };
        PowerSums {
            frame,
            moments,
            error,
        }
    }
}
