//! A table of the groups' fits and nothing else, for which a few numbers of each are enough.

use std::io::Write;

use smallvec::SmallVec;
use truefit::{Errors, Groups, ManyFitter, Status};

use super::{Fitted, Fitting};
use crate::arguments::{self, Format};
use crate::console;
use crate::failure::Result;
use crate::input::groups::{self, Held, Job, Read, Stop};
use crate::input::{Source, in_order};
use crate::output::Stdout;
use crate::output::results::{self, CsvColumns, CsvRow};

/// The groups in one bucket from which they are fitted together, and so without their warnings.
/// A table has that many from about 10,000 groups on.
const CROWD: usize = 80;

struct Brief {
    /// The five figures of a [`CsvRow`], the coefficients and their errors.
    numbers: SmallVec<f64, 9>,
    is_centred: bool,
    /// Absent if the group was not looked over.
    details: Option<Box<Details>>,
}

struct Details {
    n: u64,
    warnings: Vec<String>,
}

impl Brief {
    fn terms(&self) -> usize {
        (self.numbers.len() - 5) / 2
    }

    fn of(fitted: &Fitted) -> Self {
        let (fit, quality) = (&fitted.fits[0], fitted.fits[0].quality());
        let figures = [fit.rss(), fit.residual_sd(), fit.r_squared(), quality.aic(), quality.bic()];
        Self {
            numbers: figures
                .iter()
                .chain(fit.coefficients())
                .chain(fit.std_errors())
                .copied()
                .collect(),
            is_centred: quality.is_centred(),
            details: Some(Box::new(Details { n: quality.n(), warnings: fitted.warnings(true) })),
        }
    }
}

struct Briefing<'a>(Fitting<'a>);

impl Job for Briefing<'_> {
    type Outcome = Brief;

    fn needs_rows(&self) -> bool {
        self.0.needs_rows()
    }

    fn run(&self, source: &Source, read: Read, held: Option<&Held>) -> Result<Brief, Stop> {
        Ok(Brief::of(&self.0.run(source, read, held)?))
    }

    fn run_together(
        &self,
        source: &Source,
        groups: &Groups<&[u8]>,
        held: &Held,
    ) -> Result<Vec<Option<Brief>>> {
        let specification = self.0.specification(0, source)?;
        let is_one_solve = specification.fixed_degree().is_some()
            && (specification.ridge, specification.errors) == (0.0, Errors::Classical)
            && !specification.robust;
        if groups.keys().len() < CROWD || !is_one_solve {
            return Ok(Vec::new());
        }
        let is_centred = specification.is_centred()?;
        let fitter = ManyFitter::new(&specification).weighted(source.weighting, held.weights());
        let fits = fitter.fit_groups(groups, &held.x, &held.y)?;
        let criteria = fitter.information_criteria(&fits, groups, &held.x, &held.y)?;
        let brief = |(group, [aic, bic]): (usize, [f64; 2])| {
            let figures = [fits.rss(), fits.residual_sd(), fits.r_squared()].map(|all| all[group]);
            let mut numbers = SmallVec::from_iter(figures.into_iter().chain([aic, bic]));
            for all in [fits.coefficients(), fits.std_errors()] {
                numbers.extend((0..=fits.degree()).map(|power| all[power * fits.len() + group]));
            }
            // A group that fails is fitted again alone, for the words that say why.
            (fits.statuses()[group] == Status::Fitted).then_some(Brief {
                numbers,
                is_centred,
                details: None,
            })
        };
        Ok(criteria.into_iter().enumerate().map(brief).collect())
    }
}

/// Whether the call asks for nothing that needs a whole fit of each group.
pub fn is_enough(arguments: &arguments::Fit) -> bool {
    arguments.model.by.is_some()
        && arguments.output.format == Format::Csv
        && arguments.degree.0.len() <= 1
        && arguments.level.is_none()
        && arguments.residuals.is_none()
        && arguments.plot.plot.is_none()
}

pub fn run(arguments: &arguments::Fit, source: &mut Source, out: &mut Stdout) -> Result<()> {
    let lists = groups::solve(source, &Briefing(Fitting(arguments)))?;
    let (source, groups) = (&*source, in_order(&lists)?);
    results::check_any(source, &groups)?;
    results::note_preface(source, &results::roles(source));
    let briefs = || lists.iter().flatten().flat_map(|group| &group.outcome);
    let columns =
        CsvColumns::of_powers(source, briefs().map(Brief::terms).max().unwrap_or(1), false);
    let mut print = || {
        out.write_all(columns.header().as_bytes())?;
        results::write_groups(out, &groups, "", |group, text| {
            let mut row = CsvRow { group: &group.key, n: group.rows, ..CsvRow::default() };
            match &group.outcome {
                Ok(brief) => {
                    let terms;
                    (row.figures, terms) = brief.numbers.split_at(5);
                    (row.coefficients, row.std_errors) = terms.split_at(brief.terms());
                    (row.degree, row.is_centred) =
                        (Some(brief.terms() - 1), Some(brief.is_centred));
                    row.n = brief.details.as_ref().map_or(row.n, |details| details.n);
                }
                Err(failure) => {
                    (row.degree, row.error) =
                        (arguments.degree.0.first().copied(), failure.message())
                }
            }
            columns.write(&row, text);
            Ok(())
        })?;
        Ok(out.flush()?)
    };
    // Warnings are given even if the reader of the results has left.
    let printed = print();
    let warnings =
        |brief: &Brief| brief.details.as_ref().map_or(Vec::new(), |it| it.warnings.clone());
    results::warn(source, &groups, warnings);
    if let unchecked @ 1.. = briefs().filter(|brief| brief.details.is_none()).count() {
        let groups = console::counted(unchecked as u64, "group");
        console::note(format!(
            "the residuals of {groups} were not checked; --format json checks them all"
        ));
    }
    printed
}
