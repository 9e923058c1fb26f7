//! One scan of a text table: chunks of lines to batches of rows.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Text;
use super::chunks::{CHUNK_BYTES, Chunk, Chunks};
use super::layout::several_tables;
use super::regular::Plan;
use super::shape::Role;
use super::split::Record;
use crate::batch::Batch;
use crate::cell::Class;
use crate::error::{Error, Result};
use crate::field::{Cell, Fields};
use crate::pipeline::{Pieces, lock};
use crate::report::{Reason, Report};

/// How many lines of values in another shape, after a heading, make a table and not a footer.
const FOREIGN_ROWS: u64 = 20;

#[derive(Debug)]
pub(crate) struct Rows<'a> {
    text: &'a Text,
    fields: &'a Fields<'a>,
    /// The chunks to come, and the next one's index.
    chunks: Mutex<(Chunks<'a>, u64)>,
    first_heading: AtomicU64,
    last_row: AtomicU64,
    foreign_rows: AtomicU64,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a Text, fields: &'a Fields<'a>) -> Self {
        Self {
            text,
            fields,
            chunks: Mutex::new((text.chunks(), 0)),
            first_heading: u64::MAX.into(),
            last_row: 0.into(),
            foreign_rows: 0.into(),
        }
    }

    fn parse(&self, chunk: &Chunk, batch: &mut Batch, report: &mut Report) -> Result<()> {
        let layout = &self.text.layout;
        let (shape, text) = (&layout.shape, chunk.text());
        let plan = Plan::new(shape, layout.room, self.fields);
        let end = layout.end.saturating_sub(chunk.start.offset).min(text.len() as u64) as usize;
        let (mut at, mut line, mut after_blank) = (0, chunk.start.line, chunk.after_blank);
        let mut record = Record::default();
        loop {
            if let Some(plan) = plan.as_ref().filter(|_| !(after_blank && shape.is_rigid)) {
                let stop = plan.read(chunk.padded(), at, end, &mut line, batch);
                after_blank &= stop == at;
                at = stop;
            }
            if at >= text.len() {
                return Ok(());
            }
            let role = shape.read(&text[at..], after_blank, &mut record);
            let is_split = || shape.has_split_number(&record, layout.room);
            match role {
                Role::Blank => {}
                Role::Comment | Role::Unfilled if at >= end => {}
                Role::Comment => report.skip(Reason::NotARow, line, record.text),
                Role::Row | Role::Labelled if shape.swallows_rows(&record) => {
                    let cause = "a quote that opens here makes one cell of the rows after it; remove or double it";
                    return Err(Error::ambiguous(cause).at(line));
                }
                Role::Row | Role::Labelled if at < end && is_split() => {
                    report.skip(Reason::ExtraCells, line, record.text);
                    batch.skip_row();
                }
                Role::Row | Role::Labelled | Role::Unfilled if at < end => {
                    let text = |index: usize| record.cells.get(self.fields.all[index].column.index);
                    let cell = |index| Cell::Text(text(index).copied().unwrap_or_default().into());
                    self.fields.row(line, cell, batch, report).inspect_err(|_| {
                        self.last_row.fetch_max(line, Relaxed);
                    })?;
                }
                _ => {
                    report.skip(Reason::NotARow, line, record.text);
                    if role == Role::Heading {
                        self.first_heading.fetch_min(line, Relaxed);
                    } else if layout.end > chunk.start.offset + at as u64
                        || self.text.input.len > CHUNK_BYTES as u64
                    {
                        let values =
                            record.cells.iter().filter(|cell| shape.class(cell) == Class::Value);
                        self.foreign_rows
                            .fetch_add(u64::from(values.take(2).count() == 2), Relaxed);
                    }
                }
            }
            (at, line, after_blank) =
                (at + record.text.len(), line + record.lines, record.is_blank());
        }
    }
}

impl Pieces for Rows<'_> {
    type Worker = Chunk;

    fn useful_threads(&self, _in_order: bool) -> usize {
        (self.text.input.len / (2 * CHUNK_BYTES as u64)) as usize
    }

    fn fill(
        &self,
        chunk: &mut Chunk,
        batch: &mut Batch,
        report: &mut Report,
    ) -> Option<(u64, Result<u64>)> {
        let (index, read) = {
            let (chunks, count) = &mut *lock(&self.chunks);
            *count += 1;
            (*count - 1, chunks.read(chunk, CHUNK_BYTES))
        };
        match read {
            Ok(false) => return None,
            Ok(true) => {}
            Err(error) => return Some((index, Err(error))),
        }
        let mut bytes = chunk.text().len() as u64;
        if index == 0 {
            bytes += chunk.start.offset;
            self.text
                .layout
                .strays
                .iter()
                .for_each(|&line| report.skip(Reason::NotARow, line, b""));
        }
        let parsed = self.parse(chunk, batch, report);
        self.last_row.fetch_max(batch.lines().last().copied().unwrap_or(0), Relaxed);
        Some((index, parsed.map(|()| bytes)))
    }

    fn objection(&self, before: u64) -> Option<Error> {
        let heading = self.first_heading.load(Relaxed);
        let has_rows = self.last_row.load(Relaxed) > heading
            || self.foreign_rows.load(Relaxed) >= FOREIGN_ROWS;
        (has_rows && heading < before && !self.text.lines.is_closed()).then(|| {
            several_tables(vec![
                format!("{}:{}", self.text.layout.top, heading - 1),
                format!("{heading}:"),
            ])
        })
    }
}
