//! What a least-squares solution says about its data.

mod distributions;
mod errors;
mod inference;
mod quality;
pub(crate) mod serial;

pub(crate) use distributions::VarianceRatio;
pub use errors::Errors;
pub(crate) use errors::Inference;
pub use inference::Estimate;
pub(crate) use inference::critical_value;
pub use quality::Quality;
pub(crate) use quality::{Baseline, information_criteria, log_likelihood};
