//! From sums to a certified solution.
//!
//! [`factor`] and [`bound`] solve and bound the error in any basis and number type, and
//! [`acceptance`] decides by the [`rounding`] rule whether that settles every bit. [`double`],
//! [`chebyshev`] and [`big`] are one attempt each, and [`escalate`] repeats attempts on the ever better
//! sums of a [`Solver`] until one succeeds. A [`Projection`] is what series that share x can share.

pub(crate) mod acceptance;
mod big;
pub(crate) mod bound;
mod chebyshev;
mod constrained;
#[cfg(test)]
mod coverage;
mod damping;
mod double;
mod escalate;
pub(crate) mod factor;
mod framed;
mod model;
mod orthonormalise;
mod projection;
mod refinement;
pub(crate) mod rounding;
mod solution;
mod solver;
mod spread;

pub(crate) use constrained::{Constrained, Constraints};
pub(crate) use escalate::LOWEST_CHEBYSHEV_DEGREE;
pub(crate) use model::Model;
pub(crate) use projection::Projection;
pub use solution::Precision;
pub(crate) use solution::{Needs, Solution};
pub(crate) use solver::{HIGHEST_POWER_DEGREE, Reader, Solver};
pub(crate) use spread::{Covariance, Form};
