//! Cuts text into chunks of whole records, each knowing its first line.

use std::io::Read;

use memchr::{memchr, memchr_iter, memrchr2};

use super::shape::{Role, Shape};
use super::split::{Dialect, Record, count_lines, next_line};
use crate::cell::decimal::WINDOW;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::limits;

/// Small enough to stay in a core's cache between reading and parsing.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

/// The start of a line.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Place {
    pub offset: u64,
    pub line: u64,
}

/// A record, and where it stands.
#[derive(Debug)]
pub(super) struct Line<'a> {
    pub record: Record<'a>,
    pub place: Place,
    pub after_blank: bool,
}

#[derive(Debug, Default)]
pub(super) struct Chunk {
    buffer: Vec<u8>,
    len: usize,
    pub start: Place,
    /// Whether the line before it is blank.
    pub after_blank: bool,
}

impl Chunk {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    /// The text and then line ends, so that a parser can read ahead without a check.
    pub fn padded(&self) -> &[u8] {
        &self.buffer[..self.len + PADDING]
    }

    pub fn lines(&self, dialect: Dialect) -> impl Iterator<Item = Line<'_>> {
        let (mut text, mut place, mut after_blank) = (self.text(), self.start, self.after_blank);
        std::iter::from_fn(move || {
            let record = (!text.is_empty()).then(|| dialect.record(text))?;
            let line = Line { record, place, after_blank };
            (text, after_blank) = (&text[line.record.text.len()..], line.record.is_blank());
            place.offset += line.record.text.len() as u64;
            place.line += line.record.lines;
            Some(line)
        })
    }
}

const PADDING: usize = 2 * WINDOW;

#[derive(Debug)]
pub(super) struct Chunks<'a> {
    input: &'a Input,
    /// Without one, chunks end at any line end.
    dialect: Option<Dialect>,
    next: Place,
    last_line: u64,
    after_blank: bool,
}

impl<'a> Chunks<'a> {
    pub fn new(input: &'a Input, dialect: Option<Dialect>, next: Place, last_line: u64) -> Self {
        Self { input, dialect, next, last_line, after_blank: false }
    }

    pub fn is_done(&self) -> bool {
        self.next.offset >= self.input.len || self.next.line > self.last_line
    }

    /// Reads about `size` bytes into `chunk`, or says that nothing is left.
    pub fn read(&mut self, chunk: &mut Chunk, mut size: usize) -> Result<bool> {
        if self.is_done() {
            return Ok(false);
        }
        let left = self.input.len - self.next.offset;
        let mut len = loop {
            let len = left.min(size as u64) as usize;
            chunk.buffer.resize(chunk.buffer.len().max(len + PADDING), 0);
            let text = &mut chunk.buffer[..len];
            self.input.at(self.next.offset).read_exact(text).map_err(Error::io)?;
            if len as u64 == left {
                break len;
            }
            match self.cut(text) {
                0 if size > limits::LINE_BYTES => return Err(too_long().at(self.next.line)),
                0 => size = (2 * size).min(limits::LINE_BYTES + 2),
                end => break end,
            }
        };
        let text = &chunk.buffer[..len];
        let mut lines = count_lines(text);
        if lines > self.last_line - self.next.line {
            lines = self.last_line - self.next.line + 1;
            len = (0..lines).fold(0, |at, _| next_line(text, at));
        }
        chunk.buffer[len..len + PADDING].fill(b'\n');
        (chunk.len, chunk.start, chunk.after_blank) = (len, self.next, self.after_blank);
        self.next = Place { offset: self.next.offset + len as u64, line: self.next.line + lines };
        let delimiter = self.dialect.map_or(b' ', |dialect| dialect.delimiter.0);
        let filler =
            chunk.text().iter().rev().take_while(|&&b| b.is_ascii_whitespace() || b == delimiter);
        self.after_blank = count_lines(&chunk.text()[len - filler.count()..]) > 1;
        Ok(true)
    }

    /// The place after the last line.
    pub fn end(mut self) -> Result<Place> {
        let mut chunk = Chunk::default();
        while self.read(&mut chunk, CHUNK_BYTES)? {}
        Ok(self.next)
    }

    /// Shows `visit` each line and what it is to a table of this `shape`, until it gives false.
    pub fn walk(mut self, shape: &Shape, mut visit: impl FnMut(&Line, Role) -> bool) -> Result<()> {
        let mut chunk = Chunk::default();
        let mut goes_on = |mut line: Line| {
            shape.restore_gaps(&mut line.record);
            visit(&line, shape.role(&line.record, line.after_blank))
        };
        while self.read(&mut chunk, CHUNK_BYTES)? && chunk.lines(shape.dialect).all(&mut goes_on) {}
        Ok(())
    }

    /// The length of the whole records in `text`, which the file goes on after.
    fn cut(&self, text: &[u8]) -> usize {
        // A final CR may be the first half of CRLF.
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        let end = memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1);
        // Finding the first quote is quicker than counting, and most text has none.
        let quoted = &text[memchr(b'"', &text[..end]).unwrap_or(end)..end];
        let Some(dialect) = self.dialect.filter(|_| memchr_iter(b'"', quoted).count() % 2 == 1)
        else {
            return end;
        };
        // That line end may be inside quotes: follow the records while their quotes are in sight.
        let next = |&at: &usize| Some(at + dialect.record(&text[at..]).text.len());
        let in_sight = |at: &usize| at + limits::QUOTED_CELL_BYTES <= text.len();
        std::iter::successors(Some(0), next).take_while(in_sight).last().unwrap_or(0)
    }
}

fn too_long() -> Error {
    let limit = limits::LINE_BYTES >> 20;
    Error::limit(format!("the line is longer than the limit of {limit} MiB; is this a table?"))
}
