//! Tukey's bisquare, the median that scales it, and what it does to the errors of a fit.

use crate::numeric::simd::{fused, vectorised};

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

/// The median of some rows' distances, among which a missing row's is NaN.
#[derive(Clone, Copy)]
pub(super) struct Median {
    ranks: [usize; 2],
}

/// The distances that are near a guess at the median, and how many are below those.
#[derive(Default)]
pub(super) struct Bracket {
    below: usize,
    near: Vec<f64>,
}

impl Bracket {
    pub(super) fn take(&mut self, distances: &[f64], guess: f64) {
        // Magnitudes sort as their bits do, with NaN last.
        let [low, high] = [0.99, 1.01].map(|factor: f64| (factor * guess).to_bits());
        self.below += fused!(distances.iter().filter(|distance| distance.to_bits() < low).count());
        // One comparison that seldom holds, where the first of two would be a coin toss.
        let is_near = |distance: &&f64| distance.to_bits().wrapping_sub(low) <= high - low;
        self.near.extend(distances.iter().filter(is_near));
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.near.extend(other.near);
        Self { below: self.below + other.below, ..self }
    }
}

impl Median {
    /// For so many `usable` rows, and a curve with so many `parameters`.
    pub(super) fn new(usable: usize, parameters: usize) -> Self {
        // A curve can pass through as many rows as it has parameters, which must not bring the scale to 0.
        let ignored = if usable < 5 * parameters { parameters.min(usable - 1) } else { 0 };
        Self { ranks: [(usable + ignored - 1) / 2, (usable + ignored) / 2] }
    }

    /// A good `guess` saves sorting most of the `distances`.
    pub(super) fn of(self, distances: &[f64], guess: f64) -> f64 {
        let mut bracket = Bracket::default();
        if distances.len() > 32 {
            bracket.take(distances, guess);
        }
        self.given(distances, bracket)
    }

    /// The same, from a bracket that has taken all the `distances`.
    pub(super) fn given(self, distances: &[f64], Bracket { mut below, mut near }: Bracket) -> f64 {
        let [lower, upper] = self.ranks;
        if lower < below || upper >= below + near.len() {
            (below, near) = (0, distances.to_vec());
        }
        let (less, &mut middle, _) =
            near.select_nth_unstable_by_key(upper - below, |it| it.to_bits());
        let before = less.iter().map(|it| it.to_bits()).max().filter(|_| lower < upper);
        before.map_or(middle, |before| f64::from_bits(before).midpoint(middle))
    }
}
