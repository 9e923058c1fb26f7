//! Fits that wild y values do not move: Tukey's bisquare, by iteratively reweighted least squares.
//!
//! Each round weighs a row by `(1 - (r / 4.685s)²)²`, or 0 beyond that distance, where r is its
//! residual and s the median of `|r|` over 0.6745. That is 95% as efficient as least squares on
//! normal errors. The objective has many minima, so the [`start`] matters. Every round is an exact
//! weighted fit. The statistics describe the rows that keep some weight.

mod rows;
mod start;

use rows::Rows;
use serde::{Deserialize, Serialize};

use super::{Fit, Fitter, Warning, degree};
use crate::arithmetic::Scaled;
use crate::column::{Columns, Weighting};
use crate::error::{Error, Result};

const TUNING: f64 = 4.685;

/// The median of `|r|` for standard normal errors.
const NORMAL_MEDIAN: f64 = 0.674_489_750_196_081_7;

/// The move of the curve, in units of the scale, below which the iteration has converged.
const TOLERANCE: f64 = 1e-8;

/// After this many rounds the scale is held, so that each round lowers one objective.
const ROUNDS_WITH_FREE_SCALE: usize = 50;
const MOST_ROUNDS: usize = 500;

/// Rows in the sample that the start is searched on, and in the one that then refines it cheaply.
const SAMPLE_ROWS: [usize; 2] = [600, 30_000];

/// What a robust fit did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Robustness {
    /// The rows, counted from 0, that were given no weight at all.
    pub outliers: Vec<usize>,
    /// The robust estimate of the residuals' standard deviation, for a row of weight 1.
    pub scale: f64,
    /// The number of reweightings of all the rows.
    pub iterations: usize,
    /// Whether the curve had stopped moving.
    pub converged: bool,
}

/// A curve, and the residuals and scale whose weights produced it.
struct Settled {
    fit: Fit,
    residuals: Vec<f64>,
    scale: f64,
    iterations: usize,
    converged: bool,
}

pub(super) fn fit(fitter: &Fitter, columns: &Columns) -> Result<Fit> {
    Error::check_room(columns.len().saturating_mul(3))?;
    let ordinary = Fitter { robust: false, ..*fitter };
    // Faults in the data and in the options are those of any fit, and are found as in any fit.
    let (skipped, x_range) = match ordinary.fit_columns(columns)? {
        fit if fit.quality.degrees_of_freedom() == 0.0 => {
            return Ok(with_report(
                fit,
                Robustness { outliers: Vec::new(), scale: 0.0, iterations: 0, converged: true },
            ));
        }
        fit => (fit.skipped, fit.x_range),
    };
    let mut scratch = Default::default();
    let rows = Rows::new(&columns.block(0..columns.len(), &mut scratch));
    let model = Fitter::default().through(fitter.through).ridge(fitter.ridge);
    let model = Fitter { degree: fitter.degree, powers: fitter.powers, ..model };
    let (settled, chosen) = match model.fixed_degree() {
        Some(_) => (settle(&model, &rows)?, None),
        None => choose_degree(&model, &rows).map(|(settled, chosen)| (settled, Some(chosen)))?,
    };
    let mut fit = describe(&model, &rows, settled)?;
    fit.quality.known_variance = columns.weighting == Weighting::Sigma;
    // The curve describes the whole range of x, also where only outliers lie.
    (fit.skipped, fit.x_range, fit.derived) = (skipped, x_range, Default::default());
    if let Some(chosen) = chosen.and_then(|chosen| chosen.notes) {
        fit.notes_mut().warnings.extend(chosen.warnings);
        fit.notes_mut().degree_choice = chosen.degree_choice;
    }
    Ok(fit)
}

/// Raises the degree until the rows that a robust fit keeps ask for no higher one.
/// Also returns the ordinary automatic fit of those rows.
fn choose_degree(model: &Fitter, rows: &Rows) -> Result<(Settled, Fit)> {
    let at = |degree: usize| settle(&Fitter { degree: Some(degree), ..*model }, rows);
    let judge = |degree: usize| {
        let settled = at(degree)?;
        settled.fit_kept(model, rows).map(|chosen| (settled, chosen))
    };
    let sample = rows.sample(SAMPLE_ROWS[0]);
    let is_whole = sample.len() == rows.usable();
    let mut degree = degree::pinned_x(model).len();
    if !is_whole {
        degree = choose_degree(model, &sample).map_or(degree, |(_, chosen)| chosen.degree());
    }
    // A degree that is too low leaves residuals so large that outliers hide among them, and those
    // then hide the need for a higher degree. So the next two are tried as well.
    let is_outdone = |degree: usize| {
        let mut higher = (degree + 1..=degree + 2)
            .filter(|higher| is_whole && 3 * (higher + 1) <= rows.usable());
        higher.any(|higher| judge(higher).is_ok_and(|(_, chosen)| chosen.degree() > degree))
    };
    loop {
        let (settled, chosen) = judge(degree)?;
        match chosen.degree() {
            wanted if wanted > degree || is_outdone(degree) => degree += 1,
            wanted if wanted < degree => return Ok((at(wanted)?, chosen)),
            _ => return Ok((settled, chosen)),
        }
    }
}

fn settle(model: &Fitter, rows: &Rows) -> Result<Settled> {
    let small = rows.sample(SAMPLE_ROWS[0]);
    let mut fit = match start::least_trimmed_squares(model, &small)? {
        Some(start) => start,
        None => rows.fit(model)?,
    };
    if rows.len() > 4 * SAMPLE_ROWS[1] {
        fit = reweight(model, &rows.sample(SAMPLE_ROWS[1]), &small, fit, 1e-3)?.fit;
    }
    reweight(model, rows, &small, fit, TOLERANCE)
}

/// Iterates from `fit` until the curve moves by less than `tolerance` on the `witnesses`.
fn reweight(
    model: &Fitter,
    rows: &Rows,
    witnesses: &Rows,
    fit: Fit,
    tolerance: f64,
) -> Result<Settled> {
    let mut state = Settled {
        fit,
        residuals: vec![0.0; rows.len()],
        scale: 0.0,
        iterations: 0,
        converged: false,
    };
    let mut before = witnesses.weighted_values(&state.fit);
    // A curve can pass through as many rows as it has parameters, which must not bring the scale to 0.
    let parameters = state.fit.quality.parameters.ceil() as usize;
    let ignored =
        if rows.usable() < 5 * parameters { parameters.min(rows.usable() - 1) } else { 0 };
    while !state.converged && state.iterations < MOST_ROUNDS {
        let median =
            rows.residuals(&state.fit, &mut state.residuals, ignored, state.scale * NORMAL_MEDIAN)?;
        let size = before.iter().fold(0.0, |most, value| value.abs().max(most));
        let rounding = (4.0 * f64::EPSILON * size).max(f64::MIN_POSITIVE);
        if state.iterations < ROUNDS_WITH_FREE_SCALE {
            state.scale = (median / NORMAL_MEDIAN).max(rounding);
        }
        let scale = state.scale;
        state.fit = match rows
            .fit_discounted(model, &state.residuals, |distance| root_weight(distance, scale))
        {
            // The rows that would be left do not determine a curve.
            Err(Error::TooFewDistinct { .. } | Error::Singular | Error::NoRows { .. }) => {
                state.residuals.iter_mut().for_each(|residual| *residual *= 0.0);
                break;
            }
            fit => fit?,
        };
        let after = witnesses.weighted_values(&state.fit);
        state.converged = before
            .iter()
            .zip(&after)
            .all(|(a, b)| (a - b).abs() <= tolerance * state.scale + rounding / 2.0);
        (before, state.iterations) = (after, state.iterations + 1);
    }
    Ok(state)
}

/// The root of the bisquare weight, which is 0 for NaN.
#[inline(always)]
fn root_weight(distance: f64, scale: f64) -> f64 {
    let share = distance * (1.0 / TUNING / scale);
    (1.0 - share * share).max(0.0)
}

impl Settled {
    /// Whether a row has some weight, as outliers and missing rows do not.
    fn keeps(&self, row: usize) -> bool {
        root_weight(self.residuals[row], self.scale) > 0.0
    }

    /// The ordinary fit of the rows that have some weight.
    fn fit_kept(&self, model: &Fitter, rows: &Rows) -> Result<Fit> {
        let scale = self.scale;
        rows.fit_discounted(model, &self.residuals, |distance| {
            f64::from(u8::from(root_weight(distance, scale) > 0.0))
        })
    }
}

/// The robust curve, with statistics that give the rows it kept their own weights again.
fn describe(model: &Fitter, rows: &Rows, settled: Settled) -> Result<Fit> {
    let model = Fitter { degree: Some(settled.fit.degree()), ..*model };
    let kept = settled.fit_kept(&model, rows)?;
    let mut residuals = vec![0.0; rows.len()];
    rows.residuals(&settled.fit, &mut residuals, 0, settled.scale * NORMAL_MEDIAN)?;
    let is_kept = |row: &usize| settled.keeps(*row);
    let squares: f64 =
        (0..rows.len()).filter(is_kept).map(|row| (residuals[row] / settled.scale).powi(2)).sum();
    let outliers =
        (0..rows.len()).filter(|row| !is_kept(row) && !residuals[*row].is_nan()).collect();
    let Settled { mut fit, scale, iterations, converged, .. } = settled;
    fit.quality = kept.quality;
    if !kept.quality.rss.is_zero() {
        fit.quality.rss = Scaled::from(squares) * scale * scale;
        fit.quality.explained = kept.quality.explained - (fit.quality.rss - kept.quality.rss);
    }
    fit.y_range = kept.y_range;
    Ok(with_report(fit, Robustness { outliers, scale, iterations, converged }))
}

fn with_report(mut fit: Fit, robustness: Robustness) -> Fit {
    let notes = fit.notes_mut();
    notes.warnings.extend(
        (!robustness.converged)
            .then_some(Warning::NotConverged { iterations: robustness.iterations }),
    );
    notes.robustness = Some(robustness);
    fit
}
