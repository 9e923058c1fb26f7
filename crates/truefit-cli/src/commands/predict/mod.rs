//! `truefit predict`.

mod rows;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rows::{CONFIDENCE, Predictor, range_in_words};
use truefit::{Fit, MAX_STORED_BYTES, Warning};
use truefit_table::{Choice, Reader, Request, Table, parse_number, parse_range, parse_time};

use crate::arguments::{Predict, Reading};
use crate::console;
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
    if let Some(meaning) = variable.meaning() {
        console::note(format!("the model's x is in {meaning}"));
    }
    // The model's curve is evaluated here, and not its rounded coefficients.
    let applies = |warning: &Warning| !matches!(warning, Warning::CoefficientsLoseCurve { .. });
    fit.cautions()
        .into_iter()
        .filter(applies)
        .for_each(|it| console::warn(format!("the model: {it}")));
    if let Some(range) = &arguments.area {
        return area(arguments, range, &fit, variable, out);
    }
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
        let evident = Reader::new(table, &Request::default()).map_err(|mut error| {
            // --inverse takes no -x.
            error.remedies.iter_mut().for_each(|remedy| remedy.retain(|it| it.0 != "x"));
            error.remedies.retain(|remedy| !remedy.is_empty());
            error
        })?;
        request.y = evident.y().map(|y| table.reference(y)).into();
    }
    Ok(request)
}

/// Prints the one row of `--area`.
fn area(
    arguments: &Predict,
    range: &str,
    fit: &Fit,
    variable: Variable,
    out: &mut Stdout,
) -> Result<()> {
    let ends = parse_range(range, |end| {
        match variable.axis.zip(parse_time(end, variable.date_order).ok()) {
            Some((axis, instant)) => Ok(axis.x(instant)),
            None => parse_number(end, variable.decimal),
        }
    });
    let (start, end) = ends.map_err(|error| Failure::from(error).about("--area"))?;
    let [low, high] = fit.x_range();
    let (start, end) = (start.unwrap_or(low), end.unwrap_or(high));
    let area = fit.area(start, end)?;
    let mut headings = Vec::from(["x_low", "x_high"].map(|key| Heading::x(key, key, variable)));
    headings.extend([Heading::number("y", "area"), Heading::named("std_error")]);
    let mut row = vec![start, end, area.value, area.std_error];
    if let Some(level) = arguments.level {
        headings.extend(CONFIDENCE.map(Heading::named));
        row.extend(area.interval(level)?);
    }
    let mut table = TableWriter::to_stdout(out, arguments.output.format, headings);
    table.push(&Vec::from_iter(row.chunks(1)))?;
    if start.min(end) < low || start.max(end) > high {
        console::warn(format!("extrapolating the area outside {}", range_in_words(fit, variable)));
    }
    table.finish()
}
