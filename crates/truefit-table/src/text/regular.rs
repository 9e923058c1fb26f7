//! The fast path: reads the used cells of regular rows in place, without splitting their lines.
//!
//! It gives up on any row with something to report or to judge, which the general path then reads.

use std::ops::Range;

use wide::u8x16;

use super::shape::Shape;
use super::split::{Dialect, past_line_end};
use crate::batch::Batch;
use crate::cell::{Class, decimal};
use crate::field::{Cell, Field, Fields, NO_MARK, Slot};
use crate::options::Delimiter;

/// How many cells to pass over, and then how to read the next.
#[derive(Debug)]
struct Step<'a> {
    skip: usize,
    /// Without one, the cell only shows by its value that the line is a row.
    field: Option<&'a Field<'a>>,
    /// The decimal mark and the slot, if a plain number needs no other check.
    plain: Option<(u8, usize)>,
}

/// What to do along a row.
#[derive(Debug)]
pub(super) struct Plan<'a> {
    shape: &'a Shape,
    fields: &'a Fields<'a>,
    steps: Vec<Step<'a>>,
    /// How many columns follow the last step's.
    rest: usize,
}

impl<'a> Plan<'a> {
    /// There is no plan that reads a cell twice, or the parts of a date out of their order.
    pub fn new(shape: &'a Shape, width: usize, fields: &'a Fields<'a>) -> Option<Self> {
        let dates = fields.all.iter().filter(|it| !matches!(it.slot, Slot::Number(_) | Slot::Key));
        dates.is_sorted_by_key(|field| field.column.index).then_some(())?;
        let mut steps = Vec::from_iter(fields.all.iter().map(|field| {
            let plain = fields.plain_mark(field).zip(field.slot.number());
            Step { skip: field.column.index, field: Some(field), plain }
        }));
        if steps.iter().all(|step| step.skip != shape.anchor) {
            steps.push(Step { skip: shape.anchor, field: None, plain: None });
        }
        steps.sort_by_key(|step| step.skip);
        let mut next = 0;
        for Step { skip, .. } in &mut steps {
            (*skip, next) = (skip.checked_sub(next)?, *skip + 1);
        }
        let width = if shape.dialect.is_spaces() { shape.cells } else { width };
        let rest = width.checked_sub(next).filter(|_| !shape.dialect.joins_times)?;
        Some(Self { shape, fields, steps, rest })
    }

    /// Reads the rows that start `within` the padded `text`, the first of them at `line`, up to an
    /// irregular one. Says where it stopped, and at which line.
    pub fn read<const SPACES: bool>(
        &self,
        text: &[u8],
        mut within: Range<usize>,
        mut line: u64,
        batch: &mut Batch,
    ) -> (usize, u64) {
        while !within.is_empty()
            && let Some(next) = self.row::<SPACES>(text, within.start, batch)
        {
            batch.lines.push(line);
            (within.start, line) = (next, line + 1);
        }
        batch.abandon_row();
        (within.start, line)
    }

    /// Reads the row at `at`, and says where the next starts.
    #[inline(always)]
    fn row<const SPACES: bool>(
        &self,
        text: &[u8],
        mut at: usize,
        batch: &mut Batch,
    ) -> Option<usize> {
        let dialect = self.shape.dialect;
        let delimiter = dialect.delimiter.0;
        if self.shape.anchor > 0 && b"#/%!".contains(&text[dialect.skip_padding(text, at)]) {
            return None;
        }
        // Whether a delimiter, and so another cell, follows the last cell read.
        let mut goes_on = true;
        for step in &self.steps {
            goes_on.then_some(())?;
            if step.skip > 0 {
                at = pass::<SPACES>(dialect, text, at, step.skip).filter(|it| it.1 == step.skip)?.0;
            }
            if let Some((mark, slot)) = step.plain
                && let Some((value, end)) = number::<SPACES>(dialect, text, at, mark)
            {
                batch.numbers[slot].push(value);
                at = end;
            } else {
                at = self.cell(text, at, step.field, batch)?;
            }
            goes_on = if SPACES { !is_line_end(text[at]) } else { text[at] == delimiter };
            at += usize::from(goes_on && !SPACES);
        }
        let mut rest = 0;
        if goes_on {
            (at, rest) =
                pass::<SPACES>(dialect, text, at, usize::MAX).map(|it| (it.0, it.1 + 1))?;
        }
        let is_regular = rest == self.rest
            || !SPACES && (rest < self.rest || dialect.delimiter != Delimiter::COMMA)
            || !SPACES && rest == self.rest + 1 && text[at - 1] == delimiter;
        is_regular.then(|| if text[at] == b'\n' { at + 1 } else { past_line_end(text, at) })
    }

    /// Reads a cell that is no plain number, and says where its padding ends.
    #[inline(never)]
    fn cell(
        &self,
        text: &[u8],
        at: usize,
        field: Option<&Field>,
        batch: &mut Batch,
    ) -> Option<usize> {
        let (cell, end) = cell_on_line(self.shape.dialect, text, at)?;
        // Digits at both ends are enough, and far quicker to see.
        let is_value = || {
            matches!(cell, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
                && cell[cell.len() - 1].is_ascii_digit()
                || self.shape.class(cell) == Class::Value
        };
        let is_unproven =
            field.is_none_or(|it| it.slot == Slot::Key && it.column.index == self.shape.anchor);
        let is_read =
            field.is_none_or(|it| self.fields.read(it, &Cell::Text(cell.into()), batch).is_ok());
        (is_read && batch.mends.is_empty() && (!is_unproven || is_value())).then_some(end)
    }
}

#[inline(always)]
fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The cell after `at` and where its padding ends, unless it runs over several lines.
#[inline(always)]
fn cell_on_line(dialect: Dialect, text: &[u8], at: usize) -> Option<(&[u8], usize)> {
    let at = dialect.skip_padding(text, at);
    let (cell, end) = dialect.cell(text, at);
    let is_broken = text[at] == b'"' && text[at..end].iter().any(|&byte| is_line_end(byte));
    (!is_broken).then(|| (cell, dialect.skip_padding(text, end)))
}

/// A cell that is a plain number, perhaps padded or quoted, and where the padding after it ends.
#[inline(always)]
fn number<const SPACES: bool>(
    dialect: Dialect,
    text: &[u8],
    mut at: usize,
    mut mark: u8,
) -> Option<(f64, usize)> {
    let mut is_quoted = false;
    if text[at] <= b'"' {
        at = dialect.skip_padding(text, at);
        is_quoted = text[at] == b'"';
        at += usize::from(is_quoted);
    }
    if mark == dialect.delimiter.0 && !is_quoted {
        // This comma delimits.
        mark = NO_MARK;
    }
    let (value, length) = decimal::scan(text[at..].first_chunk()?, mark)?;
    at += length;
    if is_quoted {
        at = (text[at] == b'"').then_some(at + 1)?;
    }
    if !SPACES && text[at] == dialect.delimiter.0 || is_line_end(text[at]) {
        return Some((value, at));
    }
    let end = dialect.skip_padding(text, at);
    (if SPACES { end > at } else { text[end] == dialect.delimiter.0 || is_line_end(text[end]) })
        .then_some((value, end))
}

/// Passes `count` delimiters, or as many as the line has; says where it stopped and after how many.
#[inline]
fn pass<const SPACES: bool>(
    dialect: Dialect,
    text: &[u8],
    mut at: usize,
    count: usize,
) -> Option<(usize, usize)> {
    let (start, mut passed) = (at, 0);
    while SPACES && passed < count {
        let is_half_day =
            |cell: &[u8]| cell.eq_ignore_ascii_case(b"am") || cell.eq_ignore_ascii_case(b"pm");
        at = cell_on_line(dialect, text, at).filter(|(cell, _)| !is_half_day(cell))?.1;
        if is_line_end(text[at]) {
            return Some((at, passed));
        }
        passed += 1;
    }
    while passed < count {
        let block = u8x16::from_array(*text[at..].first_chunk()?);
        let find = |byte| block.simd_eq(u8x16::splat(byte)).to_bitmask();
        let stop = (find(b'\n') | find(b'\r') | find(b'"') | 1 << 16).trailing_zeros();
        let mut delimiters = find(dialect.delimiter.0) & ((1 << stop) - 1);
        while delimiters != 0 && passed + 1 < count {
            (delimiters, passed) = (delimiters & (delimiters - 1), passed + 1);
        }
        if delimiters != 0 {
            return Some((at + delimiters.trailing_zeros() as usize + 1, count));
        }
        at += stop as usize;
        if text[at] == b'"' {
            let opens = at == start || text[at - 1] == dialect.delimiter.0;
            at = cell_on_line(dialect, text, at).filter(|_| opens)?.1;
        } else if stop < 16 {
            break;
        }
    }
    Some((at, passed))
}
