//! Sharing work between threads, and stopping it on request.
//!
//! Threads are scoped to one call. There is no pool, so nothing is left to hang after a `fork`.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use crate::error::{Error, Result};

/// The work, in nanoseconds, that pays for starting one more thread.
const WORK_PER_THREAD: f64 = 80_000.0;

thread_local! {
    static STOP_REQUESTED: Cell<Option<fn() -> bool>> = const { Cell::new(None) };
    /// Whether this thread is one of several that have enough tasks of their own.
    static IS_AMONG_OTHERS: Cell<bool> = const { Cell::new(false) };
}

/// The most threads that a call may use: one for each core, capped by `TRUEFIT_THREADS`.
pub fn max_threads() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    let cores = *CORES.get_or_init(|| thread::available_parallelism().map_or(1, NonZero::get));
    let cap = std::env::var("TRUEFIT_THREADS").ok().and_then(|text| text.trim().parse().ok());
    cap.map_or(cores, |cap: NonZero<usize>| cap.get().min(cores))
}

/// Runs `work`, during which long computations call `stop_requested` often, on this thread, and
/// end with [`Error::Interrupted`] once it returns true.
///
/// ```
/// let x: Vec<f64> = (0..100_000).map(f64::from).collect();
/// let stopped = truefit::interruptible(|| true, || truefit::fit(&x, &x, 3));
/// assert_eq!(stopped.unwrap_err(), truefit::Error::Interrupted);
/// ```
pub fn interruptible<T>(stop_requested: fn() -> bool, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<fn() -> bool>);
    impl Drop for Restore {
        fn drop(&mut self) {
            STOP_REQUESTED.set(self.0);
        }
    }
    let _restore = Restore(STOP_REQUESTED.replace(Some(stop_requested)));
    work()
}

/// Fails if the caller of [`interruptible`] wants this thread to stop.
pub(crate) fn checkpoint() -> Result<()> {
    match STOP_REQUESTED.get() {
        Some(stop_requested) if stop_requested() => Err(Error::Interrupted),
        _ => Ok(()),
    }
}

/// How many threads a job of about `nanoseconds` on one core should use.
pub(crate) fn worthwhile(nanoseconds: f64) -> usize {
    match (nanoseconds / WORK_PER_THREAD) as usize {
        0 | 1 => 1,
        _ if IS_AMONG_OTHERS.get() => 1,
        shares => shares.min(max_threads()),
    }
}

/// Folds `tasks` into one state for each of `threads` threads, this one among them.
///
/// Tasks start in order, and none starts after one has failed, so the error returned is that of
/// the earliest failing task. A task should take between 10 µs and 50 ms.
pub(crate) fn fold<Task, State: Send>(
    threads: usize,
    tasks: impl Iterator<Item = Task> + Send,
    start: impl Fn() -> State + Sync,
    step: impl Fn(&mut State, Task) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    let checked_step = |state: &mut State, index: usize, task: Task| {
        if index == 0 { Ok(()) } else { checkpoint() }.and_then(|()| step(state, task))
    };
    if threads <= 1 {
        let mut state = start();
        tasks.enumerate().try_for_each(|(index, task)| checked_step(&mut state, index, task))?;
        return Ok(vec![state]);
    }
    let queue = Mutex::new(Some(tasks.enumerate()));
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || lock().as_mut()?.next();
    let work = || {
        let mut state = start();
        while let Some((index, task)) = next() {
            if let Err(error) = checked_step(&mut state, index, task) {
                *lock() = None;
                return Err((index, error));
            }
        }
        Ok(state)
    };
    let mut outcomes = thread::scope(|scope| {
        // A thread that the system refuses leaves its share to the others.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut outcomes = vec![work()];
        for other in others {
            outcomes.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcomes
    });
    outcomes.sort_by_key(|outcome| outcome.as_ref().err().map(|(index, _)| *index));
    outcomes.into_iter().map(|outcome| outcome.map_err(|(_, error)| error)).collect()
}

/// Runs every task, as [`fold`] does without a state.
pub(crate) fn for_each<Task>(
    threads: usize,
    tasks: impl Iterator<Item = Task> + Send,
    run: impl Fn(Task) -> Result<()> + Sync,
) -> Result<()> {
    fold(threads, tasks, || (), |(), task| run(task)).map(drop)
}

/// The result of `work` on each of `tasks`, in order, from at most `threads` threads that end with
/// the call. If there are tasks enough to keep those busy, fits within them start no more.
///
/// ```
/// let x = [0.0, 1.0, 2.0, 3.0];
/// let fits = truefit::in_parallel(truefit::max_threads(), 0..3, |degree| truefit::fit(&x, &x, degree))?;
/// assert_eq!(fits[1].clone()?.coefficients(), [0.0, 1.0]);
/// # Ok::<(), truefit::Error>(())
/// ```
///
/// # Errors
/// If it is [interrupted](interruptible).
pub fn in_parallel<Task, T: Send>(
    threads: usize,
    tasks: impl ExactSizeIterator<Item = Task> + Send,
    work: impl Fn(Task) -> T + Sync,
) -> Result<Vec<T>> {
    let is_busy = IS_AMONG_OTHERS.get() || tasks.len() >= 4 * threads;
    let shares =
        fold(threads.min(tasks.len()), tasks.enumerate(), Vec::new, |done, (index, task)| {
            let before = IS_AMONG_OTHERS.replace(is_busy);
            done.push((index, work(task)));
            IS_AMONG_OTHERS.set(before);
            Ok(())
        })?;
    let mut done = Vec::from_iter(shares.into_iter().flatten());
    done.sort_unstable_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
