//! SVG output.
//!
//! Plotters has whole-number coordinates, so the drawing is ten times the picture's size. It
//! writes the axes and text. The data is written here, as compact paths with dash patterns.

use plotters::prelude::SVGBackend;

use crate::Figure;
use crate::layout::{self, Page};
use crate::marks::{Ink, Mark, Pixel, Shape};

const UNITS_PER_PIXEL: i32 = 10;
const GRAIN: i32 = 15;

/// Okabe and Ito's colour-blind-safe palette, without its yellow, which is faint on white.
const COLOURS: [&str; 6] = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"];
/// One pattern for each pass through the colours. None looks like the overlay's.
const DASHES: [&str; 4] = ["none", "1 40", "140 45 1 45", "140 45 1 45 1 45"];
/// Markers other than the circle, as corners at unit size. Five shapes and six colours give 30 pairs.
const POLYGONS: [&[(f64, f64)]; 4] = [
    &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    &[(0.0, -1.35), (1.2, 0.8), (-1.2, 0.8)],
    &[(0.0, -1.25), (1.25, 0.0), (0.0, 1.25), (-1.25, 0.0)],
    &[(0.0, 1.35), (1.2, -0.8), (-1.2, -0.8)],
];

impl Figure {
    /// The figure as an SVG document, 720 by 480 pixels or, with residuals, 720 by 600.
    ///
    /// Text stays text, so it can be searched and edited, and the viewer supplies the fonts.
    pub fn svg(&self) -> String {
        let (width, height) = (720, if self.residual_range().is_some() { 600 } else { 480 });
        let page = Page {
            width: width * UNITS_PER_PIXEL,
            height: height * UNITS_PER_PIXEL,
            margin: 100,
            column: 80,
            row: 200,
            space: 80,
            tick: 45,
            rule: 10,
            grain: GRAIN,
            font: "Noto Sans, Helvetica, Arial, sans-serif",
            // Plotters divides sizes by 1.24.
            font_size: 140.0 * 1.24,
            legend_rows: 5,
            rotates: true,
        };
        let mut frame = String::new();
        let backend = SVGBackend::with_string(&mut frame, (page.width as u32, page.height as u32));
        let marks = layout::draw(self, &page, backend).expect("drawing into a string cannot fail");
        let (_root, frame) = frame.split_once('\n').unwrap_or_default();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {} {}\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#FFFFFF\"/>\n{}{frame}",
            page.width,
            page.height,
            marks.iter().map(element).collect::<String>(),
        )
    }
}

fn element((ink, shape): &Mark) -> String {
    let colour = match *ink {
        Ink::Series(n) => COLOURS[n % COLOURS.len()],
        Ink::Data => "#404040",
        Ink::Rest => "#A4A4A4",
        Ink::Overlay => "#000000",
        Ink::Zero => "#707070",
    };
    match shape {
        Shape::Band(low, high) => {
            let outline = path(low.iter().chain(high.iter().rev()).copied());
            format!("<path fill=\"{colour}\" opacity=\"0.2\" d=\"{outline}z\"/>\n")
        }
        Shape::Cloud(strokes) => {
            let mut pen = (0, 0);
            let mut moves = String::from("M0 0");
            for &((x, y), length) in strokes {
                // Some viewers draw no caps on a stroke of no length.
                let length = length.max(1);
                moves += &format!("m{} {}v{length}", x - pen.0, y - pen.1);
                pen = (x, y + length);
            }
            format!(
                "<path fill=\"none\" stroke=\"{colour}\" stroke-width=\"{}\" opacity=\"0.45\" \
                 d=\"{moves}\"/>\n",
                2 * GRAIN
            )
        }
        Shape::Lines(lines) => {
            let (width, dashes) = match *ink {
                Ink::Series(n) => (20, DASHES[n / COLOURS.len() % DASHES.len()]),
                Ink::Overlay => (15, "60 55"),
                _ => (9, "none"),
            };
            let moves: String = lines.iter().map(|line| path(line.iter().copied())).collect();
            format!(
                "<path fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\" \
                 stroke-dasharray=\"{dashes}\" d=\"{moves}\"/>\n"
            )
        }
        Shape::Markers(places, crowd) => {
            let (radius, opacity) = match crowd {
                ..=100 => (36.0, 1.0),
                101..=600 => (26.0, 0.65),
                _ => (18.0, 0.5),
            };
            let polygon = match *ink {
                Ink::Series(n) => (n % (POLYGONS.len() + 1)).checked_sub(1).map(|k| POLYGONS[k]),
                _ => None,
            };
            let marker = |&(x, y): &Pixel| match polygon {
                None => format!("<circle cx=\"{x}\" cy=\"{y}\" r=\"{radius}\"/>"),
                Some(corners) => {
                    let corner =
                        |c: &(f64, f64)| (x + (c.0 * radius) as i32, y + (c.1 * radius) as i32);
                    format!("<path d=\"{}z\"/>", path(corners.iter().map(corner)))
                }
            };
            let markers: String = places.iter().map(marker).collect();
            format!("<g fill=\"{colour}\" fill-opacity=\"{opacity}\">{markers}</g>\n")
        }
    }
}

/// Path data through `places`; a single place gives a dot.
fn path(mut places: impl Iterator<Item = Pixel>) -> String {
    let Some(mut pen) = places.next() else {
        return String::new();
    };
    let mut moves = format!("M{} {}l", pen.0, pen.1);
    for (x, y) in places {
        moves += &format!(" {} {}", x - pen.0, y - pen.1);
        pen = (x, y);
    }
    if moves.ends_with('l') {
        moves += " 1 0";
    }
    moves
}
