//! Unequal and correlated errors, and the checks that call for them.

use fastrand::Rng;
use truefit::{Errors, Fit, Fitter, Observation, Warning, fit};

use crate::nist::assert_digits;
use crate::oracle::Problem;
use crate::samples::*;

/// Whether the intervals of the slope, of both ends of the curve and of its area hold y = 2x.
fn covers(fit: &Fit) -> [bool; 4] {
    let slope = fit.estimates(0.95).unwrap()[1];
    let ends = fit.confidence_interval(&[0.0, 1.0], 0.95).unwrap();
    let [low, high] = fit.area(0.0, 1.0).unwrap().interval(0.95).unwrap();
    let intervals = [
        (slope.low, slope.high),
        (ends.low[0], ends.high[0]),
        (ends.low[1], ends.high[1]),
        (low, high),
    ];
    std::array::from_fn(|k| (intervals[k].0..intervals[k].1).contains(&[2.0, 0.0, 2.0, 1.0][k]))
}

/// Whether the slope's interval, as the report prints it, holds 2.
fn report_covers(fit: &Fit) -> bool {
    let report = fit.summary();
    let line = report.lines().find(|line| line.starts_with("  x ")).unwrap();
    let words = Vec::from_iter(line.split_whitespace());
    (words[5].parse().unwrap()..words[7].parse().unwrap()).contains(&2.0)
}

fn line_under(x: &[f64], noise: impl IntoIterator<Item = f64>) -> Vec<f64> {
    x.iter().zip(noise).map(|(x, noise)| 2.0 * x + noise).collect()
}

#[test]
fn unequal_errors_are_the_jackknife_of_refitting() {
    for mut rng in seeds(60) {
        let x = [even(14, -1.0, 2.0), even(14, 1.75e9, 1.76e9), log_spaced(14, 2.0)]
            [rng.usize(..3)]
        .clone();
        let y = Vec::from_iter((0..14).map(|row| f64::from(row) * normal(&mut rng)));
        let weights = Vec::from_iter(x.iter().map(|_| 0.5 + rng.f64()));
        let problem = Problem {
            weights,
            weighting: truefit::Weighting::Relative,
            ..Problem::new(&x, &y, rng.usize(1..=3))
        };
        let problem = if rng.bool() { with_constraints(&mut rng, problem) } else { problem };
        let Ok(whole) = problem.fitter().errors(Errors::Unequal).fit(&x, &y) else { continue };
        let figures =
            |fit: &Fit| [fit.coefficients(), &fit.derivative(&x[2..3], 1).unwrap().value].concat();
        let mut squares = vec![0.0; problem.degree + 2];
        for out in 0..14 {
            let mut others = problem.clone();
            others.weights[out] = 0.0;
            let moves = figures(&others.fit().unwrap()).into_iter().zip(figures(&whole));
            squares.iter_mut().zip(moves).for_each(|(sum, (new, old))| *sum += (new - old).powi(2));
        }
        let errors =
            [whole.std_errors(), &whole.derivative(&x[2..3], 1).unwrap().std_error].concat();
        for ((error, squares), value) in errors.into_iter().zip(squares).zip(figures(&whole)) {
            assert!(
                (error - squares.sqrt()).abs() <= 1e-9 * error + 1e-14 * value.abs(),
                "{problem:?}"
            );
        }
    }
}

#[test]
fn the_f_test_of_a_line_is_the_t_test_of_its_slope() {
    let x = even(60, 0.0, 1.0);
    let y = line_under(&x, drifting(&mut Rng::with_seed(3), 60, 0.6));
    for (errors, robust) in
        Errors::ALL.into_iter().flat_map(|errors| [(errors, false), (errors, true)])
    {
        let fit = Fitter::degree(1).errors(errors).robust(robust).fit(&x, &y).unwrap();
        let loaded = Fit::from_json(fit.to_json().as_bytes()).unwrap();
        assert_digits(
            "p",
            loaded.quality().f_p_value(),
            fit.estimates(0.95).unwrap()[1].p_value,
            9.0,
        );
        assert_eq!((loaded.summary(), loaded.quality().errors()), (fit.summary(), errors));
    }
}

#[test]
fn errors_that_no_residual_shows_are_undefined() {
    for errors in [Errors::Unequal, Errors::Correlated] {
        let fit = Fitter::degree(1)
            .errors(errors)
            .fit(&[0.0, 1.0, 1.0, 1.0], &[0.1, 2.0, 2.2, 1.9])
            .unwrap();
        let fit = Fit::from_json(fit.to_json().as_bytes()).unwrap();
        assert!(
            fit.std_errors()[1].is_nan()
                && fit.confidence_interval(&[0.5], 0.95).unwrap().low[0].is_nan()
        );
        assert_eq!(fit.warnings(), [Warning::UndefinedErrors { errors }]);
    }
}

#[test]
fn unequal_errors_cover() {
    let x = even(60, 0.0, 1.0);
    let covered = rates(1000, |rng| {
        let y = line_under(&x, x.iter().map(|x| (0.05 + x * x) * normal(rng)));
        let fit = Fitter::degree(1).errors(Errors::Unequal).fit(&x, &y).unwrap();
        let next =
            fit.prediction_interval(&[1.0], 0.95, Observation::default().sigma(1.05)).unwrap();
        let [a, b, c, d] = covers(&fit);
        [a, b, c, d, (next.low[0]..next.high[0]).contains(&(2.0 + 1.05 * normal(rng)))]
    });
    assert_rates("unequal", &covered, 92.0..=98.0);
}

#[test]
fn correlated_errors_cover() {
    // The rows, the correlation of the drift, the white noise beside it, and the rows at each x.
    let kinds = [
        (100, 0.0, 0.0, 1),
        (50, 0.7, 0.0, 1),
        (200, 0.7, 0.0, 1),
        (200, 0.9, 0.0, 1),
        (600, 0.9, 1.0, 1),
        (40, 0.0, 0.2, 5),
        (4000, 0.95, 0.5, 1),
    ];
    for (n, correlation, white, times) in kinds {
        let x = replicated(&even(n, 0.0, 1.0), times);
        let covered = rates(if n > 1000 { 300 } else { 600 }, |rng| {
            let drift = replicated(&drifting(rng, n, correlation), times);
            let y = line_under(&x, drift.iter().map(|drift| drift + white * normal(rng)));
            let fit = Fitter::degree(1).errors(Errors::Correlated).fit(&x, &y).unwrap();
            let next = fit.prediction_interval(&[0.5], 0.95, None).unwrap();
            let [a, b, c, d] = covers(&fit);
            [
                a,
                b,
                c,
                d,
                (next.low[0]..next.high[0]).contains(&(1.0 + normal(rng) + white * normal(rng))),
            ]
        });
        assert_rates(
            &format!("{n} × {times} at {correlation} with {white}"),
            &covered,
            90.0..=98.0,
        );
    }
}

#[test]
fn errors_do_not_depend_on_the_order_or_the_pieces() {
    let mut rng = Rng::with_seed(8);
    for (n, errors) in [300, 40_000].into_iter().flat_map(|n| Errors::ALL.map(|errors| (n, errors)))
    {
        let x = even(n, 0.0, 1.0);
        let y = line_under(&x, drifting(&mut rng, n, 0.8));
        let (mixed_x, mixed_y) = shuffled(&mut rng, &x, &y);
        let fitter = Fitter::degree(2).errors(errors).checked(true);
        let in_pieces = |x: &[f64], y: &[f64], size: usize| {
            let read = |pass: &mut truefit::Pass| {
                let request = pass.to_bytes();
                x.chunks(size).zip(y.chunks(size)).try_for_each(|(x, y)| {
                    let mut piece = truefit::Pass::from_bytes(&request)?;
                    piece.update(x, y, None)?;
                    pass.merge(truefit::Pass::from_bytes(&piece.to_bytes())?)
                })
            };
            fitter.fit_passes(read).unwrap()
        };
        let [first, second] = [in_pieces(&x, &y, 9000), in_pieces(&mixed_x, &mixed_y, 7000)];
        assert_eq!(first.summary(), second.summary());
        assert_digits(
            "an error",
            fitter.fit(&mixed_x, &mixed_y).unwrap().std_errors()[1],
            first.std_errors()[1],
            10.0,
        );
    }
}

#[test]
fn a_report_shows_errors_that_hold() {
    for (n, correlation, is_mixed) in [
        (60, 0.7, false),
        (500, 0.7, true),
        (3000, 0.7, true),
        (20_000, 0.7, false),
        (20_000, 0.998, true),
    ] {
        let x = even(n, 0.0, 1.0);
        let [found, covered] = rates(if n > 1000 { 200 } else { 500 }, |rng| {
            let y = line_under(&x, drifting(rng, n, correlation));
            let (x, y) = if is_mixed { shuffled(rng, &x, &y) } else { (x.clone(), y) };
            let fit = fit(&x, &y, 1).unwrap();
            [fit.summary().contains("correlated"), report_covers(&fit)]
        });
        assert_rates(&format!("reports on {n} at {correlation}"), &[found, covered], 90.0..=100.0);
    }
    for n in [60, 5000] {
        let x = even(n, 0.0, 1.0);
        let [found, covered] = rates(400, |rng| {
            let fit =
                fit(&x, &line_under(&x, x.iter().map(|x| (0.02 + x.powi(4)) * normal(rng))), 1)
                    .unwrap();
            [fit.cautions() == [Warning::UnequalScatter], report_covers(&fit)]
        });
        assert_rates(&format!("reports on {n} unequal"), &[found, covered], 91.0..=100.0);
    }
    let x = replicated(&even(12, 0.0, 1.0), 6);
    let covered = rates(400, |rng| {
        let shared = replicated(&drifting(rng, 12, 0.0), 6);
        [report_covers(
            &fit(&x, &line_under(&x, shared.iter().map(|it| it + 0.2 * normal(rng))), 1).unwrap(),
        )]
    });
    assert_rates("reports on shared errors", &covered, 90.0..=100.0);
}

#[test]
fn checks_seldom_fail_by_chance() {
    for (levels, times, degree) in
        [(8, 1, 1), (30, 1, 3), (6, 3, 1), (15, 2, 2), (300, 1, 2), (3000, 1, 1), (5, 600, 1)]
    {
        let x = replicated(&even(levels, 0.0, 1.0), times);
        let failed = rates(600, |rng| {
            let fit = fit(&x, &noisy(rng, &x, &[0.0, 2.0], 0.1), degree).unwrap();
            let checks = fit.checks().unwrap();
            [checks.has_pattern(), checks.has_unequal_scatter()]
        });
        assert_rates(&format!("false alarms on {levels} × {times}"), &failed, 0.0..=2.5);
    }
    let x = even(50, 0.0, 1.0);
    assert_eq!(fit(&x, &line_under(&x, [0.1; 50]), 1).unwrap().checks(), None);
}
