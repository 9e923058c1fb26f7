//! Solving every group of a table from shared readings, without holding the rows.
//!
//! A fit asks for one [`Pass`] over its rows, and for more while its answer is uncertain. Its
//! requests depend only on the answers so far. So each group's fit is run against a log of answers
//! and stopped at its first new request, and one reading then answers the requests of all groups.
//!
//! Rows wait in a buffer until there are enough to be worth an update. A group whose rows never
//! left the buffer is solved from memory. A table without `--by` is one group, with an empty key.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use truefit::{Error, Pass};

use super::{Account, Rows, Source};
use crate::failure::{Failure, Result};
use crate::parallel;

/// The most groups in a table.
const MAX_GROUPS: usize = 1_000_000;
/// Rows that make an update run at full speed.
const FULL_UPDATE: usize = 4096;
/// Rows that take about as much room as the sums that would replace them.
const SMALL_UPDATE: usize = 64;
/// Rows that may wait in all threads together, unless there are very many groups.
const WAITING_ROWS: usize = 1 << 19;
/// Groups that are worth a thread.
const GROUPS_PER_THREAD: usize = 32;

/// One group and what became of it.
pub struct Group<T> {
    pub key: Box<str>,
    pub rows: u64,
    pub outcome: Result<T>,
}

/// Why a job did not finish.
pub enum Stop {
    Wants(Box<Pass>),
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

/// Gives a pass all the rows of one group.
pub type Read<'a> = &'a mut dyn FnMut(&mut Pass) -> Result<(), Stop>;

/// Rows in memory. They have lines only if an error or a result can refer to one.
#[derive(Default)]
pub struct Held {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    weights: Vec<f64>,
    pub lines: Vec<u64>,
}

impl Held {
    pub fn weights(&self) -> Option<truefit::Column<'_>> {
        (!self.weights.is_empty()).then(|| (&self.weights).into())
    }

    fn append(&mut self, other: Self) {
        self.x.extend(other.x);
        self.y.extend(other.y);
        self.weights.extend(other.weights);
        self.lines.extend(other.lines);
    }
}

/// What one reading has gathered of one group.
#[derive(Default)]
struct Share {
    rows: u64,
    held: Held,
    pass: Option<Box<Pass>>,
    /// The earliest faulty row's line, and the fault.
    fault: Option<Box<(u64, Error)>>,
}

impl Share {
    fn feed(&mut self, request: &Pass, [x, y, weights]: [&[f64]; 3], lines: &[u64]) {
        let pass = self.pass.get_or_insert_with(|| Box::new(request.clone()));
        if let Err(error) = pass.update(x, y, (!weights.is_empty()).then(|| weights.into())) {
            let line = error.row().and_then(|row| lines.get(row).copied());
            self.blame(Box::new((line.unwrap_or_default(), error)));
        }
    }

    fn blame(&mut self, fault: Box<(u64, Error)>) {
        if self.fault.as_ref().is_none_or(|known| fault.0 < known.0) {
            self.fault = Some(fault);
        }
    }

    /// Feeds the waiting rows, and gives their number.
    fn flush(&mut self, request: &Pass) -> usize {
        let held = std::mem::take(&mut self.held);
        if !held.x.is_empty() {
            self.feed(request, [&held.x, &held.y, &held.weights], &held.lines);
        }
        held.x.len()
    }

    fn merge(&mut self, other: Self, request: Option<&Pass>) -> Result<()> {
        self.rows += other.rows;
        other.fault.into_iter().for_each(|fault| self.blame(fault));
        match (&mut self.pass, other.pass) {
            (Some(ours), Some(theirs)) => ours.merge(*theirs)?,
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        // Rows that can be at fault are fed in the file's order, so that the first is reported.
        if let Some(request) = request.filter(|_| self.pass.is_some()) {
            self.flush(request);
        }
        self.held.append(other.held);
        Ok(())
    }
}

/// What a reading is to do with each group's rows.
#[derive(Clone, Copy)]
enum Requests<'a> {
    Hold,
    All(&'a Pass),
    /// Groups that are not named are passed over.
    Each(&'a HashMap<&'a str, &'a Pass>),
}

impl<'a> Requests<'a> {
    fn of(self, key: &str) -> Option<&'a Pass> {
        match self {
            Self::Hold => None,
            Self::All(request) => Some(request),
            Self::Each(requests) => requests.get(key).copied(),
        }
    }
}

/// One thread's part of a reading.
struct Gathering<'a> {
    requests: Requests<'a>,
    shares: HashMap<Box<str>, Share>,
    waiting: usize,
    room: usize,
}

impl<'a> Gathering<'a> {
    fn new(requests: Requests<'a>) -> Self {
        Self {
            requests,
            shares: HashMap::new(),
            waiting: 0,
            room: WAITING_ROWS / truefit::max_threads(),
        }
    }

    fn take(&mut self, rows: &Rows) {
        if self.shares.len() > MAX_GROUPS {
            return;
        }
        for (key, run) in rows.runs() {
            if !matches!(self.requests, Requests::Each(wanted) if !wanted.contains_key(&*key)) {
                self.take_run(&key, rows, run);
            }
        }
        if self.waiting > self.room.max(2 * SMALL_UPDATE * self.shares.len()) {
            for (key, share) in &mut self.shares {
                if let (Some(request), SMALL_UPDATE..) = (self.requests.of(key), share.held.x.len())
                {
                    self.waiting -= share.flush(request);
                }
            }
        }
    }

    fn take_run(&mut self, key: &str, rows: &Rows, run: Range<usize>) {
        let share = match self.shares.get_mut(key) {
            Some(share) => share,
            None => self.shares.entry(key.into()).or_default(),
        };
        let weights = (rows.numbers.first()).map_or(&[][..], |weights| &weights[run.clone()]);
        let (x, y, lines) = (&rows.x[run.clone()], &rows.y[run.clone()], &rows.lines[run]);
        share.rows += x.len() as u64;
        let is_full = share.held.x.len() + x.len() >= FULL_UPDATE;
        if let Some(request) = is_full.then(|| self.requests.of(key)).flatten() {
            self.waiting -= share.flush(request);
            if x.len() >= SMALL_UPDATE {
                return share.feed(request, [x, y, weights], lines);
            }
        }
        share.held.x.extend_from_slice(x);
        share.held.y.extend_from_slice(y);
        share.held.weights.extend_from_slice(weights);
        if !weights.is_empty() || matches!(self.requests, Requests::Hold) {
            share.held.lines.extend_from_slice(lines);
        }
        self.waiting += x.len();
    }
}

type Shares = HashMap<Box<str>, Share>;

/// Reads the table once.
fn gather(source: &Source, requests: Requests) -> Result<(Shares, Account)> {
    let (parts, account) = match requests {
        Requests::Hold => {
            let mut whole = Gathering::new(requests);
            let account = source.scan_in_order(false, |rows| {
                whole.take(rows);
                Ok(())
            })?;
            (vec![whole], account)
        }
        _ => source.scan(|| Gathering::new(requests), Gathering::take)?,
    };
    let mut parts = parts.into_iter().map(|part| part.shares);
    let mut shares = parts.next().unwrap_or_default();
    for (key, share) in parts.flatten() {
        let request = requests.of(&key);
        shares.entry(key).or_default().merge(share, request)?;
    }
    if shares.len() > MAX_GROUPS {
        return Err(Failure::Data(format!(
            "--by gives more groups than the limit of {MAX_GROUPS}; name a column with fewer values"
        )));
    }
    Ok((shares, account))
}

/// Reads the table for the first time, and gives its groups in order: by number if every key is one.
fn survey(source: &mut Source, requests: Requests) -> Result<Vec<(Box<str>, Share)>> {
    let mut shares: Vec<_> = loop {
        let (shares, account) = gather(source, requests)?;
        if source.accept(account)? {
            break shares.into_iter().collect();
        }
    };
    shares.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    if shares.iter().all(|(key, _)| key.parse::<f64>().is_ok()) {
        let number = |key: &str| key.parse().unwrap_or(f64::NAN);
        shares.sort_by(|a, b| number(&a.0).total_cmp(&number(&b.0)));
    }
    Ok(shares)
}

/// Runs `job` on each group's rows, all held in memory in the file's order.
pub fn solve_in_memory<T: Send>(
    source: &mut Source,
    job: impl Fn(&Source, &Held) -> Result<T> + Sync,
) -> Result<Vec<Group<T>>> {
    let shares = survey(source, Requests::Hold)?;
    let source = &*source;
    let solve = |(key, share): (Box<str>, Share)| Group {
        key,
        rows: share.rows,
        outcome: job(source, &share.held),
    };
    Ok(parallel::map(shares, GROUPS_PER_THREAD, solve))
}

/// The first request of `job`, which is the same for all groups. It fails if the options are wrong.
pub fn first_request<T>(job: impl FnOnce(Read) -> Result<T, Stop>) -> Result<Box<Pass>> {
    match job(&mut |pass| Err(Stop::Wants(Box::new(pass.clone())))) {
        Err(Stop::Wants(request)) => Ok(request),
        Err(Stop::Refused(error)) => Err(error.into()),
        Err(Stop::Failed(failure)) => Err(failure),
        Ok(_) => unreachable!("a fit reads its rows"),
    }
}

/// A group whose job may have requests outstanding.
struct Attempt<T> {
    group: Group<T>,
    answers: Vec<Pass>,
    request: Option<Box<Pass>>,
}

/// Runs `job` on each group, with as many readings as the most demanding group needs.
pub fn solve<T: Send>(
    source: &mut Source,
    job: impl Fn(&Source, Read) -> Result<T, Stop> + Sync,
) -> Result<Vec<Group<T>>> {
    let first = first_request(|read| job(source, read))?;
    let shares = survey(source, Requests::All(&first))?;
    let source = &*source;
    let advance = |key, mut share: Share, request: &Pass, mut answers: Vec<Pass>| {
        if share.pass.is_some() {
            share.flush(request);
        }
        let (held, is_held) = (share.held, share.pass.is_none());
        answers.extend(share.pass.map(|pass| *pass));
        let mut log = answers.iter();
        let result = match share.fault.map(|fault| *fault) {
            Some((line, error)) => Err(source.explain_by(error, |_| line).into()),
            None if is_held => job(source, &mut |pass| {
                Ok(pass.update(&held.x, &held.y, held.weights())?)
            }),
            None => job(source, &mut |pass| match log.next() {
                Some(answer) => {
                    pass.clone_from(answer);
                    Ok(())
                }
                None => Err(Stop::Wants(Box::new(pass.clone()))),
            }),
        };
        let (outcome, request) = match result {
            Ok(value) => (Ok(value), None),
            Err(Stop::Wants(request)) => (Err(Error::DataChanged.into()), Some(request)),
            Err(Stop::Refused(error)) => (Err(source.explain(error, &held.lines)), None),
            Err(Stop::Failed(failure)) => (Err(failure), None),
        };
        let rows = share.rows;
        Attempt {
            group: Group { key, rows, outcome },
            answers: if request.is_some() {
                answers
            } else {
                Vec::new()
            },
            request,
        }
    };
    let mut attempts = parallel::map(shares, GROUPS_PER_THREAD, |(key, share)| {
        advance(key, share, &first, Vec::new())
    });
    loop {
        let outstanding = attempts.iter();
        let requests: HashMap<_, _> = outstanding
            .filter_map(|attempt| Some((&*attempt.group.key, attempt.request.as_deref()?)))
            .collect();
        if requests.is_empty() {
            return Ok(attempts.into_iter().map(|attempt| attempt.group).collect());
        }
        let (mut shares, _) = gather(source, Requests::Each(&requests))?;
        let answered = attempts.into_iter().map(|attempt| {
            let share = shares.remove(&attempt.group.key);
            (attempt, share)
        });
        let resume = |(attempt, share): (Attempt<T>, Option<Share>)| match (&attempt.request, share)
        {
            (Some(request), Some(share)) if share.rows == attempt.group.rows => {
                advance(attempt.group.key, share, request, attempt.answers)
            }
            // The group is finished, or else its outcome says that the file has changed.
            _ => Attempt {
                request: None,
                ..attempt
            },
        };
        attempts = parallel::map(answered.collect(), GROUPS_PER_THREAD, resume);
    }
}
