//! Fitting the series of an array, a panel of neighbours at a time.
//!
//! A series that runs across an array's rows has each element in another cache line. So a few
//! hundred neighbours are copied together into a panel that stays in cache, and fitted from there.

use std::ops::Range;

use super::batch::{Batch, WIDTH};
use super::job::Job;
use super::table::{Part, Table};
use super::worker::{Panel, Worker};
use crate::certify::Projection;
use crate::data::{Block, Column, Layout};
use crate::error::{Error, Result};
use crate::numeric::simd::{prefetch, vectorised};
use crate::numeric::threads;

/// The elements in a panel of short series: 256 KiB, which is in the second cache of most CPUs.
const PANEL_SIZE: usize = 1 << 15;

/// The elements in the largest panel.
const LARGEST_PANEL: usize = 1 << 20;

/// Series too long to fill a batch within that are fitted alone.
const LONGEST: usize = LARGEST_PANEL / WIDTH;

/// What a fit alone costs beside its rows, in rows. This and the other costs were measured.
const OVERHEAD: usize = 800;

/// From this length a series that is contiguous in memory fills the lanes best with its own rows.
const LONG: usize = 2048;

/// How many rows before it is copied a row is asked for.
const ROWS_AHEAD: usize = 4;

/// Within a task a thread knows its next panel, and can ask for it early.
const MOST_PANELS_IN_A_TASK: usize = 16;

/// What one thread works with: a panel for each input, and room to read a column into.
type Desk<'j> = (Worker<'j>, [Panel; 3], Vec<f64>);

/// x, y or the weight column.
#[derive(Clone, Copy)]
struct Input<'a> {
    column: Column<'a>,
    shared: bool,
}

struct Stack<'a> {
    layout: Layout,
    /// x, y and, unless they are equal, the weights.
    inputs: Vec<Input<'a>>,
}

pub(super) fn fit(
    job: &Job,
    [x, y]: [Column; 2],
    weights: Option<Column>,
    layout: Layout,
) -> Result<Table> {
    let Job { figures, weighting, .. } = *job;
    Error::check_length("y", layout.size(), y.len())?;
    let input = |name, column| {
        let shared = layout.shares(name, &column)?;
        Ok::<_, Error>(Input { column, shared })
    };
    let y = Input { column: y, shared: false };
    let mut inputs = vec![input("x", x)?, y];
    inputs.extend(weights.map(|column| input(weighting.name(), column)).transpose()?);
    let array = Stack { layout, inputs };
    let mut table = Table::new(figures, layout.series())?;
    let cost = (layout.length + 50) as f64 * 0.25 * figures.terms as f64 * job.slowness();
    let threads = threads::worthwhile(cost * layout.series() as f64);
    let projection = array.projection(job)?;
    let worker = || Worker::sharing(job, projection.as_ref());
    let workers = if projection.is_none() && array.is_quicker_alone() {
        array.fit_each(&mut table, threads, worker)?
    } else {
        array.fit_panels(&mut table, threads, worker)?
    };
    table.note(workers.into_iter().map(|worker| worker.exceptions));
    Ok(table)
}

impl Stack<'_> {
    /// What the series can share, if only y varies and they are enough to pay for it.
    fn projection(&self, job: &Job) -> Result<Option<Projection>> {
        let (length, terms, series) =
            (self.layout.length.min(LONGEST + 1), job.figures.terms, self.layout.series());
        let only_y_varies = self.inputs.iter().filter(|input| !input.shared).count() == 1;
        // In ns: finding the projection, and what each series then saves on a fit alone.
        let preparing = 8000 + 4 * terms.pow(3) + length * (60 + terms * terms);
        let saving = 2000 + 3 * terms.pow(3) + length * (1 + terms / 3);
        let saved = series.saturating_mul(saving);
        // One thread finds the projection, and all of them share the series.
        let is_gainless = self.is_long_and_contiguous() && terms <= 6
            || saved / threads::worthwhile(saved as f64) < preparing;
        if !only_y_varies || !job.is_plain() || length > LONGEST || is_gainless {
            return Ok(None);
        }
        let [mut x, mut weights] = Default::default();
        let block = Block {
            x: self.inputs[0].column.read(0..length, &mut x),
            y: &vec![0.0; length],
            weights: self.inputs.get(2).map_or(&[], |it| it.column.read(0..length, &mut weights)),
            weighting: job.weighting,
        };
        Projection::new(&block, terms - 1, series)
    }

    fn is_long_and_contiguous(&self) -> bool {
        self.layout.length >= LONG && self.layout.inner < WIDTH / 2
    }

    /// Whether series that share nothing are too few or too long for panels to pay.
    fn is_quicker_alone(&self) -> bool {
        let (length, series) = (self.layout.length, self.layout.series());
        series < 3
            || length > LONGEST
            || self.is_long_and_contiguous()
            || series.saturating_mul(length + OVERHEAD) < WIDTH * length
    }

    fn fit_panels<'j>(
        &self,
        table: &mut Table,
        threads: usize,
        worker: impl Fn() -> Worker<'j> + Sync,
    ) -> Result<Vec<Worker<'j>>> {
        let Layout { length, inner, .. } = self.layout;
        let series = self.layout.series();
        let widest = (PANEL_SIZE / length.max(64)).max((LARGEST_PANEL / length.max(1)).min(32));
        let width = widest.min(series.div_ceil(threads)).next_multiple_of(WIDTH);
        // A panel is whole slabs of the outer axis, or lies within one.
        let stretch = if inner > width { inner } else { series };
        let task = width * (series / (8 * threads * width)).clamp(1, MOST_PANELS_IN_A_TASK);
        let ranges = (0..series).step_by(stretch).flat_map(|start| {
            let end = start + stretch;
            (start..end).step_by(task).map(move |first| first..end.min(first + task))
        });
        let start = || {
            let mut panels = <[Panel; 3]>::default();
            self.spread_shared(&mut panels);
            (worker(), panels, Vec::new())
        };
        let step = |state: &mut Desk, mut part: Part| {
            let series = part.series.clone();
            series.clone().step_by(width).try_for_each(|first| {
                self.fit_panel(
                    first..series.end.min(first + width),
                    inner > width,
                    state,
                    &mut part,
                )
            })
        };
        let states = threads::fold(threads, table.parts(ranges), start, step)?;
        Ok(states.into_iter().map(|(worker, ..)| worker).collect())
    }

    /// Fits some `series` of `part`, which lie in one slab if `in_one_slab`.
    fn fit_panel(
        &self,
        series: Range<usize>,
        in_one_slab: bool,
        (worker, panels, scratch): &mut Desk,
        part: &mut Part,
    ) -> Result<()> {
        let (length, count) = (self.layout.length, series.len());
        // An odd pitch keeps the batches of a panel out of each other's cache sets.
        let (pitch, batches) = (length | 1, count.div_ceil(WIDTH));
        let mut columns = [(&[][..], 0); 3];
        for ((input, panel), column) in self.inputs.iter().zip(panels).zip(&mut columns) {
            *column = if input.shared {
                (&*panel.rows(length), 0)
            } else {
                let (rows, series) = (panel.rows(batches * pitch), series.clone());
                if in_one_slab {
                    vectorised!(_simd => self.copy_rows(&input.column, series, rows, pitch, scratch));
                } else {
                    self.copy_slabs(&input.column, series, rows, pitch, scratch);
                }
                (&*rows, pitch)
            };
        }
        let offset = series.start - part.series.start;
        for (index, first) in (0..count).step_by(WIDTH).enumerate() {
            if series.end < part.series.end {
                // The next panel comes in from memory while this one is fitted, a share with each batch.
                let next = self.layout.start(series.end);
                let run = if in_one_slab { batches } else { length * batches };
                self.prefetch_lines(next, run, index * length..(index + 1) * length);
            }
            let [x, y, weights] =
                columns.map(|(rows, pitch)| &rows[index * pitch..][..length.min(rows.len())]);
            let places: [usize; WIDTH] = std::array::from_fn(|lane| offset + first + lane);
            worker.fit_batch(Batch { x, y, weights }, &places[..WIDTH.min(count - first)], part)?;
        }
        Ok(())
    }

    /// Asks for some cache `lines` of a panel that begins at `start` and has a `run` of them in each row.
    fn prefetch_lines(&self, start: usize, run: usize, lines: Range<usize>) {
        let own = self.inputs.iter().filter(|input| !input.shared);
        for values in own.filter_map(|input| input.column.as_slice()) {
            let (mut row, mut line) = (lines.start / run.max(1), lines.start % run.max(1));
            for _ in lines.clone() {
                prefetch(values, start + row * self.layout.inner + line * WIDTH);
                (row, line) = if line + 1 == run { (row + 1, 0) } else { (row, line + 1) };
            }
        }
    }

    /// Puts each shared column in every lane of its panel.
    fn spread_shared(&self, panels: &mut [Panel; 3]) {
        let (length, mut scratch) = (self.layout.length, Vec::new());
        for (input, panel) in self.inputs.iter().zip(panels).filter(|(input, _)| input.shared) {
            let values = input.column.read(0..length, &mut scratch);
            panel
                .rows(length)
                .iter_mut()
                .zip(values)
                .for_each(|(row, &value)| *row = [value; WIDTH]);
        }
    }

    /// Fills a panel with series that lie side by side within one slab.
    #[inline(always)]
    fn copy_rows(
        &self,
        column: &Column,
        series: Range<usize>,
        panel: &mut [[f64; WIDTH]],
        pitch: usize,
        scratch: &mut Vec<f64>,
    ) {
        let first = self.layout.start(series.start);
        for row in 0..self.layout.length {
            let start = first + row * self.layout.inner;
            // The CPU cannot foresee the jump from one row to the next.
            if let Some(values) = column.as_slice() {
                for lane in (0..series.len()).step_by(WIDTH) {
                    prefetch(values, start + ROWS_AHEAD * self.layout.inner + lane);
                }
            }
            let (whole, rest) = column.read(start..start + series.len(), scratch).as_chunks();
            for (batch, lanes) in whole.iter().enumerate() {
                panel[batch * pitch + row] = *lanes;
            }
            // Spare lanes repeat a series, so that they take no slower path than it does.
            if let Some(last) = rest.last() {
                panel[whole.len() * pitch + row] =
                    std::array::from_fn(|lane| *rest.get(lane).unwrap_or(last));
            }
        }
    }

    /// Fills a panel with series from several slabs.
    fn copy_slabs(
        &self,
        column: &Column,
        series: Range<usize>,
        panel: &mut [[f64; WIDTH]],
        pitch: usize,
        scratch: &mut Vec<f64>,
    ) {
        let Layout { length, inner, .. } = self.layout;
        let [begin, end] = [series.start / inner, series.end.div_ceil(inner)];
        let slabs = column.read(begin * length * inner..end * length * inner, scratch);
        let (mut slab, mut within) = (0, series.start % inner);
        let mut starts = [0; WIDTH];
        for (batch, first) in panel.chunks_mut(pitch).zip(series.clone().step_by(WIDTH)) {
            for (lane, start) in starts.iter_mut().enumerate() {
                *start = slab * length * inner + within;
                if first + lane + 1 < series.end {
                    within += 1;
                    if within == inner {
                        (slab, within) = (slab + 1, 0);
                    }
                }
            }
            for (row, lanes) in batch[..length].iter_mut().enumerate() {
                *lanes = starts.map(|start| slabs[start + row * inner]);
            }
        }
    }

    fn fit_each<'j>(
        &self,
        table: &mut Table,
        threads: usize,
        worker: impl Fn() -> Worker<'j> + Sync,
    ) -> Result<Vec<Worker<'j>>> {
        let Layout { length, inner, .. } = self.layout;
        // With too few series to go round, the threads share each one's rows instead.
        let threaded = table.len() < 4 * threads && length >= 1 << 17;
        let ranges = (0..table.len()).map(|series| series..series + 1);
        let threads = if threaded { 1 } else { threads };
        threads::fold(threads, table.parts(ranges), worker, |worker, mut part| {
            let start = self.layout.start(part.series.start);
            let inputs = [0, 1, self.inputs.len() - 1].map(|index| self.inputs[index]);
            let readers = inputs.map(|input| {
                move |row: usize, out: &mut [f64]| {
                    read_strided(&input.column, start + row * inner, inner, out);
                }
            });
            let columns = [0, 1, 2].map(|index| match inputs[index] {
                Input { column, shared: true } => column,
                Input { column, .. } => match column.as_slice() {
                    Some(values) if inner == 1 => values[start..][..length].into(),
                    _ => Column::from_reader(length, &readers[index]),
                },
            });
            worker.fit_alone(columns, threaded, 0, &mut part)
        })
    }
}

/// Copies out every `stride`th value from `start` on.
fn read_strided(column: &Column, start: usize, stride: usize, out: &mut [f64]) {
    let (piece, mut scratch) = ((2048 / stride).max(1), Vec::new());
    for (index, out) in out.chunks_mut(piece).enumerate() {
        let first = start + index * piece * stride;
        let values = column.read(first..first + (out.len() - 1) * stride + 1, &mut scratch);
        for (out, value) in out.iter_mut().zip(values.iter().step_by(stride)) {
            *out = *value;
        }
    }
}
