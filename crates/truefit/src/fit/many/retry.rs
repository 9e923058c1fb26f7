//! A second attempt in lanes for series with their own x, with four doubles to a number.
//!
//! Far from zero, a coefficient that is zero or nearly so needs many more bits than the curve does:
//! noise-free data on calendar years is the common case. A short series spends far longer in a
//! single fit's big numbers than in its sums, so it is worth staying in lanes for those bits.

use fearless_simd::Simd;

use super::batch::{LaneRows, step};
use crate::certify::bound::Design;
use crate::data::Weighting;
use crate::numeric::{Double, Lanes, Quadruple, Real, Rounded, Terms, Vector};
use crate::sums::Frame;
use crate::sums::frame::Point;

/// Whether it is quicker than fitting so many `series` alone. The costs were measured, in ns.
#[inline(always)]
pub(super) fn pays(series: u32, rows: usize, terms: usize) -> bool {
    25 * rows * terms < series as usize * (15_000 + 50 * terms.pow(3))
}

#[inline(always)]
fn widened<V: Lanes>(value: V) -> Quadruple<V> {
    Quadruple::new(Double::new(value))
}

/// The weight of the squared residual, which only a sigma rounds.
#[inline(always)]
fn weight<V: Lanes>(point: &Point<V>, weighting: Weighting) -> Quadruple<V> {
    if weighting != Weighting::Sigma {
        return Quadruple::new(point.full_weight(weighting));
    }
    let (zero, one) = (point.v.filled(0.0), point.v.filled(1.0));
    let sigma = zero.if_less(point.weight, point.weight, one);
    let weight = Quadruple::new(Double::product(sigma, sigma)).pivot_reciprocal();
    widened(zero.if_less(point.weight, one, zero)).times(&weight.expect("lanes always answer"))
}

/// The framed coefficients in the user's x, and a bound on the error of each. That holds in the lanes
/// that double-doubles could factor well.
#[inline(never)]
#[allow(clippy::type_complexity, reason = "the lanes' own type is most of it")]
pub(super) fn solve<S: Simd>(
    rows: &LaneRows<S>,
    frame: &Frame<Vector<S>>,
    weighting: Weighting,
    terms: usize,
) -> (Terms<Double<Vector<S>>>, Terms<Vector<S>>) {
    step!(rows, {
        let (framing, zero) = (frame.framing(weighting), widened(frame.x.radius.filled(0.0)));
        let (mut sums, mut cross) = (vec![zero; 2 * terms - 1], vec![zero; terms]);
        for row in 0..rows.len() {
            let point = framing.point(rows.get(row, weighting), weighting, true);
            let (u, mut power) = (Quadruple::new(point.u), weight(&point, weighting));
            for (k, sum) in sums.iter_mut().enumerate() {
                if k > 0 {
                    power = power.times(&u);
                }
                if let Some(cross) = cross.get_mut(k) {
                    *cross = cross.plus_product(&power, &widened(point.v));
                }
                *sum = sum.plus(&power);
            }
        }
        // A term takes at most 2·terms + 2 operations, and joins a sum of at most n terms.
        let (n, roundoff) = (rows.len() as f64, zero.roundoff());
        let error = roundoff * roundoff.filled(n * (n + 2.0 * terms as f64 + 4.0));
        let design =
            Design::of_powers(&sums, terms, &widened(framing.x_origin), frame.x.radius, error)
                .expect("lanes mark a bad pivot with NaN");
        // The sum of squares bears on the RSS alone, which is not wanted here.
        let estimate = design.solve(&cross, &zero, frame.y.radius, &[widened(-framing.y_origin)]);
        let (mut values, mut errors) = (Terms::new(), estimate.coefficient_errors);
        for (coefficient, error) in estimate.coefficients.iter().zip(&mut errors) {
            let (value, rest) = coefficient.split();
            values.push(value);
            *error = *error + rest;
        }
        (values, errors)
    })
}
