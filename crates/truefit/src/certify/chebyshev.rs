//! Attempts in the Chebyshev basis, still in double-doubles.
//!
//! The [`bound`](super::bound) is that of any basis, with every size 1. Two things join it.
//!
//! The map to the user's x cancels, so its own error, times Z, is added to each coefficient's.
//!
//! On few or uneven x the bound `e·Z·t` loses t twice, because Z grows with t. A correction then
//! loses it once. The best curve is any curve p plus the best fit of y - p. If the residuals are
//! within R, the same bound gives that fit's error as `e·(R + Σ|δ|)·t`. They are computed with errors
//! of weighted norm N, and a least-squares fit is a projection, so those move the curve by at most N.
//! For y with next to no noise, p is evaluated to 190 bits and mapped exactly.

use super::acceptance::measured_rss_error;
use super::bound::{Design, MARGIN};
use super::double::conclude;
use super::factor::Factor;
use super::rounding::Quanta;
use super::solution::{Long, Solution, Solved};
use crate::basis::powers::shift_origin;
use crate::basis::{Basis, chebyshev};
use crate::numeric::simd::fused;
use crate::numeric::{Double, Real, UNIT_SQUARED, filled, power_of_two};
use crate::sums::{ChebyshevSums, Frame, PowerSums};

/// A plain polynomial solved from Chebyshev sums.
pub(super) struct Attempt {
    sums: PowerSums<Double, f64>,
    pub(super) solved: Solved<Double>,
    explained: f64,
    /// Of each coefficient in the user's x, for a Z of 1.
    mapping_errors: Vec<f64>,
}

impl Attempt {
    pub(super) fn new(gathered: &ChebyshevSums, degree: usize) -> Option<Self> {
        let (sums, basis, terms) = (gathered.finish(), gathered.basis(), degree + 1);
        let PowerSums { frame, moments, error } = &sums;
        let (stretch, origin) = (chebyshev::stretch(frame.x.radius), frame.x.origin());
        let mut solved = fused!({
            let factor = Factor::new(
                terms,
                #[inline(always)]
                |i, j| chebyshev::product(&moments.powers, i, j),
            )?;
            let (rows, sizes) =
                (chebyshev::shifted(stretch, &Double::new(origin), terms), filled(&1.0, terms));
            let design = Design::new(factor, rows, terms, sizes, &moments.powers[0], *error);
            let offset = [Double::new(-frame.y.origin())];
            let estimate = design.solve(&moments.cross, &moments.squares, frame.y.radius, &offset);
            Some(Solved { design, estimate, basis, general: None })
        })?;
        let (mapping_errors, estimate) = (solved.mapping_errors(frame), &mut solved.estimate);
        for (error, mapping) in estimate.coefficient_errors.iter_mut().zip(&mapping_errors) {
            *error += mapping * estimate.size;
        }
        Some(Self { explained: estimate.explained(), sums, solved, mapping_errors })
    }

    /// Adds the fit of the `residuals` of this attempt's curve, which may be mapped exactly.
    pub(super) fn correct(&mut self, residuals: &ChebyshevSums, is_precise: bool) {
        let Solved { design, estimate: first, basis, .. } = &mut self.solved;
        let PowerSums { frame, moments, error } = residuals.finish();
        let mut mapped_size = first.size;
        if is_precise {
            let mut exact = basis.in_powers(first.unknowns.iter().map(Long::to_big).collect());
            shift_origin(&mut exact, &frame.x.origin().into());
            exact[0] = exact[0].minus(&frame.y.origin().into());
            (first.coefficients, mapped_size) = (exact.iter().map(Long::to_pair).collect(), 0.0);
        }
        // The design's bound assumes sums as accurate as its own.
        let reach = residuals.reach() * (error / self.sums.error).max(1.0);
        let mut step =
            fused!(design.solve(&moments.cross, &moments.squares, reach, &first.coefficients));
        let subtraction =
            if is_precise { power_of_two(-188) } else { 8.0 * UNIT_SQUARED } * first.size;
        let noise = residuals.residual_error() + subtraction + power_of_two(-98) * reach;
        let noise = MARGIN * noise * self.sums.moments.powers[0].high.sqrt();
        let rss = step.minimum.high.abs() + step.minimum_error;
        step.minimum_error += measured_rss_error(rss, 0.0, noise, 0.0);
        for (k, error) in step.coefficient_errors.iter_mut().enumerate() {
            *error +=
                noise * design.spreads[k] + self.mapping_errors[k] * (step.size + mapped_size);
            step.unknowns[k] = step.unknowns[k] + first.unknowns[k];
        }
        if !is_precise {
            step.coefficient_errors[0] += design.rounding * frame.y.origin().abs();
        }
        // Adding the terms rounds them.
        step.curve_error +=
            noise + 8.0 * UNIT_SQUARED * first.size * self.sums.moments.powers[0].high.sqrt();
        step.size += first.size;
        step.gains = std::mem::take(&mut first.gains);
        *first = step;
    }

    /// The solution, if its variances are certain and, given `quanta`, its coefficients too.
    pub(super) fn conclude(&self, rows: u64, quanta: Option<Quanta>) -> Option<Solution> {
        fused!(conclude(&self.sums, rows, self.solved.clone(), self.explained, quanta))
    }
}

impl Solved<Double> {
    /// Bounds on the errors of mapping a curve to each power of the user's x, for a Z of 1.
    pub(super) fn mapping_errors(&self, frame: &Frame) -> Vec<f64> {
        let (rows, terms) = (&self.design.basis, self.design.spreads.len());
        let mut errors = match self.basis {
            Basis::Powers => vec![0.0; terms],
            Basis::Chebyshev { stretch } => {
                fused!(chebyshev::shift_errors(rows, terms, stretch, frame.x.origin()))
            }
        };
        for (power, error) in errors.iter_mut().enumerate() {
            let entry =
                |row: usize| rows.row(row)[power].high.abs() / self.basis.size(row, frame.x.radius);
            *error += self.design.rounding * (power..terms).map(entry).fold(0.0, f64::max);
        }
        errors
    }
}
