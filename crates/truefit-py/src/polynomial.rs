//! Polynomials.

use numpy::{Complex64, PyArray1, PyUntypedArrayMethods, ToPyArray};
use pyo3::prelude::*;

use crate::array::{Array, Vector, elements, filled};
use crate::call::{LONG, compute, count, raise};
use crate::values::Values;

/// The value of `polynomial` at each element of `x`.
pub(crate) fn evaluate<'py>(
    polynomial: &truefit::Polynomial,
    x: &Array<'py>,
) -> PyResult<Array<'py>> {
    let points = elements(x)?;
    let work = points.len() * (polynomial.degree() / 4 + 1);
    filled(x.py(), x.shape(), work, |out| {
        polynomial.eval_into(points, out)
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
        let polynomial = truefit::Polynomial::new(&coefficients.to_slice());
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

    fn integral(&self) -> PyResult<Self> {
        self.0.integral().map(Self).map_err(raise)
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
        let equation = language
            .parse()
            .and_then(|language| self.0.equation(language));
        equation.map_err(raise)
    }
}
