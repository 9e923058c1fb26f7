//! Contiguous float64 arrays: borrowing their memory, and making new ones.
#![allow(unsafe_code, reason = "NumPy owns the memory")]

use numpy::{
    Complex64, IxDyn, PyArray1, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::call::compute;

pub(crate) type List<'py, T> = Bound<'py, PyArray1<T>>;

/// From this many elements, the memory of an array costs more than the object.
const LARGE: usize = 1 << 14;

/// A float64 array of any shape.
pub(crate) type Array<'py> = Bound<'py, PyArrayDyn<f64>>;

/// A float64 array of one dimension.
pub(crate) type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// The values of an aligned array in C order.
pub(crate) fn elements<'a>(array: &'a Array<'_>) -> PyResult<&'a [f64]> {
    if !array.is_c_contiguous() {
        return Err(PyTypeError::new_err("the array must be in C order"));
    }
    // SAFETY: this crate writes only to arrays that it has just made. Python code that writes to an
    // input from another thread races with us as it would with any NumPy function.
    Ok(unsafe { array.as_slice() }?)
}

/// The object, if it is a plain array of doubles that [`elements`] takes, and not a lone number.
#[inline]
pub(crate) fn plain_points<'a, 'py>(object: &'a Bound<'py, PyAny>) -> Option<&'a Array<'py>> {
    let array: &Array =
        object.is_exact_instance_of::<PyUntypedArray>().then(|| object.cast().ok())??;
    (array.ndim() > 0 && array.is_c_contiguous() && array.is_aligned()).then_some(array)
}

/// A new array in C order, all of which `fill` writes in about `work` nanoseconds.
///
/// NumPy allocates it, because it asks for huge pages, which halve the time to fill a large one.
pub(crate) fn filled<'py>(
    py: Python<'py>,
    shape: &[usize],
    work: usize,
    fill: impl FnOnce(&mut [f64]) -> truefit::Result<()> + Send,
) -> PyResult<Array<'py>> {
    let array = allocate(py, shape)?;
    // SAFETY: nothing else has seen the new array.
    let out = unsafe { array.as_slice_mut() }?;
    compute(py, work, || fill(out))?;
    Ok(array)
}

/// A new array with a copy of `values`.
pub(crate) fn shaped<'py>(
    py: Python<'py>,
    shape: &[usize],
    values: &[f64],
) -> PyResult<Array<'py>> {
    filled(py, shape, 0, |out| {
        out.copy_from_slice(values);
        Ok(())
    })
}

/// A new array of `values`, which are taken in pairs if it is complex.
#[inline]
pub(crate) fn numbers<'py>(
    py: Python<'py>,
    shape: &[usize],
    values: Vec<f64>,
    is_complex: bool,
) -> PyResult<Bound<'py, PyAny>> {
    if is_complex {
        let pairs = values.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im));
        Ok(PyArray1::from_iter(py, pairs).reshape(shape)?.into_any())
    } else if values.len() >= LARGE {
        Ok(PyArray1::from_vec(py, values).reshape(shape)?.into_any())
    } else if shape.len() == 1 {
        Ok(PyArray1::from_slice(py, &values).into_any())
    } else {
        Ok(shaped(py, shape, &values)?.into_any())
    }
}

/// A `numpy.int32`.
pub(crate) fn int32(py: Python<'_>, value: usize) -> PyResult<Bound<'_, PyAny>> {
    static INT32: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    INT32.import(py, "numpy", "int32")?.call1((value,))
}

/// A `numpy.float64`.
pub(crate) fn float64(py: Python<'_>, value: f64) -> PyResult<Bound<'_, PyAny>> {
    static FLOAT64: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    FLOAT64.import(py, "numpy", "float64")?.call1((value,))
}

/// The numpy crate zeroes its memory, and panics when it is refused, so large requests go through Python.
fn allocate<'py>(py: Python<'py>, shape: &[usize]) -> PyResult<Array<'py>> {
    if shape.iter().product::<usize>() < LARGE {
        return Ok(PyArrayDyn::zeros(py, IxDyn(shape), false));
    }
    let array = py.import("numpy")?.call_method1("empty", (shape,))?;
    Ok(array.cast_into()?)
}
