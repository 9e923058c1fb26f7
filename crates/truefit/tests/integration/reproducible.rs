//! The coefficients depend on the data alone.

use std::process::Command;

use truefit::{Error, Fitter, Pass, Weighting};

use crate::oracle::Problem;
use crate::samples::*;

fn outcome(fit: truefit::Result<truefit::Fit>) -> Result<Vec<u64>, Error> {
    fit.map(|fit| bits(fit.coefficients()))
}

fn any_problem(rng: &mut fastrand::Rng, longest: usize) -> Problem {
    let (degree, n) = (rng.usize(..=12), rng.usize(13..longest));
    let problem = plain(rng, n, degree);
    if rng.bool() { with_weights(rng, problem) } else { problem }
}

#[test]
fn row_order_and_skipped_rows_change_no_bit() {
    for (index, mut rng) in seeds(200).enumerate() {
        let problem = any_problem(&mut rng, if index % 10 == 0 { 40_000 } else { 300 });
        let weight = |row: usize| problem.weights.get(row).copied().unwrap_or(1.0);
        let mut rows: Vec<[f64; 3]> =
            (0..problem.x.len()).map(|row| [problem.x[row], problem.y[row], weight(row)]).collect();
        rows.extend([
            [f64::NAN, 1e300, 1.0],
            [-1e300, f64::NAN, 1e300],
            [f64::INFINITY, f64::NAN, 1.0],
        ]);
        match problem.weighting {
            Weighting::Equal => {}
            Weighting::Sigma => rows.push([1e300, 1e300, f64::NAN]),
            _ => rows.extend([[1e300, 1e300, f64::NAN], [1e300, -1e300, 0.0]]),
        }
        rng.shuffle(&mut rows);
        let [x, y, weights] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column]).collect());
        let shuffled = Problem { x, y, weights, ..problem.clone() };
        assert_eq!(outcome(shuffled.fit()), outcome(problem.fit()), "{problem:?}");
    }
}

#[test]
fn pieces_sent_as_bytes_change_no_bit() {
    for mut rng in seeds(120) {
        let problem = any_problem(&mut rng, 400);
        let piece = rng.usize(1..60);
        let read = |pass: &mut Pass| {
            let request = pass.to_bytes();
            for start in (0..problem.x.len()).step_by(piece) {
                let rows = start..problem.x.len().min(start + piece);
                let mut part = Pass::from_bytes(&request)?;
                part.update(
                    &problem.x[rows.clone()],
                    &problem.y[rows.clone()],
                    problem.weights.get(rows).map(Into::into),
                )?;
                pass.merge(Pass::from_bytes(&part.to_bytes())?)?;
            }
            Ok(())
        };
        let streamed =
            Fitter::degree(problem.degree).weighted(problem.weighting, None).fit_passes(read);
        assert_eq!(outcome(streamed), outcome(problem.fit()), "{problem:?}");
    }
}

#[test]
fn data_that_changes_between_readings_is_refused() {
    let (x, mut y) = (even(40, 0.0, 1.0), vec![1.0; 40]);
    let drifting = |pass: &mut Pass| {
        y[0] += 1.0;
        pass.update(&x, &y, None)
    };
    assert_eq!(Fitter::degree(25).fit_passes(drifting).unwrap_err(), Error::DataChanged);
}

/// Runs itself again under each setting, and compares what those runs print with its own results.
#[test]
fn thread_count_and_instruction_set_change_no_bit() {
    let results: Vec<_> = seeds(40)
        .enumerate()
        .map(|(index, mut rng)| {
            outcome(any_problem(&mut rng, if index % 8 == 0 { 120_000 } else { 500 }).fit())
        })
        .collect();
    let line = format!("results: {results:?}");
    if std::env::var_os("TRUEFIT_TEST_CHILD").is_some() {
        return println!("{line}");
    }
    for (name, value) in
        [("TRUEFIT_THREADS", "1"), ("TRUEFIT_SIMD", "avx2"), ("TRUEFIT_SIMD", "baseline")]
    {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["thread_count_and_instruction_set_change_no_bit", "--nocapture"]);
        let output = child.env("TRUEFIT_TEST_CHILD", "1").env(name, value).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains(&line),
            "{name}={value} gave other bits"
        );
    }
}
