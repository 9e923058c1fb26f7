//! The attempt that settles nearly every fit: any model without a ridge, in double-doubles.

use super::acceptance::{self, VARIANCE_TOLERANCE};
use super::bound::Design;
use super::model::Model;
use super::rounding::Quanta;
use super::solution::{Detail, Precision, Solution, Solved, baseline_squares};
use crate::basis::Basis;
use crate::numeric::simd::fused;
use crate::numeric::{Double, Scaled, Terms, filled};
use crate::sums::PowerSums;

/// The solution of a `model` with no penalty, if its variances are certain and, given `quanta`, its
/// coefficients too. Its RSS may not be.
pub(super) fn attempt(
    sums: &PowerSums<Double, f64>,
    rows: u64,
    model: &Model,
    quanta: Option<Quanta>,
) -> Option<Solution> {
    if !model.is_plain() {
        return solve_constrained(sums, rows, model, quanta);
    }
    // A constant degree unrolls every loop, which halves the time of a small fit.
    fused!(match model.degree {
        1 => solve(sums, rows, 1, quanta),
        2 => solve(sums, rows, 2, quanta),
        3 => solve(sums, rows, 3, quanta),
        degree => solve(sums, rows, degree, quanta),
    })
}

#[inline(always)]
fn solve(
    sums: &PowerSums<Double, f64>,
    rows: u64,
    degree: usize,
    quanta: Option<Quanta>,
) -> Option<Solution> {
    let PowerSums { frame, moments, error } = sums;
    let design = Design::of_powers(
        &moments.powers,
        degree + 1,
        &Double::new(frame.x.origin()),
        frame.x.radius,
        *error,
    )?;
    let estimate = design.solve(
        &moments.cross,
        &moments.squares,
        frame.y.radius,
        &[Double::new(-frame.y.origin())],
    );
    let explained = estimate.explained();
    conclude(
        sums,
        rows,
        Solved { design, estimate, basis: Basis::Powers, general: None },
        explained,
        quanta,
    )
}

#[inline(never)]
fn solve_constrained(
    sums: &PowerSums<Double, f64>,
    rows: u64,
    model: &Model,
    quanta: Option<Quanta>,
) -> Option<Solution> {
    let PowerSums { frame, moments, error } = sums;
    let solved = Solved::general(model.framed(frame).in_doubles()?, false, moments, *error, frame)?;
    let curve_error = solved.design.worst_error(&solved.estimate);
    model
        .has_certain_curve(curve_error.into(), frame.y.radius + frame.y.origin().abs())
        .then_some(())?;
    let explained = baseline_squares(moments, model.baseline(), frame)? - solved.estimate.minimum;
    conclude(sums, rows, solved, explained.high, quanta)
}

#[inline(always)]
pub(super) fn conclude(
    PowerSums { frame, moments, .. }: &PowerSums<Double, f64>,
    rows: u64,
    solved: Solved<Double>,
    explained: f64,
    quanta: Option<Quanta>,
) -> Option<Solution> {
    let Solved { design, estimate, .. } = &solved;
    let parameters = estimate.unknowns.len() as f64;
    if !(0.0..=VARIANCE_TOLERANCE).contains(&design.distortion()) {
        return None;
    }
    let mut coefficients: Terms<f64> = filled(&f64::NAN, estimate.coefficients.len());
    if let Some(quanta) = quanta {
        for (power, coefficient) in coefficients.iter_mut().enumerate() {
            let framed = (estimate.coefficients[power], estimate.coefficient_errors[power]);
            *coefficient = acceptance::coefficient(framed, &quanta, frame, power);
        }
        if coefficients.iter().any(|coefficient| coefficient.is_nan()) {
            return None;
        }
    }
    let squares = |value: f64| Scaled::new(value, frame.squares_exponent());
    Some(Solution {
        coefficients,
        rss: squares(estimate.minimum.high),
        rss_error: squares(estimate.minimum_error),
        explained: squares(explained),
        total_weight: Scaled::new(moments.powers[0].high, frame.weight_exponent),
        parameters,
        freedom: rows as f64 - parameters,
        precision: Precision::Double,
        certified: quanta.is_some(),
        frame: *frame,
        detail: Detail::Double(solved),
    })
}
