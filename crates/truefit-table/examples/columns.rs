//! Prints the columns that a file gives: `columns FILE [-x COL] [-y COL] [--lines A:B] ...`.
//!
//! With `--sum THREADS` it only adds y up, which times the reader.

use std::error::Error;

use truefit_table::{Choice, Column, Options, Reader, Request, Scan, Table, Values};

fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("name a file, or - for standard input")?;
    let (mut options, mut request, mut threads) = (Options::default(), Request::default(), None);
    while let (Some(name), Some(value)) = (arguments.next(), arguments.next()) {
        match name.as_str() {
            "-x" => request.x = Choice::Named(value),
            "-y" => request.y = Choice::Named(value),
            "--by" => request.key = Some(value),
            "--delimiter" => options.delimiter = Some(value.parse()?),
            "--decimal" => options.decimal = Some(value.parse()?),
            "--lines" => options.lines = Some(value.parse()?),
            "--missing" => options.missing = Some(value.parse()?),
            "--date-order" => options.date_order = Some(value.parse()?),
            "--encoding" => options.encoding = Some(value),
            "--sheet" => options.sheet = Some(value),
            "--sum" => threads = Some(value.parse()?),
            _ => return Err(format!("unknown option {name}").into()),
        }
    }
    let table = Table::open(path, &options)?;
    let reader = Reader::new(&table, &request)?;
    let label = |column: Option<&Column>| column.map_or("row".to_owned(), Column::label);
    eprintln!("{} against {}", label(reader.y()), label(reader.x()));
    let report = if let Some(threads) = threads {
        let scan = Scan { threads, progress: None };
        let (sums, report) =
            reader.scan(scan, || 0.0, |sum, batch| *sum += batch.y().iter().sum::<f64>())?;
        println!("{}", sums.iter().sum::<f64>());
        report
    } else {
        reader.scan_in_order(Scan::default(), |batch| {
            for (row, y) in batch.y().iter().enumerate() {
                match batch.x() {
                    Values::Numbers(x) => println!("{} {y}", x[row]),
                    Values::Times(x) => println!("{}ns {y}", x[row]),
                }
            }
            Ok::<(), truefit_table::Error>(())
        })?
    };
    eprintln!("{} used", report.used);
    report.skipped.iter().for_each(|skipped| eprintln!("{skipped}"));
    Ok(())
}

fn main() -> std::process::ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(1, |()| 0).into()
}
