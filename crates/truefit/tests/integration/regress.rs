//! Regression, against exact rational arithmetic and NIST's values.

use fastrand::Rng;
use truefit::{Error, regress};

use crate::matrices::{
    assert_each, assert_near, change_units, combination, eliminate, exact, gram, integers, largest,
    nearly_parallel, oracle, rounded, solve, uniform,
};
use crate::nist::{self, assert_digits};

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn regression_reproduces_nist() {
    for (name, intercept) in
        [("Longley", true), ("Norris", true), ("NoInt1", false), ("NoInt2", false)]
    {
        let set = nist::load(name);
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
