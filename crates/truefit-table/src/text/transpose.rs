//! A table whose series run along its rows, turned so that they run down.

use std::io::Write;

use super::chunks::{CHUNK_BYTES, Chunk, Chunks, Place};
use super::shape::comment;
use super::split::Record;
use super::{Text, layout, quoted};
use crate::cell::{Class, classify};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::limits;
use crate::options::{Delimiter, Options};

/// The lines of the turned table, each with the number of its tabs.
#[derive(Debug, Default)]
pub(crate) struct Transposer {
    lines: Vec<(String, usize)>,
    bytes: usize,
}

impl Transposer {
    /// Takes the cell at `place` of a series. At each place, the series must come in order.
    pub fn put(&mut self, series: usize, place: usize, cell: &[u8]) -> Result<()> {
        self.lines.resize(self.lines.len().max(place + 1), Default::default());
        // Under no name, the first series would pass for a data frame's row numbers.
        let cell = if (series, place, cell) == (0, 0, b"") { b"x" } else { cell };
        let (line, tabs) = &mut self.lines[place];
        let cell = "\t".repeat(series - *tabs) + &quoted(&String::from_utf8_lossy(cell));
        (*tabs, self.bytes) = (series, self.bytes + cell.len());
        *line += &cell;
        if self.bytes > limits::TRANSPOSED_BYTES || series.max(place) >= limits::COLUMNS {
            let (cells, size) = (limits::COLUMNS, limits::TRANSPOSED_BYTES >> 20);
            return Err(Error::limit(format!(
                "a table to transpose may have {cells} cells each way, and {size} MiB"
            )));
        }
        Ok(())
    }

    pub fn finish(self, options: &Options) -> Result<Text> {
        let text = Input::written(|file| {
            self.lines
                .iter()
                .try_for_each(|(line, _)| writeln!(file, "{line}"))
                .map_err(Error::temporary)
        })?;
        let options = Options {
            delimiter: Some(Delimiter::TAB),
            threads: options.threads,
            decimal: options.decimal,
            ..Options::default()
        };
        Text::open(text, &[], &options)
    }
}

/// Turns the lines from `start`. Titles and settings, which are far shorter than a series, stay out.
pub(super) fn open(input: &Input, start: Place, options: &Options) -> Result<Text> {
    let (last, mut chunk) = (options.lines.unwrap_or_default().last(), Chunk::default());
    Chunks::new(input, None, start, last).read(&mut chunk, limits::PREAMBLE_BYTES)?;
    let found = layout::find(&chunk, options)?
        .ok_or_else(|| Error::data("found no numbers to transpose"))?;
    let rows = found.runs.iter().flat_map(|run| &run.rows);
    let width = rows.map(|&row| found.lines[row].classes.len()).max().unwrap_or(0);
    let shape = found.shape;
    let (mut chunks, mut table, mut series) =
        (Chunks::new(input, Some(shape.dialect), start, last), Transposer::default(), 0);
    while chunks.read(&mut chunk, CHUNK_BYTES)? {
        let (mut text, mut next, mut record) = (chunk.text(), chunk.start, Record::default());
        while !text.is_empty() {
            shape.dialect.split(text, &mut record);
            let line = next;
            (text, next) = (&text[record.text.len()..], line.past(&record));
            let filled = || record.cells.iter().filter(|cell| !cell.is_empty());
            let is_series = match series {
                0 => 2 * filled().count() > width,
                _ => filled().skip(1).any(|cell| classify(cell) != Class::Text),
            };
            if !is_series || comment(&record).is_some() && !shape.is_labelled_row(&record.cells) {
                continue;
            }
            // Spaces leave no trace of an empty cell, such as the one in the corner.
            let short =
                if shape.dialect.is_spaces() { width.abs_diff(record.cells.len()) } else { 0 };
            if short > usize::from(series == 0 && record.cells.len() < width) {
                return Err(Error::data("this series has another length than the rest, and spaces do not show where its cells belong").at(line.line));
            }
            for (place, cell) in (0..).zip([&b""[..]][..short].iter().chain(&record.cells)) {
                table.put(
                    series,
                    place,
                    String::from_utf8_lossy(cell).replace("\"\"", "\"").as_bytes(),
                )?;
            }
            series += 1;
        }
    }
    table.finish(options)
}
