//! Values of x or y, turned into rows of the result.

use truefit::{Fit, Observation, Polynomial};

use crate::arguments::Predict;
use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::input::Variable;
use crate::output::Stdout;
use crate::output::table::{Heading, TableWriter};

pub const CONFIDENCE: [&str; 2] = ["confidence_low", "confidence_high"];

pub fn range_in_words(fit: &Fit, variable: Variable) -> String {
    let [low, high] = fit.x_range().map(|end| variable.show(end));
    format!("the data's range of x, {low} to {high}")
}

/// The new reading that the options describe. `None` if they lack what its interval needs.
fn observation(arguments: &Predict, fit: &Fit) -> Result<Option<Observation<'static>>> {
    let new = Observation::default().replicates(arguments.replicates.unwrap_or(1) as usize);
    Ok(match (arguments.weight, arguments.sigma) {
        (Some(_), _) if fit.quality().chi_squared().is_some() => {
            let reason =
                "--weight is for a fit with --weights; this one had --sigma, so give --sigma";
            return Err(Failure::Usage(reason.into()));
        }
        (Some(weight), _) => Some(new.weight(weight)),
        (_, Some(sigma)) => Some(new.sigma(sigma)),
        _ => (fit.needs().is_none() || arguments.inverse).then_some(new),
    })
}

pub struct Predictor<'a> {
    arguments: &'a Predict,
    fit: &'a Fit,
    curve: Polynomial,
    variable: Variable,
    new: Option<Observation<'static>>,
    table: TableWriter<'a>,
    values: u64,
    /// How many values lay beyond the data or the curve, and the first of them.
    beyond: Option<(u64, f64)>,
    /// The same for the values of y that were read back outside the data.
    extrapolated: Option<(u64, f64)>,
}

impl<'a> Predictor<'a> {
    pub fn new(
        arguments: &'a Predict,
        fit: &'a Fit,
        variable: Variable,
        out: &'a mut Stdout,
    ) -> Result<Self> {
        let ([x, y], order) = (fit.names(), arguments.derivative.unwrap_or(0));
        let new = observation(arguments, fit)?;
        let mut headings = vec![
            Heading::x("x", x, variable),
            Heading::number("y", variable.derivative_name(x, y, order)),
        ];
        match (arguments.level, arguments.inverse) {
            (None, _) => {}
            (Some(_), true) => {
                headings.extend(["x_low", "x_high"].map(|key| Heading::x(key, key, variable)));
            }
            (Some(_), false) if arguments.derivative.is_some() => {
                headings.extend(["std_error"].into_iter().chain(CONFIDENCE).map(Heading::named));
            }
            (Some(_), false) => {
                let keys = CONFIDENCE.into_iter().chain(["prediction_low", "prediction_high"]);
                headings.extend(keys.map(Heading::named));
                if let (None, Some(option)) = (new, fit.needs()) {
                    console::note(format!(
                        "the prediction interval is left empty: the model does not know how far a new \
                         reading scatters, so give its --{option}"
                    ));
                }
            }
        }
        Ok(Self {
            arguments,
            fit,
            curve: match order {
                0 => fit.polynomial().clone(),
                _ => fit.polynomial().derivative(order)?,
            },
            variable,
            new,
            table: TableWriter::to_stdout(out, arguments.output.format, headings),
            values: 0,
            beyond: None,
            extrapolated: None,
        })
    }

    pub fn push(&mut self, values: &[f64]) -> Result<()> {
        self.values += values.len() as u64;
        match self.arguments.inverse {
            true => self.invert(values),
            false => self.evaluate(values),
        }
    }

    fn note_beyond(&mut self, value: f64) {
        self.beyond.get_or_insert((0, value)).0 += 1;
    }

    fn evaluate(&mut self, x: &[f64]) -> Result<()> {
        let [low, high] = self.fit.x_range();
        let outside = x.iter().filter(|x| !(low..=high).contains(x));
        outside.for_each(|&x| self.note_beyond(x));
        let y = self.curve.eval_many(x)?;
        if let Some(row) = y.iter().position(|y| !y.is_finite()) {
            return Err(Failure::Data(format!(
                "the value at x = {} is outside the range of a double",
                self.variable.show(x[row])
            )));
        }
        let Some(level) = self.arguments.level else {
            return self.table.push(&[x, &y]);
        };
        if let Some(order) = self.arguments.derivative {
            let slope = self.fit.derivative(x, order)?;
            let band = slope.interval(level)?;
            return self.table.push(&[x, &y, &slope.std_error, &band.low, &band.high]);
        }
        let curve = self.fit.confidence_interval(x, level)?;
        let [low, high] = match self.new {
            Some(new) => self.fit.prediction_interval(x, level, new).map(|it| [it.low, it.high])?,
            None => [(); 2].map(|()| vec![f64::NAN; x.len()]),
        };
        self.table.push(&[x, &y, &curve.low, &curve.high, &low, &high])
    }

    fn invert(&mut self, values: &[f64]) -> Result<()> {
        let mut columns: [Vec<f64>; 4] = Default::default();
        let (fit, extrapolate, new) =
            (self.fit, self.arguments.extrapolate, self.new.unwrap_or_default());
        let (pieces, [low, high]) = (fit.inverter(extrapolate)?, fit.x_range());
        let (mut solutions, mut found) = (Vec::new(), Vec::new());
        for &y in values {
            let solved = match self.arguments.level {
                Some(level) => {
                    fit.inverse_interval_with(y, level, new, extrapolate).map(|readings| {
                        found.extend(readings.iter().map(|it| [it.x, y, it.low, it.high]));
                    })
                }
                None => pieces.solve_into(y, &mut solutions).map(|()| {
                    found.extend(solutions.iter().map(|&x| [x, y, f64::NAN, f64::NAN]));
                }),
            };
            solved?;
            if found.iter().any(|[x, ..]| !(low..=high).contains(x)) {
                self.extrapolated.get_or_insert((0, y)).0 += 1;
            }
            if found.is_empty() {
                self.note_beyond(y);
                found.push([f64::NAN, y, f64::NAN, f64::NAN]);
            }
            for row in found.drain(..) {
                (columns.iter_mut().zip(row)).for_each(|(column, value)| column.push(value));
            }
        }
        let count = if self.arguments.level.is_some() { 4 } else { 2 };
        self.table.push(&columns.each_ref().map(Vec::as_slice)[..count])
    }

    pub fn finish(self) -> Result<()> {
        let Predict { inverse, extrapolate, .. } = *self.arguments;
        let range = range_in_words(self.fit, self.variable);
        let listed = |(count, first): (u64, f64)| {
            let (name, first) = match inverse {
                true => ("y", Variable::default().show(first)),
                false => ("x", self.variable.show(first)),
            };
            match count {
                1 => format!("{name} = {first}"),
                _ => format!("{name} = {first} and {}", counted(count - 1, "more value")),
            }
        };
        let warning = self.beyond.map(listed).map(|values| match (inverse, extrapolate) {
            (true, true) => format!("the curve turns back before it reaches {values}"),
            (true, false) => {
                format!("the curve does not reach {values} within {range}; --extrapolate looks beyond it")
            }
            (false, _) => format!("extrapolating to {values}, outside {range}"),
        });
        let outside = self
            .extrapolated
            .map(listed)
            .map(|values| format!("extrapolating for {values}, outside {range}"));
        let has_no_answer = self.beyond.is_some_and(|(count, _)| count == self.values);
        if self.arguments.inverse && has_no_answer {
            return Err(Failure::Data(warning.unwrap_or_default()));
        }
        let finished = self.table.finish();
        warning.into_iter().chain(outside).for_each(console::warn);
        finished
    }
}
