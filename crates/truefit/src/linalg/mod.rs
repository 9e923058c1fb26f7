//! Least squares for any matrix.
//!
//! It reads the data once, in place, for its inner products in double-double arithmetic (`gram`),
//! factors those with pivoting (`cholesky`), and reads it again only if the problem is so
//! ill-conditioned that the solution needs refining (`normal_equations`).

mod bidiagonal;
mod bisection;
mod cholesky;
mod gram;
mod matrix;
mod minimum_norm;
mod normal_equations;
pub mod numpy;
mod pseudo_inverse;
mod spectrum;
mod system;

pub use matrix::Matrix;

use crate::error::{Error, Result};

/// The most entries that a solution may have. It can be far larger than the data.
const MOST_ENTRIES: usize = i32::MAX as usize;

/// What [`lstsq`] finds: the four results of `numpy.linalg.lstsq`.
#[derive(Clone, Debug, PartialEq)]
pub struct LeastSquares {
    /// The solution, row after row: a row for each column of `a` and a column for each of `b`.
    pub solution: Vec<f64>,
    /// The residual sum of squares for each column of `b`; infinite if it overflows. Empty unless
    /// `a` has more rows than columns and its columns are independent.
    pub residuals: Vec<f64>,
    /// The rank of `a`.
    pub rank: usize,
    /// The singular values of `a` as given, from the largest down, as many as its shorter side.
    /// Each errs by a small multiple of the rounding of the largest.
    pub singular_values: Vec<f64>,
}

/// Finds the x that minimises `‖a·x − b‖` for each column of `b`, and the shortest if several do.
///
/// Without `rcond`, a column's units never decide the rank: a column depends on the others if,
/// relative to its own length, it is within rounding of their span. With `rcond`, as in NumPy,
/// singular values of at most `rcond` times the largest count as zero, and a value outside (0, 1)
/// stands for 2^-53. Columns that are dependent to the last few bits count as dependent whatever
/// `rcond` is.
///
/// If columns in very different units would make the shortest solution cancel away more than seven
/// digits of `a·x` needlessly, a longer one is returned that still fits.
///
/// At full rank the solution is that of the given doubles, correct to the last digit or two for
/// condition numbers up to about 1e12 once the columns have equal lengths, or up to about 1e8 if the
/// residual is as large as the terms of `a·x`. An entry whose term is under 2^-16 of `b` has the
/// absolute accuracy of one that size.
///
/// ```
/// use truefit::{Matrix, lstsq};
///
/// // A line through three readings, taken a minute apart in Unix time.
/// let a = [1.0, 1_750_000_000.0, 1.0, 1_750_000_060.0, 1.0, 1_750_000_120.0];
/// let found = lstsq(Matrix::row_major(&a, 3, 2)?, Matrix::column(&[20.0, 21.0, 22.0]), None)?;
/// assert_eq!((found.rank, found.solution[1]), (2, 1.0 / 60.0));
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
///
/// - [`Error::LengthMismatch`] if `a` and `b` have different numbers of rows.
/// - [`Error::Missing`] or [`Error::Infinite`], with the row, for NaN or infinity in either.
/// - [`Error::InvalidOption`] if `rcond` is NaN.
/// - [`Error::OutOfRange`] if the solution overflows.
/// - [`Error::PastLimit`] if the solution would have 2^31 entries or more.
pub fn lstsq(a: Matrix, b: Matrix, rcond: Option<f64>) -> Result<LeastSquares> {
    Error::check_length("each column of b", a.rows, b.rows)?;
    let entries = a.columns.saturating_mul(b.columns);
    Error::check_limit("the size of the solution", MOST_ENTRIES, entries)?;
    let rcond = match rcond {
        Some(rcond) if rcond.is_nan() => {
            return Err(Error::invalid("rcond", "must be a number, not NaN"));
        }
        Some(rcond) if rcond <= 0.0 || rcond >= 1.0 => Some(f64::EPSILON / 2.0),
        other => other,
    };
    let outcome = if a.rows == 0 || (a.columns == 0 && b.columns == 0) {
        Ok(LeastSquares {
            solution: vec![0.0; entries],
            residuals: Vec::new(),
            rank: 0,
            singular_values: Vec::new(),
        })
    } else if a.rows >= a.columns {
        pseudo_inverse::solve_tall(a, b, rcond)
    } else {
        pseudo_inverse::solve_wide(a, b, rcond)
    };
    match outcome {
        Ok(found) if found.solution.iter().all(|value| value.is_finite()) => Ok(found),
        Ok(_) => Err(Error::OutOfRange { name: "the solution" }),
        Err(Error::Interrupted) => Err(Error::Interrupted),
        // The sums show that a value is not finite; only then is it worth finding.
        Err(error) => a.check_finite("a").and_then(|()| b.check_finite("b")).and(Err(error)),
    }
}
