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

/// Something that a message names, for which an interface may have its own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    /// An option, by its name in the library.
    Option(&'static str),
    /// The place of a faulty value. The library's words are `in row 5`.
    Row(usize),
    /// A column of a regression. The library's words are `predictor 2`.
    Predictor(usize),
}

impl fmt::Display for Mention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Option(name) => f.write_str(name),
            Self::Row(row) => write!(f, "in row {row}"),
            Self::Predictor(column) => write!(f, "predictor {column}"),
        }
    }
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

    /// The options at fault, by their names in the library.
    pub fn options(&self) -> &[&'static str] {
        match self {
            Self::InvalidOption { option, .. } => std::slice::from_ref(option),
            Self::ConflictingOptions { options, .. } => options,
            Self::ContradictoryConstraints { .. } => &["through"],
            _ => &[],
        }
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

impl Error {
    /// The message, with the caller's `words` for whichever of its mentions it has any for.
    ///
    /// ```
    /// use truefit::Mention;
    ///
    /// let error = truefit::smooth(&[1.0, 2.0, 3.0], 2, 2).unwrap_err();
    /// let message = error.worded(|mention| match mention {
    ///     Mention::Option(name) => Some(format!("--{name}")),
    ///     _ => None,
    /// });
    /// assert_eq!(message, "--window must be more than the degree (2), not 2");
    /// ```
    pub fn worded(&self, words: impl Fn(Mention) -> Option<String>) -> String {
        self.message(&|mention| words(mention).unwrap_or_else(|| mention.to_string()))
    }

    fn message(&self, words: &dyn Fn(Mention) -> String) -> String {
        let named = |option| words(Mention::Option(option));
        let place = self.row().map_or_else(String::new, |row| words(Mention::Row(row)));
        match self {
            Self::LengthMismatch { name, expected, found } => {
                format!("lengths differ: {name} has {found} values where {expected} are needed")
            }
            Self::NoRows { skipped: 0 } => "there are no rows: the data is empty".into(),
            Self::NoRows { skipped } => {
                format!("no rows are usable: all {skipped} have a missing value or zero weight")
            }
            Self::Infinite { name, .. } => {
                format!("{name} is infinite {place}; correct the value or remove the row")
            }
            Self::Missing { name, .. } => {
                format!("{name} is NaN {place}; correct the value or remove the row")
            }
            Self::NegativeWeight { value, .. } => {
                format!("the weight {place} is negative ({value:?}); weights must be 0 or more")
            }
            Self::NonPositiveSigma { value, .. } => {
                format!("sigma {place} is {value:?}; it must be positive, not zero or negative")
            }
            Self::Unweighable { rule, value, .. } => format!(
                "{} is {value:?} {place}, where {rule} is no positive, finite weight; leave out \
                 such rows, or give a column of weights",
                rule.pick("x", "y")
            ),
            Self::NotSaved { name } => format!(
                "this model's file is of format version 1, which lacks the digits for {name} so far \
                 from x = 0; fit the data and save the model again"
            ),
            Self::TooFewDistinct { degree, needed, found } => format!(
                "degree {degree} needs {needed} distinct x values; the data has {found}, \
                 so lower the degree or add points"
            ),
            Self::TooFewRows { task, needed, found } => {
                format!("{task} needs at least {needed} usable rows; the data has {found}")
            }
            Self::ConflictingKnots { x, rows: [first, second] } => format!(
                "rows {first} and {second} have the same x ({x:?}) and different y; \
                 remove one, or fit a curve instead"
            ),
            Self::Singular => {
                "these x values do not determine the chosen powers and constraints (the system is \
                 singular); drop a power or add points at distinct x"
                    .into()
            }
            Self::Collinear { column } => {
                format!(
                    "{} is a linear combination of the other terms (they are collinear); leave it out",
                    words(Mention::Predictor(*column))
                )
            }
            Self::CoefficientOutOfRange { power, magnitude } => format!(
                "the coefficient of x^{power} is about 1e{magnitude}, outside the range of a double; \
                 rescale x or y"
            ),
            Self::OutOfRange { name } => {
                format!("{name} is outside the range of a double; rescale the data")
            }
            Self::PastLimit { name, limit, found } => {
                format!("{name} is {found}, past the limit of {limit}")
            }
            Self::OutOfMemory { bytes } => {
                format!(
                    "this needs {:.1} GB of memory, which the system refuses",
                    *bytes as f64 / 1e9
                )
            }
            Self::InvalidOption { option, reason } => format!("{} {reason}", named(option)),
            Self::ConflictingOptions { options: [first, second], reason } => {
                format!("{} and {} cannot be used together: {reason}", named(first), named(second))
            }
            Self::ContradictoryConstraints { degree } => format!(
                "the constraints contradict each other: no polynomial of degree {degree} with the \
                 chosen powers passes through every point of {}",
                named("through")
            ),
            Self::Uncertified { degree } => format!(
                "the accumulated sums cannot give a trustworthy curve of degree {degree} for these x; \
                 use an exact accumulator, or fit all the rows at once"
            ),
            Self::NoEquation { degree } => format!(
                "no formula in doubles reproduces this curve of degree {degree}; \
                 lower the degree, or save the model and predict from it"
            ),
            Self::ConstantCurve { y } => format!(
                "the curve is the constant {y:?}, so every x gives that y: it has no inverse"
            ),
            Self::DataChanged => "the data changed while it was being read".into(),
            Self::Malformed { kind, reason } => format!("not a valid truefit {kind}: {reason}"),
            Self::Interrupted => "interrupted".into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(|_| None))
    }
}

impl std::error::Error for Error {}
