//! Polynomial fits as users ask for them.

mod accumulator;
mod compare;
mod degree;
mod fitter;
mod result;
mod stored;
mod warning;

pub use accumulator::Accumulator;
pub use compare::Comparison;
pub use degree::DegreeChoice;
pub use fitter::{Fitter, fit};
pub use result::Fit;
pub use stored::MAX_STORED_BYTES;
pub use warning::Warning;
