//! Which polynomials compete: a degree, chosen powers, points to pass through, and a ridge penalty.
//!
//! The constraints are linear equations in the coefficients. Eliminating them in exact arithmetic
//! leaves an offset and a basis, so that the data meets an unconstrained problem, and a coefficient
//! that the constraints fix is exact.

use dashu_base::Gcd;
use dashu_int::UBig;
use dashu_ratio::RBig;

use super::bound::shifted_powers;
use super::factor::Staircase;
use crate::arithmetic::{Big, Real, Scaled};
use crate::error::{Error, Result};
use crate::polynomial::shift_origin;
use crate::statistics::Baseline;
use crate::sums::{Frame, Moments};
use crate::threads;

/// A family of polynomials and the penalty on them.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(crate) degree: usize,
    /// What the square of each coefficient is multiplied by, or nothing if there is no penalty.
    penalties: Vec<Scaled>,
    family: Option<Box<Family>>,
}

/// `offset + Σ θ[i]·basis[i]` in the user's x. The basis rises in degree.
#[derive(Clone, Debug)]
struct Family {
    offset: Vec<RBig>,
    basis: Vec<Vec<RBig>>,
}

impl Model {
    #[inline]
    pub(crate) fn plain(degree: usize) -> Self {
        Self {
            degree,
            penalties: Vec::new(),
            family: None,
        }
    }

    /// The polynomials with a term for each of `penalties`.
    pub(crate) fn penalised(penalties: Vec<Scaled>) -> Self {
        Self {
            degree: penalties.len() - 1,
            penalties,
            family: None,
        }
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
        let family = if restricted {
            Some(Box::new(Family::new(degree, powers, through)?))
        } else {
            None
        };
        let penalties = match ridge {
            0.0 => Vec::new(),
            _ => (0..=degree)
                .map(|power| {
                    if power == 0 {
                        Scaled::ZERO
                    } else {
                        ridge.into()
                    }
                })
                .collect(),
        };
        Ok(Self {
            degree,
            penalties,
            family,
        })
    }

    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.family.is_none() && !self.is_penalised()
    }

    #[inline]
    pub(crate) fn is_penalised(&self) -> bool {
        !self.penalties.is_empty()
    }

    /// The bits that a solve loses to a penalty, whose matrix is as ill-conditioned as the user's x.
    pub(super) fn extra_bits(&self, frame: &Frame) -> usize {
        if self.is_penalised() {
            2 * self.degree * (frame.x.origin().abs() + 2.0).log2().ceil() as usize
        } else {
            0
        }
    }

    /// The number of free parameters.
    #[inline]
    pub(crate) fn unknowns(&self) -> usize {
        self.family
            .as_ref()
            .map_or(self.degree + 1, |family| family.basis.len())
    }

    /// Whether enough distinct x can still leave the unknowns undetermined.
    pub(crate) fn may_be_singular(&self) -> bool {
        self.family.is_some()
    }

    pub(crate) fn baseline(&self) -> Baseline {
        let Some(Family { offset, basis }) = self.family.as_deref() else {
            return if !self.is_penalised() {
                Baseline::Mean
            } else {
                Baseline::Unnested
            };
        };
        let holds_zero = !self.is_penalised() && offset.iter().all(RBig::is_zero);
        if basis.iter().chain([offset]).all(|curve| curve[0].is_zero()) {
            if holds_zero {
                Baseline::Zero
            } else {
                Baseline::UnnestedZero
            }
        } else if holds_zero
            && basis
                .first()
                .is_some_and(|curve| curve[1..].iter().all(RBig::is_zero))
        {
            Baseline::Mean
        } else {
            Baseline::Unnested
        }
    }

    /// The model in a frame, exactly.
    pub(super) fn framed(&self, frame: &Frame) -> Framed<Big> {
        let terms = self.degree + 1;
        let y_centre = Big::from(-frame.y.origin());
        let padded = |start: &[Big]| {
            (0..terms)
                .map(|k| start.get(k).cloned().unwrap_or_default())
                .collect()
        };
        let penalty = |power: usize| {
            let exponent = 2 * frame.coefficient_exponent(power) - frame.squares_exponent();
            Big::from(self.penalties.get(power).copied().unwrap_or_default())
                .times_power_of_two(exponent)
        };
        let penalties = (0..terms).map(penalty).collect();
        let Some(family) = &self.family else {
            let rows = shifted_powers(&Big::from(frame.x.origin()), terms);
            let unit = |power: usize| {
                (0..terms)
                    .map(|k| Big::from(f64::from(u8::from(k == power))))
                    .collect()
            };
            let basis = (0..terms)
                .map(|power| Member {
                    in_x: padded(rows.row(power)),
                    in_u: unit(power),
                })
                .collect();
            let offset = Member {
                in_x: padded(&[y_centre]),
                in_u: padded(&[]),
            };
            return Framed {
                basis,
                offset,
                offset_denominator: 1.0.into(),
                penalties,
            };
        };
        let (mut offset, offset_denominator) = Member::framed(&family.offset, frame);
        offset.in_u[0] = offset.in_u[0].minus_product(&y_centre, &offset_denominator);
        let basis = family
            .basis
            .iter()
            .map(|curve| Member::framed(curve, frame).0)
            .collect();
        Framed {
            basis,
            offset,
            offset_denominator,
            penalties,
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
                if allowed(&power) {
                    x.pow(power as _)
                } else {
                    RBig::ZERO
                }
            };
            let mut equation: Vec<RBig> = (0..terms).map(term).chain([exact(y)]).collect();
            solved
                .iter()
                .for_each(|(pivot, other)| eliminate(&mut equation, other, *pivot));
            match equation.iter().position(|entry| !entry.is_zero()) {
                None => {}
                Some(pivot) if pivot == terms => {
                    return Err(Error::ContradictoryConstraints { degree });
                }
                Some(pivot) => {
                    let equation: Vec<RBig> = equation
                        .iter()
                        .map(|entry| entry / &equation[pivot])
                        .collect();
                    solved
                        .iter_mut()
                        .for_each(|(_, other)| eliminate(other, &equation, pivot));
                    solved.push((pivot, equation));
                }
            }
        }
        let column = |index: usize| {
            let mut curve = vec![RBig::ZERO; terms];
            solved
                .iter()
                .for_each(|(pivot, equation)| curve[*pivot] = equation[index].clone());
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
        Ok(Self {
            offset: column(terms),
            basis: basis.collect(),
        })
    }
}

fn eliminate(equation: &mut [RBig], solved: &[RBig], pivot: usize) {
    let factor = equation[pivot].clone();
    for (entry, other) in equation.iter_mut().zip(solved) {
        *entry -= &factor * other;
    }
}

/// One polynomial, in framed y, by its coefficients in both variables.
#[derive(Clone, Debug)]
pub(super) struct Member<T> {
    /// Of the powers of x, scaled as the frame is but not centred.
    pub(super) in_x: Vec<T>,
    pub(super) in_u: Vec<T>,
}

impl Member<Big> {
    /// The multiple of `curve` that has no fractions, and the multiplier.
    fn framed(curve: &[RBig], frame: &Frame) -> (Self, Big) {
        let common = curve.iter().fold(UBig::ONE, |common, entry| {
            entry.denominator() / (&common).gcd(entry.denominator()) * common
        });
        let whole = |(power, entry): (usize, &RBig)| {
            Big::new(
                entry.numerator() * (&common / entry.denominator()),
                -frame.coefficient_exponent(power),
            )
        };
        let in_x: Vec<Big> = curve.iter().enumerate().map(whole).collect();
        let mut in_u = in_x.clone();
        shift_origin(&mut in_u, &Big::from(-frame.x.origin()));
        (Self { in_x, in_u }, Big::new(common.into(), 0))
    }
}

/// A [`Model`] in a frame.
#[derive(Clone, Debug)]
pub(super) struct Framed<T> {
    pub(super) basis: Vec<Member<T>>,
    /// Its `in_u` is less the centre of y, as v is.
    pub(super) offset: Member<T>,
    /// What the offset has still to be divided by.
    offset_denominator: T,
    /// The ridge's weight on the square of each entry of an `in_x`.
    pub(super) penalties: Vec<T>,
}

/// The normal equations of a [`Framed`] model.
pub(super) struct Equations<T> {
    /// The lower triangle of the data's part of the matrix.
    pub(super) gram: Staircase<T>,
    /// That of the whole matrix, penalty included.
    pub(super) matrix: Staircase<T>,
    pub(super) cross: Vec<T>,
    pub(super) squares: T,
}

impl Framed<Big> {
    /// The same model in the arithmetic that `lift` converts to.
    pub(super) fn lifted<T: Real>(&self, lift: impl Fn(&Big) -> T) -> Framed<T> {
        let one = lift(&1.0.into());
        let lifted = |values: &[Big], factor: &T| {
            values
                .iter()
                .map(|value| lift(value).times(factor))
                .collect()
        };
        let member = |member: &Member<Big>, factor: &T| Member {
            in_x: lifted(&member.in_x, factor),
            in_u: lifted(&member.in_u, factor),
        };
        let divisor = lift(&self.offset_denominator)
            .pivot_reciprocal()
            .expect("a denominator is positive");
        Framed {
            basis: self.basis.iter().map(|curve| member(curve, &one)).collect(),
            offset: member(&self.offset, &divisor),
            penalties: lifted(&self.penalties, &one),
            offset_denominator: one,
        }
    }
}

impl<T: Real> Framed<T> {
    pub(super) fn equations(&self, moments: &Moments<T>) -> Equations<T> {
        let hankel_times = |curve: &Member<T>| -> Vec<T> {
            (0..curve.in_u.len())
                .map(|row| dot(&curve.in_u, &moments.powers[row..]))
                .collect()
        };
        let mut gram = Staircase::filled(1, self.basis.len(), &moments.squares);
        let mut matrix = gram.clone();
        for (row, curve) in self.basis.iter().enumerate() {
            let (image, penalised) = (hankel_times(curve), self.penalised(&curve.in_x));
            for (column, other) in self.basis[..=row].iter().enumerate() {
                let entry = dot(&image, &other.in_u);
                matrix.set(row, column, entry.plus(&dot(&penalised, &other.in_x)));
                gram.set(row, column, entry);
            }
        }
        let rest: Vec<T> = moments
            .cross
            .iter()
            .zip(hankel_times(&self.offset))
            .map(|(all, offset)| all.minus(&offset))
            .collect();
        let penalised = self.penalised(&self.offset.in_x);
        let against =
            |curve: &Member<T>| dot(&curve.in_u, &rest).minus(&dot(&curve.in_x, &penalised));
        let squares = moments
            .squares
            .minus(&dot(&self.offset.in_u, &moments.cross))
            .minus(&against(&self.offset));
        Equations {
            gram,
            matrix,
            cross: self.basis.iter().map(against).collect(),
            squares,
        }
    }

    /// The ridge's penalty on the coefficients `in_x`.
    pub(super) fn penalty(&self, in_x: &[T]) -> T {
        dot(&self.penalised(in_x), in_x)
    }

    fn penalised(&self, in_x: &[T]) -> Vec<T> {
        in_x.iter()
            .zip(&self.penalties)
            .map(|(value, penalty)| value.times(penalty))
            .collect()
    }

    /// The basis in one of its variables. Each member's degree is above that of the one before.
    pub(super) fn staircase(&self, variable: impl Fn(&Member<T>) -> &[T]) -> Staircase<T> {
        let first = self.penalties.len() + 1 - self.basis.len();
        let mut rows = Staircase::filled(first, self.basis.len(), &self.offset_denominator);
        for (row, curve) in self.basis.iter().enumerate() {
            for (column, entry) in variable(curve)[..first + row].iter().enumerate() {
                rows.set(row, column, entry.clone());
            }
        }
        rows
    }
}

/// The inner product over the length of the shorter, which is not empty.
pub(super) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    a.iter()
        .zip(b)
        .fold(a[0].constant(0.0), |sum, (a, b)| sum.plus_product(a, b))
}
