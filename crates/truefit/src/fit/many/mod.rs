//! Many fits at once: the series of an array, or the groups of a table.
//!
//! One fit of a short series spends most of its time outside its sums, so here each SIMD lane holds
//! a whole series, from its first row to its rounded coefficients. [`array`] and [`partition`] lay
//! series side by side, and [`lanes`] fits them with the solver and the error bound of a single fit.
//! Whatever that does not prove, [`worker`] fits again alone. The bits are the same either way.

mod array;
mod batch;
mod evaluate;
mod fits;
mod fitter;
mod job;
mod lanes;
mod outcome;
mod partition;
mod retry;
mod table;
mod worker;

pub use fits::{Fits, PlainFits, Status};
pub use fitter::{ManyFitter, fit_groups, fit_many, polyfit_many};
