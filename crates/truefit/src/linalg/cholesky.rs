//! The pivoted factorisation `G = Uᵀ·D·U` of a Gram matrix, in double-double arithmetic.
//!
//! Each step takes the column that is furthest from the span of those already taken, measured
//! against that column's yardstick. `√D·U` is then the R of a column-pivoted QR factorisation of
//! the matrix itself: squaring costs half of the 106 bits, which leaves those of a double.

use super::gram::Gram;
use super::system::{System, Units};
use crate::error::Result;
use crate::numeric::Double;
use crate::numeric::double_matrix::DoubleMatrix;
use crate::numeric::simd::fused;
use crate::numeric::threads;

/// The steps whose rows are taken off the rest of the matrix together, by all the threads.
const PANEL: usize = 32;

/// The factors of a Gram matrix, as far as its pivots stand above the noise of its sums.
pub(super) struct Cholesky {
    /// The system's columns in the order of their pivots.
    pub(super) order: Vec<usize>,
    /// The number of leading columns that count as independent.
    pub(super) rank: usize,
    /// The entries of U to the right of its unit diagonal. The others mean nothing.
    upper: DoubleMatrix,
    pivots: Vec<Double>,
    /// The squared length that each column of `order` is measured against.
    yardsticks: Vec<f64>,
}

/// The relative distance from other columns within which, by default, a column depends on them.
///
/// It allows for the rounding of data that was itself computed. Like NumPy's it grows with the
/// longer side of the matrix, but only up to a point, since more rows do not blur these sums.
pub(super) fn default_tolerance(system: &System) -> f64 {
    f64::EPSILON * (16 * system.terms().len()).max(system.rows.min(4096)) as f64
}

impl Cholesky {
    /// Factors the Gram matrix of the terms. Those nearer than `tolerance` to others are dependent.
    pub(super) fn new(system: &System, gram: &Gram, tolerance: f64) -> Result<Self> {
        let square = |column| gram.get(column, column).high;
        let largest = system.terms().map(square).fold(0.0, f64::max);
        let yardstick =
            |column| if system.units == Units::Shared { largest } else { square(column) };
        let size = system.terms().len();
        let mut factors = Self {
            order: system.terms().collect(),
            rank: 0,
            upper: DoubleMatrix::zeros(size, size),
            pivots: Vec::with_capacity(size),
            yardsticks: system.terms().map(yardstick).collect(),
        };
        fused!(factors.eliminate(gram, tolerance))?;
        Ok(factors)
    }

    #[inline(always)]
    fn eliminate(&mut self, gram: &Gram, tolerance: f64) -> Result<()> {
        let size = self.order.len();
        let mut left: Vec<_> = self.order.iter().map(|&column| gram.get(column, column)).collect();
        // Rows that are not yet U's hold the rest of G, less the panels that are complete.
        for row in 0..size {
            for index in row + 1..size {
                self.upper.set(row, index, gram.get(self.order[row], self.order[index]));
            }
        }
        let (mut panel, mut multipliers) = (0, Vec::with_capacity(PANEL));
        for step in 0..size {
            let (mut best, mut share) = (step, 0.0);
            for (index, (left, yardstick)) in
                left.iter().zip(&self.yardsticks).enumerate().skip(step)
            {
                if left.high > share * yardstick && *yardstick > 0.0 {
                    (best, share) = (index, left.high / yardstick);
                }
            }
            if share <= gram.noise {
                break;
            }
            if step == panel + PANEL {
                threads::checkpoint()?;
                self.upper.reduce_trailing(panel, &self.pivots[panel..])?;
                panel = step;
            }
            self.rank += usize::from(self.rank == step && share > tolerance * tolerance);
            self.order.swap(step, best);
            self.yardsticks.swap(step, best);
            left.swap(step, best);
            for index in 0..size {
                if index != step && index != best {
                    let above = |other: usize| (index.min(other), index.max(other));
                    self.upper.swap(above(step), above(best));
                }
            }
            multipliers.clear();
            for row in panel..step {
                multipliers.push(self.upper.get(row, step) * self.pivots[row]);
            }
            let pivot = left[step];
            self.upper.reduce_row(step, panel, &multipliers, Some(pivot.reciprocal()), step + 1);
            for (index, left) in left.iter_mut().enumerate().skip(step + 1) {
                let entry = self.upper.get(step, index);
                *left = *left - entry.loose_product(pivot).loose_product(entry);
            }
            self.pivots.push(pivot);
        }
        Ok(())
    }

    /// The independent columns.
    pub(super) fn basis(&self) -> &[usize] {
        &self.order[..self.rank]
    }

    /// The columns that are combinations of the basis.
    pub(super) fn dependent(&self) -> &[usize] {
        &self.order[self.rank..]
    }

    /// The number of rows of R, which is at least the rank.
    pub(super) fn steps(&self) -> usize {
        self.pivots.len()
    }

    /// A row of R from its diagonal on, in the order of the pivots.
    pub(super) fn triangular_row(&self, row: usize) -> impl Iterator<Item = f64> {
        let diagonal = self.pivots[row].high.sqrt();
        let others = (row + 1..self.order.len())
            .map(move |index| diagonal * self.upper.get(row, index).high);
        std::iter::once(diagonal).chain(others)
    }

    /// An estimate of the norm of the inverse of the basis's Gram matrix, in yardsticks: about the
    /// square of the condition number. The pivots alone can hide it, so it solves a trial system
    /// whose signs are chosen to make the solution grow, as LINPACK does.
    pub(super) fn amplification(&self) -> f64 {
        let mut trial = vec![0.0f64; self.rank];
        let mut total = 0.0;
        for row in 0..self.rank {
            let entry = trial[row] + self.yardsticks[row].sqrt().copysign(trial[row]);
            total += entry * entry / self.pivots[row].high;
            for (index, later) in trial.iter_mut().enumerate().skip(row + 1) {
                *later -= entry * self.upper.get(row, index).high;
            }
        }
        total
    }

    /// Replaces `sides`, which has a row for each column of the basis, by `G⁻¹·sides`.
    pub(super) fn solve(&self, sides: &mut DoubleMatrix) {
        self.substitute_forward(sides);
        for (row, pivot) in self.pivots[..self.rank].iter().enumerate() {
            sides.reduce_row(row, 0, &[], Some(pivot.reciprocal()), 0);
        }
        self.substitute_back(sides);
    }

    /// `R⁻ᵀ·sides`, row after row, where `entry(column, side)` is for that column of the system.
    pub(super) fn whiten(&self, sides: usize, entry: impl Fn(usize, usize) -> Double) -> Vec<f64> {
        let mut matrix =
            DoubleMatrix::from_fn(self.rank, sides, |row, side| entry(self.order[row], side));
        self.substitute_forward(&mut matrix);
        let mut values = Vec::with_capacity(self.rank * sides);
        for (row, pivot) in self.pivots[..self.rank].iter().enumerate() {
            let diagonal = pivot.high.sqrt();
            values.extend((0..sides).map(|side| matrix.get(row, side).high / diagonal));
        }
        values
    }

    /// `R⁻¹·sides`: the weights of the basis in these combinations of its orthonormalised columns.
    pub(super) fn weights_of(
        &self,
        sides: usize,
        entry: impl Fn(usize, usize) -> f64,
    ) -> DoubleMatrix {
        let mut matrix = DoubleMatrix::from_fn(self.rank, sides, |row, side| {
            Double::new(entry(row, side) / self.pivots[row].high.sqrt())
        });
        self.substitute_back(&mut matrix);
        matrix
    }

    fn substitute_forward(&self, sides: &mut DoubleMatrix) {
        let mut multipliers = Vec::with_capacity(self.rank);
        for row in 1..self.rank {
            multipliers.clear();
            multipliers.extend((0..row).map(|earlier| self.upper.get(earlier, row)));
            sides.reduce_row(row, 0, &multipliers, None, 0);
        }
    }

    fn substitute_back(&self, sides: &mut DoubleMatrix) {
        let mut multipliers = Vec::with_capacity(self.rank);
        for row in (1..self.rank).rev() {
            multipliers.clear();
            multipliers.extend((row..self.rank).map(|later| self.upper.get(row - 1, later)));
            sides.reduce_row(row - 1, row, &multipliers, None, 0);
        }
    }
}
