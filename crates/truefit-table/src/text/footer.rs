//! Last lines that only look like rows, such as `Total, 55, 123`.
//!
//! A summary word that recurs names a group. Min and Max are also people, so on its own either is a
//! summary only if it repeats the least or greatest of a column.

use super::Text;
use super::chunks::{Chunks, Line, Place};
use super::shape::{Role, is_summary};
use crate::cell::number;
use crate::error::Result;

/// Up to this many last lines with a word for their first value are a footer. More are rows.
const FOOTER_LINES: usize = 5;

impl Text {
    /// Ends the table after its last true row. A spreadsheet may have saved any number of empty ones.
    pub(super) fn trim_footer(&mut self) -> Result<()> {
        let is_cut = self.lines.last.is_some();
        let end = if is_cut { self.chunks().end()?.offset } else { self.input.len };
        let (start, end) = (self.layout.start, end.min(self.layout.end));
        for size in (14..=26).step_by(2).map(|power| 1 << power) {
            let from = end.saturating_sub(size).max(start.offset);
            let last = self.last_row_end(from, end)?;
            if last.is_some() || from == start.offset {
                self.layout.end = last.unwrap_or(self.layout.end);
                break;
            }
        }
        Ok(())
    }

    /// Where the last true row between two offsets ends.
    fn last_row_end(&self, from: u64, end: u64) -> Result<Option<u64>> {
        let (shape, is_part) = (&self.layout.shape, from > self.layout.start.offset);
        let (mut rows_end, mut name_end, mut labelled, mut summaries) = (None, None, 0, 0);
        let (mut labels, mut ranges) = (Vec::new(), vec![(f64::MAX, f64::MIN); shape.cells]);
        let tail = Chunks::new(&self.input, None, Place { offset: from, line: 1 }, u64::MAX);
        tail.walk(shape, |Line { record, place, .. }, role| {
            let (past, label) = (place.offset + record.text.len() as u64, record.cells[0].to_vec());
            if is_part && place.offset == from || past > end {
                return past <= end;
            }
            let values = record.cells.iter().map(|it| number::parse_any(it).unwrap_or(f64::NAN));
            labelled =
                if role == Role::Row { 0 } else { labelled + usize::from(role == Role::Labelled) };
            if role == Role::Row && is_summary(&label) && !labels.contains(&label) {
                // Rows that are out of sight may reach further.
                let sums_up = |(value, &(low, high))| match &label.to_ascii_lowercase()[..] {
                    b"min" => value == low || is_part && value < low,
                    b"max" => value == high || is_part && value > high,
                    _ => true,
                };
                name_end = (summaries == 0 && !values.zip(&ranges).any(sums_up)).then_some(past);
                summaries += 1;
                labels.push(label);
            } else if role == Role::Row || role == Role::Labelled && labelled > FOOTER_LINES {
                (rows_end, name_end, summaries) = (Some(past), None, 0);
                for ((low, high), value) in
                    ranges.iter_mut().filter(|_| shape.anchor > 0).zip(values)
                {
                    (*low, *high) = (low.min(value), high.max(value));
                }
            }
            true
        })?;
        Ok(name_end.or(rows_end))
    }
}
