//! Coefficients for callers who will evaluate them by Horner's rule in doubles, as NumPy's do.
//!
//! Far from zero the exact coefficients can be so large that rounding errors in evaluating them
//! swamp the curve. Smaller ones that fit slightly worse then evaluate far better. They are found
//! by penalising the size of each term, `Σ a[k]²·‖x^k‖²`, at about the level of those errors.

use super::Fitter;
use crate::certify::{Model, Needs, Solution, Solver};
use crate::data::{Column, Columns, Weighting};
use crate::error::Result;
use crate::numeric::{Scaled, Terms};
use crate::sums::Curve;

pub(crate) const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// An error of evaluation below this share of the largest y is not worth a warning.
pub(crate) const HARMLESS: f64 = 1e-12;

/// The penalties that are tried, in units of [`ROUNDOFF`]. The choice is empirical.
const PENALTIES: [f64; 3] = [1.0, 4.0, 16.0];

/// The outcome of [`polyfit`].
#[derive(Clone, Debug, PartialEq)]
pub struct PlainFit {
    coefficients: Terms<f64>,
    adjusted: bool,
    skipped: u64,
}

impl PlainFit {
    /// The coefficients, lowest power first.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// Whether plain coefficients cannot carry the curve, so that these are only the best that
    /// were found. Otherwise they are those of [`fit`](crate::fit), which can carry any curve.
    pub fn is_adjusted(&self) -> bool {
        self.adjusted
    }

    /// The number of rows left out for a missing value or zero weight.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }
}

/// The polynomial of `degree` that fits best when its coefficients are evaluated in plain doubles.
///
/// `w` multiplies each residual before it is squared.
///
/// ```
/// let plain = truefit::polyfit(&[0.0, 1.0, 2.0], &[1.0, 3.0, 5.0], 1, None)?;
/// assert_eq!((plain.coefficients(), plain.is_adjusted()), (&[1.0, 2.0][..], false));
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As for [`fit`](crate::fit).
pub fn polyfit<'a>(
    x: impl Into<Column<'a>>,
    y: impl Into<Column<'a>>,
    degree: usize,
    w: Option<Column<'a>>,
) -> Result<PlainFit> {
    let weighting = if w.is_some() { Weighting::Root } else { Weighting::Equal };
    fit_columns(&Columns::new(x.into(), y.into(), w, weighting)?, degree)
}

fn fit_columns(columns: &Columns, degree: usize) -> Result<PlainFit> {
    let fitter = Fitter::degree(degree).weighted(columns.weighting, None);
    let model = fitter.model(degree)?;
    fitter.with_solver(degree, &mut |pass| pass.read(columns, true), |solver| {
        let exact = solver.solve(&model, Needs::Coefficients)?;
        let extent = solver.extent();
        let noise = evaluation_noise(&exact.coefficients, extent.x_reach());
        let (coefficients, adjusted) =
            if is_lost_in(noise, exact.rss - exact.rss_error, exact.total_weight) {
                (exact.coefficients, false)
            } else {
                best_evaluating(solver, &model, exact, noise)?
            };
        Ok(PlainFit { coefficients, adjusted, skipped: extent.skipped })
    })
}

/// About the largest error of Horner's rule for `|x| <= reach`.
#[inline]
pub(crate) fn evaluation_noise(coefficients: &[f64], reach: f64) -> f64 {
    ROUNDOFF * coefficients.iter().rev().fold(0.0, |sum, term| sum * reach + term.abs())
}

/// Whether errors of `noise` in each row add at most a millionth to a residual sum of squares.
#[inline]
pub(crate) fn is_lost_in(noise: f64, rss: Scaled, total_weight: Scaled) -> bool {
    total_weight * noise * noise <= rss * 1e-6
}

#[cold]
fn best_evaluating(
    solver: &mut Solver,
    model: &Model,
    exact: Solution,
    noise: f64,
) -> Result<(Terms<f64>, bool)> {
    let extent = solver.extent();
    let size = extent.y_reach();
    // Unless the powers are nearly dependent, no smaller coefficients describe the same curve.
    let dependent = exact.condition(extent.x_reach()) > (1.0 / HARMLESS).into();
    if noise <= size * if dependent { 4.0 * ROUNDOFF } else { HARMLESS / 8.0 } {
        return Ok((exact.coefficients, false));
    }
    let level = |share: f64| exact.total_weight * size * size * share * share;
    let optimum = solver.solve(model, Needs::Comparison(level(ROUNDOFF)))?.rss;
    let exact_rss = measure(solver, std::slice::from_ref(&exact.coefficients))?[0];
    if exact_rss <= optimum * 1.01 || exact_rss <= level(4.0 * ROUNDOFF) {
        return Ok((exact.coefficients, false));
    }
    let norms = solver.squared_column_norms(model.degree);
    let mut candidates = Vec::new();
    for penalty in PENALTIES.map(|units| (units * ROUNDOFF).powi(2)) {
        let penalised = Model::penalised(norms.iter().map(|&norm| norm * penalty).collect());
        candidates.push(solver.solve(&penalised, Needs::Coefficients)?.coefficients);
    }
    let mut best = (exact_rss / 1.02, None);
    for (rss, candidate) in measure(solver, &candidates)?.into_iter().zip(candidates) {
        if rss < best.0 {
            best = (rss, Some(candidate));
        }
    }
    let harmful = exact_rss > level(HARMLESS);
    Ok(best.1.map_or((exact.coefficients, harmful), |better| (better, true)))
}

/// The RSS of each list of coefficients under Horner's rule; infinite if that overflows.
fn measure(solver: &mut Solver, candidates: &[Terms<f64>]) -> Result<Vec<Scaled>> {
    let curves =
        candidates.iter().map(|coefficients| Curve::Plain(coefficients.to_vec())).collect();
    let totals = solver.sum_residuals(curves)?.into_iter().flatten();
    Ok(totals.map(|rss| if rss.value().is_nan() { f64::INFINITY.into() } else { rss }).collect())
}
