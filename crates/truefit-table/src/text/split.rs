//! Text to records, and records to cells.
//!
//! A line ends with LF, CRLF or CR. A quote opens a cell only at the cell's start, and only if its
//! partner ends a cell, so that a stray inch mark cannot swallow the rows after it.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memchr3};

use crate::cell::time::{self, Form};
use crate::limits;
use crate::options::Delimiter;

pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();

/// Where the next line starts, given the place where this one ends.
#[inline(always)]
pub(super) fn past_line_end(text: &[u8], end: usize) -> usize {
    text.len().min(end + 1 + usize::from(text[end..].starts_with(b"\r\n")))
}

pub(super) fn next_line(text: &[u8], from: usize) -> usize {
    memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |end| past_line_end(text, from + end))
}

/// How many line ends `text` holds.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    let mut count = memchr_iter(b'\n', text).count();
    if memchr(b'\r', text).is_some() {
        // Blocks short enough to sum in bytes, which vectorises.
        for (block, next) in text.chunks(128).zip(text[1..].chunks(128)) {
            let lone = block.iter().zip(next).map(|(&a, &b)| u8::from((a == b'\r') & (b != b'\n')));
            count += usize::from(lone.fold(0, u8::wrapping_add));
        }
        count += usize::from(text.ends_with(b"\r"));
    }
    count as u64
}

/// How a file's records part into cells.
#[derive(Debug, Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: Delimiter,
    /// Whether a date and a time with a space between them are one cell, where spaces delimit.
    pub joins_times: bool,
}

/// One record's cells, without their padding and quotes.
#[derive(Debug, Default)]
pub(super) struct Record<'a> {
    pub cells: Vec<&'a [u8]>,
    /// All of it, line end included.
    pub text: &'a [u8],
    /// How many lines it takes.
    pub lines: u64,
}

impl Record<'_> {
    pub fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.is_empty())
    }

    /// Where one of its cells stands in it.
    pub fn span(&self, cell: &[u8]) -> Range<usize> {
        let start = cell.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + cell.len()
    }
}

impl Dialect {
    pub fn new(delimiter: Delimiter) -> Self {
        Self { delimiter, joins_times: false }
    }

    pub fn is_spaces(self) -> bool {
        self.delimiter == Delimiter::SPACES
    }

    #[inline(always)]
    pub fn skip_padding(self, text: &[u8], mut at: usize) -> usize {
        let is_padding = |&b: &u8| b == b' ' || b == b'\t' && self.delimiter != Delimiter::TAB;
        while text.get(at).is_some_and(is_padding) {
            at += 1;
        }
        at
    }

    /// The place of the quote that closes the one at `open`.
    fn closing_quote(self, text: &[u8], open: usize) -> Option<usize> {
        let near = &text[..text.len().min(open + limits::QUOTED_CELL_BYTES)];
        let mut at = open + 1;
        loop {
            at += memchr(b'"', near.get(at..)?)?;
            if text.get(at + 1) != Some(&b'"') {
                break;
            }
            at += 2;
        }
        let next = self.skip_padding(text, at + 1);
        let ends = text.get(next).is_none_or(|b| [self.delimiter.0, b'\n', b'\r'].contains(b));
        (ends || self.is_spaces() && next > at + 1).then_some(at)
    }

    /// The cell that starts at `at`, which is past its padding, and where it ends.
    #[inline]
    pub fn cell(self, text: &[u8], at: usize) -> (&[u8], usize) {
        let rest = &text[at..];
        if rest.first() == Some(&b'"')
            && let Some(close) = self.closing_quote(text, at)
        {
            return (text[at + 1..close].trim_ascii(), close + 1);
        }
        let length = if self.is_spaces() {
            rest.iter().position(|b| matches!(b, b' ' | b'\t' | b'\n' | b'\r'))
        } else {
            memchr3(self.delimiter.0, b'\n', b'\r', rest)
        };
        let length = length.unwrap_or(rest.len());
        (rest[..length].trim_ascii_end(), at + length)
    }

    /// The record that `text` starts with.
    pub fn record(self, text: &[u8]) -> Record<'_> {
        let mut record = Record::default();
        self.split(text, &mut record);
        record
    }

    /// The same in `record`'s own memory. It keeps at most one cell past the limit.
    pub fn split<'a>(self, text: &'a [u8], record: &mut Record<'a>) {
        record.cells.clear();
        record.lines = 1;
        // Files that were joined end to end keep their byte-order marks.
        let mut at = self.skip_padding(text, if text.starts_with(BOM) { BOM.len() } else { 0 });
        let mut previous = at;
        loop {
            let (cell, end) = self.cell(text, at);
            if text.get(at) == Some(&b'"') {
                record.lines += count_lines(&text[at..end]);
            }
            if self.is_spaces()
                && let Some(last) = record.cells.last_mut()
                && self.continues(last, cell)
            {
                *last = &text[previous..end];
            } else if record.cells.len() <= limits::COLUMNS {
                record.cells.push(cell);
                previous = at;
            }
            at = self.skip_padding(text, end);
            match text.get(at) {
                None | Some(b'\n' | b'\r') => break,
                Some(_) if self.is_spaces() => {}
                Some(_) => at = self.skip_padding(text, at + 1),
            }
        }
        record.text = &text[..past_line_end(text, at)];
    }

    /// Whether the word `next` belongs to the cell before it.
    fn continues(self, cell: &[u8], next: &[u8]) -> bool {
        let form = |cell| time::parse_any(cell).map(|time| time.form);
        if next.eq_ignore_ascii_case(b"am") || next.eq_ignore_ascii_case(b"pm") {
            return cell.last().is_some_and(u8::is_ascii_digit) && form(cell).is_some();
        }
        self.joins_times && form(next) == Some(Form::Clock) && form(cell) == Some(Form::Date)
    }
}
