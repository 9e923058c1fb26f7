//! Exactly rounded least-squares polynomial fits.

mod arithmetic;
mod column;
mod error;
mod fit;
mod interpolate;
mod lstsq;
mod many;
mod polynomial;
mod report;
mod smooth;
mod solve;
mod statistics;
mod sums;
mod threads;
mod time;

pub use column::{Column, Weighting};
pub use error::{Error, Result};
pub use fit::*;
pub use interpolate::*;
pub use lstsq::*;
pub use many::*;
pub use polynomial::*;
pub use smooth::*;
pub use solve::Precision;
pub use statistics::*;
pub use sums::Pass;
pub use threads::{interruptible, max_threads};
pub use time::*;

/// The highest degree that can be fitted.
pub const MAX_DEGREE: usize = 100;
