//! The last tier: sums of the user's own x and y as exact binary fractions.
//!
//! They need no frame, so they also serve an exact [`Accumulator`](crate::Accumulator). Only
//! `1 / sigma²` is no binary fraction. It is rounded to a chosen length, or else kept exact over a
//! common denominator, which grows with every row.

use dashu_int::IBig;
use serde::{Deserialize, Serialize};

use super::{Extent, Frame, Moments, PowerSums};
use crate::data::{Block, Weighting};
use crate::numeric::{Big, Real, Scaled};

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
        terms * (60.0 + 4.0 * terms)
    }

    pub(super) fn update(&mut self, block: &Block) {
        let rows = (0..block.x.len()).filter_map(|row| block.row(row));
        if (block.weighting, self.sigma_bits) == (Weighting::Sigma, None) {
            for [x, y, sigma] in rows {
                let weight = self.denominator.clone();
                self.expand(&Big::from(sigma).times(&sigma.into()));
                self.add_alike(&[[x.into(), y.into(), weight]]);
            }
            return;
        }
        let weight = |value: Big| match block.weighting {
            Weighting::Equal | Weighting::Relative => value,
            Weighting::Root => value.times(&value),
            Weighting::Sigma => {
                let variance =
                    value.times(&value).with_precision(self.sigma_bits.unwrap_or(0).max(106));
                variance.pivot_reciprocal().unwrap_or_default()
            }
        };
        // Rows whose x are of a size can share a unit without any of them growing long.
        let size = |[x, ..]: &[Big; 3]| x.parts().1.div_euclid(8);
        let mut rows: Vec<[Big; 3]> =
            rows.map(|[x, y, value]| [x.into(), y.into(), weight(value.into())]).collect();
        rows.sort_by_key(size);
        rows.chunk_by(|a, b| size(a) == size(b)).for_each(|alike| self.add_alike(alike));
    }

    /// Adds rows of x, y and weight, as whole multiples of the finest unit in each column.
    fn add_alike(&mut self, rows: &[[Big; 3]]) {
        let units =
            [0, 1, 2].map(|column| rows.iter().map(|row| row[column].parts().1).min().unwrap_or(0));
        let mut sums = Moments::filled(self.moments.degree(), IBig::ZERO);
        for row in rows {
            let [x, y, mut term] = [0, 1, 2].map(|column| {
                let (mantissa, exponent) = row[column].parts();
                mantissa << (exponent - units[column]) as usize
            });
            let mut cross_term = &term * &y;
            sums.squares += &cross_term * &y;
            for (sums, term) in
                [(&mut sums.powers[..], &mut term), (&mut sums.cross[..], &mut cross_term)]
            {
                for sum in sums {
                    *sum += &*term;
                    *term *= &x;
                }
            }
        }
        let mut sums = sums.map(|_, sum| Big::new(sum.clone(), 0));
        sums.rescale(units, Big::times_power_of_two);
        self.moments.add(&sums);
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
        PowerSums { frame, moments, error }
    }
}
