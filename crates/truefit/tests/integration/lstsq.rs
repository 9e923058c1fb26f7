//! General least squares and regression, against exact rational arithmetic and NIST's values.

use fastrand::Rng;
use num_rational::BigRational as Exact;
use num_traits::{ToPrimitive, Zero};
use truefit::{Error, LeastSquares, Matrix, lstsq, regress};

use crate::nist::{self, assert_digits};

/// A matrix as a list of its columns.
type Columns<T = f64> = Vec<Vec<T>>;

fn exact(values: &[f64]) -> Vec<Exact> {
    values.iter().map(|&value| Exact::from_float(value).unwrap()).collect()
}

fn rounded(value: &Exact) -> f64 {
    value.to_f64().unwrap()
}

fn dot(left: &[Exact], right: &[Exact]) -> Exact {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn gram(columns: &Columns<Exact>) -> Columns<Exact> {
    columns.iter().map(|a| columns.iter().map(|b| dot(a, b)).collect()).collect()
}

/// Some solution of a consistent system with a positive semidefinite matrix, and the rank.
fn eliminate(matrix: &Columns<Exact>, side: &[Exact]) -> (Vec<Exact>, usize) {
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
fn oracle(a: &Columns, b: &[f64]) -> (Vec<f64>, usize, f64) {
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
fn solve(a: &Columns, b: &[f64], rcond: Option<f64>) -> LeastSquares {
    let by_rows: Vec<_> =
        (0..b.len()).flat_map(|row| a.iter().map(move |column| column[row])).collect();
    let run = |a: truefit::Result<Matrix>| lstsq(a.unwrap(), Matrix::column(b), rcond).unwrap();
    let found = run(Matrix::row_major(&by_rows, b.len(), a.len()));
    assert_eq!(found, run(Matrix::column_major(&a.concat(), b.len(), a.len())));
    found
}

fn uniform(random: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| 2.0 * random.f64() - 1.0).collect()
}

fn integers(random: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| f64::from(random.i32(-9..=9))).collect()
}

fn combination(a: &Columns, weights: &[f64], rows: usize) -> Vec<f64> {
    (0..rows)
        .map(|row| a.iter().zip(weights).map(|(column, weight)| column[row] * weight).sum())
        .collect()
}

/// A matrix of small integers whose rank is at most `rank`.
fn low_rank(random: &mut Rng, rows: usize, columns: usize, rank: usize) -> Columns {
    let basis = (0..rank).map(|_| integers(random, rows)).collect();
    (0..columns).map(|_| combination(&basis, &integers(random, rank), rows)).collect()
}

/// Columns that differ from one another by about `gap`.
fn nearly_parallel(random: &mut Rng, rows: usize, columns: usize, gap: f64) -> Columns {
    let shared = uniform(random, rows);
    (0..columns)
        .map(|_| combination(&vec![shared.clone(), uniform(random, rows)], &[1.0, gap], rows))
        .collect()
}

fn change_units(random: &mut Rng, a: &mut Columns, bits: i32) {
    for column in a {
        let unit = 2f64.powi(random.i32(-bits..=bits));
        column.iter_mut().for_each(|value| *value *= unit);
    }
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| largest.max(value.abs()))
}

#[track_caller]
fn assert_each(found: &[f64], expected: &[f64], digits: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        assert_digits("entry", found, expected, digits);
    }
}

/// Asserts `digits` of the largest entry, both in the user's units and in those of the columns.
#[track_caller]
fn assert_near(a: &Columns, found: &[f64], expected: &[f64], digits: f64) {
    let sizes = a.iter().map(|column| largest(column.iter().copied()));
    for units in [vec![1.0; a.len()], sizes.collect()] {
        let error = largest((0..a.len()).map(|j| (found[j] - expected[j]) * units[j]));
        let size = largest((0..a.len()).map(|j| expected[j] * units[j]));
        assert!(error <= size * 10f64.powf(-digits), "{found:?} is not {expected:?} for {a:?}");
    }
}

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

#[test]
fn regression_reproduces_nist() {
    for (name, intercept) in
        [("Longley", true), ("Norris", true), ("NoInt1", false), ("NoInt2", false)]
    {
        let Some(set) = nist::load(name) else {
            continue;
        };
        let model = regress(&set.predictors, &set.y, intercept).unwrap();
        let digits = if name == "Longley" { 14.0 } else { 12.5 };
        assert_each(model.coefficients(), &set.coefficients, digits);
        assert_each(model.std_errors(), &set.std_errors, 12.5);
        let fit = model.quality();
        assert_each(
            &[
                fit.residual_sd(),
                fit.r_squared(),
                fit.explained_sum_of_squares(),
                fit.rss(),
                fit.f_statistic(),
            ],
            &[set.residual_sd, set.r_squared, set.explained, set.rss, set.f_statistic],
            12.5,
        );
        let a = [vec![vec![1.0; set.y.len()]; usize::from(intercept)], set.predictors].concat();
        assert_each(&solve(&a, &set.y, None).solution, &set.coefficients, digits);
    }
}

#[test]
fn regression_statistics_have_twelve_digits() {
    let mut random = Rng::with_seed(6);
    for case in 0..60 {
        let (rows, count, intercept) = (random.usize(8..40), random.usize(1..4), case % 5 != 0);
        let mut predictors =
            nearly_parallel(&mut random, rows, count, [1.0, 1e-5, 1e-11][case % 3]);
        if case % 3 == 0 {
            predictors[0].iter_mut().for_each(|value| *value = 1.75e9 + 100.0 * *value);
        }
        let mut y = combination(&predictors, &uniform(&mut random, count), rows);
        let noise = [0.0, 1e-9, 1.0, 1e3][case % 4];
        y.iter_mut().for_each(|value| *value += noise * random.f64());
        change_units(&mut random, &mut predictors, if case % 7 == 0 { 300 } else { 10 });
        let model = regress(&predictors, &y, intercept).unwrap();

        let ones = vec![vec![1.0; rows]; usize::from(intercept)];
        let a = [ones.clone(), predictors].concat();
        let (x, terms, rss) = oracle(&a, &y);
        assert_near(&a, model.coefficients(), &x, 15.0);
        assert_digits("rss", model.quality().rss(), rss, 12.0);
        assert_digits("R²", model.quality().r_squared(), 1.0 - rss / oracle(&ones, &y).2, 11.0);
        let residuals = model.residuals(&a[ones.len()..], &y).unwrap();
        assert_digits("residuals", residuals.iter().map(|r| r * r).sum(), rss, 12.0);
        let (normal, variance) =
            (gram(&a.iter().map(|column| exact(column)).collect()), rss / (rows - terms) as f64);
        for (term, found) in model.covariance().unwrap().chunks(terms).enumerate() {
            let unit: Vec<_> = (0..terms).map(|j| if j == term { variance } else { 0.0 }).collect();
            let expected: Vec<_> =
                eliminate(&normal, &exact(&unit)).0.iter().map(rounded).collect();
            let errors = model.std_errors();
            assert_digits("error", errors[term], expected[term].sqrt(), 12.0);
            assert!(
                largest((0..terms).map(|j| (found[j] - expected[j]) / errors[j] / errors[term]))
                    < 1e-12
            );
        }
    }
}

#[test]
fn an_exact_model_has_exact_coefficients_and_no_residuals() {
    let time: Vec<_> = (0..12).map(|k| 1e15 + f64::from(k * k)).collect();
    let predictors = [time, integers(&mut Rng::with_seed(7), 12)];
    let y: Vec<_> = predictors[0].iter().map(|time| 3.0 * time).collect();
    let model = regress(&predictors, &y, true).unwrap();
    assert_eq!(model.coefficients(), [0.0, 3.0, 0.0]);
    assert_eq!((model.quality().rss(), model.quality().r_squared()), (0.0, 1.0));
    assert_eq!(model.fitted(&predictors).unwrap(), y);
    assert_eq!(model.residuals(&predictors, &y).unwrap(), [0.0; 12]);
}

#[test]
fn estimates_follow_the_t_distribution() {
    // With two degrees of freedom, the probability within ±t is t / sqrt(2 + t²).
    let model = regress(&[[1.0, 2.0, 3.0, 4.0]], &[1.0, 3.0, 2.0, 5.0], true).unwrap();
    let slope = model.estimates(0.8).unwrap()[1];
    let (error, critical) = (0.27f64.sqrt(), (2.0f64 * 0.64 / 0.36).sqrt());
    let t = 1.1 / error;
    let p = 1.0 - t / (2.0 + t * t).sqrt();
    assert_each(
        &[
            slope.value,
            slope.std_error,
            slope.t,
            slope.p_value,
            slope.low,
            slope.high,
            model.quality().f_p_value(),
        ],
        &[1.1, error, t, p, 1.1 - critical * error, 1.1 + critical * error, p],
        13.0,
    );
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(matches!(
            model.estimates(level),
            Err(Error::InvalidOption { option: "level", .. })
        ));
    }
    let saturated = regress(&[[1.0, 2.0]], &[1.0, 4.0], true).unwrap().estimates(0.95).unwrap()[1];
    assert!(saturated.value == 3.0 && saturated.std_error.is_nan() && saturated.low.is_nan());
}

#[test]
fn regression_skips_rows_with_nan() {
    let mut random = Rng::with_seed(8);
    for gap in [1.0, 1e-10] {
        let mut columns = nearly_parallel(&mut random, 700, 3, gap);
        let clean = regress(&columns[1..], &columns[0], true).unwrap();
        for (row, missing) in [(0, 0), (64, 1), (65, 2), (703, 0)] {
            for (index, column) in columns.iter_mut().enumerate() {
                column.insert(row, if index == missing { f64::NAN } else { 1e300 });
            }
        }
        let model = regress(&columns[1..], &columns[0], true).unwrap();
        assert_eq!((model.skipped(), model.quality().n()), (4, 700));
        assert_each(model.coefficients(), clean.coefficients(), 15.0);
        assert_each(model.std_errors(), clean.std_errors(), 13.0);
        let residuals = model.residuals(&columns[1..], &columns[0]).unwrap();
        assert_eq!(
            (0..704).filter(|&row| residuals[row].is_nan()).collect::<Vec<_>>(),
            [0, 64, 65, 703]
        );
    }
}

#[test]
fn regression_names_what_it_cannot_fit() {
    let mut random = Rng::with_seed(9);
    let [celsius, other, y] = [(); 3].map(|()| uniform(&mut random, 20));
    let map = |change: fn(f64) -> f64| celsius.iter().copied().map(change).collect::<Vec<_>>();
    let fault = |predictors: &[&Vec<f64>], y: &[f64], intercept| {
        regress(predictors, y, intercept).unwrap_err()
    };
    let kelvin = map(|c| c + 273.15);
    for twin in
        [&kelvin, &map(|c| 1.8 * c + 32.0), &map(|c| 1e-200 * c), &map(|_| 0.1), &map(|_| 0.0)]
    {
        assert_eq!(fault(&[&celsius, twin, &other], &y, true), Error::Collinear { column: 1 });
    }
    assert_eq!(fault(&[&kelvin, &other, &celsius], &y, true), Error::Collinear { column: 2 });
    assert!(regress(&[&celsius, &kelvin], &y, false).is_ok());
    assert_eq!(fault(&[&map(|_| f64::NAN)], &y, true), Error::NoRows { skipped: 20 });
    assert_eq!(
        fault(&[&vec![1.0, 2.0]], &[1.0, f64::INFINITY], true),
        Error::Infinite { name: "y", row: 1 }
    );
    assert!(matches!(
        fault(&[&vec![1.0]], &[1.0], true),
        Error::TooFewRows { needed: 2, found: 1, .. }
    ));
    assert!(matches!(fault(&[&celsius], &y[1..], true), Error::LengthMismatch { .. }));
    assert!(matches!(fault(&[], &y, false), Error::InvalidOption { .. }));
    assert!(matches!(
        fault(&[&map(|c| 1e-300 * c)], &map(|c| 1e300 * c), true),
        Error::OutOfRange { .. }
    ));
}
