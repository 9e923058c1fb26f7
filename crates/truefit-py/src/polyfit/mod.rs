//! NumPy's `polyfit`.
//!
//! A small fit takes less time than a few lines of Python, so users call this function directly.
//! Masks, large integers and arguments that are not plain arrays go to `_polyfit.py`, which checks and
//! converts them, and comes back to [`answer`].

mod exact;
mod problem;
mod vandermonde;

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use crate::array::{float64, int32, numbers};
use crate::call::{compute, fitting, raise};
use crate::operand::Operand;
use problem::{Answer, Extra, Problem};

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(polyfit, module)?)?;
    module.add_function(wrap_pyfunction!(answer, module)?)?;
    module.add_function(wrap_pyfunction!(skipping_nan, module)?)
}

impl Extra {
    #[inline]
    fn new(full: Option<&Bound<'_, PyAny>>, cov: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        Ok(match (full, cov) {
            (Some(full), _) if full.is_truthy()? => Self::Diagnostics,
            (_, Some(cov)) if cov.is_truthy()? => Self::Covariance {
                unscaled: cov.cast::<PyString>().is_ok_and(|cov| cov == "unscaled"),
            },
            _ => Self::Nothing,
        })
    }
}

/// Calls the function of `_polyfit.py` that issues a warning.
#[cold]
fn warn<'py>(py: Python<'py>, function: &str, arguments: impl PyCallArgs<'py>) -> PyResult<()> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let module = MODULE.get_or_try_init(py, || py.import("truefit._polyfit").map(Bound::unbind))?;
    module.call_method1(py, function, arguments).map(drop)
}

/// Turns a matrix of so many `columns`, given row after row, upside down.
fn reverse_rows(values: &mut [f64], columns: usize) {
    let (upper, lower) = values.split_at_mut(values.len() / 2);
    for (upper, lower) in upper.chunks_exact_mut(columns).zip(lower.rchunks_exact_mut(columns)) {
        upper.swap_with_slice(lower);
    }
}

/// The answer for arrays without masks.
#[pyfunction]
#[pyo3(signature = (x, y, degree, rcond, full, w, cov, /))]
fn answer<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    degree: usize,
    rcond: Option<f64>,
    full: Option<&Bound<'py, PyAny>>,
    w: Option<&Bound<'py, PyAny>>,
    cov: Option<&Bound<'py, PyAny>>,
) -> PyResult<Answer<'py>> {
    let (points, w) = ([Operand::new(x)?, Operand::new(y)?], w.map(Operand::new).transpose()?);
    Problem::new(x.py(), points, w, degree, rcond)
        .ok_or_else(|| PyTypeError::new_err("expected x and w to be vectors as long as y"))?
        .answer(Extra::new(full, cov)?)
}

/// The coefficients for each column of a real matrix, and the rows that it used, or 0 if it failed.
#[pyfunction]
#[pyo3(signature = (x, y, degree, w, /))]
fn skipping_nan<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    degree: usize,
    w: Option<&Bound<'py, PyAny>>,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyArray1<u64>>)> {
    let py = x.py();
    let (x, y, w) = (Operand::new(x)?, Operand::new(y)?, w.map(Operand::new).transpose()?);
    let (form, work) = (y.form, fitting(y.values.len(), degree));
    let (x, y, w) = (x.values.column(), y.values.column(), w.as_ref().map(|w| w.values.column()));
    let layout = form.layout().map_err(raise)?;
    let fits = compute(py, work, || truefit::polyfit_many(x, y, layout, degree, w))?;
    if fits.adjusted() > 0 {
        warn(py, "warn_adjusted", ())?;
    }
    let rows = (fits.n().iter().zip(fits.statuses()))
        .map(|(&rows, &status)| if status == truefit::Status::Fitted { rows } else { 0 });
    let rows = PyArray1::from_iter(py, rows);
    let mut coefficients = fits.into_coefficients();
    reverse_rows(&mut coefficients, form.columns.max(1));
    Ok((numbers(py, &[degree + 1, form.columns], coefficients, false)?, rows))
}

/// The problem, if the arguments are plain numbers that need no checks from Python.
#[inline]
fn plain_problem<'py>(
    [x, y, degree]: [&Bound<'py, PyAny>; 3],
    rcond: Option<&Bound<'py, PyAny>>,
    w: Option<&Bound<'py, PyAny>>,
) -> Option<Problem<'py>> {
    let degree = degree.extract().ok().filter(|&degree| degree <= truefit::MAX_DEGREE)?;
    let rcond = rcond.map(|rcond| rcond.extract()).transpose().ok()?;
    let (py, y) = (x.py(), Operand::plain(y).filter(|y| y.form.rows > 0)?);
    let w = w.map_or(Some(None), |w| Operand::plain(w).map(Some))?;
    Problem::new(py, [Operand::plain(x)?, y], w, degree, rcond)
}

/// Least-squares polynomial coefficients, highest power first, as from ``numpy.polyfit``.
///
/// Each is the exact solution, rounded once. Where x is so far from zero that ``polyval`` of those
/// would miss the data, it warns and returns coefficients that evaluate better. ``truefit.fit``
/// has no such limit.
///
/// ``y`` is a vector, or has a series in each column. ``w`` multiplies the residuals, so give
/// 1/sigma. ``rcond``, if given, drops singular values below that share of the largest. ``full``
/// returns ``(coefficients, residuals, rank, singular_values, rcond)``. ``cov`` returns
/// ``(coefficients, covariance)``, scaled by the residuals unless it is ``"unscaled"``.
/// Masked rows are left out, and NaN is not.
///
/// >>> import truefit as tf
/// >>> tf.polyfit([0, 1, 2, 3, 4], [0, 1, 4, 9, 16], 3)
/// array([0., 1., 0., 0.])
#[pyfunction]
#[pyo3(
    signature = (x, y, deg, rcond=None, full=None, w=None, cov=None),
    text_signature = "(x, y, deg, rcond=None, full=False, w=None, cov=False)"
)]
#[allow(clippy::doc_lazy_continuation, reason = "the example is in Python")]
fn polyfit<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    deg: &Bound<'py, PyAny>,
    rcond: Option<&Bound<'py, PyAny>>,
    full: Option<&Bound<'py, PyAny>>,
    w: Option<&Bound<'py, PyAny>>,
    cov: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (py, extra) = (x.py(), Extra::new(full, cov)?);
    let (Answer(coefficients, errors, rank, singular_values, rows), terms) =
        if let Some(problem) = plain_problem([x, y, deg], rcond, w) {
            (problem.answer(extra)?, problem.degree + 1)
        } else {
            let general = GENERAL.import(py, "truefit._polyfit", "polyfit")?;
            let answer: Answer = general.call1((x, y, deg, rcond, full, w, cov))?.extract()?;
            let terms = answer.0.len()?;
            (answer, terms)
        };
    if extra == Extra::Diagnostics {
        let rcond = rcond.cloned().map_or_else(|| float64(py, rows as f64 * f64::EPSILON), Ok)?;
        return (coefficients, errors, int32(py, rank)?, singular_values, rcond)
            .into_bound_py_any(py);
    }
    if rank < terms {
        warn(py, "warn_undetermined", (rank, terms))?;
    }
    match errors {
        Some(covariance) => (coefficients, covariance).into_bound_py_any(py),
        None => Ok(coefficients),
    }
}
