//! Coefficients for callers who will evaluate them by Horner's rule in doubles, as NumPy's do.
//!
//! Far from zero the exact coefficients can be so large that rounding errors in evaluating them
//! swamp the curve. Smaller ones that fit slightly worse then evaluate far better. They are found
//! by damping each term at about the level of those errors. The choice is
//! made without branching, so that it serves a series in each lane as well as one alone.

use super::Fitter;
use crate::certify::{Model, Needs, Solution, Solver};
use crate::data::{Column, Columns, Weighting};
use crate::error::Result;
use crate::numeric::simd::fused;
use crate::numeric::{Lanes, Scaled, Terms};
use crate::sums::{Curve, Frame, largest};

pub(crate) const ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// An error of evaluation below this share of the largest y is not worth a warning.
const HARMLESS: f64 = 1e-12;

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
        let (extent, mut coefficients) = (solver.extent(), exact.coefficients.clone());
        let frame = exact.frame;
        let weight = exact.total_weight.times_power_of_two(-frame.weight_exponent).value();
        let evaluation = Evaluation::new(&coefficients, [extent.x, extent.y], &frame, weight);
        let mut trial = Alone { solver, model: &model, exact: &exact };
        let open = evaluation.unless_lost_in(trial.framed(exact.rss - exact.rss_error));
        let adjusted =
            open.is_nan() && evaluation.choose(&mut coefficients, open, &mut trial)? == 1.0;
        Ok(PlainFit { coefficients, adjusted, skipped: extent.skipped })
    })
}

/// About the largest error of Horner's rule for `|x| <= reach`.
#[inline(always)]
pub(crate) fn evaluation_noise<V: Lanes>(coefficients: &[V], reach: V) -> V {
    let mut sum = reach.filled(0.0);
    for term in coefficients.iter().rev() {
        sum = sum * reach + term.abs();
    }
    sum * reach.filled(ROUNDOFF)
}

/// What Horner's rule does to the exact coefficients of a series in each lane. All is framed.
pub(crate) struct Evaluation<V> {
    noise: V,
    x_reach: V,
    y_reach: V,
    total_weight: V,
}

/// What the choice of coefficients may have to ask of the rows. All but coefficients is framed.
pub(crate) trait Trial<V> {
    /// The root of each diagonal entry of the inverse normal matrix.
    fn spreads(&self) -> Terms<V>;
    /// The least RSS, to six digits of itself or of `floor`; or NaN.
    fn optimum(&mut self, floor: V) -> Result<V>;
    /// The RSS of each list of coefficients under Horner's rule.
    fn measure(&mut self, candidates: &[Terms<V>]) -> Result<Terms<V>>;
    /// Coefficients with smaller terms, if those are to be had.
    fn damped(&self) -> Option<Vec<Terms<V>>>;
}

impl<V: Lanes> Evaluation<V> {
    #[inline(always)]
    pub(crate) fn new(exact: &[V], [x, y]: [[V; 2]; 2], frame: &Frame<V>, total_weight: V) -> Self {
        Self {
            noise: evaluation_noise(exact, largest(x)) * frame.y.scale(),
            x_reach: largest(x) * frame.x.scale(),
            y_reach: largest(y) * frame.y.scale(),
            total_weight,
        }
    }

    /// 0 where the errors of evaluating add at most a millionth to `rss`, and NaN elsewhere.
    #[inline(always)]
    pub(crate) fn unless_lost_in(&self, rss: V) -> V {
        let added = self.total_weight * self.noise * self.noise;
        (rss * rss.filled(1e-6)).if_less(added, rss.filled(f64::NAN), rss.filled(0.0))
    }

    /// The RSS of errors of this `share` of the largest y in every row.
    #[inline(always)]
    fn level(&self, share: f64) -> V {
        self.total_weight * self.y_reach * self.y_reach * self.noise.filled(share * share)
    }

    /// Puts the best `coefficients` in the place of the exact ones, in the lanes where `open` is NaN.
    ///
    /// Returns 1 where the exact ones cannot carry the curve, 0 where they can, and NaN if undecided.
    #[inline(always)]
    pub(crate) fn choose(
        &self,
        coefficients: &mut Terms<V>,
        mut open: V,
        trial: &mut impl Trial<V>,
    ) -> Result<V> {
        let [zero, one, infinity] =
            [open.filled(0.0), open.filled(1.0), open.filled(f64::INFINITY)];
        let mut condition = zero;
        for &spread in trial.spreads().iter().rev() {
            condition = condition * self.x_reach + spread;
        }
        // Unless the powers are nearly dependent, no smaller coefficients describe the same curve.
        let dependence = condition * self.total_weight.sqrt() * zero.filled(HARMLESS);
        let tolerated =
            one.if_less(dependence, zero.filled(4.0 * ROUNDOFF), zero.filled(HARMLESS / 8.0));
        open = (self.y_reach * tolerated).if_less(self.noise, open, zero);
        if !open.any_nan() {
            return Ok(zero);
        }
        let optimum = trial.optimum(self.level(ROUNDOFF))?;
        let undecided = open.if_equal(open, zero, optimum * zero);
        let exact = trial.measure(std::slice::from_ref(coefficients))?[0].or_else(infinity);
        let allowed =
            (optimum.or_else(zero) * zero.filled(1.01)).larger(self.level(4.0 * ROUNDOFF));
        open = allowed.if_less(exact, open, zero);
        let Some(candidates) = (if open.any_nan() { trial.damped() } else { None }) else {
            return Ok(undecided + open);
        };
        let mut adjusted = self.level(HARMLESS).if_less(exact, open.or_else(one), zero);
        let mut best = open.or_else(exact * zero.filled(1.0 / 1.02));
        for (candidate, &rss) in candidates.iter().zip(&trial.measure(&candidates)?) {
            for (kept, &value) in coefficients.iter_mut().zip(candidate) {
                *kept = rss.if_less(best, value, *kept);
            }
            (adjusted, best) = (rss.if_less(best, one, adjusted), rss.if_less(best, rss, best));
        }
        Ok(undecided + adjusted)
    }
}

/// The rows of one series, as its solver reads them.
struct Alone<'a, 'b> {
    solver: &'a mut Solver<'b>,
    model: &'a Model,
    exact: &'a Solution,
}

impl Alone<'_, '_> {
    #[inline]
    fn framed(&self, squares: Scaled) -> f64 {
        squares.times_power_of_two(-self.exact.frame.squares_exponent()).value()
    }
}

impl Trial<f64> for Alone<'_, '_> {
    fn spreads(&self) -> Terms<f64> {
        self.exact.spreads().into()
    }

    fn optimum(&mut self, floor: f64) -> Result<f64> {
        let Solution { mut rss, rss_error, frame, .. } = *self.exact;
        let floor = Scaled::new(floor, frame.squares_exponent());
        if rss_error > (rss + floor) * 1e-6 {
            rss = self.solver.solve(self.model, Needs::Comparison(floor))?.rss;
        }
        Ok(self.framed(rss))
    }

    fn measure(&mut self, candidates: &[Terms<f64>]) -> Result<Terms<f64>> {
        let curves = candidates.iter().map(|terms| Curve::Plain(terms.to_vec())).collect();
        Ok(self
            .solver
            .sum_residuals(curves)?
            .into_iter()
            .flatten()
            .map(|rss| self.framed(rss))
            .collect())
    }

    fn damped(&self) -> Option<Vec<Terms<f64>>> {
        let (damping, coordinates) = (self.exact.damping(), self.exact.coordinates());
        Some(fused!(damping.solve(&coordinates, &self.exact.frame)))
    }
}
