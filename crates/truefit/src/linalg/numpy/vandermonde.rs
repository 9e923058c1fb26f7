//! NumPy's own method: least squares on the weighted Vandermonde matrix with columns of unit length.
//!
//! It defines the singular values and `rcond`, and the answer where there is no one exact answer.

use super::array::{Dense, Storage};
use crate::error::{Error, Result};
use crate::numeric::buffers::room_for;
use crate::numeric::{exponent_of, power_of_two, times_power_of_two};
use crate::{Complex, LeastSquares};

/// NumPy's length of a complex column is the root of its plain sum of squares. Below this share of the
/// true length those have cancelled.
const LEAST_PLAIN_LENGTH: f64 = 1e-3;

pub(super) struct Vandermonde {
    /// The lowest power is the first column.
    matrix: Dense<'static>,
    /// What each column was multiplied by, as a factor and a power of two.
    scales: Vec<(Complex, i32)>,
}

impl Vandermonde {
    /// The matrix of finite `x` and `w`.
    pub(super) fn new(x: &Dense, w: Option<&Dense>, terms: usize) -> Result<Self> {
        let is_complex = x.storage.is_complex || w.is_some_and(|w| w.storage.is_complex);
        let storage = Storage { is_complex, ..x.storage };
        let (x, step) = near_one(storage, |row| x.get(row, 0))?;
        let (mut column, mut exponent) =
            near_one(storage, |row| w.map_or(1.0.into(), |w| w.get(row, 0)))?;
        let mut values = room_for(column.len().saturating_mul(terms))?;
        let mut scales = Vec::with_capacity(terms);
        for _ in 0..terms {
            let length = Some(length(&column)).filter(|&length| length > 0.0).unwrap_or(1.0);
            let mut factor = Complex::from(1.0 / length);
            if is_complex {
                let entries = column.as_chunks().0.iter().map(|&[re, im]| Complex::new(re, im));
                let squares = sum(entries.clone().map(|entry| entry.times(entry)));
                if squares.re.abs() + squares.im.abs() > (LEAST_PLAIN_LENGTH * length).powi(2) {
                    factor = squares.sqrt().reciprocal();
                }
                values.extend(entries.map(|entry| entry.times(factor)).flat_map(|z| [z.re, z.im]));
            } else {
                values.extend(column.iter().map(|entry| entry * factor.re));
            }
            scales.push((factor, -exponent));
            // Scaling by a power of two is exact, and keeps high powers in range.
            let size = exponent_of(length) + 1;
            multiply(&mut column, &x, power_of_two(-size), is_complex);
            exponent += size + step;
        }
        let storage = Storage { columns: terms, is_column_major: true, ..storage };
        Ok(Self { matrix: Dense { values: values.into(), storage }, scales })
    }

    /// The rank under `rcond`, and the singular values.
    pub(super) fn spectrum(&self, rcond: Option<f64>) -> Result<LeastSquares> {
        let storage = Storage { columns: 0, ..self.matrix.storage };
        self.matrix.lstsq(&Dense { values: Vec::new().into(), storage }, rcond)
    }

    /// The solution of least norm in unit columns, highest power first. That of a column of `y`
    /// that is not finite is NaN.
    pub(super) fn shortest(
        &self,
        y: &Dense,
        w: Option<&Dense>,
        rcond: Option<f64>,
    ) -> Result<LeastSquares> {
        let Storage { rows, columns, .. } = y.storage;
        let usable: Vec<bool> =
            (0..columns).map(|column| rows > 0 && y.non_finite_row(column).is_none()).collect();
        let is_complex = self.matrix.storage.is_complex || y.storage.is_complex;
        let sides = Dense::from_fn(Storage { is_complex, ..y.storage }, |row, column| {
            let entry = if usable[column] { y.get(row, column) } else { 0.0.into() };
            w.map_or(entry, |w| entry.times(w.get(row, 0)))
        })?;
        let mut found = self.matrix.lstsq(&sides, rcond)?;
        let storage =
            Storage { rows: self.scales.len(), columns, is_column_major: false, is_complex };
        let unit = Dense { values: found.solution.into(), storage };
        let solution = Dense::from_fn(storage, |row, column| {
            let power = storage.rows - 1 - row;
            let entry = if usable[column] { unit.get(power, column) } else { f64::NAN.into() };
            self.unscaled(entry, &[power])
        })?;
        found.solution = solution.values.into_owned();
        for (rss, _) in found.residuals.iter_mut().zip(usable).filter(|(_, usable)| !usable) {
            *rss = f64::NAN;
        }
        Ok(found)
    }

    /// The unscaled covariance as NumPy defines it, with a plain transpose even if complex.
    pub(super) fn inverse_gram(&self) -> Result<Dense<'static>> {
        let Storage { rows, columns: terms, .. } = self.matrix.storage;
        let storage = Storage { rows: terms, is_column_major: false, ..self.matrix.storage };
        let gram = Dense::from_fn(storage, |left, right| {
            sum((0..rows).map(|row| self.matrix.get(row, left).times(self.matrix.get(row, right))))
        })?;
        let identity = Dense::from_fn(storage, |row, column| f64::from(row == column).into())?;
        let found = gram.lstsq(&identity, Some(0.0))?;
        if found.rank < terms {
            return Err(Error::Singular);
        }
        let inverse = Dense { values: found.solution.into(), storage };
        Dense::from_fn(storage, |row, column| {
            let powers = [row, column].map(|index| terms - 1 - index);
            self.unscaled(inverse.get(powers[0], powers[1]), &powers)
        })
    }

    /// `value` times the scales of the columns of these `powers`.
    fn unscaled(&self, value: Complex, powers: &[usize]) -> Complex {
        let scales = powers.iter().map(|&power| self.scales[power]);
        let (value, exponent) = scales
            .fold((value, 0), |(value, sum), (factor, bits)| (value.times(factor), sum + bits));
        Complex::new(times_power_of_two(value.re, exponent), times_power_of_two(value.im, exponent))
    }
}

/// The doubles of a vector over the power of two that brings the largest near 1, and its exponent.
fn near_one(storage: Storage, entry: impl Fn(usize) -> Complex) -> Result<(Vec<f64>, i32)> {
    let mut values = Dense::from_fn(storage, |row, _| entry(row))?.values.into_owned();
    // The bits of magnitudes order as they do, and their maximum vectorises.
    let largest = values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0);
    let exponent = (exponent_of(f64::from_bits(largest)) + 1).max(-1000);
    let scale = power_of_two(-exponent);
    values.iter_mut().for_each(|value| *value *= scale);
    Ok((values, exponent))
}

fn sum(terms: impl Iterator<Item = Complex>) -> Complex {
    terms.fold(Complex::default(), Complex::plus)
}

fn length(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for group in groups {
        sums.iter_mut().zip(group).for_each(|(sum, value)| *sum += value * value);
    }
    (sums.iter().sum::<f64>() + rest.iter().map(|value| value * value).sum::<f64>()).sqrt()
}

/// Multiplies each entry of `column` by `scale` and by its `x`.
fn multiply(column: &mut [f64], x: &[f64], scale: f64, is_complex: bool) {
    if is_complex {
        for ([re, im], &[a, b]) in column.as_chunks_mut().0.iter_mut().zip(x.as_chunks().0) {
            let product = Complex::new(*re, *im).scaled(scale).times(Complex::new(a, b));
            (*re, *im) = (product.re, product.im);
        }
    } else {
        column.iter_mut().zip(x).for_each(|(entry, x)| *entry = *entry * scale * x);
    }
}
