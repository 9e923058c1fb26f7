//! The reader, through its public interface.

mod cells;
mod columns;
mod described;
mod evidence;
mod formats;
mod layout;
mod markers;
mod parity;
mod reference;
mod scans;
mod times;

use truefit_table::{Choice, Column, Error, Options, Reader, Report, Request, Scan, Table, Values};

/// All that a file gives. Times are in seconds.
#[derive(Debug, Default)]
struct Read {
    points: Vec<(f64, f64)>,
    lines: Vec<u64>,
    keys: Vec<String>,
    labels: [String; 2],
    report: Report,
}

fn parse_arguments(arguments: &[&str]) -> Result<(Options, Request), Error> {
    let (mut options, mut request) =
        (Options { threads: 3, ..Options::default() }, Request::default());
    let mut arguments = arguments.iter();
    while let Some(&option) = arguments.next() {
        if option == "--transpose" {
            options.transpose = true;
            continue;
        }
        let value = arguments.next().unwrap().to_string();
        match option {
            "-x" => request.x = Choice::Named(value),
            "-y" => request.y = Choice::Named(value),
            "--by" => request.key = Some(value),
            "--delimiter" => options.delimiter = Some(value.parse()?),
            "--decimal" => options.decimal = Some(value.parse()?),
            "--lines" => options.lines = Some(value.parse()?),
            "--missing" => options.missing.push(value),
            "--date" => options.date = Some(value),
            "--date-format" => options.date_format = Some(value),
            "--step" => options.step = value.parse().ok(),
            "--date-order" => options.date_order = Some(value.parse()?),
            "--encoding" => options.encoding = Some(value),
            "--sheet" => options.sheet = Some(value),
            other => panic!("unknown option {other}"),
        }
    }
    Ok((options, request))
}

/// Reads a file in order, and checks that a parallel scan agrees.
fn try_read(file: impl AsRef<[u8]>, arguments: &[&str]) -> Result<Read, Error> {
    let (options, request) = parse_arguments(arguments)?;
    let table = Table::from_reader(file.as_ref(), &options)?;
    let reader = Reader::new(&table, &request)?;
    let scan = Scan { threads: 3, progress: None };
    let labels =
        [reader.x(), reader.y()].map(|column| column.map(Column::label).unwrap_or_default());
    let mut read = Read { labels, ..Read::default() };
    let report = reader.scan_in_order(scan, |batch| {
        for (row, &y) in batch.y().iter().enumerate() {
            read.points.push(match batch.x() {
                Values::Numbers(x) => (x[row], y),
                Values::Times(x) => (x[row] as f64 / 1e9, y),
            });
            read.keys.extend(reader.key().map(|_| batch.key(row).into_owned()));
        }
        read.lines.extend(batch.lines());
        Ok::<(), Error>(())
    });
    let parallel = Reader::new(&table, &request)?
        .scan(scan, Vec::<u64>::new, |lines, batch| lines.extend(batch.lines()));
    assert_eq!(parallel.as_ref().map(|(_, report)| report), report.as_ref());
    let mut lines = parallel?.0.concat();
    lines.sort_unstable();
    assert_eq!(lines, read.lines);
    read.report = report?;
    assert_eq!(read.report.used, lines.len() as u64);
    Ok(read)
}

#[track_caller]
fn read(file: impl AsRef<[u8]>, arguments: &[&str]) -> Read {
    match try_read(&file, arguments) {
        Ok(read) => read,
        Err(error) => panic!("{error}, in {:.300}", String::from_utf8_lossy(file.as_ref())),
    }
}

/// The error for a file, which must mention `cause`.
#[track_caller]
fn refusal(file: impl AsRef<[u8]>, arguments: &[&str], cause: &str) -> Error {
    let error = try_read(file, arguments).map(|read| read.report).unwrap_err();
    let flag = |option: &str, value: &str| {
        format!(
            "{}{} {value}",
            if option.len() == 1 { "-" } else { "--" },
            option.replace('_', "-")
        )
    };
    assert!(error.worded(flag).contains(cause), "{error}");
    error
}

/// A header and `rows` rows, enough of which fill several chunks.
fn long(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(header.to_owned(), |file, k| file + &row(k))
}
