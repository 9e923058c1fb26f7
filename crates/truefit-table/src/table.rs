//! An opened table, of whichever format.

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;

use crate::column::Column;
use crate::error::{Error, Result};
use crate::field::Survey;
use crate::input::Input;
use crate::options::Options;
use crate::parquet::Parquet;
use crate::text::Text;
use crate::workbook;

#[derive(Debug)]
pub(crate) enum Source {
    Text(Box<Text>),
    Parquet(Parquet),
}

impl Survey for Source {
    fn survey(
        &self,
        column: usize,
        visit: &mut dyn FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        match self {
            Self::Text(text) => text.survey(column, visit),
            Self::Parquet(parquet) => parquet.survey(column, visit),
        }
    }
}

/// The table in a file: found and sampled, but not yet read. [`Reader::new`](crate::Reader::new) reads it.
#[derive(Debug)]
pub struct Table {
    pub(crate) source: Source,
    pub(crate) options: Options,
    sheet: Option<String>,
}

impl Table {
    /// Finds the table in the file at `path`, or in standard input if that is `-`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is past a limit, or holds no table or several.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        match path.as_ref() {
            path if path.as_os_str() == "-" => Self::from_reader(io::stdin().lock(), options),
            path => Self::new(Input::open(path)?, options),
        }
    }

    /// Finds the table in a stream, which is copied to a temporary file so that it can be read again.
    ///
    /// # Errors
    ///
    /// As for [`Table::open`].
    pub fn from_reader(stream: impl Read, options: &Options) -> Result<Self> {
        Self::new(Input::spool(stream)?, options)
    }

    fn new(input: Input, options: &Options) -> Result<Self> {
        let head = input.slice(0, 8).map_err(Error::io)?;
        let (source, sheet) = match head[..] {
            [b'P', b'K', 3, 4, ..] => {
                let (text, sheet) = workbook::open(input, options)?;
                (Source::Text(Box::new(text)), Some(sheet))
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                return Err(Error::data(
                    "this is an old or password-protected workbook; save it as plain xlsx or CSV",
                ));
            }
            [0x1f, 0x8b, ..] => {
                return Err(Error::data(
                    "this file is compressed; unpack it, or pipe it in with gzip -dc",
                ));
            }
            _ if options.sheet.is_some() => {
                return Err(Error::usage(
                    "--sheet needs an xlsx workbook, and this file is not one",
                ));
            }
            [b'P', b'A', b'R', b'1', next, ..]
                if next < b' ' && !next.is_ascii_whitespace()
                    || input.slice(input.len - 4, 4).is_ok_and(|tail| tail == b"PAR1") =>
            {
                (Source::Parquet(Parquet::open(input, options)?), None)
            }
            _ => (Source::Text(Box::new(Text::open(input, &head, options)?)), None),
        };
        Ok(Self { source, options: options.clone(), sheet })
    }

    /// All its columns.
    pub fn columns(&self) -> &[Column] {
        match &self.source {
            Source::Text(text) => text.columns(),
            Source::Parquet(parquet) => parquet.columns(),
        }
    }

    /// The column with this number, from 1, or this name, as a [`Request`](crate::Request) finds it.
    ///
    /// # Errors
    ///
    /// If there is none, or there are several.
    pub fn column(&self, name: &str) -> Result<&Column> {
        crate::choice::find(self.columns(), name)
    }

    /// The line of its first row, from 1. Those before it are titles and headers.
    pub fn first_line(&self) -> u64 {
        match &self.source {
            Source::Text(text) => text.first_line(),
            Source::Parquet(_) => self.options.lines.unwrap_or_default().first(),
        }
    }

    /// The name of the worksheet that it is on.
    pub fn sheet(&self) -> Option<&str> {
        self.sheet.as_deref()
    }
}
