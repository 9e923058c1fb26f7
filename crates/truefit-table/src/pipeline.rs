//! Runs one scan on several threads, with a step that batches take in the file's order.
//!
//! That step is a baton. Whoever takes a piece of the file receives it from the taker of the piece
//! before, and a thread that fails or panics drops it, which ends the wait of all who follow.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::{fmt, mem, panic, thread};

use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::report::Report;

/// Each thread holds a few megabytes, and more than this many only wait for the file.
const MAX_THREADS: usize = 16;

/// How to run a scan.
#[derive(Clone, Copy, Default)]
pub struct Scan<'a> {
    /// The most threads to use, the caller's included. A small file starts none.
    pub threads: usize,
    /// Called from any of them with the bytes read so far and the bytes in all.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("threads", &self.threads).finish_non_exhaustive()
    }
}

/// The step that batches take one at a time, in the file's order. It may end the scan with `false`.
type InTurn<'a> = &'a mut (dyn FnMut(&mut Batch, &mut Report) -> Result<bool> + Send);

/// The step that batches then take on their own threads, each with a state that `start` made.
type Fold<'a, S> = &'a (dyn Fn(&mut S, &mut Batch, &mut Report) -> Result<()> + Sync);

/// Each thread's state and the account of the rows, or the error that is first in the file.
pub(crate) type Scanned<S> = Result<(Vec<S>, Report)>;

/// What a scan does with each batch.
pub(crate) struct Steps<'a, S> {
    pub scan: Scan<'a>,
    pub in_turn: Option<InTurn<'a>>,
    pub start: &'a (dyn Fn() -> S + Sync),
    pub fold: Fold<'a, S>,
}

impl<'a> Steps<'a, ()> {
    pub fn in_order(scan: Scan<'a>, step: InTurn<'a>) -> Self {
        Self { scan, in_turn: Some(step), start: &|| (), fold: &|(), _, _| Ok(()) }
    }
}

impl<S: Send> Steps<'_, S> {
    /// Scans a file of `total` bytes. Threads `take` a piece one at a time while there is one, and
    /// `fill` a copy of `blank` from it, which gives the bytes that the piece stood for.
    pub fn run<Piece: Default>(
        self,
        (total, useful_threads): (u64, usize),
        blank: &Batch,
        take: impl FnMut(&mut Piece) -> Result<bool> + Send,
        fill: impl Fn(&mut Piece, &mut Batch, &mut Report) -> Result<u64> + Sync,
    ) -> Scanned<S> {
        let Self { scan, in_turn, start, fold } = self;
        let (pass, first_turn) = mpsc::channel();
        let is_ordered = in_turn.is_some_and(|step| pass.send(step).is_ok());
        let queue = Mutex::new((take, first_turn));
        let (done, has_failed) = (AtomicU64::new(0), AtomicBool::new(false));
        let work = || {
            let (mut piece, mut batch) = (Piece::default(), blank.clone());
            let (mut state, mut report) = (start(), Report::default());
            while !has_failed.load(Relaxed) {
                let (pass, next_turn) = mpsc::channel();
                let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
                if !(queue.0)(&mut piece)? {
                    break;
                }
                let turn = mem::replace(&mut queue.1, next_turn);
                drop(queue);
                batch.clear();
                let bytes = fill(&mut piece, &mut batch, &mut report);
                if is_ordered {
                    let Ok(step) = turn.recv() else { break };
                    if bytes.is_ok() && !(step(&mut batch, &mut report)? && pass.send(step).is_ok())
                    {
                        break;
                    }
                }
                let bytes = bytes?;
                fold(&mut state, &mut batch, &mut report)?;
                let done = total.min(done.fetch_add(bytes, Relaxed) + bytes);
                scan.progress.inspect(|progress| progress(done, total));
            }
            Ok::<_, Error>((state, report))
        };
        let work = || work().inspect_err(|_| has_failed.store(true, Relaxed));
        let mut outcomes = thread::scope(|scope| {
            // A thread that cannot start leaves its share to the others.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let threads = scan.threads.min(useful_threads).min(MAX_THREADS);
            let helpers = Vec::from_iter((1..threads).filter_map(spawn));
            let joined = helpers.into_iter().map(|helper| helper.join());
            let joined = joined.map(|it| it.unwrap_or_else(|cause| panic::resume_unwind(cause)));
            Vec::from_iter([work()].into_iter().chain(joined))
        });
        outcomes.sort_by_key(|outcome| outcome.as_ref().err().map(Error::line));
        let (states, reports): (_, Vec<_>) = outcomes.into_iter().collect::<Result<_>>()?;
        Ok((states, reports.into_iter().fold(Report::default(), Report::merge)))
    }
}
