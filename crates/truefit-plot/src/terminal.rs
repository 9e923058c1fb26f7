//! Terminal output: a Plotters backend of character cells, each two dots wide and four high.
//!
//! Nothing depends on colour. Curves are Braille dots, tagged with letters when there are several;
//! each set of points has its own symbol; the overlay is dashed and bands are shaded.

use std::convert::Infallible;

use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
};
use unicode_width::UnicodeWidthChar;

use crate::layout::{self, Page};
use crate::marks::{Ink, Pixel, Shape};
use crate::{Figure, label};

/// The nearest of the 256 standard terminal colours to the palette of the SVG.
const COLOURS: [u8; 6] = [32, 166, 36, 175, 214, 74];
const GREY: u8 = 244;
const SYMBOLS: &str = "○×▲+■◆▼~□△◇▽*#@%&$=?◐◑◒◓";
/// Box-drawing characters by their arms: up 1, right 2, down 4, left 8.
const RULES: [char; 16] =
    [' ', '│', '─', '└', '│', '│', '┌', '├', '─', '┘', '─', '┴', '┐', '┤', '┬', '┼'];
/// The bit of each dot of a Braille character, by column and row.
const DOTS: [[u8; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];

/// The room and abilities of a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    /// The picture's width, taken as at least 40 and at most 500.
    pub columns: usize,
    /// The picture's height, taken as at least 12 (18 with residuals) and at most 200.
    pub rows: usize,
    /// Whether to use ANSI colours. Without them the text has no escape sequences.
    pub colour: bool,
}

impl Figure {
    /// The figure as lines of Unicode text, each ending in a newline.
    pub fn terminal(&self, terminal: Terminal) -> String {
        let fewest_rows = if self.residual_range().is_some() { 18 } else { 12 };
        let (columns, rows) =
            (terminal.columns.clamp(40, 500), terminal.rows.clamp(fewest_rows, 200));
        let page = Page {
            width: 2 * columns as i32,
            height: 4 * rows as i32,
            margin: 0,
            column: 2,
            row: 4,
            space: 0,
            tick: 1,
            rule: 1,
            grain: 1,
            font: "monospace",
            font_size: 4.0,
            legend_rows: (rows as i32 / 8).clamp(2, 6),
            rotates: false,
        };
        let mut screen = Screen { cells: vec![vec![Cell::default(); columns]; rows] };
        let marks = layout::draw(self, &page, &mut screen).expect("drawing into cells cannot fail");
        let curves = self.series.iter().filter(|s| !s.curve.is_empty()).count();
        let sets = self.series.iter().filter(|s| s.points.count() > 0).count();
        for (ink, shape) in &marks {
            screen.draw(*ink, shape);
        }
        // A group's curve is known by the points around it.
        if curves > 1 && sets <= 1 {
            for (ink, shape) in &marks {
                if let (Ink::Series(n), Shape::Lines(lines)) = (ink, shape) {
                    screen.tag(*n, lines);
                }
            }
        }
        screen.text(terminal.colour)
    }
}

#[derive(Clone, Default)]
enum Glyph {
    #[default]
    Blank,
    Shade,
    Dots(u8),
    Symbol(char),
    Rule(usize),
    /// A character with its combining marks; empty for the second half of a wide one.
    Text(String),
}

#[derive(Clone, Default)]
struct Cell {
    glyph: Glyph,
    colour: Option<u8>,
}

struct Screen {
    cells: Vec<Vec<Cell>>,
}

fn colour(ink: Ink) -> Option<u8> {
    match ink {
        Ink::Series(n) => Some(COLOURS[n % COLOURS.len()]),
        Ink::Rest | Ink::Zero => Some(GREY),
        Ink::Data | Ink::Overlay => None,
    }
}

/// Every dot along a line, once.
fn trace(line: &[Pixel]) -> impl Iterator<Item = Pixel> {
    let steps = line.windows(2).flat_map(|pair| {
        let ((x, y), (dx, dy)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
        let steps = dx.abs().max(dy.abs());
        let part =
            move |whole: i32, k: i32| (f64::from(whole * k) / f64::from(steps)).round() as i32;
        (1..=steps).map(move |k| (x + part(dx, k), y + part(dy, k)))
    });
    line.first().copied().into_iter().chain(steps)
}

impl Screen {
    fn cell(&mut self, (x, y): Pixel) -> Option<&mut Cell> {
        let row = self.cells.get_mut(usize::try_from(y).ok()? / 4)?;
        row.get_mut(usize::try_from(x).ok()? / 2)
    }

    fn put(&mut self, place: Pixel, glyph: Glyph, colour: Option<u8>) {
        let Some(cell) = self.cell(place) else { return };
        let glyph = match (&cell.glyph, glyph) {
            (Glyph::Dots(old), Glyph::Dots(new)) => Glyph::Dots(old | new),
            (Glyph::Rule(old), Glyph::Rule(new)) => Glyph::Rule(old | new),
            (_, glyph) => glyph,
        };
        *cell = Cell { glyph, colour };
    }

    fn draw(&mut self, ink: Ink, shape: &Shape) {
        let symbol = |crowded| match ink {
            Ink::Series(n) => SYMBOLS.chars().nth(n).unwrap_or('·'),
            Ink::Data if crowded => '•',
            Ink::Data => '●',
            _ => '·',
        };
        match shape {
            Shape::Band(low, high) => {
                let mut tops = trace(high).peekable();
                let mut top = 0;
                for (x, bottom) in trace(low) {
                    while let Some((_, y)) = tops.next_if(|place| place.0 <= x) {
                        top = y;
                    }
                    for y in (top..=bottom).filter(|y| y % 4 == 2) {
                        if self.cell((x, y)).is_some_and(|cell| matches!(cell.glyph, Glyph::Blank))
                        {
                            self.put((x, y), Glyph::Shade, colour(ink));
                        }
                    }
                }
            }
            Shape::Cloud(strokes) => {
                for &((x, top), length) in strokes {
                    for y in top..=top + length {
                        self.put((x, y), Glyph::Symbol(symbol(true)), colour(ink));
                    }
                }
            }
            Shape::Markers(places, crowd) => {
                for &place in places {
                    self.put(place, Glyph::Symbol(symbol(*crowd > 100)), colour(ink));
                }
            }
            Shape::Lines(lines) => {
                let dots = lines.iter().flat_map(|line| trace(line).enumerate());
                for (step, (x, y)) in dots {
                    let glyph = match ink {
                        Ink::Zero => Glyph::Symbol('┈'),
                        Ink::Overlay if step % 4 >= 2 => continue,
                        _ => Glyph::Dots(DOTS[x as usize % 2][y as usize % 4]),
                    };
                    self.put((x, y), glyph, colour(ink));
                }
            }
        }
    }

    /// Writes the n-th letter along a curve, at places staggered from those of other curves.
    fn tag(&mut self, n: usize, lines: &[Vec<Pixel>]) {
        const SPACING: usize = 36;
        let dots: Vec<Pixel> = lines.iter().flat_map(|line| trace(line)).collect();
        let first = if dots.len() < SPACING { dots.len() / 2 } else { (4 + 10 * n) % SPACING };
        let spacing = SPACING.max(dots.len() / 8);
        for stretch in dots[first..].chunks(spacing) {
            let free = |cell: &mut Cell| matches!(cell.glyph, Glyph::Dots(_));
            if let Some(&place) = stretch.iter().find(|&&place| self.cell(place).is_some_and(free))
            {
                self.put(place, Glyph::Symbol(char::from(b'a' + n as u8)), colour(Ink::Series(n)));
            }
        }
    }

    fn text(&self, coloured: bool) -> String {
        let mut text = String::new();
        for row in &self.cells {
            let end = row.iter().rposition(|cell| !matches!(cell.glyph, Glyph::Blank));
            for run in row[..end.map_or(0, |last| last + 1)].chunk_by(|a, b| a.colour == b.colour) {
                let colour = run[0].colour.filter(|_| coloured);
                text.extend(colour.map(|code| format!("\x1b[38;5;{code}m")));
                for cell in run {
                    match &cell.glyph {
                        Glyph::Blank => text.push(' '),
                        Glyph::Shade => text.push('░'),
                        Glyph::Dots(bits) => text.extend(char::from_u32(0x2800 + u32::from(*bits))),
                        Glyph::Symbol(symbol) => text.push(*symbol),
                        Glyph::Rule(arms) => text.push(RULES[*arms]),
                        Glyph::Text(letters) => text.push_str(letters),
                    }
                }
                text.extend(colour.map(|_| "\x1b[0m"));
            }
            text.push('\n');
        }
        text
    }
}

type Done = Result<(), DrawingErrorKind<Infallible>>;

/// Plotters draws only axes, ticks and text here.
impl DrawingBackend for &mut Screen {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        (2 * self.cells[0].len() as u32, 4 * self.cells.len() as u32)
    }

    fn ensure_prepared(&mut self) -> Done {
        Ok(())
    }

    fn present(&mut self) -> Done {
        Ok(())
    }

    fn draw_pixel(&mut self, place: Pixel, _: BackendColor) -> Done {
        self.put(place, Glyph::Symbol('·'), None);
        Ok(())
    }

    fn draw_line<S: BackendStyle>(&mut self, from: Pixel, to: Pixel, _: &S) -> Done {
        let (across, down) = ((from.0 - to.0).abs(), (from.1 - to.1).abs());
        // A line one dot long is a tick, which points left or down from its axis.
        let arms = match (across, down) {
            (1, 0) => 8,
            (0, 1) => 4,
            (_, 0) => 2 | 8,
            _ => 1 | 4,
        };
        trace(&[from, to]).for_each(|place| self.put(place, Glyph::Rule(arms), None));
        if arms == 2 | 8 {
            self.put((from.0.min(to.0) - 1, from.1), Glyph::Rule(1 | 2), None);
        }
        Ok(())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): Pixel) -> Done {
        let width = label::width(text);
        let start = match style.anchor().h_pos {
            HPos::Left => x / 2,
            HPos::Center => x / 2 - width / 2,
            HPos::Right => x / 2 - width,
        };
        let mut x = 2 * start.min(self.cells[0].len() as i32 - width).max(0);
        // Text that hangs from a point starts on the next whole row.
        let y = if matches!(style.anchor().v_pos, VPos::Top) { y + 3 } else { y };
        for character in text.chars() {
            let columns = character.width().unwrap_or(0) as i32;
            if columns > 0 {
                self.put((x, y), Glyph::Text(character.into()), None);
                (1..columns)
                    .for_each(|k| self.put((x + 2 * k, y), Glyph::Text(String::new()), None));
                x += 2 * columns;
            } else if let Some(Cell { glyph: Glyph::Text(base), .. }) = self.cell((x - 2, y)) {
                base.push(character);
            }
        }
        Ok(())
    }
}
