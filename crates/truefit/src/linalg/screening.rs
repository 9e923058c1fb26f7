//! Looking over a regression's columns before they are summed.

use crate::error::{Error, Result};

/// The rows that hold NaN, in ascending order, once lengths and infinities have been checked.
pub(super) fn incomplete_rows(
    predictors: &[&[f64]],
    y: Option<&[f64]>,
    rows: usize,
) -> Result<Vec<usize>> {
    let named = predictors.iter().map(|&values| ("a predictor", values)).chain(y.map(|y| ("y", y)));
    let (mut incomplete, mut infinite) = (Vec::new(), None);
    for (name, values) in named {
        Error::check_length(name, rows, values.len())?;
        if values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            continue;
        }
        incomplete.resize(rows, false);
        for (row, value) in values.iter().enumerate() {
            incomplete[row] |= value.is_nan();
            if value.is_infinite() && infinite.is_none_or(|(_, earliest)| row < earliest) {
                infinite = Some((name, row));
            }
        }
    }
    match infinite {
        Some((name, row)) => Err(Error::Infinite { name, row }),
        None => Ok((0..incomplete.len()).filter(|&row| incomplete[row]).collect()),
    }
}

/// The first value that is used, if subtracting it from every other is exact (Sterbenz), or else 0.
pub(super) fn exact_shift(values: &[f64], skipped: &[usize]) -> f64 {
    let mut skipped = skipped.iter().peekable();
    let mut used = values.iter().enumerate().filter(|(row, _)| skipped.next_if_eq(&row).is_none());
    let first = used.next().map_or(0.0, |(_, &value)| value);
    let is_near = |value: f64| (value - first).abs() <= value.abs().min(first.abs());
    if used.all(|(_, &value)| is_near(value)) { first } else { 0.0 }
}
