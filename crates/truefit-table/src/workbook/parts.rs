//! Unpacking a workbook within the limit, and dealing its rows out to threads.
//!
//! Parsing XML takes most of the time, and calamine reads a sheet only from start to end. So a
//! large workbook becomes several, each with one stretch of every sheet's rows and all the rest.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::error::{Error, Result, decode};
use crate::input::Input;
use crate::limits;

/// The XML that pays for a thread.
const LEAST_SHARE: u64 = 1 << 18;
const BUFFER_BYTES: usize = 1 << 16;

type Copy = ZipWriter<BufWriter<File>>;

pub(super) fn too_large() -> Error {
    Error::limit(format!(
        "the workbook unpacks to more than the limit of {} GiB; save the sheet as CSV",
        limits::WORKBOOK_BYTES >> 30
    ))
}

fn is_sheet(name: &str) -> bool {
    name.strip_prefix("xl/worksheets/").is_some_and(|name| !name.contains('/'))
}

/// From one to `most` workbooks that hold the rows of `input` between them, in order.
pub(super) fn divide(input: Input, most: usize) -> Result<Vec<File>> {
    let mut archive = decode("xlsx", || ZipArchive::new(BufReader::new(input)))?;
    let (mut sheets, mut rest) = (0u64, 0u64);
    for index in 0..archive.len() {
        let part = decode("xlsx", || archive.by_index_raw(index))?;
        let total =
            if is_sheet(&decode("xlsx", || part.name())?) { &mut sheets } else { &mut rest };
        *total = total.saturating_add(part.size());
    }
    if sheets.saturating_add(rest) > limits::WORKBOOK_BYTES {
        return Err(too_large());
    }
    // Every copy has all the shared strings, so those limit how many are worth their memory.
    let count = ((sheets / rest.max(LEAST_SHARE)) as usize).min(most).max(1);
    let blank = |_| Ok(ZipWriter::new(BufWriter::new(tempfile::tempfile().map_err(Error::io)?)));
    let mut copies = (0..count).map(blank).collect::<Result<Vec<Copy>>>()?;
    decode("xlsx", || {
        for index in 0..archive.len() {
            let part = archive.by_index(index)?;
            let (name, size) = (part.name()?.into_owned(), part.size());
            for copy in &mut copies {
                copy.start_file(
                    &name,
                    SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
                )?;
            }
            // The size that a part claims is not one that `zip` holds it to.
            let mut part = BufReader::with_capacity(BUFFER_BYTES, part.take(size + 1));
            if is_sheet(&name) {
                deal_rows(&mut part, size / count as u64, &mut copies)?;
            } else {
                repeat(&mut part, &mut copies)?;
            }
            if part.get_ref().limit() == 0 {
                return Err(io::Error::other("a part is larger than it claims"));
            }
        }
        copies.into_iter().map(|copy| Ok(copy.finish()?.into_inner()?)).collect()
    })
}

fn repeat(part: &mut impl BufRead, copies: &mut [Copy]) -> io::Result<()> {
    while let bytes @ [_, ..] = part.fill_buf()? {
        copies.iter_mut().try_for_each(|copy| copy.write_all(bytes))?;
        let length = bytes.len();
        part.consume(length);
    }
    Ok(())
}

/// Gives each copy about `share` bytes of a sheet, cutting before a row that states its number.
fn deal_rows(sheet: &mut impl BufRead, share: u64, copies: &mut [Copy]) -> io::Result<()> {
    let (mut own, mut tag) = (0, Vec::new());
    while own + 1 < copies.len() {
        repeat(&mut sheet.take(share), &mut copies[own..=own])?;
        let mut follows_bracket = false;
        let is_cut = loop {
            tag.clear();
            if sheet.read_until(b'<', &mut tag)? == 0 {
                break false;
            } else if follows_bracket && tag.starts_with(b"row r=") {
                break true;
            }
            copies[own].write_all(&tag)?;
            follows_bracket = true;
        };
        if !is_cut {
            break;
        }
        copies[own].write_all(b"/sheetData>")?;
        own += 1;
        copies[own].write_all(&[b"<sheetData><", &tag[..]].concat())?;
    }
    repeat(sheet, &mut copies[own..=own])?;
    copies[own + 1..].iter_mut().try_for_each(|copy| copy.write_all(b"<sheetData></sheetData>"))
}
