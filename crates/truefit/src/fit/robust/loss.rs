//! Tukey's bisquare, and what it does to the errors of a fit.

use crate::numeric::simd::vectorised;

const TUNING: f64 = 4.685;

/// The weight of a row by its distance from the curve.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loss {
    pub(super) scale: f64,
    /// The distance within which a row keeps its whole weight, and from which the rest is measured.
    pub(super) step: f64,
}

/// What the covariances of the last round's weighted fit must be multiplied by.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Discount {
    /// For classical errors, which are scaled by the variance of the rows that were kept.
    pub(crate) classical: f64,
    /// For errors that come from the weighted residuals themselves.
    pub(crate) sandwich: f64,
}

impl Loss {
    /// How far a row is on the way to having no weight; NaN for NaN.
    #[inline(always)]
    fn share(self, distance: f64) -> f64 {
        let beyond = distance - self.step;
        (if beyond < 0.0 { 0.0 } else { beyond }) * (1.0 / TUNING / self.scale)
    }

    /// The root of the weight, which is 0 for NaN.
    #[inline(always)]
    pub(super) fn root_weight(self, distance: f64) -> f64 {
        let share = self.share(distance);
        (1.0 - share * share).max(0.0)
    }

    /// For rows at these `distances`, of which the kept ones have this `variance` in scales squared.
    pub(super) fn discount(self, distances: &[f64], parameters: f64, variance: f64) -> Discount {
        // The pull of a row is ψ = weight·distance, and its slope is ψ'.
        let mut sums = [0f64; 5];
        vectorised!(_simd => for &distance in distances {
            let root = self.root_weight(distance);
            let [share, scaled] = if root > 0.0 { [self.share(distance), distance * (1.0 / self.scale)] } else { [0.0; 2] };
            let (weight, count) = (root * root, if distance.is_nan() { 0.0 } else { 1.0 });
            let slope = weight - 4.0 / TUNING * root * share * scaled;
            let terms = [count, weight, (weight * scaled).powi(2), slope, slope * slope];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = sum.algebraic_add(term));
        });
        let [n, weights, pulls, slopes, squared_slopes] = sums;
        // Half the rows are within the scale, so only a freak sample has slopes that nearly cancel.
        let slopes = slopes.max(0.1 * weights);
        let small_sample = 1.0 + parameters * (squared_slopes / slopes.powi(2) - 1.0 / n).max(0.0);
        let huber = small_sample.powi(2) * pulls / (n - parameters) * (n / slopes).powi(2);
        let classical = huber * weights / n / variance;
        Discount {
            classical: if classical.is_normal() { classical } else { 1.0 },
            sandwich: (weights / slopes).powi(2),
        }
    }
}
