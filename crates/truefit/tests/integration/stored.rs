//! Saved models and serialised accumulators.

use truefit::{Accumulator, Error, Fit, Fitter, TimeAxis, Weighting};

use crate::known_values::SATURATION;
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
        ("\"version\":1", "\"version\":2"),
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

/// Each format version keeps its files here for good.
#[test]
fn version_1_files_open_whole() {
    let cubic = Fit::from_json(include_bytes!("../fixtures/model-v1.json")).unwrap();
    let wide = Fit::from_json(include_bytes!("../fixtures/model-v1-wide.json")).unwrap();
    for (stored, fresh) in [cubic, wide].iter().zip(fixture_fits()) {
        assert_eq!(
            (stored.coefficients(), stored.n(), stored.skipped()),
            (fresh.coefficients(), fresh.n(), fresh.skipped())
        );
        assert_eq!((stored.names(), stored.time_axis()), (fresh.names(), fresh.time_axis()));
        let outliers = |fit: &Fit| fit.robustness().map(|report| report.outliers.clone());
        assert_eq!(
            (outliers(stored), stored.degree_choice()),
            (outliers(&fresh), fresh.degree_choice())
        );
        let figures = |fit: &Fit| {
            let band = fit.prediction_interval(&[2.5], 0.95, None).unwrap();
            [
                fit.covariance().unwrap(),
                band.low,
                band.high,
                vec![fit.r_squared(), fit.quality().bic()],
            ]
            .concat()
        };
        figures(stored)
            .into_iter()
            .zip(figures(&fresh))
            .for_each(|(old, new)| assert_digits("a figure", old, new, 11.0));
    }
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
    [named, Fitter::auto().fit(&x, &SATURATION).unwrap()]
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
