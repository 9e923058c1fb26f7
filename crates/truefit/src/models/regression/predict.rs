//! A regression's values and intervals in new rows.
//!
//! Both come from the framed terms in double-doubles, so they lose nothing to a predictor's
//! distance from zero, or to terms that cancel.

use super::Regression;
use crate::data::Column;
use crate::error::{Error, Result};
use crate::fit::{Band, Dispersion, Noise, Observation};
use crate::numeric::double_matrix::{DoubleMatrix, WIDTH};
use crate::numeric::simd::vectorised;
use crate::numeric::{Double, buffers, threads, times_power_of_two};

fn listed<'a>(predictors: impl IntoIterator<Item: Into<Column<'a>>>) -> Vec<Column<'a>> {
    predictors.into_iter().map(Into::into).collect()
}

impl Regression {
    /// The model's value in each row of `predictors`, old or new, from its unrounded coefficients.
    /// A row with NaN gives NaN. A model with no predictors has no rows.
    ///
    /// # Errors
    /// [`Error::LengthMismatch`] if the columns differ in length or are not as many as were fitted,
    /// and [`Error::Infinite`] for an infinite value.
    pub fn fitted<'a>(
        &self,
        predictors: impl IntoIterator<Item: Into<Column<'a>>>,
    ) -> Result<Vec<f64>> {
        self.evaluate(&listed(predictors), None)
    }

    /// `y` less the model's value in each row, subtracted before rounding. A row with NaN gives NaN.
    ///
    /// # Errors
    /// As for [`Regression::fitted`].
    pub fn residuals<'a>(
        &self,
        predictors: impl IntoIterator<Item: Into<Column<'a>>>,
        y: &[f64],
    ) -> Result<Vec<f64>> {
        self.evaluate(&listed(predictors), Some(y))
    }

    /// The interval in which the true mean of y lies in each row, with confidence `level`.
    ///
    /// # Errors
    /// As for [`Regression::fitted`], and if `level` is not between 0 and 1.
    pub fn confidence_interval<'a>(
        &self,
        predictors: impl IntoIterator<Item: Into<Column<'a>>>,
        level: f64,
    ) -> Result<Band> {
        self.band(&listed(predictors), level, None)
    }

    /// The interval in which a new observation in each row falls, with probability `level`.
    ///
    /// `new` is an [`Observation`], its weight in `Some`, or `None` to take the weight from the model.
    ///
    /// # Errors
    /// As for [`Regression::confidence_interval`], and if the fitted rows differed in weight or
    /// sigma and `new` has neither.
    pub fn prediction_interval<'a, 'b>(
        &self,
        predictors: impl IntoIterator<Item: Into<Column<'a>>>,
        level: f64,
        new: impl Into<Observation<'b>>,
    ) -> Result<Band> {
        self.band(&listed(predictors), level, Some(new.into()))
    }

    fn band(&self, predictors: &[Column], level: f64, new: Option<Observation>) -> Result<Band> {
        let factor = self.unit_deviation() * self.quality.critical_value(level)?;
        let mut low = self.evaluate(predictors, None)?;
        let dispersion = Dispersion { weights: self.weights, quality: &self.quality };
        let noise = new.map_or(Ok(Noise::NONE), |new| dispersion.noise(new, low.len(), level))?;
        let terms = self.coefficients.len();
        let mut high = self.in_tiles(predictors, low.len(), terms, &|tile, _, out| {
            self.orthogonalise(tile);
            out.fill(0.0);
            for (term, reciprocal) in self.solved.factor.reciprocals.iter().enumerate() {
                for (out, block) in out.chunks_mut(WIDTH).zip(tile.row_mut(term)) {
                    out.iter_mut()
                        .zip(block.high)
                        .for_each(|(out, z)| *out += z * z * reciprocal.high);
                }
            }
        })?;
        for (row, (low, high)) in low.iter_mut().zip(&mut high).enumerate() {
            let half = (factor * high.sqrt()).value().hypot(noise.at(row, f64::NAN, *low));
            (*low, *high) = (*low - half, *low + half);
        }
        Ok(Band { low, high })
    }

    /// The residuals of `y`, or the model's values without it.
    fn evaluate(&self, predictors: &[Column], y: Option<&[f64]>) -> Result<Vec<f64>> {
        let terms = self.coefficients.len();
        Error::check_length(
            "the list of predictors",
            terms - usize::from(self.intercept),
            predictors.len(),
        )?;
        let named = predictors.iter().map(|&column| ("a predictor", column));
        let named = Vec::from_iter(y.map(|y| ("y", Column::from(y))).into_iter().chain(named));
        let rows = named.first().map_or(0, |(_, column)| column.len());
        named
            .iter()
            .try_for_each(|(name, column)| Error::check_length(name, rows, column.len()))?;
        let axis = self.solved.axes[terms];
        let values = self.in_tiles(predictors, rows, 1, &|tile, start, out| {
            // What is left in the last row is the model's value with the other sign.
            tile.row_mut(terms)
                .iter_mut()
                .for_each(|it| (it.high, it.low) = ([axis.origin(); WIDTH], [0.0; WIDTH]));
            tile.reduce_row(terms, 0, &self.solved.unknowns, None, 0);
            for (index, out) in out.iter_mut().enumerate() {
                let Double { high, low } = tile.get(terms, index);
                let [high, low] = [high, low].map(|part| times_power_of_two(part, axis.exponent));
                let value = y.map_or(-high, |y| (y[start + index] + high) + low);
                *out = if value.abs() <= self.resolution { 0.0 } else { value };
            }
        })?;
        for row in (0..rows).filter(|&row| !values[row].is_finite()) {
            if let Some(&(name, _)) = named.iter().find(|(_, column)| column.get(row).is_infinite())
            {
                return Err(Error::Infinite { name, row });
            }
        }
        Ok(values)
    }

    /// A result for each of the `rows`, at about `passes` sweeps over the terms. `finish` is given a
    /// tile of the framed terms with one row to spare, and the first row of the data in it.
    fn in_tiles(
        &self,
        predictors: &[Column],
        rows: usize,
        passes: usize,
        finish: &(dyn Fn(&mut DoubleMatrix, usize, &mut [f64]) + Sync),
    ) -> Result<Vec<f64>> {
        const TILES_PER_TASK: usize = 16;
        let terms = self.coefficients.len();
        let height = (8192 / terms).clamp(32, 256).min(rows.max(1)).next_multiple_of(WIDTH);
        let ones = |_, out: &mut [f64]| out.fill(1.0);
        let constant = self.intercept.then_some(Column::from_reader(rows, &ones));
        let mut results = buffers::zeroed(0.0, rows);
        threads::fold(
            threads::worthwhile((rows * (terms + 2)) as f64 * (0.5 + 0.1 * passes as f64)),
            results.chunks_mut(TILES_PER_TASK * height).zip((0..).step_by(TILES_PER_TASK * height)),
            || (DoubleMatrix::zeros(terms + 1, height), vec![0.0; height]),
            |(tile, values), (out, first)| {
                for (out, start) in out.chunks_mut(height).zip((first..).step_by(height)) {
                    for (term, column) in constant.iter().chain(predictors).enumerate() {
                        column.copy_into(start, &mut values[..out.len()]);
                        let (scale, origin) =
                            (self.solved.axes[term].scale(), self.solved.axes[term].origin());
                        let blocks =
                            tile.row_mut(term).iter_mut().zip(values.as_chunks::<WIDTH>().0);
                        vectorised!(_simd => for (block, values) in blocks {
                            for (lane, value) in values.iter().enumerate() {
                                let Double { high, low } = Double::sum(value * scale, origin);
                                (block.high[lane], block.low[lane]) = (high, low);
                            }
                        });
                    }
                    finish(tile, start, out);
                }
                Ok(())
            },
        )?;
        Ok(results)
    }
}
