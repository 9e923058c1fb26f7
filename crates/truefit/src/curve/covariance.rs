//! The covariance of a curve's centred terms, from which that of any derivative or area follows.
//!
//! Far from zero, the covariance of the coefficients in the user's x loses all its digits when it is
//! propagated. This one is in the centred variable and has the solver's digits, and what is derived
//! from it is formed exactly.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Centred;
use crate::basis::Basis;
use crate::basis::powers::shift_origin;
use crate::numeric::{Big, Real, Scaled};

/// Of the coefficients of the terms of a basis in `u = (x - centre) / 2^x_exponent`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CurveCovariance {
    pub(crate) centre: f64,
    pub(crate) x_exponent: i32,
    #[serde(default, skip_serializing_if = "Basis::is_powers")]
    pub(crate) basis: Basis,
    /// The lower triangle, row by row.
    pub(crate) entries: Vec<Big>,
}

/// The row and column of each entry of a lower triangle.
pub(crate) fn triangle() -> impl Iterator<Item = (usize, usize)> {
    (0..).flat_map(|row| (0..=row).map(move |column| (row, column)))
}

impl CurveCovariance {
    fn terms(&self) -> usize {
        (2 * self.entries.len()).isqrt()
    }

    /// The rows of the matrix after `change` has been made to the terms, both ways.
    fn changed(entries: &[Big], change: impl Fn(Vec<Big>) -> Vec<Big>) -> Vec<Vec<Big>> {
        let terms = (2 * entries.len()).isqrt();
        let entry = |i: usize, j: usize| entries[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)].clone();
        let half: Vec<_> =
            (0..terms).map(|row| change((0..terms).map(|it| entry(row, it)).collect())).collect();
        (0..terms).map(|it| change(half.iter().map(|row| row[it].clone()).collect())).collect()
    }

    /// The entries for the powers of u.
    fn in_powers(&self) -> Cow<'_, [Big]> {
        if self.basis.is_powers() {
            return Cow::from(&self.entries);
        }
        let whole = Self::changed(&self.entries, |terms| self.basis.in_powers(terms));
        triangle()
            .take(self.entries.len())
            .map(|(row, column)| whole[row][column].clone())
            .collect()
    }

    /// The variance at x of the derivative of this `order`, for `|u|` up to about 1.
    ///
    /// It keeps 44 bits of `least`, which is about the lowest variance of the curve itself.
    pub(crate) fn variance(&self, order: usize, least: Scaled) -> Centred {
        if order == 0 && !self.basis.is_powers() {
            let mut terms = vec![Big::default(); 2 * self.terms() - 1];
            for ((row, column), entry) in triangle().zip(&self.entries) {
                let entry = entry.times_power_of_two(-i32::from(row == column));
                for k in [row + column, row - column] {
                    terms[k] = terms[k].plus(&entry);
                }
            }
            return Centred::new(
                self.centre,
                self.x_exponent,
                (self.basis, &terms),
                1.0,
                least * 512.0,
            );
        }
        let falling = |power: usize| {
            (power + 1 - order..=power).fold(Big::from(1.0), |all, k| all.times(&(k as f64).into()))
        };
        let factors: Vec<Big> = (order..self.terms()).map(falling).collect();
        let mut terms = vec![Big::default(); (2 * factors.len()).max(2) - 1];
        for ((row, column), entry) in triangle().zip(self.in_powers().iter()) {
            if let Some(column) = column.checked_sub(order) {
                let row = row - order;
                let entry = entry.times_power_of_two((row != column).into());
                let term = &mut terms[row + column];
                *term = term.plus_product(&entry, &factors[row].times(&factors[column]));
            }
        }
        let mut variance =
            Centred::new(self.centre, self.x_exponent, (Basis::Powers, &terms), 1.0, least * 512.0);
        variance.y_exponent -= 2 * self.x_exponent * order.min(self.terms()) as i32;
        variance
    }

    /// The variance of `Σ weights[k]·a[k]`, where `a[k]` multiplies `u^k`.
    pub(crate) fn of_sum(&self, weights: &[Big]) -> Scaled {
        let entries = self.in_powers();
        let products = triangle().zip(entries.iter()).map(|((row, column), entry)| {
            entry
                .times(&weights[row])
                .times(&weights[column])
                .times_power_of_two((row != column).into())
        });
        products.fold(Big::default(), |sum, product| sum.plus(&product)).to_scaled().abs()
    }

    /// Recovers this from the covariance `in_x` and the curve's `variance`, if they hold the digits.
    ///
    /// The variance gives the sum along each antidiagonal. That settles the entries that are alone
    /// on theirs, and shows whether the others survived the change of variable.
    pub(crate) fn recovered(in_x: &[Scaled], variance: &Centred, least: Scaled) -> Option<Self> {
        let Centred { centre, x_exponent, .. } = *variance;
        let scaled = |((row, column), &entry): ((usize, usize), &Scaled)| {
            Big::from(entry).times_power_of_two(x_exponent * (row + column) as i32)
        };
        let origin = Big::from(centre).times_power_of_two(-x_exponent).with_precision(256);
        let whole =
            Self::changed(&Vec::from_iter(triangle().zip(in_x).map(scaled)), |mut terms| {
                shift_origin(&mut terms, &origin);
                terms
            });
        let sums = variance.exact_terms();
        let settled = |(row, column): (usize, usize)| match row + column {
            power if power < 2 || power + 2 >= sums.len() => {
                sums[power].times_power_of_two(-i32::from(row != column))
            }
            _ => whole[row][column].with_precision(0),
        };
        let entries = triangle().take(in_x.len()).map(settled).collect();
        let recovered = Self { centre, x_exponent, basis: Basis::Powers, entries };
        let agrees =
            |(ours, theirs): (&Big, &Big)| ours.minus(theirs).to_scaled().abs() <= least * 1e-6;
        let found = recovered.variance(0, least).exact_terms();
        found.iter().zip(&sums).all(agrees).then_some(recovered)
    }
}
