//! The Gram matrix of a system's columns, to about 100 bits, in one pass.
//!
//! The data is first taken as it is. Only if a squared norm is then extreme, zero or NaN is that
//! column searched, scaled by a power of two, and the pass repeated.

use std::ops::Range;

use super::system::{System, Units};
use crate::error::Result;
use crate::numeric::{Double, UNIT_SQUARED};
use crate::sums::products::{InnerProducts, TILE_ROWS};

/// Squared norms for which no later step can overflow or lose digits to underflow.
const SAFE_SQUARES: Range<f64> = 1e-90..1e90;

/// The lower triangle of the Gram matrix, less the products of different right-hand sides.
pub(super) struct Gram {
    sums: InnerProducts,
    /// An empirical bound on the error of these sums and of their factorisation, relative to the
    /// norms of the columns.
    pub(super) noise: f64,
}

impl Gram {
    /// Sums the products, scaling the columns of `system` that need it. Fails if one is not finite.
    pub(super) fn new(system: &mut System) -> Result<Self> {
        let gram = Self::accumulate(system)?;
        let all = 0..system.columns.len();
        let square = |column| gram.get(column, column).high;
        let is_safe = |&column: &usize| SAFE_SQUARES.contains(&square(column));
        let doubtful: Vec<_> = match system.units {
            Units::Own => all.filter(|column| !is_safe(column)).collect(),
            Units::Shared => {
                let bounded = all.clone().all(|column| square(column) < SAFE_SQUARES.end);
                if bounded && all.clone().any(|column| is_safe(&column)) {
                    return Ok(gram);
                }
                all.collect()
            }
        };
        if system.rescale(&doubtful)? { Self::accumulate(system) } else { Ok(gram) }
    }

    /// The inner product of two columns, which must not be two different right-hand sides.
    #[inline(always)]
    pub(super) fn get(&self, first: usize, second: usize) -> Double {
        self.sums.get(first, second)
    }

    pub(super) fn norm(&self, column: usize) -> f64 {
        self.get(column, column).high.sqrt()
    }

    fn accumulate(system: &System) -> Result<Self> {
        let System { columns, sides, rows, .. } = system;
        let blank = || InnerProducts::new(columns.len(), *sides);
        let cost = InnerProducts::nanoseconds_per_row(columns.len(), *sides);
        let shares =
            system.sweep(TILE_ROWS, cost, blank, |sums, rows| sums.add_tile(columns, &[], rows))?;
        let roundings = system.terms().len() as f64 + (*rows as f64).sqrt();
        Ok(Self {
            sums: shares.into_iter().reduce(InnerProducts::merged).unwrap_or_else(blank),
            noise: 9.0 * UNIT_SQUARED * roundings,
        })
    }
}
