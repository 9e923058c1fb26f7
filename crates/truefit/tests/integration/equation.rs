//! Printed equations, compiled or run and then compared with their curves.

use std::fmt::Write;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use truefit::{Error, Language, Polynomial, TimeAxis};

use crate::polynomial::fitted;

const SATURATION: [f64; 16] =
    [4.0, 6.4, 8.0, 8.8, 9.22, 9.5, 9.7, 9.86, 10.0, 10.2, 10.32, 10.42, 10.5, 10.55, 10.58, 10.6];
const CARBON: [f64; 7] = [369.7, 377.7, 385.8, 394.1, 404.4, 414.2, 424.6];
const POINTS: usize = 201;

fn saturation() -> Polynomial {
    fitted(1.0, 1.0, 15, 3, |k| SATURATION[k as usize])
}

fn on_unix_seconds() -> Polynomial {
    fitted(1.75e9, 60.0, 10, 3, |k| (k - 5.0).powi(3) / 10.0)
}

fn days() -> TimeAxis {
    TimeAxis::covering(0, 100_000_000_000_000)
}

static CURVES: LazyLock<Vec<Polynomial>> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let kink = |k: f64| (k - 40.0).abs();
    let long: Vec<f64> = (1..80).map(|k| -1.0 / f64::from(k)).collect();
    vec![
        saturation(),
        on_unix_seconds(),
        fitted(2000.0, 4.0, 6, 3, |k| CARBON[k as usize]),
        fitted(0.0, 1.0, 100, 20, kink),
        fitted(0.0, 1.0, 100, 40, kink),
        fitted(1.75e9, 1.0, 100, 30, kink),
        fitted(-1.0, 0.005, 400, 70, |_| random.f64()),
        fitted(0.0, 0.1, 9, 9, |_| random.f64()),
        fitted(-9000.0, 1.0, 20, 4, |_| -random.f64()),
        fitted(1.75e18, 1024.0, 20, 2, |_| random.f64()),
        fitted(1e-20, 1e-22, 20, 3, |_| 1e30 * random.f64()),
        fitted(1.0, 1.0, 20, 3, |_| 1e9 + random.f64()),
        fitted(1.0, 1.0, 5, 3, |k| -(k + 1.0).powi(2)),
        fitted(1.0, 1.0, 3, 0, |k| -k.sqrt()),
        fitted(1.0, 1.0, 3, 2, |_| 0.0),
        Polynomial::new(&long).unwrap(),
    ]
});

fn points(curve: &Polynomial) -> Vec<f64> {
    let [low, high] = curve.domain().unwrap_or([-1.0, 1.0]);
    (0..POINTS).map(|k| low + (high - low) * (k as f64 / (POINTS - 1) as f64)).collect()
}

/// Each curve's formula, every second one with a time axis, and its points as a list of literals.
fn exports(language: Language) -> impl Iterator<Item = (String, String)> {
    CURVES.iter().enumerate().map(move |(index, curve)| {
        let formula = curve.equation_with(language, None, (index % 2 == 1).then(days));
        (formula.unwrap(), format!("{:?}", points(curve)))
    })
}

/// Asserts that `printed` holds each curve's values, to `tolerance` of its range or to 4 ulps.
fn assert_reproduces(printed: &str, tolerance: f64) {
    let values: Vec<f64> = printed.split_whitespace().map(|word| word.parse().unwrap()).collect();
    assert_eq!(values.len(), CURVES.len() * POINTS);
    for (curve, values) in CURVES.iter().zip(values.chunks(POINTS)) {
        let y = curve.eval_many(&points(curve)).unwrap();
        let range =
            y.iter().copied().fold(f64::MIN, f64::max) - y.iter().copied().fold(f64::MAX, f64::min);
        for (value, y) in values.iter().zip(y) {
            let allowed = (tolerance * range).max(4.0 * f64::EPSILON * y.abs());
            assert!((value - y).abs() <= allowed, "{value} is not {y} in {curve}");
        }
    }
}

fn saved(name: &str, source: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, source).unwrap();
    path
}

/// The output of a command that must succeed, or nothing if the program is not installed.
fn run(command: &mut Command) -> Option<String> {
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            eprintln!("skipped: {:?} is not installed", command.get_program());
            return None;
        }
        output => output.unwrap(),
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

fn check_compiled(compiler: &str, name: &str, source: &str, flags: &[&str]) {
    let path = saved(name, source);
    let program = path.with_extension("exe");
    if run(Command::new(compiler).arg(&path).arg("-o").arg(&program).args(flags)).is_some() {
        assert_reproduces(&run(&mut Command::new(program)).unwrap(), 1e-10);
    }
}

fn check_in_python(name: &str, formulas: impl Iterator<Item = (String, String)>, tolerance: f64) {
    let mut source = String::new();
    for (formula, points) in formulas {
        writeln!(source, "for x in {points}: print(eval({formula:?}))").unwrap();
    }
    if let Some(printed) = run(Command::new("python3").arg(saved(name, &source))) {
        assert_reproduces(&printed, tolerance);
    }
}

#[test]
fn c_compiles_without_warnings_and_matches() {
    let (mut functions, mut calls) = (String::from("#include <stdio.h>\n"), String::new());
    for (index, (formula, points)) in exports(Language::C).enumerate() {
        assert!(formula.contains("double fitted(double x)"));
        let points = points.trim_matches(['[', ']']);
        writeln!(functions, "{}", formula.replace("fitted", &format!("f{index}"))).unwrap();
        writeln!(functions, "static const double x{index}[] = {{{points}}};").unwrap();
        writeln!(calls, r#"printf("%.17g\n", f{index}(x{index}[i]));"#).unwrap();
    }
    let calls = calls.replace("printf", &format!("for (int i = 0; i < {POINTS}; i++) printf"));
    let source = format!("{functions}int main(void) {{\n{calls}}}\n");
    let flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-lm"];
    check_compiled("cc", "fitted_c.c", &source, &flags);
}

#[test]
fn rust_compiles_without_warnings_and_matches() {
    let mut blocks = String::new();
    for (formula, points) in exports(Language::Rust) {
        assert!(formula.contains("fn fitted(x: f64) -> f64"));
        writeln!(blocks, "{{\n{formula}\nshow(fitted, &{points});\n}}").unwrap();
    }
    let show =
        r#"fn show(f: fn(f64) -> f64, x: &[f64]) { for &x in x { println!("{:?}", f(x)) } }"#;
    let source = format!("{show}\nfn main() {{\n{blocks}}}\n");
    check_compiled("rustc", "fitted_rust.rs", &source, &["-Dwarnings"]);
}

#[test]
fn python_runs_and_matches() {
    check_in_python("fitted.py", exports(Language::Python), 1e-10);
}

#[test]
fn excel_keeps_its_limits_and_its_arithmetic_matches() {
    let translated = exports(Language::Excel).map(|(formula, points)| {
        assert!(formula.len() <= 8192);
        let arithmetic = formula[1..].trim_end_matches("+N(\"A2 is days since 1970-01-01\")");
        for literal in arithmetic.split(|c: char| !c.is_ascii_digit() && c != '.') {
            assert!(literal.replace('.', "").trim_matches('0').len() <= 15, "{literal}");
        }
        (arithmetic.replace("A2", "x").replace('^', "**"), points)
    });
    check_in_python("excel.py", translated, 1e-10);
}

#[test]
fn latex_says_what_the_curve_is() {
    let translated = exports(Language::Latex).map(|(formula, points)| {
        let arithmetic =
            formula.trim_end_matches(r" \quad \text{where $x$ is days since 1970-01-01}");
        let arithmetic = arithmetic.replace(r" \times 10^{", "e").replace(r"\,", "*");
        (arithmetic.replace("^{", "**").replace('}', ""), points)
    });
    check_in_python("latex.py", translated, 1e-10);
}

#[test]
fn the_readable_equation_reproduces_the_curve() {
    let translated =
        |curve: &Polynomial| (curve.to_string().replace('^', "**"), format!("{:?}", points(curve)));
    check_in_python("readable.py", CURVES.iter().map(translated), 1e-6);
}

#[test]
fn the_readable_equation_is_as_short_as_it_can_be() {
    for (curve, text) in [
        (saturation(), "2.572088 + 2.181931*x - 0.2037111*x^2 + 0.006244906*x^3"),
        (fitted(1.0, 1.0, 5, 3, |k| 3.0 + 2.0 * k), "1 + 2*x"),
        (fitted(0.0, 1.0, 5, 1, |k| 2.500_000_01 * k + 1.0 / 3.0), "0.333333 + 2.50000*x"),
        (fitted(1.0, 1.0, 3, 2, |_| 0.0), "0"),
        (
            Polynomial::new(&[0.1 + 0.2, -1.0, 1.0, 0.0, 2e-9]).unwrap(),
            "0.30000000000000004 - 1*x + x^2 + 2e-9*x^4",
        ),
    ] {
        assert_eq!(curve.to_string(), text);
    }
    assert_eq!(on_unix_seconds().to_string(), "4.62963e-7*(x - 1750000300)^3");
    assert!(!CURVES[2].to_string().contains('('));
    let for_excel = CURVES[2].equation(Language::Excel).unwrap();
    assert!(for_excel.contains("*(A2-2010)^3"), "{for_excel}");
}

#[test]
fn a_narrower_range_of_y_tightens_the_check() {
    let curve = &CURVES[2];
    assert!(curve.readable_equation(Some(0.01)).len() > curve.to_string().len());
    assert_eq!(curve.readable_equation(Some(1e6)), curve.to_string());
    let impossible = CURVES[4].equation_with(Language::C, Some(1e-9), None);
    assert_eq!(impossible, Err(Error::NoEquation { degree: 40 }));
}

#[test]
fn every_language_states_the_time_axis_and_parses_in_any_case() {
    for language in Language::ALL {
        assert_eq!(language.name().to_uppercase().parse(), Ok(language));
        let formula = saturation().equation_with(language, None, Some(days())).unwrap();
        assert!(formula.contains("is days since 1970-01-01"), "{formula}");
    }
    let message = "fortran".parse::<Language>().unwrap_err().to_string();
    assert!(message.contains("excel, python, c, rust, latex"), "{message}");
}

#[test]
fn what_excel_cannot_hold_is_refused() {
    for coefficients in [&[1e-310, 1.0][..], &[1.0 / 3.0; 400]] {
        let formula = Polynomial::new(coefficients).unwrap().equation(Language::Excel);
        assert!(matches!(formula, Err(Error::NoEquation { .. })));
    }
}
