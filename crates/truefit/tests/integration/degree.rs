//! The automatic degree, and the table that compares degrees.

use fastrand::Rng;
use truefit::{Comparison, Fitter, Warning};

use crate::nist::assert_digits;
use crate::samples::*;

fn auto(x: &[f64], y: &[f64]) -> usize {
    Fitter::auto().fit(x, y).unwrap().degree()
}

#[test]
fn auto_finds_the_degree_of_noisy_data() {
    for n in [10, 30, 300] {
        for degree in 0..=4 {
            let (mut found, mut warned) = (0, 0);
            for mut rng in seeds(300).take(300) {
                let (x, curve) = (even(n, -1.0, 1.0), curve_of_degree(&mut rng, degree));
                let fit = Fitter::auto().fit(&x, &noisy(&mut rng, &x, &curve, 0.005)).unwrap();
                found += usize::from(fit.degree() == degree);
                warned += usize::from(!fit.warnings().is_empty());
            }
            println!("n = {n}, degree {degree}: found {found} of 300");
            assert!(
                found >= 270 && warned <= 3,
                "n = {n}, degree {degree}: found {found}, warned {warned}"
            );
        }
    }
}

#[test]
fn auto_finds_the_degree_of_noise_free_data() {
    for mut rng in seeds(300) {
        let degree = rng.usize(..=7);
        let n = [degree + 2, 12, 30, 1000][rng.usize(..4)];
        let (origin, curve) =
            ([0.0, 2000.0, 1.75e9][rng.usize(..3)], curve_of_degree(&mut rng, degree));
        let x = even(n, origin - 1.0, origin + 2.0);
        let y: Vec<f64> = x.iter().map(|x| horner(&curve, x - origin)).collect();
        let fit = Fitter::auto().fit(&x, &y).unwrap();
        assert_eq!(
            (
                fit.degree(),
                fit.warnings()
                    .iter()
                    .find(|it| !matches!(it, Warning::CoefficientsLoseCurve { .. }))
            ),
            (degree, None),
            "n = {n} from {origin}: {curve:?}"
        );
    }
}

#[test]
fn auto_says_when_no_polynomial_will_do() {
    let mut rng = Rng::with_seed(2);
    let x = even(2000, -1.0, 1.0);
    let mut warnings = |shape: fn(f64) -> f64, noise: f64| {
        let y: Vec<f64> = x.iter().map(|&x| shape(x) + noise * normal(&mut rng)).collect();
        Fitter::auto().fit(&x, &y).unwrap().warnings().to_vec()
    };
    assert!(warnings(|x| (3.0 * x).exp(), 0.0).contains(&Warning::DegreeAtLimit { degree: 10 }));
    for shape in [|x: f64| (90.0 * x).sin(), |x: f64| (700.0 * x).sin(), f64::signum] {
        assert!(matches!(
            warnings(shape, 0.05).last(),
            Some(Warning::PatternInResiduals { .. } | Warning::NoPolynomialFits { .. })
        ));
    }
}

#[test]
fn auto_copes_with_few_points_and_constraints() {
    let degree = |fitter: Fitter, x: &[f64], y: &[f64]| fitter.fit(x, y).unwrap().degree();
    assert_eq!(degree(Fitter::auto(), &[1.0], &[2.0]), 0);
    assert_eq!(degree(Fitter::auto(), &[1.0, 2.0], &[2.0, 5.0]), 1);
    assert_eq!(degree(Fitter::auto(), &[1.0, 2.0, 3.0], &[2.0, 5.0, 7.0]), 1);
    assert_eq!(degree(Fitter::auto(), &[4.0; 5], &[2.0, 5.0, 7.0, 1.0, 0.0]), 0);
    let x = even(9, 0.0, 8.0);
    let y = noisy(&mut Rng::with_seed(1), &x, &[0.0, 1.0, 2.0], 0.01);
    assert_eq!(degree(Fitter::auto().through(&[(0.0, 0.0)]), &x, &y), 2);
    assert_eq!(degree(Fitter::auto().through(&[(0.0, 0.0)]), &[0.0], &[1.0]), 0);
}

#[test]
fn auto_finds_the_degree_of_calibrations() {
    let standards = [1.0, 2.0, 5.0, 10.0, 50.0, 100.0, 500.0, 1000.0];
    for (x, noise, least) in [(&standards[..], 0.03, 88.0), (&log_spaced(24, 3.0), 0.05, 72.0)] {
        let found = rates(1000, |rng| {
            [auto(x, &Vec::from_iter(x.iter().map(|x| 3.0 * x * (1.0 + noise * normal(rng))))) == 1]
        });
        assert_rates(&format!("a line on {} standards", x.len()), &found, least..=100.0);
    }
    for (times, runs) in [(3, 500), (400, 100)] {
        let x = replicated(&even(6, 1.0, 6.0), times);
        let found = rates(runs, |rng| {
            let means = replicated(&noisy(rng, &even(6, 1.0, 6.0), &[1.0, 2.0], 0.1), times);
            let y = noisy(rng, &means, &[0.0, 1.0], 0.005);
            let (mixed_x, mixed_y) = shuffled(rng, &x, &y);
            assert_eq!(auto(&x, &y), auto(&mixed_x, &mixed_y));
            [auto(&x, &y) == 1]
        });
        assert_rates("a line whose replicates share an error", &found, 97.0..=100.0);
    }
    let found = rates(1000, |rng| {
        let x = replicated(&even(rng.usize(5..=8), 0.0, 1.0), 3);
        [auto(&x, &noisy(rng, &x, &[1.0, 2.0, -1.0], 0.005)) == 2]
    });
    assert_rates("a parabola in triplicate", &found, 96.0..=100.0);
    let y = [3.06, 5.82, 15.15, 30.9, 147.0, 309.0, 1455.0, 3060.0];
    let fit = Fitter::auto().fit(&standards, &y).unwrap();
    assert_eq!((fit.degree(), fit.warnings()), (1, &[][..]));
}

#[test]
fn confirming_the_top_term_loses_little_on_few_noisy_points() {
    let x = even(10, -1.0, 1.0);
    let found = rates(1000, |rng| [auto(&x, &noisy(rng, &x, &[1.0; 4], 0.1)) == 3]);
    assert_rates("a faint cubic on 10 points", &found, 92.0..=100.0);
}

#[test]
fn repeating_every_row_changes_no_degree() {
    let (x, y) = (even(8, 0.0, 7.0), [0.1, 0.8, 2.3, 2.9, 4.2, 4.7, 6.3, 6.9]);
    let fit = Fitter::auto().fit(&replicated(&x, 2), &replicated(&y, 2)).unwrap();
    assert!(fit.degree() == 1 && fit.std_errors()[1] > 0.01);
    for mut rng in seeds(200) {
        let (n, degree) = (rng.usize(2..40), rng.usize(..4));
        let (x, curve) = (even(n, -1.0, 1.0), curve_of_degree(&mut rng, degree));
        let noise = [0.0, 0.01, 0.3][rng.usize(..3)];
        let (y, times) = (noisy(&mut rng, &x, &curve, noise), [2, 5, 700][rng.usize(..3)]);
        let (many_x, many_y) = shuffled(&mut rng, &replicated(&x, times), &replicated(&y, times));
        let streamed = Fitter::auto().fit_passes(|pass| pass.update(&many_x, &many_y, None));
        assert_eq!(
            [auto(&many_x, &many_y), streamed.unwrap().degree()],
            [auto(&x, &y); 2],
            "{n} × {times}"
        );
    }
    for levels in [2, 3] {
        let x = replicated(&even(levels, 0.0, 1.0), 4);
        assert_eq!(auto(&x, &noisy(&mut Rng::with_seed(1), &x, &[0.0, 1.0, 5.0], 0.01)), 1);
    }
}

#[test]
fn with_sigma_chi_squared_decides() {
    let x = even(6, -1.0, 1.0);
    let noise = [1.0, -2.0, 1.0, 2.0, -2.0, 1.0];
    let y = Vec::from_iter(
        x.iter().zip(noise).map(|(&x, it)| horner(&[1.0, 1.0, 0.5, 0.3], x) + it / 100.0),
    );
    let fit = Fitter::auto().sigma(&[0.02; 6]).fit(&x, &y).unwrap();
    assert_eq!((fit.degree(), fit.warnings()), (3, &[][..]));
    let x = even(30, -1.0, 1.0);
    let sigma = Vec::from_iter(x.iter().map(|x| 0.01 * (1.1 + x)));
    let found = rates(500, |rng| {
        let y = Vec::from_iter(x.iter().zip(&sigma).map(|(x, sigma)| x * x + sigma * normal(rng)));
        let understated = Fitter::auto().sigma(&[1e-4; 30]).fit(&x, &y).unwrap();
        let says_so =
            understated.warnings().iter().any(|it| matches!(it, Warning::BeyondSigma { .. }));
        [Fitter::auto().sigma(&sigma).fit(&x, &y).unwrap().degree() == 2, says_so]
    });
    assert_rates("with sigma", &found, 97.0..=100.0);
}

#[test]
fn a_thermistor_gets_no_swing_and_a_warning() {
    let celsius = even(17, -40.0, 120.0);
    let ohms = Vec::from_iter(
        celsius.iter().map(|t| 1e4 * (3950.0 * (1.0 / (t + 273.15) - 1.0 / 298.15)).exp()),
    );
    for fitter in
        [Fitter::auto(), Fitter::auto().sigma(&[0.1; 17]), Fitter::auto().sigma(&[8.0; 17])]
    {
        let fit = fitter.fit(&ohms, &celsius).unwrap();
        let curve = fit.polynomial().eval_many(&even(1000, ohms[16], ohms[0])).unwrap();
        assert!(curve.iter().all(|t| (-120.0..200.0).contains(t)), "{fit}");
        assert!(fit.summary().contains("no polynomial fits"), "{}", fit.summary());
    }
}

#[test]
fn the_table_marks_the_automatic_choice_and_tests_each_top_term() {
    for mut rng in seeds(60) {
        let n = [5, 9, 30, 3000][rng.usize(..4)];
        let x = replicated(&log_spaced(n, 2.0), rng.usize(1..=2));
        let y =
            Vec::from_iter(x.iter().map(|x| (x + 0.002 * x * x) * (1.0 + 0.03 * normal(&mut rng))));
        let table = Fitter::auto().compare(&x, &y).unwrap();
        let marked =
            Vec::from_iter(table.iter().filter(|row| row.is_chosen()).map(|row| row.degree));
        assert_eq!((marked, table.len()), (vec![auto(&x, &y)], (n - 1).min(11)));
        assert_eq!(Comparison::table(&table).matches("<- chosen").count(), 1);
        assert_eq!(Fitter::degree(0).compare(&x, &y).unwrap()[0].choice, table[0].choice);
        if x.len() == 30 {
            // The top orthogonal term has the t of the top coefficient.
            let top = Fitter::degree(3).errors(truefit::Errors::Unequal).fit(&x, &y).unwrap();
            let normal = truefit::Uncertain { value: 0.0, std_error: 1.0, freedom: f64::INFINITY };
            let [_, z] = normal.interval(1.0 - table[3].top_term_p_value).unwrap();
            assert_digits("t", z, top.estimates(0.95).unwrap()[3].t.abs(), 8.0);
        }
    }
}

#[test]
fn leave_one_out_errors_are_those_of_refitting() {
    for mut rng in seeds(30) {
        let mut x = if rng.bool() { even(12, 1.75e9, 1.76e9) } else { even(12, -1.0, 2.0) };
        // A far row has a leverage that rounds to 1.
        x[11] *= [1.0, 1.0, 1e6][rng.usize(..3)];
        let y: Vec<f64> = x.iter().map(|_| normal(&mut rng)).collect();
        let weights: Vec<f64> = x.iter().map(|_| 0.5 + rng.f64()).collect();
        let through = [(x[0] - 1.0, 0.5)];
        let options = |degree, kind: usize| {
            [
                Fitter::degree(degree),
                Fitter::degree(degree).ridge(0.3),
                Fitter::degree(degree).through(&through),
            ][kind]
        };
        let kind = rng.usize(..3);
        for row in options(4, kind).weights(&weights).compare(&x, &y).unwrap() {
            let refit = |out: usize| {
                let mut others = weights.clone();
                others[out] = 0.0;
                let fit = options(row.degree, kind).weights(&others).fit(&x, &y).unwrap();
                weights[out] * (y[out] - fit.polynomial().eval(x[out])).powi(2)
            };
            assert_digits(
                "press",
                row.press,
                (0..12).map(refit).sum(),
                if x[11] > 1e5 * x[10] { 9.0 } else { 11.0 },
            );
            assert_digits(
                "rss",
                row.quality.rss(),
                options(row.degree, kind).weights(&weights).fit(&x, &y).unwrap().rss(),
                13.0,
            );
        }
    }
    assert!(
        Fitter::degree(2).compare(&[0.0, 1.0, 3.0], &[1.0, 0.0, 2.0]).unwrap()[2].cv_error.is_nan()
    );
}
