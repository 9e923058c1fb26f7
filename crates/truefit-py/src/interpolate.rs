//! Curves through points that are exact.
//!
//! A small one takes less time than a few lines of Python, so users get this class and function directly.

use numpy::{PyUntypedArrayMethods, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt};

use crate::array::{Array, elements, filled, plain_points};
use crate::call::{compute, count, raise};
use crate::time::TimeAxis;
use crate::values::Values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Interpolant>()?;
    module.add_function(wrap_pyfunction!(interpolate, module)?)?;
    module.add_function(wrap_pyfunction!(rebuilt_interpolant, module)?)
}

/// A curve through knots, or a derivative of one, from `interpolate`.
///
/// Call it for the value at a number or date, or at each of an array of any shape.
#[pyclass(frozen, module = "truefit")]
struct Interpolant {
    curve: truefit::Interpolant,
    settings: Settings,
}

/// What a pickle holds beside the knots and the method.
#[derive(Clone, Default, FromPyObject, IntoPyObject)]
struct Settings {
    #[pyo3(item)]
    axis: Option<TimeAxis>,
    /// The unit of x, as `truefit._scales.Scales` stores it.
    #[pyo3(item, default)]
    unit: Option<String>,
    /// A large integer that is taken off x before it is rounded to a double.
    #[pyo3(item)]
    offset: i128,
    #[pyo3(item)]
    extrapolate: bool,
    /// Of the derivative.
    #[pyo3(item)]
    order: usize,
}

impl Interpolant {
    fn new(py: Python<'_>, knots: [Values; 2], method: &str, settings: Settings) -> PyResult<Self> {
        let ([x, y], method) = (&knots, method.parse().map_err(raise)?);
        let (x, y) = (x.to_slice().map_err(raise)?, y.to_slice().map_err(raise)?);
        let curve = compute(py, 30 * x.len(), || truefit::interpolate(&x, &y, method))?;
        let curve = curve.extrapolate(settings.extrapolate).derivative(settings.order);
        Ok(Self { curve, settings })
    }

    fn scales<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        static SCALES: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let scales = SCALES.import(py, "truefit._scales", "Scales")?;
        scales.call_method1("restored", (self.settings.axis, &self.settings.unit))
    }

    fn evaluate<'py>(&self, x: &Array<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (py, points) = (x.py(), elements(x)?);
        if x.ndim() == 0 {
            return self.curve.eval(points[0]).into_bound_py_any(py);
        }
        let values =
            filled(py, x.shape(), 10 * points.len(), |out| self.curve.eval_into(points, out));
        Ok(values?.into_any())
    }
}

#[pymethods]
impl Interpolant {
    /// The kind of curve.
    #[getter]
    fn method(&self) -> &'static str {
        self.curve.method().name()
    }

    /// The number of rows left out for a missing value.
    #[getter]
    fn skipped(&self) -> usize {
        self.curve.skipped()
    }

    /// With dates as x, the instant from which plain numbers count.
    #[getter]
    fn origin<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.scales(py)?.getattr("origin")
    }

    /// The unit of x, in which plain numbers and derivatives are, if it has one.
    #[getter]
    fn unit<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.scales(py)?.getattr("unit")
    }

    fn __call__<'py>(&self, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        static AMONG_KNOTS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let (py, offset) = (x.py(), self.settings.offset);
        if offset == 0 {
            if let Some(points) = plain_points(x) {
                return self.evaluate(points);
            } else if x.is_instance_of::<PyFloat>() || x.is_instance_of::<PyInt>() {
                return self.curve.eval(x.extract()?).into_bound_py_any(py);
            } else if let Some(points) = Values::plain(x) {
                let points = points.to_slice().map_err(raise)?;
                let fill = |out: &mut [f64]| self.curve.eval_into(&points, out);
                return Ok(filled(py, &[points.len()], 10 * points.len(), fill)?.into_any());
            }
        }
        let among_knots = AMONG_KNOTS.import(py, "truefit._rows", "among_knots")?;
        self.evaluate(among_knots.call1((x, self.scales(py)?, offset))?.cast()?)
    }

    /// The derivative of the given order. Where it jumps at a knot, that on the right.
    #[pyo3(signature = (order=None), text_signature = "($self, order=1)")]
    fn derivative(&self, order: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let more = order.map_or(Ok(1), |order| count(order, "order"))?;
        let order = self.settings.order.saturating_add(more);
        Ok(Self {
            curve: self.curve.derivative(more),
            settings: Settings { order, ..self.settings.clone() },
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (x, y) = self.curve.knots();
        let rebuild = py.import("truefit._core")?.getattr("rebuilt_interpolant")?;
        let arguments = (x.to_pyarray(py), y.to_pyarray(py), self.method(), self.settings.clone());
        (rebuild, arguments).into_bound_py_any(py)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (order, remark) = (self.settings.order, self.scales(py)?.getattr("remark")?);
        let derived = if order > 0 { format!("derivative {order} of ") } else { String::new() };
        let (method, knots) = (self.method(), self.curve.knots().0.len());
        Ok(format!("<truefit.Interpolant: {derived}{method} through {knots} knots{remark}>"))
    }
}

#[pyfunction]
fn rebuilt_interpolant(
    x: &Bound<'_, PyAny>,
    y: &Bound<'_, PyAny>,
    method: &str,
    settings: Settings,
) -> PyResult<Interpolant> {
    Interpolant::new(x.py(), [Values::new(x, "x")?, Values::new(y, "y")?], method, settings)
}

/// The curve through the knots ``(x, y)``, which may come in any order.
///
/// ``"cubic"`` is the not-a-knot spline, ``"pchip"`` keeps monotone data monotone, and
/// ``"polynomial"`` is the one polynomial through all the knots. Outside them the curve is NaN
/// unless `extrapolate` is true. `time_unit` is as in `fit`.
///
/// >>> import truefit as tf
/// >>> curve = tf.interpolate([2, 0, 1], [4, 0, 1], "cubic")
/// >>> curve([1.5, 3]), curve.derivative()(1.5)
/// (array([2.25,  nan]), 3.0)
#[pyfunction]
#[pyo3(
    signature = (x, y, method="linear", *, extrapolate=None, time_unit=None),
    text_signature = "(x, y, method='linear', *, extrapolate=False, time_unit=None)"
)]
#[allow(clippy::doc_lazy_continuation, reason = "the example is in Python")]
fn interpolate<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    method: &str,
    extrapolate: Option<&Bound<'py, PyAny>>,
    time_unit: Option<&Bound<'py, PyAny>>,
) -> PyResult<Interpolant> {
    let (py, extrapolate) = (x.py(), extrapolate.map_or(Ok(false), |flag| flag.is_truthy())?);
    let (knots, settings) = match (Values::plain(x), Values::plain(y), time_unit) {
        (Some(x), Some(y), None) => ([x, y], Settings::default()),
        _ => {
            let prepared = py.import("truefit._rows")?.call_method1("knots", (x, y, time_unit))?;
            let (x, y, axis, unit, offset) = prepared.extract()?;
            let settings = Settings { axis, unit, offset, ..Settings::default() };
            ([Values::new(&x, "x")?, Values::new(&y, "y")?], settings)
        }
    };
    Interpolant::new(py, knots, method, Settings { extrapolate, ..settings })
}
