//! Polynomial fits.

use std::cell::LazyCell;

use numpy::{PyUntypedArrayMethods, ToPyArray};
use pyo3::prelude::*;
use truefit::{Band, Observation, Specification, Uncertain, Warning};

use crate::array::{Array, Vector, elements, shaped};
use crate::call::{LONG, compute, count, fitting, raise};
use crate::options::{Options, column_or_rule, weight_rule, work};
use crate::polynomial::{Polynomial, evaluate};
use crate::quality::{self, Quality};
use crate::rows::{Rows, Scales};
use crate::scatter::Scatter;
use crate::time::TimeAxis;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Fit>()?;
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(critical_value, module)?)?;
    module.add_function(wrap_pyfunction!(compare, module)?)
}

/// A finished fit, which `truefit.Fit` wraps.
#[pyclass(frozen, str = "{fit}", module = "truefit._core")]
pub(crate) struct Fit {
    pub(crate) fit: truefit::Fit,
    scatter: Option<Scatter>,
}

impl From<truefit::Fit> for Fit {
    fn from(fit: truefit::Fit) -> Self {
        Self { fit, scatter: None }
    }
}

#[pyfunction]
#[pyo3(signature = (x, y, degree, weights, sigma, powers, through, ridge, robust, errors, time_unit, /))]
#[allow(clippy::too_many_arguments, reason = "these are the options of a fit")]
fn fit<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    degree: Bound<'py, PyAny>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    powers: Option<Bound<'py, PyAny>>,
    through: Option<&Bound<'py, PyAny>>,
    ridge: f64,
    robust: Bound<'py, PyAny>,
    errors: Bound<'py, PyAny>,
    time_unit: Option<&str>,
) -> PyResult<Fit> {
    let (py, (weights, rule)) = (x.py(), column_or_rule(weights));
    let mut rows = Rows::new([x, y], [weights, sigma, through], time_unit)?;
    let (weight_rule, through) = (rule.cloned(), Some(std::mem::take(&mut rows.through)));
    let options = Options { degree, weight_rule, powers, through, ridge, robust, errors };
    let specification = options.specification(rows.weighting)?;
    let (work, fitter) = (work(&specification, rows.x.len()), rows.fitter(&specification));
    let (x, y) = (rows.x.column(), rows.y.column());
    let fit = rows.described(compute(py, work, || fitter.fit(x, y))?)?;
    Ok(Fit { scatter: Scatter::of(&rows, &fit), fit })
}

/// The degree, quality, leave-one-out error, score, and p-value of the top term.
type ComparisonRow = (usize, Quality, f64, f64, f64);
type Choice = (usize, String);

/// A row for each degree, and the automatic choice with its reason.
#[pyfunction]
#[pyo3(signature = (x, y, max_degree, weights, sigma, through, ridge, /))]
fn compare<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    max_degree: Option<&Bound<'py, PyAny>>,
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    through: Option<&Bound<'py, PyAny>>,
    ridge: f64,
) -> PyResult<(Vec<ComparisonRow>, Option<Choice>)> {
    let py = x.py();
    let (weights, rule) = column_or_rule(weights);
    let rows = Rows::new([x, y], [weights, sigma, through], None)?;
    let specification = Specification {
        degree: max_degree.map(|degree| count(degree, "max_degree")).transpose()?,
        weight_rule: rule.map(weight_rule).transpose()?,
        through: rows.through.clone(),
        ridge,
        ..Specification::default()
    };
    let fitter = rows.fitter(&specification);
    let (x, y) = (rows.x.column(), rows.y.column());
    let rows = compute(py, LONG, || fitter.compare(x, y))?;
    let figures = rows.iter().map(|row| {
        (row.degree, Quality(row.quality), row.cv_error, row.score, row.top_term_p_value)
    });
    let chosen =
        rows.first().and_then(|row| row.choice).map(|(degree, why)| (degree, why.to_string()));
    Ok((figures.collect(), chosen))
}

/// The half-width of an interval in standard errors that have this `freedom`.
#[pyfunction]
fn critical_value(freedom: f64, level: f64) -> PyResult<f64> {
    let interval = Uncertain { value: 0.0, std_error: 1.0, freedom }.interval(level);
    interval.map(|[_, high]| high).map_err(raise)
}

/// A new reading's weight and sigma, each one number or one for each x; and its replicates.
pub(crate) type NewReading<'py> = (Option<Array<'py>>, Option<Array<'py>>, Bound<'py, PyAny>);

pub(crate) fn observation<'a>(
    (weight, sigma, replicates): &'a NewReading,
) -> PyResult<Observation<'a>> {
    let mut new = Observation::default().replicates(count(replicates, "replicates")?);
    new = match weight.as_ref().map(elements).transpose()? {
        Some(&[weight]) => new.weight(weight),
        weights => weights.map_or(new, |weights| new.weights(weights)),
    };
    Ok(match sigma.as_ref().map(elements).transpose()? {
        Some(&[sigma]) => new.sigma(sigma),
        sigmas => sigmas.map_or(new, |sigmas| new.sigmas(sigmas)),
    })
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
        let is_alert = |warning: &&Warning| {
            !matches!(
                warning,
                Warning::UncertainResiduals { .. } | Warning::CoefficientsLoseCurve { .. }
            )
        };
        let alerts = self.fit.warnings().iter().filter(is_alert);
        alerts.map(Warning::to_string).collect()
    }

    /// The warning to issue when the coefficients are asked for.
    #[getter]
    fn coefficient_alert(&self) -> Option<String> {
        let is_it = |warning: &&Warning| matches!(warning, Warning::CoefficientsLoseCurve { .. });
        self.fit.warnings().iter().find(is_it).map(Warning::to_string)
    }

    #[getter]
    fn fails_a_check(&self) -> bool {
        self.fit.checks().is_some_and(|checks| checks.has_pattern() || checks.has_unequal_scatter())
    }

    #[getter]
    fn errors(&self) -> &'static str {
        self.fit.quality().errors().name()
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
    fn scatter<'py>(&self, py: Python<'py>) -> PyResult<(Vec<usize>, Array<'py>)> {
        let kept = LazyCell::new(|| Scatter::kept(&self.fit));
        let Scatter { rows, values, columns } = self.scatter.as_ref().unwrap_or_else(|| &kept);
        Ok((rows.clone(), shaped(py, &[*columns, values.len() / columns], values)?))
    }

    #[getter]
    fn polynomial(&self) -> Polynomial {
        Polynomial(self.fit.polynomial().clone())
    }

    fn carried(&self, ticks: i128, ticks_per_unit: u64) -> PyResult<[Vec<f64>; 2]> {
        self.fit.carried(ticks, ticks_per_unit).map_err(raise)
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

    fn prediction_interval<'py>(
        &self,
        x: &Array<'py>,
        level: f64,
        new: NewReading<'py>,
    ) -> PyResult<(Array<'py>, Array<'py>)> {
        let new = observation(&new)?;
        band(x, |x| self.fit.prediction_interval(x, level, new))
    }

    fn inverse<'py>(&self, py: Python<'py>, y: f64, extrapolate: bool) -> PyResult<Vector<'py>> {
        let work = fitting(1, self.degree());
        Ok(compute(py, work, || self.fit.inverter(extrapolate)?.solve(y))?.to_pyarray(py))
    }

    fn inverse_interval(
        &self,
        y: f64,
        level: f64,
        new: NewReading<'_>,
        extrapolate: bool,
    ) -> PyResult<Vec<[f64; 3]>> {
        let (py, work, new) = (new.2.py(), fitting(1, self.degree()), observation(&new)?);
        let readings =
            compute(py, work, || self.fit.inverse_interval_with(y, level, new, extrapolate))?;
        Ok(readings.into_iter().map(|each| [each.x, each.low, each.high]).collect())
    }

    /// The values, their standard errors, and the degrees of freedom of those.
    fn derivative<'py>(
        &self,
        x: &Array<'py>,
        order: &Bound<'py, PyAny>,
    ) -> PyResult<(Array<'py>, Array<'py>, f64)> {
        let (py, points, order) = (x.py(), elements(x)?, count(order, "order")?);
        let work = fitting(points.len(), self.degree());
        let Uncertain { value, std_error, freedom } =
            compute(py, work, || self.fit.derivative(points, order))?;
        Ok((shaped(py, x.shape(), &value)?, shaped(py, x.shape(), &std_error)?, freedom))
    }

    fn area(&self, py: Python<'_>, start: f64, end: f64) -> PyResult<(f64, f64, f64)> {
        let area = compute(py, fitting(1, self.degree()), || self.fit.area(start, end))?;
        Ok((area.value, area.std_error, area.freedom))
    }

    fn equation(&self, language: &str) -> PyResult<String> {
        let equation = language.parse().and_then(|language| self.fit.equation(language));
        equation.map_err(raise)
    }

    fn summary(&self) -> String {
        self.fit.summary()
    }
}
