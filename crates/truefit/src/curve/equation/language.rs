//! Writing a formula by each language's rules.

use std::fmt;
use std::str::FromStr;

use super::expression::{ALL_DIGITS, Expression, Formula, to_digits};
use crate::data::time::TimeAxis;
use crate::error::{Error, Result};

/// Excel drops the digits of a literal after this many.
const EXCEL_DIGITS: usize = 15;
const EXCEL_CHARACTERS: usize = 8192;
/// The magnitudes that Excel reads, less the room that a split literal needs at the small end.
const EXCEL_RANGE: std::ops::Range<f64> = 1e-290..9.999_999_999_999_99e307;

/// A language in which [`Polynomial::equation`](crate::Polynomial::equation) writes. It parses
/// from its name in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// One formula in the cell `A2`, with the decimal point of an English locale.
    Excel,
    /// One expression in `x`, which may be a NumPy array of doubles or integers.
    Python,
    /// The function `double fitted(double x)`.
    C,
    /// The function `fn fitted(x: f64) -> f64`.
    Rust,
    /// An expression in `x` for math mode.
    Latex,
}

impl Language {
    /// Every language.
    pub const ALL: [Self; 5] = [Self::Excel, Self::Python, Self::C, Self::Rust, Self::Latex];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Excel => "excel",
            Self::Python => "python",
            Self::C => "c",
            Self::Rust => "rust",
            Self::Latex => "latex",
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = |language: &Self| language.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::invalid("the language", format!("must be one of {known}, not {text:?}"))
        })
    }
}

/// A [`Language`], or the plain text of a report.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    Text,
    Export(Language),
}

use Language::{C, Excel, Latex, Python, Rust};
use Notation::{Export, Text};

impl Notation {
    pub(super) fn is_code(self) -> bool {
        matches!(self, Export(Python | C | Rust))
    }

    pub(super) fn is_for_reading(self) -> bool {
        matches!(self, Text | Export(Latex))
    }

    /// The counts of significant digits to try. Every form is tried in one round before the next:
    /// Excel can hold more than 15 digits only as a sum of two literals, which is the last resort.
    pub(super) fn digits(self) -> &'static [&'static [usize]] {
        match self {
            Text | Export(Latex) => &[&[6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, ALL_DIGITS]],
            Export(Excel) => &[&[EXCEL_DIGITS], &[ALL_DIGITS]],
            Export(Python | C | Rust) => &[&[ALL_DIGITS]],
        }
    }

    /// Whether the language can read `formula`.
    pub(super) fn can_hold(self, formula: &Formula, time_axis: Option<TimeAxis>) -> bool {
        let unreadable = |part: &Expression| matches!(part, Expression::Number { value, .. } if *value != 0.0 && !EXCEL_RANGE.contains(&value.abs()));
        self != Export(Excel)
            || !formula.body.any(&unreadable)
                && !unreadable(&Expression::exact(formula.centre))
                && self.print(formula, time_axis).len() <= EXCEL_CHARACTERS
    }

    pub(super) fn print(self, formula: &Formula, time_axis: Option<TimeAxis>) -> String {
        let x = if self == Export(Excel) { "A2" } else { "x" };
        let shifted =
            (formula.centre != 0.0).then(|| self.plus(x, &self.number(-formula.centre, 0)));
        let variable = match (&shifted, self) {
            (None, _) => x.to_owned(),
            (Some(_), Export(C | Rust)) => "t".to_owned(),
            (Some(shifted), _) => format!("({shifted})"),
        };
        let body = self.expression(&formula.body, &variable);
        let is_constant = matches!(formula.body, Expression::Number { .. });
        let remark = |before: &str, after: &str| {
            time_axis.map_or(String::new(), |axis| format!("{before} is {axis}{after}"))
        };
        let first_line = |unused: &str, declaration: &str| match &shifted {
            _ if is_constant => format!("    {unused};\n"),
            Some(shifted) => format!("    {declaration} t = {shifted};\n"),
            None => String::new(),
        };
        match self {
            Text => body,
            // N() of any text is 0.
            Export(Excel) => format!("={body}{}", remark("+N(\"A2", "\")")),
            Export(Latex) => format!("{body}{}", remark(r" \quad \text{where $x$", "}")),
            Export(Python) => {
                let shape = if is_constant { " + 0.0*x" } else { "" };
                format!("{body}{shape}{}", remark("  # x", ""))
            }
            Export(C) => format!(
                "{}{}double fitted(double x)\n{{\n{}    return {body};\n}}",
                if body.contains("pow(") { "#include <math.h>\n\n" } else { "" },
                remark("/* x", ". */\n"),
                first_line("(void)x", "const double"),
            ),
            Export(Rust) => format!(
                "{}fn fitted(x: f64) -> f64 {{\n{}    {body}\n}}",
                remark("/// `x`", ".\n"),
                first_line("let _ = x", "let"),
            ),
        }
    }

    /// A minus sign is only ever put on a number that is not raised to a power, so it does not
    /// matter that Excel's binds tighter than `^`.
    fn expression(self, expression: &Expression, variable: &str) -> String {
        let operand = |part: &Expression| match part {
            Expression::Sum(_) | Expression::Product(_) => {
                format!("({})", self.expression(part, variable))
            }
            _ => self.expression(part, variable),
        };
        match expression {
            Expression::Number { value, shown } => self.number(*value, *shown),
            Expression::Variable => variable.to_owned(),
            Expression::Sum(parts) => (parts.iter().map(|part| self.expression(part, variable)))
                .reduce(|sum, part| self.plus(&sum, &part))
                .unwrap_or_default(),
            Expression::Product(parts) => {
                let mut factors: Vec<String> = parts.iter().map(operand).collect();
                // The sign of a factor goes in front, where a sum can make a subtraction of it.
                let mut sign = "";
                if let Some(negative) = factors.iter_mut().find(|factor| factor.starts_with('-')) {
                    negative.remove(0);
                    sign = "-";
                }
                if self.is_for_reading() && factors[0] == "1" && sign.is_empty() {
                    factors.remove(0);
                }
                let times = if self == Export(Latex) { r"\," } else { "*" };
                format!("{sign}{}", factors.join(times))
            }
            Expression::Power(base, exponent) => match (self, operand(base)) {
                (Text | Export(Excel), base) => format!("{base}^{exponent}"),
                (Export(Latex), base) => format!("{base}^{{{exponent}}}"),
                // A power of an array of integers would overflow.
                (Export(Python), base) if base == "x" => format!("(1.0*x)**{exponent}"),
                (Export(Python), base) => format!("{base}**{exponent}"),
                (Export(C | Rust), base) if *exponent == 2 => format!("{base}*{base}"),
                (Export(C), base) => format!("pow({base}, {exponent}.0)"),
                (Export(Rust), base) => format!("{base}.powf({exponent}.0)"),
            },
        }
    }

    fn plus(self, left: &str, right: &str) -> String {
        let space = if self == Export(Excel) { "" } else { " " };
        let (sign, right) = right.strip_prefix('-').map_or(('+', right), |rest| ('-', rest));
        format!("{left}{space}{sign}{space}{right}")
    }

    /// Text that reads back as exactly `value`, padded with zeros to `shown` digits for a reader.
    fn number(self, value: f64, shown: usize) -> String {
        if value < 0.0 {
            return format!("-{}", self.number(-value, shown));
        }
        let head = to_digits(value, EXCEL_DIGITS);
        if self == Export(Excel) && head != value {
            // The rest is under 50 ulps, so with 3 of its digits the sum rounds to the value.
            let rest = self.number(to_digits(value - head, 3), 0);
            return format!("({})", self.plus(&self.number(head, 0), &rest));
        }
        let shortest = format!("{:e}", value.abs());
        let (mantissa, exponent) = shortest.split_once('e').unwrap_or((&shortest, "0"));
        let exponent: i32 = exponent.parse().unwrap_or(0);
        let width = if self.is_for_reading() { shown } else { 0 };
        let digits = format!("{:0<width$}", mantissa.replace('.', ""));
        let with_point = |whole: usize| match digits.split_at_checked(whole) {
            Some((whole, fraction)) if !fraction.is_empty() => format!("{whole}.{fraction}"),
            _ if self.is_code() => format!("{digits:0<whole$}.0"),
            _ => format!("{digits:0<whole$}"),
        };
        // Zeros that only fill places would pass for digits of a rounded number.
        let most_places = if width > 0 { width as i32 } else { 15 };
        match (exponent, self) {
            (-4..0, _) => format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
            (0.., _) if exponent < most_places => with_point(exponent as usize + 1),
            (_, Export(Latex)) => format!(r"{} \times 10^{{{exponent}}}", with_point(1)),
            (_, Export(Excel)) => format!("{}E{exponent:+}", with_point(1)),
            _ => format!("{}e{exponent}", with_point(1)),
        }
    }
}
