//! Equations whose printed digits reproduce the curve.
//!
//! Three forms are tried in turn: powers of x; powers of x less a round number near the middle of
//! the domain; and a product of the real and quadratic factors of the curve less a round level,
//! which has no cancellation at any degree. Each candidate is evaluated in doubles just as it will
//! be printed, with a running bound on its rounding errors, at Chebyshev points dense enough that a
//! polynomial error cannot hide between them. The first that is within tolerance even with that
//! bound added is chosen; failing that, the one that measures best, if it has a margin to spare.

mod expression;
mod forms;
mod language;

use std::cell::LazyCell;
use std::f64::consts::PI;
use std::fmt;

use expression::{ALL_DIGITS, Formula};
use forms::{Factors, Powers, round_number_between};
pub use language::Language;
use language::Notation;

use super::Polynomial;
use crate::data::time::TimeAxis;
use crate::error::{Error, Result};

/// The error allowed, as a share of y's range, in an exported formula.
const EXPORT_TOLERANCE: f64 = 1e-10;
/// The same for the equation that is read in a report.
const READING_TOLERANCE: f64 = 1e-6;
/// No formula is asked for a smaller relative error than this, however narrow y's range.
const RESOLUTION: f64 = 4.0 * f64::EPSILON;
/// At this density a polynomial's largest value is within 0.5% of the largest sample.
const SAMPLES_PER_TERM: usize = 16;

impl Polynomial {
    /// A formula that, evaluated in doubles, is within 1e-10 of the curve's range over the domain.
    ///
    /// Without a domain it has the coefficients exactly.
    ///
    /// ```
    /// use truefit::{Language, Polynomial};
    ///
    /// let parabola = Polynomial::new(&[-2.0, 0.5, 3.0])?;
    /// assert_eq!(parabola.equation(Language::Python)?, "-2.0 + x*(0.5 + x*3.0)");
    /// assert_eq!(parabola.equation(Language::Excel)?, "=3*A2^2+0.5*A2-2");
    /// # Ok::<(), truefit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::NoEquation`] if no form is both that close and within the language's limits.
    pub fn equation(&self, language: Language) -> Result<String> {
        self.equation_with(language, None, None)
    }

    /// [`Polynomial::equation`] for a curve through data.
    ///
    /// `y_range` is the data's highest y less its lowest, and sets the tolerance if it is less than
    /// the curve's range. A `time_axis` is stated in a remark that leaves the formula valid.
    ///
    /// # Errors
    /// As for [`Polynomial::equation`].
    pub fn equation_with(
        &self,
        language: Language,
        y_range: Option<f64>,
        time_axis: Option<TimeAxis>,
    ) -> Result<String> {
        let notation = Notation::Export(language);
        let print = |formula: &Formula| notation.print(formula, time_axis);
        let fits = |formula: &Formula| notation.can_hold(formula, time_axis);
        let (formula, is_close) = self.formula(notation, EXPORT_TOLERANCE, y_range, fits);
        (is_close.then(|| print(&formula))).ok_or(Error::NoEquation { degree: self.degree() })
    }

    /// The text that [`Display`](fmt::Display) gives, but within 1e-6 of the data's `y_range` if
    /// that is less than the curve's.
    pub fn readable_equation(&self, y_range: Option<f64>) -> String {
        let (formula, _) = self.formula(Notation::Text, READING_TOLERANCE, y_range, |_| true);
        Notation::Text.print(&formula, None)
    }

    /// The simplest formula that `fits` and is within `tolerance`, or else the closest and `false`.
    fn formula(
        &self,
        notation: Notation,
        tolerance: f64,
        y_range: Option<f64>,
        fits: impl Fn(&Formula) -> bool,
    ) -> (Formula, bool) {
        let plain = Powers::plain(self);
        let exact = plain.formula(notation, ALL_DIGITS);
        let Some([low, high]) = self.domain else {
            let fits = fits(&exact);
            return (exact, fits);
        };
        let samples = Samples::new(self, [low, high], tolerance, y_range);
        let mut closest = (exact, f64::INFINITY);
        let mut choose = |digits: &[usize], form: &dyn Fn(usize) -> Formula| {
            digits.iter().map(|&digits| form(digits)).find(|formula| {
                let Some([measured, bounded]) = samples.errors(formula, closest.1) else {
                    return false;
                };
                let fits = fits(formula);
                if fits && measured < closest.1 {
                    closest = (formula.clone(), measured);
                }
                fits && bounded <= 0.99
            })
        };

        let reach = high / 8.0 - low / 8.0;
        let centre = round_number_between(low.midpoint(high) - reach, low.midpoint(high) + reach);
        let centred = LazyCell::new(|| Powers::about(self, centre, samples.negligible()));
        let factors = LazyCell::new(|| Factors::about(self, centre, samples.typical_level()));
        let chosen = notation.digits().iter().find_map(|round| {
            choose(round, &|digits| plain.formula(notation, digits))
                .or_else(|| choose(round, &|digits| centred.formula(notation, digits)))
                .or_else(|| {
                    let factors = factors.as_ref()?;
                    choose(round, &|digits| factors.formula(digits))
                })
        });
        chosen.map_or_else(|| (closest.0, closest.1 <= 0.5), |formula| (formula, true))
    }
}

/// An ASCII equation such as `2.57209 + 2.18193*x - 0.203711*x^2`.
///
/// It has the fewest digits, from 6 up, with which it is within 1e-6 of the curve's range over the
/// domain when evaluated in doubles; if no form is, it is the closest. Without a domain it has the
/// coefficients exactly.
impl fmt::Display for Polynomial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.readable_equation(None))
    }
}

/// The curve at Chebyshev points of its domain, and how closely a formula has to match it.
struct Samples {
    x: Vec<f64>,
    y: Vec<f64>,
    allowed: f64,
}

impl Samples {
    fn new(
        curve: &Polynomial,
        [low, high]: [f64; 2],
        tolerance: f64,
        y_range: Option<f64>,
    ) -> Self {
        let gaps = SAMPLES_PER_TERM * curve.coefficients.len();
        let place = |index: usize| {
            let share = (1.0 - (PI * index as f64 / gaps as f64).cos()) / 2.0;
            (low * (1.0 - share) + high * share).clamp(low, high)
        };
        let x: Vec<f64> = (0..=gaps).map(place).collect();
        let mut y = vec![0.0; x.len()];
        curve.centred.residuals_into(&x, None, &mut y);
        let least = y.iter().copied().fold(f64::INFINITY, f64::min);
        let most = y.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let half_range = (most / 2.0 - least / 2.0).min(y_range.unwrap_or(f64::INFINITY) / 2.0);
        Self { x, y, allowed: 2.0 * tolerance * half_range.max(0.0) }
    }

    /// The largest error as a share of what is allowed: as measured, and as it could be at another x
    /// or with fused operations. Nothing if the first is not below 1 or `to_beat`.
    fn errors(&self, formula: &Formula, to_beat: f64) -> Option<[f64; 2]> {
        let mut worst = [0.0f64; 2];
        for (&x, &y) in self.x.iter().zip(&self.y) {
            let allowed = self.allowed.max(RESOLUTION * y.abs()).max(f64::from_bits(4));
            let (value, rounding) = formula.evaluate(x);
            let measured = (value - y).abs() / allowed;
            if !(measured + rounding).is_finite() || measured >= to_beat.max(1.0) {
                return None;
            }
            worst = [worst[0].max(measured), worst[1].max(measured + 2.0 * rounding / allowed)];
        }
        Some(worst)
    }

    /// The size below which a centred term is not worth printing.
    fn negligible(&self) -> f64 {
        self.allowed * 1e-4
    }

    /// A round number among the middle half of the values.
    fn typical_level(&self) -> f64 {
        let mut sorted = self.y.clone();
        sorted.sort_by(f64::total_cmp);
        round_number_between(sorted[sorted.len() / 4], sorted[sorted.len() * 3 / 4])
    }
}
