//! A used column's conventions, and the reading of its cells by them.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use crate::batch::Batch;
use crate::cell::number::{self, Evidence};
use crate::cell::time::{self, DAY, Form};
use crate::cell::{ambiguous_date, ambiguous_number, is_missing};
use crate::column::{Column, Kind};
use crate::error::{Error, Result, quote};
use crate::options::{DateOrder, Decimal};
use crate::report::{Reason, Report};

/// A table whose cells can be looked through for one that settles a convention.
pub(crate) trait Survey: Sync + std::fmt::Debug {
    /// Shows `visit` a column's cells of text, with their lines, in order.
    fn survey(
        &self,
        column: usize,
        visit: &mut dyn FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<()>;
}

/// Where in a batch a cell goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Number(usize),
    /// A date, or a time that stands alone.
    Time(DateOrder),
    /// The time of day of the date just read.
    TimeOfDate,
    Key,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub column: Column,
    pub slot: Slot,
    /// Unset while only whole numbers have been seen.
    pub decimal: OnceLock<Result<Decimal>>,
}

/// Why a cell gives no value.
#[derive(Debug)]
pub(crate) enum Fault {
    Skip(Reason),
    Stop(Box<Error>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Stop(Box::new(error))
    }
}

impl Fault {
    /// Skips the unfinished row of `batch`, or ends the scan.
    pub fn record(
        self,
        line: u64,
        cell: &[u8],
        batch: &mut Batch,
        report: &mut Report,
    ) -> Result<()> {
        batch.skip_row();
        match self {
            Self::Skip(reason) => {
                report.skip(reason, line, cell);
                Ok(())
            }
            Self::Stop(error) => Err(error.at(line)),
        }
    }
}

/// The used columns of a table.
#[derive(Debug)]
pub(crate) struct Fields<'a> {
    pub table: &'a dyn Survey,
    pub fields: Vec<Field>,
    /// The value of `--missing`, as text and as a number.
    pub missing_word: Option<&'a str>,
    pub missing_number: Option<f64>,
}

impl Fields<'_> {
    pub fn iter(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter()
    }

    /// The mark by which a plain decimal in this column needs no other check, if there is one.
    pub fn plain_mark(&self, field: &Field) -> Option<u8> {
        let mark = match field.decimal.get() {
            Some(decimal) => decimal.as_ref().ok()?.mark(),
            // No digit can follow the digits, so this reads whole numbers only.
            None => b'0',
        };
        self.missing_number.is_none().then_some(mark)
    }

    /// Appends a cell to the unfinished row of `batch`.
    pub fn read(&self, field: &Field, cell: &[u8], batch: &mut Batch) -> Result<(), Fault> {
        let is_marked =
            self.missing_word.is_some_and(|word| word.as_bytes().eq_ignore_ascii_case(cell));
        if cell.is_empty() || is_marked {
            return Err(Fault::Skip(Reason::Missing));
        }
        let unreadable =
            || Fault::Skip(if is_missing(cell) { Reason::Missing } else { Reason::Unreadable });
        match field.slot {
            Slot::Number(slot) => {
                let value = self.number(field, cell)?.ok_or_else(unreadable)?;
                batch.numbers[slot].push(self.check(field, value)?);
            }
            Slot::Time(order) => {
                let is_clock = field.column.kind() == Kind::Clock;
                let time = match field.column.profile.is_serial {
                    true => time::parse_serial(cell),
                    false => time::parse(cell, order),
                };
                let Some(time) = time.filter(|time| (time.form == Form::Clock) == is_clock) else {
                    return Err(misordered(field, cell).map_or_else(unreadable, Fault::from));
                };
                batch.has_offsets |= time.has_offset;
                batch.times.push(time.nanos);
            }
            Slot::TimeOfDate => {
                let time = time::parse(cell, DateOrder::Dmy)
                    .filter(|time| time.form == Form::Clock)
                    .ok_or_else(unreadable)?;
                batch.has_offsets |= time.has_offset;
                *batch.times.last_mut().expect("the date is read first") += time.nanos;
            }
            // `NA` and `None` are names of groups as often as not.
            Slot::Key if cell.contains(&b'"') => {
                batch.push_key(String::from_utf8_lossy(cell).replace("\"\"", "\"").as_bytes())
            }
            Slot::Key => batch.push_key(cell),
        }
        Ok(())
    }

    /// Passes a number that can be used.
    pub fn check(&self, field: &Field, value: f64) -> Result<f64, Fault> {
        if value.is_nan() || self.missing_number == Some(value) {
            Err(Fault::Skip(Reason::Missing))
        } else if value.is_infinite() {
            let column = field.column.mention();
            Err(Error::data(format!(
                "{column} is infinite; mend the value, or skip such rows with --missing {value}"
            ))
            .into())
        } else {
            Ok(value)
        }
    }

    fn number(&self, field: &Field, cell: &[u8]) -> Result<Option<f64>> {
        let mut digits = cell;
        if let Some(suffix) = &field.column.profile.suffix
            && let Some((number, unit)) = number::split_unit(cell)
        {
            if unit != suffix {
                let (column, cell, suffix) = (field.column.mention(), quote(cell), quote(suffix));
                return Err(Error::data(format!(
                    "{column} mixes units: {cell} is not in {suffix}; convert them to one"
                )));
            }
            digits = number;
        }
        let decimal = match field.decimal.get() {
            Some(decimal) => decimal.clone()?,
            None if number::evidence(digits).is_none() => Decimal::Point,
            None => {
                field.decimal.get_or_init(|| settle_decimal(self.table, &field.column)).clone()?
            }
        };
        let value = number::parse(digits, decimal);
        if value.is_none() && number::parse(digits, decimal.other()).is_some() {
            return Err(Error::ambiguous(format!(
                "{} does not fit the decimal mark '{}' of {}; use one mark throughout, and name it with --decimal",
                quote(cell),
                char::from(decimal.mark()),
                field.column.mention()
            )));
        }
        Ok(value)
    }
}

/// The error for a date that is valid only in another order than its column's.
fn misordered(field: &Field, cell: &[u8]) -> Option<Error> {
    let reads = |order| time::parse(cell, order).is_some();
    (reads(DateOrder::Dmy) != reads(DateOrder::Mdy)).then(|| {
        Error::ambiguous(format!(
            "{} has its day and month the other way round from {}; use one order throughout, and name it with --date-order",
            quote(cell),
            field.column.mention()
        ))
    })
}

/// Looks through a column for the first cell that shows its decimal mark.
fn settle_decimal(table: &dyn Survey, column: &Column) -> Result<Decimal> {
    let mut settled = Ok(Decimal::Point);
    table.survey(column.index, &mut |line, cell| {
        let digits = number::split_unit(cell).map_or(cell, |(digits, _)| digits);
        match number::evidence(digits) {
            Some(Evidence::Proves(decimal)) => settled = Ok(decimal),
            Some(Evidence::Either(Decimal::Point)) if settled.is_ok() => {}
            Some(Evidence::Either(_)) if settled.is_ok() => {
                settled = Err(ambiguous_number(cell).at(line));
                return ControlFlow::Continue(());
            }
            _ => return ControlFlow::Continue(()),
        }
        ControlFlow::Break(())
    })?;
    settled
}

/// Looks through a column for the first date that shows the order of its day and month.
pub(crate) fn settle_date_order(table: &dyn Survey, column: &Column) -> Result<DateOrder> {
    let (mut order, mut doubt) = (None, None);
    // Steps of a year from row to row that would be days if the year came first.
    let (mut previous, mut steps, mut short_steps, mut rows) = (None, 0, 0, 0);
    table.survey(column.index, &mut |line, cell| {
        let [dmy, mdy, ymd] = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd]
            .map(|order| time::parse(cell, order).map(|time| time.nanos));
        let spells_order = cell.iter().take_while(|b| b.is_ascii_digit()).count() > 2
            || cell.iter().take(6).any(u8::is_ascii_alphabetic);
        if dmy.is_some() && spells_order && doubt.is_none() && rows > 64 {
            order = Some(DateOrder::Dmy);
        }
        match (dmy, mdy) {
            (Some(_), None) => order = order.or(Some(DateOrder::Dmy)),
            (None, Some(_)) => order = order.or(Some(DateOrder::Mdy)),
            (Some(dmy), Some(mdy)) if dmy != mdy && doubt.is_none() => {
                doubt = Some(ambiguous_date(cell).at(line))
            }
            _ => {}
        }
        if let (Some(ymd), Some(usual)) = (ymd, dmy.or(mdy))
            && let Some((last_ymd, last_usual)) = previous.replace((ymd, usual))
            && (usual - last_usual).abs() >= DAY
        {
            steps += 1;
            short_steps += u32::from(
                (ymd - last_ymd).abs() <= 8 * DAY && (usual - last_usual).abs() > 300 * DAY,
            );
        }
        rows += 1;
        if order.is_some() && (steps > 8 || ymd.is_none() || spells_order || rows > 4096) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    if 2 * short_steps > steps {
        let example = quote(&column.profile.example);
        return Err(Error::ambiguous(format!(
            "dates such as {example} may start with the year; say how they read with --date-order ymd, dmy or mdy"
        )));
    }
    match (order, doubt) {
        (None, Some(doubt)) => Err(doubt),
        (order, _) => Ok(order.unwrap_or(DateOrder::Dmy)),
    }
}
