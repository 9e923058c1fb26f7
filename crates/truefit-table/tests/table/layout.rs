//! Finding the table.

use truefit_table::{ErrorKind, Reason, limits};

use crate::{long, read, refusal, try_read};

const POINTS: [(f64, f64); 3] = [(1.0, 2.5), (2.0, 4.5), (4.0, -6.0)];

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let mut wrong = Vec::new();
    for file in [
        "t,v\n1,2.5\n2,4.5\n4,-6",
        "t,v\r\n1,2.5\r\n2,4.5\r\n4,-6\r\n",
        "t,v\r1,2.5\r2,4.5\r4,-6\r",
        "t,v\r\r\n1,2.5\r\r\n2,4.5\r\r\n4,-6\r\r\n",
        "\u{feff}t;v\n1;2,5\n2;4,5\n4;-6\n",
        "sep=;\nt;v\n1,0;2,5\n2,0;4,5\n4,0;-6,0\n",
        "t\tv\n1,0\t2,5\n2,0\t4,5\n4,0\t-6\n",
        "t v\n1,0 2,5\n2,0 4,5\n4,0 -6,0\n",
        "t,\tv\n1,\t2.5\n2,\t4.5\n4,\t-6\n",
        "'t','v'\n----,----\n1,２．５\n2,4.5\n4,6-\n",
        "t,v\nblank,0.5\n1,2.5\n2,4.5\n4,-6\n",
        "1 Factor\n5 Levels\n\nt v\n1 2.5\n2 4.5\n4 -6\n",
        "t，v\n1，2.5\n2， 4.5\n4，-6\n",
        "\u{feff}t,v\r\n1,2.5\r\n2，4.5\r\n4,-6\r\n",
        "t；v\n1；2.5\n2；4.5\n4；-6",
        "t\u{3000}v\n1\u{3000}2.5\n2\u{3000}\u{3000}4.5\n4 -6\n",
        "第1，2天\nnote,t,v\n第1，2次,1,2.5\n,2,4.5\n,4,-6\n",
        "{\"gain\": 3}\nt,v\n1,2.5\n2,4.5\n4,-6\n",
        "t|v\n1|2.5\n2|4.5\n4|-6\n",
        "| t | v |\n|---|---|\n| 1 | 2.5 |\n| 2 | 4.5 |\n| 4 | -6 |\n",
        "  t      v\n ---   ---\n  1    2.5\n  2    4.5\n  4   -6\n",
        "t\t\tv\n1\t\t2.5\n2.000000\t4.5\n4\t\t-6\n",
        "\"t\",\"v\"\n\"1\",\"2,5\"\n\"2\",\"4,5\"\n\"4\",\"-6\"\n",
        " t , v \n 1 , 2.5 \n 2 , 4.5 \n 4 , −6 \n",
        "t,v,\n1,2.5,\n2,4.5,\n4,-6,\n,,\n,,\n",
        "Title,,\n,,\n,t,v\n,1,2.5\n,2,4.5\n,4,-6\n",
        "Operator,Bob\nGain,10\nOffset,3\nPoints,3\nRate,50\nt,v\n1,2.5\n2,4.5\n4,-6\nEnd of data\n",
        "Points,Rate\n3,50\n\nt,v\n1,2.5\n2,4.5\n4,-6\n",
        "# made today\n# t v\n1 2.5\n# 3 99\n2 4.5 # good\n4 -6\n",
        "# t, v\n1,2.5\n\n2,4.5 # good\n\n4,-6\n",
        "t,v\n1,2.5\nrestarted\n2,4.5\n4,-6\n",
        "t,v\n1,2.5\n2,4.5\n4,-6\nTotal,1\n\nmean,sd\n0.3,5.6\n",
        ",t,v\n0,1,2.5\n1,2,4.5\n7,4,-6\n",
        "\"t\" \"v\"\n\"1\" 1 2.5\n\"2\" 2 4.5\n\"3\" 4 -6\n",
        "name,t,v\na,1,2.5\nb,2,4.5\nc,4,-6\nTotal,7,1\n",
        "t,v,note\n1,2.5,\"two\nlines, 3,4\"\n2,4.5,5\" pipe\n4,-6,\"open\n",
        "note,t,v\n\"a, b\",1,2.5\n\"say \"\"c\"\"\",2,4.5\n,4,-6\n",
        "id,t,v,note\na,1,2.5,ok\0\nb,2,4.5,\nc,4,-6,\n",
        "t,v\n1,2.5,,slope,3\n2,4.5,odd\n4,-6\n",
    ] {
        match try_read(file, &[]) {
            Ok(read) if read.points == POINTS && read.labels == ["t", "v"] => {}
            other => wrong.push(format!("{file:?}: {other:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn tiny_files_and_files_without_a_header_read() {
    assert_eq!(read("5\n7", &[]).points, [(1.0, 5.0), (2.0, 7.0)]);
    assert_eq!(read("5", &[]).points, [(1.0, 5.0)]);
    assert_eq!(read("1,2\n3,4", &[]).points, [(1.0, 2.0), (3.0, 4.0)]);
    assert_eq!(read("10 100\n20 200", &[]).points, [(10.0, 100.0), (20.0, 200.0)]);
    assert_eq!(read("x,y\n1,2", &[]).points, [(1.0, 2.0)]);
    assert_eq!(read("3\n1 2.5\n2 4.5\n4 -6\n", &[]).points, POINTS);
    assert_eq!(read("v\n5\nNA\n\n\"\"\n7\n", &[]).points, [(1.0, 5.0), (4.0, 7.0)]);
}

#[test]
fn one_column_of_decimal_commas_is_not_two() {
    assert_eq!(read("v\n20,5\n20,25\n", &[]).points, [(1.0, 20.5), (2.0, 20.25)]);
    assert_eq!(read("1,5\n2,05\n", &[]).points, [(1.0, 1.5), (2.0, 2.05)]);
    refusal("v\n1,5\n2,5\n", &[], "--decimal comma");
    assert_eq!(read("v\n1,5\n2,5\n", &["--decimal", ","]).points, [(1.0, 1.5), (2.0, 2.5)]);
    assert_eq!(read("v\n1,5\n2,5\n", &["--delimiter", ","]).points, [(1.0, 5.0), (2.0, 5.0)]);
}

#[test]
fn units_label_the_columns() {
    for file in [
        "Time,Force\ns,kN\n1,2.5\n2,4.5\n4,-6\n",
        "Time,Force\n[s],[kN]\n1,2.5\n2,4.5\n4,-6\n",
        "Time (s) Force (kN)\n1 2.5\n2 4.5\n4 -6\n",
        "Time,Force\n1 s,2.5 kN\n2 s,4.5 kN\n4 s,-6 kN\n",
    ] {
        let read = read(file, &["-x", "time", "-y", " FORCE "]);
        assert_eq!(read.labels, ["Time (s)", "Force (kN)"]);
        assert_eq!(read.points, POINTS);
    }
    refusal("t,v\n1,2 V\n2,3 V\n3,4 mV\n", &[], "line 4: column 'v' mixes units");
}

#[test]
fn odd_headers_are_not_rows() {
    let years = read(
        "Source,WDI,\nCountry,2019,2020\nA,1,2.5\nB,2,4.5\nC,4,-6\n",
        &["-x", "2019", "-y", "2020"],
    );
    assert_eq!(years.points, POINTS);
    let codes = read("agency,day,flow\n5s,20d,14n\nA,1,2.5\nA,2,4.5\nA,4,-6\n", &[]);
    assert_eq!(codes.labels, ["day", "flow"]);
    assert_eq!(read("Length,3,,1,2.5\nSource,CH1,,2,4.5\n,,,4,-6\n", &[]).points, POINTS);
    refusal("x,1,2,3,4\ny,2,4,6,8\n", &[], "across the lines");
    refusal("t,v\n2020-01-01 10h00,1\n2020-01-01 11h00,2\n", &[], "10h00");
}

#[test]
fn a_gap_in_aligned_columns_does_not_shift_them() {
    let file = "t    a    b\n1  1.5  2.5\n2       4.5\n3  3.5\n4  1.5   -6\n";
    assert_eq!(read(file, &["-y", "b"]).points, POINTS);
    assert_eq!(read(file, &["-y", "a"]).lines, [2, 4, 5]);
}

#[test]
fn a_number_that_a_comma_split_is_reported() {
    refusal("t,v\n1,1,234.5\n2,2,234.5\n3,999\n", &[], "more cells");
    refusal("t,v\n1,5,2,5\n2,5,3,25\n", &[], "--delimiter");
    assert_eq!(read("t,v\n1,5,2\n2,6,3\n", &["--delimiter", ","]).points, [(1.0, 5.0), (2.0, 6.0)]);
    assert_eq!(read("t,v\n1,2.5,7.5\n2,4.5,1\n4,-6,0.5\n", &[]).points, POINTS);
    let read = read("t,v\n1,2.5\n2,4.5\n3,1,234.5\n4,-6\n", &[]);
    assert_eq!(read.points, POINTS);
    assert_eq!(
        (read.report.skipped[0].reason, &read.report.skipped[0].lines[..]),
        (Reason::ExtraCells, &[4][..])
    );
}

#[test]
fn rows_with_words_for_numbers_in_an_unused_column_are_kept() {
    assert_eq!(
        read("id,t,v\nblank,1,2.5\n1,2,4.5\n2,4,-6\nMedelvärde,2,0\n", &["-x", "t", "-y", "v"])
            .points,
        POINTS
    );
}

#[test]
fn the_first_row_is_the_one_that_explains_most() {
    for (above, first_line, labels) in [
        ("t,v\n0,1\npaused\n", 2, ["t", "v"]),
        ("t,v\n0,1\npaused\nblank,0\n", 2, ["t", "v"]),
        ("t,v\n0,1\nNA,NA\npaused\n", 2, ["t", "v"]),
        ("# t,v\nblank,0\n0,1\n", 3, ["t", "v"]),
        ("t,v\n# warm\n", 3, ["t", "v"]),
        ("3,2\nt,20\n", 3, ["t", "20"]),
        ("Operator,Bob\nGain,10\n# t,v\n", 4, ["t", "v"]),
    ] {
        for delimiter in [",", "\t", " "] {
            let file = format!("{above}1,2.5\n2,4.5\n4,-6\n").replace(',', delimiter);
            let read = read(&file, &[]);
            assert_eq!(
                (read.lines[0], read.labels),
                (first_line, labels.map(Into::into)),
                "{file}"
            );
        }
    }
    let stray = read("Spectrum\n1024,2\nstarted\n1,2.5\n2,4.5\n4,-6\n", &[]);
    assert_eq!((stray.points, &stray.report.skipped[0].lines[..]), (POINTS.into(), &[2][..]));
}

#[test]
fn min_or_max_alone_is_a_summary_only_if_it_repeats_an_extreme() {
    let used = |last: &str| {
        read(format!("who,t,v\nAna,2,5\nLi,3,8\nBo,5,6\n{last}"), &["-x", "t"]).report.used
    };
    for name in ["Min,4,7\n", "Min,1,4\n", "Max,6,9\n", "Min,4,7\nJo,7,7\nMean,4,6\n"] {
        assert_eq!(used(name), 4 + u64::from(name.contains("Jo")), "{name}");
    }
    for summary in
        ["Min,2,5\n", "Max,5,8\n", "Max,,8\n", "Min,1.9,4.9\nMax,5.1,8.1\n", "Sum,10,19\n"]
    {
        assert_eq!(used(summary), 3, "{summary}");
    }
    let rows = long("who,t,v\n", 9000, |k| format!("a,{k},{k}\n"));
    assert_eq!(read(rows + "Min,0,0\n" + &",,\n".repeat(50_000), &[]).report.used, 9000);
}

#[test]
fn a_wide_table_with_units_is_read() {
    let line =
        |cell: &dyn Fn(usize) -> String| Vec::from_iter((0..16_000).map(cell)).join(",") + "\n";
    let header = line(&|k| format!("c{k}")) + &line(&|_| "mV".into());
    let read = read(long(&header, 3, |row| line(&|k| (row + k).to_string())), &["-y", "c15999"]);
    assert_eq!((read.points[2], &*read.labels[1]), ((2.0, 16_001.0), "c15999 (mV)"));
}

#[test]
fn a_second_table_is_noticed_wherever_it_starts() {
    for rows in [3, 100, 120_000] {
        let body = long("", rows, |k| format!("{k},{k}.5\n"));
        for (first, second) in [
            ("t,v\n", "t,v\n"),
            ("t,v\n", "\np,q\n"),
            ("Run 1\n", "Run 2\n"),
            ("# run 1\n", "# run 2\n"),
            ("", "\nCooling\n"),
        ] {
            let file = format!("{first}{body}{second}1,2.5\n2,4.5\n4,-6\n");
            assert_eq!(refusal(&file, &[], "--lines").kind(), ErrorKind::Ambiguous);
            let last = file.lines().count();
            assert_eq!(read(&file, &["--lines", &format!("{}:", last - 2)]).points, POINTS);
        }
    }
    refusal("1,2\n2,3\n3,4\n\n1,2,3\n2,3,4\n3,4,5\n4,5,6\n", &[], "1:3, 5:8");
    assert_eq!(read("t,v\n1,2.5\n2,4.5\nt,v\n4,-6\n", &["--lines", "1:5"]).points, POINTS);
}

#[test]
fn lines_inside_a_table_keep_its_names() {
    assert_eq!(
        read("t,v\n0,0\n1,2.5\n2,4.5\n4,-6\n9,9\n", &["--lines", "3:5", "-y", "v"]).points,
        POINTS
    );
    assert_eq!(refusal("1,2\n", &["--lines", "7:9"], "past the end").kind(), ErrorKind::Usage);
}

#[test]
fn a_long_preamble_is_passed_over() {
    let file = long("", 8000, |k| format!("Setting {k}: on\n")) + "t,v\n1,2.5\n2,4.5\n4,-6\n";
    assert_eq!(read(file, &[]).points, POINTS);
}

#[test]
fn encodings_never_block_the_numbers() {
    let latin1 = b"t,\xb0C\n1,2.5\n2,4.5\n4,-6\n";
    assert_eq!(read(latin1, &[]).points, POINTS);
    assert_eq!(read(latin1, &["--encoding", "latin1"]).labels[1], "°C");
    refusal(latin1, &["-y", "°C"], "--encoding");
    let utf16: Vec<u8> = "\u{feff}t\t°C\n1\t2.5\n2\t4.5\n4\t-6\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(read(&utf16, &["-y", "°c"]).points, POINTS);
    refusal(&utf16[2..], &[], "--encoding utf-16le");
}

#[test]
fn what_is_no_table_or_too_large_is_refused() {
    refusal("", &[], "empty");
    refusal("t,v\n", &[], "no rows of numbers");
    assert_eq!(refusal("1".repeat(2 * limits::LINE_BYTES), &[], "line 1").kind(), ErrorKind::Limit);
    assert_eq!(refusal("1,".repeat(limits::COLUMNS + 5), &[], "columns").kind(), ErrorKind::Limit);
}
