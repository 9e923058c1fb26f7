//! Columns as users hold them, read in place wherever their memory allows it.
#![allow(unsafe_code, reason = "NumPy owns the memory")]

use std::borrow::Cow;

use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList, PyRange, PyRangeMethods, PyTuple};
use truefit::{Column, TimeAxis, Weighting};

use crate::call::raise;
use crate::time::Dates;

/// Integers this large are left to Python, which checks what rounding them would lose. If the first
/// of a column is smaller, then any that a double cannot hold move by under an ulp of the range.
const LARGE_INTEGER: f64 = (1u64 << 52) as f64;

/// Copies out the values from a given row on.
pub(crate) type Read = Box<dyn Fn(usize, &mut [f64]) + Sync>;

/// One column of numbers.
pub(crate) struct Values<'py> {
    source: Source,
    /// Keeps alive the memory that `source` points to.
    _owner: Bound<'py, PyAny>,
}

enum Source {
    Contiguous(*const [f64]),
    Owned(Vec<f64>),
    Reader(usize, Read),
}

/// The address of an element and the bytes from one to the next.
#[derive(Clone, Copy)]
struct Strided(*const u8, isize);

// SAFETY: the memory is only read, and outlives the `Values` that holds this.
unsafe impl Sync for Strided {}

impl<'py> Values<'py> {
    /// Any column of numbers, with NaN for what is missing. Errors call it `name`.
    #[inline]
    pub(crate) fn new(object: &Bound<'py, PyAny>, name: &str) -> PyResult<Self> {
        static COLUMN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(values) = Self::plain(object) {
            return Ok(values);
        }
        let column = COLUMN.import(object.py(), "truefit._inputs", "column")?;
        Self::converted(&column.call1((object, name))?)
    }

    /// A column of `dates` on an `axis`.
    pub(crate) fn times(dates: &Dates<'py>, axis: TimeAxis) -> PyResult<Self> {
        let (ticks, tick) = (dates.ticks()?, dates.nanoseconds_per_tick);
        let (len, first) = (ticks.len(), Strided(ticks.as_ptr().cast(), 8));
        let read = move |start: usize, out: &mut [f64]| {
            // SAFETY: these are the parts of the slice above, whose array `_owner` keeps alive.
            let ticks = unsafe { std::slice::from_raw_parts(first.at(0).cast(), len) };
            axis.x_into(&ticks[start..][..out.len()], tick.get(), out)
                .expect("the lengths are equal and a tick has a length");
        };
        Ok(Self {
            source: Source::Reader(len, Box::new(read)),
            _owner: dates.ticks.as_any().clone(),
        })
    }

    /// The column, if it is a one-dimensional `ndarray`, list, tuple or range of ordinary numbers.
    #[inline]
    pub(crate) fn plain(object: &Bound<'py, PyAny>) -> Option<Self> {
        let source = if let Ok(array) = object.cast_exact::<PyUntypedArray>() {
            Source::array(array, LARGE_INTEGER)
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            Source::items(list.iter())
        } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            Source::items(tuple.iter())
        } else {
            Source::range(object.cast().ok()?)
        }?;
        let _owner = object.clone();
        Some(Self { source, _owner })
    }

    /// The doubles of an array in C or Fortran order, as they lie in memory. A complex entry has two.
    pub(crate) fn packed(array: &Bound<'py, PyUntypedArray>) -> Option<Self> {
        let (dtype, len) = (array.dtype(), array.is_contiguous().then(|| array.len())?);
        let (kind, size, len) = match (dtype.kind(), dtype.itemsize()) {
            (b'c', 16) => (b'f', 8, 2 * len),
            (kind, size) => (kind, size, len),
        };
        let source = Source::elements(array, (kind, size), len, size as isize, LARGE_INTEGER)?;
        Some(Self { source, _owner: array.clone().into_any() })
    }

    /// A column that repeats one `value`.
    pub(crate) fn constant(py: Python<'py>, value: f64, len: usize) -> Self {
        let source = Source::Reader(len, Box::new(move |_, out| out.fill(value)));
        Self { source, _owner: py.None().into_bound(py) }
    }

    fn converted(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let source = Source::array(object.cast()?, f64::INFINITY)
            .ok_or_else(|| PyTypeError::new_err("expected a one-dimensional array of numbers"))?;
        let _owner = object.clone();
        Ok(Self { source, _owner })
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        match &self.source {
            Source::Contiguous(values) => values.len(),
            Source::Owned(values) => values.len(),
            Source::Reader(len, _) => *len,
        }
    }

    /// The column as the library takes it, which may cross to other threads.
    #[inline]
    pub(crate) fn column(&self) -> Column<'_> {
        match self.in_memory() {
            Ok(values) => values.into(),
            Err(read) => Column::from_reader(self.len(), read),
        }
    }

    /// The values as a slice, which is a copy unless they are contiguous doubles.
    pub(crate) fn to_slice(&self) -> truefit::Result<Cow<'_, [f64]>> {
        self.column().to_slice()
    }

    /// What copies out the values from a given row on, and may cross to other threads.
    pub(crate) fn reader(&self) -> impl Fn(usize, &mut [f64]) + Send + Sync {
        let source = self.in_memory();
        move |start, out| match source {
            Ok(values) => out.copy_from_slice(&values[start..][..out.len()]),
            Err(read) => read(start, out),
        }
    }

    #[inline]
    fn in_memory(&self) -> Result<&[f64], &Read> {
        match &self.source {
            // SAFETY: the array is aligned and `_owner` keeps it alive. Python code that writes to
            // it from another thread races with us as it would with any NumPy function.
            Source::Contiguous(values) => Ok(unsafe { &**values }),
            Source::Owned(values) => Ok(values),
            Source::Reader(_, read) => Err(read),
        }
    }
}

impl Source {
    #[inline]
    fn array(array: &Bound<'_, PyUntypedArray>, integer_limit: f64) -> Option<Self> {
        let (&[len], &[stride]) = (array.shape(), array.strides()) else {
            return None;
        };
        let dtype = array.dtype();
        Self::elements(array, (dtype.kind(), dtype.itemsize()), len, stride, integer_limit)
    }

    /// `len` elements of a `kind` and size, from the array's first on, which the array must hold.
    #[inline]
    fn elements(
        array: &Bound<'_, PyUntypedArray>,
        kind: (u8, usize),
        len: usize,
        stride: isize,
        integer_limit: f64,
    ) -> Option<Self> {
        if array.dtype().is_native_byteorder() == Some(false) {
            return None;
        }
        // SAFETY: the pointer is that of a live array object, and this thread is attached.
        let data: *const u8 =
            unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }.cast();
        if kind == (b'f', 8) && stride == 8 && data.cast::<f64>().is_aligned() && len > 0 {
            let values = std::ptr::slice_from_raw_parts(data.cast(), len);
            return Some(Self::Contiguous(values));
        }
        let elements = Strided(data, stride);
        let read = match kind {
            (b'f', 8) => elements.reader::<f64>(len, |value| value),
            (b'f', 4) => elements.reader::<f32>(len, f64::from),
            (b'i', 8) => elements.reader::<i64>(len, |value| value as f64),
            (b'i', 4) => elements.reader::<i32>(len, f64::from),
            (b'i', 2) => elements.reader::<i16>(len, f64::from),
            (b'i', 1) => elements.reader::<i8>(len, f64::from),
            (b'u', 8) => elements.reader::<u64>(len, |value| value as f64),
            (b'u', 4) => elements.reader::<u32>(len, f64::from),
            (b'u', 2) => elements.reader::<u16>(len, f64::from),
            (b'u', 1) => elements.reader::<u8>(len, f64::from),
            (b'b', 1) => elements.reader::<u8>(len, |value| f64::from(value != 0)),
            _ => return None,
        };
        let mut first = [0.0];
        read(0, &mut first[..len.min(1)]);
        let is_large = kind.0 != b'f' && first[0].abs() >= integer_limit;
        (!is_large).then_some(Self::Reader(len, read))
    }

    fn items<'py>(items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>) -> Option<Self> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            values.push(if item.is_exact_instance_of::<PyInt>() {
                small(item.extract::<i64>().ok()? as f64)?
            } else {
                item.cast::<PyFloat>().ok()?.value()
            });
        }
        Some(Self::Owned(values))
    }

    fn range(range: &Bound<'_, PyRange>) -> Option<Self> {
        let bounds = [range.start(), range.stop(), range.step()];
        let [Some(first), Some(_), Some(step)] = bounds.map(|bound| small(bound.ok()? as f64))
        else {
            return None;
        };
        let read = move |start: usize, out: &mut [f64]| {
            for (row, out) in (start as i64..).zip(out) {
                *out = first + step * row as f64;
            }
        };
        Some(Self::Reader(range.len().ok()?, Box::new(read)))
    }
}

fn small(integer: f64) -> Option<f64> {
    (integer.abs() < LARGE_INTEGER).then_some(integer)
}

impl Strided {
    fn at(self, row: usize) -> *const u8 {
        self.0.wrapping_offset(row as isize * self.1)
    }

    /// Reads an array of `len` elements of type `T`.
    fn reader<T>(self, len: usize, widen: impl Fn(T) -> f64 + Sync + 'static) -> Read {
        Box::new(move |start, out| {
            assert!(start + out.len() <= len, "a read past the end of an array");
            let mut copy = |from: Self| {
                for (row, out) in out.iter_mut().enumerate() {
                    // SAFETY: the element is within the array, which its `Values` keeps alive.
                    *out = widen(unsafe { from.at(row).cast::<T>().read_unaligned() });
                }
            };
            // A stride that the compiler knows lets it vectorise the loop.
            match (self.at(start), self.1) {
                (first, stride) if stride == size_of::<T>() as isize => {
                    copy(Self(first, size_of::<T>() as isize));
                }
                (first, stride) => copy(Self(first, stride)),
            }
        })
    }
}

/// The weight column that `weights` or `sigma` gives, and what it means.
#[inline]
pub(crate) fn weight_column<'py>(
    weights: Option<&Bound<'py, PyAny>>,
    sigma: Option<&Bound<'py, PyAny>>,
    rows: usize,
) -> PyResult<(Weighting, Option<Values<'py>>)> {
    let (weighting, object, name) = match (weights, sigma) {
        (None, None) => return Ok((Weighting::Equal, None)),
        (Some(weights), None) => (Weighting::Relative, weights, "weights"),
        (None, Some(sigma)) => (Weighting::Sigma, sigma, "sigma"),
        (Some(_), Some(_)) => {
            return Err(raise(truefit::Error::ConflictingOptions {
                options: ["weights", "sigma"],
                reason: "give known errors as sigma, or relative ones as weights",
            }));
        }
    };
    // One number serves every row.
    let values = match object.len().is_err().then(|| object.extract::<f64>()) {
        Some(Ok(value)) => Values::constant(object.py(), value, rows),
        _ => Values::new(object, name)?,
    };
    Ok((weighting, Some(values)))
}
