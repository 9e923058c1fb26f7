//! Delimited text.

mod candidate;
mod chunks;
mod full_width;
mod header;
mod layout;
mod regular;
mod rows;
mod runs;
mod shape;
mod split;
mod transpose;

use std::ops::ControlFlow;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::cell::Class;
use crate::column::Column;
use crate::error::{Error, Result, quote};
use crate::input::Input;
use crate::limits;
use crate::options::{Lines, Options};
use crate::table::Visit;
use chunks::{CHUNK_BYTES, Chunk, Chunks, Place};
use layout::Layout;
pub(crate) use rows::Rows;
use shape::{Role, is_summary};
use split::{Record, next_line};
pub(crate) use transpose::Transposer;

/// The first sample's size. It grows until the table is in sight.
const SAMPLE_BYTES: usize = 64 << 10;

/// Up to this many last lines with a word for their first value are a footer. More are rows.
const FOOTER_LINES: usize = 5;

/// A cell of tab-delimited text that holds `words`.
pub(crate) fn quoted(words: &str) -> String {
    format!("\"{}\"", words.replace(['\n', '\r'], " ").replace('"', "\"\""))
}

/// A table in a text file.
#[derive(Debug)]
pub(crate) struct Text {
    pub input: Input,
    layout: Layout,
    lines: Lines,
}

impl Text {
    /// Finds the table in `input`, which starts with `head`.
    pub fn open(mut input: Input, head: &[u8], options: &Options) -> Result<Self> {
        let named = options.encoding.as_ref().map(|label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                let cause =
                    format!("{} is no label such as utf-16le, latin1 or gbk; check", quote(label));
                Error::usage(cause).offer("encoding", &[""])
            })
        });
        let (encoding, mut offset) =
            Encoding::for_bom(head).unwrap_or((named.transpose()?.unwrap_or(UTF_8), 0));
        if encoding != UTF_8 {
            input = Input::spool(
                DecodeReaderBytesBuilder::new()
                    .encoding(Some(encoding))
                    .build(input.at(offset as u64)),
            )?;
            offset = 0;
        }
        if full_width::are_used(&input.slice(offset as u64, SAMPLE_BYTES)?) {
            input = full_width::narrowed(input)?;
        }
        let origin = Place { offset: offset as u64, line: 1 };
        let lines = options.lines.unwrap_or_default();
        let mut before = Chunks::new(&input, None, origin, lines.first() - 1);
        let mut chunk = Chunk::default();
        while before.read(&mut chunk, CHUNK_BYTES)? {}
        if options.transpose {
            return transpose::open(&input, before.next, options);
        }
        let layout = locate(&input, before.next, options)?;
        let mut text = Self { input, layout, lines };
        text.trim_footer()?;
        if lines.first() > 1 && text.layout.top == text.layout.start.line {
            text.inherit_names(origin, options);
        }
        Ok(text)
    }

    pub fn columns(&self) -> &[Column] {
        &self.layout.columns
    }

    pub fn first_line(&self) -> u64 {
        self.layout.start.line
    }

    pub fn weight(&self) -> f64 {
        self.layout.weight
    }

    fn chunks(&self) -> Chunks<'_> {
        Chunks::new(
            &self.input,
            Some(self.layout.shape.dialect),
            self.layout.start,
            self.lines.last(),
        )
    }

    /// Shows `visit` every line from the first row on, in order and without haste.
    fn walk(&self, mut visit: impl FnMut(Place, Role, &Record) -> ControlFlow<()>) -> Result<()> {
        let (mut chunks, mut chunk, shape) = (self.chunks(), Chunk::default(), &self.layout.shape);
        let mut after_blank = false;
        while chunks.read(&mut chunk, CHUNK_BYTES)? {
            let (mut text, mut place, mut record) = (chunk.text(), chunk.start, Record::default());
            while !text.is_empty() {
                let role = shape.read(text, after_blank, &mut record);
                if visit(place, role, &record).is_break() {
                    return Ok(());
                }
                (text, place, after_blank) =
                    (&text[record.text.len()..], place.past(&record), record.is_blank());
            }
        }
        Ok(())
    }

    /// Shows `visit` the rows in order, as far as any heading.
    fn rows(&self, mut visit: impl FnMut(u64, &[&[u8]]) -> ControlFlow<()>) -> Result<()> {
        self.walk(|place, role, record| match role {
            _ if place.offset >= self.layout.end => ControlFlow::Break(()),
            Role::Heading if !self.lines.is_closed() => ControlFlow::Break(()),
            Role::Row | Role::Labelled | Role::Unfilled => visit(place.line, &record.cells),
            _ => ControlFlow::Continue(()),
        })
    }

    /// Shows `visit` a column's cells in order.
    pub fn survey(&self, column: usize, visit: Visit) -> Result<()> {
        self.rows(|line, cells| visit(line, cells.get(column).copied().unwrap_or_default()))
    }

    /// Each column's cells in the first `rows` rows.
    pub fn sample(&self, rows: usize) -> Result<Vec<Vec<Vec<u8>>>> {
        let mut columns = vec![Vec::new(); self.layout.columns.len()];
        self.rows(|_, cells| {
            for (index, column) in columns.iter_mut().enumerate() {
                column.push(cells.get(index).copied().unwrap_or_default().to_vec());
            }
            if columns[0].len() < rows { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(columns)
    }

    /// Ends the table before any last lines that only look like rows, such as `Total, 55, 123`.
    fn trim_footer(&mut self) -> Result<()> {
        let (shape, start) = (&self.layout.shape, self.layout.start);
        let mut end = self.input.len;
        if self.lines.last() != u64::MAX {
            let (mut chunks, mut chunk) = (self.chunks(), Chunk::default());
            while chunks.read(&mut chunk, CHUNK_BYTES)? {}
            end = chunks.next.offset;
        }
        end = end.min(self.layout.end);
        // A spreadsheet may have saved any number of empty rows.
        let (from, tail) = loop {
            let from = end.saturating_sub(16 << 10).max(start.offset);
            let tail = self.input.slice(from, (end - from) as usize)?;
            let filler = tail.iter().rev().take_while(|b| b",;\t\r\n\"".contains(b)).count();
            if filler < 8 << 10 {
                break (from, tail);
            }
            end -= 4 << 10;
        };
        let mut labelled = 0;
        let mut at = if from == start.offset { 0 } else { next_line(&tail, 0) };
        let (mut record, mut rows_end, mut summaries) = (Record::default(), None, Vec::new());
        while at < tail.len() {
            let role = shape.read(&tail[at..], false, &mut record);
            at += record.text.len();
            let label = record.cells[0];
            labelled =
                if role == Role::Row { 0 } else { labelled + usize::from(role == Role::Labelled) };
            if role != Role::Row
                && (role != Role::Labelled || labelled <= FOOTER_LINES && rows_end.is_some())
            {
                continue;
            }
            // A label that recurs names a group, and Max on his own is somebody's name.
            if shape.class(label) == Class::Text
                && is_summary(label)
                && !summaries.contains(&label)
                && (!label.eq_ignore_ascii_case(b"max")
                    || rows_end.is_some_and(|end| end + record.text.len() < at))
            {
                summaries.push(label);
            } else {
                rows_end = Some(at);
            }
        }
        if let Some(rows_end) = rows_end {
            self.layout.end = from + rows_end as u64;
        }
        Ok(())
    }

    /// Takes the names of the table that the wanted lines start in the middle of, if there is one.
    fn inherit_names(&mut self, origin: Place, options: &Options) {
        let lines = Lines::up_to(self.layout.start.line);
        let Ok(layout) =
            locate(&self.input, origin, &Options { lines: Some(lines), ..options.clone() })
        else {
            return;
        };
        let above = Self { input: self.input.clone(), layout, lines };
        let mut is_unbroken =
            above.layout.shape.cells == self.layout.shape.cells && above.layout.end == u64::MAX;
        let walked = above.walk(|_, role, _| {
            is_unbroken &= role != Role::Heading;
            if is_unbroken { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        if walked.is_ok() && is_unbroken {
            for (column, named) in self.layout.columns.iter_mut().zip(above.layout.columns) {
                *column = named;
            }
        }
    }
}

fn locate(input: &Input, from: Place, options: &Options) -> Result<Layout> {
    let lines = options.lines.unwrap_or_default();
    let (mut sample, mut size) = (Chunk::default(), SAMPLE_BYTES);
    loop {
        let mut chunks = Chunks::new(input, None, from, lines.last());
        if !chunks.read(&mut sample, size)? {
            return Err(match from.line {
                1 if lines.first() == 1 => Error::data("the input is empty"),
                _ => Error::usage(format!(
                    "line {} is past the end of the file; check",
                    lines.first()
                ))
                .offer("lines", &[""]),
            });
        }
        let is_last = chunks.is_done() || size >= limits::PREAMBLE_BYTES;
        // Bytes at random hold a digit or two, but no table.
        let is_binary = sample.text().iter().take(4096).any(|&byte| byte == 0);
        match layout::find(&sample, options)?.filter(|table| !is_binary || table.weight >= 2.0) {
            Some(table) if is_last || table.is_established() => {
                return table.into_layout(chunks.is_done(), options);
            }
            None if is_binary => {
                let cause = "this is not text, a workbook or Parquet; save it as one of those, or if it is UTF-16 add";
                return Err(Error::data(cause).offer("encoding", &["utf-16le"]));
            }
            None if is_last => {
                let first = sample.text().trim_ascii_start();
                if first.is_empty() {
                    return Err(Error::data("found only blank lines"));
                }
                return Err(Error::data(format!(
                    "found no rows of numbers in the text that starts {}; if it has some, point to them with",
                    quote(&first[..next_line(first, 0)])
                )).offer("lines", &[""]).offer("delimiter", &[""]));
            }
            _ => size *= 4,
        }
    }
}
