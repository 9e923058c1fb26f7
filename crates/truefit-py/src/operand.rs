//! The vectors and matrices of the functions that follow NumPy, which may be complex.

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use truefit::numpy::{Array, Storage};

use crate::values::Values;

/// A vector or matrix, read in place.
pub(crate) struct Operand<'py> {
    pub(crate) values: Values<'py>,
    pub(crate) storage: Storage,
    pub(crate) is_vector: bool,
}

impl<'py> Operand<'py> {
    /// An array of one or two dimensions that holds numbers of any type, in any order.
    pub(crate) fn new(array: &Bound<'py, PyAny>) -> PyResult<Self> {
        static PACKED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(operand) = Self::plain(array) {
            return Ok(operand);
        }
        let packed = PACKED.import(array.py(), "truefit._inputs", "packed")?.call1((array,))?;
        Self::plain(&packed).ok_or_else(|| PyTypeError::new_err("expected a vector or a matrix"))
    }

    /// The operand, if it is plain or is one of pandas, Polars or xarray that holds a plain array.
    #[inline]
    pub(crate) fn plain(object: &Bound<'py, PyAny>) -> Option<Self> {
        if let Some(values) = Values::plain(object) {
            let storage = Storage {
                rows: values.len(),
                columns: 1,
                is_column_major: true,
                is_complex: false,
            };
            return Some(Self { values, storage, is_vector: true });
        }
        if !object.is_instance_of::<PyUntypedArray>() {
            let array = object.call_method0(intern!(object.py(), "__array__")).ok()?;
            return Self::plain(array.cast::<PyUntypedArray>().ok()?);
        }
        // An array of another class may have a mask.
        let array = object.cast_exact::<PyUntypedArray>().ok()?;
        let (rows, columns, is_vector) = match *array.shape() {
            [rows] => (rows, 1, true),
            [rows, columns] => (rows, columns, false),
            _ => return None,
        };
        let (is_column_major, is_complex) =
            (array.is_fortran_contiguous(), array.dtype().kind() == b'c');
        let storage = Storage { rows, columns, is_column_major, is_complex };
        Some(Self { values: Values::packed(array)?, storage, is_vector })
    }

    #[inline]
    pub(crate) fn array(&self) -> Array<'_> {
        Array { values: self.values.column(), storage: self.storage }
    }
}
