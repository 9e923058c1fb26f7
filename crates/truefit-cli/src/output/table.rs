//! Tables of any length as text, CSV or JSON, with the shortest digits that read back the same.
//!
//! Text is separated by tabs, so that every command reads it back, and is aligned on a terminal.

use std::io::{self, IsTerminal, Write};

use unicode_width::UnicodeWidthStr;

use super::Stdout;
use crate::arguments::Format;
use crate::console::printable;
use crate::failure::Result;
use crate::input::Variable;

/// Cells that are gathered before they are formatted.
const BLOCK_CELLS: usize = 1 << 17;
/// Cells that are worth a thread.
const CELLS_PER_THREAD: usize = 1 << 13;

/// A column's name in JSON, its heading elsewhere, and how its values are shown.
pub struct Heading {
    key: &'static str,
    title: String,
    style: Style,
}

enum Style {
    Number,
    Whole,
    Time(Variable),
    /// The value is an index into these cells of CSV.
    Label(Vec<String>),
}

impl Heading {
    pub fn number(key: &'static str, title: impl Into<String>) -> Self {
        Self { key, title: title.into(), style: Style::Number }
    }

    pub fn named(key: &'static str) -> Self {
        Self::number(key, key)
    }

    pub fn whole(key: &'static str) -> Self {
        Self { style: Style::Whole, ..Self::named(key) }
    }

    /// A column of values of x, which are shown as dates if they are.
    pub fn x(key: &'static str, title: impl Into<String>, variable: Variable) -> Self {
        Self {
            style: variable.axis.map_or(Style::Number, |_| Style::Time(variable)),
            ..Self::number(key, title)
        }
    }

    /// A column of a CSV file whose values are indices into `labels`.
    pub fn labels<'a>(title: String, labels: impl Iterator<Item = &'a str>) -> Self {
        Self { style: Style::Label(labels.map(csv_text).collect()), ..Self::number("", title) }
    }
}

/// A user's text as a cell that a spreadsheet will not take for a formula.
fn inert(text: &str) -> String {
    let text = printable(text);
    let is_number = text.parse().is_ok_and(f64::is_finite);
    match text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number {
        true => format!("'{text}"),
        false => text,
    }
}

fn quoted(text: String, specials: &[char]) -> String {
    match text.contains(specials) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

/// A user's text as a cell of CSV.
pub fn csv_text(text: &str) -> String {
    quoted(inert(text), &[',', ';', '"'])
}

/// A number as a cell of CSV, which is empty if the number is undefined.
pub fn csv_number(value: f64) -> String {
    match value.is_nan() {
        true => String::new(),
        false => zmij::Buffer::new().format(value).to_owned(),
    }
}

/// Writes a table as its rows arrive. Nothing is written before the first block is full.
pub struct TableWriter<'a> {
    out: &'a mut (dyn Write + Send),
    layout: Layout,
    /// The columns' widths so far, if they are aligned.
    widths: Option<Vec<usize>>,
    pending: Vec<Vec<f64>>,
    has_started: bool,
}

struct Layout {
    format: Format,
    headings: Vec<Heading>,
    /// What precedes each cell of a row.
    leads: Vec<String>,
}

impl<'a> TableWriter<'a> {
    pub fn to_stdout(out: &'a mut Stdout, format: Format, headings: Vec<Heading>) -> Self {
        let is_aligned = format == Format::Text && io::stdout().is_terminal();
        Self {
            widths: is_aligned.then(|| vec![0; headings.len()]),
            ..Self::new(out, format, headings)
        }
    }

    pub fn new(out: &'a mut (dyn Write + Send), format: Format, headings: Vec<Heading>) -> Self {
        let lead = |(column, heading): (usize, &Heading)| match (format, column) {
            (Format::Json, 0) => format!(",\n{{\"{}\": ", heading.key),
            (Format::Json, _) => format!(", \"{}\": ", heading.key),
            (_, 0) => String::new(),
            (Format::Csv, _) => ",".to_owned(),
            (Format::Text, _) => "\t".to_owned(),
        };
        Self {
            out,
            widths: None,
            pending: vec![Vec::new(); headings.len()],
            has_started: false,
            layout: Layout {
                format,
                leads: headings.iter().enumerate().map(lead).collect(),
                headings,
            },
        }
    }

    /// Adds rows, given as a column for each heading.
    pub fn push(&mut self, columns: &[&[f64]]) -> Result<()> {
        let block = BLOCK_CELLS.div_ceil(columns.len());
        for start in (0..columns[0].len()).step_by(block) {
            for (pending, column) in self.pending.iter_mut().zip(columns) {
                pending.extend_from_slice(&column[start..column.len().min(start + block)]);
            }
            if self.pending[0].len() >= block {
                self.flush()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        if self.layout.format == Format::Json {
            self.out.write_all(b"\n]}\n")?;
        }
        Ok(self.out.flush()?)
    }

    fn flush(&mut self) -> Result<()> {
        let (layout, columns) = (&self.layout, &self.pending);
        let least = CELLS_PER_THREAD.div_ceil(columns.len());
        let count = columns[0].len();
        let starts = (0..count.max(1)).step_by(least);
        let mut parts = truefit::in_parallel(truefit::max_threads(), starts, |start| {
            let rows = start..count.min(start + least);
            let mut text = Vec::with_capacity(rows.len() * columns.len() * 24);
            rows.for_each(|row| layout.write_row(columns, row, &mut text));
            text
        })?;
        if !std::mem::replace(&mut self.has_started, true) {
            // In JSON each row starts with the comma that ends the one before.
            let comma = usize::from(parts[0].starts_with(b",\n"));
            parts[0].splice(
                ..comma * usize::from(layout.format == Format::Json),
                layout.header().bytes(),
            );
        }
        if let Some(widths) = &mut self.widths {
            parts = vec![align(&String::from_utf8_lossy(&parts.concat()), widths).into()];
        }
        self.pending.iter_mut().for_each(Vec::clear);
        Ok(parts.iter().try_for_each(|part| self.out.write_all(part))?)
    }
}

impl Layout {
    fn header(&self) -> String {
        if self.format == Format::Json {
            let axis = self.headings.iter().find_map(|heading| match heading.style {
                Style::Time(variable) => serde_json::to_string(&variable.axis).ok(),
                _ => None,
            });
            let time = axis.map_or_else(String::new, |axis| format!("\"time\": {axis}, "));
            return format!("{{{time}\"points\": [");
        }
        let (mut header, mut titles) = (String::new(), Vec::new());
        for (heading, lead) in self.headings.iter().zip(&self.leads) {
            // A user's column may already be called `residual`, and a name must choose one column.
            let mut title = heading.title.clone();
            while titles.contains(&title.to_lowercase()) {
                title.push('_');
            }
            titles.push(title.to_lowercase());
            header += lead;
            header += &match self.format {
                Format::Csv => csv_text(&title),
                _ => quoted(inert(&title), &['"']),
            };
        }
        header + "\n"
    }

    fn write_row(&self, columns: &[Vec<f64>], row: usize, text: &mut Vec<u8>) {
        let is_json = self.format == Format::Json;
        let mut digits = zmij::Buffer::new();
        for ((heading, lead), column) in self.headings.iter().zip(&self.leads).zip(columns) {
            text.extend_from_slice(lead.as_bytes());
            let value = column[row];
            let cell = match &heading.style {
                _ if !value.is_finite() => match self.format {
                    Format::Json => "null",
                    Format::Csv if value.is_nan() => "",
                    _ => digits.format(value),
                },
                Style::Number => digits.format_finite(value),
                Style::Whole => {
                    text.extend_from_slice(itoa::Buffer::new().format(value as u64).as_bytes());
                    continue;
                }
                Style::Label(labels) => &labels[value as usize],
                Style::Time(variable) => {
                    let quote = if is_json { "\"" } else { "" };
                    text.extend_from_slice(quote.as_bytes());
                    if !variable.write_time(value, text) {
                        text.extend_from_slice(digits.format_finite(value).as_bytes());
                    }
                    quote
                }
            };
            text.extend_from_slice(cell.as_bytes());
        }
        text.push(if is_json { b'}' } else { b'\n' });
    }
}

/// Replaces the tabs in `lines` by the spaces that fill each column to its width, widened to fit.
fn align(lines: &str, widths: &mut [usize]) -> String {
    for line in lines.lines() {
        for (cell, width) in line.split('\t').zip(&mut *widths) {
            *width = cell.width().max(*width);
        }
    }
    let mut aligned = String::new();
    for line in lines.lines() {
        for (cell, width) in line.split('\t').zip(&*widths) {
            aligned.extend([cell, &" ".repeat(width + 2 - cell.width())]);
        }
        aligned.truncate(aligned.trim_end_matches(' ').len());
        aligned.push('\n');
    }
    aligned
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_line_up_under_wide_characters() {
        let aligned = super::align("温度\ty\n1.5\t2.0\n10.25\t3.0\n", &mut [0, 0]);
        assert_eq!(aligned, "温度   y\n1.5    2.0\n10.25  3.0\n");
    }
}
