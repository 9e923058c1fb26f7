//! The statistics that a polynomial fit and a regression share.

use pyo3::prelude::*;

use crate::array::{Array, shaped};
use crate::call::raise;

/// How well a model fits.
#[pyclass(frozen, module = "truefit._core")]
pub(crate) struct Quality(pub(crate) truefit::Quality);

macro_rules! getters {
    ($($name:ident: $kind:ty,)*) => {
        #[pymethods]
        impl Quality {
            $(
                #[getter]
                fn $name(&self) -> $kind {
                    self.0.$name()
                }
            )*
        }
    };
}

getters! {
    n: u64,
    degrees_of_freedom: f64,
    rss: f64,
    residual_sd: f64,
    r_squared: f64,
    adjusted_r_squared: f64,
    is_centred: bool,
    log_likelihood: f64,
    aic: f64,
    bic: f64,
    f_statistic: f64,
    f_p_value: f64,
    chi_squared: Option<f64>,
    chi_squared_p_value: Option<f64>,
}

/// The t statistics, p-values, lower ends and upper ends.
pub(crate) fn estimates(
    estimates: truefit::Result<Vec<truefit::Estimate>>,
) -> PyResult<[Vec<f64>; 4]> {
    let estimates = estimates.map_err(raise)?;
    let figures = estimates.iter().map(|each| [each.t, each.p_value, each.low, each.high]);
    Ok([0, 1, 2, 3].map(|index| figures.clone().map(|figures| figures[index]).collect()))
}

/// A covariance matrix, given row after row.
pub(crate) fn covariance(
    py: Python<'_>,
    entries: truefit::Result<Vec<f64>>,
) -> PyResult<Array<'_>> {
    let entries = entries.map_err(raise)?;
    shaped(py, &[entries.len().isqrt(); 2], &entries)
}
