//! An opened table, of whichever format.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::cell::{number, time};
use crate::column::{self, Column, Kind};
use crate::error::{Error, Result, printable};
use crate::field::Fields;
use crate::input::Input;
use crate::options::Options;
use crate::parquet::Parquet;
use crate::pipeline::{Scanned, Steps};
use crate::profile::{Profile, may_head_dates};
use crate::text::Text;
use crate::{signature, workbook};

/// The rows that show what a column holds. A wide table gives fewer, but never under eight.
const SAMPLE_ROWS: usize = 2000;
const SAMPLE_CELLS: usize = 1 << 14;

/// Where the cells come from. A worksheet is text by now.
#[derive(Debug)]
enum Source {
    Text(Box<Text>),
    Parquet(Arc<Parquet>),
}

/// The table in a file: found and sampled, but not yet read. [`Reader::new`](crate::Reader::new) reads it.
#[derive(Debug)]
pub struct Table {
    source: Source,
    columns: Vec<Column>,
    pub(crate) is_all_sampled: bool,
    pub(crate) options: Options,
    sheet: Option<String>,
}

impl Table {
    /// Finds the table in the file at `path`, or in standard input if that is `-`.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is past a limit, or holds no table or several.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        match path.as_ref() {
            path if path.as_os_str() == "-" => Self::from_reader(io::stdin().lock(), options),
            path => Self::new(Input::open(path)?, options),
        }
    }

    /// Finds the table in a stream, which is copied to a temporary file so that it can be read again.
    ///
    /// # Errors
    ///
    /// As for [`Table::open`].
    pub fn from_reader(stream: impl Read, options: &Options) -> Result<Self> {
        Self::new(Input::spool(stream)?, options)
    }

    fn new(input: Input, options: &Options) -> Result<Self> {
        let head = input.slice(0, 4096)?;
        let is_parquet = matches!(head[..], [b'P', b'A', b'R', b'1', next, ..]
            if next < b' ' && !next.is_ascii_whitespace() || input.slice(input.len - 4, 4)? == b"PAR1");
        let text = |text: Text| Source::Text(text.into());
        let (source, sheet) = if workbook::is_one(&head) {
            workbook::open(input, options).map(|(found, sheet)| (text(found), Some(sheet)))?
        } else if options.sheet.is_some() {
            return Err(Error::usage("this file is no workbook, so leave out").ask("sheet"));
        } else if is_parquet && options.transpose {
            (text(Parquet::open(input, options)?.transposed(options)?), None)
        } else if is_parquet {
            (Source::Parquet(Parquet::open(input, options)?.into()), None)
        } else {
            signature::refuse_others(&head, &input, options)?;
            (text(Text::open(input, &head, options)?), None)
        };
        let mut columns = match &source {
            Source::Text(text) => text.layout.columns.clone(),
            Source::Parquet(parquet) => parquet.columns.clone(),
        };
        let rows = (SAMPLE_CELLS / columns.len()).clamp(8, SAMPLE_ROWS);
        let mut sample = if let Source::Text(text) = &source { text.sample(rows)? } else { vec![] };
        for column in &mut columns {
            let (index, words) = (column.index, column.words());
            let is_plain = options.missing.is_empty() && !may_head_dates(&words);
            let mut cells = match &source {
                Source::Text(_) => std::mem::take(&mut sample[index]),
                // Its first cells would cost a whole page.
                Source::Parquet(file) if is_plain && file.has_numbers(index) => {
                    (column.kind, column.deferred) = (Kind::Number, Some((file.clone(), rows)));
                    continue;
                }
                Source::Parquet(file) => file.sample(index, rows)?,
            };
            cells.iter_mut().filter(|cell| options.marks_missing(cell)).for_each(Vec::clear);
            let profile = column.sampled.get_or_init(|| Profile::of(cells, &words));
            let suffixed = profile.suffixed.as_ref().filter(|cell| !number::is_number(cell));
            let unit = suffixed.map(|cell| printable(number::split_suffix(cell).1));
            (column.kind, column.unit) = (profile.kind, column.unit.take().or(unit));
        }
        let is_all_sampled = columns[0].profile().cells.len() < rows;
        // Trailing delimiters make no columns, unless later rows may yet fill them.
        let is_blank = |column: &mut Column| !column.has_name() && column.kind == Kind::Empty;
        while is_all_sampled && columns.len() > 1 && columns.pop_if(is_blank).is_some() {}
        // A data frame writes its index first, and under no name if it has none.
        let has_header = columns.iter().any(Column::has_name);
        if let Some(first) = columns.iter_mut().find(|column| column.kind != Kind::Empty) {
            first.is_index |= has_header && !first.has_name();
        }
        Ok(Self { source, columns, is_all_sampled, options: options.clone(), sheet })
    }

    /// Runs one scan. If the file has changed, that is the fault, whatever else went wrong.
    pub(crate) fn scan<S: Send>(&self, fields: &Fields, steps: Steps<S>) -> Scanned<S> {
        let (outcome, input) = match &self.source {
            Source::Text(text) => (text.scan(fields, steps), &text.input),
            Source::Parquet(parquet) => (parquet.scan(fields, steps), &parquet.input),
        };
        input.check_unchanged().and(outcome)
    }

    /// All its columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with this name or, failing that, this number from 1. `column 3` is always a place.
    ///
    /// # Errors
    ///
    /// If there is none, or there are several.
    pub fn column(&self, name: &str) -> Result<&Column> {
        column::find(&self.columns, name)
    }

    /// The columns in a list with commas. A whole name, such as `Temp, C`, wins over its pieces.
    ///
    /// # Errors
    ///
    /// As for [`Table::column`].
    pub fn listed(&self, list: &str) -> Result<Vec<&Column>> {
        let (mut pieces, mut columns) = (&Vec::from_iter(list.split(','))[..], Vec::new());
        while !pieces.is_empty() {
            let find = |count: usize| self.column(&pieces[..count].join(","));
            let count = (2..=pieces.len().min(8)).rfind(|&count| find(count).is_ok()).unwrap_or(1);
            columns.push(find(count)?);
            pieces = &pieces[count..];
        }
        Ok(columns)
    }

    /// The text by which a [`Request`](crate::Request) names this column and no other.
    pub fn reference(&self, column: &Column) -> String {
        let finds = |it: &String| self.column(it).is_ok_and(|found| found.index == column.index);
        let name =
            column.name.clone().filter(|it| !it.starts_with('-') && !it.contains('\u{fffd}'));
        let found = name.into_iter().chain([column.number().to_string()]).find(finds);
        found.unwrap_or_else(|| format!("column {}", column.number()))
    }

    /// Whether most of a column's first cells match [`Options::date_format`].
    pub fn fits_date_format(&self, column: &Column) -> bool {
        let Some(pattern) = &self.options.date_format else { return false };
        let fitting =
            column.profile().filled().filter(|it| time::parse_pattern(it, pattern).is_ok());
        2 * fitting.count() > column.profile().filled().count()
    }

    /// The line of its first row, from 1. Those before it are titles and headers.
    pub fn first_line(&self) -> u64 {
        match &self.source {
            Source::Text(text) => text.layout.start.line,
            Source::Parquet(_) => self.options.lines.unwrap_or_default().first(),
        }
    }

    /// The name of the worksheet that it is on.
    pub fn sheet(&self) -> Option<&str> {
        self.sheet.as_deref()
    }
}
