//! Times `truefit::fit` beside the other crates, and prints one line of JSON for each workload.
//!
//! `benches/run.py` runs this and formats the results. Arguments of the form `N:DEGREE` choose
//! the workloads. After `--plain-sums` the peer is a loop of a cubic's inexact sums, and
//! `--escalation` counts how often ordinary data needs long numbers instead.

use std::hint::black_box;
use std::time::{Duration, Instant};

use ndarray::ArrayView1;

/// The least time for one call, over batches that together take about a third of a second.
fn seconds<T>(mut call: impl FnMut() -> T) -> f64 {
    let (start, mut best, mut batch, mut batches) = (Instant::now(), f64::MAX, 1, 0);
    while batches < 2 || start.elapsed() < Duration::from_millis(300) {
        let timer = Instant::now();
        (0..batch).for_each(|_| drop(black_box(call())));
        let elapsed = timer.elapsed().as_secs_f64();
        best = best.min(elapsed / f64::from(batch));
        batch *= if elapsed < 1e-3 { 2 } else { 1 };
        batches += 1;
    }
    best
}

/// Shuffled x on [0, 10], and a smooth curve with 10% noise.
fn data(n: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let x: Vec<f64> = (0..n).map(|_| 10.0 * random.f64()).collect();
    let y = x.iter().map(|x| (x / 3.0).sin() + 0.35 * (random.f64() - 0.5)).collect();
    (x, y)
}

fn race(n: usize, degree: usize) {
    let (x, y) = data(n, 0);
    let pairs: Vec<(f64, f64)> = x.iter().copied().zip(y.iter().copied()).collect();
    let (x_view, y_view) = (ArrayView1::from(&x), ArrayView1::from(&y));
    let ours = seconds(|| truefit::fit(black_box(&x), &y, degree).expect("the data is valid"));
    let peers = [
        ("polyfit", seconds(|| polyfit::MonomialFit::new(black_box(&pairs[..]), degree).is_ok())),
        (
            "polyfit-residuals",
            seconds(|| polyfit_residuals::try_fit_poly(black_box(x_view), y_view, degree).is_ok()),
        ),
        (
            "polyfit-rs",
            seconds(|| polyfit_rs::polyfit_rs::polyfit(black_box(&x), &y, degree).is_ok()),
        ),
    ];
    let (name, peer) =
        peers.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are peers");
    println!(
        r#"{{"n": {n}, "degree": {degree}, "ours": {ours:e}, "peer": {peer:e}, "peer_name": "{name}"}}"#
    );
}

/// The sums of a cubic in plain doubles, on every core: as fast as the data can be read.
fn plain_sums(x: &[f64], y: &[f64]) -> Vec<[f64; 10]> {
    let sum = |(x, y): (&[f64], &[f64])| {
        let mut sums = [0f64; 10];
        fearless_simd::dispatch!(fearless_simd::Level::new(), _simd => for (&x, &y) in x.iter().zip(y) {
            let (square, cube) = (x * x, x * x * x);
            let terms = [x, square, cube, square * square, square * cube, cube * cube, y, x * y, square * y, cube * y];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum = sum.algebraic_add(term);
            }
        });
        sums
    };
    let share = x.len().div_ceil(truefit::max_threads());
    std::thread::scope(|scope| {
        let pieces = x.chunks(share).zip(y.chunks(share));
        let threads = Vec::from_iter(pieces.map(|piece| scope.spawn(move || sum(piece))));
        threads.into_iter().map(|thread| thread.join().expect("a sum cannot fail")).collect()
    })
}

fn memory_limit(n: usize, degree: usize) {
    let (x, y) = data(n, 0);
    let ours = seconds(|| truefit::fit(black_box(&x), &y, degree).expect("the data is valid"));
    let peer = seconds(|| plain_sums(black_box(&x), &y));
    println!(r#"{{"ours": {ours:e}, "peer": {peer:e}, "peer_name": "plain sums"}}"#);
}

fn escalation(n: usize, degree: usize) {
    let runs = (100_000_000 / n).min(5000) as u64;
    let escalates = |&seed: &u64| {
        let (x, y) = data(n, seed);
        truefit::fit(&x, &y, degree).expect("the data is valid").precision()
            != truefit::Precision::Double
    };
    let escalated = (0..runs).filter(escalates).count();
    println!(r#"{{"n": {n}, "degree": {degree}, "runs": {runs}, "escalated": {escalated}}}"#);
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let measure = match arguments.first().map(String::as_str) {
        Some("--escalation") => escalation,
        Some("--plain-sums") => memory_limit,
        _ => race,
    };
    for (n, degree) in arguments.iter().filter_map(|argument| argument.split_once(':')) {
        measure(n.parse().expect("N is a number"), degree.parse().expect("DEGREE is a number"));
    }
}
