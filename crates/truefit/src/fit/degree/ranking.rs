//! Ranking the degrees on rows whose x differ.
//!
//! One factorisation at the highest degree gives the residual sum of squares of every lower one.
//! For k parameters the score is `n·ln(RSS) + k·(1 + ln(n)·n/(n - k - 1))`: the Bayesian information
//! criterion, with a small-sample factor without which ten points are mostly overfitted. The 1 is
//! empirical. BIC assumes equal errors, and bends a curve to the few large ones of a calibration. So
//! the best degree above 1 is taken only if its top orthogonal term is significant against its
//! jackknife error, and otherwise the next best is tried.
//!
//! With `sigma` the score is χ² plus a price for each parameter. If the winner's χ² is too large to
//! believe, `sigma` does not describe the scatter, and BIC decides after all.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use super::choice::{Criterion, DegreeChoice};
use super::{Judge, Verdict, squared_rounding};
use crate::certify::{Needs, Solution, Solver};
use crate::data::Weighting;
use crate::error::Result;
use crate::fit::Warning;
use crate::fit::sandwich::Readout;
use crate::numeric::{Scaled, power_of_two};
use crate::statistics::{VarianceRatio, serial};
use crate::sums::{Extent, Kept, Misses, Orthonormal, Sample, Scores};

/// The probability below which a top term is significant.
const SIGNIFICANT: f64 = 0.05;
/// The jackknife overstates an error in a small sample, by about what Student's t would add. So the
/// test is the normal one, unless the error rests on very little: on a row whose `1 - leverage` is
/// below this, or on fewer degrees of freedom than these. Both are empirical.
const DOMINANT: f64 = 0.05;
const FEW: f64 = 5.0;
/// The least price of a parameter in χ², which chance pays once in 100 times.
const LEAST_PRICE: f64 = 6.635;
/// The probability below which a χ², or a pattern beside an unconfirmed degree, is not believed.
const UNLIKELY: f64 = 1e-3;
/// The same for a pattern with no other evidence.
const VERY_UNLIKELY: f64 = 1e-4;
/// The most rows that are searched for a pattern at a time.
const PATTERN_ROWS: usize = 128;

/// How one degree fared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Candidate {
    pub(crate) degree: usize,
    /// Above the least.
    pub(crate) score: f64,
    /// Of its top term; NaN if that was not tested or has no test.
    pub(crate) p_value: f64,
}

/// The solver of the rows, and what has been learnt from it.
struct Hearing<'a, 'r> {
    judge: &'a Judge<'a>,
    solver: &'a mut Solver<'r>,
    sample: &'a Sample,
    n: f64,
    /// An RSS that is only rounding.
    floor: Scaled,
    /// For each number of parameters.
    rss: Vec<Scaled>,
    /// The last solution, and the jackknife of it and of every lower degree, after their parameters.
    solution: (usize, Solution),
    scores: Option<(usize, Scores)>,
}

impl Judge<'_> {
    pub(super) fn rank(&self, solver: &mut Solver, sample: &Sample) -> Result<Verdict> {
        let (extent, count) = (solver.extent(), solver.extent().rows as usize);
        let (n, most) = (count as f64, self.most_parameters(solver, count));
        solver.lower_degree_to(self.degree_of(most));
        let floor = squared_rounding(extent) * extent.least_weight(solver.weighting()) * n;
        let model = self.fitter.model(self.degree_of(most))?;
        let fullest = solver.solve(&model, Needs::Comparison(floor))?;
        let mut rss = vec![fullest.rss; most + 1];
        for (parameters, gain) in fullest.gains().into_iter().enumerate().rev() {
            rss[parameters] = rss[parameters + 1] + gain;
        }
        let rounding = squared_rounding(extent) * fullest.total_weight;
        let fewest = most.min(1);
        let exact = (fewest..=most).find(|&k| rss[k] <= rounding && k < count);
        // Two or three points get a line: they cannot test anything, and a constant would surprise.
        let testable = most.min(count.saturating_sub(2));
        let is_few = testable < self.line().min(most);
        let range = |highest: usize| if is_few { most..=most } else { fewest..=highest };
        let is_known = solver.weighting() == Weighting::Sigma;
        let solution = (most, fullest);
        let mut trial =
            Hearing { judge: self, solver, sample, n, floor, rss, solution, scores: None };

        if let Some(best) = exact {
            let mut verdict =
                trial.verdict(best, range(testable.max(best)), Criterion::ConfirmedBic, &[]);
            verdict.choice.exact = true;
            return Ok(verdict);
        }
        if is_known && let Some(verdict) = trial.by_chi_squared(range(most))? {
            return Ok(verdict);
        }
        trial.by_bic(range(testable), is_known)
    }
}

impl Hearing<'_, '_> {
    /// Each number of parameters with its score and an unknown p-value, best first.
    fn ranked(
        range: RangeInclusive<usize>,
        score: impl Fn(usize) -> f64,
    ) -> Vec<(usize, f64, f64)> {
        let mut ranked = Vec::from_iter(range.map(|k| (k, score(k), f64::NAN)));
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    fn verdict(
        &self,
        best: usize,
        range: RangeInclusive<usize>,
        criterion: Criterion,
        ranked: &[(usize, f64, f64)],
    ) -> Verdict {
        let degree_of = |parameters| self.judge.degree_of(parameters);
        let [lowest, highest] = [*range.start(), *range.end()].map(degree_of);
        let candidates =
            ranked.iter().filter(|_| self.judge.tests_all).map(|&(k, score, p_value)| Candidate {
                degree: degree_of(k),
                score: score - ranked[0].1,
                p_value,
            });
        Verdict {
            degree: degree_of(best),
            choice: DegreeChoice { lowest, highest, exact: false, on_means: false, criterion },
            warnings: Vec::new(),
            candidates: candidates.collect(),
        }
    }

    /// Whether so many parameters are taken on their score alone.
    fn is_straight(&self, parameters: usize) -> bool {
        parameters <= self.judge.line()
    }

    fn solve(&mut self, parameters: usize) -> Result<&Solution> {
        if self.solution.0 != parameters {
            let model = self.judge.fitter.model(self.judge.degree_of(parameters))?;
            self.solution = (parameters, self.solver.solve(&model, Needs::Comparison(self.floor))?);
        }
        Ok(&self.solution.1)
    }

    fn basis(&mut self, parameters: usize) -> Result<(Misses, Orthonormal)> {
        let solution = self.solve(parameters)?;
        let misses = solution.misses();
        let basis = solution.orthonormal(&misses);
        Ok((misses, basis))
    }

    /// The probability of so large a χ², if there is one.
    fn chi_squared_tail(&self, parameters: usize) -> f64 {
        let freedom = self.n - parameters as f64;
        VarianceRatio { numerator: freedom, denominator: f64::INFINITY }
            .upper_tail(self.rss[parameters] / freedom)
    }

    fn by_chi_squared(&mut self, range: RangeInclusive<usize>) -> Result<Option<Verdict>> {
        let price = LEAST_PRICE.max(1.0 + self.n.ln());
        let ranked = Self::ranked(range.clone(), |k| self.rss[k].value() + price * k as f64);
        let extent = self.solver.extent();
        for &(best, ..) in &ranked {
            // Across a gap in x, a curve that meets every row may be anywhere.
            if !self.is_straight(best) {
                let (misses, basis) = self.basis(best)?;
                let widest = Scaled::new(largest(&basis, extent)[0].sqrt(), -misses.root_exponent);
                if widest > extent.y_scale() * 0.5 {
                    continue;
                }
            }
            let is_believed = !(..UNLIKELY).contains(&self.chi_squared_tail(best));
            return Ok(
                is_believed.then(|| self.verdict(best, range, Criterion::ChiSquared, &ranked))
            );
        }
        Ok(None)
    }

    fn by_bic(&mut self, range: RangeInclusive<usize>, is_known: bool) -> Result<Verdict> {
        let (n, highest) = (self.n, *range.end());
        let score =
            |k: usize| n * self.rss[k].ln() + k as f64 * (1.0 + n.ln() * n / (n - k as f64 - 1.0));
        let mut ranked = Self::ranked(range.clone(), score);
        // Without the rows no term can be tested.
        let mut best =
            self.sample.is_empty().then(|| ranked.first().map(|first| first.0)).flatten();
        let criterion =
            if self.sample.is_empty() { Criterion::Bic } else { Criterion::ConfirmedBic };
        for (place, (k, _, p_value)) in ranked.iter_mut().enumerate() {
            if best.is_some() && !self.judge.tests_all {
                break;
            }
            if !self.is_straight(*k) {
                // The best is mostly confirmed. If not, one reading tests all the others.
                let reach = if place == 0 && !self.judge.tests_all { *k } else { highest };
                *p_value = self.top_term(*k, reach)?;
            }
            best = best.or((self.is_straight(*k) || *p_value < SIGNIFICANT).then_some(*k));
        }
        let best = best.unwrap_or(*range.start());
        let mut verdict = self.verdict(best, range, criterion, &ranked);

        let degree = verdict.degree;
        let (correlation, chance) = self.pattern(best)?;
        let misfit = match chance {
            ..UNLIKELY if ranked[0].0 > best => Some(Warning::NoPolynomialFits { degree }),
            ..VERY_UNLIKELY => Some(Warning::PatternInResiduals { correlation }),
            _ => None,
        };
        let chi_squared = self.rss[best].value().min(f64::MAX);
        let beyond =
            is_known.then_some(Warning::BeyondSigma { chi_squared, freedom: n - best as f64 });
        let at_limit = (best == highest).then_some(Warning::DegreeAtLimit { degree });
        verdict.warnings.extend([at_limit, beyond, misfit].into_iter().flatten());
        Ok(verdict)
    }

    /// The p-value of the top term of so many `parameters`, or an upper bound that settles it.
    /// A reading for it also serves every model of up to `reach` parameters.
    fn top_term(&mut self, parameters: usize, reach: usize) -> Result<f64> {
        let test = VarianceRatio::squared_t(self.n - parameters as f64);
        if self.scores.as_ref().is_none_or(|(served, _)| *served < parameters) {
            let (misses, basis) = self.basis(reach)?;
            if reach == parameters && !self.judge.tests_all && self.n > PATTERN_ROWS as f64 {
                let bound = test.upper_tail(self.least_ratio(parameters, &misses, &basis)?);
                if bound < SIGNIFICANT {
                    return Ok(bound);
                }
            }
            self.scores =
                Some((reach, Readout::new(self.solver, self.sample).scores(misses, basis)?));
        }
        let (ratio, slack) =
            self.scores.as_ref().expect("they were just read").1.top_ratio(parameters);
        let is_thin = slack < DOMINANT || test.denominator < FEW;
        let test = if is_thin { test } else { VarianceRatio::squared_t(f64::INFINITY) };
        Ok(test.upper_tail(ratio.into()))
    }

    /// What the square of the top term over its variance is at least, as far as is known unread.
    fn least_ratio(
        &self,
        parameters: usize,
        misses: &Misses,
        basis: &Orthonormal,
    ) -> Result<Scaled> {
        let extent = self.solver.extent();
        let roots = extent.weights.map(|value| self.solver.weighting().root(value));
        let weight = (roots[0].max(roots[1]) * power_of_two(-misses.root_exponent)).powi(2);
        let [leverage, top] = largest(basis, extent).map(|most| most * weight);
        let rss = self.rss[parameters];
        let gain = self.rss[parameters - 1] - rss;
        // At worst, residuals lie in rows of the greatest weight and leverage.
        let worst = |squares: Scaled| squares * top / (1.0 - leverage).max(0.0).powi(2);
        let certain = gain / worst(rss);
        if self.sample.is_whole() || certain > 4.0.into() {
            return Ok(certain);
        }
        // Twice the sample's variance, and the worst for the part of the RSS that it does not show.
        let (block, mut rows, mut squares) = (self.sample.spread.block(), 0.0, 0.0);
        misses.tiles(&block, |_, _, tile| {
            rows += tile.len() as f64;
            squares += tile.iter().map(|residual| residual * residual).sum::<f64>();
        });
        let (ratio, _) =
            Readout::Kept(block).scores(misses.clone(), basis.clone())?.top_ratio(parameters);
        let unseen = rss - Scaled::new(squares * self.n / rows, misses.squares_exponent());
        let unseen = if unseen > Scaled::ZERO { worst(unseen) } else { Scaled::ZERO };
        Ok(gain / (gain * (2.0 * self.n / rows / ratio) + unseen))
    }

    /// The strongest pattern among near neighbours, or across the whole range.
    fn pattern(&mut self, parameters: usize) -> Result<(f64, f64)> {
        let misses = self.solve(parameters)?.misses();
        let (spread, near) = (&self.sample.spread, self.sample.near());
        let step = spread.len().div_ceil(PATTERN_ROWS).max(1);
        let wide = spread.sorted((0..spread.len()).step_by(step));
        let near = match near {
            Some(near) => Some(near.in_order()),
            None => (step > 1).then(|| spread.sorted(0..PATTERN_ROWS)),
        };
        let search = |(rows, is_local): (&Kept, bool)| {
            let mut residuals = Vec::with_capacity(rows.len());
            misses.tiles(&rows.block(), |_, _, tile| residuals.extend_from_slice(tile));
            if is_local {
                let mean = residuals.iter().sum::<f64>() / residuals.len() as f64;
                residuals.iter_mut().for_each(|residual| *residual -= mean);
            }
            serial::pattern(&residuals, if is_local { 1.0 } else { parameters as f64 })
        };
        let samples = near.iter().map(|rows| (rows, true)).chain([(&wide, false)]);
        let found = samples.filter(|(rows, _)| rows.len() > parameters + 3).map(search);
        Ok(found.fold((0.0, 1.0), |best, it| if it.1 < best.1 { it } else { best }))
    }
}

/// Over the range of x, the largest sum of the squares of the polynomials, and square of the last.
fn largest(basis: &Orthonormal, extent: &Extent) -> [f64; 2] {
    // At so many Chebyshev points a square is within 5% of its largest value.
    let (count, [low, high]) = (8 * basis.polynomials[basis.len() - 1].len(), extent.x);
    let share = |k: usize| (0.5 * PI * k as f64 / count as f64).sin().powi(2);
    let x = Vec::from_iter((0..=count).map(share).map(|it| low * (1.0 - it) + high * it));
    let (values, sums) = basis.at(&x, &vec![1.0; x.len()]);
    let tops = values[values.len() - x.len()..].iter().map(|value| value * value);
    [sums.into_iter().fold(0.0, f64::max), tops.fold(0.0, f64::max)].map(|most| 1.05 * most)
}
