//! The last tier: sums of products of the user's own columns, as exact binary fractions.
//!
//! Within a block each column is written in [`FixedPoint`] of one unit, most often two of them, so that
//! the work is inner products of machine integers. Only `1 / sigma²` is no binary fraction. It is
//! rounded to a chosen length, or else kept exact over a denominator that grows with every row.

use dashu_base::{FloatEncoding, Sign};
use dashu_int::Word;

use super::{CleanBlock, Coverage, Products, Scaling, shift};
use crate::curve::triangle;
use crate::data::Weighting;
use crate::numeric::{Big, Real, Scaled, Staircase};

/// The most rows in a block. With them no sum of products of two digits overflows.
pub(super) const EXACT_ROWS: usize = 1024;
const DIGIT_BITS: i32 = 56;

#[derive(Clone, Debug)]
pub(crate) struct ExactProducts {
    /// The sums, times `denominator`.
    sums: Staircase<Big>,
    denominator: Big,
    /// The bits kept of `1 / sigma²`, or `None` for all.
    sigma_bits: Option<usize>,
}

impl ExactProducts {
    pub(super) fn new(columns: usize, sigma_bits: Option<usize>) -> Self {
        let sums = Staircase::filled(1, columns, &Big::default());
        Self { sums, denominator: 1.0.into(), sigma_bits }
    }

    pub(super) fn sigma_bits(&self) -> Option<usize> {
        self.sigma_bits
    }

    pub(super) fn update(&mut self, rows: &CleanBlock, weighting: Weighting) {
        let (count, ones) = (rows.columns[0].len(), [1.0; EXACT_ROWS]);
        let columns =
            Vec::from_iter([&ones[..count]].into_iter().chain(rows.columns.iter().copied()));
        let variance = |sigma: f64| Big::from(sigma).times(&sigma.into());
        let weights: Vec<Big> = match (weighting, self.sigma_bits) {
            (Weighting::Sigma, None) => {
                for (row, &sigma) in rows.weights.iter().enumerate() {
                    let mut one =
                        Self { denominator: variance(sigma), ..Self::new(columns.len(), None) };
                    for (sum, (a, b)) in one.sums.entries_mut().iter_mut().zip(triangle()) {
                        *sum = Big::from(columns[a][row]).times(&columns[b][row].into());
                    }
                    self.merge(one);
                }
                return;
            }
            (Weighting::Sigma, Some(bits)) => {
                let weight = |&sigma| variance(sigma).with_precision(bits).pivot_reciprocal();
                rows.weights.iter().filter_map(weight).collect()
            }
            _ => rows.weights.iter().map(|&weight| weight.into()).collect(),
        };
        let weights: Vec<Addend> = weights.iter().enumerate().flat_map(Addend::of_big).collect();
        let digits = |column: &&[f64]| {
            FixedPoint::new(
                count,
                &Vec::from_iter(column.iter().copied().enumerate().map(Addend::of)),
            )
        };
        let plain: Vec<FixedPoint> = columns.iter().map(digits).collect();
        let mut sums = self.sums.entries_mut().iter_mut();
        for (row, column) in columns.iter().enumerate() {
            let weighted = (!weights.is_empty()).then(|| {
                let times =
                    |weight: &Addend| weight.times(Addend::of((weight.row, column[weight.row])));
                FixedPoint::new(count, &Vec::from_iter(weights.iter().map(times)))
            });
            for (other, sum) in plain[..=row].iter().zip(&mut sums) {
                *sum =
                    weighted.as_ref().unwrap_or(&plain[row]).add_inner_product(other, sum.clone());
            }
        }
    }

    pub(super) fn merge(&mut self, mut other: Self) {
        for (sum, more) in self.sums.entries_mut().iter_mut().zip(other.sums.entries_mut()) {
            *sum = sum.times(&other.denominator).plus_product(more, &self.denominator);
        }
        self.denominator = self.denominator.times(&other.denominator);
    }

    /// The sums, times the denominator, on the axes that cover their rows.
    pub(super) fn finish(self, coverage: &Coverage, scaling: Scaling) -> Products<Big> {
        let ((axes, weight_exponent), mut sums) = (coverage.axes(scaling), self.sums);
        for (sum, (row, column)) in sums.entries_mut().iter_mut().zip(triangle()) {
            *sum = sum
                .times_power_of_two(-axes[row].exponent - axes[column].exponent - weight_exponent);
        }
        shift(&mut sums, &Vec::from_iter(axes.iter().map(|axis| Big::from(axis.origin()))));
        let norms = (0..axes.len()).map(|column| sums.row(column)[column].to_scaled().sqrt());
        let error = match (scaling.weighting, self.sigma_bits) {
            (Weighting::Sigma, Some(bits)) => Scaled::new(1.0, 3 - bits as i32),
            _ => Scaled::ZERO,
        };
        Products { norms: norms.collect(), axes, weight_exponent, sums, error }
    }
}

impl Products<Big> {
    /// The same sums, cut to so many `bits` and to be computed with at that precision.
    pub(crate) fn with_precision(&self, bits: usize) -> Self {
        Self {
            axes: self.axes.clone(),
            weight_exponent: self.weight_exponent,
            sums: self.sums.convert(|sum| sum.with_precision(bits)),
            norms: self.norms.clone(),
            error: self.error + Scaled::new(1.0, 2 - bits as i32),
        }
    }
}

/// `mantissa·2^exponent`, which is all or some of the value in a row.
#[derive(Clone, Copy)]
struct Addend {
    row: usize,
    mantissa: i128,
    exponent: i32,
}

impl Addend {
    fn of((row, value): (usize, f64)) -> Self {
        let (mantissa, exponent) = value.decode().unwrap_or_default();
        let zeros = mantissa.trailing_zeros() % 64;
        Self {
            row,
            mantissa: (mantissa >> zeros).into(),
            exponent: i32::from(exponent) + zeros as i32,
        }
    }

    /// A part for each word of a positive number.
    fn of_big((row, value): (usize, &Big)) -> impl Iterator<Item = Self> {
        let (mantissa, exponent) = value.parts();
        let (sign, words) = mantissa.as_sign_words();
        assert_eq!(sign, Sign::Positive);
        let exponents = (exponent..).step_by(Word::BITS as usize);
        (words.iter().zip(exponents)).map(move |(&word, exponent)| Self {
            row,
            mantissa: word.into(),
            exponent,
        })
    }

    fn times(self, other: Self) -> Self {
        Self {
            mantissa: self.mantissa * other.mantissa,
            exponent: self.exponent + other.exponent,
            ..self
        }
    }
}

/// A column as `Σ places[k]·2^(unit + k·DIGIT_BITS)`.
struct FixedPoint {
    unit: i32,
    places: Vec<Vec<i64>>,
}

impl FixedPoint {
    /// At most three `parts` of a row may overlap.
    fn new(rows: usize, parts: &[Addend]) -> Self {
        let parts = parts.iter().filter(|part| part.mantissa != 0);
        let unit = parts.clone().map(|part| part.exponent).min().unwrap_or(0);
        let mut places = Vec::new();
        for &Addend { row, mantissa, exponent } in parts {
            let (first, offset) = ((exponent - unit) / DIGIT_BITS, (exponent - unit) % DIGIT_BITS);
            let (mut place, mut rest) = (first as usize, mantissa.unsigned_abs());
            let mut digit = (rest as u64) << offset;
            rest >>= DIGIT_BITS - offset;
            loop {
                if place >= places.len() {
                    places.resize(place + 1, vec![0; rows]);
                }
                places[place][row] += (digit % (1 << DIGIT_BITS)) as i64 * mantissa.signum() as i64;
                if rest == 0 {
                    break;
                }
                (place, digit, rest) = (place + 1, rest as u64, rest >> DIGIT_BITS);
            }
        }
        Self { unit, places }
    }

    fn add_inner_product(&self, other: &Self, mut total: Big) -> Big {
        for (ours, a) in self.places.iter().zip(0..) {
            for (theirs, b) in other.places.iter().zip(0..) {
                let terms = ours.iter().zip(theirs).map(|(&a, &b)| i128::from(a) * i128::from(b));
                let exponent = self.unit + other.unit + (a + b) * DIGIT_BITS;
                total = total.plus(&Big::new(terms.sum::<i128>().into(), exponent));
            }
        }
        total
    }
}
