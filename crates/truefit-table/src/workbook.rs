//! xlsx, xls and ods workbooks. A worksheet is written out as tab-delimited text, a line for each
//! row, so that one rule finds the table in both.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use calamine::{
    CellType, Data, DataRef, ExcelDateTime, Range, Reader, SheetType, SheetVisible, Sheets,
};

use crate::cell::{UNCALCULATED, time};
use crate::error::{Error, ErrorKind, Result, decode, list, printable, quote};
use crate::input::Input;
use crate::limits;
use crate::options::{Decimal, Delimiter, Options};
use crate::text::{Text, quoted};

const FORMAT: &str = "a workbook without a password";
/// A worksheet's last row.
const MAX_ROWS: u32 = 1 << 20;

pub(crate) fn is_one(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..])
}

fn too_large() -> Error {
    let limit = limits::WORKBOOK_BYTES >> 30;
    let cause = format!("the workbook unpacks to more than the limit of {limit} GiB");
    Error::limit(cause + "; save the sheet as CSV")
}

struct Workbook {
    sheets: Sheets<Input>,
    /// Whether it asks to be calculated on opening, as it does if its writer stored 0 for each formula.
    is_stale: bool,
}

/// Finds the table, and names its sheet.
pub(crate) fn open(input: Input, options: &Options) -> Result<(Text, String)> {
    let mut workbook = Workbook::open(input)?;
    let sheets = workbook.sheets.sheets_metadata().to_vec();
    let options = Options { delimiter: Some(Delimiter::TAB), encoding: None, ..options.clone() };
    let mut read = |name: &str| {
        let text = Input::written(|file| workbook.write(name, options.decimal, file))?;
        Ok(Text::open(text, &[], &options).map(|text| (text, printable(name))))
    };
    let names =
        list((1..).zip(&sheets).map(|(number, it)| format!("{number} {}", quote(&it.name))));
    if let Some(wanted) = options.sheet.as_deref().map(str::trim) {
        let by_name =
            sheets.iter().find(|it| it.name.trim().to_lowercase() == wanted.to_lowercase());
        let sheet = by_name.or_else(|| sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        let absent =
            || Error::usage(format!("there is no sheet {}; the sheets are {names}", quote(wanted)));
        return read(&sheet.ok_or_else(absent)?.name)?;
    }
    // Sheets of notes, which hold a number or two at most, are no rivals to a table.
    let merit = |found: &Result<(Text, String)>| match found {
        Ok((text, _)) => 1 + u8::from(text.layout.weight >= 2.0),
        Err(error) => 2 * u8::from(error.kind() == ErrorKind::Ambiguous),
    };
    let mut best = None;
    let visible = sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    for sheet in visible.filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let found = read(&sheet.name)?;
        if merit(&found) == 2 && best.as_ref().map(merit) == Some(2) {
            let cause = format!("several sheets hold a table; choose one of {names} with");
            return Err(Error::ambiguous(cause).ask("sheet"));
        }
        best = best.filter(|best| merit(best) >= merit(&found)).or(Some(found));
    }
    best.ok_or(Error::data("the workbook has no visible worksheet; name one with").ask("sheet"))?
}

impl Workbook {
    fn open(input: Input) -> Result<Self> {
        let mut book = String::new();
        if input.slice(0, 2)? == b"PK" {
            let mut archive = decode(FORMAT, || zip::ZipArchive::new(input.clone()))?;
            // `zip` holds each part to the size that it claims.
            let sizes =
                (0..archive.len()).map(|it| archive.by_index_raw(it).map(|it| it.size() as u128));
            let total: u128 = decode(FORMAT, || sizes.sum())?;
            (total <= limits::WORKBOOK_BYTES.into()).ok_or_else(too_large)?;
            if let Ok(part) = archive.by_name("xl/workbook.xml") {
                decode(FORMAT, || part.take(1 << 24).read_to_string(&mut book))?;
            }
        }
        let sheets = decode(FORMAT, || calamine::open_workbook_auto_from_rs(input))?;
        Ok(Self { sheets, is_stale: book.contains("fullCalcOnLoad=\"1\"") })
    }

    fn write(&mut self, name: &str, decimal: Option<Decimal>, file: &mut impl Write) -> Result<()> {
        let mut sheet = SheetText { decimal, ..SheetText::default() };
        let uncalculated = Data::String(UNCALCULATED.into());
        let Sheets::Xlsx(workbook) = &mut self.sheets else {
            let values = decode(FORMAT, || self.sheets.worksheet_range(name))?;
            let formulas = decode(FORMAT, || self.sheets.worksheet_formula(name))?;
            let mut cells = BTreeMap::from_iter(placed(&formulas).map(|it| (it.0, &uncalculated)));
            cells.extend(placed(&values));
            return cells.into_iter().try_for_each(|(place, value)| sheet.push(place, value, file));
        };
        let mut cells = decode(FORMAT, || workbook.worksheet_cells_reader(name))?;
        while let Some(cell) = decode(FORMAT, || cells.next_cell_with_formula_metadata())? {
            let is_unset =
                cell.value == DataRef::Empty || self.is_stale && cell.value == DataRef::Float(0.0);
            let (value, lacks_value) = (cell.value.into(), is_unset && cell.formula.is_some());
            sheet.push(cell.pos, if lacks_value { &uncalculated } else { &value }, file)?;
        }
        Ok(())
    }
}

/// The filled cells of a range, by their places in the sheet.
fn placed<T: CellType>(range: &Range<T>) -> impl Iterator<Item = ((u32, u32), &T)> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, it)| ((top + row as u32, left + column as u32), it))
}

/// The state of a sheet's text as it is written.
#[derive(Default)]
struct SheetText {
    decimal: Option<Decimal>,
    last: Option<(u32, u32)>,
    bytes: u64,
    text: String,
    /// For each column, the days in its latest cell that was a time without a date.
    clocks: BTreeMap<u32, f64>,
}

impl SheetText {
    fn push(&mut self, place: (u32, u32), value: &Data, file: &mut impl Write) -> Result<()> {
        let is_outside = place.0 >= MAX_ROWS || place.1 as usize >= limits::COLUMNS;
        if *value == Data::Empty {
            return Ok(());
        } else if Some(place) <= self.last || is_outside {
            let error = Error::data("a cell is out of place; save the workbook again, or as CSV");
            return Err(error.at(u64::from(place.0) + 1));
        }
        let (row, column) = self.last.replace(place).unwrap_or((0, 0));
        self.text.clear();
        // An empty row is a row of empty cells, and not a blank line.
        self.text.extend((row..place.0).map(|it| if it + 1 < place.0 { "\n\"\"" } else { "\n" }));
        self.text.extend((if place.0 > row { 0 } else { column }..place.1).map(|_| '\t'));
        match value {
            Data::Float(number) => self.push_number(*number),
            Data::DateTime(time) => self.push_time(time, place.1),
            Data::DurationIso(text) if let Some(time) = time::parse_any(text.as_bytes()) => {
                self.text += &time::clock_text(time.nanos);
            }
            Data::Error(_) => self.text += "#N/A",
            _ => self.text += &quoted(&value.to_string()),
        }
        self.bytes += self.text.len() as u64;
        (self.bytes <= limits::WORKBOOK_BYTES).ok_or_else(too_large)?;
        file.write_all(self.text.as_bytes()).map_err(Error::temporary)
    }

    fn push_number(&mut self, number: f64) {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format(number);
        match digits.split_once('.') {
            None => self.text += digits,
            Some((whole, "0")) => self.text += whole,
            Some((whole, fraction)) => {
                let mark = if self.decimal == Some(Decimal::Comma) { "," } else { "." };
                // A fourth decimal keeps `1.234` from passing for a thousand and more.
                let is_group = fraction.len() == 3 && !fraction.contains('e');
                self.text.extend([whole, mark, fraction, if is_group { "0" } else { "" }]);
            }
        }
    }

    /// Writes a serial date to the millisecond, which is all that Excel keeps.
    fn push_time(&mut self, time: &ExcelDateTime, column: u32) {
        let days = time.as_f64();
        // A time that runs past midnight is stored as a date in January 1900.
        let goes_on = self.clocks.remove(&column).is_some_and(|above| days < above + 366.0);
        // The last day of the year 9999.
        if !(0.0..=2_958_465.0).contains(&days.abs()) {
            self.text += "out-of-range-date";
        } else if time.is_duration() || days < 1.0 || goes_on {
            self.clocks.insert(column, days);
            self.text += &time::clock_text((days * 86_400_000.0).round() as i128 * 1_000_000);
        } else {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let clock = format!(" {hour:02}:{minute:02}:{second:02}.{milli:03}");
            self.text += &format!("{year:04}-{month:02}-{day:02}");
            self.text += clock.trim_end_matches(" 00:00:00.000");
        }
    }
}
