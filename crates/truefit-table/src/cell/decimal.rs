//! Plain decimal text to the nearest double: the inner loop of reading.
//!
//! Problem: read `[sign]digits[mark digits][e[sign]digits]` in place, with either decimal mark and
//! without knowing where it ends.
//!
//! Method: a vector comparison finds where the digits end, so that the next cell need not wait for
//! this one, and they are converted eight at a time within a 64-bit word.
//! That gives w·10^q with w < 10^19. A small w and q need one
//! floating-point operation (Clinger's fast path). Otherwise w is multiplied by the leading 64 bits
//! of 10^q, as in the first step of Eisel and Lemire's method.
//!
//! Contract: a result is correctly rounded and finite. Whatever is too long, too large or too near
//! a rounding boundary gives `None`, and is left to the standard library.
//!
//! It is kept because the whole command is faster with it. On 5,000,000 rows of full-precision
//! doubles, `fast-float2` and `lexical-core` take 4% and 7% longer on an idle machine, and about a
//! fifth longer on a busy one. Numbers of five digits are level.

use wide::u8x16;

/// How many bytes [`scan`] may look at.
pub(crate) const WINDOW: usize = 48;

/// The word with `byte` in each of its eight places.
const fn splat(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

const TENS: [u64; 20] = {
    let mut tens = [1; 20];
    let mut k = 1;
    while k < tens.len() {
        tens[k] = tens[k - 1] * 10;
        k += 1;
    }
    tens
};

/// The largest |q| for which twice 5^|q| fits in 128 bits.
const MAX_POWER: i32 = 54;

/// Entry q + `MAX_POWER` is (m, e) with 2^63 <= m and m·2^e <= 10^q < (m + 1)·2^e.
const POWERS: [(u64, i32); 2 * MAX_POWER as usize + 1] = {
    let mut powers = [(0, 0); 2 * MAX_POWER as usize + 1];
    let mut q = -MAX_POWER;
    while q <= MAX_POWER {
        let five = 5u128.pow(q.unsigned_abs());
        powers[(q + MAX_POWER) as usize] = if q >= 0 {
            let zeros = five.leading_zeros();
            (((five << zeros) >> 64) as u64, q + 64 - zeros as i32)
        } else {
            // Long division of 1 by 5^-q, a bit at a time.
            let (mut quotient, mut remainder, mut exponent) = (0u64, 1u128, q);
            while quotient >> 63 == 0 {
                remainder *= 2;
                quotient = 2 * quotient + (remainder >= five) as u64;
                remainder %= five;
                exponent -= 1;
            }
            (quotient, exponent)
        };
        q += 1;
    }
    powers
};

/// The eight bytes at `at`, with each digit replaced by its value.
#[inline(always)]
fn load(text: &[u8; WINDOW], at: usize) -> u64 {
    let word = text[at..at + 8].try_into().expect("the range has eight bytes");
    u64::from_le_bytes(word) ^ splat(b'0')
}

/// How many digits lead a loaded word.
#[inline(always)]
fn count(word: u64) -> usize {
    let non_digits = (word.wrapping_add(splat(0x76)) | word) & splat(0x80);
    (non_digits.trailing_zeros() / 8) as usize
}

/// `value` with the first `n` digits of a loaded word appended.
#[inline(always)]
fn append(value: u64, word: u64, n: usize) -> u64 {
    let half = 32 - 4 * n as u32;
    let digits = (word << half) << half;
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let eight = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
    value.wrapping_mul(TENS[n]).wrapping_add(eight)
}

/// Appends the `n` digits at `at`, of which there are at most 24, to `value`, wrapping.
#[inline(always)]
fn digits(text: &[u8; WINDOW], at: usize, n: usize, value: u64) -> u64 {
    if n <= 8 {
        return append(value, load(text, at), n);
    }
    // Doubles printed in full have about 16 digits here, so a branch on that would be a coin toss.
    let second = (n - 8).min(8);
    let value = append(append(value, load(text, at), 8), load(text, at + 8), second);
    append(value, load(text, at + 16), (n - 8 - second).min(8))
}

/// A bit for each of the first 32 bytes that is no digit, and then all ones.
#[inline(always)]
fn non_digits(text: &[u8; WINDOW]) -> u64 {
    let half = |at: usize| {
        let bytes =
            u8x16::from_array(text[at..at + 16].try_into().expect("the range has 16 bytes"));
        let values = bytes - u8x16::splat(b'0');
        u64::from(values.min(u8x16::splat(9)).simd_eq(values).to_bitmask())
    };
    !(half(0) | half(16) << 16)
}

/// The number that `text` starts with, and its length in bytes.
#[inline(always)]
pub(crate) fn scan(text: &[u8; WINDOW], mark: u8) -> Option<(f64, usize)> {
    let negative = text[0] == b'-';
    let start = usize::from(negative | (text[0] == b'+'));
    let stops = non_digits(text) & !(start as u64);
    let point = stops.trailing_zeros() as usize;
    if point > 20 {
        return None;
    }
    let whole = point - start;
    let mut mantissa = digits(text, start, whole, 0);
    let (mut end, mut fraction) = (point, 0);
    if text[point] == mark {
        end = (stops & (stops - 1)).trailing_zeros() as usize;
        fraction = end - point - 1;
    }
    if whole + fraction > 19 || end > 25 {
        // Leading zeros take no room in the mantissa.
        let zeros = (load(text, point + 1).trailing_zeros() / 8) as usize;
        if mantissa != 0 || whole > 1 || fraction > 19 + zeros || end > 25 {
            return None;
        }
    }
    mantissa = digits(text, point + 1, fraction, mantissa);
    if whole + fraction == 0 {
        return None;
    }
    let mut power = -(fraction as i32);
    if text[end] | 0x20 == b'e' {
        let sign = text[end + 1];
        end += 1 + usize::from((sign == b'-') | (sign == b'+'));
        let word = load(text, end);
        let n = count(word);
        if n == 0 || n == 8 {
            return None;
        }
        let exponent = append(0, word, n) as i32;
        power += if sign == b'-' { -exponent } else { exponent };
        end += n;
    }
    let magnitude = if whole + fraction <= 12 && (-19..=0).contains(&power) {
        mantissa as i64 as f64 / TENS[-power as usize] as f64
    } else {
        round(mantissa, power)?
    };
    Some((f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63), end))
}

/// The double nearest to `mantissa`·10^`power`, where 64 bits of the power decide it.
#[inline(always)]
fn round(mantissa: u64, power: i32) -> Option<f64> {
    if mantissa == 0 {
        return Some(0.0);
    }
    let &(scale, exponent) = POWERS.get((power + MAX_POWER) as usize)?;
    let zeros = mantissa.leading_zeros();
    // The true product lies in [high, high + 2), in units of 2^64.
    let high = ((u128::from(mantissa << zeros) * u128::from(scale)) >> 64) as u64;
    let dropped = 10 + (high >> 63) as u32;
    let half = 1 << (dropped - 1);
    if (high & (2 * half - 1)).wrapping_sub(half - 1) <= 1 {
        return None;
    }
    let rounded = ((high >> (dropped - 1)) + 1) >> 1;
    // The leading bit of `rounded`, and any carry out of it, add to the exponent field.
    let biased = exponent + 64 + dropped as i32 - zeros as i32 + 52 + 1022;
    Some(f64::from_bits(((biased as u64) << 52) + rounded))
}
