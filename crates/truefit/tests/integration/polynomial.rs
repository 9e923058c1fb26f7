//! Evaluation, calculus and roots, against rational arithmetic.

use fastrand::Rng;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use truefit::{Complex, Error, Polynomial};

const EVERYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

fn rational(value: f64) -> BigRational {
    BigRational::from_float(value).unwrap()
}

fn rationals(values: &[f64]) -> Vec<BigRational> {
    values.iter().copied().map(rational).collect()
}

fn exact_value(terms: &[BigRational], x: f64) -> BigRational {
    let x = rational(x);
    terms.iter().rev().fold(BigRational::zero(), |sum, term| sum * &x + term)
}

fn doubles(values: &[BigRational]) -> Vec<f64> {
    values.iter().map(|value| value.to_f64().unwrap()).collect()
}

#[track_caller]
fn assert_within_ulps(found: f64, expected: f64, ulps: f64) {
    let allowed = ulps * f64::EPSILON * expected.abs();
    assert!((found - expected).abs() <= allowed, "{found:e} is not {expected:e}");
}

fn polynomial(coefficients: &[f64]) -> Polynomial {
    Polynomial::new(coefficients).unwrap()
}

fn random_polynomial(random: &mut Rng, degree: usize) -> Polynomial {
    let coefficient = |_| (random.f64() - 0.5) * 2f64.powi(random.i32(-4..4));
    polynomial(&(0..=degree).map(coefficient).collect::<Vec<_>>())
}

/// The monic polynomial with these roots, its coefficients rounded.
fn with_roots(roots: &[f64]) -> Polynomial {
    let mut terms = vec![rational(1.0)];
    for &root in roots {
        terms.insert(0, BigRational::zero());
        for k in 0..terms.len() - 1 {
            terms[k] = &terms[k] - &terms[k + 1] * rational(root);
        }
    }
    polynomial(&doubles(&terms))
}

/// The fit of `curve(k)` at `x = start + step * k`, for k from 0 to `last`.
pub fn fitted(
    start: f64,
    step: f64,
    last: u32,
    degree: usize,
    curve: impl FnMut(f64) -> f64,
) -> Polynomial {
    let k = || (0..=last).map(f64::from);
    let x: Vec<f64> = k().map(|k| start + step * k).collect();
    let y: Vec<f64> = k().map(curve).collect();
    truefit::fit(&x, &y, degree).unwrap().polynomial().clone()
}

fn real_roots(curve: &Polynomial) -> Vec<f64> {
    let roots = curve.roots().unwrap();
    roots.iter().filter(|root| root.im == 0.0).map(|root| root.re).collect()
}

/// Asserts that the curve crosses `y` within two doubles of `x`.
#[track_caller]
fn assert_crosses(curve: &Polynomial, y: f64, x: f64) {
    let terms = rationals(curve.coefficients());
    let excess = |x: f64| exact_value(&terms, x) - rational(y);
    let product = excess(x.next_down().next_down()) * excess(x.next_up().next_up());
    assert!(!product.is_positive(), "{curve} is not {y} at {x}");
}

#[test]
fn values_are_right_to_the_last_bit_singly_and_in_bulk() {
    let mut random = Rng::with_seed(1);
    let cancelling = with_roots(&[1.0, 1.1, 1.2, 1.3, 1.4, 1.5]);
    let curves = (0..12).map(|degree| random_polynomial(&mut random, degree));
    for (index, curve) in curves.collect::<Vec<_>>().iter().chain([&cancelling]).enumerate() {
        let terms = rationals(curve.coefficients());
        let x: Vec<f64> = (0..5 + 3 * index).map(|_| 4.0 * random.f64() - 2.0).collect();
        let mut bulk = vec![0.0; x.len()];
        curve.eval_into(&x, &mut bulk).unwrap();
        for (&x, value) in x.iter().zip(bulk) {
            assert_eq!(value, exact_value(&terms, x).to_f64().unwrap());
            assert_eq!(value, curve.eval(x));
        }
    }
}

#[test]
fn values_survive_overflow_on_the_way_and_keep_nan() {
    let curve = polynomial(&[1.0, -f64::MAX, -f64::MAX]);
    assert_eq!(curve.eval(0.5), -0.75 * f64::MAX);
    assert_eq!(curve.eval(f64::NEG_INFINITY), f64::NEG_INFINITY);
    assert!(polynomial(&[3.0]).eval_many(&[f64::NAN]).unwrap()[0].is_nan());
    let mismatch = curve.eval_into(&[1.0], &mut []);
    assert!(matches!(mismatch, Err(Error::LengthMismatch { .. })));
}

#[test]
fn calculus_agrees_with_rationals() {
    let mut random = Rng::with_seed(2);
    for degree in 0..10 {
        let curve = random_polynomial(&mut random, degree);
        let terms = rationals(curve.coefficients());
        let (from, to) = (random.f64() - 2.0, 3.0 * random.f64());
        let mut lowered = terms.clone();
        for order in 0..degree + 3 {
            let derivative = curve.derivative(order).unwrap();
            assert_eq!(derivative.coefficients(), doubles(&lowered));
            assert_eq!(Some(derivative.eval(to)), exact_value(&lowered, to).to_f64());
            lowered = (1..lowered.len()).map(|k| &lowered[k] * rational(k as f64)).collect();
            lowered.resize(lowered.len().max(1), BigRational::zero());
        }
        let mut raised = vec![BigRational::zero()];
        raised.extend(terms.iter().zip(1..).map(|(term, k)| term / rational(f64::from(k))));
        let integral = curve.integral().unwrap();
        assert_eq!(integral.coefficients(), doubles(&raised));
        assert_eq!(Some(integral.eval(to)), exact_value(&raised, to).to_f64());
        let area = exact_value(&raised, to) - exact_value(&raised, from);
        assert_eq!(Some(curve.integrate(from, to)), area.to_f64());
    }
}

#[test]
fn calculus_keeps_its_digits_far_from_zero() {
    let cubic = fitted(1.75e9, 60.0, 10, 3, |k| (k - 5.0).powi(3));
    assert_within_ulps(cubic.derivative(1).unwrap().eval(1.75e9), 75.0 / 60.0, 1.0);
    assert_within_ulps(cubic.integrate(1.75e9, 1.75e9 + 300.0), -60.0 * 625.0 / 4.0, 1.0);
}

#[test]
fn roots_leave_an_exact_newton_step_of_an_ulp_or_two() {
    let mut random = Rng::with_seed(3);
    let mut curves: Vec<_> = (1..14).map(|degree| random_polynomial(&mut random, degree)).collect();
    curves.push(with_roots(&(1..=20).map(f64::from).collect::<Vec<_>>()));
    curves.push(with_roots(&[0.1; 5]));
    curves.push(with_roots(&[1e-100, -1e-30, 1.0, 1e40, 1e150]));
    curves.push(polynomial(&[-2.0, 1.0, 3.0, 1e-200]));
    for curve in curves {
        let roots = curve.roots().unwrap();
        assert_eq!(roots.len(), curve.degree());
        assert!(roots.is_sorted_by(|a, b| (a.re, a.im) < (b.re, b.im)), "{roots:?}");
        for root in &roots {
            assert!(roots.contains(&Complex { re: root.re, im: -root.im }));
            let (re, im) = (rational(root.re), rational(root.im));
            let [mut a, mut b, mut c, mut d] = [0.0; 4].map(rational);
            for term in rationals(curve.coefficients()).iter().rev() {
                (c, d) = (&c * &re - &d * &im + &a, &c * &im + &d * &re + &b);
                (a, b) = (&a * &re - &b * &im + term, &a * &im + &b * &re);
            }
            let allowed = rational(2.0 * f64::EPSILON * root.re.hypot(root.im));
            let within = &a * &a + &b * &b <= (&c * &c + &d * &d) * &allowed * &allowed;
            assert!(within, "{root} in {curve}");
        }
    }
}

#[test]
fn roots_of_unity_at_degree_100() {
    let mut coefficients = [0.0; 101];
    (coefficients[0], coefficients[100]) = (-1.0, 1.0);
    let roots = polynomial(&coefficients).roots().unwrap();
    for k in -50..50 {
        let (im, re) = (std::f64::consts::PI * f64::from(k) / 50.0).sin_cos();
        assert!(roots.iter().any(|root| (root.re - re).hypot(root.im - im) < 1e-15));
    }
}

#[test]
fn multiple_roots_are_exact() {
    for roots in [
        &[1.0; 40][..],
        &[-2.0, -2.0, 0.0, 0.0, 0.5, 0.5, 0.5, 3.0],
        &[1.0, 1.0, 1.0, 1.0 + 1.0 / 65536.0, 1.0 + 1.0 / 65536.0],
        &[1.0, 1.0 + 16.0 * f64::EPSILON],
    ] {
        assert_eq!(real_roots(&with_roots(roots)), roots);
    }
    let pairs = polynomial(&[1.0, 0.0, 3.0, 0.0, 3.0, 0.0, 1.0]).roots().unwrap();
    assert_eq!(pairs, [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0].map(|im| Complex { re: 0.0, im }));
    for root in real_roots(&polynomial(&[4.0, 0.0, -4.0, 0.0, 1.0])) {
        assert_eq!(root.abs(), std::f64::consts::SQRT_2);
    }
}

#[test]
fn zero_leading_coefficients_are_dropped() {
    assert_eq!(real_roots(&polynomial(&[-6.0, 2.0, 0.0, 0.0])), [3.0]);
    assert_eq!(polynomial(&[5.0, 0.0]).roots(), Ok(vec![]));
    assert_eq!(polynomial(&[0.0]).roots(), Ok(vec![]));
    assert_eq!(real_roots(&fitted(1.0, 1.0, 8, 3, |k| (k + 1.0).powi(2))), [0.0, 0.0]);
    let beyond = polynomial(&[1e300, 1e-300]).roots();
    assert!(matches!(beyond, Err(Error::OutOfRange { .. })));
}

#[test]
fn fits_far_from_zero_keep_their_roots() {
    let at = |k: f64| 1.75e9 + 60.0 * k;
    for roots in [[1.0, 4.5, 9.0], [5.0; 3], [3.0; 3], [2.0, 2.0, 7.0], [0.0, 0.0, 10.0]] {
        let curve = fitted(1.75e9, 60.0, 10, 3, |k| roots.iter().map(|root| k - root).product());
        let mut expected = roots.map(at).to_vec();
        assert_eq!(real_roots(&curve), expected);
        expected.dedup();
        assert_eq!(curve.solve(0.0, curve.domain().unwrap()), Ok(expected));
    }
}

#[test]
fn solve_finds_every_real_root() {
    let mut random = Rng::with_seed(4);
    for round in 0..60 {
        let curve = random_polynomial(&mut random, 1 + round % 12);
        let y = random.f64() - 0.5;
        for x in curve.solve(y, [-3.0, 3.0]).unwrap() {
            assert_crosses(&curve, y, x);
        }
        let (solved, roots) = (curve.solve(0.0, EVERYWHERE).unwrap(), real_roots(&curve));
        assert_eq!(solved.len(), roots.len(), "{curve}");
        for (x, root) in solved.into_iter().zip(roots) {
            assert_within_ulps(x, root, 2.0);
        }
    }
}

#[test]
fn solve_is_accurate_where_roots_are_ill_conditioned() {
    let wilkinson = with_roots(&(1..=20).map(f64::from).collect::<Vec<_>>());
    let flat = with_roots(&[1.0; 9]);
    let nearly_straight = polynomial(&[1.0, 2.0, 1e-17, 1e-40]);
    for (curve, y, count) in [(wilkinson, 0.0, 20), (flat, 1e-40, 1), (nearly_straight, 7.3, 1)] {
        let solutions = curve.solve(y, [0.0, 21.0]).unwrap();
        assert_eq!(solutions.len(), count);
        solutions.into_iter().for_each(|x| assert_crosses(&curve, y, x));
    }
}

#[test]
fn tangencies_count_once_and_near_misses_not_at_all() {
    let root = std::f64::consts::SQRT_2;
    assert_eq!(
        polynomial(&[4.0, 0.0, -4.0, 0.0, 1.0]).solve(0.0, EVERYWHERE),
        Ok(vec![-root, root])
    );
    assert_eq!(with_roots(&[3.0; 6]).solve(0.0, [0.0, 9.0]), Ok(vec![3.0]));
    let parabola = with_roots(&[1.0, 1.0]);
    assert_eq!(parabola.solve(-1e-20, EVERYWHERE), Ok(vec![]));
    assert_eq!(parabola.solve(1e-20, EVERYWHERE), Ok(vec![1.0 - 1e-10, 1.0 + 1e-10]));
}

#[test]
fn a_fit_inverts_at_its_ends_and_between_them() {
    let mut random = Rng::with_seed(5);
    for (start, degree) in
        [(0.0, 1), (0.1, 2), (-7.0, 3), (2000.0, 5), (1.75e9, 3), (0.0, 20), (0.0, 40)]
    {
        let curve = fitted(start, 0.3, 100, degree, |k| (k / 9.0).sin() + random.f64() / 10.0);
        let [low, high] = curve.domain().unwrap();
        let pieces = curve.monotone_pieces([low, high]).unwrap();
        assert_eq!(pieces.solve(curve.eval(low)).unwrap().first(), Some(&low));
        assert_eq!(pieces.solve(curve.eval(high)).unwrap().last(), Some(&high));
        let slope = curve.derivative(1).unwrap();
        for _ in 0..20 {
            let x = low + (high - low) * random.f64();
            let y = curve.eval(x);
            let allowed = f64::EPSILON * (x.abs() + (y / slope.eval(x)).abs());
            let solutions = pieces.solve(y).unwrap();
            assert!(solutions.is_sorted_by(|a, b| a < b));
            assert!(
                solutions.iter().any(|found| (found - x).abs() <= allowed),
                "{x} {solutions:?}"
            );
        }
        let mut roots = real_roots(&curve);
        roots.retain(|root| (low..=high).contains(root));
        let solved = pieces.solve(0.0).unwrap();
        assert_eq!(solved.len(), roots.len());
        solved.into_iter().zip(roots).for_each(|(x, root)| assert_within_ulps(x, root, 2.0));
    }
}

#[test]
fn solve_names_what_has_no_answer() {
    let constant = polynomial(&[4.0, 0.0]);
    let message = constant.solve(4.0, [0.0, 1.0]).unwrap_err().to_string();
    assert!(message.contains("constant"), "{message}");
    assert_eq!(constant.solve(5.0, [0.0, 1.0]), Ok(vec![]));
    let line = polynomial(&[0.0, 2.0]);
    assert_eq!(line.solve(f64::NAN, EVERYWHERE), Ok(vec![]));
    assert_eq!(line.solve(2.0, [1.0, 1.0]), Ok(vec![1.0]));
    assert!(line.solve(1.0, [1.0, 0.0]).is_err());
    assert!(line.solve(1.0, [f64::NAN, 0.0]).is_err());
}

#[test]
fn roots_and_inverses_of_a_high_degree_agree_with_its_values() {
    for (mut rng, degree) in crate::samples::seeds(4).zip([25, 40, 70, 100]) {
        let x = crate::samples::even(1500, 400.0, 700.0);
        let y = Vec::from_iter(
            x.iter().map(|x| (x / 9.0).sin() + 0.3 * crate::samples::normal(&mut rng)),
        );
        let fit = truefit::fit(&x, &y, degree).unwrap();
        let curve = fit.polynomial();
        let (roots, zeros) = (curve.roots().unwrap(), fit.inverse(0.0).unwrap());
        // A range wider than the data's goes through every derivative.
        let mut slow = curve.solve(0.0, [300.0, 800.0]).unwrap();
        let mut real =
            Vec::from_iter(roots.iter().filter(|root| root.im == 0.0).map(|root| root.re));
        for found in [&mut slow, &mut real] {
            found.retain(|x| (400.0..=700.0).contains(x));
            assert_eq!(found.len(), zeros.len());
            assert!(found.iter().zip(&zeros).all(|(a, b)| (a - b).abs() <= 4.0 * f64::EPSILON * b));
        }
        let values = curve.eval_many(&crate::samples::even(30_000, 400.0, 700.0)).unwrap();
        assert_eq!(
            values.array_windows().filter(|[a, b]| (*a < 0.0) != (*b < 0.0)).count(),
            zeros.len()
        );
        let [.., next, top] = *fit.coefficients() else { unreachable!() };
        let sum: f64 = roots.iter().map(|root| root.re).sum();
        assert!(roots.len() == degree && (sum + next / top).abs() < 1e-12 * sum.abs());
    }
}
