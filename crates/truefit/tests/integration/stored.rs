//! Saved models and serialised accumulators.

use truefit::{Accumulator, Error, Fit, Fitter, TimeAxis};

use crate::samples::*;

/// Everything that a fit can be asked, as text, so that NaN equals NaN.
fn answers(fit: &Fit) -> String {
    let x = [
        fit.x_range()[0],
        fit.x_range()[0].midpoint(fit.x_range()[1]),
    ];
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
        (
            fit.names(),
            fit.time_axis(),
            fit.warnings(),
            fit.robustness(),
            fit.degree_choice()
        )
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
        let fitter = if rng.u8(..8) == 0 {
            Fitter::auto().robust(true)
        } else {
            problem.fitter()
        };
        let Ok(fit) = fitter.fit(&problem.x, &problem.y) else {
            continue;
        };
        let fit = fit
            .with_names("t \"s\"", "温度")
            .with_time_axis(TimeAxis::covering(0, 1 << 70));
        assert_eq!(
            answers(&Fit::from_json(fit.to_json().as_bytes()).unwrap()),
            answers(&fit),
            "{problem:?}"
        );
    }
}

#[test]
fn a_damaged_model_is_refused() {
    let text = truefit::fit(&[1.0, 2.0, 3.0], &[2.0, 4.5, 6.0], 1)
        .unwrap()
        .to_json();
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
