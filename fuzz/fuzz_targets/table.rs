//! Any bytes give an error, or finite rows in order that the report counts.

#![no_main]

use truefit_table::{Error, Options, Reader, Request, Scan, Table};

/// The fuzzer aborts on any panic, even one of a decoder that the reader turns into an error.
fn pass_over_decoders() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !truefit_table::is_decoding() {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: pass_over_decoders(), |bytes: &[u8]| {
    // The last byte picks the options, so that a sample file is a good seed.
    let Some((&flags, file)) = bytes.split_last() else {
        return;
    };
    let options = Options {
        lines: (flags & 0x20 != 0).then(|| "3:9".parse().unwrap()),
        decimal: (flags & 0x40 != 0).then(|| "comma".parse().unwrap()),
        transpose: flags & 0x0f == 1,
        date: matches!(flags & 0x0f, 2 | 3).then(|| "1,2,3".into()),
        date_format: matches!(flags & 0x0f, 3 | 4).then(|| "%Y %m %d".into()),
        step: (flags & 0x0f == 5).then_some(0.5),
        missing: Vec::from_iter((flags & 0x0f == 6).then(|| "1".into())),
        ..Options::default()
    };
    let request = Request {
        key: (flags & 0x80 != 0).then(|| "1".into()),
        all_numbers: flags & 0x10 != 0,
        predictors: true,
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
