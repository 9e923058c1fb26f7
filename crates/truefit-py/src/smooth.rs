//! Smoothing.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use truefit::{Loess, Smoother};

use crate::array::{Array, elements, filled};
use crate::call::{count, raise};
use crate::values::Values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(smooth, module)?)?;
    module.add_function(wrap_pyfunction!(loess, module)?)
}

/// Smooths `y`, seen as an array of `shape`, along the middle axis.
#[pyfunction]
#[pyo3(signature = (y, shape, window, degree, x, derivative, /))]
fn smooth<'py>(
    y: &Array<'py>,
    shape: [usize; 3],
    window: &Bound<'py, PyAny>,
    degree: &Bound<'py, PyAny>,
    x: Option<&Bound<'py, PyAny>>,
    derivative: &Bound<'py, PyAny>,
) -> PyResult<Array<'py>> {
    let window = count(window, "window")?;
    let x = x.map(|x| Values::new(x, "x")).transpose()?;
    let x = x.as_ref().map(Values::to_slice).transpose().map_err(raise)?;
    let mut smoother = Smoother::window(window)
        .degree(count(degree, "degree")?)
        .derivative(count(derivative, "derivative")?);
    if let Some(x) = &x {
        smoother = smoother.x(x);
    }
    let samples = elements(y)?;
    let work = samples.len().saturating_mul(window);
    filled(y.py(), y.shape(), work, |out| smoother.smooth_axis_into(samples, shape, out))
}

#[pyfunction]
fn loess<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    fraction: f64,
    degree: &Bound<'py, PyAny>,
    iterations: &Bound<'py, PyAny>,
) -> PyResult<Array<'py>> {
    let loess = Loess::fraction(fraction)
        .degree(count(degree, "degree")?)
        .iterations(count(iterations, "iterations")?);
    let (py, x, y) = (x.py(), Values::new(x, "x")?, Values::new(y, "y")?);
    let (x, y) = (x.to_slice().map_err(raise)?, y.to_slice().map_err(raise)?);
    filled(py, &[x.len()], x.len().saturating_pow(2), |out| loess.smooth_into(&x, &y, out))
}
