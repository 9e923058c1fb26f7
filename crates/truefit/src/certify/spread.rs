//! How far a solution would move with other noise in y, derived from its factor on request.
//!
//! With M the normal matrix, the rows of the inverse factor give polynomials q with
//! `inv(M) = Σ q·qᵀ`. Every covariance here is `Σ B[i][j]·q[i]·q[j]ᵀ` for some B, the covariance of
//! the fit's coordinates in those polynomials. For equal, independent errors B is the identity.

use serde::{Deserialize, Serialize};

use super::solution::{Detail, Long, Solution, Solved, with_solved};
use crate::basis::Basis;
use crate::curve::{Centred, CurveCovariance, Digits, triangle};
use crate::numeric::simd::fused;
use crate::numeric::{Big, Real, Rounded, Scaled, Staircase, dot};
use crate::sums::{Misses, Orthonormal};

/// The covariance of the coefficients if an observation of weight 1 has variance 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Covariance {
    /// The lower triangle, row by row.
    pub(crate) entries: Vec<Scaled>,
}

impl Covariance {
    pub(crate) fn get(&self, row: usize, column: usize) -> Scaled {
        let (row, column) = (row.max(column), row.min(column));
        self.entries[row * (row + 1) / 2 + column]
    }
}

/// A matrix over the unknowns, where G is the data's part of M.
#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    /// `inv(M)`.
    Inverse,
    /// `inv(M)·G·inv(M)`.
    Classical,
    /// That whose B has this lower triangle.
    Sandwich(&'a [f64]),
}

impl Solution {
    /// `scale` times the matrix `form`, for the coefficients in the user's x.
    pub(crate) fn covariance(&self, form: Form, scale: Scaled) -> Covariance {
        let terms = self.coefficients.len();
        let mut entries: Vec<Scaled> = with_solved!(self, solved => solved.covariance(form, terms).iter().map(|entry| entry.size().into()).collect());
        for (entry, (row, column)) in entries.iter_mut().zip(triangle()) {
            let exponent =
                self.frame.weight_exponent + self.frame.x.exponent * (row + column) as i32;
            *entry = (*entry * scale).times_power_of_two(-exponent);
        }
        Covariance { entries }
    }

    /// The same for the terms of the centred curve.
    pub(crate) fn curve_covariance(&self, form: Form, scale: Scaled) -> CurveCovariance {
        let scale = Big::from(scale.times_power_of_two(-self.frame.weight_exponent));
        let (basis, entries) = with_solved!(self, solved => {
            let entries = solved.covariance_in_u(form, self.coefficients.len());
            (solved.basis, entries.iter().map(|entry| entry.to_big().times(&scale)).collect())
        });
        CurveCovariance {
            centre: self.frame.x.centre,
            x_exponent: self.frame.x.exponent,
            basis,
            entries,
        }
    }

    /// The leverage of a row at x, over its weight.
    pub(crate) fn leverage(&self) -> Centred {
        let least = Scaled::from(1.0) / self.total_weight;
        self.curve_covariance(Form::Inverse, 1.0.into()).variance(0, least)
    }

    /// The curve, with scales under which the weights add up to about 1.
    pub(crate) fn misses(&self) -> Misses {
        let (mut curve, y_exponent) = (self.curve(), self.frame.y.exponent);
        curve.y_exponent -= y_exponent;
        let root_exponent = (self.total_weight.exponent() >> 1).clamp(-1022, 1022);
        Misses { curve, y_exponent, root_exponent }
    }

    /// The polynomials q and the fit's coordinates in them, on the scales of `misses`.
    pub(crate) fn orthonormal(&self, misses: &Misses) -> Orthonormal {
        let (x, terms) = (self.frame.x, self.coefficients.len());
        let scale = Scaled::new(1.0, 2 * misses.root_exponent - self.frame.weight_exponent).sqrt();
        let polynomials = match &self.detail {
            Detail::Double(solved @ Solved { general: None, .. }) => {
                let centred = |terms: Vec<_>| Centred {
                    centre: x.centre,
                    x_exponent: x.exponent,
                    y_exponent: 0,
                    terms: Digits::of(solved.basis, terms.into()),
                };
                fused!(solved.orthonormal(scale)).into_iter().map(centred).collect()
            }
            _ => with_solved!(self, solved => {
                let centred = |unknowns: &Vec<_>| {
                    let terms = Vec::from_iter(solved.in_u(unknowns, terms).iter().map(Long::to_big));
                    Centred::new(x.centre, x.exponent, (Basis::Powers, &terms), x.radius, 64.0.into())
                };
                solved.orthonormal(scale).iter().map(centred).collect()
            }),
        };
        let coordinates = with_solved!(self, solved => solved.coordinates(scale));
        Orthonormal { polynomials, coordinates }
    }
}

impl<T: Long> Solved<T> {
    /// Row m holds the m-th orthogonal polynomial, whose top unknown is 1.
    #[inline(always)]
    pub(super) fn orthogonal(&self) -> Staircase<T> {
        let factor = &self.design.factor;
        factor.lower.unit_inverse(factor.size(), &self.estimate.minimum.constant(1.0))
    }

    /// Each q times `scale`, by its unknowns.
    #[inline(always)]
    fn orthonormal(&self, scale: Scaled) -> Vec<Vec<T>> {
        let (orthogonal, mut rows) = (self.orthogonal(), Vec::new());
        for (row, reciprocal) in self.design.factor.reciprocals.iter().enumerate() {
            let norm = T::of(reciprocal.leading().sqrt() * scale);
            let entries = rows.push_mut(orthogonal.row(row).to_vec());
            for entry in entries {
                *entry = entry.times(&norm);
            }
        }
        rows
    }

    /// What the solution has of each of those.
    #[inline(always)]
    fn coordinates(&self, scale: Scaled) -> Vec<f64> {
        let factor = &self.design.factor;
        let parts = factor.orthogonal_parts(&self.estimate.unknowns);
        let each =
            |(part, reciprocal): (&T, &T)| part.leading() / (reciprocal.leading().sqrt() * scale);
        parts.iter().zip(&factor.reciprocals).map(|pair| each(pair).value()).collect()
    }

    /// The reciprocal of the norm of each orthogonal polynomial, to the digits of a double-double.
    #[inline(always)]
    pub(super) fn inverse_norms(&self) -> Vec<T> {
        let mut roots = Vec::with_capacity(self.design.factor.size());
        for square in &self.design.factor.reciprocals {
            let rough = square.leading().sqrt();
            let (root, slope) =
                (square.constant(0.0).plus(&T::of(rough)), Scaled::from(0.5) / rough);
            roots.push(root.plus_product(&square.minus_product(&root, &root), &T::of(slope)));
        }
        roots
    }

    /// Pairs of vectors whose outer products add up to the matrix `form`.
    #[inline(always)]
    fn outer_factors(&self, form: Form) -> Vec<[Vec<T>; 2]> {
        if let Form::Sandwich(middle) = form {
            return self.sandwich_factors(middle);
        }
        let (factor, orthogonal) = (&self.design.factor, self.orthogonal());
        let mut pairs = Vec::with_capacity(factor.size());
        for (row, reciprocal) in factor.reciprocals.iter().enumerate() {
            let mut left = orthogonal.row(row).to_vec();
            let right = match (form, self.general.as_ref().and_then(|it| it.gram.as_ref())) {
                (Form::Classical, Some(gram)) => self.hat_image(gram, &left),
                _ => left.clone(),
            };
            for entry in &mut left {
                *entry = entry.times(reciprocal);
            }
            pairs.push([left, right]);
        }
        pairs
    }

    #[inline(never)]
    fn sandwich_factors(&self, middle: &[f64]) -> Vec<[Vec<T>; 2]> {
        let basis = self.orthonormal(1.0.into());
        let mut images = vec![self.zeros(basis.len()); basis.len()];
        for ((row, column), &entry) in triangle().zip(middle) {
            let entry = T::of(entry.into());
            for [to, from] in
                [[row, column], [column, row]].into_iter().skip((row == column).into())
            {
                let terms = images[to].iter_mut().zip(&basis[from]);
                terms.for_each(|(sum, term)| *sum = sum.plus_product(term, &entry));
            }
        }
        basis.into_iter().zip(images).map(Into::into).collect()
    }

    /// `inv(M)·G·vector`.
    fn hat_image(&self, gram: &Staircase<T>, vector: &[T]) -> Vec<T> {
        let row_of = |i: usize| {
            (0..vector.len()).map(|j| gram.row(i.max(j))[i.min(j)].clone()).collect::<Vec<T>>()
        };
        let mut image: Vec<T> =
            (0..self.design.factor.size()).map(|row| dot(&row_of(row), vector)).collect();
        self.design.factor.solve(&mut image);
        image
    }

    /// The trace of the hat matrix, `inv(M)·G`.
    pub(super) fn effective_parameters(&self, gram: &Staircase<T>) -> T {
        (0..self.design.factor.size()).fold(self.estimate.minimum.constant(0.0), |trace, index| {
            let mut unit = self.zeros(index + 1);
            unit[index] = trace.constant(1.0);
            trace.plus(&self.hat_image(gram, &unit)[index])
        })
    }

    #[inline(always)]
    fn covariance(&self, form: Form, terms: usize) -> Vec<T> {
        self.converted(
            form,
            terms,
            #[inline(always)]
            |unknowns| {
                let mut in_x = self.zeros(terms);
                self.design.basis.combine(unknowns, &mut in_x);
                in_x
            },
        )
    }

    #[inline(always)]
    fn covariance_in_u(&self, form: Form, terms: usize) -> Vec<T> {
        self.converted(
            form,
            terms,
            #[inline(always)]
            |unknowns| self.in_u(unknowns, terms),
        )
    }

    /// The lower triangle of the matrix `form`, for the terms that `convert` makes of unknowns.
    #[inline(always)]
    fn converted(&self, form: Form, terms: usize, convert: impl Fn(&[T]) -> Vec<T>) -> Vec<T> {
        let mut entries = self.zeros(terms * (terms + 1) / 2);
        for [left, right] in self.outer_factors(form) {
            let reached = self.design.basis.row(left.len() - 1).len();
            let right = convert(&right);
            for (row, left) in convert(&left)[..reached].iter().enumerate() {
                for (entry, right) in entries[row * (row + 1) / 2..].iter_mut().zip(&right[..=row])
                {
                    *entry = entry.plus_product(left, right);
                }
            }
        }
        entries
    }
}

impl Solved<Big> {
    /// The variance of each free coefficient, over its entry in the inverse normal matrix.
    pub(super) fn shrinkages(&self) -> impl Iterator<Item = Scaled> {
        let covariance = self.covariance(Form::Classical, self.design.spreads.len());
        let free = self.design.spreads.iter().enumerate().filter(|(_, spread)| !spread.is_zero());
        free.map(move |(k, &spread)| {
            covariance[k * (k + 3) / 2].to_scaled().abs() / (spread * spread)
        })
    }
}
