//! `predict`.

use crate::{Folder, assert_close, assert_has};

fn parabola() -> Folder {
    let folder = Folder::with("dose,effect\n-2,4\n-1,1\n0,0\n1,1\n2,4\n3,9\n");
    folder.text("fit data.csv -d 2 --save model.json");
    folder
}

#[test]
fn negative_numbers_are_values() {
    let folder = parabola();
    assert_eq!(
        folder.points("predict model.json -1.5 -.5 -25e-2 2", "y"),
        [2.25, 0.25, 0.0625, 4.0]
    );
    assert_eq!(folder.points("predict model.json --derivative 1 -1.5", "y"), [-3.0]);
    assert_eq!(folder.text("predict model.json -1.5"), "dose\teffect\n-1.5\t2.25\n");
    let through = folder.json("fit data.csv -d 0 --through -1,-2");
    assert_eq!(through["fits"][0]["coefficients"][0], -2.0);
}

#[test]
fn only_an_x_outside_the_data_gets_a_warning() {
    let folder = parabola();
    assert_eq!(folder.run("predict model.json -2 3").err, "");
    assert_has(
        &folder.run("predict model.json 1 10").err,
        &["warning", "x = 10", "outside", "-2 to 3"],
    );
    folder.run("predict model.json 1e200").refused(1, &["range of a double"]);
}

#[test]
fn the_inverse_gives_every_x_in_range() {
    let folder = parabola();
    assert_eq!(folder.points("predict model.json --inverse 2.25 6.25", "x"), [-1.5, 1.5, 2.5]);
    assert_eq!(
        folder.text("predict model.json --inverse -1 9 --format csv"),
        "dose,effect\n,-1.0\n3.0,9.0\n"
    );
    folder.run("predict model.json --inverse -1").refused(1, &["does not reach y = -1"]);
}

#[test]
fn a_file_gives_the_column_that_the_model_names() {
    let folder = parabola();
    folder.write("new.csv", "other,effect,Dose\n7,9,2\n8,6.25,NA\n");
    assert_eq!(folder.points("predict model.json --input new.csv", "y"), [4.0]);
    assert_eq!(folder.points("predict model.json --input new.csv -x 1", "y"), [49.0, 64.0]);
    assert_eq!(folder.points("predict model.json --input new.csv --inverse", "x"), [3.0, 2.5]);
    folder.write("list.txt", "9\n6.25\n");
    assert_eq!(folder.points("predict model.json --input list.txt --inverse", "x"), [3.0, 2.5]);
    assert_eq!(folder.points("predict model.json --input list.txt", "y"), [81.0, 39.0625]);
}

#[test]
fn intervals_follow_the_textbook_formulas() {
    let folder = Folder::with("x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n");
    folder.text("fit data.csv -d 1 --save model.json");
    // The RSS is 0.082, and Student's t on 2 degrees of freedom has a closed form.
    let margin = 0.95 * (2.0f64 / (1.0 - 0.95 * 0.95)).sqrt() * (0.082f64 / 2.0).sqrt();
    let at_mean = |key| folder.points("predict model.json 2.5 --level 0.95", key);
    assert_close(&at_mean("confidence_high"), &[5.0 + margin * 0.5], 1e-12);
    assert_close(&at_mean("prediction_low"), &[5.0 - margin * 1.25f64.sqrt()], 1e-12);
    let low = folder.points("predict model.json --inverse 5 --level 0.95", "x_low")[0];
    let edge = folder.points(&format!("predict model.json {low} --level 0.95"), "prediction_high");
    assert_close(&edge, &[5.0], 1e-12);
}
