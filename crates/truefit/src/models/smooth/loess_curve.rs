//! One pass of loess: the fit at every row, by the cheapest means that is good enough.
//!
//! A row is NaN until some step has filled it. [`running`] sums give each row its own fit, unless they
//! cancel. Interpolation makes fits on a grid of rows, and joins them by cubics wherever each fit is
//! predicted by its neighbours, which are twice as far apart as those of any row between them. A fit is
//! smooth in x and in the radius, but the radius is not smooth in x. So its effect is taken out of the
//! fits, to first order, and put back in each row.

use super::order::all_finite;
use super::running;
use super::tricube::{Anchor, Neighbourhoods, Survivors};
use crate::error::Result;
use crate::numeric::simd::vectorised;
use crate::numeric::threads;

/// The steps of the first grid in one neighbourhood, and those of each later grid in one step.
const FIRST_STEPS: usize = 16;
const REFINEMENT: usize = 4;
/// The fits that are looked at to settle one step.
const STENCIL: usize = 6;
/// The fewest steps that may span a radius. On even x there are 8 in the first grid.
const SHORT: f64 = 5.0;

/// The errors that interpolation may make.
#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    /// In place of running sums, if at all.
    pub(super) first: Option<f64>,
    /// Where running sums cancel, and each row would need a pass over its neighbours.
    pub(super) last: Option<f64>,
}

/// Writes the curve at every row, and returns whether any of it was interpolated.
pub(super) fn curve(local: &Neighbourhoods, tolerance: Tolerance, out: &mut [f64]) -> Result<bool> {
    let neighbours = local.windows.neighbours;
    out.fill(f64::NAN);
    let mut stride = neighbours / FIRST_STEPS;
    let is_done = |out: &[f64]| vectorised!(_simd => all_finite(out));
    let mut interpolated = false;
    if let Some(tolerance) = tolerance.first {
        interpolated = interpolate(local, stride, tolerance, out)?;
    }
    for_each_gap(neighbours.max(512), 20.0, out, |first, gap| {
        running::fit_rows(local, first, gap)
    })?;
    if is_done(out) {
        return Ok(interpolated);
    }
    let survivors = Survivors::of(local);
    let local = &Neighbourhoods { survivors: Some(&survivors), ..*local };
    while let Some(tolerance) = tolerance.last.filter(|_| stride > STENCIL) {
        interpolated |= interpolate(local, stride, tolerance, out)?;
        stride /= REFINEMENT;
    }
    for_each_gap(256, local.nanoseconds_per_fit(), out, |first, gap| {
        let x = &local.x[first..];
        for k in 0..gap.len() {
            threads::checkpoint()?;
            gap[k] =
                if k > 0 && x[k] == x[k - 1] { gap[k - 1] } else { local.fit(first + k)?.value };
        }
        Ok(())
    })?;
    Ok(interpolated)
}

/// Gives `fill` each run of unfilled rows and its first row, in tasks of up to `task` rows.
fn for_each_gap(
    task: usize,
    nanoseconds_per_row: f64,
    out: &mut [f64],
    fill: impl Fn(usize, &mut [f64]) -> Result<()> + Sync,
) -> Result<()> {
    let task = task.next_multiple_of(8);
    let threads = threads::worthwhile(nanoseconds_per_row * unfilled(out) as f64);
    threads::for_each(threads, out.chunks_mut(task).enumerate(), |(index, out)| {
        let mut first = index * task;
        match unfilled(out) {
            0 => return Ok(()),
            rows if rows == out.len() => return fill(first, out),
            _ => {}
        }
        for run in out.chunk_by_mut(|a, b| a.is_finite() == b.is_finite()) {
            if !run[0].is_finite() {
                fill(first, run)?;
            }
            first += run.len();
        }
        Ok(())
    })
}

fn unfilled(out: &[f64]) -> usize {
    vectorised!(_simd => out.iter().filter(|value| !value.is_finite()).count())
}

/// Fills what it can from fits about `stride` rows apart, and returns whether that was anything.
fn interpolate(
    local: &Neighbourhoods,
    stride: usize,
    tolerance: f64,
    out: &mut [f64],
) -> Result<bool> {
    let last = out.len() - 1;
    let steps = last / stride;
    let row = |node: usize| node * stride + node * (last % stride) / steps;
    let stencil = |step: usize| step.saturating_sub(STENCIL / 2 - 1).min(steps + 1 - STENCIL);
    let wanted: Vec<usize> =
        (0..steps).filter(|&step| unfilled(&out[row(step)..=row(step + 1)]) > STENCIL).collect();
    let mut nodes: Vec<usize> = Vec::new();
    for &step in &wanted {
        let next = nodes.last().map_or(0, |node| node + 1);
        nodes.extend(stencil(step).max(next)..stencil(step) + STENCIL);
    }

    let mut anchors = vec![Anchor::default(); nodes.len()];
    let cost = local.nanoseconds_per_fit();
    let task = (2e4 / cost) as usize + 1;
    let tasks = anchors.chunks_mut(task).zip(nodes.chunks(task));
    threads::for_each(
        threads::worthwhile(cost * nodes.len() as f64),
        tasks,
        |(anchors, nodes)| {
            for (anchor, &node) in anchors.iter_mut().zip(nodes) {
                *anchor = local.fit(row(node))?;
            }
            Ok(())
        },
    )?;

    let mut filled = false;
    for step in wanted {
        let first = stencil(step);
        let anchors = &anchors[nodes.partition_point(|&node| node < first)..][..STENCIL];
        let node = |k: usize| {
            let (row, Anchor { value, drift }) = (row(first + k), anchors[k]);
            Node { x: local.x[row], radius: local.windows.radii[row], value, drift }
        };
        let nodes: [Node; STENCIL] = std::array::from_fn(node);
        let rows = row(step)..=row(step + 1);
        let (x, radii) = (&local.x[rows.clone()], &local.windows.radii[rows.clone()]);
        filled |= join(&nodes, step - first, tolerance, [x, radii], &mut out[rows]);
    }
    Ok(filled)
}

/// Fills the rows from node `left` to the next, and returns true, if that is within `tolerance`.
fn join(
    nodes: &[Node; STENCIL],
    left: usize,
    tolerance: f64,
    [x, radii]: [&[f64]; 2],
    out: &mut [f64],
) -> bool {
    let drift = nodes[left].drift.midpoint(nodes[left + 1].drift);
    let smooth_part = |node: &Node| node.value - drift * (node.radius - nodes[left].radius);
    let is_short =
        |pair: &[Node]| SHORT * (pair[1].x - pair[0].x) < pair[0].radius.min(pair[1].radius);
    // On even x, the cubic through the outer four of five misses the middle by 1/64 of the last term.
    let is_cubic = |five| Newton::<5>::new(five, smooth_part).terms[4].abs() <= 64.0 * tolerance;
    let is_regular = nodes.iter().all(|node| node.drift.is_finite());
    if !(is_regular && nodes.windows(2).all(is_short) && nodes.windows(5).all(is_cubic)) {
        return false;
    }
    // The roughness of the radius is what a change in the drift, along x or with the radius, acts on.
    let along = nodes.iter().map(|node| (node.drift - drift).abs()).fold(0.0, f64::max);
    let with_radius = 2.0 * (drift.abs() + along) / nodes[left].radius;
    let roughest = (tolerance / along).min((tolerance / with_radius).sqrt());
    let nearest = &nodes[left.saturating_sub(1).min(STENCIL - 4)..];
    let radius = Newton::<4>::new(nearest, |node| node.radius);
    let (cubic, base) = (Newton::<4>::new(nearest, smooth_part), nodes[left].radius);
    vectorised!(_simd => {
        // Copies, which the compiler knows that `out` does not overwrite.
        let (radius, cubic, [drift, base, roughest]) = (radius, cubic, [drift, base, roughest]);
        let mut strays = 0u64;
        for (&x, actual) in x.iter().zip(radii) {
            strays += 1 - u64::from((radius.eval(x) - actual).abs() < roughest);
        }
        if strays == 0 {
            for ((out, &x), radius) in out.iter_mut().zip(x).zip(radii) {
                let value = cubic.eval(x) + drift * (radius - base);
                *out = std::hint::select_unpredictable(out.abs() < f64::INFINITY, *out, value);
            }
        }
        strays == 0
    })
}

/// A row of the grid, with its [`Anchor`].
struct Node {
    x: f64,
    radius: f64,
    value: f64,
    drift: f64,
}

/// The polynomial through `N` nodes in Newton's form. It is not finite if two share an x.
#[derive(Clone, Copy)]
struct Newton<const N: usize> {
    x: [f64; N],
    /// The reciprocal of their span, which is the unit of the `terms`.
    scale: f64,
    terms: [f64; N],
}

impl<const N: usize> Newton<N> {
    fn new(nodes: &[Node], value: impl Fn(&Node) -> f64) -> Self {
        let x: [f64; N] = std::array::from_fn(|k| nodes[k].x);
        let scale = 1.0 / (x[N - 1] - x[0]);
        let mut terms: [f64; N] = std::array::from_fn(|k| value(&nodes[k]));
        for order in 1..N {
            for k in (order..N).rev() {
                terms[k] = (terms[k] - terms[k - 1]) / ((x[k] - x[k - order]) * scale);
            }
        }
        Self { x, scale, terms }
    }

    #[inline(always)]
    fn eval(&self, x: f64) -> f64 {
        let mut sum = self.terms[N - 1];
        for k in (0..N - 1).rev() {
            sum = sum * ((x - self.x[k]) * self.scale) + self.terms[k];
        }
        sum
    }
}
