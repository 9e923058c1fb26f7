//! Least squares in any matrix, and regression on several predictors.

use numpy::ToPyArray;
use pyo3::prelude::*;
use truefit::{Band, Column, Error, Mention, Regressor};

use crate::array::{Array, Vector, int32, numbers};
use crate::call::{compute, raise, raise_as, run};
use crate::fit::{NewReading, observation};
use crate::operand::Operand;
use crate::quality::{self, Quality};
use crate::values::{Values, weight_column};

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
    let shape = &[a.storage.columns, b.storage.columns][..if b.is_vector { 1 } else { 2 }];
    let work = (a.values.len() + b.values.len()).saturating_mul(a.storage.columns);
    let (a, b) = (a.array(), b.array());
    let found =
        run(py, work, || truefit::numpy::lstsq(a, b, rcond)).map_err(|error| {
            match error.row() {
                Some(_) => raise_as("NonFiniteError", &error, &|_| None),
                None => raise(error),
            }
        })?;
    Ok((
        numbers(py, shape, found.solution, a.storage.is_complex || b.storage.is_complex)?,
        found.residuals.to_pyarray(py),
        int32(py, found.rank)?,
        found.singular_values.to_pyarray(py),
    ))
}

type Predictors<'py> = Vec<Bound<'py, PyAny>>;

/// Lends `task` the predictors, and the work of reading them once.
fn with_columns<T>(
    predictors: &Predictors,
    task: impl FnOnce(Vec<Column>, usize) -> PyResult<T>,
) -> PyResult<T> {
    let columns = predictors.iter().map(|column| Values::new(column, "x"));
    let columns: Vec<Values> = columns.collect::<PyResult<_>>()?;
    let work = columns.first().map_or(0, Values::len).saturating_mul(columns.len());
    task(columns.iter().map(Values::column).collect(), work)
}

/// `names` are how a message refers to the predictors, if they have any.
#[pyfunction]
fn regress<'py>(
    predictors: Predictors<'py>,
    y: &Bound<'py, PyAny>,
    intercept: bool,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    names: Option<Predictors<'py>>,
) -> PyResult<Regression> {
    let (py, y) = (y.py(), Values::new(y, "y")?);
    let (weighting, weights) = weight_column(weights, sigma, y.len())?;
    let regressor = (Regressor::default().intercept(intercept))
        .weighted(weighting, weights.as_ref().map(Values::column));
    let (y, work) = (y.column(), y.len().saturating_mul((predictors.len() + 1).pow(2)));
    let named = |mention| match (mention, &names) {
        (Mention::Predictor(column), Some(names)) => {
            Some(format!("predictor {}", names.get(column)?.repr().ok()?))
        }
        _ => None,
    };
    with_columns(&predictors, |columns, _| {
        run(py, work, || regressor.fit(columns, y)).map(Regression).map_err(|error| match error {
            Error::Collinear { .. } => raise_as("UndeterminedError", &error, &named),
            error => raise(error),
        })
    })
}

fn ends(
    py: Python<'_>,
    Band { low, high }: Band,
) -> PyResult<(Bound<'_, PyAny>, Bound<'_, PyAny>)> {
    Ok((numbers(py, &[low.len()], low, false)?, numbers(py, &[high.len()], high, false)?))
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

    fn fitted<'py>(&self, py: Python<'py>, x: Predictors<'py>) -> PyResult<Bound<'py, PyAny>> {
        let values = with_columns(&x, |x, work| compute(py, work, || self.0.fitted(x)))?;
        numbers(py, &[values.len()], values, false)
    }

    /// The confidence interval, or with a `new` reading its prediction interval.
    fn interval<'py>(
        &self,
        py: Python<'py>,
        x: Predictors<'py>,
        level: f64,
        new: Option<NewReading<'py>>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let new = new.as_ref().map(observation).transpose()?;
        let band = with_columns(&x, |x, work| {
            compute(py, work.saturating_mul(x.len()), || match new {
                Some(new) => self.0.prediction_interval(x, level, new),
                None => self.0.confidence_interval(x, level),
            })
        })?;
        ends(py, band)
    }

    /// The report, given the name of y and then those of the predictors.
    fn summary(&self, names: Vec<String>) -> String {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        self.0.summary(&names)
    }
}
