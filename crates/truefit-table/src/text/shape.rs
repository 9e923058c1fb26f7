//! Whether a line is one of the table's rows. Finding the table and scanning it share this rule.

use std::ops::Range;

use super::split::{BOM, Dialect, Record};
use crate::cell::{Class, classify, is_missing, number};
use crate::options::Delimiter;

#[rustfmt::skip]
const SUMMARY_WORDS: [&str; 28] = [
    "total", "totals", "subtotal", "grand total", "sum", "mean", "average", "avg", "median", "std",
    "sd", "stdev", "std dev", "standard deviation", "min", "max", "minimum", "maximum", "count",
    "summe", "gesamt", "mittelwert", "moyenne", "合计", "总计", "平均", "平均值", "合計",
];

/// Whether a row that starts with `label` may sum up the rows above it.
pub(super) fn is_summary(label: &[u8]) -> bool {
    let label = label.strip_suffix(b":").unwrap_or(label);
    SUMMARY_WORDS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(label))
}

/// A comment's text, after its marker.
pub(super) fn comment<'a>(record: &Record<'a>) -> Option<&'a [u8]> {
    let text = record.text.trim_ascii_start();
    let marked = matches!(text, [b'#', ..] | [b'/', b'/', ..] | [b'%' | b'!', b' ' | b'%', ..]);
    (marked && !record.cells.first().is_some_and(|cell| is_missing(cell)))
        .then(|| &text[text.iter().take_while(|b| b"#/%!".contains(b)).count()..])
}

/// A line's letters, by which `Run 2` is known as the fellow of `Run 1`.
pub(super) fn wording(text: &[u8]) -> Vec<u8> {
    let letters = text.strip_prefix(BOM).unwrap_or(text).iter().filter(|b| is_letter(b));
    letters.map(u8::to_ascii_lowercase).collect()
}

pub(super) fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || !byte.is_ascii()
}

/// What a line is to a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Blank,
    /// Cells that are all empty: a row, if it is within the table.
    Unfilled,
    Comment,
    Row,
    /// A word where the first value belongs, then values: a row, unless it ends the table.
    Labelled,
    /// A remark, or the like.
    Text,
    /// A line that would start another table.
    Heading,
}

/// What a table's rows look like.
#[derive(Debug, Clone)]
pub(super) struct Shape {
    pub dialect: Dialect,
    /// Which columns hold values.
    pub holds_values: Vec<bool>,
    /// The first of them.
    pub anchor: usize,
    /// How many cells most rows have.
    pub cells: usize,
    /// Whether every row is full and starts with a name or its own number, which a header may omit.
    pub has_row_names: bool,
    /// Whether numbers with units count as values.
    pub measures: bool,
    /// Whether rows of another length, after a blank line, are another table.
    pub is_rigid: bool,
    /// The [`wording`] of the line that introduces the table.
    pub heading: Option<Vec<u8>>,
    /// The bytes of a line that each column keeps to, where spaces align them.
    pub spans: Vec<Range<usize>>,
}

impl Shape {
    pub fn class(&self, cell: &[u8]) -> Class {
        classify(cell).settled(self.measures)
    }

    /// How many of the cells that should be values are, and those that are words.
    pub fn tally<'a>(&self, cells: &[&'a [u8]]) -> (usize, Vec<&'a [u8]>) {
        let (mut values, mut words) = (0, Vec::new());
        for (&cell, _) in cells.iter().zip(&self.holds_values).filter(|(_, holds)| **holds) {
            let class = self.class(cell);
            values += usize::from(class == Class::Value);
            words.extend((class == Class::Text).then_some(cell));
        }
        (values, words)
    }

    pub fn role(&self, record: &Record, after_blank: bool) -> Role {
        let (cells, text) = (&record.cells, record.text);
        let repeats_heading = || self.heading.as_ref().is_some_and(|it| *it == wording(text));
        let is_rule = || {
            text.iter().all(|b| b"-=_+|:,; \t\r\n".contains(b))
                && text.windows(4).any(|four| four == b"----" || four == b"====")
        };
        if record.is_blank() {
            let is_bare = text.trim_ascii().is_empty() && cells.len() == 1;
            return if is_bare { Role::Blank } else { Role::Unfilled };
        } else if self.is_comment(record) || self.cells > 1 && is_rule() {
            return if repeats_heading() { Role::Heading } else { Role::Comment };
        }
        let anchor = cells.get(self.anchor).map(|cell| self.class(cell));
        let is_full = cells.len() == self.cells;
        if anchor == Some(Class::Value) && (is_full || !self.dialect.is_spaces()) {
            return if after_blank && self.is_rigid && !is_full {
                Role::Heading
            } else {
                Role::Row
            };
        }
        let (values, words) = self.tally(cells);
        let is_mostly_values = words.len() < values || words.is_empty();
        let names_columns = words.len() > values && words.windows(2).any(|pair| pair[0] != pair[1]);
        let has_one_word = anchor == Some(Class::Text) && is_full && words.len() == 1;
        // `1.5k` among plain numbers is for the reading of its column to judge. `5 rows` is a remark.
        let has_suffix = || number::split_unit(words[0]).is_some_and(|(_, unit)| unit.len() <= 3);
        let (is_total, has_data) =
            (is_summary(cells[0]), values > 0 || self.cells == self.anchor + 1);
        match anchor {
            Some(Class::Value) if after_blank && self.is_rigid && words.is_empty() => Role::Heading,
            Some(Class::Value | Class::Missing) if is_mostly_values => Role::Row,
            _ if after_blank && !is_total || names_columns || repeats_heading() => Role::Heading,
            Some(Class::Missing) if values > 0 => Role::Row,
            _ if has_one_word && has_suffix() => Role::Row,
            _ if has_one_word && has_data && !is_total => Role::Labelled,
            _ => Role::Text,
        }
    }

    /// A line with the table's shape is a row, whatever its label starts with.
    pub fn is_comment(&self, record: &Record) -> bool {
        comment(record).is_some() && !(self.anchor > 0 && self.is_regular(&record.cells))
    }

    /// Whether a line is full, and has values and no words where the table's rows have values.
    pub fn is_regular(&self, cells: &[&[u8]]) -> bool {
        cells.len() == self.cells && matches!(self.tally(cells), (1.., words) if words.is_empty())
    }

    /// Whether the first two lines of a record would each be a row, but for a quote that joins them.
    pub fn swallows_rows(&self, record: &Record) -> bool {
        let lines = record.text.split(|b| b"\r\n".contains(b)).filter(|line| !line.is_empty());
        record.lines > 1 && lines.take(2).all(|it| self.is_regular(&self.dialect.record(it).cells))
    }

    /// Whether a row has more than `room` cells, and two of them may be the halves of one number.
    pub fn has_split_number(&self, record: &Record, room: usize) -> bool {
        let (cells, has_point) = (&record.cells, record.text.contains(&b'.'));
        let digits = |cell: &[u8]| cell.iter().take_while(|b| b.is_ascii_digit()).count();
        let is_whole = |cell: &[u8]| !cell.is_empty() && digits(cell) == cell.len();
        let is_comma = self.dialect.delimiter == Delimiter::COMMA;
        let are_halves = |[head, tail]: &[&[u8]; 2]| {
            let head = head.strip_prefix(b"-").unwrap_or(head);
            let may_be_decimals = is_comma && is_whole(tail) && !has_point;
            is_whole(head) && (head.len() <= 3 && digits(tail) == 3 || may_be_decimals)
        };
        (is_comma || self.dialect.is_spaces())
            && cells.get(room).is_some_and(|cell| classify(cell) == Class::Value)
            && cells.array_windows().any(are_halves)
    }

    /// The aligned column that alone overlaps these bytes of a line.
    pub fn column_at(&self, span: Range<usize>) -> Option<usize> {
        let first = self.spans.partition_point(|column| column.end <= span.start);
        let past = self.spans.partition_point(|column| column.start < span.end);
        (past == first + 1).then_some(first)
    }

    /// Puts back the empty cells of a short row, which spaces do not delimit.
    pub fn restore_gaps(&self, record: &mut Record) {
        if !self.dialect.is_spaces()
            || record.cells.len() >= self.cells
            || !record.cells.iter().any(|cell| classify(cell) == Class::Value)
            || comment(record).is_some()
        {
            return;
        }
        let columns: Option<Vec<_>> =
            record.cells.iter().map(|cell| self.column_at(record.span(cell))).collect();
        if let Some(columns) = columns.filter(|columns| columns.is_sorted_by(|a, b| a < b)) {
            // A short line under a very wide table must not cost the table's width.
            let mut cells = vec![&record.text[..0]; self.cells.min(record.text.len() + 64)];
            for (column, cell) in columns.into_iter().zip(&record.cells) {
                cells[column] = cell;
            }
            record.cells = cells;
        } else if let singly = record.text.split(|&b| b == b' ').map(<[u8]>::trim_ascii)
            && singly.clone().count() == self.cells
            && !record.text.contains(&b'"')
        {
            record.cells = singly.collect();
        }
    }
}
