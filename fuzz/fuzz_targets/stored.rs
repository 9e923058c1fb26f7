//! Any bytes are refused, or give a model or an accumulator that answers without a panic.

#![no_main]

use truefit::{Accumulator, Fit, Language};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let accumulated = Accumulator::from_bytes(bytes).and_then(|mut accumulator| {
        accumulator.merge(&accumulator.clone())?;
        accumulator.fit()
    });
    let Ok(fit) = Fit::from_json(bytes).or(accumulated) else {
        return;
    };
    let [low, high] = fit.x_range();
    let x = [low, low.midpoint(high), high, 1e300];
    assert_eq!(fit.std_errors().len(), fit.coefficients().len());
    assert!(!fit.summary().is_empty());
    let _ = fit.prediction_interval(&x, 0.95, None);
    let _ = fit.inverse_interval(fit.polynomial().eval(x[1]), 0.95);
    let _ = fit.polynomial().derivative(1).map(|slope| slope.eval_many(&x));
    let _ = fit.equation(Language::Excel);
});
