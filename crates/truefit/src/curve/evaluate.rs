//! Evaluating a curve at many x.
//!
//! The argument is formed exactly as a double-double, and the terms are added in double-doubles by
//! their basis, whose bound holds until the last rounding.

use fearless_simd::Simd;

use super::{Centred, Digits};
use crate::basis::Basis;
use crate::basis::chebyshev::Gridded;
use crate::basis::powers::horner;
use crate::error::{Error, Result};
use crate::numeric::simd::{fused, vectorised};
use crate::numeric::threads;
use crate::numeric::{Big, Double, Lanes, Real, Scaled, Vector, power_of_two};

/// Vectors evaluated side by side, to hide the latency of a recurrence.
const CHAINS: usize = 4;
/// The most points in that many vectors.
const GROUP: usize = CHAINS * 8;

impl Centred {
    pub(crate) fn eval(&self, x: f64) -> f64 {
        let quick = match self.terms.doubles() {
            Some(terms) => fused!(self.unscale(self.at(terms, [x])[0].value())),
            None => f64::NAN,
        };
        if quick.is_finite() { quick } else { self.eval_carefully(x) }
    }

    pub(crate) fn eval_into(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        Error::check_length("the output", x.len(), out.len())?;
        let cost = self.nanoseconds_per_point();
        let threads = threads::worthwhile(cost * x.len() as f64);
        // Tasks are long so that two threads seldom fault in the same huge page of the output.
        let task = (x.len() / (4 * threads)).clamp(4096, 1 << 19).min((1e7 / cost) as usize + 1);
        threads::for_each(threads, x.chunks(task).zip(out.chunks_mut(task)), |(x, out)| {
            self.residuals_into(x, None, out);
            Ok(())
        })
    }

    pub(crate) fn nanoseconds_per_point(&self) -> f64 {
        let per_term = match self.terms {
            Digits::Double(_) => 0.15,
            Digits::Chebyshev { .. } => 0.2,
            Digits::Big(_) => 100.0,
        };
        0.3 + per_term * self.len() as f64
    }

    /// Writes `y - p(x)`, rounded once, or without `y` just `p(x)`. All have one length.
    pub(crate) fn residuals_into(&self, x: &[f64], y: Option<&[f64]>, out: &mut [f64]) {
        match self.terms.doubles() {
            Some(terms) if vectorised!(simd => self.kernel(simd, terms, x, y, out)) => return,
            Some(_) => {}
            None => out.fill(f64::NAN),
        }
        for (row, out) in out.iter_mut().enumerate().filter(|(_, out)| !out.is_finite()) {
            *out = match y {
                None => self.eval_carefully(x[row]),
                Some(y) if x[row].is_finite() && y[row].is_finite() => {
                    Big::from(y[row]).minus(&self.eval_big(x[row])).value()
                }
                Some(_) => f64::NAN,
            };
        }
    }

    /// A bound on the error of [`Centred::residuals_into`] before its last rounding, for `|u| <= radius`.
    pub(crate) fn evaluation_error(&self, radius: f64) -> Scaled {
        let error =
            |(basis, terms): (Basis, _)| basis.evaluation_error(terms, radius, f64::INFINITY);
        Scaled::new(self.terms.doubles().map_or(0.0, error), self.y_exponent)
    }

    /// Returns whether every result is finite.
    #[inline(always)]
    fn kernel<S: Simd>(
        &self,
        simd: S,
        terms: (Basis, &[Double]),
        x: &[f64],
        y: Option<&[f64]>,
        out: &mut [f64],
    ) -> bool {
        let group = CHAINS * Vector::<S>::LEN;
        let (whole, rest) = (x.len() / group * group, x.len() % group);
        let (mut last_x, mut last_y, mut last_out) =
            ([self.centre; GROUP], [0.0; GROUP], [0.0; GROUP]);
        last_x[..rest].copy_from_slice(&x[whole..]);
        if let Some(y) = y {
            last_y[..rest].copy_from_slice(&y[whole..]);
        }
        let (zero, width) = (Vector::splat(simd, 0.0), Vector::<S>::LEN);
        let mut poison = [zero; CHAINS];
        let gridded =
            (y.is_none() && !terms.0.is_powers()).then(|| Gridded::new(terms.1, terms.0.stretch()));
        let last =
            (&last_x[..rest.next_multiple_of(group)], y.map(|_| &last_y[..]), &mut last_out[..]);
        for (x, y, out) in [(x, y, &mut *out), last] {
            for (index, (x, out)) in
                x.chunks_exact(group).zip(out.chunks_exact_mut(group)).enumerate()
            {
                let mut arguments = [zero; CHAINS];
                for (chain, argument) in arguments.iter_mut().enumerate() {
                    *argument = Vector::load(simd, &x[chain * width..]);
                }
                let values = self.values(terms, gridded.as_ref(), arguments);
                let y = y.map(|y| &y[index * group..][..group]);
                for chain in 0..CHAINS {
                    let value = values[chain];
                    let result = match y {
                        None => self.unscale(value.value()),
                        Some(y) => {
                            let y = Vector::load(simd, &y[chain * width..]);
                            Double { high: self.unscale(value.high), low: self.unscale(value.low) }
                                .taken_from(y)
                        }
                    };
                    poison[chain] = result.fma(zero, poison[chain]);
                    result.store(&mut out[chain * width..][..width]);
                }
            }
        }
        out[whole..].copy_from_slice(&last_out[..rest]);
        ((poison[0] + poison[1]) + (poison[2] + poison[3])).sum() == 0.0
    }

    #[inline(always)]
    fn centred<V: Lanes, const N: usize>(&self, x: [V; N]) -> [Double<V>; N] {
        let (like, scale) = (x[0], power_of_two(-self.x_exponent));
        let mut u = [Double::new(like); N];
        for chain in 0..N {
            u[chain] =
                Double::sum(x[chain] * like.filled(scale), like.filled(-self.centre * scale));
        }
        u
    }

    /// The values that are certain on the grid, if there is one, and the others in full.
    #[inline(always)]
    fn values<S: Simd>(
        &self,
        terms: (Basis, &[Double]),
        gridded: Option<&Gridded>,
        x: [Vector<S>; CHAINS],
    ) -> [Double<Vector<S>>; CHAINS] {
        let mut values = [Double::new(x[0].filled(f64::NAN)); CHAINS];
        if let Some(gridded) = gridded {
            let quick = gridded.eval(self.centred(x));
            for chain in 0..CHAINS {
                values[chain].high = quick[chain];
            }
            if !((quick[0] + quick[1]) + (quick[2] + quick[3])).any_nan() {
                return values;
            }
        }
        let mut full = self.at(terms, x);
        for chain in (0..CHAINS).filter(|_| gridded.is_some()) {
            full[chain] = Double::new(values[chain].high.or_else(full[chain].value()));
        }
        full
    }

    #[inline(always)]
    fn at<V: Lanes, const N: usize>(
        &self,
        (basis, terms): (Basis, &[Double]),
        x: [V; N],
    ) -> [Double<V>; N] {
        let (like, u) = (x[0], self.centred(x));
        let mut values = basis.eval(
            terms.len(),
            #[inline(always)]
            |k| terms[k].spread(like),
            u,
        );
        // A constant must still give NaN for NaN.
        if terms.len() == 1 {
            for chain in 0..N {
                values[chain].low = x[chain].fma(like.filled(0.0), values[chain].low);
            }
        }
        values
    }

    #[inline(always)]
    fn unscale<V: Lanes>(&self, value: V) -> V {
        let half = self.y_exponent / 2;
        value
            * value.filled(power_of_two(half))
            * value.filled(power_of_two(self.y_exponent - half))
    }

    /// The value where doubles overflow on the way, or hold too few digits.
    #[cold]
    fn eval_carefully(&self, x: f64) -> f64 {
        if x.is_finite() {
            return self.eval_big(x).value();
        }
        if x.is_nan() {
            return x;
        }
        let terms = self.exact_terms();
        match terms.iter().rposition(|term| !term.is_zero()) {
            None | Some(0) => terms[0].value(),
            Some(power) => terms[power].value().signum() * x.powi(power as i32),
        }
    }

    fn eval_big(&self, x: f64) -> Big {
        let Digits::Big(terms) = &self.terms else {
            return horner(&self.exact_terms(), &self.exact_u(x));
        };
        let digits = terms.iter().map(Big::significant_bits).max().unwrap_or(0);
        let u = self.exact_u(x);
        horner(terms, &u.with_precision(u.significant_bits().max(digits + 64)))
            .times_power_of_two(self.y_exponent)
    }
}
