//! Readings that are rounded more coarsely than they scatter.
//!
//! Most of them then have one value, or lie exactly on one line. The median residual collapses, and
//! every reading one step away would be an outlier, although those carry all that is known of the
//! trend. The numbers alone cannot always tell such a step from a wild value that repeats. It is
//! taken for one if it repeats, the readings lie on its grid, and it is small or too common to be
//! wild. Those limits are empirical.

use foldhash::{HashSet, HashSetExt};

use super::rows::Rows;
use super::{Converged, SAMPLE_ROWS};

/// The share of a step by which a reading may miss the grid, as one that was printed short does.
const SLACK: f64 = 0.03;

/// The step of the readings as a weighted distance, if the scale of the `settled` fit is below it.
pub(super) fn step(rows: &Rows, sample: &Rows, settled: &Converged) -> Option<f64> {
    let curve = settled.fit.solved().curve();
    let mut kept = sample.points(&curve);
    kept.retain(|[_, residual, root]| settled.loss.root_weight(residual.abs() * root) > 0.0);
    let wild = settled.outliers();
    let outliers = rows.select(&wild[..wild.len().min(SAMPLE_ROWS[0])]).points(&curve);
    let reach = settled.fit.y_range[1].max(-settled.fit.y_range[0]);

    let weighted = |step: f64| {
        let all = kept.iter().chain(&outliers);
        let near = Vec::from_iter(all.filter(|[_, residual, _]| residual.abs() <= 1.5 * step));
        let is_aside =
            |[_, residual, _]: &&[f64; 3]| (0.5 * step..=1.5 * step).contains(&residual.abs());
        let roots = Vec::from_iter(near.iter().copied().filter(is_aside).map(|[.., root]| *root));
        let weighted = step * roots.iter().copied().fold(0.0, f64::max);
        if roots.len() < 2 || settled.loss.scale >= weighted {
            return None;
        }
        let off_grid = |value: f64| (value / step - (value / step).round()).abs();
        let first = near[0][0];
        let on_grid = near.iter().filter(|[y, ..]| off_grid(y - first) <= SLACK).count();
        let is_round = off_grid(first) <= 1e-4 * (first / step).abs();
        let is_small =
            step <= reach / 100.0 || is_round && step <= (reach / 10.0).max(1.0) * (1.0 + SLACK);
        let share = |points: &[[f64; 3]], of: usize| {
            points.iter().filter(is_aside).count() as f64 / of.max(1) as f64
        };
        let is_common = || {
            let wild = wild.len() as f64 / rows.usable() as f64;
            share(&kept, sample.len()) + wild * share(&outliers, outliers.len()) > 0.25
        };
        (20 * on_grid >= 19 * near.len() && (is_small || is_common())).then_some(weighted)
    };
    // The step shows in y itself, or on a steep line only in the residuals.
    let gap =
        |at: usize| least_gap(kept.iter().chain(&outliers).map(|point| point[at]), 1e-12 * reach);
    [0, 1].into_iter().map(gap).filter(|step| step.is_finite()).find_map(weighted)
}

/// The least gap between values that each occur twice, give or take `noise`.
fn least_gap(values: impl Iterator<Item = f64>, noise: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    // Most data has no repeats, which a hash shows sooner than a sort. Values that differ by
    // rounding alone all but surely share a cell, since no round number is on an edge.
    let (mut cells, per_cell) = (HashSet::with_capacity(values.len()), 1.0 / (64.0 * noise));
    cells.extend(values.iter().map(|value| (value * per_cell + 0.37) as i64));
    if cells.len() == values.len() {
        return f64::INFINITY;
    }
    values.sort_unstable_by(f64::total_cmp);
    let runs = values.chunk_by(|a, b| b - a <= noise);
    let repeated = Vec::from_iter(runs.filter(|run| run.len() > 1).map(|run| run[0]));
    repeated.array_windows().map(|[a, b]| b - a).fold(f64::INFINITY, f64::min)
}
