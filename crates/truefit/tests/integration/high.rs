//! High degrees, alone and in batches that share x.

use fastrand::Rng;
use truefit::{Fit, Layout, ManyFitter, Precision, Weighting, fit, polyfit, polyfit_many};

use crate::oracle::{Problem, dot, exact, powers_of};
use crate::samples::{bits, even, horner, normal, seeds, with_weights};

/// Even, random, clustered or log-spaced x, with few digits so that the oracle is quick.
fn abscissae(rng: &mut Rng, n: usize) -> Vec<f64> {
    let (kind, start) = (rng.u8(..4), [0.0, -2048.0, 5000.0][rng.usize(..3)]);
    let place = |i: usize| match kind {
        0 => (4096 * i / n) as f64,
        1 => (i + rng.usize(..4096 / n) * n) as f64,
        2 => (i + i % 3 * 1500) as f64,
        _ => i as f64 + 4096f64.powf(i as f64 / n as f64).round(),
    };
    (0..n).map(place).map(|place| (start + place) / 256.0).collect()
}

/// Noisy, nearly noise-free, smooth, or exactly a parabola.
fn ordinates(rng: &mut Rng, x: &[f64]) -> Vec<f64> {
    let (kind, level) = (rng.usize(..6), [0.0, 0.0, 100.0][rng.usize(..3)]);
    let value = |x: &f64| match kind {
        0 => x * x,
        _ => level + (x / 4.0).sin() + [0.0, 0.0, 1e-7, 1e-3, 0.1, 1.0][kind] * normal(rng),
    };
    x.iter().map(value).collect()
}

fn problem(rng: &mut Rng, degrees: std::ops::RangeInclusive<usize>) -> Problem {
    let degree = rng.usize(degrees);
    let n = degree * rng.usize(1..6) + rng.usize(1..9);
    let x = abscissae(rng, n);
    let problem = Problem::new(&x, &ordinates(rng, &x), degree);
    if rng.u8(..3) == 0 { with_weights(rng, problem) } else { problem }
}

fn wave(n: usize) -> (Vec<f64>, Vec<f64>) {
    let (x, mut rng) = (even(n, 400.0, 700.0), Rng::with_seed(1));
    let y = x.iter().map(|x| (x / 20.0).sin() + 0.1 * normal(&mut rng)).collect();
    (x, y)
}

#[test]
fn fits_and_their_curves_are_the_oracles() {
    for mut rng in seeds(14) {
        let problem = problem(&mut rng, 7..=24);
        let (fit, answer) = (problem.fit().unwrap(), problem.answer().unwrap());
        problem.assert_promise(&fit, &answer);
        let size = problem.y.iter().fold(0.0, |most: f64, y| most.max(y.abs()));
        for &x in problem.x.iter().step_by(9) {
            let truth = dot(&answer.coefficients, &powers_of(x, problem.degree + 1));
            let error = (&exact(fit.polynomial().eval(x)) - &truth).value().abs();
            assert!(error <= 4.0 * f64::EPSILON * size, "off by {error:e} at {x} in {problem:?}");
        }
    }
}

#[test]
fn a_series_in_a_batch_is_its_fit_alone() {
    const SERIES: usize = 20;
    for mut rng in seeds(16) {
        let first = problem(&mut rng, 1..=40);
        let (n, degree) = (first.x.len(), first.degree);
        let y = Vec::from_iter((0..SERIES).flat_map(|_| ordinates(&mut rng, &first.x)));
        let layout = Layout::along(&[SERIES, n], 1).unwrap();
        let weights = (first.weighting != Weighting::Equal).then(|| (&first.weights).into());
        let fitter = ManyFitter::degree(degree).weighted(first.weighting, weights);
        let fits = fitter.fit(&first.x, &y, layout).unwrap();
        let curves = fits.eval(&first.x, layout).unwrap();
        for (series, (y, curve)) in y.chunks(n).zip(curves.chunks(n)).enumerate() {
            let problem = Problem { y: y.to_vec(), ..first.clone() };
            let alone = problem.fit().unwrap();
            assert_eq!(
                bits(&fits.coefficients_of(series)),
                bits(alone.coefficients()),
                "{problem:?}"
            );
            let errors = fits.std_errors()[series..].iter().step_by(SERIES).zip(alone.std_errors());
            for (ours, its) in errors.chain([(&fits.rss()[series], &alone.rss())]) {
                assert!(
                    ours.is_nan() && its.is_nan() || (ours - its).abs() <= 2e-12 * its,
                    "{problem:?}"
                );
            }
            let size = y.iter().chain(curve).fold(0.0, |most: f64, y| most.max(y.abs()));
            for (&x, value) in first.x.iter().zip(curve) {
                assert!((value - alone.polynomial().eval(x)).abs() <= 1e-15 * size, "{problem:?}");
            }
        }
    }
}

#[test]
fn even_x_need_no_long_numbers_at_any_degree() {
    for (n, degree) in [(100, 15), (200, 30), (200, 50), (1000, 100), (30_000, 20)] {
        let (x, y) = wave(n);
        let whole = fit(&x, &y, degree).unwrap();
        assert_eq!(whole.precision(), Precision::Double);
        if n < 1000 {
            let smooth = Vec::from_iter(x.iter().map(|x| (x / 90.0).sin()));
            assert_eq!(fit(&x, &smooth, degree).unwrap().precision(), Precision::Double);
        }
        let pieces = truefit::Fitter::degree(degree).fit_passes(|pass| {
            x.chunks(77).zip(y.chunks(77)).rev().try_for_each(|(x, y)| {
                let mut piece = truefit::Pass::from_bytes(&pass.to_bytes())?;
                piece.update(x, y, None).map(|()| *pass = piece)
            })
        });
        assert_eq!(bits(pieces.unwrap().coefficients()), bits(whole.coefficients()));
    }
}

#[test]
fn what_follows_from_a_curve_does_not_depend_on_its_basis() {
    let (x, y) = wave(150);
    let quick = Fit::from_json(fit(&x, &y, 45).unwrap().to_json().as_bytes()).unwrap();
    // Exact sums of powers give the same fit by another way.
    let mut sums = truefit::Accumulator::exact(45).unwrap();
    sums.update(&x, &y).unwrap();
    let long = sums.fit().unwrap();
    assert_eq!(quick.coefficients(), long.coefficients());
    let figures = |fit: &Fit| {
        let at = [400.0, 401.0, 555.5, 700.0, 730.0];
        let parts = [0, 1, 2].map(|order| fit.derivative(&at, order).unwrap());
        let area = fit.area(450.0, 600.0).unwrap();
        let crossings = fit.polynomial().solve(0.5, [400.0, 700.0]).unwrap();
        let parts = parts.into_iter().flat_map(|it| [it.value, it.std_error]);
        Vec::from_iter(parts.flatten().chain([area.value, area.std_error]).chain(crossings))
    };
    let (quick, long) = (figures(&quick), figures(&long));
    assert_eq!(quick.len(), long.len());
    for (quick, long) in quick.iter().zip(long) {
        assert!((quick - long).abs() <= 1e-11 * long.abs(), "{quick} is not {long}");
    }
}

#[test]
fn damped_coefficients_carry_the_curve_alone_and_in_a_batch() {
    for (n, degree) in [(40, 8), (300, 30)] {
        let (x, y) = wave(n);
        let x = Vec::from_iter(x.iter().map(|x| if degree == 8 { 1900.0 + x / 7.0 } else { *x }));
        let rss = |terms: &[f64]| {
            x.iter().zip(&y).map(|(&x, y)| (y - horner(terms, x)).powi(2)).sum::<f64>()
        };
        let (plain, exact) = (polyfit(&x, &y, degree, None).unwrap(), fit(&x, &y, degree).unwrap());
        assert!(plain.is_adjusted() && rss(plain.coefficients()) < rss(exact.coefficients()));
        // They must do as well as the exact ones of any lower degree.
        for lower in 0..degree {
            assert!(
                rss(plain.coefficients()) <= 1.1 * rss(fit(&x, &y, lower).unwrap().coefficients())
            );
        }
        let layout = Layout::along(&[30, n], 1).unwrap();
        let all = polyfit_many((&x).into(), (&y.repeat(30)).into(), layout, degree, None).unwrap();
        assert_eq!(all.adjusted(), 30);
        assert_eq!(
            Vec::from_iter(all.coefficients().iter().copied().step_by(30)),
            plain.coefficients()
        );
    }
}

#[test]
fn an_array_has_the_values_of_its_points_to_their_last_digit() {
    for (n, degree) in [(400, 20), (2000, 100), (70, 50)] {
        let (x, y) = wave(n);
        let curve = fit(&x, &y, degree).unwrap().polynomial().clone();
        let mut at = even(3001, 390.0, 710.0);
        at.extend(curve.solve(0.0, [400.0, 700.0]).unwrap());
        let mut values = vec![0.0; at.len()];
        curve.eval_into(&at, &mut values).unwrap();
        for (&x, value) in at.iter().zip(values) {
            assert_eq!(value, curve.eval(x), "at {x} and degree {degree}");
        }
    }
}
