//! What a scan used, and what it skipped and why.

use std::fmt;

use crate::error::quote;

/// How many line numbers are kept for each reason.
const LINES_KEPT: usize = 10;

/// Why a line was skipped, or used with a change. A blank line needs no reason.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Reason {
    /// A used cell is empty, or holds a word such as `NA` or one of [`Options::missing`](crate::Options::missing).
    Missing,
    /// A value is this missing-value marker, far from what the other rows suggest.
    Marker(f64),
    /// A used cell is not the number or date that its column holds.
    Unreadable,
    /// The row has more numbers than the table has columns, so they may have shifted.
    ExtraCells,
    /// The line is a comment, a remark, a total or part of a footer.
    NotARow,
    /// The row is used, without the footnote mark after its number.
    Footnote,
    /// The row is used, though its date has no time of day beside it.
    NoTime,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("missing value"),
            Self::Marker(marker) if marker.abs() >= crate::markers::HUGE => {
                write!(f, "overload marker {marker:e}")
            }
            Self::Marker(marker) => write!(f, "missing-value marker {marker}"),
            Self::Unreadable => f.write_str("unreadable value"),
            Self::ExtraCells => f.write_str("more cells than the table has columns"),
            Self::NotARow => f.write_str("not a row of the table"),
            Self::Footnote => f.write_str("footnote mark dropped"),
            Self::NoTime => f.write_str("no time of day, so taken at midnight"),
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
        let is_used = matches!(self.reason, Reason::Footnote | Reason::NoTime);
        write!(f, "{} {}, {}", self.count, if is_used { "used" } else { "skipped" }, self.reason)?;
        if let Some(example) = &self.example {
            write!(f, " ({example})")?;
        }
        let lines: Vec<_> = self.lines.iter().map(u64::to_string).collect();
        let more = if self.count > self.lines.len() as u64 { ", …" } else { "" };
        write!(f, ": line{} {}{more}", if self.count == 1 { "" } else { "s" }, lines.join(", "))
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
    /// The rows that were used with a change, likewise.
    pub mended: Vec<Skipped>,
    /// Whether any time came with an offset from UTC.
    pub has_offsets: bool,
    /// The earliest and latest x of the rows used, if x holds times.
    pub time_range: Option<(i128, i128)>,
}

impl Report {
    /// How many of the table's rows were skipped, which leaves out [`Reason::NotARow`].
    pub fn skipped_rows(&self) -> u64 {
        self.count(|reason| reason != Reason::NotARow)
    }

    pub(crate) fn count(&self, wanted: impl Fn(Reason) -> bool) -> u64 {
        self.skipped.iter().filter(|it| wanted(it.reason)).map(|it| it.count).sum()
    }

    pub(crate) fn skip(&mut self, reason: Reason, line: u64, text: &[u8]) {
        note(&mut self.skipped, reason, line, text);
    }

    pub(crate) fn cover(&mut self, times: &[i128]) {
        let range = self.time_range.or(times.first().map(|&time| (time, time)));
        let widen = |(first, last): (i128, i128), &time| (first.min(time), last.max(time));
        self.time_range = range.map(|range| times.iter().fold(range, widen));
    }

    pub(crate) fn merge(mut self, other: Self) -> Self {
        self.used += other.used;
        self.has_offsets |= other.has_offsets;
        other.time_range.inspect(|&(first, last)| self.cover(&[first, last]));
        merge(&mut self.skipped, other.skipped);
        merge(&mut self.mended, other.mended);
        self
    }
}

pub(crate) fn note(tallies: &mut Vec<Skipped>, reason: Reason, line: u64, text: &[u8]) {
    match tallies.iter_mut().find(|tally| tally.reason == reason) {
        Some(tally) => {
            tally.count += 1;
            tally.lines.extend((tally.lines.len() < LINES_KEPT).then_some(line));
        }
        None => {
            let example = (!text.is_empty()).then(|| quote(text));
            tallies.push(Skipped { reason, count: 1, lines: vec![line], example });
        }
    }
}

fn merge(tallies: &mut Vec<Skipped>, others: Vec<Skipped>) {
    let mut all = [std::mem::take(tallies), others].concat();
    all.sort_by_key(|tally| tally.lines[0]);
    for later in all {
        match tallies.iter_mut().find(|tally| tally.reason == later.reason) {
            Some(tally) => {
                tally.count += later.count;
                tally.lines.extend(later.lines);
                tally.lines.sort_unstable();
                tally.lines.truncate(LINES_KEPT);
            }
            None => tallies.push(later),
        }
    }
}
