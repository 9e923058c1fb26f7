//! Many fits at once, against single fits and the exact oracle.

use fastrand::Rng;
use truefit::{
    Column, Error, Fit, Fits, Groups, Layout, ManyFitter, NO_GROUP, Status, Weighting, fit_groups,
    fit_many, polyfit, polyfit_many,
};

use crate::oracle::{Problem, exact};
use crate::samples::{
    abscissae, bits, normal, ordinates, plain, seeds, with_extreme_scales, with_weights,
};

const NAN: f64 = f64::NAN;
const WEIGHTINGS: [Weighting; 3] = [Weighting::Relative, Weighting::Sigma, Weighting::Root];

/// Series of one length, laid out as an array.
struct Array {
    series: Vec<Problem>,
    shape: [usize; 3],
    shared: [bool; 2],
}

impl Array {
    fn random(rng: &mut Rng, shape @ [outer, length, inner]: [usize; 3], degree: usize) -> Self {
        let shared = [rng.u8(..3) > 0, rng.bool()];
        let mut first = plain(rng, length, degree);
        if rng.bool() {
            first = with_weights(rng, first);
        }
        let troubled = rng.bool();
        let one = |_| {
            let mut series = first.clone();
            if !shared[0] {
                series.x = abscissae(rng, length);
            }
            series.y = ordinates(rng, &series.x, degree);
            if !shared[1] && first.weighting != Weighting::Equal {
                series.weights = with_weights(rng, first.clone()).weights;
            }
            if troubled {
                trouble(rng, &mut series, shared);
            }
            series
        };
        Self { series: (0..outer * inner).map(one).collect(), shape, shared }
    }

    fn layout(&self) -> Layout {
        Layout::along(&self.shape, 1).unwrap()
    }

    fn position(&self, series: usize, row: usize) -> usize {
        let [_, length, inner] = self.shape;
        (series / inner * length + row) * inner + series % inner
    }

    fn column(&self, shared: bool, of: impl Fn(&Problem) -> &Vec<f64>) -> Vec<f64> {
        if shared || of(&self.series[0]).is_empty() {
            return of(&self.series[0]).clone();
        }
        let mut all = vec![0.0; self.layout().size()];
        for (index, series) in self.series.iter().enumerate() {
            for (row, &value) in of(series).iter().enumerate() {
                all[self.position(index, row)] = value;
            }
        }
        all
    }

    fn columns(&self) -> [Vec<f64>; 3] {
        [
            self.column(self.shared[0], |series| &series.x),
            self.column(false, |series| &series.y),
            self.column(self.shared[1], |series| &series.weights),
        ]
    }

    fn fit(&self) -> Fits {
        let [x, y, weights] = self.columns();
        let fitter = fitter(&self.series[0], &weights);
        fitter.fit(&x, &y, self.layout()).unwrap()
    }

    fn check(&self) {
        let (fits, [x, y, _]) = (self.fit(), self.columns());
        let values = fits.eval(&x, self.layout()).unwrap();
        let residuals = fits.residuals(&x, &y, self.layout()).unwrap();
        for (index, series) in self.series.iter().enumerate() {
            let at = |row| self.position(index, row);
            let curve = |row| [values[at(row)], residuals[at(row)]];
            assert_same(&fits, index, series, curve);
        }
    }
}

fn fitter<'a>(like: &Problem, weights: &'a [f64]) -> ManyFitter<'a> {
    let weights = (like.weighting != Weighting::Equal).then(|| weights.into());
    ManyFitter::degree(like.degree).weighted(like.weighting, weights)
}

/// Spoils some series, leaving alone an x or weights that are `shared`.
fn trouble(rng: &mut Rng, series: &mut Problem, shared: [bool; 2]) {
    let (row, rate) = (rng.usize(..series.y.len()), rng.f64());
    match rng.u8(..16) {
        0..4 => (series.y.iter_mut()).filter(|_| rng.f64() < rate).for_each(|y| *y = NAN),
        4 => series.y.fill([NAN, 0.0, 0.1, -3e7][rng.usize(..4)]),
        5 => series.y[row] = f64::NEG_INFINITY,
        6 => series.y = with_extreme_scales(rng, series.clone()).y,
        7 if !shared[0] => *series = with_extreme_scales(rng, series.clone()),
        8 if !shared[0] => series.x[row] = [NAN, f64::INFINITY][rng.usize(..2)],
        9 if !shared[0] => series.x.fill(rate),
        10..13 if !shared[1] && !series.weights.is_empty() => {
            series.weights[row] = [NAN, 0.0, -1.0, f64::INFINITY][rng.usize(..4)];
        }
        _ => {}
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, slack: f64, series: &Problem) {
    assert!(
        found == expected
            || found.is_nan() && expected.is_nan()
            || (found - expected).abs() <= 2e-12 * expected.abs() + slack + 1e-322,
        "{found:e} is not {expected:e} for {series:?}"
    );
}

/// Asserts that one of `fits` is the single fit of `series`. `curve` gives a row's value and residual.
fn assert_same(fits: &Fits, index: usize, series: &Problem, curve: impl Fn(usize) -> [f64; 2]) {
    let std_error = |power: usize| fits.std_errors()[power * fits.len() + index];
    let figures = [fits.rss(), fits.residual_sd(), fits.r_squared()].map(|all| all[index]);
    let fit: Fit = match series.fit() {
        Ok(fit) => fit,
        Err(error) => {
            let status = match error {
                Error::NoRows { .. } => Status::NoRows,
                Error::TooFewDistinct { .. } => Status::TooFewDistinct,
                Error::Infinite { .. } => Status::Infinite,
                Error::NegativeWeight { .. } | Error::NonPositiveSigma { .. } => Status::BadWeight,
                Error::CoefficientOutOfRange { .. } => Status::OutOfRange,
                error => panic!("{error}"),
            };
            assert_eq!(fits.statuses()[index], status, "{series:?}");
            let mut all = (fits.coefficients_of(index).into_iter())
                .chain(figures)
                .chain((0..=series.degree).map(std_error))
                .chain((0..series.x.len()).flat_map(curve));
            return assert!(all.all(f64::is_nan), "{series:?}");
        }
    };
    assert_eq!(fits.statuses()[index], Status::Fitted, "{series:?}");
    assert_eq!(bits(&fits.coefficients_of(index)), bits(fit.coefficients()), "{series:?}");
    assert_eq!(fits.n()[index], fit.n());
    assert_close(figures[0], fit.rss(), 0.0, series);
    assert_close(figures[1], fit.residual_sd(), 0.0, series);
    assert_close(figures[2], fit.r_squared(), 1e-24, series);
    for (power, &expected) in fit.std_errors().iter().enumerate() {
        assert_close(std_error(power), expected, 0.0, series);
    }
    let ([low, high], [least, most]) = (fit.x_range(), fit.y_range());
    let slack = 1e-15 * most.max(-least);
    for (row, (&x, &y)) in series.x.iter().zip(&series.y).enumerate() {
        let ([value, residual], expected) = (curve(row), fit.polynomial().eval(x));
        if x.is_nan() || (low..=high).contains(&x) {
            assert_close(value, expected, slack, series);
            if expected.is_finite() {
                assert_close(residual, y - expected, slack + 1e-15 * expected.abs(), series);
            }
        }
    }
}

#[test]
fn a_gap_in_one_series_leaves_the_others_alone() {
    let y =
        [[0.0, 1.0, 2.0, 3.0, 9.0], [5.0, 4.0, 3.0, 2.0, NAN], [NAN; 5], [NAN, NAN, 6.0, NAN, NAN]];
    let (x, layout) = ([0.0, 1.0, 2.0, 3.0, 4.0], Layout::along(&[4, 5], 1).unwrap());
    let fits = fit_many(&x, y.as_flattened(), layout, 1).unwrap();
    assert_eq!(fits.coefficients_of(0), [-1.0, 2.0]);
    assert_eq!(fits.coefficients_of(1), [5.0, -1.0]);
    for series in [2, 3] {
        assert!(fits.coefficients_of(series).iter().all(|a| a.is_nan()));
    }
    assert_eq!(fits.n(), [5, 4, 0, 1]);
    assert_eq!(fits.rss()[..2], [10.0, 0.0]);
    assert_eq!(fits.statuses()[2..], [Status::NoRows, Status::TooFewDistinct]);
    let residuals = fits.residuals(&x, y.as_flattened(), layout).unwrap();
    assert_eq!(residuals[..9], [1.0, 0.0, -1.0, -2.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_curve_is_right_at_a_far_x_of_little_weight() {
    let x = [
        0.8048273215481163,
        0.22392427521185676,
        0.0057225635378393555,
        1000.0,
        0.42262975760810967,
        0.088197535193239,
    ];
    let (light, heavy) = (3842247.9796854067, 3.433213737251958e17);
    let weights = vec![light, heavy, light, 19397.656810520573, 42981328.71728735, heavy];
    let y = [2.0, 2.0, 1.0, 0.0, 1.0, 1.0];
    let series = Problem { weights, weighting: Weighting::Relative, ..Problem::new(&x, &y, 2) };
    let (all, layout) = (y.repeat(8), Layout::along(&[8, 6], 1).unwrap());
    let fits = fitter(&series, &series.weights).fit(&x, &all, layout).unwrap();
    let exact = series.answer().unwrap().coefficients;
    let far = crate::oracle::exact(1000.0);
    let value = &(&(&(&exact[2] * &far) + &exact[1]) * &far) + &exact[0];
    assert!((fits.residuals(&x, &all, layout).unwrap()[3] + value.value()).abs() < 1e-15);
}

#[test]
fn every_series_is_its_single_fit() {
    for mut rng in seeds(250) {
        let degree = [0, 1, 1, 2, 2, 3, 3, 4, 5, 8][rng.usize(..10)];
        let length = [degree + 1, degree + 2, 1 + rng.usize(..20), 30 + rng.usize(..70)];
        let [outer, inner] = [[1, 19], [17, 1], [5, 3], [2, 9], [1, 2]][rng.usize(..5)];
        let shape = [outer, length[rng.usize(..4)], inner];
        Array::random(&mut rng, shape, degree).check();
    }
}

#[test]
fn wide_long_and_high_arrays_are_their_single_fits() {
    let shapes = [
        ([2, 4, 1100], 1),
        ([700, 5, 3], 1),
        ([1500, 20, 1], 1),
        ([3, 2500, 1], 2),
        ([2, 2500, 3], 2),
        ([1, 2500, 11], 2),
        ([1, 140_000, 3], 1),
        ([1, 5, 20_001], 1),
        ([7001, 5, 3], 1),
        ([1, 40, 5], 16),
    ];
    for (mut rng, (shape, degree)) in seeds(10).zip(shapes.into_iter().cycle()) {
        Array::random(&mut rng, shape, degree).check();
    }
}

#[test]
fn coefficients_and_statistics_are_the_oracles() {
    for mut rng in seeds(30) {
        let (degree, length) = (rng.usize(..5), rng.usize(7..40));
        let array = Array::random(&mut rng, [1, length, 8], degree);
        let fits = array.fit();
        for (index, series) in array.series.iter().enumerate() {
            if fits.statuses()[index] != Status::Fitted || fits.n()[index] < length as u64 {
                continue;
            }
            let mut series = series.clone();
            series.weights.iter_mut().for_each(|w| *w = w.abs());
            let fit = series.check().unwrap();
            assert_eq!(bits(&fits.coefficients_of(index)), bits(fit.coefficients()));
            let answer = series.answer().unwrap();
            if fit.rss().is_normal() {
                assert_close(fits.rss()[index], answer.rss.value(), 0.0, &series);
                let noise = match series.weighting {
                    Weighting::Sigma => exact(1.0),
                    _ => answer.rss.over(&answer.freedom),
                };
                for (power, row) in answer.unit_covariance.iter().enumerate() {
                    let expected = (0.5 * (&noise * &row[power]).log2()).exp2();
                    assert_close(fits.std_errors()[power * 8 + index], expected, 0.0, &series);
                }
            }
        }
    }
}

#[test]
fn curves_are_accurate_far_from_zero() {
    let x: Vec<f64> = (0..=10).map(|k| 1.75e9 + 60.0 * f64::from(k)).collect();
    let cubic = |k: i32| (1..=9).map(move |scale| f64::from(scale * (k - 5).pow(3)) / 10.0);
    let y: Vec<f64> = (0..=10).flat_map(cubic).collect();
    let layout = Layout::along(&[11, 9], 0).unwrap();
    let fits = fit_many(&x, &y, layout, 3).unwrap();
    let residuals = fits.residuals(&x, &y, layout).unwrap();
    assert!(residuals.iter().all(|residual| residual.abs() < 1e-13));
    let ends = fits.eval(&[x[0], 1e200], Layout::along(&[2, 9], 0).unwrap()).unwrap();
    assert_eq!([ends[0], ends[9]], [-12.5, f64::INFINITY]);
}

#[test]
fn columns_that_must_be_copied_give_the_same_bits() {
    let shapes = [[1, 9, 700], [30, 9, 1], [2, 3000, 2], [3, 3000, 1]];
    for (mut rng, shape) in seeds(4).zip(shapes.into_iter().cycle()) {
        let array = Array::random(&mut rng, shape, 1);
        let [x, y, weights] = array.columns();
        let read = |start: usize, out: &mut [f64]| out.copy_from_slice(&y[start..][..out.len()]);
        let copied = Column::from_reader(y.len(), &read);
        let fits = fitter(&array.series[0], &weights).fit(&x, copied, array.layout());
        assert_eq!(bits(fits.unwrap().coefficients()), bits(array.fit().coefficients()));
    }
}

#[test]
fn plain_coefficients_are_those_of_polyfit() {
    for mut rng in seeds(60) {
        let (degree, length) = (rng.usize(..6), rng.usize(6..40));
        let array = Array::random(&mut rng, [1, length, 12], degree);
        let [x, y, w] = array.columns();
        let w = (!w.is_empty()).then(|| Column::from(&w));
        let fits = polyfit_many((&x).into(), (&y).into(), array.layout(), degree, w).unwrap();
        let mut adjusted = 0;
        for (index, series) in array.series.iter().enumerate() {
            let own: Vec<f64> =
                fits.coefficients().iter().skip(index).step_by(12).copied().collect();
            let w = w.map(|_| (&series.weights).into());
            match polyfit(&series.x, &series.y, degree, w) {
                Ok(fit) => {
                    assert_eq!(bits(&own), bits(fit.coefficients()), "{series:?}");
                    adjusted += usize::from(fit.is_adjusted());
                }
                Err(_) => assert!(own[0].is_nan() && fits.statuses()[index] != Status::Fitted),
            }
        }
        assert_eq!(fits.adjusted(), adjusted);
    }
}

#[test]
fn every_group_is_its_single_fit() {
    for (case, mut rng) in seeds(24).enumerate() {
        let (degree, count) = (rng.usize(..4), if case % 24 == 0 { 900 } else { 25 });
        let weighting = rng.bool().then(|| WEIGHTINGS[rng.usize(..3)]);
        let spacing = [1, 3, 1 << 40][case % 3];
        let mut rows = Vec::new();
        for group in 0..count {
            let size = if rng.u8(..40) == 0 { rng.usize(1000..1100) } else { rng.usize(1..40) };
            let mut series = plain(&mut rng, size, degree);
            series.weights = (0..size).map(|_| normal(&mut rng).exp()).collect();
            trouble(&mut rng, &mut series, [false; 2]);
            let row = |row: usize| [series.x[row], series.y[row], series.weights[row]];
            rows.extend((0..size).map(|at| (Some((group - 7) * spacing), row(at))));
        }
        rows.extend([(None, [1.0, f64::INFINITY, 1.0]); 3]);
        rng.shuffle(&mut rows);
        let [x, y, weights] =
            [0, 1, 2].map(|k| rows.iter().map(|row| row.1[k]).collect::<Vec<_>>());
        let like =
            Problem { degree, weighting: weighting.unwrap_or_default(), ..Problem::default() };
        let groups = Groups::<i64>::from_fn(rows.len(), |row| rows[row].0).unwrap();
        let fits = fitter(&like, &weights).fit_groups(&groups, &x, &y).unwrap();
        assert!(groups.keys().iter().copied().eq((0..count).map(|group| (group - 7) * spacing)));
        let values = fits.eval_rows(groups.indices(), &x).unwrap();
        let residuals = fits.residuals_of_rows(groups.indices(), &x, &y).unwrap();
        let mut members = vec![Vec::new(); count as usize];
        for (row, (key, _)) in rows.iter().enumerate() {
            match key {
                Some(key) => members[(key / spacing + 7) as usize].push(row),
                None => assert!(groups.indices()[row] == NO_GROUP && values[row].is_nan()),
            }
        }
        for (index, members) in members.iter().enumerate() {
            let [x, y, weights] =
                [&x, &y, &weights].map(|all| members.iter().map(|&row| all[row]).collect());
            let series = Problem { x, y, weights, ..like.clone() };
            assert_same(&fits, index, &series, |row| {
                [values[members[row]], residuals[members[row]]]
            });
        }
    }
}

#[test]
fn keys_of_any_kind_come_out_sorted() {
    let mut rng = Rng::with_seed(1);
    let numbers: Vec<u64> = (0..300_000).map(|_| u64::MAX - rng.u64(..500)).collect();
    let names: Vec<String> = numbers.iter().map(u64::to_string).collect();
    let (by_number, by_name) = (Groups::new(&numbers).unwrap(), Groups::new(&names).unwrap());
    assert!(by_number.keys().iter().copied().eq(u64::MAX - 499..=u64::MAX));
    assert_eq!(by_number.indices(), by_name.indices());
    let mut rows = names.iter().zip(by_name.indices());
    assert!(rows.all(|(name, &index)| *name == by_name.keys()[index as usize]));
    let ends = Groups::new(&[i64::MAX, i64::MIN, i64::MAX]).unwrap();
    assert_eq!(ends.indices(), [1, 0, 1]);
    assert_eq!(ends.indices_among(&[i64::MAX]), [0, NO_GROUP, 0]);
}

#[test]
fn fits_survive_storage_and_assembly() {
    for mut rng in seeds(12) {
        let array = Array::random(&mut rng, [20, 12, 1], 2);
        let (whole, [x, ..]) = (array.fit(), array.columns());
        let stored = [1, 0].map(|parity| {
            let half = Array {
                series: array.series.iter().skip(parity).step_by(2).cloned().collect(),
                shape: [10, 12, 1],
                shared: array.shared,
            };
            half.fit().to_bytes()
        });
        assert!(Fits::from_bytes(&stored[0][..stored[0].len() - 1]).is_err());
        let [odd, even] = stored.map(|bytes| Fits::from_bytes(&bytes).unwrap());
        let numbers: [Vec<usize>; 2] = [1, 0].map(|parity| (parity..20).step_by(2).collect());
        let joined = Fits::assemble(&[(&odd, &numbers[0]), (&even, &numbers[1])]).unwrap();
        assert_eq!(bits(joined.coefficients()), bits(whole.coefficients()));
        let values = joined.eval(&x, array.layout()).unwrap();
        for (index, series) in array.series.iter().enumerate() {
            let value = |row: usize| values[array.position(index, row)];
            assert_same(&joined, index, series, |row| [value(row), series.y[row] - value(row)]);
        }
        assert!(Fits::assemble(&[(&odd, &numbers[0]), (&even, &numbers[0])]).is_err());
    }
}

#[test]
fn empty_input_and_wrong_calls() {
    let layout = |shape: &[usize]| Layout::along(shape, 0).unwrap();
    assert!(fit_many(&[1.0, 2.0], &[], layout(&[2, 0]), 1).unwrap().is_empty());
    let no_rows = fit_many(&[], &[], layout(&[0, 9]), 1).unwrap();
    assert_eq!(no_rows.statuses(), [Status::NoRows; 9]);
    assert!(no_rows.eval(&[], layout(&[0, 9])).unwrap().is_empty());
    assert!(fit_groups::<u8>(&[], &[], &[], 1).unwrap().1.is_empty());
    let name_of = |error| match error {
        Error::LengthMismatch { name, .. } => name,
        error => panic!("{error}"),
    };
    let (x, y) = ([1.0, 2.0], [1.0; 6]);
    assert_eq!(name_of(fit_many(&x, &y, layout(&[3, 2]), 1).unwrap_err()), "x");
    assert_eq!(name_of(fit_many(&x, &y, layout(&[2, 2]), 1).unwrap_err()), "y");
    assert_eq!(name_of(fit_groups(&[1], &x, &x, 1).unwrap_err()), "keys");
    assert!(Layout::along(&[2, 3], 2).is_err() && Layout::along(&[usize::MAX, 2], 0).is_err());
    assert!(fit_many(&x, &y, layout(&[2, 3]), 101).unwrap_err().is_usage());
    let both = ManyFitter::degree(1).weights(&x).sigma(&x);
    assert!(both.fit(&x, &y, layout(&[2, 3])).unwrap_err().is_usage());
}

#[test]
fn noise_free_series_far_from_zero_are_their_single_fits() {
    for mut rng in seeds(60) {
        let (degree, length) = (rng.usize(1..6), rng.usize(8..40));
        let mut array = Array::random(&mut rng, [1, length, 8], degree);
        let (start, step) = [(1990.0, 0.25), (1.75e9, 60.0), (2.46e6, 0.1)][rng.usize(..3)];
        for series in &mut array.series {
            let (slope, level) = ([3.0, 0.1][rng.usize(..2)], f64::from(rng.i8(..)));
            series.x = (0..length).map(|k| start + step * k as f64).collect();
            series.y = (0..length).map(|k| level + slope * k as f64).collect();
            series.y[rng.usize(..length)] += [0.0, NAN][rng.usize(..2)];
        }
        array.check();
    }
}
