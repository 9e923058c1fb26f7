//! The vectors and matrices of the functions that follow NumPy, which may be complex.
//!
//! The library is real. A complex number is two doubles side by side, so a complex column is two real
//! series, and a complex problem a real one of twice the size.

use std::borrow::Cow;

use crate::error::{Error, Result};
use crate::numeric::buffers::room_for;
use crate::{Column, Complex, Layout, LeastSquares, Matrix};

/// How the doubles of a vector or matrix lie in memory.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns, which is 1 for a vector.
    pub columns: usize,
    /// Whether a column's entries are neighbours, as in Fortran, and not a row's.
    pub is_column_major: bool,
    /// Whether an entry is a real and then an imaginary part.
    pub is_complex: bool,
}

impl Storage {
    /// The doubles in an entry.
    pub(super) fn parts(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    /// The real series: one for each part of each column.
    pub(super) fn series(self) -> usize {
        self.columns.saturating_mul(self.parts())
    }

    pub(super) fn layout(self) -> Result<Layout> {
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
#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    /// Its doubles, as they lie in memory.
    pub values: Column<'a>,
    /// How they lie.
    pub storage: Storage,
}

impl<'a> Array<'a> {
    /// A real vector.
    #[inline]
    pub fn vector(values: impl Into<Column<'a>>) -> Self {
        let values = values.into();
        Self {
            values,
            storage: Storage {
                rows: values.len(),
                columns: 1,
                is_column_major: true,
                is_complex: false,
            },
        }
    }

    #[inline]
    pub(super) fn check(&self, name: &'static str, [rows, columns]: [usize; 2]) -> Result<()> {
        Error::check_length(name, rows, self.storage.rows)?;
        Error::check_length(name, columns, self.storage.columns)?;
        Error::check_length(name, rows.saturating_mul(self.storage.series()), self.values.len())
    }

    pub(super) fn dense(self) -> Result<Dense<'a>> {
        Ok(Dense { values: self.values.to_slice()?, storage: self.storage })
    }
}

/// [`lstsq`](crate::lstsq) for either kind of number. If either matrix is complex, so is the solution.
///
/// # Errors
/// As for that, and if an array has not the values that its storage says.
pub fn lstsq(a: Array, b: Array, rcond: Option<f64>) -> Result<LeastSquares> {
    a.check("a", [a.storage.rows, a.storage.columns])?;
    b.check("b", [a.storage.rows, b.storage.columns])?;
    a.dense()?.lstsq(&b.dense()?, rcond)
}

/// A matrix of doubles in one piece of memory.
pub(super) struct Dense<'a> {
    pub(super) values: Cow<'a, [f64]>,
    pub(super) storage: Storage,
}

impl Dense<'_> {
    /// The matrix with an `entry` for each row and column. A real one drops the imaginary parts.
    #[inline]
    pub(super) fn from_fn(
        storage: Storage,
        entry: impl Fn(usize, usize) -> Complex,
    ) -> Result<Self> {
        let mut values = room_for(storage.rows.saturating_mul(storage.series()))?;
        let [lines, length] = if storage.is_column_major {
            [storage.columns, storage.rows]
        } else {
            [storage.rows, storage.columns]
        };
        for line in 0..lines {
            let at = |k| if storage.is_column_major { entry(k, line) } else { entry(line, k) };
            if storage.is_complex {
                let start = values.len();
                values.resize(start + 2 * length, 0.0);
                for (k, parts) in values[start..].as_chunks_mut().0.iter_mut().enumerate() {
                    let Complex { re, im } = at(k);
                    *parts = [re, im];
                }
            } else {
                values.extend((0..length).map(|k| at(k).re));
            }
        }
        Ok(Self { values: values.into(), storage })
    }

    #[inline]
    pub(super) fn get(&self, row: usize, column: usize) -> Complex {
        let at = self.storage.position(row, column);
        let imaginary = if self.storage.is_complex { self.values[at + 1] } else { 0.0 };
        Complex::new(self.values[at], imaginary)
    }

    pub(super) fn array(&self) -> Array<'_> {
        Array { values: (&self.values).into(), storage: self.storage }
    }

    /// One of the real series.
    pub(super) fn series(&self, index: usize) -> impl Iterator<Item = f64> {
        let (storage, parts) = (self.storage, self.storage.parts());
        (0..storage.rows)
            .map(move |row| self.values[storage.position(row, index / parts) + index % parts])
    }

    /// The first row in which `column` is not finite.
    pub(super) fn non_finite_row(&self, column: usize) -> Option<usize> {
        (0..self.storage.rows).find(|&row| !self.get(row, column).is_finite())
    }

    /// The doubles as a real matrix, in which a complex entry's parts are neighbours.
    fn real(&self) -> Result<Matrix<'_>> {
        let storage = self.storage;
        if storage.is_column_major {
            Matrix::column_major(&self.values, storage.rows * storage.parts(), storage.columns)
        } else {
            Matrix::row_major(&self.values, storage.rows, storage.series())
        }
    }

    pub(super) fn lstsq(&self, sides: &Dense, rcond: Option<f64>) -> Result<LeastSquares> {
        if self.storage.is_complex {
            return self.complex_lstsq(sides, rcond).map_err(|error| match error {
                Error::Missing { name, row } => Error::Missing { name, row: row / 2 },
                Error::Infinite { name, row } => Error::Infinite { name, row: row / 2 },
                other => other,
            });
        }
        if !sides.storage.is_complex {
            return crate::lstsq(self.real()?, sides.real()?, rcond);
        }
        let storage = Storage { is_column_major: false, ..sides.storage };
        let sides = Dense::from_fn(storage, |row, column| sides.get(row, column))?;
        let found = crate::lstsq(self.real()?, sides.real()?, rcond)?;
        Ok(LeastSquares { residuals: sum_parts(&found.residuals, 2), ..found })
    }

    /// Each entry `a + bi` becomes the block `[[a, -b], [b, a]]`, which repeats each singular value.
    fn complex_lstsq(&self, sides: &Dense, rcond: Option<f64>) -> Result<LeastSquares> {
        let Storage { rows, columns, is_column_major, .. } = self.storage;
        let turned = |entry: Complex| Complex::new(-entry.im, entry.re);
        let doubled = if is_column_major {
            Dense::from_fn(Storage { columns: 2 * columns, ..self.storage }, |row, column| {
                let entry = self.get(row, column / 2);
                if column % 2 == 0 { entry } else { turned(entry) }
            })
        } else {
            Dense::from_fn(Storage { rows: 2 * rows, ..self.storage }, |row, column| {
                let entry = self.get(row / 2, column).conjugate();
                if row % 2 == 0 { entry } else { turned(entry) }
            })
        }?;
        let storage = Storage { is_column_major: true, is_complex: true, ..sides.storage };
        let sides = Dense::from_fn(storage, |row, column| sides.get(row, column))?;
        let found = crate::lstsq(doubled.real()?, sides.real()?, rcond)?;
        let part = |row: usize, side: usize| found.solution[row * storage.columns + side];
        let solution = Dense::from_fn(
            Storage { rows: columns, is_column_major: false, ..storage },
            |row, side| Complex::new(part(2 * row, side), part(2 * row + 1, side)),
        )?;
        Ok(LeastSquares {
            solution: solution.values.into_owned(),
            rank: found.rank / 2,
            singular_values: found.singular_values.iter().copied().step_by(2).collect(),
            residuals: found.residuals,
        })
    }
}

/// A sum of squares for each column, from one for each of its `parts`.
pub(super) fn sum_parts(sums: &[f64], parts: usize) -> Vec<f64> {
    sums.chunks(parts).map(|parts| parts.iter().sum()).collect()
}
