//! Ticks on round numbers.
//!
//! Plotters chooses the ticks. Its floating-point search loses ticks on very small or far-off
//! ranges, so the range is handed to it as whole multiples of a power of ten, which also makes
//! every label an exact decimal.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordi64;

use crate::range::Range;

/// Labels with more significant digits than this count from an offset.
const LABEL_DIGITS: u32 = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct Ticks {
    /// Values and their labels, in ascending order.
    pub at: Vec<(f64, String)>,
    /// What the labels leave out, to follow the axis's name.
    pub note: String,
}

/// About `most` round integers from `low` to `high`.
pub(crate) fn round_integers(low: i64, high: i64, most: usize) -> Vec<i64> {
    let mut integers = RangedCoordi64::from(low..high).key_points(most);
    integers.retain(|k| (low..=high).contains(k));
    integers
}

pub(crate) fn decimal_ticks(range: Range, most: usize) -> Ticks {
    let exponent = range.half_width().log10().floor() as i32 - 2;
    // Shifting the exponent in text works where the power of ten is not a double.
    let shifted = |value: f64| {
        let text = format!("{value:e}");
        let (digits, own) = text.split_once('e')?;
        format!("{digits}e{}", own.parse::<i32>().ok()? - exponent).parse::<f64>().ok()
    };
    let (Some(low), Some(high)) = (shifted(range.low), shifted(range.high)) else {
        return Ticks::default();
    };
    let multiples = round_integers(low.ceil() as i64, high.floor() as i64, most);
    let mut offset = 0;
    if let [first, second, ..] = multiples[..]
        && first.abs() / 10_i64.pow((second - first).ilog10()) >= 10_i64.pow(LABEL_DIGITS)
    {
        offset = multiples.iter().copied().max_by_key(|&k| zeros(k)).unwrap_or(first);
    }
    let relative: Vec<i64> = multiples.iter().map(|k| k - offset).collect();
    let values = multiples.iter().map(|k| format!("{k}e{exponent}").parse().unwrap_or(f64::NAN));
    let note = match (offset, decimals(&[offset.abs()], exponent).concat()) {
        (0, _) => String::new(),
        (1.., size) => format!("− {size}"),
        (_, size) => format!("+ {size}"),
    };
    Ticks { at: values.zip(decimals(&relative, exponent)).collect(), note }
}

/// The number of decimal zeros that end `k`.
fn zeros(k: i64) -> u32 {
    (1..=18).take_while(|&n| k % 10_i64.pow(n) == 0).count() as u32
}

/// Labels for `multiples` of `10^exponent`: plain unless scientific notation is much shorter.
fn decimals(multiples: &[i64], exponent: i32) -> Vec<String> {
    let shared = multiples.iter().map(|&k| zeros(k)).min().unwrap_or(0);
    let plain = |k: i64| {
        let (digits, exponent) = (k.abs() / 10_i64.pow(shared), exponent + shared as i32);
        let places = exponent.unsigned_abs() as usize;
        if exponent < 0 {
            let mut text = format!("{digits:0width$}", width = places + 1);
            text.insert(text.len() - places, '.');
            text
        } else {
            format!("{digits}{}", "0".repeat(if k == 0 { 0 } else { places }))
        }
    };
    let scientific = |k: i64| match k.abs().checked_ilog10() {
        None => "0".to_owned(),
        Some(power) => {
            let text = format!("{:e}", k.abs());
            format!("{}e{}", text.split('e').next().unwrap_or_default(), exponent + power as i32)
        }
    };
    let widest = |style: &dyn Fn(i64) -> String| multiples.iter().map(|&k| style(k).len()).max();
    let is_plain = widest(&plain) <= widest(&scientific).map(|width| (width + 2).max(7));
    let signed = |&k: &i64| {
        let text = if is_plain { plain(k) } else { scientific(k) };
        format!("{}{text}", if k < 0 { "-" } else { "" }).replace('-', "−")
    };
    multiples.iter().map(signed).collect()
}
