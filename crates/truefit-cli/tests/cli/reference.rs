//! Real files, from the folder that `TRUEFIT_REFERENCE_DATA` names.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Folder, assert_close, number, numbers};

fn reference(name: &str) -> PathBuf {
    let root = std::env::var_os("TRUEFIT_REFERENCE_DATA").expect("the variable names a folder");
    PathBuf::from(root).join(name)
}

fn copy_of(file: &Path) -> Folder {
    let folder = Folder::with("");
    fs::copy(file, folder.path("file")).unwrap();
    folder
}

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn files_as_they_were_saved_give_the_exact_figures() {
    let files = reference("files");
    let expected: Vec<Value> =
        serde_json::from_slice(&fs::read(files.join("expected.json")).unwrap()).unwrap();
    assert!(!expected.is_empty());
    for entry in expected {
        let words = entry["args"].as_array().unwrap().iter();
        let arguments = Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ");
        let folder = copy_of(&files.join(entry["file"].as_str().unwrap()));
        let result = folder.json(&format!("fit file {arguments}"));
        assert_eq!(result["rows"]["used"], entry["rows"], "{entry}");
        let figures = |of: &Value| ["residual_sd", "r_squared"].map(|key| number(&of[key]));
        assert_close(&figures(&result["fits"][0]), &figures(&entry), 1e-11);
    }
}

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn ambiguous_files_name_the_option_that_settles_them() {
    let files = reference("files");
    let stream = copy_of(&files.join("hobo-stream.csv"));
    stream.run("fit file -x 2 -y 3 -d 3").refused(1, &["--date-order"]);
    let tables = copy_of(&files.join("type_t.tab"));
    tables.run("fit file -x 1 -y 2 -d 8").refused(1, &["--lines"]);
}

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn nist_files_give_their_certified_values() {
    let nist = reference("nist");
    let polynomial = |name, options| (name, format!("fit file -x 2 -y 1 {options}"));
    let wampler = ["Wampler1", "Wampler2", "Wampler3", "Wampler4", "Wampler5"];
    let sets = [
        polynomial("Norris", "-d 1"),
        polynomial("Pontius", "-d 2"),
        polynomial("Filip", "-d 10"),
        polynomial("NoInt1", "--powers 1"),
        polynomial("NoInt2", "-d 1 --through 0,0"),
        ("NoInt1", "regress file -y 1 --no-intercept".to_owned()),
        ("Longley", "regress file -y 1".to_owned()),
        ("Longley", "regress file -y y -x x1,x2,x3,x4,x5,x6".to_owned()),
    ];
    for (name, line) in sets.into_iter().chain(wampler.map(|name| polynomial(name, "-d 5"))) {
        let file = nist.join(format!("{name}.dat"));
        let (mut coefficients, mut errors, mut r_squared) = (Vec::new(), Vec::new(), Vec::new());
        for line in fs::read_to_string(&file).unwrap().lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["R-Squared", value] => r_squared.push(value.parse().unwrap()),
                [term, value, error] if term.starts_with('B') && value.parse::<f64>().is_ok() => {
                    coefficients.push(value.parse().unwrap());
                    errors.push(error.parse().unwrap());
                }
                _ => {}
            }
        }
        let fit = &copy_of(&file).json(&line)["fits"][0];
        let absent = usize::from(name.starts_with("NoInt") && line.starts_with("fit"));
        assert_close(&numbers(&fit["coefficients"])[absent..], &coefficients, 8e-14);
        assert_close(&numbers(&fit["std_errors"])[absent..], &errors, 3.2e-13);
        assert_close(&[number(&fit["r_squared"])], &r_squared, 3.2e-13);
    }
}
