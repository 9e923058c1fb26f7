//! Matrices of double-doubles, and their row operations in SIMD.

use fearless_simd::Simd;

use crate::error::Result;
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::threads;
use crate::numeric::{Double, Vector};

/// The doubles in a cache line, which the lanes of every instruction set divide.
pub(crate) const WIDTH: usize = 8;

/// A cache line of doubles.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Line(pub(crate) [f64; WIDTH]);

/// Neighbouring entries of a row.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct DoubleLine {
    pub(crate) high: [f64; WIDTH],
    pub(crate) low: [f64; WIDTH],
}

impl DoubleLine {
    #[inline(always)]
    pub(crate) fn get(&self, lane: usize) -> Double {
        [self.high[lane], self.low[lane]].into()
    }

    #[inline(always)]
    pub(crate) fn load<S: Simd>(&self, simd: S, lane: usize) -> Double<Vector<S>> {
        Double {
            high: Vector::load(simd, &self.high[lane..]),
            low: Vector::load(simd, &self.low[lane..]),
        }
    }

    #[inline(always)]
    pub(crate) fn store<S: Simd>(&mut self, lane: usize, value: Double<Vector<S>>) {
        value.high.store(&mut self.high[lane..]);
        value.low.store(&mut self.low[lane..]);
    }
}

/// The first lane of each vector in a block.
#[inline(always)]
pub(crate) fn vector_starts<S: Simd>(_: S) -> impl Iterator<Item = usize> {
    (0..WIDTH / Vector::<S>::LEN).map(|index| index * Vector::<S>::LEN)
}

/// A matrix of double-doubles whose rows are padded with zeros to whole blocks.
#[derive(Clone)]
pub(crate) struct DoubleMatrix {
    blocks: Vec<DoubleLine>,
    stride: usize,
    pub(crate) columns: usize,
}

impl DoubleMatrix {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.div_ceil(WIDTH);
        Self { blocks: vec![DoubleLine::default(); rows * stride], stride, columns }
    }

    #[inline(always)]
    pub(crate) fn from_fn(
        rows: usize,
        columns: usize,
        entry: impl Fn(usize, usize) -> Double,
    ) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for row in 0..rows {
            for column in 0..columns {
                matrix.set(row, column, entry(row, column));
            }
        }
        matrix
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> Double {
        self.blocks[row * self.stride + column / WIDTH].get(column % WIDTH)
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, row: usize, column: usize, value: Double) {
        let block = &mut self.blocks[row * self.stride + column / WIDTH];
        block.high[column % WIDTH] = value.high;
        block.low[column % WIDTH] = value.low;
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [DoubleLine] {
        &mut self.blocks[row * self.stride..][..self.stride]
    }

    /// Subtracts `factors[i]` times row `first + i` from row `target`, and multiplies what is left
    /// by `scale`. Blocks that end before `from_column` are left as they are.
    pub(crate) fn reduce_row(
        &mut self,
        target: usize,
        first: usize,
        factors: &[Double],
        scale: Option<Double>,
        from_column: usize,
    ) {
        let stride = self.stride;
        let (before, rest) = self.blocks.split_at_mut(target * stride);
        let (row, after) = rest.split_at_mut(stride);
        let sources = match first.checked_sub(target + 1) {
            Some(gap) => &after[gap * stride..],
            None => &before[first * stride..],
        };
        reduce(row, sources, factors, scale, from_column);
    }

    /// Subtracts `Uᵀ·diagonal·U` above the diagonal of the rows after U, which starts at row `first`.
    pub(crate) fn reduce_trailing(&mut self, first: usize, diagonal: &[Double]) -> Result<()> {
        const ROWS_PER_TASK: usize = 16;
        let (stride, end) = (self.stride, first + diagonal.len());
        let (panel, trailing) = self.blocks[first * stride..].split_at_mut(diagonal.len() * stride);
        let panel = &*panel;
        let work = 0.08 * (diagonal.len() * (self.columns - end).pow(2)) as f64;
        let tasks = trailing.chunks_mut(ROWS_PER_TASK * stride).enumerate();
        threads::for_each(threads::worthwhile(work), tasks, |(task, rows)| {
            let mut factors = diagonal.to_vec();
            for (index, row) in (end + task * ROWS_PER_TASK..).zip(rows.chunks_mut(stride)) {
                fused!(for (k, factor) in factors.iter_mut().enumerate() {
                    *factor = panel[k * stride + index / WIDTH].get(index % WIDTH) * diagonal[k];
                });
                reduce(row, panel, &factors, None, index + 1);
            }
            Ok(())
        })
    }

    #[inline(always)]
    pub(crate) fn swap(&mut self, one: (usize, usize), other: (usize, usize)) {
        let entry = self.get(one.0, one.1);
        self.set(one.0, one.1, self.get(other.0, other.1));
        self.set(other.0, other.1, entry);
    }

    /// Adds the inner product of row `target` and row `i` to each `sums[i]`.
    pub(crate) fn add_inner_products(&self, target: usize, sums: &mut [Double]) {
        let target = &self.blocks[target * self.stride..][..self.stride];
        vectorised!(simd => {
            for (row, total) in self.blocks.chunks(self.stride).zip(sums) {
                let mut sum = Double::new(Vector::splat(simd, 0.0));
                for (left, right) in row.iter().zip(target) {
                    for lane in vector_starts(simd) {
                        sum = sum.loose_sum(left.load(simd, lane).loose_product(right.load(simd, lane)));
                    }
                }
                let mut lanes = DoubleLine::default();
                lanes.store(0, sum);
                let mut sum = *total;
                for lane in 0..WIDTH {
                    sum = sum.loose_sum(lanes.get(lane));
                }
                *total = Double::sum(sum.high, sum.low);
            }
        });
    }
}

/// [`DoubleMatrix::reduce_row`], with the rows to subtract one after another in `sources`.
fn reduce(
    row: &mut [DoubleLine],
    sources: &[DoubleLine],
    factors: &[Double],
    scale: Option<Double>,
    from_column: usize,
) {
    // Enough rows to pay for loading and normalising the sum, and few enough to prefetch.
    const ROWS_AT_ONCE: usize = 8;
    let stride = row.len();
    vectorised!(simd => {
        let like = Vector::splat(simd, 0.0);
        for (index, factors) in factors.chunks(ROWS_AT_ONCE).enumerate() {
            for (block, target) in row.iter_mut().enumerate().skip(from_column / WIDTH) {
                for lane in vector_starts(simd) {
                    let mut sum = -target.load(simd, lane);
                    for (source, factor) in (index * ROWS_AT_ONCE..).zip(factors) {
                        let source = sources[source * stride + block].load(simd, lane);
                        sum = sum.loose_sum(source.loose_product(factor.spread(like)));
                    }
                    target.store(lane, -Double::sum(sum.high, sum.low));
                }
            }
        }
        if let Some(scale) = scale {
            for block in &mut row[from_column / WIDTH..] {
                for lane in vector_starts(simd) {
                    block.store(lane, block.load(simd, lane) * scale.spread(like));
                }
            }
        }
    });
}
