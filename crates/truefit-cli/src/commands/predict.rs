//! `truefit predict`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use truefit::{Fit, MAX_STORED_BYTES, Polynomial};
use truefit_table::{Choice, Reader, Request, Table, parse_number};

use crate::arguments::{Predict, Reading};
use crate::console::{self, counted};
use crate::failure::{Failure, Result};
use crate::input::{Selection, Source, Variable, column_called};
use crate::output::Stdout;
use crate::output::files::Files;
use crate::output::results::describe;
use crate::output::table::{Heading, TableWriter};

pub fn run(arguments: &Predict, out: &mut Stdout) -> Result<()> {
    let reading = &arguments.reading;
    Files::plan(&[Some(&arguments.model), arguments.input.as_deref()], &[])?;
    if arguments.input.is_none() {
        check_no_file_options(reading)?;
    }
    let fit = load(&arguments.model)?;
    let axis = fit.time_axis().copied();
    if reading.time_unit.is_some() && reading.time_unit != axis.map(|axis| axis.unit) {
        let meaning = axis.map_or("a plain number".into(), |axis| format!("in {axis}"));
        return Err(Failure::Usage(format!(
            "--time-unit cannot change a saved model, whose x is {meaning}; give it to truefit fit"
        )));
    }
    if reading.date_order.is_some() && (axis.is_none() || arguments.inverse) {
        console::warn("--date-order has no effect, since no dates are read");
    }
    let variable = Variable {
        axis,
        is_clock: false,
        date_order: reading.date_order,
        decimal: reading.decimal,
    };
    let Some(path) = &arguments.input else {
        let parse = |text: &String| match arguments.inverse {
            true => Ok(parse_number(text, reading.decimal)?),
            false => variable.parse(text),
        };
        let values: Vec<_> = arguments.values.iter().map(parse).collect::<Result<_>>()?;
        let mut predictor = Predictor::new(arguments, &fit, variable, out)?;
        predictor.push(&values)?;
        return predictor.finish();
    };
    let table = Table::open(path, &reading.options())?;
    let selection =
        Selection { request: request(arguments, &fit, &table)?, ..Selection::default() };
    let source = Source::along(axis, &table, &selection, reading)?;
    let (role, column) = match arguments.inverse {
        true => ("y", source.reader.y()),
        false => ("x", source.reader.x()),
    };
    if let (Some(column), 2..) = (column, table.columns().len()) {
        console::note(format!("{role}: {}", describe(column)));
    }
    let is_clock = source.variable.is_clock;
    let mut predictor = Predictor::new(arguments, &fit, Variable { is_clock, ..variable }, out)?;
    let account = source.scan_in_order(true, |rows| {
        predictor.push(if arguments.inverse { &rows.y } else { &rows.x })
    })?;
    account.note_skips();
    predictor.finish()
}

fn check_no_file_options(reading: &Reading) -> Result<()> {
    match reading.of_table() {
        Some(option) => {
            Err(Failure::Usage(format!("{option} says how to read a table, so it needs --input")))
        }
        None => Ok(()),
    }
}

fn load(path: &Path) -> Result<Fit> {
    let name = format!("'{}'", path.display());
    let unreadable = |error| Failure::Usage(format!("cannot read the model {name}: {error}"));
    let stream: Box<dyn Read> = match path.as_os_str() == "-" {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(unreadable)?),
    };
    let mut bytes = Vec::new();
    let mut stream = stream.take(MAX_STORED_BYTES as u64 + 1);
    stream.read_to_end(&mut bytes).map_err(unreadable)?;
    Fit::from_json(&bytes).map_err(|error| {
        Failure::Data(format!("{name}: {error} (truefit fit --save writes a model)"))
    })
}

/// The column to read: the one given, or the one named as in the model, or the evident one.
fn request(arguments: &Predict, fit: &Fit, table: &Table) -> Result<Request> {
    let [x, y] = fit.names();
    let mut request = Request { x: Choice::Unused, y: Choice::Unused, ..Request::default() };
    if !arguments.inverse {
        request.x = (arguments.x.clone()).or_else(|| column_called(table, x)).into();
    } else if let Some(name) = arguments.y.clone().or_else(|| column_called(table, y)) {
        request.y = Choice::Named(name);
    } else {
        // Of two columns, the evident y is the second.
        let evident = Reader::new(table, &Request::default())?.y();
        request.y = evident.map(|y| table.reference(y)).into();
    }
    Ok(request)
}

/// Turns values into rows of the result.
struct Predictor<'a> {
    arguments: &'a Predict,
    fit: &'a Fit,
    curve: Polynomial,
    variable: Variable,
    table: TableWriter<'a>,
    values: u64,
    /// How many values lay beyond the data or the curve, and the first of them.
    beyond: Option<(u64, f64)>,
}

impl<'a> Predictor<'a> {
    fn new(
        arguments: &'a Predict,
        fit: &'a Fit,
        variable: Variable,
        out: &'a mut Stdout,
    ) -> Result<Self> {
        let ([x, y], order) = (fit.names(), arguments.derivative.unwrap_or(0));
        let mut headings = vec![
            Heading::x("x", x, variable),
            Heading::number("y", variable.derivative_name(x, y, order)),
        ];
        match (arguments.level, arguments.inverse) {
            (None, _) => {}
            (Some(_), true) => {
                headings.extend(["x_low", "x_high"].map(|key| Heading::x(key, key, variable)));
            }
            (Some(_), false) => {
                let keys =
                    ["confidence_low", "confidence_high", "prediction_low", "prediction_high"];
                headings.extend(keys.map(Heading::named));
            }
        }
        if let Some(meaning) = variable.meaning() {
            console::note(format!("the model's x is in {meaning}"));
        }
        Ok(Self {
            arguments,
            fit,
            curve: match order {
                0 => fit.polynomial().clone(),
                _ => fit.polynomial().derivative(order)?,
            },
            variable,
            table: TableWriter::to_stdout(out, arguments.output.format, headings),
            values: 0,
            beyond: None,
        })
    }

    fn push(&mut self, values: &[f64]) -> Result<()> {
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
        let curve = self.fit.confidence_interval(x, level)?;
        let new = self.fit.prediction_interval(x, level, None)?;
        (self.table).push(&[x, &y, &curve.low, &curve.high, &new.low, &new.high])
    }

    fn invert(&mut self, values: &[f64]) -> Result<()> {
        let mut columns: [Vec<f64>; 4] = Default::default();
        let pieces = self.curve.monotone_pieces(self.fit.x_range())?;
        let (mut solutions, mut found) = (Vec::new(), Vec::new());
        for &y in values {
            let solved = match self.arguments.level {
                Some(level) => self.fit.inverse_interval(y, level).map(|readings| {
                    found.extend(readings.iter().map(|it| [it.x, y, it.low, it.high]));
                }),
                None => pieces.solve_into(y, &mut solutions).map(|()| {
                    found.extend(solutions.iter().map(|&x| [x, y, f64::NAN, f64::NAN]));
                }),
            };
            // A flat curve is the model's fault, and not the call's.
            solved.map_err(|error| Failure::Data(error.to_string()))?;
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

    fn finish(self) -> Result<()> {
        let [low, high] = self.fit.x_range().map(|end| self.variable.show(end));
        let range = format!("the data's range of x, {low} to {high}");
        let warning = self.beyond.map(|(count, first)| {
            let (name, first) = match self.arguments.inverse {
                true => ("y", Variable::default().show(first)),
                false => ("x", self.variable.show(first)),
            };
            let values = match count {
                1 => format!("{name} = {first}"),
                _ => format!("{name} = {first} and {}", counted(count - 1, "more value")),
            };
            match self.arguments.inverse {
                true => format!("the curve does not reach {values} within {range}"),
                false => format!("extrapolating to {values}, outside {range}"),
            }
        });
        let has_no_answer = self.beyond.is_some_and(|(count, _)| count == self.values);
        if self.arguments.inverse && has_no_answer {
            return Err(Failure::Data(warning.unwrap_or_default()));
        }
        let finished = self.table.finish();
        warning.into_iter().for_each(console::warn);
        finished
    }
}
