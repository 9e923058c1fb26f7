//! The inner products of columns, in double-doubles.
//!
//! Rows are read in tiles, and a tile's columns in panels of eight. By the Cauchy–Schwarz
//! inequality no partial sum of a product exceeds N, the product of the two columns' norms in the
//! tile, so 4N is the offset of an [`OffsetSum`]. Each of its m steps sets aside at most 5N·u, and
//! adding those up errs by 2.5m²·N·u². The same inequality adds up the tiles, so the error of an
//! inner product is relative to the norms of its own columns.

use std::array;
use std::ops::Range;

use fearless_simd::Simd;

use crate::numeric::double_matrix::{DoubleLine, Line, WIDTH, vector_starts};
use crate::numeric::simd::{prefetch, vectorised};
use crate::numeric::{Double, Lanes, OffsetSum, UNIT_SQUARED, Vector, power_of_two};

/// m, the most rows in a tile.
pub(crate) const TILE_ROWS: usize = 64;
/// The error over up to 64 tiles, relative to the norms: 10,400u² within a tile, and the rest for
/// the weights and for adding the tiles.
pub(super) const KERNEL_ERROR: f64 = 12_000.0 * UNIT_SQUARED;
/// The columns that multiply a panel together, which hides the latency of each running sum.
const GROUP: usize = 4;

/// Evenly spaced values, each read as `(value − centre)·2^-exponent`.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a> {
    values: &'a [f64],
    step: usize,
    pub(super) centre: f64,
    pub(crate) exponent: i32,
}

impl<'a> Strided<'a> {
    pub(crate) const fn new(values: &'a [f64], step: usize) -> Self {
        Self { values, step, centre: 0.0, exponent: 0 }
    }

    #[inline(always)]
    pub(crate) fn read(self, rows: Range<usize>) -> impl Iterator<Item = f64> {
        let scale = power_of_two(-self.exponent);
        rows.map(move |row| (self.values[row * self.step] - self.centre) * scale)
    }
}

/// The products of every two columns, bar those of two different right-hand sides.
pub(crate) struct InnerProducts {
    layout: Panels,
    sums: Vec<DoubleLine>,
    /// Room for the panels of a tile.
    lines: Vec<Line>,
    /// Room for one panel times the weights.
    weighted: Vec<DoubleLine>,
}

/// Where the sums are. Each panel has a block for its squares, then one for each of its partners.
struct Panels {
    /// The columns, in whole groups, that are multiplied by every column before them.
    partners: Range<usize>,
    /// The first block of each panel, and the number of blocks.
    starts: Vec<usize>,
}

impl Panels {
    fn new(columns: usize, sides: usize) -> Self {
        let panels = columns.div_ceil(WIDTH);
        let mut layout = Self {
            partners: sides / GROUP * GROUP..columns.next_multiple_of(GROUP),
            starts: vec![0; panels + 1],
        };
        for panel in 0..panels {
            layout.starts[panel + 1] = layout.starts[panel] + 1 + layout.partners_of(panel).len();
        }
        layout
    }

    fn panels(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    fn partners_of(&self, panel: usize) -> Range<usize> {
        self.partners.start.max(panel * WIDTH)..self.partners.end
    }
}

impl InnerProducts {
    /// Zeros for so many `columns`, of which the first `sides` are right-hand sides.
    pub(crate) fn new(columns: usize, sides: usize) -> Self {
        let layout = Panels::new(columns, sides);
        let sums = vec![DoubleLine::default(); layout.starts[layout.panels()]];
        Self { layout, sums, lines: Vec::new(), weighted: Vec::new() }
    }

    pub(crate) fn nanoseconds_per_row(columns: usize, sides: usize) -> f64 {
        let products = (columns - sides + 1) * (columns + sides + 2 * WIDTH) / 2;
        0.3 * (products / WIDTH + columns + 1) as f64
    }

    #[inline(always)]
    pub(crate) fn get(&self, first: usize, second: usize) -> Double {
        let (column, partner) = (first.min(second), first.max(second));
        let panel = column / WIDTH;
        let slot = (partner + 1).saturating_sub(self.layout.partners_of(panel).start);
        self.sums[self.layout.starts[panel] + slot].get(column % WIDTH)
    }

    pub(crate) fn merged(mut self, other: Self) -> Self {
        vectorised!(simd => for (sum, other) in self.sums.iter_mut().zip(&other.sums) {
            for lane in vector_starts(simd) {
                sum.store(lane, sum.load(simd, lane) + other.load(simd, lane));
            }
        });
        self
    }

    /// Adds the products of these `rows`. `weights` is empty, or has one for each of them and then
    /// allows no right-hand sides.
    pub(crate) fn add_tile(&mut self, columns: &[Strided], weights: &[Double], rows: Range<usize>) {
        let kept_panels = self.layout.panels() - self.layout.partners.start / WIDTH;
        self.lines.resize((kept_panels + 1) * (rows.len() + 1), Line::default());
        self.weighted.resize(weights.len(), DoubleLine::default());
        vectorised!(simd => self.add_panels(simd, columns, weights, rows));
    }

    /// Panels that hold partners are kept; the others pass through.
    #[inline(always)]
    fn add_panels<S: Simd>(
        &mut self,
        simd: S,
        columns: &[Strided],
        weights: &[Double],
        rows: Range<usize>,
    ) {
        let Self { layout, sums, lines, weighted } = self;
        let length = rows.len() + 1;
        let first_kept = layout.partners.start / WIDTH;
        let (passing, kept) = lines.split_at_mut(length);
        for panel in (0..layout.panels()).rev() {
            let own = match panel.checked_sub(first_kept) {
                Some(index) => &mut kept[index * length..][..length],
                None => &mut *passing,
            };
            pack(simd, &columns[panel * WIDTH..columns.len().min((panel + 1) * WIDTH)], &rows, own);
            if weights.is_empty() {
                measure(simd, own)
            } else {
                weigh(simd, own, weights, weighted)
            }
            let kept_panel = |panel: usize| &kept[(panel - first_kept) * length..][..length];
            let own = if panel < first_kept { &*passing } else { kept_panel(panel) };
            let (squares, products) =
                sums[layout.starts[panel]..layout.starts[panel + 1]].split_at_mut(1);
            if panel * WIDTH < layout.partners.start {
                add_squares(simd, own, &mut squares[0]);
            }
            let groups = layout.partners_of(panel).step_by(GROUP);
            for (first, sums) in groups.zip(products.as_chunks_mut().0) {
                let group = first / GROUP % (WIDTH / GROUP);
                add_products(simd, own, weighted, kept_panel(first / WIDTH), group, sums);
            }
        }
    }
}

/// Writes the rows of a panel's columns in all but the first of `lines`.
#[inline(always)]
fn pack<S: Simd>(simd: S, columns: &[Strided], rows: &Range<usize>, lines: &mut [Line]) {
    let lines = &mut lines[1..];
    let left = pack_rows(simd, columns, rows, lines);
    for (lane, column) in (0..WIDTH).zip(&columns[..left]) {
        for (line, value) in lines.iter_mut().zip(column.read(rows.clone())) {
            line.0[lane] = value;
        }
        // Between them the lanes ask for the next tile, whether rows or columns are contiguous.
        for row in (rows.end + lane..rows.end + TILE_ROWS).step_by(WIDTH) {
            prefetch(column.values, row * column.step);
        }
    }
}

/// Writes twice the norms of a panel's columns in its first line.
#[inline(always)]
fn measure<S: Simd>(simd: S, panel: &mut [Line]) {
    let (norms, lines) = panel.split_at_mut(1);
    for lane in vector_starts(simd) {
        let mut squares = [Vector::splat(simd, 0.0); 4];
        for lines in lines.chunks(squares.len()) {
            for (square, line) in squares.iter_mut().zip(lines) {
                let values = Vector::load(simd, &line.0[lane..]);
                *square = values.fma(values, *square);
            }
        }
        let norm = ((squares[0] + squares[1]) + (squares[2] + squares[3])).sqrt();
        (norm + norm).store(&mut norms[0].0[lane..]);
    }
}

/// As [`measure`] with `weights`, and writes the panel's rows times those to `weighted`.
#[inline(always)]
fn weigh<S: Simd>(simd: S, panel: &mut [Line], weights: &[Double], weighted: &mut [DoubleLine]) {
    for lane in vector_starts(simd) {
        let mut squares = Vector::splat(simd, 0.0);
        for ((line, weight), out) in panel[1..].iter().zip(weights).zip(&mut *weighted) {
            let values = Vector::load(simd, &line.0[lane..]);
            let product = weight.spread(values).loose_multiple(values);
            squares = product.high.fma(values, squares);
            out.store(lane, product);
        }
        (squares.sqrt() + squares.sqrt()).store(&mut panel[0].0[lane..]);
    }
}

/// Copies, a row at a time, the last of `columns` that lie side by side in memory. Returns how many
/// are left. Lanes that have no column get neighbouring entries, whose sums are never read.
#[inline(always)]
fn pack_rows<S: Simd>(
    simd: S,
    columns: &[Strided],
    rows: &Range<usize>,
    lines: &mut [Line],
) -> usize {
    let adjoin = |pair: &&[Strided]| {
        pair[0].step == pair[1].step
            && pair[0].values.as_ptr().wrapping_add(1) == pair[1].values.as_ptr()
    };
    let first = columns.len() - 1 - columns.windows(2).rev().take_while(adjoin).count();
    let Strided { values, step, .. } = columns[first];
    let start = (rows.start * step).checked_sub(first).filter(|_| first + 1 < columns.len());
    let Some(tile) =
        start.and_then(|start| values.get(start..start + (rows.len() - 1) * step + WIDTH))
    else {
        return columns.len();
    };
    let (mut centres, mut scales) = ([0.0; WIDTH], [0.0; WIDTH]);
    for (lane, column) in (0..WIDTH).zip(columns) {
        (centres[lane], scales[lane]) = (column.centre, power_of_two(-column.exponent));
    }
    for (row, line) in lines[..rows.len()].iter_mut().enumerate() {
        let entries = &tile[row * step..][..WIDTH];
        prefetch(tile, (row + TILE_ROWS) * step);
        for lane in vector_starts(simd) {
            let shifted =
                Vector::load(simd, &entries[lane..]) - Vector::load(simd, &centres[lane..]);
            (shifted * Vector::load(simd, &scales[lane..])).store(&mut line.0[lane..]);
        }
    }
    first
}

#[inline(always)]
fn add_squares<S: Simd>(simd: S, panel: &[Line], total: &mut DoubleLine) {
    for lane in vector_starts(simd) {
        let norms = Vector::load(simd, &panel[0].0[lane..]);
        let mut sum = OffsetSum::new(norms * norms);
        for line in &panel[1..] {
            let values = Vector::load(simd, &line.0[lane..]);
            sum.add_product(values, values);
        }
        total.store(lane, total.load(simd, lane) + sum.total(norms * norms));
    }
}

/// Adds the products of the columns of `panel`, or of their `weighted` rows if there are any, with
/// one `group` of the columns of `partners`.
#[inline(always)]
fn add_products<S: Simd>(
    simd: S,
    panel: &[Line],
    weighted: &[DoubleLine],
    partners: &[Line],
    group: usize,
    totals: &mut [DoubleLine; GROUP],
) {
    for lane in vector_starts(simd) {
        let norms = Vector::load(simd, &panel[0].0[lane..]);
        let offsets: [_; GROUP] = array::from_fn(
            #[inline(always)]
            |index| norms * norms.filled(partners[0].0[group * GROUP + index]),
        );
        let mut sums = offsets.map(OffsetSum::new);
        if weighted.is_empty() {
            for (line, partner) in panel[1..].iter().zip(&partners[1..]) {
                let values = Vector::load(simd, &line.0[lane..]);
                for (index, sum) in sums.iter_mut().enumerate() {
                    sum.add_product(values, values.filled(partner.0[group * GROUP + index]));
                }
            }
        }
        for (block, partner) in weighted.iter().zip(&partners[1..]) {
            let values = block.load(simd, lane);
            for (index, sum) in sums.iter_mut().enumerate() {
                sum.add_multiple(values, norms.filled(partner.0[group * GROUP + index]));
            }
        }
        for (index, total) in totals.iter_mut().enumerate() {
            total.store(lane, total.load(simd, lane) + sums[index].total(offsets[index]));
        }
    }
}
