//! Column names and units, from the lines above a table's first row.
//!
//! Two things are scored, with empirical weights: which gaps in a line part its names, where spaces
//! delimit, and which of the header's rows is most like names.

use std::collections::HashSet;

use super::shape::{Shape, comment, is_letter};
use super::split::{Dialect, Record};
use crate::cell::{Class, classify, is_missing};
use crate::column::Column;
use crate::error::printable;
use crate::options::Delimiter;

#[rustfmt::skip]
const UNITS: [&str; 48] = [
    "s", "m", "g", "v", "a", "w", "j", "n", "k", "c", "f", "l", "h", "hz", "pa", "ohm", "ohms",
    "mol", "bar", "db", "dbm", "volt", "volts", "amp", "amps", "sec", "second", "seconds", "min",
    "hr", "hours", "days", "deg", "degc", "degf", "deg c", "rad", "ppm", "ppb", "rpm", "psi", "in",
    "ft", "counts", "a.u.", "au", "ev", "utc",
];

fn is_unit(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    let is_simple = |unit: &str| {
        let unit = unit.trim_end_matches(|c: char| c.is_ascii_digit() || "^²³-".contains(c));
        let bare =
            unit.strip_prefix(['k', 'm', 'u', 'µ', 'μ', 'n', 'p', 'c', 'h', 'g']).unwrap_or(unit);
        UNITS.contains(&unit) || UNITS.contains(&bare) || bare == "ω"
    };
    cell.starts_with(['(', '[', '°', '%', '℃']) || cell.split('/').all(is_simple)
}

/// The rows that head a table.
#[derive(Debug, Default)]
pub(super) struct Header {
    /// Each row's cells, the nearest to the data first.
    rows: Vec<Vec<String>>,
    /// Which of them holds the names. Those before it hold units.
    names: usize,
    /// How many of the lines above the table reach up to the names.
    pub depth: usize,
    /// Whether it adjoins the table, and its nearest row has no values.
    pub is_clear: bool,
}

impl Header {
    /// Reads the lines `above` a table, the nearest first.
    pub fn read<'a>(shape: &Shape, above: impl Iterator<Item = &'a Record<'a>>) -> Self {
        let (mut rows, mut depths, mut passed) = (Vec::new(), Vec::new(), 0);
        for (depth, record) in above.take(12).enumerate() {
            if !record.text.iter().any(|b| is_letter(b) || b.is_ascii_digit() || *b == b'%') {
                continue;
            }
            // Past a line that is no header, `key, value` lines are likelier than names.
            match cells(shape, record).filter(|cells| passed == 0 || is_plain(cells)) {
                Some(cells) if rows.len() < 6 => {
                    rows.push(cells);
                    depths.push(depth + 1);
                }
                None if rows.is_empty() && passed < 2 => passed += 1,
                _ => break,
            }
        }
        // Above two columns, `key, value` is as likely as names, so a further row needs a margin.
        let (fade, mut names) = (if shape.cells > 2 { 1.0 } else { 0.7 }, 0);
        for (index, row) in rows.iter().enumerate().skip(1) {
            if merit(row) * f64::powi(fade, (index - names) as i32) > merit(&rows[names]) {
                names = index;
            }
        }
        let is_clear = passed == 0 && rows.first().is_some_and(|row| is_plain(row));
        Self { depth: depths.get(names).copied().unwrap_or(0), is_clear, rows, names }
    }

    pub fn exists(&self) -> bool {
        !self.rows.is_empty()
    }

    /// How many cells its longest row has, empty ones included.
    pub fn cells(&self) -> Option<usize> {
        self.rows.iter().map(Vec::len).max()
    }

    /// How many columns it names.
    pub fn width(&self) -> usize {
        let names = self.rows.get(self.names).map_or(&[][..], |row| row);
        names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1)
    }

    /// The first `count` columns, with the units of the row that has most.
    pub fn columns(&self, count: usize) -> Vec<Column> {
        let units = |row: &&Vec<String>| row.iter().filter(|cell| is_unit(cell)).count();
        let units = self.rows[..self.names].iter().max_by_key(units);
        let bare = |unit: String| match unit.as_bytes() {
            [b'(', .., b')'] | [b'[', .., b']'] => unit[1..unit.len() - 1].to_owned(),
            _ => unit,
        };
        let column = |index| {
            let cell =
                |row: &Vec<String>| row.get(index).filter(|it: &&String| !it.is_empty()).cloned();
            let unit =
                units.and_then(cell).filter(|it| classify(it.as_bytes()) == Class::Text).map(bare);
            let (name, aliases) =
                (self.rows.get(self.names).and_then(cell), self.rows.iter().filter_map(cell));
            Column { index, name, unit, aliases: aliases.collect(), ..Column::default() }
        };
        (0..count).map(column).collect()
    }
}

fn is_plain(row: &[String]) -> bool {
    row.iter().all(|it| classify(it.as_bytes()) != Class::Value && !it.ends_with([':', '=']))
}

/// How much like names a row is. Units, numbers and codes count half, and a repeat half again.
fn merit(row: &[String]) -> f64 {
    let (mut seen, filled) =
        (HashSet::new(), || row.iter().filter(|cell| !is_missing(cell.as_bytes())));
    // A letter alone is a name, unless it stands among units.
    let are_units = filled().all(|cell| is_unit(cell));
    let worth = |cell: &String| {
        let is_word = classify(cell.as_bytes()) == Class::Text
            && !(is_unit(cell) && (are_units || cell.len() > 1));
        let worth = if is_word { 1.0 } else { 0.5 };
        if seen.insert(cell.clone()) { worth } else { worth / 2.0 }
    };
    filled().filter(|cell| !cell.ends_with([':', '='])).map(worth).sum()
}

/// A line's cells, one for each column, if it can be a row of the header.
fn cells(shape: &Shape, record: &Record) -> Option<Vec<String>> {
    let is_value = |cell: &&[u8]| matches!(classify(cell), Class::Missing | Class::Value);
    if !record.cells[0].is_empty() && record.cells.iter().all(is_value) {
        return None;
    }
    // `#` may also name a first column of row numbers.
    let names_all = record.cells.len() == shape.cells && (shape.cells > 2 || shape.has_row_names);
    let is_name = record.cells[0] == b"#" && (!shape.dialect.is_spaces() || names_all);
    let comment = comment(record).filter(|_| !is_name);
    let text = comment.unwrap_or(record.text);
    let line = Dialect::new(shape.dialect.delimiter).record(text);
    if shape.cells == 1 && line.cells[1..].iter().all(|cell| cell.is_empty()) {
        return Some(vec![name(line.cells[0])]).filter(|cells| !cells[0].is_empty());
    } else if shape.dialect.is_spaces() || line.cells.len() == 1 && comment.is_some() {
        let commas = text.iter().filter(|&&byte| byte == b',').count();
        let delimiter =
            if commas + 1 == shape.cells { Delimiter::COMMA } else { Delimiter::SPACES };
        return from_words(shape, record, &Dialect::new(delimiter).record(text).cells);
    }
    let mut cells = Vec::from_iter(line.cells.iter().map(|cell| name(cell)));
    if omits_row_names(shape, record, cells.len()) {
        cells.insert(0, String::new());
    }
    let is_named = |column: usize| cells.get(column).is_some_and(|cell| !cell.is_empty());
    let values = || (0..shape.holds_values.len()).filter(|&column| shape.holds_values[column]);
    let named = values().filter(|&column| is_named(column)).count();
    // A title fills the first cell alone.
    let is_title = !(1..cells.len()).any(is_named);
    (!is_title && named > 0 && (2 * named >= values().count() || cells.len() == shape.cells))
        .then_some(cells)
}

/// Whether a header of this many `names` leaves out the column of row names, as R does.
fn omits_row_names(shape: &Shape, record: &Record, names: usize) -> bool {
    let may_be_bare = shape.dialect.delimiter != Delimiter::COMMA && names > 1;
    shape.has_row_names
        && names + 1 == shape.cells
        && (may_be_bare || record.text.starts_with(b"\""))
}

fn name(cell: &[u8]) -> String {
    match cell {
        [b'\'', name @ .., b'\''] => printable(name),
        _ => printable(cell).replace("\"\"", "\""),
    }
}

/// Deals the `words` of a line out to the columns, in whichever way explains the most.
fn from_words(shape: &Shape, record: &Record, mut words: &[&[u8]]) -> Option<Vec<String>> {
    // A word such as `Data:` only introduces the names.
    if words.len() > shape.cells && (words[0].ends_with(b":") || words[0].starts_with(b"~")) {
        words = &words[1..];
    }
    let is_quoted = record.text.starts_with(b"\"");
    let aligned = words.iter().map(|word| shape.column_at(record.span(word))).collect();
    let shifted =
        omits_row_names(shape, record, words.len()).then(|| Vec::from_iter(1..shape.cells));
    let readings =
        [(3, by_gaps(shape, record, words)), (1, aligned), (2 * u8::from(is_quoted), shifted)];
    let names_most = |it: &Vec<_>| {
        2 * it.chunk_by(|a, b| a == b).count() >= shape.cells + usize::from(!is_quoted)
    };
    let (_, columns) =
        readings.into_iter().filter_map(|(rank, it)| Some((rank, it.filter(names_most)?))).max()?;
    let mut cells = vec![String::new(); shape.cells];
    for (word, column) in words.iter().zip(columns) {
        cells[column] = printable(format!("{} {}", cells[column], name(word)));
    }
    Some(cells)
}

/// Each word's column, if just enough of the gaps between words stand out to part the columns.
fn by_gaps(shape: &Shape, record: &Record, words: &[&[u8]]) -> Option<Vec<usize>> {
    let has = |byte: Option<&u8>, among: &[u8]| byte.is_some_and(|byte| among.contains(byte));
    let score = |[word, next]: &[&[u8]; 2]| {
        let gap = &record.text[record.span(word).end..record.span(next).start];
        let is_unit = has(next.first(), b"([/") && !has(word.first(), b"([")
            || *word == b"/"
            || has(next.last(), b")]") && !next.iter().any(|byte| b"([".contains(byte));
        i8::from(gap != b" ") - 2 * i8::from(is_unit)
    };
    let scores = Vec::from_iter(words.array_windows().map(score));
    let least = (-2..=1)
        .find(|&least| scores.iter().filter(|&&it| it >= least).count() + 1 == shape.cells)?;
    let columns = scores.iter().scan(0, |column, &score| {
        *column += usize::from(score >= least);
        Some(*column)
    });
    Some(std::iter::once(0).chain(columns).collect())
}
