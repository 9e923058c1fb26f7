//! NumPy's `polyfit`.
//!
//! A small fit takes less time than a few lines of Python, so users call this function directly.
//! Masks, large integers and arguments that are not plain arrays go to `_polyfit.py`, which checks and
//! converts them.

use numpy::{PyReadonlyArrayDyn, ToPyArray};
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;
use pyo3::{IntoPyObjectExt, import_exception};
use truefit::Error;
use truefit::numpy::{Extra, Origins, Polyfit};

use crate::array::{float64, int32, numbers};
use crate::call::{fitting, raise, run};
use crate::operand::Operand;

import_exception!(numpy.linalg, LinAlgError);

type Object<'py> = Bound<'py, PyAny>;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(polyfit, module)?)
}

/// Calls a function of `_polyfit.py`.
#[cold]
fn in_python<'py>(
    py: Python<'py>,
    function: &str,
    arguments: impl PyCallArgs<'py>,
) -> PyResult<Object<'py>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let module = MODULE.get_or_try_init(py, || py.import("truefit._polyfit").map(Bound::unbind))?;
    module.bind(py).call_method1(function, arguments)
}

/// The arguments of a call, as numbers.
struct Arguments<'py> {
    x: Operand<'py>,
    y: Operand<'py>,
    w: Option<Operand<'py>>,
    degree: usize,
    masks: Option<PyReadonlyArrayDyn<'py, bool>>,
    origins: Option<Origins>,
}

impl<'py> Arguments<'py> {
    /// Those that are plain numbers, of shapes that need no checks from Python.
    #[inline]
    fn plain([x, y, degree]: [&Object<'py>; 3], w: Option<&Object<'py>>) -> Option<Self> {
        let degree = degree.extract().ok().filter(|&degree| degree <= truefit::MAX_DEGREE)?;
        let y = Operand::plain(y).filter(|y| y.storage.rows > 0)?;
        let vector =
            |it| Operand::plain(it).filter(|it| it.is_vector && it.storage.rows == y.storage.rows);
        let (x, w) = (vector(x)?, w.map_or(Some(None), |w| vector(w).map(Some))?);
        Some(Self { x, y, w, degree, masks: None, origins: None })
    }

    /// From the tuple `truefit._polyfit.Arguments`.
    fn converted(tuple: &Object<'py>) -> PyResult<Self> {
        let (x, y, w, degree, masks, origins): (Object, Object, Option<Object>, _, _, _) =
            tuple.extract()?;
        let w = w.as_ref().map(Operand::new).transpose()?;
        Ok(Self { x: Operand::new(&x)?, y: Operand::new(&y)?, w, degree, masks, origins })
    }
}

/// The exception that NumPy raises for an error.
#[cold]
fn raise_as_numpy(error: Error) -> PyErr {
    let not_finite = |name, kind, row| {
        LinAlgError::new_err(format!(
            "{name} is {kind} in row {row}; remove or mask the row, or use truefit.fit, which skips NaN"
        ))
    };
    match error {
        Error::Missing { name, row } => not_finite(name, "NaN", row),
        Error::Infinite { name, row } => not_finite(name, "infinite", row),
        Error::TooFewRows { .. } => PyValueError::new_err(
            "the number of data points must exceed order to scale the covariance matrix",
        ),
        Error::Singular => {
            LinAlgError::new_err("the data does not determine the coefficients or their covariance")
        }
        error => raise(error),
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
    let py = x.py();
    let extra = match (full, cov) {
        (Some(full), _) if full.is_truthy()? => Extra::Diagnostics,
        (_, Some(cov)) if cov.cast::<PyString>().is_ok_and(|cov| cov == "unscaled") => {
            Extra::UnscaledCovariance
        }
        (_, Some(cov)) if cov.is_truthy()? => Extra::Covariance,
        _ => Extra::Nothing,
    };
    let given = match Arguments::plain([x, y, deg], w) {
        Some(plain) => plain,
        None => Arguments::converted(&in_python(py, "arguments", (x, y, deg, rcond, w))?)?,
    };
    let call = Polyfit {
        w: given.w.as_ref().map(Operand::array),
        rcond: rcond.map(|rcond| rcond.extract()).transpose()?,
        extra,
        masks: given.masks.as_ref().map(|masks| masks.as_slice()).transpose()?,
        origins: given.origins.as_ref(),
        ..Polyfit::new(given.x.array(), given.y.array(), given.degree)
    };
    let work = fitting(given.y.values.len().max(given.x.values.len()), given.degree);
    let answer = run(py, work, || call.solve()).map_err(raise_as_numpy)?;
    let (terms, axes) = (given.degree + 1, usize::from(!given.y.is_vector));
    let shape = &[terms, call.y.storage.columns][..1 + axes];
    let coefficients = numbers(py, shape, answer.coefficients, call.is_complex())?;
    if answer.is_adjusted {
        in_python(py, "warn_adjusted", ())?;
    }
    if extra == Extra::Diagnostics {
        let rcond =
            rcond.cloned().map_or_else(|| float64(py, answer.rows as f64 * f64::EPSILON), Ok)?;
        let (rss, values) = (answer.errors.to_pyarray(py), answer.singular_values.to_pyarray(py));
        return (coefficients, rss, int32(py, answer.rank)?, values, rcond).into_bound_py_any(py);
    }
    if answer.rank < terms {
        in_python(py, "warn_undetermined", (answer.rank, terms))?;
    }
    if extra == Extra::Nothing {
        return Ok(coefficients);
    }
    let is_complex = call.has_complex_matrix();
    let shape =
        [terms, terms, answer.errors.len() / (terms * terms * (1 + usize::from(is_complex)))];
    (coefficients, numbers(py, &shape[..2 + axes], answer.errors, is_complex)?)
        .into_bound_py_any(py)
}
