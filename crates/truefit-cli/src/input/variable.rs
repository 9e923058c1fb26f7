//! What x stands for: how it is read from an argument, written in a table and placed in a plot.

use std::io::Write;

use truefit::TimeAxis;
use truefit_table::{DateOrder, Decimal, parse_number, parse_time};

use crate::failure::{Failure, Result};

const SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, Default)]
pub struct Variable {
    /// Present if x is the time since an origin.
    pub axis: Option<TimeAxis>,
    /// Whether its times have no date.
    pub is_clock: bool,
    pub date_order: Option<DateOrder>,
    pub decimal: Option<Decimal>,
}

impl Variable {
    /// An argument as x. On a time axis it is a date, or else a number of the axis's units.
    pub fn parse(&self, text: &str) -> Result<f64> {
        let number = parse_number(text, self.decimal);
        match (self.axis, parse_time(text, self.date_order)) {
            (Some(axis), Ok(instant)) => Ok(axis.x(instant)),
            (Some(_), Err(error)) => Ok(number.map_err(|_| error)?),
            (None, Ok(_)) if number.is_err() => Err(Failure::Usage(format!(
                "'{}' is a date or time, and x is a plain number here",
                text.trim()
            ))),
            (None, _) => Ok(number?),
        }
    }

    /// Appends the date or time at `x` and gives true, if there is one.
    pub fn write_time(&self, x: f64, out: &mut Vec<u8>) -> bool {
        let Some((axis, instant)) = self.axis.and_then(|axis| Some((axis, axis.instant(x)?)))
        else {
            return false;
        };
        if self.is_clock {
            let (seconds, fraction) = (instant.abs() / SECOND, instant.abs() % SECOND);
            out.extend((instant < 0).then_some(b'-'));
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            let _ = write!(out, "{hours:02}:{minutes:02}:{:02}", seconds % 60);
            if fraction > 0 {
                out.extend(format!(".{fraction:09}").trim_end_matches('0').bytes());
            }
        } else {
            out.extend(axis.format_instant(instant).bytes());
        }
        true
    }

    /// `x` for a message.
    pub fn show(&self, x: f64) -> String {
        let mut time = Vec::new();
        match self.write_time(x, &mut time) {
            true => String::from_utf8_lossy(&time).into_owned(),
            false => zmij::Buffer::new().format(x).trim_end_matches(".0").into(),
        }
    }

    /// Such as `days since 2025-03-01`, on a time axis.
    pub fn meaning(&self) -> Option<String> {
        Some(format!("{} since {}", self.axis?.units(), self.show(0.0)))
    }

    /// Whether a plot has a calendar for its x axis.
    pub fn is_date(&self) -> bool {
        self.axis.is_some() && !self.is_clock
    }

    /// Where a plot puts each `x`: dates at their seconds since 1970.
    pub fn places(&self, x: &[f64]) -> Vec<f64> {
        let seconds = |nanoseconds: i128| nanoseconds as f64 / SECOND as f64;
        match self.axis.filter(|_| self.is_date()) {
            Some(axis) => {
                let (origin, unit) =
                    (seconds(axis.origin), seconds(axis.unit.nanoseconds().into()));
                x.iter().map(|x| origin + x * unit).collect()
            }
            None => x.to_vec(),
        }
    }

    /// The name of the derivative of `y` with respect to this variable, which is called `x`.
    pub fn derivative_name(&self, x: &str, y: &str, order: usize) -> String {
        let per = self.axis.map_or(x, |axis| axis.unit.name());
        match order {
            0 => y.to_owned(),
            1 => format!("d({y})/d({per})"),
            _ => format!("d^{order}({y})/d({per})^{order}"),
        }
    }
}
