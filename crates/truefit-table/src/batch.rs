//! Some thousands of usable rows, column by column.

use std::borrow::Cow;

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
    key_ends: Vec<usize>,
    /// For each skipped row of the table, how many rows of the batch precede it.
    pub(crate) gaps: Vec<usize>,
    pub(crate) has_offsets: bool,
    /// What was changed in the unfinished row, and the text so far of its date.
    pub(crate) mends: Vec<Reason>,
    pub(crate) date: Vec<u8>,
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
        let bytes = self.key_bytes(row);
        // Bytes that are not UTF-8 are escaped, not replaced, so that distinct keys stay distinct.
        str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string().into(), Cow::from)
    }

    /// Empty if no key was requested.
    pub(crate) fn key_bytes(&self, row: usize) -> &[u8] {
        let start = row.checked_sub(1).and_then(|before| self.key_ends.get(before));
        self.key_ends.get(row).map_or(&[], |&end| &self.key_bytes[*start.unwrap_or(&0)..end])
    }

    pub(crate) fn new(further: usize) -> Self {
        Self { numbers: vec![Vec::new(); Self::FURTHER + further], ..Self::default() }
    }

    pub(crate) fn push_key(&mut self, key: &[u8]) {
        self.key_bytes.extend_from_slice(key);
        self.key_ends.push(self.key_bytes.len());
    }

    /// Drops the cells of a row that was not finished.
    pub(crate) fn abandon_row(&mut self) {
        let rows = self.lines.len();
        self.numbers.iter_mut().for_each(|column| column.truncate(rows));
        self.times.truncate(rows);
        self.mends.clear();
        self.date.clear();
        self.key_ends.truncate(rows);
        self.key_bytes.truncate(self.key_ends.last().copied().unwrap_or(0));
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

    /// Appends row `row` of `other`.
    pub(crate) fn copy_row(&mut self, other: &Self, row: usize) {
        for (column, from) in self.numbers.iter_mut().zip(&other.numbers) {
            column.extend(from.get(row));
        }
        self.times.extend(other.times.get(row));
        if !other.key_ends.is_empty() {
            self.push_key(other.key_bytes(row));
        }
        self.lines.push(other.lines[row]);
    }
}
