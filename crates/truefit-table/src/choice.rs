//! Which columns a request means.

use crate::column::{Column, Kind};
use crate::error::{Error, Result};
use crate::evident::{Search, unreadable};
use crate::joined;
use crate::table::Table;

/// How x or y is chosen.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub enum Choice {
    /// The column that a reader of the table would take.
    #[default]
    Evident,
    /// A name, in any letter case, or a number from 1.
    Named(String),
    /// It is not needed.
    Unused,
}

impl From<Option<String>> for Choice {
    /// An option that was left out asks for the evident column.
    fn from(argument: Option<String>) -> Self {
        argument.map_or(Self::Evident, Self::Named)
    }
}

/// The columns to read, each by name or by number from 1. The default is the evident x and y.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// Numbers or times. Column 0 is the row number, and so is the evident x of a table with only y.
    pub x: Choice,
    /// Numbers.
    pub y: Choice,
    /// Further columns of numbers: sigma, weights, predictors.
    pub numbers: Vec<String>,
    /// Whether to add to `numbers` every other column of numbers, bar one that numbers the rows.
    pub all_numbers: bool,
    /// Whether `numbers` are predictors, which are searched for missing-value markers as x is.
    pub predictors: bool,
    /// A column of text, by which to group the rows.
    pub key: Option<String>,
    /// Whether whole numbers past 2^53 in x are read as times, in nanoseconds. By default they are
    /// if doubles would blur their differences.
    pub counts_x: Option<bool>,
}

#[derive(Debug, Default)]
pub(crate) struct Chosen<'a> {
    /// The columns that give x between them. With none it is the row number, or unused.
    pub x: Vec<&'a Column>,
    pub y: Option<&'a Column>,
    pub numbers: Vec<&'a Column>,
    pub key: Option<&'a Column>,
    /// Other columns of numbers that could have been y, if it was not named.
    pub left_over: Vec<&'a Column>,
}

pub(crate) fn choose<'a>(table: &'a Table, request: &Request) -> Result<Chosen<'a>> {
    let x = named_x(table, &request.x)?;
    let opens_x = x.is_none();
    let chosen = Chosen {
        x: x.unwrap_or_default(),
        y: if let Choice::Named(name) = &request.y { Some(table.column(name)?) } else { None },
        numbers: request.numbers.iter().map(|name| table.column(name)).collect::<Result<_>>()?,
        key: request.key.as_ref().map(|name| table.column(name)).transpose()?,
        left_over: Vec::new(),
    };
    let chosen = Search { table, request, opens_x, chosen }.complete()?;
    let numbers = || chosen.y.iter().chain(&chosen.numbers);
    let is_unreadable = |it: &&&Column| it.kind == Kind::Text && it.profile().values().count() == 0;
    let plain_x = chosen.x.first().filter(|_| table.options.date_format.is_none());
    if let Some(column) = numbers().find(|column| column.is_time()) {
        Err(Error::data(column.mention() + " holds dates or times, which can only be x"))
    } else if let Some(x) = plain_x.filter(is_unreadable) {
        Err(Error::data(unreadable(x) + "; for other dates give").ask("date_format"))
    } else if let Some(column) = numbers().find(is_unreadable) {
        Err(Error::data(unreadable(column)))
    } else {
        Ok(chosen)
    }
}

/// The columns that the call names as x, unless it leaves x open.
fn named_x<'a>(table: &'a Table, x: &Choice) -> Result<Option<Vec<&'a Column>>> {
    let (columns, options) = (table.columns(), &table.options);
    let is_counter = |name: &str| name.trim() == "0" && columns.iter().all(|it| it.name() != "0");
    Ok(Some(match (x, &options.date) {
        (Choice::Unused, _) => Vec::new(),
        (_, Some(list)) => table.listed(list)?,
        _ if options.step.is_some() => Vec::new(),
        (Choice::Evident, _) => return Ok(None),
        (Choice::Named(name), _) if is_counter(name) => Vec::new(),
        (Choice::Named(name), _) => {
            let x = table.column(name)?;
            // A date and the time of day after it are one x.
            let is_pair = |[date, clock]: &&[Column; 2]| {
                [date.index, clock.index].contains(&x.index) && joined::takes_time(date, clock)
            };
            let pair = columns.array_windows().find(is_pair);
            pair.filter(|_| options.date_format.is_none()).map_or(vec![x], Vec::from_iter)
        }
    }))
}
