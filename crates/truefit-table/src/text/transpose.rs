//! A table whose series run along its rows, turned so that they run down.

use std::io::Write;

use super::chunks::{Chunk, Chunks, Place};
use super::shape::Shape;
use super::{Text, layout, quoted};
use crate::cell::{Class, classify, unquoted};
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
        let (cells, size) = (limits::COLUMNS, limits::TRANSPOSED_BYTES >> 20);
        (self.bytes <= limits::TRANSPOSED_BYTES && series.max(place) < cells).ok_or_else(|| {
            Error::limit(format!(
                "a table to transpose may have {cells} cells each way, and {size} MiB"
            ))
        })
    }

    pub fn finish(self, options: &Options) -> Result<Text> {
        let mut lines = self.lines.iter().map(|(line, _)| line);
        let text = Input::written(|file| {
            lines.try_for_each(|it| writeln!(file, "{it}")).map_err(Error::temporary)
        })?;
        let (delimiter, decimal) = (Some(Delimiter::TAB), options.decimal);
        Text::open(text, &[], &Options { delimiter, decimal, ..Options::default() })
    }
}

/// Turns the lines from `start`. Titles and settings, which are far shorter than a series, stay out.
pub(super) fn open(input: &Input, start: Place, options: &Options) -> Result<Text> {
    let (last, mut chunk) = (options.lines.unwrap_or_default().last(), Chunk::default());
    Chunks::new(input, None, start, last).read(&mut chunk, limits::PREAMBLE_BYTES)?;
    let found =
        layout::find(&chunk, options)?.ok_or(Error::data("found no numbers to transpose"))?;
    let rows = found.runs.iter().flat_map(|run| &run.rows);
    let width = rows.map(|&row| found.lines[row].1.len()).max().unwrap_or(0);
    // A short series is not to be filled out.
    let shape = Shape { spans: Vec::new(), ..found.shape };
    let (mut table, mut series, mut outcome) = (Transposer::default(), 0, Ok(()));
    Chunks::new(input, Some(shape.dialect), start, last).walk(&shape, |line, _| {
        let cells = &line.record.cells;
        let filled = cells.iter().filter(|cell| !cell.is_empty());
        let is_series = match series {
            0 => 2 * filled.count() > width,
            _ => filled.skip(1).any(|cell| classify(cell) != Class::Text),
        };
        // Spaces leave no trace of an empty cell, such as the one in the corner.
        let short = if shape.dialect.is_spaces() { width.abs_diff(cells.len()) } else { 0 };
        if !is_series || shape.is_comment(&line.record) {
            return true;
        } else if short > usize::from(series == 0 && cells.len() < width) {
            let cause = "this series has another length than the rest, and spaces do not show where its cells belong";
            outcome = Err(Error::data(cause).at(line.place.line));
            return false;
        }
        let mut cells = std::iter::repeat_n(&b""[..], short).chain(cells.clone()).enumerate();
        outcome = cells.try_for_each(|(place, cell)| table.put(series, place, &unquoted(cell)));
        series += 1;
        outcome.is_ok()
    })?;
    outcome?;
    table.finish(options)
}
