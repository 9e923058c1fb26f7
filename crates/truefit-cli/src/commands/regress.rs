//! `truefit regress`.

use std::io::Write;

use truefit::{Error, Regression};
use truefit_table::{Choice, Column, Request, Table};

use crate::arguments::{Format, Regress, USUAL_LEVEL};
use crate::failure::{Failure, Result};
use crate::input::{Columns, Selection, Source};
use crate::output::Stdout;
use crate::output::files::Files;
use crate::output::results::{self, CsvColumns, Entry, describe};
use crate::output::table::{Heading, TableWriter};

/// A column that explains y.
struct Predictor<'a> {
    column: &'a Column,
    values: &'a [f64],
    is_time: bool,
}

pub fn run(arguments: &Regress, out: &mut Stdout) -> Result<()> {
    let outputs = [("--residuals", arguments.residuals.as_deref())];
    let mut files = Files::plan(&[Some(&arguments.file)], &outputs)?;
    let table = Table::open(&arguments.file, &arguments.reading.options())?;
    let (selection, time) = select(arguments, &table)?;
    let mut source = Source::new(&table, &selection, &arguments.reading)?;
    if source.reader.numbers().is_empty() && time.is_none() {
        return Err(Failure::Data(
            "no column of numbers is left to be a predictor; name them with -x".into(),
        ));
    }
    let rows = source.collect()?;
    let numbers = source.reader.numbers().iter().zip(&rows.numbers);
    let mut predictors: Vec<_> =
        numbers.map(|(column, values)| Predictor { column, values, is_time: false }).collect();
    if let (Some(place), Some(column)) = (time, source.reader.x()) {
        predictors.insert(place, Predictor { column, values: &rows.x, is_time: true });
    }
    let values: Vec<_> = predictors.iter().map(|it| it.values).collect();
    let model = truefit::regress(&values, &rows.y, !arguments.no_intercept).map_err(|error| {
        source.account.note_skips();
        match error {
            Error::Collinear { column } => Failure::Data(format!(
                "{} is a linear combination of the other terms (they are collinear); leave it \
                 out of -x",
                predictors[column].column.mention()
            )),
            _ => source.explain(error, &rows.lines),
        }
    })?;
    if let Some(path) = &arguments.residuals {
        files
            .write_with(path, |file| write_residuals(file, &source, &predictors, &rows, &model))?;
    }
    files.commit()?;
    print(arguments, &source, &predictors, &model, out)
}

/// The columns to read, and the place among the predictors of one that holds dates.
fn select(arguments: &Regress, table: &Table) -> Result<(Selection<'static>, Option<usize>)> {
    let y = table.column(&arguments.y)?;
    let mut request = Request {
        x: Choice::Unused,
        y: Choice::Named(arguments.y.clone()),
        all_numbers: arguments.x.is_empty(),
        predictors: true,
        ..Request::default()
    };
    let mut time = None;
    if arguments.reading.date.is_some() {
        (request.x, time) = (Choice::Evident, Some(0));
    }
    let named =
        (!arguments.x.is_empty()).then(|| table.listed(&arguments.x.join(","))).transpose()?;
    for (place, column) in named.into_iter().flatten().enumerate() {
        let name = table.reference(column);
        let is_time = column.is_time() || time.is_none() && table.fits_date_format(column);
        if column.number() == y.number() {
            return Err(Failure::Usage(format!("-x and -y both name {}", y.mention())));
        } else if !is_time {
            request.numbers.push(name);
        } else if time.replace(place).is_none() {
            request.x = Choice::Named(name);
        } else {
            return Err(Failure::Usage("-x may name only one column of dates or times".into()));
        }
    }
    if arguments.reading.step.is_some() {
        return Err(Failure::Usage(
            "--step counts rows as x, and regress takes only columns".into(),
        ));
    }
    let selection = Selection { request, ..Selection::default() };
    Ok((selection, time))
}

fn write_residuals(
    file: &mut std::fs::File,
    source: &Source,
    predictors: &[Predictor],
    rows: &Columns,
    model: &Regression,
) -> Result<()> {
    let heading = |predictor: &Predictor| match predictor.is_time {
        true => Heading::x("", predictor.column.label(), source.variable),
        false => Heading::number("", predictor.column.label()),
    };
    let [_, y] = source.labels();
    let results = [Heading::named("fitted"), Heading::named("residual"), Heading::whole("line")];
    let headings = predictors.iter().map(heading).chain([Heading::number("", y)]).chain(results);
    let mut table = TableWriter::new(file, Format::Csv, headings.collect());
    let mut columns: Vec<_> = predictors.iter().map(|it| it.values).collect();
    let (fitted, residuals) = (model.fitted(&columns)?, model.residuals(&columns, &rows.y)?);
    let lines = rows.lines.iter().map(|&line| line as f64).collect();
    columns.extend([&rows.y, &fitted, &residuals, &lines].map(Vec::as_slice));
    table.push(&columns)?;
    table.finish()
}

fn print(
    arguments: &Regress,
    source: &Source,
    predictors: &[Predictor],
    model: &Regression,
    out: &mut Stdout,
) -> Result<()> {
    let level = arguments.level.unwrap_or(USUAL_LEVEL);
    let names: Vec<_> = predictors.iter().map(|it| it.column.name()).collect();
    let intercept = model.has_intercept().then(|| "intercept".to_owned());
    let terms: Vec<_> = intercept.into_iter().chain(names.clone()).collect();
    let mut entry = Entry::new(Some(model.quality()), &model.estimates(level)?);
    entry.degree = Some(1);
    let y = source.reader.y();
    let role = |predictor: &Predictor| match source.variable.meaning().filter(|_| predictor.is_time)
    {
        Some(meaning) => ("x", format!("{}, in {meaning}", describe(predictor.column))),
        None => ("x", describe(predictor.column)),
    };
    let roles: Vec<_> =
        (predictors.iter().map(role)).chain(y.map(|y| ("y", describe(y)))).collect();
    let text = match arguments.output.format {
        Format::Text => {
            results::write_preface(out, &arguments.file, source, &roles)?;
            let y = y.map(Column::name);
            let names: Vec<_> = y.iter().chain(&names).map(String::as_str).collect();
            model.summary_with(&names, level)?
        }
        Format::Csv => {
            results::note_preface(source, &roles);
            let has_intervals = arguments.level.is_some();
            let columns = CsvColumns { source, terms, has_intervals };
            columns.header() + &columns.row(&entry)
        }
        Format::Json => {
            source.account.note_skips();
            let axis = source.variable.axis;
            let json =
                |it: &Predictor| results::column_json(Some(it.column), axis.filter(|_| it.is_time));
            let mut fields = results::data_fields(source);
            fields[0].1["name"] = names.join(", ").into();
            fields.extend([
                ("level", level.into()),
                ("predictors", predictors.iter().map(json).collect()),
                ("terms", terms.into()),
            ]);
            return results::write_json(out, &fields, "fits", |out| {
                Ok(out.write_all(results::json(&entry).as_bytes())?)
            });
        }
    };
    Ok(out.write_all(text.as_bytes())?)
}
