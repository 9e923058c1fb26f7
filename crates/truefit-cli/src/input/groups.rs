//! Running a job on every group of a table, in memory that does not grow with the rows.
//!
//! One reading deals the rows into the buckets of a [`Spill`]. A bucket that fits in memory is
//! grouped by the library. One that does not is dealt again, unless it is a single group, which is
//! then read in pieces. A table without `--by` is one group with an empty key, read from its file.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use truefit::{Column, Error, Groups, Pass, Weighting};
use truefit_table::key_text;
use truefit_table::limits::GROUPS as MAX_GROUPS;

use super::Source;
use super::spill::{Bucket, HEAD_BYTES, Row, Spill};
use crate::failure::{Failure, Result};

/// The buckets that the table is dealt into, and that one of those is if it is too large.
const BUCKETS: [usize; 2] = [128, 16];

/// The stored bytes that all threads together hold. As columns and groups they take as much again.
const HELD_BYTES: usize = 16 << 20;
const MOST_THREADS: usize = 8;

/// The stored bytes of a large group that a pass is given at a time.
const PIECE_BYTES: usize = 256 << 10;

/// One group and what became of it.
pub struct Group<T> {
    pub key: Box<str>,
    pub rows: u64,
    pub outcome: Result<T>,
}

/// Why a job did not finish.
pub enum Stop {
    /// By the library, in words that do not yet mention the table.
    Refused(Error),
    Failed(Failure),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Rows in memory, in the file's order.
#[derive(Default)]
pub struct Held {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    weights: Vec<f64>,
    pub lines: Vec<u64>,
}

impl Held {
    pub fn weights(&self) -> Option<Column<'_>> {
        (!self.weights.is_empty()).then(|| (&self.weights).into())
    }

    fn of<'a>(rows: impl Iterator<Item = Row<'a>>, count: usize) -> Self {
        let [x, y] = [(); 2].map(|()| Vec::with_capacity(count));
        let mut held = Self { x, y, weights: Vec::new(), lines: Vec::with_capacity(count) };
        for row in rows {
            held.x.push(row.x);
            held.y.push(row.y);
            held.weights.extend(row.weight);
            held.lines.push(row.line);
        }
        held
    }

    fn row(&self, row: usize) -> Row<'static> {
        let weight = self.weights.get(row).copied();
        Row { key: &[], x: self.x[row], y: self.y[row], weight, line: self.lines[row] }
    }

    fn give(&self, pass: &mut Pass, source: &Source) -> Result<(), Stop> {
        let given = pass.update(&self.x, &self.y, self.weights());
        Ok(given.map_err(|error| source.explain(error, &self.lines))?)
    }
}

/// Gives a pass all the rows of one group.
pub type Read<'a> = &'a mut dyn FnMut(&mut Pass) -> Result<(), Stop>;

/// What a command computes for each group.
pub trait Job: Sync {
    type Outcome: Send;

    /// Whether it needs all of a group's rows in memory.
    fn needs_rows(&self) -> bool {
        false
    }

    /// The outcome of one group, whose rows are `held` if they are needed.
    fn run(&self, source: &Source, read: Read, held: Option<&Held>) -> Result<Self::Outcome, Stop>;

    /// The outcomes of those of many `groups` that are quicker to compute together, in their order.
    fn run_together(
        &self,
        _: &Source,
        _groups: &Groups<&[u8]>,
        _: &Held,
    ) -> Result<Vec<Option<Self::Outcome>>> {
        Ok(Vec::new())
    }
}

/// The outcome of `job` for every group, in lists of no set order.
pub fn solve<J: Job>(source: &mut Source, job: &J) -> Result<Vec<Vec<Group<J::Outcome>>>> {
    if source.reader.key().is_none() {
        return Ok(vec![vec![solve_whole(source, job)?]]);
    }
    let (spill, buckets) = loop {
        let spill = Spill::new(source.weighting != Weighting::Equal);
        let mut buckets = Vec::from_iter((0..BUCKETS[0]).map(|_| Bucket::default()));
        let account = source.scan_in_order(false, |rows| {
            let weights = rows.numbers.first().map(|weights| &**weights);
            let mut points = rows.x.iter().zip(&*rows.y).zip(&*rows.lines).enumerate();
            points.try_for_each(|(row, ((&x, &y), &line))| {
                let weight = weights.map(|weights| weights[row]);
                spill.deal(Row { key: rows.key(row), x, y, weight, line }, &mut buckets, 0)
            })
        })?;
        if source.accept(account)? {
            break (spill, buckets);
        }
    };
    let threads = truefit::max_threads().min(MOST_THREADS);
    let room = HELD_BYTES / threads;
    let solver = BucketSolver { source, job, spill: &spill, room, groups: AtomicUsize::new(0) };
    let buckets = Vec::from_iter(buckets.into_iter().filter(|bucket| bucket.rows > 0));
    let solve = |bucket| solver.solve(bucket, 1);
    truefit::in_parallel(threads, buckets.into_iter(), solve)?.into_iter().collect()
}

fn explained<T>(source: &Source, outcome: Result<T, Stop>, lines: &[u64]) -> Result<T> {
    outcome.map_err(|stop| match stop {
        Stop::Refused(error) => source.explain(error, lines),
        Stop::Failed(failure) => failure,
    })
}

fn run_held<J: Job>(source: &Source, job: &J, held: &Held) -> Result<J::Outcome> {
    let read = &mut |pass: &mut Pass| held.give(pass, source);
    explained(source, job.run(source, read, job.needs_rows().then_some(held)), &held.lines)
}

fn solve_whole<J: Job>(source: &mut Source, job: &J) -> Result<Group<J::Outcome>> {
    let outcome = if job.needs_rows() {
        let super::Columns { x, y, mut numbers, lines } = source.collect()?;
        run_held(source, job, &Held { x, y, weights: numbers.pop().unwrap_or_default(), lines })
    } else {
        loop {
            let mut first = None;
            let read = &mut |pass: &mut Pass| {
                let (given, account) = source.give(pass)?;
                match source.keeps_axis(first.get_or_insert(account)) {
                    true => Ok(given?),
                    false => Err(Error::DataChanged.into()),
                }
            };
            let outcome = explained(source, job.run(source, read, None), &[]);
            // Without an account, the options or the file were refused before any row was used.
            let Some(account) = first else {
                return outcome.and(Err(Error::DataChanged.into()));
            };
            if source.accept(account)? {
                break outcome;
            }
        }
    };
    Ok(Group { key: "".into(), rows: source.account.used(), outcome })
}

struct BucketSolver<'a, J> {
    source: &'a Source<'a>,
    job: &'a J,
    spill: &'a Spill,
    /// The most stored bytes that one thread holds.
    room: usize,
    /// How many have been met.
    groups: AtomicUsize,
}

impl<J: Job> BucketSolver<'_, J> {
    fn solve(&self, bucket: Bucket, round: u64) -> Result<Vec<Group<J::Outcome>>> {
        let Self { source, job, spill, room, .. } = *self;
        let mut groups = Vec::new();
        if bucket.bytes() <= room || !bucket.is_mixed && job.needs_rows() {
            spill.read(&bucket, usize::MAX, |bytes| {
                self.solve_held(bytes, bucket.rows as usize).map(|solved| groups = solved)
            })?;
        } else if bucket.is_mixed {
            let mut parts = Vec::from_iter((0..BUCKETS[1]).map(|_| Bucket::default()));
            spill.read(&bucket, PIECE_BYTES, |bytes| {
                spill.rows(bytes).try_for_each(|row| spill.deal(row, &mut parts, round))
            })?;
            for part in parts.into_iter().filter(|part| part.rows > 0) {
                groups.extend(self.solve(part, round + 1)?);
            }
        } else {
            self.count(1)?;
            let read = &mut |pass: &mut Pass| {
                spill.read(&bucket, PIECE_BYTES, |bytes| {
                    match Held::of(spill.rows(bytes), bytes.len() / HEAD_BYTES) {
                        piece if piece.x.is_empty() => Ok(()),
                        piece => piece.give(pass, source),
                    }
                })
            };
            let outcome = explained(source, job.run(source, read, None), &[]);
            groups.push(Group {
                key: key_text(&bucket.first_key).into(),
                rows: bucket.rows,
                outcome,
            });
        }
        Ok(groups)
    }

    fn solve_held(&self, bytes: &[u8], rows: usize) -> Result<Vec<Group<J::Outcome>>> {
        let mut keys = Vec::with_capacity(rows);
        let held = Held::of(self.spill.rows(bytes).inspect(|row| keys.push(row.key)), rows);
        let groups = Groups::of_text(rows, |row| Some(keys[row]))?;
        self.count(groups.keys().len())?;
        let mut together = self.job.run_together(self.source, &groups, &held)?.into_iter();
        let (mut order, mut end) = (Vec::new(), 0);
        let solve = |(key, &size): (&&[u8], &u32)| {
            end += size as usize;
            let alone = || {
                if order.is_empty() {
                    order = groups.rows_in_order();
                }
                let own = order[end - size as usize..end].iter().map(|&row| held.row(row as usize));
                run_held(self.source, self.job, &Held::of(own, size as usize))
            };
            let outcome = together.next().flatten().map_or_else(alone, Ok);
            Group { key: key_text(key).into(), rows: size.into(), outcome }
        };
        Ok(groups.keys().iter().zip(groups.sizes()).map(solve).collect())
    }

    fn count(&self, more: usize) -> Result<()> {
        match self.groups.fetch_add(more, Relaxed) + more {
            ..=MAX_GROUPS => Ok(()),
            _ => Err(Failure::Data(format!(
                "--by gives more groups than the limit of {MAX_GROUPS}; name a column with fewer values"
            ))),
        }
    }
}
