//! One cell's text as a number, a time, a missing value or a word.

pub(crate) mod decimal;
pub(crate) mod number;
pub(crate) mod time;

use std::borrow::Cow;

use crate::error::{Error, Result, quote};
use crate::options::{DateOrder, Decimal, expected};
use number::Evidence;

/// What a sheet's text has in place of a formula whose value was never stored.
pub(crate) const UNCALCULATED: &str = "=uncalculated";

const MISSING_WORDS: [&str; 22] = [
    "na", "n/a", "nan", "-nan", "+nan", "null", "none", "nil", "nat", "<na>", "n.a.", "nd", "n.d.",
    "missing", "\\n", "—", "–", "#n/a", "#na", "-1.#ind", "1.#qnan", "#name?",
];

/// Whether a cell is empty, a filler such as `***`, a word such as `NA`, or a spreadsheet's error.
pub(crate) fn is_missing(cell: &[u8]) -> bool {
    if cell.last().is_some_and(u8::is_ascii_digit) {
        return false;
    }
    cell.iter().all(|b| matches!(b, b'*' | b'-' | b'?' | b'.' | b'_'))
        || MISSING_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(cell))
        || matches!(cell, [b'#', word @ .., b'!'] if word.iter().all(|b| b.is_ascii_uppercase() || b"/0".contains(b)))
}

/// A cell with its doubled quotes single again.
pub(crate) fn unquoted(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell.contains(&b'"') {
        true => String::from_utf8_lossy(cell).replace("\"\"", "\"").into_bytes().into(),
        false => cell.into(),
    }
}

/// What a cell looks like, before its column's conventions are known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Missing,
    /// A number, a date or a time.
    Value,
    /// A number with a unit, which is as likely to be a column's name as a value.
    Measure,
    Text,
}

impl Class {
    /// The same, but a number with a unit is a value if the table `has_measures`, and else text.
    pub fn settled(self, has_measures: bool) -> Self {
        match self {
            Self::Measure if has_measures => Self::Value,
            Self::Measure => Self::Text,
            _ => self,
        }
    }
}

pub(crate) fn classify(cell: &[u8]) -> Class {
    let is_time = || time::parse_any(cell).is_some_and(|time| time.form != time::Form::Days);
    if is_missing(cell) {
        Class::Missing
    } else if number::is_number(cell) || is_time() || cell == UNCALCULATED.as_bytes() {
        Class::Value
    } else if number::split_unit(cell).is_some() {
        Class::Measure
    } else {
        Class::Text
    }
}

pub(crate) fn ambiguous_number(cell: &[u8]) -> Error {
    let cause = format!("the comma in {} may be a decimal mark or separate thousands", quote(cell));
    Error::ambiguous(cause + "; say which with").offer("decimal", &["comma", "point"])
}

pub(crate) fn ambiguous_date(cell: &[u8]) -> Error {
    let cause = format!("the date {} reads both day-first and month-first", quote(cell));
    Error::ambiguous(cause + "; say which with").offer("date_order", &["dmy", "mdy"])
}

/// Reads an argument as a finite number. Without `decimal`, either mark will do.
///
/// ```
/// assert_eq!(truefit_table::parse_number("-2,5e3", None), Ok(-2500.0));
/// ```
///
/// # Errors
///
/// [`ErrorKind::Usage`](crate::ErrorKind::Usage) if it is none, or is `1,234` with no `decimal`.
pub fn parse_number(text: &str, decimal: Option<Decimal>) -> Result<f64> {
    let cell = text.trim().as_bytes();
    let decimal = match (number::evidence(cell), decimal) {
        (Some(Evidence::Proves(decimal)), _) | (_, Some(decimal)) => decimal,
        (Some(Evidence::Either(Decimal::Comma)), None) => {
            return Err(ambiguous_number(cell).of_call());
        }
        _ => Decimal::Point,
    };
    let value = number::parse(cell, decimal).filter(|value| value.is_finite());
    value.ok_or_else(|| Error::usage(format!("{} is not a finite number", quote(text))))
}

/// Reads an argument as nanoseconds since the Unix epoch, or for a time of day since midnight.
/// A whole number past 2^53 is such a count already.
///
/// ```
/// assert_eq!(truefit_table::parse_time("1970-01-01T01:00:01+01:00", None), Ok(1_000_000_000));
/// ```
///
/// # Errors
///
/// [`ErrorKind::Usage`](crate::ErrorKind::Usage) if it is no date or time, or reads both ways with
/// no `order`.
pub fn parse_time(text: &str, order: Option<DateOrder>) -> Result<i128> {
    let cell = text.trim().as_bytes();
    let read = |default| time::parse(cell, order.unwrap_or(default)).map(|time| time.nanos);
    match (read(DateOrder::Dmy), read(DateOrder::Mdy)) {
        (Some(dmy), Some(mdy)) if dmy != mdy => Err(ambiguous_date(cell).of_call()),
        (dmy, mdy) => dmy.or(mdy).or(number::wide_integer(cell)).ok_or_else(|| {
            Error::usage(format!("{} is not a date or time such as 2025-03-01 14:30", quote(text)))
        }),
    }
}

/// Reads an argument `LO:HI` with `parse`, although times hold colons too. An empty end is `None`.
///
/// ```
/// use truefit_table::{parse_range, parse_time};
///
/// let (low, high) = parse_range("1970-01-01 00:01:1970-01-02", |end| parse_time(end, None))?;
/// assert_eq!((low, high), (Some(60_000_000_000), Some(86_400_000_000_000)));
/// # Ok::<(), truefit_table::Error>(())
/// ```
///
/// # Errors
///
/// [`ErrorKind::Usage`](crate::ErrorKind::Usage) unless a colon parts it into two ends, in order.
pub fn parse_range<T: PartialOrd>(
    text: &str,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<(Option<T>, Option<T>)> {
    let end = |end: &str| (!end.trim().is_empty()).then(|| parse(end)).transpose();
    let mut colons = Vec::from_iter(text.match_indices(':').enumerate().take(16));
    // Two ends that are written alike meet at the middle colon.
    let middle = colons.len() / 2;
    colons.sort_by_key(|(index, _)| index.abs_diff(middle));
    let mut first_error = None;
    for (_, (at, _)) in colons {
        match (end(&text[..at]), end(&text[at + 1..])) {
            (Ok(Some(low)), Ok(Some(high))) if low > high => {}
            (Ok(low), Ok(high)) => return Ok((low, high)),
            (Err(error), _) | (_, Err(error)) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| expected("LO:HI with LO <= HI", text)))
}
