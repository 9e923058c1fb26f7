//! Which polynomials compete: a degree, chosen powers, points to pass through, and a ridge penalty.
//!
//! The constraints are linear equations in the coefficients. Eliminating them in exact arithmetic
//! leaves an offset and a basis, so that the data meets an unconstrained problem, and a coefficient
//! that the constraints fix is exact.

use dashu_ratio::RBig;

use crate::error::{Error, Result};
use crate::numeric::threads;
use crate::numeric::{Big, Scaled};
use crate::statistics::Baseline;

/// A family of polynomials and the penalty on them.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(crate) degree: usize,
    /// What the square of each coefficient but the constant is multiplied by.
    pub(super) ridge: f64,
    pub(super) family: Option<Box<Family>>,
}

/// `offset + Σ θ[i]·basis[i]` in the user's x. The basis rises in degree.
#[derive(Clone, Debug)]
pub(super) struct Family {
    pub(super) offset: Vec<RBig>,
    pub(super) basis: Vec<Vec<RBig>>,
}

impl Model {
    #[inline]
    pub(crate) fn plain(degree: usize) -> Self {
        Self { degree, ridge: 0.0, family: None }
    }

    /// The polynomials of `degree` that use only `powers`, if given, and pass `through` the points.
    #[inline]
    pub(crate) fn new(
        degree: usize,
        powers: Option<&[usize]>,
        through: &[(f64, f64)],
        ridge: f64,
    ) -> Result<Self> {
        let restricted = !through.is_empty() || powers.is_some_and(|powers| powers.len() <= degree);
        let family =
            if restricted { Some(Box::new(Family::new(degree, powers, through)?)) } else { None };
        Ok(Self { degree, ridge, family })
    }

    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.family.is_none() && !self.is_penalised()
    }

    #[inline]
    pub(crate) fn is_penalised(&self) -> bool {
        self.ridge != 0.0
    }

    /// The number of free parameters.
    #[inline]
    pub(crate) fn unknowns(&self) -> usize {
        self.family.as_ref().map_or(self.degree + 1, |family| family.basis.len())
    }

    /// Whether enough distinct x can still leave the unknowns undetermined.
    pub(crate) fn may_be_singular(&self) -> bool {
        self.family.is_some()
    }

    /// Whether a curve with certain coefficients and this `error` is right to the rounding of y.
    ///
    /// Constraints can make it far larger than y at some rows, and a sum of terms that cancel at others.
    pub(super) fn has_certain_curve(&self, error: Scaled, y_reach: f64) -> bool {
        self.family.is_none()
            || y_reach == 0.0
            || error <= Scaled::from(y_reach) * (f64::EPSILON / 2.0)
    }

    pub(crate) fn baseline(&self) -> Baseline {
        let Some(Family { offset, basis }) = self.family.as_deref() else {
            return if !self.is_penalised() { Baseline::Mean } else { Baseline::Unnested };
        };
        let holds_zero = !self.is_penalised() && offset.iter().all(RBig::is_zero);
        if basis.iter().chain([offset]).all(|curve| curve[0].is_zero()) {
            if holds_zero { Baseline::Zero } else { Baseline::UnnestedZero }
        } else if holds_zero
            && basis.first().is_some_and(|curve| curve[1..].iter().all(RBig::is_zero))
        {
            Baseline::Mean
        } else {
            Baseline::Unnested
        }
    }
}

impl Family {
    /// Gauss–Jordan elimination that solves for the lowest powers, so that the basis is nested.
    fn new(degree: usize, powers: Option<&[usize]>, through: &[(f64, f64)]) -> Result<Self> {
        let terms = degree + 1;
        let allowed = |power: &usize| powers.is_none_or(|powers| powers.contains(power));
        let exact = |value: f64| Big::from(value).to_rational();
        // Each equation is kept with the power that it has been solved for.
        let mut solved: Vec<(usize, Vec<RBig>)> = Vec::new();
        for &(x, y) in through {
            threads::checkpoint()?;
            let x = exact(x);
            let term = |power: usize| {
                if allowed(&power) { x.pow(power as _) } else { RBig::ZERO }
            };
            let mut equation: Vec<RBig> = (0..terms).map(term).chain([exact(y)]).collect();
            solved.iter().for_each(|(pivot, other)| eliminate(&mut equation, other, *pivot));
            match equation.iter().position(|entry| !entry.is_zero()) {
                None => {}
                Some(pivot) if pivot == terms => {
                    return Err(Error::ContradictoryConstraints { degree });
                }
                Some(pivot) => {
                    let equation: Vec<RBig> =
                        equation.iter().map(|entry| entry / &equation[pivot]).collect();
                    solved.iter_mut().for_each(|(_, other)| eliminate(other, &equation, pivot));
                    solved.push((pivot, equation));
                }
            }
        }
        let column = |index: usize| {
            let mut curve = vec![RBig::ZERO; terms];
            solved.iter().for_each(|(pivot, equation)| curve[*pivot] = equation[index].clone());
            curve
        };
        let free = (0..terms)
            .filter(allowed)
            .filter(|power| solved.iter().all(|(pivot, _)| pivot != power));
        let basis = free.map(|power| {
            let mut curve = column(power);
            curve[power] = RBig::NEG_ONE;
            curve
        });
        Ok(Self { offset: column(terms), basis: basis.collect() })
    }
}

fn eliminate(equation: &mut [RBig], solved: &[RBig], pivot: usize) {
    let factor = equation[pivot].clone();
    for (entry, other) in equation.iter_mut().zip(solved) {
        *entry -= &factor * other;
    }
}
