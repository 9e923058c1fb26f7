//! xlsx workbooks. A worksheet is written out as tab-delimited text, a line for each row, so that one
//! rule finds the table in both.

mod parts;
mod sheet;

use std::io::BufReader;
use std::{panic, thread};

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use crate::error::{Error, ErrorKind, Result, decode, list, printable, quote};
use crate::input::Input;
use crate::limits;
use crate::options::{Delimiter, Options};
use crate::text::Text;

/// Finds the table, and names its sheet.
pub(crate) fn open(input: Input, options: &Options) -> Result<(Text, String)> {
    let copies = parts::divide(input, options.threads)?;
    let mut workbooks =
        in_parallel(copies, |copy| decode("xlsx", || Xlsx::new(BufReader::new(copy))))?;
    let sheets = workbooks[0].sheets_metadata().to_vec();
    let options = Options { delimiter: Some(Delimiter::TAB), encoding: None, ..options.clone() };
    let room = limits::WORKBOOK_BYTES / workbooks.len() as u64;
    let mut read = |name: &str| {
        let write = |workbook| sheet::write(workbook, name, options.decimal, room);
        let text = sheet::join(in_parallel(&mut workbooks, write)?)?;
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

/// Does each job on a thread of its own, the first on this one. The error is that of the earliest.
fn in_parallel<Job: Send, T: Send>(
    jobs: impl IntoIterator<Item = Job>,
    run: impl Fn(Job) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut jobs, run) = (jobs.into_iter(), &run);
    let first = jobs.next();
    thread::scope(|scope| {
        let spawn = |job| thread::Builder::new().spawn_scoped(scope, move || run(job));
        let others = jobs.map(spawn).collect::<Result<Vec<_>, _>>().map_err(Error::io)?;
        let others = others
            .into_iter()
            .map(|other| other.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        first.map(run).into_iter().chain(others).collect()
    })
}
