//! Choosing columns.

use truefit_table::{Choice, ErrorKind, Options, Reader, Request, Scan, Table, Values};

use crate::{read, refusal};

#[test]
fn the_evident_columns_are_taken() {
    for (header, arguments, labels) in [
        ("a,b,c", &[][..], ["a", "b"]),
        ("#,b,c", &[], ["b", "c"]),
        ("a,Y,X", &[], ["X", "Y"]),
        ("a,b,c", &["-x", "b"], ["b", "c"]),
        ("a,b,c", &["-x", "3"], ["c", "a"]),
        ("a,b,c", &["-y", "a"], ["b", "a"]),
        ("a,b,c", &["--by", "a"], ["b", "c"]),
        ("a,m,M", &["-y", "M"], ["a", "M"]),
        ("a,10,20", &["-y", "20"], ["a", "20"]),
    ] {
        assert_eq!(read(format!("{header}\n1,5,7\n2,6,9\n"), arguments).labels, labels, "{header}");
    }
    assert_eq!(read("v,t\n5,2025-03-01\n6,2025-03-02\n", &[]).labels, ["t", "v"]);
}

#[test]
fn a_wrong_choice_says_what_there_is() {
    let file = "a,b,b,note\n1,2,3,ok\n4,5,6,bad\n";
    let absent = refusal(file, &["-y", "z"], "no column 'z'");
    assert_eq!(absent.kind(), ErrorKind::Usage);
    assert_eq!(absent.columns[3], (Some("'note'".into()), "'ok'".into()));
    assert_eq!(refusal(file, &["-y", "0"], "no column").kind(), ErrorKind::Usage);
    assert_eq!(refusal(file, &["-y", "b"], "columns 2, 3").kind(), ErrorKind::Usage);
    assert_eq!(refusal(file, &["-y", "note"], "'ok'").kind(), ErrorKind::Data);
    refusal("t,v\n2025-W01,1\n2025-W03,2\n", &[], "2025-W01");
}

#[test]
fn the_row_number_never_stands_in_for_an_x_that_cannot_be_read() {
    let counted = [(1.0, 5.0), (2.0, 7.0), (3.0, 8.0)];
    assert_eq!(read("name,v\nann,5\nbob,7\ncy,8\n", &[]).points, counted);
    assert_eq!(read("sample,v\nS9,5\nS10,7\nS11,8\n", &[]).points, counted);
    assert_eq!(read("month,v\nDec,5\nJan,7\nFeb,8\n", &[]).points, counted);
    refusal("month,v\nJan,5\nFeb,7\nApr,8\n", &[], "-x 0");
    refusal("season,v\n2009-10,5\n2010-11,7\n2011-12,8\n", &[], "-x 0");
    let days = "when,v\nDay 1,5\nDay 3,7\nDay 7,8\n";
    refusal(days, &[], "-x 0");
    assert_eq!(read(days, &["-x", "0"]).points, counted);
    assert_eq!(read("t,v\n10,5\n30,7\n70,8\n", &["-x", "0", "-y", "v"]).points, counted);
}

#[test]
fn months_and_quarters_are_dates_unless_they_could_be_days() {
    let times = |cells: [&str; 3]| {
        read(format!("t,v\n{},5\n{},7\n{},8\n", cells[0], cells[1], cells[2]), &[]).points
    };
    assert_eq!(times(["Nov-20", "Dec-20", "Jan-21"]), times(["2020-11", "2020-12", "2021-01"]));
    assert_eq!(times(["Jan-98", "Jan-99", "Jan-00"]), times(["1998-01", "1999-01", "2000-01"]));
    assert_eq!(times(["Q3 2020", "Q4-2020", "2021 Q1"]), times(["2020-07", "2020-10", "2021-01"]));
    refusal("t,v\nJan-20,5\nJan-21,7\nJan-22,8\n", &[], "a day or a year");
    refusal(format!("t,v\n{}Jan-21,7\n", "Jan-20,5\n".repeat(9)), &[], "a day or a year");
    refusal("t,v,w\nJan 20,5,1\nJan 27,7,2\nFeb 03,8,3\n", &["-x", "t"], "a day or a year");
}

#[test]
fn excels_serial_numbers_are_dates_under_a_name_that_says_so() {
    let written = read("Date;v\n2025-03-01 00:00;5\n2025-03-02 18:00;7\n", &[]).points;
    assert_eq!(read("Date;v\n45717;5\n45718,75;7\n", &[]).points, written);
    assert_eq!(read("updates,v\n45717,5\n45718,7\n", &[]).points[0].0, 45717.0);
    assert_eq!(read("date (MJD),v\n60735,5\n60736,7\n", &[]).points[0].0, 60735.0);
}

#[test]
fn lines_that_a_spreadsheet_has_quoted_whole_are_no_decimal_commas() {
    let file = "\"x,y\"\n\"1,25\"\n\"2,45\"\n";
    refusal(file, &[], "one quoted cell");
    assert_eq!(read(file, &["--decimal", "comma"]).points, [(1.0, 1.25), (2.0, 2.45)]);
}

#[test]
fn r_leaves_its_row_names_out_of_the_header() {
    let read = read("\"a\" \"b\"\n\"1\" 5 2\n\"2\" 6 4\n\"3\" 9 7\n", &[]);
    assert_eq!(read.labels, ["a", "b"]);
    assert_eq!(read.points, [(5.0, 2.0), (6.0, 4.0), (9.0, 7.0)]);
}

#[test]
fn keys_are_text_and_names_are_printable() {
    let read = read("g,x,\u{1b}[0my\n01,1,2\n\"a \"\"b\"\"\",2,3\n,3,4\nNA,4,5\n", &["--by", "g"]);
    assert_eq!(read.keys, ["01", "a \"b\"", "NA"]);
    assert_eq!(read.labels[1], "[0my");
}

#[test]
fn x_alone_and_many_numbers_can_be_read() {
    let table = Table::from_reader(&b",p,y,q,note\n0,1,2,3,a\n1,4,5,,b\n"[..], &Options::default())
        .unwrap();
    let request = Request { y: Choice::Unused, ..Request::default() };
    let check = |rows: &mut usize, batch: &truefit_table::Batch| {
        assert_eq!((batch.x(), batch.y()), (Values::Numbers(&[1.0, 4.0]), &[][..]));
        *rows += batch.lines().len();
    };
    assert_eq!(
        Reader::new(&table, &request).unwrap().scan(Scan::default(), || 0, check).unwrap().0,
        [2]
    );

    let request = Request { x: Choice::Unused, all_numbers: true, ..Request::default() };
    let gather = |all: &mut Vec<f64>, batch: &truefit_table::Batch| {
        *all = [batch.y(), batch.numbers(0), batch.numbers(1)].concat()
    };
    assert_eq!(
        Reader::new(&table, &request).unwrap().scan(Scan::default(), Vec::new, gather).unwrap().0,
        [[2.0, 1.0, 3.0]]
    );
}
