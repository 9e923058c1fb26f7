//! Triangular matrices, in any number type.

use dashu_base::Sign;
use smallvec::SmallVec;

use super::{Real, filled};

/// Rows of growing length, stored one after another: row i has `first + i` entries.
#[derive(Clone, Debug)]
pub(crate) struct Staircase<T> {
    first: usize,
    entries: SmallVec<T, 10>,
}

impl<T: Clone> Staircase<T> {
    #[inline(always)]
    pub(crate) fn empty() -> Self {
        Self { first: 0, entries: SmallVec::new() }
    }

    #[inline(always)]
    pub(crate) fn filled(first: usize, rows: usize, value: &T) -> Self {
        Self { first, entries: filled(value, Self::start(first, rows)) }
    }

    #[inline(always)]
    fn start(first: usize, row: usize) -> usize {
        row * first + row * row.wrapping_sub(1) / 2
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[T] {
        &self.entries[Self::start(self.first, row)..][..self.first + row]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.entries[Self::start(self.first, row)..][..self.first + row]
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, row: usize, column: usize, entry: T) {
        self.entries[Self::start(self.first, row) + column] = entry;
    }

    #[inline(always)]
    pub(crate) fn convert<U: Clone>(&self, convert: impl Fn(&T) -> U) -> Staircase<U> {
        let mut entries = match self.entries.first() {
            Some(first) => filled(&convert(first), self.entries.len()),
            None => SmallVec::new(),
        };
        for (converted, entry) in entries.iter_mut().zip(self.entries.iter()) {
            *converted = convert(entry);
        }
        Staircase { first: self.first, entries }
    }
}

impl<T: Real> Staircase<T> {
    /// Adds `Σ weights[i] * row(i)` to `out`.
    #[inline(always)]
    pub(crate) fn combine(&self, weights: &[T], out: &mut [T]) {
        T::add_rows(
            out,
            Sign::Positive,
            weights,
            #[inline(always)]
            |row| self.row(row),
        );
    }

    /// The inverse, with its diagonal, of the unit lower triangle that has these rows below its own.
    #[inline(always)]
    pub(crate) fn unit_inverse(&self, size: usize, one: &T) -> Self {
        let mut inverse = Self::filled(1, size, one);
        for row in 0..size {
            let (above, own) = inverse.entries.split_at_mut(Self::start(1, row));
            own[..row].fill(one.constant(0.0));
            let above = &*above;
            T::add_rows(
                &mut own[..row],
                Sign::Negative,
                self.row(row),
                #[inline(always)]
                |k| &above[Self::start(1, k)..][..=k],
            );
        }
        inverse
    }
}
