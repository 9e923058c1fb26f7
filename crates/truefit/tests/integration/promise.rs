//! The promise of accuracy, against the exact oracle.

use truefit::{Fitter, Precision, Weighting, fit};

use crate::oracle::Problem;
use crate::samples::*;

#[test]
fn small_fits_are_exactly_rounded() {
    for mut rng in seeds(1200) {
        small(&mut rng, 7).check();
    }
}

#[test]
fn weighted_fits_are_exactly_rounded() {
    for mut rng in seeds(500) {
        let problem = small(&mut rng, 5);
        with_weights(&mut rng, problem).check();
    }
}

#[test]
fn extreme_scales_are_exactly_rounded_or_refused() {
    for mut rng in seeds(600) {
        let problem = small(&mut rng, 3);
        let problem = if rng.u8(..4) == 0 { with_weights(&mut rng, problem) } else { problem };
        with_extreme_scales(&mut rng, problem).check();
    }
}

#[test]
fn values_on_the_edges_of_the_arithmetic_are_exactly_rounded_or_refused() {
    for mut rng in seeds(500) {
        let (degree, n) = (rng.usize(..=3), rng.usize(1..12));
        let problem = Problem::new(&edgy(&mut rng, n), &edgy(&mut rng, n), degree);
        match rng.u8(..6) {
            0 => with_weights(&mut rng, problem),
            1 => Problem { ridge: 10f64.powi(rng.i32(-30..30)), ..problem },
            2 => Problem { powers: Some(vec![degree]), ..problem },
            _ => problem,
        }
        .check();
    }
}

#[test]
fn constrained_fits_are_exactly_rounded() {
    for mut rng in seeds(600) {
        let problem = small(&mut rng, 5);
        let problem = if rng.u8(..4) == 0 { with_weights(&mut rng, problem) } else { problem };
        with_constraints(&mut rng, problem).check();
    }
}

#[test]
fn constraints_are_exactly_rounded_in_any_units() {
    for mut rng in seeds(300) {
        let problem = small(&mut rng, 3);
        let mut problem = Problem { ridge: 0.0, ..with_constraints(&mut rng, problem) };
        // Around the range in which double-doubles are tried, and with pins far from the data's scale.
        let [x_unit, y_unit] = [70, 200].map(|bits| 2f64.powi(rng.i32(-bits..bits)));
        problem.x.iter_mut().for_each(|x| *x *= x_unit);
        problem.y.iter_mut().for_each(|y| *y *= y_unit);
        if rng.bool() {
            problem.through.iter_mut().for_each(|(x, y)| (*x, *y) = (*x * x_unit, *y * y_unit));
        }
        problem.check();
    }
}

#[test]
fn high_degrees_are_exactly_rounded() {
    for mut rng in seeds(12) {
        let degree = rng.usize(8..=18);
        let n = degree + rng.usize(1..40);
        plain(&mut rng, n, degree).check();
    }
}

#[test]
fn lengths_around_a_block_are_exactly_rounded() {
    for (mut rng, n) in seeds(10).zip([8191, 8192, 8193, 16_385, 25_000].into_iter().cycle()) {
        let degree = rng.usize(1..=5);
        let problem = plain(&mut rng, n, degree);
        if rng.bool() { with_weights(&mut rng, problem) } else { problem }.check();
    }
}

#[test]
fn weights_may_span_the_doubles() {
    let x = even(6, 0.0, 5.0);
    let y = [1.0, 2.5, 2.0, 4.5, 7.0, 6.0];
    let weights = vec![1e300, 5e-324, 1.0, 1e-300, 1e-150, 1e-310];
    for weighting in [Weighting::Relative, Weighting::Sigma, Weighting::Root] {
        Problem { weights: weights.clone(), weighting, ..Problem::new(&x, &y, 2) }.check().unwrap();
    }
}

#[test]
fn a_ridge_far_from_the_scale_of_the_data_keeps_its_statistics() {
    let y = [7.0, 7.0000004, 7.0000005, 23.0, 7.0000025, 7.0000003];
    for x in [[0.54, 0.6, 0.605, 1e6, 0.9, 0.59], [0.0; 6]] {
        for ridge in [1e-200, 1e-30, 1e11, 1e200] {
            Problem { ridge, ..Problem::new(&x, &y, 5) }.check().unwrap();
        }
    }
    Problem { ridge: 1.0, ..Problem::new(&[2.0], &[3.0], 2) }.check().unwrap();
}

#[test]
fn each_tier_is_reached() {
    let y = [0.3, 1.1, 0.7, 1.9, 2.2, 0.1, 0.9];
    let with_outlier = |far: f64, degree| {
        Problem::new(&[0.1, 0.2, 0.3, 0.5, 0.7, 0.9, far], &y, degree).check().unwrap().precision()
    };
    assert_eq!(with_outlier(1.0, 4), Precision::Double);
    assert_eq!(with_outlier(1e8, 4), Precision::Wide(288));
    assert_eq!(with_outlier(1e16, 4), Precision::Wide(460));
    assert_eq!(with_outlier(1e30, 4), Precision::Wide(920));
    assert_eq!(with_outlier(1e70, 4), Precision::Exact);
    let x = even(30_000, 0.0, 1.0);
    let rough: Vec<f64> = x.iter().map(|x| (x * 1e4).sin()).collect();
    assert_eq!(fit(&x, &rough, 30).unwrap().precision(), Precision::Double);
    let faint: Vec<f64> = x.iter().zip(&rough).map(|(x, noise)| x + 1e-11 * noise).collect();
    assert_eq!(fit(&x, &faint, 14).unwrap().precision(), Precision::Wide(144));
    assert_eq!(fit(&x, &faint, 30).unwrap().precision(), Precision::Wide(192));
}

#[test]
fn a_value_on_a_breakpoint_is_settled_by_rationals() {
    // The mean is 1/2 + 2^-54 + 2^-74: half an ulp and half a step of the finer grid above 1/2.
    let y = [1.0, 2f64.powi(-53) + 2f64.powi(-73)];
    let plain = Problem::new(&[0.0, 1.0], &y, 0);
    let with_sigma =
        Problem { weights: vec![0.3; 2], weighting: Weighting::Sigma, ..plain.clone() };
    for problem in [plain, with_sigma] {
        let fit = problem.check().unwrap();
        assert_eq!((fit.coefficients(), fit.precision()), (&[0.5][..], Precision::Rational));
    }
}

#[test]
fn a_value_just_below_the_normal_doubles_is_rounded_once() {
    // The mean is two thirds of a step below the least normal double.
    let (least, below) = (f64::MIN_POSITIVE, f64::MIN_POSITIVE.next_down());
    assert_eq!(fit(&[0.0, 1.0, 2.0], &[least, below, below], 0).unwrap().coefficients(), [below]);
}

#[test]
fn ordinary_ties_go_to_even_without_escalating() {
    for (y, mean) in [
        ([1.0, 1f64.next_up()], 1.0),
        ([1f64.next_up(), 1f64.next_up().next_up()], 1.0 + 2.0 * f64::EPSILON),
    ] {
        let fit = fit(&[0.0, 1.0], &y, 0).unwrap();
        assert_eq!((fit.coefficients(), fit.precision()), (&[mean][..], Precision::Double));
    }
}

#[test]
fn a_singular_system_is_proved_so() {
    let even_powers = Fitter::auto().powers(&[0, 2]);
    assert_eq!(
        even_powers.fit(&[-1.0, 1.0, 1.0], &[1.0, 2.0, 3.0]).unwrap_err(),
        truefit::Error::Singular
    );
}

#[test]
fn the_curve_is_right_to_rounding_on_the_data() {
    use crate::oracle::{dot, exact, powers_of};
    for mut rng in seeds(200) {
        let problem = small(&mut rng, 7);
        let problem = if rng.u8(..4) == 0 { with_constraints(&mut rng, problem) } else { problem };
        let (Ok(fit), Some(answer)) = (problem.fit(), problem.answer()) else {
            continue;
        };
        let size = problem.y.iter().fold(0.0, |most: f64, y| most.max(y.abs()));
        for &x in problem.x.iter().take(12) {
            let truth = dot(&answer.coefficients, &powers_of(x, problem.degree + 1));
            let error = (&exact(fit.polynomial().eval(x)) - &truth).value().abs();
            // Only constraints can take the curve far beyond the data.
            let size =
                if problem.through.is_empty() { size } else { size.max(truth.value().abs()) };
            assert!(error <= 4.0 * f64::EPSILON * size, "off by {error:e} at {x} in {problem:?}");
        }
    }
}

#[test]
fn a_constrained_curve_that_is_huge_at_a_far_x_is_right_at_the_others() {
    let (x, y) = ([0.25, 0.5, 0.75, 1e5], [4.0, 4.0, 4.0, 5.0]);
    // These leave one curve, (32·x - x^6) / 31, whose coefficients no double holds.
    let through = [(1.0, 1.0), (2.0, 0.0)];
    let fit = Fitter::degree(6).powers(&[1, 6]).through(&through).fit(&x, &y).unwrap();
    assert_eq!(fit.polynomial().eval(0.5), (16.0 - 1.0 / 64.0) / 31.0);
}

#[test]
fn the_highest_degree_is_fitted() {
    // Chebyshev's T_100 has small values and integer coefficients, the last of them 2^99.
    let x: Vec<f64> =
        (0..300).map(|i| (std::f64::consts::PI * f64::from(i) / 299.0).cos()).collect();
    let y: Vec<f64> = x.iter().map(|x| (100.0 * x.acos()).cos()).collect();
    let fit = fit(&x, &y, truefit::MAX_DEGREE).unwrap();
    assert!((fit.coefficients()[100] / 2f64.powi(99) - 1.0).abs() < 1e-13);
    assert!((fit.polynomial().eval(0.3) - (100.0 * 0.3f64.acos()).cos()).abs() < 1e-12);
}
