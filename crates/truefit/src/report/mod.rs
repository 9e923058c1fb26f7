//! Results as text for a person to read.
//!
//! Coefficients are shown with every digit, so that they can be copied. Other figures have the
//! digits that mean something. A figure that is undefined says so.

mod comparison;
mod text;

use std::iter;

use text::{
    UNDEFINED, criterion, grid, harmless, in_full, probability, resolving, rounded, share, short,
};

use crate::error::Result;
use crate::fit::Remedy;
use crate::{Errors, Estimate, Fit, Quality, Regression, Weights};

const USUAL_LEVEL: f64 = 0.95;
const OUTLIERS_LISTED: usize = 20;

impl Fit {
    /// The equation, the coefficients with their uncertainty, the quality of the fit, the reason
    /// for its degree and its [cautions](Fit::cautions). Each line ends in a newline.
    ///
    /// If a [check](Fit::checks) fails, the table has the errors that hold, beside the fit's own.
    ///
    /// ```
    /// let fit = truefit::fit(&[0.0, 1.0, 2.0, 3.0], &[1.0, 3.0, 5.0, 7.0], 1)?;
    /// assert!(fit.summary().contains("y = 1 + 2*x"));
    /// # Ok::<(), truefit::Error>(())
    /// ```
    pub fn summary(&self) -> String {
        let mut text = (self.summary_with(USUAL_LEVEL, None)).expect("the usual level is valid");
        for warning in self.cautions() {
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
        text += &weighted_by(self.weights(), self.quality());
        if let Some(choice) = self.degree_choice() {
            text += &format!(", chosen automatically: {choice}");
        }
        text += &format!("\n\n  y = {self}\n{}\n", self.variables());
        let (remedy, mut quality) = (self.remedy(), *self.quality());
        quality.inference = remedy.map(|remedy| remedy.inference).or(quality.inference);
        let estimates = quality.estimates(self.coefficients(), self.holding_errors(), level)?;
        let mut table = coefficient_table((0..).map(power), &estimates, level);
        if remedy.is_some() {
            let own = self.std_errors().iter().map(|&error| short(error));
            let cells = iter::once(format!("if {}", self.quality().errors())).chain(own);
            table.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        text += &grid(&table, 1);
        let mut figures = figures(&quality, self.skipped(), self.weights());
        figures.push(vec!["errors".into(), self.errors_in_words()]);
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
                let term = fit.coefficients().get(k).zip(fit.holding_errors().get(k));
                term.map_or_else(String::new, |(&value, &error)| match error.is_nan() {
                    true => short(value),
                    false => format!("{} ± {}", resolving(value, error), rounded(error, 3)),
                })
            }));
        }
        let is_centred = fits.iter().all(|fit| fit.quality().is_centred());
        rows.extend([
            row("errors", &|fit| {
                fit.remedy().map_or(fit.quality().errors(), |it| it.inference.errors).to_string()
            }),
            row("residual SD", &|fit| short(fit.residual_sd())),
            row(r_squared_name(is_centred), &|fit| share(fit.r_squared())),
            row("AIC", &|fit| criterion(fit.quality().aic())),
            row("BIC", &|fit| criterion(fit.quality().bic())),
        ]);
        grid(&rows, 1)
    }

    fn remedy(&self) -> Option<&Remedy> {
        self.checks()?.remedy.as_ref()
    }

    /// The standard errors that a report shows.
    fn holding_errors(&self) -> &[f64] {
        self.remedy().map_or(self.std_errors(), |remedy| &remedy.std_errors)
    }

    /// Which errors a report shows, and why.
    fn errors_in_words(&self) -> String {
        let inference = self.remedy().map(|remedy| remedy.inference).or(self.quality().inference);
        let kind = match inference.map(|it| (it.errors, it.freedom)) {
            Some((Errors::Unequal, _)) => "unequal (HC3)".to_owned(),
            Some((Errors::Correlated, freedom)) => {
                format!("correlated, with {} degrees of freedom", rounded(freedom, 3))
            }
            _ if self.robustness().is_some() => "classical, of the M-estimator".to_owned(),
            _ => "classical".to_owned(),
        };
        match self.remedy() {
            None => kind,
            Some(remedy) => format!(
                "{kind}{}; the residuals rule out {} errors",
                if remedy.is_sampled { ", estimated from a sample of the rows" } else { "" },
                self.quality().errors()
            ),
        }
    }

    /// A line that says what x and y stand for, if there is anything to say.
    fn variables(&self) -> String {
        let [x, y] = self.names().map(harmless);
        let [x_unit, y_unit] = self.units().map(|unit| unit.map(harmless));
        let x_unit = self.time_axis().map(ToString::to_string).or(x_unit);
        let meaning =
            |symbol: &str, name: String, unit: Option<String>| match (name == symbol, unit) {
                (true, unit) => Some(format!("{symbol} is in {}", unit?)),
                (false, Some(unit)) => Some(format!("{symbol} is {name}, in {unit}")),
                (false, None) => Some(format!("{symbol} is {name}")),
            };
        let meanings = Vec::from_iter(
            [meaning("y", y, y_unit), meaning("x", x, x_unit)].into_iter().flatten(),
        );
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
            "Linear regression on {}{}{}\n\n  {} =",
            counted(predictors, "predictor"),
            if self.has_intercept() { "" } else { ", with no intercept" },
            weighted_by(self.weights(), self.quality()),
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
            grid(&coefficient_table(terms, &self.estimates(level)?, level), 1),
            grid(&figures(self.quality(), self.skipped(), self.weights()), 2)
        ))
    }
}

fn coefficient_table(
    terms: impl Iterator<Item = String>,
    estimates: &[Estimate],
    level: f64,
) -> Vec<Vec<String>> {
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
    heading.chain(rows).collect()
}

/// The end of a report's title.
fn weighted_by(weights: Weights, quality: &Quality) -> String {
    match weights {
        Weights::Rule(rule) => format!(", weighted by {rule}"),
        Weights::None => String::new(),
        _ if quality.known_variance => ", weighted by 1/sigma^2".to_owned(),
        _ => ", weighted".to_owned(),
    }
}

/// The name and value of each figure of merit.
fn figures(quality: &Quality, skipped: u64, weights: Weights) -> Vec<Vec<String>> {
    let weighted = if weights == Weights::None { "" } else { " (weighted)" };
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
        ("residual SD", short(quality.residual_sd()) + weighted),
        ("RSS", short(quality.rss()) + weighted),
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
