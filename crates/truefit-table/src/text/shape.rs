//! Whether a line is one of the table's rows. Finding the table and scanning it share this rule.

use std::ops::Range;

use super::split::{Dialect, Record};
use crate::cell::{Class, classify, is_missing, number};
use crate::options::Delimiter;

#[rustfmt::skip]
const SUMMARY_WORDS: [&str; 28] = [
    "total", "totals", "subtotal", "grand total", "sum", "mean", "average", "avg", "median", "std",
    "sd", "stdev", "std dev", "standard deviation", "min", "max", "minimum", "maximum", "count",
    "summe", "gesamt", "mittelwert", "moyenne", "合计", "总计", "平均", "平均值", "合計",
];

/// Whether a row that starts with `label` sums up the rows above it.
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
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.iter()
        .filter(|b| b.is_ascii_alphabetic() || !b.is_ascii())
        .map(u8::to_ascii_lowercase)
        .collect()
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
    /// The [`wording`] of the lines that introduce the table.
    pub headings: Vec<Vec<u8>>,
    /// The bytes of a line that each column keeps to, where spaces align them.
    pub spans: Vec<Range<usize>>,
}

impl Shape {
    pub fn class(&self, cell: &[u8]) -> Class {
        match classify(cell) {
            Class::Measure if self.measures => Class::Value,
            Class::Measure => Class::Text,
            class => class,
        }
    }

    /// Splits the line that `text` starts with, and judges it.
    pub fn read<'a>(&self, text: &'a [u8], after_blank: bool, record: &mut Record<'a>) -> Role {
        self.dialect.split(text, record);
        self.restore_gaps(record);
        self.role(record, after_blank)
    }

    pub fn role(&self, record: &Record, after_blank: bool) -> Role {
        let cells = &record.cells;
        if record.is_blank() {
            return if record.text.trim_ascii().is_empty() && cells.len() == 1 {
                Role::Blank
            } else {
                Role::Unfilled
            };
        }
        let repeats_heading = || self.headings.contains(&wording(record.text));
        if comment(record).is_some() && !self.is_labelled_row(cells) {
            return if repeats_heading() { Role::Heading } else { Role::Comment };
        }
        let is_rule = |text: &[u8]| {
            text.iter().all(|b| b"-=_+|:,; \t\r\n".contains(b))
                && text.windows(4).any(|four| four == b"----" || four == b"====")
        };
        if self.cells > 1 && is_rule(record.text) {
            return Role::Comment;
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
        let (mut values, mut words) = (0, Vec::new());
        for (&cell, _) in cells.iter().zip(&self.holds_values).filter(|(_, holds)| **holds) {
            match self.class(cell) {
                Class::Value => values += 1,
                Class::Text => words.push(cell),
                _ => {}
            }
        }
        let names_columns = words.len() > values && words.windows(2).any(|pair| pair[0] != pair[1]);
        match anchor {
            Some(Class::Value) if after_blank && self.is_rigid && words.is_empty() => Role::Heading,
            Some(Class::Value) if words.len() < values || words.is_empty() => Role::Row,
            Some(Class::Missing) if words.is_empty() || words.len() < values => Role::Row,
            // `1.5k` among plain numbers is for the reading of its column to judge. `5 rows` is a remark.
            Some(Class::Text)
                if is_full
                    && words.len() == 1
                    && number::split_unit(words[0]).is_some_and(|(_, unit)| unit.len() <= 3)
                    && !after_blank
                    && !repeats_heading() =>
            {
                Role::Row
            }
            _ if after_blank && !is_summary(cells[0]) || names_columns || repeats_heading() => {
                Role::Heading
            }
            Some(Class::Missing) if values > 0 => Role::Row,
            Some(Class::Text)
                if is_full
                    && words.len() == 1
                    && (values > 0 || self.cells == self.anchor + 1)
                    && !is_summary(cells[0]) =>
            {
                Role::Labelled
            }
            _ => Role::Text,
        }
    }

    /// Whether a line has a label, and then values and no words where the table's rows have values.
    pub fn is_labelled_row(&self, cells: &[&[u8]]) -> bool {
        self.anchor > 0 && self.is_regular(cells)
    }

    fn is_regular(&self, cells: &[&[u8]]) -> bool {
        let values =
            || cells.iter().zip(&self.holds_values).filter(|it| *it.1).map(|it| self.class(it.0));
        cells.len() == self.cells
            && values().all(|it| it != Class::Text)
            && values().any(|it| it == Class::Value)
    }

    /// Whether the first two lines of a record would each be a row, but for a quote that joins them.
    pub fn swallows_rows(&self, record: &Record) -> bool {
        let is_row = |line: &[u8]| {
            let mut own = Record::default();
            self.dialect.split(line, &mut own);
            self.is_regular(&own.cells)
        };
        let lines = record.text.split(|b| b"\r\n".contains(b)).filter(|line| !line.is_empty());
        record.lines > 1 && lines.take(2).all(is_row)
    }

    /// Whether a row has more than `room` cells, and two of them may be the halves of one number.
    pub fn has_split_number(&self, record: &Record, room: usize) -> bool {
        let cells = &record.cells;
        let can_split = self.dialect.is_spaces() || self.dialect.delimiter == Delimiter::COMMA;
        if !can_split || cells.get(room).is_none_or(|cell| cell.is_empty()) {
            return false;
        }
        let digits = |cell: &[u8]| cell.iter().take_while(|b| b.is_ascii_digit()).count();
        let is_whole = |cell: &[u8]| !cell.is_empty() && digits(cell) == cell.len();
        let may_be_decimals = !self.dialect.is_spaces() && !record.text.contains(&b'.');
        classify(cells[room]) == Class::Value
            && cells.windows(2).any(|pair| {
                let head = pair[0].strip_prefix(b"-").unwrap_or(pair[0]);
                is_whole(head)
                    && (head.len() <= 3 && digits(pair[1]) == 3
                        || may_be_decimals && is_whole(pair[1]))
            })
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
        } else {
            let cells = || record.text.split(|&b| b == b' ').map(<[u8]>::trim_ascii);
            if cells().count() == self.cells && !record.text.contains(&b'"') {
                record.cells = cells().collect();
            }
        }
    }
}
