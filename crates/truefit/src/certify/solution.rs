//! The outcome of a solve, and the curve that is derived from it on request.

use serde::{Deserialize, Serialize};

use super::bound::{Bounded, Design, solver_rounding};
use super::factor::Factor;
use super::framed::{Framed, Member};
use crate::basis::Basis;
use crate::curve::{Centred, Digits};
use crate::numeric::simd::fused;
use crate::numeric::{Big, Double, Magnitude, Real, Rounded, Scaled, Staircase, Terms};
use crate::statistics::Baseline;
use crate::sums::{Frame, Moments, largest};

/// The arithmetic that it took to settle a fit. The coefficients do not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Precision {
    /// Double-double sums, from the first reading of the data.
    Double,
    /// Wide sums of this many bits, from a further reading.
    Wide(usize),
    /// Exact sums, solved in long floating-point numbers.
    Exact,
    /// Exact sums, solved in rational numbers.
    Rational,
}

/// What must be certain in a solution, besides its variances.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Needs {
    Everything,
    Coefficients,
    /// The RSS alone, to 12 digits.
    Residuals,
    /// The RSS alone, to 6 digits of itself or of this floor.
    Comparison(Scaled),
}

/// A solution in the user's units, with the framed one that it came from.
#[derive(Clone, Debug)]
pub(crate) struct Solution {
    pub(crate) coefficients: Terms<f64>,
    pub(crate) rss: Scaled,
    pub(crate) rss_error: Scaled,
    /// The baseline's sum of squares less `rss`.
    pub(crate) explained: Scaled,
    pub(crate) total_weight: Scaled,
    pub(crate) parameters: f64,
    /// The rows less `parameters`, subtracted before either was rounded.
    pub(crate) freedom: f64,
    pub(crate) precision: Precision,
    /// Whether the coefficients are proved to be the exact ones, rounded.
    pub(crate) certified: bool,
    pub(crate) frame: Frame,
    pub(super) detail: Detail,
}

#[derive(Clone, Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "the large variant is the common one, and must not allocate"
)]
pub(super) enum Detail {
    Double(Solved<Double>),
    Big(Box<Solved<Big>>),
}

#[derive(Clone, Debug)]
pub(super) struct Solved<T: Rounded> {
    pub(super) design: Design<T>,
    pub(super) estimate: Bounded<T>,
    pub(super) basis: Basis,
    /// Absent for a plain polynomial, whose unknowns are the coefficients of its basis.
    pub(super) general: Option<Box<General<T>>>,
}

#[derive(Clone, Debug)]
pub(super) struct General<T> {
    pub(super) model: Framed<T>,
    /// The data's part of the normal matrix, if a ridge makes it differ from the whole.
    pub(super) gram: Option<Staircase<T>>,
}

/// Runs `$body` on the framed solution, whatever its number type.
macro_rules! with_solved {
    ($solution:expr, $solved:ident => $body:expr) => {
        match &$solution.detail {
            Detail::Double($solved) => fused!($body),
            #[allow(clippy::useless_conversion, reason = "the other arm needs it")]
            Detail::Big($solved) => $body,
        }
    };
}
pub(super) use with_solved;

impl Solution {
    /// The curve, before its coefficients were rounded.
    pub(crate) fn curve(&self) -> Centred {
        if let Detail::Double(Solved { estimate, basis, general: None, .. }) = &self.detail {
            return framed_curve(&self.frame, *basis, estimate.unknowns.clone());
        }
        long_curve(
            &self.frame,
            with_solved!(self, solved => {
                solved.curve_in_u(self.coefficients.len()).iter().map(|term| term.to_big()).collect()
            }),
            true,
        )
    }

    /// Whether y scatters by enough for double-doubles to settle coefficients that are only noise.
    pub(super) fn is_noisy(&self) -> bool {
        self.rss > self.total_weight.times_power_of_two(2 * (self.frame.y.exponent - 34))
    }

    /// Each coefficient before rounding, and a bound on its error.
    pub(crate) fn unrounded(&self) -> Vec<(Big, Scaled)> {
        let framed: Vec<(Big, Scaled)> = with_solved!(self, solved => {
            let Bounded { coefficients, coefficient_errors, .. } = &solved.estimate;
            coefficients.iter().zip(coefficient_errors).map(|(value, &error)| (value.to_big(), error.into())).collect()
        });
        let unframed = |(power, (value, error)): (usize, (Big, Scaled))| {
            let exponent = self.frame.coefficient_exponent(power);
            (value.times_power_of_two(exponent), error.times_power_of_two(exponent))
        };
        framed.into_iter().enumerate().map(unframed).collect()
    }

    /// What each unknown, in order of degree, takes off the residual sum of squares.
    pub(crate) fn gains(&self) -> Vec<Scaled> {
        let unframed = |gain: Scaled| gain.times_power_of_two(self.frame.squares_exponent());
        with_solved!(self, solved => solved.estimate.gains.iter().map(|gain| unframed(gain.size().into())).collect())
    }

    /// The root of each diagonal entry of the inverse normal matrix, for the framed coefficients.
    pub(crate) fn spreads(&self) -> Vec<f64> {
        with_solved!(self, solved => solved.design.spreads.iter().map(|&it| Scaled::from(it).value()).collect())
    }

    /// A bound on the weighted norm of the curve's error over the rows.
    pub(super) fn curve_error(&self) -> Scaled {
        let error: Scaled = with_solved!(self, solved => solved.estimate.curve_error.into());
        error * Scaled::new(1.0, self.frame.squares_exponent()).sqrt()
    }
}

impl<T: Rounded> Solved<T> {
    /// Solves for a model with constraints, or a ridge if `penalised`, from sums with this `error`.
    pub(super) fn general(
        model: Framed<T>,
        penalised: bool,
        moments: &Moments<T>,
        error: T::Size,
        frame: &Frame,
    ) -> Option<Self> {
        let (terms, total_weight) = (model.penalties.len(), &moments.powers[0]);
        let equations = model.equations(moments);
        let factor = Factor::new(model.basis.len(), |row, column| {
            equations.matrix.row(row)[column].clone()
        })?;
        // The penalty's entries carry rounding errors alone, which this share of a size accounts for.
        let rounding = solver_rounding(total_weight, terms);
        let share = rounding / (error + rounding * total_weight.size());
        let size = |member: &Member<T>| {
            let on_data = member.in_u.iter().rev().fold(error.like(0.0), |sum, term| {
                sum * error.like(frame.x.radius) + term.size().absolute()
            });
            on_data + (model.penalty(&member.in_x).size() * share).root()
        };
        let (basis, sizes) =
            (model.staircase(|member| &member.in_x), model.basis.iter().map(size).collect());
        let design = Design::new(factor, basis, terms, sizes, total_weight, error);
        let reach = size(&model.offset) + error.like(frame.y.radius);
        let estimate =
            design.solve(&equations.cross, &equations.squares, reach, &model.offset.in_x);
        let gram = penalised.then_some(equations.gram);
        Some(Self {
            design,
            estimate,
            basis: Basis::Powers,
            general: Some(Box::new(General { model, gram })),
        })
    }

    #[inline(always)]
    pub(super) fn zeros(&self, length: usize) -> Vec<T> {
        vec![self.estimate.minimum.constant(0.0); length]
    }

    #[inline(always)]
    pub(super) fn in_u(&self, unknowns: &[T], terms: usize) -> Vec<T> {
        let mut in_u = self.zeros(terms);
        match &self.general {
            None => in_u[..unknowns.len()].clone_from_slice(unknowns),
            Some(general) => {
                for (member, unknown) in general.model.basis.iter().zip(unknowns) {
                    in_u.iter_mut()
                        .zip(&member.in_u)
                        .for_each(|(sum, term)| *sum = sum.plus_product(term, unknown));
                }
            }
        }
        in_u
    }

    #[inline(always)]
    fn curve_in_u(&self, terms: usize) -> Vec<T> {
        let mut curve = self.in_u(&self.estimate.unknowns, terms);
        let offset = self.general.iter().flat_map(|general| &general.model.offset.in_u);
        curve.iter_mut().zip(offset).for_each(|(term, offset)| *term = term.plus(offset));
        curve
    }
}

/// A number type that a solution is kept in.
pub(super) trait Long: Rounded {
    fn of(value: Scaled) -> Self;
    fn to_big(&self) -> Big;
    fn to_pair(&self) -> Double;
    fn leading(&self) -> Scaled;
}

#[rustfmt::skip]
impl Long for Double {
    fn of(value: Scaled) -> Self { Self::new(value.value()) }
    fn to_big(&self) -> Big { (*self).into() }
    fn to_pair(&self) -> Double { *self }
    fn leading(&self) -> Scaled { self.high.into() }
}

#[rustfmt::skip]
impl Long for Big {
    fn of(value: Scaled) -> Self { value.into() }
    fn to_big(&self) -> Big { self.with_precision(0) }
    fn to_pair(&self) -> Double { self.to_double().unwrap_or(Double::new(f64::NAN)) }
    fn leading(&self) -> Scaled { self.to_scaled() }
}

/// The framed sum of squares of y about the baseline.
pub(super) fn baseline_squares<T: Real>(
    moments: &Moments<T>,
    baseline: Baseline,
    frame: &Frame,
) -> Option<T> {
    let Moments { powers, cross, squares } = moments;
    let shift = match baseline {
        Baseline::Zero | Baseline::UnnestedZero => squares.constant(-frame.y.origin()),
        Baseline::Mean | Baseline::Unnested => {
            squares.constant(0.0).minus_product(&cross[0], &powers[0].pivot_reciprocal()?)
        }
    };
    let mut shifted = moments.clone();
    shifted.shift_y(&shift);
    Some(shifted.squares)
}

/// The curve whose framed y has these terms.
pub(super) fn framed_curve(
    Frame { x, y, .. }: &Frame,
    basis: Basis,
    mut terms: Terms<Double>,
) -> Centred {
    terms[0] = terms[0] - Double::new(y.origin());
    Centred {
        centre: x.centre,
        x_exponent: x.exponent,
        y_exponent: y.exponent,
        terms: Digits::of(basis, terms),
    }
}

/// The curve whose framed y has these coefficients of the powers of u, in a shorter form if it `shortens`.
pub(super) fn long_curve(
    Frame { x, y, .. }: &Frame,
    mut terms: Vec<Big>,
    shortens: bool,
) -> Centred {
    terms[0] = terms[0].minus(&y.origin().into());
    terms.iter_mut().for_each(|term| *term = term.times_power_of_two(y.exponent));
    let size = if shortens { largest(y.range) } else { 0.0 };
    Centred::new(x.centre, x.exponent, (Basis::Powers, &terms), x.radius, size.into())
}
