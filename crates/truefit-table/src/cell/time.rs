//! Dates and times as loggers and spreadsheets write them. The calendar is jiff's.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::number;
use crate::options::DateOrder;

pub(crate) const SECOND: i128 = 1_000_000_000;
pub(crate) const DAY: i128 = 86_400 * SECOND;

pub(crate) const ORDERS: [DateOrder; 3] = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
pub(crate) const WEEKDAYS: [&str; 7] =
    ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
/// Zone names, with their hours east of Greenwich.
#[rustfmt::skip]
const ZONES: [(&str, i64); 11] = [
    ("z", 0), ("utc", 0), ("gmt", 0), ("cet", 1), ("cest", 2), ("est", -5), ("edt", -4),
    ("mst", -7), ("mdt", -6), ("pst", -8), ("pdt", -7),
];

/// Which parts a cell gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Date,
    DateTime,
    /// A time of day, or elapsed hours, minutes and seconds.
    Clock,
    /// Time that can only be elapsed: `2 days 06:00:00`, `-0:30`, `PT6H`.
    Duration,
    /// `2 days`, which is a number with a unit too.
    Days,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Time {
    /// Since the Unix epoch, or for a clock since midnight, less the offset.
    pub nanos: i128,
    pub form: Form,
    pub has_offset: bool,
}

impl Time {
    pub fn has_date(self) -> bool {
        matches!(self.form, Form::Date | Form::DateTime)
    }
}

pub(crate) fn nanos(time: impl Into<DateTime>) -> i128 {
    time.into().duration_since(EPOCH).as_nanos()
}

pub(crate) fn civil(nanos: i128) -> Option<DateTime> {
    EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanos)?).ok()
}

/// Elapsed time, as [`parse`] reads it back: `36:00:00`.
pub(crate) fn clock_text(nanos: i128) -> String {
    let (sign, seconds) = (if nanos < 0 { "-" } else { "" }, nanos.abs() / SECOND);
    let (hours, minutes, fraction) = (seconds / 3600, seconds / 60 % 60, nanos.abs() % SECOND);
    let text = format!("{sign}{hours:02}:{minutes:02}:{:02}.{fraction:09}", seconds % 60);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Reads a whole cell. `order` matters only to dates that are all digits and lack a leading full year.
pub(crate) fn parse(cell: &[u8], order: DateOrder) -> Option<Time> {
    let read = |text: &mut Cursor| match text.is_clock() {
        true => text.clock(true),
        false => text.date_time(order),
    };
    Cursor::whole(cell, read).or_else(|| duration(cell)).or_else(|| respaced(cell, order))
}

/// A cell with other spaces than the usual one, such as those that do not break.
#[cold]
fn respaced(cell: &[u8], order: DateOrder) -> Option<Time> {
    let is_odd = |c: char| c.is_whitespace() && c != ' ';
    let text = str::from_utf8(cell).ok().filter(|text| text.contains(is_odd))?;
    parse(text.replace(is_odd, " ").trim().as_bytes(), order)
}

/// In `-1 days +21:00:00`, as pandas and Python write it, the sign is that of the days alone.
#[inline(never)]
fn duration(cell: &[u8]) -> Option<Time> {
    let (nanos, form) = Cursor::whole(cell, |text| {
        let sign = if text.one_of(b"-").is_some() { -1 } else { 1 };
        if text.0.starts_with(b"P") && std::mem::take(&mut text.0).contains(&b'T') {
            let span: Span = str::from_utf8(cell).ok()?.parse().ok()?;
            let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            return Some((length.as_nanos(), Form::Duration));
        } else if text.is_clock() {
            return Some((sign * text.clock(true)?.nanos, Form::Duration));
        }
        let days = sign * DAY * i128::from(text.integer()?.0);
        (text.literal(" days") || text.literal(" day")).then_some(())?;
        match text.take(|b| b", +".contains(b)) {
            [] => Some((days, Form::Days)),
            _ => Some((days + text.is_clock().then(|| text.clock(true))??.nanos, Form::Duration)),
        }
    })?;
    Some(Time { nanos, form, has_offset: false })
}

/// Reads a cell by a `strptime` pattern. With a year, a missing month or day is the first.
pub(crate) fn parse_pattern(cell: &[u8], pattern: &str) -> Result<Time, jiff::Error> {
    let mut parts = jiff::fmt::strtime::parse(pattern, cell)?;
    let has_offset = parts.offset().is_some() || parts.timestamp().is_some();
    let time = |nanos, form| Ok(Time { nanos, form, has_offset });
    if let Some(stamp) = parts.timestamp() {
        return time(stamp.as_nanosecond(), Form::DateTime);
    }
    let east = parts.offset().map_or(0, |offset| i128::from(offset.seconds()) * SECOND);
    if parts.day().is_none() && parts.day_of_year().is_none() && parts.weekday().is_none() {
        if parts.year().is_none() && parts.month().is_none() {
            parts.set_hour(parts.hour().or(Some(0)))?;
            return time(nanos(EPOCH.date().to_datetime(parts.to_time()?)) - east, Form::Clock);
        }
        parts.set_month(parts.month().or(Some(1)))?;
        parts.set_day(Some(1))?;
    }
    let form = if parts.hour().is_some() { Form::DateTime } else { Form::Date };
    time(nanos(parts.to_datetime()?) - east, form)
}

/// Reads a cell in whichever order makes it a date.
pub(crate) fn parse_any(cell: &[u8]) -> Option<Time> {
    ORDERS.into_iter().find_map(|order| parse(cell, order))
}

/// Whether what a cell gives depends on the order.
pub(crate) fn needs_order(cell: &[u8]) -> bool {
    ORDERS.map(|order| parse(cell, order)).array_windows().any(|[a, b]| a != b)
}

/// Reads Excel's count of days, to the millisecond, which is all that Excel keeps.
pub(crate) fn parse_serial(cell: &[u8]) -> Option<Time> {
    const UNIX_EPOCH: f64 = 25_569.0;
    // From March 1900, past Excel's false leap day, to the year 9999.
    let days = number::parse_any(cell).filter(|days| (61.0..2_958_466.0).contains(days))?;
    let nanos = ((days - UNIX_EPOCH) * 86_400_000.0).round() as i128 * 1_000_000;
    let form = if nanos % DAY == 0 { Form::Date } else { Form::DateTime };
    Some(Time { nanos, form, has_offset: false })
}

/// The number from 1 of the month that a cell names.
pub(crate) fn month(cell: &[u8]) -> Option<i64> {
    Cursor::whole(cell, |text| text.name(&MONTHS))
}

/// Whether a cell could be two years, such as `2009-10`, as well as a month.
pub(crate) fn is_season(cell: &[u8]) -> bool {
    let years =
        Cursor::whole(cell, |text| Some((text.integer()?, text.one_of(b"-/")?, text.small()?)));
    matches!(years, Some(((year, 4), _, next)) if (year + 1) % 100 == next)
}

/// Whether a cell is a month and a number that could be a day or a year, as in Excel's `Mar-25`.
pub(crate) fn has_day_or_year(cell: &[u8]) -> bool {
    matches!(Cursor::whole(cell, |text| text.name(&MONTHS).and(text.small())), Some(1..=31))
}

/// In place of a field's count of digits: it names a month, or a quarter such as `Q3`.
const NAME: usize = 98;
const QUARTER: usize = 99;

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    /// What `read` gives, if it takes all of `cell`.
    #[inline(always)]
    fn whole<T>(cell: &'a [u8], read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut text = Self(cell);
        read(&mut text).filter(|_| text.0.is_empty())
    }

    fn is_clock(self) -> bool {
        self.0.iter().find(|b| !b.is_ascii_digit()) == Some(&b':')
    }

    /// Runs `step`, and moves on only if it succeeds.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = step(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|b| wanted(b)).count());
        self.0 = rest;
        taken
    }

    #[inline(always)]
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        bytes.contains(self.0.first()?).then(|| self.0.split_off_first().copied())?
    }

    #[inline(always)]
    fn literal(&mut self, text: impl AsRef<[u8]>) -> bool {
        let text = text.as_ref();
        let head = self.0.get(..text.len()).filter(|head| head.eq_ignore_ascii_case(text));
        head.inspect(|head| self.0 = &self.0[head.len()..]).is_some()
    }

    #[inline(always)]
    fn spaces(&mut self) {
        self.take(|&b| b == b' ');
    }

    #[inline(always)]
    fn punctuation(&mut self) -> &'a [u8] {
        self.take(|b| matches!(b, b' ' | b',' | b'-' | b'/' | b'.'))
    }

    /// An integer of up to 14 digits, and how many it has.
    #[inline(always)]
    fn integer(&mut self) -> Option<(i64, usize)> {
        let (mut value, mut n) = (0, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0
            && n < 14
        {
            (value, n, self.0) = (value * 10 + i64::from(digit - b'0'), n + 1, rest);
        }
        (n > 0).then_some((value, n))
    }

    #[inline(always)]
    fn small(&mut self) -> Option<i64> {
        self.integer().filter(|&(_, n)| n <= 2).map(|(value, _)| value)
    }

    /// The number from 1 of the name that the next word spells or abbreviates.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        self.attempt(|text| {
            let word = Some(text.take(u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
            let index = names.iter().position(|name| Cursor(name.as_bytes()).literal(word))?;
            text.punctuation();
            Some(index as i64 + 1)
        })
    }

    /// A date's next field and its digits, or else a month's number and how it was named.
    #[inline(always)]
    fn field(&mut self) -> Option<(i64, usize)> {
        match self.integer() {
            None if self.one_of(b"Qq").is_some() => {
                Some((3 * i64::from(self.one_of(b"1234")? - b'1') + 1, QUARTER))
            }
            None => Some((self.name(&MONTHS)?, NAME)),
            digits => digits,
        }
    }

    /// Passes what parts two fields, and gives it if it is one sign.
    #[inline(always)]
    fn gap(&mut self) -> Option<u8> {
        if self.0.first().is_some_and(|&byte| byte > b'9') {
            let _ = ["st", "nd", "rd", "th"].iter().any(|suffix| self.literal(suffix));
            if self.literal("年") || self.literal("月") {
                return Some(b'/');
            }
        }
        if let &[sign] = self.punctuation() { Some(sign) } else { None }
    }

    /// Two or three fields. A name is the month and four digits are the year; `order` settles the rest.
    #[inline(always)]
    fn date_time(&mut self, order: DateOrder) -> Option<Time> {
        let (mut clock, is_hyphenated) = (None, matches!(self.0, [.., b'-', _, _]));
        if !self.0.first()?.is_ascii_digit() {
            self.name(&WEEKDAYS);
        }
        let (year, month, day) = match self.field()? {
            (all, 8) => (all / 10_000, all / 100 % 100, all % 100),
            first => match (first, self.gap(), self.field()?, self.0) {
                ((year, 4), Some(b'-' | b'/'), (month, ..=2), [])
                | ((month, ..=2), Some(b'/'), (year, 4), [])
                | ((month, NAME | QUARTER), _, (year, 4), [])
                | ((year, 4), _, (month, NAME | QUARTER), []) => (year, month, 1),
                ((month, NAME), _, (year, 2), []) if is_hyphenated => (full_year(year), month, 1),
                (_, gap, second, _) => {
                    let is_even = self.gap() == gap && matches!(gap, Some(b'-' | b'/' | b'.'));
                    if first.1 == NAME {
                        // C's `ctime` puts the time before the year.
                        clock = self.attempt(|text| text.clock(false));
                        self.spaces();
                    }
                    let third = self
                        .integer()
                        .filter(|_| is_even || first.1 == NAME || second.1 == NAME)?;
                    let [year, month, day] = match (first.1, second.1, order) {
                        (4, ..) | (..=2, ..=2, DateOrder::Ymd) => [first, second, third],
                        (NAME, ..) | (_, ..=2, DateOrder::Mdy) => [third, first, second],
                        _ => [third, second, first],
                    };
                    matches!((year.1, month.1, day.1), (2 | 4, ..=2 | NAME, ..=2)).then_some(())?;
                    (if year.1 == 2 { full_year(year.0) } else { year.0 }, month.0, day.0)
                }
            },
        };
        let midnight = Date::new(year as i16, month as i8, day as i8)
            .ok()?
            .duration_since(EPOCH.date())
            .as_nanos();
        if clock.is_none() && !self.0.is_empty() && !(self.literal("日") && self.0.is_empty()) {
            self.one_of(b"Tt_,:-");
            self.spaces();
            clock = Some(self.clock(false)?);
        }
        Some(match clock {
            Some(clock) => Time { nanos: midnight + clock.nanos, form: Form::DateTime, ..clock },
            None => Time { nanos: midnight, form: Form::Date, has_offset: false },
        })
    }

    /// A time of day. One that stands `alone` may be elapsed time: `36:00:00`, or `59:59.9`.
    fn clock(&mut self, alone: bool) -> Option<Time> {
        let (first, length) = self.integer()?;
        let (mut hour, mut minute, mut second) = (first, 0, None);
        if length == 6 && !alone {
            (hour, minute, second) = (first / 10_000, first / 100 % 100, Some(first % 100));
        } else if let Some(separator) = self.one_of(b":.-") {
            minute = self.small()?;
            if self.one_of(&[separator]).is_some() {
                second = Some(self.small()?);
            }
        } else if !self.0.last().is_some_and(|b| b.eq_ignore_ascii_case(&b'm')) {
            return None;
        }
        let mut fraction = 0;
        let has_millis = second.is_some() && matches!(self.0, [b':', _, _, _]);
        if self.one_of(if has_millis { b":" } else { b".," }).is_some() {
            let digits = self.take(u8::is_ascii_digit);
            let digit = |k: usize| digits.get(k).map_or(0, |digit| i64::from(digit - b'0'));
            fraction = (0..9).fold(0, |nanos, k| nanos * 10 + digit(k));
            if second.is_none() {
                (hour, minute, second) = (hour / 60, hour % 60, Some(alone.then_some(minute)?));
            }
        }
        let mut offset = None;
        if !self.0.is_empty() {
            self.spaces();
            let afternoon = self.literal("pm") || self.literal("p.m.");
            if afternoon || self.literal("am") || self.literal("a.m.") {
                hour = (hour <= 12).then_some(hour % 12 + 12 * i64::from(afternoon))?;
                self.spaces();
            }
            offset = self.attempt(Self::offset);
        }
        let second = second.unwrap_or(0);
        let seconds = hour * 3600 + minute * 60 + second;
        (minute < 60 && second <= 60 && (alone || seconds <= 86_400)).then(|| Time {
            nanos: i128::from(seconds - offset.unwrap_or(0)) * SECOND + i128::from(fraction),
            form: Form::Clock,
            has_offset: offset.is_some(),
        })
    }

    /// Seconds east of Greenwich: `Z`, `+01:00`, `-0530`, `GMT-8` or `CET`.
    fn offset(&mut self) -> Option<i64> {
        let word = self.take(u8::is_ascii_alphabetic);
        let zone = ZONES.iter().find(|(name, _)| name.as_bytes().eq_ignore_ascii_case(word));
        let Some(sign) = self.one_of(b"+-") else {
            return Some(zone?.1 * 3600);
        };
        if !word.is_empty() && zone?.1 != 0 {
            return None;
        }
        let (hours, minutes) = match self.integer()? {
            (both, 4) => (both / 100, both % 100),
            (hours, _) if self.one_of(b":").is_some() => (hours, self.small()?),
            (hours, _) => (hours, 0),
        };
        let seconds = hours * 3600 + minutes * 60;
        (hours < 24 && minutes < 60).then_some(if sign == b'-' { -seconds } else { seconds })
    }
}

/// Two-digit years are 1969 to 2068, as in POSIX.
pub(crate) fn full_year(two_digits: i64) -> i64 {
    two_digits + if two_digits < 69 { 2000 } else { 1900 }
}
