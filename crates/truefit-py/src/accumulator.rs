//! Fits of data that arrives in pieces.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use truefit::Weighting;

use crate::call::{LONG, compute, count, fitting, raise};
use crate::fit::Fit;
use crate::options::{Options, column_or_rule, weight_rule};
use crate::rows::{Scales, scaled};
use crate::values::{Values, weight_column};

/// Running sums. The lock is never held while the GIL is released, so threads sum their pieces side
/// by side, and neither a signal handler nor a forked child can find it taken.
#[pyclass(frozen, module = "truefit._core")]
pub(crate) struct Accumulator(Mutex<truefit::Accumulator>);

impl Accumulator {
    pub(crate) fn lock(&self) -> MutexGuard<'_, truefit::Accumulator> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn empty(degree: usize, exact: bool) -> truefit::Result<truefit::Accumulator> {
    if exact { truefit::Accumulator::exact(degree) } else { truefit::Accumulator::new(degree) }
}

#[pymethods]
impl Accumulator {
    #[new]
    fn new(degree: &Bound<'_, PyAny>, exact: bool) -> PyResult<Self> {
        let sums = empty(count(degree, "degree")?, exact).map_err(raise)?;
        Ok(Self(sums.into()))
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let sums = truefit::Accumulator::from_bytes(bytes).map_err(raise)?;
        Ok(Self(sums.into()))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.lock().to_bytes()
    }

    #[getter]
    fn degree(&self) -> usize {
        self.lock().degree()
    }

    #[getter]
    fn exact(&self) -> bool {
        self.lock().is_exact()
    }

    #[getter]
    fn n(&self) -> u64 {
        self.lock().n()
    }

    #[getter]
    fn skipped(&self) -> u64 {
        self.lock().skipped()
    }

    #[pyo3(signature = (x, y, weights, sigma, /))]
    fn update<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        y: &Bound<'py, PyAny>,
        weights: Option<&Bound<'py, PyAny>>,
        sigma: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<()> {
        let py = x.py();
        let (x, y) = (Values::new(x, "x")?, Values::new(y, "y")?);
        // A rule beside `sigma` is refused as a column would be.
        let (weights, rule) =
            if sigma.is_some() { (weights, None) } else { column_or_rule(weights) };
        let rule = rule.map(weight_rule).transpose()?;
        let (weighting, weights) = weight_column(weights, sigma, x.len())?;
        let (degree, exact) = (self.degree(), self.exact());
        let work = fitting(x.len(), degree).saturating_mul(if exact { 50 } else { 1 });
        let (x, y, weights) = (x.column(), y.column(), weights.as_ref().map(Values::column));
        let piece = compute(py, work, || {
            let mut piece = empty(degree, exact)?;
            match (weights, rule) {
                (_, Some(rule)) => piece.update_by_rule(x, y, rule),
                (Some(weights), _) => piece.update_weighted(x, y, weights, weighting),
                _ => piece.update(x, y),
            }
            .map(|()| piece)
        })?;
        let merged = self.lock().merge(&piece);
        merged.map_err(raise)
    }

    fn merge(&self, other: &Self) -> PyResult<()> {
        let other = other.lock().clone();
        let merged = self.lock().merge(&other);
        merged.map_err(raise)
    }

    #[pyo3(signature = (options, scales, /))]
    fn fit(&self, py: Python<'_>, options: Options<'_>, scales: Scales) -> PyResult<Fit> {
        let (sums, specification) = (self.lock().clone(), options.specification(Weighting::Equal)?);
        let work = if sums.is_exact() { LONG } else { 0 };
        let fit = compute(py, work, || sums.fit_as(specification))?;
        Ok(scaled(fit, scales).into())
    }
}
