//! A column's name, and what its first cells say about it.

use crate::cell::is_missing;
use crate::cell::number::{self, Evidence};
use crate::cell::time::{self, Form, Time};
use crate::error::{printable, quote};
use crate::options::Decimal;

/// A name with one of these words heads dates, even if a spreadsheet has left them as numbers.
const DATE_WORDS: [&str; 5] = ["date", "datetime", "datum", "fecha", "日期"];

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

/// One column of a table.
#[derive(Debug, Clone, Default)]
pub struct Column {
    pub(crate) index: usize,
    pub(crate) name: Option<String>,
    pub(crate) unit: Option<String>,
    /// Its cells in the header's other rows.
    pub(crate) aliases: Vec<String>,
    pub(crate) profile: Profile,
}

impl Column {
    /// Its place in the file, from 1.
    pub fn number(&self) -> usize {
        self.index + 1
    }

    /// Its header, free of control characters, or `column N` if it has none.
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("column {}", self.number()))
    }

    /// Its unit, from a row of units or from the cells themselves.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// Its name and unit, for an axis: `CH1 (Volt)`.
    pub fn label(&self) -> String {
        match self.unit() {
            Some(unit) => format!("{} ({unit})", self.name()),
            None => self.name(),
        }
    }

    /// What it holds.
    pub fn kind(&self) -> Kind {
        self.profile.kind
    }

    /// Whether the header gives it a name.
    pub fn has_name(&self) -> bool {
        self.name.is_some()
    }

    /// How a message refers to it: `column 'dose'`, or `column 3`.
    pub fn mention(&self) -> String {
        self.name.as_ref().map_or_else(|| self.name(), |name| format!("column {}", quote(name)))
    }

    /// Takes in what the sampled cells say.
    pub(crate) fn observe(&mut self, cells: &[&[u8]], has_header: bool) {
        self.profile = Profile::of(cells);
        self.profile.is_index &= has_header;
        let name = self.name().to_lowercase();
        let is_compact_date = |cell: &&[u8]| {
            is_missing(cell)
                || cell.len() == 8
                    && matches!(&cell[..2], b"18" | b"19" | b"20")
                    && time::parse_any(cell).is_some()
        };
        if self.kind() == Kind::Number
            && ["dat", "day", "time", "ymd", "yyyy"].iter().any(|word| name.contains(word))
            && cells.iter().all(is_compact_date)
        {
            self.profile.kind = Kind::Date;
        }
        // Past 2040 a number is likelier a modified Julian date than Excel's count of days.
        let serials =
            || cells.iter().filter(|cell| !is_missing(cell)).map(|c| time::parse_serial(c));
        let is_recent = |time: Time| (0..70 * 365 * time::DAY).contains(&time.nanos);
        if self.kind() == Kind::Number
            && name.split(|c: char| !c.is_alphabetic()).any(|word| DATE_WORDS.contains(&word))
            && serials().all(|time| time.is_some_and(is_recent))
        {
            (self.profile.kind, self.profile.is_serial) = (Kind::Date, true);
            self.profile.has_time_of_day = serials().flatten().any(|time| time.form != Form::Date);
        }
        if self.unit.is_none() {
            self.unit = self.profile.suffix.as_ref().map(printable);
        }
    }
}

/// What a sample of a column's cells says about it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Profile {
    pub kind: Kind,
    /// The first cell that is not missing.
    pub example: Vec<u8>,
    pub has_numbers: bool,
    pub decimal: Option<Evidence>,
    /// The unit that its numbers carry.
    pub suffix: Option<Vec<u8>>,
    /// Whether its dates are Excel's serial numbers.
    pub is_serial: bool,
    /// Whether some date in it comes with a time.
    pub has_time_of_day: bool,
    /// Whether its clock only ever runs forward, or past midnight.
    pub runs_forward: bool,
    /// Whether it counts up by one.
    pub counts_rows: bool,
    /// Whether it is text with numbers or months in it, for which the row number is no substitute.
    pub hides_x: bool,
    /// How many cells were sampled.
    pub rows: usize,
    /// Whether fewer than half of them are of its kind.
    pub is_sparse: bool,
    /// Whether it holds whole numbers in a table with a header.
    pub is_index: bool,
}

impl Profile {
    fn of(cells: &[&[u8]]) -> Self {
        let mut profile = Self::default();
        let (mut numbers, mut texts) = (0, 0);
        let (mut clocks, mut dates) = (Vec::new(), Vec::new());
        for &cell in cells.iter().filter(|cell| !is_missing(cell)) {
            if profile.example.is_empty() {
                profile.example = cell.to_vec();
            }
            let digits = if number::is_number(cell) {
                cell
            } else if let Some(time) = time::parse_any(cell) {
                match time.form {
                    Form::Clock => clocks.push(time.nanos),
                    _ => dates.push(time.nanos),
                }
                profile.has_time_of_day |= time.form == Form::DateTime;
                continue;
            } else if let Some((digits, unit)) = number::split_unit(cell) {
                profile.suffix.get_or_insert_with(|| unit.to_vec());
                digits
            } else {
                texts += 1;
                continue;
            };
            numbers += 1;
            if !matches!(profile.decimal, Some(Evidence::Proves(_))) {
                profile.decimal = match (profile.decimal, number::evidence(digits)) {
                    (Some(Evidence::Either(Decimal::Comma)), Some(Evidence::Either(_))) => {
                        profile.decimal
                    }
                    (old, new) => new.or(old),
                };
            }
        }
        // A unit is the column's only if most numbers carry one: `2nd` or `5x` among numbers is a slip.
        let measures = || {
            cells
                .iter()
                .filter(|cell| !number::is_number(cell) && number::split_unit(cell).is_some())
        };
        profile.suffix.take_if(|_| 2 * measures().count() <= numbers);
        profile.has_numbers = numbers > 0;
        let counts = [
            (texts, Kind::Text),
            (clocks.len(), Kind::Clock),
            (dates.len(), Kind::Date),
            (numbers, Kind::Number),
        ];
        let commonest = counts.into_iter().filter(|&(n, _)| n > 0).max_by_key(|&(n, _)| n);
        profile.kind = commonest.map_or(Kind::Empty, |(_, kind)| kind);
        // `Mar-25` is a month if the rows mostly go by months. `Mar-26` next could be the next day.
        dates.dedup();
        let leaps = dates.windows(2).filter(|pair| (pair[1] - pair[0]).abs() >= 365 * time::DAY);
        let all = |test: fn(&[u8]) -> bool| cells.iter().all(|cell| is_missing(cell) || test(cell));
        if profile.kind == Kind::Date
            && (4 * leaps.count() >= dates.len() && all(time::has_day_or_year)
                || dates.len() > 1 && all(time::is_season))
        {
            profile.kind = Kind::Text;
        }
        profile.hides_x = profile.kind == Kind::Text && hides_x(&profile.example, cells);
        profile.rows = cells.len();
        profile.is_sparse = commonest.is_some_and(|(n, _)| 2 * n < cells.len());
        profile.runs_forward =
            clocks.windows(2).all(|pair| pair[1] >= pair[0] || passes_midnight(pair[0], pair[1]));
        let integers: Option<Vec<u64>> =
            cells.iter().map(|cell| str::from_utf8(cell).ok()?.parse().ok()).collect();
        if let Some(integers) = integers.filter(|integers| !integers.is_empty()) {
            profile.is_index = true;
            profile.counts_rows =
                integers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        }
        profile
    }
}

/// Whether labels such as `Day 3` or `Mar`, of which `first` is one, do more than count the rows.
fn hides_x(first: &[u8], labels: &[&[u8]]) -> bool {
    let number = |label: &[u8]| -> Option<i64> {
        let digits = &label[label.iter().position(u8::is_ascii_digit)?..];
        str::from_utf8(digits).ok()?.parse().ok()
    };
    let follows = |pair: &[&[u8]]| match (time::month(pair[0]), number(pair[0])) {
        (Some(month), _) => time::month(pair[1]) == Some(month % 12 + 1),
        (_, Some(count)) => number(pair[1]) == Some(count.wrapping_add(1)),
        _ => false,
    };
    let is_numbered = first.iter().any(u8::is_ascii_digit) || time::month(first).is_some();
    time::has_day_or_year(first) || is_numbered && !labels.windows(2).all(follows)
}

/// Whether a clock that shows `earlier` and then `later` has started a new day.
pub(crate) fn passes_midnight(earlier: i128, later: i128) -> bool {
    earlier <= time::DAY && earlier - later > time::DAY / 2
}
