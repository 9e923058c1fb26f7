//! A sum of long products in fixed point, on the stack.
//!
//! A solve in long numbers is nearly all inner products of a few words each, where allocating every
//! product and partial sum takes several times as long as the arithmetic.

use dashu_base::Sign;
use dashu_int::{IBig, UBig, Word};

const BITS: i32 = Word::BITS as i32;

/// The words of the longest sum and of the longest product.
const MOST_WORDS: usize = 1280 / BITS as usize;
const MOST_PRODUCT_WORDS: usize = 2 * MOST_WORDS;

/// Bits above the largest term, for carries, and below the precision, for all that is dropped.
const SPARE_BITS: i32 = 24;

pub(super) struct FixedSum {
    /// Of the positive and of the negative terms.
    totals: [[Word; MOST_WORDS]; 2],
    product: [Word; MOST_PRODUCT_WORDS],
    words: usize,
    /// The exponent of the last bit.
    exponent: i32,
}

impl FixedSum {
    /// For `precision` bits of terms below `2^top`, whose factors have at most `longest` words
    /// between them. `None` if that is too many, or the sum is to be exact.
    #[inline]
    pub(super) fn new(top: i32, precision: usize, longest: usize) -> Option<Self> {
        let words = (precision + 2 * SPARE_BITS as usize).div_ceil(BITS as usize);
        (precision > 0 && words <= MOST_WORDS && longest <= MOST_PRODUCT_WORDS).then(|| Self {
            totals: [[0; MOST_WORDS]; 2],
            product: [0; MOST_PRODUCT_WORDS],
            words,
            exponent: top + SPARE_BITS - BITS * words as i32,
        })
    }

    #[inline]
    pub(super) fn add(&mut self, sign: Sign, words: &[Word], exponent: i32) {
        add_shifted(
            &mut self.totals[usize::from(sign == Sign::Negative)][..self.words],
            words,
            self.exponent - exponent,
        );
    }

    #[inline]
    pub(super) fn add_product(&mut self, sign: Sign, a: &[Word], b: &[Word], exponent: i32) {
        let (shift, product) = (self.exponent - exponent, &mut self.product[..a.len() + b.len()]);
        // Partial products that lie wholly below the last bit are left out.
        let dropped = (shift / BITS - 1).max(0) as usize;
        product.fill(0);
        for (i, &word) in a.iter().enumerate() {
            let (first, mut carry) = (dropped.saturating_sub(i).min(b.len()), 0);
            for (out, &other) in product[i + first..].iter_mut().zip(&b[first..]) {
                (*out, carry) = word.carrying_mul_add(other, *out, carry);
            }
            product[i + b.len()] = carry;
        }
        add_shifted(
            &mut self.totals[usize::from(sign == Sign::Negative)][..self.words],
            product,
            shift,
        );
    }

    /// The mantissa and the exponent.
    #[inline]
    pub(super) fn finish(&mut self) -> (IBig, i32) {
        let [mut larger, mut smaller] =
            self.totals.each_mut().map(|total| &mut total[..self.words]);
        let sign = Sign::from(larger.iter().rev().lt(smaller.iter().rev()));
        if sign == Sign::Negative {
            std::mem::swap(&mut larger, &mut smaller);
        }
        let mut borrow = false;
        for (word, other) in larger.iter_mut().zip(smaller) {
            (*word, borrow) = word.borrowing_sub(*other, borrow);
        }
        (IBig::from_parts(sign, UBig::from_words(larger)), self.exponent)
    }
}

/// Adds the whole part of `words / 2^shift`, which fits.
#[inline]
fn add_shifted(total: &mut [Word], words: &[Word], shift: i32) {
    let (first, bits) = (shift.div_euclid(BITS) as isize, shift.rem_euclid(BITS));
    let word = |index: isize| words.get(index as usize).copied().unwrap_or(0);
    let (mut low, mut carry) = (word(first), false);
    for (total, index) in total.iter_mut().zip(first + 1..) {
        let high = word(index);
        (*total, carry) = total.carrying_add(low >> bits | high << 1 << (BITS - 1 - bits), carry);
        low = high;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::{Big, Real, Scaled};

    #[test]
    fn a_sum_keeps_its_precision_of_its_terms() {
        let mut rng = fastrand::Rng::with_seed(1);
        for case in 0..3000 {
            let (precision, count) = (rng.usize(60..700), rng.usize(1..20));
            let mut random = |_| {
                let word = |_| [Word::MAX, rng.u64(..) as Word][usize::from(case % 3 > 0)];
                let words = Vec::from_iter((0..case % 13).map(word));
                let mantissa = IBig::from_parts(
                    rng.bool().into(),
                    UBig::from_words(&words) >> rng.usize(..200),
                );
                Big::new(mantissa, rng.i32(-300..300) * (case % 2))
            };
            let [a, b] = [(); 2].map(|()| Vec::from_iter((0..count).map(&mut random)));
            let start = random(0).with_precision(precision);
            let exact = start.with_precision(0).plus_dot(Sign::Negative, &a, &b);
            let sizes = a.iter().zip(&b).map(|(a, b)| (a.to_scaled() * b.to_scaled()).abs());
            let size = sizes.fold(start.to_scaled().abs(), |sum, size| sum + size);
            let error = start.plus_dot(Sign::Negative, &a, &b).with_precision(0).minus(&exact);
            assert!(
                error.to_scaled().abs() <= size * Scaled::new(1.0, 2 - precision as i32),
                "{case}"
            );
        }
    }
}
