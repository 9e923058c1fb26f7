//! Parquet files, read a page at a time. A row's number from 1 stands for its line.

mod meaning;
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
use crate::column::Column;
use crate::error::{Error, Result, decode};
use crate::field::{Fields, Slot};
use crate::input::Input;
use crate::limits;
use crate::options::Options;
use crate::pipeline::Pieces;
use crate::report::Report;
use crate::table::Visit;
use crate::text::{Text, Transposer};
use meaning::Meaning;
use pages::Pages;
use values::Values;

/// The most rows in a batch, and the most cells.
const BATCH_ROWS: usize = 8192;
const BATCH_CELLS: usize = 1 << 17;

#[derive(Debug)]
pub(crate) struct Parquet {
    pub input: Input,
    metadata: ParquetMetaData,
    pub columns: Vec<Column>,
    meanings: Vec<Meaning>,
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
    /// Each column, with its reader if it has values to read.
    readers: Vec<(usize, Option<ColumnReader>)>,
    lines: Range<u64>,
}

impl Parquet {
    pub fn open(input: Input, options: &Options) -> Result<Self> {
        let metadata = decode("Parquet", || {
            ParquetMetaDataReader::new().parse_and_finish(&Pages::unchecked(&input))
        })?;
        let schema = metadata.file_metadata().schema_descr_ptr();
        if schema.num_columns() > limits::COLUMNS {
            return Err(Error::too_wide());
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
        let (columns, meanings) = meaning::columns(metadata.file_metadata());
        Ok(Self { input, metadata, columns, meanings, groups })
    }

    fn cursor(&self, group: &Group, columns: impl Iterator<Item = usize>) -> Result<Cursor> {
        let metadata = self.metadata.row_group(group.index);
        let reader = |column: usize| {
            if matches!(self.meanings[column], Meaning::Range { .. } | Meaning::Opaque) {
                return Ok((column, None));
            }
            let (chunk, rows) = (metadata.column(column), metadata.num_rows() as usize);
            let pages = SerializedPageReader::new(
                Arc::new(Pages::of(&self.input, chunk)),
                chunk,
                rows,
                None,
            )?;
            Ok::<_, ParquetError>((
                column,
                Some(get_column_reader(chunk.column_descr_ptr(), Box::new(pages))),
            ))
        };
        let readers = decode("Parquet", || columns.map(reader).collect())?;
        let mut cursor =
            Cursor { readers, lines: group.lines.start - group.skip as u64..group.lines.start };
        while !cursor.lines.is_empty() {
            self.advance(&mut cursor, BATCH_ROWS)?;
        }
        Ok(Cursor { lines: group.lines.clone(), ..cursor })
    }

    /// Reads up to `most` rows, and gives their lines.
    fn advance(&self, cursor: &mut Cursor, most: usize) -> Result<(Range<u64>, Vec<Values>)> {
        let most = most.min(BATCH_CELLS.div_ceil(cursor.readers.len().max(1)));
        let lines = cursor.lines.start
            ..cursor.lines.end.min(cursor.lines.start.saturating_add(most as u64));
        let (rows, schema) =
            ((lines.end - lines.start) as usize, self.metadata.file_metadata().schema_descr());
        let read = |(column, reader): &mut (usize, Option<ColumnReader>)| match (
            reader,
            self.meanings[*column],
        ) {
            (Some(reader), meaning) => {
                Values::read(reader, meaning, (rows, schema.column(*column).max_def_level()))
            }
            (None, Meaning::Range { start, step }) => {
                let value =
                    |line: u64| Some(i128::from(start) + i128::from(line - 1) * i128::from(step));
                Ok(Values::Integers(lines.clone().map(value).collect()))
            }
            (None, _) => Ok(Values::Texts(vec![Some("[...]".into()); rows])),
        };
        let values = decode("Parquet", || cursor.readers.iter_mut().map(read).collect())?;
        cursor.lines.start = lines.end;
        Ok((lines, values))
    }

    /// Shows `visit` a column's cells in order.
    pub fn survey(&self, column: usize, visit: Visit) -> Result<()> {
        for group in &self.groups {
            let mut cursor = self.cursor(group, std::iter::once(column))?;
            while !cursor.lines.is_empty() {
                let (lines, values) = self.advance(&mut cursor, 256)?;
                if lines.enumerate().any(|(row, line)| visit(line, &values[0].text(row)).is_break())
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// A column's first `rows` cells.
    pub fn sample(&self, column: usize, rows: usize) -> Result<Vec<Vec<u8>>> {
        let mut cells = Vec::new();
        self.survey(column, &mut |_, cell| {
            cells.push(cell.to_vec());
            if cells.len() < rows { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(cells)
    }

    /// The table with each column, under its name, as a row.
    pub fn transposed(&self, options: &Options) -> Result<Text> {
        let (mut table, mut columns) = (Transposer::default(), Vec::from_iter(&self.columns));
        columns.sort_by_key(|column| !column.is_index);
        for (place, column) in columns.into_iter().enumerate() {
            let cells = self.sample(column.index, limits::COLUMNS)?;
            let name = column.name.as_deref().unwrap_or_default().as_bytes();
            for (series, cell) in
                std::iter::once(name).chain(cells.iter().map(Vec::as_slice)).enumerate()
            {
                table.put(series, place, cell)?;
            }
        }
        table.finish(options)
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
        let (lines, mut columns) = self.table.advance(cursor, BATCH_ROWS)?;
        let fields = &self.fields.all;
        let all_rows = self.table.metadata.file_metadata().num_rows().max(1);
        let bytes = (self.table.input.len as f64 * (lines.end - lines.start) as f64
            / all_rows as f64)
            .ceil() as u64;
        let mut is_plain = self.fields.missing.is_empty();
        for (field, values) in fields.iter().zip(&mut columns) {
            let meaning = self.table.meanings[field.column.index];
            batch.has_offsets |=
                field.slot != Slot::Key && matches!(meaning, Meaning::Time { is_utc: true, .. });
            if let (Slot::Number(_), Values::Integers(integers)) = (field.slot, &*values) {
                // The narrower conversion is a single instruction.
                let number =
                    |it: i128| i64::try_from(it).map_or_else(|_| it as f64, |it| it as f64);
                *values = Values::Numbers(
                    integers.iter().map(|it| it.map_or(f64::NAN, number)).collect(),
                    false,
                );
            }
            is_plain &= matches!((field.slot, &*values), (Slot::Number(_), Values::Numbers(all, _))
                if all.iter().fold(true, |so_far, number| so_far & number.is_finite()));
        }
        if is_plain {
            for (field, values) in fields.iter().zip(columns) {
                if let (Slot::Number(slot), Values::Numbers(numbers, _)) = (field.slot, values) {
                    batch.numbers[slot] = numbers;
                }
            }
            batch.lines.extend(lines);
            return Ok(bytes);
        }
        for (row, line) in lines.enumerate() {
            self.fields.row(
                line,
                |index| columns[index].cell(row, fields[index].slot),
                batch,
                report,
            )?;
        }
        Ok(bytes)
    }
}

impl Pieces for Rows<'_> {
    /// The row group in hand, and the pieces read so far.
    type Worker = (Option<Cursor>, u64);

    fn useful_threads(&self, in_order: bool) -> usize {
        // Each thread holds a page and a dictionary of each column, so memory sets the bound.
        if in_order {
            1
        } else {
            self.table.groups.len().min((self.table.input.len >> 19) as usize).min(8)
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
                match self
                    .table
                    .cursor(group, self.fields.all.iter().map(|field| field.column.index))
                {
                    Ok(fresh) => cursor.insert(fresh),
                    Err(error) => return Some((*pieces - 1, Err(error))),
                }
            }
        };
        Some((*pieces - 1, self.read(cursor, batch, report)))
    }
}
