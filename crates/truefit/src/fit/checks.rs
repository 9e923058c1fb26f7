//! Whether the residuals bear out what the errors assume, and the errors that hold if they do not.
//!
//! The checks run on first use, on the rows that the fit kept. Each fails by chance once in 100 times.
//! The pattern check looks at neighbours in x, and at whether rows at one x miss the curve together.
//! The scatter check asks whether the root of the residuals' size, which is near normal, follows a
//! parabola in the rank of x.

use serde::{Deserialize, Serialize};

use super::sandwich::{Readout, Sandwich};
use super::{Fit, Fitter, Warning};
use crate::certify::{Form, Solver};
use crate::error::Result;
use crate::statistics::{Errors, Inference, VarianceRatio, serial};
use crate::sums::{Kept, LEAST_SLACK, Level, Misses};

/// The probability below which a check fails.
const CHANCE: f64 = 0.01;
/// The fewest residual degrees of freedom that can show anything.
const LEAST_FREEDOM: f64 = 4.0;

/// What the residuals say about the assumptions behind the errors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checks {
    /// How alike neighbouring residuals are.
    pub correlation: f64,
    /// The probability of so strong a pattern among independent errors.
    pub pattern_p_value: f64,
    /// The probability that equal errors, or errors as the weights say, vary so much along x.
    pub scatter_p_value: f64,
    pub(crate) remedy: Option<Remedy>,
}

/// The errors that hold where those of the fit do not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remedy {
    pub(crate) inference: Inference,
    pub(crate) std_errors: Vec<f64>,
    /// Whether they were estimated from a sample of the rows.
    pub(crate) is_sampled: bool,
}

impl Checks {
    /// Whether neighbouring residuals are more alike than chance explains.
    pub fn has_pattern(&self) -> bool {
        self.pattern_p_value < CHANCE
    }

    /// Whether the scatter differs along x by more than chance and the weights explain.
    pub fn has_unequal_scatter(&self) -> bool {
        self.scatter_p_value < CHANCE
    }

    /// The kind of errors that hold, if the `assumed` ones do not.
    fn wanted(&self, assumed: Errors) -> Option<Errors> {
        match assumed {
            Errors::Correlated => None,
            _ if self.has_pattern() => Some(Errors::Correlated),
            Errors::Classical if self.has_unequal_scatter() => Some(Errors::Unequal),
            _ => None,
        }
    }
}

impl Fit {
    /// The checks of the errors' assumptions, which run on first use.
    ///
    /// `None` if there is nothing to check: the fit is exact, has under four residual degrees of
    /// freedom, or never had its rows, as an [`Accumulator`](crate::Accumulator)'s has not.
    pub fn checks(&self) -> Option<&Checks> {
        self.checks.get_or_init(|| self.check(None).ok()?.map(Box::new)).as_deref()
    }

    /// The [warnings](Fit::warnings), and then one for a [check](Fit::checks) that fails.
    pub fn cautions(&self) -> Vec<Warning> {
        let is_told = self.warnings().iter().any(|warning| {
            matches!(warning, Warning::PatternInResiduals { .. } | Warning::NoPolynomialFits { .. })
        });
        let failed =
            self.checks().and_then(|checks| match checks.wanted(self.quality.errors())? {
                Errors::Unequal => Some(Warning::UnequalScatter),
                _ => (!is_told)
                    .then_some(Warning::PatternInResiduals { correlation: checks.correlation }),
            });
        self.warnings().iter().cloned().chain(failed).collect()
    }

    /// The x, y and weight column (empty without one) of all the rows, if the fit kept them all.
    /// Rows that it skipped may be among them.
    pub fn rows(&self) -> Option<[&[f64]; 3]> {
        let block = self.sample.spread.block();
        (self.sample.is_whole() && !self.sample.is_empty()).then_some([
            block.x,
            block.y,
            block.weights,
        ])
    }

    /// Runs the checks now and frees the rows that were kept for them, which take up to 400 kB.
    #[must_use]
    pub fn without_rows(mut self) -> Self {
        self.checks();
        self.sample = Default::default();
        self
    }

    /// With a `solver`, the errors that hold come from all the rows.
    pub(super) fn check(&self, solver: Option<&mut Solver>) -> Result<Option<Checks>> {
        if self.sample.is_empty() || self.quality.freedom < LEAST_FREEDOM || self.is_exact() {
            return Ok(None);
        }
        let (misses, spread) = (self.solved().misses(), self.sample.spread.in_order());
        let scatter_p_value = self.scatter(&spread, &misses);
        let is_even = scatter_p_value >= CHANCE;
        let wide = self.pattern(&spread, &misses, false, is_even)?;
        let near = match self.sample.near() {
            Some(near) => self.pattern(&near.in_order(), &misses, true, is_even)?,
            None => wide,
        };
        let tries = if self.sample.is_whole() { 1.0 } else { 2.0 };
        let (correlation, chance) = if wide.1 < near.1 { wide } else { near };
        let pattern_p_value = (tries * chance).min(1.0);
        let mut checks = Checks { correlation, pattern_p_value, scatter_p_value, remedy: None };

        let Some(errors) = checks.wanted(self.quality.errors()) else {
            return Ok(Some(checks));
        };
        let is_sampled = solver.is_none() && !self.sample.is_whole();
        let sandwich = match solver {
            Some(solver) => self.sandwich(errors, &mut Readout::new(solver, &self.sample))?,
            None if is_sampled => self.sampled_sandwich(errors, wide.1 < CHANCE, misses)?,
            None => self.sandwich(errors, &mut Readout::Kept(spread.block()))?,
        };
        checks.remedy = sandwich.and_then(|Sandwich { middle, unit, inference }| {
            let covariance = self.solved().covariance(Form::Sandwich(&middle), unit);
            let error = |k: usize| covariance.get(k, k).abs().sqrt().checked_value();
            let std_errors = (0..=self.degree()).map(|k| error(k).filter(|it| it.is_finite()));
            Some(Remedy { inference, std_errors: std_errors.collect::<Option<_>>()?, is_sampled })
        });
        Ok(Some(checks))
    }

    fn sandwich(&self, errors: Errors, rows: &mut Readout) -> Result<Option<Sandwich>> {
        let gain =
            self.notes.as_ref().and_then(|notes| notes.discount).map_or(1.0, |it| it.sandwich);
        Ok(Sandwich::of(errors, self.solved(), &self.quality, rows)?.map(|it| it.times(gain)))
    }

    /// Scales the errors of the spread sample up to all the rows.
    fn sampled_sandwich(
        &self,
        errors: Errors,
        is_wide: bool,
        misses: Misses,
    ) -> Result<Option<Sandwich>> {
        let Some(near) = self.sample.near() else { return Ok(None) };
        let spread = self.sample.spread.in_order();
        let (rows, ratio) =
            (&mut Readout::Kept(spread.block()), self.quality.n as f64 / spread.len() as f64);
        if errors == Errors::Correlated && is_wide {
            // A pattern that outlasts the sample's steps leaves the other rows little to add.
            return Ok(self.sandwich(errors, rows)?.map(|it| it.times(ratio * ratio)));
        }
        let (mut factor, mut freedom) = (ratio, spread.len() as f64 / 3.0);
        if errors == Errors::Correlated {
            let levels = Readout::Kept(near.block()).levels(misses)?;
            let (variance, own) =
                serial::long_run_variance(&Vec::from_iter(levels.iter().map(Level::miss)));
            let squares: f64 = levels.iter().map(|level| level.squares).sum();
            factor *= (variance * near.len() as f64 / squares).max(1.0);
            freedom = freedom.min(own);
        }
        Ok(self.sandwich(Errors::Unequal, rows)?.map(|mut sandwich| {
            sandwich.inference = Inference { errors, freedom, ..sandwich.inference };
            sandwich.times(factor)
        }))
    }

    /// The correlation of neighbours among `rows`, and the probability of one so high.
    ///
    /// What rows that are `local` share says nothing, since the curve's own error is part of it.
    fn pattern(
        &self,
        rows: &Kept,
        misses: &Misses,
        local: bool,
        is_even: bool,
    ) -> Result<(f64, f64)> {
        let levels = Readout::Kept(rows.block()).levels(misses.clone())?;
        let total = |part: fn(&Level) -> f64| levels.iter().map(part).sum::<f64>();
        let shared = if local { total(|it| it.residual) / total(|it| it.weight) } else { 0.0 };
        let residuals =
            Vec::from_iter(levels.iter().map(|it| it.miss() - shared * it.weight.sqrt()));
        let (n, count) = (rows.len() as f64, levels.len() as f64);
        let parameters = if local { 1.0 } else { self.quality.parameters };
        let mut found = Vec::new();
        if count - parameters >= LEAST_FREEDOM {
            found.push(serial::pattern(&residuals, parameters));
        }
        if 8.0 * (n - count) >= n && count - parameters >= 1.0 {
            let between: f64 = residuals.iter().map(|miss| miss * miss).sum();
            let within = total(|it| it.squares - it.miss().powi(2)).max(0.0);
            let test = VarianceRatio { numerator: count - parameters, denominator: n - count };
            let ratio = (between / test.numerator / (within / test.denominator)).min(1e100);
            // Unequal scatter alone can raise this ratio, so it must then be far higher.
            let chance = test.upper_tail(ratio.into()) * if is_even { 1.0 } else { 1000.0 };
            found.push(((ratio - 1.0) / (ratio - 1.0 + n / count), chance));
        }
        let tries = found.len() as f64;
        let shared = found.into_iter().map(|(correlation, chance)| (correlation, chance * tries));
        Ok(shared.fold((0.0, 1.0), |best, it| if it.1 < best.1 { it } else { best }))
    }

    /// The probability that the size of equal errors depends this much on x, among `rows` in order.
    fn scatter(&self, rows: &Kept, misses: &Misses) -> f64 {
        let (basis, block) = (self.solved().orthonormal(misses), rows.block());
        let mut sizes = Vec::with_capacity(rows.len());
        misses.tiles(&block, |x, roots, residuals| {
            let slacks = basis.at(x, roots).1.into_iter().map(|leverage| 1.0 - leverage);
            sizes.extend(residuals.iter().zip(slacks).map(|(residual, slack)| match slack {
                LEAST_SLACK.. => (residual.abs() / slack.sqrt()).sqrt(),
                _ => f64::NAN,
            }));
        });
        let (mut ranks, mut levels) = (Vec::with_capacity(rows.len()), 0usize);
        for tied in block.x.chunk_by(|a, b| a == b) {
            ranks.resize(ranks.len() + tied.len(), (2 * ranks.len() + tied.len()) as f64);
            levels += 1;
        }
        let trend = Fitter { forgets: true, ..Fitter::degree(levels.saturating_sub(1).min(2)) };
        // The sizes at one x may be equal by construction, as those of a pair nearly are.
        let test = |trend: Fit| {
            let (quality, repeats) = (trend.quality, (rows.len() - levels) as f64);
            let denominator = quality.freedom - repeats.min(levels as f64) / 2.0;
            let ratio = quality.f_statistic() * denominator / quality.freedom;
            VarianceRatio { numerator: quality.model_freedom(), denominator }
                .upper_tail(ratio.into())
        };
        trend.fit(&ranks, &sizes).map_or(1.0, test).min(1.0)
    }
}
