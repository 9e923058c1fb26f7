//! Overrides for everything that is otherwise inferred. Each parses from text.

use std::str::FromStr;

use crate::error::{Error, Result, quote};

/// How to read a file. The default infers everything.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// What separates the cells of text.
    pub delimiter: Option<Delimiter>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The lines that hold the table.
    pub lines: Option<Lines>,
    /// Numbers and words that mark a missing value, besides empty cells and words such as `NA`.
    /// With any of them, even `none`, no other number is taken for a marker.
    pub missing: Vec<String>,
    /// How to read dates that are all digits.
    pub date_order: Option<DateOrder>,
    /// A `strptime` pattern for x.
    pub date_format: Option<String>,
    /// The columns to join as x, with commas between them: year, month, day and so on.
    pub date: Option<String>,
    /// Makes x count the rows from 0 in steps of this size.
    pub step: Option<f64>,
    /// Whether the series run along the rows.
    pub transpose: bool,
    /// A WHATWG label such as `latin1` or `gbk`. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// A worksheet's name, or its number from 1.
    pub sheet: Option<String>,
    /// The most threads for a scan that the choice of columns needs. The default of 0 means one.
    pub threads: usize,
}

impl Options {
    pub(crate) fn marks_missing(&self, cell: &[u8]) -> bool {
        let is_word = |word: &String| word.trim().as_bytes().eq_ignore_ascii_case(cell);
        self.missing.iter().any(is_word) && !cell.eq_ignore_ascii_case(b"none")
    }
}

pub(crate) fn expected(what: &str, given: &str) -> Error {
    Error::usage(format!("expected {what}, not {}", quote(given)))
}

/// What separates cells: `comma`, `semicolon`, `tab`, `space`, or a punctuation character.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delimiter(pub(crate) u8);

impl Delimiter {
    pub(crate) const COMMA: Self = Self(b',');
    pub(crate) const TAB: Self = Self(b'\t');
    /// Any run of spaces and tabs.
    pub(crate) const SPACES: Self = Self(b' ');
}

impl FromStr for Delimiter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_bytes() {
            b"comma" => Ok(Self::COMMA),
            b"semicolon" => Ok(Self(b';')),
            b"tab" | b"\t" | b"\\t" => Ok(Self::TAB),
            b"space" | b"spaces" | b" " => Ok(Self::SPACES),
            &[byte] if byte.is_ascii_punctuation() && !b"\".+-".contains(&byte) => Ok(Self(byte)),
            _ => Err(expected("comma, semicolon, tab, space or a character such as '|'", text)),
        }
    }
}

/// The decimal mark: `point` or `.`, `comma` or `,`. The other one may group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decimal {
    /// `1.234,5`
    Comma,
    /// `1,234.5`
    Point,
}

impl Decimal {
    pub(crate) fn mark(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    pub(crate) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "." | "point" | "dot" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(expected("point or comma", text)),
        }
    }
}

/// The lines to read, from 1 and with both ends included: `FIRST:LAST`, `FIRST:` or `:LAST`.
///
/// With both ends given, all rows between them are taken as one table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Lines {
    pub(crate) first: Option<u64>,
    pub(crate) last: Option<u64>,
}

impl Lines {
    pub(crate) fn first(self) -> u64 {
        self.first.unwrap_or(1)
    }

    pub(crate) fn last(self) -> u64 {
        self.last.unwrap_or(u64::MAX)
    }

    pub(crate) fn is_closed(self) -> bool {
        self.first.is_some() && self.last.is_some()
    }
}

impl FromStr for Lines {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong = || expected("FIRST:LAST with 1 <= FIRST <= LAST, such as 5:40", text);
        let end = |end: &str| match end.trim() {
            "" => Ok(None),
            end => end.parse().map(Some).map_err(|_| wrong()),
        };
        let (first, last) = text.split_once(':').ok_or_else(wrong)?;
        let lines = Self { first: end(first)?, last: end(last)? };
        (1..=lines.last()).contains(&lines.first()).then_some(lines).ok_or_else(wrong)
    }
}

/// How to read a date such as `01/02/03`: `dmy`, `mdy` or `ymd`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Two-digit year, month, day. A leading four-digit year needs no order.
    Ymd,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            "ymd" => Ok(Self::Ymd),
            _ => Err(expected("dmy, mdy or ymd", text)),
        }
    }
}
