//! Curves that pass through every point.

mod barycentric;
mod piecewise;
mod slopes;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use barycentric::Barycentric;
use piecewise::Piecewise;

use crate::error::{Error, Result};
use crate::models::smooth::order::{Ascending, all_neighbours};
use crate::numeric::simd::vectorised;
use crate::numeric::threads;

/// The kind of curve that [`interpolate`] draws through the knots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpolation {
    /// Straight lines between neighbouring knots.
    #[default]
    Linear,
    /// The not-a-knot cubic spline, whose second derivative is continuous.
    Cubic,
    /// Cubic pieces that keep monotone data monotone and never overshoot.
    Pchip,
    /// The one polynomial through all the knots, of which there may be 1000.
    Polynomial,
}

impl Interpolation {
    /// Every method.
    pub const ALL: [Self; 4] = [Self::Linear, Self::Cubic, Self::Pchip, Self::Polynomial];

    /// The name that [`str::parse`] reads, in any letter case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Cubic => "cubic",
            Self::Pchip => "pchip",
            Self::Polynomial => "polynomial",
        }
    }
}

impl fmt::Display for Interpolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Interpolation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = |method: &Self| method.name().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::invalid("method", format!("must be one of {names}, not {name:?}"))
        })
    }
}

/// The curve of the given `method` through the knots `(x, y)`.
///
/// Knots may come in any order. Rows with a NaN are skipped, and a repeated knot counts once.
///
/// ```
/// use truefit::{Interpolation, interpolate};
///
/// let curve = interpolate(&[2.0, 0.0, 1.0], &[4.0, 0.0, 1.0], Interpolation::Cubic)?;
/// assert_eq!(curve.eval(1.5), 2.25);
/// assert_eq!(curve.derivative(1).eval(1.5), 3.0);
/// assert!(curve.eval(3.0).is_nan());
/// assert_eq!(curve.extrapolate(true).eval(3.0), 9.0);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// If the lengths differ, a value is infinite, one x has two different y, there are fewer than two
/// knots or too many for a polynomial, or the curve's slopes leave the range of a double.
pub fn interpolate(x: &[f64], y: &[f64], method: Interpolation) -> Result<Interpolant> {
    let knots = Ascending::new(x, y)?;
    let skipped = x.len() - knots.x.len();
    let (x, y) = distinct(knots)?;
    if x.len() < 2 {
        return Err(Error::TooFewRows { task: "interpolation", needed: 2, found: x.len() });
    }
    if (x[x.len() - 1] - x[0]).is_infinite() {
        return Err(Error::OutOfRange { name: "the span of x" });
    }
    let form = match method {
        Interpolation::Linear => Method::Piecewise(Piecewise::linear(&x, &y)?),
        Interpolation::Cubic => Method::Piecewise(Piecewise::spline(&x, &y)?),
        Interpolation::Pchip => Method::Piecewise(Piecewise::pchip(&x, &y)?),
        Interpolation::Polynomial => Method::Barycentric(Barycentric::new(&x, &y)?),
    };
    Ok(Interpolant {
        curve: Arc::new(Knotted { x, y, form }),
        method,
        skipped,
        order: 0,
        extrapolate: false,
    })
}

/// The knots, with each repeat left out.
fn distinct(mut knots: Ascending) -> Result<(Vec<f64>, Vec<f64>)> {
    if !vectorised!(_simd => all_neighbours(&knots.x, |a, b| a < b)) {
        let mut kept = 0;
        for entry in 1..knots.x.len() {
            let (x, y) = (knots.x[entry], knots.y[entry]);
            if x != knots.x[kept] {
                kept += 1;
                (knots.x[kept], knots.y[kept]) = (x, y);
            } else if y != knots.y[kept] {
                let rows = [knots.row(entry - 1), knots.row(entry)];
                return Err(Error::ConflictingKnots { x, rows });
            }
        }
        knots.x.truncate(kept + 1);
        knots.y.truncate(kept + 1);
    }
    Ok((knots.x, knots.y))
}

/// A curve through given knots, or one of its derivatives. Clones share the knots.
#[derive(Clone, Debug)]
pub struct Interpolant {
    curve: Arc<Knotted>,
    method: Interpolation,
    skipped: usize,
    order: usize,
    extrapolate: bool,
}

#[derive(Debug)]
struct Knotted {
    x: Vec<f64>,
    y: Vec<f64>,
    form: Method,
}

#[derive(Debug)]
enum Method {
    Piecewise(Piecewise),
    Barycentric(Barycentric),
}

impl Interpolant {
    /// The same curve, continued past the outer knots by its end pieces or, by default, NaN there.
    #[must_use]
    pub fn extrapolate(&self, extrapolate: bool) -> Self {
        Self { extrapolate, ..self.clone() }
    }

    /// The derivative of the given `order` with respect to x.
    ///
    /// Where it jumps at a knot, the value is that on the right, or on the left at the last knot.
    #[must_use]
    pub fn derivative(&self, order: usize) -> Self {
        Self { order: self.order.saturating_add(order), ..self.clone() }
    }

    /// The method that drew the curve.
    pub fn method(&self) -> Interpolation {
        self.method
    }

    /// The x and the y of the distinct knots, by ascending x. A derivative has those of its curve.
    pub fn knots(&self) -> (&[f64], &[f64]) {
        (&self.curve.x, &self.curve.y)
    }

    /// The lowest and highest x of the knots.
    pub fn domain(&self) -> [f64; 2] {
        [self.curve.x[0], self.curve.x[self.curve.x.len() - 1]]
    }

    /// How many rows were skipped because they had a NaN.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// The value at `x`; NaN if `x` is not finite.
    pub fn eval(&self, x: f64) -> f64 {
        let mut out = [0.0];
        self.eval_part(&[x], &mut out);
        out[0]
    }

    /// Writes the value at each `x` to `out`. Any order works, and ascending order is the fastest.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn eval_into(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        Error::check_length("the output", x.len(), out.len())?;
        let cost = match &self.curve.form {
            Method::Piecewise(_) => 2.0,
            Method::Barycentric(polynomial) => polynomial.nanoseconds_per_point(self.order),
        };
        let threads = threads::worthwhile(cost * x.len() as f64);
        // Tasks are long so that two threads seldom fault in the same huge page of the output.
        let task = (x.len() / (4 * threads)).max(4096).min((1e6 / cost) as usize + 8);
        let tasks = x.chunks(task).zip(out.chunks_mut(task));
        threads::for_each(threads, tasks, |(x, out)| {
            self.eval_part(x, out);
            Ok(())
        })
    }

    /// The value at each `x`.
    ///
    /// # Errors
    /// Only if [interrupted](crate::interruptible).
    pub fn eval_many(&self, x: &[f64]) -> Result<Vec<f64>> {
        let mut out = vec![0.0; x.len()];
        self.eval_into(x, &mut out).map(|()| out)
    }

    fn eval_part(&self, x: &[f64], out: &mut [f64]) {
        let [low, high] = if self.extrapolate { [f64::MIN, f64::MAX] } else { self.domain() };
        let mut hint = 0;
        for (x, out) in x.chunks(piecewise::BLOCK).zip(out.chunks_mut(piecewise::BLOCK)) {
            let all_inside = match &self.curve.form {
                Method::Piecewise(pieces) => {
                    pieces.eval(self.knots(), self.order, &mut hint, x, out)
                }
                Method::Barycentric(polynomial) => {
                    polynomial.eval(self.order, x, out);
                    false
                }
            };
            if !all_inside {
                for (&x, out) in x.iter().zip(out) {
                    *out = if (low <= x) & (x <= high) { *out } else { f64::NAN };
                }
            }
        }
    }
}
