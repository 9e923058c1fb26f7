//! Finds the table in a sample of a file's first lines.
//!
//! Problem: a table stands among titles, settings, comments and footers, and nothing says how its
//! cells are delimited.
//!
//! Method: for each delimiter, take the weightiest run of like lines that hold values, and extend it
//! up and down as far as a heading. The delimiter that accounts for the most digits wins. The lines
//! just above the table name its columns.
//!
//! Contract: another table in the sample is an error. One further on is the scan's to notice.

use super::candidate::Candidate;
use super::chunks::{Chunk, Place};
use super::runs::Line;
use super::shape::{Role, Shape, wording};
use super::split::Dialect;
use crate::cell::{Class, number};
use crate::column::Column;
use crate::error::{Error, Result, list, quote};
use crate::limits;
use crate::options::{Decimal, Delimiter, Lines, Options};

/// Where a table is, and what it holds.
#[derive(Debug)]
pub(super) struct Layout {
    pub shape: Shape,
    pub columns: Vec<Column>,
    /// How many cells a row can have, unless a delimiter has split one of its numbers.
    pub room: usize,
    /// The line of its names, or else of its first row.
    pub top: u64,
    /// Its first row.
    pub start: Place,
    /// The offset from which nothing is a row.
    pub end: u64,
    /// Lines of values just above it that are not its rows.
    pub strays: Vec<u64>,
    /// How much like a table it is: about its rows in the sample.
    pub weight: f64,
}

/// The likeliest table in `sample`, if anything in it is a value.
pub(super) fn find<'a>(sample: &'a Chunk, options: &Options) -> Result<Option<Candidate<'a>>> {
    let read = |delimiter| Candidate::new(sample, Dialect::new(delimiter));
    if let Some(delimiter) = options.delimiter {
        return Ok(read(delimiter).map(|table| table.with_joined_times(sample)));
    }
    let holds = |byte| memchr::memchr(byte, sample.text()).is_some();
    // In order of preference. Tabs are always tried, as a single column needs no delimiter.
    let delimiters = b"\t;,| "
        .iter()
        .filter(|&&byte| byte == b'\t' || holds(byte) || byte == b' ' && holds(b'\t'));
    refuse_quoted_lines(sample, options)?;
    let mut tables: Vec<_> = delimiters.filter_map(|&byte| read(Delimiter(byte))).collect();
    let scores: Vec<_> = tables
        .iter()
        .map(|table| (table.digits(), table.shape.cells > 1, table.header.exists()))
        .collect();
    let Some(mut best) = (0..tables.len()).rev().max_by_key(|&index| scores[index]) else {
        return Ok(None);
    };
    // Lines such as `20,5` are two columns or one.
    let pairs = tables.iter().position(|table| {
        table.shape.dialect.delimiter == Delimiter::COMMA && table.shape.cells == 2
    });
    let single = tables.iter().position(|table| {
        table.shape.cells == 1 && table.rows().any(|row| row.record.cells[0].contains(&b','))
    });
    if let (Some(pairs), Some(single)) = (pairs, single)
        && scores[single].0 >= scores[best].0
        && (best == pairs || tables[best].shape.cells == 1)
    {
        best =
            if is_one_column(&tables[pairs], &tables[single], options)? { single } else { pairs };
    }
    Ok(Some(tables.swap_remove(best).with_joined_times(sample)))
}

/// A spreadsheet that expects semicolons saves each line of a file with commas as one quoted cell.
fn refuse_quoted_lines(sample: &Chunk, options: &Options) -> Result<()> {
    let is_quoted = |line: &[u8]| match line {
        [b'"', inner @ .., b'"'] => inner.contains(&b',') && !inner.contains(&b'"'),
        _ => false,
    };
    let mut lines = sample.text().split(|b| b"\r\n".contains(b)).filter(|line| !line.is_empty());
    let Some(first) = lines.next().filter(|line| options.decimal.is_none() && is_quoted(line))
    else {
        return Ok(());
    };
    // Without a header, `"1,5"` is how one column of decimal commas is saved.
    if number::is_number(&first[1..first.len() - 1]) || !lines.take(32).all(is_quoted) {
        return Ok(());
    }
    Err(Error::ambiguous(format!(
        "each line, such as {}, is one quoted cell; remove the quotes, or if there is one column give",
        quote(first)
    )).offer("decimal", &[""]))
}

fn is_one_column(pairs: &Candidate, single: &Candidate, options: &Options) -> Result<bool> {
    let cell = |row: &Line, column: usize| {
        row.record.cells.get(column).map_or(Vec::new(), |cell| cell.to_vec())
    };
    let has_leading_zero =
        pairs.rows().any(|row| matches!(cell(row, 1)[..], [b'0', b'0'..=b'9', ..]));
    if pairs.header.exists() {
        return Ok(options.decimal == Some(Decimal::Comma) && has_leading_zero);
    }
    if options.decimal == Some(Decimal::Comma) || has_leading_zero || !single.header.exists() {
        return Ok(options.decimal == Some(Decimal::Comma) || has_leading_zero);
    }
    // One name, or a title, stands over them. A first half that ascends may well be x.
    let firsts: Vec<_> =
        pairs.rows().map(|row| number::parse(&cell(row, 0), Decimal::Point)).collect();
    if !firsts.is_sorted_by(|a, b| a < b) {
        return Ok(true);
    }
    let first = &pairs.lines[pairs.extent.start];
    Err(Error::ambiguous(format!(
        "{} may be two cells or one number; say which with",
        quote(first.record.text)
    ))
    .offer("delimiter", &["comma"])
    .offer("decimal", &["comma"])
    .at(first.place.line))
}

impl Candidate<'_> {
    /// Whether enough rows are in sight, up to the sample's end, that more would change nothing.
    pub fn is_established(&self) -> bool {
        let last = self.runs.last().filter(|run| run.rows.last() == Some(&(self.lines.len() - 1)));
        self.weight >= 32.0 || last.is_some_and(|run| run.rows.len() >= 256)
    }

    /// The tables in the sample, each from its header to its last row, if there are several.
    fn tables(&self) -> Option<Vec<(u64, u64)>> {
        let own_rows = self.rows().count();
        let is_row = |index: &usize| {
            self.role(*index) == Role::Row
                && self.is_full(*index)
                && self.lines[*index].classes.contains(&Class::Value)
                && !self.lines[*index]
                    .classes
                    .iter()
                    .zip(&self.shape.holds_values)
                    .any(|(&class, &holds)| holds && class == Class::Text)
        };
        let mut tables = Vec::new();
        let mut note = |rows: &[usize]| {
            if let [first, .., last] | [first @ last] = *rows {
                let top = first - self.header_above(first).depth;
                tables.push((self.lines[top].place.line, self.lines[last].place.line));
            }
        };
        note(
            &self.extent.clone().filter(|&index| self.role(index) == Role::Row).collect::<Vec<_>>(),
        );
        for run in &self.runs {
            let outside: Vec<_> =
                run.rows.iter().copied().filter(|index| !self.extent.contains(index)).collect();
            let weight = run.weight * outside.len() as f64 / run.rows.len() as f64;
            let is_alike =
                self.shape.cells > 1 && outside.iter().filter(|index| is_row(index)).count() >= 2;
            let is_substantial = weight >= 3.0 && (run.labels == 0 || outside.len() >= own_rows);
            // Settings and summaries also come as a label and values, but under no header of their own.
            let is_table = match (run.labels, outside.first()) {
                (_, None) => false,
                (0, _) => {
                    is_alike
                        || is_substantial
                        || self.shape.cells == 1
                            && outside.iter().filter(|index| is_row(index)).count() >= 3
                }
                (_, Some(&first)) => {
                    is_substantial
                        || is_alike && self.shape.anchor > 0 && self.header_above(first).exists()
                }
            };
            if is_table {
                note(&outside);
            }
        }
        tables.sort_unstable();
        (tables.len() > 1).then_some(tables)
    }

    /// `is_whole` says that the sample holds all there is to read.
    pub fn into_layout(mut self, is_whole: bool, options: &Options) -> Result<Layout> {
        let is_one_table = options.lines.is_some_and(Lines::is_closed);
        if let Some(tables) = self.tables() {
            if !is_one_table {
                let mut ranges: Vec<_> =
                    tables.iter().map(|(first, last)| format!("{first}:{last}")).collect();
                if let Some((first, _)) = tables.last().filter(|(_, last)| {
                    !is_whole && self.lines.last().is_some_and(|line| line.place.line == *last)
                }) {
                    ranges[tables.len() - 1] = format!("{first}:");
                }
                return Err(several_tables(ranges));
            }
            self.extent = (0..=self.extent.start)
                .find(|&index| self.role(index) == Role::Row && self.is_full(index))
                .unwrap_or(self.extent.start)..self.lines.len();
            self.header = self.header_above(self.extent.start);
        }
        let start = self.lines[self.extent.start].place;
        // The table is as wide as its header, or as a tenth of its rows.
        let mut lengths: Vec<_> = self.rows().map(|line| line.record.cells.len()).collect();
        lengths.sort_unstable_by(|a, b| b.cmp(a));
        let common = lengths.get((lengths.len() / 10).max(1)).copied().unwrap_or(0);
        let width = self.shape.cells.max(self.header.width()).max(common);
        if width > limits::COLUMNS {
            return Err(Error::too_wide().at(start.line));
        }
        let columns = (0..width).map(|index| self.header.column(index)).collect();
        let trusts_header =
            self.shape.dialect.delimiter == Delimiter::COMMA && options.delimiter.is_none();
        Ok(Layout {
            room: self.header.cells().filter(|_| trusts_header).unwrap_or(width),
            columns,
            top: self.lines[self.extent.start - self.header.depth].place.line,
            start,
            end: self
                .lines
                .get(self.extent.end)
                .filter(|line| {
                    is_whole
                        && !is_one_table
                        && !self.shape.headings.contains(&wording(line.record.text))
                })
                .map_or(u64::MAX, |line| line.place.offset),
            strays: self.strays,
            weight: self.weight,
            shape: self.shape,
        })
    }
}

pub(super) fn several_tables(ranges: Vec<String>) -> Error {
    let first = ranges[0].clone();
    Error::ambiguous(format!(
        "the file holds several tables, at lines {}; give the first and last line of one, or of several to read them as one, as with",
        list(ranges.into_iter())
    )).offer("lines", &[&first])
}
