//! From power sums to a certified solution.
//!
//! [`factor`] and [`bound`] solve and bound the error in any number type, and [`rounding`] decides
//! whether that settles every bit. [`double`] and [`big`] are one attempt each at their precision,
//! and [`escalate`] repeats attempts on the ever better sums of a [`Solver`] until one succeeds.

mod big;
pub(crate) mod bound;
pub(crate) mod double;
mod escalate;
pub(crate) mod factor;
mod framed;
mod model;
pub(crate) mod rounding;
mod solution;
mod solver;
mod spread;

pub(crate) use model::Model;
pub use solution::Precision;
pub(crate) use solution::{Needs, Solution};
pub(crate) use solver::{Reader, Solver};
pub(crate) use spread::{Covariance, Form};
