//! Fitting the groups of a table whose rows come in any order.
//!
//! Sending each row straight to its group would miss the cache every time. So the rows are first
//! dealt into a few hundred buckets of consecutive groups, each small enough to stay in cache while
//! its rows are sent to their lanes. Groups of like size share a batch, so few lanes stand idle.

use std::ops::Range;

use super::batch::{Batch, WIDTH};
use super::job::Job;
use super::table::{Part, Table};
use super::worker::{Panel, Worker};
use crate::data::{Columns, Weighting};
use crate::error::Result;
use crate::numeric::buffers::zeroed;
use crate::numeric::simd::prefetch;
use crate::numeric::threads;

/// The rows that a bucket aims for.
const BUCKET_ROWS: usize = 1 << 14;

/// The rows that are dealt in one task.
const DEAL_ROWS: usize = 1 << 18;

/// From this size a group fills the lanes best with its own rows.
const LARGE: usize = 1024;

/// Consecutive rows of the table, sorted by bucket.
struct Deal<'a> {
    first_row: usize,
    /// Where each bucket starts, and after them the rows that are in no group.
    starts: Vec<u32>,
    /// The number of each row's group within its bucket.
    members: &'a mut [u16],
    points: &'a mut [[f64; 2]],
    /// Empty when the weights are equal.
    weights: &'a mut [f64],
}

/// Where the next row of a group goes in the panels, and how far on the one after that.
#[derive(Clone, Copy, Default)]
struct Cursor {
    at: usize,
    step: usize,
}

/// `indices` gives each row's group, and `sizes` each group's rows.
pub(super) fn fit(job: &Job, columns: &Columns, indices: &[u32], sizes: &[u32]) -> Result<Table> {
    let mut table = Table::new(job.figures, sizes.len())?;
    let rows = indices.len();
    let threads =
        threads::worthwhile((5.0 * rows as f64 + 100.0 * sizes.len() as f64) * job.slowness());
    // A bucket's size grows only when more buckets would make dealing miss the cache.
    let buckets = buckets(sizes, ((BUCKET_ROWS as f64 / job.slowness()) as usize).max(rows >> 11));
    let mut homes = Vec::with_capacity(sizes.len());
    for (bucket, groups) in buckets.iter().enumerate() {
        homes.extend((0..groups.len()).map(|member| [bucket as u16, member as u16]));
    }

    let weighted = columns.weighting != Weighting::Equal;
    let (mut members, mut points) = (zeroed(0, rows), zeroed([0.0; 2], rows));
    let mut weights = zeroed(0.0, if weighted { rows } else { 0 });
    let length = DEAL_ROWS.min(rows.div_ceil(threads)).max(1);
    let mut weights = weights.chunks_mut(length);
    let pieces = members.chunks_mut(length).zip(points.chunks_mut(length));
    let mut deals: Vec<Deal> = (pieces.enumerate())
        .map(|(index, (members, points))| Deal {
            first_row: index * length,
            starts: vec![0; buckets.len() + 2],
            members,
            points,
            weights: weights.next().unwrap_or_default(),
        })
        .collect();
    threads::fold(threads, deals.iter_mut(), Vec::new, |own, deal| {
        deal.fill(columns, indices, &homes, own);
        Ok(())
    })?;

    let workers = threads::fold(
        threads,
        table.parts(buckets.into_iter()).enumerate(),
        || (Worker::new(job), Default::default()),
        |(worker, panels): &mut (Worker, [Panel; 3]), (bucket, mut part)| {
            let sizes = &sizes[part.series.clone()];
            let bucket = Bucket::new(bucket, sizes);
            let panels = bucket.gather(&deals, panels, weighted);
            bucket.fit(panels, rows / threads, worker, &mut part)
        },
    )?;
    table.note(workers.into_iter().map(|(worker, _)| worker.exceptions));
    Ok(table)
}

/// Cuts the groups into ranges of about `target` rows. For up to 2^31 groups, 16 bits number them
/// and their members.
fn buckets(sizes: &[u32], target: usize) -> Vec<Range<usize>> {
    let (mut buckets, mut start, mut load) = (Vec::new(), 0, 0);
    for (group, &size) in sizes.iter().enumerate() {
        if group > start && (load + size as usize > target || group - start == 1 << 16) {
            buckets.push(start..group);
            (start, load) = (group, 0);
        }
        load += size as usize;
    }
    buckets.extend((start < sizes.len()).then_some(start..sizes.len()));
    buckets
}

impl Deal<'_> {
    /// `homes` gives each group's bucket and its number there, and `own` is room for each row's.
    fn fill(
        &mut self,
        columns: &Columns,
        indices: &[u32],
        homes: &[[u16; 2]],
        own: &mut Vec<[u16; 2]>,
    ) {
        const BLOCK: usize = 4096;
        let indices = &indices[self.first_row..][..self.members.len()];
        let nowhere = [self.starts.len() as u16 - 2, 0];
        let home = |index: u32| homes.get(index as usize).copied().unwrap_or(nowhere);
        let (starts, members) = (&mut self.starts[..], &mut *self.members);
        let (points, weights) = (&mut *self.points, &mut *self.weights);
        own.clear();
        own.extend(indices.iter().map(|&index| home(index)));
        for &[bucket, _] in own.iter() {
            starts[usize::from(bucket) + 1] += 1;
        }
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        let (mut next, mut scratch) = (starts.to_vec(), Default::default());
        for (first, homes) in (self.first_row..).step_by(BLOCK).zip(own.chunks(BLOCK)) {
            let block = columns.block(first..first + homes.len(), &mut scratch);
            for (row, ((&[bucket, member], &x), &y)) in
                homes.iter().zip(block.x).zip(block.y).enumerate()
            {
                let next = &mut next[usize::from(bucket)];
                let at = *next as usize;
                *next += 1;
                // There are more buckets than the CPU can follow, so ask for this one's next lines.
                prefetch(points.as_flattened(), 2 * (at + WIDTH));
                (members[at], points[at]) = (member, [x, y]);
                if let Some(&weight) = block.weights.get(row) {
                    weights[at] = weight;
                }
            }
        }
    }
}

/// The places of a bucket's groups in its panels: batches of small groups, then large groups whole.
struct Bucket<'a> {
    number: usize,
    sizes: &'a [u32],
    /// The groups, smallest first.
    order: Vec<usize>,
    small: usize,
}

impl<'a> Bucket<'a> {
    fn new(number: usize, sizes: &'a [u32]) -> Self {
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&member| sizes[member]);
        let small = order.partition_point(|&member| (sizes[member] as usize) < LARGE);
        Self { number, sizes, order, small }
    }

    /// Each batch or large group: its members, its rows of the panels, and whether it is a batch.
    fn places(&self) -> impl Iterator<Item = (&[usize], Range<usize>, bool)> {
        let (small, large) = self.order.split_at(self.small);
        let units = small.chunks(WIDTH).chain(large.chunks(1));
        units.scan(0, |end, members| {
            let longest = self.sizes[members[members.len() - 1]] as usize;
            let (start, batch) = (*end, longest < LARGE);
            *end += if batch { longest } else { longest.div_ceil(WIDTH) };
            Some((members, start..*end, batch))
        })
    }

    fn gather<'b>(
        &self,
        deals: &[Deal],
        [x, y, weights]: &'b mut [Panel; 3],
        weighted: bool,
    ) -> [&'b [[f64; WIDTH]]; 3] {
        let length = self.places().last().map_or(0, |(_, rows, _)| rows.end);
        let (x, y) = (x.rows(length), y.rows(length));
        let weights = weights.rows(if weighted { length } else { 0 });
        let mut cursors = vec![Cursor::default(); self.sizes.len()];
        for (members, rows, batch) in self.places() {
            for (lane, &member) in members.iter().enumerate() {
                cursors[member] =
                    Cursor { at: rows.start * WIDTH + lane, step: if batch { WIDTH } else { 1 } };
            }
            if batch {
                let full = if members.len() == WIDTH { self.sizes[members[0]] } else { 0 };
                x[rows.start + full as usize..rows.end].fill([f64::NAN; WIDTH]);
            }
        }
        let (flat_x, flat_y) = (x.as_flattened_mut(), y.as_flattened_mut());
        let flat_weights = weights.as_flattened_mut();
        for deal in deals {
            let rows = deal.starts[self.number] as usize..deal.starts[self.number + 1] as usize;
            let points = deal.members[rows.clone()].iter().zip(&deal.points[rows.clone()]);
            for (row, (&member, &[x, y])) in rows.zip(points) {
                let Cursor { at, step } = &mut cursors[usize::from(member)];
                (flat_x[*at], flat_y[*at]) = (x, y);
                if weighted {
                    flat_weights[*at] = deal.weights[row];
                }
                *at += *step;
            }
        }
        [x, y, weights]
    }

    /// A group with more rows than a thread's `share` of the table is fitted on all threads.
    fn fit(
        &self,
        panels: [&[[f64; WIDTH]]; 3],
        share: usize,
        worker: &mut Worker,
        part: &mut Part,
    ) -> Result<()> {
        for (members, rows, batch) in self.places() {
            let own @ [x, y, weights] = panels.map(|panel| panel.get(rows.clone()).unwrap_or(&[]));
            if batch {
                worker.fit_batch(Batch { x, y, weights }, members, part)?;
            } else {
                let size = self.sizes[members[0]] as usize;
                let columns = own.map(|rows| rows.as_flattened().get(..size).unwrap_or(&[]).into());
                worker.fit_alone(columns, size > share, members[0], part)?;
            }
        }
        Ok(())
    }
}
