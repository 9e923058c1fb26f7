//! `fit`, `compare` and `regress`: their figures, their reports and their formulas.

use serde_json::{Value, json};

use crate::{Folder, Outcome, assert_close, assert_has, number, numbers};

const MEASURED: &str =
    "x,y,sd,w\n1,2.1,0.1,100\n2,3.9,0.1,100\n3,6.2,0.2,25\n4,7.6,0.5,4\n5,11,1,1\n";

fn keys(object: &Value) -> Vec<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

#[test]
fn the_saturation_curve_has_its_known_cubic() {
    let folder = Folder::saturation();
    let result = folder.json("fit data.csv -d 3");
    assert_eq!([&result["x"]["name"], &result["y"]["name"]], ["time", "level"]);
    assert_eq!([&result["rows"]["used"], &result["rows"]["skipped"]], [16, 0]);
    let expected = [2.57208791, 2.18193147, -0.20371114, 0.00624491];
    assert_close(&numbers(&result["fits"][0]["coefficients"]), &expected, 1e-6);

    let piped = std::fs::File::open(folder.path("data.csv")).unwrap();
    let piped = Outcome::of(folder.command("fit - -d 3 --format json").stdin(piped));
    assert_eq!(
        piped.err,
        format!("warning: {}\n", result["fits"][0]["warnings"][0].as_str().unwrap())
    );
    assert_eq!(serde_json::from_str::<Value>(&piped.out).unwrap(), result);
}

#[test]
fn the_json_has_one_shape() {
    let folder = Folder::with(MEASURED);
    let plain = folder.json("fit data.csv");
    for key in
        "degree n coefficients std_errors rss residual_sd r_squared aic bic warnings".split(' ')
    {
        assert!(!plain["fits"][0][key].is_null(), "{key}");
    }
    for (line, count) in [
        ("fit data.csv -d 1,2,4", 3),
        ("fit data.csv -d 1 --by w", 4),
        ("fit data.csv -d 1 --robust --sigma sd", 1),
        ("regress data.csv -y y -x x,sd", 1),
    ] {
        let result = folder.json(line);
        assert!(keys(&plain).iter().all(|key| result.get(key).is_some()), "{line}");
        assert_eq!(keys(&result["x"]), keys(&plain["x"]));
        let fits = result["fits"].as_array().unwrap();
        assert_eq!(fits.len(), count);
        assert!(fits.iter().all(|fit| keys(fit) == keys(&plain["fits"][0])), "{line}");
    }
}

#[test]
fn figures_without_degrees_of_freedom_are_undefined() {
    let folder = Folder::with("x,y\n1,2\n3,8\n");
    let fit = &folder.json("fit data.csv -d 1")["fits"][0];
    assert_eq!(fit["coefficients"], json!([-1.0, 3.0]));
    assert_eq!(fit["std_errors"], json!([null, null]));
    assert!(fit["residual_sd"].is_null() && fit["aic"].is_null());
    let report = folder.text("fit data.csv -d 0,1");
    assert!(report.contains("undefined") && !report.contains("NaN"), "{report}");
}

#[test]
fn too_few_distinct_x_name_the_column_and_the_counts() {
    let two = Folder::with("dose,y\n1,2\n3,8\n");
    two.run("fit data.csv -d 3").refused(1, &["needs 4 distinct", "'dose' has 2"]);
    let one = Folder::with("dose,y\n5,1\n5,2\n5,4\n");
    one.run("fit data.csv -d 1").refused(1, &["needs 2 distinct", "'dose' has 1"]);
}

#[test]
fn sigma_is_absolute_and_weights_are_relative() {
    let folder = Folder::with(MEASURED);
    for (option, error) in [("--sigma sd", 0.0869758248367825), ("--weights w", 0.105766064657263)]
    {
        let fit = &folder.json(&format!("fit data.csv -d 1 {option}"))["fits"][0];
        let slope = [&fit["coefficients"][1], &fit["std_errors"][1]].map(number);
        assert_close(&slope, &[1.96992500986712, error], 1e-12);
    }
    let report = folder.text("fit data.csv -d 1 --sigma sd --level 0.9");
    assert_has(&report, &["sigma: sd", "chi-squared", "90% interval", "1.827 to 2.113"]);
}

#[test]
fn a_line_through_the_origin_has_an_uncentred_r_squared() {
    let folder = Folder::with("x,y\n1,10\n2,11\n3,11\n4,12\n5,13\n");
    for line in ["fit data.csv -d 1 --through 0,0", "fit data.csv --powers 1"] {
        let fit = &folder.json(line)["fits"][0];
        assert_eq!(numbers(&fit["coefficients"]), [0.0, 178.0 / 55.0]);
        assert_close(&[number(&fit["r_squared"])], &[0.879500346981263], 1e-14);
        assert_has(&folder.text(line), &["R² (uncentred)"]);
    }
    assert_has(&folder.text("regress data.csv -y y --no-intercept"), &["R² (uncentred)"]);
}

#[test]
fn every_row_is_accounted_for() {
    let folder =
        Folder::with("x,y,w\n-9,0,1\n-2,-3,1\n-1,NA,1\n0,1,2\n1,50,0\n2,5,1\n3,-999,1\n4,9,1\n");
    let line = "fit data.csv -d 1 --weights w --x-range -5:5 --missing -999";
    let result = folder.json(line);
    assert_eq!(numbers(&result["fits"][0]["coefficients"]), [1.0, 2.0]);
    let counts = ["used", "skipped", "outside_range"].map(|key| &result["rows"][key]);
    assert_eq!(counts, [4, 3, 1]);
    let words = ["4 rows used, 1 outside --x-range", "lines 4, 8", "zero weight: line 6"];
    assert_has(&folder.text(line), &words);
    folder.run("fit data.csv --x-range 20:").refused(1, &["--x-range", "'x'"]);
}

#[test]
fn a_robust_fit_lists_its_outliers_by_line() {
    let y = |x: i32| {
        if x == 7 { 500.0 } else { 2.0 * f64::from(x) + 0.1 * f64::from(x % 3 - 1) }
    };
    let folder = Folder::with_points((0..30).map(|x| (f64::from(x), y(x))));
    let fit = &folder.json("fit data.csv -d 1 --robust")["fits"][0];
    assert_close(&numbers(&fit["coefficients"])[1..], &[2.0], 1e-2);
    assert_eq!(fit["outlier_lines"], json!([9]));
    let formula = folder.run("fit data.csv -d 1 --robust --equation c");
    assert_has(&formula.err, &["no weight to 1 row"]);
    assert_has(&folder.text("fit data.csv -d 1 --robust"), &["1 given no weight: line 9"]);
}

#[test]
fn the_automatic_degree_is_explained() {
    let folder = Folder::with_points((0..9).map(f64::from).map(|x| (x, x * x)));
    assert_has(&folder.text("fit data.csv"), &["degree 2", "rounding error", "y = x^2"]);
}

#[test]
fn the_leave_one_out_error_is_that_of_leaving_each_row_out() {
    let y = [1.0, 3.0, 2.0, 7.0, 4.0, 9.0];
    let x = [0.0, 1.0, 2.0, 3.0, 5.0, 8.0];
    let miss = |row: usize| {
        let without = |values: &[f64]| [&values[..row], &values[row + 1..]].concat();
        let fit = truefit::fit(&without(&x), &without(&y), 2).unwrap();
        (fit.polynomial().eval(x[row]) - y[row]).powi(2)
    };
    let expected = ((0..6).map(miss).sum::<f64>() / 6.0).sqrt();
    let folder = Folder::with_points(x.into_iter().zip(y));
    let table = folder.json("compare data.csv -d 3");
    assert_close(&[number(&table["degrees"][2]["cv_error"])], &[expected], 1e-12);
    assert_has(&folder.text("compare data.csv -d 3"), &["leave-one-out error at degree 1"]);
    assert_eq!(folder.text("compare data.csv -d 3 --format csv").lines().count(), 5);
}

#[test]
fn regress_names_its_terms_and_the_one_that_is_collinear() {
    let folder = Folder::with("a,b,twice,cost\n1,0,2,3\n2,1,4,8\n3,0,6,7\n4,2,8,15\n5,1,10,14\n");
    let line = "regress data.csv -y cost -x b,a --residuals out.csv";
    let result = folder.json(line);
    assert_eq!(result["terms"], json!(["intercept", "b", "a"]));
    assert_eq!(numbers(&result["fits"][0]["coefficients"]), [1.0, 3.0, 2.0]);
    assert_has(&folder.text(line), &["cost = 1 + 3*b + 2*a"]);
    assert_has(
        &folder.read("out.csv"),
        &["b,a,cost,fitted,residual,line\n0.0,1.0,3.0,3.0,0.0,2\n"],
    );
    folder.run("regress data.csv -y cost").refused(1, &["'twice'", "linear combination"]);
}

#[test]
fn regress_on_one_weighted_column_is_the_weighted_line() {
    // The earliest date is far down the file, so that the first guess of the origin is wrong.
    let row = |k: u32| {
        let day = if k == 70_001 { 1 } else { 2 + k % 27 };
        format!(
            "2025-03-{day:02},{},{}\n",
            f64::from(day + k % 13) / 7.0,
            f64::from(1 + k % 5) / 3.0
        )
    };
    let folder = Folder::with(&format!("date,y,w\n{}", String::from_iter((0..150_000).map(row))));
    for option in ["--weights w", "--sigma w"] {
        let line = folder.json(&format!("fit data.csv -x date -y y -d 1 {option}"));
        let model = folder.json(&format!("regress data.csv -y y -x date {option}"));
        let [line, model] = [&line, &model].map(|result| &result["fits"][0]);
        assert_eq!(model["coefficients"], line["coefficients"]);
        assert_close(&numbers(&model["std_errors"]), &numbers(&line["std_errors"]), 1e-12);
        assert_eq!(model["chi_squared"].is_null(), line["chi_squared"].is_null());
    }
}

#[test]
fn regress_accounts_for_its_weights() {
    let folder = Folder::with("a,w,cost\n0,4,0\n0,1,5\n9,0,9\n1,4,3\n");
    let report = folder.text("regress data.csv -y cost --weights w --residuals out.csv");
    assert_has(&report, &["cost = 1 + 2*a", "1 predictor, weighted", "zero weight: line 4"]);
    assert_has(&folder.read("out.csv"), &["line,weighted_residual\n0.0,0.0,1.0,-1.0,2,-2.0\n"]);
    folder.run("regress data.csv -y cost --sigma w").refused(1, &["line 4", "'w'", "positive"]);
}

/// The value of a Python `expression` at each of `x`.
fn python(folder: &Folder, expression: &str, x: &[f64]) -> Vec<f64> {
    let script = format!("for x in {x:?}: print({expression}\n)");
    printed(folder.program("python3").args(["-c", &script]))
}

fn printed(command: &mut std::process::Command) -> Vec<f64> {
    Outcome::of(command).done().lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn the_printed_equation_reproduces_a_curve_over_calendar_years() {
    let y = [369.7, 377.7, 385.8, 394.1, 404.4, 414.2, 424.6];
    let folder = Folder::with_points((2000..).step_by(4).map(f64::from).zip(y));
    let report = folder.text("fit data.csv -d 3");
    let equation = report.lines().find_map(|line| line.strip_prefix("  y = ")).unwrap();
    assert_close(&python(&folder, &equation.replace('^', "**"), &[2024.0]), &[424.671], 2e-6);
}

#[cfg(unix)]
#[test]
fn exported_code_reproduces_a_cubic_on_unix_seconds() {
    let point = |k: f64| (1_750_000_000.0 + 60.0 * k, (k - 5.0).powi(3) / 10.0);
    let folder = Folder::with_points((0..=10).map(f64::from).map(point));
    let formula = |language| folder.text(&format!("fit data.csv -d 3 --equation {language}"));
    let ends @ [first, last] = [point(0.0).0, point(10.0).0];
    let check = |values: Vec<f64>| assert_close(&values, &[-12.5, 12.5], 2e-10);
    let compiled = |compiler: &str, file: &str, source: String| {
        folder.write(file, &source);
        Outcome::of(folder.program(compiler).args([file, "-o", "curve"])).done();
        printed(&mut folder.program(folder.path("curve")))
    };
    check(python(&folder, &formula("python"), &ends));
    let main = format!(
        r#"int main(void) {{ printf("%.17g\n%.17g\n", fitted({first:?}), fitted({last:?})); }}"#
    );
    check(compiled("cc", "curve.c", format!("#include <stdio.h>\n{}{main}", formula("c"))));
    let main =
        format!(r#"fn main() {{ println!("{{}}\n{{}}", fitted({first:?}), fitted({last:?})); }}"#);
    check(compiled("rustc", "curve.rs", formula("rust") + &main));
    assert!(formula("excel").starts_with('=') && formula("excel").contains("A2"));
    folder.text("fit data.csv -d 3 --save model.json");
    check(folder.points(&format!("predict model.json {first} {last}"), "y"));
}
