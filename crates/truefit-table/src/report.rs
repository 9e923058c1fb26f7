//! What a scan used, and what it skipped and why.

use std::fmt;

use crate::error::quote;

/// How many line numbers are kept for each reason.
const LINES_KEPT: usize = 10;

/// Why a line was skipped. Blank lines and comments are not rows, and need no reason.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// A used cell is empty, or holds a word such as `NA` or the value of `--missing`.
    Missing,
    /// y is this missing-value marker, far outside the other values.
    Marker(f64),
    /// A used cell is not the number or date that its column holds.
    Unreadable,
    /// The row has more numbers than the table has columns, so they may have shifted.
    ExtraCells,
    /// The line is a remark, a total or part of a footer.
    NotARow,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("missing value"),
            Self::Marker(marker) if marker.abs() > 1e9 => write!(f, "overload marker {marker:e}"),
            Self::Marker(marker) => write!(f, "missing-value marker {marker}"),
            Self::Unreadable => f.write_str("unreadable value"),
            Self::ExtraCells => f.write_str("more cells than the table has columns"),
            Self::NotARow => f.write_str("not a row of the table"),
        }
    }
}

/// The lines skipped for one reason. Displays as `2 skipped, missing value: lines 4, 9`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// Why.
    pub reason: Reason,
    /// How many.
    pub count: u64,
    /// The first ten of them, ascending.
    pub lines: Vec<u64>,
    /// The first one's offending text, quoted and safe to print, if it has any.
    pub example: Option<String>,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} skipped, {}", self.count, self.reason)?;
        if let Some(example) = &self.example {
            write!(f, " ({example})")?;
        }
        let lines: Vec<_> = self.lines.iter().map(u64::to_string).collect();
        let more = if self.count > self.lines.len() as u64 { ", …" } else { "" };
        write!(f, ": line{} {}{more}", if self.count == 1 { "" } else { "s" }, lines.join(", "))?;
        if matches!(self.reason, Reason::Marker(_)) {
            f.write_str(" (--missing none keeps them)")?;
        }
        Ok(())
    }
}

/// The outcome of a scan. It is the same for any number of threads.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many rows were used.
    pub used: u64,
    /// The lines that were not, by reason, in order of first appearance.
    pub skipped: Vec<Skipped>,
    /// Whether any time came with an offset from UTC.
    pub has_offsets: bool,
    /// The earliest and latest x, if x holds times. Rows with a marker for y count too.
    pub time_range: Option<(i128, i128)>,
}

impl Report {
    /// How many of the table's rows were skipped, which leaves out [`Reason::NotARow`].
    pub fn skipped_rows(&self) -> u64 {
        self.count(|reason| reason != Reason::NotARow)
    }

    pub(crate) fn count(&self, wanted: impl Fn(Reason) -> bool) -> u64 {
        self.skipped
            .iter()
            .filter(|skipped| wanted(skipped.reason))
            .map(|skipped| skipped.count)
            .sum()
    }

    pub(crate) fn skip(&mut self, reason: Reason, line: u64, text: &[u8]) {
        match self.skipped.iter_mut().find(|skipped| skipped.reason == reason) {
            Some(skipped) => {
                skipped.count += 1;
                if skipped.lines.len() < LINES_KEPT {
                    skipped.lines.push(line);
                }
            }
            None => self.skipped.push(Skipped {
                reason,
                count: 1,
                lines: vec![line],
                example: (!text.is_empty()).then(|| quote(text)),
            }),
        }
    }

    pub(crate) fn cover(&mut self, times: impl IntoIterator<Item = i128>) {
        for time in times {
            let (first, last) = self.time_range.get_or_insert((time, time));
            (*first, *last) = (time.min(*first), time.max(*last));
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.used += other.used;
        self.has_offsets |= other.has_offsets;
        self.cover(other.time_range.into_iter().flat_map(|(first, last)| [first, last]));
        for mut new in other.skipped {
            if let Some(at) = self.skipped.iter().position(|old| old.reason == new.reason) {
                let old = self.skipped.swap_remove(at);
                if old.lines[0] < new.lines[0] {
                    new.example = old.example;
                }
                new.count += old.count;
                new.lines.extend(old.lines);
            }
            new.lines.sort_unstable();
            new.lines.truncate(LINES_KEPT);
            self.skipped.push(new);
        }
        self.skipped.sort_by_key(|skipped| skipped.lines[0]);
    }
}
