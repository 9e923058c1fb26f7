//! Where every row of a table went.

use serde_json::{Value, json};
use truefit_table::{Reason, Report, Skipped};

use crate::console::{self, counted};

const LINES_KEPT: usize = 10;

/// What the reader skipped, and what the command then left out.
#[derive(Default)]
pub struct Account {
    pub(super) report: Report,
    /// The rows outside `--x-range`.
    pub(super) outside: u64,
    weightless: u64,
    weightless_lines: Vec<u64>,
    /// The earliest and latest x of the rows used.
    pub(super) times: Option<(i128, i128)>,
}

impl Account {
    pub(super) fn skip_weightless(&mut self, line: u64) {
        self.weightless += 1;
        if self.weightless_lines.len() < LINES_KEPT {
            self.weightless_lines.push(line);
        }
    }

    pub(super) fn cover(&mut self, times: impl IntoIterator<Item = i128>) {
        for time in times {
            let (first, last) = self.times.get_or_insert((time, time));
            (*first, *last) = (time.min(*first), time.max(*last));
        }
    }

    /// Takes in what another thread left out.
    pub(super) fn merge(&mut self, other: Self) {
        self.outside += other.outside;
        self.weightless += other.weightless;
        self.weightless_lines.extend(other.weightless_lines);
        self.weightless_lines.sort_unstable();
        self.weightless_lines.truncate(LINES_KEPT);
        self.cover(other.times.into_iter().flat_map(<[i128; 2]>::from));
    }

    pub fn used(&self) -> u64 {
        self.report.used - self.outside - self.weightless
    }

    /// A line for each reason that rows were skipped, or used with a change.
    pub fn skips(&self) -> Vec<String> {
        let weightless = (self.weightless > 0).then(|| {
            let lines: Vec<_> = self.weightless_lines.iter().map(u64::to_string).collect();
            let (count, lines) = (self.weightless, lines.join(", "));
            match count {
                1 => format!("1 skipped, zero weight: line {lines}"),
                _ if count <= LINES_KEPT as u64 => {
                    format!("{count} skipped, zero weight: lines {lines}")
                }
                _ => format!("{count} skipped, zero weight: lines {lines}, …"),
            }
        });
        let worded = |tally: &Skipped| match tally.reason {
            Reason::Marker(_) => format!("{tally} (--missing none keeps them)"),
            _ => tally.to_string(),
        };
        let by_reader = self.report.skipped.iter().chain(&self.report.mended);
        by_reader.map(worded).chain(weightless).collect()
    }

    /// Reports the skipped rows on standard error.
    pub fn note_skips(&self) {
        self.skips().iter().for_each(console::note);
    }

    /// Such as `16 rows used, 4 outside --x-range`.
    pub fn headline(&self) -> String {
        let used = counted(self.used(), "row");
        match self.outside {
            0 => format!("{used} used"),
            outside => format!("{used} used, {outside} outside --x-range"),
        }
    }

    pub fn json(&self) -> Value {
        let entry = |reason: &str, count: u64, lines: &[u64]| json!({"reason": reason, "count": count, "lines": lines});
        let tally = |it: &Skipped| entry(&it.reason.to_string(), it.count, &it.lines);
        let by_reader = self.report.skipped.iter().map(tally);
        let weightless = (self.weightless > 0)
            .then(|| entry("zero weight", self.weightless, &self.weightless_lines));
        json!({
            "used": self.used(),
            "skipped": self.report.skipped_rows() + self.weightless,
            "outside_range": self.outside,
            "reasons": by_reader.chain(weightless).collect::<Vec<_>>(),
            "mended": self.report.mended.iter().map(tally).collect::<Vec<_>>(),
        })
    }
}
