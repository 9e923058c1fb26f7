//! `--by`, and files long enough to be read in pieces.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::{Folder, Outcome, assert_close, assert_has, number, numbers};

#[test]
fn a_group_that_cannot_be_fitted_does_not_stop_the_others() {
    let folder = Folder::with("run,x,y\n10,0,1\n2,0,5\n10,1,3\n7,4,4\n2,1,4\n10,2,5\n2,2,3\n");
    let line = "fit data.csv -d 1 --by run";
    let fits = &folder.json(&format!("{line} --residuals out.csv --plot out.svg"))["fits"];
    assert_eq!([0, 1, 2].map(|index| &fits[index]["group"]), ["2", "7", "10"]);
    assert_eq!(fits[0]["coefficients"], json!([5.0, -1.0]));
    assert_eq!(fits[2]["coefficients"], json!([1.0, 2.0]));
    assert_has(fits[1]["error"].as_str().unwrap(), &["needs 2 distinct"]);
    assert_has(&folder.read("out.csv"), &["\n4.0,4.0,,,7,5\n1.0,4.0,4.0,0.0,2,6\n"]);
    let outcome = folder.run(&format!("{line} --format csv"));
    assert_has(&outcome.err, &["warning: run = 7: not fitted"]);
    assert_has(&outcome.done(), &["run,degree,n,a0,a1,", "\n10,1,3,1.0,2.0,"]);
    folder.run("fit data.csv -d 5 --by run").refused(1, &["no group", "needs 6"]);
}

/// Interleaved rows of an ordinary group, one that needs further readings, and a small one.
fn long_table() -> (Folder, [[Vec<f64>; 2]; 3]) {
    let mut groups: [[Vec<f64>; 2]; 3] = Default::default();
    let mut text = "key,x,y\n".to_owned();
    for row in 0..60_000 {
        let group = if row % 1000 == 999 { 2 } else { row % 2 };
        let x = if row == 1 { 1e7 } else { row as f64 / 60_000.0 };
        let y = (3.0 * x).sin() + (row as f64 * 1e3).sin();
        writeln!(text, "{},{x:?},{y:?}", ["a", "b", "c"][group]).unwrap();
        groups[group][0].push(x);
        groups[group][1].push(y);
    }
    (Folder::with(&text), groups)
}

#[test]
fn streamed_fits_have_the_bits_of_fits_in_memory() {
    let (folder, groups) = long_table();
    let expected = groups.each_ref().map(|[x, y]| truefit::fit(x, y, 6).unwrap());
    assert_ne!(expected[0].precision(), expected[1].precision());
    for threads in ["1", "8"] {
        let mut command = folder.command("fit data.csv -d 6 --by key --format json");
        let text = Outcome::of(command.env("TRUEFIT_THREADS", threads)).done();
        let result: Value = serde_json::from_str(&text).unwrap();
        for (index, fit) in expected.iter().enumerate() {
            assert_eq!(numbers(&result["fits"][index]["coefficients"]), fit.coefficients());
        }
    }
    let [x, y] = [0, 1].map(|column| groups.each_ref().map(|group| &group[column][..]).concat());
    let whole = &folder.json("fit data.csv -d 2,6")["fits"][1];
    assert_eq!(numbers(&whole["coefficients"]), truefit::fit(&x, &y, 6).unwrap().coefficients());

    let table = truefit::Fitter::degree(2).compare(&groups[0][0], &groups[0][1]).unwrap();
    let row = &folder.json("compare data.csv -d 2 --by key")["degrees"][2];
    assert_close(&[number(&row["cv_error"])], &[table[2].cv_error], 1e-12);
}

#[test]
fn long_residuals_keep_the_order_of_the_file_and_a_plot_stays_small() {
    let (folder, _) = long_table();
    let line = "fit data.csv -d 2 --x-range :1 --residuals out.csv --plot out.svg";
    let rss = number(&folder.json(line)["fits"][0]["rss"]);
    let residuals = folder.read("out.csv");
    let column = |index: usize| {
        let cells = residuals.lines().skip(1).map(move |row| row.split(',').nth(index).unwrap());
        cells.map(|cell| cell.parse::<f64>().unwrap())
    };
    assert!(column(4).eq((2..60_002).filter(|&line| line != 3).map(f64::from)));
    assert_close(&[column(3).map(|miss| miss * miss).sum()], &[rss], 1e-11);
    assert!(folder.read("out.svg").len() < 1 << 20);
}

#[test]
fn the_first_bad_weight_is_given_by_line_and_column() {
    let weight = |row| {
        if row == 40_000 || row == 90_000 { -1 } else { 1 }
    };
    let rows = (0..100_000).map(|row| format!("{row},{},{}\n", row % 7, weight(row)));
    let folder = Folder::with(&("x,y,trust\n".to_owned() + &String::from_iter(rows)));
    for options in
        ["--weights trust", "--sigma trust", "--sigma trust --x-range 39990:40010 --robust"]
    {
        let outcome = folder.run(&format!("fit data.csv -d 1 {options}"));
        outcome.refused(1, &["line 40002:", "'trust'"]);
    }
}

#[test]
fn many_interleaved_groups_keep_their_own_rows() {
    const GROUPS: u32 = 3000;
    let point = |row: u32| [row / GROUPS, row % 1009, 1 + row % 7].map(f64::from);
    let mut text = "key,x,y,w\n".to_owned();
    for row in 0..200 * GROUPS {
        let [x, y, weight] = point(row);
        writeln!(text, "{},{x},{y},{weight}", row % GROUPS).unwrap();
    }
    let result = Folder::with(&text).json("fit data.csv -d 2 --by key --weights w");
    for group in 0..GROUPS {
        let rows = (0..200).map(|index| point(index * GROUPS + group));
        let [x, y, w] = [0, 1, 2].map(|column| Vec::from_iter(rows.clone().map(|row| row[column])));
        let expected = truefit::Fitter::degree(2).weights(&w).fit(&x, &y).unwrap();
        let found = &result["fits"][group as usize]["coefficients"];
        assert_eq!(numbers(found), expected.coefficients());
    }
}

#[test]
fn a_crowd_of_groups_has_the_table_that_whole_fits_give() {
    const GROUPS: u32 = 12_000;
    let mut text = "key,x,y\n".to_owned();
    for row in 0..5 * GROUPS - 3 {
        // The last group's x never changes.
        let x = if row % GROUPS == GROUPS - 1 { 1 } else { 1 + row / GROUPS };
        writeln!(text, "well {},{x},{}", row % GROUPS, 2 + u64::from(row).pow(2) % 101).unwrap();
    }
    let folder = Folder::with(&text);
    let line = "fit data.csv -d 2 --by key --through 0,1 --weights 1/y --format csv";
    let crowd = folder.run(line);
    assert_has(&crowd.err, &["well 11999: not fitted", "groups were not checked"]);
    let (crowd, whole) = (crowd.done(), folder.run(&format!("{line} --residuals out.csv")).done());
    assert_eq!(crowd.lines().count(), GROUPS as usize + 1);
    for (index, (ours, theirs)) in crowd.lines().zip(whole.lines()).enumerate() {
        assert!(index == 0 || ours.starts_with(&format!("well {},2,", index - 1)), "{ours}");
        assert_eq!(ours.split(',').count(), theirs.split(',').count());
        for (column, (a, b)) in
            ours.split(',').zip(theirs.split(',')).enumerate().filter(|(_, (a, b))| a != b)
        {
            let [a, b] = [a, b].map(|cell| cell.parse::<f64>().unwrap());
            assert!(column > 5 && (a - b).abs() <= 1e-11 * (1.0 + b.abs()), "{ours} {theirs}");
        }
    }
}

#[test]
fn a_group_too_large_to_hold_is_read_in_pieces_beside_small_ones() {
    // A long key makes a few rows outgrow a thread's share of the memory.
    let (long, mut text) = ("k".repeat(500), "key,x,y\n".to_owned());
    let x = Vec::from_iter((0..36_000).map(f64::from));
    let y = Vec::from_iter(x.iter().map(|x| x * x % 1009.0));
    for (row, (x, y)) in x.iter().zip(&y).enumerate() {
        writeln!(text, "{long},{x},{y}").unwrap();
        if row < 4000 {
            writeln!(text, "{},{x},{y}", row / 2).unwrap();
        }
    }
    let fits = &Folder::with(&text).json("fit data.csv -d 1 --by key")["fits"];
    for (index, rows) in [(0, 0..2), (1999, 3998..4000), (2000, 0..x.len())] {
        let expected = truefit::fit(&x[rows.clone()], &y[rows], 1).unwrap();
        assert_eq!(numbers(&fits[index]["coefficients"]), expected.coefficients());
    }
}
