//! The polynomial through all the knots, in the first barycentric form.
//!
//! With weights `w[j] = 1 / Π (x[j] - x[k])` over k ≠ j, the polynomial is
//! `Σ w[j]·y[j]·Π (x - x[k])`. That form is backward stable outside the knots as well as between
//! them. The sum and the product are built together, one knot at a time, so nothing is divided by
//! `x - x[j]`, and carrying their Taylor series gives derivatives that need no special case at a
//! knot. Double-doubles absorb the growth of rounding errors on up to about 60 evenly spaced knots.

use fearless_simd::Simd;

use crate::error::{Error, Result};
use crate::models::smooth::order::extremes;
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::{
    Double, Lanes, Real, Scaled, Terms, Vector, exponent_of, filled, power_of_two,
};

const MAX_KNOTS: usize = 1000;

#[derive(Debug)]
pub(super) struct Barycentric {
    /// Each knot's x and `w·y`, scattered so that partial products stay near 1.
    terms: Vec<(f64, Double)>,
    /// Multiplies every difference in x. It makes the span 4, on which well-spread knots have products near 1.
    stretch: f64,
    y_unit: f64,
}

impl Barycentric {
    pub(super) fn new(x: &[f64], y: &[f64]) -> Result<Self> {
        Error::check_limit("the number of knots of one polynomial", MAX_KNOTS, x.len())?;
        let stretch = 4.0 / (x[x.len() - 1] - x[0]);
        let [low, high] = extremes(y);
        let y_unit = power_of_two(exponent_of(high.max(-low)).max(-1022));
        let mut order: Vec<usize> = (0..x.len()).collect();
        order.sort_unstable_by_key(|knot| knot.reverse_bits());
        let mut terms = Vec::with_capacity(x.len());
        for &knot in &order {
            let product = fused!({
                let mut product = Double::new(1.0);
                for &other in order.iter().filter(|&&other| other != knot) {
                    product = product * Double::sum(x[knot], -x[other]).loose_multiple(stretch);
                }
                product
            });
            // Past these bounds the trailing digits of a double-double underflow.
            if !(1e-280..1e280).contains(&product.high.abs()) {
                return Err(Error::OutOfRange { name: "the polynomial through these knots" });
            }
            terms.push((x[knot], product.reciprocal() * Double::new(y[knot] / y_unit)));
        }
        Ok(Self { terms, stretch, y_unit })
    }

    pub(super) fn nanoseconds_per_point(&self, order: usize) -> f64 {
        (self.terms.len() * (1 + order.min(self.terms.len()))) as f64
    }

    pub(super) fn eval(&self, order: usize, at: &[f64], out: &mut [f64]) {
        if order >= self.terms.len() {
            return out.fill(0.0);
        }
        vectorised!(simd => self.taylor_terms(simd, order, at, out));
        let factors = (1..=order).map(|k| Scaled::from(k as f64) * Scaled::from(self.stretch));
        let unit = factors.fold(Scaled::from(self.y_unit), |unit, factor| unit * factor);
        match unit.checked_value() {
            Some(unit) => out.iter_mut().for_each(|out| *out *= unit),
            None => out.iter_mut().for_each(|out| *out = (unit * Scaled::from(*out)).value()),
        }
    }

    #[inline(always)]
    fn taylor_terms<S: Simd>(&self, simd: S, order: usize, at: &[f64], out: &mut [f64]) {
        let zero = Double::new(Vector::splat(simd, 0.0));
        // The Taylor coefficients of the sum and of the product, from the first power up.
        let mut series: Terms<_> = filled(&(zero, zero), order);
        let series = series.as_mut_slice();
        for (at, out) in at.chunks(Vector::<S>::LEN).zip(out.chunks_mut(Vector::<S>::LEN)) {
            let x = Vector::load_padded(simd, at, at[0]);
            let (mut sum, mut product) = (zero, zero.constant(1.0));
            series.fill((zero, zero));
            for &(knot, term) in &self.terms {
                let factor = Double::sum(x, x.filled(-knot)).loose_multiple(x.filled(self.stretch));
                let term = term.spread(x);
                let mut lower = (sum, product);
                sum = sum.loose_product(factor).plus_product(&term, &product);
                product = product.loose_product(factor);
                for entry in series.iter_mut() {
                    let next = (
                        lower.0.plus_product(&entry.0, &factor).plus_product(&term, &entry.1),
                        lower.1.plus_product(&entry.1, &factor),
                    );
                    lower = std::mem::replace(entry, next);
                }
            }
            series.last().map_or(sum, |entry| entry.0).value().store(out);
        }
    }
}
