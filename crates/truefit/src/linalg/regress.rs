//! Regression of y on several predictors, with the uncertainty of each coefficient.
//!
//! With an intercept, a column whose values lie within a factor of two is first shifted to start at
//! zero. That subtraction is exact, so timestamps are as well conditioned as the time since the
//! first of them. The intercept and its variance are mapped back in double-double arithmetic.

use std::iter;

use super::design::{Column, Design, Units};
use super::double_matrix::DoubleMatrix;
use super::matrix::Matrix;
use super::normal_equations::{Dependence, NormalEquations};
use super::screening::{exact_shift, incomplete_rows};
use crate::error::{Error, Result};
use crate::numeric::{Double, Scaled, UNIT_SQUARED, times_power_of_two};
use crate::statistics::{Baseline, Estimate, Quality};

/// The share of y's variation, 2^-70, below which a term or a residual is zero.
const NEGLIGIBLE: f64 = 1.0 / (1u128 << 70) as f64;
/// What rounding can leave of double-doubles that cancel.
const CANCELLED: f64 = 64.0 * UNIT_SQUARED;
/// The relative error that is accepted in a variance.
const VARIANCE_ERROR: f64 = 1e-14;

/// A linear model in several predictors, fitted by [`regress`].
///
/// Its lists start with the intercept, if it has one, and go on in the order of the predictors.
#[derive(Clone, Debug)]
pub struct Regression {
    coefficients: Vec<f64>,
    std_errors: Vec<f64>,
    quality: Quality,
    skipped: u64,
    intercept: bool,
    /// How y and then each term were read: the shift, and the exponent of the scale.
    frames: Vec<(f64, i32)>,
    /// The coefficients of the terms as they were read.
    weights: Vec<Double>,
    /// A matrix, row after row, whose Gram matrix is `inv(XᵀX)` for the scaled terms.
    covariance_root: Vec<f64>,
    /// The size, as y was read, up to which a residual is zero.
    resolution: f64,
}

/// Fits `y` by least squares as a linear combination of `predictors`, each a column as long as `y`,
/// plus a constant if `intercept` is true. Rows with NaN are skipped and counted.
///
/// The coefficients are as accurate as those of [`lstsq`](crate::lstsq), and lose nothing to a
/// predictor's distance from zero if there is an intercept. The statistics have about 12 digits.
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
///
/// - [`Error::LengthMismatch`] if a predictor is not as long as `y`.
/// - [`Error::Infinite`], with the row, for an infinite value.
/// - [`Error::NoRows`] or [`Error::TooFewRows`] with fewer usable rows than coefficients.
/// - [`Error::Collinear`] if the terms are linearly dependent, to within the rounding of the data.
///   It gives the index in `predictors` of the last one that takes part.
/// - [`Error::InvalidOption`] with neither a predictor nor an intercept.
/// - [`Error::OutOfRange`] if no double can hold a coefficient.
pub fn regress(predictors: &[impl AsRef<[f64]>], y: &[f64], intercept: bool) -> Result<Regression> {
    let predictors: Vec<_> = predictors.iter().map(AsRef::as_ref).collect();
    Regression::fit(&predictors, y, intercept)
}

impl Regression {
    fn fit(predictors: &[&[f64]], y: &[f64], intercept: bool) -> Result<Self> {
        let terms = predictors.len() + usize::from(intercept);
        if terms == 0 {
            return Err(Error::invalid("predictors", "must not be empty without an intercept"));
        }
        let skipped = incomplete_rows(predictors, Some(y), y.len())?;
        match y.len() - skipped.len() {
            0 => {
                return Err(Error::NoRows { skipped: skipped.len() as u64 });
            }
            found if found < terms => {
                return Err(Error::TooFewRows { task: "this regression", needed: terms, found });
            }
            _ => {}
        }
        let column = |values| Column {
            shift: if intercept { exact_shift(values, &skipped) } else { 0.0 },
            ..Column::new(values, 1)
        };
        let columns = intercept
            .then_some(Column::ONES)
            .into_iter()
            .chain(predictors.iter().copied().map(column));
        let design = Design {
            skipped: &skipped,
            ..Design::new(iter::once(column(y)), columns, y.len(), Units::Own)
        };
        let equations = NormalEquations::new(design, Dependence::Default)?;
        if equations.factors.rank < terms {
            let column = last_collinear(&equations)?.saturating_sub(1 + usize::from(intercept));
            return Err(Error::Collinear { column });
        }
        Self::from_equations(&equations, intercept)
    }

    /// In the design, y is column 0 and the intercept, if any, is column 1.
    fn from_equations(equations: &NormalEquations, intercept: bool) -> Result<Self> {
        let NormalEquations { design, gram, factors, .. } = equations;
        let n = design.used_rows() as f64;
        let projection = equations.project(&[0], true)?;
        let mut total = gram.get(0, 0);
        if intercept {
            total = total - gram.get(0, 1) * gram.get(0, 1) * Double::new(n).reciprocal();
        }
        let terms = factors
            .basis()
            .iter()
            .enumerate()
            .map(|(row, &column)| (column, projection.weights.get(row, 0)));
        let size = |(column, weight): (usize, Double)| weight.high.abs() * gram.norm(column);
        let reach: f64 = terms.clone().map(size).sum();
        let negligible = (NEGLIGIBLE * total.high.sqrt()).max(CANCELLED * reach);
        let mut weights = vec![Double::default(); factors.rank];
        for (column, weight) in terms.filter(|&term| size(term) > negligible) {
            weights[column - 1] = weight;
        }

        let rss =
            Some(projection.rss[0]).filter(|rss| rss.high.sqrt() > negligible).unwrap_or_default();
        let explained =
            Some((total - rss).high).filter(|&explained| explained > gram.noise * reach * reach);
        let square = |value| Scaled::new(value, 2 * design.columns[0].exponent);
        let mut regression = Self {
            coefficients: Vec::new(),
            std_errors: Vec::new(),
            quality: Quality {
                n: design.used_rows() as u64,
                parameters: factors.rank as f64,
                freedom: (design.used_rows() as u64).saturating_sub(factors.rank as u64) as f64,
                rss: square(rss.high),
                explained: square(if rss.high == 0.0 {
                    total.high
                } else {
                    explained.unwrap_or(0.0)
                }),
                total: square(total.high),
                baseline: if intercept { Baseline::Mean } else { Baseline::Zero },
                known_variance: false,
                mean_weight: 1.0.into(),
                log_weight_sum: 0.0,
                inference: None,
            },
            skipped: design.skipped.len() as u64,
            intercept,
            frames: design.columns.iter().map(|column| (column.shift, column.exponent)).collect(),
            weights,
            covariance_root: covariance_root(equations)?,
            resolution: negligible / n.sqrt(),
        };
        regression.coefficients = regression.unshifted(design)?;
        let std_error = |term| regression.covariance_of(term, term).sqrt().value();
        regression.std_errors = (0..factors.rank).map(std_error).collect();
        Ok(regression)
    }

    /// The coefficients of the user's own columns.
    fn unshifted(&self, design: &Design) -> Result<Vec<f64>> {
        let (y, terms) = (design.columns[0], &design.columns[1..]);
        let mut values: Vec<_> = self.weights.iter().map(|weight| weight.high).collect();
        if self.intercept {
            let mut constant = self.weights[0] + Double::new(y.scaled_shift());
            let mut reach = 0.0;
            for (&weight, term) in self.weights.iter().zip(terms) {
                let moved = weight * Double::new(term.scaled_shift());
                constant = constant - moved;
                reach += moved.high.abs();
            }
            let is_zero = constant.high.abs() <= self.resolution.max(CANCELLED * reach);
            values[0] = if is_zero { 0.0 } else { constant.high };
        }
        let unscaled = |(value, term): (f64, &Column)| {
            let coefficient = Scaled::new(value, y.exponent - term.exponent).checked_value();
            coefficient.ok_or(Error::OutOfRange { name: "a coefficient" })
        };
        values.into_iter().zip(terms).map(unscaled).collect()
    }

    /// The intercept, if there is one, and then the coefficient of each predictor.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The standard error of each coefficient. NaN with no residual degrees of freedom.
    pub fn std_errors(&self) -> &[f64] {
        &self.std_errors
    }

    /// The covariance matrix of the coefficients, row after row.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if no double can hold a variance.
    pub fn covariance(&self) -> Result<Vec<f64>> {
        let terms = self.weights.len();
        let entry = |index: usize| {
            let (row, column) = (index / terms, index % terms);
            let entry = self.covariance_of(row, column);
            let value = if row == column { entry.checked_value() } else { Some(entry.value()) };
            value.ok_or(Error::OutOfRange { name: "the covariance" })
        };
        (0..terms * terms).map(entry).collect()
    }

    /// Each coefficient with its t test and its confidence interval at `level`, such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidOption`] unless `level` is between 0 and 1.
    pub fn estimates(&self, level: f64) -> Result<Vec<Estimate>> {
        self.quality.estimates(&self.coefficients, &self.std_errors, level)
    }

    /// How well the model fits.
    pub fn quality(&self) -> &Quality {
        &self.quality
    }

    /// The number of rows left out because they hold NaN.
    pub fn skipped(&self) -> u64 {
        self.skipped
    }

    /// Whether the first coefficient is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.intercept
    }

    /// The model's value in each row of `predictors`, old or new, from its unrounded coefficients.
    /// A row with NaN gives NaN. A model with no predictors has no rows.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] if the columns differ in length or are not as many as were fitted,
    /// and [`Error::Infinite`] for an infinite value.
    pub fn fitted(&self, predictors: &[impl AsRef<[f64]>]) -> Result<Vec<f64>> {
        self.evaluate(&predictors.iter().map(AsRef::as_ref).collect::<Vec<_>>(), None)
    }

    /// `y` less the model's value in each row, subtracted before rounding. A row with NaN gives NaN.
    ///
    /// # Errors
    ///
    /// As for [`Regression::fitted`].
    pub fn residuals(&self, predictors: &[impl AsRef<[f64]>], y: &[f64]) -> Result<Vec<f64>> {
        self.evaluate(&predictors.iter().map(AsRef::as_ref).collect::<Vec<_>>(), Some(y))
    }

    /// The residuals of `y`, or the model's values without it.
    fn evaluate(&self, predictors: &[&[f64]], y: Option<&[f64]>) -> Result<Vec<f64>> {
        let expected = self.weights.len() - usize::from(self.intercept);
        Error::check_length("the list of predictors", expected, predictors.len())?;
        let rows = y.or(predictors.first().copied()).map_or(0, <[f64]>::len);
        incomplete_rows(predictors, y, rows)?;
        // The residuals of y = 0 are the model's values with the other sign.
        let side = y.map_or(Column::new(&[0.0], 0), |y| Column::new(y, 1));
        let terms = self
            .intercept
            .then_some(Column::ONES)
            .into_iter()
            .chain(predictors.iter().map(|values| Column::new(values, 1)));
        let mut design = Design::new(iter::once(side), terms, rows, Units::Own);
        for (column, &frame) in design.columns.iter_mut().zip(&self.frames) {
            (column.shift, column.exponent) = frame;
        }
        let all: Vec<_> = (0..design.columns.len()).collect();
        let weights = DoubleMatrix::from_fn(all.len(), 1, |column, _| {
            let weight = column.checked_sub(1).map_or(Double::new(-1.0), |term| self.weights[term]);
            if y.is_some() { -weight } else { weight }
        });
        let mut values = design.combine(&all, &weights)?;
        for value in &mut values {
            let is_zero = value.abs() <= self.resolution;
            *value = if is_zero { 0.0 } else { times_power_of_two(*value, self.frames[0].1) };
        }
        Ok(values)
    }

    fn covariance_of(&self, first: usize, second: usize) -> Scaled {
        let rows = self.covariance_root.chunks(self.weights.len());
        let product = rows.map(|row| row[first] * row[second]).sum();
        let exponent = self.frames[1 + first].1 + self.frames[1 + second].1;
        Scaled::new(product, -exponent) * self.quality.unit_variance()
    }
}

/// The last column of the design that takes part in a linear dependence.
fn last_collinear(equations: &NormalEquations) -> Result<usize> {
    // Smaller weights than this, relative to the dependent column, come from rounding.
    const SIGNIFICANT: f64 = 1e-6;
    let NormalEquations { gram, factors, .. } = equations;
    let dependent = factors.dependent().iter().copied().min().unwrap_or(0);
    let weights = equations.project(&[dependent], false)?.weights;
    let involved = factors.basis().iter().enumerate().filter(|&(row, &column)| {
        weights.get(row, 0).high.abs() * gram.norm(column) > SIGNIFICANT * gram.norm(dependent)
    });
    Ok(involved.map(|(_, &column)| column).fold(dependent, usize::max))
}

/// `R⁻ᵀ·Sᵀ`, where S maps the weights of the shifted columns to those of the unshifted ones.
///
/// If the terms are nearly collinear R has too few digits, but `X·R⁻¹` is still well conditioned,
/// and its own triangular factor supplies the rest.
fn covariance_root(equations: &NormalEquations) -> Result<Vec<f64>> {
    let NormalEquations { design, factors, .. } = equations;
    let terms = factors.rank;
    let unit = |row: usize, column: usize| f64::from(u8::from(row == column));
    let root = factors.whiten(terms, |column, term| {
        Double::new(unit(column - 1, term) - unit(0, term) * design.columns[column].scaled_shift())
    });
    if equations.error < VARIANCE_ERROR {
        return Ok(root);
    }
    let straightened = design.combine(factors.basis(), &factors.weights_of(terms, unit))?;
    let columns = Matrix::row_major(&straightened, design.rows, terms)?.each_column();
    let second = NormalEquations::new(
        Design::new(iter::empty(), columns, design.rows, Units::Own),
        Dependence::Unresolved,
    )?;
    Ok(second.factors.whiten(terms, |row, term| Double::new(root[row * terms + term])))
}
