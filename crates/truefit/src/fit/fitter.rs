//! One fit, and the ways to give it data.

use super::sandwich::{Readout, Sandwich};
use super::specification::{Borrowed, option_methods};
use super::{Fit, Specification, Warning, degree, robust};
use crate::certify::{Model, Needs, Reader, Solver};
use crate::data::{Column, Columns, Weighting};
use crate::error::{Error, Result};
use crate::statistics::{Errors, Inference};
use crate::sums::{Pass, Sample, Sampler};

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
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Fitter<'a> {
    pub(super) specification: Borrowed<'a>,
    pub(super) weights: Option<Column<'a>>,
    /// An earlier kind of weights that a later one contradicts.
    pub(super) replaced: Option<Weighting>,
    pub(super) checked: bool,
    /// Whether to keep no rows for the checks, as for a step towards another fit.
    pub(super) forgets: bool,
    /// Those of the specification's models that were made beforehand, for many fits to share.
    pub(super) models: &'a [Model],
}

impl Default for Fitter<'_> {
    fn default() -> Self {
        let (specification, models) = (Borrowed::AUTOMATIC, &[]);
        Self {
            specification,
            weights: None,
            replaced: None,
            checked: false,
            forgets: false,
            models,
        }
    }
}

impl<'a> Fitter<'a> {
    option_methods!();

    /// Runs the [checks](Fit::checks) with the fit. If one fails, the report's errors then come from
    /// another reading of all the rows, and not from the sample that the fit keeps.
    pub fn checked(self, checked: bool) -> Self {
        Self { checked, ..self }
    }

    /// Fits the rows of two columns.
    ///
    /// # Errors
    /// If the lengths differ; a value is infinite or a weight impossible; there are too few
    /// distinct x; a coefficient leaves the range of a double; or the options make no sense.
    pub fn fit<'b>(&self, x: impl Into<Column<'b>>, y: impl Into<Column<'b>>) -> Result<Fit> {
        self.with_columns(x.into(), y.into(), |columns| self.fit_columns(columns, true))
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
            let model = |&degree: &usize| self.at_degree(Some(degree)).model(degree);
            let models: Vec<Model> = degrees.iter().map(model).collect::<Result<_>>()?;
            let highest = degrees.iter().copied().max().unwrap_or(0);
            self.with_sample(highest, None, reader, |solver, sample| {
                let finish = |model: &Model| {
                    self.at_degree(Some(model.degree)).finish(solver, model, sample.clone())
                };
                models.iter().map(finish).collect()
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
        Columns::lend(x, y, self.weights, self.weighting(), self.specification.weight_rule, work)
    }

    /// Fits rows in memory, on all threads if `threaded`.
    pub(super) fn fit_columns(&self, columns: &Columns, threaded: bool) -> Result<Fit> {
        if self.specification.robust {
            robust::fit(self, columns, threaded)
        } else {
            self.fit_with(Some(columns), &mut |pass| pass.read(columns, threaded))
        }
    }

    /// `columns` are what `reader` reads, if that is in memory.
    fn fit_with(&self, columns: Option<&Columns>, reader: &mut Reader) -> Result<Fit> {
        match self.specification.fixed_degree() {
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
    pub(super) fn weighting(&self) -> Weighting {
        self.specification.effective_weighting()
    }

    /// Reads the rows once, for fits up to `degree`, and lends `work` the solver.
    #[inline]
    pub(super) fn with_solver<T>(
        &self,
        degree: usize,
        reader: &mut Reader,
        work: impl FnOnce(&mut Solver) -> Result<T>,
    ) -> Result<T> {
        let mut first = Solver::first_pass(degree, self.weighting());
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
        let mut first = Solver::first_pass(degree, self.weighting());
        let mut sample = Sample::default();
        let is_automatic = self.specification.fixed_degree().is_none();
        let errors = self.specification.errors;
        match columns {
            _ if self.forgets && !is_automatic && errors == Errors::Classical => {}
            // Correlated errors rest on the sample, which must then not depend on the rows' order.
            Some(columns) if errors != Errors::Correlated => {
                (sample, first.sampler) = Sample::draw(columns, is_automatic)
            }
            _ => first.sampler = Some(Sampler::by_value()),
        }
        reader(&mut first)?;
        first.settle();
        if let Some(sampler) = first.sampler.take() {
            sample.complete(*sampler, self.weighting());
        }
        work(&mut Solver::new(&first, Some(reader))?, sample)
    }

    /// The fit of `model`, with the errors and the checks that were asked for.
    #[inline]
    pub(super) fn finish(&self, solver: &mut Solver, model: &Model, sample: Sample) -> Result<Fit> {
        self.specification.check_rank(model, solver.survey().distinct())?;
        let solution = solver.solve(model, Needs::Everything)?;
        let (extent, specification) = (solver.extent(), &self.specification);
        // A fit is large, and one that is changed after it is made is copied.
        if specification.errors == Errors::Classical && !self.checked {
            return Ok(Fit::new(solution, model, extent, specification, sample));
        }
        let mut fit = Fit::new(solution, model, extent, specification, sample);
        if specification.errors != Errors::Classical {
            fit.assume(specification.errors, solver)?;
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
        if self.specification.robust {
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
            pass.rule = self.specification.weight_rule;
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
        if let Some(replaced) = self.replaced {
            return Err(Error::ConflictingOptions {
                options: [replaced.name(), self.specification.weighting.name()],
                reason: "give known errors as sigma, or relative ones as weights",
            });
        }
        match self.models.iter().find(|model| model.degree == degree) {
            Some(model) => Ok(model.clone()),
            None => self.specification.model(degree),
        }
    }

    /// The same options at another `degree`, or an automatic one.
    pub(super) fn at_degree(&self, degree: Option<usize>) -> Self {
        Self { specification: Specification { degree, ..self.specification }, ..*self }
    }
}

impl Fit {
    fn assume(&mut self, errors: Errors, solver: &mut Solver) -> Result<()> {
        let rows = &mut Readout::new(solver, &self.sample);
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
