//! The columns of one fit. Plain numbers are read here, and `truefit._rows` prepares the rest.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};
use truefit::{Fitter, Specification, Weighting};

use crate::time::{Dates, TimeAxis};
use crate::values::{Values, weight_column};

type Object<'py> = Bound<'py, PyAny>;

/// What x and y stand for: the stored form of `truefit._scales.Scales`.
pub(crate) type Scales = (Option<TimeAxis>, Option<String>, Option<String>);

/// The `fit` with its `scales` recorded.
pub(crate) fn scaled(fit: truefit::Fit, (axis, x_unit, y_unit): Scales) -> truefit::Fit {
    let fit = fit.with_units(x_unit.as_deref(), y_unit.as_deref());
    match axis {
        Some(axis) => fit.with_time_axis(axis.0),
        None => fit,
    }
}

/// The tuple `truefit._rows.Rows`.
#[derive(FromPyObject)]
struct Prepared<'py> {
    x: Object<'py>,
    y: Object<'py>,
    weights: Option<Object<'py>>,
    sigma: Option<Object<'py>>,
    through: Option<Vec<(f64, f64)>>,
    scales: Object<'py>,
    names: [String; 2],
}

/// Columns that pair row by row, as numbers on one scale.
pub(crate) struct Rows<'py> {
    pub(crate) x: Values<'py>,
    pub(crate) y: Values<'py>,
    pub(crate) weighting: Weighting,
    pub(crate) weights: Option<Values<'py>>,
    pub(crate) through: Vec<(f64, f64)>,
    /// The scales and the names, unless every argument was plain.
    meaning: Option<(Object<'py>, [String; 2])>,
}

impl<'py> Rows<'py> {
    #[inline]
    pub(crate) fn new(
        [x, y]: [&Object<'py>; 2],
        [weights, sigma, through]: [Option<&Object<'py>>; 3],
        time_unit: Option<&str>,
    ) -> PyResult<Self> {
        static ROWS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if time_unit.is_none()
            && let Some(rows) = Self::plain([x, y], [weights, sigma, through])
        {
            return Ok(rows);
        }
        let prepare = ROWS.import(x.py(), "truefit._rows", "rows")?;
        let given: Prepared =
            prepare.call1((x, y, weights, sigma, through, time_unit))?.extract()?;
        let x = if given.x.is_instance_of::<PyTuple>() {
            let (dates, axis): (Dates, TimeAxis) = given.x.extract()?;
            Values::times(&dates, axis.0)?
        } else {
            Values::new(&given.x, "x")?
        };
        let (weighting, weights) =
            weight_column(given.weights.as_ref(), given.sigma.as_ref(), x.len())?;
        let (y, through) = (Values::new(&given.y, "y")?, given.through.unwrap_or_default());
        Ok(Self { x, y, weighting, weights, through, meaning: Some((given.scales, given.names)) })
    }

    #[inline]
    fn plain(
        [x, y]: [&Object<'py>; 2],
        [weights, sigma, through]: [Option<&Object<'py>>; 3],
    ) -> Option<Self> {
        let (x, y) = (Values::plain(x)?, Values::plain(y)?);
        let column = |object: &Object<'py>| {
            if object.is_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
                Some(Values::constant(object.py(), object.extract().ok()?, x.len()))
            } else {
                Values::plain(object)
            }
        };
        let (weighting, weights) = match (weights, sigma) {
            (None, None) => (Weighting::Equal, None),
            (Some(weights), None) => (Weighting::Relative, Some(column(weights)?)),
            (None, Some(sigma)) => (Weighting::Sigma, Some(column(sigma)?)),
            (Some(_), Some(_)) => return None,
        };
        let pair = |pair: Object<'py>| {
            let pair = Values::plain(&pair).filter(|pair| pair.len() == 2)?;
            Some((pair.column().get(0), pair.column().get(1)))
        };
        let through = match through {
            Some(list) => list.cast::<PyList>().ok()?.iter().map(pair).collect::<Option<_>>()?,
            None => Vec::new(),
        };
        Some(Self { x, y, weighting, weights, through, meaning: None })
    }

    /// A fitter that has these rows' weights.
    #[inline]
    pub(crate) fn fitter<'a>(&'a self, specification: &'a Specification) -> Fitter<'a> {
        Fitter::new(specification)
            .weighted(self.weighting, self.weights.as_ref().map(Values::column))
    }

    /// The `fit` of these rows, with what its x and y stand for.
    #[inline]
    pub(crate) fn described(&self, fit: truefit::Fit) -> PyResult<truefit::Fit> {
        let Some((scales, [x, y])) = &self.meaning else {
            return Ok(fit);
        };
        scales.call_method1("check_resolved", <(f64, f64)>::from(fit.x_range()))?;
        let fit = scaled(fit, scales.call_method0("stored")?.extract()?);
        Ok(if x == "x" && y == "y" { fit } else { fit.with_names(x, y) })
    }
}
