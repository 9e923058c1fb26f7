//! `--plot`: a figure's labels and overlay, and its way to a file or the terminal.

use std::io::{self, Write};
use std::path::Path;

use anstream::{AutoStream, ColorChoice};
use terminal_size::{Width, terminal_size};
use truefit_plot::{Curve, Figure, Series, Terminal};
use truefit_table::{Options, Request, Table};

use super::Stdout;
use super::files::{Files, has_extension};
use crate::arguments::{Plot, Reading};
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Selection, Source, column_called};

#[derive(Clone, Copy)]
enum Target<'a> {
    Svg(&'a Path),
    Png(&'a Path),
    Terminal,
}

/// A plot that was asked for.
pub struct Picture<'a> {
    arguments: &'a Plot,
    target: Target<'a>,
}

impl Plot {
    /// The file to be written, if the plot goes to one.
    pub fn file(&self) -> Option<&Path> {
        self.plot.as_deref().filter(|path| path.as_os_str() != "-")
    }
}

impl<'a> Picture<'a> {
    pub fn plan(arguments: &'a Plot) -> Result<Option<Self>> {
        let target = match arguments.file() {
            _ if arguments.plot.is_none() => return Ok(None),
            None => Target::Terminal,
            Some(path) if has_extension(path, "svg") => Target::Svg(path),
            Some(path) if has_extension(path, "png") => Target::Png(path),
            Some(path) => {
                return Err(Failure::Usage(format!(
                    "--plot '{}' must end in .svg or .png, or be - for the terminal",
                    path.display()
                )));
            }
        };
        Ok(Some(Self { arguments, target }))
    }

    /// The figure of `series`, which were computed from `source`.
    pub fn figure(
        &self,
        source: &Source,
        reading: &Reading,
        series: Vec<Series>,
    ) -> Result<Figure> {
        let [x_label, y_label] = source.labels();
        let mut figure = Figure {
            title: self.arguments.title.clone().unwrap_or_default(),
            x_label: match source.variable.meaning() {
                Some(meaning) => format!("{x_label} (x in {meaning})"),
                None => x_label,
            },
            y_label,
            dates: source.variable.is_date(),
            series,
            ..Figure::default()
        };
        if let Some(path) = &self.arguments.overlay {
            (figure.overlay, figure.overlay_label) =
                overlay(path, source, reading).map_err(|failure| failure.about("--overlay"))?;
        }
        Ok(figure)
    }

    /// Writes `figure` among `files`, or gives it back to be [shown](show) after the results.
    pub fn draw(&self, figure: Figure, files: &mut Files) -> Result<Option<Figure>> {
        match self.target {
            Target::Terminal => return Ok(Some(figure)),
            Target::Svg(path) => files.write(path, figure.svg().as_bytes())?,
            Target::Png(path) => {
                let png = figure.png().map_err(|error| Failure::Data(error.to_string()))?;
                if !png.missing_characters.is_empty() {
                    console::warn(format!(
                        "no installed font has the characters {}, so the PNG shows boxes; install \
                         one that does, or plot as SVG",
                        String::from_iter(png.missing_characters)
                    ));
                }
                files.write(path, &png.bytes)?;
            }
        }
        Ok(None)
    }
}

/// Draws `figure` below the results, or on standard error if they are not `for_reading`.
pub fn show(figure: Option<Figure>, for_reading: bool, out: &mut Stdout) -> Result<()> {
    let Some(figure) = figure else {
        return Ok(());
    };
    let has_residuals = figure.series.iter().any(|it| it.residuals.count() > 0);
    let colour = match for_reading {
        true => AutoStream::choice(&io::stdout()),
        false => AutoStream::choice(&io::stderr()),
    };
    let text = figure.terminal(Terminal {
        columns: terminal_size().map_or(80, |(Width(width), _)| usize::from(width).min(140)),
        rows: if has_residuals { 30 } else { 24 },
        colour: colour != ColorChoice::Never,
    });
    out.flush()?;
    Ok(match for_reading {
        true => write!(anstream::stdout(), "\n{text}"),
        false => write!(anstream::stderr(), "{text}"),
    }?)
}

/// The curve in the file at `path`, and its name. Its columns are named as the data's, or evident.
fn overlay(path: &Path, data: &Source, reading: &Reading) -> Result<(Curve, String)> {
    let options = Options { date_order: data.variable.date_order, ..Options::default() };
    let table = Table::open(path, &options)?;
    let [x, y] = [data.reader.x(), data.reader.y()].map(|column| {
        let column = column.filter(|column| column.has_name())?;
        column_called(&table, &column.name())
    });
    let selection = Selection {
        request: Request { x: x.into(), y: y.clone().into(), ..Request::default() },
        ..Selection::default()
    };
    let mut source = Source::along(data.variable.axis, &table, &selection, reading)?;
    let columns = source.collect()?;
    for skip in source.account.skips() {
        console::note(format!("--overlay: {skip}"));
    }
    let label = match source.reader.y().filter(|column| column.has_name() && y.is_none()) {
        Some(column) => column.label(),
        None => path.file_stem().unwrap_or_default().to_string_lossy().into(),
    };
    let curve = Curve::new(&data.variable.places(&columns.x), &columns.y);
    Ok((curve, label))
}

/// `count` even steps from `low` to `high`, of which this is number `index`, from 0.
pub fn step([low, high]: [f64; 2], index: u64, count: u64) -> f64 {
    let (index, last) = (index as f64, (count - 1) as f64);
    // Multiplying first gives round numbers where the steps are round, but may overflow.
    let exact = (low * (last - index) + high * index) / last;
    match index {
        0.0 => low,
        _ if index == last => high,
        _ if exact.is_finite() => exact.clamp(low, high),
        _ => low * (1.0 - index / last) + high * (index / last),
    }
}
