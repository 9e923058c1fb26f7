//! Output files, streams, and users' text in them.

use std::fs::{self, File};
use std::io::Read;
use std::process::Stdio;

use crate::{Folder, Outcome, assert_has};

#[cfg(unix)]
#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::saturation();
    let original = folder.read("data.csv");
    std::os::unix::fs::symlink("data.csv", folder.path("soft.svg")).unwrap();
    fs::hard_link(folder.path("data.csv"), folder.path("hard.svg")).unwrap();
    folder.write("known.csv", "x,y\n1,4\n16,10\n");
    for line in [
        "fit data.csv --residuals data.csv",
        "fit data.csv --save ./data.csv",
        "fit data.csv --plot soft.svg",
        "fit soft.svg --residuals data.csv",
        "smooth data.csv --window 5 --plot hard.svg",
        "regress data.csv -y level --residuals hard.svg",
        "fit data.csv --plot - --overlay known.csv --residuals known.csv",
    ] {
        folder.run(line).refused(2, &["overwrite"]);
    }
    let open = || File::options().read(true).append(true).open(folder.path("data.csv")).unwrap();
    Outcome::of(folder.command("fit - --save data.csv").stdin(open())).refused(2, &["overwrite"]);
    Outcome::of(folder.command("smooth data.csv --window 5").stdout(open())).refused(2, &["input"]);
    assert_eq!(folder.read("data.csv"), original);
}

#[cfg(unix)]
#[test]
fn two_outputs_need_two_files_and_links_are_followed() {
    let folder = Folder::saturation();
    std::os::unix::fs::symlink("out", folder.path("link")).unwrap();
    for other in ["out", "./out", "link"] {
        let outcome = folder.run(&format!("fit data.csv --save out --residuals {other}"));
        outcome.refused(2, &["--save", "--residuals"]);
    }
    folder.text("fit data.csv --residuals link");
    assert!(folder.path("link").is_symlink() && folder.read("out").starts_with("time,level"));
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions();
    assert_eq!(mode("out"), mode("data.csv"));
}

#[test]
fn a_failure_leaves_no_file_and_changes_none() {
    let folder = Folder::saturation();
    folder.write("old.csv", "kept");
    folder.write("words.txt", "no table here\n");
    let outputs = "fit data.csv --save model.json --residuals old.csv";
    folder.run(&format!("{outputs} --plot out.svg --overlay words.txt")).refused(1, &["--overlay"]);
    folder.run(&format!("{outputs} --plot absent/out.svg")).refused(2, &["--plot"]);
    folder.run(&format!("{outputs} -d 20")).refused(1, &["degree 20"]);
    assert_eq!(folder.names(), ["data.csv", "old.csv", "words.txt"]);
    assert_eq!(folder.read("old.csv"), "kept");
}

#[test]
fn text_from_a_file_stays_text() {
    let rows = ["=1+1", "\u{1b}[31m\u{9b}red", "-5"]
        .map(|key| format!("1,2,{key}\n2,3,{key}\n3,5,{key}\n"));
    let folder = Folder::with(&format!("@x,=SUM(A1)<b>,+key\n{}", rows.concat()));
    for format in ["text", "json", "csv"] {
        let line = format!(
            "fit data.csv -x 1 -y 2 --by 3 -d 1 --residuals out.csv --plot - --format {format}"
        );
        let outcome = folder.run(&line);
        let shown = outcome.err.clone() + &outcome.done() + &folder.read("out.csv");
        assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown}");
    }
    assert_has(
        &folder.read("out.csv"),
        &["'@x,'=SUM(A1)<b>,fitted,residual,'+key,", ",'=1+1,", ",-5,"],
    );
    assert_has(&folder.text("fit data.csv -x 1 -y 2 --by 3 --format csv"), &["'+key,", "\n'=1+1,"]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::saturation();
    let mut command = folder.command("interpolate data.csv --points 100000000");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn no_color_wins_over_forced_colour() {
    let folder = Folder::saturation();
    let has_colour = |no_color| {
        let mut command = folder.command("fit data.csv -d 2,3 --plot -");
        let command = command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color);
        Outcome::of(command).done().contains('\u{1b}')
    };
    assert_eq!([has_colour(""), has_colour("1")], [true, false]);
}
