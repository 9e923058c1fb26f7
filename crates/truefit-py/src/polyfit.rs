//! NumPy's `polyfit` and `polyval`.
//!
//! A small fit takes less time than a few lines of Python, so users call these functions directly.
//! Whatever is not the common case goes on to the function of the same name in `truefit._numpy`.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat};
use truefit::PlainFit;

use crate::array::{Array, Vector, reversed};
use crate::call::{fitting, raise, run};
use crate::polynomial::evaluate;
use crate::values::Values;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(polyfit, module)?)?;
    module.add_function(wrap_pyfunction!(plain_fit, module)?)?;
    module.add_function(wrap_pyfunction!(polyval, module)?)
}

#[inline]
fn solve(
    py: Python<'_>,
    [x, y]: [&Values<'_>; 2],
    degree: usize,
    w: Option<&Values<'_>>,
) -> truefit::Result<PlainFit> {
    let work = fitting(x.len(), degree);
    let (x, y, w) = (x.column(), y.column(), w.map(Values::column));
    run(py, work, || truefit::polyfit(x, y, degree, w))
}

/// The coefficients with the highest power first, whether they were adjusted, and the rows skipped.
#[pyfunction]
#[pyo3(signature = (x, y, degree, w, /))]
fn plain_fit<'py>(
    x: &Bound<'py, PyAny>,
    y: &Bound<'py, PyAny>,
    degree: usize,
    w: Option<&Bound<'py, PyAny>>,
) -> PyResult<(Vector<'py>, bool, u64)> {
    let py = x.py();
    let (x, y) = (Values::new(x, "x")?, Values::new(y, "y")?);
    let w = w.map(|w| Values::new(w, "w")).transpose()?;
    let fit = solve(py, [&x, &y], degree, w.as_ref()).map_err(raise)?;
    let coefficients = reversed(py, fit.coefficients());
    Ok((coefficients, fit.is_adjusted(), fit.skipped()))
}

/// A plain column, or one of pandas or Polars that holds a plain array.
#[inline]
fn common_column<'py>(object: &Bound<'py, PyAny>) -> Option<Values<'py>> {
    Values::plain(object).or_else(|| {
        // An array of another class may have a mask.
        let is_table_column = !object.is_instance_of::<PyUntypedArray>()
            && object.hasattr(intern!(object.py(), "name")).ok()?
            && !object
                .hasattr(intern!(object.py(), "__dask_graph__"))
                .ok()?;
        let array = is_table_column.then(|| object.call_method0(intern!(object.py(), "__array__")));
        Values::plain(&array?.ok()?)
    })
}

/// The fit, if the arguments are plain and no row is at fault.
#[inline]
fn common_fit<'py>(
    [x, y, degree]: [&Bound<'py, PyAny>; 3],
    w: Option<&Bound<'py, PyAny>>,
) -> Option<truefit::Result<PlainFit>> {
    let (py, degree) = (x.py(), degree.extract().ok()?);
    let (x, y) = (common_column(x)?, common_column(y)?);
    let w = match w {
        Some(w) => Some(common_column(w)?),
        None => None,
    };
    // Rows of zero weight are skipped by right, and NaN is not.
    let is_whole = || {
        let columns = [Some(&x), Some(&y), w.as_ref()].into_iter().flatten();
        w.is_some() && (columns.map(Values::to_slice)).all(|all| all.iter().all(|v| v.is_finite()))
    };
    match solve(py, [&x, &y], degree, w.as_ref()) {
        Ok(fit) if fit.skipped() == 0 || is_whole() => Some(Ok(fit)),
        Err(error @ truefit::Error::Interrupted) => Some(Err(error)),
        _ => None,
    }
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
    let py = x.py();
    let is_off =
        |flag: Option<&Bound<PyAny>>| flag.is_none_or(|flag| flag.is(PyBool::new(py, false)));
    if rcond.is_none()
        && is_off(full)
        && is_off(cov)
        && let Some(fit) = common_fit([x, y, deg], w)
    {
        let fit = fit.map_err(raise)?;
        if fit.is_adjusted() {
            py.import("truefit._numpy")?.call_method0("warn_adjusted")?;
        }
        return Ok(reversed(py, fit.coefficients()).into_any());
    }
    let general = GENERAL.import(py, "truefit._numpy", "polyfit")?;
    general.call1((x, y, deg, rcond, full, w, cov))
}

/// The polynomial whose coefficients, highest power first, are plain and finite.
fn common_polynomial(p: &Bound<'_, PyAny>) -> Option<truefit::Polynomial> {
    let mut coefficients = Values::plain(p)?.to_slice().into_owned();
    coefficients.reverse();
    truefit::Polynomial::new(&coefficients).ok()
}

/// The polynomial ``p``, highest power first, at ``x``, as from ``numpy.polyval``.
///
/// Real values are computed with twice a double's precision and rounded once, so they keep their
/// digits near a root.
///
/// >>> import truefit as tf
/// >>> tf.polyval([3, 0, 1], [0.5, 2.0])
/// array([ 1.75, 13.  ])
#[pyfunction]
#[allow(clippy::doc_lazy_continuation, reason = "the example is in Python")]
fn polyval<'py>(p: &Bound<'py, PyAny>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static FLOAT64: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = x.py();
    let is_common = |x: &&Array| x.ndim() > 0 && x.is_c_contiguous() && x.is_aligned();
    if let Ok(x) = x.cast::<PyFloat>()
        && let Some(polynomial) = common_polynomial(p)
    {
        let float64 = FLOAT64.import(py, "numpy", "float64")?;
        return float64.call1((polynomial.eval(x.value()),));
    }
    if x.is_exact_instance_of::<PyUntypedArray>()
        && let Some(x) = x.cast().ok().filter(is_common)
        && let Some(polynomial) = common_polynomial(p)
    {
        return Ok(evaluate(&polynomial, x)?.into_any());
    }
    GENERAL
        .import(py, "truefit._numpy", "polyval")?
        .call1((p, x))
}
