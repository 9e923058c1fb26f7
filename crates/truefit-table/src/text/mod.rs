//! Delimited text.

mod candidate;
mod chunks;
mod footer;
mod full_width;
mod header;
mod layout;
mod regular;
mod runs;
mod scan;
mod shape;
mod split;
mod transpose;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result, quote};
use crate::input::Input;
use crate::options::{Lines, Options};
use chunks::{Chunks, Place};
use layout::{Layout, SAMPLE_BYTES, locate};
use shape::Role;
pub(crate) use split::BOM;
pub(crate) use transpose::Transposer;

/// A cell of tab-delimited text that holds `words`.
pub(crate) fn quoted(words: &str) -> String {
    format!("\"{}\"", words.replace(['\n', '\r'], " ").replace('"', "\"\""))
}

/// A table in a text file.
#[derive(Debug)]
pub(crate) struct Text {
    pub input: Input,
    pub layout: Layout,
    lines: Lines,
}

impl Text {
    /// Finds the table in `input`, which starts with `head`.
    pub fn open(mut input: Input, head: &[u8], options: &Options) -> Result<Self> {
        let label = options.encoding.as_deref().unwrap_or("utf-8");
        let named = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::usage(quote(label) + " is no label such as utf-16le, latin1 or gbk; check")
                .ask("encoding")
        })?;
        let (encoding, mut offset) = Encoding::for_bom(head).unwrap_or((named, 0));
        if encoding != UTF_8 {
            let decoded = DecodeReaderBytesBuilder::new()
                .encoding(Some(encoding))
                .build(input.at(offset as u64));
            (input, offset) = (Input::spool(decoded)?, 0);
        }
        if full_width::are_used(&input.slice(offset as u64, SAMPLE_BYTES)?) {
            input = full_width::narrowed(input)?;
        }
        let (origin, lines) =
            (Place { offset: offset as u64, line: 1 }, options.lines.unwrap_or_default());
        let first = Chunks::new(&input, None, origin, lines.first() - 1).end()?;
        if options.transpose {
            return transpose::open(&input, first, options);
        }
        let mut text = Self { layout: locate(&input, first, options)?, input, lines };
        text.trim_footer()?;
        if lines.first() > 1 && text.layout.top == text.layout.start.line {
            text.inherit_names(origin, options)?;
        }
        Ok(text)
    }

    /// The lines from the first row on.
    fn chunks(&self) -> Chunks<'_> {
        let Layout { shape, start, .. } = &self.layout;
        Chunks::new(&self.input, Some(shape.dialect), *start, self.lines.last())
    }

    /// Each column's cells in the first `rows` rows, as far as any heading.
    pub fn sample(&self, rows: usize) -> Result<Vec<Vec<Vec<u8>>>> {
        let mut columns = vec![Vec::new(); self.layout.columns.len()];
        self.chunks().walk(&self.layout.shape, |line, role| {
            if line.place.offset >= self.layout.end
                || role == Role::Heading && !self.lines.is_closed()
            {
                return false;
            } else if let Role::Row | Role::Labelled | Role::Unfilled = role {
                let cells = line.record.cells.iter().copied().chain(std::iter::repeat(&[][..]));
                columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell.to_vec()));
            }
            columns[0].len() < rows
        })?;
        Ok(columns)
    }

    /// Takes the names of the table that the wanted lines start in the middle of, if there is one.
    fn inherit_names(&mut self, origin: Place, options: &Options) -> Result<()> {
        let lines = Lines { first: None, last: Some(self.layout.start.line) };
        let above = locate(&self.input, origin, &Options { lines: Some(lines), ..options.clone() });
        let Ok(Layout { shape, start, columns, end: u64::MAX, .. }) = above else { return Ok(()) };
        let mut is_unbroken = shape.cells == self.layout.shape.cells;
        Chunks::new(&self.input, Some(shape.dialect), start, lines.last()).walk(
            &shape,
            |_, role| {
                is_unbroken &= role != Role::Heading;
                is_unbroken
            },
        )?;
        let pairs = self.layout.columns.iter_mut().zip(columns).filter(|_| is_unbroken);
        pairs.for_each(|(column, named)| *column = named);
        Ok(())
    }
}
