//! Choosing the instruction set at run time.
//!
//! A kernel is written once, generic over [`fearless_simd::Simd`], and [`vectorised!`] compiles it
//! for AVX-512, AVX2 and the target's baseline (NEON on 64-bit Arm). Whatever a kernel calls must
//! be `#[inline(always)]`: code that is not inlined stays correct, but runs on the baseline.

use std::sync::OnceLock;

use fearless_simd::Level;

/// The widest instruction set of this CPU, capped by `TRUEFIT_SIMD` (`avx2` or `baseline`).
pub(crate) fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| match std::env::var("TRUEFIT_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
        _ => Level::new(),
    })
}

/// Asks for `values[index]` to be brought into cache. The index may be past the end.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch(values: &[f64], index: usize) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 has SSE, and a prefetch never faults and changes no memory.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(values.as_ptr().wrapping_add(index).cast());
    }
}

/// `vectorised!(simd => kernel(simd, ..))` evaluates the expression on the chosen instruction set.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorised {
    ($simd:ident => $work:expr) => {{
        let level = $crate::numeric::simd::level();
        if let Some($simd) = level.as_avx512() {
            fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else if let Some($simd) = level.as_avx2() {
            fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else {
            let $simd = level.as_sse2().expect("x86-64 includes SSE2");
            fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            )
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorised {
    ($simd:ident => $work:expr) => {
        fearless_simd::dispatch!($crate::numeric::simd::level(), $simd => $work)
    };
}

/// `fused!(work(..))` evaluates scalar code with `mul_add` as one instruction where the CPU has it.
macro_rules! fused {
    ($work:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match $crate::numeric::simd::level().as_avx2() {
            Some(simd) => fearless_simd::Simd::vectorize(
                simd,
                #[inline(always)]
                || $work,
            ),
            None => $work,
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = $work;
        result
    }};
}

pub(crate) use {fused, vectorised};
