//! Why a command ended early, in the command line's own terms.

use std::io;

use truefit::Error;
use truefit_table::ErrorKind;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Failure {
    /// The call is wrong.
    Usage(String),
    /// The data cannot give the result, or the result cannot be written.
    Data(String),
    /// Whoever read the output has had enough.
    ClosedPipe,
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
            Self::ClosedPipe => self,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Usage(message) | Self::Data(message) => message,
            Self::ClosedPipe => "the output was closed",
        }
    }
}

/// The command line's name for an option of the library.
fn flag(option: &str) -> String {
    match option {
        "fraction" => "--loess".to_owned(),
        "an automatic degree" => "-d auto (the default)".to_owned(),
        "degree" | "derivative" | "iterations" | "level" | "method" | "powers" | "ridge"
        | "robust" | "sigma" | "through" | "weights" | "window" => format!("--{option}"),
        _ => option.to_owned(),
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::InvalidOption { option, reason } => {
                Self::Usage(format!("{} {reason}", flag(option)))
            }
            Error::ConflictingOptions { options: [first, second], reason } => {
                Self::conflict(&flag(first), &flag(second), reason)
            }
            _ if error.is_usage() => {
                Self::Usage(error.to_string().replace("`through`", "--through"))
            }
            _ => Self::Data(error.to_string()),
        }
    }
}

impl From<truefit_table::Error> for Failure {
    fn from(error: truefit_table::Error) -> Self {
        match error.kind() {
            ErrorKind::Usage => Self::Usage(error.to_string()),
            _ => Self::Data(error.to_string()),
        }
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
