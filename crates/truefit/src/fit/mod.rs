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
pub(crate) mod origin;
mod polyfit;
mod prediction;
mod result;
mod robust;
mod sandwich;
mod saved;
mod scatter;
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
pub(crate) use observation::{Dispersion, Noise};
pub use observation::{Observation, Weights};
pub(crate) use polyfit::{HARMLESS, ROUNDOFF};
pub use polyfit::{PlainFit, polyfit};
pub use prediction::{Band, Reading};
pub use result::Fit;
pub use robust::Robustness;
pub use stored::MAX_STORED_BYTES;
pub use warning::Warning;
