//! Choosing the method for a call of `numpy.polyfit`.
//!
//! Real x that determines its polynomial gets the [exact](super::exact) solution. A fit that is
//! undetermined, cut short by `rcond`, past the highest degree or complex in x is solved as NumPy
//! solves it, on the [Vandermonde](super::vandermonde) matrix.

use super::array::{Array, Dense, Storage};
use super::vandermonde::Vandermonde;
use crate::error::{Error, Result};
use crate::fit::origin::{moved_coefficients, moved_covariance};
use crate::numeric::{Big, Real};
use crate::{Column, MAX_DEGREE};

/// A call of `numpy.polyfit`.
///
/// ```
/// use truefit::numpy::{Array, Extra, Polyfit};
///
/// let (x, y) = (Array::vector(&[0.0, 1.0, 2.0]), Array::vector(&[1.0, 3.0, 5.0]));
/// let answer = Polyfit { extra: Extra::Diagnostics, ..Polyfit::new(x, y, 1) }.solve()?;
/// assert_eq!((answer.coefficients, answer.errors), (vec![2.0, 1.0], vec![0.0]));
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Polyfit<'a> {
    /// A vector.
    pub x: Array<'a>,
    /// A series in each column.
    pub y: Array<'a>,
    /// A vector that multiplies the residuals.
    pub w: Option<Array<'a>>,
    /// The highest power.
    pub degree: usize,
    /// Singular values below this share of the largest count as zero.
    pub rcond: Option<f64>,
    /// What is wanted beside the coefficients.
    pub extra: Extra,
    /// For each column of y in turn, whether each row is left out. Such a row holds a NaN.
    pub masks: Option<&'a [bool]>,
    /// What has been subtracted from real x and y, if they are integers that doubles cannot hold.
    pub origins: Option<&'a Origins>,
}

/// What `full` and `cov` ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    /// Neither.
    Nothing,
    /// `full=True`.
    Diagnostics,
    /// `cov=True`.
    Covariance,
    /// `cov="unscaled"`.
    UnscaledCovariance,
}

/// The origin of x, and that of each column of y.
pub type Origins = (i128, Vec<i128>);

/// The results of a [`Polyfit`], row after row. A complex number is two doubles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// A row for each power, from the highest down, and a column for each series.
    pub coefficients: Vec<f64>,
    /// With diagnostics, each series' residual sum of squares, unless the fit is undetermined or has
    /// no row to spare. With a covariance, a row for each of its entries and a column for each
    /// series, or one column if they share it.
    pub errors: Vec<f64>,
    /// As [`PlainFit::is_adjusted`](crate::PlainFit::is_adjusted), for any series.
    pub is_adjusted: bool,
    /// The least rank of any series.
    pub rank: usize,
    /// With diagnostics, that series' singular values.
    pub singular_values: Vec<f64>,
    /// The rows that are not masked in that series.
    pub rows: usize,
}

impl<'a> Polyfit<'a> {
    /// The call with no options.
    #[inline]
    pub fn new(x: Array<'a>, y: Array<'a>, degree: usize) -> Self {
        Self {
            x,
            y,
            w: None,
            degree,
            rcond: None,
            extra: Extra::Nothing,
            masks: None,
            origins: None,
        }
    }

    /// Whether the coefficients are complex.
    #[inline]
    pub fn is_complex(&self) -> bool {
        self.has_complex_matrix() || self.y.storage.is_complex
    }

    /// Whether the covariance is complex.
    #[inline]
    pub fn has_complex_matrix(&self) -> bool {
        self.x.storage.is_complex || self.w.is_some_and(|w| w.storage.is_complex)
    }

    /// Fits every series. One that is not finite has coefficients of NaN.
    ///
    /// # Errors
    /// - [`Error::LengthMismatch`] if the shapes disagree.
    /// - [`Error::Missing`] or [`Error::Infinite`] for such a value in x or `w`.
    /// - [`Error::TooFewRows`] or [`Error::Singular`] if the covariance that is wanted does not exist.
    /// - [`Error::CoefficientOutOfRange`] if no double can hold a coefficient.
    #[inline]
    pub fn solve(&self) -> Result<Answer> {
        let rows = self.y.storage.rows;
        self.x.check("x", [rows, 1])?;
        self.y.check("y", [rows, self.y.storage.columns])?;
        self.w.map_or(Ok(()), |w| w.check("w", [rows, 1]))?;
        match (self.masks, self.origins) {
            (_, Some(origins)) => self.solve_from(origins),
            (Some(masks), _) => self.solve_masked(masks),
            _ if self.degree > 0 => self.solve_whole(),
            _ => {
                // A mean does not depend on x, even where that is NaN.
                let ones = |_, out: &mut [f64]| out.fill(1.0);
                let x = Array { values: Column::from_reader(self.x.values.len(), &ones), ..self.x };
                Polyfit { x, ..*self }.solve_whole()
            }
        }
    }

    fn solve_whole(&self) -> Result<Answer> {
        let (Storage { rows, columns, .. }, terms) = (self.y.storage, self.degree + 1);
        if self.has_complex_matrix() || self.degree > MAX_DEGREE || rows < terms || columns == 0 {
            return self.shortest();
        }
        let spectrum = || self.matrix()?.spectrum(self.rcond);
        let cut = self.rcond.map(|_| spectrum()).transpose()?;
        if cut.as_ref().is_none_or(|cut| cut.rank == terms)
            && let Some(mut answer) = self.exact()?
        {
            if self.extra == Extra::Diagnostics {
                answer.singular_values = cut.map_or_else(spectrum, Ok)?.singular_values;
            }
            return Ok(answer);
        }
        self.shortest()
    }

    fn shortest(&self) -> Result<Answer> {
        let (matrix, w) = (self.matrix()?, self.w.map(Array::dense).transpose()?);
        let found = matrix.shortest(&self.y.dense()?, w.as_ref(), self.rcond)?;
        let (rank, rows) = (found.rank, self.y.storage.rows);
        let errors = self.errors(found.residuals, || {
            if rank > self.degree { matrix.inverse_gram() } else { Err(Error::Singular) }
        })?;
        let (coefficients, singular_values) = (found.solution, found.singular_values);
        Ok(Answer { coefficients, errors, is_adjusted: false, rank, singular_values, rows })
    }

    fn matrix(&self) -> Result<Vandermonde> {
        self.check_finite()?;
        let w = self.w.map(Array::dense).transpose()?;
        Vandermonde::new(&self.x.dense()?, w.as_ref(), self.degree + 1)
    }

    /// Refuses NaN and infinity in x and `w`, as NumPy does.
    pub(super) fn check_finite(&self) -> Result<()> {
        for (name, vector) in [("x", self.x)].into_iter().chain(self.w.map(|w| ("w", w))) {
            let values = vector.dense()?;
            if let Some(row) = values.non_finite_row(0) {
                let is_nan = values.get(row, 0).re.is_nan() || values.get(row, 0).im.is_nan();
                return Err(if is_nan {
                    Error::Missing { name, row }
                } else {
                    Error::Infinite { name, row }
                });
            }
        }
        Ok(())
    }

    /// [`Answer::errors`], from the residual sums of squares and the `unscaled` covariance.
    pub(super) fn errors(
        &self,
        rss: Vec<f64>,
        unscaled: impl FnOnce() -> Result<Dense<'static>>,
    ) -> Result<Vec<f64>> {
        let (Storage { rows, columns, .. }, terms) = (self.y.storage, self.degree + 1);
        match self.extra {
            Extra::Diagnostics if rows > terms => Ok(rss),
            Extra::Nothing | Extra::Diagnostics => Ok(Vec::new()),
            Extra::UnscaledCovariance => Ok(unscaled()?.values.into_owned()),
            Extra::Covariance if rows <= terms => Err(Error::TooFewRows {
                task: "a scaled covariance",
                needed: terms + 1,
                found: rows,
            }),
            Extra::Covariance => {
                let matrix = unscaled()?;
                let scaled = Dense::from_fn(
                    Storage { rows: terms * terms, columns, ..matrix.storage },
                    |entry, column| {
                        matrix
                            .get(entry / terms, entry % terms)
                            .scaled(rss[column] / (rows - terms) as f64)
                    },
                );
                Ok(scaled?.values.into_owned())
            }
        }
    }

    /// Fits the differences from the origins, and carries the results back exactly.
    #[cold]
    fn solve_from(&self, &(left, ref bottoms): &Origins) -> Result<Answer> {
        let (columns, terms) = (self.y.storage.columns, self.degree + 1);
        Error::check_length("the list of origins", columns, bottoms.len())?;
        let mut answer = Self { origins: None, ..*self }.solve()?;
        let distance = Big::new(left.into(), 0);
        // Each closure is given a column with the lowest power first.
        let change = |values: &mut [f64], rows: usize, work: &dyn Fn(usize, &[f64]) -> Vec<f64>| {
            let columns = values.len() / rows;
            for column in 0..columns {
                let old = Vec::from_iter(values[column..].iter().step_by(columns).rev().copied());
                if old.iter().all(|value| value.is_finite()) {
                    let places = values[column..].iter_mut().step_by(columns).rev();
                    places.zip(work(column, &old)).for_each(|(place, new)| *place = new);
                }
            }
        };
        change(&mut answer.coefficients, terms, &|column, old| {
            let mut moved = moved_coefficients(old, &distance);
            moved[0] = moved[0].plus(&Big::new(bottoms[column].into(), 0));
            moved.iter().map(Big::value).collect()
        });
        if self.extra == Extra::Diagnostics {
            let x = Vec::from_iter(self.x.dense()?.values.iter().map(|x| x + left as f64));
            let matrix = Polyfit { x: Array::vector(&x), ..*self }.matrix()?;
            answer.singular_values = matrix.spectrum(self.rcond)?.singular_values;
        } else {
            change(&mut answer.errors, terms * terms, &|_, old| {
                moved_covariance(old, &distance).iter().map(Big::value).collect()
            });
        }
        Ok(answer)
    }
}

/// Turns a matrix of so many `columns`, given row after row, upside down.
pub(super) fn reverse_rows(values: &mut [f64], columns: usize) {
    let (upper, lower) = values.split_at_mut(values.len() / 2);
    for (upper, lower) in upper.chunks_exact_mut(columns).zip(lower.rchunks_exact_mut(columns)) {
        upper.swap_with_slice(lower);
    }
}
