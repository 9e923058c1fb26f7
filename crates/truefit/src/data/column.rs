//! Input columns, and how they are cut into blocks.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::WeightRule;
use crate::error::{Error, Result};
use crate::numeric::buffers::room_for;

/// A column of doubles: a slice, or anything that can be copied out a block at a time.
///
/// Slices, arrays and vectors convert by reference, so most callers never name this type.
#[derive(Clone, Copy)]
pub struct Column<'a>(Source<'a>);

#[derive(Clone, Copy)]
enum Source<'a> {
    Slice(&'a [f64]),
    Reader(usize, &'a (dyn Fn(usize, &mut [f64]) + Sync)),
}

impl<'a> Column<'a> {
    /// A column of `len` values, of which `read(start, out)` copies out those from `start` on.
    ///
    /// This fits strided or single-precision data without first converting all of it.
    ///
    /// ```
    /// let narrow = [1.0f32, 3.0, 5.0];
    /// let widen = |start: usize, out: &mut [f64]| {
    ///     out.iter_mut().zip(&narrow[start..]).for_each(|(out, &value)| *out = value.into());
    /// };
    /// let y = truefit::Column::from_reader(narrow.len(), &widen);
    /// let fit = truefit::Fitter::degree(1).fit(&[0.0, 1.0, 2.0], y)?;
    /// assert_eq!(fit.coefficients(), [1.0, 2.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    pub fn from_reader(len: usize, read: &'a (dyn Fn(usize, &mut [f64]) + Sync)) -> Self {
        Self(Source::Reader(len, read))
    }

    /// The number of values.
    #[inline]
    #[allow(clippy::len_without_is_empty, reason = "nothing asks")]
    pub fn len(&self) -> usize {
        match self.0 {
            Source::Slice(values) => values.len(),
            Source::Reader(len, _) => len,
        }
    }

    /// The values, if they can be had without a copy.
    pub(crate) fn as_slice(&self) -> Option<&'a [f64]> {
        match self.0 {
            Source::Slice(values) => Some(values),
            Source::Reader(..) => None,
        }
    }

    /// All the values, which are copied unless they are a slice.
    ///
    /// # Errors
    /// If the system refuses the memory for the copy.
    pub fn to_slice(self) -> Result<Cow<'a, [f64]>> {
        self.as_slice().map(Cow::from).map_or_else(
            || {
                let mut values = room_for(self.len())?;
                self.append_to(&mut values);
                Ok(values.into())
            },
            Ok,
        )
    }

    /// Fills `out` with the values from `start` on, of which there must be enough.
    pub fn copy_into(&self, start: usize, out: &mut [f64]) {
        match self.0 {
            Source::Slice(values) => out.copy_from_slice(&values[start..][..out.len()]),
            Source::Reader(_, read) => read(start, out),
        }
    }

    /// The value in a `row`, which must be one of the column's.
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        let mut value = [0.0];
        match self.0 {
            Source::Slice(values) => return values[row],
            Source::Reader(_, read) => read(row, &mut value),
        }
        value[0]
    }

    #[inline]
    pub(crate) fn append_to(&self, out: &mut Vec<f64>) {
        match self.0 {
            Source::Slice(values) => out.extend_from_slice(values),
            Source::Reader(len, read) => {
                let start = out.len();
                out.resize(start + len, 0.0);
                read(0, &mut out[start..]);
            }
        }
    }

    /// The values of `rows`, which are copied to `scratch` only if they must be.
    #[inline]
    pub(crate) fn read<'b>(&'b self, rows: Range<usize>, scratch: &'b mut Vec<f64>) -> &'b [f64] {
        match self.0 {
            Source::Slice(values) => &values[rows],
            Source::Reader(_, read) => {
                scratch.resize(rows.len(), 0.0);
                read(rows.start, scratch);
                scratch
            }
        }
    }
}

impl<'a, T: AsRef<[f64]> + ?Sized> From<&'a T> for Column<'a> {
    fn from(values: &'a T) -> Self {
        Self(Source::Slice(values.as_ref()))
    }
}

impl fmt::Debug for Column<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Column of {}", self.len())
    }
}

/// What the values of a weight column mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    /// There is no such column: every row has weight 1.
    #[default]
    Equal,
    /// They multiply the squared residuals. Errors are scaled by the residuals.
    Relative,
    /// They are the known standard deviations of y. Errors are absolute.
    Sigma,
    /// They multiply the residuals before squaring, as NumPy's `w` does, and are relative.
    Root,
}

impl Weighting {
    /// The name under which users give the column.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Equal | Self::Relative => "weights",
            Self::Sigma => "sigma",
            Self::Root => "w",
        }
    }

    /// What a residual is multiplied by before it is squared, given the column's value.
    #[inline(always)]
    pub fn root(self, value: f64) -> f64 {
        match self {
            Self::Equal => 1.0,
            Self::Relative => value.sqrt(),
            Self::Sigma => (1.0 / value).clamp(0.0, f64::MAX),
            Self::Root => value.abs(),
        }
    }

    /// The power to which a value is raised to give the weight of a squared residual.
    #[inline(always)]
    pub(crate) fn power(self) -> i32 {
        match self {
            Self::Equal | Self::Relative => 1,
            Self::Sigma => -2,
            Self::Root => 2,
        }
    }
}

/// The columns of a fit, of one length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Columns<'a> {
    pub(crate) x: Column<'a>,
    pub(crate) y: Column<'a>,
    pub(crate) weights: Option<Column<'a>>,
    pub(crate) weighting: Weighting,
}

/// Consecutive rows. `weights` is empty when they are equal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block<'a> {
    pub(crate) x: &'a [f64],
    pub(crate) y: &'a [f64],
    pub(crate) weights: &'a [f64],
    pub(crate) weighting: Weighting,
}

impl<'a> Columns<'a> {
    #[inline]
    pub(crate) fn new(
        x: Column<'a>,
        y: Column<'a>,
        weights: Option<Column<'a>>,
        weighting: Weighting,
    ) -> Result<Self> {
        Error::check_length("y", x.len(), y.len())?;
        match (weights, weighting) {
            (None, Weighting::Equal) => {}
            (Some(_), Weighting::Equal) => {
                return Err(Error::invalid("weights", "were given to an unweighted fit"));
            }
            (weights, _) => Error::check_length(
                weighting.name(),
                x.len(),
                weights.map_or(0, |column| column.len()),
            )?,
        }
        Ok(Self { x, y, weights, weighting })
    }

    /// Lends `work` the columns, of which the weights may come from a `rule`.
    #[inline]
    pub(crate) fn lend<T>(
        x: Column,
        y: Column,
        weights: Option<Column>,
        weighting: Weighting,
        rule: Option<WeightRule>,
        work: impl FnOnce(&Columns) -> Result<T>,
    ) -> Result<T> {
        match (rule, weights) {
            (None, _) => work(&Columns::new(x, y, weights, weighting)?),
            (Some(rule), None) => rule
                .with_column(x, y, |weights| work(&Columns::new(x, y, Some(weights), weighting)?)),
            (Some(_), Some(_)) => Err(Error::ConflictingOptions {
                options: ["a weight rule", "a column of weights or sigma"],
                reason: "each gives the rows their weights",
            }),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.x.len()
    }

    #[inline]
    pub(crate) fn block<'b>(
        &'b self,
        rows: Range<usize>,
        [x, y, weights]: &'b mut [Vec<f64>; 3],
    ) -> Block<'b> {
        Block {
            x: self.x.read(rows.clone(), x),
            y: self.y.read(rows.clone(), y),
            weights: self.weights.as_ref().map_or(&[], |column| column.read(rows, weights)),
            weighting: self.weighting,
        }
    }
}

impl Block<'_> {
    /// A copy of y in which every row equal to `omitted` is missing.
    #[cold]
    pub(crate) fn y_without(&self, omitted: [f64; 3]) -> Vec<f64> {
        let y = |row: usize| if self.row(row) == Some(omitted) { f64::NAN } else { self.y[row] };
        (0..self.y.len()).map(y).collect()
    }

    /// The x, y and weight column's value of a row, unless it is missing or has no weight.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> Option<[f64; 3]> {
        let (x, y) = (self.x[row], self.y[row]);
        let weight = self.weights.get(row).map_or(1.0, |weight| weight.abs());
        (!x.is_nan() && !y.is_nan() && weight > 0.0).then_some([x, y, weight])
    }
}
