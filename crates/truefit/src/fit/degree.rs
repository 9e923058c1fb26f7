//! Choosing the degree.
//!
//! One factorisation at the highest degree gives the residual sum of squares of every lower one.
//! Data that some degree reproduces to rounding error takes the lowest such degree. Otherwise the
//! least of `n·ln(RSS) + k·(1 + ln(n)·n/(n - k - 1))` wins, for k parameters: the Bayesian
//! information criterion, with a small-sample factor without which ten points are mostly
//! overfitted. The 1 is empirical. It lifts the success on ten points of pure noise above 90%.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fit, Fitter, Warning};
use crate::arithmetic::Scaled;

use crate::error::{Error, Result};
use crate::solve::{Needs, Reader, Solver};

/// The highest degree that is tried.
const HIGHEST: usize = 10;

/// Residuals within this share of the largest y are taken for its rounding errors.
const ROUNDING_NOISE: f64 = 2.0 * f64::EPSILON;

/// The standard deviations of correlation that make a pattern. Chance gives one fit in 10,000.
const PATTERN_THRESHOLD: f64 = 3.7;

/// Why a degree was chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DegreeChoice {
    /// The lowest degree that was tried.
    pub lowest: usize,
    /// The highest degree that was tried.
    pub highest: usize,
    /// Whether the chosen degree reproduces y to rounding error.
    pub exact: bool,
}

impl fmt::Display for DegreeChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lowest, highest, exact } = self;
        match exact {
            true => write!(f, "the lowest degree that reproduces y to rounding error"),
            false if lowest == highest => {
                write!(f, "the data has too few points to compare degrees")
            }
            false => write!(f, "the best small-sample BIC of degrees {lowest} to {highest}"),
        }
    }
}

pub(super) fn fit(fitter: &Fitter, reader: &mut Reader) -> Result<Fit> {
    fitter.check_options()?;
    if fitter.ridge != 0.0 {
        let reason = "ridge tames a degree that is too high, so give that degree";
        return Err(Error::ConflictingOptions {
            options: ["ridge", "an automatic degree"],
            reason,
        });
    }
    let pinned = pinned_x(fitter);
    let limit = HIGHEST.max(pinned.len()).min(crate::MAX_DEGREE);
    fitter.with_solver(limit, true, reader, |solver| {
        let (degree, choice) = choose(fitter, solver, limit, &pinned)?;
        solver.lower_degree_to(degree);
        let mut fit = Fit::solve(solver, &fitter.model(degree)?)?;
        let at_limit = (degree == choice.highest).then_some(Warning::DegreeAtLimit { degree });
        let warnings = if choice.exact { [None, None] } else { [at_limit, pattern(&fit, solver)] };
        fit.notes_mut().warnings.extend(warnings.into_iter().flatten());
        fit.notes_mut().degree_choice = Some(choice);
        Ok(fit)
    })
}

/// The distinct x of the points that the curve passes through. Each takes up one degree.
pub(super) fn pinned_x(fitter: &Fitter) -> Vec<f64> {
    let mut pinned: Vec<f64> = fitter.through.iter().map(|&(x, _)| x).collect();
    pinned.sort_by(f64::total_cmp);
    pinned.dedup();
    pinned
}
fn choose(
    fitter: &Fitter,
    solver: &mut Solver,
    limit: usize,
    pinned: &[f64],
) -> Result<(usize, DegreeChoice)> {
    let extent = solver.extent();
    let n = extent.rows as f64;
    let degree_of = |parameters: usize| (parameters + pinned.len()).saturating_sub(1);
    let informative = solver.survey().distinct().iter().filter(|x| !pinned.contains(x)).count();
    // Two or three points get a line: they cannot test anything, and a constant would surprise.
    let line = 2usize.saturating_sub(pinned.len()).max(1);
    let most = (limit + 1)
        .saturating_sub(pinned.len())
        .min(informative)
        .min(((n - 1.0) as usize).max(line));
    solver.lower_degree_to(degree_of(most));

    let noise = Scaled::from(extent.y_reach()) * ROUNDING_NOISE;
    let least_floor = noise * noise * extent.least_weight(solver.weighting()) * n;
    let fullest = solver.solve(&fitter.model(degree_of(most))?, Needs::Comparison(least_floor))?;
    let floor = noise * noise * fullest.total_weight;
    let mut rss = vec![fullest.rss; most + 1];
    for (parameters, gain) in fullest.gains().into_iter().enumerate().rev() {
        rss[parameters] = rss[parameters + 1] + gain;
    }

    let fewest = most.min(1);
    let exact = (fewest..=most).find(|&k| rss[k] <= floor && (k as f64) < n);
    let testable = most.min((n - 2.0) as usize);
    let candidates = if testable < line.min(most) { most..=most } else { fewest..=testable };
    let price = n.ln() * n;
    let score = |k: usize| (n * rss[k].ln() + k as f64 * (1.0 + price / (n - k as f64 - 1.0)), k);
    let least = || {
        candidates.clone().map(score).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(most, |(_, k)| k)
    };
    let best = exact.unwrap_or_else(least);
    let highest = degree_of(best.max(*candidates.end()));
    Ok((
        degree_of(best),
        DegreeChoice { lowest: degree_of(*candidates.start()), highest, exact: exact.is_some() },
    ))
}

/// Looks for serial correlation, in order of x, among the residuals of the sampled rows.
fn pattern(fit: &Fit, solver: &Solver) -> Option<Warning> {
    let rows = solver.survey().sample();
    let count = rows.len();
    if (count as f64) < PATTERN_THRESHOLD * PATTERN_THRESHOLD {
        return None;
    }
    // The low bits of each sort key hold its row, so that plain integers are sorted.
    let low = 0.5 * fit.x_range[0];
    let key = |(index, [x, ..]): (usize, &[f64; 3])| {
        (0.5 * x - low).abs().to_bits() & !0xfff | index as u64
    };
    let mut order: Vec<u64> = rows.iter().enumerate().map(key).collect();
    order.sort_unstable();
    let in_order = || order.iter().map(|key| &rows[(key & 0xfff) as usize]);
    let [x, y] = [0, 1].map(|column| in_order().map(|row| row[column]).collect::<Vec<f64>>());
    let mut residuals = vec![0.0; count];
    fit.solved().curve().residuals_into(&x, Some(&y), &mut residuals);

    let per_deviation = 1.0 / fit.residual_sd();
    let (mut previous, mut neighbours, mut squares) = (0.0, 0.0, 0.0);
    for (residual, &[.., value]) in residuals.into_iter().zip(in_order()) {
        let residual = residual * solver.weighting().root(value) * per_deviation;
        neighbours += residual * previous;
        squares += residual * residual;
        previous = residual;
    }
    let correlation = neighbours / squares;
    (correlation * (count as f64).sqrt() > PATTERN_THRESHOLD)
        .then_some(Warning::PatternInResiduals { correlation })
}
