//! What the first cells of a column say about it, whichever format they come from.

use crate::cell::number::{self, Evidence};
use crate::cell::time::{self, DAY, Form, Time};
use crate::cell::{UNCALCULATED, is_missing};
use crate::column::Kind;
use crate::options::Decimal;

/// A name with one of these words heads dates, even if a spreadsheet has left them as numbers.
pub(crate) const DATE_WORDS: [&str; 5] = ["date", "datetime", "datum", "fecha", "日期"];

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
        let (mut numbers, mut texts, mut times) = (0, 0, Vec::new());
        // Once a point is proven, a plain number has nothing more to tell than its value.
        let mut plain = vec![None; cells.len()];
        for (cell, plain) in cells.iter().zip(&mut plain).filter(|(cell, _)| !cell.is_empty()) {
            *plain = str::from_utf8(cell).ok().and_then(|text| text.parse::<f64>().ok());
            plain.take_if(|_| {
                cell.contains(&b'.') && profile.decimal != Some(Evidence::Proves(Decimal::Point))
            });
            if plain.is_some() {
                numbers += 1;
                continue;
            }
            let (digits, suffix) = number::split_suffix(cell);
            if !number::is_number(cell)
                && let Some(time) = time::parse_any(cell)
            {
                times.push(time);
            } else if number::is_number(digits) || cell == UNCALCULATED.as_bytes() {
                numbers += 1;
                if !suffix.is_empty() {
                    profile.suffixed.get_or_insert_with(|| cell.clone());
                }
                if !matches!(profile.decimal, Some(Evidence::Proves(_))) {
                    profile.decimal =
                        profile.decimal.into_iter().chain(number::evidence(digits)).min();
                }
            } else {
                texts += 1;
            }
        }
        let decimal = match profile.decimal {
            Some(Evidence::Proves(decimal) | Evidence::Either(decimal)) => decimal,
            None => Decimal::Point,
        };
        let value = |cell: &Vec<u8>| {
            number::parse(number::split_suffix(cell).0, decimal).or(number::truth(cell))
        };
        profile.numbers = cells
            .iter()
            .zip(plain)
            .map(|(cell, plain)| plain.or_else(|| value(cell)).unwrap_or(f64::NAN))
            .collect();
        let dates = times.iter().filter(|time| time.has_date()).count();
        let counts = [
            (texts, Kind::Text),
            (times.len() - dates, Kind::Clock),
            (dates, Kind::Date),
            (numbers, Kind::Number),
        ];
        if let Some((count @ 1.., kind)) = counts.into_iter().max_by_key(|&(count, _)| count) {
            (profile.kind, profile.is_sparse) = (kind, 2 * count < cells.len());
        }
        profile.cells = cells;
        profile.settle_dates(times, words);
        profile
    }

    /// Finds dates that look like numbers, and text that looks like dates.
    fn settle_dates(&mut self, mut times: Vec<Time>, words: &[String]) {
        let hints = |word: &String| {
            ["dat", "day", "time", "ymd", "yyyy"].iter().any(|it| word.contains(it))
        };
        let is_compact = |cell: &[u8]| {
            cell.len() == 8
                && matches!(&cell[..2], b"18" | b"19" | b"20")
                && time::parse_any(cell).is_some()
        };
        // Past 2040 a number is likelier a modified Julian date than Excel's count of days.
        let is_serial = |cell| {
            time::parse_serial(cell).is_some_and(|it| (0..70 * 365 * DAY).contains(&it.nanos))
        };
        let is_dated = words.iter().any(|word| DATE_WORDS.contains(&&**word));
        if self.kind == Kind::Number && words.iter().any(hints) && self.filled().all(is_compact) {
            self.kind = Kind::Date;
        } else if self.kind == Kind::Number && is_dated && self.filled().all(is_serial) {
            times = self.filled().filter_map(time::parse_serial).collect();
            (self.kind, self.is_serial) = (Kind::Date, true);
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

    /// Whether it holds labels such as `Day 3` or `Mar` that do more than count the rows.
    pub fn hides_x(&self) -> bool {
        let number = |label: &[u8]| -> Option<i64> {
            let digits = &label[label.iter().position(u8::is_ascii_digit)?..];
            str::from_utf8(digits).ok()?.parse().ok()
        };
        let follows = |[a, b]: &[Vec<u8>; 2]| match (time::month(a), number(a)) {
            (Some(month), _) => time::month(b) == Some(month % 12 + 1),
            (_, Some(count)) => number(b) == Some(count.wrapping_add(1)),
            _ => false,
        };
        let first = self.example();
        let is_numbered = first.iter().any(u8::is_ascii_digit) || time::month(first).is_some();
        self.kind == Kind::Text
            && (time::has_day_or_year(first)
                || is_numbered && !self.cells.array_windows().all(follows))
    }
}

/// Whether a clock that shows `earlier` and then `later` has started a new day.
pub(crate) fn passes_midnight(earlier: i128, later: i128) -> bool {
    earlier <= DAY && earlier - later > DAY / 2
}
