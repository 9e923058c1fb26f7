//! Dates as x.

use std::num::NonZero;

use numpy::{PyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::array::{Array, filled};
use crate::call::raise;

/// NumPy's NaT.
const MISSING: i64 = i64::MIN;

/// The tuple `truefit._dates.Dates`: ticks in C order.
#[derive(FromPyObject)]
pub(crate) struct Dates<'py> {
    pub(crate) ticks: PyReadonlyArrayDyn<'py, i64>,
    pub(crate) nanoseconds_per_tick: NonZero<u64>,
    zoned: Option<bool>,
}

impl Dates<'_> {
    pub(crate) fn ticks(&self) -> PyResult<&[i64]> {
        Ok(self.ticks.as_slice()?)
    }
}

/// The ticks of `items`, unless they are not all `None` or of the very class of `zero`.
///
/// `zero` is the `datetime`, `date` or `timedelta` to count from. A date's tick is a day, and
/// otherwise it is a microsecond.
#[pyfunction]
pub(crate) fn ticks_since<'py>(
    items: &Bound<'py, PyList>,
    zero: &Bound<'py, PyAny>,
    in_days: bool,
) -> Option<Bound<'py, PyArray1<i64>>> {
    let (py, class) = (items.py(), zero.get_type());
    let parts = [(intern!(py, "seconds"), 86_400), (intern!(py, "microseconds"), 1_000_000)];
    let tick = |item: Bound<PyAny>| {
        if !item.is_exact_instance(&class) {
            return item.is_none().then_some(MISSING);
        }
        // This fails if only one of them has a time zone.
        let elapsed = item.sub(zero).ok()?;
        let part = |name| elapsed.getattr(name).ok()?.extract::<i64>().ok();
        let mut finer = parts.iter().filter(|_| !in_days);
        finer.try_fold(part(intern!(py, "days"))?, |sum, &(name, size)| {
            sum.checked_mul(size)?.checked_add(part(name)?)
        })
    };
    Some(PyArray1::from_vec(py, items.iter().map(tick).collect::<Option<_>>()?))
}

/// Says that x is the time since an origin, in a unit.
#[pyclass(frozen, from_py_object, eq, str = "{0}", module = "truefit._core")]
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TimeAxis(pub(crate) truefit::TimeAxis);

#[pymethods]
impl TimeAxis {
    #[new]
    fn new(origin: i128, unit: &str, utc: bool) -> PyResult<Self> {
        let unit = unit.parse().map_err(raise)?;
        Ok(Self(truefit::TimeAxis { origin, unit, utc }))
    }

    #[staticmethod]
    fn covering(dates: Dates<'_>) -> PyResult<Self> {
        let axis =
            truefit::TimeAxis::covering_ticks(dates.ticks()?, dates.nanoseconds_per_tick.get());
        Ok(Self(axis.with_utc(dates.zoned == Some(true))))
    }

    fn __getnewargs__(&self) -> (i128, &'static str, bool) {
        (self.origin(), self.unit(), self.utc())
    }

    #[getter]
    fn origin(&self) -> i128 {
        self.0.origin
    }

    #[getter]
    fn unit(&self) -> &'static str {
        self.0.unit.name()
    }

    #[getter]
    fn utc(&self) -> bool {
        self.0.utc
    }

    fn x<'py>(&self, py: Python<'py>, dates: Dates<'py>) -> PyResult<Array<'py>> {
        let (ticks, tick) = (dates.ticks()?, dates.nanoseconds_per_tick.get());
        filled(py, dates.ticks.shape(), ticks.len(), |out| self.0.x_into(ticks, tick, out))
    }

    fn instant(&self, x: f64) -> Option<i128> {
        self.0.instant(x)
    }
}
