//! The x and y that a request leaves open. They are taken only on evidence: a name, a time, an order.

use std::collections::HashMap;

use crate::cell::{Class, classify, time};
use crate::choice::{Choice, Chosen, Request};
use crate::column::{Column, Kind, listing};
use crate::error::{Error, Result, quote};
use crate::joined::{self, is_named_as_time};
use crate::table::Table;
use crate::{markers, survey};

/// The search for an x or a y that is evident.
pub(crate) struct Search<'a, 'r> {
    pub table: &'a Table,
    pub request: &'r Request,
    pub opens_x: bool,
    pub chosen: Chosen<'a>,
}

impl<'a> Search<'a, '_> {
    /// Fills in what is open.
    pub fn complete(mut self) -> Result<Chosen<'a>> {
        self.by_name()?;
        if self.wants_x() {
            self.by_time()?;
        }
        self.by_order()?;
        let rest = self.free(is_measured);
        if self.request.all_numbers {
            self.chosen.numbers.extend(rest);
        } else if self.request.y == Choice::Evident {
            self.chosen.left_over = rest;
        }
        Ok(self.chosen)
    }

    fn wants_x(&self) -> bool {
        self.opens_x && self.chosen.x.is_empty()
    }

    fn wants_y(&self) -> bool {
        self.request.y == Choice::Evident && self.chosen.y.is_none()
    }

    /// The `wanted` among the columns that are not chosen, with any index first.
    fn free(&self, wanted: impl Fn(&Column) -> bool) -> Vec<&'a Column> {
        let Chosen { x, y, numbers, key, .. } = &self.chosen;
        let taken = || x.iter().chain(y).chain(numbers).chain(key);
        let is_free = |it: &&Column| taken().all(|own| own.index != it.index) && wanted(it);
        let mut free = Vec::from_iter(self.table.columns().iter().filter(is_free));
        free.sort_by_key(|column| !column.is_index);
        free
    }

    fn first(&self, wanted: impl Fn(&Column) -> bool) -> Option<&'a Column> {
        self.free(wanted).first().copied()
    }

    /// Takes the columns that are called x and y, or as x the one that fits the date pattern.
    fn by_name(&mut self) -> Result<()> {
        let is_called = |column: &Column, name| column.name().eq_ignore_ascii_case(name);
        if self.wants_y() {
            self.chosen.y = self.first(|it| is_number(it) && is_called(it, "y"));
        }
        if self.wants_x() && self.table.options.date_format.is_some() {
            let error = Error::data("no column has dates that match the pattern; name one with");
            let x = self.first(|column| self.table.fits_date_format(column));
            self.chosen.x.push(x.ok_or_else(|| self.listed(error.ask("x")))?);
        } else if self.wants_x() {
            // A lone column of numbers is y, whatever it is called.
            let has_y = self.free(is_measured).len() > usize::from(self.wants_y());
            let x = self.first(|it| (it.is_time() || is_number(it) && has_y) && is_called(it, "x"));
            self.chosen.x.extend(x);
        }
        Ok(())
    }

    /// Takes the one time as x. One that never changes is set aside if another column can be x.
    fn by_time(&mut self) -> Result<()> {
        let others = self.free(|it| is_measured(it) || it.is_time());
        let mut varying = others.iter().filter(|it| !it.profile().is_idle());
        let has_rival = varying.nth(self.wants_y().into()).is_some();
        for mut parts in joined::times(&self.free(|_| true)) {
            // With nothing else to be y, the numbers under `date,hour` are no part of the date.
            let is_other =
                |it: &Column| is_number(it) && parts.iter().all(|own| own.index != it.index);
            if self.wants_y() && parts.len() == 2 && self.first(is_other).is_none() {
                parts.pop();
            }
            let is_idle =
                |all, it: &&Column| Ok::<_, Error>(all && survey::is_idle(self.table, it)?);
            if parts.iter().try_fold(has_rival, is_idle)? || parts.len() == 1 && !parts[0].is_time()
            {
                continue;
            } else if let Some(x) = self.chosen.x.first() {
                let y = self.first(|it| is_measured(it) && !is_named_as_time(it));
                return Err(self.rivals(x, parts[0], y));
            }
            self.chosen.x = parts;
        }
        Ok(())
    }

    /// Takes the first columns of numbers for what is still open.
    fn by_order(&mut self) -> Result<()> {
        let needed = usize::from(self.wants_x()) + usize::from(self.wants_y());
        let mut numbers = self.free(is_number);
        let x = self.chosen.x.first().filter(|x| !x.is_index);
        numbers.sort_by_key(|column| x.is_some_and(|x| column.index < x.index));
        if !self.wants_x() && numbers.len() > 1 {
            numbers.retain(|column| !is_aside(column));
        }
        let mut kept = Vec::new();
        for &column in numbers.iter().filter(|it| needed > 0 && !is_aside(it)) {
            // Only a column that would be taken is read to its end, and three are enough to go by.
            let is_idle = match kept.len() < needed && numbers.len() > needed {
                true => survey::is_idle(self.table, column)?,
                false => kept.len() < 3 && column.profile().is_idle(),
            };
            kept.extend((!is_idle).then_some(column));
        }
        if kept.len() < needed && numbers.len() > needed {
            let cause = "too few columns of numbers vary to tell which are meant";
            return Err(self.open(cause, &numbers[numbers.len() - needed..]));
        }
        let kept = if kept.len() < needed { numbers } else { kept };
        if kept.len() < needed {
            self.check_row_number(&kept)?;
        } else if needed > 0 {
            self.check_evidence(&kept, needed + usize::from(self.request.y == Choice::Unused))?;
            self.chosen.x.extend(self.wants_x().then(|| kept[0]));
        }
        let y = kept.iter().take(needed).next_back().filter(|_| self.wants_y());
        self.chosen.y = self.chosen.y.or(y.copied());
        Ok(())
    }

    /// Stops unless the row number can stand in for the x that no column is left for.
    fn check_row_number(&self, kept: &[&Column]) -> Result<()> {
        let y = self.chosen.y.or(kept.first().copied()).filter(|_| self.wants_x());
        let is_pair = self.table.columns().len() == 2;
        let unfilled = self.first(|it| is_pair && it.kind == Kind::Empty && it.has_name());
        Err(self.listed(match (self.first(hides_x), unfilled, y) {
            (Some(x), _, Some(y)) => {
                let (x, y) = (unreadable(x), y.mention());
                let advice = format!("give the dates a pattern, or fit {y} against the row number");
                Error::data(format!("{x}; {advice}, with")).ask("date_format").offer("x", &["0"])
            }
            (Some(column), ..) => Error::data(unreadable(column)),
            (_, Some(it), _) => Error::data(it.mention() + " has no values in its first rows"),
            (.., Some(_)) => return Ok(()),
            _ if self.wants_y() => Error::data("no column of numbers is left for").ask("y"),
            _ => Error::data("no column of numbers is left for").ask("x"),
        }))
    }

    /// Stops unless the first of `kept` are what a reader would take. `plain` of them need no proof.
    fn check_evidence(&self, kept: &[&'a Column], plain: usize) -> Result<()> {
        let (wants_x, wants_y, key) = (self.wants_x(), self.wants_y(), self.chosen.key);
        if wants_x && wants_y && runs_across(self.table.columns(), kept) {
            let cause = "the series seem to run across the lines; choose columns, or give";
            return Err(self.listed(Error::ambiguous(cause).ask("transpose")));
        } else if let Some(time) = self.first(|it| wants_x && hides_x(it) && is_named_as_time(it)) {
            let cause = unreadable(time) + "; name another x, or give the dates a pattern with";
            return Err(self.listed(Error::data(cause).ask("date_format")));
        } else if wants_x && kept.len() > plain && !is_monotone(kept[0], key, true) {
            let may_be_x = |it: &&Column| is_monotone(it, key, false) && !it.profile().is_idle();
            let x = kept[..kept.len() - usize::from(wants_y)].iter().position(may_be_x);
            let cause =
                "several columns could be x, and the first neither rises nor falls throughout";
            return Err(self.open(cause, &kept[x.unwrap_or(0)..]));
        }
        // What remains is a y whose name says that it tells the time.
        let x = self.chosen.x.first().or(kept.first().filter(|_| wants_x));
        let (Some(x), [y, others @ ..], true) = (x, &kept[wants_x.into()..], wants_y) else {
            return Ok(());
        };
        let rises_alone = || is_monotone(y, key, true) && !is_monotone(x, key, false);
        match others.iter().find(|it| !is_named_as_time(it)) {
            _ if !is_named_as_time(y) => Ok(()),
            None if wants_x && y.profile().cells.len() > 3 && rises_alone() => {
                Err(self.rivals(y, x, Some(x)))
            }
            // One column that tells the time is likelier x than a year, or whatever came first.
            Some(other) if wants_x => Err(self.rivals(y, x, Some(other))),
            Some(other) if x.is_time() || is_named_as_time(x) => {
                let (x, rival) =
                    if x.is_time() || self.chosen.x.len() < 2 { (x, y) } else { (y, x) };
                Err(self.rivals(x, rival, Some(other)))
            }
            _ => Ok(()),
        }
    }

    fn listed(&self, error: Error) -> Error {
        listing(error, self.table.columns())
    }

    fn rivals(&self, x: &Column, rival: &Column, y: Option<&Column>) -> Error {
        let cause = format!("{} and {} could each be x", x.mention(), rival.mention());
        self.suggest(&cause, Some(x), y)
    }

    /// The error that suggests the first of `likely` for what is open.
    fn open(&self, cause: &str, likely: &[&Column]) -> Error {
        let x = likely.first().filter(|_| self.wants_x());
        self.suggest(cause, x.copied(), likely.get(usize::from(self.wants_x())).copied())
    }

    fn suggest(&self, cause: &str, x: Option<&Column>, y: Option<&Column>) -> Error {
        let mut error = Error::ambiguous(format!("{cause}; choose, as with"));
        let named =
            |(option, column): (_, Option<_>)| Some((option, self.table.reference(column?)));
        let remedy = [("x", x), ("y", y.filter(|_| self.wants_y()))].into_iter().filter_map(named);
        error.remedies.push(remedy.collect());
        self.listed(error)
    }
}

fn is_number(column: &Column) -> bool {
    column.kind == Kind::Number
}

fn is_measured(column: &Column) -> bool {
    is_number(column) && !is_aside(column)
}

/// Whether a column only numbers the rows, or holds an instrument's settings beside the data.
fn is_aside(column: &Column) -> bool {
    const COUNTERS: [&str; 10] =
        ["index", "no", "no.", "nr", "nr.", "row", "id", "record", "obs", "序号"];
    let values = || column.profile().values();
    let is_whole = || values().all(|value| value >= 0.0 && value.fract() == 0.0);
    match column.name.as_deref().map(str::to_lowercase).as_deref() {
        // A data frame's index keeps its gaps when rows are filtered out.
        Some("#" | "unnamed: 0" | "__index_level_0__") => true,
        Some(name) => {
            COUNTERS.contains(&name) && is_whole() && values().is_sorted_by(|a, b| a + 1.0 == *b)
        }
        None => column.is_index && is_whole() || column.profile().is_sparse,
    }
}

/// Whether a column holds labels such as `Day 3` or `Mar` that do more than count the rows.
fn hides_x(column: &Column) -> bool {
    let number = |label: &[u8]| -> Option<i64> {
        str::from_utf8(&label[label.iter().position(u8::is_ascii_digit)?..]).ok()?.parse().ok()
    };
    let follows = |[a, b]: &[Vec<u8>; 2]| match time::month(a) {
        Some(month) => time::month(b) == Some(month % 12 + 1),
        None => number(a).is_some_and(|count| number(b) == count.checked_add(1)),
    };
    column.kind == Kind::Text && {
        let (first, cells) = (column.profile().example(), &column.profile().cells);
        let is_numbered = first.iter().any(u8::is_ascii_digit) || time::month(first).is_some();
        time::has_day_or_year(first) || is_numbered && !cells.array_windows().all(follows)
    }
}

/// Whether the series run along the lines: values head labelled rows, or the lines are few and long.
fn runs_across(columns: &[Column], kept: &[&Column]) -> bool {
    let is_labelled = columns[0].kind == Kind::Text;
    if columns.iter().any(Column::has_name) {
        let is_value = |it: &&Column| classify(it.name().as_bytes()) == Class::Value;
        return kept.len() > 2 && is_labelled && kept.iter().all(is_value);
    }
    let rows = columns[0].profile().cells.len();
    let rises = || kept.iter().map(|it| it.profile().numbers.first()).is_sorted_by(|a, b| a < b);
    rows == 1 && columns.len() > 2 || kept.len() > rows + 1 && (rows <= 3 || is_labelled && rises())
}

/// Whether the sampled values of each group all rise or all fall, passing over likely markers.
fn is_monotone(column: &Column, key: Option<&Column>, strictly: bool) -> bool {
    let (mut last, mut rises, mut falls) = (HashMap::new(), false, false);
    for (row, &value) in column.profile().numbers.iter().enumerate() {
        let group = key.map(|key| key.profile().cells.get(row));
        if !value.is_nan()
            && markers::shape(value).is_none()
            && let Some(before) = last.insert(group, value)
        {
            rises |= value > before || strictly && value == before;
            falls |= value < before || strictly && value == before;
        }
    }
    !(rises && falls)
}

pub(crate) fn unreadable(column: &Column) -> String {
    let (name, cell) = (column.mention(), column.profile().example());
    let (kind, fault) = match time::has_day_or_year(cell) {
        true => ("dates", "whose number may be a day or a year"),
        false => ("text", "which is no number and no date such as 2025-03-01 14:30"),
    };
    format!("{name} holds {kind} such as {}, {fault}", quote(cell))
}
