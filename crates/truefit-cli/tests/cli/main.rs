//! Runs the real executable, as a user would.

mod calls;
mod curves;
mod dates;
mod files;
mod fit;
mod groups;
mod manual;
mod predict;
mod reading;
mod reference;
mod uncertainty;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_truefit");

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A scratch folder in which the command runs. Its table is `data.csv`.
struct Folder(TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with(table: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("data.csv", table);
        folder
    }

    fn with_points(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let rows = points.into_iter().map(|(x, y)| format!("{x:?},{y:?}\n"));
        Self::with(&("x,y\n".to_owned() + &String::from_iter(rows)))
    }

    fn saturation() -> Self {
        Self::with(&fs::read_to_string(project().join("examples/saturation.csv")).unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).stdin(Stdio::null()).env_remove("CLICOLOR_FORCE");
        command
    }

    /// The command with the words of `line` as its arguments.
    fn command(&self, line: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    #[track_caller]
    fn text(&self, line: &str) -> String {
        self.run(line).done()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --format json"))).unwrap()
    }

    /// One key of each point that `line` prints.
    #[track_caller]
    fn points(&self, line: &str, key: &str) -> Vec<f64> {
        let json = self.json(line);
        json["points"].as_array().unwrap().iter().map(|point| number(&point[key])).collect()
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn done(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    /// Checks that it ended with `status`, no result, and a message that has all of `words`.
    #[track_caller]
    fn refused(self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.out.as_str()), (status, ""), "{}", self.err);
        assert_has(&self.err, words);
    }
}

#[track_caller]
fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

/// The `tolerance` is relative, or absolute about zero.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(found, &expected): (&f64, &f64)| {
        (found - expected).abs() <= tolerance * if expected == 0.0 { 1.0 } else { expected.abs() }
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_close),
        "{found:?} is not {expected:?}"
    );
}
