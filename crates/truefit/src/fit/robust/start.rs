//! A starting curve that a quarter of the rows cannot move, however wild: least trimmed squares.
//!
//! The search is that of Rousseeuw and Van Driessen's FAST-LTS. Curves through a few random rows
//! are each improved by refitting the rows nearest to them, which never raises the trimmed sum.

use super::rows::Rows;
use crate::certify::Precision;
use crate::curve::Centred;
use crate::error::{Error, Result};
use crate::fit::{Fit, Fitter};

/// The accepted chance that no trial is free of wild rows, when a quarter of the rows are wild.
const RISK: f64 = 1e-4;
const MOST_TRIALS: f64 = 200.0;

/// The trials that are improved until they stop improving.
const FINALISTS: usize = 3;
const MOST_STEPS: usize = 20;

struct Trial {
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
    // Where all the rows are easy to fit, a subset that is not gives a wild curve, which loses
    // whether it is exact or not. So trials are then spared their proofs.
    let is_easy =
        ordinary.precision() == Precision::Double && model.model(ordinary.degree())?.is_plain();
    let try_rows = |subset: &[usize]| {
        let subset = rows.select(subset);
        let curve = match is_easy {
            true => subset.sketch(ordinary.degree())?,
            false => attempt(model, &subset)?.map(|fit| fit.solved().curve()),
        };
        Ok::<_, Error>(curve.and_then(|curve| Trial::new(&curve, rows, covered)))
    };

    let mut trials = Vec::from_iter(Trial::new(&ordinary.solved().curve(), rows, covered));
    let (mut random, mut order) = (fastrand::Rng::with_seed(0), Vec::from_iter(0..n));
    let count = (RISK.ln() / (1.0 - 0.75f64.powi(parameters as i32)).ln()).clamp(10.0, MOST_TRIALS)
        as usize;
    // Wild rows often come in a run, which at a high degree random subsets seldom all avoid.
    let without_run = (0..=6).map(|sixth| {
        (0..n)
            .filter(|row| !(0..n - covered).contains(&row.wrapping_sub(sixth * covered / 6)))
            .collect()
    });
    let drawn = (0..count).map(|_| {
        let size = parameters.min(n);
        (0..size).for_each(|place| order.swap(place, random.usize(place..n)));
        order[..size].to_vec()
    });
    for subset in without_run.chain(drawn) {
        if let Some(trial) = try_rows(&subset)? {
            trials.push(try_rows(&trial.nearest)?.unwrap_or(trial));
        }
    }
    trials.sort_by(|a, b| a.score.total_cmp(&b.score));
    trials.truncate(FINALISTS);
    for trial in &mut trials {
        for _ in 0..MOST_STEPS {
            match try_rows(&trial.nearest)? {
                Some(better) if better.score < trial.score => *trial = better,
                _ => break,
            }
        }
    }
    trials.sort_by(|a, b| a.score.total_cmp(&b.score));
    for trial in trials {
        if let Some(fit) = attempt(model, &rows.select(&trial.nearest))? {
            return Ok(Some(fit));
        }
    }
    Ok(Some(ordinary))
}

/// The fit of some rows, if they give one.
fn attempt(model: &Fitter, rows: &Rows) -> Result<Option<Fit>> {
    crate::numeric::threads::checkpoint()?;
    match rows.fit(model) {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        outcome => Ok(outcome.ok()),
    }
}

impl Trial {
    /// `None` for a curve that is not finite at enough rows.
    fn new(curve: &Centred, rows: &Rows, covered: usize) -> Option<Self> {
        let mut distances = vec![0.0; rows.len()];
        rows.distances(curve, 0, &mut distances);
        let mut nearest: Vec<usize> = (0..rows.len()).collect();
        let furthest = distances
            [*nearest.select_nth_unstable_by_key(covered - 1, |&row| distances[row].to_bits()).1];
        nearest.truncate(covered);
        let unit = furthest.clamp(f64::MIN_POSITIVE, f64::MAX);
        let score =
            unit * nearest.iter().map(|&row| (distances[row] / unit).powi(2)).sum::<f64>().sqrt();
        (!score.is_nan()).then_some(Self { score, nearest })
    }
}
