//! `truefit fit`.

mod print;
mod residuals;

use std::io::Write;

use truefit::{Fit, Fitter, Specification};
use truefit_table::Table;

use crate::arguments::{self, Format, USUAL_LEVEL};
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::Source;
use crate::input::groups::{self, Group, Held, Read, Stop};
use crate::output::files::Files;
use crate::output::picture::{self, Picture};
use crate::output::{Stdout, results};

/// The fits of one group, one for each degree.
struct Fits {
    fits: Vec<Fit>,
    /// For each fit that is robust, the lines of its outliers.
    outlier_lines: Vec<Vec<u64>>,
}

impl Fits {
    /// A fit to report on. It keeps what is derived from it, which would add up over many groups.
    fn copy(&self, index: usize) -> Fit {
        self.fits[index].clone()
    }

    fn warnings(&self, with_outliers: bool) -> Vec<String> {
        let mut all = Vec::new();
        for fit in &self.fits {
            let outliers = fit.robustness().map_or(0, |it| it.outliers.len() as u64);
            let outliers = (with_outliers && outliers > 0).then(|| {
                let rows = console::counted(outliers, "row");
                format!("--robust gave no weight to {rows}; --format json lists the lines")
            });
            let warnings = fit.cautions().into_iter().map(|warning| warning.to_string());
            all.extend(warnings.chain(outliers).map(|warning| match self.fits.len() {
                1 => warning,
                _ => format!("degree {}: {warning}", fit.degree()),
            }));
        }
        all
    }
}

pub fn run(arguments: &arguments::Fit, out: &mut Stdout) -> Result<()> {
    let arguments::Fit { data, plot, reading, .. } = arguments;
    check(arguments)?;
    let picture = Picture::plan(plot)?;
    let mut files = Files::plan(
        &[Some(&data.file), plot.overlay.as_deref()],
        &[
            ("--save", arguments.save.as_deref()),
            ("--residuals", arguments.residuals.as_deref()),
            ("--plot", plot.file()),
        ],
    )?;
    let table = Table::open(&data.file, &reading.options())?;
    let mut source = Source::new(&table, &arguments.model.selection(data, &table), reading)?;
    let groups = solve(arguments, &mut source)?;
    results::check_any(&source, &groups)?;

    let only = groups[0].outcome.as_ref().ok().map(|only| &only.fits[0]);
    let formula = match (arguments.equation, only) {
        (Some(language), Some(fit)) if is_formula_alone(arguments) => {
            Some((fit, fit.equation(language)?))
        }
        _ => None,
    };
    if let (Some(path), Some(fit)) = (&arguments.save, only) {
        files.write(path, (fit.to_json() + "\n").as_bytes())?;
    }
    let level = arguments.level.unwrap_or(USUAL_LEVEL);
    let mut series =
        picture.is_some().then(|| residuals::curves(&source, &groups, level)).transpose()?;
    let degrees = &arguments.degree.0;
    match &arguments.residuals {
        Some(path) => files.write_with(path, |file| {
            residuals::trace(&source, &groups, degrees, Some(file), series.as_mut())
        })?,
        None if series.is_some() => {
            residuals::trace(&source, &groups, degrees, None, series.as_mut())?
        }
        None => {}
    }
    let mut for_terminal = None;
    if let (Some(picture), Some(series)) = (picture, series) {
        let mut figure = picture.figure(&source, reading, series)?;
        figure.weighted = source.is_weighted();
        figure.band_label = format!("{}% confidence", (level * 1e12).round() / 1e10);
        for_terminal = picture.draw(figure, &mut files)?;
    }
    files.commit()?;

    // Warnings are given even if the reader of the results has left.
    let printed = match &formula {
        Some((fit, formula)) => {
            results::note_preface(&source, &results::roles(&source));
            if let Some(choice) = fit.degree_choice() {
                console::note(format!("degree {}: {choice}", fit.degree()));
            }
            writeln!(out, "{}", formula.trim_end()).map_err(Failure::from)
        }
        None => print::print(arguments, &source, &groups, out),
    };
    let for_reading = arguments.output.format == Format::Text && formula.is_none();
    let printed = printed
        .and_then(|()| picture::show(for_terminal, for_reading, out))
        .and_then(|()| Ok(out.flush()?));
    let lists_outliers = arguments.output.format != Format::Csv && formula.is_none();
    results::warn(&source, &groups, |group| group.warnings(!lists_outliers));
    printed
}

fn is_formula_alone(arguments: &arguments::Fit) -> bool {
    arguments.equation.is_some() && arguments.output.format == Format::Text
}

/// Refuses the combinations of options that would leave one of them without effect.
fn check(arguments: &arguments::Fit) -> Result<()> {
    let degrees = (arguments.degree.0.len() > 1).then_some("several degrees in -d");
    let several = arguments.model.by.as_ref().map(|_| "--by").or(degrees);
    let is_alone = is_formula_alone(arguments);
    let conflicts = [
        (arguments.save.is_some(), "--save", several, "a model file holds one fit"),
        (
            is_alone,
            "--equation",
            several,
            "it prints one formula; with --format json each fit has its own",
        ),
        (
            arguments.equation.is_some(),
            "--equation",
            (arguments.output.format == Format::Csv).then_some("--format csv"),
            "a formula is printed alone, or within --format json",
        ),
        (arguments.powers.is_some(), "--powers", degrees, "the powers fix the degree"),
        (
            arguments.level.is_some() && arguments.plot.plot.is_none(),
            "--level",
            is_alone.then_some("--equation"),
            "a formula has no intervals",
        ),
    ];
    for (is_given, option, other, reason) in conflicts {
        if let (true, Some(other)) = (is_given, other) {
            return Err(Failure::conflict(option, other, reason));
        }
    }
    Ok(())
}

fn solve(arguments: &arguments::Fit, source: &mut Source) -> Result<Vec<Group<Fits>>> {
    let degrees = &arguments.degree.0;
    let [x, y] = source.labels();
    let named = |fit: Fit, source: &Source| {
        let fit = fit.without_rows().with_names(&x, &y);
        match source.variable.axis {
            Some(axis) => fit.with_time_axis(axis),
            None => fit,
        }
    };
    let streamed = |source: &Source, read: Read| -> Result<Fits, Stop> {
        let fitter = fitter(arguments, degrees.first().copied(), source)?;
        let fits = match degrees.len() {
            0 | 1 => vec![fitter.fit_passes(read)?],
            _ => fitter.fit_degrees(degrees, read)?,
        };
        Ok(Fits {
            fits: fits.into_iter().map(|fit| named(fit, source)).collect(),
            outlier_lines: Vec::new(),
        })
    };
    if !arguments.robust {
        return groups::solve(source, streamed);
    }
    // Wrong options are refused before the file is read.
    groups::first_request(|read| streamed(source, read))?;
    groups::solve_in_memory(source, |source, rows: &Held| {
        let fit = |index: usize| {
            let fitter = fitter(arguments, degrees.get(index).copied(), source)?;
            match fitter
                .weighted(source.weighting, rows.weights())
                .robust(true)
                .fit(&rows.x, &rows.y)
            {
                Ok(fit) => Ok(named(fit, source)),
                Err(error) => Err(source.explain(error, &rows.lines)),
            }
        };
        let fits: Vec<_> = (0..degrees.len().max(1)).map(fit).collect::<Result<_>>()?;
        let lines = |fit: &Fit| {
            let outliers = fit.robustness().into_iter().flat_map(|it| &it.outliers);
            outliers.map(|&row| rows.lines[row]).collect()
        };
        Ok(Fits { outlier_lines: fits.iter().map(lines).collect(), fits })
    })
}

fn fitter<'a>(
    arguments: &arguments::Fit,
    degree: Option<usize>,
    source: &Source,
) -> Result<Fitter<'a>> {
    let specification = Specification {
        powers: arguments.powers.clone(),
        errors: arguments.errors,
        ..arguments.model.specification(degree, source)?
    };
    // Only a report shows the errors that hold, for which a file may be read once more.
    let reports = arguments.output.format == Format::Text && arguments.equation.is_none();
    Ok(Fitter::new(specification).checked(reports))
}
