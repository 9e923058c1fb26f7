//! `truefit compare`.

use std::io::Write;

use serde::Serialize;
use truefit::{Comparison, Fitter};
use truefit_table::Table;

use crate::arguments::{Compare, Format};
use crate::failure::Result;
use crate::input::groups::{self, Group, Held, Job, Read, Stop};
use crate::input::{Source, in_order};
use crate::output::Stdout;
use crate::output::files::Files;
use crate::output::results::{self, JSON_SEPARATOR};
use crate::output::table::{csv_number, csv_text};

const FIGURES: [&str; 8] =
    ["rss", "residual_sd", "r_squared", "aic", "bic", "cv_error", "score", "top_term_p_value"];

fn figures(row: &Comparison) -> [f64; 8] {
    let quality = &row.quality;
    let (rss, sd, r_squared) = (quality.rss(), quality.residual_sd(), quality.r_squared());
    [
        rss,
        sd,
        r_squared,
        quality.aic(),
        quality.bic(),
        row.cv_error,
        row.score,
        row.top_term_p_value,
    ]
}

#[derive(Serialize)]
struct Entry<'a> {
    group: Option<&'a str>,
    degree: usize,
    n: u64,
    chosen: bool,
    #[serde(flatten)]
    figures: std::collections::BTreeMap<&'static str, f64>,
}

impl Job for Compare {
    type Outcome = Vec<Comparison>;

    fn run(&self, source: &Source, read: Read, _: Option<&Held>) -> Result<Self::Outcome, Stop> {
        Fitter::new(&self.model.specification(self.degree, source)?).compare_passes(read)
    }
}

pub fn run(arguments: &Compare, out: &mut Stdout) -> Result<()> {
    let Compare { data, model, reading, .. } = arguments;
    Files::plan(&[Some(&data.file)], &[])?;
    let table = Table::open(&data.file, &reading.options())?;
    let mut source = Source::new(&table, &model.selection(data, &table), reading)?;
    let lists = groups::solve(&mut source, arguments)?;
    let mut groups = in_order(&lists)?;
    let (source, roles) = (&source, results::roles(&source));
    results::check_any(source, &groups)?;
    results::warn(source, &groups, |_| Vec::new());
    if arguments.output.format == Format::Text {
        results::write_preface(out, &data.file, source, &roles)?;
        return results::write_groups(out, &groups, "\n", |group, text| {
            results::group_text(source, group, text, |rows| Ok(Comparison::table(rows)))
        });
    }
    groups.retain(|group| group.outcome.is_ok());
    let rows = |group: &Group<Vec<Comparison>>| group.outcome.clone().unwrap_or_default();
    let key = source.reader.key();
    if arguments.output.format == Format::Json {
        source.account.note_skips();
        return results::write_json(out, &results::data_fields(source), "degrees", |out| {
            results::write_groups(out, &groups, JSON_SEPARATOR, |group, text| {
                let entry = |row: Comparison| {
                    results::json(&Entry {
                        group: key.map(|_| &*group.key),
                        degree: row.degree,
                        n: row.quality.n(),
                        chosen: row.is_chosen(),
                        figures: FIGURES.into_iter().zip(figures(&row)).collect(),
                    })
                };
                *text += &Vec::from_iter(rows(group).into_iter().map(entry)).join(JSON_SEPARATOR);
                Ok(())
            })
        });
    }
    results::note_preface(source, &roles);
    let names = ["degree", "n"].into_iter().chain(FIGURES).chain(["chosen"]).map(String::from);
    let header = key.map(|key| csv_text(&key.name())).into_iter().chain(names);
    out.write_all(results::line(header).as_bytes())?;
    results::write_groups(out, &groups, "", |group, text| {
        let line = |row: Comparison| {
            let counts = [row.degree.to_string(), row.quality.n().to_string()];
            let cells = key.map(|_| csv_text(&group.key)).into_iter().chain(counts);
            results::line(
                cells.chain(figures(&row).map(csv_number)).chain([row.is_chosen().to_string()]),
            )
        };
        text.extend(rows(group).into_iter().map(line));
        Ok(())
    })
}
