//! Ticks on round times, days, months or years.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use plotters::coord::ranged1d::{BoldPoints, Ranged};
use plotters::coord::types::{IntoMonthly, RangedDateTime};

use crate::range::Range;
use crate::ticks::{Ticks, round_integers};

pub(crate) const DAY: f64 = 86_400.0;

/// About `most` ticks over a range of Unix seconds, or `None` where dates cannot label it.
pub(crate) fn ticks(range: Range, most: usize) -> Option<Ticks> {
    let moment = |seconds: f64| {
        let moment = DateTime::from_timestamp_micros((seconds * 1e6) as i64)?.naive_utc();
        (moment.year().abs() < 20_000).then_some(moment)
    };
    let (start, end) = (moment(range.low)?, moment(range.high)?);
    let seconds = range.high - range.low;
    let days_apart = seconds / DAY / most as f64;
    if seconds < 1e-4 {
        None
    } else if days_apart < 0.5 {
        Some(times(start, end, most))
    } else if days_apart < 15.0 && seconds < 80.0 * DAY {
        let day = |moment: NaiveDateTime| i64::from(moment.date().to_epoch_days());
        let days = round_integers(day(start), day(end), most).into_iter();
        Some(dates(days.filter_map(|day| NaiveDate::from_epoch_days(day as i32)), "%Y-%m-%d"))
    } else if let Some(step) = [1, 2, 3, 6].into_iter().find(|&n| days_apart < f64::from(n * 31)) {
        let months = (start.date()..end.date()).monthly().key_points(BoldPoints(1000));
        Some(dates(months.into_iter().filter(|date| date.month0() % step == 0), "%Y-%m"))
    } else {
        let years = round_integers(start.year().into(), end.year().into(), most).into_iter();
        Some(dates(years.filter_map(|year| NaiveDate::from_yo_opt(year as i32, 1)), "%Y"))
    }
}

fn dates(dates: impl Iterator<Item = NaiveDate>, format: &str) -> Ticks {
    let tick = |d: NaiveDate| (f64::from(d.to_epoch_days()) * DAY, d.format(format).to_string());
    Ticks { at: dates.map(tick).collect(), note: String::new() }
}

/// Times of day. A tick at midnight shows its date; without one, the note does.
fn times(start: NaiveDateTime, end: NaiveDateTime, most: usize) -> Ticks {
    let moments = RangedDateTime::from(start..end).key_points(most);
    // Plotters may step by 5 or 10 hours, which would pass from day to day unannounced.
    if matches!(moments[..], [a, b, ..] if (b - a).num_hours() > 0 && 24 % (b - a).num_hours() != 0)
    {
        return Ticks::default();
    }
    let all = |test: fn(&NaiveDateTime) -> bool| moments.iter().all(test);
    let clock = if all(|t| t.second() == 0 && t.nanosecond() == 0) {
        "%H:%M"
    } else if all(|t| t.nanosecond() == 0) {
        "%H:%M:%S"
    } else if all(|t| t.nanosecond() % 1_000_000 == 0) {
        "%H:%M:%S%.3f"
    } else {
        "%H:%M:%S%.6f"
    };
    let midnight = |t: &NaiveDateTime| t.time() == NaiveTime::MIN;
    let tick = |t: &NaiveDateTime| {
        let text = t.format(if midnight(t) { "%Y-%m-%d" } else { clock }).to_string();
        (t.and_utc().timestamp_micros() as f64 / 1e6, text)
    };
    let note = match moments.first() {
        Some(first) if !moments.iter().any(midnight) => format!("({})", first.date()),
        _ => String::new(),
    };
    Ticks { at: moments.iter().map(tick).collect(), note }
}
