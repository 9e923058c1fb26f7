//! What counts as evidence for x and y, for a row, and for a number.

use truefit_table::{ErrorKind, Reason};

use crate::{long, read, refusal};

#[test]
fn counters_constants_flags_and_empty_columns_are_set_aside() {
    let file =
        "No.,site,ok,on,note,p,q,r\n1,7,true,1,,2,9,3\n2,7,false,0,,4,3,1\n3,7,true,1,,5,6,2\n";
    assert_eq!(read(file, &[]).labels, ["p", "q"]);
    assert_eq!(read("t,v\n1,4\n2,4\n3,4\n", &[]).labels, ["t", "v"]);
    assert_eq!(read("date,t,v\n2020-01-01,1,4\n2020-01-01,2,6\n", &[]).labels, ["t", "v"]);
    assert_eq!(read("x\n5\n7\n", &[]).points, [(1.0, 5.0), (2.0, 7.0)]);
    refusal("id,dose,died\n1,5,0\n2,9,1\n3,7,1\n", &[], "-x dose -y died");
}

#[test]
fn a_column_is_constant_only_if_it_stays_so() {
    let file = |last: u32| {
        long("t,signal,other\n", 30_000, |k| format!("{k},0,{}\n", k % 7))
            + &format!("30000,{last},1\n")
    };
    assert_eq!(read(file(0), &[]).labels[1], "other");
    assert_eq!(read(file(5), &[]).labels[1], "signal");
}

#[test]
fn among_many_columns_x_must_be_monotone_in_each_group() {
    let file = "g,rep,load,sag\na,1,10,3\na,2,10,4\nb,1,20,7\nb,2,20,8\n";
    assert_eq!(refusal(file, &[], "-x load -y sag").kind(), ErrorKind::Ambiguous);
    assert_eq!(refusal(file, &["-y", "sag"], "-x load").columns.len(), 4);
    assert_eq!(read(file, &["--by", "g"]).labels, ["rep", "load"]);
    assert_eq!(read(file, &["-x", "load"]).labels, ["load", "sag"]);
    assert_eq!(read("p,q,r\n9,1,4\n7,5,2\n4,3,3\n", &[]).labels, ["p", "q"]);
    assert_eq!(read("p,q\n9,1\n4,5\n7,3\n", &[]).labels, ["p", "q"]);
}

#[test]
fn two_times_that_compete_stop() {
    refusal("from,to,v\n2020-01-01,2020-01-05,3\n2020-01-02,2020-01-09,4\n", &[], "-x from -y v");
    refusal(
        "stamp,Time (s),v\n2020-01-01 10:00,0,3\n2020-01-01 10:01,60,4\n",
        &[],
        "-x stamp -y v",
    );
    refusal(
        "year,month,decimal date,ppm\n1999,1,1999.04,368\n1999,2,1999.12,369\n",
        &[],
        "-x decimal date -y ppm",
    );
    refusal("time,a,b\nD1T0310,1,5\nD1T0320,2,7\n", &[], "--date-format");
    refusal("level,time\n5,1\n3,2\n8,3\n6,4\n", &[], "-x time -y level");
    refusal("year,month,day,v\n1999,1,5,\n1999,2,6,\n", &[], "no column of numbers");
    assert_eq!(read("date,time (s)\n2020-01-01,58\n2020-02-01,57\n", &[]).labels[1], "time (s)");
}

#[test]
fn a_name_that_is_a_number_wins_over_that_place() {
    let file = ",0,1\n0,5,20\n1,6,40\n2,8,50\n";
    assert_eq!(read(file, &["-x", "0", "-y", "1"]).points[2], (8.0, 50.0));
    assert_eq!(read(file, &["-x", "column 1", "-y", "2"]).points[2], (2.0, 8.0));
}

#[test]
fn series_along_rows_are_named_and_can_be_transposed() {
    let points = [(1990.0, 5.5), (1995.0, 6.0), (2000.0, 8.0)];
    for file in [
        "Yields,,,\n\nland,1990,1995,2000\nEast,1,2,4\n\"We\"\"st\",5.5,6,8\nSource: ours,,,\n",
        "land;1990;1995;2000\nEast;1;2;4\nWe\"st;5,5;6;8\n",
        "      1990 1995 2000\nEast     1    2    4\nWe\"st  5.5    6    8\n",
    ] {
        assert_eq!(read(file, &["--transpose", "-y", "we\"st"]).points, points, "{file}");
    }
    let file = "land,1990,1995,2000\nEast,1,2,4\nWest,5.5,6,8\n";
    refusal(file, &[], "--transpose");
    refusal(file, &["-y", "West"], "--transpose");
    assert_eq!(read("1990,1995,2000\n5.5,6,8\n", &["--transpose"]).points, points);
    refusal("t 1 2 3\na 4 5\nb 6 7 8\n", &["--transpose"], "line 2");
}

#[test]
fn a_line_with_the_tables_shape_is_a_row_and_a_comment_is_counted() {
    for rows in ["#1,1,4\nb,2,6\n# paused\n#7,3,9\n", "% a,1,4\n//b,2,6\n# 3,4\n#c,3,9\n"] {
        let read = read(format!("# by me\nid,x,y\n{rows}"), &[]);
        assert_eq!(read.points, [(1.0, 4.0), (2.0, 6.0), (3.0, 9.0)]);
        assert_eq!(
            (read.report.skipped[0].reason, &read.report.skipped[0].lines[..]),
            (Reason::NotARow, &[5][..])
        );
    }
    let all = read("id,x,y\n#1,1,4\n#2,2,6\n#3,3,9\n", &[]);
    assert_eq!((all.points.len(), all.labels), (3, ["x".into(), "y".into()]));
    assert_eq!(read("x,y\n1,4\n#2,50\n3,9\n", &[]).report.skipped[0].lines, [3]);
    let renamed = long("id,x,y\n", 40, |k| format!("{}{k},{k},7\n", if k < 30 { "" } else { "B" }));
    assert_eq!(read(renamed, &[]).report.used, 40);
}

#[test]
fn a_quote_that_swallows_rows_stops() {
    let file = "x,y,size\n1,2,\"big\n2,3,small\n3,5,4\"\n4,7,small\n";
    assert_eq!(refusal(file, &[], "quote").line(), Some(2));
}

#[test]
fn a_footnote_mark_is_dropped_and_counted() {
    let read = read("x;y\n1;2,5*\n2†;3\n3;4,5 [a]\n4**;5#\n5;6\n", &[]);
    assert_eq!(read.points, [(1.0, 2.5), (2.0, 3.0), (3.0, 4.5), (4.0, 5.0), (5.0, 6.0)]);
    assert_eq!(
        read.report.mended[0].to_string(),
        "4 used, footnote mark dropped: lines 2, 3, 4, 5"
    );
}

#[test]
fn a_suffix_that_only_some_cells_have_stops() {
    refusal("x,y\n1,700\n2,950\n3,2M\n4,980\n", &[], "'2M'");
    refusal("x,y\n470,1\n680,2\n820,3\n1k,4\n", &[], "'1k'");
    assert_eq!(read("x,y\n1,2 V\n2,-999\n3,4 V\n4,5 V\n3 rows,\n", &[]).lines, [2, 4, 5]);
    refusal("x,y\n1,12%\n2,0.15\n3,18%\n", &[], "'0.15'");
    let late = long("x,y\n", 30_000, |k| format!("{k},5\n")) + "30000,5m\n";
    assert_eq!(refusal(&late, &[], "'5m'").line(), Some(30_002));
    assert_eq!(read(late, &["--missing", "5m"]).report.used, 30_000);
    assert_eq!(
        read("x,y\n0,1\n5 mM,2\n10 mM,4\n", &[]).points,
        [(0.0, 1.0), (5.0, 2.0), (10.0, 4.0)]
    );
}

#[test]
fn the_row_most_like_names_heads_the_columns() {
    for header in [
        "when,Batt,Air\nTS,Volts,degC\n,Min,Avg\n",
        "when,Batt,Air\n,,smoothed\n[s],[Volts],[degC]\n",
        "Run 1,,\nwhen,Batt,Air\ns,Volts,degC\n",
    ] {
        assert_eq!(
            read(format!("{header}1,12,3\n2,11,4\n"), &[]).labels[1],
            "Batt (Volts)",
            "{header}"
        );
    }
    for header in
        ["Air temp  Wind speed (m/s)", "# Air temp, Wind speed (m/s)", "Air temp\tWind speed (m/s)"]
    {
        assert_eq!(
            read(format!("{header}\n1 2\n2 4\n"), &[]).labels,
            ["Air temp", "Wind speed (m/s)"]
        );
    }
}
