//! Polynomial fits as users ask for them.

mod accumulator;
mod compare;
mod degree;
mod fitter;
mod polyfit;
mod prediction;
mod result;
mod robust;
mod saved;
mod stored;
mod warning;

pub use accumulator::Accumulator;
pub use compare::Comparison;
pub use degree::DegreeChoice;
pub use fitter::{Fitter, fit};
pub(crate) use polyfit::{HARMLESS, ROUNDOFF};
pub use polyfit::{PlainFit, polyfit};
pub use prediction::{Band, Reading};
pub use result::Fit;
pub use robust::Robustness;
pub use stored::MAX_STORED_BYTES;
pub use warning::Warning;
