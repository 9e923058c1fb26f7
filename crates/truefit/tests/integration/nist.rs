//! NIST's Statistical Reference Datasets for linear least squares, with their certified values.

use std::path::Path;

/// One data set.
pub struct Certified {
    pub y: Vec<f64>,
    pub predictors: Vec<Vec<f64>>,
    pub coefficients: Vec<f64>,
    pub std_errors: Vec<f64>,
    pub residual_sd: f64,
    pub r_squared: f64,
    pub explained: f64,
    pub rss: f64,
    pub f_statistic: f64,
}

/// Reads a set from the folder that `TRUEFIT_REFERENCE_DATA` names.
pub fn load(name: &str) -> Certified {
    let folder = std::env::var_os("TRUEFIT_REFERENCE_DATA").expect("the variable names a folder");
    let text =
        std::fs::read_to_string(Path::new(&folder).join(format!("nist/{name}.dat"))).unwrap();
    let (header, data) = text.rsplit_once("Data:").unwrap();
    let numbers = |line: &str| {
        line.split_whitespace().filter_map(|word| word.parse().ok()).collect::<Vec<f64>>()
    };
    let labelled = |label: &str| -> Vec<Vec<f64>> {
        let lines = header.lines().filter(|line| line.trim_start().starts_with(label));
        lines.map(numbers).filter(|row| !row.is_empty()).collect()
    };
    let last = |label: &str| labelled(label).pop().unwrap();
    let rows: Vec<_> = data.lines().map(numbers).filter(|row| !row.is_empty()).collect();
    let column =
        |rows: &[Vec<f64>], index: usize| rows.iter().map(|row| row[index]).collect::<Vec<_>>();
    Certified {
        y: column(&rows, 0),
        predictors: (1..rows[0].len()).map(|index| column(&rows, index)).collect(),
        coefficients: column(&labelled("B"), 0),
        std_errors: column(&labelled("B"), 1),
        residual_sd: last("Standard Deviation")[0],
        r_squared: last("R-Squared")[0],
        explained: last("Regression")[1],
        rss: last("Residual")[1],
        f_statistic: last("Regression")[3],
    }
}

/// Asserts `digits` correct digits, or 1e-12 absolutely where the certified value is zero.
#[track_caller]
pub fn assert_digits(what: &str, value: f64, certified: f64, digits: f64) {
    let tolerance = if certified == 0.0 { 1e-12 } else { certified.abs() * 10f64.powf(-digits) };
    assert!((value - certified).abs() <= tolerance, "{what}: {value:e} is not {certified:e}");
}
