//! A starting curve that a quarter of the rows cannot move, however wild: least trimmed squares.
//!
//! The search is that of Rousseeuw and Van Driessen's FAST-LTS. Curves through a few random rows
//! are each improved by refitting the rows nearest to them, which never raises the trimmed sum.

use super::rows::Rows;
use crate::error::{Error, Result};
use crate::fit::{Fit, Fitter};

/// The accepted chance that no trial is free of wild rows, when a quarter of the rows are wild.
const RISK: f64 = 1e-4;
const MOST_TRIALS: f64 = 200.0;

/// The trials that are improved until they stop improving.
const FINALISTS: usize = 3;
const MOST_STEPS: usize = 20;

struct Trial {
    fit: Fit,
    /// The root of the trimmed sum of squares.
    score: f64,
    nearest: Vec<usize>,
}

/// `None` if these rows, which are in order of x, do not determine a curve.
pub(super) fn least_trimmed_squares(model: &Fitter, rows: &Rows) -> Result<Option<Fit>> {
    let Some(ordinary) = attempt(model, rows)? else {
        return Ok(None);
    };
    let (n, parameters) = (rows.len(), (ordinary.quality.parameters.ceil() as usize).max(1));
    let covered = (n - n / 4).max(parameters + 1).min(n);
    let improve = |trial: &Trial| {
        Ok::<_, Error>(
            attempt(model, &rows.select(&trial.nearest))?.map(|fit| Trial::new(fit, rows, covered)),
        )
    };

    let mut trials = vec![Trial::new(ordinary, rows, covered)];
    let mut random = fastrand::Rng::with_seed(0);
    let count = (RISK.ln() / (1.0 - 0.75f64.powi(parameters as i32)).ln()).clamp(10.0, MOST_TRIALS)
        as usize;
    // Wild rows often come in a run, which at a high degree random subsets seldom all avoid.
    let without_run = (0..=6).map(|sixth| {
        (0..n)
            .filter(|row| !(0..n - covered).contains(&row.wrapping_sub(sixth * covered / 6)))
            .collect()
    });
    let drawn = (0..count).map(|_| random.choose_multiple(0..n, parameters));
    for subset in without_run.chain(drawn).collect::<Vec<Vec<usize>>>() {
        if let Some(fit) = attempt(model, &rows.select(&subset))? {
            let trial = Trial::new(fit, rows, covered);
            trials.push(improve(&trial)?.unwrap_or(trial));
        }
    }
    trials.sort_by(|a, b| a.score.total_cmp(&b.score));
    trials.truncate(FINALISTS);
    for trial in &mut trials {
        for _ in 0..MOST_STEPS {
            match improve(trial)? {
                Some(better) if better.score < trial.score => *trial = better,
                _ => break,
            }
        }
    }
    Ok(trials.into_iter().min_by(|a, b| a.score.total_cmp(&b.score)).map(|trial| trial.fit))
}

/// The fit of some rows, if they give one.
fn attempt(model: &Fitter, rows: &Rows) -> Result<Option<Fit>> {
    crate::threads::checkpoint()?;
    match rows.fit(model) {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        outcome => Ok(outcome.ok()),
    }
}

impl Trial {
    fn new(fit: Fit, rows: &Rows, covered: usize) -> Self {
        let mut distances = vec![0.0; rows.len()];
        rows.distances(&fit, 0, &mut distances);
        let mut nearest: Vec<usize> = (0..rows.len()).collect();
        let furthest = distances
            [*nearest.select_nth_unstable_by_key(covered - 1, |&row| distances[row].to_bits()).1];
        nearest.truncate(covered);
        let unit = furthest.clamp(f64::MIN_POSITIVE, f64::MAX);
        let score =
            unit * nearest.iter().map(|&row| (distances[row] / unit).powi(2)).sum::<f64>().sqrt();
        Self { fit, score, nearest }
    }
}
