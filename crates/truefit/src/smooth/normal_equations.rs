//! The normal equations of one window in each SIMD lane.
//!
//! Both solvers also give `t² = (degree + 1)·trace(inv(G))`, from which [`super::sliding`] bounds
//! the error. Lanes cannot branch, so one that cannot be solved answers with NaN.

use crate::arithmetic::{Double, Lanes};
use crate::solve::factor::Factor;

/// Replaces the moments by the coefficients. Returns `t²`, and the error that the sums' bound omits.
#[inline(always)]
pub(super) fn solve<V: Lanes>(powers: &[Double<V>], moments: &mut [Double<V>]) -> (V, V) {
    let factor = Factor::new(
        moments.len(),
        #[inline(always)]
        |row, column| powers[row + column],
    )
    .expect("lanes always give a factor");
    factor.solve(moments);
    let zero = powers[0].high.filled(0.0);
    let leading = factor.lower.convert(|entry| entry.high);
    let inverse = leading.unit_inverse(moments.len(), &zero.filled(1.0));
    let mut trace = zero;
    for (row, reciprocal) in factor.reciprocals.iter().enumerate() {
        trace = add_variance(trace, inverse.row(row), reciprocal.high);
    }
    (trace * zero.filled(moments.len() as f64), zero)
}

/// As [`solve`], by an inverse factor in doubles and one correction from a double-double residual.
///
/// [`Factor`] would serve, but its growable rows cost more here than all the arithmetic.
#[inline(always)]
#[allow(
    clippy::needless_range_loop,
    reason = "loops over constant ranges unroll"
)]
pub(super) fn refine<V: Lanes, const TERMS: usize>(
    powers: &[Double<V>],
    moments: &mut [Double<V>],
) -> (V, V) {
    let count = powers[0].high;
    let (zero, one) = (count.filled(0.0), count.filled(1.0));
    // Elimination turns the identity into inv(L), whose rows are the orthogonal polynomials.
    let (mut gram, mut rows) = ([[zero; TERMS]; TERMS], [[zero; TERMS]; TERMS]);
    let (mut reciprocals, mut guess, mut correction) =
        ([zero; TERMS], [zero; TERMS], [zero; TERMS]);
    for row in 0..TERMS {
        (rows[row][row], guess[row]) = (one, moments[row].high);
        for column in 0..TERMS {
            gram[row][column] = powers[row + column].high;
        }
    }
    let mut trace = zero;
    for k in 0..TERMS {
        reciprocals[k] = one / gram[k][k];
        for row in 0..TERMS {
            let multiplier = -(gram[k][row] * reciprocals[k]);
            for column in 0..TERMS {
                if k < row && row <= column {
                    gram[row][column] = multiplier.fma(gram[k][column], gram[row][column]);
                } else if k < row && column <= k {
                    rows[row][column] = multiplier.fma(rows[k][column], rows[row][column]);
                }
            }
        }
        trace = add_variance(trace, &rows[k][..k + 1], reciprocals[k]);
    }
    let guess = project(&rows, reciprocals, guess);
    for row in 0..TERMS {
        let mut residual = moments[row];
        for column in 0..TERMS {
            residual = residual.loose_sum(powers[row + column].loose_multiple(-guess[column]));
        }
        correction[row] = residual.value();
    }
    let correction = project(&rows, reciprocals, correction);
    let mut moved = zero;
    for k in 0..TERMS {
        moments[k] = Double {
            high: guess[k],
            low: correction[k],
        };
        moved = moved + correction[k].abs();
    }
    // The correction itself is wrong by this part of its size.
    let growth = trace * one.filled(TERMS as f64);
    let contraction = growth * count * one.filled(2.0 * (TERMS + 1) as f64 * f64::EPSILON);
    (
        growth,
        contraction.if_less(one.filled(0.01), contraction * moved, one.filled(f64::NAN)),
    )
}

/// `inv(L)ᵀ·inv(D)·inv(L)·b`.
#[inline(always)]
fn project<V: Lanes, const TERMS: usize>(
    rows: &[[V; TERMS]; TERMS],
    reciprocals: [V; TERMS],
    b: [V; TERMS],
) -> [V; TERMS] {
    let mut solution = b;
    for k in 0..TERMS {
        let mut share = b[k];
        for column in 0..k {
            share = rows[k][column].fma(b[column], share);
        }
        solution[k] = share * reciprocals[k];
        for column in 0..k {
            solution[column] = rows[k][column].fma(solution[k], solution[column]);
        }
    }
    solution
}

/// Adds a row of `inv(L)`'s share to `trace(inv(G))`, or gives NaN if its pivot is not positive.
#[inline(always)]
fn add_variance<V: Lanes>(trace: V, row: &[V], reciprocal: V) -> V {
    let zero = trace.filled(0.0);
    let mut norm = zero;
    for &entry in row {
        norm = entry.fma(entry, norm);
    }
    zero.if_less(
        reciprocal,
        norm.fma(reciprocal, trace),
        zero.filled(f64::NAN),
    )
}
