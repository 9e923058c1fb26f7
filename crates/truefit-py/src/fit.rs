//! Polynomial fits.

use numpy::{PyUntypedArrayMethods, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyString;
use truefit::{Band, Fitter, Warning};

use crate::array::{Array, Vector, elements, shaped};
use crate::call::{LONG, compute, count, fitting, invalid, raise};
use crate::polynomial::{Polynomial, evaluate};
use crate::quality::{self, Quality};
use crate::rows::{Rows, Scales};
use crate::scatter::Scatter;
use crate::time::TimeAxis;
use crate::values::Values;

/// The highest degree that an automatic choice tries, for estimating its work.
const AUTOMATIC_DEGREE: usize = 10;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Fit>()?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(compare, module)?)
}

/// A finished fit, which `truefit.Fit` wraps.
#[pyclass(frozen, str = "{fit}", module = "truefit._core")]
pub(crate) struct Fit {
    pub(crate) fit: truefit::Fit,
    scatter: Scatter,
}

impl From<truefit::Fit> for Fit {
    fn from(fit: truefit::Fit) -> Self {
        Self { fit, scatter: Scatter::default() }
    }
}

/// `None` for `"auto"`.
#[inline]
pub(crate) fn chosen_degree(degree: &Bound<'_, PyAny>) -> PyResult<Option<usize>> {
    match degree.cast::<PyString>() {
        Ok(word) if word == "auto" => Ok(None),
        _ => count(degree, "degree, unless it is \"auto\",").map(Some),
    }
}

pub(crate) fn chosen_powers(powers: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    let not_a_list = |_| invalid("powers", "must be a list of integers, such as [1, 3]");
    // A longer list repeats a power or passes the highest degree within this many items.
    let items = powers.try_iter().map_err(not_a_list)?;
    let items = items.take(truefit::MAX_DEGREE + 2);
    items.map(|power| count(&power?, "each power")).collect()
}

#[pyfunction]
#[pyo3(signature = (x, y, degree, weights, sigma, powers, through, ridge, robust, time_unit, /))]
#[allow(clippy::too_many_arguments, reason = "these are the options of a fit")]
fn fit<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    degree: &Bound<'py, PyAny>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    powers: Option<&Bound<'py, PyAny>>,
    through: Option<&Bound<'py, PyAny>>,
    ridge: f64,
    robust: &Bound<'py, PyAny>,
    time_unit: Option<&str>,
) -> PyResult<Fit> {
    let (py, robust) = (x.py(), robust.is_truthy()?);
    let degree = chosen_degree(degree)?;
    let rows = Rows::new([x, y], [weights, sigma, through], time_unit)?;
    let powers = powers.map(chosen_powers).transpose()?;
    let mut fitter = (degree.map_or_else(Fitter::auto, Fitter::degree))
        .weighted(rows.weighting, rows.weights.as_ref().map(Values::column))
        .through(&rows.through)
        .ridge(ridge)
        .robust(robust);
    if let Some(powers) = &powers {
        fitter = fitter.powers(powers);
    }
    let work = if robust || powers.is_some() {
        LONG
    } else {
        fitting(rows.x.len(), degree.unwrap_or(AUTOMATIC_DEGREE))
    };
    let (x, y) = (rows.x.column(), rows.y.column());
    let fit = rows.described(compute(py, work, || fitter.fit(x, y))?)?;
    Ok(Fit { scatter: Scatter::of(&rows, &fit), fit })
}

/// The degree, quality and leave-one-out error of each degree.
#[pyfunction]
#[pyo3(signature = (x, y, max_degree, weights, sigma, through, ridge, /))]
fn compare<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    max_degree: &Bound<'py, PyAny>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    through: Option<&Bound<'py, PyAny>>,
    ridge: f64,
) -> PyResult<Vec<(usize, Quality, f64)>> {
    let py = x.py();
    let rows = Rows::new([x, y], [weights, sigma, through], None)?;
    let fitter = Fitter::degree(count(max_degree, "max_degree")?)
        .weighted(rows.weighting, rows.weights.as_ref().map(Values::column))
        .through(&rows.through)
        .ridge(ridge);
    let (x, y) = (rows.x.column(), rows.y.column());
    let rows = compute(py, LONG, || fitter.compare(x, y))?.into_iter();
    Ok(rows.map(|row| (row.degree, Quality(row.quality), row.cv_error)).collect())
}

fn band<'py>(
    x: &Array<'py>,
    interval: impl FnOnce(&[f64]) -> truefit::Result<Band> + Send,
) -> PyResult<(Array<'py>, Array<'py>)> {
    let (py, points) = (x.py(), elements(x)?);
    let band = compute(py, 10 * points.len(), || interval(points))?;
    let end = |values| shaped(py, x.shape(), values);
    Ok((end(&band.low)?, end(&band.high)?))
}

#[pymethods]
impl Fit {
    #[staticmethod]
    fn from_json(bytes: &[u8]) -> PyResult<Self> {
        let fit = truefit::Fit::from_json(bytes);
        fit.map(Self::from).map_err(raise)
    }

    fn to_json(&self) -> String {
        self.fit.to_json()
    }

    #[getter]
    fn degree(&self) -> usize {
        self.fit.degree()
    }

    #[getter]
    fn skipped(&self) -> u64 {
        self.fit.skipped()
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.fit.coefficients().to_pyarray(py)
    }

    #[getter]
    fn std_errors<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.fit.std_errors().to_pyarray(py)
    }

    #[getter]
    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        quality::covariance(py, self.fit.covariance())
    }

    fn estimates(&self, level: f64) -> PyResult<[Vec<f64>; 4]> {
        quality::estimates(self.fit.estimates(level))
    }

    #[getter]
    fn quality(&self) -> Quality {
        Quality(*self.fit.quality())
    }

    #[getter]
    fn x_range(&self) -> [f64; 2] {
        self.fit.x_range()
    }

    #[getter]
    fn names(&self) -> [&str; 2] {
        self.fit.names()
    }

    #[getter]
    fn scales(&self) -> Scales {
        let [x, y] = self.fit.units().map(|unit| unit.map(String::from));
        (self.fit.time_axis().copied().map(TimeAxis), x, y)
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.fit.warnings().iter().map(Warning::to_string).collect()
    }

    /// The warnings to issue. Doubt about the residuals alone is routine on noise-free data.
    #[getter]
    fn alerts(&self) -> Vec<String> {
        let is_alert = |warning: &&Warning| !matches!(warning, Warning::UncertainResiduals { .. });
        let alerts = self.fit.warnings().iter().filter(is_alert);
        alerts.map(Warning::to_string).collect()
    }

    #[getter]
    fn error_bounds<'py>(&self, py: Python<'py>) -> Option<Vector<'py>> {
        Some(self.fit.error_bounds()?.to_pyarray(py))
    }

    #[getter]
    fn outliers(&self) -> &[usize] {
        self.fit.robustness().map_or(&[], |robust| &robust.outliers)
    }

    #[getter]
    fn converged(&self) -> bool {
        self.fit.robustness().is_none_or(|robust| robust.converged)
    }

    /// The rows that were kept, unless they all were; and their x, y and perhaps weight or sigma.
    #[getter]
    fn scatter<'py>(&self, py: Python<'py>) -> PyResult<(&[usize], Array<'py>)> {
        let Scatter { rows, values, columns } = &self.scatter;
        let columns = *columns.max(&2);
        Ok((rows, shaped(py, &[columns, values.len() / columns], values)?))
    }

    #[getter]
    fn polynomial(&self) -> Polynomial {
        Polynomial(self.fit.polynomial().clone())
    }

    fn at(&self, x: f64) -> f64 {
        self.fit.polynomial().eval(x)
    }

    fn evaluate<'py>(&self, x: &Array<'py>) -> PyResult<Array<'py>> {
        evaluate(self.fit.polynomial(), x)
    }

    fn confidence_interval<'py>(
        &self,
        x: &Array<'py>,
        level: f64,
    ) -> PyResult<(Array<'py>, Array<'py>)> {
        band(x, |x| self.fit.confidence_interval(x, level))
    }

    #[pyo3(signature = (x, level, weight, /))]
    fn prediction_interval<'py>(
        &self,
        x: &Array<'py>,
        level: f64,
        weight: Option<f64>,
    ) -> PyResult<(Array<'py>, Array<'py>)> {
        band(x, |x| self.fit.prediction_interval(x, level, weight))
    }

    fn inverse<'py>(&self, py: Python<'py>, y: f64) -> PyResult<Vector<'py>> {
        let work = fitting(1, self.degree());
        Ok(compute(py, work, || self.fit.inverse(y))?.to_pyarray(py))
    }

    fn inverse_interval(&self, py: Python<'_>, y: f64, level: f64) -> PyResult<Vec<[f64; 3]>> {
        let work = fitting(1, self.degree());
        let readings = compute(py, work, || self.fit.inverse_interval(y, level))?.into_iter();
        Ok(readings.map(|each| [each.x, each.low, each.high]).collect())
    }

    fn equation(&self, language: &str) -> PyResult<String> {
        let equation = language.parse().and_then(|language| self.fit.equation(language));
        equation.map_err(raise)
    }

    fn summary(&self) -> String {
        self.fit.summary()
    }
}
