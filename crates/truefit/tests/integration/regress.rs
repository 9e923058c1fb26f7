//! Regression, against exact rational arithmetic and NIST's values.

use fastrand::Rng;
use num_rational::BigRational as Exact;
use num_traits::Signed;
use truefit::{Error, Fitter, Observation, Regression, Regressor, Weighting, regress};

use crate::matrices::{
    Columns, assert_each, change_units, combination, dot, eliminate, exact, gram, integers,
    largest, nearly_parallel, oracle, rounded, solve, uniform,
};
use crate::nist::{self, assert_digits};
use crate::samples::{assert_rates, bits, normal, rates, seeds};

/// A regression, and what its weight column means.
#[derive(Debug)]
struct Case {
    predictors: Columns,
    y: Vec<f64>,
    weights: Vec<f64>,
    weighting: Weighting,
    intercept: bool,
}

impl Case {
    /// Columns of every kind: far from zero, sparse, over many decades, or nearly parallel.
    fn new(random: &mut Rng, rows: usize) -> Self {
        let (count, gap) = (random.usize(1..5), random.choice([1.0, 1.0, 1e-4, 1e-9]).unwrap());
        let mut predictors = nearly_parallel(random, rows, count, gap);
        for (row, value) in predictors[0].iter_mut().enumerate() {
            *value = match (rows + count) % 5 {
                0 => 1.75e9 + row as f64 + *value,
                1 => f64::from(u8::from(row < rows / 3)),
                2 => *value * 10f64.powi(random.i32(-12..12)),
                _ => *value,
            };
        }
        let mut y = combination(&predictors, &integers(random, count), rows);
        let [level, noise] =
            [[0.0, 1e6, 3.0, 0.0], [0.0, 1e-12, 1.0, 1e4]].map(|it| it[random.usize(..4)]);
        y.iter_mut().for_each(|value| *value += level + noise * normal(random));
        let bits = random.choice([0, 10, 300]).unwrap();
        change_units(random, &mut predictors, bits);
        let weighting =
            [Weighting::Equal, Weighting::Relative, Weighting::Sigma][random.usize(..3)];
        let levels = [(); 3].map(|()| (0.1 + random.f64()) * 10f64.powi(random.i32(-2..=2)));
        let weights = (0..rows).map(|_| levels[random.usize(..3)]).collect();
        Self { predictors, y, weights, weighting, intercept: random.u8(..4) > 0 }
    }

    fn regressor(&self) -> Regressor<'_> {
        let weights = (self.weighting != Weighting::Equal).then(|| (&self.weights).into());
        Regressor::default().intercept(self.intercept).weighted(self.weighting, weights)
    }

    fn fit(&self) -> Regression {
        self.regressor().fit(&self.predictors, &self.y).unwrap()
    }

    /// Checks the promise, and the RSS, against the exact solution.
    fn check(&self) {
        let ones = vec![vec![1.0; self.y.len()]; usize::from(self.intercept)];
        let terms = [ones, self.predictors.clone()].concat();
        let weighted = |column: &[Exact]| -> Vec<Exact> {
            let weigh = |(value, weight): (&Exact, Exact)| match self.weighting {
                Weighting::Equal => value.clone(),
                Weighting::Sigma => value / (&weight * &weight),
                _ => value * weight,
            };
            column.iter().zip(exact(&self.weights)).map(weigh).collect()
        };
        let (columns, y) = (Vec::from_iter(terms.iter().map(|it| exact(it))), exact(&self.y));
        let against = |side: Vec<Exact>| Vec::from_iter(columns.iter().map(|it| dot(it, &side)));
        let cross = against(weighted(&y));
        let (truth, _) =
            eliminate(&columns.iter().map(|it| against(weighted(it))).collect(), &cross);
        let model = self.fit();
        let range = largest(self.y.iter().flat_map(|a| self.y.iter().map(move |b| a - b)));
        for ((&found, truth), term) in model.coefficients().iter().zip(&truth).zip(&terms) {
            let error = rounded(&(&exact(&[found])[0] - truth).abs());
            let is_nearest = error <= 0.5001 * (found.abs().next_up() - found.abs());
            let is_negligible = error * largest(term.iter().copied()) <= range * 2f64.powi(-70);
            assert!(
                is_nearest || is_negligible,
                "{found:e} is not {:e} in {self:?}",
                rounded(truth)
            );
        }
        let rss = rounded(&(dot(&y, &weighted(&y)) - dot(&truth, &cross)));
        match model.quality().rss() {
            0.0 => assert!(rss <= (range * 1e-17).powi(2), "{rss:e} in {self:?}"),
            found => assert_digits("rss", found, rss, 12.0),
        }
    }
}

#[test]
fn regression_coefficients_are_exactly_rounded() {
    for mut random in seeds(120) {
        let rows = random.usize(9..24);
        Case::new(&mut random, rows).check();
    }
}

#[test]
fn regression_has_the_same_bits_in_any_order_and_pieces() {
    for mut random in seeds(24) {
        let rows = random.usize(20..12_000);
        let case = Case::new(&mut random, rows);
        let mut order = Vec::from_iter(0..rows);
        if random.bool() {
            random.shuffle(&mut order)
        } else {
            order.reverse()
        }
        let piece = random.usize(1..3000);
        let in_pieces = case.regressor().fit_passes(case.predictors.len(), |pass| {
            let mut shares = [pass.clone(), pass.clone(), pass.clone()];
            for rows in order.chunks(piece) {
                let pick = |column: &Vec<f64>| Vec::from_iter(rows.iter().map(|&row| column[row]));
                let (x, weights) =
                    (Vec::from_iter(case.predictors.iter().map(pick)), pick(&case.weights));
                let weights = (case.weighting != Weighting::Equal).then(|| (&weights).into());
                shares[random.usize(..3)].update(&x, &pick(&case.y), weights)?;
            }
            shares.into_iter().try_for_each(|share| pass.merge(share))
        });
        let (whole, in_pieces) = (case.fit(), in_pieces.unwrap());
        assert_eq!(bits(in_pieces.coefficients()), bits(whole.coefficients()));
        assert_each(in_pieces.std_errors(), whole.std_errors(), 11.5);
    }
}

#[test]
fn one_predictor_gives_the_line_and_its_intervals() {
    for mut random in seeds(60) {
        let mut case = Case { intercept: true, ..Case::new(&mut random, 300) };
        case.predictors.truncate(1);
        let (x, model) = (&case.predictors[0], case.fit());
        let weights = (case.weighting != Weighting::Equal).then(|| (&case.weights).into());
        let line = Fitter::degree(1).weighted(case.weighting, weights).fit(x, &case.y).unwrap();
        assert_eq!(bits(model.coefficients()), bits(line.coefficients()));
        assert_each(model.std_errors(), line.std_errors(), 11.5);
        let ours = model.prediction_interval([x], 0.9, Some(2.0)).unwrap();
        let theirs = line.prediction_interval(x, 0.9, Some(2.0)).unwrap();
        let gap = largest(ours.high.iter().zip(&theirs.high).map(|(a, b)| a - b));
        assert!(gap <= 1e-11 * largest(theirs.high), "{case:?}");
    }
}

#[test]
fn a_regression_on_a_breakpoint_of_the_rounding_rule_ends() {
    // The mean is 1 + (1/2 + 2^-21) ulp, a tie of the rule's first step, and 1/9 is no binary fraction.
    let y = [2.0, 1.0, 1.5 * f64::EPSILON * (1.0 + 2f64.powi(-20))];
    for regressor in [Regressor::default(), Regressor::default().sigma(&[3.0; 3])] {
        let mut readings = 0;
        let model = regressor.fit_passes(0, |pass| {
            readings += 1;
            let sigma = Some((&[3.0; 3]).into());
            pass.update(&[[0.0]; 0], &y, sigma).or_else(|_| pass.update(&[[0.0]; 0], &y, None))
        });
        assert_eq!(model.unwrap().coefficients(), [1.0]);
        assert!(readings > 1);
    }
}

#[test]
fn regression_intervals_cover_at_their_level() {
    let covered = rates(4000, |random| {
        let x = [uniform(random, 12), uniform(random, 12)];
        let sigma = Vec::from_iter((0..12).map(|_| 0.2 + 3.0 * random.f64()));
        let truth = |a: f64, b: f64| 1.0 + 2.0 * a - b;
        let y = (0..12).map(|row| truth(x[0][row], x[1][row]) + sigma[row] * normal(random));
        let (y, weights) =
            (Vec::from_iter(y), Vec::from_iter(sigma.iter().map(|it| 5.0 / (it * it))));
        let (at, mean) = ([[1.2], [-0.7]], truth(1.2, -0.7));
        let reading = mean + 0.5 * normal(random);
        let models = [
            (Regressor::default().weights(&weights), Observation::default().weight(20.0)),
            (Regressor::default().sigma(&sigma), Observation::default().sigma(0.5)),
        ];
        let [[a, b], [c, d]] = models.map(|(regressor, new)| {
            let model = regressor.fit(&x, &y).unwrap();
            let bands = [
                (model.confidence_interval(&at, 0.9), mean),
                (model.prediction_interval(&at, 0.9, new), reading),
            ];
            bands.map(|(band, value)| {
                band.is_ok_and(|band| (band.low[0]..band.high[0]).contains(&value))
            })
        });
        [a, b, c, d]
    });
    assert_rates("a regression's intervals", &covered, 88.5..=91.5);
}

#[test]
fn residuals_settle_what_the_first_sums_cannot() {
    let mut random = Rng::with_seed(4);
    for (gap, noise) in [(1e-5, 1.0), (1.0, 0.0)] {
        let predictors = nearly_parallel(&mut random, 24, 17, gap);
        let mut y = combination(&predictors, &uniform(&mut random, 17), 24);
        y.iter_mut().for_each(|value| *value += noise * normal(&mut random));
        // Few bits keep the oracle's fractions short.
        let short =
            |column: Vec<f64>| Vec::from_iter(column.into_iter().map(|x| f64::from(x as f32)));
        let predictors =
            if noise > 0.0 { predictors.into_iter().map(short).collect() } else { predictors };
        let weights = Vec::from_iter((0..24).map(|row| f64::from(1 + row % 3)));
        let (case, mut readings) =
            (Case { predictors, y, weights, weighting: Weighting::Relative, intercept: true }, 0);
        case.check();
        let outcome = case.regressor().fit_passes(17, |pass| {
            readings += 1;
            pass.update(&case.predictors, &case.y, Some((&case.weights).into()))
        });
        assert_eq!((outcome.unwrap().coefficients(), readings), (case.fit().coefficients(), 2));
    }
}

#[test]
fn a_trap_of_dummies_is_found_in_one_reading() {
    let dummy = |group: usize| {
        Vec::from_iter((0..9000).map(|row| f64::from(u8::from(row / 3000 == group))))
    };
    let (x, y, mut readings) = ([0, 1, 2].map(dummy), uniform(&mut Rng::with_seed(3), 9000), 0);
    let outcome = Regressor::default().fit_passes(3, |pass| {
        readings += 1;
        pass.update(&x, &y, None)
    });
    assert_eq!((outcome.unwrap_err(), readings), (Error::Collinear { column: 2 }, 1));
}

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn regression_reproduces_nist() {
    for (name, intercept) in
        [("Longley", true), ("Norris", true), ("NoInt1", false), ("NoInt2", false)]
    {
        let set = nist::load(name);
        let model = regress(&set.predictors, &set.y, intercept).unwrap();
        let digits = if name == "Longley" { 14.0 } else { 12.5 };
        assert_each(model.coefficients(), &set.coefficients, digits);
        assert_each(model.std_errors(), &set.std_errors, 12.5);
        let fit = model.quality();
        assert_each(
            &[
                fit.residual_sd(),
                fit.r_squared(),
                fit.explained_sum_of_squares(),
                fit.rss(),
                fit.f_statistic(),
            ],
            &[set.residual_sd, set.r_squared, set.explained, set.rss, set.f_statistic],
            12.5,
        );
        let a = [vec![vec![1.0; set.y.len()]; usize::from(intercept)], set.predictors].concat();
        assert_each(&solve(&a, &set.y, None).solution, &set.coefficients, digits);
    }
}

#[test]
fn regression_statistics_have_twelve_digits() {
    let mut random = Rng::with_seed(6);
    for case in 0..60 {
        let (rows, count, intercept) = (random.usize(8..40), random.usize(1..4), case % 5 != 0);
        let mut predictors =
            nearly_parallel(&mut random, rows, count, [1.0, 1e-5, 1e-11][case % 3]);
        if case % 3 == 0 {
            predictors[0].iter_mut().for_each(|value| *value = 1.75e9 + 100.0 * *value);
        }
        let mut y = combination(&predictors, &uniform(&mut random, count), rows);
        let noise = [0.0, 1e-9, 1.0, 1e3][case % 4];
        y.iter_mut().for_each(|value| *value += noise * random.f64());
        change_units(&mut random, &mut predictors, if case % 7 == 0 { 300 } else { 10 });
        let model = regress(&predictors, &y, intercept).unwrap();

        let ones = vec![vec![1.0; rows]; usize::from(intercept)];
        let a = [ones.clone(), predictors.clone()].concat();
        let (_, terms, rss) = oracle(&a, &y);
        Case {
            predictors,
            y: y.clone(),
            weights: y.clone(),
            weighting: Weighting::Equal,
            intercept,
        }
        .check();
        assert_digits("rss", model.quality().rss(), rss, 12.0);
        assert_digits("R²", model.quality().r_squared(), 1.0 - rss / oracle(&ones, &y).2, 11.0);
        let residuals = model.residuals(&a[ones.len()..], &y).unwrap();
        assert_digits("residuals", residuals.iter().map(|r| r * r).sum(), rss, 12.0);
        let (normal, variance) =
            (gram(&a.iter().map(|column| exact(column)).collect()), rss / (rows - terms) as f64);
        for (term, found) in model.covariance().unwrap().chunks(terms).enumerate() {
            let unit: Vec<_> = (0..terms).map(|j| if j == term { variance } else { 0.0 }).collect();
            let expected: Vec<_> =
                eliminate(&normal, &exact(&unit)).0.iter().map(rounded).collect();
            let errors = model.std_errors();
            assert_digits("error", errors[term], expected[term].sqrt(), 12.0);
            assert!(
                largest((0..terms).map(|j| (found[j] - expected[j]) / errors[j] / errors[term]))
                    < 1e-12
            );
        }
    }
}

#[test]
fn an_exact_model_has_exact_coefficients_and_no_residuals() {
    let time: Vec<_> = (0..12).map(|k| 1e15 + f64::from(k * k)).collect();
    let predictors = [time, integers(&mut Rng::with_seed(7), 12)];
    let y: Vec<_> = predictors[0].iter().map(|time| 3.0 * time).collect();
    let model = regress(&predictors, &y, true).unwrap();
    assert_eq!(model.coefficients(), [0.0, 3.0, 0.0]);
    assert_eq!((model.quality().rss(), model.quality().r_squared()), (0.0, 1.0));
    assert_eq!(model.fitted(&predictors).unwrap(), y);
    assert_eq!(model.residuals(&predictors, &y).unwrap(), [0.0; 12]);
}

#[test]
fn estimates_follow_the_t_distribution() {
    // With two degrees of freedom, the probability within ±t is t / sqrt(2 + t²).
    let model = regress(&[[1.0, 2.0, 3.0, 4.0]], &[1.0, 3.0, 2.0, 5.0], true).unwrap();
    let slope = model.estimates(0.8).unwrap()[1];
    let (error, critical) = (0.27f64.sqrt(), (2.0f64 * 0.64 / 0.36).sqrt());
    let t = 1.1 / error;
    let p = 1.0 - t / (2.0 + t * t).sqrt();
    assert_each(
        &[
            slope.value,
            slope.std_error,
            slope.t,
            slope.p_value,
            slope.low,
            slope.high,
            model.quality().f_p_value(),
        ],
        &[1.1, error, t, p, 1.1 - critical * error, 1.1 + critical * error, p],
        13.0,
    );
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(matches!(
            model.estimates(level),
            Err(Error::InvalidOption { option: "level", .. })
        ));
    }
    let saturated = regress(&[[1.0, 2.0]], &[1.0, 4.0], true).unwrap().estimates(0.95).unwrap()[1];
    assert!(saturated.value == 3.0 && saturated.std_error.is_nan() && saturated.low.is_nan());
}

#[test]
fn regression_skips_rows_with_nan() {
    let mut random = Rng::with_seed(8);
    for gap in [1.0, 1e-10] {
        let mut columns = nearly_parallel(&mut random, 700, 3, gap);
        let clean = regress(&columns[1..], &columns[0], true).unwrap();
        for (row, missing) in [(0, 0), (64, 1), (65, 2), (703, 0)] {
            for (index, column) in columns.iter_mut().enumerate() {
                column.insert(row, if index == missing { f64::NAN } else { 1e300 });
            }
        }
        let model = regress(&columns[1..], &columns[0], true).unwrap();
        assert_eq!((model.skipped(), model.quality().n()), (4, 700));
        assert_each(model.coefficients(), clean.coefficients(), 15.0);
        assert_each(model.std_errors(), clean.std_errors(), 13.0);
        let residuals = model.residuals(&columns[1..], &columns[0]).unwrap();
        assert_eq!(
            (0..704).filter(|&row| residuals[row].is_nan()).collect::<Vec<_>>(),
            [0, 64, 65, 703]
        );
    }
}

#[test]
fn regression_names_what_it_cannot_fit() {
    let mut random = Rng::with_seed(9);
    let [celsius, other, y] = [(); 3].map(|()| uniform(&mut random, 20));
    let map = |change: fn(f64) -> f64| celsius.iter().copied().map(change).collect::<Vec<_>>();
    let fault = |predictors: &[&Vec<f64>], y: &[f64], intercept| {
        regress(predictors, y, intercept).unwrap_err()
    };
    let kelvin = map(|c| c + 273.15);
    for twin in
        [&kelvin, &map(|c| 1.8 * c + 32.0), &map(|c| 1e-200 * c), &map(|_| 0.1), &map(|_| 0.0)]
    {
        assert_eq!(fault(&[&celsius, twin, &other], &y, true), Error::Collinear { column: 1 });
    }
    assert_eq!(fault(&[&kelvin, &other, &celsius], &y, true), Error::Collinear { column: 2 });
    assert!(regress(&[&celsius, &kelvin], &y, false).is_ok());
    assert_eq!(fault(&[&map(|_| f64::NAN)], &y, true), Error::NoRows { skipped: 20 });
    assert_eq!(
        fault(&[&vec![1.0, 2.0]], &[1.0, f64::INFINITY], true),
        Error::Infinite { name: "y", row: 1 }
    );
    assert!(matches!(
        fault(&[&vec![1.0]], &[1.0], true),
        Error::TooFewRows { needed: 2, found: 1, .. }
    ));
    assert!(matches!(fault(&[&celsius], &y[1..], true), Error::LengthMismatch { .. }));
    assert!(matches!(fault(&[], &y, false), Error::InvalidOption { .. }));
    assert!(matches!(
        fault(&[&map(|c| 1e-300 * c)], &map(|c| 1e300 * c), true),
        Error::OutOfRange { .. }
    ));
}
