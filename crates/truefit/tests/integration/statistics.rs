//! Covariances, intervals, slopes, areas and plain coefficients.

use fastrand::Rng;
use truefit::{Fitter, Warning, Weighting, fit, polyfit};

use crate::nist::assert_digits;
use crate::oracle::{Problem, dot, exact, powers_of};
use crate::samples::*;

#[test]
fn covariances_and_bands_agree_with_the_oracle() {
    for mut rng in seeds(200) {
        let degree = rng.usize(..=4);
        let mut problem = plain(&mut rng, 14, degree);
        problem.y.iter_mut().for_each(|y| *y = normal(&mut rng));
        problem = if rng.bool() { with_constraints(&mut rng, problem) } else { problem };
        let (Ok(fit), Some(answer)) = (problem.fit(), problem.answer()) else {
            continue;
        };
        let variance = answer.rss.over(&answer.freedom);
        assert_digits("freedom", fit.quality().degrees_of_freedom(), answer.freedom.value(), 12.0);
        for (index, entry) in fit.covariance().unwrap().into_iter().enumerate() {
            let (j, k) = (index / (degree + 1), index % (degree + 1));
            let truth = (&variance * &answer.unit_covariance[j][k]).value();
            assert!(
                (entry - truth).abs() <= 1e-12 * fit.std_errors()[j] * fit.std_errors()[k],
                "{problem:?}"
            );
        }
        let Some(estimate) =
            fit.estimates(0.9).unwrap().into_iter().find(|estimate| estimate.t.abs() < 100.0)
        else {
            continue;
        };
        let critical = (estimate.high - estimate.low) / (2.0 * estimate.std_error);
        let x = problem.x[3] + 0.125;
        let powers = powers_of(x, degree + 1);
        let spread_of = |weights: &[_]| {
            dot(
                &Vec::from_iter(answer.unit_covariance.iter().map(|row| dot(row, weights))),
                weights,
            )
        };
        let spread = spread_of(&powers);
        let [from, to] = [problem.x[0], x].map(|end| powers_of(end, degree + 2));
        let areas =
            Vec::from_iter((1..=degree + 1).map(|k| (&to[k] - &from[k]).over(&exact(k as f64))));
        let slopes = Vec::from_iter((0..=degree).map(|k| &exact(k as f64) * &powers[k.max(1) - 1]));
        let errors = [
            fit.area(problem.x[0], x).unwrap().std_error,
            fit.derivative(&[x], 1).unwrap().std_error[0],
        ];
        let sizes = [(x - problem.x[0]).abs(), 1.0 / (fit.x_range()[1] - fit.x_range()[0])];
        for ((error, weights), size) in errors.into_iter().zip([areas, slopes]).zip(sizes) {
            let truth = (&variance * &spread_of(&weights)).value().sqrt();
            assert!(
                (error - truth).abs() <= 1e-11 * truth + 1e-14 * size * fit.residual_sd(),
                "{problem:?}"
            );
        }
        let bands = [fit.confidence_interval(&[x], 0.9), fit.prediction_interval(&[x], 0.9, None)];
        for (band, own) in bands.into_iter().map(Result::unwrap).zip([0.0, 1.0]) {
            let half = critical * (&variance * &(&spread + &exact(own))).value().sqrt();
            assert!(
                (band.high[0] - band.low[0] - 2.0 * half).abs()
                    <= 1e-11 * half + 1e-14 * band.high[0].abs().max(1.0),
                "{problem:?}"
            );
        }
    }
}

#[test]
fn intervals_cover_as_often_as_they_claim() {
    let (x, curve, runs) = (even(12, 0.0, 2.0), [1.0, 3.0, 0.5], 4000);
    let sigma: Vec<f64> = x.iter().map(|x| 0.05 + 0.1 * x).collect();
    let mut rng = Rng::with_seed(5);
    let mut hits = [0; 6];
    for _ in 0..runs {
        let plain = fit(&x, &noisy(&mut rng, &x, &curve, 0.1), 2).unwrap();
        let uneven: Vec<f64> = x
            .iter()
            .zip(&sigma)
            .map(|(&x, sigma)| horner(&curve, x) + sigma * normal(&mut rng))
            .collect();
        let known =
            Fitter::degree(2).sigma(&sigma).through(&[(0.0, 1.0)]).fit(&x, &uneven).unwrap();
        let (truth, slopes) =
            (horner(&curve, 0.7), [&plain, &known].map(|fit| fit.estimates(0.95).unwrap()[1]));
        let fresh = truth + 0.1 * normal(&mut rng);
        let bands = [
            plain.confidence_interval(&[0.7], 0.95),
            known.confidence_interval(&[0.7], 0.95),
            plain.prediction_interval(&[0.7], 0.95, None),
        ];
        let [plain_band, known_band, new] =
            bands.map(Result::unwrap).map(|band| band.low[0]..band.high[0]);
        let reading = plain.inverse_interval(fresh, 0.95).unwrap()[0];
        let covered = [
            (slopes[0].low..slopes[0].high).contains(&3.0),
            (slopes[1].low..slopes[1].high).contains(&3.0),
            plain_band.contains(&truth),
            known_band.contains(&truth),
            new.contains(&fresh),
            (reading.low..reading.high).contains(&0.7),
        ];
        hits.iter_mut().zip(covered).for_each(|(hits, covered)| *hits += i32::from(covered));
    }
    // Three standard deviations of the count are 41.
    assert!(hits.iter().all(|hits| (hits - 3800).abs() <= 41), "{hits:?}");
}

#[test]
fn a_flat_calibration_has_an_unbounded_inverse() {
    let flat = fit(&even(6, 0.0, 5.0), &[1.0, 3.0, 0.0, 2.5, 1.0, 2.0], 1).unwrap();
    let reading = flat.inverse_interval(1.6, 0.95).unwrap()[0];
    assert_eq!((reading.low, reading.high), (f64::NEG_INFINITY, f64::INFINITY));
}

#[test]
fn without_degrees_of_freedom_uncertainty_is_undefined() {
    let fit = fit(&[1.0, 2.0], &[3.0, 7.0], 1).unwrap();
    let band = fit.confidence_interval(&[1.5], 0.95).unwrap();
    let figures = [
        fit.std_errors()[1],
        fit.residual_sd(),
        fit.quality().aic(),
        band.low[0],
        fit.inverse_interval(5.0, 0.95).unwrap()[0].low,
    ];
    assert!(figures.iter().all(|figure| figure.is_nan()), "{figures:?}");
}

#[test]
fn polyfit_is_exact_unless_plain_coefficients_fail() {
    let horner_rss = |coefficients: &[f64], problem: &Problem| -> f64 {
        problem.x.iter().zip(&problem.y).map(|(&x, y)| (y - horner(coefficients, x)).powi(2)).sum()
    };
    let mut adjusted = 0;
    for mut rng in seeds(400) {
        let problem = small(&mut rng, 6);
        let Ok(exact) = problem.fit() else { continue };
        let plain = polyfit(&problem.x, &problem.y, problem.degree, None).unwrap();
        let (ours, exact_rss) = (
            horner_rss(plain.coefficients(), &problem),
            horner_rss(exact.coefficients(), &problem),
        );
        if plain.is_adjusted() {
            adjusted += 1;
            assert!(ours <= exact_rss, "{problem:?}");
        } else {
            assert_eq!(plain.coefficients(), exact.coefficients());
            let harmless = problem.x.len() as f64
                * (1e-11 * exact.y_range()[1].max(-exact.y_range()[0])).powi(2);
            assert!(ours <= 1.02 * exact.rss() + harmless, "{problem:?}");
        }
    }
    assert!(adjusted > 20);
    let weighted = Problem {
        weights: vec![1.0, -2.0, 0.5, 3.0],
        weighting: Weighting::Root,
        ..Problem::new(&[0.0, 1.0, 2.0, 4.0], &[1.0, 0.0, 2.0, 7.0], 1)
    };
    let plain = polyfit(&weighted.x, &weighted.y, 1, Some((&weighted.weights).into())).unwrap();
    assert_eq!(plain.coefficients(), weighted.check().unwrap().coefficients());
}

#[test]
fn the_variance_of_a_slope_keeps_its_digits_in_calendar_years() {
    let x = Vec::from_iter((2000..=2024).map(f64::from));
    let y = Vec::from_iter(x.iter().map(|x| (x / 8.0).sin() + 0.05 * (7.0 * x).cos()));
    let years = fit(&x, &y, 5).unwrap();
    assert_digits(
        "variance",
        years.derivative(&[2012.0], 1).unwrap().std_error[0].powi(2),
        2.10e-5,
        2.3,
    );
    // About their middle, the derivatives at 0 are the coefficients.
    let centred = fit(&Vec::from_iter(x.iter().map(|x| x - 2012.0)), &y, 5).unwrap();
    for (order, factorial) in [1.0, 1.0, 2.0, 6.0, 24.0, 120.0].into_iter().enumerate() {
        let found = years.derivative(&[2012.0], order).unwrap();
        assert_digits("value", found.value[0], factorial * centred.coefficients()[order], 12.0);
        assert_digits("error", found.std_error[0], factorial * centred.std_errors()[order], 12.0);
    }
    assert_eq!(years.derivative(&[2012.0], 6).unwrap().std_error, [0.0]);
}

#[test]
fn a_cubic_in_unix_seconds_has_a_usable_antiderivative_and_says_that_its_coefficients_fail() {
    let x = even(50, 1.75e9, 1.75e9 + 3600.0);
    let y = noisy(&mut Rng::with_seed(1), &even(50, 0.0, 1.0), &[1.0, 2.0, -3.0, 4.0], 0.01);
    let cubic = fit(&x, &y, 3).unwrap();
    let (curve, [a, b]) = (cubic.polynomial(), [x[5], x[40]]);
    let from_a = curve.integral_from(a).unwrap();
    assert_digits("area", from_a.eval(b), curve.integrate(a, b), 15.0);
    assert!(from_a.keeps_differences() && !curve.integral().unwrap().keeps_differences());

    let missed = x.iter().map(|&x| (horner(cubic.coefficients(), x) - curve.eval(x)).abs());
    let &[Warning::CoefficientsLoseCurve { error }] = cubic.warnings() else { panic!("{cubic:?}") };
    assert!((error / 100.0..error * 4.0).contains(&missed.fold(0.0, f64::max)));
    assert_eq!(fit(&x, &y, 1).unwrap().warnings(), []);
}

#[test]
fn constant_y_under_a_constraint_keeps_the_promise_by_its_magnitude() {
    let problem = Problem::new(&[1e-8, 1e-4, 1.0, 1e4, 1e8], &[0.1; 5], 1);
    let problem = Problem { through: vec![(1e-8, 0.0)], ..problem };
    let (fit, answer) = (problem.check().unwrap(), problem.answer().unwrap());
    let error = (&exact(fit.coefficients()[0]) - &answer.coefficients[0]).value().abs();
    assert!(error <= 0.1 * 2f64.powi(-70));
}
