//! Times `truefit::fit` beside the other crates, and prints one line of JSON for each workload.
//!
//! `benches/run.py` runs this and formats the results. Arguments of the form `N:DEGREE` choose
//! the workloads; `--escalation` counts how often ordinary data needs a second reading instead.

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
    let measure =
        if arguments.iter().any(|argument| argument == "--escalation") { escalation } else { race };
    for (n, degree) in arguments.iter().filter_map(|argument| argument.split_once(':')) {
        measure(n.parse().expect("N is a number"), degree.parse().expect("DEGREE is a number"));
    }
}
