//! The x and y that a request leaves open. They are taken only on evidence: a name, a time, an order.

use std::collections::HashMap;

use crate::cell::{Class, classify, time};
use crate::choice::{Chosen, StaysIdle};
use crate::column::{Column, Kind, listing, reference};
use crate::error::{Error, Result, quote};
use crate::joined::{self, is_named_as_time};
use crate::markers;
use crate::table::Table;

/// The state of the search for an x or a y that is evident.
pub(crate) struct Search<'a, 'f> {
    pub table: &'a Table,
    pub free: Vec<&'a Column>,
    pub wants_x: bool,
    pub wants_y: bool,
    pub stays_idle: StaysIdle<'f>,
}

impl<'a> Search<'a, '_> {
    fn take(&mut self, wanted: impl Fn(&Column) -> bool) -> Option<&'a Column> {
        self.free.iter().position(|column| wanted(column)).map(|at| self.free.remove(at))
    }

    fn is_idle(&self, column: &Column) -> Result<bool> {
        Ok(column.profile.is_idle() && (self.stays_idle)(column)?)
    }

    /// Takes the columns that are called x and y, and then the one time as x.
    pub(crate) fn by_name_or_time(&mut self, chosen: &mut Chosen<'a>) -> Result<()> {
        let is_called = |column: &Column, name| column.name().eq_ignore_ascii_case(name);
        let is_number = |column: &Column| column.kind() == Kind::Number;
        if self.wants_y {
            chosen.y = self.take(|column| is_called(column, "y") && is_number(column));
            self.wants_y = chosen.y.is_none();
        }
        if !self.wants_x {
            return Ok(());
        }
        // A lone column of numbers is y, whatever it is called.
        let (table, numbers) =
            (self.table, self.free.iter().filter(|it| is_number(it) && !is_aside(it)).count());
        let may_be_x =
            |it: &Column| is_number(it) && numbers > usize::from(self.wants_y) || it.is_time();
        let named =
            self.free.iter().find(|it| is_called(it, "x") && may_be_x(it)).map(|it| it.index);
        chosen.x.extend(match table.options.date_format {
            Some(_) => self.take(|column| table.fits_date_format(column)),
            None => self.take(|column| Some(column.index) == named),
        });
        if chosen.x.is_empty() && table.options.date_format.is_some() {
            let error = Error::data("no column has dates that match the pattern; name one with");
            return Err(listing(error.offer("x", &[""]), table.columns()));
        }
        // A time that never changes is set aside only if another column can be x.
        let varying = self
            .free
            .iter()
            .filter(|it| (is_number(it) && !is_aside(it) || it.is_time()) && !it.profile.is_idle());
        let (has_rival, mut times) = (varying.count() > usize::from(self.wants_y), Vec::new());
        for parts in if chosen.x.is_empty() { joined::times(&self.free) } else { Vec::new() } {
            // With nothing else to be y, the numbers under `date,hour` are no part of the date.
            let is_other =
                |it: &&Column| is_number(it) && parts.iter().all(|own| own.index != it.index);
            let parts = if self.wants_y && parts.len() == 2 && !self.free.iter().any(is_other) {
                &parts[..1]
            } else {
                &parts[..]
            };
            let is_constant = parts
                .iter()
                .try_fold(has_rival, |all, it| Ok::<_, Error>(all && self.is_idle(it)?))?;
            if !is_constant {
                times.extend((parts.len() > 1 || parts[0].is_time()).then(|| parts.to_vec()));
            }
        }
        if let [first, second, ..] = &times[..] {
            let y =
                self.free.iter().find(|it| is_number(it) && !is_aside(it) && !is_named_as_time(it));
            return Err(self.rivals(first[0], second[0], y.copied()));
        }
        chosen.x.extend(times.pop().into_iter().flatten());
        self.free.retain(|column| chosen.x.iter().all(|x| x.index != column.index));
        self.wants_x = chosen.x.is_empty();
        Ok(())
    }

    /// Takes the first columns of numbers for what is still open.
    pub(crate) fn by_order(&mut self, chosen: &mut Chosen<'a>, lacks_y: bool) -> Result<()> {
        let needed = usize::from(self.wants_x) + usize::from(self.wants_y);
        let mut numbers =
            Vec::from_iter(self.free.iter().copied().filter(|it| it.kind() == Kind::Number));
        if let Some(x) = chosen.x.first().filter(|x| !x.is_index) {
            numbers.sort_by_key(|column| column.index < x.index);
        }
        let (mut kept, mut spare) = (Vec::new(), Vec::new());
        for &column in &numbers {
            // Only a column that would otherwise be taken is worth reading to its end.
            let is_idle = match kept.len() < needed && numbers.len() > needed {
                true => self.is_idle(column)?,
                false => column.profile.is_idle(),
            };
            match is_aside(column) {
                true if self.wants_x || numbers.len() == 1 => spare.push(column),
                true => {}
                false if is_idle => spare.push(column),
                false => kept.push(column),
            }
        }
        if kept.len() < needed {
            kept = numbers
                .into_iter()
                .filter(|it| spare.iter().chain(&kept).any(|own| own.index == it.index))
                .collect();
            if kept.len() > needed {
                return Err(self.open(
                    "too few columns of numbers vary to tell which are meant",
                    &kept[kept.len() - needed..],
                ));
            }
        }
        if needed == 0 || kept.len() < needed && self.counts_rows(chosen, &kept)? {
            chosen.y = chosen.y.or(kept.first().copied().filter(|_| self.wants_y));
        } else {
            self.check_evidence(&kept, chosen, needed + usize::from(lacks_y))?;
            chosen.x.extend(self.wants_x.then(|| kept[0]));
            chosen.y = chosen.y.or(self.wants_y.then(|| kept[needed - 1]));
        }
        self.free
            .retain(|column| chosen.x.iter().chain(&chosen.y).all(|it| it.index != column.index));
        Ok(())
    }

    /// Gives true if the row number can stand in for the x that no column is left for.
    fn counts_rows(&self, chosen: &Chosen, kept: &[&Column]) -> Result<bool> {
        let y = chosen.y.or(kept.first().copied());
        let is_unfilled = |it: &&&Column| {
            it.kind() == Kind::Empty && it.has_name() && self.table.columns().len() == 2
        };
        let error = match (
            self.free.iter().find(|it| it.profile.hides_x()),
            self.free.iter().find(is_unfilled),
            y,
        ) {
            (Some(column), _, Some(y)) if self.wants_x => {
                let advice = format!(
                    "; give the dates a pattern, or fit {} against the row number, with",
                    y.mention()
                );
                Error::data(unreadable(column) + &advice)
                    .offer("date_format", &[""])
                    .offer("x", &["0"])
            }
            (Some(column), ..) => Error::data(unreadable(column)),
            (_, Some(column), _) => {
                Error::data(format!("{} has no values in its first rows", column.mention()))
            }
            (.., Some(_)) if self.wants_x => return Ok(true),
            _ => Error::data("no column of numbers is left for")
                .offer(if self.wants_y { "y" } else { "x" }, &[""]),
        };
        Err(listing(error, self.table.columns()))
    }

    /// Stops unless the first of `kept` are what a reader would take. `plain` of them need no proof.
    fn check_evidence(&self, kept: &[&'a Column], chosen: &Chosen, plain: usize) -> Result<()> {
        let is_value = |it: &&Column| {
            it.name.as_ref().is_some_and(|name| classify(name.as_bytes()) == Class::Value)
        };
        let columns = self.table.columns();
        let rows = columns[0].profile.cells.len();
        let is_one_line = rows == 1 && columns.len() > 2 && kept.len() > 1;
        let first_row = || kept.iter().map(|column| column.profile.numbers[0]);
        let runs_across = match columns.iter().any(Column::has_name) {
            true => kept.len() > 2 && kept.iter().all(is_value) && columns[0].kind() == Kind::Text,
            false => {
                is_one_line
                    || kept.len() > rows + 1
                        && (rows <= 3
                            || first_row().is_sorted_by(|a, b| a < b)
                                && columns[0].kind() == Kind::Text)
            }
        };
        if self.wants_x && self.wants_y && runs_across {
            let error = Error::ambiguous(
                "the series seem to run across the lines; choose columns, or give",
            );
            return Err(listing(error.offer("transpose", &[""]), columns));
        }
        let is_unread_time =
            |it: &&&Column| self.wants_x && it.profile.hides_x() && is_named_as_time(it);
        if let Some(column) = self.free.iter().find(is_unread_time) {
            let error = Error::data(
                unreadable(column) + "; name another x, or give the dates a pattern with",
            );
            return Err(listing(error.offer("date_format", &[""]), columns));
        }
        if self.wants_x && kept.len() > plain && !is_monotone(kept[0], chosen.key, true) {
            let x = kept[..kept.len() - usize::from(self.wants_y)]
                .iter()
                .position(|it| is_monotone(it, chosen.key, false));
            return Err(self.open(
                "several columns could be x, and the first neither rises nor falls throughout",
                &kept[x.unwrap_or(0)..],
            ));
        }
        if let ([first, time], true) = (kept, self.wants_x && self.wants_y && rows > 3)
            && is_named_as_time(time)
            && is_monotone(time, chosen.key, true)
            && !is_monotone(first, chosen.key, false)
        {
            return Err(self.rivals(time, first, Some(first)));
        }
        let (x, ys) =
            if self.wants_x { (Some(&kept[0]), &kept[1..]) } else { (chosen.x.first(), kept) };
        match (x, ys) {
            (Some(x), [y, others @ ..])
                if self.wants_y
                    && is_named_as_time(y)
                    && (self.wants_x || x.is_time() || is_named_as_time(x)) =>
            {
                let other = others.iter().find(|it| !is_named_as_time(it));
                // One column that tells the time is likelier x than a year, or whatever came first.
                let (x, rival) = if x.is_time() || !self.wants_x && chosen.x.len() < 2 {
                    (x, y)
                } else {
                    (y, x)
                };
                other.map_or(Ok(()), |other| Err(self.rivals(x, rival, Some(other))))
            }
            _ => Ok(()),
        }
    }

    fn rivals(&self, x: &Column, rival: &Column, y: Option<&Column>) -> Error {
        let cause = format!("{} and {} could each be x", x.mention(), rival.mention());
        self.suggest(&cause, Some(x), y.filter(|_| self.wants_y))
    }

    /// The error that suggests the first of `likely` for what is open.
    fn open(&self, cause: &str, likely: &[&Column]) -> Error {
        let mut likely = likely.iter().copied();
        let [x, y] = [self.wants_x, self.wants_y].map(|is_open| is_open.then(|| likely.next())?);
        self.suggest(cause, x, y)
    }

    fn suggest(&self, cause: &str, x: Option<&Column>, y: Option<&Column>) -> Error {
        let (columns, mut error) =
            (self.table.columns(), Error::ambiguous(format!("{cause}; choose, as with")));
        let named = |(option, column): (_, Option<_>)| Some((option, reference(columns, column?)));
        error.remedies.push([("x", x), ("y", y)].into_iter().filter_map(named).collect());
        listing(error, columns)
    }
}

/// Whether a column only numbers the rows, or holds an instrument's settings beside the data.
pub(crate) fn is_aside(column: &Column) -> bool {
    const COUNTERS: [&str; 10] =
        ["index", "no", "no.", "nr", "nr.", "row", "id", "record", "obs", "序号"];
    let profile = &column.profile;
    let counts = || profile.values().is_sorted_by(|a, b| a + 1.0 == *b) && is_whole(column);
    match column.name.as_deref().map(str::to_lowercase).as_deref() {
        // A data frame's index keeps its gaps when rows are filtered out.
        Some("#" | "unnamed: 0" | "__index_level_0__") => true,
        Some(name) => COUNTERS.contains(&name) && counts(),
        None => column.is_index && is_whole(column) || profile.is_sparse,
    }
}

fn is_whole(column: &Column) -> bool {
    column.profile.values().all(|value| value >= 0.0 && value.fract() == 0.0)
}

/// Whether the sampled values of each group all rise or all fall, passing over likely markers.
fn is_monotone(column: &Column, key: Option<&Column>, strictly: bool) -> bool {
    let (mut last, mut rises, mut falls) = (HashMap::new(), false, false);
    for (row, &value) in column.profile.numbers.iter().enumerate() {
        let group = key.map(|key| &key.profile.cells[row]);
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
    let (name, example) = (column.mention(), quote(column.profile.example()));
    match time::has_day_or_year(column.profile.example()) {
        true => {
            format!("{name} holds dates such as {example}, whose number may be a day or a year")
        }
        false => format!(
            "{name} holds text such as {example}, which is no number and no date such as 2025-03-01 14:30"
        ),
    }
}
