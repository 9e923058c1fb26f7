//! xlsx and Parquet. The fixtures are written by `fixtures/write.py`.

use std::io::{Cursor, Write};

use truefit_table::{ErrorKind, Reason};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod::Stored, ZipArchive, ZipWriter};

use crate::{read, refusal, try_read};

const WORKBOOK: &[u8] = include_bytes!("../fixtures/sheets.xlsx");
const PARQUET: &[u8] = include_bytes!("../fixtures/types.parquet");

#[test]
fn a_sheet_is_read_like_text() {
    refusal(WORKBOOK, &[], "--sheet");
    assert_eq!(refusal(WORKBOOK, &["--sheet", "none"], "2 'Levels'").kind(), ErrorKind::Usage);
    let levels = read(WORKBOOK, &["--sheet", "levels"]);
    assert_eq!(levels.labels, ["when", "water level"]);
    assert_eq!(levels.points, [(86_400.0, 1.234), (129_600.0, 0.3), (259_200.0, 7.0)]);
    assert_eq!(levels.lines, [4, 5, 7]);
    assert_eq!(read(WORKBOOK, &["--sheet", "3"]).points, [(60.0, 1.5), (90.5, 2.5), (120.0, 3.5)]);
}

/// The fixture, with these `rows` in its second sheet.
pub fn workbook_with(rows: &str) -> Vec<u8> {
    let mut fixture = ZipArchive::new(Cursor::new(WORKBOOK)).unwrap();
    let mut workbook = ZipWriter::new(Cursor::new(Vec::new()));
    let sheet = "xl/worksheets/sheet2.xml";
    for index in 0..fixture.len() {
        let part = fixture.by_index(index).unwrap();
        if part.name().unwrap() != sheet {
            workbook.raw_copy_file(part).unwrap();
        }
    }
    workbook.start_file(sheet, SimpleFileOptions::default().compression_method(Stored)).unwrap();
    write!(workbook, "<worksheet><sheetData>{rows}</sheetData></worksheet>").unwrap();
    workbook.finish().unwrap().into_inner()
}

#[test]
fn a_long_sheet_keeps_its_rows_and_lines() {
    let point = |line: u64| (line as f64 / 8.0, 1e-7 * line as f64 - 1e-3);
    let row = |line: u64, numbered: bool| {
        let ((x, y), number) =
            (point(line), if numbered { format!(" r=\"{line}\"") } else { String::new() });
        format!("<row{number}><c><v>{x}</v></c><c><v>{y}</v></c></row>")
    };
    for (numbered, step) in [(true, 1), (true, 2), (false, 1)] {
        let lines = Vec::from_iter((1..=20_000 * step).step_by(step as usize));
        let rows = String::from_iter(lines.iter().map(|&line| row(line, numbered)));
        let found = read(workbook_with(&rows), &["--sheet", "2"]);
        assert!(found.lines == lines && found.points.into_iter().eq(lines.into_iter().map(point)));
    }
    let twice = String::from_iter((1..=6_000).map(|line| row(line, true))).repeat(2);
    refusal(workbook_with(&twice), &["--sheet", "2"], "line 1: a cell is out of place");
}

#[test]
fn parquet_types_become_numbers_and_times() {
    for (column, first) in [
        ("double", 0.1),
        ("single", 0.5),
        ("half", 0.5),
        ("int", -3.0),
        ("unsigned", 2f64.powi(63)),
        ("decimal", -1.23),
        ("digits", 1.5),
        ("stamp", 1.5),
        ("day", 86_400.0),
        ("clock", 60.0),
        ("written", 86_400.0),
    ] {
        let read = read(PARQUET, &["-x", column, "-y", "double", "--missing", "none"]);
        assert_eq!((read.points[0].0, &read.lines[..]), (first, &[1, 2, 4][..]), "{column}");
        assert_eq!(read.report.has_offsets, column == "stamp");
        assert_eq!(read.report.skipped[0].reason, Reason::Missing);
    }
    assert_eq!(
        read(PARQUET, &["-x", "int", "-y", "double", "--by", "key", "--lines", "2:4"]).keys,
        ["b", "a"]
    );
    refusal(PARQUET, &["-x", "int", "-y", "list.list.element"], "no number");
    refusal(PARQUET, &["-x", "int", "-y", "infinite"], "line 4");
}

#[test]
fn json_is_named() {
    for file in [
        "[{\"x\": 1, \"y\": 2},\n{\"x\": 2, \"y\": 3}]\n",
        "{\n \"x\": [1,2,3],\n \"y\": [2,3,5]\n}",
    ] {
        refusal(file, &[], "this is JSON");
    }
}

#[test]
fn a_parquet_page_that_claims_gigabytes_is_not_unpacked() {
    // The first page follows the magic number, and its header has its kind and then its size.
    let mut file = PARQUET.to_vec();
    assert_eq!([file[4], file[6]], [0x15; 2]);
    let end = 8 + file[7..].iter().position(|&byte| byte < 0x80).unwrap();
    let rest = file[end..end + 40].to_vec();
    file[7..52].copy_from_slice(&[&[0xfe, 0xff, 0xff, 0xff, 0x0f], &rest[..]].concat());
    refusal(file, &["-x", "1", "-y", "2"], "failed to fill whole buffer");
}

#[test]
fn damaged_files_never_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    for (file, arguments) in [(WORKBOOK, ["--sheet", "2"]), (PARQUET, ["-y", "double"])] {
        refusal(&file[..file.len() / 2], &arguments, "cannot read this file as");
        let mut refused = 0;
        for _ in 0..200 {
            let mut damaged = file.to_vec();
            for _ in 0..3 {
                damaged[random.usize(4..file.len())] = random.u8(..);
            }
            refused += usize::from(try_read(damaged, &arguments).is_err());
        }
        assert!(refused > 20);
    }
}

#[test]
fn a_workbook_that_unpacks_too_far_is_refused() {
    let mut file = WORKBOOK.to_vec();
    // The unpacked size is 24 bytes into a part's entry in the directory.
    let is_sheet =
        |bytes: &[u8]| bytes.starts_with(b"PK\x01\x02") && bytes.ends_with(b"xl/worksheets/");
    let entry = file.windows(46 + 14).position(is_sheet).unwrap();
    file[entry + 24..entry + 28].copy_from_slice(&2_000_000_000u32.to_le_bytes());
    assert_eq!(refusal(&file, &[], "limit").kind(), ErrorKind::Limit);
    file[entry + 24..entry + 28].copy_from_slice(&5u32.to_le_bytes());
    refusal(&file, &[], "cannot read this file as a workbook");
}
