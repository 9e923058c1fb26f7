//! One more reading, which sets each row against its fit for `--residuals` and `--plot`.

use std::fs::File;

use foldhash::HashMap;
use truefit::{Fit, WeightRule, Weighting};
use truefit_plot::{Band, Curve, Series};

use super::Fitted;
use crate::arguments::Format;
use crate::failure::Result;
use crate::input::groups::Group;
use crate::input::{Rows, Source};
use crate::output::picture::step;
use crate::output::table::{Heading, TableWriter};

/// Samples that make a curve of any degree look smooth.
const CURVE_SAMPLES: u64 = 600;
/// More confidence bands than this would hide each other.
const MOST_BANDS: usize = 6;
/// The series from this one on are drawn as points alone, in one colour, so one holds them all.
const POOLED: usize = truefit_plot::CURVED_SERIES;

/// The number of fits in each group.
fn fits_per_group(groups: &[&Group<Fitted>]) -> usize {
    let fitted = groups.iter().find_map(|group| group.outcome.as_ref().ok());
    fitted.map_or(1, |group| group.fits.len())
}

/// A series for each fit of each group, with its curve and as yet no points.
pub fn curves(source: &Source, groups: &[&Group<Fitted>], level: f64) -> Result<Vec<Series>> {
    let each = fits_per_group(groups);
    let mut all = Vec::new();
    for (group, index) in groups.iter().flat_map(|group| (0..each).map(move |it| (group, it))) {
        let fit = group.outcome.as_ref().ok().map(|group| &group.fits[index]);
        let degree = fit.map(|fit| format!("degree {}", fit.degree()));
        let label = match (source.reader.key(), degree) {
            (None, degree) => degree.unwrap_or_default(),
            (Some(_), Some(degree)) if each > 1 => format!("{}, {degree}", group.key),
            (Some(_), _) => group.key.to_string(),
        };
        let mut series = Series { label, ..Series::default() };
        if let Some(fit) = fit.filter(|_| all.len() <= POOLED) {
            let samples = (0..CURVE_SAMPLES).map(|it| step(fit.x_range(), it, CURVE_SAMPLES));
            let x: Vec<_> = samples.collect();
            let places = source.variable.places(&x);
            series.curve = Curve::new(&places, &fit.polynomial().eval_many(&x)?);
            if groups.len() * each <= MOST_BANDS {
                let band = fit.confidence_interval(&x, level)?;
                series.band = Band::new(&places, &band.low, &band.high);
            }
        }
        all.push(series);
    }
    Ok(all)
}

fn headings(
    source: &Source,
    groups: &[&Group<Fitted>],
    degrees: &[usize],
    is_weighted: bool,
) -> Vec<Heading> {
    let [x, y] = source.labels();
    let mut headings = vec![Heading::x("", x, source.variable), Heading::number("", y)];
    let suffixes = match degrees {
        [] | [_] => vec![String::new()],
        _ => degrees.iter().map(|degree| format!("_{degree}")).collect(),
    };
    for suffix in &suffixes {
        headings.extend(
            ["fitted", "residual"].map(|name| Heading::number("", name.to_owned() + suffix)),
        );
    }
    let keys = groups.iter().map(|group| &*group.key);
    headings.extend(source.reader.key().map(|key| Heading::labels(key.name(), keys)));
    headings.extend(source.variable.meaning().map(|meaning| Heading::number("", meaning)));
    headings.push(Heading::whole("line"));
    let weighted = suffixes.iter().filter(|_| is_weighted);
    headings
        .extend(weighted.map(|suffix| Heading::number("", format!("weighted_residual{suffix}"))));
    headings
}

/// The rows of a batch against their fits.
struct Misses {
    /// The index of each row's group.
    groups: Vec<f64>,
    /// The fitted values, the residuals and the weighted residuals of each degree.
    degrees: Vec<[Vec<f64>; 3]>,
}

/// What each row's residual is multiplied by before it is squared.
fn roots(rows: &Rows, weighting: Weighting, rule: Option<WeightRule>) -> Vec<f64> {
    match (rule, rows.numbers.first()) {
        (Some(rule), _) => {
            rows.x.iter().zip(&*rows.y).map(|(&x, &y)| rule.weight(x, y).sqrt()).collect()
        }
        (None, Some(values)) => values.iter().map(|&value| weighting.root(value)).collect(),
        (None, None) => vec![1.0; rows.x.len()],
    }
}

/// Writes each row with its residuals to `file`, and adds it to `series`.
pub fn trace(
    source: &Source,
    groups: &[&Group<Fitted>],
    degrees: &[usize],
    file: Option<&mut File>,
    mut series: Option<&mut Vec<Series>>,
) -> Result<()> {
    let each = fits_per_group(groups);
    let index: HashMap<&str, usize> = groups.iter().map(|group| &*group.key).zip(0..).collect();
    let is_weighted = source.is_weighted();
    let mut table = file.map(|file| {
        TableWriter::new(file, Format::Csv, headings(source, groups, degrees, is_weighted))
    });
    let visit = |rows: &Rows| {
        let blank = || vec![f64::NAN; rows.x.len()];
        let mut misses = Misses {
            groups: blank(),
            degrees: (0..each).map(|_| [blank(), blank(), blank()]).collect(),
        };
        let roots = roots(rows, source.weighting, source.rule);
        let places = series.as_ref().map(|_| source.variable.places(&rows.x));
        for (key, run) in rows.runs() {
            let group = *index.get(&*key).ok_or(truefit::Error::DataChanged)?;
            misses.groups[run.clone()].fill(group as f64);
            let fits: &[Fit] = groups[group].outcome.as_ref().map_or(&[], |it| &it.fits);
            for (fit, [fitted, residuals, weighted]) in fits.iter().zip(&mut misses.degrees) {
                (fit.polynomial()).eval_into(&rows.x[run.clone()], &mut fitted[run.clone()])?;
                for row in run.clone() {
                    residuals[row] = rows.y[row] - fitted[row];
                    weighted[row] = residuals[row] * roots[row];
                }
            }
            if let (Some(series), Some(places)) = (&mut series, &places) {
                let (x, first) = (&places[run.clone()], group * each);
                series[first.min(POOLED)].points.extend(x, &rows.y[run.clone()]);
                for (own, [.., residuals]) in (first..).zip(&misses.degrees) {
                    series[own.min(POOLED)].residuals.extend(x, &residuals[run.clone()]);
                }
            }
        }
        let Some(table) = &mut table else {
            return Ok(());
        };
        let lines: Vec<_> = rows.lines.iter().map(|&line| line as f64).collect();
        let mut columns = vec![&*rows.x, &rows.y];
        columns.extend(misses.degrees.iter().flat_map(|it| &it[..2]).map(Vec::as_slice));
        columns.extend(source.reader.key().map(|_| &misses.groups[..]));
        columns.extend(source.variable.axis.map(|_| &*rows.x));
        columns.push(&lines);
        columns.extend(misses.degrees.iter().filter(|_| is_weighted).map(|it| &it[2][..]));
        table.push(&columns)
    };
    source.scan_in_order(false, visit)?;
    table.map_or(Ok(()), TableWriter::finish)
}
