//! One reading of the rows, in any pieces, on any threads or machines.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::extent::union;
use super::{
    BLOCK_ROWS, ChebyshevSums, ExactSums, Extent, Levels, ResidualSums, Sampler, Scores, Survey,
    WideSums,
};
use crate::WeightRule;
use crate::data::{Block, Column, Columns, Weighting};
use crate::error::{Error, Result};
use crate::numeric::threads;

/// The most consecutive blocks that a thread takes at once. Within a task the next block is prefetched.
const TASK_BLOCKS: usize = 16;

/// The longest that a block should take, in nanoseconds, so that an interrupt is soon noticed.
const BLOCK_TIME: f64 = 2e7;

/// A request to read every row once, made by [`Fitter::fit_passes`](crate::Fitter::fit_passes).
///
/// Give each row to exactly one clone of the request, merge the clones, and hand back the result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass {
    pub(crate) weighting: Weighting,
    pub(crate) extent: Extent,
    pub(crate) task: Task,
    /// What gives the weights, in place of a column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<WeightRule>,
    /// A row to pass over: its x, y and weight column's value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) omitted: Option<[f64; 3]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sampler: Option<Box<Sampler>>,
}

/// What a [`Pass`] gathers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a small fit must not allocate")]
pub(crate) enum Task {
    Survey(Survey),
    Chebyshev(Box<ChebyshevSums>),
    Wide(Box<WideSums>),
    Exact(Box<ExactSums>),
    Residuals(Box<ResidualSums>),
    Scores(Box<Scores>),
    Levels(Box<Levels>),
}

impl Pass {
    #[inline]
    pub(crate) fn new(weighting: Weighting, task: Task) -> Self {
        Self {
            weighting,
            extent: Extent::default(),
            task,
            rule: None,
            omitted: None,
            sampler: None,
        }
    }

    /// Takes in some rows, on this thread. `weights` is the weight column, if the fit has one.
    ///
    /// # Errors
    /// If the lengths differ or a row is invalid. Rows count from the start of this piece.
    pub fn update<'a>(
        &mut self,
        x: impl Into<Column<'a>>,
        y: impl Into<Column<'a>>,
        weights: Option<Column<'a>>,
    ) -> Result<()> {
        let (x, y, weighting) = (x.into(), y.into(), self.weighting);
        Columns::lend(x, y, weights, weighting, self.rule, |columns| self.read(columns, false))
    }

    /// Takes in the rows that a clone of the same request has read.
    ///
    /// # Errors
    /// If `other` belongs to another request.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if !self.answers(other.weighting, other.task.shape()) {
            return Err(Error::invalid("pass", "belongs to another request"));
        }
        self.extent.merge(&other.extent);
        if let (Some(ours), Some(theirs)) = (&mut self.sampler, other.sampler) {
            ours.merge(*theirs);
        }
        match (&mut self.task, other.task) {
            (Task::Survey(ours), Task::Survey(theirs)) => ours.merge(theirs),
            (Task::Chebyshev(ours), Task::Chebyshev(theirs)) => ours.merge(&theirs),
            (Task::Wide(ours), Task::Wide(theirs)) => ours.merge(&theirs),
            (Task::Exact(ours), Task::Exact(theirs)) => ours.merge(*theirs),
            (Task::Residuals(ours), Task::Residuals(theirs)) => ours.merge(&theirs),
            (Task::Scores(ours), Task::Scores(theirs)) => ours.merge(&theirs),
            (Task::Levels(ours), Task::Levels(theirs)) => ours.merge(&theirs),
            _ => unreachable!("the shapes were compared"),
        }
        Ok(())
    }

    /// A form to send to another process that runs the same version.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a pass has no map keys to refuse")
    }

    /// Reads what [`Pass::to_bytes`] wrote.
    ///
    /// # Errors
    /// If the bytes are anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let pass: Self =
            serde_json::from_slice(bytes).map_err(|error| Error::malformed("pass", error))?;
        pass.is_valid()
            .then_some(pass)
            .ok_or_else(|| Error::malformed("pass", "its parts disagree"))
    }

    /// Readies a first reading for the solver.
    #[inline]
    pub(crate) fn settle(&mut self) {
        if let Task::Survey(survey) = &mut self.task {
            survey.settle();
        }
    }

    #[inline]
    pub(crate) fn answers(&self, weighting: Weighting, shape: Shape) -> bool {
        self.weighting == weighting && self.task.shape() == shape
    }

    pub(crate) fn is_valid(&self) -> bool {
        let Extent { rows, x, y, weights, .. } = self.extent;
        let ordered = [x, y, weights].iter().all(|[low, high]| low <= high)
            && (rows == 0 || weights[0] > 0.0);
        ordered
            && match &self.task {
                Task::Survey(survey) => survey.is_valid(rows),
                Task::Chebyshev(sums) => sums.is_valid(),
                Task::Wide(sums) => sums.is_valid(),
                Task::Exact(sums) => sums.is_valid(),
                Task::Residuals(sums) => sums.is_valid(),
                Task::Scores(sums) => sums.is_valid(),
                Task::Levels(sums) => sums.is_valid(),
            }
    }

    /// Takes in whole columns. `threaded` is for a pass that has no rows yet.
    #[inline]
    pub(crate) fn read(&mut self, columns: &Columns, threaded: bool) -> Result<()> {
        match &self.task {
            Task::Survey(_) if columns.len() <= BLOCK_ROWS => {
                self.take(&columns.block(0..columns.len(), &mut Default::default()))
            }
            _ => self.read_blocks(columns, threaded),
        }
    }

    fn read_blocks(&mut self, columns: &Columns, threaded: bool) -> Result<()> {
        let length = columns.len();
        let cost = self.task.nanoseconds_per_row();
        let threads = if threaded { threads::worthwhile(cost * length as f64) } else { 1 };
        let block_rows =
            ((BLOCK_TIME / cost) as usize).min(length.div_ceil(threads)).clamp(1, BLOCK_ROWS);
        if let Task::Survey(survey) = &mut self.task {
            let x_of = |row: usize| {
                columns.block(row..row + 1, &mut Default::default()).row(0).map(|[x, ..]| [x; 2])
            };
            let ends = [0, length - 1].into_iter().filter_map(x_of).filter(|[x, _]| x.is_finite());
            survey.expected_x = ends.reduce(union);
        }
        let task_rows = block_rows
            * (length / (32 * threads * block_rows))
                .clamp(1, if cost < 100.0 { TASK_BLOCKS } else { 1 });
        let shares = threads::fold(
            threads,
            (0..length).step_by(task_rows),
            || (self.clone(), Default::default()),
            |(pass, scratch), first| {
                (first..length.min(first + task_rows)).step_by(block_rows).try_for_each(|start| {
                    let block = columns.block(start..length.min(start + block_rows), scratch);
                    pass.take(&block).map_err(|error| error.offset_by(start))
                })
            },
        )?;
        for (index, (share, _)) in shares.into_iter().enumerate() {
            if index == 0 { *self = share } else { self.merge(share)? }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, block: &Block) -> Result<()> {
        let (y, others);
        let block = match self.omitted {
            None => block,
            Some(omitted) => {
                y = block.y_without(omitted);
                others = Block { y: &y, ..*block };
                &others
            }
        };
        let extent = Extent::of(block)?;
        if let Some(sampler) = &mut self.sampler {
            sampler.update(block, extent.x);
        }
        self.extent.merge(&extent);
        match &mut self.task {
            _ if extent.rows == 0 => {}
            Task::Survey(survey) => survey.update(block, &extent),
            Task::Chebyshev(sums) => sums.update(block),
            Task::Wide(sums) => sums.update(block),
            Task::Exact(sums) => sums.update(block),
            Task::Residuals(sums) => sums.update(block),
            Task::Scores(sums) => sums.update(block),
            Task::Levels(sums) => sums.update(block),
        }
        Ok(())
    }
}

/// What two tasks must share to be merged.
pub(crate) type Shape = (std::mem::Discriminant<Task>, [usize; 2]);

impl Task {
    #[inline]
    pub(crate) fn shape(&self) -> Shape {
        let size = match self {
            Self::Survey(survey) => [survey.degree(), survey.distinct_wanted()],
            Self::Chebyshev(sums) => sums.shape(),
            Self::Wide(sums) => sums.shape(),
            Self::Exact(sums) => sums.shape(),
            Self::Residuals(sums) => [sums.totals().count(), 0],
            Self::Scores(sums) => [sums.size(), 0],
            Self::Levels(sums) => [sums.size(), 0],
        };
        (discriminant(self), size)
    }

    fn nanoseconds_per_row(&self) -> f64 {
        match self {
            Self::Survey(survey) => 0.4 + 0.3 * survey.degree() as f64,
            Self::Chebyshev(sums) => sums.nanoseconds_per_row(),
            Self::Wide(sums) => sums.nanoseconds_per_row(),
            Self::Exact(sums) => sums.nanoseconds_per_row(),
            Self::Residuals(sums) => 0.4 + sums.nanoseconds_per_row(),
            Self::Scores(sums) => sums.nanoseconds_per_row(),
            Self::Levels(sums) => sums.nanoseconds_per_row(),
        }
    }
}
