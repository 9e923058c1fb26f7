//! Choosing the degree.
//!
//! The data is judged by the mean at each distinct x, since replicates share their errors. Two or
//! three x get a line, and the lowest degree that reproduces the means to rounding error, with some x
//! to spare, is taken. Otherwise [`ranking`] decides.

mod choice;
mod ranking;

pub(crate) use choice::Criterion;
pub use choice::DegreeChoice;
pub(super) use ranking::Candidate;

use super::sandwich::Readout;
use super::{Fit, Fitter, Warning};
use crate::certify::{Needs, Reader, Solver};
use crate::data::{Columns, Weighting};
use crate::error::Result;
use crate::numeric::{Scaled, power_of_two};
use crate::sums::{Extent, Sample};

/// Residuals within this share of the largest y are taken for its rounding errors.
const ROUNDING_NOISE: f64 = 2.0 * f64::EPSILON;

/// The degree that the rule chooses, and on what evidence.
pub(super) struct Verdict {
    pub(super) degree: usize,
    pub(super) choice: DegreeChoice,
    pub(super) warnings: Vec<Warning>,
    pub(super) candidates: Vec<Candidate>,
}

/// The rule, for the options of one fitter.
pub(super) struct Judge<'a> {
    fitter: &'a Fitter<'a>,
    /// The distinct x of the points that the curve passes through. Each takes up one degree.
    pinned: Vec<f64>,
    /// The highest degree that any data could be given.
    pub(super) limit: usize,
    /// Whether to test every candidate, and not only those that decide.
    pub(super) tests_all: bool,
}

pub(super) fn fit(fitter: &Fitter, columns: Option<&Columns>, reader: &mut Reader) -> Result<Fit> {
    let judge = Judge::new(fitter);
    fitter.model(judge.limit)?;
    fitter.with_sample(judge.limit, columns, reader, |solver, sample| {
        let Verdict { degree, mut choice, warnings, .. } = judge.decide(solver, &sample)?;
        solver.lower_degree_to(degree);
        let mut fit = fitter.finish(solver, &fitter.model(degree)?, sample)?;
        choice.exact &= !choice.on_means || fit.is_exact();
        fit.notes_mut().warnings.extend(warnings);
        fit.notes_mut().degree_choice = Some(choice);
        Ok(fit)
    })
}

/// The square of the rounding error of the largest y.
fn squared_rounding(extent: &Extent) -> Scaled {
    let noise = Scaled::from(extent.y_reach()) * ROUNDING_NOISE;
    noise * noise
}

impl Fit {
    /// Whether the residuals are no more than the rounding errors of y.
    pub(super) fn is_exact(&self) -> bool {
        let rounding = squared_rounding(&Extent { y: self.y_range, ..Extent::default() });
        self.quality.rss <= rounding * self.quality.mean_weight * self.quality.n as f64
    }
}

impl<'a> Judge<'a> {
    pub(super) fn new(fitter: &'a Fitter<'a>) -> Self {
        let specification = &fitter.specification;
        let limit = specification.highest_automatic_degree();
        Self { fitter, pinned: specification.pinned(), limit, tests_all: false }
    }

    /// The degree of the curves that have so many free `parameters`.
    pub(super) fn degree_of(&self, parameters: usize) -> usize {
        (parameters + self.pinned.len()).saturating_sub(1)
    }

    /// The parameters of a line, or of the simplest curve that the pinned points leave free.
    fn line(&self) -> usize {
        2usize.saturating_sub(self.pinned.len()).max(1)
    }

    /// The most parameters that the x determine, with one of `count` to spare if that leaves a line.
    pub(super) fn most_parameters(&self, solver: &Solver, count: usize) -> usize {
        let distinct = solver.survey().distinct().iter();
        (self.limit + 1)
            .saturating_sub(self.pinned.len())
            .min(distinct.filter(|x| !self.pinned.contains(x)).count())
            .min((count - 1).max(self.line()))
    }

    pub(super) fn decide(&self, solver: &mut Solver, sample: &Sample) -> Result<Verdict> {
        if !sample.has_ties() {
            return self.rank(solver, sample);
        }
        let weighting = match solver.weighting() {
            Weighting::Sigma => Weighting::Sigma,
            _ => Weighting::Relative,
        };
        let [x, y, weights] = self.means(solver, sample)?;
        let means = Columns::new((&x).into(), (&y).into(), Some((&weights).into()), weighting)?;
        let mut verdict = Fitter::auto().weighted(weighting, None).with_sample(
            self.limit,
            Some(&means),
            &mut |pass| pass.read(&means, false),
            |solver, sample| self.rank(solver, &sample),
        )?;
        verdict.choice.on_means = (x.len() as u64) < solver.extent().rows;
        Ok(verdict)
    }

    /// The x, mean y and weight column of each level.
    fn means(&self, solver: &mut Solver, sample: &Sample) -> Result<[Vec<f64>; 3]> {
        // Measured from the closest curve, means keep every digit, and lie on it if they pool several x.
        let degree = self.degree_of(self.most_parameters(solver, solver.extent().rows as usize));
        let floor =
            squared_rounding(solver.extent()) * solver.extent().least_weight(solver.weighting());
        let solution = solver.solve(&self.fitter.model(degree)?, Needs::Comparison(floor))?;
        let (misses, is_known) = (solution.misses(), solver.weighting() == Weighting::Sigma);
        let levels = Readout::new(solver, sample).levels(misses.clone())?;
        let x = Vec::from_iter(levels.iter().map(|level| level.x));
        let mut y = Vec::from_iter(levels.iter().map(|level| -level.residual / level.weight));
        misses.curve.residuals_into(&x, Some(&y.clone()), &mut y);
        y.iter_mut().for_each(|y| *y = Scaled::new(-*y, misses.y_exponent).value());
        let weight = |weight: f64| match is_known {
            true => power_of_two(-misses.root_exponent) / weight.sqrt(),
            false => weight,
        };
        Ok([x, y, levels.iter().map(|level| weight(level.weight)).collect()])
    }
}
