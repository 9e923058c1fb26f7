//! Chebyshev's polynomials `T[k](z)`, where `z = stretch·u` just fills [-1, 1] on the data.
//!
//! They are at most 1 there and nearly orthogonal on any x that cover their range, so a degree costs
//! a fraction of a bit where a power costs 2.5. Everything here follows from
//!
//! ```text
//! T[k+1] = 2z·T[k] - T[k-1]          2·T[i]·T[j] = T[i+j] + T[|i-j|]
//! ```
//!
//! An error made at one step of the recurrence reaches the term m steps later multiplied by `U[m](z)`,
//! the polynomial of the second kind. That is at most `m + 1`, and at most the swing `1/sqrt(1 - z²)`,
//! whose mean over even x is π/2. Errors are in the units of [`Double`], u² = 2^-106.

use dashu_base::Sign;

use crate::numeric::{Big, Double, Lanes, Real, Staircase, UNIT_SQUARED};

/// The steps into which a unit is cut for the centre and the stretch. Ends of the data that miss ±1
/// by one step cost under a bit at the highest degree, and short numbers keep exact forms short.
pub(crate) const GRID: f64 = 65536.0;

/// The error of one step, in u²: 16 of the product, 12 of the sum and 6 of z itself.
pub(crate) const STEP_ERROR: f64 = 34.0;

/// The largest stretch on the grid that keeps `|u| <= radius` within [-1, 1].
pub(crate) fn stretch(radius: f64) -> f64 {
    (GRID / radius.max(0.5)).floor() / GRID
}

/// 2z.
#[inline(always)]
pub(crate) fn twice_argument<V: Lanes>(u: Double<V>, stretch: f64) -> Double<V> {
    u.loose_multiple(u.high.filled(2.0 * stretch)).normalised()
}

/// A bound on `U[m](z)²` for every m below `terms`, given 2z.
#[inline(always)]
pub(crate) fn squared_swing<V: Lanes>(twice: V, terms: usize) -> V {
    let slack = (twice * twice.filled(-0.25)).fma(twice, twice.filled(1.0));
    twice.filled(1.001) / slack.larger(twice.filled(1.0 / (terms * terms) as f64))
}

/// The most by which a term exceeds the one before, for `|z| <= reach`.
#[inline(always)]
pub(super) fn growth<V: Lanes>(reach: V) -> V {
    let reach = reach.larger(reach.filled(1.0));
    reach + reach.fma(reach, reach.filled(-1.0)).sqrt()
}

/// Clenshaw's rule: `b[k] = term(k) + 2z·b[k+1] - b[k+2]`, with z for 2z in the last step.
#[inline(always)]
pub(super) fn clenshaw<V: Lanes, const N: usize>(
    terms: usize,
    term: impl Fn(usize) -> Double<V>,
    stretch: f64,
    u: [Double<V>; N],
) -> [Double<V>; N] {
    descend(
        (terms - 1, term(terms - 1)),
        stretch,
        u,
        #[inline(always)]
        |k, [twice, next, after]| twice.loose_product(next) + term(k).loose_sum(-after),
    )
}

/// From the `top` b down to `b[0]`. `step` makes `b[k]` of 2z, `b[k+1]` and `b[k+2]`.
#[inline(always)]
fn descend<V: Lanes, const N: usize>(
    (degree, top): (usize, Double<V>),
    stretch: f64,
    mut twice: [Double<V>; N],
    step: impl Fn(usize, [Double<V>; 3]) -> Double<V>,
) -> [Double<V>; N] {
    let like = top.high;
    for u in &mut twice {
        *u = twice_argument(*u, stretch);
    }
    let (mut next, mut after) = ([top; N], [Double::new(like.filled(0.0)); N]);
    for k in (1..degree).rev() {
        for chain in 0..N {
            let value = step(k, [twice[chain], next[chain], after[chain]]);
            (next[chain], after[chain]) = (value, next[chain]);
        }
    }
    for chain in (0..N).filter(|_| degree > 0) {
        next[chain] = step(0, [twice[chain].scaled(like.filled(0.5)), next[chain], after[chain]]);
    }
    next
}

/// A curve whose values take nine operations a term, where [`clenshaw`] takes 23.
///
/// For `|z| <= 1` no b exceeds `B = Σ (k + 1)·|term(k)|`. On top of an offset above 4B the high parts
/// then lie on one grid, of step q, and add without rounding. Each step leaves under 1.5q to the low
/// parts, which over n terms stay below q·n² and are rounded by under 8u·q·n² a step. So a value errs
/// by under 8u·q·n⁴, which is u/32 of one that is at least 256·q·n⁴.
pub(crate) struct Gridded {
    /// Each high part includes the offset.
    terms: Vec<Double>,
    stretch: f64,
    offset: f64,
    least: f64,
}

impl Gridded {
    pub(crate) fn new(terms: &[Double], stretch: f64) -> Self {
        let reach: f64 = terms.iter().zip(1..).map(|(it, k)| f64::from(k) * it.high.abs()).sum();
        let (offset, step) = (12.0 * reach.binade(), 8.0 * f64::EPSILON * reach.binade());
        let least = 256.0 * step * (terms.len() as f64).powi(4) + f64::MIN_POSITIVE.sqrt();
        let raised = |term: &Double| {
            let Double { high, low } = Double::ordered_sum(offset, term.high);
            Double { high, low: low + term.low }
        };
        Self { terms: terms.iter().map(raised).collect(), stretch, offset, least }
    }

    /// The values at `u`. They are NaN beyond the range of the terms, and too near zero.
    #[inline(always)]
    pub(crate) fn eval<V: Lanes, const N: usize>(&self, u: [Double<V>; N]) -> [V; N] {
        let (offset, degree) = (u[0].high.filled(self.offset), self.terms.len() - 1);
        let top = self.terms[degree].spread(offset);
        let values = descend(
            (degree, Double { high: top.high - offset, ..top }),
            self.stretch,
            u,
            #[inline(always)]
            |k, [twice, next, after]| {
                let term = self.terms[k].spread(offset);
                let start = term.high - after.high;
                let high = twice.high.fma(next.high, start);
                let low = twice.high.fma(next.high, start - high) + (term.low - after.low);
                let low = twice.high.fma(next.low, twice.low.fma(next.high, low));
                Double { high: high - offset, low }
            },
        );
        let mut certain = [offset; N];
        for chain in 0..N {
            let (value, twice) = (values[chain].value(), twice_argument(u[chain], self.stretch));
            certain[chain] = value
                + offset.filled(self.least).unless_less(value.abs())
                + twice.high.abs().unless_less(offset.filled(2.0));
        }
        certain
    }
}

/// The error that [`clenshaw`] can make in a term, in u² of its coefficient.
///
/// A step errs by under 50u² of the b's that it meets, and changes the result as that much more of its
/// own term would. Term k adds its coefficient times `U[k-j]` to each `b[j]`.
#[inline(always)]
pub(super) fn clenshaw_error(k: usize, swing: f64) -> f64 {
    50.0 * (k + 1) as f64 * swing.min((k + 2) as f64 / 2.0)
}

/// `Σw·T[i]·T[j]`, from the sums of the terms up to `T[i+j]`.
#[inline(always)]
pub(crate) fn product(sums: &[Double], i: usize, j: usize) -> Double {
    (sums[i + j] + sums[i.abs_diff(j)]).scaled(0.5)
}

#[inline(always)]
pub(super) fn times_u<T: Real>(terms: &[T], stretch: f64) -> Vec<T> {
    let half = terms[0].constant(2.0 * stretch).pivot_reciprocal().expect("a stretch is positive");
    let mut product = vec![half.constant(0.0); terms.len() + 1];
    for (k, term) in terms.iter().enumerate() {
        let share = term.times(&half);
        for to in [k + 1, k.abs_diff(1)] {
            product[to] = product[to].plus(&share);
        }
    }
    product
}

/// The coefficients of the powers of u, exactly: Clenshaw's rule on polynomials.
pub(super) fn in_powers(terms: &[Big], stretch: f64) -> Vec<Big> {
    let (mut next, mut after) = (Vec::<Big>::new(), Vec::<Big>::new());
    for (k, term) in terms.iter().enumerate().rev() {
        let raised = next.iter().map(|entry| entry.times_power_of_two((k > 0).into()));
        let mut value = Vec::from_iter(std::iter::once(term.with_precision(0)).chain(raised));
        value.iter_mut().zip(&after).for_each(|(entry, after)| *entry = entry.minus(after));
        (next, after) = (value, next);
    }
    let mut factor = Big::from(1.0);
    for entry in &mut next {
        (*entry, factor) = (entry.times(&factor), factor.times(&stretch.into()));
    }
    next
}

/// The Chebyshev terms of the curve with these coefficients of the powers of u, to 106 bits and more.
pub(crate) fn of_powers(coefficients: &[Big], stretch: f64) -> Vec<Big> {
    combined(&powers(stretch, coefficients.len()), coefficients)
}

/// The Chebyshev terms of each of the first `count` powers of u.
pub(crate) fn powers(stretch: f64, count: usize) -> Vec<Vec<Big>> {
    let one = vec![Big::from(1.0).with_precision(192 + 3 * count)];
    std::iter::successors(Some(one), |power| Some(times_u(power, stretch))).take(count).collect()
}

/// [`of_powers`], given the [`powers`].
pub(crate) fn combined(powers: &[Vec<Big>], coefficients: &[Big]) -> Vec<Big> {
    let mut terms = vec![Big::default(); coefficients.len()];
    Big::add_rows(&mut terms, Sign::Positive, coefficients, |power| &powers[power]);
    terms
}

/// Row k holds the coefficients of `T[k](stretch·(s + origin))` in s.
#[inline(always)]
pub(crate) fn shifted<T: Real>(stretch: f64, origin: &T, terms: usize) -> Staircase<T> {
    let (mut rows, zero) =
        (Staircase::filled(1, terms, &origin.constant(1.0)), origin.constant(0.0));
    for k in 1..terms {
        let slope = origin.constant(if k == 1 { stretch } else { 2.0 * stretch });
        let level = slope.times(origin);
        for power in 0..=k {
            let at = |row: usize, power: usize| rows.row(row).get(power).unwrap_or(&zero);
            let before = if k == 1 { &zero } else { at(k - 2, power) };
            let entry = level.product_less(at(k - 1, power), before);
            let entry = entry.plus_product(&slope, at(k - 1, power.wrapping_sub(1)));
            rows.set(k, power, entry);
        }
    }
    rows
}

/// For each power of s, a bound on the error of that entry in any of the [`shifted`] `rows`.
///
/// The terms of the recurrence can cancel there. Step j errs by a polynomial δ[j], each coefficient
/// within 16u² of the terms that made it, so row k errs by `Σ U[k-j]·δ[j]`. Coefficient by
/// coefficient, `|U[m]| <= 2·Σ|T[i]|` over i ≤ m, which only grows with m.
#[inline(always)]
pub(crate) fn shift_errors(
    rows: &Staircase<Double>,
    terms: usize,
    stretch: f64,
    origin: f64,
) -> Vec<f64> {
    let size = |row: usize, power: usize| rows.row(row).get(power).map_or(0.0, |it| it.high.abs());
    let (mut errors, mut second_kind) = (vec![0.0; terms], vec![0.0; terms]);
    for step in (1..terms).rev() {
        let later = terms - 1 - step;
        for (sum, entry) in second_kind.iter_mut().zip(rows.row(later)) {
            *sum += 2.0 * entry.high.abs();
        }
        for power in 0..=step {
            let made = size(step - 1, power.wrapping_sub(1)) + origin.abs() * size(step - 1, power);
            let made = 2.0 * stretch * made + size(step.saturating_sub(2), power);
            // Twice over, for the errors of the entries that this is computed from.
            let local = 32.0 * UNIT_SQUARED * made;
            for (error, factor) in errors[power..].iter_mut().zip(&second_kind[..=later]) {
                *error += local * factor;
            }
        }
    }
    errors
}
