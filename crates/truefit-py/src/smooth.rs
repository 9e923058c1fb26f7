//! Smoothing.

use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use truefit::{Error, Loess, Mention, Smoother};

use crate::array::{Array, elements, filled};
use crate::call::{count, raise, raise_as};
use crate::values::Values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(smooth, module)?)?;
    module.add_function(wrap_pyfunction!(loess, module)?)
}

/// Smooths `y` along an `axis`.
#[pyfunction]
#[pyo3(signature = (y, axis, window, degree, x, derivative, /))]
fn smooth<'py>(
    y: &Array<'py>,
    axis: usize,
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
    let (before, rest) = y.shape().split_at(axis);
    let shape = [before.iter().product(), rest[0], rest[1..].iter().product()];
    let mut outcome = Ok(());
    let smoothed = filled(y.py(), y.shape(), work, |out| {
        outcome = smoother.smooth_axis_into(samples, shape, out);
        Ok(())
    })?;
    outcome.map(|()| smoothed).map_err(|error| match error {
        Error::Infinite { name: "y", row } if y.ndim() > 1 => infinite_at(row, y.shape(), axis),
        error => raise(error),
    })
}

/// The error for the `entry` of an array in C order. Its row is the index along the `axis`.
fn infinite_at(entry: usize, shape: &[usize], axis: usize) -> PyErr {
    let index = |axis: usize| entry / shape[axis + 1..].iter().product::<usize>() % shape[axis];
    let indices = Vec::from_iter((0..shape.len()).map(|axis| index(axis).to_string()));
    raise_as("DataError", &Error::Infinite { name: "y", row: index(axis) }, &|mention| {
        matches!(mention, Mention::Row(_)).then(|| format!("at ({})", indices.join(", ")))
    })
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
