//! Evaluating lines and Hermite cubics between knots.
//!
//! Each knot owns the piece to its right, expanded about the knot, so the curve takes the knot's
//! value exactly. The last knot owns a copy of the piece to its left. Queries come in blocks: an
//! ascending block with several queries to a piece is swept in vectors, and any other is located by
//! binary searches run in lockstep, so that their cache misses overlap. Both give the same bits.

use fearless_simd::prelude::*;

use super::slopes;
use crate::error::{Error, Result};
use crate::models::smooth::order::{all_finite, all_neighbours, extremes};
use crate::numeric::simd::{fused, prefetch, vectorised};
use crate::numeric::{Lanes, Vector};

/// The most queries that [`Piecewise::eval`] takes.
pub(super) const BLOCK: usize = 512;

type Knots<'a> = (&'a [f64], &'a [f64]);

#[derive(Debug)]
pub(super) struct Piecewise {
    /// The slope at each knot; empty for straight lines.
    slopes: Vec<f64>,
    /// Whether each piece stays between its knots' values, which rounding must not undo.
    monotone: bool,
}

/// `base + d·(terms[0] + t·(terms[1] + t·terms[2]))`, where `d = x - origin` and `t = d·scale`.
struct Piece {
    origin: f64,
    scale: f64,
    base: f64,
    terms: [f64; 3],
    bounds: [f64; 2],
}

impl Piece {
    #[inline(always)]
    fn eval<V: Lanes>(&self, x: V) -> V {
        let d = x - x.filled(self.origin);
        let t = d * x.filled(self.scale);
        let [first, second, third] = self.terms;
        let slope = t.fma(t.fma(x.filled(third), x.filled(second)), x.filled(first));
        let value = d.fma(slope, x.filled(self.base));
        value.larger(x.filled(self.bounds[0])).smaller(x.filled(self.bounds[1]))
    }
}

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
const SLOPE_OUT_OF_RANGE: Error = Error::OutOfRange { name: "the slope between two knots" };

impl Piecewise {
    pub(super) fn linear(x: &[f64], y: &[f64]) -> Result<Self> {
        Self::new((x, y), Vec::new(), true)
    }

    pub(super) fn spline(x: &[f64], y: &[f64]) -> Result<Self> {
        Self::new((x, y), slopes::not_a_knot(x, y)?, false)
    }

    pub(super) fn pchip(x: &[f64], y: &[f64]) -> Result<Self> {
        Self::new((x, y), vectorised!(_simd => slopes::shape_preserving(x, y)), true)
    }

    fn new((x, y): Knots, slopes: Vec<f64>, monotone: bool) -> Result<Self> {
        // A piece's terms add up a few slopes, so these keep clear of the ends of the range.
        const STEEPEST: f64 = f64::MAX / 64.0;
        let (held, visible) = vectorised!(_simd => {
            let (mut held, mut visible) = (true, false);
            for ((x0, x1), (y0, y1)) in x.iter().zip(&x[1..]).zip(y.iter().zip(&y[1..])) {
                let (width, rise) = (x1 - x0, (y1 - y0).abs());
                held &= (width >= f64::MIN_POSITIVE) & (rise < STEEPEST * width.smaller(64.0));
                visible |= rise / f64::MIN_POSITIVE >= width;
            }
            (slopes.iter().fold(held, |all, slope| all & (slope.abs() < STEEPEST)), visible)
        });
        if held && (visible || all_neighbours(y, |a, b| a == b)) {
            Ok(Self { slopes, monotone })
        } else {
            Err(SLOPE_OUT_OF_RANGE)
        }
    }

    /// Writes the derivative of `order` at each of `at`, of which there are at most [`BLOCK`].
    /// Returns whether all lie within the knots. The value at a query that is not finite is arbitrary.
    /// `hint` carries a knot near the queries from one block to the next.
    pub(super) fn eval(
        &self,
        knots: Knots,
        order: usize,
        hint: &mut usize,
        at: &[f64],
        out: &mut [f64],
    ) -> bool {
        let x = knots.0;
        let inside = if at.len() < 8 {
            false
        } else if order == 0 {
            vectorised!(simd => self.block(simd, knots, 0, hint, at, out))
        } else {
            vectorised!(simd => self.block(simd, knots, order, hint, at, out))
        };
        if !inside {
            fused!(for (&query, out) in at.iter().zip(out.iter_mut()) {
                if query < x[0] || query > x[x.len() - 1] {
                    let piece =
                        self.piece(knots, order, if query < x[0] { 0 } else { x.len() - 1 });
                    *out = Piece { bounds: UNBOUNDED, ..piece }.eval(query);
                } else if at.len() < 8 {
                    *out = self.piece(knots, order, owner(x, query)).eval(query);
                }
            });
        }
        inside
    }

    #[inline(always)]
    fn block<S: Simd>(
        &self,
        simd: S,
        knots: Knots,
        order: usize,
        hint: &mut usize,
        at: &[f64],
        out: &mut [f64],
    ) -> bool {
        let x = knots.0;
        let ascending = all_neighbours(at, |a, b| a <= b);
        let [low, high] = if ascending { [at[0], at[at.len() - 1]] } else { extremes(at) };
        let first = owner_after(x, *hint, low);
        let last = owner_after(x, first, high).max(first);
        *hint = last;
        if ascending && 3 * (last - first) < at.len() {
            self.sweep(simd, knots, order, first, at, out);
        } else {
            let mut owners = [first; BLOCK];
            let mut candidates = last - first + 1;
            while candidates > 1 {
                let half = candidates / 2;
                for (owner, &query) in owners.iter_mut().zip(at) {
                    let middle = *owner + half;
                    *owner = std::hint::select_unpredictable(x[middle] <= query, middle, *owner);
                }
                candidates -= half;
            }
            for ((&owner, &query), out) in owners.iter().zip(at).zip(out) {
                *out = self.piece(knots, order, owner).eval(query);
            }
        }
        x[0] <= low && high <= x[x.len() - 1] && (ascending || all_finite(at))
    }

    /// Evaluates each piece on whole vectors of queries; the next piece overwrites the excess.
    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        simd: S,
        knots: Knots,
        order: usize,
        first: usize,
        at: &[f64],
        out: &mut [f64],
    ) {
        let width = Vector::<S>::LEN;
        let (mut done, mut knot) = (0, first);
        while done + 2 * width <= at.len() {
            let piece = self.piece(knots, order, knot);
            // Nothing is at or past NaN, so the last piece takes all that is left.
            let end = knots.0.get(knot + 1).copied().unwrap_or(f64::NAN);
            let reaches = |query: usize| !at.get(query).is_none_or(|&query| query >= end);
            if reaches(done + 8 * width) {
                while reaches(done + width - 1) {
                    prefetch(at, done + BLOCK);
                    piece.eval(Vector::load(simd, &at[done..])).store(&mut out[done..][..width]);
                    done += width;
                }
                continue;
            }
            // Short pieces end unpredictably, so nothing here branches on where.
            let mut past = 1 << (2 * width);
            for lane in [0, width] {
                prefetch(at, done + lane + BLOCK);
                let queries = Vector::load(simd, &at[done + lane..]);
                piece.eval(queries).store(&mut out[done + lane..][..width]);
                past |= queries.0.simd_ge(queries.filled(end).0).to_bitmask() << lane;
            }
            done += past.trailing_zeros() as usize;
            knot += usize::from(past != 1 << (2 * width));
        }
        for (&query, out) in at[done..].iter().zip(&mut out[done..]) {
            while knots.0.get(knot + 1).is_some_and(|&end| end <= query) {
                knot += 1;
            }
            *out = self.piece(knots, order, knot).eval(query);
        }
    }

    #[inline(always)]
    fn piece(&self, (x, y): Knots, order: usize, knot: usize) -> Piece {
        let other = if knot + 1 < x.len() { knot + 1 } else { knot - 1 };
        let width = x[other] - x[knot];
        let secant = (y[other] - y[knot]) / width;
        let (scale, slope, second, third) = if self.slopes.is_empty() {
            (0.0, secant, 0.0, 0.0)
        } else {
            let (near, far) = (self.slopes[knot] - secant, self.slopes[other] - secant);
            (1.0 / width, self.slopes[knot], -(2.0 * near + far), near + far)
        };
        let (base, terms) = match order {
            0 => (y[knot], [slope, second, third]),
            1 => (slope, [2.0 * second * scale, 3.0 * third * scale, 0.0]),
            2 => (2.0 * second * scale, [6.0 * third * scale * scale, 0.0, 0.0]),
            3 => (6.0 * third * scale * scale, [0.0; 3]),
            _ => (0.0, [0.0; 3]),
        };
        let bounds = if self.monotone && order == 0 {
            [y[knot].smaller(y[other]), y[knot].larger(y[other])]
        } else {
            UNBOUNDED
        };
        Piece { origin: x[knot], scale, base, terms, bounds }
    }
}

/// The last knot at or before `query`, or else the first.
#[inline(always)]
fn owner(x: &[f64], query: f64) -> usize {
    x.partition_point(|&knot| knot <= query).saturating_sub(1)
}

/// The same as [`owner`], and quicker if that is a little after `hint`.
#[inline(always)]
fn owner_after(x: &[f64], hint: usize, query: f64) -> usize {
    for reach in [2, 64, BLOCK] {
        if x[hint] <= query && x.get(hint + reach).is_none_or(|&end| query < end) {
            return hint + owner(&x[hint..x.len().min(hint + reach)], query);
        }
    }
    owner(x, query)
}
