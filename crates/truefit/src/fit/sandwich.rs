//! Errors that rest on the residuals themselves, and not on their being equal and independent.

use crate::certify::factor::Factor;
use crate::certify::{Solution, Solver};
use crate::data::Block;
use crate::error::{Error, Result};
use crate::numeric::Scaled;
use crate::statistics::{Errors, Inference, Quality, serial};
use crate::sums::{LEAST_SLACK, Level, Levels, Misses, Orthonormal, Sample, Scores, Task};

/// Where residuals come from.
pub(super) enum Readout<'a, 'r> {
    Kept(Block<'a>),
    /// Another reading, with levels cut where the sample has its x.
    Read(&'a mut Solver<'r>, &'a Sample),
}

impl<'a, 'r> Readout<'a, 'r> {
    /// All the rows, which are read again unless the sample is whole.
    pub(super) fn new(solver: &'a mut Solver<'r>, sample: &'a Sample) -> Self {
        if sample.is_whole() {
            Self::Kept(sample.spread.block())
        } else {
            Self::Read(solver, sample)
        }
    }

    pub(super) fn scores(&mut self, misses: Misses, basis: Orthonormal) -> Result<Scores> {
        let mut scores = Scores::new(misses, basis);
        match self {
            Self::Kept(block) => scores.update(block),
            Self::Read(solver, _) => match solver.read(Task::Scores(Box::new(scores)))? {
                Some(Task::Scores(read)) => scores = *read,
                _ => return Err(Error::DataChanged),
            },
        }
        Ok(scores)
    }

    pub(super) fn levels(&mut self, misses: Misses) -> Result<Vec<Level>> {
        match self {
            Self::Kept(block) => {
                let mut levels = Levels::new(misses, block.x.iter().copied(), None);
                levels.update(block);
                Ok(levels.finish())
            }
            Self::Read(solver, sample) => {
                // Which x the survey met first depends on the order, unless it met them all.
                let (survey, range) = (solver.survey(), solver.extent().x);
                let is_all = survey.distinct().len() < survey.distinct_wanted();
                let x = if is_all { survey.distinct() } else { sample.spread.block().x };
                let levels = Levels::new(misses, x.iter().copied(), Some(range));
                match solver.read(Task::Levels(Box::new(levels)))? {
                    Some(Task::Levels(levels)) => Ok(levels.finish()),
                    _ => Err(Error::DataChanged),
                }
            }
        }
    }
}

/// The covariance of a fit's coordinates in its orthonormal polynomials.
#[derive(Clone, Debug)]
pub(super) struct Sandwich {
    /// The lower triangle, in multiples of `unit`.
    pub(super) middle: Vec<f64>,
    pub(super) unit: Scaled,
    pub(super) inference: Inference,
}

impl Sandwich {
    /// `None` if the residuals cannot tell, because the curve must pass through some x.
    pub(super) fn of(
        errors: Errors,
        solution: &Solution,
        quality: &Quality,
        rows: &mut Readout,
    ) -> Result<Option<Self>> {
        let misses = solution.misses();
        let (basis, unit) =
            (solution.orthonormal(&misses), Scaled::new(1.0, misses.squares_exponent()));
        let (size, coordinates) = (basis.len(), basis.coordinates.clone());
        let found = match errors {
            _ if size == 0 || quality.rss.is_zero() => {
                (quality.freedom > 0.0).then(|| (vec![0.0; size * (size + 1) / 2], quality.freedom))
            }
            Errors::Correlated => serial_covariance(&rows.levels(misses)?, &basis),
            _ => rows.scores(misses, basis)?.covariance().map(|it| (it, quality.freedom)),
        };
        Ok(found.map(|(middle, freedom)| {
            let f_statistic = wald(&coordinates, &middle, quality.model_freedom());
            Self { middle, unit, inference: Inference { errors, freedom, f_statistic } }
        }))
    }

    /// The same with variances that are `factor` times as large.
    pub(super) fn times(mut self, factor: f64) -> Self {
        self.unit = self.unit * factor;
        let f_statistic = self.inference.f_statistic.map(|f| f / factor);
        self.inference.f_statistic = f_statistic.filter(|f| f.is_finite());
        self
    }
}

fn serial_covariance(levels: &[Level], basis: &Orthonormal) -> Option<(Vec<f64>, f64)> {
    let (x, roots): (Vec<f64>, Vec<f64>) = levels.iter().map(|it| (it.x, it.weight.sqrt())).unzip();
    let (values, leverages) = basis.at(&x, &roots);
    let has_slack = levels.len() > basis.len() && leverages.iter().all(|h| 1.0 - h >= LEAST_SLACK);
    let residuals = Vec::from_iter(levels.iter().map(Level::miss));
    has_slack.then(|| serial::covariance(&residuals, &values, &leverages))
}

/// The F statistic of the last `tested` coordinates, which are those that the baseline lacks.
fn wald(coordinates: &[f64], covariance: &[f64], tested: f64) -> Option<f64> {
    let first = coordinates.len() - (tested > 0.0).then_some(tested as usize)?;
    let entry = |row: usize, column: usize| {
        covariance[(first + row) * (first + row + 1) / 2 + first + column]
    };
    let gains =
        Factor::new(coordinates.len() - first, entry)?.solve(&mut coordinates[first..].to_vec());
    Some(gains.iter().sum::<f64>() / tested).filter(|f| (0.0..f64::INFINITY).contains(f))
}
