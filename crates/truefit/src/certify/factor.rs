//! Cholesky's method without square roots, `M = L·D·Lᵀ`, for every number type.
//!
//! The leading rows of the factor are the factor of the leading block, so one factorisation
//! serves every lower degree. Row m of `inv(L)` holds the m-th orthogonal polynomial.

use smallvec::SmallVec;

use crate::numeric::{Real, Terms, filled};

/// Rows of growing length, stored one after another: row i has `first + i` entries.
#[derive(Clone, Debug)]
pub(crate) struct Staircase<T> {
    first: usize,
    entries: SmallVec<T, 10>,
}

impl<T: Clone> Staircase<T> {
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
        for (row, weight) in weights.iter().enumerate() {
            for (out, entry) in out.iter_mut().zip(self.row(row)) {
                *out = out.plus_product(entry, weight);
            }
        }
    }

    /// The inverse, with its diagonal, of the unit lower triangle that has these rows below its own.
    #[inline(always)]
    pub(crate) fn unit_inverse(&self, size: usize, one: &T) -> Self {
        let mut inverse = Self::filled(1, size, one);
        for row in 0..size {
            let lower = self.row(row);
            for column in 0..row {
                let mut entry = one.constant(0.0);
                for (k, multiplier) in (column..row).zip(&lower[column..]) {
                    entry = entry.minus_product(multiplier, &inverse.row(k)[column]);
                }
                inverse.set(row, column, entry);
            }
        }
        inverse
    }
}

/// The factor of a symmetric positive definite matrix.
#[derive(Clone, Debug)]
pub(crate) struct Factor<T> {
    /// L below its diagonal of ones.
    pub(crate) lower: Staircase<T>,
    /// The diagonal of `inv(D)`.
    pub(crate) reciprocals: Terms<T>,
}

impl<T: Real> Factor<T> {
    /// Factors the matrix with `entry(row, column)` on and below its diagonal.
    ///
    /// Gives `None` at a pivot that is not positive, if `T` can tell.
    #[inline(always)]
    pub(crate) fn new(size: usize, entry: impl Fn(usize, usize) -> T) -> Option<Self> {
        if size == 0 {
            return Some(Self {
                lower: Staircase { first: 0, entries: SmallVec::new() },
                reciprocals: Terms::new(),
            });
        }
        let like = entry(0, 0).constant(0.0);
        let mut lower = Staircase::filled(0, size, &like);
        let mut reciprocals: Terms<T> = filled(&like, size);
        // The current row of L·D.
        let mut scaled: Terms<T> = filled(&like, size);
        for row in 0..size {
            let mut pivot = entry(row, row);
            for column in 0..row {
                let mut value = entry(row, column);
                for (earlier, above) in scaled.iter().zip(lower.row(column)) {
                    value = value.minus_product(earlier, above);
                }
                let multiplier = value.times(&reciprocals[column]);
                pivot = pivot.minus_product(&value, &multiplier);
                lower.set(row, column, multiplier);
                scaled[column] = value;
            }
            reciprocals[row] = pivot.pivot_reciprocal()?;
        }
        Some(Self { lower, reciprocals })
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.reciprocals.len()
    }

    /// Replaces `b` by `inv(M)·b`, where M is the leading block of `b`'s size.
    ///
    /// Returns each unknown's share of `bᵀ·inv(M)·b`: what it takes off the residual sum of squares
    /// when it joins the unknowns before it.
    #[inline(always)]
    pub(crate) fn solve(&self, b: &mut [T]) -> Terms<T> {
        for row in 1..b.len() {
            for (column, multiplier) in self.lower.row(row).iter().enumerate() {
                b[row] = b[row].minus_product(multiplier, &b[column]);
            }
        }
        let Some(like) = b.first() else {
            return Terms::new();
        };
        let mut gains: Terms<T> = filled(like, b.len());
        for ((value, gain), reciprocal) in
            b.iter_mut().zip(gains.iter_mut()).zip(self.reciprocals.iter())
        {
            let scaled = value.times(reciprocal);
            *gain = scaled.times(value);
            *value = scaled;
        }
        for row in (1..b.len()).rev() {
            for (column, multiplier) in self.lower.row(row).iter().enumerate() {
                b[column] = b[column].minus_product(multiplier, &b[row]);
            }
        }
        gains
    }
}
