//! Numbers of about 190 bits in each lane, held as the unevaluated sum of four doubles.
//!
//! Each limb is at most 2^-50 of the one before it. That is checked after every operation, and a
//! lane that breaks it becomes NaN, so the bound below rests on no assumption about cancellation.
//!
//! There is one operation, `c + a·b`. With M = |c| + |a·b|, the products of limbs i and j join limb
//! i + j without error, passing what it cannot hold to the next. Only the last limb rounds: it stays
//! below 2^-146·M through 17 roundings, and the products left out are below 2^-198·M. So the error
//! is below 2^-194·M, and a reciprocal's is a few times that.

use super::{Double, Lanes, Real, Rounded, power_of_two};

/// Every operation errs by less than `2^-BITS` of its operands.
const BITS: i32 = 190;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quadruple<V>([V; 4]);

impl<V: Lanes> Quadruple<V> {
    /// A double-double whose low part is within an ulp of its high part.
    #[inline(always)]
    pub(crate) fn new(Double { high, low }: Double<V>) -> Self {
        Self([high, low, high.filled(0.0), high.filled(0.0)])
    }

    /// The first three limbs, which miss it by under 2^-149 of itself.
    #[inline(always)]
    pub(crate) fn leading(self) -> [V; 3] {
        [self.0[0], self.0[1], self.0[2]]
    }

    /// The first two limbs, and a bound on the rest.
    #[inline(always)]
    pub(crate) fn split(self) -> (Double<V>, V) {
        let [high, low, next, _] = self.0;
        (Double::sum(high, low), next.abs() + next.abs())
    }

    #[inline(always)]
    fn negated(self) -> Self {
        let [a, b, c, d] = self.0;
        Self([-a, -b, -c, -d])
    }

    #[inline(always)]
    fn join(&mut self, limb: usize, mut value: V) {
        for own in &mut self.0[limb..3] {
            [*own, value] = Double::sum(*own, value).into();
        }
        self.0[3] = self.0[3] + value;
    }

    /// Carries from the last limb up to `limb`, without error.
    #[inline(always)]
    fn carry(&mut self, limb: usize) {
        for k in (limb..3).rev() {
            [self.0[k], self.0[k + 1]] = Double::sum(self.0[k], self.0[k + 1]).into();
        }
    }

    #[inline(always)]
    fn normalised(mut self) -> Self {
        // Each carry to the top recovers from the cancellation of one limb.
        self.carry(0);
        self.carry(0);
        self.carry(0);
        self.carry(1);
        self.carry(2);
        let [a, b, c, d] = self.0;
        let step = a.filled(power_of_two(50));
        let excess = (b.abs().fma(step, -a.abs()))
            .larger(c.abs().fma(step, -b.abs()))
            .larger(d.abs().fma(step, -c.abs()));
        // The last limb is among the sums that made the first, so a NaN anywhere is in the first.
        Self([a + excess.unless_less(a.filled(f64::MIN_POSITIVE)), b, c, d])
    }
}

impl<V: Lanes> Real for Quadruple<V> {
    #[inline(always)]
    fn constant(&self, value: f64) -> Self {
        Self::new(Double::new(self.0[0].filled(value)))
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        let mut sum = *self;
        for (limb, &value) in other.0.iter().enumerate() {
            sum.join(limb, value);
        }
        sum.normalised()
    }

    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        self.constant(0.0).plus_product(self, other)
    }

    #[inline(always)]
    fn plus_product(&self, Self(a): &Self, Self(b): &Self) -> Self {
        let mut sum = *self;
        macro_rules! join_products {
            ($($i:literal $j:literal),*) => {$(
                let Double { high, low } = Double::product(a[$i], b[$j]);
                sum.join($i + $j, high);
                sum.join($i + $j + 1, low);
            )*};
        }
        join_products!(0 0, 0 1, 1 0, 0 2, 1 1, 2 0);
        sum.0[3] = a[0].fma(b[3], a[1].fma(b[2], a[2].fma(b[1], a[3].fma(b[0], sum.0[3]))));
        sum.normalised()
    }

    #[inline(always)]
    fn minus_product(&self, a: &Self, b: &Self) -> Self {
        self.plus_product(&a.negated(), b)
    }

    /// One step of Newton's method, from a guess that is right to 2^-98.
    #[inline(always)]
    fn pivot_reciprocal(&self) -> Option<Self> {
        let guess = Self::new(self.split().0.reciprocal());
        let defect = self.constant(1.0).minus_product(self, &guess);
        Some(guess.plus_product(&guess, &defect))
    }
}

/// A double is less than half the digits. It serves systems that double-doubles already factor well.
#[rustfmt::skip]
impl<V: Lanes> Rounded for Quadruple<V> {
    type Half = V;
    type Size = V;
    #[inline(always)] fn half(&self) -> V { self.0[0] }
    #[inline(always)] fn size_of_half(half: &V) -> V { *half }
    #[inline(always)] fn roundoff(&self) -> V { self.0[0].filled(power_of_two(-BITS)) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::Big;

    fn exact(value: &Quadruple<f64>) -> Big {
        let add = |sum: Big, &limb: &f64| sum.plus(&limb.into());
        value.0.iter().fold(0.0.into(), add)
    }

    #[test]
    fn errors_are_within_the_bound_however_much_cancels() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = || {
            let limb = |k: i32| (2.0 * rng.f64() - 1.0) * power_of_two(-54 * k);
            Quadruple([0, 1, 2, 3].map(limb)).normalised()
        };
        for case in 0..2000 {
            let (a, b, mut c) = (random(), random(), random());
            c.0[..case % 5].copy_from_slice(&a.times(&b).negated().0[..case % 5]);
            let c = c.normalised();
            let product = exact(&a).times(&exact(&b));
            let error = exact(&c.plus_product(&a, &b)).minus(&product.plus(&exact(&c)));
            let size = c.0[0].abs() + (a.0[0] * b.0[0]).abs();
            assert!(error.value().abs() <= size * power_of_two(-194), "{case}");
            let one = exact(&a.pivot_reciprocal().unwrap()).times(&exact(&a));
            assert!(one.minus(&1.0.into()).value().abs() <= power_of_two(-BITS));
        }
    }
}
