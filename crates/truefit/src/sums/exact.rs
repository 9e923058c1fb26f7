//! The last tier: sums of the user's own x and y as exact binary fractions.
//!
//! They need no frame, so they also serve an exact [`Accumulator`](crate::Accumulator). Only
//! `1 / sigma²` is no binary fraction. It is rounded to a chosen length, or else kept exact over a
//! common denominator, which grows with every row.

use dashu_base::{Sign, UnsignedAbs};
use dashu_int::{IBig, UBig, Word};
use serde::{Deserialize, Serialize};

use super::{Extent, Frame, Moments, PowerSums};
use crate::data::{Block, Weighting};
use crate::numeric::{Big, Real, Scaled, exponent_of};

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
        150.0 + terms * (6.0 + terms)
    }

    pub(super) fn update(&mut self, block: &Block) {
        let rows = (0..block.x.len()).filter_map(|row| block.row(row));
        if (block.weighting, self.sigma_bits) == (Weighting::Sigma, None) {
            for [x, y, sigma] in rows {
                let weight = self.denominator.clone();
                self.expand(&Big::from(sigma).times(&sigma.into()));
                self.add_alike(&[[x, y, sigma]], |_| weight.clone());
            }
            return;
        }
        let bits = self.sigma_bits.unwrap_or(0).max(106);
        let weight = |value: Big| match block.weighting {
            Weighting::Equal | Weighting::Relative => value,
            Weighting::Root => value.times(&value),
            Weighting::Sigma => {
                let variance = value.times(&value).with_precision(bits);
                variance.pivot_reciprocal().unwrap_or_default()
            }
        };
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable_by_key(kind);
        for alike in rows.chunk_by(|a, b| kind(a) == kind(b)) {
            self.add_alike(alike, |value| weight(value.into()));
        }
    }

    /// Adds rows of one [`kind`], as whole multiples of the finest unit in each column.
    fn add_alike(&mut self, rows: &[[f64; 3]], weight: impl Fn(f64) -> Big) {
        let (x, x_unit) = whole(rows.iter().map(|row| row[0].into()));
        let (y, y_unit) = whole(rows.iter().map(|row| row[1].into()));
        let (weights, weight_unit) = whole(rows.iter().map(|row| weight(row[2])));
        let x = Vec::from_iter(x.iter().map(|x| u64::try_from(x).expect("x of a kind are short")));
        let weighted_y = Vec::from_iter(weights.iter().zip(&y).map(|(weight, y)| weight * y));
        let (degree, (_, x_is_negative, y_is_negative)) = (self.moments.degree(), kind(&rows[0]));
        let signed = |starts: &[UBig], count: usize, is_negative: bool| {
            power_sums(starts, &x, count).into_iter().enumerate().map(move |(power, sum)| {
                let sign = Sign::from(is_negative ^ (x_is_negative && power % 2 == 1));
                Big::new(IBig::from_parts(sign, sum), 0)
            })
        };
        let mut sums = Moments {
            powers: signed(&weights, 2 * degree + 1, false).collect(),
            cross: signed(&weighted_y, degree + 1, y_is_negative).collect(),
            squares: Big::new(
                weighted_y.iter().zip(&y).map(|(a, b)| a * b).sum::<UBig>().into(),
                0,
            ),
        };
        sums.rescale([x_unit, y_unit, weight_unit], Big::times_power_of_two);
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

/// Rows of a kind have the same signs, and x that are under 2^60 of the finest unit among them.
fn kind(&[x, y, _]: &[f64; 3]) -> (i32, bool, bool) {
    (exponent_of(x).div_euclid(8), x < 0.0, y < 0.0)
}

/// The magnitudes as whole multiples of the finest unit among them, and that unit's exponent.
fn whole(values: impl Iterator<Item = Big>) -> (Vec<UBig>, i32) {
    let values = Vec::from_iter(values);
    let unit = values.iter().filter(|it| !it.is_zero()).map(|it| it.parts().1).min().unwrap_or(0);
    let multiple = |(mantissa, exponent): (&IBig, i32)| {
        mantissa.unsigned_abs() << (exponent - unit).max(0) as usize
    };
    (values.iter().map(Big::parts).map(multiple).collect(), unit)
}

/// `Σ start·x^k` for each k below `count`.
///
/// The terms are kept as 64-bit limbs, several rows side by side so that their carries overlap, and
/// each limb of a sum is added up without any. That is five times as fast as long integers are.
fn power_sums(starts: &[UBig], x: &[u64], count: usize) -> Vec<UBig> {
    const ROWS: usize = 4;
    const WORDS: usize = (u64::BITS / Word::BITS) as usize;
    let (mut sums, mut limbs) = (vec![Vec::<u128>::new(); count], Vec::<[u64; ROWS]>::new());
    for (starts, x) in starts.chunks(ROWS).zip(x.chunks(ROWS)) {
        let x: [u64; ROWS] = std::array::from_fn(|row| x.get(row).copied().unwrap_or(0));
        limbs.clear();
        for (row, words) in starts.iter().map(UBig::as_words).enumerate() {
            limbs.resize(limbs.len().max(words.len().div_ceil(WORDS)), [0; ROWS]);
            for (limb, words) in limbs.iter_mut().zip(words.chunks(WORDS)) {
                let join = |high: u128, &word: &Word| high << Word::BITS | u128::from(word);
                limb[row] = words.iter().rfold(0, join) as u64;
            }
        }
        for sum in &mut sums {
            sum.resize(sum.len().max(limbs.len()), 0);
            let mut carries = [0; ROWS];
            for (limb, total) in limbs.iter_mut().zip(sum) {
                for row in 0..ROWS {
                    *total += u128::from(limb[row]);
                    (limb[row], carries[row]) = limb[row].carrying_mul(x[row], carries[row]);
                }
            }
            if carries.iter().any(|&carry| carry != 0) {
                limbs.push(carries);
            }
        }
    }
    let carried = |sum: &Vec<u128>| {
        let (mut bytes, mut carry) = (Vec::with_capacity(8 * sum.len() + 8), 0);
        for total in sum.iter().chain([&0]) {
            carry += total;
            bytes.extend((carry as u64).to_le_bytes());
            carry >>= u64::BITS;
        }
        UBig::from_le_bytes(&bytes)
    };
    sums.iter().map(carried).collect()
}
