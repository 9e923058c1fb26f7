//! Slopes and areas of a fit, with standard errors that keep their digits far from zero.

use super::Fit;
use super::prediction::{Band, Deviation};
use crate::error::{Error, Result};
use crate::statistics::critical_value;

/// A figure derived from a fit, or one for each of several x, with its standard error.
#[derive(Clone, Debug, PartialEq)]
pub struct Uncertain<T> {
    /// The figure.
    pub value: T,
    /// Its standard error, under the fit's [`Errors`](crate::Errors).
    pub std_error: T,
    /// The degrees of freedom of that error; infinite with `sigma`.
    pub freedom: f64,
}

impl Uncertain<f64> {
    /// The lower and upper end of the interval with confidence `level`.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<[f64; 2]> {
        let margin = critical_value(self.freedom, level)? * self.std_error;
        Ok([self.value - margin, self.value + margin])
    }
}

impl Uncertain<Vec<f64>> {
    /// The interval with confidence `level` at each x.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Band> {
        let critical = critical_value(self.freedom, level)?;
        let pairs = self.value.iter().zip(&self.std_error);
        let (low, high) = pairs
            .map(|(value, error)| (value - critical * error, value + critical * error))
            .unzip();
        Ok(Band { low, high })
    }
}

impl Fit {
    /// The derivative of this `order` at each `x`. Order 0 is the curve itself.
    ///
    /// ```
    /// let fit = truefit::fit(&[1.0, 2.0, 3.0, 4.0], &[2.1, 3.9, 6.2, 7.8], 1)?;
    /// let slope = fit.derivative(&[2.5], 1)?;
    /// assert!((slope.std_error[0] - fit.std_errors()[1]).abs() < 1e-15);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a coefficient of the derivative is outside the range of a double, or the model was loaded
    /// from a file of format version 1 that lacks the digits.
    pub fn derivative(&self, x: &[f64], order: usize) -> Result<Uncertain<Vec<f64>>> {
        let value = self.polynomial().derivative(order)?.eval_many(x)?;
        let variance = match order {
            0 => self.unit_variance_curve().clone(),
            _ => self.curve_covariance()?.variance(order, self.least_variance()),
        };
        let exponent = variance.x_exponent * order.min(self.degree() + 1) as i32;
        let deviation = Deviation::new(self, variance, exponent, 1.0);
        let mut std_error = vec![0.0; x.len()];
        deviation.variance.eval_into(x, &mut std_error)?;
        std_error.iter_mut().for_each(|it| *it = deviation.with(*it, 0.0));
        Ok(Uncertain { value, std_error, freedom: self.quality.error_freedom() })
    }

    /// The signed area under the curve from `start` to `end`.
    ///
    /// # Errors
    /// If an end is not finite, or the model was loaded from a file of format version 1 that lacks
    /// the digits.
    pub fn area(&self, start: f64, end: f64) -> Result<Uncertain<f64>> {
        if !(start.is_finite() && end.is_finite()) {
            return Err(Error::invalid(
                "area",
                format!("needs finite ends, not {start} and {end}"),
            ));
        }
        let curve = self.polynomial();
        let variance = self.curve_covariance()?.of_sum(&curve.areas_of_powers(start, end));
        Ok(Uncertain {
            value: curve.integrate(start, end),
            std_error: self.scaled_variance(variance).sqrt().value(),
            freedom: self.quality.error_freedom(),
        })
    }
}
