//! What Chebyshev terms offer root finding, at degrees where powers need long numbers.
//!
//! With `z = cos θ`, `g = Σ c[k]·T[k](z)` is a sum of cosines, so `|g″(θ)| <= M = Σ k²·|c[k]|`. Over a
//! step h it then stays within `M·h²/8` of its chord, and is monotone if it changes by more than
//! `M·h²/2`. Halving until either settles each step isolates every zero, with no derivative of g.

use super::Complex;
use crate::curve::{Centred, Digits};
use crate::numeric::{Double, Real};

/// The evaluations for each term after which zeros are taken to be too close to isolate.
const MOST_EVALUATIONS: usize = 1000;

/// A curve that is held in Chebyshev terms.
#[derive(Clone, Copy)]
pub(in crate::curve) struct Series<'a> {
    pub(super) curve: &'a Centred,
    pub(super) stretch: f64,
    pub(super) terms: &'a [Double],
}

impl<'a> Series<'a> {
    pub(super) fn of(curve: &'a Centred) -> Option<Self> {
        let Digits::Chebyshev { stretch, ref terms } = curve.terms else {
            return None;
        };
        Some(Self { curve, stretch, terms })
    }

    /// The derivative in u, over `2^y_exponent`.
    pub(super) fn slope(self) -> Centred {
        let mut terms = vec![Double::default(); self.terms.len() + 1];
        for (k, term) in self.terms.iter().enumerate().skip(1).rev() {
            terms[k - 1] = terms[k + 1] + *term * Double::product(2.0 * k as f64, self.stretch);
        }
        terms[0] = terms[0].scaled(0.5);
        terms.truncate((self.terms.len() - 1).max(1));
        let terms = Digits::Chebyshev { stretch: self.stretch, terms: terms.into() };
        Centred { terms, y_exponent: 0, ..*self.curve }
    }

    /// The x and rough value at both ends of a stretch around each zero in `range`, ascending.
    /// `None` if the range leaves the terms' own, or a zero is multiple or at an end.
    pub(super) fn isolate(self, range: [f64; 2]) -> Option<Vec<[(f64, f64); 2]>> {
        let sizes = self.terms.iter().zip(0..).map(|(term, k)| (term.high.abs(), f64::from(k * k)));
        let bend: f64 = sizes.clone().map(|(size, square)| size * square).sum();
        let noise = 64.0 * f64::EPSILON * (bend + sizes.map(|(size, _)| size).sum::<f64>());
        let unit = self.stretch * crate::numeric::power_of_two(-self.curve.x_exponent);
        let node = |x: f64| {
            let z = (x - self.curve.centre) * unit;
            let step =
                |[next, after]: [f64; 2], term: &Double| [term.high - after + 2.0 * z * next, next];
            let [next, after] = self.terms.iter().rev().fold([0.0; 2], step);
            (x, next - z * after, z.acos())
        };
        let (mut left, mut waiting, mut found) = (node(range[0]), vec![node(range[1])], Vec::new());
        for _ in 0..MOST_EVALUATIONS * self.terms.len() {
            let Some(&right) = waiting.last() else {
                return Some(found);
            };
            // Near ±1 the angle has only half its digits.
            let sag = bend * (left.2 - right.2 + 1e-7).powi(2) / 8.0;
            let (least, crosses) =
                (left.1.abs().min(right.1.abs()), (left.1 < 0.0) != (right.1 < 0.0));
            let is_monotone = least > noise && (left.1 - right.1).abs() > 4.0 * sag + 2.0 * noise;
            if is_monotone || !crosses && least > sag + noise {
                found.extend(crosses.then_some([(left.0, left.1), (right.0, right.1)]));
                left = waiting.pop()?;
            } else {
                // Off centre, so as not to land on the zero of a symmetric curve.
                let middle = left.0 * 0.51 + right.0 * 0.49;
                waiting.push(
                    (left.0 < middle && middle < right.0 && sag.is_finite())
                        .then(|| node(middle))?,
                );
            }
        }
        None
    }

    /// `Σ |c[k]|·ρ^k`, where ρ^k bounds `T[k]` at the complex `u`.
    pub(super) fn sum_of_sizes(self, u: Complex) -> f64 {
        let Complex { re, im } = u.scaled(self.stretch);
        let axis = ((re - 1.0).hypot(im) + (re + 1.0).hypot(im)) / 2.0;
        let ratio = axis + (axis * axis - 1.0).max(0.0).sqrt();
        self.terms.iter().rev().fold(0.0, |sum, term| sum * ratio + term.high.abs())
    }

    /// The real and imaginary parts of the value, then of the derivative in u, by Clenshaw's rule.
    #[inline(always)]
    pub(super) fn value_and_slope<T: Real + Copy>(
        self,
        term: impl Fn(Double) -> T,
        u: [T; 2],
    ) -> [T; 4] {
        let (zero, stretch) = (u[0].constant(0.0), u[0].constant(self.stretch));
        let (mut next, mut after) = ([zero; 4], [zero; 4]);
        let [re, im, scale] = [u[0].times(&stretch), u[1].times(&stretch), stretch];
        for (k, &coefficient) in self.terms.iter().enumerate().rev() {
            let [a, b, c, d] = if k == 0 { next } else { next.map(|part| part.plus(&part)) };
            let parts = [
                term(coefficient).minus(&after[0]).plus_product(&a, &re).minus_product(&b, &im),
                a.times(&im).minus(&after[1]).plus_product(&b, &re),
                a.times(&scale).minus(&after[2]).plus_product(&c, &re).minus_product(&d, &im),
                b.times(&scale).minus(&after[3]).plus_product(&c, &im).plus_product(&d, &re),
            ];
            (next, after) = (parts, next);
        }
        next
    }
}
