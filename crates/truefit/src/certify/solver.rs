//! The sums of one data set, and the readings that improve them.

use super::model::Model;
use super::solution::Precision;
use crate::data::Weighting;
use crate::error::{Error, Result};
use crate::numeric::{Big, Double, Scaled};
use crate::sums::{
    ChebyshevSums, Curve, ExactSums, Extent, Frame, LIMB_COUNTS, Pass, PowerSums, ResidualSums,
    Survey, Task, WideSums,
};

/// Above this degree double-double power sums seldom certify a plain fit.
pub(crate) const HIGHEST_POWER_DEGREE: usize = 12;

/// Above this degree the first reading leaves them out. Stored accumulators have that shape.
const HIGHEST_SURVEYED_DEGREE: usize = 16;

/// More bits for each degree than x, y, weights and a ridge that span the doubles can need. Only
/// sums that belong to no data at all get this far.
const MOST_BITS_PER_DEGREE: usize = 1 << 14;

/// Gives every row to a pass.
pub(crate) type Reader<'a> = dyn FnMut(&mut Pass) -> Result<()> + 'a;

/// The sums of one data set, which are improved as the models asked of it require.
pub(crate) struct Solver<'a> {
    /// Absent if the data cannot be read again.
    reader: Option<&'a mut Reader<'a>>,
    first: &'a Pass,
    survey: &'a Survey,
    degree: usize,
    chebyshev: Option<Box<ChebyshevSums>>,
    pub(super) tier: Option<Box<Tier>>,
}

/// Sums to solve in long numbers.
pub(super) struct Tier {
    pub(super) sums: PowerSums<Big, Scaled>,
    pub(super) precision: Precision,
    /// The bits to solve with.
    pub(super) bits: usize,
}

impl<'a> Solver<'a> {
    /// The first reading, for fits up to `degree`.
    #[inline]
    pub(crate) fn first_pass(degree: usize, weighting: Weighting) -> Pass {
        let summed = if degree > HIGHEST_SURVEYED_DEGREE { 0 } else { degree };
        Pass::new(weighting, Task::Survey(Survey::new(summed, degree + 1)))
    }

    /// A solver for the rows that a settled [`Solver::first_pass`] has read.
    #[inline]
    pub(crate) fn new(first: &'a Pass, reader: Option<&'a mut Reader<'a>>) -> Result<Self> {
        let Task::Survey(survey) = &first.task else {
            return Err(Error::DataChanged);
        };
        if first.extent.rows == 0 {
            return Err(Error::NoRows { skipped: first.extent.skipped });
        }
        Ok(Self {
            reader,
            first,
            survey,
            degree: survey.distinct_wanted() - 1,
            chebyshev: None,
            tier: None,
        })
    }

    /// Starts from exact sums, to be solved with `bits` bits at first.
    pub(crate) fn use_exact_sums(&mut self, sums: &ExactSums, bits: usize) {
        let sums = sums.finish(self.extent(), self.weighting());
        self.tier = Some(Box::new(Tier { sums, precision: Precision::Exact, bits }));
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

    /// The Chebyshev sums for `degree` of y less a framed `curve`, if the rows can be read. The curve
    /// comes with whether to evaluate it precisely.
    pub(super) fn read_chebyshev(
        &mut self,
        degree: usize,
        curve: (&[Double], bool),
    ) -> Result<Option<Box<ChebyshevSums>>> {
        let blank = ChebyshevSums::new(self.extent(), self.weighting(), degree, curve);
        Ok(match self.read(Task::Chebyshev(Box::new(blank)))? {
            Some(Task::Chebyshev(sums)) => Some(sums),
            _ => None,
        })
    }

    /// Those of y itself, which are read once for all the models.
    pub(super) fn chebyshev_sums(&mut self) -> Result<Option<&ChebyshevSums>> {
        if self.chebyshev.is_none() {
            self.chebyshev = self.read_chebyshev(self.degree, (&[], false))?;
        }
        Ok(self.chebyshev.as_deref())
    }

    /// Sums the squared residuals of each curve.
    pub(crate) fn sum_residuals(&mut self, curves: Vec<Curve>) -> Result<Option<Vec<Scaled>>> {
        Ok(self.residual_sums(curves)?.map(|sums| sums.totals().collect()))
    }

    pub(crate) fn residual_sums(
        &mut self,
        curves: Vec<Curve>,
    ) -> Result<Option<Box<ResidualSums>>> {
        let frame = Frame::covering(self.extent(), self.weighting());
        Ok(match self.read(Task::Residuals(Box::new(ResidualSums::new(frame, curves))))? {
            Some(Task::Residuals(sums)) => Some(sums),
            _ => None,
        })
    }

    #[inline]
    pub(super) fn double_sums(&self, model: &Model) -> Option<&'a PowerSums<Double, f64>> {
        self.survey.sums().filter(|sums| sums.moments.degree() >= model.degree)
    }

    pub(super) fn can_read(&self) -> bool {
        self.reader.is_some()
    }

    /// The bits that evenly spread x would need, or more if these x are known to be worse.
    pub(super) fn first_width(&self, conditioned: bool) -> usize {
        let even = 80 + 13 * self.degree / 5;
        // On few rows the solve costs more than the sums, so a second attempt is the thing to avoid.
        let spare = if self.extent().rows < 2000 { 48 } else { 0 };
        spare + if conditioned { even } else { (even + 2 * self.degree).max(170) }
    }

    pub(super) fn next_tier(&mut self, mut tier: Box<Tier>) -> Result<Box<Tier>> {
        match tier.precision {
            Precision::Double => self.wide_tier(self.first_width(true)),
            Precision::Wide(bits) => self.wide_tier(bits + 1),
            _ if tier.bits > MOST_BITS_PER_DEGREE * (self.degree + 1) => Err(Error::Singular),
            _ if tier.sums.error.is_zero() || self.reader.is_none() => {
                tier.bits *= 2;
                Ok(tier)
            }
            _ => self.exact_tier(2 * tier.bits),
        }
    }

    /// The narrowest sums that have at least `bits` bits.
    pub(super) fn wide_tier(&mut self, bits: usize) -> Result<Box<Tier>> {
        let Some(limbs) = LIMB_COUNTS.into_iter().find(|&limbs| WideSums::bits(limbs) >= bits)
        else {
            return self.exact_tier(2 * bits);
        };
        let blank =
            WideSums::new(Frame::covering(self.extent(), self.weighting()), self.degree, limbs);
        let Some(Task::Wide(sums)) = self.read(Task::Wide(Box::new(blank)))? else {
            return Err(Error::Uncertified { degree: self.degree });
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
            return Err(Error::Uncertified { degree: self.degree });
        };
        Ok(Box::new(Tier {
            sums: sums.finish(self.extent(), self.weighting()),
            precision: Precision::Exact,
            bits,
        }))
    }

    /// Lends `work` a solver for fits up to `degree` of all the rows but one.
    pub(crate) fn without<T>(
        &mut self,
        row: [f64; 3],
        degree: usize,
        work: impl FnOnce(&mut Solver) -> Result<T>,
    ) -> Result<T> {
        let mut first = Self::first_pass(degree, self.weighting());
        let all = self.reader.as_mut().ok_or(Error::Uncertified { degree })?;
        let reader = &mut |pass: &mut Pass| {
            pass.omitted = Some(row);
            all(pass)
        };
        reader(&mut first)?;
        first.settle();
        work(&mut Solver::new(&first, Some(reader))?)
    }

    /// Has the rows read for `task`, if they can be.
    pub(crate) fn read(&mut self, task: Task) -> Result<Option<Task>> {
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
    pub(super) fn of_doubles(sums: &PowerSums<Double, f64>) -> Self {
        let sums = PowerSums {
            frame: sums.frame,
            moments: sums.moments.map(|_, &sum| sum.into()),
            error: sums.error.into(),
        };
        Self { sums, precision: Precision::Double, bits: 120 }
    }
}
