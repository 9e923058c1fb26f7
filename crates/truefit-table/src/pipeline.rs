//! Runs one scan on several threads, with a step that batches take in the file's order.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::report::Report;

/// Each thread holds a few megabytes, and more than this many only wait for the file.
const MAX_THREADS: usize = 16;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A table, handed out a piece at a time to whichever thread asks.
pub(crate) trait Pieces: Sync {
    /// What a thread keeps between pieces.
    type Worker: Default;

    fn useful_threads(&self, in_order: bool) -> usize;

    /// Reads the next piece into `batch`. Gives its index, by which errors are ranked and which in
    /// an ordered scan counts from 0, and the bytes that it took.
    fn fill(
        &self,
        worker: &mut Self::Worker,
        batch: &mut Batch,
        report: &mut Report,
    ) -> Option<(u64, Result<u64>)>;

    /// A fault that only the pieces together show, and that starts before the line `before`.
    fn objection(&self, _before: u64) -> Option<Error> {
        None
    }
}

/// How to run a scan.
#[derive(Clone, Copy, Default)]
pub struct Scan<'a> {
    /// The most threads to use, the caller's included. A small file starts none.
    pub threads: usize,
    /// Called from any of them with the bytes read so far and the bytes in all.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

impl std::fmt::Debug for Scan<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scan").field("threads", &self.threads).finish_non_exhaustive()
    }
}

/// The step that batches take one at a time, in the file's order. It may end the scan with `false`.
pub(crate) type InTurn<'a> = &'a mut (dyn FnMut(&mut Batch, &mut Report) -> Result<bool> + Send);

/// The step that batches then take on their own threads.
pub(crate) type Fold<'a, S> = &'a (dyn Fn(&mut S, &mut Batch, &mut Report) -> Result<()> + Sync);

/// What a scan does with each batch.
pub(crate) struct Steps<'a, S> {
    pub blank: Batch,
    pub in_turn: Option<InTurn<'a>>,
    pub start: &'a (dyn Fn() -> S + Sync),
    pub fold: Fold<'a, S>,
}

/// Whose turn it is. A piece that fails ends the turns of those after it.
struct Turns {
    /// The next index to go, and the first that never will.
    indices: Mutex<(u64, u64)>,
    changed: Condvar,
    stopped: AtomicBool,
}

impl Turns {
    fn wait(&self, index: u64) -> bool {
        let waited = self
            .changed
            .wait_while(lock(&self.indices), |&mut (next, end)| next < index && index < end);
        index < waited.unwrap_or_else(PoisonError::into_inner).1
    }

    fn pass(&self) {
        lock(&self.indices).0 += 1;
        self.changed.notify_all();
    }

    fn stop_from(&self, index: u64) {
        self.stopped.store(true, Relaxed);
        let mut indices = lock(&self.indices);
        indices.1 = indices.1.min(index);
        self.changed.notify_all();
    }
}

/// Frees the waiting threads if the caller's code panics.
struct Release<'a>(&'a Turns);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.stop_from(0);
        }
    }
}

/// Scans `pieces`, of `total` bytes. Gives each thread's state, or the error that is first in the file.
pub(crate) fn run<S: Send>(
    pieces: &impl Pieces,
    total: u64,
    scan: Scan,
    steps: Steps<S>,
) -> Result<(Vec<S>, Report)> {
    let threads =
        scan.threads.min(pieces.useful_threads(steps.in_turn.is_some())).clamp(1, MAX_THREADS);
    let turns = Turns {
        indices: Mutex::new((0, u64::MAX)),
        changed: Condvar::new(),
        stopped: AtomicBool::new(false),
    };
    let (in_turn, done) = (steps.in_turn.map(Mutex::new), AtomicU64::new(0));
    let work = || {
        let _release = Release(&turns);
        let (mut worker, mut batch) = (Default::default(), steps.blank.clone());
        let (mut state, mut report) = ((steps.start)(), Report::default());
        while !turns.stopped.load(Relaxed) {
            batch.clear();
            let Some((index, filled)) = pieces.fill(&mut worker, &mut batch, &mut report) else {
                break;
            };
            let fail = |error| {
                turns.stop_from(index);
                (index, error)
            };
            let bytes = filled.map_err(fail)?;
            if let Some(in_turn) = &in_turn {
                if !turns.wait(index) || !lock(in_turn)(&mut batch, &mut report).map_err(fail)? {
                    turns.stop_from(index);
                    break;
                }
                turns.pass();
            }
            (steps.fold)(&mut state, &mut batch, &mut report).map_err(fail)?;
            if let Some(progress) = scan.progress {
                progress(total.min(done.fetch_add(bytes, Relaxed) + bytes), total);
            }
        }
        Ok((state, report))
    };
    let outcomes: Vec<Result<_, (u64, Error)>> = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let helpers: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let own = work();
        let joined = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        std::iter::once(own).chain(joined).collect()
    });
    if let Some((_, error)) =
        outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).min_by_key(|(index, _)| index)
    {
        return Err(pieces.objection(error.line().unwrap_or(0)).unwrap_or_else(|| error.clone()));
    }
    if let Some(error) = pieces.objection(u64::MAX) {
        return Err(error);
    }
    let (mut states, mut report) = (Vec::new(), Report::default());
    for (state, part) in outcomes.into_iter().flatten() {
        states.push(state);
        report.merge(part);
    }
    Ok((states, report))
}
