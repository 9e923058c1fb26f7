//! The polynomials that are orthogonal on evenly spaced points (Gram's), in closed form.
//!
//! On n points `t` one apart and centred on 0 they obey `p[m+1] = t·p[m] - β[m]·p[m-1]`, with
//! `β[m] = m²(n² - m²) / (4(4m² - 1))` and `‖p[m]‖² = n·β[1]···β[m]`. A least-squares fit is the sum
//! of the projections on them, so no system is solved. Near the ends the recurrence loses up to
//! `m²/n` bits, and it runs with enough to spare that every entry is right to a double's rounding.

use super::Window;
use crate::numeric::simd::fused;
use crate::numeric::{Big, Double, Real, exponent_of, power_of_two};

/// The orthonormal polynomials of a window, each in a row, up to the middle point.
pub(super) struct OrthonormalTable {
    half: usize,
    values: Vec<f64>,
    /// The window's derivative of each, for points one apart; empty for order 0.
    derivatives: Vec<f64>,
}

impl OrthonormalTable {
    pub(super) fn new(window: Window) -> Self {
        let lost_bits = window.degree * window.degree / window.points;
        if lost_bits < 30 {
            fused!(Self::tabulate(window, &Double::new(1.0), |value| value.value()))
        } else {
            Self::tabulate(window, &Big::from(1.0).with_precision(128 + 2 * lost_bits), Big::value)
        }
    }

    /// `p[degree]` from the first point to the middle. Past it, the sign is `(-1)^degree`.
    pub(super) fn values(&self, degree: usize) -> &[f64] {
        &self.values[degree * self.half..][..self.half]
    }

    /// The derivative of `p[degree]`, at the same points.
    pub(super) fn derivatives(&self, degree: usize) -> &[f64] {
        let table = if self.derivatives.is_empty() { &self.values } else { &self.derivatives };
        &table[degree * self.half..][..self.half]
    }

    /// Those values, or with the table's own `order` its derivatives, at all the window's `points`.
    pub(super) fn whole(&self, degree: usize, order: usize, points: usize) -> Vec<f64> {
        let half = if order == 0 { self.values(degree) } else { self.derivatives(degree) };
        let mirrored = half[..points / 2].iter().rev().map(|value| value * parity(degree + order));
        half.iter().copied().chain(mirrored).collect()
    }

    #[inline(always)]
    fn tabulate<R: Real>(window: Window, one: &R, round: impl Fn(&R) -> f64) -> Self {
        let Window { points, degree, derivative } = window;
        let (n, half) = (points as f64, points.div_ceil(2));
        // In units of about a quarter of the window, the polynomials stay near 1.
        let scale = power_of_two(-exponent_of(n / 3.0));
        let mut norm = one.constant(n);
        let (mut betas, mut normalisers) = (vec![one.constant(0.0)], vec![n.sqrt().recip()]);
        for m in (1..=degree).map(|m| m as f64) {
            let numerator = one.constant(m * m * scale * scale).times(&one.constant(n * n - m * m));
            let divisor = one.constant(16.0 * m * m - 4.0).pivot_reciprocal();
            let beta = numerator.times(&divisor.expect("the divisor is at least 12"));
            norm = norm.times(&beta);
            normalisers.push(round(&norm).sqrt().recip());
            betas.push(beta);
        }
        let mut values = vec![0.0; (degree + 1) * half];
        let mut derivatives = vec![0.0; if derivative > 0 { values.len() } else { 0 }];
        let unit: f64 = (1..=derivative).map(|k| k as f64 * scale).product();
        // The Taylor coefficients of two successive polynomials about one point.
        let mut current = vec![one.constant(0.0); derivative + 1];
        let mut previous = current.clone();
        for point in 0..half {
            let t = one.constant((point as f64 - (n - 1.0) / 2.0) * scale);
            previous.fill(one.constant(0.0));
            current.fill(one.constant(0.0));
            current[0] = one.clone();
            for m in 0..=degree {
                values[m * half + point] = round(&current[0]) * normalisers[m];
                if derivative > 0 {
                    derivatives[m * half + point] =
                        round(&current[derivative]) * normalisers[m] * unit;
                }
                for k in 0..=derivative {
                    let next = t.times(&current[k]).minus_product(&betas[m], &previous[k]);
                    previous[k] = if k == 0 { next } else { next.plus(&current[k - 1]) };
                }
                std::mem::swap(&mut previous, &mut current);
            }
        }
        Self { half, values, derivatives }
    }
}

#[inline(always)]
pub(super) fn parity(power: usize) -> f64 {
    if power.is_multiple_of(2) { 1.0 } else { -1.0 }
}
