//! What `fit`, `compare` and `regress` print about their data and their fits.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use truefit::{Errors, Estimate, Quality, TimeAxis, WeightRule, Weighting};
use truefit_table::Column;

use super::Stdout;
use super::table::csv_text;
use crate::console::{self, printable};
use crate::failure::{Failure, Result};
use crate::input::groups::Group;
use crate::input::{ROW_NUMBER, Source};

/// Warnings about groups that are shown one by one.
const WARNINGS_SHOWN: usize = 20;
/// The tasks that are rendered before they are written, and the groups in one.
const TASKS: usize = 64;
const TASK_GROUPS: RangeInclusive<usize> = 16..=256;

/// One entry of `fits`. Every key is always there, and what is undefined becomes `null`.
#[derive(Serialize)]
pub struct Entry<'a> {
    pub group: Option<&'a str>,
    pub degree: Option<usize>,
    pub n: u64,
    pub coefficients: Vec<f64>,
    pub std_errors: Vec<f64>,
    t_values: Vec<f64>,
    p_values: Vec<f64>,
    intervals: Vec<[f64; 2]>,
    rss: Option<f64>,
    residual_sd: Option<f64>,
    degrees_of_freedom: Option<f64>,
    r_squared: Option<f64>,
    adjusted_r_squared: Option<f64>,
    r_squared_kind: Option<&'static str>,
    chi_squared: Option<f64>,
    chi_squared_p_value: Option<f64>,
    f_statistic: Option<f64>,
    f_p_value: Option<f64>,
    log_likelihood: Option<f64>,
    aic: Option<f64>,
    bic: Option<f64>,
    pub x_range: Option<[f64; 2]>,
    pub equation: Option<String>,
    pub degree_reason: Option<String>,
    pub outlier_lines: Option<&'a [u64]>,
    pub warnings: Vec<String>,
    pub error: Option<&'a str>,
}

impl Entry<'_> {
    /// The entry of a fit, or with no `quality` of a group that could not be fitted.
    pub fn new(quality: Option<&Quality>, estimates: &[Estimate]) -> Self {
        let each = |part: fn(&Estimate) -> f64| estimates.iter().map(part).collect();
        Self {
            group: None,
            degree: None,
            n: quality.map_or(0, Quality::n),
            coefficients: each(|estimate| estimate.value),
            std_errors: each(|estimate| estimate.std_error),
            t_values: each(|estimate| estimate.t),
            p_values: each(|estimate| estimate.p_value),
            intervals: estimates.iter().map(|it| [it.low, it.high]).collect(),
            rss: quality.map(Quality::rss),
            residual_sd: quality.map(Quality::residual_sd),
            degrees_of_freedom: quality.map(Quality::degrees_of_freedom),
            r_squared: quality.map(Quality::r_squared),
            adjusted_r_squared: quality.map(Quality::adjusted_r_squared),
            r_squared_kind: quality.map(|quality| r_squared_kind(quality.is_centred())),
            chi_squared: quality.and_then(Quality::chi_squared),
            chi_squared_p_value: quality.and_then(Quality::chi_squared_p_value),
            f_statistic: quality.map(Quality::f_statistic),
            f_p_value: quality.map(Quality::f_p_value),
            log_likelihood: quality.map(Quality::log_likelihood),
            aic: quality.map(Quality::aic),
            bic: quality.map(Quality::bic),
            x_range: None,
            equation: None,
            degree_reason: None,
            outlier_lines: None,
            warnings: Vec::new(),
            error: None,
        }
    }
}

fn r_squared_kind(is_centred: bool) -> &'static str {
    if is_centred { "centred" } else { "uncentred" }
}

/// One fit in a CSV table. What it lacks is an empty cell.
#[derive(Default)]
pub struct CsvRow<'a> {
    pub group: &'a str,
    pub degree: Option<usize>,
    pub n: u64,
    pub coefficients: &'a [f64],
    pub std_errors: &'a [f64],
    pub intervals: &'a [[f64; 2]],
    /// The RSS, the residual deviation, R², AIC and BIC.
    pub figures: &'a [f64],
    pub is_centred: Option<bool>,
    pub error: &'a str,
}

/// The columns of a CSV table with a row for each fit.
pub struct CsvColumns<'a> {
    pub source: &'a Source<'a>,
    /// The heading of each coefficient.
    pub terms: Vec<String>,
    pub has_intervals: bool,
}

impl<'a> CsvColumns<'a> {
    pub fn of_powers(source: &'a Source, terms: usize, has_intervals: bool) -> Self {
        Self { source, terms: (0..terms).map(|power| format!("a{power}")).collect(), has_intervals }
    }

    pub fn header(&self) -> String {
        let key = self.source.reader.key().map(|key| key.name());
        let suffixes =
            &["", "_std_error", "_low", "_high"][..if self.has_intervals { 4 } else { 2 }];
        let terms = suffixes
            .iter()
            .flat_map(|suffix| self.terms.iter().map(move |term| format!("{term}{suffix}")));
        let figures = ["rss", "residual_sd", "r_squared", "r_squared_kind", "aic", "bic"];
        let time = self.source.variable.axis.into_iter().flat_map(|_| ["origin", "unit"]);
        let rest = figures.into_iter().chain(time).chain(key.as_ref().map(|_| "error"));
        let names = key.into_iter().chain(["degree", "n"].map(String::from)).chain(terms);
        line(names.chain(rest.map(String::from)).map(|name| csv_text(&name)))
    }

    pub fn row(&self, entry: &Entry) -> String {
        let figures = [entry.rss, entry.residual_sd, entry.r_squared, entry.aic, entry.bic];
        let row = CsvRow {
            group: entry.group.unwrap_or_default(),
            degree: entry.degree,
            n: entry.n,
            coefficients: &entry.coefficients,
            std_errors: &entry.std_errors,
            intervals: &entry.intervals,
            figures: &figures.map(|figure| figure.unwrap_or(f64::NAN)),
            is_centred: entry.r_squared_kind.map(|kind| kind == r_squared_kind(true)),
            error: entry.error.unwrap_or_default(),
        };
        let mut text = String::new();
        self.write(&row, &mut text);
        text
    }

    pub fn write(&self, row: &CsvRow, out: &mut String) {
        fn cell(out: &mut String, text: &str) {
            out.push_str(text);
            out.push(',');
        }
        fn numbers<'a>(out: &mut String, values: impl Iterator<Item = &'a f64>, count: usize) {
            for &value in values.chain(std::iter::repeat(&f64::NAN)).take(count) {
                if !value.is_nan() {
                    out.push_str(zmij::Buffer::new().format(value));
                }
                out.push(',');
            }
        }
        let text = |out: &mut String, text: &str| match text
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        {
            true => cell(out, text),
            false => cell(out, &csv_text(text)),
        };
        let (has_key, terms, mut digits) =
            (self.source.reader.key().is_some(), self.terms.len(), itoa::Buffer::new());
        if has_key {
            text(out, row.group);
        }
        cell(out, row.degree.map_or("", |degree| digits.format(degree)));
        cell(out, digits.format(row.n));
        numbers(out, row.coefficients.iter(), terms);
        numbers(out, row.std_errors.iter(), terms);
        for end in (0..2).filter(|_| self.has_intervals) {
            numbers(out, row.intervals.iter().map(|ends| &ends[end]), terms);
        }
        numbers(out, row.figures.iter(), 3);
        cell(out, row.is_centred.map_or("", r_squared_kind));
        numbers(out, row.figures.iter().skip(3), 2);
        if let Some(axis) = self.source.variable.axis {
            cell(out, &axis.format_instant(axis.origin));
            cell(out, axis.unit.name());
        }
        if has_key {
            text(out, row.error);
        }
        out.pop();
        out.push('\n');
    }
}

/// A row of CSV.
pub fn line(cells: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(cells).join(",") + "\n"
}

/// Writes what `render` adds to a text for each group, with `separator` between them.
pub fn write_groups<T: Sync>(
    out: &mut Stdout,
    groups: &[&Group<T>],
    separator: &str,
    render: impl Fn(&Group<T>, &mut String) -> Result<()> + Sync,
) -> Result<()> {
    let size = (groups.len() / TASKS).clamp(*TASK_GROUPS.start(), *TASK_GROUPS.end());
    let render = |groups: &[&Group<T>]| {
        // The groups lie anywhere in memory, and loads that do not wait for each other overlap.
        let key_bytes = groups
            .iter()
            .filter(|group| group.outcome.is_ok())
            .filter_map(|it| it.key.bytes().next());
        std::hint::black_box(key_bytes.max());
        let mut text = String::with_capacity(256 * groups.len());
        for group in groups {
            text.push_str(separator);
            render(group, &mut text)?;
        }
        Ok::<_, Failure>(text)
    };
    let mut skipped = separator.len();
    for block in groups.chunks(TASKS * size) {
        for text in truefit::in_parallel(truefit::max_threads(), block.chunks(size), render)? {
            out.write_all(&text?.as_bytes()[std::mem::take(&mut skipped)..])?;
        }
    }
    Ok(())
}

/// Writes an object with the `fields` and then the list called `list`, whose items `fill` writes.
pub fn write_json(
    out: &mut Stdout,
    fields: &[(&str, Value)],
    list: &str,
    fill: impl FnOnce(&mut Stdout) -> Result<()>,
) -> Result<()> {
    let mut lead = "{";
    for (key, value) in fields {
        writeln!(out, "{lead}\"{key}\": {},", json(value))?;
        lead = " ";
    }
    write!(out, " \"{list}\": [{JSON_INDENT}")?;
    fill(out)?;
    Ok(writeln!(out, "\n ]}}")?)
}

const JSON_INDENT: &str = "\n  ";
/// What separates the items of a list in JSON.
pub const JSON_SEPARATOR: &str = ",\n  ";

/// `value` as JSON that is safe to show. Beyond the escapes that JSON demands, it has those of
/// the other characters that a terminal would obey.
pub fn json(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("results have no map keys to refuse");
    if !text.contains(console::is_obeyed) {
        return text;
    }
    let escape = |c: char| match console::is_obeyed(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// A column for a JSON result. `None` is the row number.
pub fn column_json(column: Option<&Column>, axis: Option<TimeAxis>) -> Value {
    json!({
        "name": column.map_or(ROW_NUMBER.into(), Column::name),
        "column": column.map(Column::number),
        "unit": axis.map(|axis| axis.unit.name()).or(column.and_then(Column::unit)),
        "origin": axis.map(|axis| axis.format_instant(axis.origin)),
    })
}

/// What a JSON result says about the columns and rows of a polynomial fit.
pub fn data_fields(source: &Source) -> Vec<(&'static str, Value)> {
    let reader = &source.reader;
    let column = |column: Option<&Column>| match column {
        Some(_) => column_json(column, None),
        None => Value::Null,
    };
    let weights =
        |kind| column(reader.numbers().first().copied().filter(|_| source.weighting == kind));
    vec![
        ("x", column_json(reader.x(), source.variable.axis)),
        ("y", column(reader.y())),
        ("sigma", weights(Weighting::Sigma)),
        ("weights", weights(Weighting::Relative)),
        ("weight_rule", source.rule.map(WeightRule::name).into()),
        ("errors", Errors::Classical.name().into()),
        ("by", column(reader.key())),
        ("rows", source.account.json()),
    ]
}

/// Gives one of the [`data_fields`] another value.
pub fn set_field(fields: &mut [(&str, Value)], key: &str, value: impl Into<Value>) {
    fields.iter_mut().find(|(own, _)| *own == key).expect("the key is one of them").1 =
        value.into();
}

/// Such as `time (column 1)`.
pub fn describe(column: &Column) -> String {
    match column.has_name() {
        true => format!("{} (column {})", column.label(), column.number()),
        false => column.label(),
    }
}

/// Each role that a column has in a polynomial fit, with the column.
pub fn roles(source: &Source) -> Vec<(&'static str, String)> {
    let reader = &source.reader;
    let mut x = reader.x().map_or_else(|| format!("the {}", source.counter()), describe);
    if let Some(meaning) = source.variable.meaning() {
        x += &format!(", in {meaning}");
    }
    let weights = match source.weighting {
        Weighting::Sigma => "sigma",
        _ => "weights",
    };
    let others =
        [("y", reader.y()), (weights, reader.numbers().first().copied()), ("by", reader.key())];
    let others = (others.into_iter()).filter_map(|(role, column)| Some((role, describe(column?))));
    let rule = source.rule.map(|rule| ("weights", rule.to_string()));
    std::iter::once(("x", x)).chain(others).chain(source.left_over()).chain(rule).collect()
}

/// Starts a report with the file, the columns used and the rows skipped.
pub fn write_preface(
    out: &mut Stdout,
    file: &Path,
    source: &Source,
    roles: &[(&str, String)],
) -> Result<()> {
    let name = match file.as_os_str() == "-" {
        true => "standard input".into(),
        false => file.to_string_lossy(),
    };
    let (place, rows) = (source.place(), source.account.headline());
    writeln!(out, "{}", printable(&format!("{name}, {place}: {rows}")))?;
    let roles = roles.iter().map(|(role, column)| format!("{role}: {column}"));
    for remark in roles.chain(source.account.skips()) {
        writeln!(out, "  {}", printable(&remark))?;
    }
    Ok(writeln!(out)?)
}

/// Says on standard error what the preface would, for results that have no room for it.
pub fn note_preface(source: &Source, roles: &[(&str, String)]) {
    let roles = roles.iter().map(|(role, column)| format!("; {role}: {column}"));
    console::note(source.account.headline() + &String::from_iter(roles));
    source.account.note_skips();
}

/// How a message refers to a group, if the rows are grouped.
pub fn group_name(source: &Source, key: &str) -> Option<String> {
    let column = source.reader.key()?;
    Some(printable(&format!("{} = {key}", column.name())))
}

/// Adds a group's part of a report to `text`.
pub fn group_text<T>(
    source: &Source,
    group: &Group<T>,
    text: &mut String,
    render: impl FnOnce(&T) -> Result<String>,
) -> Result<()> {
    text.extend(group_name(source, &group.key).map(|name| format!("== {name} ==\n\n")));
    *text += &match &group.outcome {
        Ok(result) => render(result)?,
        Err(failure) => format!("Not fitted: {}\n", printable(failure.message())),
    };
    Ok(())
}

/// Fails if no group has a result.
pub fn check_any<T>(source: &Source, groups: &[&Group<T>]) -> Result<()> {
    match groups.first().map(|first| (first, &first.outcome)) {
        Some((first, Err(failure))) if groups.iter().all(|group| group.outcome.is_err()) => {
            source.account.note_skips();
            Err(match (group_name(source, &first.key), failure) {
                (Some(name), Failure::Data(_)) => {
                    (failure.clone()).about(&format!("no group can be fitted; {name}"))
                }
                _ => failure.clone(),
            })
        }
        _ => Ok(()),
    }
}

/// Warns of each group that has no result, and then of the `warnings` of those that have one.
pub fn warn<T>(source: &Source, groups: &[&Group<T>], warnings: impl Fn(&T) -> Vec<String>) {
    let failures = groups.iter().filter_map(|group| {
        let failure = group.outcome.as_ref().err()?;
        Some((group, format!("not fitted: {}", failure.message())))
    });
    let cautions = groups.iter().flat_map(|group| {
        let warnings = group.outcome.as_ref().map(&warnings).unwrap_or_default();
        warnings.into_iter().map(move |warning| (group, warning))
    });
    let mut all = failures.chain(cautions);
    for (group, warning) in all.by_ref().take(WARNINGS_SHOWN) {
        match group_name(source, &group.key) {
            Some(name) => console::warn(format!("{name}: {warning}")),
            None => console::warn(warning),
        }
    }
    if let more @ 1.. = all.count() {
        console::warn(format!("and {more} more; --format json lists them all"));
    }
}
