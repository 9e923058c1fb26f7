//! x, which several columns may give between them: a date and its time, or a year, a month and so on.

use jiff::civil::Date;

use crate::batch::Batch;
use crate::cell::is_missing;
use crate::cell::time::{self, DAY, SECOND};
use crate::column::{Column, Kind};
use crate::error::{Error, Result, printable, quote};
use crate::field::{Slot, Slots};
use crate::options::DateOrder;
use crate::profile::DATE_WORDS;
use crate::survey;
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
    /// The usual names of its column, and the least value that is too high.
    fn traits(self) -> (&'static [&'static str], f64) {
        match self {
            Self::Year => (&["year", "yr", "yyyy", "yy", "jahr", "année", "año", "年"], 1e4),
            Self::Month => {
                (&["month", "mon", "mo", "mm", "mn", "monat", "mois", "mes", "月"], 13.0)
            }
            Self::Day => {
                (&["day", "dy", "dd", "da", "day of month", "tag", "jour", "día", "日"], 32.0)
            }
            Self::DayOfYear => (&["doy", "day of year", "dayofyear", "yday", "jday"], 367.0),
            Self::Hour => (&["hour", "hr", "hh", "stunde", "heure", "hora", "时"], 25.0),
            Self::Minute => (&["minute", "min", "mi", "mn", "mm", "分"], 60.0),
            Self::Second => (&["second", "sec", "ss", "秒"], 61.0),
        }
    }

    fn names(self, column: &Column) -> bool {
        self.traits().0.contains(&&*column.words().join(" "))
    }

    /// Whether a column has its name and, bar the odd slip, its values.
    fn fits(self, column: &Column) -> bool {
        let fits = |(cell, value): (&Vec<u8>, &f64)| {
            (0.0..self.traits().1).contains(value) && (value.fract() == 0.0 || self == Self::Second)
                || self == Self::Month && time::month(cell).is_some()
        };
        let cells = || column.profile().cells.iter().zip(&column.profile().numbers);
        self.names(column)
            && 10 * cells().filter(|&it| fits(it)).count() > 9 * column.profile().filled().count()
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
        let whole = (0.0..self.traits().1).contains(&value).then_some(value as i16)?;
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
    column.kind() == Kind::Date && !column.profile().has_time_of_day
}

/// Whether `clock` is the time of day of `date`. One with gaps is left out if the dates alone tell the
/// rows apart, so that all rows are read alike.
pub(crate) fn takes_time(date: &Column, clock: &Column) -> bool {
    let has_gaps = || clock.profile().filled().count() < date.profile().filled().count();
    let is_needless = || has_gaps() && date.profile().cells.array_windows().all(|[a, b]| a != b);
    is_bare_date(date) && clock.kind == Kind::Clock && !is_needless()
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
            if !next.is_time() || !parts[0].is_time() || takes_time(parts[0], next) {
                parts.push(next);
            }
        }
        times.extend((parts.len() > 1 || parts[0].is_time()).then_some(parts));
    }
    times.extend(free.into_iter().filter(|column| column.is_time()).map(|column| vec![column]));
    times
}

/// The one column that stands for the `parts` of x, and how to read each of them.
pub(crate) fn read_as<'a>(
    table: &Table,
    parts: &[&'a Column],
    counts: Option<bool>,
) -> Result<(Option<Column>, Slots<'a>)> {
    let (options, Some(&first)) = (&table.options, parts.first()) else {
        return Ok((None, vec![]));
    };
    let is_count = || match counts {
        Some(counts) => Ok(counts && first.profile().wide_spread().is_some()),
        None => survey::loses_digits(table, first, 1e-3),
    };
    let order = || options.date_order.map_or_else(|| survey::date_order(table, first), Ok);
    let (slot, kind, mut part) = match (first.kind, &options.date_format) {
        (_, Some(pattern)) => (Slot::Pattern(parts.len() == 1), kind_by(pattern, parts)?, None),
        _ if first.profile().is_serial => (Slot::Serial, Kind::Date, Some(Part::Day)),
        (Kind::Date, _) => (Slot::Time(order()?), Kind::Date, Some(Part::Day)),
        (kind, _) if kind == Kind::Clock || first.profile().is_days => {
            (Slot::Time(DateOrder::Dmy), Kind::Clock, None)
        }
        _ if parts.len() > 1 || options.date.is_some() => {
            (Slot::Part(Part::Year), Kind::Date, Some(Part::Year))
        }
        _ if is_count()? => (Slot::Count, Kind::Date, None),
        (kind, _) => (Slot::Number(Batch::X), kind, None),
    };
    let (mut x, mut slots) = (first.clone(), vec![(first, slot)]);
    x.kind = kind;
    x.unit.take_if(|_| first.profile().is_days);
    for &column in &parts[1..] {
        part = part.and_then(|part| part.next(column));
        let slot = match (column.kind, part.take_if(|_| column.is_time()).or(part)) {
            _ if options.date_format.is_some() => Slot::Pattern(slots.len() + 1 == parts.len()),
            (Kind::Clock, Some(Part::Hour)) => Slot::TimeOfDate,
            (Kind::Number | Kind::Text, Some(part)) => Slot::Part(part),
            _ => {
                let cause =
                    " is out of place in a date, which runs year, month, day, hour, minute, second";
                return Err(Error::usage(column.mention() + cause));
            }
        };
        if slot != Slot::TimeOfDate || slots.len() > 1 {
            (x.name, x.unit) = (Some(format!("{}, {}", x.name(), column.name())), None);
        }
        slots.push((column, slot));
    }
    Ok((Some(x), slots))
}

/// What a pattern makes of the first row of `parts` that it reads, of which there must be one.
fn kind_by(pattern: &str, parts: &[&Column]) -> Result<Kind> {
    let cells =
        |row| Vec::from_iter(parts.iter().filter_map(|it| it.profile().cells.get(row)).cloned());
    let texts = (0..parts[0].profile().cells.len()).map(|row| cells(row).join(&b' '));
    let read = |text: Vec<u8>| time::parse_pattern(&text, pattern).map_err(|error| (text, error));
    match texts.filter(|text| !is_missing(text)).map(read).min_by_key(Result::is_err) {
        Some(Err((text, error))) => {
            let (text, column, error) =
                (quote(text), parts[0].mention(), printable(error.to_string()));
            let cause = format!("{text} in {column} does not match the pattern ({error}); check");
            Err(Error::data(cause).ask("date_format"))
        }
        Some(Ok(time)) if !time.has_date() => Ok(Kind::Clock),
        _ => Ok(Kind::Date),
    }
}
