//! Reading the data again, more precisely, until the answer is certain.
//!
//! The tiers are double-double sums of powers and then of Chebyshev terms, wide sums of growing
//! width, exact sums solved at doubling precision,
//! and last a rational solve. That one is slow, and is needed only for a coefficient
//! exactly on a breakpoint of the rounding rule and to prove a system singular.

use std::ops::ControlFlow;

use super::acceptance::{self, VARIANCE_TOLERANCE, measured_rss_error, negligible_rss};
use super::big::{self, Attempt};
use super::model::Model;
use super::rounding::{NEGLIGIBLE_BITS, Quanta, Rounding};
use super::solution::{Needs, Precision, Solution};
use super::solver::{HIGHEST_POWER_DEGREE, Solver, Tier};
use super::{chebyshev, double};
use crate::error::{Error, Result};
use crate::numeric::Scaled;
use crate::numeric::threads;
use crate::sums::{Curve, ExactSums, ResidualSums, Task};

/// Sound attempts on exact sums that may leave a coefficient undecided before rationals take over.
const MOST_DOUBLINGS: usize = 2;

/// Below this degree the Chebyshev basis gains too few bits to be worth a reading.
pub(crate) const LOWEST_CHEBYSHEV_DEGREE: usize = 7;

/// The share of y's range by which a curve that is not certified may be wrong.
const INVISIBLE: f64 = 1e-6;

impl Solver<'_> {
    /// The solution of `model`, with what `needs` asks for certain if the data can be read again.
    #[inline]
    pub(crate) fn solve(&mut self, model: &Model, needs: Needs) -> Result<Solution> {
        let (needed, found) = (model.unknowns(), self.survey().distinct().len());
        if found < needed && !model.is_penalised() {
            return Err(Error::TooFewDistinct { degree: model.degree, needed, found });
        }
        let quanta = matches!(needs, Needs::Everything | Needs::Coefficients)
            .then(|| Quanta::of(self.extent().ranges(), self.weighting()));
        let rows = self.extent().rows;
        let (mut conditioned, mut is_noisy) = (true, true);
        if let Some(sums) = self.double_sums(model).filter(|_| self.tries_powers(model)) {
            match double::attempt(sums, rows, model, quanta) {
                Some(mut solution) => {
                    // A curve that rounding takes off its constraints has no RSS near the least.
                    if self.settle_rss(&mut solution, needs)
                        || model.is_plain() && self.measure_rss(&mut solution, needs)?
                    {
                        return Ok(solution);
                    }
                    is_noisy = false;
                }
                None if model.is_plain() => {
                    let unrounded = double::attempt(sums, rows, model, None);
                    conditioned = unrounded.is_some();
                    is_noisy = unrounded.is_none_or(|solution| solution.is_noisy());
                }
                None => {}
            }
        }
        if model.is_plain()
            && model.degree >= LOWEST_CHEBYSHEV_DEGREE
            && (is_noisy || self.is_short(model.degree))
        {
            match self.solve_chebyshev(model.degree, needs, quanta)? {
                ControlFlow::Break(solution) => return Ok(solution),
                ControlFlow::Continue(factored) => conditioned = factored,
            }
        }
        self.solve_long(model, needs, quanta, conditioned)
    }

    #[inline]
    fn tries_powers(&self, model: &Model) -> bool {
        let has_better = model.degree > HIGHEST_POWER_DEGREE && model.is_plain() && self.can_read();
        !has_better && !model.is_penalised()
    }

    /// Whether precise residuals of all the rows cost less than a solve in long numbers.
    fn is_short(&self, degree: usize) -> bool {
        self.extent().rows < 30 * degree.pow(2) as u64
    }

    /// The solution, or else whether double-doubles could at least factor the system well.
    #[inline(never)]
    fn solve_chebyshev(
        &mut self,
        degree: usize,
        needs: Needs,
        quanta: Option<Quanta>,
    ) -> Result<ControlFlow<Solution, bool>> {
        let rows = self.extent().rows;
        let attempt = self.chebyshev_sums()?.and_then(|sums| chebyshev::Attempt::new(sums, degree));
        let Some(mut attempt) = attempt else {
            return Ok(ControlFlow::Continue(false));
        };
        let mut solution = attempt.conclude(rows, quanta);
        if solution.is_none() {
            let Some(unrounded) = attempt.conclude(rows, None) else {
                return Ok(ControlFlow::Continue(false));
            };
            for (is_precise, helps) in
                [(false, unrounded.is_noisy()), (true, self.is_short(degree))]
            {
                let curve = (&attempt.solved.estimate.unknowns[..], is_precise);
                if helps
                    && solution.is_none()
                    && let Some(residuals) = self.read_chebyshev(degree, curve)?
                {
                    attempt.correct(&residuals, is_precise);
                    solution = attempt.conclude(rows, quanta);
                }
            }
        }
        if let Some(mut solution) = solution
            && (self.settle_rss(&mut solution, needs) || self.measure_rss(&mut solution, needs)?)
        {
            return Ok(ControlFlow::Break(solution));
        }
        Ok(ControlFlow::Continue(true))
    }

    /// Whether the RSS is as certain as `needs` asks. One that is negligible becomes zero.
    #[inline]
    pub(crate) fn settle_rss(&self, solution: &mut Solution, needs: Needs) -> bool {
        let Solution { rss, rss_error, freedom, .. } = *solution;
        let far_from_negligible =
            !rss.is_zero() && rss.exponent() > solution.frame.squares_exponent() - NEGLIGIBLE_BITS;
        if needs == Needs::Coefficients
            || far_from_negligible && rss_error <= rss * VARIANCE_TOLERANCE
        {
            return true;
        }
        let (y_span, least_weight) =
            (self.extent().y_scale(), self.extent().least_weight(self.weighting()));
        let settled =
            acceptance::rss(rss, rss_error, negligible_rss(y_span, least_weight, freedom.into()));
        if settled.is_zero() {
            (solution.explained, solution.rss, solution.rss_error) =
                (solution.explained + rss, Scaled::ZERO, Scaled::ZERO);
            return true;
        }
        match needs {
            Needs::Comparison(floor) => rss_error <= (rss + floor) * 1e-6,
            _ => !settled.value().is_nan(),
        }
    }

    /// Takes the RSS from the residuals themselves, and returns whether that settles it.
    #[cold]
    fn measure_rss(&mut self, solution: &mut Solution, needs: Needs) -> Result<bool> {
        let value = solution.curve();
        let noise = value.evaluation_error(solution.frame.x.radius) * solution.total_weight.sqrt();
        let Some(totals) = self.sum_residuals(vec![Curve::Accurate { value, leverage: None }])?
        else {
            return Ok(false);
        };
        solution.rss = totals[0];
        solution.rss_error = measured_rss_error(
            totals[0],
            ResidualSums::SUMMING_ERROR,
            noise,
            solution.curve_error(),
        );
        Ok(self.settle_rss(solution, needs))
    }

    /// `conditioned` is false if double-double arithmetic could not even factor the system well.
    #[cold]
    pub(super) fn solve_long(
        &mut self,
        model: &Model,
        needs: Needs,
        quanta: Option<Quanta>,
        conditioned: bool,
    ) -> Result<Solution> {
        let mut tier = match (self.tier.take(), self.double_sums(model)) {
            (Some(tier), _) => tier,
            (None, Some(sums)) if !model.is_plain() || !self.can_read() => {
                Box::new(Tier::of_doubles(sums))
            }
            (None, _) => self.wide_tier(self.first_width(conditioned))?,
        };
        let (mut undecided, mut rank_known) = (0, !model.may_be_singular());
        let solution = loop {
            threads::checkpoint()?;
            let exact = tier.precision == Precision::Exact;
            let last = !self.can_read()
                && (!exact || tier.sums.error > Scaled::new(1.0, -(tier.bits as i32)));
            match big::attempt(&tier, self.extent().rows, model, needs) {
                Some(attempt) if last => break self.make_do(attempt, model, needs)?,
                None if last => {
                    return Err(Error::Uncertified { degree: model.degree });
                }
                Some(Attempt { mut solution, variances_certain, curve_error }) => {
                    let curve_certain = quanta.is_none()
                        || model.has_certain_curve(curve_error, self.extent().y_reach());
                    match (
                        variances_certain && curve_certain && self.settle_rss(&mut solution, needs),
                        quanta,
                    ) {
                        (false, _) => {}
                        (true, None) => break solution,
                        (true, Some(quanta)) => {
                            undecided += usize::from(exact);
                            let gives_up = undecided > MOST_DOUBLINGS;
                            if solution.round(quanta, false)?
                                || gives_up
                                    && self.round_rationally(&tier, model, quanta, &mut solution)?
                            {
                                break solution;
                            }
                        }
                    }
                }
                // Rounding the weights keeps them positive, and so keeps the rank.
                None if exact && !rank_known => {
                    rank_known =
                        big::solve_rationally(&tier.sums, &1.0.into(), model).map(|_| true)?
                }
                None => {}
            }
            tier = self.next_tier(tier)?;
        };
        self.tier = Some(tier).filter(|tier| tier.precision != Precision::Double);
        Ok(solution)
    }

    /// The best that sums which cannot be improved will give, unless it could be visibly wrong.
    fn make_do(&self, attempt: Attempt, model: &Model, needs: Needs) -> Result<Solution> {
        let Attempt { mut solution, variances_certain, curve_error } = attempt;
        if curve_error > self.extent().y_scale() * INVISIBLE {
            return Err(Error::Uncertified { degree: model.degree });
        }
        match solution.round(Quanta::of(self.extent().ranges(), self.weighting()), true) {
            // What is out of range may be no more than the coefficient's error.
            Err(_) if !solution.certified => {
                return Err(Error::Uncertified { degree: model.degree });
            }
            outcome => outcome?,
        };
        solution.certified &= variances_certain;
        if !self.settle_rss(&mut solution, needs) && solution.rss < solution.rss_error {
            (solution.rss, solution.rss_error) = (Scaled::ZERO, solution.rss_error * 2.0);
        }
        Ok(solution)
    }

    /// Returns false if the exact weights are not to be had.
    fn round_rationally(
        &mut self,
        tier: &Tier,
        model: &Model,
        quanta: Quanta,
        solution: &mut Solution,
    ) -> Result<bool> {
        let exact = if tier.sums.error.is_zero() {
            big::solve_rationally(&tier.sums, &1.0.into(), model)?
        } else {
            let Some(Task::Exact(sums)) =
                self.read(Task::Exact(Box::new(ExactSums::new(model.degree, None))))?
            else {
                return Ok(false);
            };
            big::solve_rationally(
                &sums.finish(self.extent(), self.weighting()),
                sums.denominator(),
                model,
            )?
        };
        for (power, value) in exact.iter().enumerate() {
            let exponent = tier.sums.frame.coefficient_exponent(power);
            let rounded = Rounding::of_fraction(
                value.numerator(),
                value.denominator(),
                exponent,
                quanta.exponent(power),
            );
            solution.coefficients[power] = rounded.coefficient(power)?;
        }
        (solution.certified, solution.precision) = (true, Precision::Rational);
        Ok(true)
    }
}
