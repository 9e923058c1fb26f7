//! NumPy's own method: least squares on the weighted Vandermonde matrix with columns of unit length.
//!
//! It defines the singular values and `rcond`, and the answer where there is no one exact answer.

use libm::{frexp, ldexp};
use numpy::Complex64;
use truefit::{LeastSquares, Result};

use crate::operand::{Dense, Form};
use crate::values::room_for;

/// NumPy's length of a complex column is the root of its plain sum of squares. Below this share of the
/// true length those have cancelled.
const LEAST_PLAIN_LENGTH: f64 = 1e-3;

pub(super) struct Vandermonde {
    /// The lowest power is the first column.
    matrix: Dense<'static>,
    /// What each column was multiplied by, as a factor and a power of two.
    scales: Vec<(Complex64, i32)>,
}

impl Vandermonde {
    /// The matrix of finite `x` and `w`.
    pub(super) fn new(x: &Dense, w: Option<&Dense>, terms: usize) -> Result<Self> {
        let is_complex = x.form.is_complex || w.is_some_and(|w| w.form.is_complex);
        let form = Form { is_complex, ..x.form };
        let (x, step) = near_one(form, |row| x.get(row, 0))?;
        let (mut column, mut exponent) =
            near_one(form, |row| w.map_or(1.0.into(), |w| w.get(row, 0)))?;
        let mut values = room_for(column.len().saturating_mul(terms))?;
        let mut scales = Vec::with_capacity(terms);
        for _ in 0..terms {
            let length = Some(length(&column)).filter(|&length| length > 0.0).unwrap_or(1.0);
            let mut factor = Complex64::from(1.0 / length);
            if is_complex {
                let entries = column.as_chunks().0.iter().map(|&[re, im]| Complex64::new(re, im));
                let squares: Complex64 = entries.clone().map(|entry| entry * entry).sum();
                if squares.l1_norm() > (LEAST_PLAIN_LENGTH * length).powi(2) {
                    factor = squares.sqrt().inv();
                }
                values.extend(entries.map(|entry| entry * factor).flat_map(|z| [z.re, z.im]));
            } else {
                values.extend(column.iter().map(|entry| entry * factor.re));
            }
            scales.push((factor, -exponent));
            // Scaling by a power of two is exact, and keeps high powers in range.
            let size = frexp(length).1;
            multiply(&mut column, &x, ldexp(1.0, -size), is_complex);
            exponent += size + step;
        }
        let form = Form { columns: terms, is_column_major: true, ..form };
        Ok(Self { matrix: Dense { values: values.into(), form }, scales })
    }

    /// The rank under `rcond`, and the singular values.
    pub(super) fn spectrum(&self, rcond: Option<f64>) -> Result<LeastSquares> {
        let form = Form { columns: 0, ..self.matrix.form };
        self.matrix.lstsq(&Dense { values: Vec::new().into(), form }, rcond)
    }

    /// The solution of least norm in unit columns, highest power first. That of a column of `y`
    /// that is not finite is NaN.
    pub(super) fn shortest(
        &self,
        y: &Dense,
        w: Option<&Dense>,
        rcond: Option<f64>,
    ) -> Result<LeastSquares> {
        let Form { rows, columns, .. } = y.form;
        let usable: Vec<bool> =
            (0..columns).map(|column| rows > 0 && y.non_finite_row(column).is_none()).collect();
        let is_complex = self.matrix.form.is_complex || y.form.is_complex;
        let sides = Dense::from_fn(Form { is_complex, ..y.form }, |row, column| {
            let entry = if usable[column] { y.get(row, column) } else { 0.0.into() };
            w.map_or(entry, |w| entry * w.get(row, 0))
        })?;
        let mut found = self.matrix.lstsq(&sides, rcond)?;
        let form = Form { rows: self.scales.len(), columns, is_column_major: false, is_complex };
        let unit = Dense { values: found.solution.into(), form };
        let solution = Dense::from_fn(form, |row, column| {
            let power = form.rows - 1 - row;
            let entry = if usable[column] { unit.get(power, column) } else { f64::NAN.into() };
            self.unscaled(entry, &[power])
        })?;
        found.solution = solution.values.into_owned();
        for (rss, _) in found.residuals.iter_mut().zip(usable).filter(|(_, usable)| !usable) {
            *rss = f64::NAN;
        }
        Ok(found)
    }

    /// The unscaled covariance as NumPy defines it, with a plain transpose even if complex, if
    /// there is one.
    pub(super) fn inverse_gram(&self) -> Result<Option<Dense<'static>>> {
        let Form { rows, columns: terms, .. } = self.matrix.form;
        let form = Form { rows: terms, is_column_major: false, ..self.matrix.form };
        let gram = Dense::from_fn(form, |left, right| {
            (0..rows).map(|row| self.matrix.get(row, left) * self.matrix.get(row, right)).sum()
        })?;
        let identity = Dense::from_fn(form, |row, column| f64::from(row == column).into())?;
        let found = gram.lstsq(&identity, Some(0.0))?;
        if found.rank < terms {
            return Ok(None);
        }
        let inverse = Dense { values: found.solution.into(), form };
        Dense::from_fn(form, |row, column| {
            let powers = [row, column].map(|index| terms - 1 - index);
            self.unscaled(inverse.get(powers[0], powers[1]), &powers)
        })
        .map(Some)
    }

    /// `value` times the scales of the columns of these `powers`.
    fn unscaled(&self, value: Complex64, powers: &[usize]) -> Complex64 {
        let scales = powers.iter().map(|&power| self.scales[power]);
        let (value, exponent) =
            scales.fold((value, 0), |(value, sum), (factor, bits)| (value * factor, sum + bits));
        Complex64::new(ldexp(value.re, exponent), ldexp(value.im, exponent))
    }
}

/// The doubles of a vector over the power of two that brings the largest near 1, and its exponent.
fn near_one(form: Form, entry: impl Fn(usize) -> Complex64) -> Result<(Vec<f64>, i32)> {
    let mut values = Dense::from_fn(form, |row, _| entry(row))?.values.into_owned();
    // The bits of magnitudes order as they do, and their maximum vectorises.
    let largest = values.iter().map(|value| value.abs().to_bits()).max().unwrap_or(0);
    let exponent = frexp(f64::from_bits(largest)).1.max(-1000);
    let scale = ldexp(1.0, -exponent);
    values.iter_mut().for_each(|value| *value *= scale);
    Ok((values, exponent))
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
            let product = Complex64::new(*re, *im) * scale * Complex64::new(a, b);
            (*re, *im) = (product.re, product.im);
        }
    } else {
        column.iter_mut().zip(x).for_each(|(entry, x)| *entry = *entry * scale * x);
    }
}
