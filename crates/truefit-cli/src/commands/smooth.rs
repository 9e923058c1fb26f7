//! `truefit smooth`.

use truefit::{Loess, Smoother};

use super::curve::{self, Call, Method};
use crate::arguments::Smooth;
use crate::failure::Result;
use crate::input::{Columns, Source};
use crate::output::Stdout;
use crate::output::table::TableWriter;

pub fn run(arguments: &Smooth, out: &mut Stdout) -> Result<()> {
    let call = Call {
        data: &arguments.data,
        reading: &arguments.reading,
        plot: &arguments.plot,
        format: arguments.output.format,
        derivative: arguments.derivative.unwrap_or(0),
    };
    curve::run(arguments, &call, out)
}

impl Method for Smooth {
    /// The smoothed value of each row.
    type Curve = Vec<f64>;

    fn label(&self) -> String {
        match self.loess {
            Some(fraction) => format!("loess, fraction {fraction}"),
            None => format!("smoothed, window {}", self.window.unwrap_or_default()),
        }
    }

    fn compute(&self, source: &Source, points: &Columns) -> Result<Vec<f64>> {
        let smoothed = if let Some(fraction) = self.loess {
            let loess = Loess::fraction(fraction);
            let loess = self.degree.map_or(loess, |degree| loess.degree(degree));
            let loess = self.iterations.map_or(loess, |count| loess.iterations(count));
            loess.smooth(&points.x, &points.y)
        } else {
            let smoother = Smoother::window(self.window.unwrap_or_default()).x(&points.x);
            let smoother = self.degree.map_or(smoother, |degree| smoother.degree(degree));
            (smoother.derivative(self.derivative.unwrap_or(0))).smooth(&points.y)
        };
        smoothed.map_err(|error| source.explain(error, &points.lines))
    }

    fn samples(&self, smoothed: &Vec<f64>, points: &Columns) -> Result<[Vec<f64>; 2]> {
        Ok([points.x.clone(), smoothed.clone()])
    }

    fn tabulate(
        &self,
        smoothed: &Vec<f64>,
        points: &Columns,
        table: &mut TableWriter,
    ) -> Result<()> {
        table.push(&[&points.x, smoothed])
    }
}
