//! Cholesky's method without square roots, `M = L·D·Lᵀ`, for every number type.
//!
//! The leading rows of the factor are the factor of the leading block, so one factorisation
//! serves every lower degree. Row m of `inv(L)` holds the m-th orthogonal polynomial.

use dashu_base::Sign;

use crate::numeric::{Real, Staircase, Terms, filled};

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
            return Some(Self { lower: Staircase::empty(), reciprocals: Terms::new() });
        }
        let like = entry(0, 0).constant(0.0);
        let mut lower = Staircase::filled(0, size, &like);
        let mut reciprocals: Terms<T> = filled(&like, size);
        // The current row of L·D.
        let mut scaled: Terms<T> = filled(&like, size);
        for row in 0..size {
            let mut pivot = entry(row, row);
            for column in 0..row {
                let value = entry(row, column).plus_dot(Sign::Negative, &scaled, lower.row(column));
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

    /// `Lᵀ·unknowns`: what their curve has of each orthogonal polynomial.
    #[inline(always)]
    pub(crate) fn orthogonal_parts(&self, unknowns: &[T]) -> Vec<T> {
        let mut parts = unknowns.to_vec();
        self.lower.combine(unknowns, &mut parts);
        parts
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
