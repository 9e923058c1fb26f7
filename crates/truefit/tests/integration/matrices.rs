//! Seeded matrices, and their least-squares solutions in exact rational arithmetic.

use fastrand::Rng;
use num_rational::BigRational as Exact;
use num_traits::{ToPrimitive, Zero};
use truefit::{LeastSquares, Matrix, lstsq};

use crate::nist::assert_digits;

/// A matrix as a list of its columns.
pub type Columns<T = f64> = Vec<Vec<T>>;

pub fn exact(values: &[f64]) -> Vec<Exact> {
    values.iter().map(|&value| Exact::from_float(value).unwrap()).collect()
}

pub fn rounded(value: &Exact) -> f64 {
    value.to_f64().unwrap()
}

pub fn dot(left: &[Exact], right: &[Exact]) -> Exact {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

pub fn gram(columns: &Columns<Exact>) -> Columns<Exact> {
    columns.iter().map(|a| columns.iter().map(|b| dot(a, b)).collect()).collect()
}

/// Some solution of a consistent system with a positive semidefinite matrix, and the rank.
pub fn eliminate(matrix: &Columns<Exact>, side: &[Exact]) -> (Vec<Exact>, usize) {
    let mut rows: Columns<Exact> = matrix
        .iter()
        .zip(side)
        .map(|(row, value)| [&row[..], std::slice::from_ref(value)].concat())
        .collect();
    let (mut solution, mut pivots) = (vec![Exact::zero(); side.len()], Vec::new());
    for step in 0..rows.len() {
        let pivot = rows[step].clone();
        if pivot[step].is_zero() {
            continue;
        }
        for (_, row) in rows.iter_mut().enumerate().filter(|(index, _)| *index != step) {
            let factor = &row[step] / &pivot[step];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= &factor * above);
        }
        pivots.push(step);
    }
    for &step in &pivots {
        solution[step] = &rows[step][side.len()] / &rows[step][step];
    }
    (solution, pivots.len())
}

/// The pseudo-inverse solution, the rank and the residual sum of squares.
pub fn oracle(a: &Columns, b: &[f64]) -> (Vec<f64>, usize, f64) {
    let (a, b): (Columns<Exact>, _) = (a.iter().map(|column| exact(column)).collect(), exact(b));
    let (normal, products) = (gram(&a), a.iter().map(|column| dot(column, &b)).collect::<Vec<_>>());
    let (mut x, rank) = eliminate(&normal, &products);
    if rank < a.len() {
        // The shortest solution is the one in the range of the Gram matrix.
        let (weights, _) = eliminate(&gram(&normal), &products);
        x = normal.iter().map(|row| dot(row, &weights)).collect();
    }
    (x.iter().map(rounded).collect(), rank, rounded(&(dot(&b, &b) - dot(&x, &products))))
}

/// Solves in both layouts, which must agree.
pub fn solve(a: &Columns, b: &[f64], rcond: Option<f64>) -> LeastSquares {
    let by_rows: Vec<_> =
        (0..b.len()).flat_map(|row| a.iter().map(move |column| column[row])).collect();
    let run = |a: truefit::Result<Matrix>| lstsq(a.unwrap(), Matrix::column(b), rcond).unwrap();
    let found = run(Matrix::row_major(&by_rows, b.len(), a.len()));
    assert_eq!(found, run(Matrix::column_major(&a.concat(), b.len(), a.len())));
    found
}

pub fn uniform(random: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| 2.0 * random.f64() - 1.0).collect()
}

pub fn integers(random: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| f64::from(random.i32(-9..=9))).collect()
}

pub fn combination(a: &Columns, weights: &[f64], rows: usize) -> Vec<f64> {
    (0..rows)
        .map(|row| a.iter().zip(weights).map(|(column, weight)| column[row] * weight).sum())
        .collect()
}

/// A matrix of small integers whose rank is at most `rank`.
pub fn low_rank(random: &mut Rng, rows: usize, columns: usize, rank: usize) -> Columns {
    let basis = (0..rank).map(|_| integers(random, rows)).collect();
    (0..columns).map(|_| combination(&basis, &integers(random, rank), rows)).collect()
}

/// Columns that differ from one another by about `gap`.
pub fn nearly_parallel(random: &mut Rng, rows: usize, columns: usize, gap: f64) -> Columns {
    let shared = uniform(random, rows);
    (0..columns)
        .map(|_| combination(&vec![shared.clone(), uniform(random, rows)], &[1.0, gap], rows))
        .collect()
}

pub fn change_units(random: &mut Rng, a: &mut Columns, bits: i32) {
    for column in a {
        let unit = 2f64.powi(random.i32(-bits..=bits));
        column.iter_mut().for_each(|value| *value *= unit);
    }
}

pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| largest.max(value.abs()))
}

#[track_caller]
pub fn assert_each(found: &[f64], expected: &[f64], digits: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        assert_digits("entry", found, expected, digits);
    }
}

/// Asserts `digits` of the largest entry, both in the user's units and in those of the columns.
#[track_caller]
pub fn assert_near(a: &Columns, found: &[f64], expected: &[f64], digits: f64) {
    let sizes = a.iter().map(|column| largest(column.iter().copied()));
    for units in [vec![1.0; a.len()], sizes.collect()] {
        let error = largest((0..a.len()).map(|j| (found[j] - expected[j]) * units[j]));
        let size = largest((0..a.len()).map(|j| expected[j] * units[j]));
        assert!(error <= size * 10f64.powf(-digits), "{found:?} is not {expected:?} for {a:?}");
    }
}
