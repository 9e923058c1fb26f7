//! The vectors and matrices of the functions that follow NumPy, which may be complex.
//!
//! The library is real. A complex number is two doubles side by side, so a complex column is two real
//! series, and a complex problem a real one of twice the size.

use std::borrow::Cow;

use numpy::{Complex64, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use truefit::{Error, Layout, LeastSquares, Matrix};

use crate::values::{Values, room_for};

/// How the doubles of a vector or matrix lie in memory.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) is_column_major: bool,
    pub(crate) is_complex: bool,
}

impl Form {
    /// The doubles in an entry.
    pub(crate) fn parts(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    /// The real series: one for each part of each column.
    pub(crate) fn series(self) -> usize {
        self.columns * self.parts()
    }

    pub(crate) fn layout(self) -> truefit::Result<Layout> {
        if self.is_column_major {
            Layout::along(&[self.columns, self.rows, self.parts()], 1)
        } else {
            Layout::along(&[self.rows, self.series()], 0)
        }
    }

    /// Where the first part of an entry is.
    #[inline]
    fn position(self, row: usize, column: usize) -> usize {
        let entry = if self.is_column_major {
            column * self.rows + row
        } else {
            row * self.columns + column
        };
        entry * self.parts()
    }
}

/// A vector or matrix, read in place.
pub(crate) struct Operand<'py> {
    pub(crate) values: Values<'py>,
    pub(crate) form: Form,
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
            let form =
                Form { rows: values.len(), columns: 1, is_column_major: true, is_complex: false };
            return Some(Self { values, form, is_vector: true });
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
        let form = Form { rows, columns, is_column_major, is_complex };
        Some(Self { values: Values::packed(array)?, form, is_vector })
    }

    pub(crate) fn dense(&self) -> truefit::Result<Dense<'_>> {
        Ok(Dense { values: self.values.to_slice()?, form: self.form })
    }
}

/// A matrix of doubles in one piece of memory, which may cross to other threads.
pub(crate) struct Dense<'a> {
    pub(crate) values: Cow<'a, [f64]>,
    pub(crate) form: Form,
}

impl Dense<'_> {
    /// The matrix with an `entry` for each row and column. A real one drops the imaginary parts.
    #[inline]
    pub(crate) fn from_fn(
        form: Form,
        entry: impl Fn(usize, usize) -> Complex64,
    ) -> truefit::Result<Self> {
        let mut values = room_for(form.rows.saturating_mul(form.series()))?;
        let [lines, length] = if form.is_column_major {
            [form.columns, form.rows]
        } else {
            [form.rows, form.columns]
        };
        for line in 0..lines {
            let at = |k| if form.is_column_major { entry(k, line) } else { entry(line, k) };
            if form.is_complex {
                let start = values.len();
                values.resize(start + 2 * length, 0.0);
                for (k, parts) in values[start..].as_chunks_mut().0.iter_mut().enumerate() {
                    let Complex64 { re, im } = at(k);
                    *parts = [re, im];
                }
            } else {
                values.extend((0..length).map(|k| at(k).re));
            }
        }
        Ok(Self { values: values.into(), form })
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> Complex64 {
        let at = self.form.position(row, column);
        let imaginary = if self.form.is_complex { self.values[at + 1] } else { 0.0 };
        Complex64::new(self.values[at], imaginary)
    }

    /// One of the real series.
    pub(crate) fn series(&self, index: usize) -> impl Iterator<Item = f64> {
        let (form, parts) = (self.form, self.form.parts());
        (0..form.rows)
            .map(move |row| self.values[form.position(row, index / parts) + index % parts])
    }

    /// The first row in which `column` is not finite.
    pub(crate) fn non_finite_row(&self, column: usize) -> Option<usize> {
        (0..self.form.rows).find(|&row| !self.get(row, column).is_finite())
    }

    /// The doubles as a real matrix, in which a complex entry's parts are neighbours.
    fn real(&self) -> truefit::Result<Matrix<'_>> {
        let form = self.form;
        if form.is_column_major {
            Matrix::column_major(&self.values, form.rows * form.parts(), form.columns)
        } else {
            Matrix::row_major(&self.values, form.rows, form.series())
        }
    }

    /// [`truefit::lstsq`] for either kind of number. If either matrix is complex, so is the solution.
    pub(crate) fn lstsq(&self, sides: &Dense, rcond: Option<f64>) -> truefit::Result<LeastSquares> {
        if self.form.is_complex {
            return self.complex_lstsq(sides, rcond).map_err(|error| match error {
                Error::Missing { name, row } => Error::Missing { name, row: row / 2 },
                Error::Infinite { name, row } => Error::Infinite { name, row: row / 2 },
                other => other,
            });
        }
        if !sides.form.is_complex {
            return truefit::lstsq(self.real()?, sides.real()?, rcond);
        }
        let form = Form { is_column_major: false, ..sides.form };
        let sides = Dense::from_fn(form, |row, column| sides.get(row, column))?;
        let found = truefit::lstsq(self.real()?, sides.real()?, rcond)?;
        Ok(LeastSquares { residuals: sum_parts(&found.residuals, 2), ..found })
    }

    /// Each entry `a + bi` becomes the block `[[a, -b], [b, a]]`, which repeats each singular value.
    fn complex_lstsq(&self, sides: &Dense, rcond: Option<f64>) -> truefit::Result<LeastSquares> {
        let Form { rows, columns, is_column_major, .. } = self.form;
        let turned = |entry: Complex64| Complex64::new(-entry.im, entry.re);
        let doubled = if is_column_major {
            Dense::from_fn(Form { columns: 2 * columns, ..self.form }, |row, column| {
                let entry = self.get(row, column / 2);
                if column % 2 == 0 { entry } else { turned(entry) }
            })
        } else {
            Dense::from_fn(Form { rows: 2 * rows, ..self.form }, |row, column| {
                let entry = self.get(row / 2, column).conj();
                if row % 2 == 0 { entry } else { turned(entry) }
            })
        }?;
        let form = Form { is_column_major: true, is_complex: true, ..sides.form };
        let sides = Dense::from_fn(form, |row, column| sides.get(row, column))?;
        let found = truefit::lstsq(doubled.real()?, sides.real()?, rcond)?;
        let part = |row: usize, side: usize| found.solution[row * form.columns + side];
        let solution =
            Dense::from_fn(Form { rows: columns, is_column_major: false, ..form }, |row, side| {
                Complex64::new(part(2 * row, side), part(2 * row + 1, side))
            })?;
        Ok(LeastSquares {
            solution: solution.values.into_owned(),
            rank: found.rank / 2,
            singular_values: found.singular_values.iter().copied().step_by(2).collect(),
            residuals: found.residuals,
        })
    }
}

/// A sum of squares for each column, from one for each of its `parts`.
pub(crate) fn sum_parts(sums: &[f64], parts: usize) -> Vec<f64> {
    sums.chunks(parts).map(|parts| parts.iter().sum()).collect()
}
