//! The few rows that a fit keeps, on which its assumptions can be checked later.
//!
//! Up to [`WHOLE`] rows are kept whole. Of more there are two samples: rows spread through the
//! data, which show its wide shape, and the rows of lowest x, which are true neighbours in x
//! however the data is ordered. Rows in memory are drawn by their places, which costs least. Rows
//! that come in pieces are drawn by a hash of their values, so that order and threads change nothing.

use serde::{Deserialize, Serialize};

use crate::arithmetic::simd::vectorised;
use crate::column::{Block, Columns, Weighting};

/// The most rows that are kept whole, and the largest spread sample.
const WHOLE: usize = 1024;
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

    /// How many rows have the x of another before them.
    fn repeats(&self) -> usize {
        let x = self.block().x;
        if x.is_sorted_by(|a, b| a < b) {
            return 0;
        }
        let bits = x.iter().filter(|x| !x.is_nan()).map(|x| (x + 0.0).to_bits());
        let mut seen = foldhash::HashSet::with_capacity_and_hasher(x.len(), Default::default());
        bits.filter(|&bits| !seen.insert(bits)).count()
    }
}

/// What a fit keeps of its rows. The default is nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub(crate) spread: Kept,
    /// Absent if `spread` is all the rows.
    pub(crate) lowest: Option<Box<Kept>>,
}

impl Sample {
    /// What can be drawn from rows in memory by their places, and what is left for their reading.
    #[inline]
    pub(crate) fn draw(columns: &Columns) -> (Self, Option<Box<Sampler>>) {
        if columns.len() > WHOLE {
            return Self::draw_some(columns);
        }
        let mut values = Vec::with_capacity(Kept::width(columns.weighting) * columns.len());
        for column in [Some(&columns.x), Some(&columns.y), columns.weights.as_ref()] {
            column.inspect(|column| column.append_to(&mut values));
        }
        (Self { spread: Kept { values, weighting: columns.weighting }, lowest: None }, None)
    }

    fn draw_some(columns: &Columns) -> (Self, Option<Box<Sampler>>) {
        let (length, weighting) = (columns.len(), columns.weighting);
        let count = (length / 128).clamp(FEWEST, WHOLE);
        // A place at random within each stretch keeps a period in the data from matching the sample's.
        let stretch = length as f64 / count as f64;
        let place = |k: usize| ((k as f64 + hashed(k as f64, 1.0) - 1.0) * stretch) as usize;
        let places: Vec<usize> = (0..count).map(|k| place(k).min(length - 1)).collect();
        let mut values = Vec::with_capacity(Kept::width(weighting) * count);
        for column in [Some(&columns.x), Some(&columns.y), columns.weights.as_ref()] {
            column.inspect(|column| values.extend(places.iter().map(|&row| column.get(row))));
        }
        // A limit that about the wanted number of rows are below spares the reading most of its work.
        let wanted = count.min(NEIGHBOURS);
        let mut x: Vec<f64> = values[..count].iter().map(|x| x.min(f64::MAX)).collect();
        let rank = (wanted * count / length).max(4);
        let limit = *x.select_nth_unstable_by(rank, f64::total_cmp).1;
        let sampler = Sampler { spread: None, lowest: Least { wanted, limit, rows: Vec::new() } };
        (Self { spread: Kept { values, weighting }, lowest: None }, Some(Box::new(sampler)))
    }

    /// Adds what the reading gathered.
    pub(crate) fn complete(&mut self, sampler: Sampler, weighting: Weighting) {
        if let Some(spread) = sampler.spread {
            let is_whole = spread.limit == f64::MAX && spread.rows.len() <= WHOLE;
            let mut rows = spread.finish();
            if !is_whole {
                // Equal rows have one hash, and so are drawn together.
                rows.dedup();
            }
            self.spread = Kept::of(&rows, weighting);
            if is_whole {
                return;
            }
        }
        self.lowest = Some(Box::new(Kept::of(&sampler.lowest.finish(), weighting)));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.spread.values.is_empty() && self.lowest.is_none()
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.lowest.is_none()
    }

    /// Whether x repeats: at all among rows that are kept whole, and else in one row of 16.
    pub(crate) fn has_ties(&self) -> bool {
        let is_tied = |kept: &Kept| 16 * kept.repeats() >= kept.len();
        match &self.lowest {
            None => self.spread.repeats() > 0,
            Some(lowest) => is_tied(lowest) || is_tied(&self.spread),
        }
    }
}

/// Gathers a [`Sample`] during a reading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sampler {
    /// By hash; absent if the spread sample was drawn by place.
    spread: Option<Least>,
    /// By x.
    lowest: Least,
}

impl Sampler {
    pub(crate) fn by_value() -> Box<Self> {
        let least = |wanted| Least { wanted, limit: f64::MAX, rows: Vec::new() };
        Box::new(Self { spread: Some(least(WHOLE)), lowest: least(NEIGHBOURS) })
    }

    /// Takes in a block whose lowest x is `least_x`.
    pub(super) fn update(&mut self, block: &Block, least_x: f64) {
        if least_x < self.lowest.limit {
            self.lowest.update(block, |x, _| x);
        }
        if let Some(spread) = &mut self.spread {
            spread.update(block, hashed);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.lowest.merge(other.lowest);
        if let (Some(ours), Some(theirs)) = (&mut self.spread, other.spread) {
            ours.merge(theirs);
        }
    }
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
    fn update(&mut self, block: &Block, key: impl Fn(f64, f64) -> f64) {
        let (stretches, is_falling) =
            (block.x.len().div_ceil(STRETCH), block.x.first() > block.x.last());
        vectorised!(_simd => for index in 0..stretches {
            // Starting where x is lowest, the limit soon excludes the rest.
            let start = STRETCH * if is_falling { stretches - 1 - index } else { index };
            let (x, y) = (&block.x[start..], &block.y[start..]);
            let mut below = match x.first_chunk::<STRETCH>().zip(y.first_chunk::<STRETCH>()) {
                Some((x, y)) => self.below(x, y, &key),
                None => self.below(x, y, &key),
            };
            while below != 0 {
                let row = block.row(start + below.trailing_zeros() as usize);
                self.rows.extend(row.map(|row| (key(row[0], row[1]), row)));
                below &= below - 1;
            }
            if self.rows.len() > self.wanted + self.wanted / 2 {
                self.trim();
            }
        });
    }

    /// A bit for each row of a stretch whose key is below the limit.
    #[inline(always)]
    fn below(&self, x: &[f64], y: &[f64], key: impl Fn(f64, f64) -> f64) -> u64 {
        let mut bits = 0;
        for (place, (&x, &y)) in x.iter().zip(y).enumerate() {
            bits |= u64::from(key(x, y) < self.limit) << place;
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

    /// The rows. Those drawn by hash are in an order that their values decide.
    fn finish(mut self) -> Vec<Row> {
        self.trim();
        if self.wanted == WHOLE {
            self.rows.sort_unstable_by(|a, b| a.partial_cmp(b).expect("no kept row has a NaN"));
        }
        self.rows.into_iter().map(|(_, row)| row).collect()
    }
}
