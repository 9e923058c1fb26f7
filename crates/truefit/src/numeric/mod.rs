//! What computing needs: SIMD lanes, double-doubles, wide-range and big floats, threads and buffers.

mod big;
pub(crate) mod buffers;
mod double_double;
mod fixed_sum;
mod lanes;
mod quadruple;
mod real;
mod scaled;
pub(crate) mod simd;
mod staircase;
pub(crate) mod threads;

pub(crate) use big::Big;
pub(crate) use double_double::{Double, OffsetSum, UNIT_SQUARED};
pub(crate) use lanes::{Exponent, Lanes, Vector};
pub(crate) use quadruple::Quadruple;
pub(crate) use real::{Magnitude, Real, Rounded, dot};
pub(crate) use scaled::{Scaled, exponent_of, power_of_two, times_power_of_two};
pub(crate) use staircase::Staircase;

/// A list with an entry for each power of x, kept off the heap at the common degrees.
pub(crate) type Terms<T> = smallvec::SmallVec<T, 4>;

/// `length` copies of `value`. If the length is a constant that fits inline, the compiler can keep
/// the whole list in registers, which it cannot once anything has been pushed to it.
#[inline(always)]
pub(crate) fn filled<T: Clone, const N: usize>(
    value: &T,
    length: usize,
) -> smallvec::SmallVec<T, N> {
    if length <= N {
        smallvec::SmallVec::inline_with_length(
            std::array::from_fn(
                #[inline(always)]
                |_| value.clone(),
            ),
            length,
        )
    } else {
        smallvec::SmallVec::from_vec(vec![value.clone(); length])
    }
}
