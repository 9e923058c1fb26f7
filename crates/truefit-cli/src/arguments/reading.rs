//! The options that override what the reader infers, which every command that reads a table takes.

use clap::Args;
use truefit::TimeUnit;
use truefit_table::{DateOrder, Decimal, Delimiter, Lines, Options, parse_number};

#[derive(Args)]
#[command(next_help_heading = "Reading the file (each is inferred unless given)")]
pub struct Reading {
    /// comma, semicolon, tab, space, or one character
    #[arg(long)]
    pub delimiter: Option<Delimiter>,
    /// The decimal mark: point or comma
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
    /// The lines that hold the table, from 1
    #[arg(long, value_name = "FIRST:LAST")]
    pub lines: Option<Lines>,
    /// The number or word that marks a missing value, in place of -999 and the like; may be repeated
    #[arg(long, value_name = "VALUE|none", allow_hyphen_values = true)]
    pub missing: Vec<String>,
    /// How to read 01/02/03: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
    /// A strptime pattern for the dates in x, such as %Y%m%d:%H%M
    #[arg(long, value_name = "PATTERN", conflicts_with_all = ["date_order", "step"])]
    pub date_format: Option<String>,
    /// The columns to join as x: year, month, day and so on
    #[arg(long, value_name = "COL,COL,...", conflicts_with = "step")]
    pub date: Option<String>,
    /// With -x 0, makes x run 0, DX, 2*DX, ...
    #[arg(long, value_name = "DX", value_parser = step, allow_hyphen_values = true)]
    pub step: Option<f64>,
    /// The series run along the rows
    #[arg(long)]
    pub transpose: bool,
    /// The unit in which dates are counted: ns, us, ms, s, min, h, day, week or year
    #[arg(long, value_name = "UNIT")]
    pub time_unit: Option<TimeUnit>,
    /// A label such as latin1, gbk or utf-16le
    #[arg(long, value_name = "LABEL")]
    pub encoding: Option<String>,
    /// The worksheet: a name, or a number from 1
    #[arg(long)]
    pub sheet: Option<String>,
}

fn step(text: &str) -> Result<f64, String> {
    // Past this, the x of a late row could overflow.
    let step = parse_number(text, None).ok().filter(|step| *step != 0.0 && step.abs() < 1e280);
    step.ok_or_else(|| "expected a number other than 0, such as 0.001".to_owned())
}

impl Reading {
    /// The first option given that has a meaning only for a table.
    pub fn of_table(&self) -> Option<&'static str> {
        let options = [
            ("--delimiter", self.delimiter.is_some()),
            ("--lines", self.lines.is_some()),
            ("--missing", !self.missing.is_empty()),
            ("--date-format", self.date_format.is_some()),
            ("--date", self.date.is_some()),
            ("--step", self.step.is_some()),
            ("--transpose", self.transpose),
            ("--encoding", self.encoding.is_some()),
            ("--sheet", self.sheet.is_some()),
        ];
        options.into_iter().find_map(|(option, is_given)| is_given.then_some(option))
    }

    pub fn options(&self) -> Options {
        Options {
            delimiter: self.delimiter,
            decimal: self.decimal,
            lines: self.lines,
            missing: self.missing.clone(),
            date_order: self.date_order,
            date_format: self.date_format.clone(),
            date: self.date.clone(),
            step: self.step,
            transpose: self.transpose,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            threads: truefit::max_threads(),
        }
    }
}
