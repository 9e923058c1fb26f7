//! Interpolation, against its defining properties.

use fastrand::Rng;
use truefit::Interpolation::{Cubic, Linear, Pchip, Polynomial};
use truefit::{Error, Interpolation, interpolate};

fn knots(rng: &mut Rng, count: usize) -> (Vec<f64>, Vec<f64>) {
    let x = (0..count).map(|k| k as f64 + 0.9 * rng.f64()).collect();
    (x, (0..count).map(|_| rng.f64() - 0.5).collect())
}

fn grid([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    (0..=count).map(|k| (low + (high - low) * k as f64 / count as f64).min(high)).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn every_method_passes_through_its_knots_in_any_order() {
    let mut rng = Rng::with_seed(1);
    for count in 2..40 {
        let (x, y) = knots(&mut rng, count);
        let mut rows: Vec<usize> = (0..count).chain([0, count / 2]).collect();
        rng.shuffle(&mut rows);
        let (offset, unit) = [(0.0, 1.0), (1.7e9, 1.0), (0.0, -1e-150), (0.0, 1e150)][count % 4];
        let x: Vec<f64> = rows.iter().map(|&row| offset + unit * x[row]).collect();
        let y: Vec<f64> = rows.iter().map(|&row| y[row]).collect();
        for method in Interpolation::ALL {
            let curve = interpolate(&x, &y, method).unwrap();
            assert_eq!(curve.knots().0.len(), count);
            assert_eq!(curve.eval_many(&x).unwrap(), y, "{method} on {count}");
        }
    }
}

#[test]
fn polynomials_and_their_derivatives_are_reproduced() {
    let mut rng = Rng::with_seed(2);
    let cases = [
        (Linear, 1, 9),
        (Pchip, 1, 9),
        (Cubic, 1, 2),
        (Cubic, 2, 3),
        (Cubic, 3, 4),
        (Cubic, 3, 5),
        (Cubic, 3, 12),
        (Polynomial, 6, 7),
    ];
    for (method, degree, count) in cases {
        let terms: Vec<f64> = (0..=degree).map(|_| f64::from(rng.i32(1..9))).collect();
        let truth = truefit::Polynomial::new(&terms).unwrap();
        let x: Vec<f64> =
            (0..count).map(|k| f64::from(4 * k + rng.i32(0..3) - 16) / 16.0).collect();
        let curve =
            interpolate(&x, &truth.eval_many(&x).unwrap(), method).unwrap().extrapolate(true);
        let at = grid([-1.5, 2.5], 100);
        for order in 0..degree + 3 {
            let found = curve.derivative(order).eval_many(&at).unwrap();
            let truth = truth.derivative(order).unwrap();
            for (&x, found) in at.iter().zip(found) {
                assert_near(found, truth.eval(x), 1e-11 * (1.0 + truth.eval(x).abs()));
            }
        }
    }
}

#[test]
fn the_spline_is_smooth_and_not_a_knot() {
    let mut rng = Rng::with_seed(3);
    for count in 4..20 {
        let (x, y) = knots(&mut rng, count);
        let spline = interpolate(&x, &y, Cubic).unwrap();
        for (knot, &at) in (1..).zip(&x[1..count - 1]) {
            let highest = if knot == 1 || knot == count - 2 { 3 } else { 2 };
            for curve in (0..=highest).map(|order| spline.derivative(order)) {
                assert_near(curve.eval(at.next_down()), curve.eval(at), 1e-10);
            }
        }
    }
}

#[test]
fn pchip_keeps_monotone_data_monotone() {
    let mut rng = Rng::with_seed(4);
    for count in 2..60 {
        let (x, _) = knots(&mut rng, count);
        let (sign, mut level) = (if count % 2 == 0 { 1.0 } else { -1.0 }, 0.0);
        let mut rise = |_| {
            level += [0.0, 1e-3, 1.0, 100.0][rng.usize(..4)] * (0.5 + rng.f64());
            sign * level
        };
        let y: Vec<f64> = (0..count).map(&mut rise).collect();
        let curve = interpolate(&x, &y, Pchip).unwrap();
        let values = curve.eval_many(&grid(curve.domain(), 2000)).unwrap();
        assert!(values.windows(2).all(|pair| sign * pair[0] <= sign * pair[1]));
    }
}

#[test]
fn pchip_slopes_are_weighted_harmonic_means() {
    // Secants 1, 2 and -1 on widths 1, 2 and 1.
    let x = [0.0, 1.0, 3.0, 4.0];
    let slope = interpolate(&x, &[0.0, 1.0, 5.0, 4.0], Pchip).unwrap().derivative(1);
    for (x, expected) in x.into_iter().zip([2.0 / 3.0, 9.0 / 7.0, 0.0, -2.0]) {
        assert_near(slope.eval(x), expected, 1e-15);
    }
}

#[test]
fn a_polynomial_on_many_chebyshev_knots_converges() {
    let x: Vec<f64> =
        (0..1000).map(|k| (std::f64::consts::PI * f64::from(k) / 999.0).cos()).collect();
    let runge = |x: f64| 1.0 / (1.0 + 25.0 * x * x);
    let curve =
        interpolate(&x, &x.iter().map(|&x| runge(x)).collect::<Vec<_>>(), Polynomial).unwrap();
    for x in grid([-1.0, 1.0], 37) {
        assert_near(curve.eval(x), runge(x), 1e-15);
        assert_near(curve.derivative(1).eval(x), -50.0 * x * runge(x).powi(2), 1e-11);
    }
}

#[test]
fn a_value_does_not_depend_on_the_other_queries() {
    let mut rng = Rng::with_seed(5);
    for (count, queries) in [(2, 700), (30, 5000), (900, 3000), (5000, 1500), (2000, 100_000)] {
        let (x, y) = knots(&mut rng, count);
        let mut at = grid([-2.0, count as f64 + 2.0], queries);
        at.extend(&x);
        at.sort_by(f64::total_cmp);
        for shuffled in [false, true] {
            if shuffled {
                at.extend([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
                rng.shuffle(&mut at);
            }
            for (method, order, outside) in [
                (Linear, 0, false),
                (Linear, 1, true),
                (Cubic, 0, true),
                (Cubic, 3, false),
                (Pchip, 0, true),
            ] {
                let curve =
                    interpolate(&x, &y, method).unwrap().derivative(order).extrapolate(outside);
                for (&at, found) in at.iter().zip(curve.eval_many(&at).unwrap()) {
                    let defined =
                        if outside { at.is_finite() } else { (x[0]..=x[count - 1]).contains(&at) };
                    assert_eq!(found.is_nan(), !defined);
                    assert_eq!(found.to_bits(), curve.eval(at).to_bits());
                }
            }
        }
    }
}

#[test]
fn bad_knots_are_refused_and_missing_ones_skipped() {
    let error = |x: &[f64], y: &[f64]| interpolate(x, y, Linear).unwrap_err();
    let conflict = error(&[3.0, f64::NAN, 1.0, 2.0, 1.0], &[0.0, 0.0, 5.0, 0.0, 6.0]);
    assert_eq!(conflict, Error::ConflictingKnots { x: 1.0, rows: [2, 4] });
    assert!(matches!(
        error(&[0.0, 1.0, -0.0], &[0.0, 1.0, 2.0]),
        Error::ConflictingKnots { rows: [0, 2], .. }
    ));
    assert_eq!(error(&[0.0, 1.0], &[0.0, f64::INFINITY]), Error::Infinite { name: "y", row: 1 });
    assert_eq!(error(&[], &[]), Error::NoRows { skipped: 0 });
    assert!(matches!(error(&[1.0, 1.0], &[2.0, 2.0]), Error::TooFewRows { found: 1, .. }));
    assert!(matches!(error(&[1.0], &[2.0, 2.0]), Error::LengthMismatch { .. }));
    assert!(matches!(error(&[0.0, 1e-200], &[0.0, 1e200]), Error::OutOfRange { .. }));
    assert!(matches!(error(&[0.0, 1e200], &[0.0, 1e-200]), Error::OutOfRange { .. }));
    let many = grid([0.0, 1.0], 1000);
    assert!(matches!(
        interpolate(&many, &many, Polynomial),
        Err(Error::PastLimit { limit: 1000, .. })
    ));

    let curve = interpolate(&[0.0, 1.0, 2.0], &[0.0, f64::NAN, 4.0], Linear).unwrap();
    assert_eq!((curve.eval(1.0), curve.skipped()), (2.0, 1));
    assert_eq!("PCHIP".parse(), Ok(Pchip));
    assert!("nearest".parse::<Interpolation>().is_err());
}
