//! Some thousands of usable rows, column by column.

use std::borrow::Cow;
use std::ops::Range;

use crate::report::Reason;

/// A batch's x.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Values<'a> {
    /// Finite numbers.
    Numbers(&'a [f64]),
    /// Nanoseconds since the Unix epoch, or for [`Kind::Clock`](crate::Kind::Clock) since the first
    /// row's midnight. A time with no offset is read as UTC.
    Times(&'a [i128]),
}

/// Rows in the file's order, at least one, each with a finite value in every requested column.
#[derive(Debug, Clone, Default)]
pub struct Batch {
    /// x, y and the further numbers. A column that was not requested stays empty.
    pub(crate) numbers: Vec<Vec<f64>>,
    pub(crate) times: Vec<i128>,
    pub(crate) lines: Vec<u64>,
    key_bytes: Vec<u8>,
    /// Where each row's key lies in them.
    pub(crate) keys: Vec<Range<usize>>,
    /// For each skipped row of the table, how many rows of the batch precede it.
    pub(crate) gaps: Vec<usize>,
    pub(crate) has_offsets: bool,
    /// What was changed in the unfinished row, and the text so far of its date.
    pub(crate) mends: Vec<Reason>,
    pub(crate) date: Vec<u8>,
}

/// A key as text. Bytes that are not UTF-8 are escaped, not replaced, so that distinct keys stay distinct.
pub fn key_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string().into(), Cow::from)
}

impl Batch {
    pub(crate) const X: usize = 0;
    pub(crate) const Y: usize = 1;
    pub(crate) const FURTHER: usize = 2;

    /// Each row's line in the file, from 1: a worksheet's or Parquet file's row.
    pub fn lines(&self) -> &[u64] {
        &self.lines
    }

    /// Each row's x, or no numbers if x was not requested.
    pub fn x(&self) -> Values<'_> {
        if self.times.is_empty() {
            Values::Numbers(&self.numbers[Self::X])
        } else {
            Values::Times(&self.times)
        }
    }

    /// Each row's y, or nothing if y was not requested.
    pub fn y(&self) -> &[f64] {
        &self.numbers[Self::Y]
    }

    /// The column that is at `index` in [`Reader::numbers`](crate::Reader::numbers).
    ///
    /// # Panics
    ///
    /// If there is none.
    pub fn numbers(&self, index: usize) -> &[f64] {
        &self.numbers[Self::FURTHER + index]
    }

    /// The key of the batch's row `row`, as written: it may hold control characters.
    /// It is empty if no key was requested.
    pub fn key(&self, row: usize) -> Cow<'_, str> {
        key_text(self.key_bytes(row))
    }

    /// The bytes of that key.
    #[inline]
    pub fn key_bytes(&self, row: usize) -> &[u8] {
        self.keys.get(row).map_or(&[], |key| &self.key_bytes[key.clone()])
    }

    pub(crate) fn new(further: usize) -> Self {
        Self { numbers: vec![Vec::new(); Self::FURTHER + further], ..Self::default() }
    }

    pub(crate) fn push_key(&mut self, key: &[u8]) {
        self.keys.push(self.key_bytes.len()..self.key_bytes.len() + key.len());
        self.key_bytes.extend_from_slice(key);
    }

    /// Drops the cells of a row that was not finished.
    pub(crate) fn abandon_row(&mut self) {
        let rows = self.lines.len();
        self.numbers.iter_mut().for_each(|column| column.truncate(rows));
        self.times.truncate(rows);
        self.mends.clear();
        self.date.clear();
        self.keys.truncate(rows);
        self.key_bytes.truncate(self.keys.last().map_or(0, |key| key.end));
    }

    pub(crate) fn skip_row(&mut self) {
        self.abandon_row();
        self.gaps.push(self.lines.len());
    }

    pub(crate) fn clear(&mut self) {
        self.lines.clear();
        self.gaps.clear();
        self.abandon_row();
    }

    /// Removes the `dropped` rows, which are in order.
    pub(crate) fn remove(&mut self, dropped: &[usize]) {
        fn remove<T>(values: &mut Vec<T>, dropped: &[usize]) {
            let (mut dropped, mut rows) = (dropped.iter().peekable(), 0..);
            values.retain(|_| rows.next().is_some_and(|row| dropped.next_if_eq(&&row).is_none()));
        }
        self.numbers.iter_mut().for_each(|column| remove(column, dropped));
        remove(&mut self.times, dropped);
        remove(&mut self.lines, dropped);
        remove(&mut self.keys, dropped);
    }
}
