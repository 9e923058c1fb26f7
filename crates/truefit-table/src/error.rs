//! The crate's one error type.

use std::cell::Cell;
use std::{fmt, io, panic};

use crate::limits::COLUMNS;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Options that together settle an [`Error`]: each a field of [`Options`](crate::Options) or
/// [`Request`](crate::Request), with its value. The value is empty where the user must supply it.
pub type Remedy = Vec<(&'static str, String)>;

/// Why a table could not be read: the cause, the line, and the options that would settle it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    line: Option<u64>,
    message: String,
    /// The alternatives, which the message leads up to.
    pub remedies: Vec<Remedy>,
    /// Each column's name and first value, quoted, if the fault is in the choice of columns.
    pub columns: Vec<(Option<String>, String)>,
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
        Self { kind, line: None, message: message.into(), remedies: vec![], columns: vec![] }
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

    pub(crate) fn too_wide() -> Self {
        Self::limit(format!("the table has more than the limit of {COLUMNS} columns"))
    }

    pub(crate) fn io(error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => Self::temporary(error),
            _ => Self::new(ErrorKind::Io, format!("cannot read the input: {error}")),
        }
    }

    pub(crate) fn temporary(error: io::Error) -> Self {
        let folder = quote(std::env::temp_dir().as_os_str().as_encoded_bytes());
        let cause = format!("cannot write a temporary file in {folder}: {}", error.kind());
        Self::new(ErrorKind::Io, cause + "; TMPDIR can name another folder")
    }

    /// Adds a remedy for each of an option's `values`.
    pub(crate) fn offer(mut self, option: &'static str, values: &[&str]) -> Self {
        self.remedies.extend(values.iter().map(|&value| vec![(option, value.to_owned())]));
        self
    }

    /// Adds the remedy of an option whose value the user must supply.
    pub(crate) fn ask(self, option: &'static str) -> Self {
        self.offer(option, &[""])
    }

    pub(crate) fn of_call(self) -> Self {
        Self { kind: ErrorKind::Usage, ..self }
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

    /// Its text, where `spell` words an option and its value as the caller's users would give them.
    pub fn worded(&self, spell: impl Fn(&str, &str) -> String) -> String {
        let mut text =
            self.line.map(|line| format!("line {line}: ")).unwrap_or_default() + &self.message;
        for (index, remedy) in self.remedies.iter().enumerate() {
            text += if index == 0 { "" } else { " or" };
            text.extend(remedy.iter().map(|(option, value)| format!(" {}", spell(option, value))));
        }
        text
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(|option, value| match value {
            "" => format!("`{option}`"),
            _ => format!("`{option} = {value}`"),
        }))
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

thread_local!(static DECODING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is inside a decoder whose panic, on a damaged file, becomes an [`Error`].
/// A program's panic hook can then keep quiet.
pub fn is_decoding() -> bool {
    DECODING.get()
}

/// Runs a third-party decoder on untrusted bytes, turning its errors and panics into our errors.
pub(crate) fn decode<T, E: fmt::Display>(
    format: &str,
    decoder: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    DECODING.set(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(decoder));
    DECODING.set(false);
    let cause = match outcome {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => printable(error.to_string()),
        Err(_) => "it is damaged".to_owned(),
    };
    let advice = "save it again, or as CSV";
    Err(Error::data(format!("cannot read this file as {format} ({cause}); {advice}")))
}
