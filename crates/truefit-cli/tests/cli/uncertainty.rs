//! Weight rules, the intervals of new readings, the kinds of errors and the table of degrees.

use truefit::{Errors, Fitter};

use crate::{Folder, assert_close, assert_has, number, numbers};

const STANDARDS: &str =
    "x,y,w\n1,10.2,1\n1,9.8,1\n10,103,0.01\n10,97,0.01\n100,1020,0.0001\n100,980,0.0001\n";

/// A line under a slow wave, with the rows out of order.
fn drifting(rows: u32) -> (Vec<f64>, Vec<f64>) {
    let x = (0..rows).map(|row| f64::from(row * 7919 % rows));
    x.map(|x| (x, 0.01 * x + (x / 3.0).sin() + 0.3 * (x * x).sin())).unzip()
}

#[test]
fn a_reading_is_weighted_by_the_rule_or_as_it_is_told() {
    let folder = Folder::with(STANDARDS);
    let report = folder.text(
        "fit data.csv -d 1 --weights 1/x^2 --save rule.json --plot rule.svg --residuals r.csv",
    );
    assert_has(&report, &["weighted by 1/x^2", "(weighted)"]);
    assert_has(&folder.read("rule.svg"), &["weighted residual"]);
    assert_close(
        &folder.points("interpolate r.csv -x line -y weighted_residual --at 4", "y"),
        &[0.3],
        1e-12,
    );
    folder.text("fit data.csv -d 1 --weights w --save column.json");

    let half = |options: &str| {
        let line = format!("predict {options} --inverse 500 --level 0.95");
        (folder.points(&line, "x_high")[0] - folder.points(&line, "x_low")[0]) / 2.0
    };
    assert_close(&[half("rule.json"), half("column.json --weight 0.0004")], &[4.6; 2], 0.02);
    assert_close(
        &[half("rule.json --replicates 4")],
        &[half("column.json --weight 0.0016")],
        1e-12,
    );
    folder.run("predict column.json --inverse 500 --level 0.95").refused(2, &["--weight"]);
    folder.run("predict column.json 50 --level 0.95 --sigma 1").refused(2, &["--sigma", "weight"]);
    let point = &folder.json("predict column.json 50 --level 0.95")["points"][0];
    assert!(number(&point["confidence_high"]) > 500.0 && point["prediction_high"].is_null());
    assert_has(&folder.run("predict column.json 50 --level 0.95").err, &["--weight"]);
}

#[test]
fn a_column_comes_before_the_rule_of_its_name() {
    let (named, plain) = (Folder::with(&STANDARDS.replace(",w", ",1/x")), Folder::with(STANDARDS));
    for options in ["", "--robust"] {
        let [named, rule] = [(&named, "1/x"), (&plain, "1/x^2")].map(|(folder, weights)| {
            folder.json(&format!("fit data.csv -d 1 --weights {weights} {options}"))
        });
        assert!(named["weight_rule"].is_null() && rule["weight_rule"] == "1/x^2");
        assert_close(
            &numbers(&named["fits"][0]["std_errors"]),
            &numbers(&rule["fits"][0]["std_errors"]),
            1e-9,
        );
    }
    let blank = Folder::with("x,y\n1,2\n2,4.1\n0,0.1\n3,6\n");
    blank.run("fit data.csv --weights 1/x").refused(1, &["line 4", "1/x"]);
}

#[test]
fn a_reading_beyond_the_standards_names_the_option_that_finds_it() {
    let folder = Folder::with("x,y\n1,0.098\n2,0.205\n5,0.51\n10,0.99\n20,2.02\n");
    folder.text("fit data.csv -d 1 --save m.json");
    folder.run("predict m.json --inverse 0.098 2.02").refused(1, &["--extrapolate"]);
    assert_close(
        &folder.points("predict m.json --inverse 0.098 2.02 --extrapolate", "x"),
        &[0.98425, 20.0594],
        1e-5,
    );
}

#[test]
fn a_report_shows_the_errors_that_hold_and_json_those_asked_for() {
    for rows in [200, 30_000] {
        let (x, y) = drifting(rows);
        let folder = Folder::with_points(x.iter().copied().zip(y.iter().copied()));
        let errors = Errors::ALL.map(|errors| {
            let fit = Fitter::degree(1).errors(errors).fit(&x, &y).unwrap();
            let result = folder.json(&format!("fit data.csv -d 1 --errors {errors}"));
            assert_close(&numbers(&result["fits"][0]["std_errors"]), fit.std_errors(), 1e-9);
            let warnings = result["fits"][0]["warnings"].to_string();
            assert_eq!(warnings.contains("pattern"), errors != Errors::Correlated);
            fit.std_errors()[1]
        });
        let report = folder.text("fit data.csv -d 1 --save m.json");
        let row = Vec::from_iter(
            report.lines().find(|it| it.starts_with("  x  ")).unwrap().split_whitespace(),
        );
        assert_close(
            &[row[2], row[8]].map(|it| it.parse().unwrap()),
            &[errors[2], errors[0]],
            1e-5,
        );
        assert_has(&folder.run("predict m.json 3").err, &["pattern"]);
    }
}

#[test]
fn slopes_and_areas_have_their_errors() {
    let folder = Folder::with(STANDARDS);
    let errors = numbers(&folder.json("fit data.csv -d 1 --save m.json")["fits"][0]["std_errors"]);
    assert_close(
        &folder.points("predict m.json 7 --derivative 1 --level 0.9", "std_error"),
        &errors[1..],
        1e-12,
    );
    // Under a line, the area about 0 is the width times the intercept.
    assert_close(
        &folder.points("predict m.json --area -3:3", "std_error"),
        &[6.0 * errors[0]],
        1e-12,
    );
    assert_close(&folder.points("predict m.json --area :", "y"), &[5.0 * 9999.0], 1e-12);
}

#[test]
fn compare_marks_the_degree_that_fit_takes() {
    let folder = Folder::with(
        "x,y\n1,3.06\n2,5.82\n5,15.15\n10,30.9\n50,147\n100,309\n500,1455\n1000,3060\n",
    );
    let rows = folder.json("compare data.csv")["degrees"].as_array().unwrap().clone();
    let chosen = Vec::from_iter(
        rows.iter().filter(|row| row["chosen"] == true).map(|row| number(&row["degree"])),
    );
    assert_eq!(
        (chosen, number(&folder.json("fit data.csv")["fits"][0]["degree"])),
        (vec![1.0], 1.0)
    );
    assert!(rows.len() == 7 && rows.iter().all(|row| number(&row["cv_error"]) > 0.0));
    assert_has(&folder.text("compare data.csv"), &["top term p", "<- chosen"]);
}
