//! The table that a sample would hold, supposing one delimiter.
//!
//! Its shape is that of the weightiest run. Any line up to the heading above that run may be its first
//! row, and each is scored: by the lines that the table would then hold, and by the names above it.

use std::ops::Range;

use super::chunks::{Chunk, Line};
use super::header::Header;
use super::runs::{Classed, Run, runs};
use super::shape::{Role, Shape, comment, is_letter, wording};
use super::split::Dialect;
use crate::cell::{Class, classify};

/// The most lines of a sample that are looked at.
const MAX_LINES: usize = 100_000;
/// The most remarks in a row that the table goes on above.
const MAX_REMARKS: usize = 8;

// Empirical scores. Lines that count against the table do so once for each stretch of them.
const SURE_ROW: i32 = 4;
const DOUBTFUL_ROW: i32 = 1;
const ASIDE: i32 = -1;
const SETTING: i32 = -2;
const REMARK: i32 = -5;
const CLEAR_NAMES: i32 = 6;
const DOUBTFUL_NAMES: i32 = 3;

/// The table, supposing one delimiter.
pub(super) struct Candidate<'a> {
    pub lines: Vec<Classed<'a>>,
    pub runs: Vec<Run>,
    pub weight: f64,
    pub shape: Shape,
    pub header: Header,
    /// Indices of the lines from its first row to the next heading.
    pub extent: Range<usize>,
    /// Lines of values above it, under the same heading, that are not its rows.
    pub strays: Vec<u64>,
}

impl<'a> Candidate<'a> {
    pub fn new(sample: &'a Chunk, dialect: Dialect) -> Option<Self> {
        let filled = sample.lines(dialect).filter(|line| !line.record.is_blank()).take(MAX_LINES);
        let mut lines = Vec::from_iter(filled.map(|line| {
            let classes = Vec::from_iter(line.record.cells.iter().map(|cell| classify(cell)));
            (line, classes)
        }));
        // Every row may start as a comment does, with a label such as `#12`.
        let is_comment = |(line, _): &Classed| comment(&line.record).is_some();
        if dialect.is_spaces()
            || lines.iter().any(|it| it.1.contains(&Class::Value) && !is_comment(it))
        {
            lines.iter_mut().filter(|line| is_comment(line)).for_each(|line| line.1.clear());
        }
        let [bare, with_units] = [false, true].map(|measures| {
            let runs = runs(&lines, measures);
            let seed = runs.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).cloned();
            (seed.unwrap_or_default(), runs, measures)
        });
        let (seed, runs, measures) =
            if with_units.0.rows.len() > 2 * bare.0.rows.len() { with_units } else { bare };
        let shape = seed.shape(&lines, dialect, measures);
        let first = seed.rows.iter().copied().find(|&row| lines[row].1.len() >= shape.cells)?;
        lines[first..].iter_mut().for_each(|(line, _)| shape.restore_gaps(&mut line.record));
        let (header, extent, strays) = (Header::default(), first..lines.len(), Vec::new());
        let mut table = Self { lines, runs, weight: seed.weight, shape, header, extent, strays };
        table.settle_start(first);
        let (start, end) = (table.extent.start, table.lines.len());
        // The line of names, or else the title, would introduce a second table too.
        let introduction = start.checked_sub(table.header.depth.max(1));
        let heading = introduction.map(|index| wording(table.line(index).record.text));
        table.shape.heading = heading.filter(|wording| !wording.is_empty());
        table.shape.is_rigid = !table.header.exists();
        table.extent.end =
            (start + 1..end).find(|&it| table.role(it) == Role::Heading).unwrap_or(end);
        Some(table)
    }

    pub fn line(&self, index: usize) -> &Line<'a> {
        &self.lines[index].0
    }

    pub fn role(&self, index: usize) -> Role {
        self.shape.role(&self.line(index).record, self.line(index).after_blank)
    }

    pub fn is_full_row(&self, index: usize) -> bool {
        self.line(index).record.cells.len() == self.shape.cells && self.role(index) == Role::Row
    }

    /// The indices of its rows.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.extent.clone().filter(|&index| self.role(index) == Role::Row)
    }

    pub fn header_above(&self, index: usize) -> Header {
        Header::read(&self.shape, self.lines[..index].iter().rev().map(|(line, _)| &line.record))
    }

    /// Takes the best first row, from the one after `first` up. Of equals, the highest wins.
    fn settle_start(&mut self, first: usize) {
        let (mut best, mut sum, mut stretch) = ((i32::MIN, first), 0, Vec::new());
        let mut top = self.lines.len().min(first + 2);
        while top > 0
            && stretch.iter().filter(|&&gain| gain == REMARK).count() <= MAX_REMARKS
            && let Some(gain) = self.gain(top - 1).or((top > first + 1).then_some(0))
        {
            top -= 1;
            sum += if stretch.contains(&gain) { 0 } else { gain };
            stretch.retain(|&it| gain <= 0 && (it == REMARK || it != gain));
            stretch.extend((gain <= 0).then_some(gain));
            // Below a sure row, no names are good enough to make up for losing it.
            let is_inside = top > 0 && self.gain(top - 1) == Some(SURE_ROW);
            if !is_inside && matches!(self.role(top), Role::Row | Role::Labelled) {
                let names = match self.header_above(top) {
                    header if header.is_clear => CLEAR_NAMES,
                    header if header.exists() => DOUBTFUL_NAMES,
                    // A line such as `2048 2`, above longer rows, gives the table's size.
                    _ => SETTING * i32::from(!self.is_full_row(top)),
                };
                best = if sum + names >= best.0 { (sum + names, top) } else { best };
            }
        }
        (self.extent.start, self.header) = (best.1, self.header_above(best.1));
        let is_stray = |&it: &usize| {
            self.is_full_row(it) && self.shape.cells > 1
                || it + 1 == best.1 && self.role(it) == Role::Row
        };
        let above = top..best.1 - self.header.depth;
        self.strays = above.filter(is_stray).map(|index| self.line(index).place.line).collect();
    }

    /// What a line adds to a table that holds it, unless none can.
    fn gain(&self, index: usize) -> Option<i32> {
        let corner = |index: usize| self.lines.get(index).map(|it| it.0.record.cells[0].is_empty());
        // Names may be numbers too, as in `,10,20,30`.
        let lacks_corner = self.shape.cells > 2 && corner(index) > corner(index + 1);
        let is_sure = || !lacks_corner && self.shape.is_regular(&self.line(index).record.cells);
        // Rows of another length, before a blank line, are another table.
        let ends_block = self.lines.get(index + 1).is_some_and(|(line, _)| line.after_blank);
        let is_odd = |it: usize| self.role(it) == Role::Row && !self.is_full_row(it);
        match self.role(index) {
            Role::Heading => None,
            Role::Row if ends_block && index > 0 && is_odd(index) && is_odd(index - 1) => None,
            Role::Row if self.is_row_of_years(index) => None,
            Role::Row => Some(if is_sure() { SURE_ROW } else { DOUBTFUL_ROW }),
            Role::Comment => Some(ASIDE),
            Role::Labelled if self.shape.cells > 2 => Some(ASIDE),
            Role::Labelled if self.shape.cells == 2 => Some(SETTING),
            _ => Some(REMARK),
        }
    }

    /// Whether a line is a header such as `Country,2019,2020`, over values that are not years.
    fn is_row_of_years(&self, index: usize) -> bool {
        let values = |index: usize| {
            let cells = self.lines.get(index).into_iter().flat_map(|it| &it.0.record.cells);
            cells.filter(|cell| classify(cell) == Class::Value)
        };
        let is_year =
            |cell: &&[u8]| matches!(cell, [b'1', b'7'..=b'9', _, _] | [b'2', b'0' | b'1', _, _]);
        self.shape.anchor > 0
            && values(index).all(is_year)
            && values(index).count() >= 2
            && values(index).is_sorted_by(|a, b| a < b)
            && values(index + 1).map(is_year).max() == Some(false)
    }

    /// The digits that its rows account for: those in values, and in words such as `A1`.
    pub fn digits(&self) -> usize {
        let Shape { cells, anchor, dialect, .. } = self.shape;
        let has = |cell: &[u8], bytes: &[u8]| cell.iter().any(|byte| bytes.contains(byte));
        let digits = |(&cell, &class): (&&[u8], &Class)| match (class, cell.first()) {
            // Spaces have only cut up a row whose real delimiter is left inside a cell of digits.
            (Class::Text, Some(b'0'..=b'9')) if dialect.is_spaces() && has(cell, b",;") => None,
            (Class::Text, first) if !first.is_some_and(is_letter) || has(cell, b"\t;") => Some(0),
            _ => Some(cell.iter().filter(|byte| byte.is_ascii_digit()).count()),
        };
        let rows = self.lines[self.extent.start..].iter().filter(|(_, classes)| {
            classes.len() == cells
                && matches!(classes.get(anchor), Some(Class::Value | Class::Measure))
        });
        rows.filter_map(|(line, it)| {
            line.record.cells.iter().zip(it).map(digits).sum::<Option<usize>>()
        })
        .sum()
    }
}
