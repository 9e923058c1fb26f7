//! Certified results, and small inputs on which other tools go wrong.

use truefit::{Error, Fitter, fit};

use crate::nist::{self, assert_digits};
use crate::samples::even;

pub const SATURATION: [f64; 16] = [
    4.00, 6.40, 8.00, 8.80, 9.22, 9.50, 9.70, 9.86, 10.00, 10.20, 10.32, 10.42, 10.50, 10.55,
    10.58, 10.60,
];

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn nist_polynomial_sets() {
    let sets = [
        "Norris", "Pontius", "Filip", "Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5",
        "NoInt1", "NoInt2",
    ];
    for name in sets {
        let set = nist::load(name);
        let first = usize::from(name.starts_with("NoInt"));
        let powers: Vec<usize> = (first..first + set.coefficients.len()).collect();
        let fit = Fitter::auto().powers(&powers).fit(&set.predictors[0], &set.y).unwrap();
        for (index, &power) in powers.iter().enumerate() {
            assert_digits(name, fit.coefficients()[power], set.coefficients[index], 13.1);
            assert_digits(name, fit.std_errors()[power], set.std_errors[index], 12.5);
        }
        assert_digits(name, fit.residual_sd(), set.residual_sd, 12.5);
        assert_digits(name, fit.r_squared(), set.r_squared, 12.5);
        assert_digits(name, fit.rss(), set.rss, 12.5);
        assert_digits(name, fit.quality().explained_sum_of_squares(), set.explained, 12.5);
        if set.f_statistic.is_finite() {
            assert_digits(name, fit.quality().f_statistic(), set.f_statistic, 12.5);
        }
    }
}

#[test]
fn saturation_curve() {
    let fit = fit(&even(16, 1.0, 16.0), &SATURATION, 3).unwrap();
    for (value, expected) in
        fit.coefficients().iter().zip([2.57208791, 2.18193147, -0.20371114, 0.00624491])
    {
        assert!((value - expected).abs() < 5e-9);
    }
}

#[test]
fn a_cubic_on_unix_seconds_keeps_its_ends() {
    let x = even(11, 1_750_000_000.0, 1_750_000_600.0);
    let y: Vec<f64> = (-5..=5).map(|k: i32| f64::from(k.pow(3)) / 10.0).collect();
    assert_eq!(
        fit(&x, &y, 3).unwrap().polynomial().eval_many(&[x[0], x[10]]).unwrap(),
        [-12.5, 12.5]
    );
}

#[test]
fn high_degrees_reach_the_least_rss() {
    let x: Vec<f64> = (0..=100).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| (x - 40.0).abs()).collect();
    for (degree, rss) in [(20, 6.17093527411769), (30, 1.87654800435716), (40, 0.927308596229854)] {
        let fit = fit(&x, &y, degree).unwrap();
        assert_digits("rss", fit.rss(), rss, 14.0);
        let measured = x.iter().zip(&y).map(|(&x, y)| (y - fit.polynomial().eval(x)).powi(2)).sum();
        assert_digits("the curve's rss", measured, rss, 12.0);
    }
}

#[test]
fn exact_data_gives_exact_answers() {
    assert_eq!(fit(&even(4, 1.0, 4.0), &[0.0; 4], 2).unwrap().coefficients(), [0.0; 3]);
    let x = even(21, -3.0, 17.0).iter().map(|x| x.round()).collect::<Vec<_>>();
    let square = fit(&x, &x.iter().map(|x| x * x).collect::<Vec<_>>(), 3).unwrap();
    assert_eq!(
        (square.coefficients(), square.std_errors()),
        (&[0.0, 0.0, 1.0, 0.0][..], &[0.0; 4][..])
    );
    assert_eq!((square.rss(), square.r_squared(), square.polynomial().eval(0.0)), (0.0, 1.0, 0.0));
    let odd = x.iter().map(|x| 2.0 * x + x * x * x).collect::<Vec<_>>();
    assert_eq!(
        Fitter::auto().powers(&[1, 3]).fit(&x[4..10], &odd[4..10]).unwrap().coefficients(),
        [0.0, 2.0, 0.0, 1.0]
    );
}

#[test]
fn a_missing_value_in_any_column_skips_its_row() {
    for column in 0..3 {
        let mut table =
            [[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [3.0, 5.0, 7.0, 9.0, 11.0, 13.0], [1.0; 6]];
        table[column][2] = f64::NAN;
        let fit = Fitter::degree(1).weights(&table[2]).fit(&table[0], &table[1]).unwrap();
        assert_eq!((fit.coefficients(), fit.n(), fit.skipped()), (&[1.0, 2.0][..], 5, 1));
    }
}

#[test]
fn sigma_is_absolute_and_weights_are_relative() {
    let (x, y, sigma) = (even(5, 1.0, 5.0), [2.1, 3.9, 6.2, 7.6, 11.0], [0.1, 0.1, 0.2, 0.5, 1.0]);
    let absolute = Fitter::degree(1).sigma(&sigma).fit(&x, &y).unwrap();
    let relative =
        Fitter::degree(1).weights(&sigma.map(|sigma| 1.0 / (sigma * sigma))).fit(&x, &y).unwrap();
    assert_digits("slope", absolute.coefficients()[1], 1.96992500986712, 14.0);
    assert_digits("absolute", absolute.std_errors()[1], 0.0869758248367825, 14.0);
    assert_digits("relative", relative.std_errors()[1], 0.105766064657263, 14.0);
    assert_digits(
        "likelihood",
        absolute.quality().log_likelihood(),
        relative.quality().log_likelihood(),
        13.0,
    );
}

#[test]
fn errors_on_calendar_years() {
    let x: Vec<f64> = (2010..=2024).map(f64::from).collect();
    let y = [3, 5, 4, 7, 8, 8, 11, 10, 14, 15, 15, 19, 21, 20, 25].map(f64::from);
    for (degree, error) in
        [(3, 0.00503762619492556), (4, 0.00144925462122673), (5, 0.000424936381557308)]
    {
        assert_digits("error", fit(&x, &y, degree).unwrap().std_errors()[degree], error, 14.0);
    }
}

#[test]
fn through_the_origin_r_squared_is_uncentred() {
    let fit = Fitter::degree(1)
        .through(&[(0.0, 0.0)])
        .fit(&even(5, 1.0, 5.0), &[10.0, 11.0, 11.0, 12.0, 13.0])
        .unwrap();
    assert_eq!(fit.coefficients(), [0.0, 178.0 / 55.0]);
    assert_digits("R²", fit.r_squared(), 0.879500346981263, 14.0);
    assert!(!fit.quality().is_centred());
}

#[test]
fn bad_data_is_refused_with_its_cause() {
    let (x, y) = ([1.0, 2.0, 3.0], [1.0, 4.0, 9.0]);
    let line = || Fitter::degree(1);
    let cases = [
        (fit(&x, &y[..2], 1), Error::LengthMismatch { name: "y", expected: 3, found: 2 }),
        (
            line().sigma(&[1.0]).fit(&x, &y),
            Error::LengthMismatch { name: "sigma", expected: 3, found: 1 },
        ),
        (fit(&[], &[], 0), Error::NoRows { skipped: 0 }),
        (fit(&x, &[f64::NAN; 3], 0), Error::NoRows { skipped: 3 }),
        (fit(&[1.0, f64::NEG_INFINITY, 3.0], &y, 1), Error::Infinite { name: "x", row: 1 }),
        (
            line().weights(&[1.0, 1.0, f64::INFINITY]).fit(&x, &y),
            Error::Infinite { name: "weights", row: 2 },
        ),
        (
            line().weights(&[1.0, -2.0, 1.0]).fit(&x, &y),
            Error::NegativeWeight { row: 1, value: -2.0 },
        ),
        (
            line().sigma(&[0.0, 1.0, 1.0]).fit(&x, &y),
            Error::NonPositiveSigma { row: 0, value: 0.0 },
        ),
        (
            fit(&[1.0, 3.0], &[2.0, 8.0], 3),
            Error::TooFewDistinct { degree: 3, needed: 4, found: 2 },
        ),
        (fit(&[5.0; 3], &y, 1), Error::TooFewDistinct { degree: 1, needed: 2, found: 1 }),
        (
            line().weights(&[0.0, 1.0, 0.0]).fit(&x, &y),
            Error::TooFewDistinct { degree: 1, needed: 2, found: 1 },
        ),
        (
            fit(&x.map(|x| x * 1e-200), &y, 2),
            Error::CoefficientOutOfRange { power: 2, magnitude: 400 },
        ),
        (
            fit(&x.map(|x| x * 1e200), &y, 2),
            Error::CoefficientOutOfRange { power: 2, magnitude: -400 },
        ),
        (fit(&x, &y, 101), Error::PastLimit { name: "the degree", limit: 100, found: 101 }),
        (
            line().through(&[(1.0, 1.0), (1.0, 2.0)]).fit(&x, &y),
            Error::ContradictoryConstraints { degree: 1 },
        ),
        (
            line().powers(&[1]).through(&[(0.0, 2.0)]).fit(&x, &y),
            Error::ContradictoryConstraints { degree: 1 },
        ),
    ];
    for (outcome, expected) in cases {
        assert_eq!(outcome.unwrap_err(), expected);
    }
}

#[test]
fn the_first_bad_row_is_named_whatever_the_threads() {
    let x = even(500_000, 0.0, 1.0);
    let mut y = x.clone();
    (y[123_456], y[131_073], y[499_999]) = (f64::INFINITY, f64::INFINITY, f64::INFINITY);
    assert_eq!(fit(&x, &y, 3).unwrap_err(), Error::Infinite { name: "y", row: 123_456 });
}

#[test]
fn meaningless_options_are_named() {
    let (x, line) = ([1.0, 2.0, 3.0], || Fitter::degree(1));
    let cases = [
        (line().sigma(&x).weights(&x), "sigma and weights"),
        (line().ridge(-1.0), "ridge"),
        (line().ridge(f64::NAN), "ridge"),
        (Fitter::auto().ridge(1.0), "ridge and an automatic degree"),
        (line().powers(&[]), "powers"),
        (line().powers(&[1, 1]), "powers"),
        (line().powers(&[0, 2]), "powers"),
        (line().through(&[(f64::NAN, 0.0)]), "through"),
    ];
    for (fitter, named) in cases {
        let error = fitter.fit(&x, &x).unwrap_err();
        assert!(error.is_usage() && error.to_string().starts_with(named), "{error}");
    }
}

#[test]
fn a_covariance_that_overflows_fails_only_when_asked_for() {
    let fit = fit(&even(4, 1.0, 4.0), &[1e200, 3e200, 2e200, 5e200], 1).unwrap();
    assert_digits("error", fit.std_errors()[1], 0.27f64.sqrt() * 1e200, 14.0);
    assert_eq!(fit.covariance(), Err(Error::OutOfRange { name: "the covariance" }));
}
