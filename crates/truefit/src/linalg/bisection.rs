//! The singular values of a bidiagonal matrix B, by bisection in SIMD.
//!
//! The stationary qd recurrence factors `BᵀB − σ²` without forming it, and its negative pivots count
//! the singular values below σ. Each lane closes in on one value, to a few ulps of that value.

use fearless_simd::Simd;

use crate::error::Result;
use crate::numeric::simd::vectorised;
use crate::numeric::threads;
use crate::numeric::{Lanes, Vector, power_of_two};

/// The vectors that are bisected together, which hides the latency of division.
const TOGETHER: usize = 4;
/// Values below 2^-RANGE are returned as 0.
const RANGE: i32 = 400;
/// Enough halvings of the logarithm of that range to reach the last bit.
const HALVINGS: usize = 62;

/// The singular values, from the largest down, given each diagonal entry and the entry beside it.
/// The largest entry must be near 1.
pub(super) fn singular_values(entries: &[[f64; 2]]) -> Result<Vec<f64>> {
    let squares: Vec<_> = entries.iter().map(|pair| pair.map(|entry| entry * entry)).collect();
    let bound = 2.0 * squares.as_flattened().iter().sum::<f64>().sqrt();
    // Each entry starts as the number of values that are below its own.
    let mut values: Vec<_> = (0..squares.len()).rev().map(|below| below as f64).collect();
    let work = 0.2 * (squares.len().pow(2) * HALVINGS) as f64;
    threads::for_each(threads::worthwhile(work), values.chunks_mut(32), |values| {
        vectorised!(simd => bisect(simd, &squares, bound, values));
        Ok(())
    })?;
    Ok(values)
}

#[inline(always)]
fn bisect<S: Simd>(simd: S, squares: &[[f64; 2]], bound: f64, values: &mut [f64]) {
    let zero = Vector::splat(simd, 0.0);
    let (one, floor) = (zero.filled(1.0), zero.filled(power_of_two(-RANGE)));
    for values in values.chunks_mut(TOGETHER * Vector::<S>::LEN) {
        let mut wanted = [zero; TOGETHER];
        for (wanted, values) in wanted.iter_mut().zip(values.chunks(Vector::<S>::LEN)) {
            *wanted = Vector::load_padded(simd, values, 0.0);
        }
        let (mut low, mut high) = ([floor; TOGETHER], [zero.filled(bound); TOGETHER]);
        for _ in 0..HALVINGS {
            let [mut middle, mut shift, mut below] = [[zero; TOGETHER]; 3];
            for k in 0..TOGETHER {
                middle[k] = (low[k] * high[k]).sqrt();
                shift[k] = -(middle[k] * middle[k]);
            }
            let mut carry = shift;
            for &[diagonal, beside] in squares {
                for k in 0..TOGETHER {
                    let pivot = zero.filled(diagonal) + carry[k];
                    let pivot = pivot.if_equal(
                        zero,
                        (carry[k].abs() - shift[k]) * zero.filled(f64::EPSILON),
                        pivot,
                    );
                    below[k] = pivot.if_less(zero, below[k] + one, below[k]);
                    carry[k] = (carry[k] / pivot).fma(zero.filled(beside), shift[k]);
                }
            }
            for k in 0..TOGETHER {
                high[k] = wanted[k].if_less(below[k], middle[k], high[k]);
                low[k] = wanted[k].if_less(below[k], low[k], middle[k]);
            }
        }
        for (low, values) in low.into_iter().zip(values.chunks_mut(Vector::<S>::LEN)) {
            low.if_equal(floor, zero, low).store(values);
        }
    }
}
