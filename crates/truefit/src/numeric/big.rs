//! Binary fractions of any length: exact, or truncated to a chosen precision.

use dashu_base::{BitTest, FloatEncoding, Sign};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;
use serde::{Deserialize, Serialize};

use super::fixed_sum::FixedSum;
use super::{Double, Real, Scaled};

/// `mantissa * 2^exponent`.
///
/// An operation keeps the larger precision of its operands, and errs by less than
/// `2^(2 - precision)` of its result, or for a sum of products of their magnitudes. Precision 0 marks an exact number: sums and products of
/// exact numbers are exact.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Big {
    mantissa: IBig,
    exponent: i32,
    precision: usize,
}

impl Big {
    /// The exact number `mantissa * 2^exponent`.
    pub(crate) fn new(mantissa: IBig, exponent: i32) -> Self {
        Self { mantissa, exponent, precision: 0 }
    }

    fn truncated(mut mantissa: IBig, mut exponent: i32, precision: usize) -> Self {
        let excess = bit_length(&mantissa).saturating_sub(precision);
        if precision > 0 && excess > 0 {
            let (sign, magnitude) = mantissa.into_parts();
            mantissa = IBig::from_parts(sign, magnitude >> excess);
            exponent += excess as i32;
        }
        Self { mantissa, exponent, precision }
    }

    /// `numerator / denominator` to `precision` bits.
    pub(crate) fn quotient(numerator: &IBig, denominator: &UBig, precision: usize) -> Self {
        let shift = (precision + 2 + denominator.bit_len()).saturating_sub(bit_length(numerator));
        Self::truncated((numerator << shift) / denominator, -(shift as i32), precision)
    }

    pub(crate) fn precision(&self) -> usize {
        self.precision
    }

    /// This number truncated to `precision` bits, or marked as exact by 0.
    pub(crate) fn with_precision(&self, precision: usize) -> Self {
        Self::truncated(self.mantissa.clone(), self.exponent, precision)
    }

    pub(crate) fn significant_bits(&self) -> usize {
        bit_length(&self.mantissa)
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.mantissa.is_zero()
    }

    /// The mantissa and the exponent.
    pub(crate) fn parts(&self) -> (&IBig, i32) {
        (&self.mantissa, self.exponent)
    }

    pub(crate) fn times_power_of_two(&self, exponent: i32) -> Self {
        Self { exponent: self.exponent + exponent, ..self.clone() }
    }

    /// The nearest number of 53 bits.
    pub(crate) fn to_scaled(&self) -> Scaled {
        let (sign, words) = self.mantissa.as_sign_words();
        let word_bits = dashu_int::Word::BITS as usize;
        let (rest, top) = words.split_at(words.len().saturating_sub(128 / word_bits));
        let leading =
            top.iter().rev().fold(0u128, |sum, &word| sum << word_bits | u128::from(word));
        let sticky = u128::from(rest.iter().any(|&word| word != 0));
        let magnitude = (leading | sticky) as f64;
        let value = if sign == Sign::Negative { -magnitude } else { magnitude };
        Scaled::new(value, self.exponent + (rest.len() * word_bits) as i32)
    }

    /// The nearest double, which may be zero or infinite.
    pub(crate) fn value(&self) -> f64 {
        self.to_scaled().value()
    }

    /// The nearest double-double, if this number is within the range of a double.
    pub(crate) fn to_double(&self) -> Option<Double> {
        let high = self.value();
        high.is_finite().then(|| Double { high, low: self.minus(&high.into()).value() })
    }

    pub(crate) fn to_rational(&self) -> RBig {
        let shift = self.exponent.unsigned_abs() as usize;
        if self.exponent >= 0 {
            RBig::from(&self.mantissa << shift)
        } else {
            RBig::from_parts(self.mantissa.clone(), UBig::ONE << shift)
        }
    }

    /// `self ± Σ a·b`, to the largest precision among them of the largest term.
    fn plus_products<'a>(
        &self,
        sign: Sign,
        pairs: impl Iterator<Item = (&'a Self, &'a Self)> + Clone,
    ) -> Self {
        let top =
            |it: &Self| (!it.is_zero()).then(|| it.exponent + bit_length(&it.mantissa) as i32);
        let (mut precision, mut highest, mut longest) = (self.precision, top(self), 0);
        for (a, b) in pairs.clone() {
            precision = precision.max(a.precision).max(b.precision);
            highest = highest.max(top(a).zip(top(b)).map(|(a, b)| a + b));
            longest = longest
                .max(a.mantissa.as_sign_words().1.len() + b.mantissa.as_sign_words().1.len());
        }
        let Some(mut sum) = highest.and_then(|highest| FixedSum::new(highest, precision, longest))
        else {
            return pairs.fold(self.with_precision(precision), |sum, (a, b)| {
                sum.sum(sign * (&a.mantissa * &b.mantissa), a.exponent + b.exponent, precision)
            });
        };
        let (own_sign, own) = self.mantissa.as_sign_words();
        sum.add(own_sign, own, self.exponent);
        for (a, b) in pairs {
            let ((first, a_words), (second, b_words)) =
                (a.mantissa.as_sign_words(), b.mantissa.as_sign_words());
            sum.add_product(sign * first * second, a_words, b_words, a.exponent + b.exponent);
        }
        let (mantissa, exponent) = sum.finish();
        Self::truncated(mantissa, exponent, precision)
    }

    /// `self + mantissa * 2^exponent`.
    fn sum(&self, mantissa: IBig, exponent: i32, precision: usize) -> Self {
        let precision = precision.max(self.precision);
        let lead = self.exponent + bit_length(&self.mantissa) as i32
            - exponent
            - bit_length(&mantissa) as i32;
        let lopsided = precision > 0 && lead.unsigned_abs() as usize > precision + 2;
        if mantissa.is_zero() || (lopsided && lead > 0 && !self.is_zero()) {
            return self.with_precision(precision);
        }
        if self.is_zero() || lopsided {
            return Self::truncated(mantissa, exponent, precision);
        }
        let shift = self.exponent.abs_diff(exponent) as usize;
        if self.exponent > exponent {
            Self::truncated(mantissa + (&self.mantissa << shift), exponent, precision)
        } else {
            Self::truncated((mantissa << shift) + &self.mantissa, self.exponent, precision)
        }
    }
}

/// The number of bits in the magnitude.
fn bit_length(value: &IBig) -> usize {
    let (_, words) = value.as_sign_words();
    words.last().map_or(0, |top| {
        words.len() * dashu_int::Word::BITS as usize - top.leading_zeros() as usize
    })
}

impl Real for Big {
    fn constant(&self, value: f64) -> Self {
        Self { precision: self.precision, ..value.into() }
    }

    fn plus(&self, other: &Self) -> Self {
        self.sum(other.mantissa.clone(), other.exponent, other.precision)
    }

    fn minus(&self, other: &Self) -> Self {
        self.sum(-&other.mantissa, other.exponent, other.precision)
    }

    fn times(&self, other: &Self) -> Self {
        let precision = self.precision.max(other.precision);
        Self::truncated(&self.mantissa * &other.mantissa, self.exponent + other.exponent, precision)
    }

    fn pivot_reciprocal(&self) -> Option<Self> {
        let magnitude = self.mantissa.as_ubig().filter(|magnitude| !magnitude.is_zero())?;
        Some(
            Self::quotient(&IBig::ONE, magnitude, self.precision)
                .times_power_of_two(-self.exponent),
        )
    }

    fn plus_product(&self, a: &Self, b: &Self) -> Self {
        self.plus_products(Sign::Positive, [(a, b)].into_iter())
    }

    fn minus_product(&self, a: &Self, b: &Self) -> Self {
        self.plus_products(Sign::Negative, [(a, b)].into_iter())
    }

    fn plus_dot(&self, sign: Sign, a: &[Self], b: &[Self]) -> Self {
        self.plus_products(sign, a.iter().zip(b))
    }

    fn add_rows<'a>(
        out: &mut [Self],
        sign: Sign,
        weights: &[Self],
        row: impl Fn(usize) -> &'a [Self],
    ) {
        let mut pairs = Vec::with_capacity(weights.len());
        for (column, out) in out.iter_mut().enumerate() {
            pairs.clear();
            pairs.extend(
                weights
                    .iter()
                    .enumerate()
                    .filter_map(|(k, weight)| Some((row(k).get(column)?, weight))),
            );
            if !pairs.is_empty() {
                *out = out.plus_products(sign, pairs.iter().copied());
            }
        }
    }
}

/// Exact for a finite value. Callers screen out the others, which become zero.
impl From<f64> for Big {
    fn from(value: f64) -> Self {
        match value.decode() {
            Ok((0, _)) | Err(_) => Self::default(),
            Ok((mantissa, exponent)) => {
                let zeros = mantissa.trailing_zeros();
                Self::new(IBig::from(mantissa >> zeros), i32::from(exponent) + zeros as i32)
            }
        }
    }
}

impl From<Double> for Big {
    fn from(value: Double) -> Self {
        Self::from(value.high).plus(&value.low.into())
    }
}

impl From<Scaled> for Big {
    fn from(value: Scaled) -> Self {
        let (mantissa, exponent) = value.into();
        Self::from(mantissa).times_power_of_two(exponent)
    }
}

/// The stored form: a hexadecimal integer, `p`, and a decimal power of two, as in `-1a3p-40`.
impl From<Big> for String {
    fn from(value: Big) -> Self {
        format!("{:x}p{}", value.mantissa, if value.is_zero() { 0 } else { value.exponent })
    }
}

impl TryFrom<String> for Big {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Above the span of any sum of products of doubles at the highest degree.
        const MOST_BITS: u32 = 1 << 20;
        let parse = || {
            let (digits, exponent) = text.split_once('p')?;
            let exponent: i32 = exponent.parse().ok()?;
            let sane =
                exponent.unsigned_abs() <= MOST_BITS && digits.len() <= MOST_BITS as usize / 4;
            sane.then_some(Self::new(IBig::from_str_radix(digits, 16).ok()?, exponent))
        };
        parse().ok_or("a long number is not of the form 1a3p-40, or is far too long")
    }
}
