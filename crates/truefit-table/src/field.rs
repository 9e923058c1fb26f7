//! A used column's conventions, and the reading of its cells by them.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::batch::Batch;
use crate::cell::number::{self, Evidence};
use crate::cell::time;
use crate::cell::{UNCALCULATED, is_missing, parse_number};
use crate::column::{Column, Kind};
use crate::conventions::settle_decimal;
use crate::error::{Error, Result, quote};
use crate::joined::Part;
use crate::markers::{self, HUGE};
use crate::options::{DateOrder, Decimal};
use crate::report::{self, Reason, Report};
use crate::table::Table;

/// No digit can follow the digits, so with this for a decimal mark only whole numbers are read.
pub(crate) const NO_MARK: u8 = b'0';

/// A cell as a format yields it. One with a type of its own is typed only where its slot has that type.
pub(crate) enum Cell<'a> {
    Text(Cow<'a, [u8]>),
    Number(f64),
    Time(i128),
}

/// Where in a batch a cell goes, and how it is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Number(usize),
    /// A date, or a time that stands alone.
    Time(DateOrder),
    /// Excel's count of days.
    Serial,
    /// A count of nanoseconds.
    Count,
    /// Some of the text that the date pattern reads, and whether it is the last.
    Pattern(bool),
    /// A year, or a part of the date just read.
    Part(Part),
    /// The time of day of the date just read.
    TimeOfDate,
    Key,
}

#[derive(Debug)]
pub(crate) struct Field<'a> {
    pub column: &'a Column,
    pub slot: Slot,
    /// Unset while only whole numbers have been seen.
    decimal: OnceLock<Result<Decimal>>,
}

/// The used columns of a table.
#[derive(Debug)]
pub(crate) struct Fields<'a> {
    table: &'a Table,
    pub all: Vec<Field<'a>>,
    /// The options' missing values that are numbers, in double and single precision.
    pub missing: Vec<f64>,
}

impl<'a> Fields<'a> {
    pub fn new(table: &'a Table, slots: Vec<(&'a Column, Slot)>) -> Self {
        let proven = |column: &Column| match column.profile.decimal {
            Some(Evidence::Proves(decimal)) if column.kind() == Kind::Number => Some(decimal),
            _ => None,
        };
        let marks = || table.columns().iter().filter_map(proven);
        let (given, usual) =
            (table.options.decimal, marks().min().filter(|&it| marks().max() == Some(it)));
        let field = |(column, slot): (&'a Column, Slot)| {
            let has_points = column.profile.decimal == Some(Evidence::Either(Decimal::Point));
            let decimal =
                given.or(proven(column)).or(usual).or(has_points.then_some(Decimal::Point));
            Field { column, slot, decimal: decimal.map_or_else(OnceLock::new, |it| Ok(it).into()) }
        };
        let number =
            |word: &String| word.parse().ok().or_else(|| parse_number(word, given.or(usual)).ok());
        let missing = table.options.missing.iter().filter_map(number);
        let missing = missing
            .flat_map(|value| {
                [
                    value,
                    if value.abs() < 1e7 || value.abs() >= HUGE {
                        (value as f32).into()
                    } else {
                        value
                    },
                ]
            })
            .collect();
        Self { table, all: slots.into_iter().map(field).collect(), missing }
    }

    /// The mark by which a plain decimal in this column needs no other check, if there is one.
    pub fn plain_mark(&self, field: &Field) -> Option<u8> {
        let mark = match field.decimal.get() {
            Some(decimal) => decimal.as_ref().ok()?.mark(),
            None => NO_MARK,
        };
        (self.missing.is_empty() && field.column.profile.suffixed.is_none()).then_some(mark)
    }

    /// Adds a row to `batch`, or counts it as skipped. `cell` gives the cell of the field at an index.
    #[inline]
    pub fn row<'c>(
        &self,
        line: u64,
        cell: impl Fn(usize) -> Cell<'c>,
        batch: &mut Batch,
        report: &mut Report,
    ) -> Result<()> {
        for (index, field) in self.all.iter().enumerate() {
            let cell = cell(index);
            if let Some(reason) = self.read(field, &cell, batch).map_err(|error| error.at(line))? {
                batch.skip_row();
                report.skip(reason, line, if let Cell::Text(text) = &cell { text } else { b"" });
                return Ok(());
            }
        }
        batch.mends.dedup();
        batch
            .mends
            .drain(..)
            .for_each(|reason| report::note(&mut report.mended, reason, line, b""));
        batch.lines.push(line);
        Ok(())
    }

    /// Appends a cell to the unfinished row of `batch`, or says why the row must be skipped.
    #[inline(always)]
    pub fn read(&self, field: &Field, cell: &Cell, batch: &mut Batch) -> Result<Option<Reason>> {
        let text = match (cell, field.slot) {
            (Cell::Text(text), _) => text,
            (&Cell::Number(value), slot) => {
                return put_number(self.check(field, value)?, slot, batch);
            }
            (&Cell::Time(nanos), slot) => return put_time(nanos, slot, batch),
        };
        if **text == *UNCALCULATED.as_bytes() {
            return Err(Error::data(format!(
                "{} has a formula with no stored value; open the workbook in a spreadsheet, and save it again",
                field.column.mention()
            )));
        }
        let is_marked = text.is_empty() || self.table.options.marks_missing(text);
        let skip =
            if is_marked { Some(Reason::Missing) } else { self.read_text(field, text, batch)? };
        let skip = skip.map(|reason| if is_missing(text) { Reason::Missing } else { reason });
        if (skip, field.slot) == (Some(Reason::Missing), Slot::TimeOfDate) {
            batch.mends.push(Reason::NoTime);
            return Ok(None);
        }
        Ok(skip)
    }

    #[inline(always)]
    fn read_text(&self, field: &Field, cell: &[u8], batch: &mut Batch) -> Result<Option<Reason>> {
        let time = match field.slot {
            Slot::Part(Part::Month) if let Some(month) = time::month(cell) => {
                return put_number(Some(month as f64), field.slot, batch);
            }
            Slot::Number(_) | Slot::Part(_) => {
                let Some(value) = self.number(field, cell)? else {
                    return Ok(Some(Reason::Unreadable));
                };
                batch.mends.extend((number::unmarked(cell) != cell).then_some(Reason::Footnote));
                return put_number(self.check(field, value)?, field.slot, batch);
            }
            Slot::Count => {
                return number::wide_integer(cell)
                    .map_or(Ok(Some(Reason::Unreadable)), |it| put_time(it, field.slot, batch));
            }
            // `NA` and `None` are names of groups as often as not.
            Slot::Key => {
                match cell.contains(&b'"') {
                    true => batch
                        .push_key(String::from_utf8_lossy(cell).replace("\"\"", "\"").as_bytes()),
                    false => batch.push_key(cell),
                }
                return Ok(None);
            }
            Slot::Pattern(is_last) => {
                batch.date.extend([cell, b" "].into_iter().flatten());
                let Some(pattern) = self.table.options.date_format.as_ref().filter(|_| is_last)
                else {
                    return Ok(None);
                };
                time::parse_pattern(std::mem::take(&mut batch.date).trim_ascii_end(), pattern).ok()
            }
            Slot::Serial => time::parse_serial(cell),
            Slot::Time(order) => match time::parse(cell, order) {
                None => return misordered(field, cell).map_or(Ok(Some(Reason::Unreadable)), Err),
                time => time.filter(|time| time.has_date() != (field.column.kind() == Kind::Clock)),
            },
            Slot::TimeOfDate => time::parse(cell, DateOrder::Dmy).filter(|time| !time.has_date()),
        };
        let Some(time) = time else { return Ok(Some(Reason::Unreadable)) };
        batch.has_offsets |= time.has_offset;
        put_time(time.nanos, field.slot, batch)
    }

    /// Passes a number that is not missing.
    fn check(&self, field: &Field, value: f64) -> Result<Option<f64>> {
        if value.is_nan() || self.missing.contains(&value) {
            Ok(None)
        } else if value.is_infinite() {
            let cause = format!(
                "{} is infinite; mend the value, or skip such rows with",
                field.column.mention()
            );
            Err(Error::data(cause).offer("missing", &[&value.to_string()]))
        } else {
            Ok(Some(value))
        }
    }

    fn number(&self, field: &Field, cell: &[u8]) -> Result<Option<f64>> {
        let (column, (digits, suffix)) = (field.column, number::split_suffix(cell));
        let decimal = match field.decimal.get() {
            Some(decimal) => decimal.clone()?,
            None if number::evidence(digits).is_none() => Decimal::Point,
            None => field.decimal.get_or_init(|| settle_decimal(self.table, column)).clone()?,
        };
        let Some(value) = number::parse(digits, decimal) else {
            if number::parse(digits, decimal.other()).is_none() {
                return Ok(number::truth(cell).filter(|_| column.kind() == Kind::Text));
            }
            let (cell, mark, column) = (quote(cell), char::from(decimal.mark()), column.mention());
            let cause = format!("{cell} does not fit the decimal mark '{mark}' of {column}");
            return Err(Error::ambiguous(cause + "; use one mark throughout, and name it with")
                .offer("decimal", &[""]));
        };
        let usual = column.profile.suffixed.as_deref();
        // Zero is zero in any unit, and a marker has none.
        let is_unitless = || {
            suffix.is_empty()
                && (value == 0.0
                    || self.missing.contains(&value)
                    || value < 0.0 && markers::shape(value).is_some())
        };
        if suffix != usual.map_or(&[][..], |usual| number::split_suffix(usual).1) && !is_unitless()
        {
            let (cell, other) = (quote(cell), quote(usual.unwrap_or(column.profile.example())));
            let cause = format!(
                "{} mixes units: {cell} and {other} differ in their suffix",
                column.mention()
            );
            return Err(Error::data(cause + "; convert them to one, or name a value to skip with")
                .offer("missing", &[""]));
        }
        Ok(Some(value))
    }
}

#[inline]
fn put_number(value: Option<f64>, slot: Slot, batch: &mut Batch) -> Result<Option<Reason>> {
    match (value, slot) {
        (Some(value), Slot::Number(slot)) => batch.numbers[slot].push(value),
        (Some(value), Slot::Part(part)) => {
            let so_far = batch.times.pop_if(|_| part != Part::Year).unwrap_or(0);
            let Some(instant) = part.apply(so_far, value) else {
                return Ok(Some(Reason::Unreadable));
            };
            batch.times.push(instant);
        }
        _ => return Ok(Some(Reason::Missing)),
    }
    Ok(None)
}

#[inline]
fn put_time(nanos: i128, slot: Slot, batch: &mut Batch) -> Result<Option<Reason>> {
    let date = batch.times.pop_if(|_| slot == Slot::TimeOfDate).unwrap_or(0);
    batch.times.push(date + nanos);
    Ok(None)
}

/// The error for a date that is valid only in another order than its column's.
fn misordered(field: &Field, cell: &[u8]) -> Option<Error> {
    let reads = |order| time::parse(cell, order).is_some();
    (reads(DateOrder::Dmy) != reads(DateOrder::Mdy)).then(|| {
        Error::ambiguous(format!(
            "{} has its day and month the other way round from {}; use one order throughout, and name it with",
            quote(cell),
            field.column.mention()
        )).offer("date_order", &[""])
    })
}
