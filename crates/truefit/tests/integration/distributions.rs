//! Tail probabilities, against integrals of the densities in mpmath at 40 digits.

use serde_json::json;
use truefit::Quality;

use crate::nist::assert_digits;

/// The quality of a fit with these degrees of freedom and sums of squares.
fn quality(freedom: [u64; 2], explained: f64, rss: f64, baseline: &str, sigma: bool) -> Quality {
    let parameters = freedom[0] + u64::from(baseline != "zero");
    serde_json::from_value(json!({
        "n": parameters + freedom[1], "parameters": parameters, "freedom": freedom[1],
        "baseline": baseline,
        "rss": [rss, 0], "explained": [explained, 0], "total": [explained + rss, 0],
        "known_variance": sigma, "mean_weight": [1.0, 0], "log_weight_sum": 0.0,
    }))
    .unwrap()
}

#[test]
fn f_tails_keep_their_digits() {
    for (model, residual, f, p) in [
        (1, 1, 0.3, 0.6809942799600229),
        (1, 3, 1e-09, 0.9999767539326798),
        (1, 3, 1e+150, 2.2053155816871684e-225),
        (1, 1000000000, 2.9, 0.08857955289053077),
        (1, 1000000000, 3.1, 0.07829229445203448),
        (1, 10000000, 1300.0, 1.1792266455546567e-284),
        (2, 7, 4.5, 0.055388958721628086),
        (6, 9, 330.285, 4.98405342264847e-10),
        (5, 2, 0.01, 0.9999070947282043),
        (40, 25, 1000000000.0, 1.9777536378845707e-107),
        (500, 1500, 1.02, 0.38831975784577577),
        (500, 1500, 4.0, 5.082712969348593e-95),
        (10, 999989, 100.0, 2.391574720444715e-208),
        (100000, 1000000000, 1.001, 0.41098516894135273),
        (100000, 100000, 0.99, 0.943979997489872),
    ] {
        for baseline in ["mean", "zero"] {
            let fit =
                quality([model, residual], f * model as f64, residual as f64, baseline, false);
            assert_digits("F", fit.f_statistic(), f, 15.0);
            assert_digits("p", fit.f_p_value(), p, 12.0);
        }
    }
}

#[test]
fn chi_squared_tails_keep_their_digits() {
    // One rounding of χ² moves the tail by about the root of the degrees of freedom, in ulps.
    for (freedom, chi_squared, p) in [
        (1, 0.2, 0.654720846018577),
        (1, 1300.0, 1.1303728441492743e-284),
        (2, 5.0, 0.0820849986238988),
        (3, 4.4, 0.2213853871894881),
        (10, 0.001, 1.0),
        (30, 200.0, 4.952733529003191e-27),
        (1000, 1001.0, 0.48513891876805154),
        (1000, 2500.0, 2.1059268048481405e-129),
        (10000000, 10001000.0, 0.41147653572430914),
        (1000000000, 999990000.0, 0.588462852874946),
        (1000000000, 1000200000.0, 3.8772407831969734e-06),
    ] {
        let found = quality([1, freedom], 1.0, chi_squared, "mean", true).chi_squared_p_value();
        let digits = if freedom > 1_000_000 { 10.5 } else { 12.0 };
        assert_digits("p", found.unwrap(), p, digits);
    }
}

#[test]
fn undefined_tests_are_nan() {
    for fit in [
        quality([2, 0], 1.0, 0.0, "mean", false),
        quality([0, 5], 0.0, 1.0, "mean", false),
        quality([2, 5], 0.0, 0.0, "mean", false),
        quality([2, 5], 1.0, 1.0, "unnested", false),
    ] {
        assert!(fit.f_statistic().is_nan() && fit.f_p_value().is_nan());
        assert_eq!(fit.chi_squared_p_value(), None);
    }
    let saturated = quality([2, 0], 1.0, 0.0, "mean", true);
    assert!(saturated.chi_squared_p_value().unwrap().is_nan());
}

#[test]
fn an_exact_fit_is_at_the_end_of_each_tail() {
    let fit = quality([2, 5], 1.0, 0.0, "mean", true);
    assert_eq!((fit.f_statistic(), fit.f_p_value()), (f64::INFINITY, 0.0));
    assert_eq!(fit.chi_squared_p_value(), Some(1.0));
}
