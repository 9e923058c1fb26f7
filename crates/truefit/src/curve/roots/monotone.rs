//! Every real x in a range at which a polynomial takes a given value.
//!
//! A polynomial is monotone between the zeros of its derivative, and those are found in the same
//! way from the next derivative, up to the one that is a line. Each piece then holds at most one
//! solution, which Newton's method finds inside a bracket. Nothing is divided by the leading
//! coefficient, so one that is nearly zero does no harm. In Chebyshev terms the zeros of the
//! first derivative can usually be [isolated](Series::isolate) without the others.
//!
//! The values at the pieces' ends are exact, or within the noise of the fit. A solution is right to an ulp or two:
//! where the error bound of the quick evaluation could move it further, it is found again exactly.

use super::chebyshev::Series;
use super::{FIT_NOISE, balancing_exponent, differentiated, larger};
use crate::basis::powers::horner;
use crate::curve::{Centred, Digits, Polynomial};
use crate::error::{Error, Result};
use crate::numeric::threads;
use crate::numeric::{Big, Real, Scaled, times_power_of_two};

/// After this many steps only bisection is used, which ends within 64 more.
const NEWTON_STEPS: usize = 40;

/// A polynomial cut at its turning points within a range, ready to be inverted at many y.
///
/// ```
/// let pieces = truefit::Polynomial::new(&[0.0, 0.0, 1.0])?.monotone_pieces([-1.0, 3.0])?;
/// assert_eq!(pieces.solve(0.25)?, [-0.5, 0.5]);
/// assert_eq!(pieces.solve(4.0)?, [2.0]);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MonotonePieces {
    curve: Centred,
    /// The derivative with respect to x, divided by `2^slope_exponent`.
    slope: Centred,
    slope_exponent: i32,
    /// The ends of the range, and between them the zeros of the slope, ascending.
    knots: Vec<Knot>,
    /// The constant coefficient, which is known exactly where the centred form is only close.
    at_zero: f64,
    is_constant: bool,
}

#[derive(Clone, Copy, Debug)]
struct Knot {
    x: f64,
    y: f64,
    /// A level within this of `y` is met here.
    noise: f64,
    /// So is one within this, if it is met on neither side: it is missed by rounding alone.
    slack: f64,
}

impl Polynomial {
    /// Finds the turning points in the closed `range`, whose ends may be infinite.
    ///
    /// # Errors
    /// If the range is backwards or NaN.
    pub fn monotone_pieces(&self, range: [f64; 2]) -> Result<MonotonePieces> {
        let [low, high] = range.map(|end| end.clamp(f64::MIN, f64::MAX));
        if low > high || low.is_nan() || high.is_nan() {
            let reason = format!("must run from low to high, not from {low:?} to {high:?}");
            return Err(Error::invalid("the range of x", reason));
        }
        if let Some(pieces) = self.isolated_pieces([low, high]) {
            return Ok(pieces);
        }
        let mut terms = self.significant_terms();
        let is_constant = terms.len() == 1;
        // Each derivative, with the exponent of the factor by which it was scaled down.
        let mut derivatives = vec![(self.centred.clone(), 0)];
        while derivatives.len() < 2 || terms.len() > 1 {
            let derivative = self.balanced(differentiated(&terms));
            terms = derivative.0.exact_terms();
            derivatives.push(derivative);
        }

        let (mut slope, mut exponent) = derivatives.pop().expect("there is a derivative");
        let mut turns = Vec::new();
        loop {
            threads::checkpoint()?;
            let (curve, own_exponent) = derivatives.pop().expect("the loop ends with the curve");
            let is_last = derivatives.is_empty();
            let terms = if is_last { self.significant_terms() } else { curve.exact_terms() };
            let size = self.size_on_domain(self.exactly(&terms));
            let mut places = [&[low], &turns[..], &[high]].concat();
            places.dedup();
            let pieces = MonotonePieces {
                knots: places.iter().map(|&x| Knot::new(self.exactly(&terms), size, x)).collect(),
                at_zero: self.coefficients[derivatives.len()],
                slope_exponent: exponent - self.centred.x_exponent,
                curve,
                slope,
                is_constant,
            };
            if is_last {
                return Ok(pieces);
            }
            pieces.solve_into(0.0, &mut turns)?;
            (slope, exponent) = (pieces.curve, own_exponent);
        }
    }

    /// The pieces of a curve in Chebyshev terms, if its turning points are simple and apart.
    fn isolated_pieces(&self, [low, high]: [f64; 2]) -> Option<MonotonePieces> {
        let (curve, value) = (&self.centred, |x| Big::from(self.centred.eval(x)));
        let series = Series::of(curve).filter(|_| self.coefficients.last() != Some(&0.0))?;
        let size = self.size_on_domain(value);
        let is_accurate =
            curve.evaluation_error(1.0 / series.stretch) <= size.times_power_of_two(FIT_NOISE);
        let slope = (is_accurate && self.degree() > 1 && size.exponent().abs() < 900)
            .then(|| series.slope())?;
        let brackets = Series::of(&slope)?.isolate([low, high])?;
        let pieces = |curve: &Centred, slope, knots, power: usize| MonotonePieces {
            slope_exponent: curve.y_exponent - curve.x_exponent,
            curve: curve.clone(),
            slope,
            knots,
            at_zero: self.coefficients[power],
            is_constant: false,
        };
        let of_slope = pieces(&slope, Series::of(&slope)?.slope(), Vec::new(), 1);
        let turns = brackets.into_iter().map(|ends| {
            let [from, to] = ends.map(|(x, y)| Knot { x, y, noise: 0.0, slack: 0.0 });
            of_slope.crossing(0.0, from, to)
        });
        let mut places = Vec::from_iter([low].into_iter().chain(turns).chain([high]));
        places.dedup();
        Some(pieces(
            curve,
            slope,
            places.into_iter().map(|x| Knot::new(value, size, x)).collect(),
            0,
        ))
    }

    /// `terms` in this polynomial's variable, divided by the power of two whose exponent is returned.
    fn balanced(&self, mut terms: Vec<Big>) -> (Centred, i32) {
        terms.resize(terms.len().max(1), Big::default());
        let exponent = balancing_exponent(&terms);
        let terms = terms.iter().map(|term| term.times_power_of_two(-exponent));
        let terms = match self.centred.terms {
            Digits::Double(_) => {
                Digits::Double(terms.filter_map(|term| term.to_double()).collect())
            }
            _ => Digits::Big(terms.collect()),
        };
        let Centred { centre, x_exponent, .. } = self.centred;
        (Centred { centre, x_exponent, y_exponent: 0, terms }, exponent)
    }
}

impl Knot {
    fn new(at: impl Fn(f64) -> Big, size: Scaled, x: f64) -> Self {
        let value = at(x);
        let y = value.value();
        if y.is_infinite() {
            return Self { x, y, noise: 0.0, slack: 0.0 };
        }
        let neighbours = [x.next_down(), x.next_up()].into_iter().filter(|x| x.is_finite());
        let changes = neighbours.map(|x| at(x).minus(&value).to_scaled().abs());
        let rounding = larger(size, y.abs().into()) * (2.0 * f64::EPSILON);
        Self {
            x,
            y,
            noise: size.times_power_of_two(FIT_NOISE).value(),
            slack: changes.fold(rounding, larger).value(),
        }
    }
}

impl MonotonePieces {
    /// Every x in the range at which the value is `y`, ascending, and none for a `y` that is not
    /// finite.
    ///
    /// A tangency counts once. An end of the range or a turning point counts if its value rounds to
    /// `y`, or misses it only by the rounding of x or of the curve's values.
    ///
    /// # Errors
    /// If the polynomial is the constant `y`, so that every x is a solution.
    pub fn solve(&self, y: f64) -> Result<Vec<f64>> {
        let mut solutions = Vec::new();
        self.solve_into(y, &mut solutions).map(|()| solutions)
    }

    /// Replaces the contents of `solutions` with those of [`MonotonePieces::solve`].
    ///
    /// # Errors
    /// If the polynomial is the constant `y`.
    pub fn solve_into(&self, y: f64, solutions: &mut Vec<f64>) -> Result<()> {
        solutions.clear();
        if self.is_constant && y == self.at_zero {
            return Err(Error::ConstantCurve { y });
        }
        if self.is_constant || !y.is_finite() {
            return Ok(());
        }
        let knots = &self.knots[..];
        let last = knots.len() - 1;
        let is_on = |index: usize| (knots[index].y - y).abs() <= knots[index].noise;
        let crosses_after = |index: usize| {
            index < last
                && (knots[index].y < y) != (knots[index + 1].y < y)
                && !is_on(index)
                && !is_on(index + 1)
        };
        let touches = |index: usize| {
            is_on(index)
                || (knots[index].y - y).abs() <= knots[index].slack
                    && !crosses_after(index)
                    && !(index > 0 && crosses_after(index - 1))
        };
        let mut index = 0;
        while index <= last {
            // Between neighbours that both touch the level the curve never leaves it: that is one
            // solution, put at an end of the range if there is one among them.
            let run = (index..=last).take_while(|&index| touches(index)).count();
            if run > 0 {
                let end = index + run - 1;
                match (index == 0, end == last) {
                    (true, true) if run > 1 => solutions.extend([knots[0].x, knots[last].x]),
                    (true, _) => solutions.push(knots[0].x),
                    (_, true) => solutions.push(knots[last].x),
                    _ => solutions.push(knots[index.midpoint(end)].x),
                }
            } else if crosses_after(index) {
                solutions.push(self.crossing(y, knots[index], knots[index + 1]));
            }
            index += run.max(1);
        }
        solutions.dedup();
        Ok(())
    }

    /// The x between two knots whose values lie on either side of `y`.
    fn crossing(&self, y: f64, from: Knot, to: Knot) -> f64 {
        if y == self.at_zero && (from.x..=to.x).contains(&0.0) {
            return 0.0;
        }
        let share = (y - from.y) / (to.y - from.y);
        let guess = from.x * (1.0 - share) + to.x * share;
        let (x, slope) = self.newton(from, to, guess, |x| {
            let mut shortfall = [0.0];
            self.curve.residuals_into(&[x], Some(&[y]), &mut shortfall);
            (shortfall[0], self.slope.eval(x))
        });
        let radius = times_power_of_two((x - self.curve.centre).abs(), -self.curve.x_exponent);
        let error = self.curve.evaluation_error(radius).times_power_of_two(-self.slope_exponent);
        if error.value() <= f64::EPSILON * (x * slope).abs() {
            return x;
        }
        let terms = self.curve.exact_terms();
        let slope_terms = differentiated(&terms);
        let slope_exponent = self.slope_exponent + self.curve.x_exponent;
        let exact = |x: f64| {
            let u = self.curve.exact_u(x);
            let slope = horner(&slope_terms, &u).times_power_of_two(-slope_exponent);
            (Big::from(y).minus(&horner(&terms, &u)).value(), slope.value())
        };
        self.newton(from, to, x, exact).0
    }

    /// The crossing and the scaled slope there. `at` gives the level less the curve, and that slope.
    #[inline]
    fn newton(
        &self,
        from: Knot,
        to: Knot,
        guess: f64,
        at: impl Fn(f64) -> (f64, f64),
    ) -> (f64, f64) {
        let rising = from.y < to.y;
        let (mut low, mut high) = (from.x, to.x);
        let mut x = if (low..=high).contains(&guess) { guess } else { low.midpoint(high) };
        let mut last_move = f64::INFINITY;
        let mut count = 0;
        loop {
            let (shortfall, slope) = at(x);
            if shortfall == 0.0 {
                return (x, slope);
            }
            *(if (shortfall > 0.0) == rising { &mut low } else { &mut high }) = x;
            let step = times_power_of_two(shortfall, -self.slope_exponent) / slope;
            let mut next = x + step;
            if step != 0.0 && step.abs() <= 4.0 * f64::EPSILON * x.abs() {
                return (next.clamp(low, high), slope);
            }
            count += 1;
            let converging = count < NEWTON_STEPS && step.abs() < last_move / 2.0;
            if !(converging && low < next && next < high) {
                next = if count < 8 { low.midpoint(high) } else { median_double(low, high) };
                if next == low || next == high {
                    return (x, slope);
                }
                last_move = f64::INFINITY;
            } else {
                last_move = step.abs();
            }
            x = next;
        }
    }
}

/// The double that has as many others between it and `low` as between it and `high`.
fn median_double(low: f64, high: f64) -> f64 {
    let rank = |x: f64| x.abs().to_bits() as i64 * if x < 0.0 { -1 } else { 1 };
    let middle = rank(low).midpoint(rank(high));
    f64::from_bits(middle.unsigned_abs()).copysign(middle as f64)
}
