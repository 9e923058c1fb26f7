//! Using a fit: intervals about the curve, and reading x back from y.

use super::observation::Noise;
use super::{Fit, Observation};
use crate::curve::{Centred, MonotonePieces};
use crate::error::Result;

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

/// `factor * sqrt(variance(x))`, scaled so that no part overflows.
pub(super) struct Deviation {
    pub(super) variance: Centred,
    factor: f64,
}

impl Deviation {
    /// `critical` standard errors, given a unit `variance` about `2^(-2·exponent)` times the curve's.
    pub(super) fn new(fit: &Fit, mut variance: Centred, exponent: i32, critical: f64) -> Self {
        let unit = fit.quality.mean_weight.exponent() + 2 * exponent;
        variance.y_exponent += unit;
        let factor = fit.quality.unit_variance().times_power_of_two(-unit).sqrt() * critical;
        Self { variance, factor: factor.value() }
    }

    /// Its size where the variance has this value, with an independent error of size `noise` added.
    #[inline]
    pub(super) fn with(&self, variance: f64, noise: f64) -> f64 {
        // Rounding can leave a variance just below zero at a point that the curve must pass through.
        match self.factor * self.factor * variance.abs() + noise * noise {
            squares @ 1e-200..1e200 => squares.sqrt(),
            _ => (self.factor * variance.abs().sqrt()).hypot(noise),
        }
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
        self.band(x, level, &Noise::NONE)
    }

    /// The interval in which a new observation at each `x` falls, with probability `level`.
    ///
    /// `new` is an [`Observation`], its weight in `Some`, or `None` to take the weight from the
    /// model. Where a weight rule gives no weight, the interval is NaN.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, or `new` is impossible or lacks what the fit
    /// [needs](Fit::needs).
    pub fn prediction_interval<'a>(
        &self,
        x: &[f64],
        level: f64,
        new: impl Into<Observation<'a>>,
    ) -> Result<Band> {
        self.band(x, level, &self.dispersion().noise(new.into(), x.len(), level)?)
    }

    /// Every x in the data's range at which the curve equals `y`, in ascending order.
    ///
    /// # Errors
    /// If the curve is the constant `y`.
    pub fn inverse(&self, y: f64) -> Result<Vec<f64>> {
        self.inverter(false)?.solve(y)
    }

    /// The curve, ready to be solved for any y in the data's range of x.
    ///
    /// To `extrapolate` is to follow it beyond each end for as long as it runs the same way. A
    /// branch that turns back out there is no part of the calibration.
    ///
    /// ```
    /// let fit = truefit::fit(&[1.0, 2.0, 3.0], &[1.0, 4.0, 9.0], 2)?;
    /// assert_eq!(fit.inverter(true)?.solve(16.0)?, [4.0]);
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a coefficient of the slope is outside the range of a double.
    pub fn inverter(&self, extrapolate: bool) -> Result<&MonotonePieces> {
        let kept = &self.derived().pieces[usize::from(extrapolate)];
        if let Some(pieces) = kept.get() {
            return Ok(pieces);
        }
        let (curve, [mut low, mut high]) = (self.polynomial(), self.x_range);
        if extrapolate && self.coefficients[1..].iter().any(|&term| term != 0.0) {
            let (span, slope) = (high - low, curve.derivative(1)?);
            // The slope of a curve such as x³ touches zero without turning it.
            let is_turn = |x: &f64| {
                let step = 1e-6 * span.max((x - low).abs());
                (slope.eval(x - step) < 0.0) != (slope.eval(x + step) < 0.0)
            };
            let mut turns = slope.solve(0.0, [f64::MIN, f64::MAX])?;
            turns.retain(is_turn);
            let before = turns.iter().rfind(|&&turn| turn <= low).unwrap_or(&f64::MIN);
            [low, high] = [*before, *turns.iter().find(|&&turn| turn >= high).unwrap_or(&f64::MAX)];
        }
        let pieces = curve.monotone_pieces([low, high])?;
        Ok(kept.get_or_init(|| pieces))
    }

    /// [`Fit::inverse_interval_with`] for one reading that is weighted as the model says, within
    /// the data's range.
    ///
    /// # Errors
    /// As for that.
    pub fn inverse_interval(&self, y: f64, level: f64) -> Result<Vec<Reading>> {
        self.inverse_interval_with(y, level, Observation::default(), false)
    }

    /// Each x that the [`inverter`](Fit::inverter) finds for the `new` reading `y`, with the stretch
    /// around it over which the prediction interval at `level` holds `y`.
    ///
    /// For a straight line that is Fieller's interval. A weight rule is applied at that x and `y`.
    ///
    /// # Errors
    /// If the curve is the constant `y`, and as for [`Fit::prediction_interval`].
    pub fn inverse_interval_with(
        &self,
        y: f64,
        level: f64,
        new: Observation,
        extrapolate: bool,
    ) -> Result<Vec<Reading>> {
        let (noise, width) = (self.dispersion().noise(new, 1, level)?, self.half_width(level)?);
        let span = self.x_range[1] - self.x_range[0];
        let reading = |x: f64| {
            let noise = noise.at(0, x, y);
            let width_at = |x: f64| width.with(width.variance.eval(x), noise);
            let holds = |x: f64| (self.polynomial().eval(x) - y).abs() <= width_at(x);
            // Well short of where a curve of the data's mean slope would leave the band.
            let step = span * (width_at(x) / (self.y_range[1] - self.y_range[0])).min(1.0) / 16.0;
            let [low, high] = if width_at(x).is_nan() {
                [f64::NAN; 2]
            } else {
                let furthest = 1e9 * span.max((x - self.x_range[0]).abs());
                [-step, step].map(|step| edge(x, step, furthest, holds))
            };
            Reading { x, low, high }
        };
        Ok(self.inverter(extrapolate)?.solve(y)?.into_iter().map(reading).collect())
    }

    fn half_width(&self, level: f64) -> Result<Deviation> {
        let critical = self.quality.critical_value(level)?;
        Ok(Deviation::new(self, self.unit_variance_curve().clone(), 0, critical))
    }

    fn band(&self, x: &[f64], level: f64, noise: &Noise) -> Result<Band> {
        let width = self.half_width(level)?;
        let (mut low, mut high) = (self.polynomial().eval_many(x)?, vec![0.0; x.len()]);
        width.variance.eval_into(x, &mut high)?;
        for (index, (low, high)) in low.iter_mut().zip(&mut high).enumerate() {
            let half = width.with(*high, noise.at(index, x[index], *low));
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
