//! The columns of a problem, read in place, and the passes that combine them.

use std::ops::Range;

use super::matrix::exponent_or_zero;
use crate::error::{Error, Result};
use crate::numeric::Double;
use crate::numeric::double_matrix::{DoubleMatrix, WIDTH};
use crate::numeric::threads;
use crate::sums::products::Strided;

/// What the size of a column is measured against.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Units {
    /// Its own norm, so that its units do not matter.
    Own,
    /// The largest column.
    Shared,
}

/// Columns of equal length: first the right-hand sides, then the matrix.
pub(super) struct System<'a> {
    pub(super) columns: Vec<Strided<'a>>,
    /// The number of right-hand sides.
    pub(super) sides: usize,
    pub(super) rows: usize,
    pub(super) units: Units,
}

impl<'a> System<'a> {
    pub(super) fn new(
        sides: impl Iterator<Item = Strided<'a>>,
        matrix: impl Iterator<Item = Strided<'a>>,
        rows: usize,
        units: Units,
    ) -> Self {
        let mut columns = Vec::with_capacity(sides.size_hint().0 + matrix.size_hint().0);
        columns.extend(sides);
        let sides = columns.len();
        columns.extend(matrix);
        Self { columns, sides, rows, units }
    }

    /// The indices of the matrix's columns.
    pub(super) fn terms(&self) -> Range<usize> {
        self.sides..self.columns.len()
    }

    /// Scales the `chosen` columns so that the largest entry of each, or of them all, is near 1.
    /// Returns whether that changed any.
    pub(super) fn rescale(&mut self, chosen: &[usize]) -> Result<bool> {
        let mut sizes = Vec::with_capacity(chosen.len());
        for &index in chosen {
            let mut size = 0.0f64;
            for value in self.columns[index].read(0..self.rows) {
                if !value.is_finite() {
                    return Err(Error::OutOfRange { name: "the data" });
                }
                size = size.max(value.abs());
            }
            sizes.push(size);
        }
        if self.units == Units::Shared {
            let largest = sizes.iter().copied().fold(0.0, f64::max);
            sizes.fill(largest);
        }
        for (&index, &size) in chosen.iter().zip(&sizes) {
            self.columns[index].exponent = exponent_or_zero(size).clamp(-1000, 1000);
        }
        Ok(sizes.iter().any(|&size| size > 0.0))
    }

    /// Folds all the rows, in tiles of `height`, into one state for each thread.
    ///
    /// Each state gets the same rows on every run, so that results repeat to the last bit.
    pub(super) fn sweep<State: Send>(
        &self,
        height: usize,
        nanoseconds_per_row: f64,
        start: impl Fn() -> State + Sync,
        step: impl Fn(&mut State, Range<usize>) + Sync,
    ) -> Result<Vec<State>> {
        const NANOSECONDS_PER_SHARE: f64 = 3e7;
        let tiles = self.rows.div_ceil(height);
        let threads = threads::worthwhile(self.rows as f64 * nanoseconds_per_row).min(tiles.max(1));
        let most = (NANOSECONDS_PER_SHARE / nanoseconds_per_row) as usize / height;
        let share = tiles.div_ceil(threads).min(most).max(1) * height;
        let mut states: Vec<_> = (0..threads).map(|_| None).collect();
        for round in (0..self.rows).step_by(share * threads) {
            if round > 0 {
                threads::checkpoint()?;
            }
            let shares = states.iter_mut().zip((round..self.rows).step_by(share));
            threads::for_each(threads, shares, |(state, first)| {
                let state = state.get_or_insert_with(&start);
                let end = self.rows.min(first + share);
                for top in (first..end).step_by(height) {
                    step(state, top..end.min(top + height));
                }
                Ok(())
            })?;
        }
        Ok(states.into_iter().flatten().collect())
    }

    /// The `basis` columns times `weights`, row after row, each entry rounded once.
    pub(super) fn combine(&self, basis: &[usize], weights: &DoubleMatrix) -> Result<Vec<f64>> {
        let count = weights.columns;
        let mut product = vec![0.0; self.rows * count];
        if product.is_empty() {
            return Ok(product);
        }
        let weights = each_column(weights, basis.len());
        let height = self.tile_height(basis);
        let work = (self.rows * (basis.len() + 2)) as f64 * (0.5 + 0.2 * count as f64);
        threads::fold(
            threads::worthwhile(work),
            product.chunks_mut(height * count).enumerate(),
            || DoubleMatrix::zeros(basis.len() + 1, height),
            |tile, (index, product)| {
                let rows = index * height..index * height + product.len() / count;
                for (slot, &column) in basis.iter().enumerate() {
                    self.load(tile, slot, column, &rows);
                }
                for (column, weights) in weights.iter().enumerate() {
                    tile.row_mut(basis.len()).fill(Default::default());
                    tile.reduce_row(basis.len(), 0, weights, None, 0);
                    for (row, entries) in product.chunks_mut(count).enumerate() {
                        entries[column] = 0.0 - tile.get(basis.len(), row).high;
                    }
                }
                Ok(())
            },
        )?;
        Ok(product)
    }

    /// The inner products of each residual, `target − basis·weights`, with the basis and, in one
    /// more row, with itself. With no `targets`, each is taken to be zero.
    pub(super) fn residual_products(
        &self,
        basis: &[usize],
        targets: &[usize],
        weights: &DoubleMatrix,
    ) -> Result<DoubleMatrix> {
        let (count, weights) = (weights.columns, each_column(weights, basis.len()));
        let (slots, height) = (basis.len() + 1, self.tile_height(basis));
        let shares = self.sweep(
            height,
            slots as f64 * (0.5 + 0.4 * count as f64),
            || (DoubleMatrix::zeros(slots, height), vec![Double::default(); slots * count]),
            |(tile, sums), rows| {
                for (slot, &column) in basis.iter().enumerate() {
                    self.load(tile, slot, column, &rows);
                }
                for (index, (weights, sums)) in
                    weights.iter().zip(sums.chunks_mut(slots)).enumerate()
                {
                    match targets.get(index) {
                        Some(&target) => self.load(tile, basis.len(), target, &rows),
                        None => tile.row_mut(basis.len()).fill(Default::default()),
                    }
                    tile.reduce_row(basis.len(), 0, weights, None, 0);
                    tile.add_inner_products(basis.len(), sums);
                }
            },
        )?;
        Ok(DoubleMatrix::from_fn(slots, count, |slot, target| {
            let terms = shares.iter().map(|(_, sums)| sums[target * slots + slot]);
            terms.fold(Double::default(), |sum, term| sum + term)
        }))
    }

    /// As many rows as keep a tile of these columns in the cache.
    fn tile_height(&self, basis: &[usize]) -> usize {
        let height = (8192 / (basis.len() + 1)).clamp(32, 256);
        height.min(self.rows).next_multiple_of(WIDTH)
    }

    /// Fills row `slot` of `tile` with these `rows` of a `column`, and then with zeros.
    fn load(&self, tile: &mut DoubleMatrix, slot: usize, column: usize, rows: &Range<usize>) {
        for (block, top) in tile.row_mut(slot).iter_mut().zip((rows.start..).step_by(WIDTH)) {
            *block = Default::default();
            let values = self.columns[column].read(top..rows.end.min(top + WIDTH));
            for (entry, value) in block.high.iter_mut().zip(values) {
                *entry = value;
            }
        }
    }
}

fn each_column(matrix: &DoubleMatrix, rows: usize) -> Vec<Vec<Double>> {
    let column = |column| (0..rows).map(|row| matrix.get(row, column)).collect();
    (0..matrix.columns).map(column).collect()
}
