//! Every option in batches, groups and accumulators, against the exact oracle and single fits.

use fastrand::Rng;
use truefit::{
    Accumulator, Error, Errors, Fit, Fits, Fitter, Groups, Layout, ManyFitter, Specification,
    Status, WeightRule, Weighting,
};

use crate::oracle::Problem;
use crate::samples::*;

fn specification_of(problem: &Problem) -> Specification {
    let Problem { degree, weighting, powers, through, ridge, .. } = problem.clone();
    Specification { degree: Some(degree), weighting, powers, through, ridge, ..Default::default() }
}

/// The fits of `series` of one length, as an array and as the groups of a table.
fn together(specification: &Specification, series: &[Problem]) -> [Fits; 2] {
    let column =
        |of: fn(&Problem) -> &Vec<f64>| Vec::from_iter(series.iter().flat_map(of).copied());
    let (x, y, weights) = (column(|it| &it.x), column(|it| &it.y), column(|it| &it.weights));
    let (length, weighting) = (series[0].x.len(), specification.weighting);
    let fitter = ManyFitter::new(specification)
        .weighted(weighting, (weighting != Weighting::Equal).then(|| (&weights).into()));
    let groups = Groups::from_fn(x.len(), |row| Some(row / length)).unwrap();
    let layout = Layout::along(&[series.len(), length], 1).unwrap();
    [fitter.fit(&x, &y, layout).unwrap(), fitter.fit_groups(&groups, &x, &y).unwrap()]
}

#[track_caller]
fn assert_same(fits: &Fits, index: usize, fit: &Fit, context: &str) {
    let padded = |values: &[f64]| [values, &vec![0.0; fits.degree() - fit.degree()]].concat();
    assert_eq!(fits.degree_of(index), Some(fit.degree()), "{context}");
    assert_eq!(bits(&fits.coefficients_of(index)), bits(&padded(fit.coefficients())), "{context}");
    let outliers = fit.robustness().map_or(0, |it| it.outliers.len());
    assert_eq!((fits.n()[index], fits.outliers_of(index)), (fit.n(), Some(outliers)), "{context}");
    let errors = fits.std_errors().iter().skip(index).step_by(fits.len()).copied();
    let figures = [fits.rss(), fits.residual_sd(), fits.r_squared()].map(|all| all[index]);
    let expected = [fit.rss(), fit.residual_sd(), fit.r_squared()];
    for (found, expected) in
        errors.chain(figures).zip(padded(fit.std_errors()).into_iter().chain(expected))
    {
        let is_close = (found - expected).abs() <= 2e-12 * expected.abs() + 1e-24;
        let is_same = found == expected || found.is_nan() && expected.is_nan();
        assert!(is_close || is_same, "{found:e} is not {expected:e}: {context}");
    }
    let ([least, most], ends) = (fit.y_range(), fit.x_range());
    for (x, found) in ends.into_iter().zip(fits.eval_rows(&[index as u32; 2], &ends).unwrap()) {
        let expected = fit.polynomial().eval(x);
        assert!(
            (found - expected).abs() <= 1e-15 * (most.max(-least) + expected.abs()),
            "{context}"
        );
    }
}

fn like(rng: &mut Rng, first: &Problem) -> Problem {
    let x = if rng.u8(..4) == 0 { abscissae(rng, first.x.len()) } else { first.x.clone() };
    let mut y = ordinates(rng, &x, first.degree);
    if rng.u8(..4) == 0 {
        y[rng.usize(..x.len())] = f64::NAN;
    }
    Problem { x, y, ..first.clone() }
}

#[test]
fn constrained_batches_keep_the_promise() {
    for mut rng in seeds(150) {
        let (degree, length) = (rng.usize(1..=5), rng.usize(2..40));
        let mut first = plain(&mut rng, length, degree);
        if rng.bool() {
            first = with_weights(&mut rng, first);
        }
        let first = with_constraints(&mut rng, first);
        let specification = specification_of(&first);
        if specification.check().is_err() {
            continue;
        }
        let mut series = Vec::from_iter((0..10).map(|_| like(&mut rng, &first)));
        first.check();
        series.push(first);
        let batches = together(&specification, &series);
        for (index, series) in series.iter().enumerate() {
            let alone = series.fit();
            for fits in &batches {
                match &alone {
                    Ok(fit) => assert_same(fits, index, fit, &format!("{series:?}")),
                    Err(_) => assert_ne!(fits.statuses()[index], Status::Fitted, "{series:?}"),
                }
            }
        }
    }
}

#[test]
fn options_that_need_the_rows_give_each_series_its_single_fit() {
    for mut rng in seeds(40) {
        let specification = Specification {
            degree: rng.bool().then_some(2),
            weight_rule: rng.bool().then(|| WeightRule::ALL[rng.usize(..4)]),
            through: [vec![], vec![(0.0, 9.0)]][rng.usize(..2)].clone(),
            robust: rng.bool(),
            errors: Errors::ALL[rng.usize(..3)],
            ..Default::default()
        };
        let x = even([12, 70, 1100][rng.usize(..3)], 0.5, 2.0);
        let one = |index: usize| {
            let mut y = noisy(&mut rng, &x, &[9.0, 1.0, 2.0][..2 + index % 2], 0.05);
            (y[index], y[11]) = (f64::NAN, y[11] + 5.0 * (index % 3) as f64);
            Problem::new(&x, &y, 0)
        };
        let series = Vec::from_iter((0..9).map(one));
        let batches = together(&specification, &series);
        for (index, series) in series.iter().enumerate() {
            let fit = Fitter::new(&specification).fit(&series.x, &series.y).unwrap();
            assert_eq!(
                Fit::from_json(fit.to_json().as_bytes()).unwrap().specification(),
                Some(&specification)
            );
            for fits in &batches {
                let stored = Fits::from_bytes(&fits.to_bytes()).unwrap();
                assert_same(&stored, index, &fit, &format!("{specification:?}"));
            }
        }
    }
}

#[test]
fn the_criteria_of_groups_are_those_of_single_fits() {
    let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], [2.1, 3.9, 6.2, 7.6, f64::NAN, 11.0, 15.0]);
    let groups = Groups::new(&[0, 1, 0, 1, 0, 1, 0]).unwrap();
    let fitter = ManyFitter::degree(2).powers(&[1, 2]).weight_rule(WeightRule::InverseY);
    let fits = fitter.fit_groups(&groups, &x, &y).unwrap();
    let [aic, bic] = fitter.information_criteria(&fits, &groups, &x, &y).unwrap()[0];
    let alone = Fitter::auto().powers(&[1, 2]).weight_rule(WeightRule::InverseY);
    let quality = *alone.fit(&[1.0, 3.0, 7.0], &[2.1, 6.2, 15.0]).unwrap().quality();
    assert!((aic - quality.aic()).abs() + (bic - quality.bic()).abs() < 1e-10);
}

#[test]
fn an_exact_accumulator_keeps_the_promise_under_constraints() {
    for mut rng in seeds(60) {
        let problem = small(&mut rng, 4);
        let problem = with_constraints(&mut rng, problem);
        let mut sums = Accumulator::exact(problem.degree + rng.usize(..3)).unwrap();
        sums.update(&problem.x, &problem.y).unwrap();
        let found = sums.fit_as(specification_of(&problem));
        match problem.check() {
            Some(fit) => {
                let found = found.unwrap();
                assert!(
                    !found.is_certified() || found.coefficients() == fit.coefficients(),
                    "{problem:?}"
                );
                problem.assert_promise(&found, &problem.answer().unwrap());
            }
            None => assert!(found.is_err(), "{problem:?}"),
        }
    }
}

#[test]
fn an_accumulator_finds_the_degree_from_its_sums() {
    let x = even(200, -1.0, 1.0);
    let found = rates(200, |rng| {
        let degree = rng.usize(1..=4);
        let y = noisy(rng, &x, &[1.0; 5][..=degree], 0.05);
        let mut sums = Accumulator::new(6).unwrap();
        sums.update(&x, &y).unwrap();
        [sums.fit_as(Specification::default()).unwrap().degree() == degree]
    });
    assert_rates("the degree from sums", &found, 94.0..=100.0);
}

#[test]
fn rows_at_a_pinned_x_determine_nothing() {
    let (x, y) = ([0.0, 0.0, 2.0, 2.0], [0.1, -0.1, 3.9, 4.1]);
    let parabola = Fitter::degree(2).through(&[(0.0, 0.0)]).fit(&x, &y);
    assert_eq!(parabola.unwrap_err(), Error::Singular);
}

#[test]
fn robust_automatic_fits_through_a_point_succeed_on_few_levels() {
    for mut rng in seeds(60) {
        let levels = &[0.0, 1.0, 2.0, 5.0, 10.0][..rng.usize(2..=5)];
        let x = replicated(levels, rng.usize(2..9));
        let mut y = noisy(&mut rng, &x, &[0.0, 2.0, 0.1], 0.1);
        y[rng.usize(..x.len())] += 30.0;
        let fit = Fitter::auto().through(&[(0.0, 0.0)]).robust(true).fit(&x, &y).unwrap();
        assert!(fit.coefficients()[0] == 0.0 && fit.degree() < levels.len(), "{x:?} {y:?}");
    }
}
