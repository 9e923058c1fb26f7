//! Numbers that stand for a missing value.

use truefit_table::{ErrorKind, Reason};

use crate::{long, read, refusal};

fn table(points: &[(f64, f64)]) -> String {
    long("x,y\n", points.len(), |k| format!("{:?},{:?}\n", points[k].0, points[k].1))
}

#[test]
fn nines_type_ends_and_fill_values_are_markers_in_y_and_in_x() {
    let negative =
        [-9.99, -99.9, -999.25, -9900.0, -99_999.0, -128.0, -32_768.0, -2_147_483_648.0, -1e30];
    let positive =
        [99.0, 999.9, 9999.0, 255.0, 32_767.0, 65_535.0, 1e20, 9.969_209_968_386_869e36, f64::MAX];
    for marker in negative.into_iter().chain(positive) {
        for row in [(2.5, marker), (marker, 4.5), (marker, marker)] {
            let points = [(1.0, 3.0), (2.0, 4.0), row, (3.0, 5.0), (4.0, 6.5)];
            let read = read(table(&points), &[]);
            assert_eq!(read.lines, [2, 3, 5, 6], "{row:?}");
            assert_eq!(read.report.skipped[0].reason, Reason::Marker(marker));
        }
    }
}

#[test]
fn a_value_of_that_shape_is_data_where_the_other_rows_lead_to_it() {
    for points in [
        &[(0.0, 1.0), (1.0, -19.0), (2.0, -39.0), (50.0, -999.0)][..],
        &[(1.0, 2.0), (2.0, 4.0), (5.0, 10.0), (99.0, 197.0)],
        &[(1.0, 0.2), (3.0, 0.5), (10.0, 0.8), (32.0, 0.9), (99.0, 0.95)],
        &[(1.0, 1013.0), (2.0, 1012.0), (3.0, 999.0), (4.0, 1014.0)],
        &[(1.0, 97.1), (2.0, 99.0), (3.0, 97.2), (4.0, 97.3)],
        &[(1.0, 2e30), (2.0, 5e30), (3.0, 9e31)],
        &[(1.0, 3.0), (2.0, 1000.0), (3.0, 5.0), (100_000.0, 4.0), (4.0, -10_000.0)],
        &[(1.0, 3.0), (2.0, -888.0), (3.0, 5.0), (4.0, 4.0)],
    ] {
        assert_eq!(read(table(points), &[]).points, points);
    }
}

#[test]
fn a_value_that_could_be_either_stops_and_offers_both_readings() {
    let file = table(&[(10.0, 3.0), (20.0, 4.0), (25.0, -999.0), (30.0, 4.2), (99.0, 4.1)]);
    let error = refusal(&file, &[], "with --missing -999 --missing 99 or --missing -999");
    assert_eq!((error.kind(), error.line()), (ErrorKind::Ambiguous, Some(6)));
    assert_eq!(read(&file, &["--missing", "-999", "--missing", "99"]).lines, [2, 3, 5]);
    assert_eq!(read(&file, &["--missing", "-999"]).lines, [2, 3, 5, 6]);
}

#[test]
fn a_sensor_that_dies_does_not_continue_its_trend() {
    let file =
        long("x,y\n", 40, |k| format!("{k},{}\n", if k < 10 { 100 - 2 * k as i32 } else { -99 }));
    assert_eq!(read(file, &[]).report.used, 10);
}

#[test]
fn each_group_is_judged_by_its_own_rows_across_chunks() {
    let row = |k: usize| {
        let (group, y) = match k % 3 {
            0 => ("air", if k % 30_000 == 300 { 9999 } else { k % 40 }),
            1 => ("height", 9990 + k % 20),
            _ => ("dead", 65_535),
        };
        format!("{group},{k},{y}\n")
    };
    let report = read(long("g,x,y\n", 90_000, row), &["--by", "g"]).report;
    let counts = Vec::from_iter(report.skipped.iter().map(|it| (it.reason, it.count)));
    assert_eq!(counts, [(Reason::Marker(65_535.0), 30_000), (Reason::Marker(9999.0), 3)]);
}

#[test]
fn only_a_rounding_of_a_marker_has_its_shape() {
    for (value, rows) in [(-99.900_002, 4), (f64::from(-99.9f32), 4), (-99.900_003_141_592_6, 5)] {
        let points = [(1.0, 3.0), (2.0, 4.0), (2.5, value), (3.0, 5.0), (4.0, 6.5)];
        assert_eq!(read(table(&points), &[]).lines.len(), rows, "{value}");
    }
}
