//! `truefit interpolate`.

use truefit::Interpolant;

use super::curve::{self, Call, Method};
use crate::arguments::Interpolate;
use crate::failure::{Failure, Result};
use crate::input::{Columns, Source};
use crate::output::Stdout;
use crate::output::picture::step;
use crate::output::table::TableWriter;

/// Even samples that, with the knots, draw any interpolant.
const CURVE_SAMPLES: u64 = 2000;
/// Points of `--points` that are evaluated at a time.
const BLOCK: u64 = 1 << 16;

pub fn run(arguments: &Interpolate, out: &mut Stdout) -> Result<()> {
    let call = Call {
        data: &arguments.data,
        reading: &arguments.reading,
        plot: &arguments.plot,
        format: arguments.output.format,
        derivative: arguments.derivative.unwrap_or(0),
    };
    curve::run(arguments, &call, out)
}

impl Method for Interpolate {
    /// The interpolant, and the x of `--at`.
    type Curve = (Interpolant, Vec<f64>);

    fn label(&self) -> String {
        format!("{} interpolation", self.method)
    }

    fn compute(&self, source: &Source, points: &Columns) -> Result<Self::Curve> {
        let variable = source.variable;
        let at: Result<Vec<_>> = self.at.iter().map(|text| variable.parse(text)).collect();
        let at = at.map_err(|failure| failure.about("--at"))?;
        let curve = truefit::interpolate(&points.x, &points.y, self.method)
            .map_err(|error| source.explain(error, &points.lines))?
            .derivative(self.derivative.unwrap_or(0))
            .extrapolate(self.extrapolate);
        let [low, high] = curve.domain();
        for &x in &at {
            let fault = if !self.extrapolate && !(low..=high).contains(&x) {
                let [low, high] = [low, high].map(|end| variable.show(end));
                format!(
                    "is outside the data, where {} runs from {low} to {high}; add --extrapolate \
                     to continue the curve",
                    source.x_mention()
                )
            } else if !curve.eval(x).is_finite() {
                "gives a value outside the range of a double".to_owned()
            } else {
                continue;
            };
            return Err(Failure::Data(format!("x = {} {fault}", variable.show(x))));
        }
        Ok((curve, at))
    }

    fn samples(&self, (curve, at): &Self::Curve, _: &Columns) -> Result<[Vec<f64>; 2]> {
        let widen = |[low, high]: [f64; 2], &x: &f64| [low.min(x), high.max(x)];
        let range = at.iter().fold(curve.domain(), widen);
        let even = (0..CURVE_SAMPLES).map(|index| step(range, index, CURVE_SAMPLES));
        let x: Vec<_> = even.chain(curve.knots().0.iter().copied()).collect();
        let y = curve.eval_many(&x)?;
        Ok([x, y])
    }

    fn tabulate(
        &self,
        (curve, at): &Self::Curve,
        _: &Columns,
        table: &mut TableWriter,
    ) -> Result<()> {
        let Some(count) = self.points else {
            return table.push(&[at, &curve.eval_many(at)?]);
        };
        let domain = curve.domain();
        for start in (0..count).step_by(BLOCK as usize) {
            let indices = start..count.min(start + BLOCK);
            let x: Vec<_> = indices.map(|index| step(domain, index, count)).collect();
            table.push(&[&x, &curve.eval_many(&x)?])?;
        }
        Ok(())
    }
}
