//! x, which several columns may give between them: a date and its time, or a year, a month and so on.

use jiff::civil::Date;

use crate::batch::Batch;
use crate::cell::is_missing;
use crate::cell::time::{self, DAY, SECOND};
use crate::column::{Column, Kind};
use crate::conventions::{loses_digits, settle_date_order};
use crate::error::{Error, Result, printable, quote};
use crate::field::Slot;
use crate::options::DateOrder;
use crate::profile::DATE_WORDS;
use crate::table::Table;

/// What one of the columns gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Year,
    Month,
    Day,
    DayOfYear,
    Hour,
    Minute,
    Second,
}

impl Part {
    /// The usual names of its column, and its highest value.
    fn traits(self) -> (&'static [&'static str], f64) {
        match self {
            Self::Year => (&["year", "yr", "yyyy", "yy", "jahr", "année", "año", "年"], 9999.0),
            Self::Month => {
                (&["month", "mon", "mo", "mm", "mn", "monat", "mois", "mes", "月"], 12.0)
            }
            Self::Day => {
                (&["day", "dy", "dd", "da", "day of month", "tag", "jour", "día", "日"], 31.0)
            }
            Self::DayOfYear => (&["doy", "day of year", "dayofyear", "yday", "jday"], 366.0),
            Self::Hour => (&["hour", "hr", "hh", "stunde", "heure", "hora", "时"], 24.0),
            Self::Minute => (&["minute", "min", "mi", "mn", "mm", "分"], 59.0),
            Self::Second => (&["second", "sec", "ss", "秒"], 60.0),
        }
    }

    fn names(self, column: &Column) -> bool {
        self.traits().0.contains(&&*column.words().join(" "))
    }

    /// Whether a column has its name and, bar the odd slip, its values.
    fn fits(self, column: &Column) -> bool {
        let fits = |(cell, value): (&Vec<u8>, &f64)| match self {
            Self::Month if time::month(cell).is_some() => true,
            _ => {
                (0.0..self.traits().1 + 1.0).contains(value)
                    && (value.fract() == 0.0 || self == Self::Second)
            }
        };
        let cells = column.profile.cells.iter().zip(&column.profile.numbers);
        self.names(column)
            && 10 * cells.filter(|&it| fits(it)).count() > 9 * column.profile.filled().count()
    }

    /// The part that `column` gives, if it comes after this one.
    fn next(self, column: &Column) -> Option<Self> {
        match self {
            Self::Year if Self::DayOfYear.names(column) => Some(Self::DayOfYear),
            Self::Year => Some(Self::Month),
            Self::Month => Some(Self::Day),
            Self::Day | Self::DayOfYear => Some(Self::Hour),
            Self::Hour => Some(Self::Minute),
            Self::Minute => Some(Self::Second),
            Self::Second => None,
        }
    }

    /// The instant that the larger parts give, moved on by this one.
    pub fn apply(self, instant: i128, value: f64) -> Option<i128> {
        let whole = (0.0..self.traits().1 + 1.0).contains(&value).then_some(value as i16)?;
        let after = |unit: i128, count: f64| (count * unit as f64).round() as i128;
        let date = || time::civil(instant).map(|time| time.date().with());
        let date = match self {
            Self::Year | Self::Month if value.fract() != 0.0 => return None,
            Self::Year if whole < 100 => Date::new(time::full_year(whole.into()) as i16, 1, 1),
            Self::Year => Date::new(whole, 1, 1),
            Self::Month => date()?.month(whole as i8).build(),
            Self::Day => date()?.day(whole as i8).build(),
            Self::DayOfYear => date()?.day_of_year(whole).build(),
            Self::Hour => return Some(instant + after(3600 * SECOND, value)),
            Self::Minute => return Some(instant + after(60 * SECOND, value)),
            Self::Second => return Some(instant + after(SECOND, value)),
        };
        Some(time::nanos(date.ok()?) + after(DAY, value.fract()))
    }
}

/// Whether a column's name says that it tells the time, whatever it holds.
pub(crate) fn is_named_as_time(column: &Column) -> bool {
    const LEADS: [&str; 7] = ["time", "timestamp", "elapsed", "epoch", "mjd", "jd", "zeit"];
    let words = column.words();
    words.first().is_some_and(|word| LEADS.contains(&&**word))
        || words.iter().any(|word| DATE_WORDS.contains(&&**word))
        || [Part::Year, Part::Month, Part::Day, Part::DayOfYear, Part::Hour]
            .iter()
            .any(|part| part.fits(column))
}

fn is_bare_date(column: &Column) -> bool {
    column.kind() == Kind::Date && !column.profile.has_time_of_day
}

/// Whether `clock` is the time of day of `date`. One with gaps is left out if the dates alone tell the
/// rows apart, so that all rows are read alike.
pub(crate) fn takes_time(date: &Column, clock: &Column) -> bool {
    let is_needless = clock.profile.filled().count() < date.profile.filled().count()
        && date.profile.cells.array_windows().all(|[a, b]| a != b);
    is_bare_date(date) && clock.kind() == Kind::Clock && !is_needless
}

/// The times that the `free` columns give, each as its columns from the largest part down.
pub(crate) fn times<'a>(free: &[&'a Column]) -> Vec<Vec<&'a Column>> {
    let (mut free, mut times) = (free.to_vec(), Vec::new());
    let opens = |column: &&Column| is_bare_date(column) || Part::Year.fits(column);
    while let Some(at) = free.iter().position(opens) {
        let mut parts = vec![free.remove(at)];
        let mut last = Some(if parts[0].is_time() { Part::Day } else { Part::Year });
        while let Some(part) = last {
            // `hr` or `min` far from a date is likelier a heart rate or a minimum.
            let adjoins = |it: &Column| parts.iter().any(|own| own.index.abs_diff(it.index) == 1);
            let is_day = matches!(part, Part::Day | Part::DayOfYear);
            let follows = |it: &&Column| match it.kind() {
                Kind::Clock => is_day && adjoins(it),
                _ => part.next(it).is_some_and(|next| {
                    next.fits(it) && (adjoins(it) || matches!(next, Part::Month | Part::Day))
                }),
            };
            let Some(at) = free.iter().position(follows) else { break };
            last = part.next(free[at]).filter(|_| !free[at].is_time());
            let next = free.remove(at);
            parts.extend(
                (!next.is_time() || !parts[0].is_time() || takes_time(parts[0], next))
                    .then_some(next),
            );
        }
        times.extend((parts.len() > 1 || parts[0].is_time()).then_some(parts));
    }
    times.extend(free.into_iter().filter(|column| column.is_time()).map(|column| vec![column]));
    times
}

/// How to read each of the columns that give x.
pub(crate) fn x_slots(table: &Table, x: &[&Column], counts: Option<bool>) -> Result<Vec<Slot>> {
    let (options, Some(first)) = (&table.options, x.first()) else { return Ok(Vec::new()) };
    if options.date_format.is_some() {
        return Ok((1..=x.len()).map(|count| Slot::Pattern(count == x.len())).collect());
    }
    let is_count = || {
        counts.map_or_else(
            || loses_digits(table, first, 1e-3),
            |it| Ok(it && first.profile.wide_spread().is_some()),
        )
    };
    let (slot, mut part) = match (first.kind(), options.date_order) {
        _ if first.profile.is_serial => (Slot::Serial, Some(Part::Day)),
        (Kind::Date, Some(order)) => (Slot::Time(order), Some(Part::Day)),
        (Kind::Date, None) => (Slot::Time(settle_date_order(table, first)?), Some(Part::Day)),
        (Kind::Clock, _) => (Slot::Time(DateOrder::Dmy), None),
        _ if x.len() > 1 || options.date.is_some() => (Slot::Part(Part::Year), Some(Part::Year)),
        _ if is_count()? => (Slot::Count, None),
        _ => (Slot::Number(Batch::X), None),
    };
    let further = x[1..].iter().map(|column| {
        part = part.and_then(|part| part.next(column));
        match (column.kind(), part.take_if(|_| column.is_time()).or(part)) {
            (Kind::Clock, Some(Part::Hour)) => Ok(Slot::TimeOfDate),
            (Kind::Number | Kind::Text, Some(part)) => Ok(Slot::Part(part)),
            _ => Err(Error::usage(format!(
                "{} is out of place in a date, which runs year, month, day, hour, minute, second",
                column.mention()
            ))),
        }
    });
    std::iter::once(Ok(slot)).chain(further).collect()
}

/// The one column that stands for those that give x.
pub(crate) fn x_column(table: &Table, parts: &[&Column], slots: &[Slot]) -> Result<Column> {
    let mut x = parts[0].clone();
    if parts.len() > 1 && slots[1] != Slot::TimeOfDate {
        (x.name, x.unit) =
            (Some(Vec::from_iter(parts.iter().map(|it| it.name())).join(", ")), None);
    }
    if let Some(pattern) = &table.options.date_format {
        let rows = 0..x.profile.cells.len();
        let text = |row: usize| {
            Vec::from_iter(parts.iter().map(|it| &it.profile.cells[row][..])).join(&b' ')
        };
        let read =
            |text: Vec<u8>| time::parse_pattern(&text, pattern).map_err(|error| (text, error));
        let outcome =
            rows.map(text).filter(|text| !is_missing(text)).map(read).min_by_key(Result::is_err);
        let time = outcome.transpose().map_err(|(text, error)| {
            let (text, column, error) = (quote(text), x.mention(), printable(error.to_string()));
            Error::data(format!("{text} in {column} does not match the pattern ({error}); check"))
                .offer("date_format", &[""])
        })?;
        x.profile.kind =
            if time.is_none_or(time::Time::has_date) { Kind::Date } else { Kind::Clock };
    } else if matches!(slots[0], Slot::Count | Slot::Part(_)) {
        x.profile.kind = Kind::Date;
    }
    Ok(x)
}
