//! A worksheet's cells as tab-delimited text, a line for each row.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use calamine::{DataRef, ExcelDateTime, Xlsx};

use super::parts::too_large;
use crate::error::{Error, Result, decode};
use crate::input::Input;
use crate::limits;
use crate::options::Decimal;

pub(super) type Workbook = Xlsx<BufReader<File>>;

/// A worksheet's last row.
const MAX_ROWS: u32 = 1 << 20;

/// The text of some consecutive rows.
pub(super) struct Stretch {
    file: File,
    /// The first and last of them, from 0, if there are any.
    rows: Option<[u32; 2]>,
}

fn out_of_place(row: u32) -> Error {
    Error::data("a cell is out of place; save the workbook again, or as CSV").at(u64::from(row) + 1)
}

/// Writes the rows of a sheet that this workbook has, in at most `room` bytes.
pub(super) fn write(
    workbook: &mut Workbook,
    name: &str,
    decimal: Option<Decimal>,
    room: u64,
) -> Result<Stretch> {
    let mut cells = decode("xlsx", || workbook.worksheet_cells_reader(name))?;
    let mut file = BufWriter::with_capacity(1 << 16, tempfile::tempfile().map_err(Error::io)?);
    let (mut first, mut last, mut len, mut text) = (0, None, 0, String::new());
    while let Some(cell) = decode("xlsx", || cells.next_cell())? {
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        let place = cell.get_position();
        if Some(place) <= last || place.0 >= MAX_ROWS || place.1 as usize >= limits::COLUMNS {
            return Err(out_of_place(place.0));
        }
        let (row, column) = last.replace(place).unwrap_or_else(|| {
            first = place.0;
            (first, 0)
        });
        text.clear();
        text.extend((row..place.0).map(|_| '\n'));
        text.extend((if place.0 > row { 0 } else { column }..place.1).map(|_| '\t'));
        write_cell(cell.get_value(), decimal, &mut text).expect("a string takes any text");
        len += text.len() as u64;
        if len > room {
            return Err(too_large());
        }
        file.write_all(text.as_bytes()).map_err(Error::io)?;
    }
    let file = file.into_inner().map_err(|error| Error::io(error.into_error()))?;
    Ok(Stretch { file, rows: last.map(|(row, _)| [first, row]) })
}

/// Joins the stretches of a sheet, each at its own line.
pub(super) fn join(stretches: Vec<Stretch>) -> Result<Input> {
    let (mut text, mut len, mut end) = (tempfile::tempfile().map_err(Error::io)?, 0, None);
    for Stretch { mut file, rows } in stretches {
        let Some([first, last]) = rows else { continue };
        if Some(first) <= end {
            return Err(out_of_place(first));
        }
        let gap = first - end.replace(last).unwrap_or(0);
        file.rewind().map_err(Error::io)?;
        len += io::copy(&mut io::repeat(b'\n').take(gap.into()), &mut text).map_err(Error::io)?;
        len += io::copy(&mut file, &mut text).map_err(Error::io)?;
    }
    Ok(Input::new(text, len))
}

fn write_cell(value: &DataRef, decimal: Option<Decimal>, text: &mut String) -> std::fmt::Result {
    let mut words =
        |words: &str| write!(text, "\"{}\"", words.replace(['\n', '\r'], " ").replace('"', "\"\""));
    match value {
        DataRef::String(string) | DataRef::DateTimeIso(string) | DataRef::DurationIso(string) => {
            words(string)
        }
        DataRef::SharedString(string) => words(string),
        DataRef::Bool(truth) => write!(text, "{truth}"),
        DataRef::Int(integer) => write!(text, "{integer}"),
        DataRef::Float(number) => {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format(*number);
            match digits.split_once('.') {
                None => text.write_str(digits),
                Some((whole, "0")) => text.write_str(whole),
                Some((whole, fraction)) => {
                    let mark = if decimal == Some(Decimal::Comma) { "," } else { "." };
                    // A fourth decimal keeps `1.234` from passing for a thousand and more.
                    let is_group = fraction.len() == 3 && !fraction.contains('e');
                    text.extend([whole, mark, fraction, if is_group { "0" } else { "" }]);
                    Ok(())
                }
            }
        }
        DataRef::DateTime(time) => write_time(time, text),
        DataRef::Error(_) | DataRef::Empty => text.write_str("#N/A"),
    }
}

/// Writes a serial date to the millisecond, which is all that Excel keeps.
fn write_time(time: &ExcelDateTime, text: &mut String) -> std::fmt::Result {
    let days = time.as_f64();
    // The last day of the year 9999.
    if !(0.0..=2_958_465.0).contains(&days) {
        return text.write_str("out-of-range-date");
    }
    if time.is_duration() || days < 1.0 {
        let millis = (days * 86_400_000.0).round() as u64;
        return write!(
            text,
            "{}:{:02}:{:02}.{:03}",
            millis / 3_600_000,
            millis / 60_000 % 60,
            millis / 1000 % 60,
            millis % 1000
        );
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    write!(text, "{year:04}-{month:02}-{day:02}")?;
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) => Ok(()),
        _ => write!(text, " {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}
