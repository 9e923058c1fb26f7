//! An x that is joined, patterned, elapsed, counted or stepped, and files that change.

use std::fs::{self, File};
use std::io::Write;

use truefit_table::{ErrorKind, Options, Reader, Reason, Request, Scan, Table, parse_time};

use crate::{long, read, refusal};

#[test]
fn the_parts_of_a_date_are_joined_in_any_order() {
    let expected = read("t,v\n1998-02-28 23:00,4\n1998-03-01 06:00,7\n", &[]).points;
    for (file, arguments) in [
        ("v,Day,Month,Year,Hour\n4,28,Feb,1998,23\n7,1,Mar,1998,6\n", &[][..]),
        ("#YY MM DD hh mm v\n98 02 28 23 00 4\n98 03 01 06 00 7\n", &[]),
        ("year,doy,time,v\n1998,59,23:00,4\n1998,60,06:00,7\n", &[]),
        ("date,hour,v\n1998-02-28,23,4\n1998-03-01,6,7\n", &[]),
        ("time,date,v\n23:00,1998-02-28,4\n06:00,1998-03-01,7\n", &[]),
        ("23 28 2 1998 4\n6 1 3 1998 7\n", &["--date", "4,3,2,1"]),
        (
            "d,h,v\n28.2.98,2300,4\n1.3.98,0600,7\n",
            &["--date", "d,h", "--date-format", "%d.%m.%y %H%M"],
        ),
        ("v,t\n4,1998/059 23h\n7,1998/060 06h\n", &["--date-format", "%Y/%j %Hh"]),
        ("t,v\n888706800,4\n888732000,7\n", &["-x", "t", "--date-format", "%s"]),
    ] {
        assert_eq!(read(file, arguments).points, expected, "{file}");
    }
    let file = "year,month,day,v\n1998,2,28,4\n1998,2,30,5\n1998,3,1,7\n";
    assert_eq!(read(file, &[]).report.skipped[0].reason, Reason::Unreadable);
    assert_eq!(read(file, &["-x", "year", "-y", "v"]).points[0], (1998.0, 4.0));
    assert_eq!(
        read("year,month,min,max\n1970,1,3,9\n1970,2,4,8\n", &[]).points[1],
        (31.0 * 86_400.0, 4.0)
    );
}

#[test]
fn a_pattern_may_lack_the_day_or_the_date_and_says_where_it_fails() {
    assert_eq!(
        read("t,v\n197001,4\n197002,5\n", &["--date-format", "%Y%m"]).points[1].0,
        31.0 * 86_400.0
    );
    assert_eq!(read("t,v\n1h30,4\n2h00,5\n", &["--date-format", "%Hh%M"]).points[0].0, 5400.0);
    refusal("t,v\n197001,4\n197002,5\n", &["-x", "t", "--date-format", "%d.%m"], "'197001'");
    refusal("t,v\n197001,4\n197002,5\n", &["--date-format", "%d.%m"], "no column");
}

#[test]
fn a_missing_time_of_day_loses_no_row() {
    let days = read("d,t,v\n1970-01-02,,4\n1970-01-03,12:00,5\n", &[]);
    assert_eq!(days.points, [(86_400.0, 4.0), (172_800.0, 5.0)]);
    let hours = read("d,t,v\n1970-01-01,,4\n1970-01-01,01:00,5\n1970-01-01,02:00,7\n", &[]);
    assert_eq!(hours.points, [(0.0, 4.0), (3600.0, 5.0), (7200.0, 7.0)]);
    assert_eq!(hours.report.mended[0].reason, Reason::NoTime);
}

#[test]
fn durations_are_times() {
    for (text, hours) in [
        ("2 days 06:00:00", 54),
        ("1 day, 1:00:00", 25),
        ("-1 days +21:00:00", -3),
        ("2 days", 48),
        ("2\u{a0}days\u{a0}06:00:00", 54),
        ("-1 day", -24),
        ("-3:00", -3),
        ("P1DT2H", 26),
        ("-PT5H", -5),
    ] {
        assert_eq!(parse_time(text, None), Ok(hours * 3_600_000_000_000), "{text}");
    }
    let read = read("t,v\n0 days 20:00:00,1\n0 days 01:00:00.5,2\n", &[]);
    assert_eq!(read.points, [(72_000.0, 1.0), (3600.5, 2.0)]);
}

#[test]
fn whole_days_are_a_duration_in_x_and_a_number_in_y() {
    const DAY: f64 = 86_400.0;
    let bare = read("age,v\n0 days,4\n1 day,5\n3 days,7\n", &[]);
    assert_eq!(bare.points, [(0.0, 4.0), (DAY, 5.0), (3.0 * DAY, 7.0)]);
    assert_eq!(bare.labels[0], "age");
    let mixed = read("age,v\n0 days,4\n1 days,5\n1 days 12:00:00,7\n", &[]);
    assert_eq!(mixed.points, [(0.0, 4.0), (DAY, 5.0), (1.5 * DAY, 7.0)]);
    let lasted = read("dose,lasted\n5,1 day\n10,3 days\n20,8 days\n", &[]);
    assert_eq!(lasted.points, [(5.0, 1.0), (10.0, 3.0), (20.0, 8.0)]);
    assert_eq!(lasted.labels[1], "lasted (days)");
    assert_eq!(read("mix,7 days,28 days\nA,20,31\nB,24,36\n", &[]).labels, ["7 days", "28 days"]);
}

#[test]
fn a_step_counts_skipped_rows_too() {
    assert_eq!(
        read("a,b\n5,1\nNA,2\n,\n8,4\n", &["--step", "0.5"]).points,
        [(0.0, 5.0), (1.5, 8.0)]
    );
}

#[test]
fn wide_integers_are_counted_only_if_a_double_would_round_some() {
    let range = |last: u64| {
        let file = long("t,v\n", 3000, |k| format!("{},{k}\n", (1 << 60) + 1024 * k as u64));
        read(format!("{file}{last},0\n"), &[]).report.time_range
    };
    assert_eq!(range((1 << 60) + (1 << 30)), None);
    assert_eq!(range((1 << 60) + (1 << 30) + 1), Some((1 << 60, (1 << 60) + (1 << 30) + 1)));
}

#[test]
fn a_file_may_grow_between_scans_but_not_change_or_shrink() {
    let text = long("x,y\n", 3000, |k| format!("{k},{}\n", k % 7));
    let after = |change: &dyn Fn(&std::path::Path)| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &text).unwrap();
        file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
        let table = Table::open(&file, &Options::default()).unwrap();
        let reader = Reader::new(&table, &Request::default()).unwrap();
        let scan =
            || reader.scan(Scan::default(), || (), |(), _| {}).map(|(_, report)| report.used);
        assert_eq!(scan(), Ok(3000));
        change(file.path());
        scan()
    };
    let append = |path: &std::path::Path| {
        File::options().append(true).open(path).unwrap().write_all(b"1,2\n").unwrap()
    };
    assert_eq!(after(&append), Ok(3000));
    for (new, cause) in [
        (text[..9000].to_owned(), "was cut short"),
        (text.replace("1500,2", "1500,3"), "changed"),
        (text.replace(',', ".5,"), "changed"),
    ] {
        let error = after(&|path| fs::write(path, &new).unwrap()).unwrap_err();
        assert!(error.kind() == ErrorKind::Io && error.to_string().contains(cause), "{error}");
    }
}
