//! The crate's one error type.

use std::cell::Cell;
use std::sync::Once;
use std::{fmt, io, panic};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table could not be read. Its text names the cause, the line and the option that settles it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    line: Option<u64>,
    message: String,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is wrong: a bad option, or a file, sheet or column that does not exist.
    Usage,
    /// The file reads in more than one way, and an option must say which.
    Ambiguous,
    /// The file is damaged, holds no table, or holds values that cannot be used.
    Data,
    /// The file is past one of the [`limits`](crate::limits).
    Limit,
    /// The operating system failed to read or spool the input.
    Io,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, line: None, message: message.into() }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn ambiguous(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Ambiguous, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn io(error: io::Error) -> Self {
        Self::new(ErrorKind::Io, format!("cannot read the input: {error}"))
    }

    pub(crate) fn at(mut self, line: u64) -> Self {
        self.line.get_or_insert(line);
        self
    }

    /// What kind of fault this is. [`ErrorKind::Usage`] alone blames the call and not the data.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line at fault, from 1: a worksheet's or Parquet file's row.
    pub fn line(&self) -> Option<u64> {
        self.line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A user's text on one line, without the control characters that a terminal would obey.
pub(crate) fn printable(text: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(text.as_ref());
    let words = text.split(|c: char| c.is_control() || c.is_whitespace());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A user's text, shortened and quoted for a message.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    let text = printable(text);
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("'{}…'", &text[..end]),
        None => format!("'{text}'"),
    }
}

/// The first few of `items`, joined for a message.
pub(crate) fn list(mut items: impl Iterator<Item = String>) -> String {
    let mut shown: Vec<_> = items.by_ref().take(20).collect();
    shown.extend(items.next().map(|_| "…".to_owned()));
    shown.join(", ")
}

/// Runs a third-party decoder on untrusted bytes, turning its errors and panics into our errors.
/// Its panics are not printed.
pub(crate) fn decode<T, E: fmt::Display>(
    format: &str,
    decoder: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });
    static HUSH: Once = Once::new();
    HUSH.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                report(panic);
            }
        }));
    });
    DECODING.set(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(decoder));
    DECODING.set(false);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => printable(error.to_string()),
        Err(_) => "it is damaged".to_owned(),
    };
    Err(Error::data(format!(
        "cannot read this file as {format} ({cause}); save it again, or as CSV"
    )))
}
