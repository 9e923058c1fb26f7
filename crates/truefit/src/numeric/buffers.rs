//! Large zeroed buffers that are quick to fill.

use crate::error::{Error, Result};

/// `length` copies of `zero`, in huge pages if they are many and the system has those to give.
///
/// Faulting in ordinary pages would take longer than the fits that fill them. `zero` must be all
/// zero bits for the advice to come before the memory is touched.
pub(crate) fn zeroed<T: Clone>(zero: T, length: usize) -> Vec<T> {
    let values = vec![zero; length];
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let start = values.as_ptr().cast::<u8>();
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let bytes = size_of_val(&values[..]).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            let first = start.wrapping_add(skipped).cast_mut().cast();
            #[allow(unsafe_code)]
            // SAFETY: the range is within the vector, and this advice changes none of its contents.
            unsafe {
                libc::madvise(first, bytes, libc::MADV_HUGEPAGE)
            };
        }
    }
    values
}

/// An empty vector with room for so many `doubles`. A range or a view can be longer than memory.
pub(crate) fn room_for(doubles: usize) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    let refused = |_| Error::OutOfMemory { bytes: doubles.saturating_mul(size_of::<f64>()) };
    values.try_reserve_exact(doubles).map_err(refused)?;
    Ok(values)
}
