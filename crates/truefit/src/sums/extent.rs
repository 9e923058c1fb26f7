//! The first look at a block: which rows count, whether any is invalid, and how far they reach.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Block, Weighting};
use crate::error::{Error, Result};
use crate::numeric::simd::vectorised;
use crate::numeric::{Lanes, Scaled, Vector};

/// Counts, and the lowest and highest of each column over the rows that count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(crate) rows: u64,
    /// Rows with a missing value or zero weight.
    pub(crate) skipped: u64,
    pub(crate) x: [f64; 2],
    pub(crate) y: [f64; 2],
    /// Of the weight column as given; 1 without one.
    pub(crate) weights: [f64; 2],
    /// The sum of the logarithms of the weight column.
    pub(crate) log_sum: f64,
}

impl Extent {
    /// Scans a block.
    ///
    /// # Errors
    /// For the first row that has no NaN and holds an infinity or an impossible weight.
    pub(crate) fn of(block: &Block) -> Result<Self> {
        vectorised!(simd => Self::scan(simd, block)).ok_or_else(|| first_fault(block))
    }

    #[inline(always)]
    fn scan<S: Simd>(simd: S, block: &Block) -> Option<Self> {
        let weighted = block.weighting != Weighting::Equal;
        let length = block.x.len();
        if length == 0 {
            return Some(Self::default());
        }
        let mut ranges = if weighted {
            scan_whole::<S, true>(simd, block)
        } else {
            scan_whole::<S, false>(simd, block)
        };
        let mut rows = length;
        if !(ranges.poison.sum().is_finite() && ranges.weights[0].0.reduce_min() > 0.0) {
            ranges = Ranges::new(Vector::splat(simd, 0.0));
            for start in (0..length).step_by(Vector::<S>::LEN) {
                ranges.take_if_present(load_rows(simd, block, start, weighted), block.weighting);
            }
            if ranges.poison.sum() != 0.0 {
                return None;
            }
            rows = ranges.rows.sum() as usize;
        }
        let skipped = (length - rows) as u64;
        if rows == 0 {
            return Some(Self { skipped, ..Self::default() });
        }
        let weights = if weighted { across_lanes(ranges.weights) } else { [1.0; 2] };
        let log_sum = if weighted { log_sum(simd, block, weights[0]) } else { 0.0 };
        Some(Self {
            rows: rows as u64,
            skipped,
            x: across_lanes(ranges.x),
            y: across_lanes(ranges.y),
            weights,
            log_sum,
        })
    }

    #[inline]
    pub(crate) fn merge(&mut self, other: &Self) {
        let skipped = self.skipped.saturating_add(other.skipped);
        if self.rows == 0 {
            *self = *other;
        } else if other.rows > 0 {
            self.rows = self.rows.saturating_add(other.rows);
            self.x = union(self.x, other.x);
            self.y = union(self.y, other.y);
            self.weights = union(self.weights, other.weights);
            self.log_sum += other.log_sum;
        }
        self.skipped = skipped;
    }

    /// Whether another reading found the same rows, as far as an extent can tell.
    pub(crate) fn matches(&self, other: &Self) -> bool {
        (self.rows, self.x, self.y, self.weights) == (other.rows, other.x, other.y, other.weights)
    }

    /// Of x, y and the weight column.
    #[inline(always)]
    pub(crate) fn ranges(&self) -> [[f64; 2]; 3] {
        [self.x, self.y, self.weights]
    }

    /// The largest magnitude of x.
    #[inline(always)]
    pub(crate) fn x_reach(&self) -> f64 {
        largest(self.x)
    }

    /// The largest magnitude of y.
    pub(crate) fn y_reach(&self) -> f64 {
        largest(self.y)
    }

    /// The [`span`] of y, also where it is too wide for a double.
    #[inline]
    pub(crate) fn y_scale(&self) -> Scaled {
        let [low, high] = self.y;
        match span(self.y) {
            f64::INFINITY => Scaled::new(0.5 * high - 0.5 * low, 1),
            range => range.into(),
        }
    }

    /// The least weight of a squared residual.
    pub(crate) fn least_weight(&self, weighting: Weighting) -> Scaled {
        let [low, high] = self.weights.map(Scaled::from);
        match weighting {
            Weighting::Equal | Weighting::Relative => low,
            Weighting::Root => low * low,
            Weighting::Sigma => Scaled::from(1.0) / (high * high),
        }
    }
}

/// The smallest range that holds both.
#[inline(always)]
pub(crate) fn union(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].smaller(b[0]), a[1].larger(b[1])]
}

/// The largest magnitude in a range.
#[inline(always)]
pub(crate) fn largest<V: Lanes>([low, high]: [V; 2]) -> V {
    high.larger(-low)
}

/// The width of a range, or its magnitude if it has none, or the least double if that is zero.
#[inline(always)]
pub(crate) fn span<V: Lanes>([low, high]: [V; 2]) -> V {
    low.if_equal(high, high.abs().larger(high.filled(f64::from_bits(1))), high - low)
}

/// The lowest and highest values that each lane has met.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ranges<V> {
    pub(crate) x: [V; 2],
    pub(crate) y: [V; 2],
    pub(crate) weights: [V; 2],
    /// The rows that [`Ranges::take_if_present`] kept.
    pub(crate) rows: V,
    /// NaN once an invalid row has been met.
    pub(crate) poison: V,
}

impl<V: Lanes> Ranges<V> {
    #[inline(always)]
    pub(crate) fn new(like: V) -> Self {
        let empty = [like.filled(f64::INFINITY), like.filled(f64::NEG_INFINITY)];
        Self {
            x: empty,
            y: empty,
            weights: empty,
            rows: like.filled(0.0),
            poison: like.filled(0.0),
        }
    }

    /// Takes in x, y and the weight column, passing over lanes that are missing or have no weight.
    #[inline(always)]
    pub(crate) fn take_if_present(&mut self, [x, y, weight]: [V; 3], weighting: Weighting) {
        let (zero, nan) = (x.filled(0.0), x.filled(f64::NAN));
        let mut fault = x.fma(zero, y * zero);
        if weighting != Weighting::Equal {
            let least =
                x.filled(if weighting == Weighting::Sigma { f64::from_bits(1) } else { 0.0 });
            fault =
                weight.if_equal(weight, weight.if_less(least, nan, weight.fma(zero, fault)), zero);
        }
        self.poison = self.poison + x.if_equal(x, y.if_equal(y, fault, zero), zero);
        let probe = presence([x, y, weight], weighting);
        self.rows = self.rows + probe.if_equal(probe, x.filled(1.0), zero);
        widen_where(&mut self.x, x, probe);
        widen_where(&mut self.y, y, probe);
        if weighting != Weighting::Equal {
            widen_where(&mut self.weights, weight, probe);
        }
    }
}

/// NaN in the lanes whose row does not count.
#[inline(always)]
pub(crate) fn presence<V: Lanes>([x, y, weight]: [V; 3], weighting: Weighting) -> V {
    if weighting == Weighting::Equal {
        x + y
    } else {
        x.filled(0.0).if_less(weight, x + y, x.filled(f64::NAN))
    }
}

#[inline(always)]
fn widen<V: Lanes>([low, high]: &mut [V; 2], value: V) {
    (*low, *high) = (low.smaller(value), high.larger(value));
}

#[inline(always)]
fn widen_where<V: Lanes>([low, high]: &mut [V; 2], value: V, probe: V) {
    *low = probe.if_equal(probe, low.smaller(value), *low);
    *high = probe.if_equal(probe, high.larger(value), *high);
}

#[inline(always)]
fn across_lanes<S: Simd>([low, high]: [Vector<S>; 2]) -> [f64; 2] {
    [low.0.reduce_min() + 0.0, high.0.reduce_max() + 0.0]
}

/// The rows from `start` on, with NaN past the end of the block.
#[inline(always)]
pub(super) fn load_rows<S: Simd>(
    simd: S,
    block: &Block,
    start: usize,
    weighted: bool,
) -> [Vector<S>; 3] {
    load_padded(simd, block, start, weighted, [f64::NAN; 3])
}

#[inline(always)]
fn load_padded<S: Simd>(
    simd: S,
    block: &Block,
    start: usize,
    weighted: bool,
    padding: [f64; 3],
) -> [Vector<S>; 3] {
    load_with(
        simd,
        block,
        weighted,
        #[inline(always)]
        |values, column| Vector::load_padded(simd, &values[start..], padding[column]),
    )
}

/// The rows from `start` on, of which there must be enough to fill the lanes.
#[inline(always)]
pub(super) fn load_whole<S: Simd>(
    simd: S,
    block: &Block,
    start: usize,
    weighted: bool,
) -> [Vector<S>; 3] {
    load_with(
        simd,
        block,
        weighted,
        #[inline(always)]
        |values, _| Vector::load(simd, &values[start..]),
    )
}

#[inline(always)]
fn load_with<S: Simd>(
    simd: S,
    block: &Block,
    weighted: bool,
    load: impl Fn(&[f64], usize) -> Vector<S>,
) -> [Vector<S>; 3] {
    let weight = match block.weighting {
        _ if !weighted => Vector::splat(simd, 1.0),
        Weighting::Root => load(block.weights, 2).abs(),
        _ => load(block.weights, 2),
    };
    [load(block.x, 0), load(block.y, 1), weight]
}

/// The quick scan, right if its poison stays finite and its weights positive.
#[inline(always)]
fn scan_whole<S: Simd, const WEIGHTED: bool>(simd: S, block: &Block) -> Ranges<Vector<S>> {
    let (width, length) = (Vector::<S>::LEN, block.x.len());
    // Reading a row twice does no harm, so the last vector overlaps the one before it.
    let mut row = if length >= width {
        load_whole(simd, block, length - width, WEIGHTED)
    } else {
        load_padded(
            simd,
            block,
            0,
            WEIGHTED,
            [block.x[0], block.y[0], if WEIGHTED { block.weights[0] } else { 1.0 }],
        )
    };
    let mut ranges = Ranges::new(Vector::splat(simd, 0.0));
    let mut start = 0;
    loop {
        let [x, y, weight] = row;
        widen(&mut ranges.x, x);
        widen(&mut ranges.y, y);
        if WEIGHTED {
            widen(&mut ranges.weights, weight);
        }
        ranges.poison = ranges.poison + if WEIGHTED { x + y + weight } else { x + y };
        if start + width >= length {
            return ranges;
        }
        row = load_whole(simd, block, start, WEIGHTED);
        start += width;
    }
}

/// The logarithm of the product of the weight column, with exponents and mantissas kept apart.
#[inline(always)]
fn log_sum<S: Simd>(simd: S, block: &Block, least: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    if !least.is_normal() {
        return (0..block.x.len())
            .filter_map(|row| block.row(row))
            .map(|[.., weight]| weight.ln())
            .sum();
    }
    let one = Vector::splat(simd, 1.0);
    let (mut product, mut exponents, mut factors) = (one, S::u64s::splat(simd, 0), 0);
    let mut mantissa = {
        #[inline(always)]
        |value: Vector<S>| {
            exponents += value.0.to_bits() >> 52;
            factors += Vector::<S>::LEN as u64;
            Vector::<S>(S::f64s::from_bits(value.0.to_bits() & FRACTION | 1f64.to_bits()))
        }
    };
    for (index, start) in (0..block.x.len()).step_by(Vector::<S>::LEN).enumerate() {
        let row = load_rows(simd, block, start, true);
        let probe = presence(row, Weighting::Relative);
        product = product * mantissa(probe.if_equal(probe, row[2], one));
        if index % 64 == 63 {
            product = mantissa(product);
        }
    }
    let exponent = exponents.reduce_sum() as f64 - 1023.0 * factors as f64;
    product.0.reduce_product().ln() + exponent * std::f64::consts::LN_2
}

#[cold]
fn first_fault(block: &Block) -> Error {
    let fault = |row: usize| {
        let value = block.weights.get(row).copied().unwrap_or(1.0);
        let cells = [("x", block.x[row]), ("y", block.y[row]), (block.weighting.name(), value)];
        if cells.iter().any(|(_, cell)| cell.is_nan()) {
            return None;
        }
        match (cells.iter().find(|(_, cell)| cell.is_infinite()), block.weighting) {
            (Some(&(name, _)), _) => Some(Error::Infinite { name, row }),
            (None, Weighting::Relative) if value < 0.0 => {
                Some(Error::NegativeWeight { row, value })
            }
            (None, Weighting::Sigma) if value <= 0.0 => {
                Some(Error::NonPositiveSigma { row, value })
            }
            _ => None,
        }
    };
    // Only another thread's writing to the block can hide the fault that the scan saw.
    (0..block.x.len()).find_map(fault).unwrap_or(Error::DataChanged)
}
