//! Accumulators: merging, honest bounds, and the stored form.

use truefit::{Accumulator, Error, Warning, Weighting};

use crate::oracle::{Problem, exact};
use crate::samples::*;

/// Deals the rows in random pieces to three accumulators, and merges those through their stored form.
fn accumulate(rng: &mut fastrand::Rng, problem: &Problem, blank: &Accumulator) -> Accumulator {
    let mut parts = vec![blank.clone(); 3];
    let mut start = 0;
    while start < problem.x.len() {
        let rows = start..problem.x.len().min(start + rng.usize(1..=problem.x.len().div_ceil(3)));
        let (part, x, y) =
            (&mut parts[rng.usize(..3)], &problem.x[rows.clone()], &problem.y[rows.clone()]);
        match problem.weighting {
            Weighting::Equal => part.update(x, y).unwrap(),
            weighting => {
                part.update_weighted(x, y, &problem.weights[rows.clone()], weighting).unwrap()
            }
        }
        start = rows.end;
    }
    let mut whole = blank.clone();
    parts
        .iter()
        .for_each(|part| whole.merge(&Accumulator::from_bytes(&part.to_bytes()).unwrap()).unwrap());
    whole
}

#[test]
fn certified_fits_have_the_same_bits_and_other_bounds_cover_the_error() {
    let (mut certified, mut bounded, mut refused, mut tightest) = (0, 0, 0, 0.0f64);
    for mut rng in seeds(700) {
        let mut problem = small(&mut rng, 8);
        if rng.u8(..5) == 0 {
            problem.y = edgy(&mut rng, problem.x.len());
        }
        let problem = if rng.u8(..3) == 0 { with_weights(&mut rng, problem) } else { problem };
        let (Ok(whole), Some(answer)) = (problem.fit(), problem.answer()) else {
            continue;
        };
        let fit = match accumulate(&mut rng, &problem, &Accumulator::new(problem.degree).unwrap())
            .fit()
        {
            Err(Error::Uncertified { .. }) => {
                refused += 1;
                continue;
            }
            fit => fit.unwrap(),
        };
        if let Some(bounds) = fit.error_bounds() {
            bounded += 1;
            for ((&value, truth), &bound) in
                fit.coefficients().iter().zip(&answer.coefficients).zip(bounds)
            {
                let error = (&exact(value) - truth).value().abs();
                assert!(error <= bound, "{error:e} > {bound:e} in {problem:?}");
                if bound > 1e-14 * value.abs() {
                    tightest = tightest.max(error / bound);
                }
            }
        } else {
            certified += 1;
            assert_eq!(bits(fit.coefficients()), bits(whole.coefficients()), "{problem:?}");
        }
        match fit.warnings().last() {
            Some(Warning::UncertainResiduals { error_bound }) => {
                let gap = (fit.rss() - answer.rss.value()).abs();
                assert!(
                    *error_bound == f64::MAX || gap <= error_bound + 1e-15 * fit.rss(),
                    "{problem:?}"
                );
            }
            None => problem.assert_promise(&fit, &answer),
            _ => {}
        }
    }
    assert!(certified > 200 && bounded > 20 && refused > 20, "{certified} {bounded} {refused}");
    assert!(tightest > 1e-4, "the bounds are too loose to test anything: {tightest:e}");
}

#[test]
fn an_exact_accumulator_keeps_the_promise() {
    for mut rng in seeds(150) {
        let problem = small(&mut rng, 7);
        let problem = if rng.bool() { with_weights(&mut rng, problem) } else { problem };
        let Ok(whole) = problem.fit() else { continue };
        let fit = accumulate(&mut rng, &problem, &Accumulator::exact(problem.degree).unwrap())
            .fit()
            .unwrap();
        assert_eq!(
            (bits(fit.coefficients()), fit.warnings()),
            (bits(whole.coefficients()), whole.warnings())
        );
        problem.assert_promise(&fit, &problem.answer().unwrap());
    }
}

#[test]
fn a_long_stream_of_single_rows_stays_certified_and_small() {
    let mut rng = fastrand::Rng::with_seed(1);
    let x = even(30_000, 1.75e9, 1.76e9);
    let y: Vec<f64> = x.iter().map(|x| (x * 3e-7).sin() + normal(&mut rng)).collect();
    let mut accumulator = Accumulator::new(3).unwrap();
    x.iter().zip(&y).for_each(|(&x, &y)| accumulator.update(&[x], &[y]).unwrap());
    assert_eq!(
        accumulator.fit().unwrap().coefficients(),
        truefit::fit(&x, &y, 3).unwrap().coefficients()
    );
    assert!(accumulator.to_bytes().len() < 2000);
}

#[test]
fn a_refused_piece_leaves_no_trace() {
    let mut accumulator = Accumulator::new(1).unwrap();
    accumulator.update(&[0.0, 1.0, 2.0], &[1.0, 3.0, 4.0]).unwrap();
    let before = accumulator.to_bytes();
    let mut y = vec![1.0; 20_000];
    y[19_999] = f64::INFINITY;
    assert_eq!(
        accumulator.update(&even(20_000, 0.0, 1.0), &y),
        Err(Error::Infinite { name: "y", row: 19_999 })
    );
    assert!(accumulator.update_weighted(&[1.0], &[1.0], &[0.5], Weighting::Sigma).is_err());
    assert!(accumulator.merge(&Accumulator::new(2).unwrap()).is_err());
    assert_eq!(accumulator.to_bytes(), before);
}

#[test]
fn damaged_bytes_are_refused() {
    let mut accumulator = Accumulator::new(1).unwrap();
    accumulator.update(&[0.0, 1.0, 2.0], &[1.0, 3.0, 4.0]).unwrap();
    let text = String::from_utf8(accumulator.to_bytes()).unwrap();
    for (from, to) in [
        ("\"degree\":1", "\"degree\":2"),
        ("\"version\":1", "\"version\":2"),
        ("\"rows\":3", "\"rows\":4"),
        ("}", ""),
    ] {
        assert!(text.contains(from));
        assert!(
            matches!(
                Accumulator::from_bytes(text.replace(from, to).as_bytes()),
                Err(Error::Malformed { .. })
            ),
            "{to}"
        );
    }
}
