//! Runs of lines that look alike and hold values: the candidates for a table.

use std::collections::BTreeMap;
use std::ops::Range;

use super::chunks::{Chunk, Place};
use super::shape::{Shape, comment};
use super::split::{Dialect, Record};
use crate::cell::{Class, classify};

/// The most lines of a sample that are looked at.
const MAX_LINES: usize = 100_000;

/// A line of the sample that is not blank.
#[derive(Debug)]
pub(super) struct Line<'a> {
    pub record: Record<'a>,
    pub place: Place,
    pub after_blank: bool,
    pub classes: Vec<Class>,
}

/// A comment has no classes, unless `reads_comments`.
pub(super) fn lines(sample: &Chunk, dialect: Dialect, reads_comments: bool) -> Vec<Line<'_>> {
    let (mut text, mut place, mut after_blank) = (sample.text(), sample.start, false);
    let mut lines = Vec::new();
    while !text.is_empty() && lines.len() < MAX_LINES {
        let mut record = Record::default();
        dialect.split(text, &mut record);
        text = &text[record.text.len()..];
        let next = place.past(&record);
        let is_blank = record.is_blank();
        if !is_blank {
            let classes = match comment(&record) {
                Some(_) if !reads_comments => Vec::new(),
                _ => record.cells.iter().map(|cell| classify(cell)).collect(),
            };
            lines.push(Line { record, place, after_blank, classes });
        }
        (place, after_blank) = (next, is_blank);
    }
    lines
}

fn is_value(class: Class, measures: bool) -> bool {
    class == Class::Value || measures && class == Class::Measure
}

/// Lines with values, and the same number of words before the first, with no other text between.
#[derive(Debug, Clone, Default)]
pub(super) struct Run {
    /// Indices of lines.
    pub rows: Vec<usize>,
    pub labels: usize,
    /// Its rows, each counted by how unlike a `key: value` line it is.
    pub weight: f64,
}

pub(super) fn runs(lines: &[Line], measures: bool) -> Vec<Run> {
    let (mut runs, mut is_open) = (Vec::<Run>::new(), false);
    for (index, line) in lines.iter().enumerate() {
        let values = line.classes.iter().filter(|&&class| is_value(class, measures)).count();
        let words = line.classes.iter().filter(|&&class| class != Class::Missing).count() - values;
        let lead = line.classes.iter().take_while(|&&class| !is_value(class, measures)).count();
        let labels = line.classes[..lead].iter().filter(|&&class| class != Class::Missing).count();
        if values == 0 {
            // Comments and rows of missing values leave a run open.
            is_open &= words == 0
                || runs.last().is_some_and(|run| words <= run.labels && line.classes.len() > words);
            continue;
        }
        let cells = |index: usize| lines.get(index).map(|line| line.classes.len());
        let changes_length = line.after_blank
            && index > 0
            && cells(index) != cells(index - 1)
            && cells(index) == cells(index + 1);
        if !is_open || changes_length || runs.last().is_none_or(|run| run.labels != labels) {
            runs.push(Run { labels, ..Run::default() });
            is_open = true;
        }
        let is_setting = line.record.cells[..lead]
            .iter()
            .any(|cell| cell.ends_with(b":") || cell.ends_with(b"="));
        // These weights are empirical.
        let weight = match (values, words, labels) {
            _ if is_setting => 0.01,
            (1, 0, _) => 0.5,
            (1, ..) => 0.05,
            (_, _, 0) => 1.0,
            _ => 0.4,
        };
        let run = runs.last_mut().expect("a run was just opened");
        run.rows.push(index);
        run.weight += weight;
    }
    runs
}

impl Run {
    pub fn shape(&self, lines: &[Line], dialect: Dialect, measures: bool) -> Shape {
        let rows = || self.rows.iter().map(|&index| &lines[index]);
        let (mut lengths, mut votes) = (BTreeMap::new(), Vec::<i64>::new());
        for line in rows() {
            *lengths.entry(line.classes.len()).or_insert(0) += 1;
            votes.resize(votes.len().max(line.classes.len()), 0);
            for (vote, &class) in votes.iter_mut().zip(&line.classes) {
                *vote +=
                    if is_value(class, measures) { 2 } else { -i64::from(class != Class::Missing) };
            }
        }
        let cells =
            lengths.iter().max_by_key(|(_, count)| **count).map_or(1, |(length, _)| *length);
        let holds_values: Vec<_> = votes.iter().map(|&vote| vote > 0).collect();
        let counts_rows =
            || rows().zip(1..).all(|(line, n)| line.record.cells[0] == n.to_string().as_bytes());
        let quotes_first = || rows().all(|line| line.record.text.starts_with(b"\""));
        let ends_filled =
            || rows().any(|line| line.record.cells.last().is_some_and(|cell| !cell.is_empty()));
        Shape {
            dialect,
            anchor: holds_values.iter().position(|&holds| holds).unwrap_or(0),
            holds_values,
            cells,
            has_row_names: lengths.len() == 1
                && (self.labels > 0 || counts_rows() || quotes_first())
                && ends_filled(),
            measures,
            is_rigid: false,
            headings: Vec::new(),
            spans: if dialect.is_spaces() {
                spans(rows().map(|line| &line.record), cells)
            } else {
                Vec::new()
            },
        }
    }
}

/// The bytes of a line that each column keeps to, or nothing if columns overlap.
fn spans<'a>(rows: impl Iterator<Item = &'a Record<'a>>, cells: usize) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for record in rows.filter(|record| record.cells.len() == cells) {
        for (column, cell) in record.cells.iter().enumerate() {
            let span = record.span(cell);
            match spans.get_mut(column) {
                Some(known) => *known = known.start.min(span.start)..known.end.max(span.end),
                None => spans.push(span),
            }
        }
    }
    if spans.windows(2).any(|pair| pair[0].end >= pair[1].start) {
        spans.clear();
    }
    spans
}
