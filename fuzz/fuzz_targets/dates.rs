//! A date that reads with no order given reads the same in one of the orders.

#![no_main]

use truefit_table::{DateOrder, parse_range, parse_time};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let ordered = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd]
        .map(|order| parse_time(text, Some(order)).ok());
    if let Ok(nanos) = parse_time(text, None) {
        assert!(ordered.contains(&Some(nanos)));
    }
    if let Ok((Some(low), Some(high))) = parse_range(text, |end| parse_time(end, None)) {
        assert!(low <= high);
    }
});
