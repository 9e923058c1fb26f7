//! The data as shapes in device coordinates, clipped to their panel, for any output to draw.

use crate::figure::{CURVED_SERIES, STYLED_SERIES};
use crate::range::Range;
use crate::{Band, Curve, Figure, Points};

/// With more points than this in a panel, markers would hide each other and a cloud is drawn.
const MARKERS: u64 = 2500;

pub(crate) type Pixel = (i32, i32);

/// Whose a mark is, from which each output picks its colour and symbol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ink {
    /// The n-th series that needs a colour.
    Series(usize),
    /// The figure's only set of points.
    Data,
    /// The series that are too many to tell apart.
    Rest,
    Overlay,
    /// The zero line of the residuals.
    Zero,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// The lower and the upper edge, each from left to right.
    Band(Vec<Pixel>, Vec<Pixel>),
    /// Vertical strokes, each a top and a length, that cover many points.
    Cloud(Vec<(Pixel, i32)>),
    Lines(Vec<Vec<Pixel>>),
    /// Points, and the number of points in their panel.
    Markers(Vec<Pixel>, u64),
}

/// Marks are listed from back to front.
pub(crate) type Mark = (Ink, Shape);

/// The inks of one series.
#[derive(Clone, Copy)]
pub(crate) struct Inks {
    pub points: Ink,
    pub curve: Ink,
    pub residuals: Ink,
}

pub(crate) fn inks(figure: &Figure) -> Vec<Inks> {
    let lone_points = figure.series.iter().filter(|s| s.points.count() > 0).count() == 1;
    let lone_residuals = figure.series.iter().filter(|s| s.residuals.count() > 0).count() == 1;
    let lone_curve = figure.series.iter().filter(|s| !s.curve.is_empty()).count() <= 1;
    let mut used = 0;
    let inks = figure.series.iter().enumerate().map(|(index, series)| {
        let own = if index < STYLED_SERIES { Ink::Series(used) } else { Ink::Rest };
        let only_points = series.curve.is_empty() && series.band.low.is_empty();
        used += usize::from(!(lone_points && only_points));
        let grey_residuals = lone_points && (only_points || lone_residuals && lone_curve);
        Inks {
            points: if lone_points { Ink::Data } else { own },
            curve: own,
            residuals: if grey_residuals { Ink::Data } else { own },
        }
    });
    inks.collect()
}

/// A rectangle of the device, and the data's ranges that it shows.
pub(crate) struct Panel {
    pub x: Range,
    pub y: Range,
    pub bottom_left: Pixel,
    pub top_right: Pixel,
    /// The spacing of the strokes of a cloud.
    pub grain: i32,
}

impl Panel {
    pub fn data(&self, figure: &Figure, inks: &[Inks]) -> Vec<Mark> {
        let series = || figure.series.iter().zip(inks);
        let mut marks = self.points(series().map(|(s, ink)| (ink.points, &s.points)));
        // Bands show through a cloud only from above, and would dim markers.
        let clouds = marks.iter().take_while(|m| matches!(m.1, Shape::Cloud(_))).count();
        let bands = series().take(STYLED_SERIES).flat_map(|(s, ink)| self.band(ink.curve, &s.band));
        marks.splice(clouds..clouds, bands);
        let curves = series().take(CURVED_SERIES).map(|(s, ink)| (ink.curve, &s.curve));
        let mut lines: Vec<Mark> = curves
            .chain([(Ink::Overlay, &figure.overlay)])
            .filter(|(_, curve)| !curve.is_empty())
            .map(|(ink, curve)| (ink, Shape::Lines(self.lines(curve))))
            .collect();
        lines.sort_by_key(|(ink, _)| *ink != Ink::Rest);
        // A few points stand in front of the curves; many would bury them.
        let few = marks.iter().position(|m| matches!(m.1, Shape::Markers(_, ..=100)));
        let behind = few.unwrap_or(marks.len());
        marks.splice(behind..behind, lines);
        marks
    }

    pub fn residuals(&self, figure: &Figure, inks: &[Inks]) -> Vec<Mark> {
        let sets = figure.series.iter().zip(inks).map(|(s, ink)| (ink.residuals, &s.residuals));
        let mut marks = self.points(sets);
        let zero = vec![self.pixel((0.0, 0.5)), self.pixel((1.0, 0.5))];
        let clouds = marks.iter().take_while(|m| matches!(m.1, Shape::Cloud(_))).count();
        marks.insert(clouds, (Ink::Zero, Shape::Lines(vec![zero])));
        marks
    }

    fn fractions(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.x.fraction(x), self.y.fraction(y))
    }

    fn pixel(&self, (x, y): (f64, f64)) -> Pixel {
        let ((left, bottom), (right, top)) = (self.bottom_left, self.top_right);
        let along = |t: f64, length: i32| (t.clamp(0.0, 1.0) * f64::from(length) + 0.5) as i32;
        (left + along(x, right - left), bottom - along(y, bottom - top))
    }

    fn points<'a>(&self, sets: impl Iterator<Item = (Ink, &'a Points)>) -> Vec<Mark> {
        let mut layers: Vec<(Ink, Vec<&Points>)> = Vec::new();
        let mut count = 0;
        for (ink, points) in sets.filter(|(_, points)| points.count() > 0) {
            count += points.count();
            match layers.last_mut() {
                Some((last, layer)) if *last == ink => layer.push(points),
                _ => layers.push((ink, vec![points])),
            }
        }
        layers.sort_by_key(|(ink, _)| *ink != Ink::Rest);
        let mark = |(ink, layer): (Ink, Vec<&Points>)| {
            let points = layer.into_iter().flat_map(Points::thinned);
            let pixels = points.map(|point| self.pixel(self.fractions(point)));
            (
                ink,
                if count > MARKERS {
                    self.cloud(pixels)
                } else {
                    Shape::Markers(pixels.collect(), count)
                },
            )
        };
        layers.into_iter().map(mark).collect()
    }

    fn cloud(&self, pixels: impl Iterator<Item = Pixel>) -> Shape {
        let ((left, bottom), (right, top)) = (self.bottom_left, self.top_right);
        let cell = |distance: i32| ((distance + self.grain / 2) / self.grain) as usize;
        let rows = cell(bottom - top) + 1;
        let mut occupied = vec![false; (cell(right - left) + 1) * rows];
        pixels.for_each(|(x, y)| occupied[cell(x - left) * rows + cell(y - top)] = true);
        let mut strokes = Vec::new();
        for (column, cells) in (0..).zip(occupied.chunks(rows)) {
            let mut y = top;
            for run in cells.chunk_by(|a, b| a == b) {
                let length = run.len() as i32 * self.grain;
                if run[0] {
                    strokes.push(((left + column * self.grain, y), length - self.grain));
                }
                y += length;
            }
        }
        Shape::Cloud(strokes)
    }

    fn lines(&self, curve: &Curve) -> Vec<Vec<Pixel>> {
        let mut lines: Vec<Vec<Pixel>> = Vec::new();
        for run in curve.runs() {
            let mut open = false;
            // The first sample pairs with itself, so that a run of one sample shows as a dot.
            for (&from, &to) in run[..1].iter().chain(run).zip(run) {
                let to = self.fractions(to);
                let Some((entry, exit)) = clip(self.fractions(from), to) else {
                    open = false;
                    continue;
                };
                match lines.last_mut() {
                    Some(line) if open => line.push(self.pixel(exit)),
                    _ => lines.push(vec![self.pixel(entry), self.pixel(exit)]),
                }
                open = exit == to;
            }
        }
        lines.iter_mut().for_each(Vec::dedup);
        lines
    }

    fn band(&self, ink: Ink, band: &Band) -> Vec<Mark> {
        // An edge follows the panel's border from where it leaves to where it returns.
        let edge = |run: &[(f64, f64)]| {
            let mut pixels = vec![self.pixel(self.fractions(run[0]))];
            for pair in run.windows(2) {
                let (from, to) = (self.fractions(pair[0]), self.fractions(pair[1]));
                let crossings = clip(from, to).into_iter().flat_map(<[_; 2]>::from);
                pixels.extend(crossings.chain([to]).map(|place| self.pixel(place)));
            }
            pixels.dedup();
            pixels
        };
        let runs = band.low.runs().zip(band.high.runs());
        runs.map(|(low, high)| (ink, Shape::Band(edge(low), edge(high)))).collect()
    }
}

/// The part of a segment inside the unit square (Liang–Barsky). Plotters only clamps the ends,
/// which would run a wild curve along the border.
fn clip(from: (f64, f64), to: (f64, f64)) -> Option<((f64, f64), (f64, f64))> {
    let step = (to.0 - from.0, to.1 - from.1);
    let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
    for (start, step) in [(from.0, step.0), (from.1, step.1)] {
        if step != 0.0 {
            let (a, b) = (-start / step, (1.0 - start) / step);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        } else if !(0.0..=1.0).contains(&start) {
            return None;
        }
    }
    let at = |t: f64| {
        if t == 1.0 { to } else { (from.0 + t * step.0, from.1 + t * step.1) }
    };
    (enter <= leave).then(|| (at(enter), at(leave)))
}
