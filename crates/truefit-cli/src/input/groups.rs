//! Solving every group of a table from shared readings, without holding the rows.
//!
//! A fit asks for one [`Pass`] over its rows, and for more while its answer is uncertain. Its
//! requests depend only on the answers so far. So each group's fit is run against a log of answers
//! and stopped at its first new request, and one reading then answers the requests of all groups.
//!
//! A group whose rows were all set aside reads them from there, as often as it needs. A table
//! without `--by` is one group, with an empty key.

use foldhash::{HashMap, HashMapExt};
use truefit::{Error, Pass};

use super::Source;
use super::gather::{FULL_UPDATE, Gathered, Share, check_count, gather, update};
use super::spill::Spill;
use crate::failure::{Failure, Result};
use crate::parallel;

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

/// A group's rows in memory, in the file's order.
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
}

/// The runs of digits and of other bytes in a key, which compare as people count: SN2 before SN10.
fn counting_order(key: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    let runs = key.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| match run[0].is_ascii_digit() {
        true => {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            (b'0', digits.len(), digits)
        }
        false => (run[0], 0, &[][..]),
    })
}

/// The groups in order of their keys: by number if every key is one, and otherwise as people count.
fn sorted<T>(groups: HashMap<Box<str>, T>) -> Vec<(Box<str>, T)> {
    let are_numbers = groups.keys().all(|key| key.parse::<f64>().is_ok());
    let number = |key: &str| if are_numbers { key.parse().unwrap_or(0.0) } else { 0.0 };
    let mut groups = Vec::from_iter(groups.into_iter().map(|group| (number(&group.0), group)));
    groups.sort_unstable_by(|(first, (a, _)), (second, (b, _))| {
        let by_count = || counting_order(a).cmp(counting_order(b));
        f64::total_cmp(first, second).then_with(by_count).then_with(|| a.cmp(b))
    });
    groups.into_iter().map(|(_, group)| group).collect()
}

/// Runs `job` on each group's rows, all held in memory.
pub fn solve_in_memory<T: Send>(
    source: &mut Source,
    job: impl Fn(&Source, &Held) -> Result<T> + Sync,
) -> Result<Vec<Group<T>>> {
    let groups = loop {
        let mut groups: HashMap<Box<str>, Held> = HashMap::new();
        let account = source.scan_in_order(false, |rows| {
            for (key, run) in rows.runs() {
                let held = match groups.get_mut(&*key) {
                    Some(held) => held,
                    None => groups.entry(key.into()).or_default(),
                };
                held.x.extend_from_slice(&rows.x[run.clone()]);
                held.y.extend_from_slice(&rows.y[run.clone()]);
                if let Some(weights) = rows.numbers.first() {
                    held.weights.extend_from_slice(&weights[run.clone()]);
                }
                held.lines.extend_from_slice(&rows.lines[run]);
            }
            check_count(groups.len())
        })?;
        if source.accept(account)? {
            break groups;
        }
    };
    let source = &*source;
    let solve = |(key, held): (Box<str>, Held)| Group {
        key,
        rows: held.x.len() as u64,
        outcome: job(source, &held),
    };
    Ok(parallel::map(sorted(groups), GROUPS_PER_THREAD, solve))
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

/// A job that waits for a reading.
struct Unfinished {
    answers: Vec<Pass>,
    request: Box<Pass>,
}

/// Runs `job` on one group as far as the `answers` and the latest reading's `share` take it.
fn advance<T>(
    source: &Source,
    job: impl FnOnce(&Source, Read) -> Result<T, Stop>,
    mut answers: Vec<Pass>,
    share: Share,
    spill: &Spill,
) -> Result<Result<T>, Unfinished> {
    if let Some((line, error)) = share.fault.map(|fault| *fault) {
        return Ok(Err(source.explain_by(error, |_| line)));
    }
    let mut add_spilled = |pass: &mut Pass| -> Result<(), Stop> {
        spill.read(&share.chains, FULL_UPDATE, |rows| Ok(update(pass, rows)?))
    };
    let result = match share.pass {
        None => job(source, &mut add_spilled),
        Some(mut pass) => add_spilled(&mut pass).and_then(|()| {
            answers.push(*pass);
            let mut log = answers.iter();
            job(source, &mut |pass| {
                let wanted = || Stop::Wants(Box::new(pass.clone()));
                *pass = log.next().ok_or_else(wanted)?.clone();
                Ok(())
            })
        }),
    };
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Refused(error)) => Ok(Err(source.explain(error, &[]))),
        Err(Stop::Failed(failure)) => Ok(Err(failure)),
        Err(Stop::Wants(request)) => Err(Unfinished { answers, request }),
    }
}

/// Runs `job` on each group, with as many readings as the most demanding group needs.
pub fn solve<T: Send>(
    source: &mut Source,
    job: impl Fn(&Source, Read) -> Result<T, Stop> + Sync,
) -> Result<Vec<Group<T>>> {
    let first = first_request(|read| job(source, read))?;
    let Gathered { shares, mut spill } = loop {
        let (gathered, account) = gather(source, |_| Some(&first))?;
        if source.accept(account)? {
            break gathered;
        }
    };
    let source = &*source;
    let (mut groups, mut ready) = (Vec::with_capacity(shares.len()), Vec::new());
    for (key, share) in sorted(shares) {
        let (rows, outcome) = (share.rows, Err(Failure::Data(String::new())));
        ready.push((groups.len(), Vec::new(), share));
        groups.push(Group { key, rows, outcome });
    }
    loop {
        let steps = parallel::map(ready, GROUPS_PER_THREAD, |(index, answers, share)| {
            (index, advance(source, &job, answers, share, &spill))
        });
        let mut waiting = Vec::new();
        for (index, step) in steps {
            match step {
                Ok(outcome) => groups[index].outcome = outcome,
                Err(unfinished) => waiting.push((index, unfinished)),
            }
        }
        if waiting.is_empty() {
            return Ok(groups);
        }
        let requests: HashMap<&str, &Pass> = (waiting.iter())
            .map(|(index, unfinished)| (&*groups[*index].key, &*unfinished.request))
            .collect();
        let (mut gathered, _) = gather(source, |key| requests.get(key).copied())?;
        let answered = waiting.into_iter().map(|(index, Unfinished { answers, .. })| {
            let share = gathered.shares.remove(&groups[index].key);
            let share = share.filter(|share| share.rows == groups[index].rows);
            Ok((index, answers, share.ok_or(Error::DataChanged)?))
        });
        ready = answered.collect::<Result<_>>()?;
        spill = gathered.spill;
    }
}
