//! Every degree side by side, from one set of sums and one more reading for the leverages.

use super::Fitter;
use crate::column::{Column, Columns};
use crate::error::{Error, Result};
use crate::solve::{Model, Needs, Reader};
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
    /// The weighted sum of squared errors in predicting each row from all the others. NaN if some
    /// row cannot be predicted, because the curve must pass through it.
    pub press: f64,
    /// The leave-one-out error in the units of y: `sqrt(press / n)`.
    pub cv_error: f64,
}

impl Fitter<'_> {
    /// Compares every degree up to this fitter's that the `through` points allow.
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
    /// As for [`Fitter::fit`]; and with an automatic degree, `powers` or `robust`.
    pub fn compare<'b>(
        &self,
        x: impl Into<Column<'b>>,
        y: impl Into<Column<'b>>,
    ) -> Result<Vec<Comparison>> {
        let columns = Columns::new(x.into(), y.into(), self.weights, self.weighting)?;
        self.compare_with(&mut |pass| pass.read(&columns, true))
    }

    /// [`Fitter::compare`] for data that is read as in [`Fitter::fit_passes`].
    ///
    /// # Errors
    /// Those of both.
    pub fn compare_passes<E: From<Error>>(
        &self,
        read: impl FnMut(&mut Pass) -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Comparison>, E> {
        self.streaming(read, |reader| self.compare_with(reader))
    }

    fn compare_with(&self, reader: &mut Reader) -> Result<Vec<Comparison>> {
        let conflict = |option, reason| {
            Err(Error::ConflictingOptions { options: ["compare", option], reason })
        };
        let highest = match self.degree {
            _ if self.powers.is_some() => return conflict("powers", "the powers fix the degree"),
            _ if self.robust => return conflict("robust", "each degree would discount other rows"),
            None => return conflict("an automatic degree", "give the highest degree to compare"),
            Some(degree) => degree,
        };
        self.model(highest)?;
        let mut models: Vec<Model> =
            (0..=highest).rev().map_while(|degree| self.model(degree).ok()).collect();
        models.reverse();
        self.with_solver(highest, false, reader, |solver| {
            let (mut qualities, mut curves) = (Vec::new(), Vec::new());
            for model in &models {
                let solution = solver.solve(model, Needs::Residuals)?;
                qualities.push((
                    model.degree,
                    Quality::of(&solution, model, solver.extent(), solver.weighting()),
                ));
                curves.push(Curve::Accurate {
                    value: solution.curve(),
                    leverage: Some(solution.leverage()),
                });
            }
            let presses = solver.sum_residuals(curves)?.unwrap_or_default();
            let rows =
                qualities.into_iter().zip(presses).map(|((degree, quality), press)| Comparison {
                    degree,
                    quality,
                    press: press.value(),
                    cv_error: (press / quality.n as f64).sqrt().value(),
                });
            Ok(rows.collect())
        })
    }
}
