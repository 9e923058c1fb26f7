//! Polynomials, and NumPy's `polyval`, whose rarer calls go on to `_polyval.py`.

use numpy::{
    Complex64, PyArray1, PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray,
    PyUntypedArrayMethods, ToPyArray,
};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyFloat;

use crate::array::{Array, Vector, elements, filled, float64, plain_points};
use crate::call::{LONG, compute, count, raise};
use crate::values::Values;

/// The value of `polynomial` at each element of `x`.
pub(crate) fn evaluate<'py>(
    polynomial: &truefit::Polynomial,
    x: &Array<'py>,
) -> PyResult<Array<'py>> {
    let points = elements(x)?;
    let work = points.len() * (polynomial.degree() / 4 + 1);
    filled(x.py(), x.shape(), work, |out| polynomial.eval_into(points, out))
}

/// The same for `points` of another type, which become doubles a block at a time.
fn evaluate_widened<'py>(
    polynomial: &truefit::Polynomial,
    points: &Values,
    shape: &[usize],
    py: Python<'py>,
) -> PyResult<Array<'py>> {
    const BLOCK: usize = 4096;
    let (read, work) = (points.reader(), points.len() * (polynomial.degree() / 4 + 1));
    filled(py, shape, work, |out| {
        let mut block = vec![0.0; BLOCK.min(out.len())];
        out.chunks_mut(BLOCK).enumerate().try_for_each(|(index, out)| {
            read(index * BLOCK, &mut block[..out.len()]);
            polynomial.eval_into(&block[..out.len()], out)
        })
    })
}

/// A polynomial that stays accurate far from zero.
#[pyclass(frozen, str = "{0}", module = "truefit._core")]
pub(crate) struct Polynomial(pub(crate) truefit::Polynomial);

#[pymethods]
impl Polynomial {
    #[new]
    fn new(coefficients: &Bound<'_, PyAny>) -> PyResult<Self> {
        let coefficients = Values::new(coefficients, "coefficients")?;
        let polynomial = truefit::Polynomial::new(&coefficients.to_slice().map_err(raise)?);
        polynomial.map(Self).map_err(raise)
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> Vector<'py> {
        self.0.coefficients().to_pyarray(py)
    }

    fn at(&self, x: f64) -> f64 {
        self.0.eval(x)
    }

    fn evaluate<'py>(&self, x: &Array<'py>) -> PyResult<Array<'py>> {
        evaluate(&self.0, x)
    }

    fn derivative(&self, order: &Bound<'_, PyAny>) -> PyResult<Self> {
        let derivative = self.0.derivative(count(order, "order")?);
        derivative.map(Self).map_err(raise)
    }

    fn integral(&self, start: f64) -> PyResult<Self> {
        self.0.integral_from(start).map(Self).map_err(raise)
    }

    fn keeps_differences(&self) -> bool {
        self.0.keeps_differences()
    }

    fn integrate(&self, start: f64, end: f64) -> f64 {
        self.0.integrate(start, end)
    }

    fn roots<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<Complex64>>> {
        let roots = compute(py, LONG, || self.0.roots())?;
        let roots = roots.iter().map(|root| Complex64::new(root.re, root.im));
        Ok(PyArray1::from_iter(py, roots))
    }

    fn equation(&self, language: &str) -> PyResult<String> {
        let equation = language.parse().and_then(|language| self.0.equation(language));
        equation.map_err(raise)
    }
}

/// Horner's rule on integers, highest power first, unless a step overflows.
#[pyfunction]
pub(crate) fn integer_polyval<'py>(
    p: Vec<i64>,
    x: PyReadonlyArray1<'py, i64>,
) -> PyResult<Option<Bound<'py, PyArray1<i64>>>> {
    let (&first, rest) = p.split_first().unwrap_or((&0, &[]));
    let checked =
        |x: i64| rest.iter().try_fold(first, |sum, &a| sum.checked_mul(x)?.checked_add(a));
    let mut values = Vec::with_capacity(x.len());
    for block in x.as_slice()?.chunks(1024) {
        // No x is larger than this. If the sum of the terms' sizes there is in range, so is every step.
        let reach = block.iter().fold(1, |bits, x| bits | x.unsigned_abs());
        let size = |sum: u64, a: &i64| sum.saturating_mul(reach).saturating_add(a.unsigned_abs());
        if p.iter().fold(0, size) >= 1 << 63 && block.iter().any(|&x| checked(x).is_none()) {
            return Ok(None);
        }
        let start = values.len();
        values.resize(start + block.len(), first);
        for &a in rest {
            values[start..].iter_mut().zip(block).for_each(|(sum, x)| *sum = *sum * x + a);
        }
    }
    Ok(Some(PyArray1::from_vec(x.py(), values)))
}

/// The polynomial whose coefficients, highest power first, are plain and finite.
fn common_polynomial(p: &Bound<'_, PyAny>) -> Option<truefit::Polynomial> {
    let mut coefficients = Values::plain(p)?.to_slice().ok()?.into_owned();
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
pub(crate) fn polyval<'py>(
    p: &Bound<'py, PyAny>,
    x: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    static GENERAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = x.py();
    if let Ok(x) = x.cast::<PyFloat>()
        && let Some(polynomial) = common_polynomial(p)
    {
        return float64(py, polynomial.eval(x.value()));
    }
    if let Some(x) = plain_points(x)
        && let Some(polynomial) = common_polynomial(p)
    {
        return Ok(evaluate(&polynomial, x)?.into_any());
    }
    // Integers at integers give integers, which is left to Python.
    if let Ok(x) = x.cast_exact::<PyUntypedArray>()
        && x.ndim() > 0
        && x.is_c_contiguous()
        && x.dtype().kind() != b'c'
        && let Some((points, polynomial)) = Values::packed(x).zip(common_polynomial(p))
        && (x.dtype().kind() == b'f' || polynomial.coefficients().iter().any(|a| a.fract() != 0.0))
    {
        return Ok(evaluate_widened(&polynomial, &points, x.shape(), py)?.into_any());
    }
    GENERAL.import(py, "truefit._polyval", "polyval")?.call1((p, x))
}
