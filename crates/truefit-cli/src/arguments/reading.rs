//! The options that override what the reader infers, which every command that reads a table takes.

use clap::Args;
use truefit::TimeUnit;
use truefit_table::{DateOrder, Decimal, Delimiter, Lines, Missing, Options};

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
    /// The number or word that marks a missing value, in place of -999 and the like
    #[arg(long, value_name = "VALUE|none", allow_hyphen_values = true)]
    pub missing: Option<Missing>,
    /// How to read 01/02/03: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    pub date_order: Option<DateOrder>,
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

impl Reading {
    pub fn options(&self) -> Options {
        Options {
            delimiter: self.delimiter,
            decimal: self.decimal,
            lines: self.lines,
            missing: self.missing.clone(),
            date_order: self.date_order,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            threads: truefit::max_threads(),
        }
    }
}
