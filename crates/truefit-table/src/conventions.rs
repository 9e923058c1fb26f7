//! What the first rows leave open about a column, settled by looking further down it.

use std::ops::ControlFlow;

use crate::cell::number::{self, Evidence};
use crate::cell::time::{self, DAY};
use crate::cell::{ambiguous_date, ambiguous_number};
use crate::column::Column;
use crate::error::{Error, Result, quote};
use crate::options::{DateOrder, Decimal};
use crate::table::Table;

/// Whether a column holds wide integers, closer together than `spread`, that doubles would round.
pub(crate) fn loses_digits(table: &Table, column: &Column, spread: f64) -> Result<bool> {
    let mut is_rounded = false;
    if column.profile.wide_spread().is_some_and(|own| own < spread) {
        table.survey(column.index, &mut |_, cell| {
            is_rounded = number::wide_integer(cell).is_some_and(|it| it as f64 as i128 != it);
            if is_rounded { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    }
    Ok(is_rounded)
}

/// Looks through a column for the first cell that shows its decimal mark.
pub(crate) fn settle_decimal(table: &Table, column: &Column) -> Result<Decimal> {
    let mut settled = Ok(Decimal::Point);
    table.survey(column.index, &mut |line, cell| {
        let digits = number::split_suffix(cell).0;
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
pub(crate) fn settle_date_order(table: &Table, column: &Column) -> Result<DateOrder> {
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
        let example = quote(column.profile.example());
        return Err(Error::ambiguous(format!(
            "dates such as {example} may start with the year; say how they read with"
        ))
        .offer("date_order", &["ymd", "dmy", "mdy"]));
    }
    match (order, doubt) {
        (None, Some(doubt)) => Err(doubt),
        (order, _) => Ok(order.unwrap_or(DateOrder::Dmy)),
    }
}
