//! Least squares in any matrix, and regression on several predictors.

use std::borrow::Cow;

use numpy::{PyUntypedArrayMethods, ToPyArray};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use truefit::Matrix;

use crate::array::{Array, Vector, memory, shaped};
use crate::call::{compute, raise};
use crate::quality::{self, Quality};
use crate::values::Values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Regression>()?;
    module.add_function(wrap_pyfunction!(lstsq, module)?)?;
    module.add_function(wrap_pyfunction!(regress, module)?)
}

/// A view of a two-dimensional array in C or Fortran order.
fn matrix<'a>(array: &'a Array<'_>) -> PyResult<Matrix<'a>> {
    let &[rows, columns] = array.shape() else {
        return Err(PyTypeError::new_err("a matrix has two dimensions"));
    };
    if array.is_c_contiguous() {
        Matrix::row_major(memory(array)?, rows, columns)
    } else {
        Matrix::column_major(memory(array)?, rows, columns)
    }
    .map_err(raise)
}

#[pyfunction]
#[pyo3(signature = (a, b, rcond, /))]
fn lstsq<'py>(
    a: &Array<'py>,
    b: &Array<'py>,
    rcond: Option<f64>,
) -> PyResult<(Array<'py>, Vector<'py>, usize, Vector<'py>)> {
    let (py, entries) = (a.py(), a.len() + b.len());
    let (a, b) = (matrix(a)?, matrix(b)?);
    let shape = [a.shape().1, b.shape().1];
    let work = entries.saturating_mul(shape[0]);
    let found = compute(py, work, || truefit::lstsq(a, b, rcond))?;
    Ok((
        shaped(py, &shape, &found.solution)?,
        found.residuals.to_pyarray(py),
        found.rank,
        found.singular_values.to_pyarray(py),
    ))
}

/// Lends `task` the predictors as slices.
fn with_columns<T>(
    predictors: &[Bound<'_, PyAny>],
    task: impl FnOnce(&[Cow<[f64]>]) -> PyResult<T>,
) -> PyResult<T> {
    let columns = predictors.iter().map(|column| Values::new(column, "x"));
    let columns: Vec<Values> = columns.collect::<PyResult<_>>()?;
    task(
        &columns
            .iter()
            .map(Values::to_slice)
            .collect::<truefit::Result<Vec<_>>>()
            .map_err(raise)?,
    )
}

#[pyfunction]
fn regress(
    predictors: Vec<Bound<'_, PyAny>>,
    y: &Bound<'_, PyAny>,
    intercept: bool,
) -> PyResult<Regression> {
    let (py, y) = (y.py(), Values::new(y, "y")?);
    let y = y.to_slice().map_err(raise)?;
    let work = y.len().saturating_mul((predictors.len() + 1).pow(2));
    with_columns(&predictors, |columns| {
        compute(py, work, || truefit::regress(columns, &y, intercept)).map(Regression)
    })
}

/// A linear model in several predictors.
#[pyclass(frozen, module = "truefit._core")]
struct Regression(truefit::Regression);

#[pymethods]
impl Regression {
    #[getter]
    fn skipped(&self) -> u64 {
        self.0.skipped()
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.coefficients().to_pyarray(py)
    }

    #[getter]
    fn std_errors<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.std_errors().to_pyarray(py)
    }

    #[getter]
    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        quality::covariance(py, self.0.covariance())
    }

    #[getter]
    fn quality(&self) -> Quality {
        Quality(*self.0.quality())
    }

    fn estimates(&self, level: f64) -> PyResult<[Vec<f64>; 4]> {
        quality::estimates(self.0.estimates(level))
    }

    fn fitted<'py>(
        &self,
        py: Python<'py>,
        predictors: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Array<'py>> {
        let values = with_columns(&predictors, |columns| {
            let work = columns.iter().map(|column| column.len()).sum();
            compute(py, work, || self.0.fitted(columns))
        })?;
        shaped(py, &[values.len()], &values)
    }

    /// The report, given the name of y and then those of the predictors.
    fn summary(&self, names: Vec<String>) -> String {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        self.0.summary(&names)
    }
}
