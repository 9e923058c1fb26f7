//! Polynomial fits as users ask for them.

mod accumulator;
mod calculus;
mod checks;
mod compare;
mod covariance;
mod degree;
mod fitter;
pub(crate) mod many;
mod observation;
mod polyfit;
mod prediction;
mod result;
mod robust;
mod sandwich;
mod saved;
mod specification;
mod stored;
mod warning;

pub use accumulator::Accumulator;
pub use calculus::Uncertain;
pub use checks::Checks;
pub(crate) use checks::Remedy;
pub use compare::Comparison;
pub(crate) use degree::Criterion;
pub use degree::DegreeChoice;
pub use fitter::{Fitter, fit};
pub use observation::{Observation, Weights};
pub use polyfit::{PlainFit, polyfit};
pub use prediction::{Band, Reading};
pub use result::Fit;
pub use robust::Robustness;
pub use specification::Specification;
pub use stored::MAX_STORED_BYTES;
pub use warning::Warning;
