//! What the first rows leave open about a column, settled by looking further down it.

use std::collections::BTreeSet;

use crate::batch::Batch;
use crate::cell::number::{self, Evidence};
use crate::cell::time::{self, DAY};
use crate::cell::{ambiguous_date, ambiguous_number, is_missing};
use crate::column::Column;
use crate::error::{Error, Result, quote};
use crate::field::{Fields, Slot};
use crate::options::{DateOrder, Decimal};
use crate::pipeline::{Scan, Steps};
use crate::report::Report;
use crate::table::Table;

/// Whether `test` holds for any cell of a column. It is shown them in order, with their lines.
fn any(
    table: &Table,
    of: &Column,
    mut test: impl FnMut(u64, &[u8]) -> bool + Send,
) -> Result<bool> {
    let mut holds = false;
    let mut look = |batch: &mut Batch, _: &mut Report| {
        holds = batch.lines.iter().enumerate().any(|(row, &line)| test(line, batch.key_bytes(row)));
        Ok(!holds)
    };
    let scan = Scan { threads: table.options.threads, progress: None };
    table.scan(&Fields::new(table, vec![(of, Slot::Key)]), Steps::in_order(scan, &mut look))?;
    Ok(holds)
}

/// Whether a column [looks idle](crate::profile::Profile::is_idle), and is so to its last row.
pub(crate) fn is_idle(table: &Table, column: &Column) -> Result<bool> {
    if !column.profile().is_idle() {
        return Ok(false);
    }
    let sample = BTreeSet::from_iter(column.profile().filled());
    let is_new = |_, cell: &[u8]| !sample.contains(cell) && !is_missing(cell);
    Ok(table.is_all_sampled || !any(table, column, is_new)?)
}

/// Whether a column holds wide integers, closer together than `spread`, that doubles would round.
pub(crate) fn loses_digits(table: &Table, column: &Column, spread: f64) -> Result<bool> {
    let rounds = |_, cell: &[u8]| number::wide_integer(cell).is_some_and(|n| n as f64 as i128 != n);
    Ok(column.profile().wide_spread().is_some_and(|own| own < spread)
        && any(table, column, rounds)?)
}

/// The mark of the first cell that shows one.
pub(crate) fn decimal(table: &Table, column: &Column) -> Result<Decimal> {
    let mut settled = Ok(Decimal::Point);
    any(table, column, |line, cell| {
        let evidence = number::evidence(number::split_suffix(cell).0);
        match evidence {
            Some(Evidence::Proves(decimal)) => settled = Ok(decimal),
            Some(Evidence::Either(Decimal::Point)) => return settled.is_ok(),
            Some(_) if settled.is_ok() => settled = Err(ambiguous_number(cell).at(line)),
            _ => {}
        }
        matches!(evidence, Some(Evidence::Proves(_)))
    })?;
    settled
}

/// The order of the first date that shows which of its numbers is the day.
pub(crate) fn date_order(table: &Table, column: &Column) -> Result<DateOrder> {
    if !column.profile().filled().any(time::needs_order) {
        return Ok(DateOrder::Dmy);
    }
    let (mut order, mut doubt) = (None, None);
    // Steps of a year from row to row that would be days if the year came first.
    let (mut previous, mut steps, mut short_steps, mut rows) = (None, 0, 0, 0..4096);
    any(table, column, |line, cell| {
        let [dmy, mdy, ymd] = time::ORDERS.map(|order| Some(time::parse(cell, order)?.nanos));
        if dmy.is_some() != mdy.is_some() {
            order.get_or_insert(if dmy.is_some() { DateOrder::Dmy } else { DateOrder::Mdy });
        } else if dmy != mdy {
            doubt.get_or_insert_with(|| ambiguous_date(cell).at(line));
        }
        if let (Some(ymd), Some(usual)) = (ymd, dmy.or(mdy))
            && let Some((last_ymd, last_usual)) = previous.replace((ymd, usual))
            && let step @ DAY.. = (usual - last_usual).abs()
        {
            steps += 1;
            short_steps += u64::from((ymd - last_ymd).abs() <= 8 * DAY && step > 300 * DAY);
        }
        (rows.next().is_none() || steps > 8 || ymd.is_none()) && order.is_some()
    })?;
    if 2 * short_steps > steps {
        let example = quote(column.profile().example());
        let cause =
            format!("dates such as {example} may start with the year; say how they read with");
        return Err(Error::ambiguous(cause).offer("date_order", &["ymd", "dmy", "mdy"]));
    }
    doubt.filter(|_| order.is_none()).map_or(Ok(order.unwrap_or(DateOrder::Dmy)), Err)
}
