//! Reading the data again, more precisely, until the answer is certain.
//!
//! The tiers are double-double sums, wide sums of growing width, exact sums solved at doubling
//! precision, and last a rational solve. That one is slow, and is needed only for a coefficient
//! exactly on a breakpoint of the rounding rule and to prove a system singular.

use super::big::{self, Attempt};
use super::double::{self, VARIANCE_TOLERANCE};
use super::model::Model;
use super::rounding::{NEGLIGIBLE_BITS, Quanta, Rounding};
use super::solution::{Precision, Solution};
use crate::arithmetic::{Big, Double, Scaled};
use crate::column::Weighting;
use crate::error::{Error, Result};
use crate::sums::{
    Curve, ExactSums, Extent, Frame, LIMB_COUNTS, Pass, PowerSums, ResidualSums, Survey, Task,
    WideSums,
};
use crate::threads;

/// Above this degree double-double sums seldom certify, so the first reading leaves them out.
const HIGHEST_DOUBLE_DEGREE: usize = 16;

/// Sound attempts on exact sums that may leave a coefficient undecided before rationals take over.
const MOST_DOUBLINGS: usize = 2;

/// The share of y's range by which a curve that is not certified may be wrong.
const INVISIBLE: f64 = 1e-6;

/// Gives every row to a pass.
pub(crate) type Reader<'a> = dyn FnMut(&mut Pass) -> Result<()> + 'a;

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

/// The sums of one data set, which are improved as the models asked of it require.
pub(crate) struct Solver<'a> {
    /// Absent if the data cannot be read again.
    reader: Option<&'a mut Reader<'a>>,
    first: &'a Pass,
    survey: &'a Survey,
    degree: usize,
    tier: Option<Box<Tier>>,
}

/// Sums to solve in long numbers.
struct Tier {
    sums: PowerSums<Big, Scaled>,
    precision: Precision,
    /// The bits to solve with.
    bits: usize,
}

impl<'a> Solver<'a> {
    /// The first reading, for fits up to `degree`, with a sample of the rows if `sampled`.
    #[inline]
    pub(crate) fn first_pass(degree: usize, weighting: Weighting, sampled: bool) -> Pass {
        let summed = if degree > HIGHEST_DOUBLE_DEGREE {
            0
        } else {
            degree
        };
        Pass::new(
            weighting,
            Task::Survey(Survey::new(summed, degree + 1, sampled)),
        )
    }

    /// A solver for the rows that a settled [`Solver::first_pass`] has read.
    #[inline]
    pub(crate) fn new(first: &'a Pass, reader: Option<&'a mut Reader<'a>>) -> Result<Self> {
        let Task::Survey(survey) = &first.task else {
            return Err(Error::DataChanged);
        };
        if first.extent.rows == 0 {
            return Err(Error::NoRows {
                skipped: first.extent.skipped,
            });
        }
        Ok(Self {
            reader,
            first,
            survey,
            degree: survey.distinct_wanted() - 1,
            tier: None,
        })
    }

    /// Starts from exact sums, to be solved with `bits` bits at first.
    pub(crate) fn use_exact_sums(&mut self, sums: &ExactSums, bits: usize) {
        let sums = sums.finish(self.extent(), self.weighting());
        self.tier = Some(Box::new(Tier {
            sums,
            precision: Precision::Exact,
            bits,
        }));
    }

    #[inline]
    pub(crate) fn extent(&self) -> &'a Extent {
        &self.first.extent
    }

    #[inline]
    pub(crate) fn weighting(&self) -> Weighting {
        self.first.weighting
    }

    pub(crate) fn survey(&self) -> &'a Survey {
        self.survey
    }

    /// Promises that no later model is above `degree`, so that further readings do less.
    pub(crate) fn lower_degree_to(&mut self, degree: usize) {
        self.degree = self.degree.min(degree);
    }

    #[inline]
    pub(crate) fn solve(&mut self, model: &Model, needs: Needs) -> Result<Solution> {
        let (needed, found) = (model.unknowns(), self.survey.distinct().len());
        if found < needed && !model.is_penalised() {
            return Err(Error::TooFewDistinct {
                degree: model.degree,
                needed,
                found,
            });
        }
        let quanta = matches!(needs, Needs::Everything | Needs::Coefficients)
            .then(|| Quanta::of(self.extent(), self.weighting()));
        let mut conditioned = true;
        if let Some(sums) = self.double_sums(model).filter(|_| model.is_plain()) {
            match double::attempt(sums, model.degree, quanta) {
                Some(mut solution) => {
                    if self.settle_rss(&mut solution, needs)
                        || self.measure_rss(&mut solution, needs)?
                    {
                        return Ok(solution);
                    }
                }
                None => conditioned = double::attempt(sums, model.degree, None).is_some(),
            }
        }
        self.solve_long(model, needs, quanta, conditioned)
    }

    /// `Σw·x^(2k)` for each power of a model that has been solved, to 8 bits.
    ///
    /// So few are kept in order that they do not depend on how the sums were added up.
    pub(crate) fn squared_column_norms(&self, degree: usize) -> Vec<Scaled> {
        let sums = self
            .tier
            .as_ref()
            .map(|tier| tier.sums.clone())
            .or(self.survey.sums().map(|sums| Tier::of_doubles(sums).sums));
        let Some(PowerSums {
            frame, mut moments, ..
        }) = sums
        else {
            return Vec::new();
        };
        moments.shift_x(&Big::from(-frame.x.origin()));
        let norm = |power: usize| {
            let (mantissa, exponent) = moments.powers[2 * power].to_scaled().abs().into();
            Scaled::new(
                (mantissa * 128.0).round(),
                exponent - 7 + frame.weight_exponent + 2 * power as i32 * frame.x.exponent,
            )
        };
        (0..=degree).map(norm).collect()
    }

    /// Sums the squared residuals of each curve.
    pub(crate) fn sum_residuals(&mut self, curves: Vec<Curve>) -> Result<Option<Vec<Scaled>>> {
        let frame = Frame::covering(self.extent(), self.weighting());
        Ok(
            match self.read(Task::Residuals(Box::new(ResidualSums::new(frame, curves))))? {
                Some(Task::Residuals(sums)) => Some(sums.totals().collect()),
                _ => None,
            },
        )
    }

    /// Whether the RSS is as certain as `needs` asks. One that is negligible becomes zero.
    #[inline]
    pub(crate) fn settle_rss(&self, solution: &mut Solution, needs: Needs) -> bool {
        let Solution { rss, rss_error, .. } = *solution;
        if needs == Needs::Coefficients {
            return true;
        }
        let certain = rss_error <= rss * VARIANCE_TOLERANCE;
        let far_from_negligible =
            !rss.is_zero() && rss.exponent() > solution.frame.squares_exponent() - NEGLIGIBLE_BITS;
        if certain && far_from_negligible {
            return true;
        }
        let freedom = self.extent().rows as f64 - solution.parameters;
        let deviation = self.extent().y_scale().times_power_of_two(-NEGLIGIBLE_BITS);
        let negligible =
            deviation * deviation * self.extent().least_weight(self.weighting()) * freedom;
        let interpolates = freedom == 0.0 && !solution.is_penalised();
        if interpolates || rss + if certain { Scaled::ZERO } else { rss_error } < negligible {
            (solution.explained, solution.rss, solution.rss_error) =
                (solution.explained + rss, Scaled::ZERO, Scaled::ZERO);
            return true;
        }
        match needs {
            Needs::Comparison(floor) => rss_error <= (rss + floor) * 1e-6,
            _ => certain,
        }
    }

    #[inline]
    fn double_sums(&self, model: &Model) -> Option<&'a PowerSums<Double, f64>> {
        self.survey
            .sums()
            .filter(|sums| sums.moments.degree() >= model.degree)
    }

    /// Takes the RSS from the residuals themselves, and returns whether that settles it.
    #[cold]
    fn measure_rss(&mut self, solution: &mut Solution, needs: Needs) -> Result<bool> {
        let value = solution.curve();
        let noise = value.evaluation_error(solution.frame.x.radius) * solution.total_weight.sqrt();
        let Some(totals) = self.sum_residuals(vec![Curve::Accurate {
            value,
            leverage: None,
        }])?
        else {
            return Ok(false);
        };
        // The computed curve's RSS exceeds the least by the square of its distance from the best.
        solution.rss = totals[0];
        solution.rss_error = totals[0] * ResidualSums::SUMMING_ERROR
            + noise * (totals[0].sqrt() * 2.0 + noise)
            + solution.squared_curve_error();
        Ok(self.settle_rss(solution, needs))
    }

    /// `conditioned` is false if double-double arithmetic could not even factor the system well.
    #[cold]
    fn solve_long(
        &mut self,
        model: &Model,
        needs: Needs,
        quanta: Option<Quanta>,
        conditioned: bool,
    ) -> Result<Solution> {
        let mut tier = match (self.tier.take(), self.double_sums(model)) {
            (Some(tier), _) => tier,
            (None, Some(sums)) if !model.is_plain() || self.reader.is_none() => {
                Box::new(Tier::of_doubles(sums))
            }
            (None, _) => self.wide_tier(self.first_width(conditioned))?,
        };
        let (mut undecided, mut rank_known) = (0, !model.may_be_singular());
        let solution = loop {
            threads::checkpoint()?;
            let exact = tier.precision == Precision::Exact;
            let last = self.reader.is_none()
                && (!exact || tier.sums.error > Scaled::new(1.0, -(tier.bits as i32)));
            match big::attempt(&tier.sums, model, tier.bits, tier.precision) {
                Some(attempt) if last => break self.make_do(attempt, model, needs)?,
                None if last => {
                    return Err(Error::Uncertified {
                        degree: model.degree,
                    });
                }
                Some(Attempt {
                    mut solution,
                    variances_certain,
                    ..
                }) => {
                    match (
                        variances_certain && self.settle_rss(&mut solution, needs),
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
        let Attempt {
            mut solution,
            variances_certain,
            curve_error,
        } = attempt;
        if curve_error > self.extent().y_scale() * INVISIBLE {
            return Err(Error::Uncertified {
                degree: model.degree,
            });
        }
        solution.round(Quanta::of(self.extent(), self.weighting()), true)?;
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
                self.read(Task::Exact(Box::new(ExactSums::new(self.degree, None))))?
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

    /// The bits that evenly spread x would need, or more if these x are known to be worse.
    fn first_width(&self, conditioned: bool) -> usize {
        let even = 80 + 13 * self.degree / 5;
        // On few rows the solve costs more than the sums, so a second attempt is the thing to avoid.
        let spare = if self.extent().rows < 2000 { 48 } else { 0 };
        spare
            + if conditioned || self.degree > 14 {
                even
            } else {
                even.max(170)
            }
    }

    fn next_tier(&mut self, mut tier: Box<Tier>) -> Result<Box<Tier>> {
        match tier.precision {
            Precision::Double => self.wide_tier(self.first_width(true)),
            Precision::Wide(bits) => self.wide_tier(bits + 1),
            _ if tier.sums.error.is_zero() || self.reader.is_none() => {
                tier.bits *= 2;
                Ok(tier)
            }
            _ => self.exact_tier(2 * tier.bits),
        }
    }

    /// The narrowest sums that have at least `bits` bits.
    fn wide_tier(&mut self, bits: usize) -> Result<Box<Tier>> {
        let Some(limbs) = LIMB_COUNTS
            .into_iter()
            .find(|&limbs| WideSums::bits(limbs) >= bits)
        else {
            return self.exact_tier(2 * bits);
        };
        let blank = WideSums::new(
            Frame::covering(self.extent(), self.weighting()),
            self.degree,
            limbs,
        );
        let Some(Task::Wide(sums)) = self.read(Task::Wide(Box::new(blank)))? else {
            return Err(Error::Uncertified {
                degree: self.degree,
            });
        };
        let bits = WideSums::bits(limbs);
        Ok(Box::new(Tier {
            sums: sums.finish(self.extent().rows),
            precision: Precision::Wide(bits),
            bits: bits + 8,
        }))
    }

    fn exact_tier(&mut self, bits: usize) -> Result<Box<Tier>> {
        let blank = ExactSums::new(self.degree, Some(bits));
        let Some(Task::Exact(sums)) = self.read(Task::Exact(Box::new(blank)))? else {
            return Err(Error::Uncertified {
                degree: self.degree,
            });
        };
        Ok(Box::new(Tier {
            sums: sums.finish(self.extent(), self.weighting()),
            precision: Precision::Exact,
            bits,
        }))
    }

    /// Has the rows read for `task`, if they can be.
    fn read(&mut self, task: Task) -> Result<Option<Task>> {
        let Some(reader) = &mut self.reader else {
            return Ok(None);
        };
        let mut pass = Pass::new(self.first.weighting, task);
        reader(&mut pass)?;
        if pass.extent.matches(&self.first.extent) {
            Ok(Some(pass.task))
        } else {
            Err(Error::DataChanged)
        }
    }
}

impl Tier {
    fn of_doubles(sums: &PowerSums<Double, f64>) -> Self {
        let sums = PowerSums {
            frame: sums.frame,
            moments: sums.moments.map(|_, &sum| sum.into()),
            error: sums.error.into(),
        };
        Self {
            sums,
            precision: Precision::Double,
            bits: 120,
        }
    }
}
