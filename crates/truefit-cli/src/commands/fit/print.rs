//! The fits on standard output.

use std::io::Write;

use truefit::Fit;

use super::Fitted;
use crate::arguments::{self, Format, USUAL_LEVEL};
use crate::failure::Result;
use crate::input::Source;
use crate::input::groups::Group;
use crate::output::Stdout;
use crate::output::results::{self, CsvColumns, Entry, JSON_SEPARATOR};

pub fn print(
    arguments: &arguments::Fit,
    source: &Source,
    groups: &[&Group<Fitted>],
    out: &mut Stdout,
) -> Result<()> {
    let level = arguments.level.unwrap_or(USUAL_LEVEL);
    match arguments.output.format {
        Format::Text => {
            results::write_preface(
                out,
                &arguments.data.file,
                source,
                &settings(arguments, source),
            )?;
            results::write_groups(out, groups, "\n", |group, text| {
                results::group_text(source, group, text, |fits| summaries(fits, level))
            })
        }
        Format::Json => {
            source.account.note_skips();
            let mut fields = results::data_fields(source);
            results::set_field(&mut fields, "errors", arguments.errors.name());
            fields.push(("level", level.into()));
            results::write_json(out, &fields, "fits", |out| {
                results::write_groups(out, groups, JSON_SEPARATOR, |group, text| {
                    let entries = entries(arguments, group)?;
                    *text +=
                        &Vec::from_iter(entries.iter().map(results::json)).join(JSON_SEPARATOR);
                    Ok(())
                })
            })
        }
        Format::Csv => {
            results::note_preface(source, &results::roles(source));
            let fits = groups.iter().flat_map(|group| &group.outcome);
            let highest = fits.flat_map(|it| &it.fits).map(Fit::degree).max();
            let columns =
                CsvColumns::of_powers(source, highest.unwrap_or(0) + 1, arguments.level.is_some());
            out.write_all(columns.header().as_bytes())?;
            results::write_groups(out, groups, "", |group, text| {
                let entries = entries(arguments, group)?;
                text.extend(entries.iter().map(|entry| columns.row(entry)));
                Ok(())
            })
        }
    }
}

/// The columns used, and the options that a reader of the report could not tell from the result.
fn settings(arguments: &arguments::Fit, source: &Source) -> Vec<(&'static str, String)> {
    let model = &arguments.model;
    let mut settings = results::roles(source);
    settings.extend(arguments.data.x_range.clone().map(|range| ("x range", range)));
    settings.extend(model.through.iter().map(|point| ("through", point.clone())));
    settings.extend(model.ridge.map(|ridge| ("ridge", format!("{ridge:?}"))));
    settings
}

fn summaries(group: &Fitted, level: f64) -> Result<String> {
    let summary = |index: usize| {
        let outliers = group.outlier_lines.get(index).map(Vec::as_slice);
        group.copy(index).summary_with(level, outliers)
    };
    let summaries = (0..group.fits.len()).map(summary);
    let mut parts = summaries.collect::<truefit::Result<Vec<_>>>()?;
    if parts.len() > 1 {
        parts.push(format!("Side by side\n\n{}", Fit::side_by_side(&group.fits)));
    }
    Ok(parts.join("\n"))
}

/// An entry for each degree, whether or not the group could be fitted.
fn entries<'a>(arguments: &arguments::Fit, group: &'a Group<Fitted>) -> Result<Vec<Entry<'a>>> {
    let entry = |index: usize| {
        let mut entry = match &group.outcome {
            Ok(fits) => fitted(arguments, fits, index)?,
            Err(failure) => {
                let mut entry = Entry::new(None, &[]);
                (entry.degree, entry.n) = (arguments.degree.0.get(index).copied(), group.rows);
                entry.error = Some(failure.message());
                entry.warnings.push(format!("not fitted: {}", failure.message()));
                entry
            }
        };
        entry.group = arguments.model.by.as_ref().map(|_| &*group.key);
        Ok(entry)
    };
    (0..arguments.degree.0.len().max(1)).map(entry).collect()
}

fn fitted<'a>(arguments: &arguments::Fit, group: &'a Fitted, index: usize) -> Result<Entry<'a>> {
    let fit = group.copy(index);
    let estimates = fit.estimates(arguments.level.unwrap_or(USUAL_LEVEL))?;
    let mut entry = Entry::new(Some(fit.quality()), &estimates);
    entry.degree = Some(fit.degree());
    if arguments.output.format == Format::Json {
        entry.x_range = Some(fit.x_range());
        entry.degree_reason = fit.degree_choice().map(ToString::to_string);
        entry.outlier_lines = group.outlier_lines.get(index).map(Vec::as_slice);
        entry.warnings = fit.cautions().iter().map(ToString::to_string).collect();
        match (arguments.equation).map_or_else(|| Ok(fit.to_string()), |it| fit.equation(it)) {
            Ok(equation) => entry.equation = Some(equation),
            Err(error) => entry.warnings.push(error.to_string()),
        }
    }
    Ok(entry)
}
