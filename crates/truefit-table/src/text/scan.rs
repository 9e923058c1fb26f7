//! One scan of a text table: chunks of lines to batches of rows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Text;
use super::chunks::{CHUNK_BYTES, Chunk};
use super::layout::several_tables;
use super::regular::Plan;
use super::shape::Role;
use super::split::Record;
use crate::batch::Batch;
use crate::cell::Class;
use crate::error::{Error, Result};
use crate::field::{Cell, Fields};
use crate::pipeline::{Scanned, Steps};
use crate::report::{Reason, Report};

/// How many lines of values in another shape, after a heading, make a table and not a footer.
const FOREIGN_ROWS: u64 = 20;

/// The signs of a second table, which only the chunks together show.
struct Signs {
    first_heading: AtomicU64,
    last_row: AtomicU64,
    foreign_rows: AtomicU64,
}

impl Text {
    pub fn scan<S: Send>(&self, fields: &Fields, steps: Steps<S>) -> Scanned<S> {
        let signs =
            Signs { first_heading: u64::MAX.into(), last_row: 0.into(), foreign_rows: 0.into() };
        let (mut chunks, layout) = (self.chunks(), &self.layout);
        let fill = |chunk: &mut Chunk, batch: &mut Batch, report: &mut Report| {
            let is_first = chunk.start.line == layout.start.line;
            let strays = layout.strays.iter().filter(|_| is_first);
            strays.for_each(|&line| report.skip(Reason::NotARow, line, b""));
            let parsed = self.parse(chunk, fields, &signs, batch, report);
            let last = parsed.as_ref().map_or_else(Error::line, |()| batch.lines.last().copied());
            signs.last_row.fetch_max(last.unwrap_or(0), Relaxed);
            parsed.map(|()| chunk.text().len() as u64 + u64::from(is_first) * chunk.start.offset)
        };
        let size = (self.input.len, (self.input.len / (2 * CHUNK_BYTES as u64)) as usize);
        let outcome = steps.run(size, &fields.blank, |chunk| chunks.read(chunk, CHUNK_BYTES), fill);
        let heading = signs.first_heading.into_inner();
        if (signs.last_row.into_inner() > heading
            || signs.foreign_rows.into_inner() >= FOREIGN_ROWS)
            && outcome.as_ref().err().map_or(Some(u64::MAX), Error::line) > Some(heading)
            && !self.lines.is_closed()
        {
            return Err(several_tables(&[(layout.top, Some(heading - 1)), (heading, None)]));
        }
        outcome
    }

    fn parse(
        &self,
        chunk: &Chunk,
        fields: &Fields,
        signs: &Signs,
        batch: &mut Batch,
        report: &mut Report,
    ) -> Result<()> {
        let (shape, room, text) = (&self.layout.shape, self.layout.room, chunk.text());
        let (plan, mut record) = (Plan::new(shape, room, fields), Record::default());
        let end =
            self.layout.end.saturating_sub(chunk.start.offset).min(text.len() as u64) as usize;
        let (mut at, mut line, mut after_blank) = (0, chunk.start.line, chunk.after_blank);
        let read = if shape.dialect.is_spaces() { Plan::read::<true> } else { Plan::read::<false> };
        loop {
            if let Some(plan) = plan.as_ref().filter(|_| !(after_blank && shape.is_rigid)) {
                let stop = read(plan, chunk.padded(), at..end, line, batch);
                (after_blank, (at, line)) = (after_blank && stop.0 == at, stop);
            }
            if at >= text.len() {
                return Ok(());
            }
            shape.dialect.split(&text[at..], &mut record);
            shape.restore_gaps(&mut record);
            match shape.role(&record, after_blank) {
                Role::Blank => {}
                Role::Comment | Role::Unfilled if at >= end => {}
                Role::Comment => report.skip(Reason::NotARow, line, record.text),
                Role::Row | Role::Labelled if shape.swallows_rows(&record) => {
                    let cause = "a quote that opens here makes one cell of the rows after it; remove or double it";
                    return Err(Error::ambiguous(cause).at(line));
                }
                Role::Row | Role::Labelled if at < end && shape.has_split_number(&record, room) => {
                    report.skip(Reason::ExtraCells, line, record.text);
                    batch.skip_row();
                }
                Role::Row | Role::Labelled | Role::Unfilled if at < end => {
                    let text = |index: usize| record.cells.get(fields.all[index].column.index);
                    let cell = |index| Cell::Text(text(index).copied().unwrap_or_default().into());
                    fields.row(line, cell, batch, report)?;
                }
                role => {
                    report.skip(Reason::NotARow, line, record.text);
                    let mut values =
                        record.cells.iter().filter(|it| shape.class(it) == Class::Value);
                    if role == Role::Heading {
                        signs.first_heading.fetch_min(line, Relaxed);
                    } else if at < end || self.input.len > CHUNK_BYTES as u64 {
                        signs.foreign_rows.fetch_add(values.nth(1).is_some().into(), Relaxed);
                    }
                }
            }
            (at, line) = (at + record.text.len(), line + record.lines);
            after_blank = record.is_blank();
        }
    }
}
