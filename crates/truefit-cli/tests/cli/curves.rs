//! `smooth` and `interpolate`.

use crate::{Folder, assert_close, assert_has, numbers};

#[test]
fn a_constant_survives_a_wide_window() {
    let folder = Folder::with(&"7\n".repeat(1000));
    assert_close(&folder.points("smooth data.csv --window 501 -d 6", "y"), &[7.0; 1000], 1e-12);
}

#[test]
fn a_gap_spoils_no_other_sample() {
    for gap in [1, 7] {
        let cell = |k: i32| {
            if k == gap { "NaN\n".to_owned() } else { format!("{}\n", k * k) }
        };
        let folder = Folder::with(&("y\n".to_owned() + &String::from_iter((0..15).map(cell))));
        let squares: Vec<_> = (0..15).filter(|&k| k != gap).map(|k| f64::from(k * k)).collect();
        let line = "smooth data.csv --window 5 -d 2";
        assert_close(&folder.points(line, "y"), &squares, 1e-12);
        assert_has(&folder.run(line).err, &[&format!("line {}", gap + 2)]);
    }
}

#[test]
fn a_derivative_is_in_the_units_of_an_uneven_x() {
    let folder = Folder::with_points([0.0, 1.0, 2.0, 3.0, 7.0, 8.0, 9.0].map(|x| (x, 3.0 * x)));
    assert_close(
        &folder.points("smooth data.csv --window 5 --derivative 1", "y"),
        &[3.0; 7],
        1e-12,
    );
}

#[test]
fn loess_takes_its_options() {
    let x: Vec<_> = (0..40).map(f64::from).collect();
    let y: Vec<_> = x.iter().map(|x| (x * x).sin()).collect();
    let folder = Folder::with_points(x.iter().copied().zip(y.iter().copied()));
    let expected = truefit::Loess::fraction(0.3).degree(2).iterations(1).smooth(&x, &y).unwrap();
    assert_eq!(folder.points("smooth data.csv --loess 0.3 -d 2 --iterations 1", "y"), expected);
}

#[test]
fn interpolation_stays_inside_the_data_unless_asked() {
    let folder = Folder::with("x,y\n2,4\n-1,1\n0,0\n1,1\n");
    assert_eq!(folder.points("interpolate data.csv --at -0.5,1.5", "y"), [0.5, 2.5]);
    assert_eq!(
        folder.points("interpolate data.csv --points 7", "x"),
        [-1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0]
    );
    let beyond = "interpolate data.csv --method cubic --at 3";
    folder.run(beyond).refused(1, &["x = 3", "-1 to 2", "--extrapolate"]);
    assert_close(
        &folder.points(&format!("{beyond} --extrapolate --derivative 1"), "y"),
        &[6.0],
        1e-14,
    );
}

#[test]
fn conflicting_knots_are_given_by_line() {
    let folder = Folder::with("title\nx,y\n1,1\n2,NA\n3,5\n4,4\n3,6\n");
    folder.run("interpolate data.csv --at 2").refused(1, &["lines 5 and 7"]);
}

#[test]
fn other_commands_read_the_tables_back() {
    let rows = (1..=9).map(|k| format!("{k};{},5\n", 2 * k));
    let folder =
        Folder::with(&("bath time (s);level, \"raw\"\n".to_owned() + &String::from_iter(rows)));
    folder.text("fit data.csv -d 1 --save model.json --residuals table");
    let check = || {
        let result = folder.json("fit table -d 1");
        assert_eq!(
            [&result["x"]["name"], &result["y"]["name"]],
            ["bath time (s)", "level, \"raw\""]
        );
        assert_close(&numbers(&result["fits"][0]["coefficients"]), &[0.5, 2.0], 1e-12);
    };
    check();
    for line in [
        "smooth data.csv --window 5",
        "interpolate data.csv --points 100000",
        "predict model.json 1 2 3 --level 0.9",
    ] {
        for format in ["text", "csv"] {
            folder.write("table", &folder.text(&format!("{line} --format {format}")));
            check();
        }
    }
}
