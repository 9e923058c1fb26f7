//! A second attempt in lanes, with four doubles to a number.
//!
//! Far from zero, a coefficient that is zero or nearly so needs many more bits than the curve does:
//! noise-free data on calendar years is the common case. A short series spends far longer in a
//! single fit's big numbers than in its sums, so it is worth staying in lanes for those bits.

use fearless_simd::Simd;

use super::batch::Rows;
use crate::certify::bound::Design;
use crate::data::Weighting;
use crate::numeric::{Double, Lanes, Quadruple, Real, Rounded, Terms, Vector, power_of_two};
use crate::sums::frame::{Framing, Point};

/// The largest `t·sqrt(Σw)` at which doubles invert the factor to the digits that the bound needs.
const MOST_SENSITIVITY_BITS: i32 = 38;

/// What a second attempt needs of x and the weights. Series that share those share this.
pub(super) struct Retry<V: Lanes> {
    /// `w·u^k` for each k up to the degree, row after row.
    powers: Vec<Quadruple<V>>,
    design: Design<Quadruple<V>>,
    doubts: V,
}

impl<V: Lanes> Retry<V> {
    /// Whether it is quicker than fitting so many `series` alone. The costs were measured, in ns.
    #[inline(always)]
    pub(super) fn pays(series: u32, rows: usize, terms: usize, is_shared: bool) -> bool {
        let alone = 15_000 + 50 * terms.pow(3) + 2 * rows * terms;
        rows * terms * if is_shared { 10 } else { 25 } < series as usize * alone
    }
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

impl<S: Simd> Retry<Vector<S>> {
    #[inline(never)]
    pub(super) fn new(
        rows: &Rows<S>,
        framing: &Framing<Vector<S>>,
        radius: Vector<S>,
        weighting: Weighting,
        terms: usize,
    ) -> Self {
        rows.step(
            #[inline(always)]
            || {
                let mut sums = vec![widened(radius.filled(0.0)); 2 * terms - 1];
                let mut powers = Vec::with_capacity(rows.len() * terms);
                for row in 0..rows.len() {
                    let point = framing.point(rows.get(row, weighting), weighting, true);
                    let (u, mut power) = (Quadruple::new(point.u), weight(&point, weighting));
                    for (k, sum) in sums.iter_mut().enumerate() {
                        if k > 0 {
                            power = power.times(&u);
                        }
                        if k < terms {
                            powers.push(power);
                        }
                        *sum = sum.plus(&power);
                    }
                }
                // A term takes at most 2·terms + 2 operations, and joins a sum of at most n terms.
                let n = rows.len() as f64;
                let error = radius.filled(n * (n + 2.0 * terms as f64 + 4.0)) * sums[0].roundoff();
                let design =
                    Design::of_powers(&sums, terms, &widened(framing.x_origin), radius, error)
                        .expect("lanes mark a bad pivot with NaN");
                let most = radius.filled(power_of_two(MOST_SENSITIVITY_BITS));
                Self {
                    doubts: (design.sensitivity * sums[0].size().sqrt()).unless_less(most),
                    powers,
                    design,
                }
            },
        )
    }

    /// The framed coefficients in the user's x, and a bound on the error of each.
    #[inline(always)]
    pub(super) fn solve(
        &self,
        rows: &Rows<S>,
        framing: &Framing<Vector<S>>,
        y_radius: Vector<S>,
        weighting: Weighting,
    ) -> (Terms<Double<Vector<S>>>, Terms<Vector<S>>) {
        let (zero, terms) = (widened(y_radius.filled(0.0)), self.design.factor.size());
        let is_sound = self.doubts.any_less(y_radius.filled(1.0));
        let mut cross = vec![zero; terms];
        for (row, powers) in self.powers.chunks(terms).enumerate().filter(|_| is_sound) {
            let v = widened(framing.point(rows.get(row, weighting), weighting, true).v);
            for (sum, power) in cross.iter_mut().zip(powers) {
                *sum = sum.plus_product(power, &v);
            }
        }
        // The sum of squares bears on the RSS alone, which is not wanted here.
        let estimate = (self.design).solve(&cross, &zero, y_radius, &[widened(-framing.y_origin)]);
        let (mut values, mut errors) = (Terms::new(), estimate.coefficient_errors);
        for (coefficient, error) in estimate.coefficients.iter().zip(&mut errors) {
            let (value, rest) = coefficient.split();
            values.push(value);
            *error = *error + rest + self.doubts;
        }
        (values, errors)
    }
}
