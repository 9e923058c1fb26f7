//! The rows that a fit keeps for its plot.
//!
//! Reading every row again would cost nearly as much as the fit. So one row is drawn at random from
//! each of [`SAMPLED`] equal stretches, which no period in the data can line up with. The fit knows
//! the range of y, and so whether that sample missed a spike. Only then, or for a robust fit, is y
//! read again, for the lowest and highest row of each stretch.

use truefit::Fit;

use crate::rows::Rows;

/// Up to this many rows are all kept, and more are sampled down to it.
const SAMPLED: usize = 1000;

/// The share of its own range by which the sample may fall short of either end of y. Under normal
/// noise, it falls short by about a third at ten million rows.
const SHORTFALL: f64 = 0.5;

/// Points to draw. The default leaves them to [`Fit::rows`].
#[derive(Default)]
pub(crate) struct Scatter {
    /// The row of each point, or nothing if they are all the rows.
    pub(crate) rows: Vec<usize>,
    /// Every x, then every y, then every weight or sigma if there are any.
    pub(crate) values: Vec<f64>,
    pub(crate) columns: usize,
}

impl Scatter {
    #[inline]
    pub(crate) fn of(data: &Rows, fit: &Fit) -> Self {
        if data.x.len() <= SAMPLED {
            // The library keeps so few itself, but a robust fit's with the weights of its last round.
            return fit.robustness().map_or_else(Self::default, |_| Self::at(data, Vec::new()));
        }
        let sample = Self::at(data, sampled_rows(data.x.len()));
        if fit.robustness().is_none() && sample.shows(fit.y_range()) {
            return sample;
        }
        let mut rows = sample.rows;
        rows.extend(extreme_rows(data));
        rows.extend(fit.robustness().iter().flat_map(|robust| &robust.outliers));
        rows.sort_unstable();
        rows.dedup();
        Self::at(data, rows)
    }

    #[inline]
    fn at(data: &Rows, rows: Vec<usize>) -> Self {
        let columns = 2 + usize::from(data.weights.is_some());
        let count = if rows.is_empty() { data.x.len() } else { rows.len() };
        let mut values = Vec::with_capacity(columns * count);
        for column in [&data.x, &data.y].into_iter().chain(&data.weights) {
            if rows.is_empty() {
                column.append_to(&mut values);
            } else {
                values.extend(rows.iter().map(|&row| column.at(row)));
            }
        }
        Self { rows, values, columns }
    }

    /// Whether this sample comes near both ends of y.
    fn shows(&self, [bottom, top]: [f64; 2]) -> bool {
        let (mut low, mut high) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
        for lanes in self.values[SAMPLED..2 * SAMPLED].as_chunks::<8>().0 {
            for (lane, &y) in lanes.iter().enumerate() {
                low[lane] = if y < low[lane] { y } else { low[lane] };
                high[lane] = if y > high[lane] { y } else { high[lane] };
            }
        }
        let low = low.into_iter().fold(f64::INFINITY, f64::min);
        let high = high.into_iter().fold(f64::NEG_INFINITY, f64::max);
        (low - bottom).max(top - high) <= SHORTFALL * (high - low)
    }
}

/// The first row of a stretch, among `len` rows.
fn start(stretch: usize, len: usize) -> usize {
    (stretch as u64 * len as u64 / SAMPLED as u64) as usize
}

fn sampled_rows(len: usize) -> Vec<usize> {
    /// Fractions of 2^32, from Knuth's linear congruential generator.
    static DRAWS: [u32; SAMPLED] = {
        let (mut draws, mut state, mut at) = ([0; SAMPLED], 0u64, 0);
        while at < SAMPLED {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            draws[at] = (state >> 32) as u32;
            at += 1;
        }
        draws
    };
    let mut first = 0;
    let row = |(stretch, &draw): (usize, &u32)| {
        let end = start(stretch + 1, len);
        let row = first + (((end - first) as u128 * u128::from(draw)) >> 32) as usize;
        first = end;
        row
    };
    DRAWS.iter().enumerate().map(row).collect()
}

/// The rows with the lowest and the highest y of each stretch, among those that were fitted.
fn extreme_rows(data: &Rows) -> Vec<usize> {
    const BLOCK: usize = 1024;
    let (len, read, mut block) = (data.y.len(), data.y.reader(), [0.0; BLOCK]);
    let is_used = |row: usize| {
        !data.x.at(row).is_nan() && data.weights.as_ref().is_none_or(|each| each.at(row) > 0.0)
    };
    let mut rows = Vec::with_capacity(2 * SAMPLED);
    for stretch in 0..SAMPLED {
        let (mut low, mut high) = ((f64::INFINITY, None), (f64::NEG_INFINITY, None));
        let end = start(stretch + 1, len);
        for first in (start(stretch, len)..end).step_by(BLOCK) {
            let block = &mut block[..BLOCK.min(end - first)];
            read(first, block);
            for (row, &y) in (first..).zip(&*block) {
                if y < low.0 && is_used(row) {
                    low = (y, Some(row));
                }
                if y > high.0 && is_used(row) {
                    high = (y, Some(row));
                }
            }
        }
        rows.extend(low.1.into_iter().chain(high.1));
    }
    rows
}
