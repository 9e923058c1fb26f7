//! An axis of a panel, with as many tick labels as fit.

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

use crate::range::Range;
use crate::ticks::{Ticks, decimal_ticks};
use crate::{calendar, label};

#[derive(Clone, Debug)]
pub(crate) struct Ruler {
    pub range: Range,
    pub ticks: Ticks,
}

impl Ruler {
    /// An axis over `range` with as many ticks as are readable. `room` is the share of the axis
    /// that a label of so many columns needs.
    pub fn new(range: Range, dates: bool, room: impl Fn(i32) -> f64) -> Self {
        let mut ticks = Ticks::default();
        for most in (2..=10).rev() {
            let dated = if dates { calendar::ticks(range, most) } else { None };
            let mut fewer = dated.unwrap_or_else(|| decimal_ticks(range, most));
            fewer.at.retain(|(value, _)| range.contains(*value));
            // Two crowded ticks give a scale, which one tick does not.
            if fewer.at.len() >= 2 || ticks.at.is_empty() {
                ticks = fewer;
            }
            let apart = |pair: &[(f64, String)]| {
                let columns = (label::width(&pair[0].1) + label::width(&pair[1].1) + 1) / 2;
                range.fraction(pair[1].0) - range.fraction(pair[0].0) >= room(columns)
            };
            if ticks.at.len() >= 2 && ticks.at.windows(2).all(apart) {
                return Self { range, ticks };
            }
        }
        if ticks.at.len() > 2 {
            ticks.at.drain(1..ticks.at.len() - 1);
        }
        Self { range, ticks }
    }

    /// The width of the widest label, in columns.
    pub fn label_width(&self) -> i32 {
        self.ticks.at.iter().map(|(_, text)| label::width(text)).max().unwrap_or(0)
    }

    /// `name` and the ticks' note in at most `columns`.
    pub fn caption(&self, name: &str, columns: i32) -> String {
        let note = &self.ticks.note;
        let name = label::fitted(name, columns - label::width(note) - 1);
        label::fitted(&format!("{name} {note}"), columns)
    }
}

/// To Plotters, a coordinate on the axis is the index of a tick.
impl Ranged for Ruler {
    type FormatOption = DefaultFormatting;
    type ValueType = usize;

    fn map(&self, tick: &usize, (start, end): (i32, i32)) -> i32 {
        let fraction = self.ticks.at.get(*tick).map_or(1.0, |t| self.range.fraction(t.0));
        start + (fraction * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<usize> {
        self.range().collect()
    }

    fn range(&self) -> std::ops::Range<usize> {
        0..self.ticks.at.len()
    }
}
