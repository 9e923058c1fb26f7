//! Column names and units, from the lines above a table's first row.

use std::collections::HashSet;

use super::shape::{Shape, comment};
use super::split::{Dialect, Record};
use crate::cell::{Class, classify, is_missing};
use crate::column::Column;
use crate::error::printable;
use crate::options::Delimiter;

const UNITS: [&str; 52] = [
    "s", "m", "g", "v", "a", "w", "j", "n", "k", "c", "f", "l", "h", "hz", "pa", "ohm", "ohms",
    "mol", "bar", "db", "dbm", "volt", "volts", "amp", "amps", "sec", "second", "seconds", "min",
    "hr", "hours", "days", "deg", "degc", "degf", "deg c", "rad", "ppm", "ppb", "rpm", "psi", "in",
    "ft", "counts", "a.u.", "au", "ev", "utc", "ts", "rn", "avg", "smp",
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
}

impl Header {
    /// Reads the lines `above` a table, the nearest first.
    pub fn read<'a>(shape: &Shape, above: impl Iterator<Item = &'a Record<'a>>) -> Self {
        let (mut rows, mut depths, mut passed) = (Vec::new(), Vec::new(), 0);
        for (depth, record) in above.take(12).enumerate() {
            if !record.text.iter().any(|b| b.is_ascii_alphanumeric() || !b.is_ascii() || *b == b'%')
            {
                continue;
            }
            // Past a line that is no header, `key, value` lines are likelier than names.
            let is_plain = |cells: &Vec<String>| {
                cells.iter().all(|cell| {
                    classify(cell.as_bytes()) != Class::Value && !cell.ends_with([':', '='])
                })
            };
            match cells(shape, record).filter(|cells| passed == 0 || is_plain(cells)) {
                Some(cells) if rows.len() < 4 => {
                    rows.push(cells);
                    depths.push(depth + 1);
                }
                None if rows.is_empty() && passed < 2 => passed += 1,
                _ => break,
            }
        }
        let holds_units = |row: &&Vec<String>| {
            let over_values = row
                .iter()
                .zip(&shape.holds_values)
                .filter(|(cell, holds)| **holds && !is_missing(cell.as_bytes()));
            let (units, others): (Vec<_>, Vec<_>) =
                over_values.partition(|(cell, _)| is_unit(cell));
            units.len() > others.len()
        };
        let mut names =
            rows.iter().take_while(holds_units).count().min(rows.len().saturating_sub(1));
        // A row with only some look of units yields to a full row of distinct words above it.
        if let [row, above, ..] = &rows[names..] {
            let is_word =
                |cell: &String| classify(cell.as_bytes()) == Class::Text && !cell.ends_with(':');
            let is_code = |cell: &&String| {
                cell.starts_with(|c: char| c.is_ascii_digit())
                    && classify(cell.as_bytes()) != Class::Value
            };
            let distinct: HashSet<_> = above.iter().filter(|cell| is_word(cell)).collect();
            let filled = row.iter().filter(|cell| !cell.is_empty()).count();
            let hints = row.iter().filter(|cell| is_unit(cell) || is_code(cell)).count();
            names += usize::from(
                distinct.len() == filled
                    && above.len() == row.len()
                    && hints >= 2
                    && 3 * hints >= filled,
            );
        }
        Self { depth: depths.get(names).copied().unwrap_or(0), rows, names }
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
        self.rows
            .get(self.names)
            .and_then(|row| row.iter().rposition(|name| !name.is_empty()))
            .map_or(0, |last| last + 1)
    }

    pub fn column(&self, index: usize) -> Column {
        let cell = |row: &Vec<String>| row.get(index).filter(|cell| !cell.is_empty()).cloned();
        let unit = self.names.checked_sub(1).and_then(|row| cell(&self.rows[row]));
        let unit = unit.filter(|unit| classify(unit.as_bytes()) == Class::Text);
        Column {
            index,
            name: self.rows.get(self.names).and_then(cell),
            unit: unit.map(|unit| match unit.as_bytes() {
                [b'(', .., b')'] | [b'[', .., b']'] => unit[1..unit.len() - 1].to_owned(),
                _ => unit,
            }),
            aliases: self.rows.iter().filter_map(cell).collect(),
            ..Column::default()
        }
    }
}

/// A line's cells, one for each column, if it can be a row of the header.
fn cells(shape: &Shape, record: &Record) -> Option<Vec<String>> {
    let split = |delimiter, text| {
        let mut record = Record::default();
        Dialect::new(delimiter).split(text, &mut record);
        record
            .cells
            .iter()
            .map(|cell| match cell {
                [b'\'', name @ .., b'\''] => printable(name),
                _ => printable(cell).replace("\"\"", "\""),
            })
            .collect::<Vec<_>>()
    };
    if !record.cells[0].is_empty()
        && record.cells.iter().all(|cell| cell.is_empty() || classify(cell) == Class::Value)
    {
        return None;
    }
    let delimiter = shape.dialect.delimiter;
    // `#` may also name a first column of row numbers.
    let comment = comment(record);
    let text = comment
        .filter(|_| shape.dialect.is_spaces() || record.cells[0] != b"#")
        .unwrap_or(record.text);
    let text = &text[text.iter().take_while(|&&b| b == b' ').count()..];
    let mut cells = split(delimiter, text);
    let exact = |cells: Vec<String>| (cells.len() == shape.cells).then_some(cells);
    if shape.cells == 1 && cells.iter().skip(1).all(String::is_empty) {
        return Some(cells).filter(|cells| !cells[0].is_empty());
    }
    if shape.dialect.is_spaces() {
        if cells.len() > shape.cells && cells[0].ends_with(':') {
            cells.remove(0);
        }
        let phrases = String::from_utf8_lossy(text).replace('\t', "  ");
        let phrases = phrases.split("  ").map(printable).filter(|phrase| !phrase.is_empty());
        let is_quoted = record.text.starts_with(b"\"");
        return exact(glue_units(&cells))
            .or_else(|| exact(phrases.collect()))
            .or_else(|| exact(split(Delimiter::COMMA, text)))
            .or_else(|| exact(cells.clone()))
            .or_else(|| exact(split(delimiter, record.text)).filter(|cells| cells[0] == "#"))
            .or_else(|| with_row_names(shape, record, cells.clone()).filter(|_| is_quoted))
            .or_else(|| by_position(shape, record))
            .or_else(|| with_row_names(shape, record, cells));
    }
    if cells.len() == 1 && comment.is_some() {
        return exact(glue_units(&split(Delimiter::SPACES, text)));
    }
    let cells = with_row_names(shape, record, cells.clone()).unwrap_or(cells);
    let is_named = |column: usize| cells.get(column).is_some_and(|cell| !cell.is_empty());
    let value_columns: Vec<_> =
        (0..shape.holds_values.len()).filter(|&column| shape.holds_values[column]).collect();
    let named = value_columns.iter().filter(|&&column| is_named(column)).count();
    // A title fills the first cell alone.
    let is_title = !(1..cells.len()).any(is_named);
    (!is_title && named > 0 && (2 * named >= value_columns.len() || cells.len() == shape.cells))
        .then_some(cells)
}

/// R quotes its header, and leaves the row names' column out of it.
fn with_row_names(shape: &Shape, record: &Record, mut cells: Vec<String>) -> Option<Vec<String>> {
    (shape.has_row_names
        && cells.len() + 1 == shape.cells
        && (cells.len() > 1 && shape.dialect.delimiter != Delimiter::COMMA
            || record.text.starts_with(b"\"")))
    .then(|| {
        cells.insert(0, String::new());
        cells
    })
}

/// Joins `Time` and `(s)`, which a space has parted.
fn glue_units(words: &[String]) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for word in words {
        match cells.last_mut() {
            Some(cell)
                if (word.starts_with(['(', '[', '/']) && !cell.starts_with(['(', '[']))
                    || cell.ends_with(" /")
                    || word.ends_with([')', ']']) && !word.contains(['(', '[']) =>
            {
                cell.push(' ');
                cell.push_str(word);
            }
            _ => cells.push(word.clone()),
        }
    }
    cells
}

/// Gives each word to the aligned column under it.
fn by_position(shape: &Shape, record: &Record) -> Option<Vec<String>> {
    let mut cells = vec![String::new(); shape.spans.len()];
    for word in record.cells.iter().filter(|word| **word != b"#") {
        let cell = &mut cells[shape.column_at(record.span(word))?];
        *cell = printable([cell.as_bytes(), word].join(&b' '));
    }
    let named = cells.iter().filter(|cell| !cell.is_empty()).count();
    (2 * named > cells.len()).then_some(cells)
}
