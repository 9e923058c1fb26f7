//! What workbooks and Parquet files say of themselves. The fixtures are by `fixtures/write_described.py`.

use std::fs;
use std::path::Path;

use crate::{read, refusal};

const HOUR: f64 = 3600.0;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

#[track_caller]
fn x_of(name: &str, x: &str) -> Vec<f64> {
    Vec::from_iter(read(fixture(name), &["-x", x, "-y", "v"]).points.iter().map(|point| point.0))
}

#[test]
fn a_period_is_the_start_that_pandas_gives_it() {
    for line in String::from_utf8(fixture("periods.csv")).unwrap().lines() {
        let (period, start) = line.split_once(',').unwrap();
        assert_eq!(x_of("pandas.parquet", period)[1], start.parse::<f64>().unwrap(), "{period}");
    }
}

#[test]
fn durations_are_times_that_never_pass_midnight() {
    for name in ["pandas.parquet", "polars.parquet"] {
        assert_eq!(x_of(name, "span"), [20.0 * HOUR, HOUR, -1.5 * HOUR]);
    }
}

#[test]
fn a_range_index_is_a_column() {
    assert_eq!(x_of("pandas.parquet", "depth"), [30.0, 20.0, 10.0]);
    let later = read(fixture("pandas.parquet"), &["-x", "depth", "-y", "v", "--lines", "2:"]);
    assert_eq!(later.points, [(20.0, 6.0), (10.0, 9.0)]);
}

#[test]
fn wide_decimals_single_precision_and_booleans_keep_their_values() {
    let wide = "-123456789012345678901234567890123456789012.500";
    let read = |arguments| read(fixture("arrow.parquet"), arguments);
    let decimals = read(&["-x", "v", "-y", "wide", "--by", "wide", "--missing", "none"]);
    assert_eq!(decimals.points, [(4.0, wide.parse().unwrap()), (6.0, 0.001), (9.0, -256.0)]);
    assert_eq!(decimals.keys, [wide, "0.001", "-256.000"]);
    assert_eq!(read(&["-x", "v", "-y", "single"]).lines, [1, 3]);
    assert_eq!(read(&["-x", "v", "-y", "single", "--missing", "0.3"]).lines, [1, 2]);
    assert_eq!(read(&["-x", "v", "-y", "ok", "--by", "single"]).keys, ["0.1", "-99.99", "0.3"]);
    assert_eq!(x_of("arrow.parquet", "ok"), [1.0, 0.0, 1.0]);
}

#[test]
fn a_sheets_times_go_past_midnight_and_below_zero_and_hidden_rows_are_read() {
    assert_eq!(x_of("times.xlsx", "night"), [21.0 * HOUR, 24.0 * HOUR, 54.0 * HOUR]);
    assert_eq!(x_of("times.xlsx", "offset"), [-15.0 * HOUR, -12.0 * HOUR, 18.0 * HOUR]);
}

#[test]
fn a_formula_that_was_never_calculated_stops_only_if_it_is_used() {
    refusal(fixture("times.xlsx"), &["-x", "night"], "line 2: column 'calc' has a formula");
    refusal(fixture("log.ods"), &["-x", "when", "-y", "calc"], "formula");
    refusal(fixture("zeros.xlsx"), &["-x", "1", "-y", "2"], "formula");
    assert_eq!(read(fixture("zeros.xlsx"), &["-x", "1", "-y", "3"]).points[2], (2.0, 9.0));
}

#[test]
fn xls_and_ods_are_read() {
    for name in ["log.xls", "log.ods"] {
        assert_eq!(x_of(name, "when"), [30.0 * HOUR, 54.0 * HOUR, 78.0 * HOUR]);
        let read = read(fixture(name), &["-x", "clock", "-y", "4", "--sheet", "log"]);
        assert_eq!(read.points, [(HOUR, 4.0), (2.0 * HOUR, 6.0), (3.0 * HOUR, 9.0)]);
        assert_eq!(read.lines, [3, 4, 5]);
    }
}

#[test]
fn formats_that_pass_for_a_table_are_refused_by_name() {
    refusal("##TITLE=a\n##XYDATA= (X++(Y..Y))\n1 5 6\n3 7 8\n5 9 9\n##END=\n", &[], "JCAMP-DX");
    refusal("~V\nWRAP.   YES :\n~A\n1\n2 3\n4\n5 6\n", &[], "LAS");
    refusal("<?xml version=\"1.0\"?>\n<a>\n1 2\n3 4\n</a>\n", &[], "XML");
    let unwrapped = read("~V\nWRAP. NO :\n~A DEPT GR\n10 5\n11 7\n12 8\n", &[]);
    assert_eq!((unwrapped.labels, unwrapped.points.len()), (["DEPT".into(), "GR".into()], 3));
}
