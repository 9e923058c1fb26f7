//! The rows of a robust fit, and what each round does with all of them.

use std::borrow::Cow;

use super::loss::Bracket;
use crate::curve::Centred;
use crate::data::{Block, Column, Weighting};
use crate::error::Result;
use crate::fit::{Fit, Fitter, Specification};
use crate::numeric::simd::fused;
use crate::numeric::threads;

/// Rows that a thread takes at a time.
const TASK_ROWS: usize = 8192;

/// Rows in memory, of which some may be missing.
pub(super) struct Rows<'a> {
    x: Cow<'a, [f64]>,
    y: Cow<'a, [f64]>,
    /// The root of each row's own weight, or NaN for none. Empty if the weights are equal.
    roots: Vec<f64>,
    usable: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(block: &Block<'a>) -> Self {
        let root = |value: f64| {
            if value == 0.0 { f64::NAN } else { block.weighting.root(value) }
        };
        let pairs = block.x.iter().zip(block.y);
        let usable = match block.weights {
            [] => pairs.filter(|(x, y)| !(x.is_nan() | y.is_nan())).count(),
            _ => (0..block.x.len()).filter(|&row| block.row(row).is_some()).count(),
        };
        Self {
            x: block.x.into(),
            y: block.y.into(),
            roots: block.weights.iter().copied().map(root).collect(),
            usable,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.x.len()
    }

    /// The number of rows that are not missing.
    pub(super) fn usable(&self) -> usize {
        self.usable
    }

    fn root(&self, row: usize) -> f64 {
        self.roots.get(row).copied().unwrap_or(1.0)
    }

    pub(super) fn x(&self) -> &[f64] {
        &self.x
    }

    /// The root of each row's weight, times `scale`. It is NaN if the row is missing.
    pub(super) fn roots(&self, scale: f64) -> Vec<f64> {
        let unless_missing = |(x, y): (&f64, &f64)| scale + (x * 0.0 + y * 0.0);
        let mut roots = Vec::from_iter(self.x.iter().zip(&*self.y).map(unless_missing));
        roots.iter_mut().zip(&self.roots).for_each(|(root, own)| *root *= own);
        roots
    }

    /// Each y less one of the `model`'s curves, which is near the median y of the `sample`.
    pub(super) fn less_offset(&self, model: &Fitter, sample: &Rows) -> Result<Vec<f64>> {
        let mut y = sample.y.to_vec();
        let level = *y.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1;
        let Specification { powers, through, .. } = &model.specification;
        if through.is_empty() {
            let level = if powers.as_ref().is_none_or(|it| it.contains(&0)) { level } else { 0.0 };
            return Ok(self.y.iter().map(|y| y - level).collect());
        }
        y.fill(level);
        let (fit, mut less) = (sample.weighted(model).fit(&sample.x, &y)?, vec![0.0; self.len()]);
        fit.solved().curve().residuals_into(&self.x, Some(&self.y), &mut less);
        Ok(less)
    }

    pub(super) fn sample(&self, size: usize) -> Rows<'static> {
        self.select(&self.draw(size))
    }

    /// At most `size` usable rows, one from each stretch of the data, in order of x.
    pub(super) fn draw(&self, size: usize) -> Vec<usize> {
        let is_usable = |&row: &usize| {
            !(self.x[row].is_nan() || self.y[row].is_nan() || self.root(row).is_nan())
        };
        let size = size.min(self.usable);
        // Drawing within each stretch keeps a period in the data from matching the sample's.
        let mut random = fastrand::Rng::with_seed(0);
        let mut chosen: Vec<usize> = match size < self.usable {
            true => (0..size)
                .map(|k| random.usize(k * self.usable / size..(k + 1) * self.usable / size))
                .collect(),
            false => (0..size).collect(),
        };
        if self.usable < self.len() {
            let usable: Vec<usize> = (0..self.len()).filter(is_usable).collect();
            chosen.iter_mut().for_each(|rank| *rank = usable[*rank]);
        }
        chosen.sort_unstable_by(|&a, &b| {
            self.x[a].total_cmp(&self.x[b]).then(self.y[a].total_cmp(&self.y[b]))
        });
        chosen
    }

    /// The given rows, which must be usable.
    pub(super) fn select(&self, chosen: &[usize]) -> Rows<'static> {
        let pick = |column: &[f64]| {
            Vec::from_iter(chosen.iter().take(column.len()).map(|&row| column[row]))
        };
        Rows {
            x: pick(&self.x).into(),
            y: pick(&self.y).into(),
            roots: pick(&self.roots),
            usable: chosen.len(),
        }
    }

    /// `model` with the rows' own weights.
    fn weighted<'m>(&'m self, model: &Fitter<'m>) -> Fitter<'m> {
        match self.roots.is_empty() {
            true => model.weighted(Weighting::Equal, None),
            false => model.weighted(Weighting::Root, Some((&self.roots).into())),
        }
    }

    /// The ordinary fit.
    pub(super) fn fit(&self, model: &Fitter) -> Result<Fit> {
        self.weighted(model).fit(&self.x, &self.y)
    }

    /// The fit in which each row's residual is also multiplied by `factor` of its distance.
    pub(super) fn fit_discounted(
        &self,
        model: &Fitter,
        distances: &[f64],
        factor: impl Fn(f64) -> f64 + Sync,
    ) -> Result<Fit> {
        let read = |start: usize, out: &mut [f64]| {
            fused!(
                out.iter_mut()
                    .zip(&distances[start..])
                    .for_each(|(out, &distance)| *out = factor(distance))
            );
            out.iter_mut().zip(self.roots.iter().skip(start)).for_each(|(out, root)| *out *= root);
        };
        model
            .weighted(Weighting::Root, Some(Column::from_reader(self.len(), &read)))
            .fit(&self.x, &self.y)
    }

    /// The curve at each row, in the units of the weighted residuals.
    pub(super) fn weighted_values(&self, fit: &Fit) -> Vec<f64> {
        let mut values = vec![0.0; self.len()];
        fit.solved().curve().residuals_into(&self.x, None, &mut values);
        values.iter_mut().zip(&self.roots).for_each(|(value, root)| *value *= root);
        values
    }

    /// The y, the residual and the root of the weight of each row.
    pub(super) fn points(&self, curve: &Centred) -> Vec<[f64; 3]> {
        let mut residuals = vec![0.0; self.len()];
        curve.residuals_into(&self.x, Some(&self.y), &mut residuals);
        (0..self.len()).map(|row| [self.y[row], residuals[row], self.root(row)]).collect()
    }

    /// Writes the magnitude of each weighted residual from the row `start` on, or NaN.
    fn distances(&self, curve: &Centred, start: usize, out: &mut [f64]) {
        let rows = start..start + out.len();
        curve.residuals_into(&self.x[rows.clone()], Some(&self.y[rows]), out);
        out.iter_mut()
            .zip(self.roots.iter().skip(start))
            .for_each(|(residual, root)| *residual *= root);
        out.iter_mut().for_each(|residual| *residual = residual.abs());
    }

    /// Writes all the [distances](Self::distances), and brackets a `guess` at their median, if given one.
    pub(super) fn measure(
        &self,
        fit: &Fit,
        out: &mut [f64],
        guess: Option<f64>,
    ) -> Result<Bracket> {
        let curve = fit.solved().curve();
        let shares = threads::fold(
            threads::worthwhile(2.0 * self.len() as f64),
            out.chunks_mut(TASK_ROWS).enumerate(),
            Bracket::default,
            |bracket, (task, out)| {
                self.distances(&curve, task * TASK_ROWS, out);
                guess.inspect(|&guess| bracket.take(out, guess));
                Ok(())
            },
        )?;
        Ok(shares.into_iter().reduce(Bracket::merge).unwrap_or_default())
    }
}
