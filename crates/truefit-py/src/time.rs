//! Dates as x.

use std::num::NonZero;

use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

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

    /// The axis that starts at the earliest date.
    fn covering(&self) -> PyResult<truefit::TimeAxis> {
        // Subtracting 1 wraps NaT to the top, where it is never the least.
        let widen = |(before, latest): (i64, i64), &tick: &i64| {
            (before.min(tick.wrapping_sub(1)), latest.max(tick))
        };
        let ends = match self.ticks()?.iter().fold((i64::MAX, MISSING), widen) {
            (_, MISSING) => [0, 0],
            (before, latest) => [before + 1, latest],
        };
        let tick = i128::from(self.nanoseconds_per_tick.get());
        let [earliest, latest] = ends.map(|end| i128::from(end) * tick);
        Ok(truefit::TimeAxis::covering(earliest, latest).with_utc(self.zoned == Some(true)))
    }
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
        dates.covering().map(Self)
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
