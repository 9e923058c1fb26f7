//! Least-squares polynomial fits whose coefficients are the exact answer, rounded once.
//!
//! ```
//! let x = [2000.0, 2004.0, 2008.0, 2012.0, 2016.0, 2020.0, 2024.0];
//! let y = [369.7, 377.7, 385.8, 394.1, 404.4, 414.2, 424.6];
//! let fit = truefit::fit(&x, &y, 3)?;
//! println!("{}", fit.summary());
//! assert!((fit.polynomial().eval(2024.0) - 424.671).abs() < 1e-3);
//! # Ok::<(), truefit::Error>(())
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | Fit one curve | [`fit()`], or [`Fitter`] for weights, constraints, outliers and the choice of degree |
//! | Fit data that is not in memory | [`Fitter::fit_passes`] if it can be read again, else [`Accumulator`] |
//! | Fit many curves | [`fit_many`], [`fit_groups`] |
//! | Evaluate, differentiate, solve or print a curve | [`Polynomial`] |
//! | Fit several predictors, or solve any matrix | [`regress`], [`lstsq()`] |
//! | Smooth or interpolate | [`smooth()`], [`loess`], [`interpolate()`] |
//!
//! Coefficients are in the caller's own x, lowest power first. They depend on the data alone: row
//! order, thread count and CPU change no bit. Rows with NaN are skipped and counted, and anything
//! else that is wrong is an [`Error`]. `TRUEFIT_THREADS` caps the threads.

mod basis;
mod certify;
mod curve;
mod data;
mod error;
mod fit;
mod linalg;
mod models;
mod numeric;
mod report;
mod statistics;
mod sums;

pub use certify::Precision;
pub use curve::{Complex, Language, MonotonePieces, Polynomial};
pub use data::time::{TimeAxis, TimeUnit};
pub use data::{Column, Groups, Key, Layout, NO_GROUP, WeightRule, Weighting};
pub use error::{Error, Result};
pub use fit::many::{Fits, ManyFitter, PlainFits, Status, fit_groups, fit_many, polyfit_many};
pub use fit::{
    Accumulator, Band, Checks, Comparison, DegreeChoice, Fit, Fitter, MAX_STORED_BYTES,
    Observation, PlainFit, Reading, Robustness, Specification, Uncertain, Warning, Weights, fit,
    polyfit,
};
pub use linalg::{LeastSquares, Matrix, Regression, lstsq, regress};
pub use models::interpolate::{Interpolant, Interpolation, interpolate};
pub use models::smooth::{Loess, Smoother, loess, smooth};
pub use numeric::threads::{in_parallel, interruptible, max_threads};
pub use statistics::{Errors, Estimate, Quality};
pub use sums::Pass;

/// The highest degree that can be fitted.
pub const MAX_DEGREE: usize = 100;

/// Runs the Rust examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/many-series.md")]
#[doc = include_str!("../../../docs/smoothing.md")]
struct Manual;
