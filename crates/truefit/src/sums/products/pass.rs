//! One reading of a regression's rows, in any pieces and on any threads.

use super::double::DoubleProducts;
use super::exact::{EXACT_ROWS, ExactProducts};
use super::residual::{RESIDUAL_ROWS, ResidualProducts};
use super::{CleanBlock, Coverage, InnerProducts, Products, Scaling, TILE_ROWS};
use crate::data::{Block, Column, Columns, Weighting};
use crate::error::{Error, Result};
use crate::numeric::{Big, Double, threads};
use crate::sums::Extent;

/// The longest that a block should take, in nanoseconds, so that an interrupt is soon noticed.
const BLOCK_TIME: f64 = 5e7;

/// A request to read every row once, made by [`Regressor::fit_passes`](crate::Regressor::fit_passes).
///
/// Give each row to exactly one clone of the request, merge the clones, and hand back the result.
#[derive(Clone, Debug)]
pub struct RegressionPass {
    predictors: usize,
    scaling: Scaling,
    pub(crate) coverage: Coverage,
    double: DoubleProducts,
    /// If present, it takes the rows in place of `double`.
    reread: Option<Reread>,
}

/// What a reading after the first gathers.
#[derive(Clone, Debug)]
pub(crate) enum Reread {
    Residuals(ResidualProducts),
    Exact(Box<ExactProducts>),
}

impl Reread {
    /// Exact sums of the `first` tier's columns, which keep `sigma_bits` of each `1 / sigma²`, or all.
    pub(crate) fn exact(first: &Products<Double>, sigma_bits: Option<usize>) -> Self {
        Self::Exact(ExactProducts::new(first.axes.len(), sigma_bits).into())
    }
}

impl RegressionPass {
    /// The first reading.
    pub(crate) fn new(predictors: usize, weighting: Weighting, intercept: bool) -> Self {
        let (coverage, double) = Default::default();
        Self {
            predictors,
            scaling: Scaling { weighting, centred: intercept },
            coverage,
            double,
            reread: None,
        }
    }

    pub(crate) fn rereading(self, sums: Reread) -> Self {
        Self { reread: Some(sums), ..self }
    }

    /// Takes in some rows, on this thread. `weights` is the weight column, if the model has one.
    ///
    /// # Errors
    /// If the columns differ in length or number, or a row is invalid. Rows count from the start of
    /// this piece.
    pub fn update<'a>(
        &mut self,
        predictors: impl IntoIterator<Item: Into<Column<'a>>>,
        y: impl Into<Column<'a>>,
        weights: Option<Column<'a>>,
    ) -> Result<()> {
        self.read(&Vec::from_iter(predictors.into_iter().map(Into::into)), y.into(), weights, false)
    }

    /// Takes in the rows that a clone of the same request has read.
    ///
    /// # Errors
    /// If `other` belongs to another request.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        let is_alike = (self.predictors, self.scaling) == (other.predictors, other.scaling);
        match (&mut self.reread, other.reread) {
            (None, None) if is_alike => self.double.merge(other.double, self.scaling),
            (Some(Reread::Residuals(ours)), Some(Reread::Residuals(theirs))) if is_alike => {
                ours.merge(&theirs)
            }
            (Some(Reread::Exact(ours)), Some(Reread::Exact(theirs)))
                if is_alike && ours.sigma_bits() == theirs.sigma_bits() =>
            {
                ours.merge(*theirs)
            }
            _ => return Err(Error::invalid("pass", "belongs to another request")),
        }
        self.coverage.merge(&other.coverage);
        Ok(())
    }

    pub(crate) fn double_products(self) -> Products<Double> {
        self.double.finish(self.scaling)
    }

    /// The sums of a later reading, if it found the rows that the `first` did.
    fn of_same_rows(self, first: &Coverage) -> Option<Reread> {
        let is_same =
            self.coverage.extent.matches(&first.extent) && self.coverage.ranges == first.ranges;
        self.reread.filter(|_| is_same)
    }

    pub(crate) fn residual_products(self, first: &Coverage) -> Result<Vec<Double>> {
        match self.of_same_rows(first) {
            Some(Reread::Residuals(found)) => found.sums.iter().map(Big::to_double).collect(),
            _ => None,
        }
        .ok_or(Error::DataChanged)
    }

    pub(crate) fn exact_products(self, first: &Coverage) -> Result<Products<Big>> {
        match (self.scaling, self.of_same_rows(first)) {
            (scaling, Some(Reread::Exact(found))) => Ok(found.finish(first, scaling)),
            _ => Err(Error::DataChanged),
        }
    }

    /// Takes in whole columns. `threaded` is for a pass that has no rows yet.
    pub(crate) fn read(
        &mut self,
        predictors: &[Column],
        y: Column,
        weights: Option<Column>,
        threaded: bool,
    ) -> Result<()> {
        Error::check_length("the list of predictors", self.predictors, predictors.len())?;
        let (response, length) = (Columns::new(y, y, weights, self.scaling.weighting)?, y.len());
        (predictors.iter())
            .try_for_each(|it| Error::check_length("a predictor", length, it.len()))?;
        let cost = InnerProducts::nanoseconds_per_row(self.predictors + 2, 0);
        let (cost, most) = match self.reread {
            Some(Reread::Exact(_)) => (30.0 * cost, EXACT_ROWS),
            Some(Reread::Residuals(_)) => ((self.predictors + 2) as f64, RESIDUAL_ROWS),
            None => (cost, 64 * TILE_ROWS),
        };
        let threads = if threaded { threads::worthwhile(cost * length as f64) } else { 1 };
        let block_rows =
            length.div_ceil(threads).min((BLOCK_TIME / cost) as usize).clamp(TILE_ROWS, most);
        let take = |pass: &mut Self, (own, scratch): &mut (_, Vec<_>), start: usize| {
            let rows = start..length.min(start + block_rows);
            scratch.resize(predictors.len(), Vec::new());
            let columns =
                predictors.iter().zip(scratch).map(|(it, scratch)| it.read(rows.clone(), scratch));
            pass.take(columns.collect(), &response.block(rows, own))
                .map_err(|error| error.offset_by(start))
        };
        let mut starts = (0..length).step_by(block_rows);
        if threads == 1 {
            let mut scratch = Default::default();
            return starts.try_for_each(|start| {
                if start > 0 { threads::checkpoint() } else { Ok(()) }?;
                take(self, &mut scratch, start)
            });
        }
        let blank = || (self.clone(), Default::default());
        let shares = threads::fold(threads, starts, blank, |(pass, scratch), start| {
            take(pass, scratch, start)
        })?;
        shares.into_iter().try_for_each(|(share, _)| self.merge(share))
    }

    /// Takes in a block of the predictors, and that of y and the weights.
    fn take<'a>(&mut self, mut columns: Vec<&'a [f64]>, response: &Block<'a>) -> Result<()> {
        let scanned = Coverage::of(&columns, response).ok();
        columns.push(response.y);
        if let Some(coverage) = scanned.filter(|coverage| coverage.extent.skipped == 0) {
            self.sum(&CleanBlock { columns: &columns, weights: response.weights }, coverage);
            return Ok(());
        }
        let mut y = response.y.to_vec();
        for column in &columns {
            y.iter_mut().zip(*column).for_each(|(y, x)| *y = if x.is_nan() { *x } else { *y });
        }
        let gapped = Block { x: &y, y: &y, ..*response };
        // A faulty row is kept, to be reported, unless it has a gap.
        let has_no_weight = |weight: &f64| {
            weight.is_nan() || *weight == 0.0 && gapped.weighting != Weighting::Sigma
        };
        let is_kept =
            |&row: &usize| !y[row].is_nan() && !gapped.weights.get(row).is_some_and(has_no_weight);
        let kept: Vec<usize> = (0..y.len()).filter(is_kept).collect();
        let pick = |column: &[f64]| Vec::from_iter(kept.iter().map(|&row| column[row]));
        let weights = if gapped.weights.is_empty() { Vec::new() } else { pick(gapped.weights) };
        let picked: Vec<Vec<f64>> = columns.iter().map(|column| pick(column)).collect();
        let columns: Vec<&[f64]> = picked.iter().map(Vec::as_slice).collect();
        let (last, predictors) = columns.split_last().expect("y is among them");
        let mut coverage =
            Coverage::of(predictors, &Block { x: last, y: last, weights: &weights, ..gapped })
                .map_err(|error| {
                    let left_out = error.row().map_or(0, |row| kept[row] - row);
                    error.offset_by(left_out)
                })?;
        coverage.extent.skipped = (y.len() - kept.len()) as u64;
        self.sum(&CleanBlock { columns: &columns, weights: &weights }, coverage);
        Ok(())
    }

    fn sum(&mut self, rows: &CleanBlock, coverage: Coverage) {
        self.coverage.merge(&coverage);
        match &mut self.reread {
            _ if coverage.extent.rows == 0 => {}
            Some(Reread::Exact(sums)) => sums.update(rows, self.scaling.weighting),
            Some(Reread::Residuals(sums)) => sums.update(rows, self.scaling.weighting),
            None => self.double.update(rows, coverage, self.scaling),
        }
    }
}

impl Coverage {
    /// Scans a block. If a row is skipped, only that fact can be relied on.
    fn of(predictors: &[&[f64]], response: &Block) -> Result<Self> {
        let named = |name| {
            move |error| match error {
                Error::Infinite { name: "x", row } => Error::Infinite { name, row },
                other => other,
            }
        };
        let mut extent = Extent::of(response).map_err(named("y"))?;
        let mut ranges = Vec::with_capacity(predictors.len());
        for &x in predictors {
            let block = Block { x, y: x, weights: &[], weighting: Weighting::Equal };
            let own = Extent::of(&block).map_err(named("a predictor"))?;
            extent.skipped += own.skipped;
            ranges.extend((own.rows > 0).then_some(own.x));
        }
        Ok(Self { extent, ranges })
    }
}
