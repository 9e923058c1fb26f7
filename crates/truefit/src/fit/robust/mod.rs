//! Fits that wild y values do not move: Tukey's bisquare, by iteratively reweighted least squares.
//!
//! Each round weighs a row by `(1 - (r / 4.685s)²)²`, or 0 beyond that distance, where r is its
//! residual and s the median of `|r|` over 0.6745. That is 95% as efficient as least squares on
//! normal errors. The objective has many minima, so the [`start`] matters. The first rounds are a
//! [`draft`] in doubles, and the last are exact weighted fits. Coarsely rounded readings get a
//! [`rounding`] step within which no row is discounted.
//!
//! The residual deviation and R² describe the rows that keep some weight. The errors are those of
//! the M-estimator, by Huber's formula with his factor for small samples. Its design matrix is that of
//! the last round, so that a stretch of x with only outliers adds no precision.

mod draft;
mod loss;
mod rounding;
mod rows;
mod start;

use draft::Draft;
pub(super) use loss::Discount;
use loss::{Loss, Median};
use rows::Rows;
use serde::{Deserialize, Serialize};

use super::degree::Judge;
use super::{Fit, Fitter, Warning};
use crate::data::{Columns, Weighting};
use crate::error::{Error, Result};
use crate::numeric::simd::fused;
use crate::numeric::{Lanes, Scaled};
use crate::statistics::{Errors, Inference, Quality};

/// The median of `|r|` for standard normal errors.
const NORMAL_MEDIAN: f64 = 0.674_489_750_196_081_7;

/// The move of the curve, in units of the scale, below which the iteration has converged.
const TOLERANCE: f64 = 1e-8;

/// The share of the largest y from which a scale owes nothing to rounding.
const FAR_FROM_ROUNDING: f64 = 1e-10;

/// After this many rounds the scale is held, so that each round lowers one objective.
const ROUNDS_WITH_FREE_SCALE: usize = 50;
const MOST_ROUNDS: usize = 500;

/// Rows in the sample that the start is searched on, and in the one that a large input is drafted on.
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

/// A curve, and the residuals and loss whose weights produced it.
struct Converged {
    fit: Fit,
    residuals: Vec<f64>,
    loss: Loss,
    iterations: usize,
    converged: bool,
}

pub(super) fn fit(fitter: &Fitter, columns: &Columns, threaded: bool) -> Result<Fit> {
    Error::check_room(columns.len().saturating_mul(3))?;
    let specification = &fitter.specification;
    let ordinary = Fitter { checked: false, forgets: true, ..*fitter };
    let ordinary = ordinary.robust(false).errors(Errors::Classical);
    // Faults in the data and in the options are those of any fit, and are found as in any fit.
    let plain = ordinary.fit_columns(columns, threaded)?;
    if plain.quality.degrees_of_freedom() == 0.0 {
        return Ok(with_report(
            fitter.robust(false).fit_columns(columns, threaded)?,
            Robustness { outliers: Vec::new(), scale: 0.0, iterations: 0, converged: true },
        ));
    }
    let mut scratch = Default::default();
    let rows = Rows::new(&columns.block(0..columns.len(), &mut scratch));
    let mut model = Fitter { weights: None, ..ordinary };
    (model.specification.weighting, model.specification.weight_rule) = (Weighting::Equal, None);
    let (settled, chosen) = match specification.fixed_degree() {
        Some(_) => (settle(&model, &rows, &plain)?, None),
        None => choose_degree(&model, &rows).map(|(settled, chosen)| (settled, Some(chosen)))?,
    };
    let mut fit = describe(&model, &rows, settled, fitter)?;
    // The curve describes the whole range of x, also where only outliers lie.
    (fit.skipped, fit.x_range, fit.weights) = (plain.skipped, plain.x_range, plain.weights);
    fit.specification = Some(specification.converted());
    if let Some(chosen) = chosen.and_then(|chosen| chosen.notes) {
        let is_new = |warning: &Warning| !matches!(warning, Warning::CoefficientsLoseCurve { .. });
        fit.notes_mut().warnings.extend(chosen.warnings.into_iter().filter(is_new));
        fit.notes_mut().degree_choice = chosen.degree_choice;
    }
    Ok(fit)
}

/// Raises the degree until the rows that a robust fit keeps ask for no higher one.
/// Also returns the ordinary automatic fit of those rows.
fn choose_degree(model: &Fitter, rows: &Rows) -> Result<(Converged, Fit)> {
    let at = |degree: usize| {
        let model = model.at_degree(Some(degree));
        settle(&model, rows, &rows.fit(&model)?)
    };
    let judge = |degree: usize| {
        let settled = at(degree)?;
        settled.fit_kept(model, rows).map(|chosen| (settled, chosen))
    };
    let sample = rows.sample(SAMPLE_ROWS[0]);
    let is_whole = sample.len() == rows.usable();
    let mut degree = Judge::new(model).degree_of(1);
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

/// The robust curve of `rows`, which have this `ordinary` fit.
fn settle(model: &Fitter, rows: &Rows, ordinary: &Fit) -> Result<Converged> {
    let medium = (rows.len() > 4 * SAMPLE_ROWS[1]).then(|| rows.sample(SAMPLE_ROWS[1]));
    let places = medium.as_ref().unwrap_or(rows).draw(SAMPLE_ROWS[0]);
    let small = medium.as_ref().unwrap_or(rows).select(&places);
    let drafted = match &medium {
        None => drafted(model, rows, (&places, &small), ordinary, TOLERANCE),
        Some(medium) => (medium.fit(model))
            .and_then(|ordinary| drafted(model, medium, (&places, &small), &ordinary, 1e-3))
            .map(|start| Converged::at(start.fit, start.loss.scale)),
    };
    let start = match drafted {
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        // Some of the rows do not determine a curve, as all of them do.
        drafted => drafted.unwrap_or_else(|_| Converged::at(ordinary.clone(), 0.0)),
    };
    let settled = reweight(model, rows, &small, start, 0.0)?;
    match rounding::step(rows, &small, &settled) {
        Some(step) => reweight(model, rows, &small, Converged::at(settled.fit, 0.0), step),
        None => Ok(settled),
    }
}

/// The exact fit under the weights of a draft, whose start is searched on the rows at `places`.
fn drafted(
    model: &Fitter,
    rows: &Rows,
    (places, sample): (&[usize], &Rows),
    ordinary: &Fit,
    tolerance: f64,
) -> Result<Converged> {
    let draft = Draft::new(model, rows, sample, ordinary)?;
    let parameters = ordinary.quality.parameters.ceil() as usize;
    let start = start::least_trimmed_squares(&draft, places, parameters)?;
    let last = draft.reweight(start, Median::new(rows.usable(), parameters), tolerance)?;
    let fit = rows.fit_discounted(model, &last.distances, |it| last.loss.root_weight(it))?;
    // That was one more round. If it moved the curve no further, it was the last.
    let (mut distances, loss) = (vec![0.0; rows.len()], last.loss);
    rows.measure(&fit, &mut distances, None)?;
    let has_moved = |(&before, &after): (&f64, &f64)| {
        (loss.root_weight(before.smaller(after)) > 0.0)
            & ((after - before).abs() > tolerance * loss.scale)
    };
    let size = fit.quality.mean_weight.sqrt() * fit.y_range[1].max(-fit.y_range[0]);
    let converged = last.count.is_some()
        && size * FAR_FROM_ROUNDING < loss.scale.into()
        && fused!(last.distances.iter().zip(&distances).filter(|&pair| has_moved(pair)).count())
            == 0;
    let iterations = last.count.map_or(0, |count| count.min(MOST_ROUNDS / 2));
    Ok(Converged { fit, residuals: last.distances, loss, iterations, converged })
}

/// Goes on from `state` until the curve stops moving on the `witnesses`.
fn reweight(
    model: &Fitter,
    rows: &Rows,
    witnesses: &Rows,
    mut state: Converged,
    step: f64,
) -> Result<Converged> {
    if state.converged {
        return Ok(state);
    }
    (state.residuals, state.loss.step) = (vec![0.0; rows.len()], step);
    let mut before = witnesses.weighted_values(&state.fit);
    let median = Median::new(rows.usable(), state.fit.quality.parameters.ceil() as usize);
    while !state.converged && state.iterations < MOST_ROUNDS {
        let guess = state.loss.scale * NORMAL_MEDIAN;
        let bracket = rows.measure(&state.fit, &mut state.residuals, Some(guess))?;
        let size = before.iter().fold(0.0, |most, value| value.abs().max(most));
        let rounding = (4.0 * f64::EPSILON * size).max(f64::MIN_POSITIVE);
        if state.iterations < ROUNDS_WITH_FREE_SCALE {
            state.loss.scale = median.given(&state.residuals, bracket) / NORMAL_MEDIAN;
        }
        state.loss.scale = state.loss.scale.max(rounding).max(step / 2.0);
        let loss = state.loss;
        state.fit = match rows
            .fit_discounted(model, &state.residuals, |distance| loss.root_weight(distance))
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
            .all(|(a, b)| (a - b).abs() <= TOLERANCE * loss.scale + rounding / 2.0);
        (before, state.iterations) = (after, state.iterations + 1);
    }
    Ok(state)
}

impl Converged {
    /// A curve to go on from, and a guess at its `scale`.
    fn at(fit: Fit, scale: f64) -> Self {
        let loss = Loss { scale, step: 0.0 };
        Self { fit, residuals: Vec::new(), loss, iterations: 0, converged: false }
    }

    /// The rows that are not missing, and have no weight.
    fn outliers(&self) -> Vec<usize> {
        let (loss, rows) = (self.loss, self.residuals.iter().zip(0..));
        rows.filter_map(|(&distance, row)| (loss.share(distance) >= 1.0).then_some(row)).collect()
    }

    /// The ordinary fit of the rows that have some weight.
    fn fit_kept(&self, model: &Fitter, rows: &Rows) -> Result<Fit> {
        let loss = self.loss;
        rows.fit_discounted(model, &self.residuals, |distance| {
            f64::from(u8::from(loss.root_weight(distance) > 0.0))
        })
    }
}

/// The robust curve with the errors `asked` for, and a quality that gives the rows it kept their own weights.
fn describe(model: &Fitter, rows: &Rows, settled: Converged, asked: &Fitter) -> Result<Fit> {
    let (errors, is_known) = (asked.specification.errors, asked.weighting() == Weighting::Sigma);
    let model = model.at_degree(Some(settled.fit.degree()));
    let Converged { loss, iterations, converged, .. } = settled;
    let (kept, scale) = (settled.fit_kept(&model, rows)?, loss.scale);
    let mut fit = if asked.forgets && converged && errors == Errors::Classical {
        settled.fit.clone()
    } else {
        let last = Fitter { forgets: false, ..model }.errors(errors);
        rows.fit_discounted(&last, &settled.residuals, |it| loss.root_weight(it))?
    };
    let mut residuals = vec![0.0; rows.len()];
    rows.measure(&fit, &mut residuals, None)?;
    let mut squares = 0f64;
    fused!(for (&before, &residual) in settled.residuals.iter().zip(&residuals) {
        let kept = if loss.root_weight(before) > 0.0 { residual / scale } else { 0.0 };
        squares = squares.algebraic_add(kept * kept);
    });

    let weighted = fit.quality;
    fit.quality =
        Quality { known_variance: is_known, inference: weighted.inference, ..kept.quality };
    fit.y_range = kept.y_range;
    if !kept.quality.rss.is_zero() {
        fit.quality.rss = Scaled::from(squares) * scale * scale;
        fit.quality.explained = kept.quality.explained - (fit.quality.rss - kept.quality.rss);
        let variance = squares / fit.quality.freedom;
        let discount = loss.discount(&residuals, weighted.parameters, variance);
        let notes = fit.notes_mut();
        (notes.discount, notes.sandwich) =
            (Some(discount), notes.sandwich.take().map(|it| it.times(discount.sandwich)));
        if let Some(sandwich) = &notes.sandwich {
            fit.quality.inference = Some(sandwich.inference);
        } else if errors == Errors::Classical && !is_known {
            let unit = fit.quality.residual_variance() * discount.classical;
            let f = (weighted.explained / weighted.model_freedom() / unit).value();
            let (freedom, f_statistic) = (fit.quality.freedom, f.is_finite().then_some(f));
            fit.quality.inference = Some(Inference { errors, freedom, f_statistic });
        }
    }
    let outliers = settled.outliers();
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
