//! The table of degrees, with the evidence on which the automatic choice rests.

use std::iter;

use super::r_squared_name;
use super::text::{criterion, grid, probability, share, short};
use crate::Comparison;
use crate::fit::Criterion;

/// A column's heading, and its cell in a row.
type Column = (&'static str, fn(&Comparison) -> String);

impl Comparison {
    /// Whether the automatic choice takes this degree.
    pub fn is_chosen(&self) -> bool {
        self.choice.is_some_and(|(degree, _)| degree == self.degree)
    }

    /// The `rows` as a table that marks the automatic choice, with the reason for it below.
    pub fn table(rows: &[Self]) -> String {
        let leave_one_out = "leave-one-out error";
        let mut columns: Vec<Column> = vec![
            ("degree", |row| row.degree.to_string()),
            ("RSS", |row| short(row.quality.rss())),
            ("residual SD", |row| short(row.quality.residual_sd())),
            (r_squared_name(rows.iter().all(|row| row.quality.is_centred())), |row| {
                share(row.quality.r_squared())
            }),
            ("AIC", |row| criterion(row.quality.aic())),
            ("BIC", |row| criterion(row.quality.bic())),
            (leave_one_out, |row| short(row.cv_error)),
        ];
        let (choice, mut notes) = (rows.first().and_then(|row| row.choice), Vec::new());
        if let Some((degree, choice)) = choice {
            let beyond = if rows.iter().any(Self::is_chosen) { "" } else { ", beyond this table" };
            notes.push(format!("Chosen automatically: degree {degree}{beyond}: {choice}"));
            if rows.iter().any(|row| !row.score.is_nan()) {
                columns.push(("score", |row| if_any(row.score, criterion)));
                notes.push(
                    match choice.criterion {
                        Criterion::ChiSquared => {
                            "score: χ² and a price for each term, above the least"
                        }
                        _ => "score: the small-sample BIC, above the least",
                    }
                    .to_owned(),
                );
            }
            if rows.iter().any(|row| !row.top_term_p_value.is_nan()) {
                columns.push(("top term p", |row| if_any(row.top_term_p_value, probability)));
                notes.push(
                    "top term p: against its jackknife error; below 0.05 confirms the term".into(),
                );
            }
            columns.push(("", |row| if row.is_chosen() { "<- chosen" } else { "" }.to_owned()));
        }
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
        let lowest = Vec::from_iter(lowest.into_iter().flatten());
        notes.extend((!lowest.is_empty()).then(|| format!("Lowest: {}", lowest.join(", "))));

        let heading = columns.iter().map(|(name, _)| (*name).to_owned()).collect();
        let cells = rows.iter().map(|row| columns.iter().map(|(_, cell)| cell(row)).collect());
        let table = grid(&Vec::from_iter(iter::once(heading).chain(cells)), 0);
        let notes = String::from_iter(notes.iter().map(|note| format!("  {note}\n")));
        if notes.is_empty() { table } else { format!("{table}\n{notes}") }
    }
}

fn if_any(value: f64, text: fn(f64) -> String) -> String {
    if value.is_nan() { String::new() } else { text(value) }
}
