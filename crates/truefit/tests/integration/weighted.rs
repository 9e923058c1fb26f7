//! Weight rules, and the intervals of new readings.

use truefit::{Error, Errors, Fit, Fitter, Observation, WeightRule, Weights};

use crate::nist::assert_digits;
use crate::samples::*;

const X: [f64; 6] = [1.0, 1.0, 10.0, 10.0, 100.0, 100.0];
const Y: [f64; 6] = [10.2, 9.8, 103.0, 97.0, 1020.0, 980.0];

fn one() -> Observation<'static> {
    Observation::default()
}

#[test]
fn a_rule_gives_the_fit_of_its_column_and_is_saved() {
    let columns = [
        X.map(|x| 1.0 / x),
        X.map(|x| 1.0 / (x * x)),
        Y.map(|y| 1.0 / y),
        Y.map(|y| 1.0 / (y * y)),
    ];
    for ((rule, column), typed) in
        WeightRule::ALL.into_iter().zip(columns).zip(["1/X", "1 / x**2", "1/y", "1/y²"])
    {
        assert_eq!(typed.parse(), Ok(rule));
        let (by_rule, by_column) =
            (Fitter::degree(1).weight_rule(rule), Fitter::degree(1).weights(&column));
        let streamed = by_rule.fit_passes(|pass| pass.update(&X, &Y, None)).unwrap();
        let (fit, expected) = (by_rule.fit(&X, &Y).unwrap(), by_column.fit(&X, &Y).unwrap());
        assert_eq!([fit.coefficients(), streamed.coefficients()], [expected.coefficients(); 2]);
        let loaded = Fit::from_json(fit.to_json().as_bytes()).unwrap();
        assert_eq!(loaded.weights(), Weights::Rule(rule));
        let weight = rule.weight(50.0, fit.polynomial().eval(50.0));
        let [ours, theirs] = [
            loaded.prediction_interval(&[50.0], 0.9, None),
            expected.prediction_interval(&[50.0], 0.9, Some(weight)),
        ];
        assert_digits("an end", ours.unwrap().low[0], theirs.unwrap().low[0], 14.0);
    }
    let blank =
        Fitter::degree(1).weight_rule(WeightRule::InverseX).fit(&[1.0, 0.0, 2.0], &[1.0, 0.0, 2.0]);
    assert!(matches!(blank, Err(Error::Unweighable { row: 1, value: 0.0, .. })));
}

#[test]
fn no_interval_assumes_a_weight_that_nobody_gave() {
    let weights = X.map(|x| 1.0 / (x * x));
    let fit = Fitter::degree(1).weights(&weights).fit(&X, &Y).unwrap();
    let reading =
        fit.inverse_interval_with(500.0, 0.95, one().weight(1.0 / 2500.0), false).unwrap()[0];
    assert!(
        (reading.x - 50.0).abs() < 1e-9 && ((reading.high - reading.low) / 2.0 - 4.6).abs() < 0.1
    );
    let others = [Fitter::degree(1).sigma(&X), Fitter::degree(1).errors(Errors::Unequal)];
    let [known, unequal] = others.map(|fitter| fitter.fit(&X, &Y).unwrap());
    for (fit, wanted) in [(fit, "weight"), (known, "sigma"), (unequal, "sigma")] {
        for error in [
            fit.inverse_interval(500.0, 0.95).unwrap_err(),
            fit.prediction_interval(&X, 0.95, None).unwrap_err(),
        ] {
            assert!(matches!(error, Error::InvalidOption { option, .. } if option == wanted));
        }
        assert!(fit.confidence_interval(&X, 0.95).is_ok());
    }
    let [alike, plain] = [Fitter::degree(1).weights(&[4.0; 6]), Fitter::degree(1)]
        .map(|fitter| fitter.fit(&X, &Y).unwrap().prediction_interval(&X, 0.95, None).unwrap());
    assert_eq!(alike, plain);
}

#[test]
fn the_end_standards_read_back_by_extrapolating() {
    let fit =
        truefit::fit(&[1.0, 2.0, 5.0, 10.0, 20.0], &[0.098, 0.205, 0.51, 0.99, 2.02], 1).unwrap();
    for (y, x) in [(0.098, 0.98425), (2.02, 20.0594)] {
        assert!(fit.inverse(y).unwrap().is_empty());
        let reading = fit.inverse_interval_with(y, 0.95, one(), true).unwrap()[0];
        assert_digits("x", reading.x, x, 5.0);
        assert!(reading.low < x && x < reading.high && reading.high - reading.low < 2.0);
    }
    // A saturating curve is followed up to its top, and not down the other side.
    let x = even(5, 1.0, 5.0);
    let bent = truefit::fit(&x, &Vec::from_iter(x.iter().map(|x| x * (20.0 - x))), 2).unwrap();
    let solve = |y| bent.inverter(true).unwrap().solve(y).unwrap();
    assert_eq!([96.0, -21.0, 101.0].map(solve), [vec![8.0], vec![-1.0], vec![]]);
    let cube = truefit::fit(&x, &Vec::from_iter(x.iter().map(|x| x * x * x)), 3).unwrap();
    assert_eq!(cube.inverter(true).unwrap().solve(-8.0).unwrap(), [-2.0]);
}

#[test]
fn intervals_cover_at_both_ends_of_a_weighted_range() {
    let x = replicated(&log_spaced(7, 3.0), 2);
    let truth = |x: f64| 0.5 + 10.0 * x;
    for kind in 0..6 {
        let deviation = |x: f64| {
            [0.03 * x.sqrt(), 0.3 * x, 0.03 * truth(x).sqrt(), 0.03 * truth(x)]
                [if kind < 4 { kind } else { 1 }]
        };
        let sigma = Vec::from_iter(x.iter().map(|&x| deviation(x)));
        let weights = Vec::from_iter(sigma.iter().map(|sigma| 7.0 / (sigma * sigma)));
        let fitter = match kind {
            4 => Fitter::degree(1).weights(&weights),
            5 => Fitter::degree(1).sigma(&sigma),
            _ => Fitter::degree(1).weight_rule(WeightRule::ALL[kind]),
        };
        for (at, replicates) in [(1.0, 1), (1.0, 4), (1000.0, 1), (1000.0, 4)] {
            let new = match kind {
                4 => one().weight(7.0 / deviation(at).powi(2)),
                5 => one().sigma(deviation(at)),
                _ => one(),
            };
            let covered = rates(800, |rng| {
                let y = Vec::from_iter(x.iter().map(|&x| truth(x) + deviation(x) * normal(rng)));
                let (fit, new) = (fitter.fit(&x, &y).unwrap(), new.replicates(replicates));
                let fresh = truth(at) + deviation(at) * normal(rng) / (replicates as f64).sqrt();
                let slope = fit.derivative(&[at], 1).unwrap().interval(0.95);
                let bands = [
                    fit.confidence_interval(&[at], 0.95),
                    fit.prediction_interval(&[at], 0.95, new),
                    slope,
                ];
                let [curve, next, slope] =
                    bands.map(Result::unwrap).map(|band| band.low[0]..band.high[0]);
                let reading = fit.inverse_interval_with(fresh, 0.95, new, true).unwrap()[0];
                let [low, high] = fit.area(at, at + 2.0).unwrap().interval(0.95).unwrap();
                [
                    curve.contains(&truth(at)),
                    next.contains(&fresh),
                    (reading.low..reading.high).contains(&at),
                    slope.contains(&10.0),
                    (low..high).contains(&(2.0 * truth(at + 1.0))),
                ]
            });
            assert_rates(
                &format!("kind {kind} at {at}, mean of {replicates}"),
                &covered,
                92.0..=98.0,
            );
        }
    }
}
