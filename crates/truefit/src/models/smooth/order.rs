//! Putting rows in order of x.

use crate::error::{Error, Result};
use crate::numeric::simd::vectorised;
use crate::numeric::threads;

/// The rows that have both an x and a y, by ascending x. Ties keep the order of the input.
pub(crate) struct Ascending {
    pub(crate) x: Vec<f64>,
    pub(crate) y: Vec<f64>,
    /// The row of the input behind each entry, unless every row kept its place.
    rows: Option<Vec<usize>>,
}

impl Ascending {
    pub(crate) fn new(x: &[f64], y: &[f64]) -> Result<Self> {
        Error::check_length("y", x.len(), y.len())?;
        let ends_are_finite = x.first().into_iter().chain(x.last()).all(|x| x.is_finite());
        let rows = if vectorised!(_simd => all_neighbours(x, |a, b| a <= b) && all_finite(y))
            && ends_are_finite
        {
            None
        } else {
            check_no_infinity("x", x)?;
            check_no_infinity("y", y)?;
            Some(sorted_rows(x, |row| !y[row].is_nan()))
        };
        let pick = |values: &[f64]| match &rows {
            None => values.to_vec(),
            Some(rows) => rows.iter().map(|&row| values[row]).collect(),
        };
        // Most of a copy's time goes on page faults, which threads can take side by side.
        let mut columns = [Vec::new(), Vec::new()];
        let tasks = columns.iter_mut().zip([x, y]);
        threads::for_each(
            threads::worthwhile(x.len() as f64).min(2),
            tasks,
            |(column, values)| {
                *column = pick(values);
                Ok(())
            },
        )?;
        let (skipped, [x, y]) = (x.len() as u64, columns);
        if x.is_empty() {
            return Err(Error::NoRows { skipped });
        }
        Ok(Self { x, y, rows })
    }

    pub(crate) fn row(&self, entry: usize) -> usize {
        self.rows.as_ref().map_or(entry, |rows| rows[entry])
    }
}

/// The rows that `keep` accepts and whose x is not NaN, by ascending x and then by row.
pub(super) fn sorted_rows(x: &[f64], keep: impl Fn(usize) -> bool) -> Vec<usize> {
    // Integers that order as (x, row) does sort twice as fast as pairs. Adding 0 turns -0 into 0.
    let key = |row: usize| {
        let bits = (x[row] + 0.0).to_bits();
        let ordered = if x[row] < 0.0 { !bits } else { bits | 1 << 63 };
        u128::from(ordered) << 64 | row as u128
    };
    let mut keys = Vec::with_capacity(x.len());
    keys.extend((0..x.len()).filter(|&row| !x[row].is_nan() && keep(row)).map(key));
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u64 as usize).collect()
}

/// Whether `holds` for each value and the next. It has no early exit, so that it vectorises.
#[inline(always)]
pub(crate) fn all_neighbours(values: &[f64], holds: impl Fn(f64, f64) -> bool) -> bool {
    let pairs = values.iter().zip(values.get(1..).unwrap_or_default());
    pairs.fold(true, |all, (&a, &b)| all & holds(a, b))
}

#[inline(always)]
pub(crate) fn all_finite(values: &[f64]) -> bool {
    values.iter().fold(true, |all, value| all & (value.abs() < f64::INFINITY))
}

pub(super) fn check_no_infinity(name: &'static str, values: &[f64]) -> Result<()> {
    match values.iter().position(|value| value.is_infinite()) {
        Some(row) => Err(Error::Infinite { name, row }),
        None => Ok(()),
    }
}

/// The lowest and the highest of the `values` that are not NaN.
#[inline(always)]
pub(crate) fn extremes(values: &[f64]) -> [f64; 2] {
    const WIDTH: usize = 16;
    let (mut lows, mut highs) = ([f64::INFINITY; WIDTH], [f64::NEG_INFINITY; WIDTH]);
    let (groups, rest) = values.as_chunks::<WIDTH>();
    let (mut low, mut high) = (lows[0], highs[0]);
    for group in groups {
        for lane in 0..WIDTH {
            lows[lane] = if group[lane] < lows[lane] { group[lane] } else { lows[lane] };
            highs[lane] = if group[lane] > highs[lane] { group[lane] } else { highs[lane] };
        }
    }
    for &value in lows.iter().chain(rest) {
        low = if value < low { value } else { low };
    }
    for &value in highs.iter().chain(rest) {
        high = if value > high { value } else { high };
    }
    [low, high]
}
