//! The power sums of one window in each SIMD lane, and the fit that they give with its error bound.
//!
//! x is mapped onto [-1, 1], and the sums are double-doubles. They go to the certified solver, or at
//! low degrees first to a quicker one: a factor in doubles, and one correction. That adds the error
//! of the correction to the same bound, `E = e·Z·t` on a value and `E·t` on all the coefficients,
//! which it doubles for `ρ < 1/2`. Lanes cannot branch, so one that fails has a bound of NaN.

use crate::certify::bound::{Design, MOST_DISTORTION};
use crate::certify::factor::Factor;
use crate::numeric::{Double, Lanes, Staircase, UNIT_SQUARED, filled};

/// `SUMS` is at least `3·terms - 1`.
pub(super) struct WindowSums<V: Copy, const SUMS: usize> {
    /// `u = (x - centre)·scale`.
    centre: V,
    scale: V,
    terms: usize,
    /// Those of `u^k`, and then those of `y·u^k`.
    sums: [Double<V>; SUMS],
    /// e.
    error: V,
    /// The largest |y| that has ever been in the sums.
    pub(super) largest: V,
}

/// The fit to a window.
pub(super) struct WindowFit<V: Copy, const SUMS: usize> {
    coefficients: [Double<V>; SUMS],
    /// On the error of a value at a point of the window, or for a derivative of all the coefficients.
    pub(super) bound: V,
}

impl<V: Lanes, const SUMS: usize> WindowSums<V, SUMS> {
    /// For windows of so many `points` from `first` to `last`, none of which has yet entered.
    #[inline(always)]
    pub(super) fn new([first, last]: [V; 2], points: usize, terms: usize) -> Self {
        let (zero, half_span) = (first.filled(0.0), (last - first) * first.filled(0.5));
        // A constant does not depend on x, which may then be all one value.
        let scale = if terms == 1 { zero } else { zero.filled(1.0) / half_span };
        let mut sums = [Double::new(zero); SUMS];
        sums[0] = Double::new(zero.filled(points as f64));
        // Each of at most 3·points + 1 updates errs by 4u² of a sum, and each term by a few u² a power.
        let error = zero.filled(16.0 * UNIT_SQUARED * points as f64 * (points + 4 * terms) as f64);
        Self { centre: first + half_span, scale, terms, sums, error, largest: zero }
    }

    #[inline(always)]
    fn u(&self, x: V) -> Double<V> {
        Double::sum(x, -self.centre).loose_multiple(self.scale)
    }

    /// Adds a point, times `sign`. The count stays as it is.
    #[inline(always)]
    pub(super) fn add(&mut self, x: V, y: V, sign: f64) {
        let (u, terms) = (self.u(x), self.terms);
        self.largest = self.largest.larger(y.abs());
        let (powers, moments) = self.sums.split_at_mut(2 * terms - 1);
        moments[0] = moments[0] + Double::new(y * y.filled(sign));
        let mut power = u.scaled(y.filled(sign));
        for k in 1..2 * terms - 1 {
            powers[k] = powers[k] + power;
            if k < terms {
                moments[k] = moments[k] + power.loose_multiple(y);
            }
            power = power.loose_product(u);
        }
    }

    /// The certified solver's fit, for a derivative of this `order`.
    #[inline(always)]
    pub(super) fn solve(&self, order: usize) -> WindowFit<V, SUMS> {
        let (terms, count, one) = (self.terms, &self.sums[0], self.error.filled(1.0));
        let factor = Factor::new(
            terms,
            #[inline(always)]
            |row, column| self.sums[row + column],
        )
        .expect("lanes always give a factor");
        // No coefficient is wanted in another variable than u, and no sum of squares.
        let design = Design::new(
            factor,
            Staircase::filled(0, terms, count),
            0,
            filled(&one, terms),
            count,
            self.error,
        );
        let found = design.solve(&self.sums[2 * terms - 1..], count, self.largest, &[]);
        let bound = if order == 0 { found.curve_error } else { design.worst_error(&found) };
        let mut coefficients = self.sums;
        coefficients[..terms].copy_from_slice(&found.unknowns);
        let bound =
            design.distortion().if_less(one.filled(MOST_DISTORTION), bound, one.filled(f64::NAN));
        WindowFit { coefficients, bound }
    }

    /// As [`WindowSums::solve`] for so many `TERMS`, by the quicker method.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops over constant ranges unroll")]
    pub(super) fn refine<const TERMS: usize>(&self, order: usize) -> WindowFit<V, SUMS> {
        let (powers, moments) = self.sums.split_at(2 * self.terms - 1);
        let [zero, one, failed] = [0.0, 1.0, f64::NAN].map(
            #[inline(always)]
            |value| self.error.filled(value),
        );
        let factor = Factor::new(
            TERMS,
            #[inline(always)]
            |row, column| powers[row + column].high,
        )
        .expect("lanes always give a factor");
        let inverse = factor.lower.unit_inverse(TERMS, &one);
        let (mut guess, mut correction, mut trace) = ([zero; TERMS], [zero; TERMS], zero);
        for row in 0..TERMS {
            guess[row] = moments[row].high;
            let (reciprocal, mut norm) = (factor.reciprocals[row], zero);
            for &entry in inverse.row(row) {
                norm = entry.fma(entry, norm);
            }
            trace = zero.if_less(reciprocal, norm.fma(reciprocal, trace), failed);
        }
        factor.solve(&mut guess);
        for row in 0..TERMS {
            let mut residual = moments[row];
            for column in 0..TERMS {
                residual = residual.loose_sum(powers[row + column].loose_multiple(-guess[column]));
            }
            correction[row] = residual.value();
        }
        factor.solve(&mut correction);
        let (mut coefficients, mut moved, mut size) =
            ([Double::new(zero); SUMS], zero, self.largest);
        for k in 0..TERMS {
            coefficients[k] = Double { high: guess[k], low: correction[k] };
            (moved, size) = (moved + correction[k].abs(), size + guess[k].abs());
        }
        // At least t², and the part of its size by which the correction is itself wrong.
        let growth = trace * one.filled(TERMS as f64);
        let contraction =
            growth * powers[0].high * one.filled(2.0 * (TERMS + 1) as f64 * f64::EPSILON);
        let reach = if order == 0 { growth.sqrt() } else { growth };
        let bound = (reach * (self.error + self.error)).fma(size, contraction * moved);
        // So small a contraction leaves ρ far below 1/2.
        WindowFit { coefficients, bound: contraction.if_less(one.filled(0.01), bound, failed) }
    }

    /// The derivative of `order` at x. A result within the bound of 0 in the frame is 0.
    #[inline(always)]
    pub(super) fn evaluate(&self, fit: &WindowFit<V, SUMS>, order: usize, x: V) -> V {
        let (terms, u, zero) = (&fit.coefficients[..self.terms], self.u(x), x.filled(0.0));
        let mut value = Double::new(zero);
        if order == 0 {
            for &term in terms.iter().rev() {
                value = value.loose_product(u).loose_sum(term);
            }
        } else {
            for (power, &term) in terms.iter().enumerate().skip(order).rev() {
                let falling = (power + 1 - order..power + 1).fold(
                    Double::new(1.0),
                    #[inline(always)]
                    |product, k| product.loose_multiple(k as f64),
                );
                value = value
                    .loose_product(u)
                    .loose_sum(term.normalised().loose_product(falling.spread(zero)));
            }
        }
        let size = value.value().abs();
        for _ in 0..order {
            value = value.loose_multiple(self.scale);
        }
        size.if_less(fit.bound, zero, value.value())
    }
}
