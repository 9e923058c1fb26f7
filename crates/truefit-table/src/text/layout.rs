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

use std::ops::Range;

use super::chunks::{Chunk, Place};
use super::header::Header;
use super::runs::{Line, Run, lines, runs};
use super::shape::{Role, Shape, wording};
use super::split::Dialect;
use crate::cell::{Class, number};
use crate::column::{Column, Kind};
use crate::error::{Error, Result, list, quote};
use crate::limits;
use crate::options::{Decimal, Delimiter, Options};

/// Where a table is, and what it holds.
#[derive(Debug)]
pub(super) struct Layout {
    pub shape: Shape,
    pub columns: Vec<Column>,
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

/// The table, supposing one delimiter.
pub(super) struct Candidate<'a> {
    lines: Vec<Line<'a>>,
    runs: Vec<Run>,
    weight: f64,
    shape: Shape,
    header: Header,
    /// Indices of the lines from its first row to the next heading.
    extent: Range<usize>,
    strays: Vec<u64>,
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
    let mut tables: Vec<_> = delimiters
        .filter_map(|&byte| read(Delimiter(byte)))
        .collect();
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
        best = if is_one_column(&tables[pairs], &tables[single], options)? {
            single
        } else {
            pairs
        };
    }
    Ok(Some(tables.swap_remove(best).with_joined_times(sample)))
}

fn is_one_column(pairs: &Candidate, single: &Candidate, options: &Options) -> Result<bool> {
    let cell = |row: &Line, column: usize| {
        row.record
            .cells
            .get(column)
            .map_or(Vec::new(), |cell| cell.to_vec())
    };
    let has_leading_zero = pairs
        .rows()
        .any(|row| matches!(cell(row, 1)[..], [b'0', b'0'..=b'9', ..]));
    if pairs.header.exists() {
        return Ok(options.decimal == Some(Decimal::Comma) && has_leading_zero);
    }
    if options.decimal == Some(Decimal::Comma) || has_leading_zero || !single.header.exists() {
        return Ok(options.decimal == Some(Decimal::Comma) || has_leading_zero);
    }
    // One name, or a title, stands over them. A first half that ascends may well be x.
    let firsts: Vec<_> = pairs
        .rows()
        .map(|row| number::parse(&cell(row, 0), Decimal::Point))
        .collect();
    if !firsts.is_sorted_by(|a, b| a < b) {
        return Ok(true);
    }
    let first = &pairs.lines[pairs.extent.start];
    Err(Error::ambiguous(format!(
        "{} may be two cells or one number; say which with --delimiter comma or --decimal comma",
        quote(first.record.text)
    ))
    .at(first.place.line))
}

impl<'a> Candidate<'a> {
    fn new(sample: &'a Chunk, dialect: Dialect) -> Option<Self> {
        let mut lines = lines(sample, dialect);
        let weightiest = |measures| {
            let runs = runs(&lines, measures);
            let seed = runs
                .iter()
                .max_by(|a, b| a.weight.total_cmp(&b.weight))
                .cloned()
                .unwrap_or_default();
            (runs, seed, measures)
        };
        let (bare, with_units) = (weightiest(false), weightiest(true));
        let (runs, seed, measures) = if with_units.1.rows.len() > 2 * bare.1.rows.len() {
            with_units
        } else {
            bare
        };
        let first = *seed.rows.first()?;
        let shape = seed.shape(&lines, dialect, measures);
        lines
            .iter_mut()
            .skip(first)
            .for_each(|line| shape.restore_gaps(&mut line.record));
        let mut table = Self {
            extent: first..lines.len(),
            lines,
            runs,
            weight: seed.weight,
            shape,
            header: Header::default(),
            strays: Vec::new(),
        };
        table.extend_upward();
        table.settle_top();
        let start = table.extent.start;
        // The line of names, or else the title, would introduce a second table too.
        let introduction = &table.lines[start.saturating_sub(table.header.depth.max(1))..start];
        table.shape.headings = introduction
            .iter()
            .take(1)
            .map(|line| wording(line.record.text))
            .filter(|wording| !wording.is_empty())
            .collect();
        table.shape.is_rigid = !table.header.exists();
        table.extent.end = (start + 1..table.lines.len())
            .find(|&index| table.role(index) == Role::Heading)
            .unwrap_or(table.lines.len());
        Some(table)
    }

    /// Reads `2024-01-01 12:00` as one cell, if the header has one name for it.
    fn with_joined_times(self, sample: &'a Chunk) -> Self {
        if !self.shape.dialect.is_spaces()
            || !self.rows().any(|row| row.record.text.contains(&b':'))
        {
            return self;
        }
        let names_all = |table: &Self| {
            table.header.exists()
                && (0..table.shape.cells).all(|index| table.header.column(index).name.is_some())
        };
        let joined = Self::new(
            sample,
            Dialect {
                joins_times: true,
                ..self.shape.dialect
            },
        );
        joined
            .filter(|joined| {
                joined.shape.cells < self.shape.cells && names_all(joined) && !names_all(&self)
            })
            .unwrap_or(self)
    }

    fn role(&self, index: usize) -> Role {
        self.shape
            .role(&self.lines[index].record, self.lines[index].after_blank)
    }

    fn is_full(&self, index: usize) -> bool {
        self.lines[index].record.cells.len() == self.shape.cells
    }

    fn rows(&self) -> impl Iterator<Item = &Line<'a>> {
        self.extent
            .clone()
            .filter(|&index| self.role(index) == Role::Row)
            .map(|index| &self.lines[index])
    }

    fn header_above(&self, index: usize) -> Header {
        Header::read(
            &self.shape,
            self.lines[..index].iter().rev().map(|line| &line.record),
        )
    }

    /// Takes in the blocks of rows above, across comments, blank lines and a few remarks.
    fn extend_upward(&mut self) {
        let (mut top, mut remarks) = (self.extent.start, 0);
        while top > 0 && remarks <= 8 {
            match self.role(top - 1) {
                Role::Heading => break,
                Role::Row => {
                    let end = top;
                    top -= 1;
                    while top > 0 && !self.lines[top].after_blank && self.role(top - 1) == Role::Row
                    {
                        top -= 1;
                    }
                    let full = (top..end).filter(|&index| self.is_full(index)).count();
                    let adjoins = remarks == 0
                        && (full > 0 || end - top == 1 || !self.lines[end].after_blank);
                    if adjoins
                        || full >= 2
                        || full == 1 && self.shape.cells > 1 && self.header_above(top).exists()
                    {
                        (self.extent.start, remarks) = (top, 0);
                        self.strays.clear();
                    } else {
                        remarks += 1;
                        if full == 1 && self.shape.cells > 1 {
                            self.strays.push(self.lines[top].place.line);
                        }
                    }
                    continue;
                }
                Role::Comment => {}
                Role::Labelled if self.shape.cells > 2 => {}
                _ => remarks += 1,
            }
            top -= 1;
        }
    }

    /// Decides whether the lines at the very top are rows, names or neither, and reads the header.
    fn settle_top(&mut self) {
        let mut start = self.extent.start;
        let labelled = (0..start)
            .rev()
            .take_while(|&index| self.role(index) == Role::Labelled)
            .count();
        if labelled > 0 && self.shape.cells > 2 && self.header_above(start - labelled).depth == 1 {
            start -= labelled;
        }
        self.header = self.header_above(start);
        if !self.header.exists() && start + 1 < self.lines.len() {
            // Names may be numbers too, as in `,10,20,30`.
            let class =
                |index: usize, column: usize| self.lines[index].classes.get(column).copied();
            let lacks_corner = self.lines[start].record.cells[0].is_empty()
                && self.shape.cells > 2
                && class(start + 1, 0) != Some(Class::Missing);
            let has_names = (0..self.shape.cells).any(|column| {
                class(start, column) == Some(Class::Text)
                    && self.shape.holds_values.get(column) == Some(&true)
            });
            if lacks_corner || has_names {
                start += 1;
                self.header = self.header_above(start);
            }
        }
        if self.header.depth != 1 {
            // A line such as `2048 2`, above longer rows, gives the table's size.
            let odd = (start..self.lines.len())
                .take_while(|&index| self.lines[index].classes.len() != self.shape.cells)
                .count();
            if odd == 1 && !self.header.exists() && self.lines.len() > start + 2 {
                self.strays.push(self.lines[start].place.line);
                start += 1;
                self.header = self.header_above(start);
            }
        }
        self.extent.start = start;
    }

    /// The digits that its rows account for: those in values, and in words such as `A1`.
    fn digits(&self) -> usize {
        let rows = self.lines[self.extent.start..]
            .iter()
            .filter(|line| line.classes.len() == self.shape.cells);
        let rows = rows.filter(|line| {
            matches!(
                line.classes.get(self.shape.anchor),
                Some(Class::Value | Class::Measure)
            )
        });
        let cells = rows.flat_map(|line| line.record.cells.iter().zip(&line.classes));
        let is_word = |cell: &[u8]| {
            cell.first()
                .is_some_and(|b| b.is_ascii_alphabetic() || !b.is_ascii())
                && !cell.iter().any(|b| b"\t;".contains(b))
        };
        let whole = cells.filter(|(cell, class)| **class != Class::Text || is_word(cell));
        whole
            .map(|(cell, _)| cell.iter().filter(|b| b.is_ascii_digit()).count())
            .sum()
    }

    /// Whether enough rows are in sight, up to the sample's end, that more would change nothing.
    pub fn is_established(&self) -> bool {
        let last = self
            .runs
            .last()
            .filter(|run| run.rows.last() == Some(&(self.lines.len() - 1)));
        self.weight >= 32.0 || last.is_some_and(|run| run.rows.len() >= 256)
    }

    /// The tables in the sample, each from its header to its last row, if there are several.
    fn tables(&self) -> Option<Vec<(u64, u64)>> {
        let own_rows = self.rows().count();
        let is_row = |index: &usize| {
            self.role(*index) == Role::Row
                && self.is_full(*index)
                && self.lines[*index].classes.contains(&Class::Value)
        };
        let mut tables = Vec::new();
        let mut note = |rows: &[usize]| {
            if let [first, .., last] | [first @ last] = *rows {
                let top = first - self.header_above(first).depth;
                tables.push((self.lines[top].place.line, self.lines[last].place.line));
            }
        };
        note(
            &self
                .extent
                .clone()
                .filter(|&index| self.role(index) == Role::Row)
                .collect::<Vec<_>>(),
        );
        for run in &self.runs {
            let outside: Vec<_> = run
                .rows
                .iter()
                .copied()
                .filter(|index| !self.extent.contains(index))
                .collect();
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
    pub fn into_layout(mut self, is_whole: bool, is_one_table: bool) -> Result<Layout> {
        if let Some(tables) = self.tables() {
            if !is_one_table {
                let mut ranges: Vec<_> = tables
                    .iter()
                    .map(|(first, last)| format!("{first}:{last}"))
                    .collect();
                if let Some((first, _)) = tables.last().filter(|(_, last)| {
                    !is_whole
                        && self
                            .lines
                            .last()
                            .is_some_and(|line| line.place.line == *last)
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
        let rows: Vec<_> = self.rows().map(|line| &line.record.cells).collect();
        let start = self.lines[self.extent.start].place;
        // The table is as wide as its header, or as a tenth of its rows.
        let mut lengths: Vec<_> = rows.iter().map(|cells| cells.len()).collect();
        lengths.sort_unstable_by(|a, b| b.cmp(a));
        let common = lengths
            .get((lengths.len() / 10).max(1))
            .copied()
            .unwrap_or(0);
        let width = self.shape.cells.max(self.header.width()).max(common);
        if width > limits::COLUMNS {
            return Err(Error::limit(format!(
                "the table has more than the limit of {} columns",
                limits::COLUMNS
            ))
            .at(start.line));
        }
        let mut cells = vec![Vec::new(); width];
        for row in &rows {
            cells
                .iter_mut()
                .zip(row.iter())
                .for_each(|(column, cell)| column.push(*cell));
        }
        let mut columns: Vec<_> = (0..width).map(|index| self.header.column(index)).collect();
        columns.iter_mut().zip(&cells).for_each(|(column, cells)| {
            column.observe(
                cells,
                self.header.exists() && !self.shape.dialect.is_spaces(),
            )
        });
        // Trailing delimiters make no columns, unless later rows may yet fill them.
        while is_whole
            && columns.len() > 1
            && columns
                .last()
                .is_some_and(|column| column.name.is_none() && column.kind() == Kind::Empty)
        {
            columns.pop();
        }
        Ok(Layout {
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
        "the file holds several tables, at lines {}; choose one with --lines FIRST:LAST, such as --lines {first}",
        list(ranges.into_iter())
    ))
}
