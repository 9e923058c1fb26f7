//! Any bytes give an error, or finite rows in order that the report counts.

#![no_main]

use truefit_table::{Error, Options, Reader, Request, Scan, Table};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The last byte picks the options, so that a sample file is a good seed.
    let Some((&flags, file)) = bytes.split_last() else {
        return;
    };
    let options = Options {
        lines: (flags & 0x20 != 0).then(|| "3:9".parse().unwrap()),
        decimal: (flags & 0x40 != 0).then(|| "comma".parse().unwrap()),
        ..Options::default()
    };
    let request = Request {
        key: (flags & 0x80 != 0).then(|| "1".into()),
        all_numbers: flags & 0x10 != 0,
        ..Request::default()
    };
    let Ok(table) = Table::from_reader(file, &options) else {
        return;
    };
    let Ok(reader) = Reader::new(&table, &request) else {
        return;
    };
    let mut lines = Vec::<u64>::new();
    let report = reader.scan_in_order(Scan::default(), |batch| {
        assert_eq!(batch.y().len(), batch.lines().len());
        assert!(batch.y().iter().all(|y| y.is_finite()));
        lines.extend(batch.lines());
        Ok::<(), Error>(())
    });
    assert!(lines.is_sorted_by(|a, b| a < b));
    if let Ok(report) = report {
        assert_eq!(report.used, lines.len() as u64);
    }
});
