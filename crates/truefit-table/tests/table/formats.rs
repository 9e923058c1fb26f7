//! xlsx and Parquet. The fixtures are written by `fixtures/write.py`.

use truefit_table::{ErrorKind, Reason};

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
        let read = read(PARQUET, &["-x", column, "-y", "double"]);
        assert_eq!((read.points[0].0, &read.lines[..]), (first, &[1, 2, 4][..]), "{column}");
        assert_eq!(read.report.has_offsets, column == "stamp");
        assert_eq!(read.report.skipped[0].reason, Reason::Missing);
    }
    assert_eq!(
        read(PARQUET, &["-x", "int", "-y", "double", "--by", "key", "--lines", "2:4"]).keys,
        ["b", "a"]
    );
    refusal(PARQUET, &["-y", "list.list.element"], "no number");
    refusal(PARQUET, &["-x", "int", "-y", "infinite"], "line 4");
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
    let entry = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    file[entry + 24..entry + 28].copy_from_slice(&2_000_000_000u32.to_le_bytes());
    assert_eq!(refusal(&file, &[], "limit").kind(), ErrorKind::Limit);
    file[entry + 24..entry + 28].copy_from_slice(&5u32.to_le_bytes());
    refusal(&file, &[], "cannot read this file as xlsx");
}
