//! The exact fit to one window, for those that the quick methods cannot vouch for.

use super::order::extremes;
use crate::error::{Error, Result};
use crate::numeric::{Scaled, exponent_of, times_power_of_two};
use crate::{Fitter, Polynomial};

/// A fit in units that keep its coefficients within the range of a double.
pub(super) struct LocalFit {
    polynomial: Polynomial,
    origin: f64,
    x_exponent: i32,
    y_exponent: i32,
}

impl LocalFit {
    /// Fits monotone `x`, with positive `weights`, at `degree` or the highest that they determine.
    pub(super) fn new(
        x: &[f64],
        y: &[f64],
        weights: Option<&[f64]>,
        degree: usize,
    ) -> Result<Self> {
        let distinct = 1 + x.array_windows().filter(|[a, b]| a != b).count();
        let (first, last) = (x[0], x[x.len() - 1]);
        // Subtraction is exact within a factor of 2, and a wider window needs no shift.
        let origin = if (0.5..=2.0).contains(&(last / first)) { first } else { 0.0 };
        let x_exponent = exponent_of((first - origin).abs().max((last - origin).abs()));
        let [low, high] = extremes(y);
        let y_exponent = exponent_of(high.max(-low));
        let x: Vec<f64> = x.iter().map(|x| times_power_of_two(x - origin, -x_exponent)).collect();
        let y: Vec<f64> = y.iter().map(|&y| times_power_of_two(y, -y_exponent)).collect();
        let fitter = Fitter::degree(degree.min(distinct - 1));
        let fit = match weights {
            Some(weights) => fitter.weights(weights).fit(&x, &y)?,
            None => fitter.fit(&x, &y)?,
        };
        Ok(Self { polynomial: fit.polynomial().clone(), origin, x_exponent, y_exponent })
    }

    pub(super) fn degree(&self) -> usize {
        self.polynomial.degree()
    }

    pub(super) fn derivative(self, order: usize) -> Result<Self> {
        if order == 0 {
            return Ok(self);
        }
        Ok(Self {
            polynomial: self.polynomial.derivative(order)?,
            y_exponent: self.y_exponent - order as i32 * self.x_exponent,
            ..self
        })
    }

    pub(super) fn eval(&self, x: f64) -> Result<f64> {
        let value = self.polynomial.eval(times_power_of_two(x - self.origin, -self.x_exponent));
        let value = Scaled::new(value, self.y_exponent).value();
        if value.is_finite() {
            Ok(value)
        } else {
            Err(Error::OutOfRange { name: "a smoothed value" })
        }
    }
}
