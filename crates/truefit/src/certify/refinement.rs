//! Projecting again what a first curve leaves, for series with too little noise to be certified.
//!
//! A projection errs in proportion to its series, and coefficients that are only noise are in
//! proportion to the residuals. The best curve is any curve p plus the best fit of y - p. With the
//! first curve's terms cut to doubles as p, and its values taken to about 140 bits, the second series
//! is no larger than the noise or the rounding of y. Errors of weighted norm N in it move the curve by
//! at most N, because a fit is a projection.

use super::acceptance::measured_rss_error;
use super::bound::{Bounded, MARGIN};
use super::projection::{Precise, Projection, Triple};
use crate::numeric::simd::fused;
use crate::numeric::{Big, Double, Lanes, Quadruple, Real, UNIT_SQUARED, power_of_two};

/// A sum of products of a [`Triple`] and a double.
struct TripleSum<V>([V; 3]);

impl<V: Lanes> TripleSum<V> {
    #[inline(always)]
    fn new(start: V) -> Self {
        Self([start, start.filled(0.0), start.filled(0.0)])
    }

    /// Only the last limb rounds.
    #[inline(always)]
    fn add(&mut self, &[high, middle, low]: &Triple, factor: V) {
        let Self([first, second, third]) = self;
        let leading = Double::product(factor, factor.filled(high));
        let next = Double::product(factor, factor.filled(middle));
        let rest;
        Double { high: *first, low: rest } = Double::sum(*first, leading.high);
        let (inner, outer) = (Double::sum(leading.low, next.high), Double::sum(*second, rest));
        let both = Double::sum(outer.high, inner.high);
        *second = both.high;
        *third = *third
            + (factor.fma(factor.filled(low), next.low) + (inner.low + outer.low) + both.low);
    }

    /// To within 2u² of itself, and [`triple_error`].
    #[inline(always)]
    fn value(self) -> Double<V> {
        let leading = Double::sum(self.0[0], self.0[1]);
        Double::sum(leading.high, leading.low + self.0[2])
    }
}

/// A bound on the error of a [`TripleSum`] of m terms, relative to the sum of their sizes.
///
/// The second limb stays under (m + 9)·u of that and the third under (3m·(m + 9) + 72)·u², and each
/// term rounds it five times. The triples themselves are within 2^-149.
#[inline(always)]
fn triple_error(m: usize) -> f64 {
    ((5 * m + 1) * (3 * m * (m + 9) + 72) + 1100) as f64 * power_of_two(-159)
}

impl Projection {
    fn precise_terms(&self) -> Precise {
        let terms = self.spreads().len();
        let mut values = Vec::with_capacity(terms * self.u.len());
        fused!(for &u in &self.u {
            values.extend(
                self.basis.values(&Quadruple::new(u), terms).into_iter().map(Quadruple::leading),
            );
        });
        let cut = |entry: &Big| {
            let mut rest = entry.clone();
            [(); 3].map(|()| {
                let limb = rest.value();
                rest = rest.minus(&limb.into());
                limb
            })
        };
        Precise {
            values,
            in_x: self.basis.shifted(&self.frame.x.origin().into(), terms).convert(cut),
        }
    }

    /// Gives the `estimate` of the series `v(row)` better coefficients and a better minimum.
    #[inline(always)]
    pub(crate) fn refine<V: Lanes>(
        &self,
        estimate: &mut Bounded<Double<V>>,
        v: impl Fn(usize) -> V,
        origin: V,
    ) {
        let precise = self.precise.get_or_init(|| self.precise_terms());
        let (zero, terms, curve) =
            (origin.filled(0.0), estimate.unknowns.len(), &estimate.unknowns);
        let mut residuals = vec![[zero; 2]; self.rows[self.rows.len() - 1] + 1];
        let (mut reach, mut size) = (zero, zero.filled(2.0));
        for (&row, values) in self.rows.iter().zip(precise.values.chunks(terms)) {
            let mut sum = TripleSum::new(v(row));
            for (value, term) in values.iter().zip(curve) {
                sum.add(value, -term.high);
            }
            residuals[row] = sum.value().into();
            reach = reach.larger(residuals[row][0].abs());
        }
        for (k, term) in curve.iter().enumerate() {
            size = term.high.abs().fma(zero.filled(self.basis.size(k, self.frame.x.radius)), size);
        }
        let root_weight = zero.filled(MARGIN * self.total_weight.sqrt());
        let noise = size
            .fma(zero.filled(triple_error(terms)), reach * zero.filled(2.0 * UNIT_SQUARED))
            * root_weight;
        // The residuals' high parts and then their low parts.
        let mut steps = Vec::with_capacity(2);
        for (part, share) in [1.0, f64::EPSILON].into_iter().enumerate() {
            let step = self.solve(
                #[inline(always)]
                |row| residuals[row][part],
                reach * zero.filled(share),
                zero,
            );
            steps.push(step.estimate);
        }
        let (high, low) = (&steps[0], &steps[1]);
        for power in 0..terms {
            let start = if power == 0 { -origin } else { zero };
            let (mut sum, mut size) = (TripleSum::new(start), start.abs());
            for (row, term) in curve.iter().enumerate().skip(power) {
                let entry = &precise.in_x.row(row)[power];
                sum.add(entry, term.high);
                size = term.high.abs().fma(zero.filled(entry[0].abs()), size);
            }
            let (first, step) = (sum.value(), high.coefficients[power] + low.coefficients[power]);
            let total = first.loose_sum(step);
            estimate.coefficients[power] = Double::sum(total.high, total.low);
            estimate.coefficient_errors[power] = high.coefficient_errors[power]
                + low.coefficient_errors[power]
                + noise * zero.filled(self.spreads()[power])
                + size * zero.filled(triple_error(terms))
                + (first.high.abs() + high.coefficients[power].high.abs())
                    * zero.filled(16.0 * UNIT_SQUARED);
        }
        let rss = high.minimum.high.abs() + high.minimum_error;
        estimate.minimum = high.minimum;
        estimate.minimum_error =
            high.minimum_error + measured_rss_error(rss, 0.0, noise + low.size, zero);
    }
}
