//! One reading that answers a request for each group, in memory that does not grow with the rows.
//!
//! A [`Pass`] is slow to update a row at a time, and takes some kilobytes. So each thread stages
//! interleaved rows and sorts them by group. A few large groups get a pass of their own, and the
//! rows of the others go to a [`Spill`], to be summed one group at a time.

use foldhash::{HashMap, HashMapExt};
use truefit::{Error, Pass, WeightRule, Weighting};
use truefit_table::limits::GROUPS as MAX_GROUPS;

use super::spill::{Chunk, Link, Spill};
use super::{Account, Rows, Source};
use crate::failure::{Failure, Result};

/// Rows that make an update run at full speed.
pub const FULL_UPDATE: usize = 1024;
/// The passes, and the staged rows, that all threads together may hold.
const PASSES: usize = 512;
const STAGED_ROWS: usize = 1 << 19;
/// With very many groups more rows are staged, so that a chunk has about this many.
const CHUNK_ROWS: usize = 8;

pub fn check_count(groups: usize) -> Result<()> {
    match groups {
        ..=MAX_GROUPS => Ok(()),
        _ => Err(Failure::Data(format!(
            "--by gives more groups than the limit of {MAX_GROUPS}; name a column with fewer values"
        ))),
    }
}

pub fn update(pass: &mut Pass, [x, y, weights]: [&[f64]; 3]) -> Result<(), Error> {
    pass.update(x, y, (!weights.is_empty()).then(|| weights.into()))
}

/// What a reading gathered of one group: its rows are in the pass or in the chains.
#[derive(Default)]
pub struct Share {
    pub rows: u64,
    pub pass: Option<Box<Pass>>,
    pub chains: Vec<Link>,
    /// The earliest faulty row's line, and the fault.
    pub fault: Option<Box<(u64, Error)>>,
}

impl Share {
    fn merge(&mut self, other: Self) -> Result<()> {
        self.rows += other.rows;
        self.chains.extend(other.chains);
        let faults = self.fault.take().into_iter().chain(other.fault);
        self.fault = faults.min_by_key(|fault| fault.0);
        match (&mut self.pass, other.pass) {
            (Some(ours), Some(theirs)) => ours.merge(*theirs)?,
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        Ok(())
    }

    fn head(&mut self) -> &mut Link {
        if self.chains.is_empty() {
            self.chains = vec![Link::default()];
        }
        &mut self.chains[0]
    }
}

/// The request of the group with a key, or `None` to pass its rows over.
pub type Requests<'a> = &'a (dyn Fn(&str) -> Option<&'a Pass> + Sync);

/// One thread's part of a reading.
struct Gathering<'a> {
    requests: Requests<'a>,
    spill: &'a Spill,
    threads: usize,
    rule: Option<WeightRule>,
    ids: HashMap<Box<str>, u32>,
    groups: Vec<(Option<&'a Pass>, Share)>,
    spare_passes: usize,
    staged: Chunk,
    staged_ids: Vec<u32>,
}

impl Gathering<'_> {
    fn take(&mut self, rows: &Rows) -> Result<()> {
        for (key, run) in rows.runs() {
            let id = self.ids.get(&*key).copied().unwrap_or_else(|| {
                let id = self.groups.len() as u32;
                self.groups.push(((self.requests)(&key), Share::default()));
                self.ids.insert(key.into(), id);
                id
            });
            let weights = (rows.numbers.first()).map_or(&[][..], |weights| &weights[run.clone()]);
            let columns = [&rows.x[run.clone()], &rows.y[run.clone()], weights];
            let fails = |rule: WeightRule| {
                run.clone().any(|row| rule.weight(rows.x[row], rows.y[row]).is_nan())
            };
            if weights.iter().any(|&weight| weight <= 0.0) || self.rule.is_some_and(fails) {
                self.blame(id, columns, &rows.lines[run]);
            } else if run.len() < FULL_UPDATE || !self.feed(id, columns)? {
                self.staged_ids.extend(run.map(|_| id));
                for (staged, values) in self.staged.iter_mut().zip(columns) {
                    values.iter().for_each(|&value| staged.push(value));
                }
            }
        }
        check_count(self.groups.len())?;
        let room = (STAGED_ROWS / self.threads).max(CHUNK_ROWS * self.groups.len());
        if self.staged_ids.len() >= room {
            self.drain()?;
        }
        Ok(())
    }

    /// Notes what the library says of rows with an impossible weight, while their lines are known.
    fn blame(&mut self, id: u32, columns: [&[f64]; 3], lines: &[u64]) {
        let (request, share) = &mut self.groups[id as usize];
        share.rows += lines.len() as u64;
        if let (Some(request), None) = (request, &share.fault) {
            let error = update(&mut request.clone(), columns).err();
            share.fault = error.map(|error| Box::new((lines[error.row().unwrap_or(0)], error)));
        }
    }

    /// Gives true if the rows need not be kept: the group's pass has them, or it wants none.
    fn feed(&mut self, id: u32, columns: [&[f64]; 3]) -> Result<bool> {
        let (Some(request), share) = &mut self.groups[id as usize] else {
            return Ok(true);
        };
        if share.pass.is_none() && columns[0].len() >= FULL_UPDATE && self.spare_passes > 0 {
            self.spare_passes -= 1;
            share.pass = Some(Box::new(request.clone()));
        }
        if let Some(pass) = &mut share.pass {
            update(pass, columns)?;
            share.rows += columns[0].len() as u64;
        }
        Ok(share.pass.is_some())
    }

    /// Sorts the staged rows by counting, and hands each group its own.
    fn drain(&mut self) -> Result<()> {
        let mut ends = vec![0u32; self.groups.len() + 1];
        (self.staged_ids.iter()).for_each(|&id| ends[id as usize + 1] += 1);
        (1..ends.len()).for_each(|id| ends[id] += ends[id - 1]);
        let mut order = vec![0u32; self.staged_ids.len()];
        for (id, row) in self.staged_ids.drain(..).zip(0..) {
            order[ends[id as usize] as usize] = row;
            ends[id as usize] += 1;
        }
        let (mut staged, mut chunk) = (std::mem::take(&mut self.staged), Chunk::default());
        let mut unfed = Vec::new();
        let pick = |chunk: &mut Chunk, rows: &[u32]| {
            for (column, staged) in chunk.iter_mut().zip(&staged) {
                column.clear();
                column.extend(rows.iter().filter_map(|&row| staged.get(row as usize)));
            }
        };
        let starts = std::iter::once(0).chain(ends.iter().copied());
        for (id, (start, &end)) in
            (0..).zip(starts.zip(&ends)).filter(|(_, (start, end))| start < end)
        {
            let rows = &order[start as usize..end as usize];
            let (request, share) = &self.groups[id as usize];
            if share.pass.is_some() || request.is_none() || rows.len() >= FULL_UPDATE {
                pick(&mut chunk, rows);
                if self.feed(id, chunk.each_ref().map(Vec::as_slice))? {
                    continue;
                }
            }
            unfed.push((id, start..end));
        }
        self.spill.append(|appender| {
            unfed.into_iter().try_for_each(|(id, rows)| {
                pick(&mut chunk, &order[rows.start as usize..rows.end as usize]);
                let share = &mut self.groups[id as usize].1;
                share.rows += rows.len() as u64;
                appender.push(share.head(), chunk.each_ref().map(Vec::as_slice))
            })
        })?;
        staged.iter_mut().for_each(Vec::clear);
        self.staged = staged;
        Ok(())
    }

    fn finish(mut self) -> Result<HashMap<Box<str>, Share>> {
        self.drain()?;
        let Self { ids, mut groups, .. } = { self };
        let share = |(key, id)| (key, std::mem::take(&mut groups[id as usize].1));
        Ok(ids.into_iter().map(share).collect())
    }
}

/// What a reading gathered.
pub struct Gathered {
    pub shares: HashMap<Box<str>, Share>,
    pub spill: Spill,
}

/// Reads the table once.
pub fn gather<'a>(
    source: &Source,
    requests: impl Fn(&str) -> Option<&'a Pass> + Sync,
) -> Result<(Gathered, Account)> {
    let spill = Spill::new(source.weighting != Weighting::Equal);
    let threads = truefit::max_threads();
    let requests: Requests = &|key| requests(key);
    let start = || {
        Ok(Gathering {
            requests,
            spill: &spill,
            threads,
            rule: source.rule,
            ids: HashMap::new(),
            groups: Vec::new(),
            spare_passes: PASSES.div_ceil(threads),
            staged: Chunk::default(),
            staged_ids: Vec::new(),
        })
    };
    let (parts, account) = source.scan(start, |part: &mut Result<Gathering>, rows| {
        if let Ok(Err(failure)) = part.as_mut().map(|gathering| gathering.take(rows)) {
            *part = Err(failure);
        }
    })?;
    let mut shares: HashMap<Box<str>, Share> = HashMap::new();
    for part in parts {
        let part = part?.finish()?;
        if shares.is_empty() {
            shares = part;
            continue;
        }
        for (key, share) in part {
            shares.entry(key).or_default().merge(share)?;
        }
    }
    check_count(shares.len())?;
    Ok((Gathered { shares, spill }, account))
}
