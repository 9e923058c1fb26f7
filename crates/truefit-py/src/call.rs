//! Calling the library: releasing the GIL, honouring Ctrl-C, and raising its errors in Python.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyTuple};
use truefit::{Error, Mention};

/// The `work` below which releasing the GIL, and waiting to get it back, costs more than it frees.
const BRIEF: usize = 20_000;

/// A `work` for calls whose cost their size does not tell.
pub(crate) const LONG: usize = usize::MAX;

/// Looking for signals takes the GIL, which a busy thread can withhold for 5 ms.
const SIGNAL_PERIOD: Duration = Duration::from_millis(100);

thread_local! {
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    static RAISED_BY_HANDLER: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `task`, which takes about `work` nanoseconds, and raises its error.
#[inline]
pub(crate) fn compute<T: Send>(
    py: Python<'_>,
    work: usize,
    task: impl FnOnce() -> truefit::Result<T> + Send,
) -> PyResult<T> {
    run(py, work, task).map_err(raise)
}

/// [`compute`] for a caller that looks at the error before it passes it to [`raise`].
#[inline]
pub(crate) fn run<T: Send>(py: Python<'_>, work: usize, task: impl FnOnce() -> T + Send) -> T {
    if work < BRIEF {
        return task();
    }
    LAST_LOOK.set(Some(Instant::now()));
    py.detach(|| truefit::interruptible(signal_handler_raised, task))
}

/// The `work` of fitting `rows`. Past degree 12 even a few rows can need big numbers.
#[inline]
pub(crate) fn fitting(rows: usize, degree: usize) -> usize {
    if degree > 12 { LONG } else { rows.saturating_mul(degree + 1) }
}

fn signal_handler_raised() -> bool {
    if RAISED_BY_HANDLER.with_borrow(Option::is_some) {
        return true;
    }
    if (LAST_LOOK.get()).is_some_and(|last| last.elapsed() < SIGNAL_PERIOD) {
        return false;
    }
    let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
    let stop = raised.is_some();
    RAISED_BY_HANDLER.set(raised);
    LAST_LOOK.set(Some(Instant::now()));
    stop
}

/// The Python exception for an error: a class of `truefit._errors`, or what a signal handler raised.
#[cold]
pub(crate) fn raise(error: Error) -> PyErr {
    let class = match error {
        Error::TooFewDistinct { .. } | Error::Singular | Error::Collinear { .. } => {
            "UndeterminedError"
        }
        Error::Uncertified { .. } => "UncertifiedError",
        _ if error.is_usage() => "OptionError",
        _ => "DataError",
    };
    raise_as(class, &error, &|_| None)
}

/// [`raise`] with a chosen `class`, and the caller's `words` for what the message mentions.
#[cold]
pub(crate) fn raise_as(
    class: &str,
    error: &Error,
    words: &dyn Fn(Mention) -> Option<String>,
) -> PyErr {
    if let Some(raised) = RAISED_BY_HANDLER.take() {
        return raised;
    }
    if let Error::OutOfMemory { .. } = error {
        return PyMemoryError::new_err(error.to_string());
    }
    Python::attach(|py| {
        let class = py.import("truefit._errors")?.getattr(class)?;
        let exception = match error.row() {
            Some(row) => {
                let field =
                    |mention| matches!(mention, Mention::Row(_)).then(|| "in row {row}".into());
                let template = error.worded(|mention| words(mention).or_else(|| field(mention)));
                class.call_method1("_in_row", (row, template))?
            }
            None => class.call1((error.worded(words),))?,
        };
        if let Error::Collinear { column } = error {
            exception.setattr("column", column)?;
        }
        if error.is_usage() {
            exception.setattr("options", PyTuple::new(py, error.options())?)?;
        }
        Ok(PyErr::from_value(exception))
    })
    .unwrap_or_else(|failure| failure)
}

/// An `OptionError` whose message is `option` and then `reason`.
#[cold]
pub(crate) fn invalid(option: &'static str, reason: impl Into<String>) -> PyErr {
    let reason = reason.into();
    raise(Error::InvalidOption { option, reason })
}

/// The value of an `option` that counts something.
#[inline]
pub(crate) fn count(value: &Bound<'_, PyAny>, option: &'static str) -> PyResult<usize> {
    match value.extract() {
        Ok(count) if !value.is_instance_of::<PyBool>() => Ok(count),
        _ => {
            Err(invalid(option, format!("must be an integer, 0 or more; it is {}", value.repr()?)))
        }
    }
}
