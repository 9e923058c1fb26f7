//! `truefit regress`.

use std::io::Write;

use truefit::{Error, Mention, Regression, RegressionPass, Regressor, Weighting};
use truefit_table::{Choice, Column, Request, Table};

use crate::arguments::{Format, Regress, USUAL_LEVEL};
use crate::failure::{Failure, Result};
use crate::input::{Rows, Selection, Source};
use crate::output::Stdout;
use crate::output::files::Files;
use crate::output::results::{self, CsvColumns, Entry, describe};
use crate::output::table::{Heading, TableWriter};

/// A column that explains y.
struct Predictor {
    column: Column,
    /// Its place among the further columns of numbers, or none if it holds dates and is read as x.
    place: Option<usize>,
}

impl Predictor {
    fn is_time(&self) -> bool {
        self.place.is_none()
    }

    fn values<'a>(&self, rows: &'a Rows) -> &'a [f64] {
        self.place.map_or(&rows.x, |place| &rows.numbers[place])
    }
}

/// Why a fit ended without a model.
enum Stop {
    /// The dates were counted from another origin than the earliest, which is now known.
    NewOrigin,
    Fit(Error),
    Reading(Failure),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Fit(error)
    }
}

pub fn run(arguments: &Regress, out: &mut Stdout) -> Result<()> {
    let outputs = [("--residuals", arguments.residuals.as_deref())];
    let mut files = Files::plan(&[Some(&arguments.file)], &outputs)?;
    let table = Table::open(&arguments.file, &arguments.reading.options())?;
    let (selection, time) = select(arguments, &table)?;
    let mut source = Source::new(&table, &selection, &arguments.reading)?;
    let numbers = source.reader.numbers().iter().enumerate();
    let mut predictors: Vec<_> = (numbers.skip(usize::from(source.weighting != Weighting::Equal)))
        .map(|(place, &column)| Predictor { column: column.clone(), place: Some(place) })
        .collect();
    if let (Some(index), Some(column)) = (time, source.reader.x()) {
        predictors.insert(index, Predictor { column: column.clone(), place: None });
    }
    if predictors.is_empty() {
        return Err(Failure::Data(
            "no column of numbers is left to be a predictor; name them with -x".into(),
        ));
    }
    let regressor =
        Regressor::default().intercept(!arguments.no_intercept).weighted(source.weighting, None);
    let model = loop {
        match regressor.fit_passes(predictors.len(), |pass| read(&mut source, &predictors, pass)) {
            Ok(model) => break model,
            Err(Stop::NewOrigin) => {}
            Err(Stop::Reading(failure)) => return Err(failure),
            Err(Stop::Fit(error)) => {
                source.account.note_skips();
                return Err(Failure::Data(error.worded(|mention| match mention {
                    Mention::Predictor(index) => Some(predictors[index].column.mention()),
                    _ => None,
                })));
            }
        }
    };
    if let Some(path) = &arguments.residuals {
        files.write_with(path, |file| write_residuals(file, &source, &predictors, &model))?;
    }
    files.commit()?;
    print(arguments, &source, &predictors, &model, out)
}

/// Gives every row of the table to `pass`.
fn read(
    source: &mut Source,
    predictors: &[Predictor],
    pass: &mut RegressionPass,
) -> Result<(), Stop> {
    let is_weighted = source.weighting != Weighting::Equal;
    let take = |(share, fault): &mut (RegressionPass, Option<(u64, Error)>), rows: &Rows| {
        let columns = predictors.iter().map(|predictor| predictor.values(rows));
        let weights = is_weighted.then(|| (&rows.numbers[0]).into());
        if let Err(error) = share.update(columns, &rows.y, weights) {
            let found = (rows.lines[error.row().unwrap_or(0)], error);
            *fault = fault.take().into_iter().chain([found]).min_by_key(|(line, _)| *line);
        }
    };
    let (shares, account) = source.scan(|| (pass.clone(), None), take).map_err(Stop::Reading)?;
    let (shares, faults): (Vec<_>, Vec<_>) = shares.into_iter().unzip();
    if let Some((line, error)) = faults.into_iter().flatten().min_by_key(|(line, _)| *line) {
        return Err(Stop::Reading(source.explain_by(error, |_| line)));
    }
    if !source.accept(account).map_err(Stop::Reading)? {
        return Err(Stop::NewOrigin);
    }
    Ok(shares.into_iter().try_for_each(|share| pass.merge(share))?)
}

/// The columns to read, and the place among the predictors of one that holds dates.
fn select(arguments: &Regress, table: &Table) -> Result<(Selection<'static>, Option<usize>)> {
    let y = table.column(&arguments.y)?;
    let mut request = Request {
        x: Choice::Unused,
        y: Choice::Named(arguments.y.clone()),
        all_numbers: arguments.x.is_empty(),
        numbers: arguments.sigma.iter().chain(&arguments.weights).cloned().collect(),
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
    let weighting = match (&arguments.sigma, &arguments.weights) {
        (Some(_), _) => Weighting::Sigma,
        (_, Some(_)) => Weighting::Relative,
        _ => Weighting::Equal,
    };
    Ok((Selection { request, weighting, ..Selection::default() }, time))
}

fn write_residuals(
    file: &mut std::fs::File,
    source: &Source,
    predictors: &[Predictor],
    model: &Regression,
) -> Result<()> {
    let heading = |predictor: &Predictor| match predictor.is_time() {
        true => Heading::x("", predictor.column.label(), source.variable),
        false => Heading::number("", predictor.column.label()),
    };
    let [_, y] = source.labels();
    let results = [Heading::named("fitted"), Heading::named("residual"), Heading::whole("line")];
    let is_weighted = source.weighting != Weighting::Equal;
    let results =
        results.into_iter().chain(is_weighted.then(|| Heading::named("weighted_residual")));
    let headings = predictors.iter().map(heading).chain([Heading::number("", y)]).chain(results);
    let mut table = TableWriter::new(file, Format::Csv, headings.collect());
    source.scan_in_order(false, |rows| {
        let mut columns: Vec<_> = predictors.iter().map(|it| it.values(rows)).collect();
        let fitted = model.fitted(&columns)?;
        let residuals = model.residuals(&columns, &rows.y)?;
        let lines: Vec<_> = rows.lines.iter().map(|&line| line as f64).collect();
        let weighted = is_weighted.then(|| {
            let pairs = residuals.iter().zip(&*rows.numbers[0]);
            Vec::from_iter(pairs.map(|(residual, &value)| residual * source.weighting.root(value)))
        });
        columns
            .extend([&*rows.y, &fitted, &residuals, &lines].into_iter().chain(weighted.as_deref()));
        table.push(&columns)
    })?;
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
    let role =
        |predictor: &Predictor| match source.variable.meaning().filter(|_| predictor.is_time()) {
            Some(meaning) => ("x", format!("{}, in {meaning}", describe(&predictor.column))),
            None => ("x", describe(&predictor.column)),
        };
    let others = results::roles(source).into_iter().filter(|&(role, _)| role != "x");
    let roles: Vec<_> = predictors.iter().map(role).chain(others).collect();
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
            let json = |it: &Predictor| {
                results::column_json(Some(&it.column), axis.filter(|_| it.is_time()))
            };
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
