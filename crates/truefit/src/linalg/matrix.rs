//! A borrowed matrix.

use crate::error::{Error, Result};
use crate::numeric::{exponent_of, times_power_of_two};
use crate::sums::products::Strided;

/// A view of a slice as a matrix. Nothing is copied.
///
/// ```
/// use truefit::Matrix;
///
/// let by_rows = Matrix::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3)?;
/// let by_columns = Matrix::column_major(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.0], 2, 3)?;
/// assert_eq!(by_rows.shape(), by_columns.shape());
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    values: &'a [f64],
    pub(super) rows: usize,
    pub(super) columns: usize,
    row_step: usize,
    column_step: usize,
}

impl<'a> Matrix<'a> {
    /// The matrix whose rows follow one another in `values`, as in C.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless there are `rows * columns` values.
    pub fn row_major(values: &'a [f64], rows: usize, columns: usize) -> Result<Self> {
        Error::check_length("the matrix", rows.saturating_mul(columns), values.len())?;
        Ok(Self { values, rows, columns, row_step: columns, column_step: 1 })
    }

    /// The matrix whose columns follow one another in `values`, as in Fortran.
    ///
    /// # Errors
    ///
    /// [`Error::LengthMismatch`] unless there are `rows * columns` values.
    pub fn column_major(values: &'a [f64], rows: usize, columns: usize) -> Result<Self> {
        Self::row_major(values, columns, rows).map(Self::transposed)
    }

    /// `values` as a matrix of one column.
    pub fn column(values: &'a [f64]) -> Self {
        Self { values, rows: values.len(), columns: 1, row_step: 1, column_step: 1 }
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    pub(super) fn transposed(self) -> Self {
        Self {
            values: self.values,
            rows: self.columns,
            columns: self.rows,
            row_step: self.column_step,
            column_step: self.row_step,
        }
    }

    pub(super) fn get(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.row_step + column * self.column_step]
    }

    /// The columns of a matrix that has a row.
    pub(super) fn each_column(self) -> impl Iterator<Item = Strided<'a>> {
        (0..self.columns)
            .map(move |index| Strided::new(&self.values[index * self.column_step..], self.row_step))
    }

    /// Fails at the first row that holds NaN or infinity.
    pub(super) fn check_finite(&self, name: &'static str) -> Result<()> {
        let faults = self.values.iter().enumerate().filter(|(_, value)| !value.is_finite());
        let rows = faults.map(|(index, value)| (index / self.row_step % self.rows, value));
        match rows.min_by_key(|&(row, _)| row) {
            Some((row, value)) if value.is_nan() => Err(Error::Missing { name, row }),
            Some((row, _)) => Err(Error::Infinite { name, row }),
            None => Ok(()),
        }
    }

    /// A copy in which the largest entry of each column is between 1 and 2.
    pub(super) fn equilibrated(&self) -> ScaledColumns {
        let mut largest = vec![0.0f64; self.columns];
        for row in 0..self.rows {
            for (column, largest) in largest.iter_mut().enumerate() {
                *largest = largest.max(self.get(row, column).abs());
            }
        }
        let exponents: Vec<_> = largest.into_iter().map(exponent_or_zero).collect();
        let mut values = Vec::with_capacity(self.values.len());
        for row in 0..self.rows {
            let scaled = |(column, exponent): (usize, &i32)| {
                times_power_of_two(self.get(row, column), -exponent)
            };
            values.extend(exponents.iter().enumerate().map(scaled));
        }
        ScaledColumns { values, exponents }
    }
}

/// A matrix, row after row, each of whose columns is to be multiplied by a power of two.
#[derive(Clone)]
pub(super) struct ScaledColumns {
    pub(super) values: Vec<f64>,
    pub(super) exponents: Vec<i32>,
}

impl ScaledColumns {
    pub(super) fn columns(&self) -> usize {
        self.exponents.len()
    }

    /// The ratio, in bits, of the largest of the powers of two to the least.
    pub(super) fn spread(&self) -> i32 {
        let exponents = self.exponents.iter();
        exponents.clone().max().unwrap_or(&0) - exponents.min().unwrap_or(&0)
    }

    pub(super) fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns()..][..self.columns()]
    }

    /// The values with their powers of two applied, and one more for each row.
    pub(super) fn unscaled(mut self, row_exponent: impl Fn(usize) -> i32) -> Vec<f64> {
        for (row, values) in self.values.chunks_mut(self.exponents.len().max(1)).enumerate() {
            let shared = row_exponent(row);
            for (value, exponent) in values.iter_mut().zip(&self.exponents) {
                *value = times_power_of_two(*value, exponent + shared) + 0.0;
            }
        }
        self.values
    }
}

/// `floor(log2 |value|)`, or 0 for zero.
pub(super) fn exponent_or_zero(value: f64) -> i32 {
    if value == 0.0 { 0 } else { exponent_of(value) }
}
