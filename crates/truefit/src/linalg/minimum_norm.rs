//! The shortest solution of independent equations in more unknowns, in the user's own units.
//!
//! The shortest x with W·x = y is Wᵀ·(W·Wᵀ)⁻¹·y. Columns in very different units make the rows of W
//! nearly parallel, however independent they are. Gaussian elimination with rook pivoting, which
//! compares entries in the user's units, then turns them into equivalent rows that are far from
//! parallel. As in Hough and Vavasis's method for weighted least squares (1997), what is left of an
//! entry after it has cancelled is set to zero, or a large column's rounding would pass for data.
//!
//! The shortest solution can use large columns that cancel so completely that, in doubles, it no
//! longer solves the equations. The largest columns are then taken to be smaller than they are,
//! step by step, until it does.

use super::matrix::{Matrix, ScaledColumns};
use super::normal_equations::{Dependence, LAST_DIGIT, NormalEquations};
use super::system::{System, Units};
use crate::error::Result;
use crate::numeric::double_matrix::DoubleMatrix;
use crate::numeric::threads;
use crate::numeric::{Double, Scaled, exponent_of, power_of_two, times_power_of_two};

/// The widest ratio, in bits, between numbers that are put on one scale.
const WIDEST_SPREAD: i32 = 400;

/// How much larger than they need be a solution's terms may grow, at the cost of as many digits.
const MOST_GROWTH: f64 = (1 << 24) as f64;

/// The largest error of the normal equations that a few corrections remove.
const MOST_CORRECTABLE: f64 = 1e-4;

/// The normal equations whose columns are the rows of `matrix`.
pub(super) fn row_equations(matrix: Matrix, dependence: Dependence) -> Result<NormalEquations> {
    let rows = matrix.transposed().each_column();
    NormalEquations::new(
        System::new(std::iter::empty(), rows, matrix.columns, Units::Shared),
        dependence,
    )
}

/// The shortest solutions, row after row, of [`row_equations`]. Each of the `corrections` multiplies
/// their error by that of the equations.
pub(super) fn shortest(
    equations: &NormalEquations,
    sides: ScaledColumns,
    corrections: usize,
) -> Result<Vec<f64>> {
    let (basis, count) = (equations.factors.basis(), sides.columns());
    let given = |row: usize, side: usize| Double::new(sides.row(basis[row])[side]);
    let mut weights = DoubleMatrix::from_fn(basis.len(), count, given);
    equations.factors.solve(&mut weights);
    for _ in 0..corrections {
        let products = equations.system.residual_products(basis, &[], &weights)?;
        let mut change = DoubleMatrix::from_fn(basis.len(), count, |row, side| {
            given(row, side) + products.get(row, side)
        });
        equations.factors.solve(&mut change);
        weights = DoubleMatrix::from_fn(basis.len(), count, |row, side| {
            weights.get(row, side) + change.get(row, side)
        });
    }
    let values = equations.system.combine(basis, &weights)?;
    Ok(ScaledColumns { values, ..sides }.unscaled(|_| -equations.system.columns[0].exponent))
}

/// Independent equations whose matrix has entries of about 1 at most in each column.
#[derive(Clone)]
pub(super) struct Underdetermined {
    pub(super) matrix: ScaledColumns,
    pub(super) sides: ScaledColumns,
    /// The size up to which an entry of the matrix is rounding error.
    pub(super) noise: f64,
}

impl Underdetermined {
    /// The shortest solutions, row after row.
    pub(super) fn solve(self) -> Result<Vec<f64>> {
        let mut spread = self.matrix.spread();
        if power_of_two(spread) <= MOST_GROWTH.sqrt() {
            return self.solve_as_given();
        }
        let count = self.sides.columns();
        let mut solution = self.solve_with_spread(spread)?;
        // The sides have entries of about 1, so that terms of that size are always needed.
        if (0..count).all(|side| self.largest_term(&solution, side) <= MOST_GROWTH.sqrt()) {
            return Ok(solution);
        }
        let even = self.solve_with_spread(0)?;
        let cancels = |solution: &[f64], side: usize| {
            self.largest_term(solution, side) > MOST_GROWTH * self.largest_term(&even, side)
        };
        let mut failing: Vec<_> = (0..count).filter(|&side| cancels(&solution, side)).collect();
        while !failing.is_empty() && spread > 0 {
            spread = spread * 2 / 3;
            let milder = self.solve_with_spread(spread)?;
            for &side in &failing {
                for index in (side..solution.len()).step_by(count) {
                    solution[index] = milder[index];
                }
            }
            failing.retain(|&side| cancels(&solution, side));
        }
        Ok(solution)
    }

    /// The largest product of an unknown and the size of its column, in the units of its `side`.
    fn largest_term(&self, solution: &[f64], side: usize) -> f64 {
        let values = solution[side..].iter().step_by(self.sides.columns());
        let term = |(value, exponent): (&f64, &i32)| {
            times_power_of_two(value.abs(), exponent - self.sides.exponents[side])
        };
        values.zip(&self.matrix.exponents).map(term).fold(0.0, f64::max)
    }

    /// Solves as if no column were more than `spread` bits larger than the smallest.
    fn solve_with_spread(&self, spread: i32) -> Result<Vec<f64>> {
        let exponents = &self.matrix.exponents;
        let most = exponents.iter().min().unwrap_or(&0) + spread;
        let mut capped = self.clone();
        capped.matrix.exponents = exponents.iter().map(|&exponent| exponent.min(most)).collect();
        let solution = ScaledColumns {
            values: capped.solve_as_given()?,
            exponents: vec![0; self.sides.columns()],
        };
        Ok(solution.unscaled(|unknown| (most - exponents[unknown]).min(0)))
    }

    fn solve_as_given(mut self) -> Result<Vec<f64>> {
        let (unknowns, count) = (self.matrix.columns(), self.sides.columns());
        if self.rows() == 0 || count == 0 {
            return Ok(vec![0.0; unknowns * count]);
        }
        let spread = self.matrix.spread();
        // An error in a small unknown is multiplied by its large column.
        let allowed = LAST_DIGIT * power_of_two(-spread);
        if allowed > LAST_DIGIT * LAST_DIGIT
            && let Some(solution) = self.solve_if_within(allowed)?
        {
            return Ok(solution);
        }
        let pivots = self.eliminate()?;
        let mut solution = self.solve_if_within(f64::INFINITY)?.unwrap_or_default();
        if spread > WIDEST_SPREAD {
            self.substitute_back(&pivots, &mut solution);
        }
        Ok(solution)
    }

    fn rows(&self) -> usize {
        self.matrix.values.len() / self.matrix.columns()
    }

    /// Solves in the user's units, unless the relative error would be more than `allowed`.
    fn solve_if_within(&self, allowed: f64) -> Result<Option<Vec<f64>>> {
        let Self { matrix, sides, .. } = self;
        let (mut values, mut leads) = (Vec::with_capacity(matrix.values.len()), Vec::new());
        for row in 0..self.rows() {
            let entries = matrix.row(row).iter().zip(&matrix.exponents);
            let sizes = entries.clone().filter(|(value, _)| **value != 0.0);
            let lead =
                sizes.map(|(&value, exponent)| exponent_of(value) + exponent).max().unwrap_or(0);
            values.extend(
                entries.map(|(&value, exponent)| times_power_of_two(value, exponent - lead)),
            );
            leads.push(lead);
        }
        let equations = row_equations(
            Matrix::row_major(&values, leads.len(), matrix.columns())?,
            Dependence::Unresolved,
        )?;
        let error =
            if equations.factors.dependent().is_empty() { equations.error } else { f64::MAX };
        // Corrections stop gaining at the noise of the sums times the condition number.
        let corrections = if error <= allowed {
            0
        } else if error < MOST_CORRECTABLE && (error * equations.gram.noise).sqrt() <= allowed {
            allowed.log(error).ceil() as usize
        } else {
            return Ok(None);
        };
        // Each side is divided by its row's lead. Rows whose leads are too far apart for one scale
        // are solved for separately, and the solutions added.
        let mut solution = vec![0.0; matrix.columns() * sides.columns()];
        let mut next = leads.iter().min();
        while let Some(&least) = next {
            let band = least..least + WIDEST_SPREAD;
            let mut values = Vec::with_capacity(sides.values.len());
            for (row, lead) in leads.iter().enumerate() {
                let scale = if band.contains(lead) { power_of_two(least - lead) } else { 0.0 };
                values.extend(sides.row(row).iter().map(|value| value * scale));
            }
            let exponents = sides.exponents.iter().map(|exponent| exponent - least).collect();
            let part = shortest(&equations, ScaledColumns { values, exponents }, corrections)?;
            solution.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            next = leads.iter().filter(|&&lead| lead >= band.end).min();
        }
        Ok(Some(solution))
    }

    /// Brings the equations to echelon form, and returns the row and column of each pivot in turn.
    fn eliminate(&mut self) -> Result<Vec<(usize, usize)>> {
        let (rows, unknowns, count) = (self.rows(), self.matrix.columns(), self.sides.columns());
        let mut table = DoubleMatrix::from_fn(rows, unknowns + count, |row, column| {
            Double::new(match column.checked_sub(unknowns) {
                Some(side) => self.sides.row(row)[side],
                None => self.matrix.row(row)[column],
            })
        });
        let mut waiting: Vec<_> = (0..rows).collect();
        let mut pivots = Vec::with_capacity(rows);
        while let Some(&start) = waiting.last() {
            threads::checkpoint()?;
            let Some((row, column)) = self.find_pivot(&mut table, &waiting, start) else {
                waiting.pop();
                continue;
            };
            waiting.retain(|&other| other != row);
            let reciprocal = table.get(row, column).reciprocal();
            for &other in &waiting {
                let entry = table.get(other, column);
                if entry.high.abs() > self.noise {
                    table.reduce_row(other, row, &[entry * reciprocal], None, 0);
                }
                table.set(other, column, Double::default());
            }
            pivots.push((row, column));
        }
        for row in 0..rows {
            for column in 0..unknowns {
                self.matrix.values[row * unknowns + column] = table.get(row, column).high;
            }
            for side in 0..count {
                self.sides.values[row * count + side] = table.get(row, unknowns + side).high;
            }
        }
        Ok(pivots)
    }

    /// An entry that is the largest of both its row and its column, clearing the rounding errors
    /// from the rows that it visits. `None` if nothing else is left of `row`.
    fn find_pivot(
        &self,
        table: &mut DoubleMatrix,
        waiting: &[usize],
        mut row: usize,
    ) -> Option<(usize, usize)> {
        loop {
            let mut best = None;
            for (column, exponent) in self.matrix.exponents.iter().enumerate() {
                let size = table.get(row, column).high.abs();
                if size > self.noise {
                    best = best.max(Some((exponent_of(size) + exponent, column)));
                } else {
                    table.set(row, column, Double::default());
                }
            }
            let (_, column) = best?;
            let size = |row: usize| exponent_of(table.get(row, column).high);
            match waiting.iter().copied().max_by_key(|&other| size(other)) {
                Some(other) if size(other) > size(row) => row = other,
                _ => return Some((row, column)),
            }
        }
    }

    /// Recomputes the unknown of each pivot from the others, for units so far apart that terms
    /// underflowed on one scale.
    fn substitute_back(&self, pivots: &[(usize, usize)], solution: &mut [f64]) {
        let count = self.sides.columns();
        for &(row, pivot) in pivots.iter().rev() {
            let entry = |column: usize| {
                Scaled::new(self.matrix.row(row)[column], self.matrix.exponents[column])
            };
            for (side, (&value, &exponent)) in
                self.sides.row(row).iter().zip(&self.sides.exponents).enumerate()
            {
                let others = (0..self.matrix.columns()).filter(|&column| column != pivot);
                let rest = others.fold(Scaled::new(value, exponent), |rest, column| {
                    rest - entry(column) * solution[column * count + side]
                });
                solution[pivot * count + side] = (rest / entry(pivot)).value();
            }
        }
    }
}
