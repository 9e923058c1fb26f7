//! Dates as x: time since an origin, in a unit.
//!
//! An instant is a count of nanoseconds since 1970-01-01T00:00. Its distance from the origin is
//! formed exactly and divided by the unit in double-double arithmetic, so x is the double nearest
//! to the true quotient (either one, at an exact tie) whatever resolution the instant came in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::numeric::Double;
use crate::numeric::simd::{fused, vectorised};

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;
/// NumPy's NaT.
const MISSING: i64 = i64::MIN;
/// Follows the count of nanoseconds for an instant that has no [`calendar::date`].
const PAST_THE_CALENDAR: &str = " ns from 1970-01-01";

/// A fixed length of time. It parses from its name, the plural or an abbreviation, in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    /// 10⁻⁹ seconds.
    Nanosecond,
    /// 10⁻⁶ seconds.
    Microsecond,
    /// 10⁻³ seconds.
    Millisecond,
    /// The second. Leap seconds are not counted.
    Second,
    /// 60 seconds.
    Minute,
    /// 60 minutes.
    Hour,
    /// 24 hours.
    Day,
    /// 7 days.
    Week,
    /// The Julian year of 365.25 days.
    Year,
}

impl TimeUnit {
    /// Every unit, shortest first.
    pub const ALL: [Self; 9] = [
        Self::Nanosecond,
        Self::Microsecond,
        Self::Millisecond,
        Self::Second,
        Self::Minute,
        Self::Hour,
        Self::Day,
        Self::Week,
        Self::Year,
    ];

    /// The longest unit, up to a day, that fits in a span of so many nanoseconds.
    pub fn within(span: u128) -> Self {
        let fits = |unit: &Self| *unit <= Self::Day && unit.nanoseconds() as u128 <= span;
        Self::ALL.into_iter().rfind(fits).unwrap_or(Self::Day)
    }

    /// The singular name, such as `day`.
    pub fn name(self) -> &'static str {
        self.definition().1[0]
    }

    /// The length in nanoseconds.
    pub fn nanoseconds(self) -> i64 {
        self.definition().0
    }

    /// The length, which a double holds exactly, and the spellings. A lone `m` is not among them:
    /// it is a minute to some and a month to others.
    fn definition(self) -> (i64, &'static [&'static str]) {
        match self {
            Self::Nanosecond => (1, &["nanosecond", "ns", "nsec"]),
            Self::Microsecond => (1_000, &["microsecond", "us", "usec", "µs", "μs"]),
            Self::Millisecond => (1_000_000, &["millisecond", "ms", "msec"]),
            Self::Second => (SECOND, &["second", "s", "sec"]),
            Self::Minute => (60 * SECOND, &["minute", "min"]),
            Self::Hour => (3_600 * SECOND, &["hour", "h", "hr"]),
            Self::Day => (DAY, &["day", "d"]),
            Self::Week => (7 * DAY, &["week", "w", "wk"]),
            Self::Year => (365 * DAY + DAY / 4, &["year", "y", "yr"]),
        }
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for TimeUnit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let typed = text.trim().to_lowercase();
        let singular = typed.strip_suffix('s').filter(|rest| rest.len() > 1);
        let spelt = |unit: &Self| {
            let mut spellings = unit.definition().1.iter();
            spellings.any(|&spelling| spelling == typed || Some(spelling) == singular)
        };
        Self::ALL.into_iter().find(spelt).ok_or_else(|| {
            let known = Self::ALL.map(|unit| format!("{unit} ({})", unit.definition().1[1]));
            let reason = format!("must be one of {}, not {text:?}", known.join(", "));
            Error::invalid("the time unit", reason)
        })
    }
}

/// Says that x is the time since `origin`, in `unit`.
///
/// ```
/// use truefit::{TimeAxis, TimeUnit};
///
/// let day = i128::from(TimeUnit::Day.nanoseconds());
/// let axis = TimeAxis::covering(20_148 * day, 20_152 * day);
/// assert_eq!(axis.to_string(), "days since 2025-03-01");
/// assert_eq!(axis.x(20_150 * day), 2.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "StoredAxis", into = "StoredAxis")]
pub struct TimeAxis {
    /// The instant at which x is 0, in nanoseconds since 1970-01-01T00:00.
    pub origin: i128,
    /// The time in which x grows by 1.
    pub unit: TimeUnit,
    /// Whether the instants had a zone and are now in UTC. If not, they are as read from a clock.
    pub utc: bool,
}

impl TimeAxis {
    /// The axis that starts at the earlier instant, in days whatever the span, so that a slope
    /// keeps its meaning when rows are added.
    pub fn covering(earliest: i128, latest: i128) -> Self {
        Self { origin: earliest.min(latest), unit: TimeUnit::Day, utc: false }
    }

    /// [`TimeAxis::covering`] for the ticks of [`TimeAxis::x_into`]. With none it starts in 1970.
    pub fn covering_ticks(ticks: &[i64], nanoseconds_per_tick: u64) -> Self {
        // Subtracting 1 wraps NaT to the top, where it is never the least.
        let before = vectorised!(_simd => ticks.iter().fold(i64::MAX, |least, tick| least.min(tick.wrapping_sub(1))));
        let earliest =
            i128::from(before.checked_add(1).unwrap_or(0)) * i128::from(nanoseconds_per_tick);
        Self::covering(earliest, earliest)
    }

    /// The same origin with another unit.
    #[must_use]
    pub fn with_unit(self, unit: TimeUnit) -> Self {
        Self { unit, ..self }
    }

    /// The same axis for instants that had a zone (`true`) or had none.
    #[must_use]
    pub fn with_utc(self, utc: bool) -> Self {
        Self { utc, ..self }
    }

    /// The x of an `instant`.
    #[inline]
    pub fn x(&self, instant: i128) -> f64 {
        let elapsed = instant.saturating_sub(self.origin);
        let elapsed = i64::try_from(elapsed).map_or_else(|_| split_long(elapsed), split);
        let unit = self.unit.nanoseconds() as f64;
        fused!(quotient(elapsed, unit, 1.0 / unit))
    }

    /// Writes the x of each instant `ticks[i] * nanoseconds_per_tick`, with the bits that
    /// [`TimeAxis::x`] gives. `i64::MIN`, which is NumPy's NaT, becomes NaN.
    ///
    /// # Errors
    /// If the lengths differ, or a tick has no length.
    pub fn x_into(&self, ticks: &[i64], nanoseconds_per_tick: u64, out: &mut [f64]) -> Result<()> {
        Error::check_length("the output", ticks.len(), out.len())?;
        if nanoseconds_per_tick == 0 {
            return Err(Error::invalid("nanoseconds_per_tick", "must be 1 or more"));
        }
        // Within 292 years of the origin the elapsed time fits an i64, and wrapping finds it.
        let tick = i128::from(nanoseconds_per_tick);
        let tick_at = |offset: i64| self.origin.saturating_add(offset.into()).div_euclid(tick);
        let clamped = |tick: i128| tick.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        let (before, after) = (clamped(tick_at(i64::MIN)), clamped(tick_at(i64::MAX)));
        let near = NearTicks {
            before,
            after,
            step: tick as i64,
            origin: self.origin as i64,
            unit: self.unit.nanoseconds() as f64,
        };
        let all_done = vectorised!(_simd => near.convert(ticks, out));
        if !all_done {
            for (&count, out) in ticks.iter().zip(out) {
                if count != MISSING && !near.contains(count) {
                    *out = self.x(i128::from(count) * tick);
                }
            }
        }
        Ok(())
    }

    /// The instant at `x`, unless that is not finite or no `i128` holds it.
    ///
    /// Where a double cannot tell nanoseconds apart, a whole second, millisecond or microsecond
    /// that has this x is preferred, so that a date comes back as it went in.
    pub fn instant(&self, x: f64) -> Option<i128> {
        let Double { high, low } = Double::product(x, self.unit.nanoseconds() as f64);
        let whole = Some(high.round()).filter(|whole| whole.abs() < 1e38)?;
        let elapsed = whole as i128 + (high - whole + low).round() as i128;
        let nearest = self.origin.checked_add(elapsed)?;
        let rounded = |step: i128| {
            let raised = nearest.checked_add(step / 2)?;
            raised.checked_sub(raised.rem_euclid(step))
        };
        let mut round = [SECOND.into(), 1_000_000, 1_000].into_iter().filter_map(rounded);
        Some(round.find(|&round| self.x(round) == x).unwrap_or(nearest))
    }

    /// An `instant` in ISO 8601: with `Z` if it is UTC, and otherwise as a date alone at midnight.
    pub fn format_instant(&self, instant: i128) -> String {
        let zone = if self.utc { "Z" } else { "" };
        let date = calendar::date(instant, !self.utc);
        date.unwrap_or_else(|| format!("{instant}{PAST_THE_CALENDAR}")) + zone
    }

    /// What x counts, such as `days` in `days since 2025-03-01`.
    pub fn units(&self) -> String {
        format!(
            "{}s{}",
            self.unit,
            if self.unit == TimeUnit::Year { " of 365.25 days" } else { "" }
        )
    }
}

#[cfg(feature = "dates")]
mod calendar {
    use jiff::Timestamp;
    use jiff::civil::{DateTime, Time};
    use jiff::tz::Offset;

    /// An instant of the years -9999 to 9999. If `brief`, midnight is left out.
    pub(super) fn date(instant: i128, brief: bool) -> Option<String> {
        let seconds = instant.div_euclid(super::SECOND.into()).try_into().ok()?;
        let nanoseconds = instant.rem_euclid(super::SECOND.into()) as i32;
        let civil = Offset::UTC.to_datetime(Timestamp::new(seconds, nanoseconds).ok()?);
        Some(if brief && civil.time() == Time::MIN {
            civil.date().to_string()
        } else {
            civil.to_string()
        })
    }

    pub(super) fn instant(date: &str) -> Option<i128> {
        Some(Offset::UTC.to_timestamp(date.parse::<DateTime>().ok()?).ok()?.as_nanosecond())
    }
}

#[cfg(not(feature = "dates"))]
mod calendar {
    pub(super) fn date(_: i128, _: bool) -> Option<String> {
        None
    }

    pub(super) fn instant(_: &str) -> Option<i128> {
        None
    }
}

/// Such as `days since 2025-03-01`.
impl fmt::Display for TimeAxis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} since {}", self.units(), self.format_instant(self.origin))
    }
}

/// The ticks strictly between `before` and `after`, whose elapsed time fits an `i64`.
#[derive(Clone, Copy)]
struct NearTicks {
    before: i64,
    after: i64,
    step: i64,
    origin: i64,
    unit: f64,
}

impl NearTicks {
    #[inline(always)]
    fn contains(self, count: i64) -> bool {
        (self.before < count) & (count < self.after)
    }

    /// Returns whether every tick was near or NaT. The others are left with a wrong x.
    #[inline(always)]
    fn convert(self, ticks: &[i64], out: &mut [f64]) -> bool {
        let reciprocal = 1.0 / self.unit;
        let mut far = 0u64;
        for (&count, out) in ticks.iter().zip(out) {
            let elapsed = split(count.wrapping_mul(self.step).wrapping_sub(self.origin));
            let x = quotient(elapsed, self.unit, reciprocal);
            *out = if count == MISSING { f64::NAN } else { x };
            far += u64::from(!self.contains(count) & (count != MISSING));
        }
        far == 0
    }
}

/// `count` exactly, by conversions that every SIMD instruction set has.
#[inline(always)]
fn split(count: i64) -> Double {
    let upper = f64::from((count >> 32) as i32) * 4_294_967_296.0;
    Double::ordered_sum(upper, f64::from(count as u32))
}

#[cold]
fn split_long(count: i128) -> Double {
    let high = count as f64;
    Double::ordered_sum(high, (count - high as i128) as f64)
}

#[inline(always)]
fn quotient(elapsed: Double, unit: f64, reciprocal: f64) -> f64 {
    let guess = elapsed.high * reciprocal;
    let remainder = (-guess).mul_add(unit, elapsed.high) + elapsed.low;
    remainder.mul_add(reciprocal, guess)
}

/// The origin is stored as text, because many JSON readers round an integer past 2^53.
#[derive(Serialize, Deserialize)]
struct StoredAxis {
    origin: String,
    unit: TimeUnit,
}

impl From<TimeAxis> for StoredAxis {
    fn from(axis: TimeAxis) -> Self {
        Self { origin: axis.format_instant(axis.origin), unit: axis.unit }
    }
}

impl TryFrom<StoredAxis> for TimeAxis {
    type Error = String;

    fn try_from(stored: StoredAxis) -> std::result::Result<Self, String> {
        let zoned = stored.origin.strip_suffix('Z');
        let text = zoned.unwrap_or(&stored.origin);
        let origin = match text.strip_suffix(PAST_THE_CALENDAR) {
            Some(count) => count.parse().ok(),
            None => calendar::instant(text),
        };
        let (unit, utc) = (stored.unit, zoned.is_some());
        // Parsing passes over an offset such as +02:00, so only the text as written is accepted.
        origin
            .map(|origin| Self { origin, unit, utc })
            .filter(|axis| axis.format_instant(axis.origin) == stored.origin)
            .ok_or_else(|| {
                format!(
                    "the time origin {:?} is not like 2025-03-01, 2025-03-01T08:30:00 or \
                     2025-03-01T08:30:00Z",
                    stored.origin
                )
            })
    }
}
