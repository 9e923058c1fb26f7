//! The inner products of a design's columns, to about 100 bits, in one pass.
//!
//! Rows are read in tiles, and a tile's columns in panels of eight. By the Cauchy–Schwarz
//! inequality no partial sum of a product exceeds the product of the two columns' norms in the
//! tile, so four times that is the offset of an [`OffsetSum`], and the error of each inner product
//! is relative to the norms of its own columns. Right-hand sides are not multiplied by one another.
//!
//! The data is first taken as it is. Only if a squared norm is then extreme, zero or NaN is that
//! column searched, scaled by a power of two, and the pass repeated.

use std::array;
use std::ops::Range;

use fearless_simd::Simd;

use super::design::{Column, Design, Units};
use super::double_matrix::{Block, Line, WIDTH, vector_starts};
use crate::error::Result;
use crate::numeric::simd::{prefetch, vectorised};
use crate::numeric::{Double, Lanes, OffsetSum, UNIT_SQUARED, Vector, power_of_two};

/// The rows in a tile. The error of a run grows with its length.
const HEIGHT: usize = 64;
/// The columns that multiply a panel together, which hides the latency of each running sum.
const GROUP: usize = 4;
/// Squared norms for which no later step can overflow or lose digits to underflow.
const SAFE_SQUARES: Range<f64> = 1e-90..1e90;

/// The lower triangle of the Gram matrix, less the products of different right-hand sides.
pub(super) struct Gram {
    layout: Layout,
    sums: Vec<Block>,
    /// An empirical bound on the error of these sums and of their factorisation, relative to the
    /// norms of the columns.
    pub(super) noise: f64,
}

/// Where the sums are. Each panel has a block for its squares, then one for each of its partners.
struct Layout {
    /// The columns, in whole groups, that are multiplied by every column before them.
    partners: Range<usize>,
    /// The first block of each panel, and the number of blocks.
    starts: Vec<usize>,
}

impl Layout {
    fn new(design: &Design) -> Self {
        let columns = design.columns.len();
        let panels = columns.div_ceil(WIDTH);
        let mut layout = Self {
            partners: design.sides / GROUP * GROUP..columns.next_multiple_of(GROUP),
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

impl Gram {
    /// Sums the products, scaling the columns of `design` that need it. Fails if one is not finite.
    pub(super) fn new(design: &mut Design) -> Result<Self> {
        let gram = Self::accumulate(design)?;
        let all = 0..design.columns.len();
        let square = |column| gram.get(column, column).high;
        let is_safe = |&column: &usize| SAFE_SQUARES.contains(&square(column));
        let doubtful: Vec<_> = match design.units {
            Units::Own => all.filter(|column| !is_safe(column)).collect(),
            Units::Shared => {
                let bounded = all.clone().all(|column| square(column) < SAFE_SQUARES.end);
                if bounded && all.clone().any(|column| is_safe(&column)) {
                    return Ok(gram);
                }
                all.collect()
            }
        };
        if design.rescale(&doubtful)? { Self::accumulate(design) } else { Ok(gram) }
    }

    /// The inner product of two columns, which must not be two different right-hand sides.
    #[inline(always)]
    pub(super) fn get(&self, first: usize, second: usize) -> Double {
        let (column, partner) = (first.min(second), first.max(second));
        let panel = column / WIDTH;
        let slot = (partner + 1).saturating_sub(self.layout.partners_of(panel).start);
        self.sums[self.layout.starts[panel] + slot].get(column % WIDTH)
    }

    pub(super) fn norm(&self, column: usize) -> f64 {
        self.get(column, column).high.sqrt()
    }

    fn accumulate(design: &Design) -> Result<Self> {
        let layout = Layout::new(design);
        let blocks = layout.starts[layout.panels()];
        let kept_panels = layout.panels() - layout.partners.start / WIDTH;
        let lines = (kept_panels + 1) * (HEIGHT.min(design.rows) + 1);
        let shares = design.sweep(
            HEIGHT,
            0.3 * (blocks + design.columns.len() + 1) as f64,
            || (vec![Line::default(); lines], vec![Block::default(); blocks]),
            |(lines, sums), rows| vectorised!(simd => add_tile(simd, design, &layout, rows, lines, sums)),
        )?;
        let merged = shares.into_iter().map(|(_, sums)| sums).reduce(|mut sums, others| {
            vectorised!(simd => for (sum, other) in sums.iter_mut().zip(&others) {
                for lane in vector_starts(simd) {
                    sum.store(lane, sum.load(simd, lane) + other.load(simd, lane));
                }
            });
            sums
        });
        let roundings = design.terms().len() as f64 + (design.rows as f64).sqrt();
        Ok(Self {
            layout,
            sums: merged.unwrap_or_else(|| vec![Block::default(); blocks]),
            noise: 9.0 * UNIT_SQUARED * roundings,
        })
    }
}

/// Adds the products of these `rows`. Panels that hold partners are kept; the others pass through.
#[inline(always)]
fn add_tile<S: Simd>(
    simd: S,
    design: &Design,
    layout: &Layout,
    rows: Range<usize>,
    lines: &mut [Line],
    sums: &mut [Block],
) {
    let length = rows.len() + 1;
    let first_kept = layout.partners.start / WIDTH;
    let (passing, kept) = lines.split_at_mut(length);
    for panel in (0..layout.panels()).rev() {
        let own = match panel.checked_sub(first_kept) {
            Some(index) => &mut kept[index * length..][..length],
            None => &mut *passing,
        };
        pack(simd, design, panel, &rows, own);
        let kept_panel = |panel: usize| &kept[(panel - first_kept) * length..][..length];
        let own = if panel < first_kept { &*passing } else { kept_panel(panel) };
        let (squares, products) =
            sums[layout.starts[panel]..layout.starts[panel + 1]].split_at_mut(1);
        if panel * WIDTH < layout.partners.start {
            add_squares(simd, own, &mut squares[0]);
        }
        let groups = layout.partners_of(panel).step_by(GROUP);
        for (first, sums) in groups.zip(products.as_chunks_mut().0) {
            add_products(
                simd,
                own,
                kept_panel(first / WIDTH),
                first / GROUP % (WIDTH / GROUP),
                sums,
            );
        }
    }
}

/// Writes twice the norms of a panel's columns in the first of `lines`, and its rows in the others.
#[inline(always)]
fn pack<S: Simd>(simd: S, design: &Design, panel: usize, rows: &Range<usize>, lines: &mut [Line]) {
    let (norms, lines) = lines.split_at_mut(1);
    let columns = &design.columns[panel * WIDTH..design.columns.len().min((panel + 1) * WIDTH)];
    let left = pack_rows(simd, columns, rows, lines);
    for (lane, column) in (0..WIDTH).zip(&columns[..left]) {
        for (line, value) in lines.iter_mut().zip(column.read(rows.clone())) {
            line.0[lane] = value;
        }
        // Between them the lanes ask for the next tile, whether rows or columns are contiguous.
        for row in (rows.end + lane..rows.end + HEIGHT).step_by(WIDTH) {
            prefetch(column.values, row * column.step);
        }
    }
    for row in design.skipped_among(rows) {
        lines[row - rows.start] = Line::default();
    }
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

/// Copies, a row at a time, the last of `columns` that lie side by side in memory. Returns how many
/// are left. Lanes that have no column get neighbouring entries, whose sums are never read.
#[inline(always)]
fn pack_rows<S: Simd>(
    simd: S,
    columns: &[Column],
    rows: &Range<usize>,
    lines: &mut [Line],
) -> usize {
    let adjoin = |pair: &&[Column]| {
        pair[0].step == pair[1].step
            && pair[0].values.as_ptr().wrapping_add(1) == pair[1].values.as_ptr()
    };
    let first = columns.len() - 1 - columns.windows(2).rev().take_while(adjoin).count();
    let Column { values, step, .. } = columns[first];
    let start = (rows.start * step).checked_sub(first).filter(|_| first + 1 < columns.len());
    let Some(tile) =
        start.and_then(|start| values.get(start..start + (rows.len() - 1) * step + WIDTH))
    else {
        return columns.len();
    };
    let (mut shifts, mut scales) = ([0.0; WIDTH], [0.0; WIDTH]);
    for (lane, column) in (0..WIDTH).zip(columns) {
        (shifts[lane], scales[lane]) = (column.shift, power_of_two(-column.exponent));
    }
    for (row, line) in lines[..rows.len()].iter_mut().enumerate() {
        let entries = &tile[row * step..][..WIDTH];
        prefetch(tile, (row + HEIGHT) * step);
        for lane in vector_starts(simd) {
            let shifted =
                Vector::load(simd, &entries[lane..]) - Vector::load(simd, &shifts[lane..]);
            (shifted * Vector::load(simd, &scales[lane..])).store(&mut line.0[lane..]);
        }
    }
    first
}

#[inline(always)]
fn add_squares<S: Simd>(simd: S, panel: &[Line], total: &mut Block) {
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

/// Adds the products of the columns of `panel` with one `group` of the columns of `partners`.
#[inline(always)]
fn add_products<S: Simd>(
    simd: S,
    panel: &[Line],
    partners: &[Line],
    group: usize,
    totals: &mut [Block; GROUP],
) {
    for lane in vector_starts(simd) {
        let norms = Vector::load(simd, &panel[0].0[lane..]);
        let offsets: [_; GROUP] = array::from_fn(
            #[inline(always)]
            |index| norms * norms.filled(partners[0].0[group * GROUP + index]),
        );
        let mut sums = offsets.map(OffsetSum::new);
        for (line, partner) in panel[1..].iter().zip(&partners[1..]) {
            let values = Vector::load(simd, &line.0[lane..]);
            for (index, sum) in sums.iter_mut().enumerate() {
                sum.add_product(values, values.filled(partner.0[group * GROUP + index]));
            }
        }
        for (index, total) in totals.iter_mut().enumerate() {
            total.store(lane, total.load(simd, lane) + sums[index].total(offsets[index]));
        }
    }
}
