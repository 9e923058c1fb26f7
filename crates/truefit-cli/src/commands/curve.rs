//! What `smooth` and `interpolate` share: points in, and a table and a plot of a curve out.

use truefit_plot::{Curve, Points, Series};
use truefit_table::Table;

use crate::arguments::{Data, Format, Plot, Reading};
use crate::failure::Result;
use crate::input::{Columns, Selection, Source};
use crate::output::files::Files;
use crate::output::picture::{self, Picture};
use crate::output::table::{Heading, TableWriter};
use crate::output::{Stdout, results};

/// A way to make a curve from points.
pub trait Method {
    type Curve;

    /// The curve's name in a legend.
    fn label(&self) -> String;

    fn compute(&self, source: &Source, points: &Columns) -> Result<Self::Curve>;

    /// The x and y of enough samples to draw the curve.
    fn samples(&self, curve: &Self::Curve, points: &Columns) -> Result<[Vec<f64>; 2]>;

    /// Writes the x and y that were asked for.
    fn tabulate(
        &self,
        curve: &Self::Curve,
        points: &Columns,
        table: &mut TableWriter,
    ) -> Result<()>;
}

pub struct Call<'a> {
    pub data: &'a Data,
    pub reading: &'a Reading,
    pub plot: &'a Plot,
    pub format: Format,
    /// The order of the derivative that the curve is.
    pub derivative: usize,
}

pub fn run(method: &impl Method, call: &Call, out: &mut Stdout) -> Result<()> {
    let Call { data, reading, plot, .. } = *call;
    let picture = Picture::plan(plot)?;
    let inputs = [Some(&*data.file), plot.overlay.as_deref()];
    let mut files = Files::plan(&inputs, &[("--plot", plot.file())])?;
    let table = Table::open(&data.file, &reading.options())?;
    let mut source = Source::new(&table, &Selection::points(data), reading)?;
    let points = source.collect()?;
    let is_guess = table.columns().len() > 2 && (data.x.is_none() || data.y.is_none());
    match is_guess || source.variable.axis.is_some() {
        true => results::note_preface(&source, &results::roles(&source)),
        false => source.account.note_skips(),
    }
    let curve = method.compute(&source, &points)?;

    let (variable, [x, y]) = (source.variable, source.labels());
    let y = variable.derivative_name(&x, &y, call.derivative);
    let mut for_terminal = None;
    if let Some(picture) = picture {
        let [x, values] = method.samples(&curve, &points)?;
        let series = Series {
            label: method.label(),
            // A derivative is not on the scale of the points.
            points: match call.derivative {
                0 => Points::new(&variable.places(&points.x), &points.y),
                _ => Points::default(),
            },
            curve: Curve::new(&variable.places(&x), &values),
            ..Series::default()
        };
        let mut figure = picture.figure(&source, reading, vec![series])?;
        figure.y_label.clone_from(&y);
        for_terminal = picture.draw(figure, &mut files)?;
    }
    files.commit()?;

    let headings = vec![Heading::x("x", x, variable), Heading::number("y", y)];
    let mut table = TableWriter::to_stdout(out, call.format, headings);
    method.tabulate(&curve, &points, &mut table)?;
    table.finish()?;
    picture::show(for_terminal, call.format == Format::Text, out)
}
