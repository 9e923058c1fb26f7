//! Readings that are rounded more coarsely than they scatter.
//!
//! Most of them then have one value, or lie exactly on one line. The median residual collapses, and
//! every reading one step away would be an outlier, although those carry all that is known of the
//! trend. The numbers alone cannot always tell such a step from a wild value that repeats. It is
//! taken for one if it repeats, the readings lie on its grid, and it is small or too common to be
//! wild. Those limits are empirical.

use super::rows::Rows;
use super::{SAMPLE_ROWS, Settled};

/// The share of a step by which a reading may miss the grid, as one that was printed short does.
const SLACK: f64 = 0.03;

/// The step of the readings as a weighted distance, if the scale of the `settled` fit is below it.
pub(super) fn step(rows: &Rows, sample: &Rows, settled: &Settled) -> Option<f64> {
    let outliers = Vec::from_iter(settled.outliers().take(SAMPLE_ROWS[0]));
    let outliers = rows.select(if sample.len() < rows.usable() { &outliers } else { &[] });
    let curve = settled.fit.solved().curve();
    let points = [sample, &outliers].map(|rows| rows.points(&curve)).concat();
    let reach = settled.fit.y_range[1].max(-settled.fit.y_range[0]);
    let gaps = [0, 1].map(|at| least_gap(points.iter().map(|point| point[at]), 1e-12 * reach));
    let step = gaps[0].min(gaps[1]);

    let near =
        Vec::from_iter(points.iter().filter(|[_, residual, _]| residual.abs() <= 1.5 * step));
    let is_aside = |[_, residual, _]: &&[f64; 3]| residual.abs() > 0.5 * step;
    let (aside, root) = (near.iter().copied().filter(is_aside))
        .fold((0, 0.0), |(count, most), [.., root]| (count + 1, root.max(most)));
    if aside < 2 || settled.loss.scale >= step * root {
        return None;
    }
    let is_multiple = |value: f64| (value / step - (value / step).round()).abs() <= SLACK;
    let first = near[0][0];
    let on_grid = near.iter().filter(|[y, ..]| is_multiple(y - first)).count();
    let is_small = step <= reach / 100.0
        || is_multiple(first) && step <= (reach / 10.0).max(1.0) * (1.0 + SLACK);
    let is_common = 4 * points[..sample.len()].iter().filter(is_aside).count() > sample.len()
        && 4 * aside > sample.len();
    (20 * on_grid >= 19 * near.len() && (is_small || is_common)).then_some(step * root)
}

/// The least gap between values that each occur twice, give or take `noise`.
fn least_gap(values: impl Iterator<Item = f64>, noise: f64) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    let runs = values.chunk_by(|a, b| b - a <= noise);
    let repeated = Vec::from_iter(runs.filter(|run| run.len() > 1).map(|run| run[0]));
    repeated.array_windows().map(|[a, b]| b - a).fold(f64::INFINITY, f64::min)
}
