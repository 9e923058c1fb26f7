//! Finds the table in text, a workbook or a Parquet file, and streams its columns as numbers.
//!
//! A [`Table`] is a file whose table has been found. A [`Reader`] chooses columns of it and scans
//! them, as often as needed, handing [`Batch`]es of rows to the caller without keeping them. The
//! [`Report`] accounts for every row. What could be read in two ways is an [`Error`] that carries the
//! option, of [`Options`], that settles it.
//!
//! ```
//! use truefit_table::{Options, Reader, Request, Scan, Table};
//!
//! let file = "Bath test\n\ntime;level\ns;mm\n0;1,5\n10;NA\n20;2,25\n";
//! let table = Table::from_reader(file.as_bytes(), &Options::default())?;
//! let reader = Reader::new(&table, &Request::default())?;
//! assert_eq!(reader.y().unwrap().label(), "level (mm)");
//!
//! let scan = Scan { threads: 4, progress: None };
//! let (sums, report) = reader.scan(scan, || 0.0, |sum, batch| *sum += batch.y().iter().sum::<f64>())?;
//! assert_eq!(sums.iter().sum::<f64>(), 3.75);
//! assert_eq!(report.skipped[0].to_string(), "1 skipped, missing value ('NA'): line 6");
//! # Ok::<(), truefit_table::Error>(())
//! ```

mod batch;
mod cell;
mod choice;
mod column;
mod conventions;
mod error;
mod evident;
mod field;
mod input;
mod joined;
mod markers;
mod options;
mod parquet;
mod pipeline;
mod profile;
mod reader;
mod report;
mod signature;
mod table;
mod text;
mod workbook;

pub use batch::{Batch, Values, key_text};
pub use cell::{parse_number, parse_range, parse_time};
pub use choice::{Choice, Request};
pub use column::{Column, Kind};
pub use error::{Error, ErrorKind, Remedy, is_decoding};
pub use options::{DateOrder, Decimal, Delimiter, Lines, Options};
pub use pipeline::Scan;
pub use reader::Reader;
pub use report::{Reason, Report, Skipped};
pub use table::Table;

/// The most that is read, each well above real use.
pub mod limits {
    /// Bytes in a line of text.
    pub const LINE_BYTES: usize = 1 << 20;
    /// Columns in a table: as many as a worksheet has.
    pub const COLUMNS: usize = 1 << 14;
    /// Bytes in a quoted cell. A quote that closes no sooner is an ordinary character.
    pub const QUOTED_CELL_BYTES: usize = 1 << 16;
    /// Bytes of text searched for the table's first rows.
    pub const PREAMBLE_BYTES: usize = 1 << 20;
    /// Groups of rows.
    pub const GROUPS: usize = 1_000_000;
    /// Bytes in a table that is transposed, which is held in memory.
    pub const TRANSPOSED_BYTES: usize = 64 << 20;
    /// Bytes in a workbook once it is unpacked.
    pub const WORKBOOK_BYTES: u64 = 1 << 30;
}
