//! The few rows that a fit keeps, on which its assumptions can be checked later.
//!
//! A few rows are kept whole. Of more there are two samples: rows spread through the data, which show
//! its wide shape, and all the rows in a narrow stretch of x, which are true neighbours however the
//! data is ordered. Rows in memory are drawn by their places, which costs least, and the stretch is
//! at their median x. Rows that come in pieces are drawn by a hash of their values, and the stretch
//! is at the lowest x, so that order and threads change nothing.
//!
//! A plain fit pays for this, so whatever can wait for the checks does.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Block, Columns, Weighting};
use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, Vector};

/// The most rows that are kept whole, and the largest spread sample.
const WHOLE: usize = 1024;
/// Up to so many rows in memory cost less to copy than to sample.
const COPIED: usize = 16384;
/// The fewest rows in either sample, and the most neighbours.
const FEWEST: usize = 128;
const NEIGHBOURS: usize = 256;

/// Rows that are tested against a limit at once.
const STRETCH: usize = 64;

/// The x, y and weight column's value.
type Row = [f64; 3];

/// Some rows, column after column.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kept {
    values: Vec<f64>,
    weighting: Weighting,
}

impl Kept {
    fn width(weighting: Weighting) -> usize {
        if weighting == Weighting::Equal { 2 } else { 3 }
    }

    fn of(rows: &[Row], weighting: Weighting) -> Self {
        let mut values = Vec::with_capacity(Self::width(weighting) * rows.len());
        (0..Self::width(weighting)).for_each(|at| values.extend(rows.iter().map(|row| row[at])));
        Self { values, weighting }
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len() / Self::width(self.weighting)
    }

    pub(crate) fn block(&self) -> Block<'_> {
        let (x, rest) = self.values.split_at(self.len());
        let (y, weights) = rest.split_at(self.len());
        Block { x, y, weights, weighting: self.weighting }
    }

    /// The usable ones of the rows at `places`, in order of x.
    pub(crate) fn sorted(&self, places: impl Iterator<Item = usize>) -> Self {
        let block = self.block();
        let mut rows: Vec<Row> = places.filter_map(|row| block.row(row)).collect();
        rows.sort_unstable_by(|a, b| a[0].total_cmp(&b[0]));
        Self::of(&rows, self.weighting)
    }

    pub(crate) fn in_order(&self) -> Self {
        self.sorted(0..self.len())
    }

    /// Whether at least `count` rows have the x of another before them.
    fn has_repeats(&self, count: usize) -> bool {
        let (x, mut seen) = (self.block().x, [0u64; 1024]);
        // A bit for each hash leaves few rows to be searched for.
        let repeats = x.iter().enumerate().filter(|&(row, value)| {
            let hash = hashed(value + 0.0, 0.0).to_bits() as usize >> 16;
            let (word, bit) = (&mut seen[hash >> 6 & 1023], 1 << (hash & 63));
            std::mem::replace(word, *word | bit) & bit != 0 && x[..row].contains(value)
        });
        repeats.take(count).count() == count
    }
}

/// What a fit keeps of its rows. The default is nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub(crate) spread: Kept,
    /// Absent if `spread` is all the rows.
    near: Option<Box<Least>>,
}

impl Sample {
    /// What can be drawn from rows in memory by their places, and what is left for their reading.
    /// A sample that is `used` at once is kept small.
    #[inline]
    pub(crate) fn draw(columns: &Columns, used: bool) -> (Self, Option<Box<Sampler>>) {
        if columns.len() > if used { WHOLE } else { COPIED } {
            return Self::draw_some(columns);
        }
        let mut values = Vec::with_capacity(Kept::width(columns.weighting) * columns.len());
        for column in [Some(&columns.x), Some(&columns.y), columns.weights.as_ref()] {
            column.inspect(|column| column.append_to(&mut values));
        }
        (Self { spread: Kept { values, weighting: columns.weighting }, near: None }, None)
    }

    fn draw_some(columns: &Columns) -> (Self, Option<Box<Sampler>>) {
        let (length, weighting) = (columns.len(), columns.weighting);
        let count = (length / 1024).clamp(FEWEST, WHOLE);
        let (stretch, places) = (length as f64 / count as f64, spread_rows(length, count));
        let mut values = Vec::with_capacity(Kept::width(weighting) * count);
        for column in [Some(&columns.x), Some(&columns.y), columns.weights.as_ref()] {
            column.inspect(|column| values.extend(places.iter().map(|&row| column.get(row))));
        }
        // The density about the median gives a limit that about the wanted rows are within, which
        // spares the reading nearly all its work.
        let (wanted, side) = ((length / 128).clamp(FEWEST, NEIGHBOURS), count / 8);
        let mut x = Vec::from_iter(values[..count].iter().map(|x| x.min(f64::MAX)));
        let order = |a: &f64, b: &f64| a.total_cmp(b);
        let (below, &mut middle, above) = x.select_nth_unstable_by(count / 2, order);
        let before = *below.select_nth_unstable_by(below.len() - side, order).1;
        let reach =
            (middle - before).min(*above.select_nth_unstable_by(side - 1, order).1 - middle);
        let limit = reach * (0.75 * wanted as f64 / (side as f64 * stretch));
        let near = Least { wanted, limit, rows: Vec::new() };
        let sampler = Sampler { spread: None, middle: Some(middle), near };
        (Self { spread: Kept { values, weighting }, near: None }, Some(Box::new(sampler)))
    }

    /// Adds what the reading gathered.
    pub(crate) fn complete(&mut self, sampler: Sampler, weighting: Weighting) {
        if let Some(spread) = sampler.spread {
            let is_whole = spread.limit == f64::MAX && spread.rows.len() <= WHOLE;
            let mut rows = spread.finish();
            rows.sort_unstable_by(|a, b| a.partial_cmp(b).expect("no kept row has a NaN"));
            if !is_whole {
                // Equal rows have one hash, and so are drawn together.
                rows.dedup();
            }
            self.spread = Kept::of(&rows, weighting);
            if is_whole {
                return;
            }
        }
        self.near = Some(Box::new(sampler.near));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spread.values.is_empty() && self.near.is_none()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.near.is_none()
    }

    /// The rows that are neighbours in x, unless `spread` is all the rows.
    pub(crate) fn near(&self) -> Option<Kept> {
        Some(Kept::of(&self.near.clone()?.finish(), self.spread.weighting))
    }

    /// Whether x repeats: at all among rows that are kept whole, and else in one row of 16.
    pub(crate) fn has_ties(&self) -> bool {
        let is_tied = |kept: &Kept| kept.has_repeats(kept.len().div_ceil(16));
        match &self.near() {
            None => self.spread.has_repeats(1),
            Some(near) => is_tied(near) || is_tied(&self.spread),
        }
    }
}

/// Gathers a [`Sample`] during a reading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sampler {
    /// By hash; absent if the spread sample was drawn by place.
    spread: Option<Least>,
    /// By their distance from the `middle`, or without one by x.
    near: Least,
    middle: Option<f64>,
}

impl Sampler {
    pub(crate) fn by_value() -> Box<Self> {
        let least = |wanted| Least { wanted, limit: f64::MAX, rows: Vec::new() };
        Box::new(Self { spread: Some(least(WHOLE)), near: least(NEIGHBOURS), middle: None })
    }

    /// Takes in a block whose x are from `low` to `high`.
    pub(super) fn update(&mut self, block: &Block, [low, high]: [f64; 2]) {
        let middle = self.middle;
        let nearest = middle.map_or(low, |middle| (low - middle).max(middle - high));
        if nearest < self.near.limit {
            self.near.update(block, block.x, middle);
        }
        if let Some(spread) = &mut self.spread {
            let mut hashes = vec![0.0; block.x.len()];
            vectorised!(_simd => for ((hash, &x), &y) in hashes.iter_mut().zip(block.x).zip(block.y) {
                *hash = hashed(x, y);
            });
            spread.update(block, &hashes, None);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.near.merge(other.near);
        if let (Some(ours), Some(theirs)) = (&mut self.spread, other.spread) {
            ours.merge(theirs);
        }
    }
}

/// One row from each of `count` equal stretches, at random, so that no period in the data lines up.
pub(crate) fn spread_rows(length: usize, count: usize) -> Vec<usize> {
    let (stretch, mut rows) = (length as f64 / count as f64, vec![0; count]);
    vectorised!(_simd => for (row, k) in rows.iter_mut().zip(0..count as i32) {
        let (start, end) = ((f64::from(k) * stretch).floor(), (f64::from(k + 1) * stretch).floor());
        *row = ((start + (hashed(k.into(), 1.0) - 1.0) * (end - start)) as usize).min(length - 1);
    });
    rows
}

/// A number from 1 to 2 that is as good as random, and the same for the same row.
#[inline(always)]
fn hashed(x: f64, y: f64) -> f64 {
    let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    f64::from_bits(mix(mix(x.to_bits()) ^ y.to_bits().rotate_left(17)) >> 12 | 1f64.to_bits())
}

/// The `wanted` rows of least key, less any whose key equals that of a row left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Least {
    wanted: usize,
    /// Every row so far whose key is below this is held, and no other.
    limit: f64,
    rows: Vec<(f64, Row)>,
}

impl Least {
    /// A row's key is its entry of `values`, or the distance of that from a `middle`.
    fn update(&mut self, block: &Block, values: &[f64], middle: Option<f64>) {
        self.rows.reserve(values.len().min(2 * NEIGHBOURS).saturating_sub(self.rows.len()));
        let (stretches, is_falling) =
            (values.len().div_ceil(STRETCH), values.first() > values.last());
        vectorised!(simd => for index in 0..stretches {
            // Starting where the values are least, the limit soon excludes the rest.
            let start = STRETCH * if is_falling { stretches - 1 - index } else { index };
            let mut below = match values[start..].first_chunk() {
                Some(stretch) => self.below(simd, stretch, middle),
                None => (1 << (values.len() - start)) - 1,
            };
            while below != 0 {
                let row = start + below.trailing_zeros() as usize;
                let key = middle.map_or(values[row], |middle| (values[row] - middle).abs());
                if let Some(row) = block.row(row).filter(|_| key < self.limit) {
                    self.rows.push((key, row));
                }
                below &= below - 1;
            }
            if self.rows.len() > self.wanted + 2 * NEIGHBOURS {
                self.trim();
            }
        });
    }

    /// A bit for each row of a stretch whose key is below the limit.
    #[inline(always)]
    fn below<S: Simd>(&self, simd: S, values: &[f64; STRETCH], middle: Option<f64>) -> u64 {
        let (limit, mut bits) = (Vector::splat(simd, self.limit), 0);
        for index in 0..STRETCH / Vector::<S>::LEN {
            let mut keys = Vector::load(simd, &values[index * Vector::<S>::LEN..]);
            if let Some(middle) = middle {
                keys = (keys - keys.filled(middle)).abs();
            }
            bits |= keys.0.simd_lt(limit.0).to_bitmask() << (index * Vector::<S>::LEN);
        }
        bits
    }

    #[inline(never)]
    fn trim(&mut self) {
        if self.rows.len() > self.wanted {
            let (_, (key, _), _) =
                self.rows.select_nth_unstable_by(self.wanted, |a, b| a.0.total_cmp(&b.0));
            self.limit = self.limit.min(*key);
        }
        self.rows.retain(|(key, _)| *key < self.limit);
    }

    fn merge(&mut self, other: Self) {
        self.limit = self.limit.min(other.limit);
        self.rows.extend(other.rows);
        self.trim();
    }

    fn finish(mut self) -> Vec<Row> {
        self.trim();
        self.rows.into_iter().map(|(_, row)| row).collect()
    }
}
