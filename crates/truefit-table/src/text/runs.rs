//! Runs of lines that look alike and hold values, and the shape of a run's rows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::chunks::Line;
use super::shape::Shape;
use super::split::{Dialect, Record};
use crate::cell::Class;

/// A line that is not blank, with the classes of its cells. A comment has none.
pub(super) type Classed<'a> = (Line<'a>, Vec<Class>);

/// Lines with values, and the same number of words before the first, with no other text between.
#[derive(Debug, Clone, Default)]
pub(super) struct Run {
    /// Indices of lines.
    pub rows: Vec<usize>,
    pub labels: usize,
    /// Its rows, each counted by how unlike a `key: value` line it is.
    pub weight: f64,
}

pub(super) fn runs(lines: &[Classed], measures: bool) -> Vec<Run> {
    let (mut runs, mut open) = (Vec::<Run>::new(), None);
    let cells = |index: usize| lines.get(index).map(|(_, classes)| classes.len());
    for (index, (line, classes)) in lines.iter().enumerate() {
        let classes = || classes.iter().map(|class| class.settled(measures));
        let count = |wanted, cells| classes().take(cells).filter(|&it| it == wanted).count();
        let lead = classes().take_while(|&class| class != Class::Value).count();
        let [values, words] = [Class::Value, Class::Text].map(|class| count(class, usize::MAX));
        let labels = count(Class::Text, lead);
        if values == 0 {
            // Comments and rows of missing values leave a run open.
            open.take_if(|&mut labels| words > labels || words > 0 && words == lead);
            continue;
        }
        let changes_length =
            cells(index) != cells(index.max(1) - 1) && cells(index) == cells(index + 1);
        if open.replace(labels) != Some(labels) || line.after_blank && changes_length {
            runs.push(Run { labels, ..Run::default() });
        }
        let is_key = |cell: &&[u8]| cell.ends_with(b":") || cell.ends_with(b"=");
        let run = runs.last_mut().expect("a run is open");
        run.rows.push(index);
        // These weights are empirical.
        run.weight += match (values, words, labels) {
            _ if line.record.cells[..lead].iter().any(is_key) => 0.01,
            (1, 0, _) => 0.5,
            (1, ..) => 0.05,
            (_, _, 0) => 1.0,
            _ => 0.4,
        };
    }
    runs
}

impl Run {
    pub fn shape(&self, lines: &[Classed], dialect: Dialect, measures: bool) -> Shape {
        let (mut lengths, mut votes) = (BTreeMap::new(), Vec::<i64>::new());
        for (_, classes) in self.rows.iter().map(|&index| &lines[index]) {
            *lengths.entry(classes.len()).or_insert(0) += 1;
            votes.resize(votes.len().max(classes.len()), 0);
            for (vote, class) in votes.iter_mut().zip(classes.iter().map(|it| it.settled(measures)))
            {
                *vote += 2 * i64::from(class == Class::Value) - i64::from(class == Class::Text);
            }
        }
        let cells = lengths.iter().max_by_key(|(_, count)| **count).map_or(1, |(cells, _)| *cells);
        let rows = || self.rows.iter().map(|&index| &lines[index].0.record);
        let is_named = self.labels > 0
            || rows().zip(1..).all(|(row, number)| row.cells[0] == number.to_string().as_bytes())
            || rows().all(|row| row.text.starts_with(b"\""));
        Shape {
            dialect,
            anchor: votes.iter().position(|&vote| vote > 0).unwrap_or(0),
            holds_values: votes.iter().map(|&vote| vote > 0).collect(),
            cells,
            has_row_names: lengths.len() == 1
                && is_named
                && rows().any(|row| !row.cells[cells - 1].is_empty()),
            measures,
            is_rigid: false,
            heading: None,
            spans: spans(rows().filter(|row| dialect.is_spaces() && row.cells.len() == cells)),
        }
    }
}

/// The bytes of a line that each column keeps to, or nothing if columns overlap.
fn spans<'a>(rows: impl Iterator<Item = &'a Record<'a>>) -> Vec<Range<usize>> {
    let cover = |(a, b): (Range<usize>, Range<usize>)| a.start.min(b.start)..a.end.max(b.end);
    let spans = rows.map(|row| Vec::from_iter(row.cells.iter().map(|cell| row.span(cell))));
    let spans = spans.reduce(|all, row| all.into_iter().zip(row).map(cover).collect());
    spans.filter(|spans| spans.is_sorted_by(|a, b| a.end < b.start)).unwrap_or_default()
}
