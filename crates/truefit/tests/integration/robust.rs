//! Robust fits and their errors.

use fastrand::Rng;
use truefit::{Errors, Fit, Fitter, fit};

use crate::samples::*;

fn largest_gap(fit: &Fit, x: &[f64], curve: &[f64]) -> f64 {
    x.iter().fold(0.0, |most, &x| (fit.polynomial().eval(x) - horner(curve, x)).abs().max(most))
}

#[test]
fn robust_fits_resist_a_fifth_of_wild_values() {
    for (index, mut rng) in seeds(90).take(90).enumerate() {
        let (n, degree) =
            (if index == 0 { 130_000 } else { [40, 200, 2000][rng.usize(..3)] }, rng.usize(1..=3));
        let (x, curve) = (even(n, -1.0, 1.0), curve_of_degree(&mut rng, degree));
        let mut y = noisy(&mut rng, &x, &curve, 0.01);
        let mut wild: Vec<usize> = match index % 3 {
            0 => rng.choose_multiple(0..n, n / 5),
            1 => (0..n).step_by(5).collect(),
            _ => (n - n / 5..n).collect(),
        };
        wild.sort_unstable();
        let size = [20.0, 1e6, 1e300][rng.usize(..3)];
        wild.iter().for_each(|&row| y[row] += size);
        for fitter in [Fitter::degree(degree), Fitter::auto()] {
            let fit = fitter.robust(true).fit(&x, &y).unwrap();
            let report = fit.robustness().unwrap();
            let context = format!(
                "run {index}: n = {n}, {curve:?} gave {fit} with {} outliers",
                report.outliers.len()
            );
            assert!(
                report.converged
                    && wild.iter().all(|row| report.outliers.binary_search(row).is_ok()),
                "{context}"
            );
            assert!(
                report.outliers.len() <= wild.len() + 2 + n / 1000 && fit.n() == n as u64,
                "{context}"
            );
            assert!(largest_gap(&fit, &x[..n - n / 5], &curve) < 0.025, "{context}");
            assert!((0.005..0.015).contains(&fit.residual_sd()), "{context}");
        }
    }
}

#[test]
fn a_robust_fit_of_exact_data_is_exact() {
    let x = even(11, 0.0, 10.0).iter().map(|x| x.round()).collect::<Vec<_>>();
    let mut y: Vec<f64> = x.iter().map(|x| 1.0 + 2.0 * x).collect();
    (y[1], y[4], y[10]) = (f64::NAN, 50.0, -3.0);
    let sigma = [0.5; 11];
    for fitter in [
        Fitter::degree(1),
        Fitter::auto(),
        Fitter::degree(1).sigma(&sigma),
        Fitter::degree(1).through(&[(0.0, 1.0)]),
    ] {
        let fit = fitter.robust(true).fit(&x, &y).unwrap();
        assert_eq!(
            (fit.coefficients(), fit.rss(), fit.n(), fit.skipped()),
            (&[1.0, 2.0][..], 0.0, 10, 1)
        );
        assert_eq!(
            (&fit.robustness().unwrap().outliers[..], fit.x_range()),
            (&[4, 10][..], [0.0, 10.0])
        );
    }
}

#[test]
fn a_robust_fit_of_zeros_with_a_spike_is_zero() {
    let mut y = [0.0; 12];
    y[5] = 3.0;
    let fit = Fitter::degree(1).robust(true).fit(&even(12, 0.0, 1.0), &y).unwrap();
    assert_eq!(
        (fit.coefficients(), &fit.robustness().unwrap().outliers[..], fit.warnings()),
        (&[0.0; 2][..], &[5][..], &[][..])
    );
}

#[test]
fn robust_intervals_cover() {
    let x = even(100, 0.0, 1.0);
    let covered = seeds(400).take(400).filter_map(|mut rng| {
        let mut y = noisy(&mut rng, &x, &[1.0, 2.0], 0.1);
        (0..10).for_each(|_| y[rng.usize(..100)] += 30.0);
        let slope = Fitter::degree(1).robust(true).fit(&x, &y).unwrap().estimates(0.95).unwrap()[1];
        (slope.low..slope.high).contains(&2.0).then_some(())
    });
    assert!((367..=393).contains(&covered.count()));
}

#[test]
fn robust_errors_are_the_spread_of_the_estimate_under_heavy_tails() {
    let x = even(500, 0.0, 1.0);
    let cauchy: fn(&mut Rng) -> f64 = |rng| normal(rng) / normal(rng);
    let student = |rng: &mut Rng| {
        normal(rng) / ((0..3).map(|_| normal(rng).powi(2)).sum::<f64>() / 3.0).sqrt()
    };
    for (noise, errors) in
        [(cauchy, Errors::Classical), (student, Errors::Classical), (cauchy, Errors::Unequal)]
    {
        let (mut missed, mut claimed) = (0.0, 0.0);
        let covered = rates(500, |rng| {
            let y = Vec::from_iter(x.iter().map(|x| 2.0 * x + noise(rng)));
            let fit = Fitter::degree(1).robust(true).errors(errors).fit(&x, &y).unwrap();
            let slope = fit.estimates(0.95).unwrap()[1];
            (missed, claimed) =
                (missed + (slope.value - 2.0).powi(2), claimed + slope.std_error.powi(2));
            [(slope.low..slope.high).contains(&2.0)]
        });
        assert_rates("robust coverage", &covered, 92.0..=98.0);
        assert_rates(
            "robust error over the spread",
            &[100.0 * (claimed / missed).sqrt()],
            90.0..=110.0,
        );
    }
}

#[test]
fn rounded_readings_are_not_outliers() {
    // The level and slope in steps, the size of a step, and the rows.
    let kinds = [
        (20.1, 4e-4, 1.0, 1000),
        (20.1, 4e-4, 0.1, 1000),
        (20.1, 4e-4, 5.0, 1000),
        (0.0, 2e-4, 0.5, 1000),
        (500.0, 1e-5, 4.883, 20_000),
        (7.0, 3.0, 1.0, 200),
    ];
    for (mut rng, (level, slope, step, n)) in seeds(30).zip(kinds.into_iter().cycle()) {
        let x = Vec::from_iter((0..n).map(f64::from));
        let mut y = Vec::from_iter(
            noisy(&mut rng, &x, &[level, slope], 0.3).iter().map(|y| y.round() * step),
        );
        let plain = fit(&x, &y, 1).unwrap();
        let wild = Vec::from_iter((7..y.len()).step_by(50).filter(|_| rng.bool()));
        wild.iter().for_each(|&row| y[row] += 40.0 * step);
        let robust = Fitter::degree(1).robust(true).fit(&x, &y).unwrap();
        let (error, context) =
            (plain.std_errors()[1], format!("{level} by {step}: {robust}, {plain}"));
        assert_eq!(robust.robustness().unwrap().outliers, wild, "{context}");
        assert!(
            (robust.coefficients()[1] - plain.coefficients()[1]).abs() < 0.6 * error,
            "{context}"
        );
        assert!((0.9..1.1).contains(&(robust.std_errors()[1] / error)), "{context}");
    }
}

#[test]
fn an_exact_majority_wins_over_wild_values_that_repeat() {
    let x = Vec::from_iter((0..200).map(f64::from));
    for (curve, wild) in
        [([20.0, 0.0], 50.0), ([0.0, 0.0], 9999.0), ([0.002, 0.0], 0.5), ([1.0, 2.0], 15.0)]
    {
        let y = Vec::from_iter(
            x.iter().map(|&x| horner(&curve, x) + if x % 5.0 == 2.0 { wild } else { 0.0 }),
        );
        let fit = Fitter::degree(1).robust(true).fit(&x, &y).unwrap();
        assert_eq!(
            (fit.coefficients(), fit.robustness().unwrap().outliers.len()),
            (&curve[..], 40)
        );
    }
}
