//! Real files, from the folder that `TRUEFIT_REFERENCE_DATA` names.

use std::fs;
use std::path::PathBuf;

use crate::{read, refusal};

fn folder(name: &str) -> PathBuf {
    let root = std::env::var_os("TRUEFIT_REFERENCE_DATA").expect("the variable names a folder");
    PathBuf::from(root).join(name)
}

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn real_files_give_their_rows_and_their_spread() {
    let folder = folder("files");
    let expected: Vec<serde_json::Value> =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    for entry in expected {
        let mut arguments: Vec<_> =
            entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        let mut take = |name| {
            arguments
                .iter()
                .position(|&word| word == name)
                .map(|at| arguments.drain(at..at + 2).next_back().unwrap())
        };
        let degree: f64 = take("-d").unwrap().parse().unwrap();
        let (low, high) = take("--x-range").unwrap_or("-inf:inf").split_once(':').unwrap();
        let range = low.parse::<f64>().unwrap()..=high.parse().unwrap();
        let points =
            read(fs::read(folder.join(entry["file"].as_str().unwrap())).unwrap(), &arguments)
                .points;
        let y: Vec<_> = points.iter().filter(|(x, _)| range.contains(x)).map(|&(_, y)| y).collect();
        let (n, figure) = (y.len() as f64, |name: &str| entry[name].as_f64().unwrap());
        assert_eq!(n, figure("rows"), "{entry}");
        // The fit's statistics fix y's sum of squares about its mean.
        let mean = y.iter().sum::<f64>() / n;
        let squares: f64 = y.iter().map(|y| (y - mean).powi(2)).sum();
        let r_squared = 1.0 - figure("residual_sd").powi(2) * (n - degree - 1.0) / squares;
        assert!((r_squared - figure("r_squared")).abs() < 1e-12, "{entry}");
    }
    refusal(
        fs::read(folder.join("hobo-stream.csv")).unwrap(),
        &["-x", "2", "-y", "3"],
        "--date-order",
    );
    refusal(fs::read(folder.join("type_t.tab")).unwrap(), &["-x", "1", "-y", "2"], "--lines");
}

#[test]
#[ignore = "needs TRUEFIT_REFERENCE_DATA"]
fn nist_files_read_as_they_are() {
    let folder = folder("nist");
    for entry in fs::read_dir(folder).unwrap() {
        let file = fs::read_to_string(entry.unwrap().path()).unwrap();
        // Each file's data starts at line 61.
        let rows: Vec<Vec<f64>> = file
            .lines()
            .skip(60)
            .map(|line| line.split_whitespace().map(|word| word.parse().unwrap()).collect())
            .filter(|row: &Vec<_>| !row.is_empty())
            .collect();
        for column in 1..rows[0].len() {
            let points: Vec<_> = rows.iter().map(|row| (row[column], row[0])).collect();
            let read = read(&file, &["-x", &(column + 1).to_string(), "-y", "1"]);
            assert_eq!((read.points, &*read.labels[1]), (points, "y"));
        }
    }
}
