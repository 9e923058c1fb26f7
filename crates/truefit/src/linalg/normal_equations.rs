//! Least squares on independent columns: the normal equations, refined where they need it.
//!
//! With sums that err by ε and a condition number κ, the first solution errs by about κ²ε. That is
//! below an ulp for κ up to a million or so. Past that, each further pass computes the residuals in
//! double-double and corrects the solution through the same factors, which shrinks the error by κ²ε
//! and so converges for any matrix whose columns count as independent.

use super::cholesky::{Cholesky, default_tolerance};
use super::gram::Gram;
use super::system::System;
use crate::error::Result;
use crate::numeric::Double;
use crate::numeric::double_matrix::DoubleMatrix;
use crate::numeric::simd::fused;

/// The relative error that leaves a double's last digit in place.
pub(super) const LAST_DIGIT: f64 = f64::EPSILON / 4.0;
/// A coefficient that contributes less than this share of its target needs no more digits than one
/// that contributes this much.
const SMALL_SHARE: f64 = 1.0 / 65536.0;
const MOST_PASSES: usize = 30;

/// Which columns count as dependent.
#[derive(Clone, Copy)]
pub(super) enum Dependence {
    /// Those within the rounding of the data.
    Default,
    /// Only those that the sums cannot tell apart.
    Unresolved,
}

/// A system with its Gram matrix, factored.
pub(super) struct NormalEquations<'a> {
    pub(super) system: System<'a>,
    pub(super) gram: Gram,
    pub(super) factors: Cholesky,
    /// The relative error of solving through the factors once.
    pub(super) error: f64,
}

/// The combinations of the basis that come nearest to some target columns.
pub(super) struct Nearest {
    /// A row for each column of the basis, and a column for each target.
    pub(super) weights: DoubleMatrix,
    /// Each target's residual sum of squares.
    pub(super) rss: Vec<Double>,
}

impl<'a> NormalEquations<'a> {
    pub(super) fn new(mut system: System<'a>, dependence: Dependence) -> Result<Self> {
        let gram = Gram::new(&mut system)?;
        let tolerance = match dependence {
            Dependence::Default => default_tolerance(&system),
            Dependence::Unresolved => 0.0,
        };
        let factors = Cholesky::new(&system, &gram, tolerance)?;
        Ok(Self { error: gram.noise * factors.amplification(), system, gram, factors })
    }

    /// Solves for each of `targets`. A residual sum of squares may err by the noise of the sums
    /// times its squared `reach`.
    pub(super) fn project(&self, targets: &[usize]) -> Result<Nearest> {
        let basis = self.factors.basis();
        let products = DoubleMatrix::from_fn(basis.len(), targets.len(), |row, index| {
            self.gram.get(basis[row], targets[index])
        });
        let mut weights = products.clone();
        self.factors.solve(&mut weights);
        let norms: Vec<_> = basis.iter().map(|&column| self.gram.norm(column)).collect();
        let mut rss = Vec::with_capacity(targets.len());
        let mut doubtful = Vec::new();
        fused!(for (index, &target) in targets.iter().enumerate() {
            let size = self.gram.norm(target);
            let (reach, allowance) = measure(&weights, index, &norms, size);
            let left =
                remainder(self.gram.get(target, target), &weights, &products, index, basis.len());
            let blur = self.gram.noise * reach * reach;
            if self.error * reach > allowance {
                doubtful.push(index);
            }
            rss.push(if left.high > blur { left } else { Double::default() });
        });
        let mut projection = Nearest { weights, rss };
        self.refine(&mut projection, targets, &norms, doubtful)?;
        Ok(projection)
    }

    /// Corrects the `doubtful` targets until each is accurate or stops improving.
    fn refine(
        &self,
        projection: &mut Nearest,
        targets: &[usize],
        norms: &[f64],
        mut doubtful: Vec<usize>,
    ) -> Result<()> {
        let Nearest { weights, rss } = projection;
        let rank = norms.len();
        let mut last_changes = vec![f64::INFINITY; targets.len()];
        for _ in 0..MOST_PASSES {
            if doubtful.is_empty() {
                break;
            }
            let columns: Vec<_> = doubtful.iter().map(|&index| targets[index]).collect();
            let current = DoubleMatrix::from_fn(rank, doubtful.len(), |row, slot| {
                weights.get(row, doubtful[slot])
            });
            let products =
                self.system.residual_products(self.factors.basis(), &columns, &current)?;
            let mut corrections = products.clone();
            self.factors.solve(&mut corrections);
            for (slot, index) in std::mem::take(&mut doubtful).into_iter().enumerate() {
                let (change, _) = measure(&corrections, slot, norms, 0.0);
                rss[index] = products.get(rank, slot);
                if change >= last_changes[index] {
                    continue;
                }
                last_changes[index] = change;
                for row in 0..rank {
                    weights.set(row, index, weights.get(row, index) + corrections.get(row, slot));
                }
                let left = remainder(rss[index], &corrections, &products, slot, rank);
                rss[index] = if left.high > 0.0 { left } else { Double::default() };
                let (_, allowance) = measure(weights, index, norms, self.gram.norm(targets[index]));
                if self.error.min(1.0) * change > allowance {
                    doubtful.push(index);
                }
            }
        }
        Ok(())
    }
}

/// For one column of `weights` and a target of norm `size`: the sum of the norms of all the terms,
/// which errors are proportional to, and the error in a term's norm that spoils no coefficient.
#[inline(always)]
fn measure(weights: &DoubleMatrix, column: usize, norms: &[f64], size: f64) -> (f64, f64) {
    let (mut reach, mut least) = (size, f64::INFINITY);
    for (row, norm) in norms.iter().enumerate() {
        let term = weights.get(row, column).high.abs() * norm;
        reach += term;
        least = least.min(term);
    }
    (reach, LAST_DIGIT * least.max(SMALL_SHARE * size))
}

/// What is left of a sum of squares after the step `weights`, given its `products` with the basis.
#[inline(always)]
fn remainder(
    mut square: Double,
    weights: &DoubleMatrix,
    products: &DoubleMatrix,
    column: usize,
    rank: usize,
) -> Double {
    for row in 0..rank {
        square = square - weights.get(row, column).loose_product(products.get(row, column));
    }
    Double::sum(square.high, square.low)
}
