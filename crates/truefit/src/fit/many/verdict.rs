//! From a solution in each lane to its figures, and to the doubts that keep a lane from counting.
//!
//! These are the tests by which a single fit accepts an attempt, made without branching.

use fearless_simd::prelude::*;

use super::batch::{Record, Rows};
use super::evaluate::compensated_horner;
use super::frames::{Axis, ceiling, unless_less, unless_moderate};
use super::lanes::{Basis, LaneFitter, framing};
use crate::certify::bound::Estimate;
use crate::certify::double::VARIANCE_TOLERANCE;
use crate::certify::rounding::{NEGLIGIBLE_BITS, round_if_certain};
use crate::data::Weighting;
use crate::fit::{HARMLESS, ROUNDOFF};
use crate::numeric::{Double, Lanes, UNIT_SQUARED, Vector, power_of_two};

/// An error in R² that counts as none.
const NEGLIGIBLE_R_SQUARED: f64 = 1e-24;

/// 0 where every row is valid, the scales are moderate and the variances are certain.
#[inline(always)]
pub(super) fn unless_sound<V: Lanes>(basis: &Basis<V>, y: &Axis<V>) -> V {
    unless_less(basis.design.distortion(), y.unit.filled(VARIANCE_TOLERANCE))
        + unless_moderate(basis.x.unit, 300)
        + unless_moderate(y.unit, 200)
        + unless_moderate(basis.weights.unit, 300)
        + basis.rows * y.unit.filled(0.0)
}

/// Records the coefficients, given the framed ones and their errors, and returns the doubts.
#[inline(always)]
pub(super) fn round_coefficients<S: Simd>(
    rows: &Rows<S>,
    basis: &Basis<Vector<S>>,
    y: &Axis<Vector<S>>,
    (values, errors): (&[Double<Vector<S>>], &[Vector<S>]),
    record: &mut Record,
) -> Vector<S> {
    let (x, zero) = (&basis.x, y.unit.filled(0.0));
    let negligible = zero.filled(power_of_two(-NEGLIGIBLE_BITS));
    let mut quantum = y.span.binade() * y.scale * negligible * basis.weights.spread;
    let (step, mut unit, mut doubts) = (x.unit / ceiling(x.reach), y.unit, zero);
    for ((&value, &error), figure) in values.iter().zip(errors).zip(&mut record.figures) {
        let rounded = round_if_certain(value, error, quantum);
        let coefficient = rounded * unit;
        rows.store(coefficient, figure);
        doubts = doubts
            + unless_moderate(quantum, 900)
            + unless_moderate(unit, 800)
            + rounded.if_equal(zero, zero, unless_moderate(coefficient.abs(), 1000));
        (quantum, unit) = (quantum * step, unit * x.scale);
    }
    doubts
}

impl<S: Simd> LaneFitter<S> {
    /// Records the statistics and the curve, and returns the doubts about them.
    #[inline(always)]
    pub(super) fn describe(
        &self,
        rows: &Rows<S>,
        basis: &Basis<Vector<S>>,
        y: &Axis<Vector<S>>,
        estimate: &Estimate<Double<Vector<S>>>,
        doubts: Vector<S>,
        record: &mut Record,
    ) -> Vector<S> {
        let (figures, zero, nan) = (self.figures, doubts.filled(0.0), doubts.filled(f64::NAN));
        let freedom = basis.rows - zero.filled(figures.terms as f64);
        let least = y.span * y.scale * zero.filled(power_of_two(-NEGLIGIBLE_BITS));
        let negligible = least * least * basis.weights.least * freedom;
        let negligible = freedom.if_equal(zero, zero.filled(f64::INFINITY), negligible);
        let mut rss = settled(estimate.minimum.high, estimate.minimum_error, negligible);
        if doubts.if_equal(doubts, rss, zero).0.is_nan().any_true() {
            let [measured, error] = self.measure_rss(rows, basis, y, estimate);
            rss = rss.if_equal(rss, rss, settled(measured, error, negligible));
        }
        let mut explained = zero;
        for gain in &estimate.gains[1..] {
            explained = explained + gain.high;
        }
        if figures.terms > 1 {
            // The explained sum is the difference of two minima, and R² may be tiny.
            let allowed = explained * zero.filled(VARIANCE_TOLERANCE)
                + rss * zero.filled(NEGLIGIBLE_R_SQUARED);
            rss = allowed.if_less(estimate.minimum_error + estimate.minimum_error, nan, rss);
        }
        let deviation = (rss / freedom).sqrt();
        let noise = match self.weighting {
            Weighting::Sigma => y.scale / basis.weights.column,
            _ => deviation,
        };
        let mut put = {
            #[inline(always)]
            |figure: usize, value| rows.store(value, &mut record.figures[figure])
        };
        put(figures.rss(), rss * (y.unit * y.unit * basis.weights.unit));
        put(figures.residual_sd(), deviation * (y.unit * basis.weights.unit.sqrt()));
        put(figures.r_squared(), explained / (explained + rss));
        put(figures.centre(), -basis.x.origin * basis.x.unit);
        let mut unit = y.unit;
        for (power, &term) in estimate.unknowns.iter().enumerate() {
            put(figures.std_error(power), basis.deviations[power] * noise * unit);
            let mut term = Double::sum(without_noise(term.high), without_noise(term.low));
            if power == 0 {
                term = term - Double::new(y.origin);
            }
            put(figures.curve_term(power), term.high * unit);
            put(figures.curve_term(power) + 1, term.low * unit);
            unit = unit * basis.x.scale;
        }
        // A second attempt settles only the coefficients, so the curve needs a test of its own.
        let curve_error = basis.design.worst_error(estimate);
        rss.if_equal(rss, zero, nan) + unless_less(curve_error, zero.filled(ROUNDOFF))
    }

    /// The RSS from the residuals themselves, and a bound on its error.
    #[inline(always)]
    fn measure_rss(
        &self,
        rows: &Rows<S>,
        basis: &Basis<Vector<S>>,
        y: &Axis<Vector<S>>,
        estimate: &Estimate<Double<Vector<S>>>,
    ) -> [Vector<S>; 2] {
        let (terms, zero) = (&estimate.unknowns[..], y.unit.filled(0.0));
        let framing = framing(&basis.x, y, &basis.weights);
        let mut total = Double::new(zero);
        for row in 0..rows.len() {
            let point = framing.point(rows.get(row, self.weighting), self.weighting, true);
            let value = compensated_horner(
                terms.len(),
                #[inline(always)]
                |power| terms[power],
                point.u,
            );
            let residual = value.loose_sum(Double::new(-point.v)).value();
            let weight = point.full_weight(self.weighting).high;
            total = total.loose_sum(Double::new(weight * residual * residual));
        }
        let mut noise = zero;
        for (k, term) in terms.iter().enumerate().rev() {
            let growth = zero.filled((4 * k * k + 14 * k + 10) as f64 * UNIT_SQUARED);
            noise = noise.fma(basis.x.radius, growth * term.high.abs());
        }
        let (rss, noise) = (total.value(), noise * basis.total_weight.sqrt());
        // The computed curve's RSS exceeds the least by the square of its distance from the best.
        let error = rss * zero.filled(8.0 * f64::EPSILON)
            + noise * (rss.sqrt() * zero.filled(2.0) + noise)
            + estimate.curve_error * estimate.curve_error;
        [rss, error]
    }
}

/// 0 if a framed RSS is negligible, itself if it is certain, and otherwise NaN.
#[inline(always)]
fn settled<V: Lanes>(rss: V, error: V, negligible: V) -> V {
    let (zero, tolerance) = (rss.filled(0.0), rss * rss.filled(VARIANCE_TOLERANCE));
    let certain = rss + unless_less(error, tolerance) + unless_moderate(rss, 300);
    (rss + error.if_less(tolerance, zero, error)).if_less(negligible, zero, certain)
}

/// A framed term without the digits that are only rounding error, so that simple curves are exact.
#[inline(always)]
fn without_noise<V: Lanes>(part: V) -> V {
    const BITS: i32 = NEGLIGIBLE_BITS + 14;
    (part * part.filled(power_of_two(BITS))).round_even() * part.filled(power_of_two(-BITS))
}

/// 0 where [`polyfit`](crate::polyfit) is sure to keep the exact coefficients without measuring
/// them: the errors of Horner's rule are lost in the residuals, or are at the level of y's rounding.
#[inline(always)]
pub(super) fn unless_plain<V: Lanes>(
    basis: &Basis<V>,
    y: &Axis<V>,
    estimate: &Estimate<Double<V>>,
) -> V {
    /// Keeps each test inside the one that a single fit makes from other roundings.
    const MARGIN: f64 = 0.99;
    let (reach, zero) = (basis.x.reach * basis.x.scale, y.unit.filled(0.0));
    let (mut noise, mut condition) = (zero, zero);
    for (term, &spread) in estimate.coefficients.iter().zip(&basis.design.spreads).rev() {
        noise = noise.fma(reach, term.high.abs() * zero.filled(ROUNDOFF / MARGIN));
        condition = condition.fma(reach, spread);
    }
    let tolerated = (condition * basis.total_weight.sqrt()).if_less(
        zero.filled(MARGIN / HARMLESS),
        zero.filled(HARMLESS / 8.0),
        zero.filled(4.0 * ROUNDOFF),
    );
    let rss = estimate.minimum.high - estimate.minimum_error;
    let lost = unless_less(noise * noise * basis.total_weight, rss * zero.filled(1e-6));
    (y.reach * y.scale * tolerated).if_less(noise, lost, zero)
}
