//! Seeded problems of the kinds that are hard for a fit.

use fastrand::Rng;
use truefit::Weighting;

use crate::oracle::Problem;

/// The seeds of a property test: `usual` of them, times `TRUEFIT_TEST_SCALE` for a long run.
pub fn seeds(usual: u64) -> impl Iterator<Item = Rng> {
    let scale = std::env::var("TRUEFIT_TEST_SCALE").map_or(1, |text| text.parse().unwrap());
    (0..usual * scale).map(|seed| Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

pub fn even(n: usize, low: f64, high: f64) -> Vec<f64> {
    (0..n).map(|i| low + (high - low) * i as f64 / (n - 1).max(1) as f64).collect()
}

pub fn horner(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, term| sum * x + term)
}

pub fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

pub fn abscissae(rng: &mut Rng, n: usize) -> Vec<f64> {
    let kind = rng.u8(..8);
    let far = 10f64.powi(rng.i32(1..8));
    let value = |i: usize| match kind {
        0 => i as f64,
        1 => 2.0 * rng.f64() - 1.0,
        2 => f64::from(rng.u8(..3)) + 1e-4 * rng.f64(),
        3 => 10f64.powf(8.0 * i as f64 / n as f64 - 4.0),
        4 => 1.75e9 + 60.0 * i as f64,
        5 if i == n / 2 => far,
        5 => rng.f64(),
        6 => f64::from(rng.u8(..12)) / 10.0,
        _ => 1990.0 + i as f64 / 12.0,
    };
    (0..n).map(value).collect()
}

pub fn ordinates(rng: &mut Rng, x: &[f64], degree: usize) -> Vec<f64> {
    let curve: Vec<f64> = (0..=rng.usize(..=degree)).map(|_| f64::from(rng.i8(-9..=9))).collect();
    let span = x.iter().fold(f64::MIN_POSITIVE, |most: f64, value| most.max((value - x[0]).abs()));
    let kind = rng.u8(..7);
    let value = |&at: &f64| match kind {
        0 => horner(&curve, at - x[0]),
        1 => horner(&curve, (at - x[0]) / span),
        2 => horner(&curve, (at - x[0]) / span) + 1e-11 * normal(rng),
        3 => 1e9 + normal(rng),
        4 => f64::from(rng.u8(..3)),
        _ => horner(&curve, (at - x[0]) / span) + normal(rng),
    };
    x.iter().map(value).collect()
}

/// An unweighted problem of `n` rows at ordinary scales.
pub fn plain(rng: &mut Rng, n: usize, degree: usize) -> Problem {
    let x = abscissae(rng, n);
    Problem::new(&x, &ordinates(rng, &x, degree), degree)
}

/// A small problem: often as short as it can be, or near a multiple of a vector or a run.
pub fn small(rng: &mut Rng, highest_degree: usize) -> Problem {
    let degree = rng.usize(..=highest_degree);
    let n = match rng.u8(..8) {
        0 => degree + 1,
        1 => degree + 2,
        2 => [16, 32, 64, 128, 256][rng.usize(..5)] + rng.usize(..3) - 1,
        _ => degree + rng.usize(1..25),
    };
    plain(rng, n, degree)
}

pub fn with_weights(rng: &mut Rng, problem: Problem) -> Problem {
    let weighting = [Weighting::Relative, Weighting::Sigma, Weighting::Root][rng.usize(..3)];
    let decades = [0.5, 3.0, 20.0][rng.usize(..3)];
    let scale = 10f64.powi([0, 0, -120, 120][rng.usize(..4)]);
    // Few distinct values, because the oracle multiplies all the different sigmas together.
    let values: Vec<f64> = (0..4).map(|_| scale * 10f64.powf(decades * rng.f64())).collect();
    let weights = problem.x.iter().map(|_| values[rng.usize(..4)]).collect();
    Problem { weights, weighting, ..problem }
}

pub fn with_extreme_scales(rng: &mut Rng, mut problem: Problem) -> Problem {
    for column in [&mut problem.x, &mut problem.y] {
        let largest = column.iter().fold(1.0, |most: f64, value| most.max(value.abs()));
        let scale =
            [1.0, 1e-320, 1e-300, 1e-100, 1e-20, 1e20, 1e100, 1e300, 1.7e308][rng.usize(..9)];
        column.iter_mut().for_each(|value| *value = *value / largest * scale);
    }
    problem
}

/// Values that sit on the edges of the arithmetic: neighbouring doubles, powers of two, mirror
/// images, and magnitudes from all over the range.
pub fn edgy(rng: &mut Rng, n: usize) -> Vec<f64> {
    let kind = rng.u8(..6);
    let base = [1.0, -2.0, 0.1, 1.75e18, 1e-300, f64::MIN_POSITIVE, 0.0, -1e300][rng.usize(..8)]
        .to_bits()
        .max(8);
    let mut values: Vec<f64> = Vec::new();
    for index in 0..n {
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        values.push(match kind {
            0 => f64::from_bits(base - 8 + rng.u64(..17)),
            1 => f64::from_bits(base + rng.u64(..2)),
            2 => sign * 2f64.powi(rng.i32(-80..5)),
            3 => sign * rng.f64() * 10f64.powi(rng.i32(-320..308)),
            4 if index % 2 == 1 => -values[index - 1],
            4 => rng.f64(),
            _ => sign * f64::from(rng.u8(..4)),
        });
    }
    values
}

pub fn with_constraints(rng: &mut Rng, mut problem: Problem) -> Problem {
    let kind = rng.u8(1..8);
    if kind & 1 != 0 {
        let mut powers: Vec<usize> = (0..problem.degree).filter(|_| rng.bool()).collect();
        powers.push(problem.degree);
        problem.powers = Some(powers);
    }
    if kind & 2 != 0 {
        let free = problem.powers.as_ref().map_or(problem.degree + 1, Vec::len);
        let row = rng.usize(..problem.x.len());
        // Zero is left out under chosen powers, where the oracle could meet a constraint twice.
        let points =
            [(problem.x[row] + 0.5, problem.y[row]), (if kind & 1 == 0 { 0.0 } else { 3.25 }, 0.0)];
        problem.through = points[..rng.usize(1..=free.min(2))].to_vec();
    }
    if kind & 4 != 0 {
        problem.ridge = 10f64.powi(rng.i32(-12..12));
    }
    problem
}

pub fn noisy(rng: &mut Rng, x: &[f64], curve: &[f64], noise: f64) -> Vec<f64> {
    x.iter().map(|&x| horner(curve, x) + noise * normal(rng)).collect()
}

pub fn curve_of_degree(rng: &mut Rng, degree: usize) -> Vec<f64> {
    (0..=degree).map(|_| (1.0 + rng.f64()) * if rng.bool() { 1.0 } else { -1.0 }).collect()
}

/// Normal errors of deviation 1, of which neighbours have this `correlation`.
pub fn drifting(rng: &mut Rng, n: usize, correlation: f64) -> Vec<f64> {
    let (mut value, new) = (normal(rng), (1.0 - correlation * correlation).sqrt());
    let step = |_| {
        value = correlation * value + new * normal(rng);
        value
    };
    (0..n).map(step).collect()
}

pub fn log_spaced(n: usize, decades: f64) -> Vec<f64> {
    even(n, 0.0, decades).into_iter().map(|power| 10f64.powf(power)).collect()
}

/// Each value so many `times` in a row.
pub fn replicated(values: &[f64], times: usize) -> Vec<f64> {
    values.iter().flat_map(|&value| vec![value; times]).collect()
}

/// The rows in an order of the `rng`'s choosing.
pub fn shuffled(rng: &mut Rng, x: &[f64], y: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let mut rows = Vec::from_iter(x.iter().copied().zip(y.iter().copied()));
    rng.shuffle(&mut rows);
    rows.into_iter().unzip()
}

/// The percentage of seeded `runs` in which each of the things that `trial` looks for happens.
pub fn rates<const N: usize>(runs: u64, mut trial: impl FnMut(&mut Rng) -> [bool; N]) -> [f64; N] {
    let mut counts = [0.0; N];
    for mut rng in seeds(runs).take(runs as usize) {
        counts.iter_mut().zip(trial(&mut rng)).for_each(|(count, hit)| *count += f64::from(hit));
    }
    counts.map(|count| 100.0 * count / runs as f64)
}

/// Prints the percentages, for `--nocapture`, and asserts that each is in the `range`.
#[track_caller]
pub fn assert_rates(what: &str, rates: &[f64], range: std::ops::RangeInclusive<f64>) {
    println!("{what}: {rates:.1?}");
    assert!(rates.iter().all(|rate| range.contains(rate)), "{what}: {rates:?}");
}
