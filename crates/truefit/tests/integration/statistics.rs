//! Intervals, the choice of degree, robust fits and plain coefficients.

use fastrand::Rng;
use truefit::{Fit, Fitter, Warning, Weighting, fit, polyfit};

use crate::nist::assert_digits;
use crate::oracle::{Problem, dot, exact, powers_of};
use crate::samples::*;

fn noisy(rng: &mut Rng, x: &[f64], curve: &[f64], noise: f64) -> Vec<f64> {
    x.iter().map(|&x| horner(curve, x) + noise * normal(rng)).collect()
}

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
        let images: Vec<_> = answer.unit_covariance.iter().map(|row| dot(row, &powers)).collect();
        let spread = dot(&images, &powers);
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
fn leave_one_out_errors_are_those_of_refitting() {
    for mut rng in seeds(30) {
        let x = if rng.bool() { even(12, 1.75e9, 1.76e9) } else { even(12, -1.0, 2.0) };
        let y: Vec<f64> = x.iter().map(|_| normal(&mut rng)).collect();
        let weights: Vec<f64> = x.iter().map(|_| 0.5 + rng.f64()).collect();
        let through = [(x[0] - 1.0, 0.5)];
        let options = |degree, kind| {
            [
                Fitter::degree(degree),
                Fitter::degree(degree).ridge(0.3),
                Fitter::degree(degree).through(&through),
            ][kind]
        };
        let kind = rng.usize(..3);
        for row in options(4, kind).weights(&weights).compare(&x, &y).unwrap() {
            let refit = |out: usize| {
                let mut others = weights.clone();
                others[out] = 0.0;
                let fit = options(row.degree, kind).weights(&others).fit(&x, &y).unwrap();
                weights[out] * (y[out] - fit.polynomial().eval(x[out])).powi(2)
            };
            assert_digits("press", row.press, (0..12).map(refit).sum(), 11.0);
            assert_digits(
                "rss",
                row.quality.rss(),
                options(row.degree, kind).weights(&weights).fit(&x, &y).unwrap().rss(),
                13.0,
            );
        }
    }
    assert!(
        Fitter::degree(2).compare(&[0.0, 1.0, 3.0], &[1.0, 0.0, 2.0]).unwrap()[2].cv_error.is_nan()
    );
}

fn curve_of_degree(rng: &mut Rng, degree: usize) -> Vec<f64> {
    (0..=degree).map(|_| (1.0 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 }).collect()
}

#[test]
fn auto_finds_the_degree_of_noisy_data() {
    for n in [10, 30, 300] {
        for degree in 0..=4 {
            let (mut found, mut warned) = (0, 0);
            for mut rng in seeds(300).take(300) {
                let (x, curve) = (even(n, -1.0, 1.0), curve_of_degree(&mut rng, degree));
                let fit = Fitter::auto().fit(&x, &noisy(&mut rng, &x, &curve, 0.005)).unwrap();
                found += usize::from(fit.degree() == degree);
                warned += usize::from(!fit.warnings().is_empty());
            }
            assert!(
                found >= 270 && warned <= 3,
                "n = {n}, degree {degree}: found {found}, warned {warned}"
            );
        }
    }
}

#[test]
fn auto_finds_the_degree_of_noise_free_data() {
    for mut rng in seeds(300) {
        let degree = rng.usize(..=7);
        let n = [degree + 2, 12, 30, 1000][rng.usize(..4)];
        let (origin, curve) =
            ([0.0, 2000.0, 1.75e9][rng.usize(..3)], curve_of_degree(&mut rng, degree));
        let x = even(n, origin - 1.0, origin + 2.0);
        let y: Vec<f64> = x.iter().map(|x| horner(&curve, x - origin)).collect();
        let fit = Fitter::auto().fit(&x, &y).unwrap();
        assert_eq!(
            (fit.degree(), fit.warnings()),
            (degree, &[][..]),
            "n = {n} from {origin}: {curve:?}"
        );
    }
}

#[test]
fn auto_says_when_no_polynomial_will_do() {
    let mut rng = Rng::with_seed(2);
    let x = even(2000, -1.0, 1.0);
    let mut warnings = |shape: fn(f64) -> f64, noise: f64| {
        let y: Vec<f64> = x.iter().map(|&x| shape(x) + noise * normal(&mut rng)).collect();
        Fitter::auto().fit(&x, &y).unwrap().warnings().to_vec()
    };
    assert!(warnings(|x| (3.0 * x).exp(), 0.0).contains(&Warning::DegreeAtLimit { degree: 10 }));
    for shape in [|x: f64| (90.0 * x).sin(), |x: f64| (700.0 * x).sin(), f64::signum] {
        assert!(matches!(warnings(shape, 0.05).last(), Some(Warning::PatternInResiduals { .. })));
    }
}

#[test]
fn auto_copes_with_few_points_and_constraints() {
    let degree = |fitter: Fitter, x: &[f64], y: &[f64]| fitter.fit(x, y).unwrap().degree();
    assert_eq!(degree(Fitter::auto(), &[1.0], &[2.0]), 0);
    assert_eq!(degree(Fitter::auto(), &[1.0, 2.0], &[2.0, 5.0]), 1);
    assert_eq!(degree(Fitter::auto(), &[1.0, 2.0, 3.0], &[2.0, 5.0, 7.0]), 1);
    assert_eq!(degree(Fitter::auto(), &[4.0; 5], &[2.0, 5.0, 7.0, 1.0, 0.0]), 0);
    let x = even(9, 0.0, 8.0);
    let y = noisy(&mut Rng::with_seed(1), &x, &[0.0, 1.0, 2.0], 0.01);
    assert_eq!(degree(Fitter::auto().through(&[(0.0, 0.0)]), &x, &y), 2);
    assert_eq!(degree(Fitter::auto().through(&[(0.0, 0.0)]), &[0.0], &[1.0]), 0);
}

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
