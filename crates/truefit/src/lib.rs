//! Exactly rounded least-squares polynomial fits.

mod arithmetic;
mod error;
mod interpolate;
mod lstsq;
mod polynomial;
mod smooth;
mod statistics;
mod threads;
mod time;

pub use error::{Error, Result};
pub use interpolate::*;
pub use lstsq::*;
pub use polynomial::*;
pub use smooth::*;
pub use statistics::*;
pub use threads::{interruptible, max_threads};
pub use time::*;
