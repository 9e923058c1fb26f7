//! What the first cells of a column say about it, whichever format they come from.

use crate::cell::number::{self, Evidence};
use crate::cell::time::{self, DAY, Form, Time};
use crate::cell::{UNCALCULATED, is_missing};
use crate::options::Decimal;

/// A name with one of these words heads dates, even if a spreadsheet has left them as numbers.
pub(crate) const DATE_WORDS: [&str; 5] = ["date", "datetime", "datum", "fecha", "日期"];

/// What a column holds, judged by its first rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Kind {
    /// Numbers.
    Number,
    /// Dates, with or without a time.
    Date,
    /// Times of day or elapsed times, without a date.
    Clock,
    /// Anything else.
    Text,
    /// Nothing but missing values.
    #[default]
    Empty,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Profile {
    pub kind: Kind,
    /// A cell for each sampled row, which is empty if it is missing.
    pub cells: Vec<Vec<u8>>,
    /// The value of each, or NaN.
    pub numbers: Vec<f64>,
    pub decimal: Option<Evidence>,
    /// Its first number that has a suffix.
    pub suffixed: Option<Vec<u8>>,
    /// Whether its dates are Excel's serial numbers.
    pub is_serial: bool,
    /// Whether its numbers are all counts of days, such as `2 days`.
    pub is_days: bool,
    /// Whether some date in it comes with a time.
    pub has_time_of_day: bool,
    /// Whether its clock only ever runs forward, or past midnight.
    pub runs_forward: bool,
    /// Whether fewer than half of the cells are of its kind.
    pub is_sparse: bool,
}

impl Profile {
    /// `words` are those of the column's name.
    pub fn of(mut cells: Vec<Vec<u8>>, words: &[String]) -> Self {
        cells.iter_mut().filter(|cell| is_missing(cell)).for_each(Vec::clear);
        let mut profile = Self::default();
        for cell in &cells {
            let evidence = number::evidence(number::split_suffix(cell).0);
            profile.decimal = profile.decimal.into_iter().chain(evidence).min();
            if let Some(Evidence::Proves(_)) = evidence {
                break;
            }
        }
        let mark = profile
            .decimal
            .map_or(Decimal::Point, |(Evidence::Proves(it) | Evidence::Either(it))| it);
        let (mut numbers, mut texts, mut times) = (0, 0, Vec::new());
        for cell in &cells {
            let (digits, suffix) = number::split_suffix(cell);
            let value = number::parse(digits, mark);
            profile.numbers.push(value.or_else(|| number::truth(cell)).unwrap_or(f64::NAN));
            let time =
                (value.is_none() || !suffix.is_empty()).then(|| time::parse_any(cell)).flatten();
            // `2 days` counts both ways, so that the rest of its column decides.
            let is_number = time.is_none_or(|time| time.form == Form::Days)
                && (value.is_some()
                    || number::is_number(digits)
                    || cell == UNCALCULATED.as_bytes());
            if is_number && !suffix.is_empty() {
                profile.suffixed.get_or_insert_with(|| cell.clone());
            }
            numbers += usize::from(is_number);
            texts += usize::from(!is_number && time.is_none() && !cell.is_empty());
            times.extend(time);
        }
        let dates = times.iter().filter(|time| time.has_date()).count();
        let counts = [texts, times.len() - dates, dates, numbers];
        let kinds = counts.into_iter().zip([Kind::Text, Kind::Clock, Kind::Date, Kind::Number]);
        if let Some((count @ 1.., kind)) = kinds.max_by_key(|&(count, _)| count) {
            (profile.kind, profile.is_sparse) = (kind, 2 * count < cells.len());
        }
        profile.is_days =
            numbers > 0 && times.len() == numbers && times.iter().all(|it| it.form == Form::Days);
        profile.cells = cells;
        profile.settle_dates(times, words);
        profile
    }

    /// Finds dates that look like numbers, and text that looks like dates.
    fn settle_dates(&mut self, mut times: Vec<Time>, words: &[String]) {
        let is_compact = |cell: &[u8]| {
            matches!(cell, [b'1', b'8' | b'9', ..] | [b'2', b'0', ..])
                && cell.len() == 8
                && time::parse_any(cell).is_some()
        };
        // Past 2040 a number is likelier a modified Julian date than Excel's count of days.
        let serial =
            |cell| time::parse_serial(cell).filter(|it| (0..70 * 365 * DAY).contains(&it.nanos));
        if self.kind == Kind::Number && may_head_dates(words) {
            let serials = self.filled().map(serial).collect::<Option<_>>();
            let serials = serials.filter(|_| words.iter().any(|it| DATE_WORDS.contains(&&**it)));
            self.is_serial = serials.is_some();
            if self.is_serial || self.filled().all(is_compact) {
                (self.kind, times) = (Kind::Date, serials.unwrap_or_default());
            }
        }
        self.has_time_of_day = times.iter().any(|time| time.form == Form::DateTime);
        self.runs_forward = times.iter().all(|time| time.form == Form::Clock)
            && times.is_sorted_by(|a, b| a.nanos <= b.nanos || passes_midnight(a.nanos, b.nanos));
        // `Mar-25` is a month if the rows mostly go by months. `Mar-26` next could be the next day.
        times.dedup();
        let leaps = times.array_windows().filter(|[a, b]| (b.nanos - a.nanos).abs() >= 365 * DAY);
        if self.kind == Kind::Date
            && (4 * leaps.count() >= times.len() && self.filled().all(time::has_day_or_year)
                || times.len() > 1 && self.filled().all(time::is_season))
        {
            self.kind = Kind::Text;
        }
    }

    /// The cells that are not missing.
    pub fn filled(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(Vec::as_slice).filter(|cell| !cell.is_empty())
    }

    pub fn example(&self) -> &[u8] {
        self.filled().next().unwrap_or_default()
    }

    /// The values of the cells that have one.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.numbers.iter().copied().filter(|value| !value.is_nan())
    }

    /// Whether it holds one value over and over, or is a flag of zeros and ones.
    pub fn is_idle(&self) -> bool {
        let (rows, first) = (self.filled().count(), self.example());
        rows > 1 && first != UNCALCULATED.as_bytes() && self.filled().all(|cell| cell == first)
            || self.values().count() > 2 && self.values().all(|value| value == 0.0 || value == 1.0)
    }

    /// If it holds only [wide integers](number::wide_integer), their range as a share of their size.
    pub fn wide_spread(&self) -> Option<f64> {
        let all: Vec<_> = self.filled().map(number::wide_integer).collect::<Option<_>>()?;
        let (low, high) = (*all.iter().min()?, *all.iter().max()?);
        Some((high - low) as f64 / high.abs() as f64)
    }
}

/// Whether numbers under a name of these `words` may be dates.
pub(crate) fn may_head_dates(words: &[String]) -> bool {
    let mut hints = ["dat", "day", "time", "ymd", "yyyy"].iter().chain(&DATE_WORDS);
    hints.any(|hint| words.iter().any(|word| word.contains(hint)))
}

/// Whether a clock that shows `earlier` and then `later` has started a new day.
pub(crate) fn passes_midnight(earlier: i128, later: i128) -> bool {
    earlier <= DAY && earlier - later > DAY / 2
}
