//! Which columns a request means.

use crate::column::{Column, Kind};
use crate::error::{Error, Result};
use crate::evident::{Search, is_aside, unreadable};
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

/// Whether a column that [looks idle](crate::profile::Profile::is_idle) is so to the last row.
pub(crate) type StaysIdle<'f> = &'f dyn Fn(&Column) -> Result<bool>;

pub(crate) fn choose<'a>(
    table: &'a Table,
    request: &Request,
    stays_idle: StaysIdle,
) -> Result<Chosen<'a>> {
    let (x, wants_x) = named_x(table, &request.x)?;
    let mut chosen = Chosen {
        x,
        y: if let Choice::Named(name) = &request.y { Some(table.column(name)?) } else { None },
        numbers: request.numbers.iter().map(|name| table.column(name)).collect::<Result<_>>()?,
        key: request.key.as_ref().map(|name| table.column(name)).transpose()?,
        left_over: Vec::new(),
    };
    let mut is_taken = vec![false; table.columns().len()];
    let taken = chosen.x.iter().chain(&chosen.y).chain(&chosen.key).chain(&chosen.numbers);
    taken.for_each(|column| is_taken[column.index] = true);
    let mut free = Vec::from_iter(table.columns().iter().filter(|column| !is_taken[column.index]));
    free.sort_by_key(|column| !column.is_index);
    let mut search =
        Search { table, free, wants_x, wants_y: request.y == Choice::Evident, stays_idle };
    search.by_name_or_time(&mut chosen)?;
    search.by_order(&mut chosen, request.y == Choice::Unused)?;
    let rest = search.free.iter().filter(|it| it.kind() == Kind::Number && !is_aside(it));
    if request.all_numbers {
        chosen.numbers.extend(rest);
    } else if request.y == Choice::Evident {
        chosen.left_over.extend(rest);
    }
    if let Some(column) = chosen.y.iter().chain(&chosen.numbers).find(|column| column.is_time()) {
        return Err(Error::data(format!(
            "{} holds dates or times, which can only be x",
            column.mention()
        )));
    }
    let plain_x = chosen.x.first().filter(|_| table.options.date_format.is_none());
    let mut values = plain_x.into_iter().chain(&chosen.y).chain(&chosen.numbers);
    match values.find(|it| it.kind() == Kind::Text && it.profile.values().next().is_none()) {
        Some(column) if plain_x.is_some_and(|x| x.index == column.index) => {
            Err(Error::data(unreadable(column) + "; for other dates give")
                .offer("date_format", &[""]))
        }
        Some(column) => Err(Error::data(unreadable(column))),
        None => Ok(chosen),
    }
}

/// The columns that the call names as x, and whether it leaves x open.
fn named_x<'a>(table: &'a Table, x: &Choice) -> Result<(Vec<&'a Column>, bool)> {
    let (columns, options) = (table.columns(), &table.options);
    Ok(match (x, &options.date) {
        (Choice::Unused, _) => (Vec::new(), false),
        (_, Some(list)) => (table.listed(list)?, false),
        _ if options.step.is_some() => (Vec::new(), false),
        (Choice::Evident, _) => (Vec::new(), true),
        (Choice::Named(name), _)
            if name.trim() == "0" && columns.iter().all(|it| it.name() != "0") =>
        {
            (Vec::new(), false)
        }
        (Choice::Named(name), _) => {
            let x = table.column(name)?;
            // A date and the time of day after it are one x.
            let is_pair = |[date, clock]: &&[Column; 2]| {
                joined::takes_time(date, clock) && [date.index, clock.index].contains(&x.index)
            };
            let pair =
                columns.array_windows().find(is_pair).filter(|_| options.date_format.is_none());
            (pair.map_or(vec![x], Vec::from_iter), false)
        }
    })
}
