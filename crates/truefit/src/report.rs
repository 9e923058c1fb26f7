//! Results as text for a person to read.
//!
//! Coefficients are shown with every digit, so that they can be copied. Other figures have the
//! digits that mean something. A figure that is undefined says so.

use std::iter;

use crate::error::Result;
use crate::{Comparison, Estimate, Fit, Quality, Regression};

const USUAL_LEVEL: f64 = 0.95;
const UNDEFINED: &str = "undefined";
/// The significant digits of a figure of merit.
const DIGITS: usize = 6;
const OUTLIERS_LISTED: usize = 20;

impl Fit {
    /// The equation, the coefficients with their uncertainty, the quality of the fit, the reason
    /// for its degree and its warnings. Each line ends in a newline.
    ///
    /// ```
    /// let fit = truefit::fit(&[0.0, 1.0, 2.0, 3.0], &[1.0, 3.0, 5.0, 7.0], 1)?;
    /// assert!(fit.summary().contains("y = 1 + 2*x"));
    /// # Ok::<(), truefit::Error>(())
    /// ```
    pub fn summary(&self) -> String {
        let mut text = (self.summary_with(USUAL_LEVEL, None)).expect("the usual level is valid");
        for warning in self.warnings() {
            text += &format!("\nWarning: {warning}\n");
        }
        text
    }

    /// [`Fit::summary`] without the warnings, and with intervals at confidence `level`.
    ///
    /// `outlier_lines` gives the line in a file of each outlier, to be shown in place of its row.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1.
    pub fn summary_with(&self, level: f64, outlier_lines: Option<&[u64]>) -> Result<String> {
        let mut text = format!("Polynomial of degree {}", self.degree());
        if let Some(choice) = self.degree_choice() {
            text += &format!(", chosen automatically: {choice}");
        }
        text += &format!("\n\n  y = {self}\n{}\n", self.variables());
        text += &coefficient_table((0..).map(power), &self.estimates(level)?, level);
        let mut figures = figures(self.quality(), self.skipped());
        if let Some(robustness) = self.robustness() {
            let outliers = match outlier_lines {
                Some(lines) => outliers("line", lines),
                None => outliers("row", &robustness.outliers),
            };
            figures.push(vec!["robust scale".into(), short(robustness.scale)]);
            figures.push(vec!["outliers".into(), outliers]);
        }
        Ok(text + "\n" + &grid(&figures, 2))
    }

    /// A table with a column for each of `fits`, by which to compare their degrees.
    pub fn side_by_side(fits: &[Self]) -> String {
        let row = |name: &str, cell: &dyn Fn(&Self) -> String| {
            let cells = iter::once(name.to_owned()).chain(fits.iter().map(cell));
            cells.collect::<Vec<_>>()
        };
        let mut rows = vec![row("", &|fit| format!("degree {}", fit.degree()))];
        for k in 0..=fits.iter().map(Self::degree).max().unwrap_or(0) {
            rows.push(row(&power(k), &|fit| {
                let term = fit.coefficients().get(k).zip(fit.std_errors().get(k));
                term.map_or_else(String::new, |(&value, &error)| match error.is_nan() {
                    true => short(value),
                    false => format!("{} ± {}", resolving(value, error), rounded(error, 3)),
                })
            }));
        }
        let is_centred = fits.iter().all(|fit| fit.quality().is_centred());
        rows.extend([
            row("residual SD", &|fit| short(fit.residual_sd())),
            row(r_squared_name(is_centred), &|fit| share(fit.r_squared())),
            row("AIC", &|fit| criterion(fit.quality().aic())),
            row("BIC", &|fit| criterion(fit.quality().bic())),
        ]);
        grid(&rows, 1)
    }

    /// A line that says what x and y stand for, if there is anything to say.
    fn variables(&self) -> String {
        let [x, y] = self.names().map(harmless);
        let x = match (self.time_axis(), x.as_str()) {
            (Some(axis), "x") => Some(format!("x is in {axis}")),
            (Some(axis), _) => Some(format!("x is {x}, in {axis}")),
            (None, "x") => None,
            (None, _) => Some(format!("x is {x}")),
        };
        let y = (y != "y").then(|| format!("y is {y}"));
        let meanings: Vec<_> = [y, x].into_iter().flatten().collect();
        if meanings.is_empty() {
            String::new()
        } else {
            format!("  where {}\n", meanings.join(" and "))
        }
    }
}

impl Regression {
    /// The report of [`Fit::summary`]. `names` holds y's name and then each predictor's; those
    /// left out are `y`, `x1`, `x2` and so on.
    ///
    /// ```
    /// let model = truefit::regress(&[[1.0, 2.0, 4.0]], &[3.0, 5.0, 9.0], true)?;
    /// assert!(model.summary(&["cost", "hours"]).contains("cost = 1 + 2*hours"));
    /// # Ok::<(), truefit::Error>(())
    /// ```
    pub fn summary(&self, names: &[&str]) -> String {
        (self.summary_with(names, USUAL_LEVEL)).expect("the usual level is valid")
    }

    /// [`Regression::summary`] with intervals at confidence `level`.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1.
    pub fn summary_with(&self, names: &[&str], level: f64) -> Result<String> {
        let name = |index: usize| match names.get(index) {
            Some(name) => harmless(name),
            None if index == 0 => "y".to_owned(),
            None => format!("x{index}"),
        };
        let predictors = self.coefficients().len() - usize::from(self.has_intercept());
        let terms = (usize::from(!self.has_intercept())..=predictors)
            .map(|index| (index > 0).then(|| name(index)));
        let mut text = format!(
            "Linear regression on {}{}\n\n  {} =",
            counted(predictors, "predictor"),
            if self.has_intercept() { "" } else { ", with no intercept" },
            name(0)
        );
        for (index, (term, &value)) in terms.clone().zip(self.coefficients()).enumerate() {
            let sign = match (index, value < 0.0) {
                (0, false) => " ",
                (0, true) => " -",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            let factor = term.map_or_else(String::new, |name| format!("*{name}"));
            text += &format!("{sign}{}{factor}", in_full(value.abs()));
        }
        let terms = terms.map(|term| term.unwrap_or_else(|| "intercept".to_owned()));
        Ok(format!(
            "{text}\n\n{}\n{}",
            coefficient_table(terms, &self.estimates(level)?, level),
            grid(&figures(self.quality(), self.skipped()), 2)
        ))
    }
}

impl Comparison {
    /// The `rows` as a table, with the best degree by each criterion named below it.
    pub fn table(rows: &[Self]) -> String {
        let is_centred = rows.iter().all(|row| row.quality.is_centred());
        let r_squared = r_squared_name(is_centred);
        let leave_one_out = "leave-one-out error";
        let names = ["degree", "RSS", "residual SD", r_squared, "AIC", "BIC"];
        let heading = names.into_iter().chain([leave_one_out]).map(String::from);
        let cells = rows.iter().map(|row| {
            vec![
                row.degree.to_string(),
                short(row.quality.rss()),
                short(row.quality.residual_sd()),
                share(row.quality.r_squared()),
                criterion(row.quality.aic()),
                criterion(row.quality.bic()),
                short(row.cv_error),
            ]
        });
        let best = |name: &str, score: fn(&Self) -> f64| {
            let defined = rows.iter().filter(|row| !score(row).is_nan());
            let best = defined.min_by(|a, b| score(a).total_cmp(&score(b)))?;
            Some(format!("{name} at degree {}", best.degree))
        };
        let lowest = [
            best("AIC", |row| row.quality.aic()),
            best("BIC", |row| row.quality.bic()),
            best(leave_one_out, |row| row.cv_error),
        ];
        let lowest: Vec<_> = lowest.into_iter().flatten().collect();
        let table: Vec<_> = iter::once(heading.collect()).chain(cells).collect();
        match lowest.is_empty() {
            true => grid(&table, 0),
            false => format!("{}\n  Lowest: {}\n", grid(&table, 0), lowest.join(", ")),
        }
    }
}

fn coefficient_table(
    terms: impl Iterator<Item = String>,
    estimates: &[Estimate],
    level: f64,
) -> String {
    let interval = format!("{}% interval", rounded(100.0 * level, 12));
    let heading = ["term", "coefficient", "std error", "t", "p", &interval];
    let rows = terms.zip(estimates).map(|(term, estimate)| {
        let end = |end| resolving(end, estimate.high - estimate.value);
        vec![
            term,
            in_full(estimate.value),
            short(estimate.std_error),
            rounded(estimate.t, 4),
            probability(estimate.p_value),
            match estimate.low.is_nan() {
                true => UNDEFINED.to_owned(),
                false => format!("{} to {}", end(estimate.low), end(estimate.high)),
            },
        ]
    });
    let heading = iter::once(heading.map(String::from).to_vec());
    grid(&heading.chain(rows).collect::<Vec<_>>(), 1)
}

/// The name and value of each figure of merit.
fn figures(quality: &Quality, skipped: u64) -> Vec<Vec<String>> {
    let test = |statistic: f64, p: f64| match p.is_nan() {
        true => short(statistic),
        false => format!("{}, p {}", short(statistic), probability(p)),
    };
    let rows = match skipped {
        0 => quality.n().to_string(),
        _ => format!("{} used, {skipped} skipped", quality.n()),
    };
    let freedom = rounded(quality.degrees_of_freedom(), 12);
    let r_squared =
        format!("{}, adjusted {}", share(quality.r_squared()), share(quality.adjusted_r_squared()));
    let chi_squared = (quality.chi_squared().zip(quality.chi_squared_p_value()))
        .map(|(statistic, p)| ("chi-squared", test(statistic, p)));
    let figures = [
        ("rows", rows),
        ("degrees of freedom", freedom),
        ("residual SD", short(quality.residual_sd())),
        ("RSS", short(quality.rss())),
        (r_squared_name(quality.is_centred()), r_squared),
    ];
    let criteria = [
        ("F", test(quality.f_statistic(), quality.f_p_value())),
        ("AIC", criterion(quality.aic())),
        ("BIC", criterion(quality.bic())),
    ];
    let all = figures.into_iter().chain(chi_squared).chain(criteria);
    all.map(|(name, value)| vec![name.into(), value]).collect()
}

fn r_squared_name(is_centred: bool) -> &'static str {
    if is_centred { "R²" } else { "R² (uncentred)" }
}

fn outliers(place: &str, places: &[impl ToString]) -> String {
    let listed = places.iter().take(OUTLIERS_LISTED).map(ToString::to_string);
    let more = (places.len() > OUTLIERS_LISTED).then(|| "…".to_owned());
    let listed = listed.chain(more).collect::<Vec<_>>().join(", ");
    match places.len() {
        0 => "none".to_owned(),
        1 => format!("1 given no weight: {place} {listed}"),
        count => format!("{count} given no weight: {place}s {listed}"),
    }
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

fn power(k: usize) -> String {
    match k {
        0 => "1".to_owned(),
        1 => "x".to_owned(),
        _ => format!("x^{k}"),
    }
}

/// Rows of cells in columns, of which the first `left` are flush left and the others flush right.
fn grid(rows: &[Vec<String>], left: usize) -> String {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = cell.chars().count().max(widths[column]);
    }
    let mut text = String::new();
    for row in rows {
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let gap = " ".repeat(width - cell.chars().count());
            let [before, after] = if column < left { ["", &gap] } else { [&gap, ""] };
            text.extend(["  ", before, cell, after]);
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// A user's name on one line, without the characters that a terminal would obey.
fn harmless(name: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.replace(|c: char| c.is_control() || reorders(c), " ")
}

/// The shortest digits that read back as `value`.
fn in_full(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => UNDEFINED.to_owned(),
        size if size == 0.0 || (1e-4..1e12).contains(&size) => value.to_string(),
        _ => format!("{value:e}"),
    }
}

fn rounded(value: f64, digits: usize) -> String {
    let text = format!("{value:.*e}", digits.clamp(1, 17) - 1);
    let near = text.parse().ok().filter(|near: &f64| near.is_finite());
    in_full(near.unwrap_or(value))
}

fn short(value: f64) -> String {
    rounded(value, DIGITS)
}

/// `value` with enough digits to show a change of a hundredth of `step`.
fn resolving(value: f64, step: f64) -> String {
    let decade = |number: f64| number.abs().log10().floor();
    let digits = decade(value) - decade(step) + 3.0;
    rounded(value, (digits as usize).max(3))
}

/// A share such as R², which must not look like 1 unless it is.
fn share(value: f64) -> String {
    let nines = -(1.0 - value).log10();
    rounded(value, (nines as usize).saturating_add(3).max(DIGITS))
}

/// An information criterion, of which only differences matter.
fn criterion(value: f64) -> String {
    match value.is_nan() {
        true => UNDEFINED.to_owned(),
        false => format!("{value:.2}"),
    }
}

fn probability(p: f64) -> String {
    match p < 1e-300 {
        true => "<1e-300".to_owned(),
        false => rounded(p, 2),
    }
}
