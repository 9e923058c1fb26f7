//! The contracts of NumPy's `polyfit` and `lstsq`: complex numbers, masks, `rcond`, `full` and `cov`.
//!
//! It is for bindings, and for programs ported from NumPy. Others want [`fit`](crate::fit),
//! [`polyfit`](crate::polyfit) or [`lstsq`](crate::lstsq).

mod array;
mod exact;
mod masks;
mod polyfit;
mod vandermonde;

pub use array::{Array, Storage, lstsq};
pub use polyfit::{Answer, Extra, Origins, Polyfit};
