//! `truefit fit`.

mod brief;
mod print;
mod residuals;

use std::io::Write;

use truefit::{Fit, Fitter, Specification};
use truefit_table::Table;

use crate::arguments::{self, Format, USUAL_LEVEL};
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::groups::{self, Held, Job, Read, Stop};
use crate::input::{Source, in_order};
use crate::output::files::Files;
use crate::output::picture::{self, Picture};
use crate::output::{Stdout, results};

/// The fits of one group, one for each degree.
struct Fitted {
    fits: Vec<Fit>,
    /// For each fit that is robust, the lines of its outliers.
    outlier_lines: Vec<Vec<u64>>,
}

impl Fitted {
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
    // Wrong options are refused before the file is read.
    let job = Fitting(arguments);
    (0..job.count())
        .try_for_each(|index| Ok::<_, Failure>(job.specification(index, &source)?.check()?))?;
    if brief::is_enough(arguments) {
        return brief::run(arguments, &mut source, out);
    }
    let mut lists = groups::solve(&mut source, &job)?;
    // Only now is it known what x stands for.
    let [x, y] = source.labels();
    for fitted in lists.iter_mut().flatten().flat_map(|group| &mut group.outcome) {
        let named = std::mem::take(&mut fitted.fits).into_iter().map(|fit| fit.with_names(&x, &y));
        fitted.fits = match source.variable.axis {
            Some(axis) => named.map(|fit| fit.with_time_axis(axis)).collect(),
            None => named.collect(),
        };
    }
    let groups = in_order(&lists)?;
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

/// The fits that the arguments ask for, as a job for each group.
struct Fitting<'a>(&'a arguments::Fit);

impl Fitting<'_> {
    /// The number of fits of a group.
    fn count(&self) -> usize {
        self.0.degree.0.len().max(1)
    }

    fn specification(&self, index: usize, source: &Source) -> Result<Specification> {
        let arguments::Fit { degree, powers, robust, errors, model, .. } = self.0;
        let shared = model.specification(degree.0.get(index).copied(), source)?;
        Ok(Specification { powers: powers.clone(), robust: *robust, errors: *errors, ..shared })
    }
}

impl Job for Fitting<'_> {
    type Outcome = Fitted;

    fn needs_rows(&self) -> bool {
        self.0.robust
    }

    fn run(&self, source: &Source, read: Read, held: Option<&Held>) -> Result<Fitted, Stop> {
        // Only a report shows the errors that hold, for which a file may be read once more.
        let reports = self.0.output.format == Format::Text && self.0.equation.is_none();
        let specifications = (0..self.count()).map(|index| self.specification(index, source));
        let specifications = specifications.collect::<Result<Vec<_>>>()?;
        let fitter = |index: usize| Fitter::new(&specifications[index]).checked(reports);
        let (mut fits, mut outlier_lines) = (Vec::new(), Vec::new());
        match held {
            None if self.count() == 1 => fits = vec![fitter(0).fit_passes(read)?],
            None => fits = fitter(0).fit_degrees(&self.0.degree.0, read)?,
            Some(rows) => {
                for index in 0..self.count() {
                    let fit = fitter(index)
                        .weighted(source.weighting, rows.weights())
                        .fit(&rows.x, &rows.y)?;
                    let outliers = fit.robustness().into_iter().flat_map(|it| &it.outliers);
                    outlier_lines.push(outliers.map(|&row| rows.lines[row]).collect());
                    fits.push(fit);
                }
            }
        }
        fits.shrink_to_fit();
        Ok(Fitted { fits: fits.into_iter().map(Fit::without_rows).collect(), outlier_lines })
    }
}
