//! The options of a fit, and the ways to give it data.

use super::sandwich::{Rows, Sandwich};
use super::{Fit, Warning, Weights, degree, robust};
use crate::certify::{Model, Needs, Reader, Solver};
use crate::data::{Column, Columns, Weighting};
use crate::error::{Error, Result};
use crate::statistics::{Errors, Inference};
use crate::sums::{Pass, Sample, Sampler};
use crate::{MAX_DEGREE, WeightRule};

/// The least-squares polynomial of `degree` through the points. [`Fitter`] has the options.
///
/// Each coefficient is the exact solution for these doubles, rounded once. Rows with NaN are skipped.
///
/// ```
/// let fit = truefit::fit(&[0.0, 1.0, 2.0, 3.0, 4.0], &[0.0, 1.0, 4.0, 9.0, 16.0], 3)?;
/// assert_eq!(fit.coefficients(), [0.0, 0.0, 1.0, 0.0]);
/// assert_eq!(fit.polynomial().eval(2.5), 6.25);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As for [`Fitter::fit`].
pub fn fit(x: &[f64], y: &[f64], degree: usize) -> Result<Fit> {
    Fitter::degree(degree).fit(x, y)
}

/// The options of a polynomial fit.
///
/// ```
/// let (x, y, sigma) = ([1.0, 2.0, 3.0], [2.1, 3.9, 6.2], [0.1, 0.1, 0.2]);
/// let fit = truefit::Fitter::degree(1).sigma(&sigma).through(&[(0.0, 0.0)]).fit(&x, &y)?;
/// assert_eq!(fit.coefficients()[0], 0.0);
/// assert!((fit.std_errors()[1] - 0.037).abs() < 0.001);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Fitter<'a> {
    pub(super) degree: Option<usize>,
    pub(super) weights: Option<Column<'a>>,
    pub(super) weighting: Weighting,
    /// An earlier kind of weights that a later one contradicts.
    pub(super) replaced: Option<Weighting>,
    pub(super) powers: Option<&'a [usize]>,
    pub(super) through: &'a [(f64, f64)],
    pub(super) ridge: f64,
    pub(super) robust: bool,
    pub(super) rule: Option<WeightRule>,
    pub(super) errors: Errors,
    pub(super) checked: bool,
    /// Whether to keep no rows for the checks, as for a step towards another fit.
    pub(super) forgets: bool,
}

impl<'a> Fitter<'a> {
    /// Fits of the given degree, at most [`MAX_DEGREE`].
    pub fn degree(degree: usize) -> Self {
        Self { degree: Some(degree), ..Self::default() }
    }

    /// Fits whose degree is chosen from the data, or is the highest of the [`powers`](Self::powers).
    pub fn auto() -> Self {
        Self::default()
    }

    /// Relative weights, which multiply the squared residuals. Errors are scaled by the residuals.
    pub fn weights(self, weights: impl Into<Column<'a>>) -> Self {
        self.weighted(Weighting::Relative, Some(weights.into()))
    }

    /// The known standard deviation of each y. Errors are then absolute.
    pub fn sigma(self, sigma: impl Into<Column<'a>>) -> Self {
        self.weighted(Weighting::Sigma, Some(sigma.into()))
    }

    /// Relative weights that follow from x or y. The model keeps the rule for new readings.
    pub fn weight_rule(self, rule: WeightRule) -> Self {
        Self { rule: Some(rule), ..self.weighted(Weighting::Relative, self.weights) }
    }

    /// What standard errors, tests and confidence intervals assume. Any but the classical errors
    /// take one more reading of the rows.
    pub fn errors(self, errors: Errors) -> Self {
        Self { errors, ..self }
    }

    /// Runs the [checks](Fit::checks) with the fit. If one fails, the report's errors then come from
    /// another reading of all the rows, and not from the sample that the fit keeps.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }

    /// A weight column of any kind. For [`Fitter::fit_passes`] the reader supplies the values.
    pub fn weighted(self, weighting: Weighting, weights: Option<Column<'a>>) -> Self {
        let clash = (self.weighting != Weighting::Equal && self.weighting != weighting)
            .then_some(self.weighting);
        Self { weights, weighting, replaced: clash.or(self.replaced), ..self }
    }

    /// Uses only these powers of the user's own x. The other coefficients are exactly zero.
    pub fn powers(self, powers: &'a [usize]) -> Self {
        Self { powers: Some(powers), ..self }
    }

    /// Makes the curve pass exactly through each `(x, y)`.
    pub fn through(self, points: &'a [(f64, f64)]) -> Self {
        Self { through: points, ..self }
    }

    /// Adds `ridge * Σ a[k]²`, over k ≥ 1, to the sum of squares that is minimised.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Discounts wild y by Tukey's bisquare, from a start that resists them. See [`Fit::robustness`].
    pub fn robust(self, robust: bool) -> Self {
        Self { robust, ..self }
    }

    /// Fits the rows of two columns.
    ///
    /// # Errors
    /// If the lengths differ; a value is infinite or a weight impossible; there are too few
    /// distinct x; a coefficient leaves the range of a double; or the options make no sense.
    pub fn fit<'b>(&self, x: impl Into<Column<'b>>, y: impl Into<Column<'b>>) -> Result<Fit> {
        self.with_columns(x.into(), y.into(), |columns| self.fit_columns(columns))
    }

    /// Fits rows that are not in memory, but can be read more than once.
    ///
    /// `read` must give every row to the empty [`Pass`] that it is handed. It is called once for
    /// most data, and again whenever the answer is not yet certain. The coefficients have the bits
    /// that [`Fitter::fit`] gives.
    ///
    /// ```
    /// let pieces = [([0.0, 1.0], [1.0, 3.0]), ([2.0, 3.0], [5.0, 7.0])];
    /// let fit = truefit::Fitter::degree(1)
    ///     .fit_passes(|pass| pieces.iter().try_for_each(|(x, y)| pass.update(x, y, None)))?;
    /// assert_eq!(fit.coefficients(), [1.0, 2.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `read` and of [`Fitter::fit`]. A robust fit needs all its rows at once.
    pub fn fit_passes<E: From<Error>>(
        &self,
        read: impl FnMut(&mut Pass) -> std::result::Result<(), E>,
    ) -> std::result::Result<Fit, E> {
        self.streaming(read, |reader| self.fit_with(None, reader))
    }

    /// Like [`Fitter::fit_passes`], for each of `degrees` from the same readings.
    ///
    /// # Errors
    /// As for [`Fitter::fit_passes`].
    pub fn fit_degrees<E: From<Error>>(
        &self,
        degrees: &[usize],
        read: impl FnMut(&mut Pass) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Fit>, E> {
        self.streaming(read, |reader| {
            let models: Vec<Model> =
                degrees.iter().map(|&degree| self.model(degree)).collect::<Result<_>>()?;
            let highest = degrees.iter().copied().max().unwrap_or(0);
            self.with_sample(highest, None, reader, |solver, sample| {
                models.iter().map(|model| self.finish(solver, model, sample.clone())).collect()
            })
        })
    }

    #[inline]
    pub(super) fn with_columns<T>(
        &self,
        x: Column,
        y: Column,
        work: impl FnOnce(&Columns) -> Result<T>,
    ) -> Result<T> {
        Columns::lend(x, y, self.weights, self.weighting, self.rule, work)
    }

    pub(super) fn fit_columns(&self, columns: &Columns) -> Result<Fit> {
        if self.robust {
            robust::fit(self, columns)
        } else {
            self.fit_with(Some(columns), &mut |pass| pass.read(columns, true))
        }
    }

    /// `columns` are what `reader` reads, if that is in memory.
    fn fit_with(&self, columns: Option<&Columns>, reader: &mut Reader) -> Result<Fit> {
        match self.fixed_degree() {
            Some(degree) => {
                let model = self.model(degree)?;
                self.with_sample(degree, columns, reader, |solver, sample| {
                    self.finish(solver, &model, sample)
                })
            }
            None => degree::fit(self, columns, reader),
        }
    }

    #[inline]
    pub(super) fn fixed_degree(&self) -> Option<usize> {
        self.degree.or(self.powers.map(|powers| powers.iter().copied().max().unwrap_or(0)))
    }

    /// Reads the rows once, for fits up to `degree`, and lends `work` the solver.
    #[inline]
    pub(super) fn with_solver<T>(
        &self,
        degree: usize,
        reader: &mut Reader,
        work: impl FnOnce(&mut Solver) -> Result<T>,
    ) -> Result<T> {
        let mut first = Solver::first_pass(degree, self.weighting);
        reader(&mut first)?;
        first.settle();
        work(&mut Solver::new(&first, Some(reader))?)
    }

    /// [`Fitter::with_solver`], which also gives `work` the rows to keep.
    #[inline]
    pub(super) fn with_sample<T>(
        &self,
        degree: usize,
        columns: Option<&Columns>,
        reader: &mut Reader,
        work: impl FnOnce(&mut Solver, Sample) -> Result<T>,
    ) -> Result<T> {
        let mut first = Solver::first_pass(degree, self.weighting);
        let mut sample = Sample::default();
        match columns {
            _ if self.forgets && self.fixed_degree().is_some() => {}
            // Correlated errors rest on the sample, which must then not depend on the rows' order.
            Some(columns) if self.errors != Errors::Correlated => {
                (sample, first.sampler) = Sample::draw(columns, self.fixed_degree().is_none())
            }
            _ => first.sampler = Some(Sampler::by_value()),
        }
        reader(&mut first)?;
        first.settle();
        if let Some(sampler) = first.sampler.take() {
            sample.complete(*sampler, self.weighting);
        }
        work(&mut Solver::new(&first, Some(reader))?, sample)
    }

    /// The fit of `model`, with the errors and the checks that were asked for.
    #[inline]
    pub(super) fn finish(&self, solver: &mut Solver, model: &Model, sample: Sample) -> Result<Fit> {
        let solution = solver.solve(model, Needs::Everything)?;
        let (extent, weighting) = (solver.extent(), solver.weighting());
        // A fit is large, and one that is changed after it is made is copied.
        if self.rule.is_none() && self.errors == Errors::Classical && !self.checked {
            return Ok(Fit::new(solution, model, extent, weighting, sample));
        }
        let mut fit = Fit::new(solution, model, extent, weighting, sample);
        fit.weights = self.rule.map_or(fit.weights, Weights::Rule);
        if self.errors != Errors::Classical {
            fit.assume(self.errors, solver)?;
        }
        if self.checked {
            fit.checks = fit.check(Some(solver))?.map(Box::new).into();
        }
        Ok(fit)
    }

    /// Runs `work` with a reader whose errors are the caller's own.
    pub(super) fn streaming<T, E: From<Error>>(
        &self,
        mut read: impl FnMut(&mut Pass) -> std::result::Result<(), E>,
        work: impl FnOnce(&mut Reader) -> Result<T>,
    ) -> std::result::Result<T, E> {
        if self.robust {
            let reason = "it needs all the rows in memory at once";
            return Err(Error::ConflictingOptions {
                options: ["robust", "data read in pieces"],
                reason,
            }
            .into());
        }
        if self.weights.is_some() {
            return Err(Error::invalid(
                "weights",
                "of data read in pieces must come with each piece",
            )
            .into());
        }
        let mut failure = None;
        let outcome = work(&mut |pass| {
            let (weighting, shape) = (pass.weighting, pass.task.shape());
            pass.rule = self.rule;
            failure = read(pass).err();
            if failure.is_none() && pass.answers(weighting, shape) {
                Ok(())
            } else {
                Err(Error::DataChanged)
            }
        });
        failure.map_or_else(|| Ok(outcome?), Err)
    }

    /// The model of `degree`, if the options make sense.
    #[inline]
    pub(super) fn model(&self, degree: usize) -> Result<Model> {
        Error::check_limit("the degree", MAX_DEGREE, degree)?;
        self.check_options()?;
        if let Some(powers) = self.powers {
            check_powers(powers, degree)?;
        }
        Model::new(degree, self.powers, self.through, self.ridge)
    }

    #[inline]
    pub(super) fn check_options(&self) -> Result<()> {
        if let Some(replaced) = self.replaced {
            let reason = "give known errors as sigma, or relative ones as weights";
            return Err(Error::ConflictingOptions {
                options: [replaced.name(), self.weighting.name()],
                reason,
            });
        }
        if !(0.0..f64::INFINITY).contains(&self.ridge) {
            return Err(Error::invalid(
                "ridge",
                format!("must be a finite number, 0 or more; it is {}", self.ridge),
            ));
        }
        if let Some((x, y)) = self.through.iter().find(|(x, y)| !(x.is_finite() && y.is_finite())) {
            return Err(Error::invalid(
                "through",
                format!("needs finite points; one is ({x}, {y})"),
            ));
        }
        Error::check_limit("the number of `through` points", MAX_DEGREE + 1, self.through.len())
    }
}

fn check_powers(powers: &[usize], degree: usize) -> Result<()> {
    let fault = |reason: String| Err(Error::invalid("powers", reason));
    if powers.is_empty() {
        return fault("must name at least one power".into());
    }
    for (index, power) in powers.iter().enumerate() {
        if *power > degree {
            return fault(format!("includes {power}, which is above the degree, {degree}"));
        }
        if powers[..index].contains(power) {
            return fault(format!("names {power} twice"));
        }
    }
    Ok(())
}

impl Fit {
    fn assume(&mut self, errors: Errors, solver: &mut Solver) -> Result<()> {
        let rows = &mut Rows::new(solver, &self.sample);
        let sandwich = Sandwich::of(errors, self.solved(), &self.quality, rows)?;
        let undefined = Inference { errors, freedom: 0.0, f_statistic: None };
        self.quality.inference = Some(sandwich.as_ref().map_or(undefined, |it| it.inference));
        if sandwich.is_none() && self.quality.freedom > 0.0 {
            self.notes_mut().warnings.push(Warning::UndefinedErrors { errors });
        }
        self.notes_mut().sandwich = sandwich;
        Ok(())
    }
}
