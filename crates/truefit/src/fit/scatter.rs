//! The rows that stand for a fit's data in a plot.

use super::Fit;
use crate::data::{Column, Columns, Weighting};
use crate::error::Result;
use crate::numeric::Lanes;
use crate::sums::spread_rows;

/// Up to this many rows are all shown, and more are sampled down to it.
const SHOWN: usize = 1000;

/// The share of its own range by which the sample may fall short of either end of y. Under normal
/// noise, it falls short by about a third at ten million rows.
const SHORTFALL: f64 = 0.5;

impl Fit {
    /// Which rows of the columns that were fitted to draw, ascending: all of 1000, or a sample.
    ///
    /// The fit knows the range of y, and so whether a sample has missed a spike. Only then, or for a
    /// robust fit, is y read again, to add the outliers and the extremes of 1000 stretches.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn rows_to_draw(
        &self,
        x: Column,
        y: Column,
        weights: Option<Column>,
    ) -> Result<Vec<usize>> {
        let weighting = weights.map_or(Weighting::Equal, |_| Weighting::Relative);
        let (columns, length) = (Columns::new(x, y, weights, weighting)?, y.len());
        if length <= SHOWN {
            return Ok((0..length).collect());
        }
        let mut rows = spread_rows(length, SHOWN);
        let widen = |[low, high]: [f64; 2], y: f64| [y.smaller(low), y.larger(high)];
        let [low, high] = rows.iter().map(|&row| y.get(row)).fold([f64::MAX, f64::MIN], widen);
        let shortfall = (low - self.y_range[0]).max(self.y_range[1] - high);
        if self.robustness().is_some() || shortfall > SHORTFALL * (high - low) {
            let start = |stretch: usize| (stretch as u64 * length as u64 / SHOWN as u64) as usize;
            rows.extend(
                (0..SHOWN)
                    .flat_map(|stretch| extreme_rows(&columns, start(stretch), start(stretch + 1))),
            );
            rows.extend(self.robustness().iter().flat_map(|robust| &robust.outliers));
            rows.sort_unstable();
        }
        rows.dedup();
        Ok(rows)
    }
}

/// The rows with the lowest and the highest y from `start` to `end`, among those that were fitted.
fn extreme_rows(
    columns: &Columns,
    start: usize,
    end: usize,
) -> impl Iterator<Item = usize> + use<> {
    const BLOCK: usize = 1024;
    let (mut low, mut high, mut scratch) =
        ((f64::INFINITY, None), (f64::NEG_INFINITY, None), Vec::new());
    let is_used =
        |row| !columns.x.get(row).is_nan() && columns.weights.is_none_or(|it| it.get(row) > 0.0);
    for first in (start..end).step_by(BLOCK) {
        for (row, &y) in (first..).zip(columns.y.read(first..end.min(first + BLOCK), &mut scratch))
        {
            if y < low.0 && is_used(row) {
                low = (y, Some(row));
            }
            if y > high.0 && is_used(row) {
                high = (y, Some(row));
            }
        }
    }
    low.1.into_iter().chain(high.1)
}
