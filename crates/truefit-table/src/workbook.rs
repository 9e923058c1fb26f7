//! xlsx workbooks. A worksheet is written out as tab-delimited text, a line for each row, so that one
//! rule finds the table in both.

use std::fmt::Write as _;
use std::io::{self, BufReader, BufWriter, Read, Write};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use crate::error::{Error, ErrorKind, Result, decode, list, printable, quote};
use crate::input::Input;
use crate::limits;
use crate::options::{Decimal, Delimiter, Options};
use crate::text::Text;

type Workbook = Xlsx<BufReader<Input>>;

/// A worksheet's last row.
const MAX_ROWS: u32 = 1 << 20;

/// Finds the table, and names its sheet.
pub(crate) fn open(input: Input, options: &Options) -> Result<(Text, String)> {
    check_size(&input)?;
    let mut workbook = decode("xlsx", || Xlsx::new(BufReader::new(input)))?;
    let sheets = workbook.sheets_metadata().to_vec();
    let options = Options { delimiter: Some(Delimiter::TAB), encoding: None, ..options.clone() };
    let mut read = |name: &str| {
        let text = write_sheet(&mut workbook, name, options.decimal)?;
        Ok(Text::open(text, &[], &options).map(|text| (text, printable(name))))
    };
    let names = || {
        list(
            sheets
                .iter()
                .zip(1..)
                .map(|(sheet, number)| format!("{number} {}", quote(&sheet.name))),
        )
    };
    if let Some(wanted) = &options.sheet {
        let by_name = sheets
            .iter()
            .find(|sheet| sheet.name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let sheet =
            by_name.or_else(|| sheets.get(wanted.trim().parse::<usize>().ok()?.checked_sub(1)?));
        return read(
            &sheet
                .ok_or_else(|| {
                    Error::usage(format!(
                        "there is no sheet {}; the sheets are {}",
                        quote(wanted),
                        names()
                    ))
                })?
                .name,
        )?;
    }
    // Sheets of notes, which hold a number or two at most, are no rivals to a table.
    let (mut table, mut fallback): (Option<Result<_>>, Option<Result<_>>) = (None, None);
    for sheet in sheets
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
    {
        let found: Result<(Text, String)> = read(&sheet.name)?;
        let is_table = found.as_ref().map_or_else(
            |error| error.kind() == ErrorKind::Ambiguous,
            |(text, _)| text.weight() >= 2.0,
        );
        if is_table && table.is_some() {
            return Err(Error::ambiguous(format!(
                "several sheets hold a table; choose one of {} with --sheet",
                names()
            )));
        } else if is_table {
            table = Some(found);
        } else if fallback.as_ref().is_none_or(|old| old.is_err() && found.is_ok()) {
            fallback = Some(found);
        }
    }
    table.or(fallback).unwrap_or_else(|| {
        Err(Error::data("the workbook has no visible worksheet; name one with --sheet"))
    })
}

fn too_large() -> Error {
    Error::limit(format!(
        "the workbook unpacks to more than the limit of {} GiB; save the sheet as CSV",
        limits::WORKBOOK_BYTES >> 30
    ))
}

/// Refuses a workbook whose parts are too large, or larger than it says they are.
fn check_size(input: &Input) -> Result<()> {
    let mut archive = decode("xlsx", || zip::ZipArchive::new(BufReader::new(input.clone())))?;
    let mut sizes = Vec::new();
    for index in 0..archive.len() {
        sizes.push(decode("xlsx", || archive.by_index_raw(index).map(|part| part.size()))?);
    }
    if sizes.iter().copied().fold(0, u64::saturating_add) > limits::WORKBOOK_BYTES {
        return Err(too_large());
    }
    for (index, size) in sizes.into_iter().enumerate() {
        decode("xlsx", || {
            match io::copy(&mut archive.by_index(index)?.take(size + 1), &mut io::sink())? {
                unpacked if unpacked > size => {
                    Err(io::Error::other("a part is larger than it claims"))
                }
                _ => Ok(()),
            }
        })?;
    }
    Ok(())
}

fn write_sheet(workbook: &mut Workbook, name: &str, decimal: Option<Decimal>) -> Result<Input> {
    let mut cells = decode("xlsx", || workbook.worksheet_cells_reader(name))?;
    let mut file = BufWriter::new(tempfile::tempfile().map_err(Error::io)?);
    let (mut row, mut column, mut len, mut text) = (0, 0, 0, String::new());
    while let Some(cell) = decode("xlsx", || cells.next_cell())? {
        if *cell.get_value() == DataRef::Empty {
            continue;
        }
        let place = cell.get_position();
        if place < (row, column + u32::from(len > 0))
            || place.0 >= MAX_ROWS
            || place.1 as usize >= limits::COLUMNS
        {
            return Err(Error::data("a cell is out of place; save the workbook again, or as CSV")
                .at(u64::from(place.0) + 1));
        }
        text.clear();
        text.extend((row..place.0).map(|_| '\n'));
        text.extend((if place.0 > row { 0 } else { column }..place.1).map(|_| '\t'));
        (row, column) = place;
        write_cell(cell.get_value(), decimal, &mut text).expect("a string takes any text");
        len += text.len() as u64;
        if len > limits::WORKBOOK_BYTES {
            return Err(too_large());
        }
        file.write_all(text.as_bytes()).map_err(Error::io)?;
    }
    Ok(Input::new(file.into_inner().map_err(|error| Error::io(error.into_error()))?, len))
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
            let mut digits = number.to_string();
            // A fourth decimal keeps `1.234` from passing for a thousand and more.
            if digits.rfind('.').is_some_and(|point| point + 4 == digits.len()) {
                digits.push('0');
            }
            text.write_str(&if decimal == Some(Decimal::Comma) {
                digits.replace('.', ",")
            } else {
                digits
            })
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
