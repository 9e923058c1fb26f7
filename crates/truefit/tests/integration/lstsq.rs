//! General least squares, against exact rational arithmetic.

use fastrand::Rng;
use truefit::{Error, Matrix, lstsq};

use crate::matrices::{
    Columns, assert_each, assert_near, change_units, combination, integers, largest, low_rank,
    nearly_parallel, oracle, solve, uniform,
};

#[test]
fn timestamps_give_their_slope_unless_rcond_forbids_it() {
    let a = vec![vec![1.0; 10], (0..10).map(|k| 1.75e9 + 30.0 * f64::from(k)).collect()];
    let y: Vec<_> = (0..10).map(|k| 20.0 + f64::from(k) / 2.0).collect();
    let found = solve(&a, &y, None);
    assert_eq!(
        (found.rank, found.solution[1], &found.solution),
        (2, 1.0 / 60.0, &oracle(&a, &y).0)
    );
    assert_eq!(solve(&a, &y, Some(10.0 * f64::EPSILON)).rank, 1);
}

#[test]
fn full_rank_solutions_keep_their_last_digits() {
    let mut random = Rng::with_seed(1);
    for case in 0..78 {
        let (columns, digits_lost) = (random.usize(1..6), case % 13);
        let rows = columns + random.usize(2..140);
        let mut a = nearly_parallel(&mut random, rows, columns, 0.1f64.powi(digits_lost));
        let mut b = combination(&a, &uniform(&mut random, columns), rows);
        if case % 2 == 0 {
            b = uniform(&mut random, rows);
        }
        change_units(&mut random, &mut a, 40);
        let (found, (x, rank, rss)) = (solve(&a, &b, None), oracle(&a, &b));
        assert_eq!(found.rank, rank, "case {case}");
        assert_each(&found.solution, &x, 15.0);
        assert!((found.residuals[0] - rss).abs() <= 1e-12 * rss + 1e-26, "case {case}");
    }
}

#[test]
fn every_shape_and_rank_gives_the_shortest_solution_in_any_units() {
    let mut random = Rng::with_seed(2);
    for case in 0..300 {
        let (rows, columns) = (random.usize(1..7), random.usize(1..7));
        let rank = random.usize(0..=rows.min(columns) + 1);
        let mut a = low_rank(&mut random, rows, columns, rank);
        change_units(&mut random, &mut a, [0, 8, 30, 100][case % 4]);
        let b = uniform(&mut random, rows);
        let (found, (x, rank, _)) = (solve(&a, &b, None), oracle(&a, &b));
        assert_eq!(found.rank, rank, "case {case}");
        assert_eq!(found.residuals.len(), usize::from(rank == columns && rows > columns));
        assert_eq!(found.singular_values.len(), rows.min(columns));
        assert_near(&a, &found.solution, &x, 12.0);
        if case % 4 == 0 {
            let truncated = solve(&a, &b, Some(1e-10));
            assert_eq!(truncated.rank, rank, "case {case}");
            assert_near(&a, &truncated.solution, &x, 11.0);
        }
    }
}

#[test]
fn ill_conditioned_wide_systems_keep_their_last_digits() {
    let mut random = Rng::with_seed(3);
    for digits_lost in 0..13 {
        let a = nearly_parallel(&mut random, 3, 5, 0.1f64.powi(digits_lost));
        let b = uniform(&mut random, 3);
        assert_near(&a, &solve(&a, &b, None).solution, &oracle(&a, &b).0, 14.5);
    }
}

#[test]
fn a_short_solution_is_not_bought_with_the_fit() {
    let mut random = Rng::with_seed(10);
    for (rows, columns) in [(55, 40), (30, 50), (12, 40)] {
        let x: Vec<_> = (0..rows).map(|_| 10.0 * random.f64()).collect();
        let a = (0..columns).map(|power| x.iter().map(|x| x.powi(power)).collect()).collect();
        let b: Vec<_> = x.iter().map(|x| 1.0 + x).collect();
        let fitted = combination(&a, &solve(&a, &b, None).solution, rows);
        assert!(largest(fitted.iter().zip(&b).map(|(fitted, b)| fitted - b)) < 1e-5);
    }
}

#[test]
fn extreme_scales_neither_overflow_nor_vanish() {
    let (huge, tiny) = (2f64.powi(900), 2f64.powi(-900));
    for (a, b) in [
        (vec![vec![huge, huge, 0.0], vec![tiny, 0.0, tiny]], vec![1.0, 2.0, 4.0]),
        (vec![vec![1.7e308, -1.7e308]], vec![1.7e308, 1e308]),
        (vec![vec![5e-324, 1e-323]], vec![1.5e-323, 5e-324]),
        (vec![vec![huge], vec![3.0 * huge]], vec![huge]),
        (vec![vec![tiny], vec![3.0 * tiny]], vec![1.0]),
        (vec![vec![huge, 0.0], vec![tiny, tiny], vec![0.0, tiny]], vec![1.0, 1.0]),
        (
            vec![vec![huge, huge, 0.0], vec![huge, huge, 0.0], vec![tiny, 0.0, tiny]],
            vec![1.0, 2.0, 4.0],
        ),
    ] {
        let (found, (x, rank, _)) = (solve(&a, &b, None), oracle(&a, &b));
        assert_eq!(found.rank, rank);
        assert_near(&a, &found.solution, &x, 15.0);
    }
    let overflow = lstsq(Matrix::column(&[tiny]), Matrix::column(&[huge]), None);
    assert_eq!(overflow, Err(Error::OutOfRange { name: "the solution" }));
}

/// Column `index` of a Hadamard matrix, with length 1. `size` is a power of four.
fn hadamard(size: usize, index: usize) -> Vec<f64> {
    let sign = |row: usize| 1.0 - 2.0 * f64::from((row & index).count_ones() % 2);
    (0..size).map(|row| sign(row) / (size as f64).sqrt()).collect()
}

#[test]
fn singular_values_and_rcond_are_those_of_the_matrix_as_given() {
    for (rows, columns, halvings) in
        [(16, 4, 12), (4, 16, 12), (256, 256, 0), (256, 256, 20), (64, 256, 30)]
    {
        let size = rows.min(columns);
        let value = |k: usize| (size - k) as f64 * 0.5f64.powi((halvings * k / (size - 1)) as i32);
        let values: Vec<_> = (0..size).map(value).collect();
        let left: Columns = (0..size).map(|k| hadamard(rows, k)).collect();
        let right: Columns = (0..size).map(|k| hadamard(columns, (5 * k + 1) % columns)).collect();
        let column = |j: usize| {
            combination(
                &left,
                &(0..size).map(|k| values[k] * right[k][j]).collect::<Vec<_>>(),
                rows,
            )
        };
        let (a, b) = ((0..columns).map(column).collect(), combination(&left, &values, rows));
        for rank in [size / 2, size] {
            let found = solve(&a, &b, Some(0.999 * values[rank - 1] / values[0]));
            assert_eq!(found.rank, rank);
            assert!(
                largest(found.singular_values.iter().zip(&values).map(|(a, b)| a - b))
                    < 2e-14 * values[0]
            );
            assert_near(&a, &found.solution, &combination(&right, &vec![1.0; rank], columns), 9.0);
        }
    }
}

#[test]
fn rcond_outside_its_range_means_machine_precision() {
    let a = vec![vec![1.0, 0.0, 0.0], vec![0.0, 1e-3, 0.0], vec![0.0, 0.0, 1e-17]];
    for (rcond, rank) in [(-1.0, 2), (0.0, 2), (1.0, 2), (1e-2, 1), (1e-20, 3)] {
        assert_eq!(solve(&a, &[1.0; 3], Some(rcond)).rank, rank);
    }
}

#[test]
fn many_sides_are_solved_as_each_alone() {
    let mut random = Rng::with_seed(4);
    for (rows, columns, rank, count) in
        [(70, 3, 3, 4), (150, 13, 13, 21), (40, 9, 4, 10), (5, 300, 5, 9), (9, 20, 3, 8)]
    {
        let a = low_rank(&mut random, rows, columns, rank);
        let (flat, b) = (a.concat(), uniform(&mut random, rows * count));
        for rcond in [None, Some(0.2)] {
            let matrix = Matrix::column_major(&flat, rows, columns).unwrap();
            let all = lstsq(matrix, Matrix::column_major(&b, rows, count).unwrap(), rcond).unwrap();
            for (side, b) in b.chunks(rows).enumerate() {
                let one = solve(&a, b, rcond);
                let found: Vec<_> =
                    all.solution.iter().copied().skip(side).step_by(count).collect();
                assert_near(&a, &found, &one.solution, 13.0);
                assert_eq!(all.residuals.get(side), one.residuals.first());
            }
        }
    }
}

#[test]
fn large_problems_recover_exact_solutions_and_ranks() {
    let mut random = Rng::with_seed(5);
    for (rows, columns, offset) in [(100_003, 10, 0.0), (100_003, 3, 1e11), (400, 150, 0.0)] {
        let a = (0..columns)
            .map(|_| integers(&mut random, rows).iter().map(|value| value + offset).collect())
            .collect();
        let x: Vec<_> = (1..=columns).map(|j| j as f64).collect();
        assert_eq!(solve(&a, &combination(&a, &x, rows), None).solution, x);
    }
    for (rows, columns) in [(300, 120), (120, 300)] {
        // Rounding makes these columns independent, but only in their last bits.
        let basis = (0..50).map(|_| uniform(&mut random, rows)).collect();
        let a: Columns =
            (0..columns).map(|_| combination(&basis, &uniform(&mut random, 50), rows)).collect();
        let x: Vec<_> = a.iter().map(|column| column[0] + column[1]).collect();
        let found = solve(&a, &combination(&a, &x, rows), None);
        assert_eq!(found.rank, 50);
        assert_near(&a, &found.solution, &x, 13.0);
    }
}

#[test]
fn empty_shapes_follow_numpy() {
    let ones = [1.0; 12];
    let matrix = |rows: usize, columns: usize| {
        Matrix::row_major(&ones[..rows * columns], rows, columns).unwrap()
    };
    for rcond in [None, Some(0.5)] {
        for (rows, columns, count) in [
            (0, 0, 0),
            (0, 0, 2),
            (0, 4, 1),
            (0, 4, 2),
            (4, 0, 1),
            (2, 0, 4),
            (4, 0, 0),
            (4, 2, 0),
            (2, 4, 0),
            (4, 1, 0),
        ] {
            let found = lstsq(matrix(rows, columns), matrix(rows, count), rcond).unwrap();
            assert_eq!(found.solution, vec![0.0; columns * count]);
            assert_eq!(found.residuals, vec![rows as f64; if rows > columns { count } else { 0 }]);
            assert_eq!(
                (found.rank, found.singular_values.len()),
                (rows.min(columns).min(1), rows.min(columns))
            );
        }
    }
}

#[test]
fn bad_input_is_named() {
    for (rows, columns) in [(5, 3), (3, 5)] {
        let (mut a, mut b) = (vec![1.0; 15], vec![1.0; rows]);
        let run = |a: truefit::Result<Matrix>, b: &[f64]| {
            lstsq(a.unwrap(), Matrix::column(b), None).unwrap_err()
        };
        b[1] = f64::INFINITY;
        assert_eq!(
            run(Matrix::row_major(&a, rows, columns), &b),
            Error::Infinite { name: "b", row: 1 }
        );
        a[7] = f64::NAN;
        assert_eq!(
            run(Matrix::row_major(&a, rows, columns), &b),
            Error::Missing { name: "a", row: 7 / columns }
        );
        assert_eq!(
            run(Matrix::column_major(&a, rows, columns), &b),
            Error::Missing { name: "a", row: 7 % rows }
        );
        assert!(matches!(
            run(Matrix::row_major(&a, rows, columns), &b[1..]),
            Error::LengthMismatch { .. }
        ));
    }
    assert!(Matrix::row_major(&[1.0; 5], 2, 3).is_err());
    let one = Matrix::column(&[1.0]);
    assert!(matches!(
        lstsq(one, one, Some(f64::NAN)),
        Err(Error::InvalidOption { option: "rcond", .. })
    ));
    let endless = Matrix::row_major(&[], 0, usize::MAX).unwrap();
    assert!(matches!(lstsq(endless, endless, None), Err(Error::PastLimit { .. })));
}
