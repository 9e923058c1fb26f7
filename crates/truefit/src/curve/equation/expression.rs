//! A formula as a tree, so that what is checked and what is printed are one thing.

/// The significant digits that tell any two doubles apart.
pub(super) const ALL_DIGITS: usize = 17;

/// An expression in the variable `x - centre`.
#[derive(Clone, Debug)]
pub(super) struct Formula {
    pub(super) centre: f64,
    pub(super) body: Expression,
}

/// Sums and products have two or more parts, and are taken from left to right.
#[derive(Clone, Debug)]
pub(super) enum Expression {
    /// `shown` is the count of significant digits of a rounded number, and 0 for an exact one.
    Number {
        value: f64,
        shown: usize,
    },
    Variable,
    Sum(Vec<Expression>),
    Product(Vec<Expression>),
    Power(Box<Expression>, usize),
}

impl Formula {
    /// The value in doubles, and a first-order bound on its rounding error (Higham, *Accuracy and
    /// Stability of Numerical Algorithms*, section 3.3).
    pub(super) fn evaluate(&self, x: f64) -> (f64, f64) {
        let variable = crate::numeric::Double::sum(x, -self.centre);
        self.body.evaluate((variable.high, variable.low.abs()))
    }
}

impl Expression {
    /// `exact` rounded to `digits` significant decimal digits.
    pub(super) fn rounded(exact: f64, digits: usize) -> Self {
        let value = to_digits(exact, digits);
        Self::Number { value, shown: if value == exact { 0 } else { digits } }
    }

    pub(super) fn exact(value: f64) -> Self {
        Self::Number { value, shown: 0 }
    }

    /// The sum of the `parts` that are not zero.
    pub(super) fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<Self> = parts.into_iter().filter(|part| !part.is_zero()).collect();
        match parts.len() {
            0 => Self::exact(0.0),
            1 => parts.remove(0),
            _ => Self::Sum(parts),
        }
    }

    /// The product of one or more `parts`.
    pub(super) fn product(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<Self> = parts.into_iter().collect();
        match parts.len() {
            _ if parts.iter().any(Self::is_zero) => Self::exact(0.0),
            1 => parts.remove(0),
            _ => Self::Product(parts),
        }
    }

    pub(super) fn power(self, exponent: usize) -> Self {
        match exponent {
            1 => self,
            _ => Self::Power(Box::new(self), exponent),
        }
    }

    /// Whether `test` holds for this expression or any part of it.
    pub(super) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Number { .. } | Self::Variable => false,
                Self::Sum(parts) | Self::Product(parts) => parts.iter().any(|part| part.any(test)),
                Self::Power(base, _) => base.any(test),
            }
    }

    fn is_zero(&self) -> bool {
        matches!(self, Self::Number { value, .. } if *value == 0.0)
    }

    fn evaluate(&self, variable: (f64, f64)) -> (f64, f64) {
        let rounded = |value: f64, error: f64| (value, error + value.abs() * (f64::EPSILON / 2.0));
        let add = |a: (f64, f64), b: (f64, f64)| rounded(a.0 + b.0, a.1 + b.1);
        let multiply =
            |a: (f64, f64), b: (f64, f64)| rounded(a.0 * b.0, a.1 * b.0.abs() + b.1 * a.0.abs());
        let of = |part: &Self| part.evaluate(variable);
        match self {
            Self::Number { value, .. } => (*value, 0.0),
            Self::Variable => variable,
            Self::Sum(parts) => parts[1..].iter().map(of).fold(of(&parts[0]), add),
            Self::Product(parts) => parts[1..].iter().map(of).fold(of(&parts[0]), multiply),
            // The bound for repeated multiplication also covers a library's `pow`.
            Self::Power(base, exponent) => {
                let base = of(base);
                (1..*exponent).fold(base, |power, _| multiply(power, base))
            }
        }
    }
}

/// The double that is read back from `value` printed with `digits` significant digits.
pub(super) fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
