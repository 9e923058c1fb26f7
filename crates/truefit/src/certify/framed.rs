//! A model in the frame of some sums, and the normal equations that the two give.

use dashu_base::{BitTest, Gcd};
use dashu_int::UBig;
use dashu_ratio::RBig;

use super::model::Model;
use crate::basis::powers::{shift_origin, shifted_powers};
use crate::numeric::{Big, Double, Real, Staircase, dot};
use crate::sums::{Frame, Moments};

/// A variance is a product of four of a model's numbers, and a condition number.
const MODERATE_BITS: i32 = 150;

impl Model {
    /// The bits that a solve loses to a penalty, whose matrix is as ill-conditioned as the user's x.
    pub(super) fn extra_bits(&self, frame: &Frame) -> usize {
        if self.is_penalised() {
            2 * self.degree * (frame.x.origin().abs() + 2.0).log2().ceil() as usize
        } else {
            0
        }
    }

    /// The model in a frame, exactly.
    pub(super) fn framed(&self, frame: &Frame) -> Framed<Big> {
        let terms = self.degree + 1;
        let y_centre = Big::from(-frame.y.origin());
        let padded =
            |start: &[Big]| (0..terms).map(|k| start.get(k).cloned().unwrap_or_default()).collect();
        let penalty = |power: usize| {
            let exponent = 2 * frame.coefficient_exponent(power) - frame.squares_exponent();
            Big::from(if power == 0 { 0.0 } else { self.ridge }).times_power_of_two(exponent)
        };
        let penalties = (0..terms).map(penalty).collect();
        let Some(family) = &self.family else {
            let rows = shifted_powers(&Big::from(frame.x.origin()), terms);
            let unit = |power: usize| {
                (0..terms).map(|k| Big::from(f64::from(u8::from(k == power)))).collect()
            };
            let basis = (0..terms)
                .map(|power| Member { in_x: padded(rows.row(power)), in_u: unit(power) })
                .collect();
            let offset = Member { in_x: padded(&[y_centre]), in_u: padded(&[]) };
            return Framed { basis, offset, offset_denominator: 1.0.into(), penalties };
        };
        let (mut offset, offset_denominator) = Member::framed(&family.offset, frame);
        offset.in_u[0] = offset.in_u[0].minus_product(&y_centre, &offset_denominator);
        let basis = family.basis.iter().map(|curve| Member::framed(curve, frame).0).collect();
        Framed { basis, offset, offset_denominator, penalties }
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
    /// A multiple of `curve` that has only binary fractions, and the multiplier, which is near 1.
    fn framed(curve: &[RBig], frame: &Frame) -> (Self, Big) {
        let common = curve.iter().fold(UBig::ONE, |common, entry| {
            entry.denominator() / (&common).gcd(entry.denominator()) * common
        });
        let bits = common.bit_len() as i32;
        let whole = |(power, entry): (usize, &RBig)| {
            Big::new(
                entry.numerator() * (&common / entry.denominator()),
                -frame.coefficient_exponent(power) - bits,
            )
        };
        let in_x: Vec<Big> = curve.iter().enumerate().map(whole).collect();
        let mut in_u = in_x.clone();
        shift_origin(&mut in_u, &Big::from(-frame.x.origin()));
        (Self { in_x, in_u }, Big::new(common.into(), -bits))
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
    /// The same model in double-doubles, unless products of its numbers could leave their range.
    pub(super) fn in_doubles(&self) -> Option<Framed<Double>> {
        let members = self.basis.iter().chain([&self.offset]);
        let mut numbers = members.flat_map(|member| member.in_x.iter().chain(&member.in_u));
        numbers
            .all(|number| number.is_zero() || number.to_scaled().exponent().abs() <= MODERATE_BITS)
            .then(|| self.lifted(|number| number.to_double().expect("its size is moderate")))
    }

    /// The same model in the arithmetic that `lift` converts to.
    pub(super) fn lifted<T: Real>(&self, lift: impl Fn(&Big) -> T) -> Framed<T> {
        let one = lift(&1.0.into());
        let lifted = |values: &[Big], factor: &T| {
            values.iter().map(|value| lift(value).times(factor)).collect()
        };
        let member = |member: &Member<Big>, factor: &T| Member {
            in_x: lifted(&member.in_x, factor),
            in_u: lifted(&member.in_u, factor),
        };
        let divisor =
            lift(&self.offset_denominator).pivot_reciprocal().expect("a denominator is positive");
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
            (0..curve.in_u.len()).map(|row| dot(&curve.in_u, &moments.powers[row..])).collect()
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
        Equations { gram, matrix, cross: self.basis.iter().map(against).collect(), squares }
    }

    /// The ridge's penalty on the coefficients `in_x`.
    pub(super) fn penalty(&self, in_x: &[T]) -> T {
        dot(&self.penalised(in_x), in_x)
    }

    fn penalised(&self, in_x: &[T]) -> Vec<T> {
        in_x.iter().zip(&self.penalties).map(|(value, penalty)| value.times(penalty)).collect()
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
