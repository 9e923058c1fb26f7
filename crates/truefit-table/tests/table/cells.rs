//! Numbers and dates.

use truefit_table::{DateOrder, Decimal, ErrorKind, parse_number, parse_range, parse_time};

use crate::{long, read, refusal};

#[test]
fn numbers_in_a_file_round_as_the_standard_library_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut cells = Vec::new();
    for _ in 0..40_000 {
        let value = (random.f64() - 0.5) * 10f64.powi(random.i32(-30..30));
        let digits: String = (0..random.usize(1..26)).map(|_| random.digit(10)).collect();
        let (whole, fraction) = digits.split_at(random.usize(..digits.len()));
        // Halfway between two doubles, or next to it.
        let tie = ((random.u64(1 << 52..1 << 53) * 2 + 1) << random.u32(..9)) + random.u64(..3) - 1;
        cells.extend([
            format!("{value}"),
            format!("{value:.*e}", random.usize(..20)),
            format!("{whole}.{fraction}"),
            format!("0.000{fraction}E{:+}", random.i32(-340..300)),
            tie.to_string(),
        ]);
    }
    let file = long("x;y\n", cells.len(), |k| format!("0.5;{}\n", cells[k]));
    for file in [file.replace('.', ","), file.replace(';', ",")] {
        let read = read(file, &["--missing", "none"]);
        assert_eq!(read.points.len(), cells.len());
        for (cell, (_, y)) in cells.iter().zip(read.points) {
            assert_eq!(y.to_bits(), cell.parse::<f64>().unwrap().to_bits(), "{cell}");
        }
    }
}

#[test]
fn numbers_read_as_people_write_them() {
    for text in [
        "-1,234.5",
        "-1.234,5",
        "−1 234,5",
        "-1'234.5",
        "-1.2345D+03",
        "-1.2345 × 10^3",
        "-12345x10^-1",
        "(1,234.50)",
        "-$1,234.5",
        "-1234,5 €",
        "-1234.5%",
    ] {
        assert_eq!(parse_number(text, None), Ok(-1234.5), "{text}");
    }
    for text in
        ["", "1,2,3", "12,34.5", "1.2.3", "--1", "1e", "nan", "inf", "1e999", "0x10", "1,234"]
    {
        assert_eq!(
            parse_number(text, None).map_err(|error| error.kind()),
            Err(ErrorKind::Usage),
            "{text}"
        );
    }
    assert_eq!(parse_number("1,234", Some(Decimal::Point)), Ok(1234.0));
}

#[test]
fn a_comma_before_three_digits_needs_evidence() {
    let file = "x;y\n1;1,234\n2;2,500\n";
    assert_eq!(refusal(file, &[], "--decimal").line(), Some(2));
    assert_eq!(read(file, &["--decimal", "point"]).points[0].1, 1234.0);
    assert_eq!(read("x;y\n0,5;1,234\n2;2,500\n", &[]).points[0].1, 1.234);
    assert_eq!(read("x;y\n0,5;1.234\n2;999\n", &[]).points[0].1, 1234.0);
    assert_eq!(read("x,y\n1.234,2.500\n", &[]).points, [(1.234, 2.5)]);
    for (last, first) in [("0,5", 1.234), ("1,000.5", 1234.0)] {
        assert_eq!(
            read(long("x;y\n", 20_000, |k| format!("{k};1,234\n")) + "0;" + last, &[]).points[0].1,
            first
        );
    }
    assert_eq!(
        read(long("x;y\n", 20_000, |k| format!("{k};0\n")) + "0;0,5", &[]).points[20_000].1,
        0.5
    );
    refusal("x;y\n1;2.5\n2;3.5\n3;4,5\n", &[], "line 4");
}

#[test]
fn dates_read_in_every_usual_spelling() {
    const DAY: i128 = 1_742_083_200;
    for text in [
        "2025-03-16",
        "2025/3/16",
        "16.03.2025",
        "3/16/25",
        "16-Mar-25",
        "16 March 2025",
        "Sunday, March 16th, 2025",
        "16MAR2025",
        "16\u{a0}March\u{2009}2025",
        "2025-Mar-16",
        "16. Mar. 2025",
        "20250316",
        "2025年3月16日",
    ] {
        assert_eq!(parse_time(text, None), Ok(DAY * 1_000_000_000), "{text}");
    }
    for text in [
        "2025-03-16T14:30:00Z",
        "2025-03-16 15:30+01:00",
        "2025-03-16 09:00:00.000 -0530",
        "03/16/2025 2:30 PM",
        "3/16/25, 2:30:00\u{202f}pm",
        "Sun Mar 16 14:30:00 UTC 2025",
        "20250316T143000",
        "2025-03-16 15:30 CET",
    ] {
        assert_eq!(parse_time(text, None), Ok((DAY + 52_200) * 1_000_000_000), "{text}");
    }
    assert_eq!(parse_time("12:00:01.000000002 AM", None), Ok(1_000_000_002));
    assert_eq!(parse_time("00:00:01:500", None), Ok(1_500_000_000));
    assert_eq!(parse_time("1970Q2", None), parse_time("1970-04-01", None));
    assert_eq!(parse_time("70/01/02", Some(DateOrder::Ymd)), Ok(86_400_000_000_000));
    assert_eq!(parse_time("1970 Apr", None), parse_time("04/1970", None));
    for text in ["2025-03/16", "16 3 2025", "1.2.3", "Q1-25", "5 May", "2025.03"] {
        assert!(parse_time(text, Some(DateOrder::Dmy)).is_err(), "{text}");
    }
    for text in ["2025-02-29", "2025-03-16 25:00", "13:00 PM", "01/02/2025", "1.5", "March"] {
        assert!(parse_time(text, None).is_err(), "{text}");
    }
}

#[test]
fn ranges_part_at_the_right_colon() {
    assert_eq!(parse_range("-5:", |end| parse_number(end, None)), Ok((Some(-5.0), None)));
    assert!(parse_range("5:1", |end| parse_number(end, None)).is_err());
    assert_eq!(
        parse_range("0:01:0:02", |end| parse_time(end, None)),
        Ok((Some(60_000_000_000), Some(120_000_000_000)))
    );
}

#[test]
fn a_late_row_settles_the_order_of_dates() {
    let file = long("t,v\n", 30_000, |k| format!("01/02/1970,{k}\n"));
    assert_eq!(refusal(&file, &[], "--date-order").line(), Some(2));
    assert_eq!(read(&file, &["--date-order", "mdy"]).points[0].0, 86_400.0);
    assert_eq!(read(file.clone() + "13/02/1970,0\n", &[]).points[0].0, 31.0 * 86_400.0);
    refusal(file + "13/02/1970,0\n02/13/1970,0\n", &[], "line 30003");
    refusal("t,v\n24/01/15,1\n24/01/16,2\n24/01/17,3\n", &[], "--date-order ymd");
}

#[test]
fn a_date_takes_the_time_beside_it() {
    for file in [
        "date,time,v\n1970-01-01,23:00,1\n1970-01-02,01:00,2\n",
        "date time v\n1970-01-01 11:00 PM 1\n1970-01-02 1:00 AM 2\n",
        "stamp v\n1970-01-01 23:00 1\n1970-01-02 01:00 2\n",
        "1970-01-01 23:00 1\n1970-01-02 01:00 2\n",
        "time,v\n23:00,1\n01:00,2\n",
    ] {
        assert_eq!(read(file, &[]).points, [(82_800.0, 1.0), (90_000.0, 2.0)], "{file}");
    }
    assert_eq!(read("date,v\n19700131,1\n19700201,2\n", &[]).points[1].0, 31.0 * 86_400.0);
    let report = read("t,v\n1970-01-01T01:00+01:00,1\n1970-01-01T00:00:01Z,2\n", &[]).report;
    assert_eq!((report.has_offsets, report.time_range), (true, Some((0, 1_000_000_000))));
}
