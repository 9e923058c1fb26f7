//! Dates as x, in files and in arguments.

use serde_json::json;

use crate::{Folder, assert_close, assert_has, numbers};

const DAYS: &str =
    "date,level\n2025-03-03,11\n2025-03-01,10\n2025-03-02,10.5\n2025-03-04,11.5\n2025-03-05,12\n";

#[test]
fn every_output_states_the_origin_and_the_unit() {
    let folder = Folder::with(DAYS);
    let result =
        folder.json("fit data.csv -d 1 --save model.json --residuals out.csv --plot out.svg");
    assert_eq!(numbers(&result["fits"][0]["coefficients"]), [10.0, 0.5]);
    assert_eq!([&result["x"]["origin"], &result["x"]["unit"]], ["2025-03-01", "day"]);
    for text in [
        folder.text("fit data.csv"),
        folder.text("fit data.csv --format csv"),
        folder.text("fit data.csv --equation c"),
        folder.text("regress data.csv -y level -x date"),
        folder.text("predict model.json 2025-03-02 --format json"),
        folder.read("model.json"),
        folder.read("out.csv"),
        folder.read("out.svg"),
    ] {
        assert_has(&text, &["2025-03-01", "day"]);
    }
    let weekly = folder.json("fit data.csv -d 1 --time-unit weeks");
    assert_close(&numbers(&weekly["fits"][0]["coefficients"]), &[10.0, 3.5], 1e-15);
}

#[test]
fn the_origin_is_the_earliest_row_used() {
    let folder = Folder::with(&format!("{DAYS}2025-02-01,NA\n2025-02-02,-9999\n"));
    assert_eq!(folder.json("fit data.csv")["x"]["origin"], "2025-03-01");
    let late = folder.json("fit data.csv -d 1 --x-range 2025-03-02: --through 2025-03-06,12.5");
    assert_eq!(late["x"]["origin"], "2025-03-02");
    assert_eq!(numbers(&late["fits"][0]["coefficients"]), [10.5, 0.5]);
}

#[test]
fn a_long_log_in_reverse_starts_at_its_last_row() {
    let row =
        |s: u32| format!("2025-03-01T{:02}:{:02}:{:02}+01:00,{s}\n", s / 3600, s / 60 % 60, s % 60);
    let folder =
        Folder::with(&("when,count\n".to_owned() + &String::from_iter((0..40_000).rev().map(row))));
    let result = folder.json("fit data.csv -d 1");
    assert_eq!([&result["x"]["origin"], &result["x"]["unit"]], ["2025-02-28T23:00:00Z", "hour"]);
    assert_close(&numbers(&result["fits"][0]["coefficients"]), &[0.0, 3600.0], 1e-12);
}

#[test]
fn arguments_and_other_files_give_dates() {
    let folder = Folder::with(DAYS);
    folder.write("later.csv", "date\n2025-03-04\n2025-03-02 12:00\n");
    folder.write("known.csv", "day,theory\n2025-03-01,10\n2025-03-05,12\n");
    folder.text("fit data.csv -d 1 --save model.json --plot out.svg --overlay known.csv");
    assert_has(&folder.read("out.svg"), &["theory"]);
    assert_eq!(
        folder.points("predict model.json 2025-03-07 04/03/2025 --date-order dmy", "y"),
        [13.0, 11.5]
    );
    assert_eq!(folder.points("predict model.json --input later.csv", "y"), [11.5, 10.75]);
    assert_eq!(folder.points("interpolate data.csv --at 2025-03-02T12:00", "y"), [10.75]);
    let inverse = folder.json("predict model.json --inverse 10.75");
    assert_eq!(inverse["points"], json!([{"x": "2025-03-02T12:00:00", "y": 10.75}]));
    folder.run("predict model.json 04/03/2025").refused(2, &["--date-order"]);
    folder.run("predict model.json 2025-03-02 --time-unit h").refused(2, &["--time-unit"]);
}

#[test]
fn times_of_day_come_back_as_they_went_in() {
    let folder = Folder::with("clock,v\n23:00,1\n23:30,2\n00:00,3\n00:30,4\n");
    let line = "smooth data.csv --window 3 -d 1 --derivative 1";
    let words = ["clock\td(v)/d(hour)\n23:00:00\t", "\n24:30:00\t"];
    assert_has(&folder.text(line), &words);
    assert_close(&folder.points(line, "y"), &[2.0; 4], 1e-12);
}
