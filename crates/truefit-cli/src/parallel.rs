//! Splitting a list of like tasks between threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::{iter, thread};

/// The results of `work` on consecutive parts of `0..length`, in order. A part has a thread to
/// itself, and about `least` items or more.
pub fn over_parts<T: Send>(
    length: usize,
    least: usize,
    work: impl Fn(Range<usize>) -> T + Sync,
) -> Vec<T> {
    let parts = match length / least {
        0 | 1 => return vec![work(0..length)],
        most => most.min(truefit::max_threads()),
    };
    let part = |index: usize| work(length * index / parts..length * (index + 1) / parts);
    thread::scope(|scope| {
        let spawn = |index| thread::Builder::new().spawn_scoped(scope, move || part(index));
        let others: Vec<_> = (1..parts).map(|index| (index, spawn(index))).collect();
        let mut results = vec![part(0)];
        results.extend(others.into_iter().map(|(index, other)| match other {
            Ok(other) => (other.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => part(index),
        }));
        results
    })
}

/// The result of `work` on each of `items`, in order, with `least` items or more for each thread.
pub fn map<T: Send, U: Send>(items: Vec<T>, least: usize, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let length = items.len();
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let parts = over_parts(length, least, |_| {
        let done = iter::from_fn(next).map(|(index, item)| (index, work(item)));
        done.collect::<Vec<_>>()
    });
    let mut done: Vec<_> = parts.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}
