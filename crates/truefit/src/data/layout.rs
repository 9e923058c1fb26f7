//! Where the series of an array lie in memory.

use crate::data::Column;
use crate::error::{Error, Result};

/// The shape of a row-major array of series, as `outer × length × inner`.
///
/// Each series runs along the middle axis. They are numbered in row-major order of the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) outer: usize,
    pub(crate) length: usize,
    pub(crate) inner: usize,
}

impl Layout {
    /// The series that run along `axis` of a row-major array of `shape`.
    ///
    /// # Errors
    /// If the array has no such axis, or more elements than memory has addresses.
    pub fn along(shape: &[usize], axis: usize) -> Result<Self> {
        let Some(&length) = shape.get(axis) else {
            let reason = format!("is {axis}, but the array has {} axes", shape.len());
            return Err(Error::invalid("axis", reason));
        };
        let grown = |size: usize, &side: &usize| size.checked_mul(side.max(1));
        if shape.iter().try_fold(1, grown).is_none() {
            return Err(Error::invalid("shape", "has too many elements"));
        }
        Ok(Self {
            outer: shape[..axis].iter().product(),
            length,
            inner: shape[axis + 1..].iter().product(),
        })
    }

    /// The number of series.
    pub fn series(&self) -> usize {
        self.outer * self.inner
    }

    /// The number of elements in the whole array.
    pub fn size(&self) -> usize {
        self.series() * self.length
    }

    /// The position of the first element of a series. Its others follow at steps of `inner`.
    pub(crate) fn start(&self, series: usize) -> usize {
        series / self.inner * self.length * self.inner + series % self.inner
    }

    /// Whether `column` has one value for each row, for all the series to share, and not one for
    /// each element.
    pub(crate) fn shares(&self, name: &'static str, column: &Column) -> Result<bool> {
        if column.len() != self.size() {
            Error::check_length(name, self.length, column.len())?;
        }
        Ok(column.len() == self.length)
    }
}
