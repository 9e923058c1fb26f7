//! Many fits, and the ways to give them data.

use super::job::Job;
use super::table::{Goal, Table};
use super::{Fits, PlainFits, array, partition};
use crate::data::{Column, Columns, Groups, Key, Layout, Weighting};
use crate::error::{Error, Result};
use crate::fit::Fitter;
use crate::fit::specification::option_methods;
use crate::statistics::{information_criteria, log_likelihood};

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
    let fitter = ManyFitter::degree(degree).weighted(weighting, w);
    let fit = |job: &Job, weights: Option<Column>| array::fit(job, [x, y], weights, layout);
    fitter.run(Goal::Plain, [x, y], fit).map(PlainFits)
}

/// The options that many fits share. They are those of a [`Fitter`], and give each series its bits.
///
/// ```
/// use truefit::{Layout, ManyFitter};
/// let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0], [2.0, 4.0, 6.0, 8.0, 10.0, 1.0, 4.0, 9.0, 16.0, 25.0]);
/// let fits = ManyFitter::auto().through(&[(0.0, 0.0)]).fit(&x, &y, Layout::along(&[2, 5], 1)?)?;
/// assert_eq!((fits.degree_of(0), fits.coefficients_of(0)), (Some(1), vec![0.0, 2.0, 0.0]));
/// assert_eq!((fits.degree_of(1), fits.coefficients_of(1)), (Some(2), vec![0.0, 0.0, 1.0]));
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ManyFitter<'a>(Fitter<'a>);

impl<'a> ManyFitter<'a> {
    option_methods!(0);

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
        let columns = [x.into(), y.into()];
        let fit = |job: &Job, weights: Option<Column>| array::fit(job, columns, weights, layout);
        self.run(Goal::Everything, columns, fit).map(Fits::new)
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
        let (x, y) = (x.into(), y.into());
        let fit = |job: &Job, weights: Option<Column>| {
            let columns = Columns::new(x, y, weights, job.weighting)?;
            Error::check_length("keys", columns.len(), groups.indices().len())?;
            partition::fit(job, &columns, groups.indices(), groups.sizes())
        };
        self.run(Goal::Everything, [x, y], fit).map(Fits::new)
    }

    /// The AIC and BIC of each of the `fits` that [`ManyFitter::fit_groups`] gave for these rows.
    ///
    /// # Errors
    /// If the lengths differ; and with a ridge or `robust`, whose figures the fits do not keep.
    pub fn information_criteria<'b, K: Key>(
        &self,
        fits: &Fits,
        groups: &Groups<K>,
        x: impl Into<Column<'b>>,
        y: impl Into<Column<'b>>,
    ) -> Result<Vec<[f64; 2]>> {
        let specification = &self.0.specification;
        if specification.robust || specification.ridge != 0.0 {
            let option = if specification.robust { "robust" } else { "ridge" };
            let reason = "many fits do not keep what they need; fit each group alone";
            return Err(Error::ConflictingOptions { options: [option, "AIC and BIC"], reason });
        }
        Error::check_length("the fits", groups.keys().len(), fits.len())?;
        let degree = specification.highest_degree();
        let constraints = degree + 1 - self.0.model(degree)?.unknowns();
        let mut log_weights = vec![0.0; fits.len()];
        self.0.with_columns(x.into(), y.into(), |columns| {
            Error::check_length("keys", columns.len(), groups.indices().len())?;
            let mut scratch = Default::default();
            let block = columns.block(0..columns.len(), &mut scratch);
            for (row, &index) in groups.indices().iter().enumerate().take(block.weights.len()) {
                if let (Some([.., weight]), Some(sum)) =
                    (block.row(row), log_weights.get_mut(index as usize))
                {
                    *sum += weight.ln() * f64::from(columns.weighting.power());
                }
            }
            Ok(())
        })?;
        let criteria = |(series, log_weights): (usize, f64)| {
            let (n, terms) = (fits.n()[series], fits.degree_of(series).map(|degree| degree + 1));
            let parameters = terms.map_or(f64::NAN, |terms| terms as f64 - constraints as f64);
            let rss = fits.rss()[series].into();
            information_criteria(
                n,
                parameters,
                log_likelihood(n, n as f64 - parameters, rss, log_weights),
            )
        };
        Ok(log_weights.into_iter().enumerate().map(criteria).collect())
    }

    /// Lends `fit` the job and the weight column, if the options make sense.
    fn run(
        &self,
        goal: Goal,
        [x, y]: [Column; 2],
        fit: impl FnOnce(&Job, Option<Column>) -> Result<Table>,
    ) -> Result<Table> {
        let (job, Fitter { specification, weights, .. }) = (Job::new(&self.0, goal)?, &self.0);
        if weights.is_some() == (specification.weighting == Weighting::Equal) {
            let reason = "must be given exactly when the weighting is not equal";
            return Err(Error::invalid("weights", reason));
        }
        match specification.weight_rule {
            Some(rule) => rule.with_column(x, y, |weights| fit(&job, Some(weights))),
            None => fit(&job, *weights),
        }
    }
}
