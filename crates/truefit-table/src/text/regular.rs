//! The fast path: reads the used cells of regular rows in place, without splitting their lines.
//!
//! It gives up on any row with something to report or to judge, which the general path then reads.

use super::shape::Shape;
use super::split::{Dialect, past_line_end};
use crate::batch::Batch;
use crate::cell::Class;
use crate::cell::decimal::{self, splat};
use crate::field::{Cell, Field, Fields, NO_MARK, Slot};
use crate::options::Delimiter;

#[derive(Debug, Clone, Copy)]
enum Action<'a> {
    /// A number with this decimal mark, for this column of the batch.
    Number(u8, usize, &'a Field<'a>),
    Other(&'a Field<'a>),
    /// An unused cell whose value shows that the line is a row.
    Anchor,
}

/// What to do along a row.
#[derive(Debug)]
pub(super) struct Plan<'a> {
    shape: &'a Shape,
    fields: &'a Fields<'a>,
    /// How many cells to pass over, then what to do with the next.
    steps: Vec<(usize, Action<'a>)>,
    /// How many columns follow the last step's.
    rest: usize,
}

impl<'a> Plan<'a> {
    /// There is no plan that reads a cell twice, or the parts of a date out of their order.
    pub fn new(shape: &'a Shape, width: usize, fields: &'a Fields<'a>) -> Option<Self> {
        let dates = fields.all.iter().filter(|it| !matches!(it.slot, Slot::Number(_) | Slot::Key));
        dates.is_sorted_by_key(|field| field.column.index).then_some(())?;
        let action = |field: &'a Field| match (field.slot, fields.plain_mark(field)) {
            (Slot::Number(slot), Some(mark)) => Action::Number(mark, slot, field),
            _ => Action::Other(field),
        };
        let mut steps: Vec<_> =
            fields.all.iter().map(|field| (field.column.index, action(field))).collect();
        if steps.iter().all(|&(column, action)| {
            column != shape.anchor || matches!(action, Action::Other(Field { slot: Slot::Key, .. }))
        }) {
            steps.push((shape.anchor, Action::Anchor));
        }
        steps.sort_by_key(|&(column, _)| column);
        let mut next = 0;
        for (column, _) in &mut steps {
            (*column, next) = (column.checked_sub(next)?, *column + 1);
        }
        let width = if shape.dialect.is_spaces() { shape.cells } else { width };
        let rest = width.checked_sub(next).filter(|_| !shape.dialect.joins_times)?;
        Some(Self { shape, fields, steps, rest })
    }

    /// Reads rows of the padded `text` from `at` until `end` or an irregular one; says where it stopped.
    pub fn read(
        &self,
        text: &[u8],
        at: usize,
        end: usize,
        line: &mut u64,
        batch: &mut Batch,
    ) -> usize {
        if self.shape.dialect.is_spaces() {
            self.rows::<true>(text, at, end, line, batch)
        } else {
            self.rows::<false>(text, at, end, line, batch)
        }
    }

    fn rows<const SPACES: bool>(
        &self,
        text: &[u8],
        mut at: usize,
        end: usize,
        line: &mut u64,
        batch: &mut Batch,
    ) -> usize {
        while at < end {
            let Some(next) = self.row::<SPACES>(text, at, batch) else {
                batch.abandon_row();
                break;
            };
            batch.lines.push(*line);
            *line += 1;
            at = next;
        }
        at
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
        if self.shape.anchor > 0
            && matches!(text[dialect.skip_padding(text, at)], b'#' | b'/' | b'%' | b'!')
        {
            return None;
        }
        // Whether a delimiter, and so another cell, follows the last cell read.
        let mut goes_on = true;
        for &(skip, action) in &self.steps {
            if !goes_on {
                return None;
            }
            if skip > 0 {
                let passed;
                (at, passed) = pass::<SPACES>(dialect, text, at, skip)?;
                if passed < skip {
                    return None;
                }
            }
            let plain = match action {
                Action::Number(mark, slot, _) => {
                    number::<SPACES>(dialect, text, at, mark).map(|(value, end)| {
                        batch.numbers[slot].push(value);
                        end
                    })
                }
                _ => None,
            };
            at = match plain {
                Some(end) => end,
                None => self.cell::<SPACES>(text, at, action, batch)?,
            };
            goes_on = if SPACES { !is_line_end(text[at]) } else { text[at] == delimiter };
            at += usize::from(goes_on && !SPACES);
        }
        let mut rest = 0;
        if goes_on {
            (at, rest) = pass::<SPACES>(dialect, text, at, usize::MAX)?;
            rest += 1;
        }
        let is_regular = if SPACES {
            rest == self.rest
        } else {
            rest <= self.rest
                || dialect.delimiter != Delimiter::COMMA
                || rest == self.rest + 1 && text[at - 1] == delimiter
        };
        is_regular.then(|| if text[at] == b'\n' { at + 1 } else { past_line_end(text, at) })
    }

    /// Reads a cell that is no plain number, and says where it ends.
    #[inline(never)]
    fn cell<const SPACES: bool>(
        &self,
        text: &[u8],
        at: usize,
        action: Action,
        batch: &mut Batch,
    ) -> Option<usize> {
        let dialect = self.shape.dialect;
        let at = dialect.skip_padding(text, at);
        let (cell, end) = dialect.cell(text, at);
        if text[at] == b'"' && text[at..end].iter().any(|&b| is_line_end(b)) {
            return None;
        }
        match action {
            Action::Number(.., field) | Action::Other(field) => {
                let skip = self.fields.read(field, &Cell::Text(cell.into()), batch).ok()?;
                (skip.is_none() && batch.mends.is_empty()).then_some(())?
            }
            // Digits at both ends are enough, and far quicker to see.
            Action::Anchor
                if matches!(cell, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
                    && cell.last()?.is_ascii_digit() => {}
            Action::Anchor => (self.shape.class(cell) == Class::Value).then_some(())?,
        }
        Some(dialect.skip_padding(text, end))
    }
}

#[inline(always)]
fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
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

/// The top bit of each byte of `word` that equals `byte`.
#[inline(always)]
fn matches(word: u64, byte: u8) -> u64 {
    let difference = word ^ splat(byte);
    !(((difference & splat(0x7f)) + splat(0x7f)) | difference) & splat(0x80)
}

/// Passes `count` delimiters, or as many as the line has; says where it stopped and after how many.
#[inline]
fn pass<const SPACES: bool>(
    dialect: Dialect,
    text: &[u8],
    mut at: usize,
    count: usize,
) -> Option<(usize, usize)> {
    let mut passed = 0;
    if SPACES {
        at = dialect.skip_padding(text, at);
        while passed < count {
            let (cell, end) = dialect.cell(text, at);
            if text[at] == b'"' && text[at..end].iter().any(|&b| is_line_end(b))
                || cell.eq_ignore_ascii_case(b"pm")
                || cell.eq_ignore_ascii_case(b"am")
            {
                return None;
            }
            at = dialect.skip_padding(text, end);
            if is_line_end(text[at]) {
                break;
            }
            passed += 1;
        }
        return Some((at, passed));
    }
    let start = at;
    loop {
        let word = u64::from_le_bytes(*text[at..].first_chunk()?);
        let stops = matches(word, b'\n') | matches(word, b'\r') | matches(word, b'"');
        let mut delimiters = matches(word, dialect.delimiter.0) & stops.wrapping_sub(1) & !stops;
        let found = ((delimiters >> 7).wrapping_mul(splat(1)) >> 56) as usize;
        if passed + found >= count {
            for _ in passed + 1..count {
                delimiters &= delimiters - 1;
            }
            return Some((at + delimiters.trailing_zeros() as usize / 8 + 1, count));
        }
        passed += found;
        if stops == 0 {
            at += 8;
            continue;
        }
        at += stops.trailing_zeros() as usize / 8;
        if text[at] != b'"' {
            return Some((at, passed));
        }
        // A quoted cell on one line, with no quote inside it.
        let opens = at == start || text[at - 1] == dialect.delimiter.0;
        at += 1 + memchr::memchr3(b'"', b'\n', b'\r', &text[at + 1..])?;
        if !opens
            || text[at] != b'"'
            || text[at + 1] != dialect.delimiter.0 && !is_line_end(text[at + 1])
        {
            return None;
        }
        at += 1;
    }
}
