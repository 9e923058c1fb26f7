//! Using a fit: intervals about the curve, and reading x back from y.

use super::Fit;
use crate::arithmetic::Scaled;
use crate::error::{Error, Result};
use crate::polynomial::{Centred, MonotonePieces};

/// An interval at each of several x.
#[derive(Clone, Debug, PartialEq)]
pub struct Band {
    /// The lower ends.
    pub low: Vec<f64>,
    /// The upper ends.
    pub high: Vec<f64>,
}

/// An x at which the curve has a given y, with the x that a new reading of that y is consistent with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// Where the curve has that y.
    pub x: f64,
    /// The lower end of the interval. It is infinite if the data sets no limit.
    pub low: f64,
    /// The upper end, likewise.
    pub high: f64,
}

/// The half-width `factor * sqrt(variance(x) + noise)`, scaled so that no part overflows.
struct HalfWidth {
    variance: Centred,
    noise: f64,
    factor: f64,
}

impl HalfWidth {
    fn given(&self, variance: f64) -> f64 {
        // Rounding can leave a variance just below zero at a point that the curve must pass through.
        self.factor * (variance.abs() + self.noise).sqrt()
    }
}

impl Fit {
    /// The interval in which the true curve lies at each `x`, with confidence `level`.
    ///
    /// ```
    /// let fit = truefit::fit(&[1.0, 2.0, 3.0, 4.0], &[2.1, 3.9, 6.2, 7.8], 1)?;
    /// let band = fit.confidence_interval(&[2.5], 0.95)?;
    /// assert!(band.low[0] < 5.0 && 5.0 < band.high[0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `level` is not between 0 and 1.
    pub fn confidence_interval(&self, x: &[f64], level: f64) -> Result<Band> {
        self.band(x, &self.half_width(level, None)?)
    }

    /// The interval in which a new observation at each `x` falls, with probability `level`.
    ///
    /// `weight` is that observation's: `1 / sigma²` for a fit with `sigma`. `None` stands for the
    /// mean weight of the data.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, or `weight` is not positive.
    pub fn prediction_interval(&self, x: &[f64], level: f64, weight: Option<f64>) -> Result<Band> {
        let weight = match weight {
            None => self.quality.mean_weight,
            Some(weight) if weight > 0.0 => weight.into(),
            Some(weight) => {
                return Err(Error::invalid("weight", format!("must be positive; it is {weight}")));
            }
        };
        self.band(x, &self.half_width(level, Some(weight))?)
    }

    /// Every x in the data's range at which the curve equals `y`, in ascending order.
    ///
    /// # Errors
    /// If the curve is the constant `y`.
    pub fn inverse(&self, y: f64) -> Result<Vec<f64>> {
        self.monotone_pieces()?.solve(y)
    }

    /// [`Fit::inverse`], with the stretch around each x over which the prediction interval at
    /// `level` holds `y`. For a straight line that is Fieller's interval.
    ///
    /// # Errors
    /// If the curve is the constant `y`, or `level` is not between 0 and 1.
    pub fn inverse_interval(&self, y: f64, level: f64) -> Result<Vec<Reading>> {
        let width = self.half_width(level, Some(self.quality.mean_weight))?;
        let width_at = |x: f64| width.given(width.variance.eval(x));
        let holds = |x: f64| (self.polynomial().eval(x) - y).abs() <= width_at(x);
        let span = self.x_range[1] - self.x_range[0];
        let reading = |x: f64| {
            // Well short of where a curve of the data's mean slope would leave the band.
            let step = span * (width_at(x) / (self.y_range[1] - self.y_range[0])).min(1.0) / 16.0;
            let [low, high] = if width.factor.is_nan() {
                [f64::NAN; 2]
            } else {
                [-step, step].map(|step| edge(x, step, 1e9 * span, holds))
            };
            Reading { x, low, high }
        };
        Ok(self.inverse(y)?.into_iter().map(reading).collect())
    }

    fn monotone_pieces(&self) -> Result<&MonotonePieces> {
        if let Some(pieces) = self.derived().pieces.get() {
            return Ok(pieces);
        }
        let pieces = self.polynomial().monotone_pieces(self.x_range)?;
        Ok(self.derived().pieces.get_or_init(|| pieces))
    }

    fn half_width(&self, level: f64, new_weight: Option<Scaled>) -> Result<HalfWidth> {
        let unit = self.quality.mean_weight.exponent();
        let mut variance = self.unit_variance_curve().clone();
        variance.y_exponent += unit;
        let factor = self.quality.unit_variance().times_power_of_two(-unit).sqrt()
            * self.quality.critical_value(level)?;
        let noise = new_weight.map_or(0.0, |weight| (Scaled::new(1.0, unit) / weight).value());
        Ok(HalfWidth { variance, noise, factor: factor.value() })
    }

    fn band(&self, x: &[f64], width: &HalfWidth) -> Result<Band> {
        let (mut low, mut high) = (self.polynomial().eval_many(x)?, vec![0.0; x.len()]);
        width.variance.eval_into(x, &mut high)?;
        for (low, high) in low.iter_mut().zip(&mut high) {
            let half = width.given(*high);
            (*low, *high) = (*low - half, *low + half);
        }
        Ok(Band { low, high })
    }
}

/// Where `holds` first fails on the way from `start` in the direction of `step`, or infinity if
/// that is beyond `furthest`.
fn edge(start: f64, mut step: f64, furthest: f64, holds: impl Fn(f64) -> bool) -> f64 {
    if step == 0.0 {
        return start;
    }
    let mut inside = start;
    while start + step == start || holds(start + step) {
        (inside, step) = (start + step, 1.5 * step);
        if step.abs() >= furthest {
            return step * f64::INFINITY;
        }
    }
    let mut outside = start + step;
    for _ in 0..52 {
        let middle = inside.midpoint(outside);
        *(if holds(middle) { &mut inside } else { &mut outside }) = middle;
    }
    inside
}
