//! The options of many fits, and the ways to give them data.

use super::table::{Figures, Goal};
use super::{Fits, PlainFits, array, partition};
use crate::MAX_DEGREE;
use crate::data::{Column, Columns, Groups, Key, Layout, Weighting};
use crate::error::{Error, Result};

/// Fits each series of the array `y`. [`ManyFitter`] has the options.
///
/// ```
/// use truefit::{Layout, Status};
/// // Three rows of two series. The second has one point, which does not determine a line.
/// let y = [1.0, f64::NAN, 3.0, 7.0, 5.0, f64::NAN];
/// let fits = truefit::fit_many(&[0.0, 1.0, 2.0], &y, Layout::along(&[3, 2], 0)?, 1)?;
/// assert_eq!(fits.coefficients_of(0), [1.0, 2.0]);
/// assert_eq!(fits.statuses(), [Status::Fitted, Status::TooFewDistinct]);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As for [`ManyFitter::fit`].
pub fn fit_many(x: &[f64], y: &[f64], layout: Layout, degree: usize) -> Result<Fits> {
    ManyFitter::degree(degree).fit(x, y, layout)
}

/// Fits the rows of each key. The fits are in the order of the sorted [`Groups::keys`].
///
/// ```
/// let (x, y) = ([0.0, 0.0, 1.0, 1.0], [5.0, 1.0, 4.0, 3.0]);
/// let (groups, fits) = truefit::fit_groups(&["b", "a", "b", "a"], &x, &y, 1)?;
/// assert_eq!(groups.keys(), ["a", "b"]);
/// assert_eq!(fits.coefficients_of(1), [5.0, -1.0]);
/// assert_eq!(fits.eval_rows(groups.indices(), &x)?, y);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// As for [`Groups::new`] and [`ManyFitter::fit_groups`].
pub fn fit_groups<K: Key>(
    keys: &[K],
    x: &[f64],
    y: &[f64],
    degree: usize,
) -> Result<(Groups<K>, Fits)> {
    let groups = Groups::new(keys)?;
    let fits = ManyFitter::degree(degree).fit_groups(&groups, x, y)?;
    Ok((groups, fits))
}

/// The coefficients that [`polyfit`](crate::polyfit) gives for each series of `y`, and no statistics.
///
/// # Errors
/// As for [`ManyFitter::fit`].
pub fn polyfit_many(
    x: Column,
    y: Column,
    layout: Layout,
    degree: usize,
    w: Option<Column>,
) -> Result<PlainFits> {
    let weighting = w.map_or(Weighting::Equal, |_| Weighting::Root);
    let figures = ManyFitter::degree(degree).figures(Goal::Plain)?;
    array::fit(figures, [x, y], w, weighting, layout).map(PlainFits)
}

/// The options that many fits share.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ManyFitter<'a> {
    degree: usize,
    weights: Option<Column<'a>>,
    weighting: Weighting,
    /// An earlier kind of weights that a later one contradicts.
    replaced: Option<Weighting>,
}

impl<'a> ManyFitter<'a> {
    /// Fits of the given degree, at most [`MAX_DEGREE`].
    pub fn degree(degree: usize) -> Self {
        Self { degree, weights: None, weighting: Weighting::Equal, replaced: None }
    }

    /// Relative weights, which multiply the squared residuals. Errors are scaled by the residuals.
    pub fn weights(self, weights: impl Into<Column<'a>>) -> Self {
        self.weighted(Weighting::Relative, Some(weights.into()))
    }

    /// The known standard deviation of each y. Errors are then absolute.
    pub fn sigma(self, sigma: impl Into<Column<'a>>) -> Self {
        self.weighted(Weighting::Sigma, Some(sigma.into()))
    }

    /// A weight column of any kind.
    pub fn weighted(self, weighting: Weighting, weights: Option<Column<'a>>) -> Self {
        let clash = ![Weighting::Equal, weighting].contains(&self.weighting);
        Self {
            weights,
            weighting,
            replaced: clash.then_some(self.weighting).or(self.replaced),
            ..self
        }
    }

    /// Fits each series of the array `y`.
    ///
    /// `x` and the weights each have one value for each row, which all the series share, or one for
    /// each element of `y`. A row with NaN is skipped in its own series only.
    ///
    /// # Errors
    /// If the lengths do not agree with `layout`, or the options make no sense. A series that cannot
    /// be fitted is no error: it has a [`Status`](crate::Status).
    pub fn fit<'b>(
        &self,
        x: impl Into<Column<'b>>,
        y: impl Into<Column<'b>>,
        layout: Layout,
    ) -> Result<Fits> {
        let (figures, columns) = (self.figures(Goal::Everything)?, [x.into(), y.into()]);
        array::fit(figures, columns, self.weights, self.weighting, layout).map(Fits)
    }

    /// Fits the rows of each group.
    ///
    /// # Errors
    /// If the lengths differ, or the options make no sense.
    pub fn fit_groups<'b, K: Key>(
        &self,
        groups: &Groups<K>,
        x: impl Into<Column<'b>>,
        y: impl Into<Column<'b>>,
    ) -> Result<Fits> {
        let figures = self.figures(Goal::Everything)?;
        let columns = Columns::new(x.into(), y.into(), self.weights, self.weighting)?;
        Error::check_length("keys", columns.len(), groups.indices().len())?;
        partition::fit(figures, &columns, groups.indices(), groups.sizes()).map(Fits)
    }

    /// The figures for `goal`, if the options make sense.
    fn figures(&self, goal: Goal) -> Result<Figures> {
        Error::check_limit("the degree", MAX_DEGREE, self.degree)?;
        if let Some(replaced) = self.replaced {
            return Err(Error::ConflictingOptions {
                options: [replaced.name(), self.weighting.name()],
                reason: "give known errors as sigma, or relative ones as weights",
            });
        }
        if self.weights.is_some() == (self.weighting == Weighting::Equal) {
            let reason = "must be given exactly when the weighting is not equal";
            return Err(Error::invalid("weights", reason));
        }
        let terms = self.degree + 1;
        Ok(Figures { terms, goal })
    }
}
