//! The legend, which flows in rows above the plot and so never covers the data.

use crate::figure::{CURVED_SERIES, STYLED_SERIES};
use crate::marks::{Ink, Inks, Mark, Pixel, Shape};
use crate::{Figure, label};

/// Columns for a key and the space after it.
const KEY: i32 = 5;
const GAP: i32 = 2;
const LONGEST_LABEL: i32 = 40;

#[derive(Default)]
pub(crate) struct Entry {
    pub text: String,
    pub row: i32,
    column: i32,
    is_series: bool,
    marker: Option<Ink>,
    line: Option<Ink>,
    band: Option<Ink>,
}

impl Entry {
    fn key_width(&self) -> i32 {
        if self.marker.or(self.line).or(self.band).is_some() { KEY } else { 0 }
    }

    /// Where the text starts, and the key's marks, in a row whose middle starts at `start`.
    pub fn place(&self, start: Pixel, column_width: i32) -> (Pixel, Vec<Mark>) {
        let (left, y) = (start.0 + self.column * column_width, start.1);
        let right = left + (KEY - 1) * column_width - 1;
        let level = |y| vec![(left, y), (right, y)];
        let reach = column_width * 2 / 3;
        let marker = if self.line.is_some() { (left + right) / 2 } else { right - reach };
        let marks = [
            self.band.map(|ink| (ink, Shape::Band(level(y + reach), level(y - reach)))),
            self.line.map(|ink| (ink, Shape::Lines(vec![level(y)]))),
            self.marker.map(|ink| (ink, Shape::Markers(vec![(marker, y)], 1))),
        ];
        ((left + self.key_width() * column_width, y), marks.into_iter().flatten().collect())
    }
}

/// The entries that fit in `columns` by `rows`; the last one counts the series left out.
pub(crate) fn entries(figure: &Figure, inks: &[Inks], columns: i32, rows: i32) -> Vec<Entry> {
    let entry = |text: &str| Entry {
        text: label::fitted(text, LONGEST_LABEL.min(columns - KEY)),
        ..Entry::default()
    };
    let labelled = figure.series.iter().filter(|s| !s.label.is_empty()).count();
    let series = || figure.series.iter().zip(inks).take(STYLED_SERIES);
    let named = || series().filter(|(s, _)| !s.label.is_empty());
    let mut shown = named().count();
    loop {
        let mut entries = Vec::new();
        for (series, ink) in named().take(shown) {
            let line = (!series.curve.is_empty()).then_some(ink.curve);
            let points = (series.points.count() > 0).then_some(ink.points);
            let residuals = (series.residuals.count() > 0).then_some(ink.residuals);
            // Grey marks belong to no curve in particular.
            let mut own = [points, residuals].into_iter().flatten();
            let marker = own.find(|&ink| ink != Ink::Data || line.is_none());
            entries.push(Entry { is_series: true, marker, line, ..entry(&series.label) });
        }
        if shown < labelled {
            let curves_left_out =
                figure.series.iter().skip(CURVED_SERIES).any(|s| !s.curve.is_empty());
            let caveat = if curves_left_out { " (not all curves)" } else { "" };
            entries.push(entry(&format!("and {} more{caveat}", labelled - shown)));
        }
        let mut bands = series().filter(|(s, _)| !s.band.low.is_empty()).map(|(_, ink)| ink.curve);
        if let Some(first) = bands.next() {
            let band = Some(if bands.next().is_some() { Ink::Data } else { first });
            entries.push(Entry { band, ..entry(&figure.band_label) });
        }
        if !figure.overlay.is_empty() {
            entries.push(Entry { line: Some(Ink::Overlay), ..entry(&figure.overlay_label) });
        }
        entries.retain(|entry| !entry.text.is_empty());
        if flow(&mut entries, columns) <= rows || shown == 0 {
            entries.retain(|entry| entry.row < rows);
            return entries;
        }
        shown -= 1;
    }
}

/// Places the entries on one row if they fit, else in a table, and returns the number of rows.
fn flow(entries: &mut [Entry], columns: i32) -> i32 {
    let widths: Vec<i32> = entries.iter().map(|e| e.key_width() + label::width(&e.text)).collect();
    let one_row = widths.iter().map(|width| width + GAP).sum::<i32>() - GAP <= columns;
    let series = entries.iter().zip(&widths).filter(|(entry, _)| entry.is_series);
    let stop = if one_row { 1 } else { series.map(|(_, width)| width + GAP).max().unwrap_or(1) };
    let (mut row, mut column) = (0, 0);
    for (entry, width) in entries.iter_mut().zip(widths) {
        if column > 0 && column + width > columns {
            (row, column) = (row + 1, 0);
        }
        (entry.row, entry.column) = (row, column);
        column += (width + GAP + stop - 1) / stop * stop;
    }
    row + 1
}
