//! Fits of data that can be read only once.

use serde::{Deserialize, Serialize};

use super::degree::Judge;
use super::{Fit, Fitter, Specification, Warning};
use crate::MAX_DEGREE;
use crate::certify::{Needs, Solver};
use crate::data::{Column, Columns, WeightRule, Weighting};
use crate::error::{Error, Result};
use crate::numeric::{Real, Scaled};
use crate::statistics::Errors;
use crate::sums::{ExactSums, Pass, Sample, Task};

/// Above this degree double-double sums seldom certify a fit, so every accumulator is exact.
const HIGHEST_QUICK_DEGREE: usize = 12;

/// The bits of `1 / sigma²` that an exact accumulator keeps.
const SIGMA_BITS: usize = 1024;

const FORMAT: &str = "truefit-accumulator";
const VERSION: u32 = 1;

/// Running sums that take rows in pieces, merge, and serialise, in memory that does not grow.
///
/// The range of x need not be known beforehand. Where the sums settle every bit, the coefficients
/// are those of [`fit`](crate::fit). Otherwise the fit [says so](Fit::is_certified) and gives
/// [bounds](Fit::error_bounds), or is refused if the curve could be visibly wrong. An
/// [exact](Accumulator::exact) accumulator is slower and settles everything.
///
/// ```
/// let (mut first, mut second) = (truefit::Accumulator::new(1)?, truefit::Accumulator::new(1)?);
/// first.update(&[0.0, 1.0], &[1.0, 3.5])?;
/// second.update(&[2.0, 3.0], &[5.5, 7.0])?;
/// first.merge(&truefit::Accumulator::from_bytes(&second.to_bytes())?)?;
/// assert_eq!(first.fit()?.coefficients(), [1.25, 2.0]);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accumulator {
    survey: Pass,
    exact: Option<Pass>,
    degree: usize,
}

impl Accumulator {
    /// An empty accumulator for fits of `degree`.
    ///
    /// # Errors
    /// If the degree is past [`MAX_DEGREE`].
    pub fn new(degree: usize) -> Result<Self> {
        Self::empty(degree, degree > HIGHEST_QUICK_DEGREE, Weighting::Equal)
    }

    /// An empty accumulator whose sums are exact.
    ///
    /// # Errors
    /// If the degree is past [`MAX_DEGREE`].
    pub fn exact(degree: usize) -> Result<Self> {
        Self::empty(degree, true, Weighting::Equal)
    }

    fn empty(degree: usize, exact: bool, weighting: Weighting) -> Result<Self> {
        Error::check_limit("the degree", MAX_DEGREE, degree)?;
        let exact = exact.then(|| {
            Pass::new(weighting, Task::Exact(Box::new(ExactSums::new(degree, Some(SIGMA_BITS)))))
        });
        Ok(Self { survey: Solver::first_pass(degree, weighting), exact, degree })
    }

    /// The highest degree that it can fit.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// Whether its sums are exact.
    pub fn is_exact(&self) -> bool {
        self.exact.is_some()
    }

    /// The number of rows taken in.
    pub fn n(&self) -> u64 {
        self.survey.extent.rows
    }

    /// The number of rows left out for a missing value or zero weight.
    pub fn skipped(&self) -> u64 {
        self.survey.extent.skipped
    }

    /// Takes in rows of weight 1.
    ///
    /// # Errors
    /// As for [`Accumulator::update_weighted`].
    pub fn update<'a>(&mut self, x: impl Into<Column<'a>>, y: impl Into<Column<'a>>) -> Result<()> {
        self.take(&Columns::new(x.into(), y.into(), None, Weighting::Equal)?, None)
    }

    /// Takes in rows with a weight column.
    ///
    /// # Errors
    /// If the lengths differ, a row of this piece is invalid, or only some pieces have `sigma`.
    /// The accumulator is then as it was.
    pub fn update_weighted<'a>(
        &mut self,
        x: impl Into<Column<'a>>,
        y: impl Into<Column<'a>>,
        weights: impl Into<Column<'a>>,
        weighting: Weighting,
    ) -> Result<()> {
        self.take(&Columns::new(x.into(), y.into(), Some(weights.into()), weighting)?, None)
    }

    /// Takes in rows whose weights follow from a `rule`, which its fits then keep.
    ///
    /// # Errors
    /// As for [`Accumulator::update_weighted`], and if other pieces were weighted otherwise.
    pub fn update_by_rule<'a>(
        &mut self,
        x: impl Into<Column<'a>>,
        y: impl Into<Column<'a>>,
        rule: WeightRule,
    ) -> Result<()> {
        let rule = Some(rule);
        Columns::lend(x.into(), y.into(), None, Weighting::Relative, rule, |rows| {
            self.take(rows, rule)
        })
    }

    /// Takes in the rows of another accumulator.
    ///
    /// # Errors
    /// If they differ in degree, in being exact, in having `sigma`, or in their weight rule.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if (self.degree, self.is_exact()) != (other.degree, other.is_exact()) {
            let kind = |one: &Self| {
                format!("{}degree {}", if one.is_exact() { "exact, " } else { "" }, one.degree)
            };
            return Err(Error::invalid(
                "merge",
                format!("needs accumulators of one kind, not {} and {}", kind(self), kind(other)),
            ));
        }
        self.absorb(other.clone())
    }

    /// The fit of all the rows so far.
    ///
    /// # Errors
    /// As for [`fit`](crate::fit), and if the sums cannot give a trustworthy curve.
    pub fn fit(&self) -> Result<Fit> {
        self.fit_as(Specification { degree: Some(self.degree), ..Specification::default() })
    }

    /// The fit of all the rows so far, at any degree up to its own and with any constraints or ridge.
    ///
    /// The weights are those that the rows came with. An automatic degree is the best by BIC, or by
    /// χ² with `sigma`: the sums cannot test its top term as [`Fitter::auto`] does.
    ///
    /// ```
    /// use truefit::{Accumulator, Specification};
    ///
    /// let mut sums = Accumulator::new(3)?;
    /// sums.update(&[1.0, 2.0, 3.0], &[2.5, 3.0, 6.5])?;
    /// let line = sums.fit_as(Specification { powers: Some(vec![1]), ..Default::default() })?;
    /// assert_eq!(line.coefficients(), [0.0, 2.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Accumulator::fit`], and for an option that needs more than its sums.
    pub fn fit_as(&self, specification: Specification) -> Result<Fit> {
        let specification = self.completed(specification)?;
        let fitter = Fitter::new(&specification);
        let survey = self.settled_survey();
        let mut solver = Solver::new(&survey, None)?;
        if let Some(Pass { task: Task::Exact(sums), .. }) = &self.exact {
            solver.use_exact_sums(sums, 256 + 4 * self.degree);
        }
        let (specification, mut verdict) = (&fitter.specification, None);
        let degree = match specification.fixed_degree() {
            Some(degree) => degree,
            None => {
                let mut judge = Judge::new(&fitter);
                judge.limit = judge.limit.min(self.degree);
                fitter.model(judge.limit)?;
                verdict.insert(judge.decide(&mut solver, &Sample::default())?).degree
            }
        };
        let model = fitter.model(degree)?;
        specification.check_rank(&model, solver.survey().distinct())?;
        let mut solution = solver.solve(&model, Needs::Everything)?;
        let finite =
            |bound: Scaled| (bound * (1.0 + 1e-15)).value().clamp(f64::from_bits(1), f64::MAX);
        let mut warnings = Vec::new();
        if !solution.certified {
            let distances = solution.unrounded().into_iter().zip(&solution.coefficients);
            let bounds = distances.map(|((value, error), &rounded)| {
                finite(error + value.minus(&rounded.into()).to_scaled().abs())
            });
            warnings.push(Warning::Uncertified { error_bounds: bounds.collect() });
        }
        if !solver.settle_rss(&mut solution, Needs::Everything) {
            warnings.push(Warning::UncertainResiduals { error_bound: finite(solution.rss_error) });
        }
        let mut fit = Fit::new(solution, &model, &survey.extent, specification, Sample::default());
        let notes = fit.notes_mut();
        notes.warnings.extend(warnings);
        if let Some(verdict) = verdict {
            notes.warnings.extend(verdict.warnings);
            notes.degree_choice = Some(verdict.choice);
        }
        Ok(fit)
    }

    /// The `specification` with the rows' own weighting, if the sums can serve it.
    fn completed(&self, specification: Specification) -> Result<Specification> {
        specification.check()?;
        let weight_rule = self.survey.rule;
        let weighting = weight_rule.map_or(self.survey.weighting, |_| Weighting::Equal);
        let conflict = |option, reason| {
            Err(Error::ConflictingOptions { options: [option, "an accumulator"], reason })
        };
        let given = (specification.weighting, specification.weight_rule);
        match specification.fixed_degree() {
            _ if specification.robust => {
                conflict("robust", "it needs the rows, and not only their sums")
            }
            _ if specification.errors != Errors::Classical => conflict(
                "errors",
                "any but the classical ones need the rows, and not only their sums",
            ),
            _ if ![(Weighting::Equal, None), (weighting, weight_rule)].contains(&given) => {
                conflict("weights", "its sums have those that the rows were taken in with")
            }
            Some(degree) if degree > self.degree => Err(Error::invalid(
                if specification.degree.is_some() { "degree" } else { "powers" },
                format!(
                    "needs sums of degree {degree}, and the accumulator's have {}",
                    self.degree
                ),
            )),
            _ => Ok(Specification { weighting, weight_rule, ..specification }),
        }
    }

    /// A stored form, in JSON, that every later version reads.
    #[cfg(feature = "json")]
    pub fn to_bytes(&self) -> Vec<u8> {
        super::stored::write(
            FORMAT,
            VERSION,
            &Self { survey: self.settled_survey(), exact: self.exact.clone(), ..*self },
        )
        .into_bytes()
    }

    /// Reads what [`Accumulator::to_bytes`] wrote.
    ///
    /// # Errors
    /// If the bytes are anything else, or come from a later version.
    #[cfg(feature = "json")]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stored: Self = super::stored::read("accumulator", FORMAT, VERSION, bytes)?;
        let blank = Self::empty(stored.degree, stored.is_exact(), stored.survey.weighting)?;
        let agree = |(pass, blank): (&Pass, &Pass)| {
            pass.is_valid()
                && pass.answers(blank.weighting, blank.task.shape())
                && pass.extent.matches(&stored.survey.extent)
        };
        let whole = stored.passes().zip(blank.passes()).all(agree)
            && (stored.survey.rule.is_none() || stored.survey.weighting == Weighting::Relative)
            && (stored.is_exact() || stored.degree <= HIGHEST_QUICK_DEGREE);
        if whole { Ok(stored) } else { Err(Error::malformed("accumulator", "its parts disagree")) }
    }

    fn settled_survey(&self) -> Pass {
        let mut survey = self.survey.clone();
        survey.settle();
        survey
    }

    fn passes(&self) -> impl Iterator<Item = &Pass> {
        std::iter::once(&self.survey).chain(&self.exact)
    }

    fn passes_mut(&mut self) -> impl Iterator<Item = &mut Pass> {
        std::iter::once(&mut self.survey).chain(&mut self.exact)
    }

    fn take(&mut self, columns: &Columns, rule: Option<WeightRule>) -> Result<()> {
        let mut piece = Self::empty(self.degree, self.is_exact(), columns.weighting)?;
        piece.passes_mut().try_for_each(|pass| pass.read(columns, true))?;
        piece.survey.rule = rule;
        self.absorb(piece)
    }

    fn absorb(&mut self, other: Self) -> Result<()> {
        let reason = "all the pieces of one fit must be weighted alike";
        let rules = [self.survey.rule, other.survey.rule];
        if rules[0] != rules[1] && self.n() > 0 && other.n() > 0 {
            let options =
                rules.map(|rule| rule.map_or("rows without a weight rule", WeightRule::name));
            return Err(Error::ConflictingOptions { options, reason });
        }
        let rule = rules[usize::from(self.n() == 0 && other.n() > 0)];
        let weighting = match (self.survey.weighting, other.survey.weighting) {
            (ours, theirs) if ours == theirs || other.n() == 0 => ours,
            (_, theirs) if self.n() == 0 => theirs,
            (Weighting::Equal, given) | (given, Weighting::Equal) if given != Weighting::Sigma => {
                given
            }
            (ours, theirs) => {
                let name = |weighting: Weighting| {
                    if weighting == Weighting::Equal { "unweighted rows" } else { weighting.name() }
                };
                return Err(Error::ConflictingOptions {
                    options: [name(ours), name(theirs)],
                    reason,
                });
            }
        };
        self.survey.rule = rule;
        self.passes_mut().zip(std::iter::once(other.survey).chain(other.exact)).try_for_each(
            |(ours, mut theirs)| {
                (ours.weighting, theirs.weighting) = (weighting, weighting);
                ours.merge(theirs)
            },
        )
    }
}
