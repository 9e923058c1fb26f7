//! Saved models and serialised accumulators.

use serde_json::Value;
use truefit::{Accumulator, Error, Errors, Fit, Fitter, TimeAxis, WeightRule, Weighting};

use crate::known_values::SATURATION;
use crate::matrices::assert_each;
use crate::nist::assert_digits;

use crate::samples::*;

/// Everything that a fit can be asked, as text, so that NaN equals NaN.
fn answers(fit: &Fit) -> String {
    let x = [fit.x_range()[0], fit.x_range()[0].midpoint(fit.x_range()[1])];
    let figures = (
        fit.coefficients(),
        fit.std_errors(),
        fit.covariance(),
        fit.quality(),
        fit.n(),
        fit.skipped(),
    );
    let curve = (
        fit.polynomial().eval_many(&x),
        fit.prediction_interval(&x, 0.9, None),
        fit.inverse(fit.polynomial().eval(x[1])),
        fit.derivative(&x, 1),
        fit.area(x[0], x[1]),
        fit.summary(),
    );
    format!(
        "{figures:?} {curve:?} {:?} {fit}",
        (fit.names(), fit.time_axis(), fit.warnings(), fit.robustness(), fit.degree_choice())
    )
}

#[test]
fn a_saved_model_answers_as_the_fit_did() {
    for mut rng in seeds(200) {
        let problem = small(&mut rng, 6);
        let problem = match rng.u8(..4) {
            0 => with_weights(&mut rng, problem),
            1 => with_constraints(&mut rng, problem),
            2 => with_extreme_scales(&mut rng, problem),
            _ => problem,
        };
        let fitter = if rng.u8(..8) == 0 { Fitter::auto().robust(true) } else { problem.fitter() };
        let Ok(fit) = fitter.fit(&problem.x, &problem.y) else {
            continue;
        };
        let fit = fit.with_names("t \"s\"", "温度").with_time_axis(TimeAxis::covering(0, 1 << 70));
        assert_eq!(
            answers(&Fit::from_json(fit.to_json().as_bytes()).unwrap()),
            answers(&fit),
            "{problem:?}"
        );
    }
}

#[test]
fn a_damaged_model_is_refused() {
    let text = truefit::fit(&[1.0, 2.0, 3.0], &[2.0, 4.5, 6.0], 1).unwrap().to_json();
    let damages = [
        ("\"version\":2", "\"version\":3"),
        ("truefit-model", "other"),
        ("\"coefficients\":[", "\"coefficients\":[1,"),
        ("\"n\":3", "\"n\":0"),
        ("[1.0,3.0]", "[3.0,1.0]"),
    ];
    for (from, to) in damages {
        assert!(text.contains(from));
        assert!(
            matches!(
                Fit::from_json(text.replace(from, to).as_bytes()),
                Err(Error::Malformed { .. })
            ),
            "{to}"
        );
    }
    assert!(Accumulator::from_bytes(text.as_bytes()).is_err());
}

/// The figures that a stored model holds for other programs are those that it gives when loaded.
fn assert_opens_whole(bytes: &[u8], fresh: &Fit) -> Fit {
    let (stored, json) =
        (Fit::from_json(bytes).unwrap(), serde_json::from_slice::<Value>(bytes).unwrap());
    assert_eq!(Value::from(stored.coefficients()), json["coefficients"]);
    // A robust fit is an iteration, whose last digits depend on its path.
    match fresh.robustness() {
        Some(_) => assert_each(stored.coefficients(), fresh.coefficients(), 11.0),
        None => assert_eq!(stored.coefficients(), fresh.coefficients()),
    }
    assert_eq!(
        (stored.n(), stored.skipped(), stored.weights()),
        (fresh.n(), fresh.skipped(), fresh.weights())
    );
    assert_eq!((stored.names(), stored.time_axis()), (fresh.names(), fresh.time_axis()));
    let outliers = |fit: &Fit| fit.robustness().map(|report| report.outliers.clone());
    assert_eq!(outliers(&stored), outliers(fresh));
    assert_eq!(stored.degree_choice().is_some(), !json["degree_choice"].is_null());
    assert_eq!(Value::from(stored.std_errors()), json["std_errors"]);
    // The variances of a robust fit of version 1 are all another multiple of today's.
    let factor = if fresh.robustness().is_some() {
        fresh.std_errors()[0] / stored.std_errors()[0]
    } else {
        1.0
    };
    let figures = |fit: &Fit, factor: f64| {
        let band = fit.confidence_interval(&[2.5], 0.95).unwrap();
        let covariances =
            fit.covariance().unwrap().into_iter().map(|entry| entry * factor * factor);
        Vec::from_iter(covariances.chain([
            (band.high[0] - band.low[0]) * factor,
            fit.r_squared(),
            fit.quality().bic(),
        ]))
    };
    for (old, new) in figures(&stored, factor).into_iter().zip(figures(fresh, 1.0)) {
        assert_digits("a figure", old, new, 11.0);
    }
    assert_eq!(answers(&Fit::from_json(stored.to_json().as_bytes()).unwrap()), answers(&stored));
    stored
}

#[test]
fn version_1_models_gain_what_their_digits_allow() {
    let files: [&[u8]; 3] = [
        include_bytes!("../fixtures/model-v1-weighted.json"),
        include_bytes!("../fixtures/model-v1-line.json"),
        include_bytes!("../fixtures/model-v1-far.json"),
    ];
    let (x, far) = (even(16, 1.0, 16.0), even(16, 1.75e9, 1.75e9 + 15.0));
    let fresh = [
        Fitter::degree(3).weights(&x).fit(&x, &SATURATION),
        Fitter::degree(1).sigma(&[0.3; 16]).fit(&far, &SATURATION),
        Fitter::degree(3).fit(&far, &SATURATION),
    ];
    for (index, (bytes, fresh)) in files.into_iter().zip(fresh.map(Result::unwrap)).enumerate() {
        let (stored, [low, high]) = (assert_opens_whole(bytes, &fresh), fresh.x_range());
        assert_eq!(stored.prediction_interval(&[low], 0.95, None).is_err(), index == 0);
        match stored.area(low, high) {
            Ok(area) => assert_digits(
                "error",
                area.std_error,
                fresh.area(low, high).unwrap().std_error,
                9.0,
            ),
            Err(error) => assert!(matches!(error, Error::NotSaved { .. }) && index == 2),
        }
    }
}

#[test]
fn a_version_2_model_opens_whole() {
    let fitter = Fitter::auto().weight_rule(WeightRule::InverseX).errors(Errors::Unequal);
    let fresh = fitter.fit(&even(16, 1.0, 16.0), &SATURATION).unwrap();
    let stored = assert_opens_whole(include_bytes!("../fixtures/model-v2.json"), &fresh);
    assert_eq!(stored.summary(), fresh.summary());
}

/// Each format version keeps its files here for good.
#[test]
fn version_1_files_open_whole() {
    let [cubic, wide] = fixture_fits();
    assert_opens_whole(include_bytes!("../fixtures/model-v1.json"), &cubic);
    assert_opens_whole(include_bytes!("../fixtures/model-v1-wide.json"), &wide);
    let accumulators: [&[u8]; 2] = [
        include_bytes!("../fixtures/accumulator-v1.json"),
        include_bytes!("../fixtures/accumulator-v1-exact.json"),
    ];
    for (bytes, mut fresh) in accumulators.into_iter().zip(fixture_accumulators()) {
        let mut stored = Accumulator::from_bytes(bytes).unwrap();
        for accumulator in [&mut stored, &mut fresh] {
            accumulator.update_weighted(&[20.0], &[10.7], &[0.2], Weighting::Sigma).unwrap();
        }
        assert_eq!((stored.n(), stored.is_exact()), (17, fresh.is_exact()));
        assert_eq!(stored.fit().unwrap().coefficients(), fresh.fit().unwrap().coefficients());
    }
}

fn fixture_fits() -> [Fit; 2] {
    let (mut x, mut y) = (even(16, 1.0, 16.0), SATURATION);
    (y[8], y[12]) = (f64::NAN, 30.0);
    let days = TimeAxis::covering(1_740_787_200_000_000_000, 1_742_083_200_000_000_000);
    let named = Fitter::degree(3)
        .robust(true)
        .fit(&x, &y)
        .unwrap()
        .with_names("day", "level")
        .with_time_axis(days);
    x[15] = 1e7;
    [named, Fitter::degree(6).fit(&x, &SATURATION).unwrap()]
}

fn fixture_accumulators() -> [Accumulator; 2] {
    [Accumulator::new(3), Accumulator::exact(3)].map(|blank| {
        let mut accumulator = blank.unwrap();
        accumulator
            .update_weighted(&even(16, 1.0, 16.0), &SATURATION, &[0.1; 16], Weighting::Sigma)
            .unwrap();
        accumulator
    })
}
