//! The reading of a used column's cells, whichever format they come from.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::batch::Batch;
use crate::cell::number::{self, Evidence};
use crate::cell::{UNCALCULATED, is_missing, parse_number, time, unquoted};
use crate::column::{Column, Kind};
use crate::error::{Error, Result, quote};
use crate::joined::Part;
use crate::markers::{self, HUGE};
use crate::options::{DateOrder, Decimal};
use crate::report::{self, Reason, Report};
use crate::survey;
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

impl Slot {
    /// Its place among a batch's numbers.
    pub fn number(self) -> Option<usize> {
        if let Self::Number(place) = self { Some(place) } else { None }
    }
}

/// Columns, and how each is read.
pub(crate) type Slots<'a> = Vec<(&'a Column, Slot)>;

/// Why a cell gives no value: its row is to be skipped, or the scan must stop.
pub(crate) enum Fault {
    Missing,
    Unreadable,
    Stop(Box<Error>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Stop(error.into())
    }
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
    pub blank: Batch,
}

impl<'a> Fields<'a> {
    pub fn new(table: &'a Table, slots: Slots<'a>) -> Self {
        let proven = |column: &Column| match column.sampled.get()?.decimal? {
            Evidence::Proves(decimal) => (column.kind == Kind::Number).then_some(decimal),
            Evidence::Either(_) => None,
        };
        let marks = || table.columns().iter().filter_map(proven);
        let (given, usual) =
            (table.options.decimal, marks().min().filter(|&it| marks().max() == Some(it)));
        let field = |(column, slot): (&'a Column, Slot)| {
            let has_points = column.profile().decimal == Some(Evidence::Either(Decimal::Point));
            let decimal =
                given.or(proven(column)).or(usual).or(has_points.then_some(Decimal::Point));
            Field { column, slot, decimal: decimal.map_or_else(OnceLock::new, |it| Ok(it).into()) }
        };
        let number = |word: &String| word.parse().ok().or(parse_number(word, given.or(usual)).ok());
        let single =
            |it: f64| if (1e7..HUGE).contains(&it.abs()) { it } else { (it as f32).into() };
        let missing = table.options.missing.iter().filter_map(number);
        let missing = missing.flat_map(|value| [value, single(value)]).collect();
        let blank = Batch::new(slots.iter().filter_map(|(_, slot)| slot.number()).max());
        Self { table, all: slots.into_iter().map(field).collect(), missing, blank }
    }

    /// The mark by which a plain decimal in this column needs no other check, if there is one.
    pub fn plain_mark(&self, field: &Field) -> Option<u8> {
        let mark = field.decimal.get().map_or(Some(NO_MARK), |it| Some(it.as_ref().ok()?.mark()));
        mark.filter(|_| self.missing.is_empty() && field.column.profile().suffixed.is_none())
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
            let reason = match self.read(field, &cell, batch) {
                Ok(()) => continue,
                Err(Fault::Missing) => Reason::Missing,
                Err(Fault::Unreadable) => Reason::Unreadable,
                Err(Fault::Stop(error)) => return Err(error.at(line)),
            };
            batch.skip_row();
            report.skip(reason, line, if let Cell::Text(text) = &cell { text } else { b"" });
            return Ok(());
        }
        batch.mends.dedup();
        batch.mends.drain(..).for_each(|mend| report::note(&mut report.mended, mend, line, b""));
        batch.lines.push(line);
        Ok(())
    }

    /// Appends a cell to the unfinished row of `batch`.
    #[inline(always)]
    pub fn read(&self, field: &Field, cell: &Cell, batch: &mut Batch) -> Result<(), Fault> {
        let text = match *cell {
            Cell::Number(value) => return self.put_number(field, value, batch),
            Cell::Time(nanos) => return put_time(field, Some(nanos), batch),
            Cell::Text(ref text) if **text != *UNCALCULATED.as_bytes() => text,
            Cell::Text(_) => {
                let cause = " has a formula with no stored value; open the workbook in a spreadsheet, and save it again";
                return Err(Error::data(field.column.mention() + cause).into());
            }
        };
        if !text.is_empty() && !self.table.options.marks_missing(text) {
            match self.read_text(field, text, batch) {
                Err(Fault::Unreadable) if is_missing(text) => {}
                outcome => return outcome,
            }
        }
        (field.slot == Slot::TimeOfDate)
            .then(|| batch.mends.push(Reason::NoTime))
            .ok_or(Fault::Missing)
    }

    #[inline(always)]
    fn read_text(&self, field: &Field, cell: &[u8], batch: &mut Batch) -> Result<(), Fault> {
        let time = match field.slot {
            Slot::Part(Part::Month) if let Some(month) = time::month(cell) => {
                return self.put_number(field, month as f64, batch);
            }
            Slot::Number(_) | Slot::Part(_) => {
                let value = self.number(field, cell)?.ok_or(Fault::Unreadable)?;
                batch.mends.extend((number::unmarked(cell) != cell).then_some(Reason::Footnote));
                return self.put_number(field, value, batch);
            }
            Slot::Count => return put_time(field, number::wide_integer(cell), batch),
            // `NA` and `None` are names of groups as often as not.
            Slot::Key => {
                batch.push_key(&unquoted(cell));
                return Ok(());
            }
            Slot::Pattern(is_last) => {
                batch.date.extend([cell, b" "].into_iter().flatten());
                let pattern = self.table.options.date_format.as_ref().filter(|_| is_last);
                let Some(pattern) = pattern else { return Ok(()) };
                time::parse_pattern(std::mem::take(&mut batch.date).trim_ascii_end(), pattern).ok()
            }
            Slot::Serial => time::parse_serial(cell),
            Slot::Time(order) => {
                let time = time::parse(cell, order).ok_or_else(|| misordered(field, cell))?;
                Some(time).filter(|time| time.has_date() == (field.column.kind == Kind::Date))
            }
            Slot::TimeOfDate => time::parse(cell, DateOrder::Dmy).filter(|time| !time.has_date()),
        };
        batch.has_offsets |= time.is_some_and(|time| time.has_offset);
        put_time(field, time.map(|time| time.nanos), batch)
    }

    #[inline]
    fn put_number(&self, field: &Field, value: f64, batch: &mut Batch) -> Result<(), Fault> {
        match field.slot {
            _ if value.is_nan() || self.missing.contains(&value) => return Err(Fault::Missing),
            Slot::Number(slot) if value.is_finite() => batch.numbers[slot].push(value),
            Slot::Part(part) if value.is_finite() => {
                let so_far = batch.times.pop_if(|_| part != Part::Year).unwrap_or(0);
                batch.times.push(part.apply(so_far, value).ok_or(Fault::Unreadable)?);
            }
            _ => {
                let cause = " is infinite; mend the value, or skip such rows with";
                let error = Error::data(field.column.mention() + cause);
                return Err(error.offer("missing", &[&value.to_string()]).into());
            }
        }
        Ok(())
    }

    fn number(&self, field: &Field, cell: &[u8]) -> Result<Option<f64>> {
        let (column, (digits, suffix)) = (field.column, number::split_suffix(cell));
        let decimal = match field.decimal.get() {
            None if number::evidence(digits).is_none() => Decimal::Point,
            _ => field.decimal.get_or_init(|| survey::decimal(self.table, column)).clone()?,
        };
        let Some(value) = number::parse(digits, decimal) else {
            if number::parse(digits, decimal.other()).is_none() {
                return Ok(number::truth(cell).filter(|_| column.kind == Kind::Text));
            }
            let (cell, mark, column) = (quote(cell), char::from(decimal.mark()), column.mention());
            let cause = format!("{cell} does not fit the decimal mark '{mark}' of {column}");
            let advice = "; use one mark throughout, and name it with";
            return Err(Error::ambiguous(cause + advice).ask("decimal"));
        };
        let usual = column.profile().suffixed.as_deref();
        // Zero is zero in any unit, and a marker has none.
        let is_marker =
            || self.missing.contains(&value) || value < 0.0 && markers::shape(value).is_some();
        if suffix == usual.map_or(&[][..], |usual| number::split_suffix(usual).1)
            || suffix.is_empty() && (value == 0.0 || is_marker())
        {
            return Ok(Some(value));
        }
        let (cell, other) = (quote(cell), quote(usual.unwrap_or(column.profile().example())));
        let cause = format!(" mixes units: {cell} and {other} differ in their suffix");
        let advice = "; convert them to one, or name a value to skip with";
        Err(Error::data(column.mention() + &cause + advice).ask("missing"))
    }
}

#[inline]
fn put_time(field: &Field, nanos: Option<i128>, batch: &mut Batch) -> Result<(), Fault> {
    let nanos = nanos.ok_or(Fault::Unreadable)?;
    let date = batch.times.pop_if(|_| field.slot == Slot::TimeOfDate).unwrap_or(0);
    batch.times.push(date + nanos);
    Ok(())
}

/// A date that its column's order does not read stops the scan if the other order does.
fn misordered(field: &Field, cell: &[u8]) -> Fault {
    if time::parse(cell, DateOrder::Dmy).is_some() == time::parse(cell, DateOrder::Mdy).is_some() {
        return Fault::Unreadable;
    }
    let (cell, column) = (quote(cell), field.column.mention());
    let cause = format!("{cell} has its day and month the other way round from {column}");
    Error::ambiguous(cause + "; use one order throughout, and name it with")
        .ask("date_order")
        .into()
}
