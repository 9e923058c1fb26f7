//! The normal equations of one window in each SIMD lane.
//!
//! Both solvers also give `t² = (degree + 1)·trace(inv(G))`, from which [`super::sliding`] bounds
//! the error. Lanes cannot branch, so one that cannot be solved answers with NaN.

use crate::certify::factor::Factor;
use crate::numeric::{Double, Lanes};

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
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "loops over constant ranges unroll")]
pub(super) fn refine<V: Lanes, const TERMS: usize>(
    powers: &[Double<V>],
    moments: &mut [Double<V>],
) -> (V, V) {
    let count = powers[0].high;
    let (zero, one) = (count.filled(0.0), count.filled(1.0));
    let factor = Factor::new(
        TERMS,
        #[inline(always)]
        |row, column| powers[row + column].high,
    )
    .expect("lanes always give a factor");
    let inverse = factor.lower.unit_inverse(TERMS, &one);
    let (mut guess, mut correction, mut trace) = ([zero; TERMS], [zero; TERMS], zero);
    for row in 0..TERMS {
        guess[row] = moments[row].high;
        trace = add_variance(trace, inverse.row(row), factor.reciprocals[row]);
    }
    factor.solve(&mut guess);
    for row in 0..TERMS {
        let mut residual = moments[row];
        for column in 0..TERMS {
            residual = residual.loose_sum(powers[row + column].loose_multiple(-guess[column]));
        }
        correction[row] = residual.value();
    }
    factor.solve(&mut correction);
    let mut moved = zero;
    for k in 0..TERMS {
        moments[k] = Double { high: guess[k], low: correction[k] };
        moved = moved + correction[k].abs();
    }
    // The correction itself is wrong by this part of its size.
    let growth = trace * one.filled(TERMS as f64);
    let contraction = growth * count * one.filled(2.0 * (TERMS + 1) as f64 * f64::EPSILON);
    (growth, contraction.if_less(one.filled(0.01), contraction * moved, one.filled(f64::NAN)))
}

/// Adds a row of `inv(L)`'s share to `trace(inv(G))`, or gives NaN if its pivot is not positive.
#[inline(always)]
fn add_variance<V: Lanes>(trace: V, row: &[V], reciprocal: V) -> V {
    let zero = trace.filled(0.0);
    let mut norm = zero;
    for &entry in row {
        norm = entry.fma(entry, norm);
    }
    zero.if_less(reciprocal, norm.fma(reciprocal, trace), zero.filled(f64::NAN))
}
