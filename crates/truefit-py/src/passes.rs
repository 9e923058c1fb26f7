//! Fits of rows that lie in other processes. A request to read them travels as bytes.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use truefit::{Fitter, Pass};

use crate::call::{LONG, compute, raise, run};
use crate::fit::Fit;
use crate::options::Options;
use crate::rows::{Scales, scaled};
use crate::values::{Values, weight_column};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_passes, module)?)?;
    module.add_function(wrap_pyfunction!(read_pass, module)?)?;
    module.add_function(wrap_pyfunction!(merge_passes, module)?)
}

/// What the reader raised, or what the library found.
enum Failure {
    Raised(PyErr),
    Found(truefit::Error),
}

impl From<truefit::Error> for Failure {
    fn from(error: truefit::Error) -> Self {
        Self::Found(error)
    }
}

/// `read` takes a request and returns it with every row read. `weights` and `sigma` are any number
/// or `None`, and say only which column the rows will come with.
#[pyfunction]
#[pyo3(signature = (read, options, weights, sigma, scales, names, /))]
fn fit_passes<'py>(
    py: Python<'py>,
    read: Py<PyAny>,
    options: Options<'py>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    scales: Scales,
    names: [String; 2],
) -> PyResult<Fit> {
    let specification = options.specification(weight_column(weights, sigma, 0)?.0)?;
    let fitter = Fitter::new(&specification);
    let ask = |pass: &mut Pass| {
        let answer = Python::attach(|py| -> PyResult<PyBackedBytes> {
            let request = PyBytes::new(py, &pass.to_bytes());
            Ok(read.bind(py).call1((request,))?.extract()?)
        });
        *pass = Pass::from_bytes(&answer.map_err(Failure::Raised)?)?;
        Ok(())
    };
    match run(py, LONG, || fitter.fit_passes(ask)) {
        Ok(fit) => Ok(scaled(fit.with_names(&names[0], &names[1]), scales).into()),
        Err(Failure::Raised(error)) => Err(error),
        Err(Failure::Found(error)) => Err(raise(error)),
    }
}

/// The `request` with these rows read.
#[pyfunction]
#[pyo3(signature = (request, x, y, weights, sigma, /))]
fn read_pass<'py>(
    request: &[u8],
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
) -> PyResult<Vec<u8>> {
    let py = x.py();
    let (x, y) = (Values::new(x, "x")?, Values::new(y, "y")?);
    let (_, weights) = weight_column(weights, sigma, x.len())?;
    let (x, y, weights) = (x.column(), y.column(), weights.as_ref().map(Values::column));
    compute(py, LONG, || {
        let mut pass = Pass::from_bytes(request)?;
        pass.update(x, y, weights).map(|()| pass.to_bytes())
    })
}

#[pyfunction]
fn merge_passes(first: &[u8], others: Vec<PyBackedBytes>) -> PyResult<Vec<u8>> {
    let mut pass = Pass::from_bytes(first).map_err(raise)?;
    let merge = |other: &PyBackedBytes| pass.merge(Pass::from_bytes(other)?);
    others.iter().try_for_each(merge).map_err(raise)?;
    Ok(pass.to_bytes())
}
