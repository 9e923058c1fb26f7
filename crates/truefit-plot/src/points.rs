//! Thinning a stream of points to what a picture can show.
//!
//! **Problem.** Keep the shape and every outlier of any number of points, in one pass and bounded
//! memory, without knowing their range.
//!
//! **Method.** A bit for each cell of a grid says whether a point fell there. Cell sizes are
//! powers of two and cell edges are multiples of the size, so when the range outgrows the grid,
//! neighbouring cells join exactly. Cells are addressed modulo the grid's size, so a range that
//! creeps moves no bits.
//!
//! **Contract.** Every point is drawn within 1/1000 of the x range and 1/500 of the y range of
//! where it lies (for ranges wider than 1e-304), nothing is drawn elsewhere, and the ranges are
//! exact. The cells depend on the points alone, not on their order or how they were merged.

use crate::range::Range;

/// Up to this many points are kept as they are.
const KEPT: usize = 4096;
const COLUMNS: usize = 1024;
const ROWS: usize = 512;
/// Points are ranged, then marked, in blocks that stay in the cache between the two passes.
const BLOCK: usize = 1024;

/// A set of points that thins itself as it grows, and never holds more than 64 KiB.
///
/// Up to 4096 points are kept exactly; more are kept to about a pixel, outliers included. A pair
/// with a NaN or an infinity is left out. Each thread can fill a set of its own:
///
/// ```
/// use truefit_plot::Points;
///
/// let mut points = Points::default();
/// points.extend(&[1.0, 2.0], &[5.0, f64::NAN]);
/// points.merge(&Points::new(&[3.0], &[7.0]));
/// assert_eq!(points.count(), 2);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Points {
    count: u64,
    x: Range,
    y: Range,
    /// Every point, until there is a grid.
    kept: Vec<(f64, f64)>,
    grid: Option<Grid>,
}

impl Points {
    /// The points `(x[i], y[i])`. The tail of the longer slice is ignored.
    pub fn new(x: &[f64], y: &[f64]) -> Self {
        let mut points = Self::default();
        points.extend(x, y);
        points
    }

    /// Adds the points `(x[i], y[i])`. The tail of the longer slice is ignored.
    pub fn extend(&mut self, x: &[f64], y: &[f64]) {
        for (x, y) in x.chunks(BLOCK).zip(y.chunks(BLOCK)) {
            let pairs = x.iter().copied().zip(y.iter().copied());
            match (finite_range(x), finite_range(y)) {
                (Some(xs), Some(ys)) if x.len() == y.len() && self.grid.is_some() => {
                    self.widen(x.len() as u64, xs, ys);
                    self.covering_grid().mark(pairs);
                }
                _ => self.add(pairs.filter(|(x, y)| x.is_finite() & y.is_finite())),
            }
        }
    }

    /// Adds the points of another set.
    pub fn merge(&mut self, other: &Self) {
        let Some(theirs) = &other.grid else {
            return self.add(other.kept.iter().copied());
        };
        self.widen(other.count, other.x, other.y);
        self.covering_grid().absorb(theirs);
    }

    /// How many points were added, thinned or not.
    pub fn count(&self) -> u64 {
        self.count
    }

    fn widen(&mut self, count: u64, x: Range, y: Range) {
        (self.count, self.x, self.y) = (self.count + count, self.x.union(x), self.y.union(y));
    }

    fn add(&mut self, points: impl Iterator<Item = (f64, f64)> + Clone) {
        (self.count, self.x, self.y) =
            points.clone().fold((self.count, self.x, self.y), |(count, xs, ys), (x, y)| {
                (count + 1, xs.including(x), ys.including(y))
            });
        if self.count <= KEPT as u64 {
            let room = (self.count as usize).next_power_of_two();
            self.kept.reserve_exact(room - self.kept.len());
            self.kept.extend(points);
        } else {
            self.covering_grid().mark(points);
        }
    }

    /// The grid, made or coarsened so that it covers the ranges.
    fn covering_grid(&mut self) -> &mut Grid {
        let (x, y) = (Ruler::over(self.x, COLUMNS), Ruler::over(self.y, ROWS));
        let fresh = || Grid { x, y, bits: vec![0; COLUMNS * ROWS / 64] };
        let grid = self.grid.get_or_insert_with(fresh);
        if (grid.x.exponent, grid.y.exponent) == (x.exponent, y.exponent) {
            (grid.x, grid.y) = (x, y);
        } else {
            let finer = std::mem::replace(grid, fresh());
            grid.absorb(&finer);
        }
        grid.mark(std::mem::take(&mut self.kept).into_iter());
        grid
    }

    pub(crate) fn x(&self) -> Range {
        self.x
    }

    pub(crate) fn y(&self) -> Range {
        self.y
    }

    /// The points to draw: the kept ones, or the centres of the occupied cells.
    pub(crate) fn thinned(&self) -> impl Iterator<Item = (f64, f64)> {
        let centres = self.grid.iter().flat_map(move |grid| {
            grid.cells().map(move |(i, j)| (grid.x.centre(i, self.x), grid.y.centre(j, self.y)))
        });
        self.kept.iter().copied().chain(centres)
    }
}

/// The range of `values` if all are finite, found in lanes that the compiler vectorises.
fn finite_range(values: &[f64]) -> Option<Range> {
    const LANES: usize = 4;
    let (mut low, mut high, mut zero) = ([f64::MAX; LANES], [f64::MIN; LANES], [0.0; LANES]);
    let (groups, rest) = values.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| *rest.get(lane).unwrap_or(&values[0]));
    groups.iter().chain([&last]).for_each(|group| {
        for lane in 0..LANES {
            low[lane] = if low[lane] < group[lane] { low[lane] } else { group[lane] };
            high[lane] = if high[lane] > group[lane] { high[lane] } else { group[lane] };
            zero[lane] += group[lane] * 0.0;
        }
    });
    (zero == [0.0; LANES]).then(|| low.into_iter().chain(high).fold(Range::EMPTY, Range::including))
}

/// One direction of the grid: cell `i` starts at `i · 2^exponent`.
#[derive(Clone, Copy, Debug)]
struct Ruler {
    exponent: i32,
    /// The lowest occupied cell.
    first: i64,
}

impl Ruler {
    /// The finest ruler that spans `range` in `cells` cells, with cell numbers far inside `i64`.
    fn over(range: Range, cells: usize) -> Self {
        let binary_exponent = |value: f64| (value.to_bits() >> 52) as i32 - 1023;
        let for_width = binary_exponent(range.half_width().abs()) - cells.ilog2() as i32;
        let mut exponent = for_width.max(binary_exponent(range.magnitude()) - 60).max(-1022);
        loop {
            let scale = power_of_two(-exponent);
            let first = (range.low * scale).floor() as i64;
            if (range.high * scale).floor() as i64 - first < cells as i64 {
                return Self { exponent, first };
            }
            exponent += 1;
        }
    }

    /// A function from a value to its cell.
    ///
    /// On baseline x86-64, `floor` is a library call and a cast is slow. Adding 1.5 · 2^52 leaves
    /// the nearest integer in the low bits instead. That needs a small value, so large cell numbers
    /// are counted from the first, which is an exact subtraction.
    fn locator(self) -> impl Fn(f64) -> i64 {
        const ROUNDER: f64 = (3_u64 << 51) as f64;
        let origin = if self.first.abs() > 1 << 40 { self.first } else { 0 };
        let (scale, shift) = (power_of_two(-self.exponent), origin as f64);
        move |value| {
            let cells = value * scale - shift;
            let nearest = cells + ROUNDER;
            let whole = nearest.to_bits() as i64 - ROUNDER.to_bits() as i64;
            origin + whole - i64::from(nearest - ROUNDER > cells)
        }
    }

    fn centre(self, cell: i64, range: Range) -> f64 {
        ((cell as f64 + 0.5) * power_of_two(self.exponent)).clamp(range.low, range.high)
    }

    /// The number of the cell that is stored at `slot`.
    fn cell_at(self, slot: usize, cells: usize) -> i64 {
        self.first + (slot as i64 - self.first).rem_euclid(cells as i64)
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[derive(Clone, Debug)]
struct Grid {
    x: Ruler,
    y: Ruler,
    bits: Vec<u64>,
}

impl Grid {
    #[inline]
    fn set(&mut self, column: i64, row: i64) {
        let slot = column as usize % COLUMNS * ROWS + row as usize % ROWS;
        self.bits[slot / 64] |= 1 << (slot % 64);
    }

    fn mark(&mut self, points: impl Iterator<Item = (f64, f64)>) {
        let (column, row) = (self.x.locator(), self.y.locator());
        points.for_each(|(x, y)| self.set(column(x), row(y)));
    }

    /// Marks the cells of a grid that is no coarser and lies within this one.
    fn absorb(&mut self, finer: &Self) {
        let x_shift = (self.x.exponent - finer.x.exponent).min(63);
        let y_shift = (self.y.exponent - finer.y.exponent).min(63);
        if (x_shift, y_shift) == (0, 0) {
            self.bits.iter_mut().zip(&finer.bits).for_each(|(ours, theirs)| *ours |= theirs);
        } else {
            finer.cells().for_each(|(column, row)| self.set(column >> x_shift, row >> y_shift));
        }
    }

    fn cells(&self) -> impl Iterator<Item = (i64, i64)> {
        let slots = self.bits.iter().enumerate().flat_map(|(index, &word)| {
            let remaining = std::iter::successors(Some(word), |w| Some(w & w.wrapping_sub(1)));
            remaining.take_while(|&w| w != 0).map(move |w| index * 64 + w.trailing_zeros() as usize)
        });
        slots.map(|slot| (self.x.cell_at(slot / ROWS, COLUMNS), self.y.cell_at(slot % ROWS, ROWS)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_moves_no_point_further_than_promised() {
        for (origin, scale) in
            [(0.0, 1.0), (1.75e9, -600.0), (-1.75e9, 1e-4), (0.0, 1e-300), (0.0, 1e308)]
        {
            let t = (0..5000).map(|k| f64::from(k) / 5000.0);
            let x: Vec<f64> = t.clone().map(|t| origin + scale * (t - 0.3)).collect();
            let y: Vec<f64> = t.map(|t| origin + scale * t * (4e4 * t).sin()).collect();
            let points = Points::new(&x, &y);
            let place = |(x, y)| (points.x.fraction(x), points.y.fraction(y));
            let given: Vec<_> = x.iter().copied().zip(y).map(place).collect();
            let drawn: Vec<_> = points.thinned().map(place).collect();
            let covered = |these: &[(f64, f64)], by: &[(f64, f64)]| {
                these.iter().all(|a| {
                    by.iter().any(|b| (a.0 - b.0).abs() <= 1e-3 && (a.1 - b.1).abs() <= 2e-3)
                })
            };
            assert!(covered(&given, &drawn) && covered(&drawn, &given), "{origin} {scale}");
        }
    }
}
