//! The examples in the manual.
#![cfg(unix)]

use std::path::Path;
use std::{env, fs};

use crate::{Folder, Outcome, PROGRAM, project};

#[test]
fn the_examples_run() {
    let folder = Folder::with("");
    std::os::unix::fs::symlink(project().join("examples"), folder.path("examples")).unwrap();
    fs::create_dir_all(folder.path("docs/images")).unwrap();
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let search_path = format!("{programs}:{}", env::var("PATH").unwrap());
    let pages = ["README.md", "docs/command-line.md"];
    let manual = pages.map(|page| fs::read_to_string(project().join(page)).unwrap()).concat();
    for block in manual.split("```sh\n").skip(1) {
        let (script, _) = block.split_once("```").unwrap();
        let mut shell = folder.program("sh");
        Outcome::of(shell.args(["-exc", script]).env("PATH", &search_path)).done();
    }
    for name in ["saturation", "overfitting"] {
        let picture = fs::read(folder.path(&format!("docs/images/{name}.png"))).unwrap();
        assert!(picture.starts_with(b"\x89PNG"));
    }
}
