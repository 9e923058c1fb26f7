//! Shares a page among title, legend and panels, and has Plotters draw the axes and text.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::marks::{self, Mark, Panel, Pixel};
use crate::ruler::Ruler;
use crate::{Figure, calendar, label, legend};

/// The share of a range left free at each end.
const PADDING: f64 = 0.04;

/// The measures of an output, in its own device units.
pub(crate) struct Page {
    pub width: i32,
    pub height: i32,
    pub margin: i32,
    /// The width of a digit; a Chinese character counts as two.
    pub column: i32,
    /// The height of a row of text.
    pub row: i32,
    /// Extra room between the parts of the figure.
    pub space: i32,
    pub tick: i32,
    pub rule: u32,
    /// The spacing of the strokes of a cloud.
    pub grain: i32,
    pub font: &'static str,
    pub font_size: f64,
    pub legend_rows: i32,
    /// Whether text can run up the y axis; if not, the axis is named above it.
    pub rotates: bool,
}

type Drawn<T, B> = Result<T, DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// Draws the axes and all text on `backend`, and returns the marks that remain to be drawn.
pub(crate) fn draw<B: DrawingBackend>(
    figure: &Figure,
    page: &Page,
    backend: B,
) -> Drawn<Vec<Mark>, B> {
    let sheet = Sheet { area: backend.into_drawing_area(), page };
    let inks = marks::inks(figure);
    let columns = (page.width - 2 * page.margin) / page.column;
    let mut top = page.margin;

    let title = label::fitted(&figure.title, if page.rotates { columns * 5 / 6 } else { columns });
    if !title.is_empty() {
        sheet.text(&title, sheet.font(1.2), HPos::Center, (page.width / 2, top + page.row / 2))?;
        top += page.row + page.space;
    }

    // The left margin depends on the y labels, they on the height, and that on the legend: so
    // the legend is given the width that the widest y labels would leave.
    let indent = if page.rotates { 12 } else { 0 };
    let entries = legend::entries(figure, &inks, columns - indent, page.legend_rows);
    let legend_top = top;
    top += entries.last().map_or(0, |entry| (entry.row + 1) * page.row + page.space);

    let mut x_range = figure.x_range();
    if figure.dates && x_range.low == x_range.high {
        x_range = x_range.grown(calendar::DAY);
    }
    let x_range = x_range.resolvable();
    let bottom = page.height - page.margin - 2 * page.row - 2 * page.space - page.rule_room();
    let heading = if page.rotates { 0 } else { page.row };
    let mut panels =
        vec![(figure.y_range(x_range), figure.y_label.as_str(), top + heading, bottom)];
    if let Some(residuals) = figure.residual_range() {
        // An odd number of rows puts zero in the middle of one.
        let rows = ((bottom - top) / page.row / 4).max(3) | 1;
        let divide = bottom - rows * page.row;
        panels[0].3 = divide - heading - page.rule_room() - 2 * page.space;
        let label = if figure.weighted { "weighted residual" } else { "residual" };
        panels.push((residuals, label, divide, bottom));
    }
    let y_axes: Vec<Ruler> = (panels.iter().enumerate())
        .map(|(index, &(range, _, top, bottom))| {
            let (padding, rows) = if index == 0 { (PADDING, 1.7) } else { (2.0 * PADDING, 1.1) };
            let room = rows * f64::from(page.row) / f64::from(bottom - top);
            Ruler::new(range.resolvable().padded(padding), false, |_| room)
        })
        .collect();

    let y_labels = y_axes.iter().map(Ruler::label_width).max().unwrap_or(0) * page.column;
    let y_name = if page.rotates { page.row + page.space } else { 0 };
    let left = page.margin + y_name + y_labels + 2 * page.tick;
    let right = page.width - page.margin - 2 * page.column;
    let x_axis = Ruler::new(x_range.padded(PADDING), figure.dates, |columns| {
        f64::from((columns + 2) * page.column) / f64::from(right - left)
    });
    // The last label is centred on its tick and must stay on the page.
    let overhang = x_axis.ticks.at.last().map_or(0, |(value, text)| {
        let beyond = (1.0 - x_axis.range.fraction(*value)) * f64::from(right - left);
        ((label::width(text) + 1) / 2 - 2) * page.column - beyond as i32
    });
    let right = right - overhang.max(0);

    let mut marks = Vec::new();
    for (index, (&(_, name, top, bottom), y_axis)) in panels.iter().zip(&y_axes).enumerate() {
        let panel = Panel {
            x: x_axis.range,
            y: y_axis.range,
            bottom_left: (left, bottom - 1),
            top_right: (right - 1, top),
            grain: page.grain,
        };
        sheet.axes(&panel, &x_axis, y_axis, index + 1 == panels.len())?;
        if page.rotates {
            // The name of the residuals may reach into the gaps beside their panel.
            let name = y_axis.caption(name, (bottom - top) / page.column + 4 * index as i32);
            let font = sheet.font(1.08).transform(FontTransform::Rotate270);
            sheet.text(
                &name,
                font,
                HPos::Center,
                (page.margin + page.row / 2, (top + bottom) / 2),
            )?;
        } else {
            let name = y_axis.caption(name, columns);
            sheet.text(&name, sheet.font(1.0), HPos::Left, (0, top - page.row / 2))?;
        }
        let contents = if index == 0 { Panel::data } else { Panel::residuals };
        marks.extend(contents(&panel, figure, &inks));
    }
    let name = x_axis.caption(&figure.x_label, (right - left) / page.column);
    let place = ((left + right) / 2, page.height - page.margin - page.row / 2);
    sheet.text(&name, sheet.font(1.08), HPos::Center, place)?;

    let legend_left = left.min(page.margin + indent * page.column);
    for entry in entries {
        let middle = legend_top + entry.row * page.row + page.row / 2;
        let (place, key) = entry.place((legend_left, middle), page.column);
        sheet.text(&entry.text, sheet.font(1.0), HPos::Left, place)?;
        marks.extend(key);
    }
    sheet.area.present()?;
    Ok(marks)
}

impl Page {
    /// The height that the x axis's line takes: a row of its own in a terminal.
    fn rule_room(&self) -> i32 {
        if self.rotates { 0 } else { self.row }
    }
}

struct Sheet<'a, B: DrawingBackend> {
    area: DrawingArea<B, Shift>,
    page: &'a Page,
}

impl<B: DrawingBackend> Sheet<'_, B> {
    fn font(&self, scale: f64) -> TextStyle<'static> {
        (self.page.font, self.page.font_size * scale).into_font().into()
    }

    fn text(&self, text: &str, font: TextStyle, align: HPos, place: Pixel) -> Drawn<(), B> {
        if text.is_empty() {
            return Ok(());
        }
        self.area.draw_text(text, &font.pos(Pos::new(align, VPos::Center)), place)
    }

    fn axes(&self, panel: &Panel, x: &Ruler, y: &Ruler, label_x: bool) -> Drawn<(), B> {
        let ((left, bottom), (right, top)) = (panel.bottom_left, panel.top_right);
        ChartBuilder::on(&self.area)
            .margin_top(top)
            .margin_right(self.page.width - right - 1)
            .y_label_area_size(left)
            .x_label_area_size(self.page.height - bottom - 1)
            .build_cartesian_2d(x.clone(), y.clone())?
            .configure_mesh()
            .disable_mesh()
            .axis_style(BLACK.stroke_width(self.page.rule))
            .set_all_tick_mark_size(self.page.tick)
            .label_style(self.font(1.0))
            .x_label_formatter(&|&k| {
                if label_x { x.ticks.at[k].1.clone() } else { String::new() }
            })
            .y_label_formatter(&|&k| y.ticks.at[k].1.clone())
            .draw()
    }
}
