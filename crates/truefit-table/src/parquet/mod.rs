//! Parquet files, read a page at a time. A row's number from 1 stands for its line.

mod pages;
mod values;

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;

use crate::batch::Batch;
use crate::column::{Column, Kind};
use crate::error::{Error, Result, decode, printable};
use crate::field::{Fault, Field, Fields, Slot};
use crate::input::Input;
use crate::limits;
use crate::options::Options;
use crate::pipeline::Pieces;
use crate::report::{Reason, Report};
use pages::Pages;
use values::{Meaning, Values};

/// The most rows in a batch, and the most cells.
const BATCH_ROWS: usize = 8192;
const BATCH_CELLS: usize = 1 << 17;
/// How many rows show what a column holds, where its type does not.
const SAMPLE_ROWS: usize = 256;

#[derive(Debug)]
pub(crate) struct Parquet {
    input: Input,
    metadata: ParquetMetaData,
    columns: Vec<Column>,
    groups: Vec<Group>,
}

/// A row group that has rows to read.
#[derive(Debug)]
struct Group {
    index: usize,
    /// How many of its rows come before `lines`.
    skip: usize,
    lines: Range<u64>,
}

/// A place in some columns of a row group.
pub(crate) struct Cursor {
    readers: Vec<(usize, ColumnReader)>,
    lines: Range<u64>,
}

impl Parquet {
    pub fn open(input: Input, options: &Options) -> Result<Self> {
        let metadata = decode("Parquet", || {
            ParquetMetaDataReader::new().parse_and_finish(&Pages::unchecked(&input))
        })?;
        let schema = metadata.file_metadata().schema_descr_ptr();
        if schema.num_columns() > limits::COLUMNS {
            return Err(Error::limit(format!(
                "the table has more than the limit of {} columns",
                limits::COLUMNS
            )));
        }
        let wanted = options.lines.unwrap_or_default();
        let (mut groups, mut first) = (Vec::new(), 1u64);
        for (index, group) in metadata.row_groups().iter().enumerate() {
            let end = first.saturating_add(group.num_rows().max(0) as u64);
            let lines = first.max(wanted.first())..end.min(wanted.last().saturating_add(1));
            if !lines.is_empty() {
                groups.push(Group { index, skip: (lines.start - first) as usize, lines });
            }
            first = end;
        }
        if groups.is_empty() || schema.num_columns() == 0 {
            return Err(Error::data("the file has no rows to read"));
        }
        let mut table = Self { input, metadata, columns: Vec::new(), groups };
        for (index, descriptor) in schema.columns().iter().enumerate() {
            let name = Some(printable(descriptor.path().string())).filter(|name| !name.is_empty());
            let mut column = Column { index, name, ..Column::default() };
            match Meaning::of(descriptor) {
                Meaning::Nested => {
                    (column.profile.kind, column.profile.example) = (Kind::Text, b"[...]".to_vec())
                }
                Meaning::Time { kind, nanos, .. } => {
                    column.profile.kind = kind;
                    column.profile.has_time_of_day = nanos < crate::cell::time::DAY;
                }
                meaning
                    if meaning == Meaning::Text
                        || index == 0
                            && descriptor.physical_type() != parquet::basic::Type::DOUBLE =>
                {
                    let mut cells = Vec::new();
                    table.cells(index, &mut |_, cell| {
                        cells.push(cell.to_vec());
                        if cells.len() < SAMPLE_ROWS {
                            ControlFlow::Continue(())
                        } else {
                            ControlFlow::Break(())
                        }
                    })?;
                    column.observe(&cells.iter().map(Vec::as_slice).collect::<Vec<_>>(), true);
                }
                _ => column.profile.kind = Kind::Number,
            }
            table.columns.push(column);
        }
        Ok(table)
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn bytes(&self) -> u64 {
        self.input.len
    }

    fn meaning(&self, column: usize) -> Meaning {
        Meaning::of(&self.metadata.file_metadata().schema_descr().column(column))
    }

    fn cursor(&self, group: &Group, columns: impl Iterator<Item = usize>) -> Result<Cursor> {
        let metadata = self.metadata.row_group(group.index);
        let reader = |column: usize| {
            let chunk = metadata.column(column);
            let pages = SerializedPageReader::new(
                Arc::new(Pages::of(&self.input, chunk)),
                chunk,
                metadata.num_rows() as usize,
                None,
            )?;
            let mut reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
            for passed in (0..group.skip).step_by(BATCH_ROWS) {
                Values::read(
                    &mut reader,
                    chunk.column_descr(),
                    BATCH_ROWS.min(group.skip - passed),
                )?;
            }
            Ok::<_, ParquetError>((column, reader))
        };
        let readers = decode("Parquet", || columns.map(reader).collect())?;
        Ok(Cursor { readers, lines: group.lines.clone() })
    }

    /// Reads up to `most` rows, and gives their lines.
    fn advance(&self, cursor: &mut Cursor, most: usize) -> Result<(Range<u64>, Vec<Values>)> {
        let rows = (cursor.lines.end - cursor.lines.start).min(most as u64);
        let schema = self.metadata.file_metadata().schema_descr();
        let read = |(column, reader): &mut (usize, ColumnReader)| {
            Values::read(reader, &schema.column(*column), rows as usize)
        };
        let values = decode("Parquet", || cursor.readers.iter_mut().map(read).collect())?;
        cursor.lines.start += rows;
        Ok((cursor.lines.start - rows..cursor.lines.start, values))
    }

    fn cells(
        &self,
        column: usize,
        visit: &mut dyn FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        for group in &self.groups {
            let mut cursor = self.cursor(group, std::iter::once(column))?;
            while !cursor.lines.is_empty() {
                let (lines, values) = self.advance(&mut cursor, SAMPLE_ROWS)?;
                if lines
                    .enumerate()
                    .try_for_each(|(row, line)| visit(line, &values[0].text(row)))
                    .is_break()
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Shows `visit` a column's cells, if they are text: other types leave nothing to settle.
    pub fn survey(
        &self,
        column: usize,
        visit: &mut dyn FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        if self.meaning(column) == Meaning::Text { self.cells(column, visit) } else { Ok(()) }
    }
}

/// One scan of a Parquet file, whose threads each take a row group at a time.
pub(crate) struct Rows<'a> {
    table: &'a Parquet,
    fields: &'a Fields<'a>,
    next_group: AtomicUsize,
}

impl<'a> Rows<'a> {
    pub fn new(table: &'a Parquet, fields: &'a Fields<'a>) -> Self {
        Self { table, fields, next_group: AtomicUsize::new(0) }
    }

    fn read(&self, cursor: &mut Cursor, batch: &mut Batch, report: &mut Report) -> Result<u64> {
        let most = BATCH_ROWS.min(BATCH_CELLS.div_ceil(cursor.readers.len().max(1)));
        let (lines, mut columns) = self.table.advance(cursor, most)?;
        let all_rows = self.table.metadata.file_metadata().num_rows().max(1);
        let bytes = (self.table.bytes() as f64 * (lines.end - lines.start) as f64 / all_rows as f64)
            .ceil() as u64;
        for (field, values) in self.fields.iter().zip(&mut columns) {
            batch.has_offsets |= field.slot != Slot::Key
                && matches!(
                    self.table.meaning(field.column.index),
                    Meaning::Time { is_utc: true, .. }
                );
            if let (Slot::Number(_), Values::Integers(integers)) = (field.slot, &*values) {
                // The narrower conversion is a single instruction.
                let number = |integer: i128| {
                    i64::try_from(integer).map_or_else(|_| integer as f64, |integer| integer as f64)
                };
                *values = Values::Numbers(
                    integers.iter().map(|integer| integer.map_or(f64::NAN, number)).collect(),
                );
            }
        }
        let is_plain = |(field, values): (&Field, &Values)| match (field.slot, values) {
            (Slot::Number(_), Values::Numbers(numbers)) => {
                numbers.iter().fold(true, |all, number| all & number.is_finite())
            }
            _ => false,
        };
        if self.fields.missing_number.is_none() && self.fields.iter().zip(&columns).all(is_plain) {
            for (field, values) in self.fields.iter().zip(columns) {
                if let (Slot::Number(slot), Values::Numbers(numbers)) = (field.slot, values) {
                    batch.numbers[slot] = numbers;
                }
            }
            batch.finish_rows(lines);
            return Ok(bytes);
        }
        for (row, line) in lines.enumerate() {
            match self.fields.iter().zip(&columns).try_for_each(|(field, values)| {
                self.cell(field, values, row, batch).map_err(|fault| (fault, values))
            }) {
                Ok(()) => batch.finish_row(line),
                Err((fault, values)) => fault.record(line, &values.text(row), batch, report)?,
            }
        }
        Ok(bytes)
    }

    #[inline]
    fn cell(
        &self,
        field: &Field,
        values: &Values,
        row: usize,
        batch: &mut Batch,
    ) -> Result<(), Fault> {
        let missing = Fault::Skip(Reason::Missing);
        match (field.slot, values) {
            (Slot::Number(slot), Values::Numbers(numbers)) => {
                batch.numbers[slot].push(self.fields.check(field, numbers[row])?)
            }
            (Slot::Time(_), Values::Times(times)) => batch.times.push(times[row].ok_or(missing)?),
            (Slot::TimeOfDate, Values::Times(times)) => {
                *batch.times.last_mut().expect("the date is read first") +=
                    times[row].ok_or(missing)?
            }
            _ => self.fields.read(field, &values.text(row), batch)?,
        }
        Ok(())
    }
}

impl Pieces for Rows<'_> {
    /// The row group in hand, and the pieces read so far.
    type Worker = (Option<Cursor>, u64);

    fn worker(&self) -> Self::Worker {
        (None, 0)
    }

    fn useful_threads(&self, in_order: bool) -> usize {
        // Each thread holds a page and a dictionary of each column, so memory sets the bound.
        if in_order {
            1
        } else {
            self.table.groups.len().min((self.table.bytes() >> 19) as usize).min(8)
        }
    }

    fn fill(
        &self,
        (cursor, pieces): &mut Self::Worker,
        batch: &mut Batch,
        report: &mut Report,
    ) -> Option<(u64, Result<u64>)> {
        *pieces += 1;
        let cursor = match cursor {
            Some(cursor) if !cursor.lines.is_empty() => cursor,
            _ => {
                let group = self.table.groups.get(self.next_group.fetch_add(1, Relaxed))?;
                match self.table.cursor(group, self.fields.iter().map(|field| field.column.index)) {
                    Ok(fresh) => cursor.insert(fresh),
                    Err(error) => return Some((*pieces - 1, Err(error))),
                }
            }
        };
        Some((*pieces - 1, self.read(cursor, batch, report)))
    }
}
