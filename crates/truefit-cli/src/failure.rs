//! Why a command ended early, in the command line's own terms.

use std::io;

use truefit::{Error, Mention};
use truefit_table::{ErrorKind, Remedy};

use crate::arguments;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Failure {
    /// The call is wrong.
    Usage(String),
    /// The data cannot give the result, or the result cannot be written.
    Data(String),
    /// Columns must be chosen.
    Columns(Box<Unchosen>),
    /// Whoever read the output has had enough.
    ClosedPipe,
}

/// A failure for want of columns, with what helps to choose them.
#[derive(Clone, Debug)]
pub struct Unchosen {
    pub failure: Failure,
    /// Each column's name and first value.
    pub columns: Vec<(Option<String>, String)>,
    /// The arguments that would likely settle it, if there are any.
    pub arguments: Vec<String>,
}

impl Failure {
    pub fn conflict(first: &str, second: &str, reason: &str) -> Self {
        Self::Usage(format!("{first} and {second} cannot be used together: {reason}"))
    }

    /// The same failure, said to concern `subject`.
    pub fn about(self, subject: &str) -> Self {
        match self {
            Self::Usage(message) => Self::Usage(format!("{subject}: {message}")),
            Self::Data(message) => Self::Data(format!("{subject}: {message}")),
            // The columns are those of another file than the command's own.
            Self::Columns(unchosen) => unchosen.failure.about(subject),
            Self::ClosedPipe => self,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Usage(message) | Self::Data(message) => message,
            Self::Columns(unchosen) => unchosen.failure.message(),
            Self::ClosedPipe => "the output was closed",
        }
    }
}

/// The command line's name for an option of the library, if it has one.
fn flag(mention: Mention) -> Option<String> {
    match mention {
        Mention::Option("fraction") => Some("--loess".to_owned()),
        Mention::Option("an automatic degree") => Some("-d auto (the default)".to_owned()),
        Mention::Option(option) => arguments::flag(option),
        _ => None,
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.worded(flag);
        if error.is_usage() { Self::Usage(message) } else { Self::Data(message) }
    }
}

/// The words of a command line that set an option of the reader.
fn reading_words(option: &str, value: &str) -> Vec<String> {
    let dashes = if option.len() == 1 { "-" } else { "--" };
    let value = (!value.is_empty()).then(|| value.to_owned());
    [format!("{dashes}{}", option.replace('_', "-"))].into_iter().chain(value).collect()
}

/// Words as a POSIX shell must be given them.
pub fn shell_line(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

impl From<truefit_table::Error> for Failure {
    fn from(error: truefit_table::Error) -> Self {
        let message = error.worded(|option, value| match option {
            "x" | "y" => shell_line(&reading_words(option, value)),
            _ => reading_words(option, value).join(" "),
        });
        let failure = match error.kind() {
            ErrorKind::Usage => Self::Usage(message),
            _ => Self::Data(message),
        };
        if error.columns.is_empty() {
            return failure;
        }
        let is_whole = |remedy: &&Remedy| {
            remedy.iter().all(|(option, value)| !value.is_empty() || *option == "transpose")
        };
        let remedy = error.remedies.iter().find(is_whole).into_iter().flatten();
        let arguments = remedy.flat_map(|(option, value)| reading_words(option, value)).collect();
        Self::Columns(Box::new(Unchosen { failure, columns: error.columns, arguments }))
    }
}

/// A failure to write. Failures to read are told apart where they happen.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Data(format!("cannot write the output: {error}")),
        }
    }
}
