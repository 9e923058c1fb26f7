//! What a least-squares solution says about its data, under the Gauss–Markov assumptions.

mod distributions;
mod inference;
mod quality;

pub use inference::*;
pub(crate) use quality::Baseline;
pub use quality::Quality;
