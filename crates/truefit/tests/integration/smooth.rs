//! The smoothers, against least squares in exact integers and loess by its definition.

use fastrand::Rng;
use num_bigint::BigInt;
use num_traits::{Float, ToPrimitive, Zero};
use truefit::{Error, Loess, Smoother, loess, smooth};

use crate::samples::{normal, seeds};

/// Integers and an exponent such that each value is its integer times that power of two.
fn integers(values: &[f64]) -> (Vec<BigInt>, i32) {
    let parts = || values.iter().map(|value| value.integer_decode());
    let lowest = |(mantissa, exponent, _): (u64, i16, i8)| {
        (mantissa != 0).then(|| i32::from(exponent) + mantissa.trailing_zeros() as i32)
    };
    let unit = parts().filter_map(lowest).min().unwrap_or(0);
    let integer = |(mantissa, exponent, sign): (u64, i16, i8)| {
        ((BigInt::from(mantissa) << (i32::from(exponent) + 1200)) >> (unit + 1200)) * sign
    };
    (parts().map(integer).collect(), unit)
}

/// The derivative of `order` at `x[at]` of the least-squares polynomial, by Bareiss's elimination.
fn exact_fit(x: &[f64], y: &[f64], degree: usize, order: usize, at: usize) -> f64 {
    let ((x, x_unit), (y, y_unit)) = (integers(x), integers(y));
    let (mut sums, mut moments) =
        (vec![BigInt::zero(); 2 * degree + 1], vec![BigInt::zero(); degree + 1]);
    for (u, y) in x.iter().map(|value| value - &x[at]).zip(&y) {
        let mut power = BigInt::from(1);
        for (k, sum) in sums.iter_mut().enumerate() {
            if k <= degree {
                moments[k] += &power * y;
            }
            *sum += &power;
            power *= &u;
        }
    }
    // The wanted power comes last, so the last row gives its coefficient.
    let powers: Vec<usize> = (0..=degree).filter(|&k| k != order).chain([order]).collect();
    let row = |&j: &usize| {
        powers.iter().map(|k| sums[j + k].clone()).chain([moments[j].clone()]).collect()
    };
    let mut rows: Vec<Vec<BigInt>> = powers.iter().map(row).collect();
    let mut divisor = BigInt::from(1);
    for k in 0..degree {
        let pivot = rows[k].clone();
        for row in &mut rows[k + 1..] {
            for column in k + 1..degree + 2 {
                row[column] = (&row[column] * &pivot[k] - &row[k] * &pivot[column]) / &divisor;
            }
        }
        divisor = pivot[k].clone();
    }
    let (numerator, denominator) = (&rows[degree][degree + 1], &rows[degree][degree]);
    let shift = 80 + denominator.bits() as i32 - numerator.bits() as i32;
    let quotient = (numerator << shift.max(0)) / (denominator << (-shift).max(0));
    let factorial: f64 = (1..=order).map(|k| k as f64).product();
    quotient.to_f64().unwrap()
        * 2f64.powi(-80)
        * 2f64.powi(80 + y_unit - order as i32 * x_unit - shift)
        * factorial
}

/// Compares the ends and a sample of the other rows with the exact smoother. `x` is monotone.
#[track_caller]
fn check(x: &[f64], y: &[f64], window: usize, degree: usize, order: usize) {
    let found = Smoother::window(window).degree(degree).derivative(order).x(x).smooth(y).unwrap();
    assert!(found.iter().zip(y).all(|(found, y)| found.is_nan() == y.is_nan()));
    let rows: Vec<usize> = (0..y.len()).filter(|&row| !y[row].is_nan()).collect();
    let [x, y, found] =
        [x, y, &found].map(|values| rows.iter().map(|&row| values[row]).collect::<Vec<_>>());
    let (count, reach) = (rows.len(), window / 2);
    let step = ((x[count - 1] - x[0]) / count as f64).abs();
    let scale = y.iter().fold(0.0, |scale, y| y.abs().max(scale)) / step.powi(order as i32);
    let samples = if degree > 12 { 2 } else { 17 };
    let edges = [0, reach.max(1) - 1, reach, count - 1 - reach, count - reach.max(1), count - 1];
    for at in edges.into_iter().chain((1..samples).map(|k| k * count / samples)) {
        let from = |lead: usize| {
            let start = at.saturating_sub(lead).min(count - window);
            exact_fit(&x[start..][..window], &y[start..][..window], degree, order, at - start)
        };
        let expected =
            if window % 2 == 1 { from(reach) } else { from(reach).midpoint(from(reach - 1)) };
        assert!(
            (found[at] - expected).abs() <= 1e-12 * scale.max(expected.abs()),
            "window {window}, degree {degree}, order {order}, row {at}: {} is not {expected}",
            found[at]
        );
    }
}

fn noise(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

fn steps(count: usize, at: impl FnMut(f64) -> f64) -> Vec<f64> {
    (0..count).map(|k| k as f64).map(at).collect()
}

#[test]
fn a_constant_survives_a_long_window() {
    assert_eq!(smooth(&[7.0; 1000], 501, 6).unwrap(), [7.0; 1000]);
}

#[test]
fn a_missing_sample_does_not_spread() {
    for missing in [7, 1] {
        let mut y = steps(15, |k| k * k);
        y[missing] = f64::NAN;
        for (row, found) in smooth(&y, 5, 2).unwrap().into_iter().enumerate() {
            assert!(if row == missing { found.is_nan() } else { (found - y[row]).abs() < 1e-13 });
        }
    }
}

#[test]
fn derivatives_are_in_the_units_of_uneven_x() {
    let x = [0.0, 1.0, 2.0, 3.0, 7.0, 8.0, 9.0];
    let slopes = Smoother::window(5).x(&x).derivative(1).smooth(&x.map(|x| 3.0 * x));
    assert_eq!(slopes.unwrap(), [3.0; 7]);
}

#[test]
fn even_spacing_is_exact_at_any_window_and_degree() {
    let mut rng = Rng::with_seed(1);
    let shapes = [
        (1, 0),
        (2, 1),
        (5, 2),
        (12, 0),
        (12, 3),
        (31, 3),
        (31, 30),
        (45, 36),
        (101, 4),
        (200, 1),
        (500, 5),
        (501, 6),
        (1501, 14),
        (4001, 2),
    ];
    for (window, degree) in shapes {
        for order in (0..=degree.min(2)).chain((degree == 4).then_some(4)) {
            let count = window + [3000, 1, 40][order % 3];
            let x = steps(count, |k| 1.7e9 - 0.25 * k);
            check(&x, &noise(&mut rng, count), window, degree, order);
        }
    }
}

#[test]
fn uneven_spacing_and_gaps_are_exact() {
    let mut rng = Rng::with_seed(2);
    for (window, degree) in [
        (3, 0),
        (4, 1),
        (5, 2),
        (8, 3),
        (9, 8),
        (31, 3),
        (30, 4),
        (41, 5),
        (64, 6),
        (101, 7),
        (301, 2),
        (25, 13),
    ] {
        let count = 3 * window + 60;
        let spacings = [
            steps(count, |k| k + 0.9 * rng.f64()),
            steps(count, |k| 1.7e9 + 0.001 * k),
            steps(count, |k| -k - 1e6 * (k / 45.0).floor()),
            steps(count, |k| k + (k / 70.0).floor()),
            steps(count, |k| 1.03f64.powf(k)),
            steps(count, |k| k),
        ];
        for (index, x) in spacings.iter().enumerate() {
            let mut y = noise(&mut rng, count);
            for _ in 0..index % 2 * 4 {
                y[rng.usize(..count)] = f64::NAN;
            }
            check(x, &y, window, degree, 0);
            check(x, &y, window, degree, degree.min(1 + index % 2));
        }
    }
}

#[test]
fn nearly_even_spacing_is_exact() {
    let mut rng = Rng::with_seed(11);
    for (window, degree) in [(5, 3), (8, 6), (11, 6), (31, 8), (40, 5), (301, 6), (21, 14)] {
        // The further x is from zero, the more rounding moves it, until no correction will do.
        for (start, order) in
            [(0.0, 0), (7.0, 1), (900.0, 0), (-3e4, 2), (2e5, 0), (1e7, 1), (1e10, 0)]
        {
            let (x, mut y) = (steps(1500, |k| start - k * 0.003), noise(&mut rng, 1500));
            y[700] = f64::NAN;
            check(&x, &y, window, degree, order);
        }
    }
    let mut x = steps(1700, |k| k * 0.1);
    x[802] += 1e-6;
    check(&x, &noise(&mut rng, 1700), 11, 6, 0);
}

#[test]
fn too_few_distinct_x_give_the_mean_at_each() {
    let mut rng = Rng::with_seed(12);
    let (x, y) = (steps(400, |k| (k / 7.0).floor()), noise(&mut rng, 400));
    let found = Smoother::window(9).degree(2).x(&x).smooth(&y).unwrap();
    for (row, found) in found.into_iter().enumerate() {
        let start = row.saturating_sub(4).min(391);
        let tied = Vec::from_iter((start..start + 9).filter(|&other| x[other] == x[row]));
        let mean = tied.iter().map(|&row| y[row]).sum::<f64>() / tied.len() as f64;
        assert!((found - mean).abs() < 1e-15, "row {row}");
    }
}

#[test]
fn high_degrees_and_extreme_magnitudes_are_exact() {
    let mut rng = Rng::with_seed(3);
    let x = steps(44, |k| 1.7e9 + k + (k / 3.0).floor());
    for degree in [20, 30] {
        check(&x, &noise(&mut rng, 44), 41, degree, 0);
    }
    for unit in [1e-295, 1e307] {
        let y: Vec<f64> = noise(&mut rng, 44).iter().map(|y| y * unit).collect();
        check(&x, &y, 21, 3, 0);
        check(&steps(44, |k| k), &y, 21, 3, 1);
    }
}

#[test]
fn a_polynomial_of_the_smoothers_degree_comes_back() {
    let mut rng = Rng::with_seed(4);
    for trial in 0..120 {
        let degree = rng.usize(0..8);
        let window = degree + 1 + rng.usize(..[8, 80, 900][trial % 3]);
        let count = window + rng.usize(..if trial % 20 < 2 { 60_000 } else { 500 });
        let jitter = (trial % 2) as f64;
        let x = steps(count, |k| k + jitter * rng.f64() / 2.0);
        let truth = truefit::Polynomial::new(&noise(&mut rng, degree + 1)).unwrap();
        let mut y: Vec<f64> = x.iter().map(|x| truth.eval(x / count as f64)).collect();
        for _ in 0..(count - window) / 50 * (trial / 2 % 2) {
            y[rng.usize(..count)] = f64::NAN;
        }
        let found = Smoother::window(window).degree(degree).x(&x).smooth(&y).unwrap();
        for (found, y) in found.into_iter().zip(y) {
            assert!(
                if y.is_nan() { found.is_nan() } else { (found - y).abs() < 1e-13 },
                "trial {trial}"
            );
        }
    }
}

#[test]
fn an_even_window_does_not_shift_a_peak() {
    let mut y = [0.0; 11];
    y[5] = 8.0;
    let found = smooth(&y, 4, 0).unwrap();
    assert_eq!(found[2..9], [0.0, 1.0, 2.0, 2.0, 2.0, 1.0, 0.0]);
}

#[test]
fn any_axis_and_any_order_of_x_give_the_results_of_single_series() {
    let mut rng = Rng::with_seed(5);
    for shape @ [outer, length, inner] in [[3, 20, 1], [2, 40, 37], [1, 9000, 3], [1, 12, 5000]] {
        let mut y = noise(&mut rng, outer * length * inner);
        y[7 * inner] = f64::NAN;
        let mut ranks: Vec<usize> = (0..length).collect();
        for shuffled in [false, true] {
            if shuffled {
                rng.shuffle(&mut ranks);
            }
            let x: Vec<f64> = ranks.iter().map(|&rank| rank as f64).collect();
            let mut out = vec![0.0; y.len()];
            Smoother::window(7).x(&x).smooth_axis_into(&y, shape, &mut out).unwrap();
            for series in 0..outer * inner {
                let place = |row: usize| (series / inner * length + row) * inner + series % inner;
                let mut sorted = vec![0.0; length];
                (0..length).for_each(|row| sorted[ranks[row]] = y[place(row)]);
                let expected = smooth(&sorted, 7, 2).unwrap();
                for row in 0..length {
                    let (found, expected) = (out[place(row)], expected[ranks[row]]);
                    assert!(
                        (found - expected).abs() < 1e-14 || found.is_nan() && expected.is_nan()
                    );
                }
            }
        }
    }
}

#[test]
fn repeated_x_fix_values_but_not_always_derivatives() {
    let (x, y) = ([1.0, 1.0, 1.0, 2.0, 2.0], [1.0, 2.0, 6.0, 4.0, 6.0]);
    let smoother = Smoother::window(5).x(&x);
    assert_eq!(smoother.smooth(&y).unwrap(), [3.0, 3.0, 3.0, 5.0, 5.0]);
    assert_eq!(smoother.degree(1).derivative(1).smooth(&y).unwrap(), [2.0; 5]);
    assert!(smoother.derivative(1).smooth(&y).unwrap_err().to_string().contains("2 distinct x"));
}

#[test]
fn bad_calls_are_refused() {
    let mut y = [1.0; 40];
    assert!(matches!(smooth(&y, 0, 0), Err(Error::InvalidOption { option: "window", .. })));
    assert!(matches!(smooth(&y, 41, 2), Err(Error::TooFewRows { needed: 41, found: 40, .. })));
    assert!(matches!(smooth(&y, usize::MAX, 2), Err(Error::PastLimit { .. })));
    assert!(matches!(smooth(&y, 301, 101), Err(Error::PastLimit { .. })));
    assert!(matches!(
        Smoother::window(5).derivative(3).smooth(&y),
        Err(Error::InvalidOption { option: "derivative", .. })
    ));
    assert!(matches!(
        Smoother::window(5).x(&[0.0]).smooth(&y),
        Err(Error::LengthMismatch { name: "x", .. })
    ));
    for fraction in [0.0, 1.5, f64::NAN] {
        assert!(matches!(
            loess(&y, &y, fraction),
            Err(Error::InvalidOption { option: "fraction", .. })
        ));
    }
    assert!(Loess::default().degree(3).smooth(&y, &y).is_err());

    let mut out = [0.0; 40];
    y[..18].fill(f64::NAN);
    Smoother::window(5).smooth_axis_into(&y, [2, 20, 1], &mut out).unwrap();
    assert!(out[..20].iter().all(|value| value.is_nan()) && out[20..] == [1.0; 20]);
    y[33] = f64::INFINITY;
    let infinite = Err(Error::Infinite { name: "y", row: 33 });
    assert_eq!(Smoother::window(5).smooth_axis_into(&y, [1, 20, 2], &mut out), infinite);
    assert_eq!(Loess::default().smooth_into(&[0.0; 40], &y, &mut out), infinite);
    assert_eq!(
        Smoother::window(5).x(&y).smooth(&[0.0; 40]),
        Err(Error::Infinite { name: "x", row: 33 })
    );
}

/// Loess as it is defined, with each fit a sum of projections on orthogonalised powers.
fn plain_loess(x: &[f64], y: &[f64], fraction: f64, degree: usize, iterations: usize) -> Vec<f64> {
    let count = x.len();
    let radius = |at: &f64| {
        let mut distances: Vec<f64> = x.iter().map(|x| (x - at).abs()).collect();
        *distances.select_nth_unstable_by((fraction * count as f64) as usize - 1, f64::total_cmp).1
    };
    let radii: Vec<f64> = x.iter().map(radius).collect();
    let (mut robustness, mut fitted) = (vec![1.0; count], vec![0.0; count]);
    for _ in 0..=iterations {
        for row in 0..count {
            let near = (0..count).filter(|&j| (x[j] - x[row]).abs() < radii[row]);
            // Each neighbour's u, weight and y, and its last two orthogonal polynomials.
            let point = |j: usize| {
                let u = (x[j] - x[row]) / radii[row];
                [u, robustness[j] * (1.0 - u.abs().powi(3)).powi(3), y[j], 1.0, 0.0]
            };
            let mut points: Vec<[f64; 5]> =
                near.map(point).filter(|[_, w, ..]| *w > 1e-12).collect();
            let terms = if points.len() < 2 { 0 } else { points.len().min(degree + 1) };
            // A weightless point carries the polynomials' values at this row.
            points.push([0.0, 0.0, 0.0, 1.0, 0.0]);
            let mut last_norm = 1.0;
            fitted[row] = if terms == 0 { y[row] } else { 0.0 };
            for _ in 0..terms {
                let (mut norm, mut mean, mut projection) = (0.0, 0.0, 0.0);
                for &[u, w, y, p, _] in &points {
                    (norm, mean, projection) =
                        (norm + w * p * p, mean + w * p * p * u, projection + w * p * y);
                }
                fitted[row] += projection / norm * points[points.len() - 1][3];
                for [u, _, _, p, before] in &mut points {
                    (*p, *before) = ((*u - mean / norm) * *p - norm / last_norm * *before, *p);
                }
                last_norm = norm;
            }
        }
        let mut sizes: Vec<f64> =
            y.iter().zip(&fitted).map(|(y, fitted)| (y - fitted).abs()).collect();
        robustness.clone_from(&sizes);
        sizes.sort_by(f64::total_cmp);
        let cutoff = 3.0 * (sizes[count / 2] + sizes[(count - 1) / 2]);
        robustness
            .iter_mut()
            .for_each(|size| *size = (1.0 - (*size / cutoff).min(1.0).powi(2)).powi(2));
    }
    fitted
}

fn largest_difference(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

#[test]
fn loess_follows_its_definition_on_small_inputs() {
    let mut rng = Rng::with_seed(6);
    for trial in 0..18 {
        let count = 60 + 7 * trial;
        let mut x = noise(&mut rng, count);
        if trial % 2 == 1 {
            x.iter_mut().for_each(|x| *x = 1.7e9 + (*x * 30.0).round());
        }
        let y: Vec<f64> = x.iter().map(|x| (x * 3.0).sin() + rng.f64().powi(9) * 5.0).collect();
        let (fraction, degree, iterations) = ([0.25, 0.5, 1.0][trial / 6], trial % 3, trial % 4);
        let found =
            Loess::fraction(fraction).degree(degree).iterations(iterations).smooth(&x, &y).unwrap();
        let expected = plain_loess(&x, &y, fraction, degree, iterations);
        assert!(largest_difference(&found, &expected) < 1e-11, "trial {trial}");
    }
}

/// Compares loess with its definition, and returns the error over the residual deviation.
fn loess_error(x: &[f64], y: &[f64], fraction: f64, degree: usize, iterations: usize) -> f64 {
    let loess = Loess::fraction(fraction).degree(degree).iterations(iterations);
    let expected = plain_loess(x, y, fraction, degree, iterations);
    let rss: f64 = y.iter().zip(&expected).map(|(y, fit)| (y - fit).powi(2)).sum();
    largest_difference(&loess.smooth(x, y).unwrap(), &expected) / (rss / x.len() as f64).sqrt()
}

#[test]
fn narrow_loess_on_a_large_input_follows_its_definition() {
    let mut rng = Rng::with_seed(7);
    for (trial, amplitude) in [1.0, 0.01, 0.0, 0.003, 0.001, 0.1].into_iter().enumerate() {
        let spread = |x: f64| [x, x.powi(3), x + x.signum()][trial / 2];
        let x: Vec<f64> = noise(&mut rng, 2100).into_iter().map(spread).collect();
        let y: Vec<f64> = x.iter().map(|x| (3.0 * x).sin() + amplitude * rng.f64()).collect();
        let (fraction, degree) = ([0.125, 0.0625][trial % 2], [0, 2, 1, 1, 2, 1][trial]);
        assert!(loess_error(&x, &y, fraction, degree, 3) < 1e-3, "trial {trial}");
    }
}

#[test]
fn wide_loess_stays_within_a_hundredth_of_the_residual_deviation() {
    for (trial, mut rng) in seeds(3).enumerate() {
        let spread = |rng: &mut Rng| match trial % 3 {
            0 => rng.f64(),
            1 => normal(rng).exp() / 20.0,
            _ => (f64::from(rng.u8(..12)) + 0.1 * normal(rng)) / 12.0,
        };
        let x: Vec<f64> = (0..4096).map(|_| spread(&mut rng)).collect();
        // With little noise, whole stretches lose their weight at the step or at the peak.
        let amplitude = [0.3, 1e-4][trial / 3 % 2];
        let shape = rng.usize(..3);
        let curve = |x: f64| [(6.0 * x).sin(), (-(20.0 * x - 6.0).powi(2)).exp(), x.round()][shape];
        let y: Vec<f64> = x.iter().map(|&x| curve(x) + amplitude * normal(&mut rng)).collect();
        let error = loess_error(&x, &y, 0.375, rng.usize(..3), 3);
        assert!(error < 0.01, "trial {trial}: {error}");
    }
}

#[test]
fn loess_whose_passes_magnify_errors_stays_within_a_hundredth_too() {
    let even = steps(4096, |k| (k + 0.5) / 4096.0);
    let skewed: Vec<f64> = even.iter().map(|u| u / (1.02 - u) / 50.0).collect();
    let check = |x: &[f64], curve: fn(f64) -> f64, amplitude: f64, degree| {
        let noise = |k: usize| (k * k * 7919 % 1009) as f64 / 1009.0 - 0.5;
        let y: Vec<f64> = (0..x.len()).map(|k| curve(x[k]) + amplitude * noise(k)).collect();
        let error = loess_error(x, &y, 0.375, degree, 3);
        assert!(error < 0.01, "{error}");
    };
    check(&skewed, |x| (-(20.0 * x - 1.0).powi(2)).exp(), 1e-4, 1);
    check(&skewed, |x| (18.0 * x).sin(), 0.01, 2);
    check(&even, |x| (x - 0.05).abs(), 1e-4, 2);
}

#[test]
fn loess_returns_a_polynomial_of_its_degree_and_skips_missing_rows() {
    for (degree, count) in [(0, 50), (1, 50), (2, 50), (0, 30_000), (1, 30_000), (2, 30_000)] {
        let x = steps(count, |k| -k / count as f64);
        let mut y: Vec<f64> = x.iter().map(|x| 3.0 * (x + 0.3).powi(degree as i32)).collect();
        let whole = y.clone();
        y[9] = f64::NAN;
        let mut found = Loess::fraction(0.3).degree(degree).smooth(&x, &y).unwrap();
        assert!(std::mem::replace(&mut found[9], whole[9]).is_nan());
        assert!(largest_difference(&found, &whole) < 1e-12);
    }
}

#[test]
fn loess_averages_ties_that_fill_a_neighbourhood() {
    let found = Loess::fraction(0.3)
        .iterations(0)
        .smooth(&[1.0, 2.0, 1.0, 2.0, 1.0, 2.0], &[1.0, 5.0, 2.0, 5.0, 6.0, 8.0]);
    assert_eq!(found.unwrap(), [3.0, 6.0, 3.0, 6.0, 3.0, 6.0]);
    assert_eq!(loess(&[1.0], &[4.0], 0.5).unwrap(), [4.0]);
}

#[test]
fn loess_puts_no_kink_in_a_narrow_peak() {
    let x = Vec::from_iter((0..120).map(f64::from));
    let y = Vec::from_iter(
        x.iter()
            .map(|x| 20.0 + 10.0 * (-((x - 60.0) / 8.0).powi(2)).exp() + 0.02 * (7.0 * x).sin()),
    );
    let sharpest =
        |y: &[f64]| y.array_windows().map(|[a, b, c]| (a - 2.0 * b + c).abs()).fold(0.0, f64::max);
    assert!(sharpest(&loess(&x, &y, 0.15).unwrap()) < sharpest(&y));
}
