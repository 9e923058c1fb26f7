//! Files that are easy to misread, the reading options, and what the command says of both.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::{Folder, Outcome, PROGRAM, assert_close, assert_has, number, numbers, project};

#[test]
fn each_tricky_file_gives_its_slope_or_names_the_cause() {
    let cases = project().join("crates/truefit-cli/tests/cases");
    let expected: Vec<Value> =
        serde_json::from_slice(&fs::read(cases.join("expected.json")).unwrap()).unwrap();
    for entry in expected {
        println!("{entry}");
        let folder = Folder::with("");
        let mut command = folder.command("fit -d 1 --format json");
        command.arg(cases.join(entry["file"].as_str().unwrap()));
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        let outcome = Outcome::of(&mut command);
        let may_stop = entry["or_stops_naming"].as_str().filter(|_| outcome.status != 0);
        if let Some(cause) = entry["stops_naming"].as_str().or(may_stop) {
            outcome.refused(1, &[cause]);
            continue;
        }
        let result: Value = serde_json::from_str(&outcome.done()).unwrap();
        let fit = result["fits"].as_array().unwrap().last().unwrap();
        assert_eq!(fit["n"], entry["rows"]);
        // The expected slopes have twelve decimals.
        assert!((number(&fit["coefficients"][1]) - number(&entry["slope"])).abs() < 2e-12, "{fit}");
    }
}

#[cfg(unix)]
#[test]
fn the_command_to_paste_runs_as_it_is_shown() {
    let folder = Folder::with("");
    let table = "Rep,\"it's $(touch x) `id`\",-area; ls\n1,1,5\n2,1,5\n1,2,8\n2,2,8\n1,4,14\n";
    folder.write("my 'runs'.csv", table);
    let outcome = Outcome::of(folder.command("fit -d 1 --format json --").arg("my 'runs'.csv"));
    let line = outcome.err.lines().last().unwrap().trim().to_owned();
    outcome.refused(1, &["-y", "1  'Rep'", "3  '-area; ls'", "'5'"]);
    let mut shell = folder.program("sh");
    shell.arg("-c").arg(line.replacen("truefit", "\"$0\"", 1)).arg(PROGRAM);
    let result: Value = serde_json::from_str(&Outcome::of(&mut shell).done()).unwrap();
    assert_eq!(result["fits"][0]["coefficients"], json!([2.0, 3.0]));
    assert_eq!(folder.names(), ["data.csv", "my 'runs'.csv"]);
}

#[test]
fn the_report_names_each_skip_once_and_the_columns_left_over() {
    let outcome = Folder::with("t,a,b\n1,3,9\n2,NA,7\n3,7*,8\n4,9,1\n").run("fit data.csv -d 1");
    let shown = outcome.err.clone() + &outcome.done();
    for line in ["1 skipped, missing value", "1 used, footnote mark dropped: line 4", "not used: b"]
    {
        assert_eq!(shown.matches(line).count(), 1, "{shown}");
    }
}

#[test]
fn groups_come_as_people_count() {
    let keys = ["A9", "SN2", "SN02b", "SN10", "SN10-3", "SN10-12", "b"];
    let rows = keys.iter().rev().map(|key| format!("{key},1,2\n{key},2,3\n"));
    let result = Folder::with(&format!("k,x,y\n{}", String::from_iter(rows)))
        .json("fit data.csv -d 1 --by k");
    assert_eq!(
        Vec::from_iter(result["fits"].as_array().unwrap().iter().map(|fit| &fit["group"])),
        keys
    );
}

#[test]
fn wide_integers_keep_their_differences_in_a_model() {
    let row = |k: u64| format!("{},{}\n", 1_650_000_000_000_000_003 + 8 * k, 5 + 2 * k);
    let folder = Folder::with(&format!("tick,v\n{}", String::from_iter((0..9).map(row))));
    let result = folder.json("fit data.csv -d 1 --save model.json --x-range 1650000000000000011:");
    assert_eq!(numbers(&result["fits"][0]["coefficients"]), [7.0, 0.25]);
    assert_eq!(folder.points("predict model.json 1650000000000000023", "y"), [10.0]);
    // A double holds this one exactly.
    folder.write("one.csv", "tick\n1650000000000000000\n");
    assert_eq!(folder.points("predict model.json --input one.csv", "y"), [4.25]);
    folder.run("fit data.csv -x v -y tick").refused(1, &["'tick'", "digits"]);
}

#[test]
fn a_name_that_is_a_number_is_found_again_in_another_file() {
    let folder = Folder::with("x-axis,1,2\ns,V,V\n0,7,1\n1,9,4\n2,8,7\n");
    folder.write("later.csv", "t,3,1\ns,V,V\n5,6,7\n6,7,8\n");
    folder.write("asked.csv", "x-axis,1\ns,V\n10,3\n20,4\n");
    let result = folder.json("fit data.csv -x x-axis -y 2 -d 1 --save model.json");
    assert_eq!(numbers(&result["fits"][0]["coefficients"]), [1.0, 3.0]);
    assert_eq!(folder.points("predict model.json --input asked.csv", "y"), [31.0, 61.0]);
    assert_eq!(folder.json("fit later.csv -x t -y 3 -d 1")["y"]["column"], 2);
}

#[test]
fn options_for_x_reach_every_command_and_refuse_another_x() {
    let folder =
        Folder::with("Y,M,\"Temp, C\",v\n2020,1,3,7\n2020,2,1,34\n2020,3,4,69\n2020,4,1,94\n");
    let mut command = folder.command("regress data.csv -y v --date Y,M --format json -x");
    let result: Value = serde_json::from_str(&Outcome::of(command.arg("Temp, C")).done()).unwrap();
    assert_eq!(result["terms"], json!(["intercept", "Y, M", "Temp, C"]));
    // v is 1 + the day of the year from 0 + twice the temperature.
    assert_close(&numbers(&result["fits"][0]["coefficients"]), &[1.0, 1.0, 2.0], 1e-14);
    assert_eq!(
        folder.points("smooth data.csv -y v --step -0.25 --window 3", "x"),
        [0.0, -0.25, -0.5, -0.75]
    );
    assert_has(&folder.text("fit data.csv -x 0 -y v --step 0.5"), &["from 0, times 0.5"]);
    folder.run("fit data.csv -x Y --step 2").refused(2, &["-x", "--step"]);
    folder.run("fit data.csv -x Y --date Y,M").refused(2, &["-x", "--date"]);
    folder.run("fit data.csv --step 0").refused(2, &["--step"]);
}

#[cfg(unix)]
#[test]
fn an_unusable_temporary_folder_is_named() {
    let folder = Folder::saturation();
    let mut command = folder.command("fit -");
    command.env("TMPDIR", "absent").stdin(File::open(folder.path("data.csv")).unwrap());
    Outcome::of(&mut command).refused(1, &["TMPDIR", "'absent'"]);
}

#[test]
fn a_decoder_that_panics_leaves_one_message() {
    let file =
        fs::read(project().join("crates/truefit-cli/tests/cases/long-keys.parquet")).unwrap();
    let (folder, mut damaged) = (Folder::with(""), 0);
    for at in 4..64 {
        fs::write(folder.path("file"), [&file[..at], &[0x7f], &file[at + 1..]].concat()).unwrap();
        let outcome = folder.run("fit file -d 1 --by k");
        assert!(outcome.status < 2 && !outcome.err.contains("panicked"), "{}", outcome.err);
        damaged += outcome.status;
    }
    assert!(damaged > 0);
}
