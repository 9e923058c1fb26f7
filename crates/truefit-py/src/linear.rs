//! Least squares in any matrix, and regression on several predictors.

use std::borrow::Cow;

use numpy::ToPyArray;
use pyo3::prelude::*;

use crate::array::{Array, Vector, int32, numbers, shaped};
use crate::call::{compute, raise};
use crate::operand::Operand;
use crate::quality::{self, Quality};
use crate::values::Values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Regression>()?;
    module.add_function(wrap_pyfunction!(lstsq, module)?)?;
    module.add_function(wrap_pyfunction!(regress, module)?)
}

/// NumPy's four results, for a matrix `a` and a vector or matrix `b`.
#[pyfunction]
#[pyo3(signature = (a, b, rcond, /))]
fn lstsq<'py>(
    a: &Bound<'py, PyAny>,
    b: &Bound<'py, PyAny>,
    rcond: Option<f64>,
) -> PyResult<(Bound<'py, PyAny>, Vector<'py>, Bound<'py, PyAny>, Vector<'py>)> {
    let (py, a, b) = (a.py(), Operand::new(a)?, Operand::new(b)?);
    let shape = &[a.form.columns, b.form.columns][..if b.is_vector { 1 } else { 2 }];
    let work = (a.values.len() + b.values.len()).saturating_mul(a.form.series());
    let (a, b) = (a.dense().map_err(raise)?, b.dense().map_err(raise)?);
    let found = compute(py, work, || a.lstsq(&b, rcond))?;
    Ok((
        numbers(py, shape, found.solution, a.form.is_complex || b.form.is_complex)?,
        found.residuals.to_pyarray(py),
        int32(py, found.rank)?,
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
