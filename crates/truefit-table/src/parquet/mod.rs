//! Parquet files, read a page at a time. A row's number from 1 stands for its line.

mod meaning;
mod pages;
mod values;

use std::ops::Range;

use parquet::basic::LogicalType;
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
use crate::pipeline::{Scanned, Steps};
use crate::report::Report;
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
    /// Each row group that has rows to read: its index, its first line, and the lines that are wanted.
    groups: Vec<Group>,
}

type Group = (usize, u64, Range<u64>);

/// A place in some columns of a row group.
#[derive(Default)]
struct Cursor {
    /// Each column's meaning and, if it has values to read, its reader and the level of a value.
    readers: Vec<(Meaning, Option<(ColumnReader, i16)>)>,
    lines: Range<u64>,
}

impl Cursor {
    /// Reads up to `most` rows, and gives their lines.
    fn advance(&mut self, most: usize) -> Result<(Range<u64>, Vec<Values>)> {
        let most = most.min(BATCH_CELLS.div_ceil(self.readers.len().max(1)));
        let rows = (self.lines.end - self.lines.start).min(most as u64) as usize;
        let lines = self.lines.start..self.lines.start + rows as u64;
        let values = self.readers.iter_mut().map(|(meaning, reader)| match (reader, *meaning) {
            (Some((reader, defined)), meaning) => Values::read(reader, meaning, (rows, *defined)),
            (None, Meaning::Range(start, step)) => {
                let value =
                    |line| Some(i128::from(start) + i128::from(line - 1) * i128::from(step));
                Ok(Values::Integers(lines.clone().map(value).collect()))
            }
            (None, _) => Ok(Values::Bytes(vec![Some("[...]".into()); rows])),
        });
        let values = decode("Parquet", || values.collect())?;
        self.lines.start = lines.end;
        Ok((lines, values))
    }
}

impl Parquet {
    pub fn open(input: Input, options: &Options) -> Result<Self> {
        let footer = Pages::new(&input, i64::MAX);
        let metadata =
            decode("Parquet", || ParquetMetaDataReader::new().parse_and_finish(&footer))?;
        let width = metadata.file_metadata().schema_descr().num_columns();
        (width <= limits::COLUMNS).ok_or_else(Error::too_wide)?;
        let wanted = options.lines.unwrap_or_default();
        let (mut groups, mut first) = (Vec::new(), 1u64);
        for (index, group) in metadata.row_groups().iter().enumerate() {
            let end = first.saturating_add(group.num_rows().max(0) as u64);
            let lines = first.max(wanted.first())..end.min(wanted.last().saturating_add(1));
            groups.extend((!lines.is_empty()).then_some((index, first, lines)));
            first = end;
        }
        if groups.is_empty() || width == 0 {
            return Err(Error::data("the file has no rows to read"));
        }
        let (columns, meanings) = meaning::columns(metadata.file_metadata());
        Ok(Self { input, metadata, columns, meanings, groups })
    }

    /// Whether the footer says that a column starts with numbers that vary and have no gaps.
    pub fn has_numbers(&self, column: usize) -> bool {
        let group = self.metadata.row_group(self.groups[0].0);
        matches!(self.meanings[column], Meaning::Number | Meaning::Unsigned | Meaning::Single)
            && group.column(column).statistics().is_some_and(|it| {
                it.null_count_opt() == Some(0) && it.min_bytes_opt() != it.max_bytes_opt()
            })
    }

    fn cursor(&self, (index, first, lines): &Group, columns: &[usize]) -> Result<Cursor> {
        let group = self.metadata.row_group(*index);
        let reader = |&column: &usize| match self.meanings[column] {
            meaning @ (Meaning::Range(..) | Meaning::Opaque) => Ok((meaning, None)),
            meaning => {
                let chunk = group.column(column);
                let file = Pages::new(&self.input, chunk.uncompressed_size()).into();
                let pages =
                    SerializedPageReader::new(file, chunk, group.num_rows() as usize, None)?;
                let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
                Ok::<_, ParquetError>((
                    meaning,
                    Some((reader, chunk.column_descr().max_def_level())),
                ))
            }
        };
        let readers = decode("Parquet", || columns.iter().map(reader).collect())?;
        let mut cursor = Cursor { readers, lines: *first..lines.start };
        while !cursor.lines.is_empty() {
            cursor.advance(BATCH_ROWS)?;
        }
        Ok(Cursor { lines: lines.clone(), ..cursor })
    }

    /// A column's first `rows` cells, as text.
    pub fn sample(&self, column: usize, rows: usize) -> Result<Vec<Vec<u8>>> {
        let (mut cells, meaning) = (Vec::new(), self.meanings[column]);
        for group in &self.groups {
            let (lines, values) = self.cursor(group, &[column])?.advance(rows - cells.len())?;
            cells.extend((0..lines.count()).map(|row| values[0].text(row, meaning).into_owned()));
            if cells.len() == rows {
                break;
            }
        }
        Ok(cells)
    }

    /// The table with each column, under its name, as a row.
    pub fn transposed(&self, options: &Options) -> Result<Text> {
        let (mut table, mut columns) = (Transposer::default(), Vec::from_iter(&self.columns));
        columns.sort_by_key(|column| !column.is_index);
        for (place, column) in columns.into_iter().enumerate() {
            table.put(0, place, column.name.as_deref().unwrap_or_default().as_bytes())?;
            for (series, cell) in (1..).zip(self.sample(column.index, limits::COLUMNS)?) {
                table.put(series, place, &cell)?;
            }
        }
        table.finish(options)
    }

    /// One scan, whose threads each take a row group at a time.
    pub fn scan<S: Send>(&self, fields: &Fields, steps: Steps<S>) -> Scanned<S> {
        let columns = Vec::from_iter(fields.all.iter().map(|field| field.column.index));
        let (file, mut groups) = (self.metadata.file_metadata(), self.groups.iter());
        let has_offsets = fields.all.iter().any(|field| {
            let stored = file.schema_descr().columns().get(field.column.index);
            let kind =
                stored.and_then(|it| it.logical_type_ref()).filter(|_| field.slot != Slot::Key);
            matches!(kind, Some(LogicalType::Timestamp(it)) if it.is_adjusted_to_u_t_c)
        });
        let take = |cursor: &mut Cursor| {
            if cursor.lines.is_empty()
                && let Some(group) = groups.next()
            {
                *cursor = self.cursor(group, &columns)?;
            }
            Ok(!cursor.lines.is_empty())
        };
        let fill = |cursor: &mut Cursor, batch: &mut Batch, report: &mut Report| {
            let (lines, values) = cursor.advance(BATCH_ROWS)?;
            let share = (lines.end - lines.start) as f64 / file.num_rows().max(1) as f64;
            let column = |at: usize| (&values[at], cursor.readers[at].0, fields.all[at].slot);
            let mut all = (0..values.len()).map(column);
            batch.has_offsets = has_offsets;
            if fields.missing.is_empty()
                && all.all(|(it, meaning, slot)| it.copy(meaning, slot, batch))
            {
                batch.lines.extend(lines);
            } else {
                batch.abandon_row();
                for (row, line) in lines.enumerate() {
                    let cell = |at: usize| values[at].cell(row, column(at).1, column(at).2);
                    fields.row(line, cell, batch, report)?;
                }
            }
            Ok((share * self.input.len as f64).ceil() as u64)
        };
        // Each thread holds a page and a dictionary of each column, so memory sets the bound.
        let most = if steps.in_turn.is_some() { 1 } else { self.groups.len().min(8) };
        let threads = most.min((self.input.len >> 19) as usize);
        steps.run((self.input.len, threads), &fields.blank, take, fill)
    }
}
