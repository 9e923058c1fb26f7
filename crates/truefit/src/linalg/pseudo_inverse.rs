//! The pseudo-inverse solution for a matrix of any shape and rank.
//!
//! The shorter side of the matrix gives the Gram matrix. If its columns are independent, the normal
//! equations solve a tall problem and [`shortest`] a wide one. Otherwise the matrix is written as
//! F·W, with independent columns in F and independent rows in W, and the solution is W⁺·F⁺·b. With
//! `rcond`, the singular values decide the rank, and a deficient solution comes from their vectors.

use super::LeastSquares;
use super::matrix::{Matrix, ScaledColumns, exponent_or_zero};
use super::minimum_norm::{Underdetermined, row_equations, shortest};
use super::normal_equations::{Dependence, LAST_DIGIT, NormalEquations};
use super::spectrum::Spectrum;
use super::system::{System, Units};
use crate::error::Result;
use crate::numeric::{UNIT_SQUARED, times_power_of_two};

/// What rounding leaves of an entry that cancels, in a matrix known to a double's precision.
const ROUNDED_NOISE: f64 = 16.0 * f64::EPSILON;
/// The same in a matrix known exactly.
const EXACT_NOISE: f64 = 1e6 * UNIT_SQUARED;

fn dependence(rcond: Option<f64>) -> Dependence {
    rcond.map_or(Dependence::Default, |_| Dependence::Unresolved)
}

fn column_equations<'a>(
    a: Matrix<'a>,
    b: Matrix<'a>,
    dependence: Dependence,
) -> Result<NormalEquations<'a>> {
    NormalEquations::new(
        System::new(b.each_column(), a.each_column(), a.rows, Units::Own),
        dependence,
    )
}

/// Solves for a matrix with at least as many rows as columns, and at least one.
pub(super) fn solve_tall(a: Matrix, b: Matrix, rcond: Option<f64>) -> Result<LeastSquares> {
    let equations = column_equations(a, b, dependence(rcond))?;
    let spectrum = Spectrum::new(&equations)?;
    let rank = rcond.map_or(equations.factors.rank, |rcond| spectrum.rank(rcond));
    let (solution, residuals) = if rank == a.columns {
        let (solution, residuals) = solve_independent(&equations)?;
        (solution, if a.rows > a.columns { residuals } else { Vec::new() })
    } else if rcond.is_some() {
        (truncate_tall(&equations, &spectrum, rank)?, Vec::new())
    } else {
        (drop_dependent_columns(&equations)?.solve()?, Vec::new())
    };
    Ok(LeastSquares { solution, residuals, rank, singular_values: spectrum.singular_values() })
}

/// Solves for a matrix with more columns than rows, and at least one row.
pub(super) fn solve_wide(a: Matrix, b: Matrix, rcond: Option<f64>) -> Result<LeastSquares> {
    b.check_finite("b")?;
    let sides = b.equilibrated();
    let equations = row_equations(a, Dependence::Unresolved)?;
    let spectrum = Spectrum::new(&equations)?;
    let (solution, rank) = match rcond.map(|rcond| spectrum.rank(rcond)) {
        Some(rank) if rank < a.rows => (truncate_wide(&equations, &spectrum, rank, sides)?, rank),
        _ if equations.factors.rank == a.rows && equations.error < LAST_DIGIT => {
            (shortest(&equations, sides, 0)?, a.rows)
        }
        _ => {
            let system =
                drop_dependent_rows(&equations, a.equilibrated(), sides, dependence(rcond))?;
            let rank = system.matrix.values.len() / a.columns;
            (system.solve()?, rank)
        }
    };
    Ok(LeastSquares {
        solution,
        residuals: Vec::new(),
        rank,
        singular_values: spectrum.singular_values(),
    })
}

/// The solutions, row after row, and their residual sums of squares.
fn solve_independent(equations: &NormalEquations) -> Result<(Vec<f64>, Vec<f64>)> {
    let system = &equations.system;
    let sides: Vec<_> = (0..system.sides).collect();
    let projection = equations.project(&sides)?;
    let rss = projection.rss.iter().zip(&system.columns);
    let rss = rss.map(|(rss, side)| times_power_of_two(rss.high, 2 * side.exponent));
    let basis = equations.factors.basis();
    let solution = in_user_units(
        system,
        basis,
        |column| system.columns[column].exponent,
        |row, side| projection.weights.get(row, side).high,
    );
    Ok((solution, rss.collect()))
}

/// The `weights` of the columns in `order`, put back in the order and the units of the data.
fn in_user_units(
    system: &System,
    order: &[usize],
    exponent: impl Fn(usize) -> i32,
    weights: impl Fn(usize, usize) -> f64,
) -> Vec<f64> {
    let mut solution = vec![0.0; system.terms().len() * system.sides];
    for (row, &column) in order.iter().enumerate() {
        let entries = &mut solution[(column - system.sides) * system.sides..][..system.sides];
        for (side, entry) in entries.iter_mut().enumerate() {
            let exponent = system.columns[side].exponent - exponent(column);
            *entry = times_power_of_two(weights(row, side), exponent) + 0.0;
        }
    }
    solution
}

fn truncate_tall(
    equations: &NormalEquations,
    spectrum: &Spectrum,
    rank: usize,
) -> Result<Vec<f64>> {
    let NormalEquations { system, gram, factors, .. } = equations;
    let sides = factors.whiten(system.sides, |column, side| gram.get(column, side));
    let weights = spectrum.solve(rank, false, &sides, system.sides)?;
    Ok(in_user_units(
        system,
        &factors.order,
        |_| spectrum.exponent,
        |row, side| weights[(row, side)],
    ))
}

fn truncate_wide(
    equations: &NormalEquations,
    spectrum: &Spectrum,
    rank: usize,
    sides: ScaledColumns,
) -> Result<Vec<f64>> {
    let NormalEquations { system, factors, .. } = equations;
    let ordered: Vec<_> = factors.order.iter().flat_map(|&row| sides.row(row)).copied().collect();
    let parts = spectrum.solve(rank, true, &ordered, sides.columns())?;
    let weights = factors.weights_of(sides.columns(), |row, side| parts[(row, side)]);
    let values = system.combine(factors.basis(), &weights)?;
    Ok(ScaledColumns { values, ..sides }.unscaled(|_| -spectrum.exponent))
}

/// Takes the basis as F. Then W holds the weights of the basis in each column, and F⁺·b those in b.
fn drop_dependent_columns(equations: &NormalEquations) -> Result<Underdetermined> {
    let NormalEquations { system, gram, factors, .. } = equations;
    let (count, unknowns) = (system.sides, system.terms().len());
    let targets: Vec<_> = (0..count).chain(factors.dependent().iter().copied()).collect();
    let weights = equations.project(&targets)?.weights;
    let sizes: Vec<_> =
        (0..system.columns.len()).map(|column| exponent_or_zero(gram.norm(column))).collect();
    let (mut matrix, mut sides) = (vec![0.0; factors.rank * unknowns], Vec::new());
    for (row, &basic) in factors.basis().iter().enumerate() {
        matrix[row * unknowns + basic - count] = 1.0;
        for (index, &target) in targets.iter().enumerate() {
            let weight =
                times_power_of_two(weights.get(row, index).high, sizes[basic] - sizes[target]);
            if target < count {
                sides.push(weight);
            } else if weight.abs() > ROUNDED_NOISE {
                matrix[row * unknowns + target - count] = weight;
            }
        }
    }
    let mut exponents: Vec<_> =
        system.columns.iter().zip(sizes).map(|(column, size)| column.exponent + size).collect();
    Ok(Underdetermined {
        matrix: ScaledColumns { values: matrix, exponents: exponents.split_off(count) },
        sides: ScaledColumns { values: sides, exponents },
        noise: ROUNDED_NOISE,
    })
}

/// Takes independent rows of the equilibrated matrix as W. Then F holds their weights in each row.
fn drop_dependent_rows(
    as_given: &NormalEquations,
    mut matrix: ScaledColumns,
    mut sides: ScaledColumns,
    dependence: Dependence,
) -> Result<Underdetermined> {
    let rows = matrix.values.len() / matrix.columns();
    // A clear rank in like units is the rank after equilibrating too.
    let equilibrated;
    let equations = if matrix.spread() <= 2 && as_given.error < LAST_DIGIT {
        as_given
    } else {
        equilibrated =
            row_equations(Matrix::row_major(&matrix.values, rows, matrix.columns())?, dependence)?;
        &equilibrated
    };
    let (basis, dependent) = (equations.factors.basis(), equations.factors.dependent());
    if dependent.is_empty() {
        return Ok(Underdetermined { matrix, sides, noise: EXACT_NOISE });
    }
    let weights = equations.project(dependent)?.weights;
    let mut mixture = vec![0.0; basis.len() * rows];
    for (index, column) in mixture.chunks_mut(rows).enumerate() {
        column[basis[index]] = 1.0;
        for (target, &row) in dependent.iter().enumerate() {
            column[row] = weights.get(index, target).high;
        }
    }
    let mixture = Matrix::column_major(&mixture, rows, basis.len())?;
    let b = Matrix::row_major(&sides.values, rows, sides.columns())?;
    (sides.values, _) = solve_independent(&column_equations(mixture, b, Dependence::Unresolved)?)?;
    matrix.values = basis.iter().map(|&row| matrix.row(row)).collect::<Vec<_>>().concat();
    Ok(Underdetermined { matrix, sides, noise: ROUNDED_NOISE })
}
