//! The powers of a centred variable: the cheapest basis, which loses about 2.5 bits a degree.

use crate::numeric::{Double, Lanes, Real, Staircase};

/// `Σ terms[k] * u^k`.
pub(crate) fn horner<T: Real>(terms: &[T], u: &T) -> T {
    terms.iter().rev().fold(u.constant(0.0), |value, term| term.plus_product(&value, u))
}

/// Horner's rule with the rounding errors of each step carried in a second polynomial.
#[inline(always)]
pub(crate) fn compensated_horner<V: Lanes, const N: usize>(
    terms: usize,
    term: impl Fn(usize) -> Double<V>,
    u: [Double<V>; N],
) -> [Double<V>; N] {
    let mut values = [term(terms - 1); N];
    for power in (0..terms - 1).rev() {
        let term = term(power);
        for chain in 0..N {
            values[chain] = values[chain].loose_product(u[chain]).loose_sum(term);
        }
    }
    values
}

/// The error that [`compensated_horner`] can make in a term, in u² of the term's size.
#[inline(always)]
pub(super) fn horner_error(power: usize) -> f64 {
    (4 * power * power + 10 * power + 6) as f64
}

/// Turns the coefficients of `p(u)` into those of `p(u + origin)`.
pub(crate) fn shift_origin<T: Real>(terms: &mut [T], origin: &T) {
    for done in 1..terms.len() {
        for k in (done..terms.len()).rev() {
            terms[k - 1] = terms[k - 1].plus_product(&terms[k], origin);
        }
    }
}

/// Row k holds the coefficients of `(s + origin)^k` in s.
#[inline(always)]
pub(crate) fn shifted_powers<T: Real>(origin: &T, terms: usize) -> Staircase<T> {
    let mut rows = Staircase::filled(1, terms, &origin.constant(1.0));
    for power in 0..terms {
        for k in 0..power {
            let above = rows.row(power - 1);
            let entry = if k == 0 {
                above[0].times(origin)
            } else {
                above[k - 1].plus_product(&above[k], origin)
            };
            rows.set(power, k, entry);
        }
    }
    rows
}
