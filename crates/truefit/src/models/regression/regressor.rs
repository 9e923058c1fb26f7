//! The options of a regression.

use super::Regression;
use super::solve::Setting;
use crate::data::{Column, Weighting};
use crate::error::{Error, Result};
use crate::sums::products::RegressionPass;

/// Fits `y` by least squares as a linear combination of `predictors`, each a column as long as `y`,
/// plus a constant if `intercept` is true. [`Regressor`] adds weights, and data that is not in memory.
///
/// ```
/// let hours = [1.0, 2.0, 3.0, 4.0, 5.0];
/// let load = [0.0, 1.0, 0.0, 2.0, f64::NAN];
/// let model = truefit::regress(&[hours, load], &[3.0, 8.0, 7.0, 15.0, 11.0], true)?;
/// assert_eq!(model.coefficients(), [1.0, 2.0, 3.0]);
/// assert_eq!(model.skipped(), 1);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As for [`Regressor::fit`].
pub fn regress(predictors: &[impl AsRef<[f64]>], y: &[f64], intercept: bool) -> Result<Regression> {
    Regressor::default().intercept(intercept).fit(predictors, y)
}

/// How to fit a [`Regression`]. The default has an intercept and equal weights.
///
/// Each coefficient is the exact solution, rounded once, whatever the order of the rows. Rows with
/// NaN or no weight are skipped and counted.
///
/// ```
/// let (dose, age) = ([1.0, 2.0, 3.0, 4.0, 5.0], [30.0, 52.0, 41.0, 67.0, 28.0]);
/// let model = truefit::Regressor::default()
///     .sigma(&[0.1, 0.1, 0.2, 0.2, 0.5])
///     .fit([&dose, &age], &[5.1, 9.1, 10.2, 14.6, 13.0])?;
/// let band = model.confidence_interval([&[2.5], &[45.0]], 0.95)?;
/// assert!(band.low[0] < 9.5 && 9.5 < band.high[0]);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Regressor<'a> {
    through_origin: bool,
    weighting: Weighting,
    weights: Option<Column<'a>>,
    has_both_weightings: bool,
}

impl<'a> Regressor<'a> {
    /// Whether the model has a constant term.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { through_origin: !intercept, ..self }
    }

    /// Relative weights, which multiply the squared residuals. Errors are scaled by the residuals.
    pub fn weights(self, weights: impl Into<Column<'a>>) -> Self {
        self.weighted(Weighting::Relative, Some(weights.into()))
    }

    /// The known standard deviation of each y. Errors are then absolute.
    pub fn sigma(self, sigma: impl Into<Column<'a>>) -> Self {
        self.weighted(Weighting::Sigma, Some(sigma.into()))
    }

    /// Either of those. For [`Regressor::fit_passes`] the column is `None`, and comes with the rows.
    pub fn weighted(self, weighting: Weighting, weights: Option<Column<'a>>) -> Self {
        let clash = self.weighting != Weighting::Equal && self.weighting != weighting;
        Self { weighting, weights, has_both_weightings: self.has_both_weightings || clash, ..self }
    }

    /// Fits columns in memory, of which it makes no copy.
    ///
    /// # Errors
    /// - [`Error::LengthMismatch`] if a column is not as long as `y`.
    /// - One that names the row, for an infinite value or an impossible weight.
    /// - [`Error::NoRows`] or [`Error::TooFewRows`] with fewer usable rows than coefficients.
    /// - [`Error::Collinear`] for the first predictor that depends on the terms before it, to within
    ///   the rounding of the data.
    /// - [`Error::InvalidOption`] with neither a predictor nor an intercept.
    /// - [`Error::OutOfRange`] if no double can hold a coefficient.
    pub fn fit<'b>(
        &self,
        predictors: impl IntoIterator<Item: Into<Column<'b>>>,
        y: impl Into<Column<'b>>,
    ) -> Result<Regression> {
        self.fit_columns(&Vec::from_iter(predictors.into_iter().map(Into::into)), y.into())
    }

    fn fit_columns(&self, predictors: &[Column], y: Column) -> Result<Regression> {
        self.fit_passes(predictors.len(), |pass| pass.read(predictors, y, self.weights, true))
    }

    /// Fits so many `predictors` in rows that are not in memory, but can be read more than once.
    ///
    /// `read` must give every row to the empty pass that it is handed. It is called once for most
    /// data, and again whenever the answer is not yet certain.
    ///
    /// ```
    /// let pieces = [([[0.0, 1.0], [1.0, 0.0]], [4.0, 3.0]), ([[2.0, 3.0], [2.0, 5.0]], [11.0, 22.0])];
    /// let model = truefit::Regressor::default()
    ///     .fit_passes(2, |pass| pieces.iter().try_for_each(|(x, y)| pass.update(x, y, None)))?;
    /// assert_eq!(model.coefficients(), [1.0, 2.0, 3.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `read` and of [`Regressor::fit`].
    pub fn fit_passes<E: From<Error>>(
        &self,
        predictors: usize,
        mut read: impl FnMut(&mut RegressionPass) -> std::result::Result<(), E>,
    ) -> std::result::Result<Regression, E> {
        let (weighting, needed) = (self.weighting, predictors + usize::from(!self.through_origin));
        self.check(needed)?;
        let blank = || RegressionPass::new(predictors, weighting, !self.through_origin);
        let mut filled = |mut pass| read(&mut pass).map(|()| pass);
        let first = filled(blank())?;
        let setting = Setting {
            coverage: first.coverage.clone(),
            weighting,
            first: self.through_origin.into(),
        };
        match setting.coverage.extent.rows {
            0 => Err(Error::NoRows { skipped: setting.coverage.extent.skipped })?,
            found if found < needed as u64 => {
                Err(Error::TooFewRows { task: "this regression", needed, found: found as usize })?
            }
            _ => {}
        }
        let (solved, coefficients) =
            setting.solve(&first.double_products(), &mut |sums| filled(blank().rereading(sums)))?;
        Ok(Regression::new(&setting, solved, coefficients))
    }

    fn check(&self, terms: usize) -> Result<()> {
        if self.has_both_weightings {
            let reason = "give known errors as sigma, or relative ones as weights";
            Err(Error::ConflictingOptions { options: ["weights", "sigma"], reason })
        } else if self.weighting == Weighting::Root {
            Err(Error::invalid("w", "is for polyfit; give its squares as weights"))
        } else if terms == 0 {
            Err(Error::invalid("predictors", "must not be empty without an intercept"))
        } else {
            Error::check_room(8usize.saturating_mul(terms).saturating_mul(terms))
        }
    }
}
