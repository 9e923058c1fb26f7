//! Singular values and truncated solutions, from the small triangular factor of a matrix.
//!
//! A = Q·R with orthonormal Q, so A and R have the same singular values. They err by a small
//! multiple of the rounding of the largest, and those that the sums cannot resolve are 0.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::matmul::matmul;
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::{Accum, Auto, Mat, MatRef, Par};

use super::matrix::exponent_or_zero;
use super::normal_equations::NormalEquations;
use super::{bidiagonal, bisection};
use crate::error::{Error, Result};
use crate::numeric::times_power_of_two;

/// The number of singular values from which bisection is faster than faer's QR iteration. With
/// faer alone, `lstsq` of a large square matrix is slower than NumPy's.
const FEWEST_TO_BISECT: usize = 20;

/// The factor R of a system, in the units of its data, with its singular values.
pub(super) struct Spectrum {
    /// `Rᵀ·2^-exponent`, with a row for each column of the system in the order of the pivots.
    lower: Mat<f64>,
    pub(super) exponent: i32,
    /// The singular values of `lower`, from the largest down.
    values: Vec<f64>,
}

impl Spectrum {
    pub(super) fn new(equations: &NormalEquations) -> Result<Self> {
        let NormalEquations { system, gram, factors, .. } = equations;
        let sizes = factors.order.iter().filter(|&&column| gram.norm(column) > 0.0);
        let exponent = sizes
            .map(|&column| system.columns[column].exponent + exponent_or_zero(gram.norm(column)))
            .max()
            .unwrap_or(0);
        let mut lower = Mat::zeros(factors.order.len(), factors.steps());
        for step in 0..factors.steps() {
            let entries = factors.triangular_row(step).zip(&factors.order[step..]);
            for (entry, (value, &column)) in
                lower.col_as_slice_mut(step)[step..].iter_mut().zip(entries)
            {
                *entry = times_power_of_two(value, system.columns[column].exponent - exponent);
            }
        }
        let values = if lower.ncols() < FEWEST_TO_BISECT {
            decompose(lower.as_ref(), None)?
        } else {
            bisection::singular_values(&bidiagonal::reduce(lower.as_ref())?)?
        };
        Ok(Self { lower, exponent, values })
    }

    /// All the singular values of the system, from the largest down.
    pub(super) fn singular_values(&self) -> Vec<f64> {
        let value = |index| {
            self.values.get(index).map_or(0.0, |&value| times_power_of_two(value, self.exponent))
        };
        (0..self.lower.nrows()).map(value).collect()
    }

    /// How many singular values exceed `rcond` times the largest.
    pub(super) fn rank(&self, rcond: f64) -> usize {
        self.values.iter().take_while(|&&value| value > rcond * self.values[0]).count()
    }

    /// `2^exponent·R⁺·sides`, or the same for Rᵀ if `transposed`, from the `rank` largest singular
    /// values. The sides, of which there are `count`, and the result are row after row.
    pub(super) fn solve(
        &self,
        rank: usize,
        transposed: bool,
        sides: &[f64],
        count: usize,
    ) -> Result<Mat<f64>> {
        let (columns, steps) = self.lower.shape();
        let mut vectors = [Mat::zeros(columns, steps), Mat::zeros(steps, steps)];
        let values = decompose(self.lower.as_ref(), Some(&mut vectors))?;
        let [from, to] =
            if transposed { [0, 1] } else { [1, 0] }.map(|side| vectors[side].subcols(0, rank));
        let mut parts =
            product(from.transpose(), MatRef::from_row_major_slice(sides, from.nrows(), count));
        for side in 0..count {
            for (part, value) in parts.col_as_slice_mut(side).iter_mut().zip(&values) {
                *part /= value;
            }
        }
        Ok(product(to, parts.as_ref()))
    }
}

fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    matmul(product.as_mut(), Accum::Replace, left, right, 1.0, Par::Seq);
    product
}

/// The singular values of a matrix that is not wide, and its left and right `vectors` on request.
fn decompose(matrix: MatRef<f64>, vectors: Option<&mut [Mat<f64>; 2]>) -> Result<Vec<f64>> {
    let (rows, columns) = matrix.shape();
    let mut params = <SvdParams as Auto<f64>>::auto();
    // faer's QR factorisation drops columns that it finds dependent, by a tolerance of its own.
    params.qr_ratio_threshold = f64::INFINITY;
    let (wanted, left, right) = match vectors {
        Some([left, right]) => (ComputeSvdVectors::Thin, Some(left.as_mut()), Some(right.as_mut())),
        None => (ComputeSvdVectors::No, None, None),
    };
    let mut scratch =
        MemBuffer::new(svd_scratch::<f64>(rows, columns, wanted, wanted, Par::Seq, params.into()));
    let mut values = Diag::zeros(columns);
    svd(matrix, values.as_mut(), left, right, Par::Seq, MemStack::new(&mut scratch), params.into())
        .map_err(|_| Error::OutOfRange { name: "a singular value" })?;
    Ok(values.column_vector().iter().copied().collect())
}
