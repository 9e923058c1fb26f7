//! A finite number that the standard library reads has the same bits as an argument and in a file.

#![no_main]

use truefit_table::{Decimal, Options, Reader, Request, Scan, Table, parse_number};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(parse_number(text, None).map_or(true, f64::is_finite));
    let Some(expected) = text.parse::<f64>().ok().filter(|value| value.is_finite()) else {
        return;
    };
    // A comma that ends a cell is punctuation, not a decimal mark.
    let with_comma = text.trim_end_matches('.').replace('.', ",");
    assert_eq!(
        parse_number(&with_comma, Some(Decimal::Comma)).map(f64::to_bits),
        Ok(expected.to_bits())
    );

    let options = Options { missing: vec!["none".into()], ..Options::default() };
    let table = Table::from_reader(format!("x;y\n0.5;{text}\n").as_bytes(), &options).unwrap();
    let reader = Reader::new(&table, &Request::default()).unwrap();
    let (values, _) = reader
        .scan(Scan::default(), || None, |y, batch| *y = Some(batch.y()[0].to_bits()))
        .unwrap();
    assert!(values.contains(&Some(expected.to_bits())));
});
