//! Whether a regression's terms depend on each other, to within the rounding of the data.
//!
//! Data that was itself computed is seldom exactly collinear, so each column is given a blur: what
//! rounding could have done to it. The terms are collinear if some combination of them is no longer
//! than that of their blurs, which is when `M - diag(blur²)` is not positive definite. The pivot at
//! which it fails names the column.

use super::solve::{Setting, Solvable};
use crate::error::{Error, Result};
use crate::numeric::{Double, Scaled};
use crate::sums::products::Products;

impl Setting {
    /// The blur of a column that lies about zero, relative to its norm. It is empirical. Like
    /// NumPy's it grows with the rows, but only up to a point, since more do not blur these sums.
    fn tolerance(&self) -> f64 {
        f64::EPSILON * (16 * self.terms() as u64).max(self.coverage.extent.rows.min(4096)) as f64
    }

    /// The blur of each term. A centred column still carries the rounding of its own values.
    fn blurs<T: Solvable>(&self, products: &Products<T>) -> impl Iterator<Item = f64> {
        let norm = |column| Scaled::abs(products.sums.row(column)[column].size().into()).sqrt();
        (self.first..products.axes.len() - 1).map(move |column| {
            let offset = products.axes[column].origin().abs() * f64::EPSILON;
            (norm(column) * self.tolerance() + norm(0) * offset).value()
        })
    }

    /// Whether the terms are far from collinear, given the roots of the diagonal of `inv(M)`.
    pub(super) fn is_clear(&self, products: &Products<Double>, spreads: &[f64]) -> bool {
        self.blurs(products).zip(spreads).map(|(blur, spread)| (blur * spread).powi(2)).sum::<f64>()
            <= 0.25
    }

    /// Fails if even the first tier proves the terms collinear: what is within half its blur by
    /// those sums is within all of it by exact ones.
    pub(super) fn screen(&self, products: &Products<Double>) -> Result<()> {
        let can_tell = 4.0 * products.error * self.terms() as f64 <= self.tolerance().powi(2);
        if can_tell { self.check_independent(products, 0.5) } else { Ok(()) }
    }

    /// Fails if the terms are collinear within this `share` of their blurs.
    pub(super) fn check_independent<T: Solvable>(
        &self,
        products: &Products<T>,
        share: f64,
    ) -> Result<()> {
        let blurs = Vec::from_iter(self.blurs(products));
        let entry = |row: usize, column: usize| {
            let sum = &products.sums.row(self.first + row)[self.first + column];
            let blur = sum.constant(if row == column { share * blurs[row] } else { 0.0 });
            sum.minus_product(&blur, &blur)
        };
        let is_positive = |reciprocal: &T| {
            let (mantissa, _) = reciprocal.size().into().into();
            (1.0..2.0).contains(&mantissa)
        };
        let is_definite = |&terms: &usize| {
            T::factor(terms, entry).is_some_and(|factor| factor.reciprocals.iter().all(is_positive))
        };
        if is_definite(&self.terms()) {
            return Ok(());
        }
        let sound = Vec::from_iter(1..self.terms()).partition_point(is_definite);
        Err(Error::Collinear { column: (sound + self.first).saturating_sub(1) })
    }
}
