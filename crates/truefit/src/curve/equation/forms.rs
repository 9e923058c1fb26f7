//! The ways of writing a polynomial: as powers of `x - centre`, and as a product of factors.

use super::expression::{Expression, Formula, to_digits};
use super::language::Notation;
use crate::basis::powers::shift_origin;
use crate::curve::roots::complex_roots;
use crate::curve::{Complex, Polynomial};
use crate::numeric::{Big, Real};

/// The significant digits that tell any two doubles apart.
pub(super) const ALL_DIGITS: usize = 17;
/// Horner's form nests one parenthesis for each term. C guarantees 63 levels, and Python 200.
const MOST_NESTED_TERMS: usize = 60;

/// `Σ coefficients[k] * (x - centre)^k`.
pub(super) struct Powers {
    centre: f64,
    coefficients: Vec<f64>,
}

impl Powers {
    pub(super) fn plain(curve: &Polynomial) -> Self {
        Self { centre: 0.0, coefficients: curve.coefficients.clone() }
    }

    /// The curve about `centre`, without the terms that stay below `negligible` on its domain.
    pub(super) fn about(curve: &Polynomial, centre: f64, negligible: f64) -> Self {
        let terms = terms_about(curve, centre);
        // The shifted u stays within 2 of zero.
        let coefficient = |(term, power): (&Big, i32)| {
            let matters = term.times_power_of_two(power).value().abs() > negligible;
            let in_x = term.times_power_of_two(-curve.centred.x_exponent * power);
            if matters { in_x.value() } else { 0.0 }
        };
        Self { centre, coefficients: terms.iter().zip(0..).map(coefficient).collect() }
    }

    pub(super) fn formula(&self, notation: Notation, digits: usize) -> Formula {
        let numbers = self.coefficients.iter().map(|&value| Expression::rounded(value, digits));
        let term = |(power, number): (usize, Expression)| match power {
            0 => number,
            _ => Expression::product([number, Expression::Variable.power(power)]),
        };
        let body = if notation.is_code() && self.coefficients.len() <= MOST_NESTED_TERMS {
            numbers.rev().fold(Expression::exact(0.0), |inner, number| {
                Expression::sum([number, Expression::product([Expression::Variable, inner])])
            })
        } else if notation.is_for_reading() {
            Expression::sum(numbers.enumerate().map(term))
        } else {
            // A large constant that is added last is rounded only once.
            Expression::sum(numbers.enumerate().rev().map(term))
        };
        Formula { centre: self.centre, body }
    }
}

/// `level + leading * Π (x - centre - root)`, with each conjugate pair as one real quadratic.
pub(super) struct Factors {
    centre: f64,
    level: f64,
    leading: f64,
    /// The roots that are real or above the real axis.
    roots: Vec<Complex>,
}

impl Factors {
    pub(super) fn about(curve: &Polynomial, centre: f64, level: f64) -> Option<Self> {
        let x_exponent = curve.centred.x_exponent;
        let mut terms = terms_about(curve, centre);
        terms[0] = terms[0].minus(&level.into());
        let degree = terms.iter().rposition(|term| !term.is_zero())?;
        let at_centre = terms.iter().position(|term| !term.is_zero())?;
        let leading = terms[degree].times_power_of_two(-x_exponent * degree as i32).value();
        let rest = terms[at_centre..=degree].to_vec();
        let mut roots = complex_roots(rest, 0.0, x_exponent, 0.0.into()).ok()?;
        roots.extend(vec![Complex::default(); at_centre]);
        roots.retain(|root| root.im >= 0.0);
        roots.sort_by(|a, b| a.re.total_cmp(&b.re));
        Some(Self { centre, level, leading, roots })
    }

    pub(super) fn formula(&self, digits: usize) -> Formula {
        let number = |value: f64| Expression::rounded(value, digits);
        let factor = |root: &Complex| {
            let linear = Expression::sum([Expression::Variable, number(-root.re)]);
            if root.im == 0.0 {
                linear
            } else {
                Expression::sum([linear.power(2), number(root.im * root.im)])
            }
        };
        let factors = std::iter::once(number(self.leading)).chain(self.roots.iter().map(factor));
        let body = Expression::sum([Expression::exact(self.level), Expression::product(factors)]);
        Formula { centre: self.centre, body }
    }
}

/// The exact coefficient of each power of `(x - centre) / 2^x_exponent`.
fn terms_about(curve: &Polynomial, centre: f64) -> Vec<Big> {
    let mut terms = curve.significant_terms();
    shift_origin(&mut terms, &curve.centred.exact_u(centre));
    terms
}

/// The number from `low` to `high` that has the fewest significant digits.
pub(super) fn round_number_between(low: f64, high: f64) -> f64 {
    let middle = low.midpoint(high);
    let mut candidates =
        std::iter::once(0.0).chain((1..ALL_DIGITS).map(|digits| to_digits(middle, digits)));
    candidates.find(|candidate| (low..=high).contains(candidate)).unwrap_or(middle)
}
