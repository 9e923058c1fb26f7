//! The table that a sample would hold, supposing one delimiter: its rows and its header.

use std::ops::Range;

use super::chunks::Chunk;
use super::header::Header;
use super::runs::{Line, Run, lines, runs};
use super::shape::{Role, Shape, wording};
use super::split::Dialect;
use crate::cell::{Class, number};
use crate::options::Decimal;

/// The table, supposing one delimiter.
pub(super) struct Candidate<'a> {
    pub lines: Vec<Line<'a>>,
    pub runs: Vec<Run>,
    pub weight: f64,
    pub shape: Shape,
    pub header: Header,
    /// Indices of the lines from its first row to the next heading.
    pub extent: Range<usize>,
    pub strays: Vec<u64>,
}

impl<'a> Candidate<'a> {
    pub fn new(sample: &'a Chunk, dialect: Dialect) -> Option<Self> {
        let mut lines = lines(sample, dialect, false);
        // Every row may start as a comment does, with a label such as `#12`.
        if !dialect.is_spaces() && lines.iter().all(|line| !line.classes.contains(&Class::Value)) {
            lines = self::lines(sample, dialect, true);
        }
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
        let (runs, seed, measures) =
            if with_units.1.rows.len() > 2 * bare.1.rows.len() { with_units } else { bare };
        let first = *seed.rows.first()?;
        let shape = seed.shape(&lines, dialect, measures);
        lines.iter_mut().skip(first).for_each(|line| shape.restore_gaps(&mut line.record));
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
    pub fn with_joined_times(self, sample: &'a Chunk) -> Self {
        if !self.shape.dialect.is_spaces()
            || !self.rows().any(|row| row.record.text.contains(&b':'))
        {
            return self;
        }
        let names_all = |table: &Self| {
            table.header.exists()
                && (0..table.shape.cells).all(|index| table.header.column(index).name.is_some())
        };
        let joined = Self::new(sample, Dialect { joins_times: true, ..self.shape.dialect });
        joined
            .filter(|joined| {
                joined.shape.cells < self.shape.cells && names_all(joined) && !names_all(&self)
            })
            .unwrap_or(self)
    }

    pub fn role(&self, index: usize) -> Role {
        self.shape.role(&self.lines[index].record, self.lines[index].after_blank)
    }

    pub fn is_full(&self, index: usize) -> bool {
        self.lines[index].record.cells.len() == self.shape.cells
    }

    pub fn rows(&self) -> impl Iterator<Item = &Line<'a>> {
        self.extent
            .clone()
            .filter(|&index| self.role(index) == Role::Row)
            .map(|index| &self.lines[index])
    }

    pub fn header_above(&self, index: usize) -> Header {
        Header::read(&self.shape, self.lines[..index].iter().rev().map(|line| &line.record))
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
        let labelled =
            (0..start).rev().take_while(|&index| self.role(index) == Role::Labelled).count();
        if labelled > 0 && self.shape.cells > 1 && self.header_above(start - labelled).depth == 1 {
            start -= labelled;
        }
        let first_values = (start..self.lines.len())
            .find(|&index| self.lines[index].classes.len() >= self.shape.cells);
        if let Some(index) = first_values.filter(|&index| self.is_row_of_years(index)) {
            start = index + 1;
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

    /// Whether a line is a header such as `Country,2019,2020`, over values that are not years.
    fn is_row_of_years(&self, index: usize) -> bool {
        let years = |line: &Line| {
            let values = line
                .record
                .cells
                .iter()
                .zip(&line.classes)
                .filter(|(_, class)| **class == Class::Value);
            let year = |cell: &[u8]| {
                number::parse(cell, Decimal::Point)
                    .filter(|year| cell.len() == 4 && (1700.0..2200.0).contains(year))
            };
            values.map(|(cell, _)| year(cell)).collect::<Vec<_>>()
        };
        let (names, below) = (years(&self.lines[index]), self.lines.get(index + 1).map(years));
        self.shape.anchor > 0
            && names.len() >= 2
            && names[0].is_some()
            && names.is_sorted_by(|a, b| a < b)
            && below.is_some_and(|below| below.iter().all(Option::is_none))
    }

    /// The digits that its rows account for: those in values, and in words such as `A1`.
    pub fn digits(&self) -> usize {
        let rows = self.lines[self.extent.start..]
            .iter()
            .filter(|line| line.classes.len() == self.shape.cells);
        let rows = rows.filter(|line| {
            matches!(line.classes.get(self.shape.anchor), Some(Class::Value | Class::Measure))
        });
        // Spaces have only cut up a row whose real delimiter is left inside a cell of digits.
        let is_uncut = |(cell, class): (&&[u8], &Class)| {
            *class == Class::Text
                && cell.first().is_some_and(u8::is_ascii_digit)
                && cell.iter().any(|b| b",;".contains(b))
        };
        let rows = rows.filter(|line| {
            !self.shape.dialect.is_spaces()
                || !line.record.cells.iter().zip(&line.classes).any(is_uncut)
        });
        let cells = rows.flat_map(|line| line.record.cells.iter().zip(&line.classes));
        let is_word = |cell: &[u8]| {
            cell.first().is_some_and(|b| b.is_ascii_alphabetic() || !b.is_ascii())
                && !cell.iter().any(|b| b"\t;".contains(b))
        };
        let whole = cells.filter(|(cell, class)| **class != Class::Text || is_word(cell));
        whole.map(|(cell, _)| cell.iter().filter(|b| b.is_ascii_digit()).count()).sum()
    }
}
