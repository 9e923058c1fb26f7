//! A table's columns, and the finding of one by name or number.

use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result, list, printable, quote};
use crate::parquet::Parquet;
pub use crate::profile::Kind;
use crate::profile::Profile;

/// One column of a table.
#[derive(Debug, Clone, Default)]
pub struct Column {
    pub(crate) index: usize,
    pub(crate) name: Option<String>,
    pub(crate) unit: Option<String>,
    /// Its cells in the header's other rows.
    pub(crate) aliases: Vec<String>,
    /// Whether it is a data frame's index, which counts as coming first wherever it is stored.
    pub(crate) is_index: bool,
    pub(crate) kind: Kind,
    pub(crate) sampled: OnceLock<Profile>,
    /// A file that vouches for its numbers, and how many rows to sample if that is ever needed.
    pub(crate) deferred: Option<(Arc<Parquet>, usize)>,
}

impl Column {
    /// Its place in the file, from 1.
    pub fn number(&self) -> usize {
        self.index + 1
    }

    /// Its header, free of control characters, or `column N` if it has none.
    pub fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("column {}", self.number()))
    }

    /// Its unit, from a row of units or from the cells themselves.
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// Its name and unit, for an axis: `CH1 (Volt)`.
    pub fn label(&self) -> String {
        self.unit().map_or_else(|| self.name(), |unit| format!("{} ({unit})", self.name()))
    }

    /// What it holds.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether it holds dates or times.
    pub fn is_time(&self) -> bool {
        matches!(self.kind(), Kind::Date | Kind::Clock)
    }

    /// Whether the header gives it a name.
    pub fn has_name(&self) -> bool {
        self.name.is_some()
    }

    /// How a message refers to it: `column 'dose'`, or `column 3`.
    pub fn mention(&self) -> String {
        self.name.as_ref().map_or_else(|| self.name(), |name| format!("column {}", quote(name)))
    }

    /// What its first cells say. Any damage to them is for a scan to report.
    pub(crate) fn profile(&self) -> &Profile {
        let cells =
            || self.deferred.as_ref().and_then(|(file, rows)| file.sample(self.index, *rows).ok());
        self.sampled.get_or_init(|| Profile::of(cells().unwrap_or_default(), &[]))
    }

    /// The words of its header, in lower case.
    pub(crate) fn words(&self) -> Vec<String> {
        let words = self.name.as_deref().unwrap_or_default().split(|c: char| !c.is_alphabetic());
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    }
}

/// Adds the list of `columns` to an error.
pub(crate) fn listing(mut error: Error, columns: &[Column]) -> Error {
    let entry = |it: &Column| (it.name.as_ref().map(quote), quote(it.profile().example()));
    error.columns = columns.iter().map(entry).collect();
    error
}

/// The column with this name or, failing that, this number, or this name without its unit.
pub(crate) fn find<'a>(columns: &'a [Column], wanted: &str) -> Result<&'a Column> {
    let exact = printable(wanted);
    let folded = exact.to_lowercase();
    let number = folded.strip_prefix("column ").unwrap_or(&folded).parse().ok();
    let is_wanted = |name: &str| name.to_lowercase() == folded;
    let stem_is_wanted = |name: &str| {
        name.split(['(', '[', ',', '/']).next().is_some_and(|stem| is_wanted(stem.trim()))
    };
    let rules: [&dyn Fn(&Column) -> bool; 6] = [
        &|column| column.name.as_ref() == Some(&exact),
        &|column| is_wanted(&column.name()),
        &|column| Some(column.number()) == number,
        &|column| is_wanted(&column.label()),
        &|column| column.name.as_deref().is_some_and(stem_is_wanted),
        &|column| column.aliases.iter().any(|alias| is_wanted(alias)),
    ];
    let wanted = quote(wanted);
    for rule in rules {
        match columns.iter().filter(|column| rule(column)).collect::<Vec<_>>()[..] {
            [] => {}
            [column] => return Ok(column),
            ref several => {
                let numbers = list(several.iter().map(|column| column.number().to_string()));
                let advice =
                    format!("choose one by its place, such as 'column {}'", several[0].number());
                return Err(Error::usage(format!("{wanted} names columns {numbers}; {advice}")));
            }
        }
    }
    let absent = |hint: &str| Error::usage(format!("there is no column {wanted}{hint}"));
    let labels = columns.iter().take(4).flat_map(|column| &column.profile().cells);
    let error = if columns.iter().any(|it| it.name().contains(char::REPLACEMENT_CHARACTER)) {
        absent("; the header is not UTF-8, so use a number or name its").ask("encoding")
    } else if number.is_none() && labels.map(printable).any(|label| is_wanted(&label)) {
        absent(", but there is such a row; if the series run along rows, give").ask("transpose")
    } else {
        absent("")
    };
    Err(listing(error, columns))
}
