//! Skipped rows, markers, threads and progress.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use truefit_table::{Options, Reader, Reason, Request, Scan, Table};

use crate::{long, read, refusal};

#[test]
fn skipped_rows_are_counted_by_reason() {
    let report = read("x,y\n1,2\n2,\n3,n/a\n4,<0.5\npaused\n5,#DIV/0!\n6,7\n", &[]).report;
    let skipped: Vec<_> = report.skipped.iter().map(ToString::to_string).collect();
    assert_eq!(
        skipped,
        [
            "3 skipped, missing value: lines 3, 4, 7",
            "1 skipped, unreadable value ('<0.5'): line 5",
            "1 skipped, not a row of the table ('paused'): line 6"
        ]
    );
    assert_eq!(report.skipped_rows(), 4);
    refusal("x,y\n1,\n2,\n", &["-y", "y"], "no rows");
}

#[test]
fn infinity_names_its_first_line() {
    for word in ["inf", "-Infinity", "1e999"] {
        let file = long("x,y\n", 150_000, |k| {
            format!("{k},{}\n", if k % 50_000 == 49_999 { word } else { "1.5" })
        });
        assert_eq!(refusal(file, &[], "column 'y' is infinite").line(), Some(50_001));
    }
    assert_eq!(read("x,y\n1,2\n2,inf\n", &["--missing", "inf"]).report.used, 1);
}

#[test]
fn a_marker_is_missing_only_far_from_the_data() {
    let file = "x,y\n1,3\n2,5\n3,-999\n4,9\n";
    assert_eq!(read(file, &[]).report.skipped[0].reason, Reason::Marker(-999.0));
    assert_eq!(read(file, &["--missing", "none"]).report.used, 4);
    assert_eq!(read(file, &["--missing", "5.0"]).lines, [2, 4, 5]);
    let overloaded = read(file.replace("-999", "+9.90000000E+37"), &[]).report;
    assert!(overloaded.skipped[0].to_string().contains("overload marker 9.9e37: line 4"));
    assert_eq!(read("x,y\n1,3e37\n2,6e37\n3,9.9e37\n4,12e37\n", &[]).report.used, 4);
    assert_eq!(read("x,y\n0,0\n1,-11\n2,-44\n3,-99\n", &[]).report.used, 4);
    let report = read(
        long("x,y\n", 200_000, |k| {
            format!("{k},{}\n", if k % 1000 == 7 { -99_999 } else { -(k as i64 % 2000) })
        }),
        &[],
    )
    .report;
    assert_eq!((report.used, report.skipped.len(), report.skipped[0].count), (199_800, 1, 200));
}

#[test]
fn chunks_keep_rows_whole_and_lines_counted() {
    for end in ["\n", "\r\n", "\r"] {
        let file =
            long(&format!("x,note,y{end}"), 90_000, |k| format!("{k},\"a{end}1,2,3\",{k}.5{end}"));
        let read = read(file, &[]);
        assert!(
            read.points.into_iter().eq((0..90_000).map(|k| (f64::from(k), f64::from(k) + 0.5)))
        );
        assert!(read.lines.into_iter().eq((1..=90_000).map(|k| 2 * k)));
    }
}

#[test]
fn row_numbers_and_days_carry_across_chunks() {
    let numbered = read(
        long("y\n", 200_000, |k| if k % 7 == 3 { "NA\n\n".into() } else { format!("{}\n", k + 1) }),
        &[],
    );
    assert!(numbered.points.iter().all(|(x, y)| x == y));
    let clocked = read(
        long("t,y\n", 100_000, |k| format!("{}:{:02},{}\n", k / 60 % 24, k % 60, 60 * k)),
        &[],
    );
    assert!(clocked.points.iter().all(|(x, y)| x == y));
}

#[test]
fn progress_reaches_the_end_and_a_visitor_can_stop() {
    let file = long("t,y\n", 100_000, |k| format!("1970-01-02,{k}\n"));
    let table = Table::from_reader(file.as_bytes(), &Options::default()).unwrap();
    let reader = Reader::new(&table, &Request::default()).unwrap();
    assert_eq!(reader.likely_times(), Ok(Some((86_400_000_000_000, 86_400_000_000_000))));
    let furthest = AtomicU64::new(0);
    let progress = |done, total| {
        assert_eq!(total, file.len() as u64);
        furthest.fetch_max(done, Relaxed);
    };
    let scan = Scan { threads: 3, progress: Some(&progress) };
    assert_eq!(reader.scan(scan, || (), |(), _| {}).unwrap().0.len(), 3);
    assert_eq!(furthest.load(Relaxed), file.len() as u64);

    let mut visits = 0;
    let stopped = reader.scan_in_order::<Box<dyn std::error::Error + Send + Sync>>(scan, |_| {
        visits += 1;
        Err("closed".into())
    });
    assert_eq!((stopped.unwrap_err().to_string(), visits), ("closed".to_owned(), 1));
}
