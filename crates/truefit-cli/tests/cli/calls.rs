//! Wrong calls, help and completions.

use crate::{Folder, assert_has};

#[test]
fn a_wrong_call_exits_2_and_names_the_options() {
    let folder = Folder::with("x,y,w\n1,2,1\n2,3,1\n3,5,2\n4,9,2\n5,11,2\n");
    folder.text("fit data.csv --save model.json");
    for (line, words) in [
        ("fit absent.csv", "absent.csv"),
        ("fit data.csv -y z", "'z' columns"),
        ("fit data.csv -d 101", "100"),
        ("fit data.csv -d -1", "--degree"),
        ("fit data.csv -d 2,2", "twice"),
        ("fit data.csv --sigma w --weights w", "--sigma --weights"),
        ("fit data.csv --ridge 1", "--ridge auto"),
        ("fit data.csv -d 1 --ridge -1 --by w", "--ridge"),
        ("fit data.csv -d 1 --powers 2", "--powers"),
        ("fit data.csv -d 2,3 --powers 2", "--powers -d"),
        ("fit data.csv -d 1 --through 0,0 --through 0,1", "--through"),
        ("fit data.csv --through 1", "--through X,Y"),
        ("fit data.csv --through 2025-03-01,1", "--through date"),
        ("fit data.csv --x-range 5:1", "--x-range"),
        ("fit data.csv --level 95", "--level"),
        ("fit data.csv --level 0.9 --equation c", "--level --equation"),
        ("fit data.csv -d 1,2 --save m.json", "--save -d"),
        ("fit data.csv --by w --equation c", "--equation --by"),
        ("fit data.csv --overlay data.csv", "--plot"),
        ("fit data.csv --plot out.pdf", "--plot .svg"),
        ("fit data.csv --residuals out.xlsx", "--residuals .csv"),
        ("fit data.csv --residuals -", "--residuals"),
        ("fit data.csv --time-unit day", "--time-unit"),
        ("fit data.csv --sheet 1", "--sheet"),
        ("fit - --plot - --overlay -", "once"),
        ("predict model.json", "--input"),
        ("predict absent.json 1", "absent.json"),
        ("predict model.json one", "'one'"),
        ("predict model.json 1 --input data.csv", "--input"),
        ("predict model.json 1 --inverse --derivative 1", "--inverse --derivative"),
        ("predict model.json 1 --weight 2", "--level"),
        ("predict model.json 1 --delimiter tab", "--delimiter --input"),
        ("predict model.json --input data.csv -y y", "--inverse"),
        ("smooth data.csv", "--window --loess"),
        ("smooth data.csv --window 3 --loess 0.5", "--window --loess"),
        ("smooth data.csv --window 3 -d 3", "window"),
        ("smooth data.csv --loess 2", "--loess"),
        ("smooth data.csv --loess 0.5 --derivative 1", "--loess --derivative"),
        ("interpolate data.csv --at 1 --points 5", "--at --points"),
        ("interpolate data.csv --points 100000001", "100000000"),
        ("interpolate data.csv --points 5 --extrapolate", "--points --extrapolate"),
        ("regress data.csv", "-y"),
        ("regress data.csv -y y -x x,y", "-x -y"),
    ] {
        println!("{line}");
        folder.run(line).refused(2, &Vec::from_iter(words.split(' ')));
    }
}

#[test]
fn bad_data_exits_1() {
    Folder::with("").run("fit data.csv").refused(1, &["error"]);
    Folder::with("x,y\n1,2\n2,inf\n3,4\n").run("fit data.csv").refused(1, &["line 3", "'y'"]);
    Folder::saturation().run("smooth data.csv --window 17").refused(1, &["17", "16"]);
    Folder::saturation().run("predict data.csv 1").refused(1, &["data.csv", "model"]);
}

#[test]
fn every_command_has_help_with_an_example_and_is_completed() {
    let folder = Folder::with("");
    let script = folder.text("completions bash");
    for command in ["fit", "compare", "predict", "smooth", "interpolate", "regress", "completions"]
    {
        let help = folder.text(&format!("{command} --help"));
        assert_has(help.split_once("Example").unwrap().1, &[&format!("truefit {command}")]);
        assert_has(&script, &[command]);
    }
}
