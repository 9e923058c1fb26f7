//! Solving the normal equations together with a bound on the error of the answer.
//!
//! The model is `offset + Σ θ[i]·φ[i]`, where `|φ[i]| <= sizes[i]` on the data. Suppose that each
//! entry of the normal matrix M errs by at most `e·sizes[i]·sizes[j]`, and the right-hand side and
//! the sum of squares likewise, with Y, the bound on y less the offset, as one more size. The
//! backward error of Cholesky's method has the same form, so it is simply added to e. Then
//!
//! ```text
//! t = Σ sizes[i]·sqrt(inv(M)[i,i])     Z = Y + Σ |θ[i]|·sizes[i]     ρ = e·t²
//! ```
//!
//! The computed θ satisfies the true equations but for a residual within `e·Z·sizes[i]`, and
//! `inv(M)` is within a factor `1 - ρ` of the true inverse. So the error of θ, in the norm that M
//! defines, is at most `E = e·Z·t / (1 - ρ)`. By Cauchy–Schwarz a coefficient `a = c·θ` errs by at
//! most `E·sqrt(cᵀ·inv(M)·c)`, and the residual sum of squares errs by at most `e·Z² + E²`.
//! No constant here is empirical.

use super::factor::Factor;
use crate::basis::powers::shifted_powers;
use crate::numeric::{Magnitude, Real, Rounded, Staircase, Terms, filled};

/// The largest ρ at which the bounds below hold. It also keeps `inv(M)`, which is only computed to
/// half the working precision, right to many digits.
pub(crate) const MOST_DISTORTION: f64 = 1.0 / (1u64 << 20) as f64;

/// Covers `1 / (1 - ρ)` and the rounding errors of the bound itself.
pub(super) const MARGIN: f64 = 1.001;

/// All that depends on x and the weights but not on y.
#[derive(Clone, Debug)]
pub(crate) struct Design<T: Rounded> {
    pub(crate) factor: Factor<T>,
    /// Row i holds the coefficients of `φ[i]` in the user's x, scaled as the frame is.
    pub(crate) basis: Staircase<T>,
    sizes: Terms<T::Size>,
    /// The relative rounding error of the whole solve.
    pub(super) rounding: T::Size,
    /// e.
    error: T::Size,
    /// t.
    pub(crate) sensitivity: T::Size,
    /// `sqrt(cᵀ·inv(M)·c)` for each of the user's coefficients.
    pub(crate) spreads: Terms<T::Size>,
}

/// A solution in the frame. Its bounds hold if its design's distortion is small enough.
#[derive(Clone, Debug)]
pub(crate) struct Bounded<T: Rounded> {
    /// θ.
    pub(crate) unknowns: Terms<T>,
    /// What each unknown takes off the objective.
    pub(crate) gains: Terms<T>,
    /// The coefficients in the user's x, scaled as the frame is.
    pub(crate) coefficients: Terms<T>,
    pub(crate) coefficient_errors: Terms<T::Size>,
    /// The least value of the objective.
    pub(crate) minimum: T,
    pub(crate) minimum_error: T::Size,
    /// E, which bounds the weighted norm of the curve's error over the rows.
    pub(crate) curve_error: T::Size,
    /// Z.
    pub(super) size: T::Size,
}

/// The relative rounding error of forming, factoring and solving a system of `terms` coefficients.
#[inline(always)]
pub(crate) fn solver_rounding<T: Rounded>(like: &T, terms: usize) -> T::Size {
    let roundoff = like.roundoff();
    roundoff * roundoff.like((4 * terms + 12) as f64)
}

impl<T: Rounded> Design<T> {
    /// The design of a plain polynomial with `terms` coefficients, whose basis is the powers of u.
    ///
    /// `origin` is the value of u at x = 0, `radius` bounds u, and `error` is that of `powers`.
    #[inline(always)]
    pub(crate) fn of_powers(
        powers: &[T],
        terms: usize,
        origin: &T,
        radius: T::Size,
        error: T::Size,
    ) -> Option<Self> {
        let factor = Factor::new(
            terms,
            #[inline(always)]
            |row, column| powers[row + column].clone(),
        )?;
        let mut sizes: Terms<T::Size> = filled(&radius.like(1.0), terms);
        for power in 1..terms {
            sizes[power] = sizes[power - 1] * radius;
        }
        Some(Self::new(factor, shifted_powers(origin, terms), terms, sizes, &powers[0], error))
    }

    /// Completes a design from its factor. `total_weight` is `Σw`.
    #[inline(always)]
    pub(crate) fn new(
        factor: Factor<T>,
        basis: Staircase<T>,
        terms: usize,
        sizes: Terms<T::Size>,
        total_weight: &T,
        sums_error: T::Size,
    ) -> Self {
        let rounding = solver_rounding(total_weight, terms);
        let zero = rounding.like(0.0);
        let one = total_weight.half().constant(1.0);
        let rough_basis = basis.convert(T::half);
        let orthogonal = factor.lower.convert(T::half).unit_inverse(factor.size(), &one);
        let mut own_variances: Terms<T::Size> = filled(&zero, factor.size());
        let mut spreads: Terms<T::Size> = filled(&zero, terms);

        for row in 0..factor.size() {
            // The root of a negative pivot is the NaN that marks a failed lane.
            let norm = factor.reciprocals[row].size().root();
            let mut in_user_x: Terms<T::Half> = filled(&one.constant(0.0), terms);
            rough_basis.combine(orthogonal.row(row), &mut in_user_x);
            add_squares::<T>(&mut own_variances, orthogonal.row(row), norm);
            add_squares::<T>(&mut spreads, &in_user_x, norm);
        }
        let mut sensitivity = zero;
        for (variance, size) in own_variances.iter().zip(&sizes) {
            sensitivity = sensitivity + variance.root() * *size;
        }
        for spread in &mut spreads {
            *spread = spread.root();
        }
        let error = sums_error + rounding * total_weight.size();
        Self { factor, basis, sizes, rounding, error, sensitivity, spreads }
    }

    /// ρ, which also bounds the relative error of every variance.
    #[inline(always)]
    pub(crate) fn distortion(&self) -> T::Size {
        self.error * self.sensitivity * self.sensitivity
    }

    /// Solves for the right-hand side `cross` and the sum of squares `squares`, both of y less the
    /// offset, which `reach` bounds. `offset` holds the offset's first coefficients in the user's x.
    #[inline(always)]
    pub(crate) fn solve(
        &self,
        cross: &[T],
        squares: &T,
        reach: T::Size,
        offset: &[T],
    ) -> Bounded<T> {
        let mut unknowns: Terms<T> = filled(squares, self.factor.size());
        for (unknown, value) in unknowns.iter_mut().zip(cross) {
            *unknown = value.clone();
        }
        let gains = self.factor.solve(&mut unknowns);
        let (mut minimum, mut size) = (squares.clone(), reach);
        for ((unknown, gain), bound) in unknowns.iter().zip(&gains).zip(&self.sizes) {
            minimum = minimum.minus(gain);
            size = size + unknown.size().absolute() * *bound;
        }
        let error = self.error * reach.like(MARGIN);
        let curve_error = error * size * self.sensitivity;
        let mut coefficients: Terms<T> = filled(&squares.constant(0.0), self.spreads.len());
        let mut coefficient_errors: Terms<T::Size> = filled(&curve_error, self.spreads.len());
        for (error, spread) in coefficient_errors.iter_mut().zip(self.spreads.iter()) {
            *error = *error * *spread;
        }
        for ((coefficient, error), offset) in
            coefficients.iter_mut().zip(&mut coefficient_errors).zip(offset)
        {
            *coefficient = offset.clone();
            *error = *error + self.rounding * offset.size().absolute();
        }
        self.basis.combine(&unknowns, &mut coefficients);
        let minimum_error = error * size * size + curve_error * curve_error;
        Bounded {
            unknowns,
            gains,
            coefficients,
            coefficient_errors,
            minimum,
            minimum_error,
            curve_error,
            size,
        }
    }

    /// A bound on the error of the curve anywhere in the range of x, once its terms are added up.
    #[inline(always)]
    pub(crate) fn worst_error(&self, estimate: &Bounded<T>) -> T::Size {
        estimate.curve_error * self.sensitivity + self.rounding * estimate.size
    }
}

impl<T: Rounded> Bounded<T> {
    /// What the unknowns after the first take off the objective.
    #[inline(always)]
    pub(crate) fn explained(&self) -> T::Size {
        let mut sum = self.size.like(0.0);
        for gain in &self.gains[1..] {
            sum = sum + gain.size();
        }
        sum
    }
}

#[inline(always)]
fn add_squares<T: Rounded>(sums: &mut [T::Size], values: &[T::Half], norm: T::Size) {
    for (sum, value) in sums.iter_mut().zip(values) {
        let value = T::size_of_half(value) * norm;
        *sum = *sum + value * value;
    }
}
