//! The one error type.

use std::fmt;

use crate::WeightRule;

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a computation gave no result. Rows are counted from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment describes its fields")]
pub enum Error {
    /// The input called `name` has `found` values where `expected` are needed.
    LengthMismatch { name: &'static str, expected: usize, found: usize },
    /// No usable row is left after `skipped` rows with a missing value or zero weight.
    NoRows { skipped: u64 },
    /// The input called `name` is infinite in `row`.
    Infinite { name: &'static str, row: usize },
    /// The input called `name` is NaN in `row`, where rows cannot be skipped.
    Missing { name: &'static str, row: usize },
    /// The weight in `row` is negative.
    NegativeWeight { row: usize, value: f64 },
    /// The standard deviation in `row` is zero or negative.
    NonPositiveSigma { row: usize, value: f64 },
    /// The `rule` gives no weight to `row`, whose x or y is `value`.
    Unweighable { rule: WeightRule, row: usize, value: f64 },
    /// The data has `found` distinct x, and a polynomial of `degree` has `needed` unknowns.
    TooFewDistinct { degree: usize, needed: usize, found: usize },
    /// `task` needs at least `needed` usable rows and has `found`.
    TooFewRows { task: &'static str, needed: usize, found: usize },
    /// Two `rows` have the same `x` and different y, so no curve passes through both.
    ConflictingKnots { x: f64, rows: [usize; 2] },
    /// The data does not determine the coefficients of the chosen model.
    Singular,
    /// The predictor `column` is a linear combination of the other terms.
    Collinear { column: usize },
    /// The coefficient of `x^power` is about `10^magnitude`, which no double can hold.
    CoefficientOutOfRange { power: usize, magnitude: i64 },
    /// The result called `name` is too large or too small for a double.
    OutOfRange { name: &'static str },
    /// `found` is more than the `limit` on what `name` describes.
    PastLimit { name: &'static str, limit: usize, found: usize },
    /// The system refuses the `bytes` of memory that the job needs.
    OutOfMemory { bytes: usize },
    /// `option` has a value that means nothing, for the given `reason`.
    InvalidOption { option: &'static str, reason: String },
    /// Two `options` cannot be used together, for the given `reason`.
    ConflictingOptions { options: [&'static str; 2], reason: &'static str },
    /// No polynomial of `degree` with the chosen powers passes through the required points.
    ContradictoryConstraints { degree: usize },
    /// An [`Accumulator`](crate::Accumulator)'s sums are too coarse to give a trustworthy curve.
    Uncertified { degree: usize },
    /// No formula in doubles reproduces this curve of `degree` closely enough to be printed.
    NoEquation { degree: usize },
    /// The curve is `y` at every x, so it has no inverse there.
    ConstantCurve { y: f64 },
    /// A model of format version 1 was saved without the digits that this result needs.
    NotSaved { name: &'static str },
    /// A second reading of the data gave other rows than the first.
    DataChanged,
    /// Stored bytes are not a valid `kind` of object, for the given `reason`.
    Malformed { kind: &'static str, reason: String },
    /// The check given to [`interruptible`](crate::interruptible) asked to stop.
    Interrupted,
}

impl Error {
    /// The row at fault, if there is one.
    pub fn row(&self) -> Option<usize> {
        self.clone().row_mut().copied()
    }

    /// The same error for a piece of data that starts at `first_row` of a larger whole.
    #[must_use]
    pub fn offset_by(mut self, first_row: usize) -> Self {
        if let Some(row) = self.row_mut() {
            *row += first_row;
        }
        self
    }

    /// Whether the call is at fault, whatever the data.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::PastLimit { .. }
                | Self::InvalidOption { .. }
                | Self::ConflictingOptions { .. }
                | Self::ContradictoryConstraints { .. }
        )
    }

    pub(crate) fn invalid(option: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidOption { option, reason: reason.into() }
    }

    pub(crate) fn malformed(kind: &'static str, reason: impl ToString) -> Self {
        Self::Malformed { kind, reason: reason.to_string() }
    }

    pub(crate) fn check_length(name: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Self::LengthMismatch { name, expected, found }) }
    }

    pub(crate) fn check_limit(name: &'static str, limit: usize, found: usize) -> Result<()> {
        if found <= limit { Ok(()) } else { Err(Self::PastLimit { name, limit, found }) }
    }

    /// Asks for the memory of so many `doubles` and gives it back, as a later refusal would abort.
    pub(crate) fn check_room(doubles: usize) -> Result<()> {
        let bytes = doubles.saturating_mul(size_of::<f64>());
        if bytes < 1 << 28
            || std::hint::black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok()
        {
            Ok(())
        } else {
            Err(Self::OutOfMemory { bytes })
        }
    }

    fn row_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Infinite { row, .. }
            | Self::Missing { row, .. }
            | Self::NegativeWeight { row, .. }
            | Self::Unweighable { row, .. }
            | Self::NonPositiveSigma { row, .. } => Some(row),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LengthMismatch { name, expected, found } => {
                write!(f, "lengths differ: {name} has {found} values where {expected} are needed")
            }
            Self::NoRows { skipped: 0 } => write!(f, "there are no rows: the data is empty"),
            Self::NoRows { skipped } => {
                write!(f, "no rows are usable: all {skipped} have a missing value or zero weight")
            }
            Self::Infinite { name, row } => {
                write!(f, "{name} is infinite in row {row}; correct the value or remove the row")
            }
            Self::Missing { name, row } => {
                write!(f, "{name} is NaN in row {row}; correct the value or remove the row")
            }
            Self::NegativeWeight { row, value } => {
                write!(
                    f,
                    "the weight in row {row} is negative ({value:?}); weights must be 0 or more"
                )
            }
            Self::NonPositiveSigma { row, value } => {
                write!(
                    f,
                    "sigma in row {row} is {value:?}; it must be positive, not zero or negative"
                )
            }
            Self::Unweighable { rule, row, value } => write!(
                f,
                "{} is {value:?} in row {row}, where {rule} is no positive, finite weight; leave out \
                 such rows, or give a column of weights",
                rule.pick("x", "y")
            ),
            Self::NotSaved { name } => write!(
                f,
                "this model's file is of format version 1, which lacks the digits for {name} so far \
                 from x = 0; fit the data and save the model again"
            ),
            Self::TooFewDistinct { degree, needed, found } => write!(
                f,
                "degree {degree} needs {needed} distinct x values; the data has {found}, \
                 so lower the degree or add points"
            ),
            Self::TooFewRows { task, needed, found } => {
                write!(f, "{task} needs at least {needed} usable rows; the data has {found}")
            }
            Self::ConflictingKnots { x, rows: [first, second] } => write!(
                f,
                "rows {first} and {second} have the same x ({x:?}) and different y; \
                 remove one, or fit a curve instead"
            ),
            Self::Singular => write!(
                f,
                "these x values do not determine the chosen powers and constraints (the system is \
                 singular); drop a power or add points at distinct x"
            ),
            Self::Collinear { column } => {
                write!(
                    f,
                    "predictor {column} is a linear combination of the other terms; leave it out"
                )
            }
            Self::CoefficientOutOfRange { power, magnitude } => write!(
                f,
                "the coefficient of x^{power} is about 1e{magnitude}, outside the range of a double; \
                 rescale x or y"
            ),
            Self::OutOfRange { name } => {
                write!(f, "{name} is outside the range of a double; rescale the data")
            }
            Self::PastLimit { name, limit, found } => {
                write!(f, "{name} is {found}, past the limit of {limit}")
            }
            Self::OutOfMemory { bytes } => {
                write!(
                    f,
                    "this needs {:.1} GB of memory, which the system refuses",
                    *bytes as f64 / 1e9
                )
            }
            Self::InvalidOption { option, reason } => write!(f, "{option} {reason}"),
            Self::ConflictingOptions { options: [first, second], reason } => {
                write!(f, "{first} and {second} cannot be used together: {reason}")
            }
            Self::ContradictoryConstraints { degree } => write!(
                f,
                "the constraints contradict each other: no polynomial of degree {degree} with the \
                 chosen powers passes through every `through` point"
            ),
            Self::Uncertified { degree } => write!(
                f,
                "the accumulated sums cannot give a trustworthy curve of degree {degree} for these x; \
                 use an exact accumulator, or fit all the rows at once"
            ),
            Self::NoEquation { degree } => write!(
                f,
                "no formula in doubles reproduces this curve of degree {degree}; \
                 lower the degree, or save the model and predict from it"
            ),
            Self::ConstantCurve { y } => write!(
                f,
                "the curve is the constant {y:?}, so every x gives that y: it has no inverse"
            ),
            Self::DataChanged => write!(f, "the data changed while it was being read"),
            Self::Malformed { kind, reason } => write!(f, "not a valid truefit {kind}: {reason}"),
            Self::Interrupted => write!(f, "interrupted"),
        }
    }
}

impl std::error::Error for Error {}
