//! Every degree side by side, from one set of sums and one more reading for the leverages.

use super::degree::Judge;
use super::{DegreeChoice, Fitter};
use crate::certify::{Model, Needs, Reader, Solver};
use crate::data::{Column, Columns};
use crate::error::{Error, Result};
use crate::numeric::Scaled;
use crate::statistics::Quality;
use crate::sums::{Curve, Pass};

/// How well one degree does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The degree.
    pub degree: usize,
    /// Its RSS, AIC, BIC and the rest.
    pub quality: Quality,
    /// The weighted sum of squared errors in predicting each row from all the others. NaN if the
    /// others do not determine a curve.
    pub press: f64,
    /// The leave-one-out error in the units of y: `sqrt(press / n)`.
    pub cv_error: f64,
    /// The score by which the automatic choice ranks it, above the least; NaN if it was not ranked.
    pub score: f64,
    /// The p-value of its top orthogonal term against that term's jackknife error, which must be
    /// below 0.05 for it to be chosen. NaN if it needs no such test, or has none.
    pub top_term_p_value: f64,
    /// The degree that the automatic choice takes for these rows, and why. Absent with `ridge`.
    pub choice: Option<(usize, DegreeChoice)>,
}

impl Fitter<'_> {
    /// Compares every degree up to this fitter's that the `through` points allow; or, for an
    /// automatic one, up to the highest that its choice could take.
    ///
    /// ```
    /// let x = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    /// let y = [0.1, 0.9, 4.2, 8.8, 16.1, 25.2, 35.8];
    /// let table = truefit::Fitter::degree(4).compare(&x, &y)?;
    /// assert!(table[2].cv_error < table[1].cv_error);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Fitter::fit`]; and with `powers` or `robust`.
    pub fn compare<'b>(
        &self,
        x: impl Into<Column<'b>>,
        y: impl Into<Column<'b>>,
    ) -> Result<Vec<Comparison>> {
        self.with_columns(x.into(), y.into(), |columns| {
            self.compare_with(Some(columns), &mut |pass| pass.read(columns, true))
        })
    }

    /// [`Fitter::compare`] for data that is read as in [`Fitter::fit_passes`].
    ///
    /// # Errors
    /// Those of both.
    pub fn compare_passes<E: From<Error>>(
        &self,
        read: impl FnMut(&mut Pass) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Comparison>, E> {
        self.streaming(read, |reader| self.compare_with(None, reader))
    }

    fn compare_with(
        &self,
        columns: Option<&Columns>,
        reader: &mut Reader,
    ) -> Result<Vec<Comparison>> {
        let conflict = |option, reason| {
            Err(Error::ConflictingOptions { options: ["compare", option], reason })
        };
        if self.specification.powers.is_some() {
            return conflict("powers", "the powers fix the degree");
        }
        if self.specification.robust {
            return conflict("robust", "each degree would discount other rows");
        }
        let mut judge = Judge::new(self);
        judge.tests_all = true;
        let judged = if self.specification.ridge == 0.0 { judge.limit } else { 0 };
        let reach = self.specification.degree.unwrap_or(judge.limit);
        // Each degree is a given one, which a ridge may have.
        let fixed = self.at_degree(Some(reach));
        fixed.model(reach)?;
        // The choice must rest on the sample that an automatic fit draws.
        self.at_degree(None).with_sample(reach.max(judged), columns, reader, |solver, sample| {
            let highest = self.specification.degree.unwrap_or_else(|| {
                let survey = solver.survey();
                let is_counted = survey.distinct().len() < survey.distinct_wanted();
                let count = if is_counted {
                    survey.distinct().len()
                } else {
                    solver.extent().rows as usize
                };
                judge.degree_of(judge.most_parameters(solver, count))
            });
            let mut models: Vec<Model> =
                (0..=highest).rev().map_while(|degree| fixed.model(degree).ok()).collect();
            models.reverse();
            let mut rows = tabulate(solver, &models)?;
            if self.specification.ridge == 0.0 {
                let verdict = judge.decide(solver, &sample)?;
                for row in &mut rows {
                    row.choice = Some((verdict.degree, verdict.choice));
                    if let Some(it) = verdict.candidates.iter().find(|it| it.degree == row.degree) {
                        (row.score, row.top_term_p_value) = (it.score, it.p_value);
                    }
                }
            }
            Ok(rows)
        })
    }
}

fn tabulate(solver: &mut Solver, models: &[Model]) -> Result<Vec<Comparison>> {
    let (mut qualities, mut curves) = (Vec::new(), Vec::new());
    for model in models {
        let solution = solver.solve(model, Needs::Residuals)?;
        qualities.push(Quality::of(&solution, model, solver.extent(), solver.weighting()));
        curves
            .push(Curve::Accurate { value: solution.curve(), leverage: Some(solution.leverage()) });
    }
    let mut sums = solver.residual_sums(curves)?.ok_or(Error::DataChanged)?;
    let mut presses = Vec::from_iter(sums.totals());
    // Where the leverage is too near 1 to divide by what is left, the row is really left out.
    sums.pivotal.sort_by(|a, b| (a.1, a.0).partial_cmp(&(b.1, b.0)).expect("no row has a NaN"));
    for entries in sums.pivotal.chunk_by(|a, b| a.1 == b.1) {
        let (last, row @ [x, y, weight]) = entries[entries.len() - 1];
        let root = solver.weighting().root(weight);
        let mut misses = vec![f64::NAN; entries.len()];
        let outcome = solver.without(row, models[last].degree, |others| {
            entries.iter().zip(&mut misses).try_for_each(|(&(index, _), miss)| {
                let curve = others.solve(&models[index], Needs::Residuals)?.curve();
                curve.residuals_into(&[x], Some(&[y]), std::slice::from_mut(miss));
                Ok(())
            })
        });
        // If the others do not determine one degree, they determine no higher one either.
        if let Err(error) = outcome
            && !matches!(
                error,
                Error::TooFewDistinct { .. } | Error::Singular | Error::NoRows { .. }
            )
        {
            return Err(error);
        }
        for (&(index, _), miss) in entries.iter().zip(misses) {
            presses[index] = presses[index] + Scaled::from(miss) * root * miss * root;
        }
    }
    let rows =
        models.iter().zip(qualities).zip(presses).map(|((model, quality), press)| Comparison {
            degree: model.degree,
            quality,
            press: press.value(),
            cv_error: (press / quality.n as f64).sqrt().value(),
            score: f64::NAN,
            top_term_p_value: f64::NAN,
            choice: None,
        });
    Ok(rows.collect())
}
