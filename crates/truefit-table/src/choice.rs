//! Which columns a request means.

use crate::cell::time;
use crate::column::{Column, Kind};
use crate::error::{Error, Result, list, printable, quote};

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
    /// Numbers. Only y is searched for missing-value markers.
    pub y: Choice,
    /// Further columns of numbers: sigma, weights, predictors.
    pub numbers: Vec<String>,
    /// Whether to add to `numbers` every other column of numbers, bar one that numbers the rows.
    pub all_numbers: bool,
    /// A column of text, by which to group the rows.
    pub key: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Chosen<'a> {
    pub x: Option<&'a Column>,
    pub y: Option<&'a Column>,
    pub numbers: Vec<&'a Column>,
    pub key: Option<&'a Column>,
}

fn catalogue(columns: &[Column]) -> String {
    if columns.iter().all(|column| column.name.is_none()) {
        return format!("the table has no header; its columns are numbered 1 to {}", columns.len());
    }
    let entry = |column: &Column| {
        format!("{} {}", column.number(), quote(column.name.as_deref().unwrap_or_default()))
    };
    format!("the columns are {}", list(columns.iter().map(entry)))
}

/// The column with this number or, failing that, this name: in full, with its unit or without.
pub(crate) fn find<'a>(columns: &'a [Column], wanted: &str) -> Result<&'a Column> {
    let exact = printable(wanted);
    if let Some(column) =
        exact.parse::<usize>().ok().and_then(|number| columns.get(number.checked_sub(1)?))
    {
        return Ok(column);
    }
    let folded = exact.to_lowercase();
    let is_wanted = |name: &str| name.to_lowercase() == folded;
    let stem_is_wanted = |name: &str| {
        name.split(['(', '[', ',', '/']).next().is_some_and(|stem| is_wanted(stem.trim()))
    };
    let rules: [&dyn Fn(&Column) -> bool; 5] = [
        &|column| column.name.as_ref() == Some(&exact),
        &|column| is_wanted(&column.name()),
        &|column| is_wanted(&column.label()),
        &|column| column.name.as_deref().is_some_and(stem_is_wanted),
        &|column| column.aliases.iter().any(|alias| is_wanted(alias)),
    ];
    for rule in rules {
        match columns.iter().filter(|column| rule(column)).collect::<Vec<_>>()[..] {
            [] => {}
            [column] => return Ok(column),
            ref several => {
                let numbers = list(several.iter().map(|column| column.number().to_string()));
                return Err(Error::usage(format!(
                    "{} names columns {numbers}; choose one by its number",
                    quote(wanted)
                )));
            }
        }
    }
    let is_garbled =
        columns.iter().any(|column| column.name().contains(char::REPLACEMENT_CHARACTER));
    let hint = if is_garbled {
        "; the header is not UTF-8, so use a number or name its --encoding"
    } else {
        ""
    };
    Err(Error::usage(format!("there is no column {}; {}{hint}", quote(wanted), catalogue(columns))))
}

fn numbers_rows(column: &Column) -> bool {
    let profile = &column.profile;
    match column.name.as_deref().map(str::to_lowercase).as_deref() {
        // A data frame's index keeps its gaps when rows are filtered out.
        Some("#" | "unnamed: 0" | "__index_level_0__") => profile.kind == Kind::Number,
        None => column.index == 0 && profile.is_index,
        Some("index" | "no" | "no." | "nr" | "nr." | "row" | "id" | "record" | "obs" | "序号") => {
            profile.counts_rows
        }
        _ => false,
    }
}

pub(crate) fn choose<'a>(columns: &'a [Column], request: &Request) -> Result<Chosen<'a>> {
    let named = |choice: &Choice| match choice {
        Choice::Named(name) => find(columns, name).map(Some),
        _ => Ok(None),
    };
    let by_row = matches!(&request.x, Choice::Named(name) if name.trim() == "0");
    let (mut x, mut y) = (if by_row { None } else { named(&request.x)? }, named(&request.y)?);
    let mut numbers =
        request.numbers.iter().map(|name| find(columns, name)).collect::<Result<Vec<_>>>()?;
    let key = request.key.as_ref().map(|name| find(columns, name)).transpose()?;
    let (wants_x, wants_y) = (request.x == Choice::Evident, request.y == Choice::Evident);

    let mut is_taken = vec![false; columns.len()];
    [x, y, key].iter().flatten().chain(&numbers).for_each(|column| is_taken[column.index] = true);
    let untaken = || columns.iter().filter(|column| !is_taken[column.index]);
    let mut free: Vec<_> = untaken()
        .filter(|column| matches!(column.kind(), Kind::Number | Kind::Date | Kind::Clock))
        .collect();
    // Some instruments write their settings in unnamed columns beside the data.
    let is_aside =
        |column: &Column| numbers_rows(column) || column.name.is_none() && column.profile.is_sparse;
    let others = free.iter().filter(|column| !is_aside(column)).count();
    if others >= usize::from(wants_x) + usize::from(wants_y) {
        free.retain(|column| !is_aside(column));
    }
    let rows = columns[0].profile.rows;
    if wants_x
        && wants_y
        && (1..=3).contains(&rows)
        && free.len() > rows + 1
        && columns.iter().all(|column| column.name.is_none())
    {
        return Err(Error::ambiguous(
            "the values seem to run across the lines; put x and y in columns, or choose columns with -x and -y",
        ));
    }
    let mut take = |wanted: &dyn Fn(&Column) -> bool| {
        free.iter().position(|column| wanted(column)).map(|at| free.remove(at))
    };
    let is_called = |column: &Column, name| column.name().eq_ignore_ascii_case(name);
    let is_number = |column: &Column| column.kind() == Kind::Number;
    if wants_y {
        y = take(&|column| is_called(column, "y") && is_number(column));
    }
    if wants_x {
        x = take(&|column| is_called(column, "x"))
            .or_else(|| take(&|column| !is_number(column)))
            .or_else(|| take(&|_| true));
    }
    if wants_y && y.is_none() {
        y = take(&|column| is_number(column) && x.is_none_or(|x| column.index > x.index))
            .or_else(|| take(&is_number));
        if y.is_none() && wants_x {
            y = x.take_if(|x| is_number(x));
        }
    }
    if request.all_numbers {
        numbers.extend(free.into_iter().filter(|column| is_number(column)));
    }

    // Counting rows in place of an x that could not be read would give a wrong fit.
    if let (true, None, Some(y)) = (wants_x, x, y) {
        if let Some(column) = untaken().find(|column| column.profile.hides_x) {
            let (cause, y) = (unreadable(column), y.mention());
            return Err(Error::data(format!(
                "{cause}; to fit {y} against the row number, give -x 0"
            )));
        }
        if let Some(column) = untaken().find(|column| {
            column.kind() == Kind::Empty && column.name.is_some() && columns.len() == 2
        }) {
            return Err(Error::data(format!("{} has no values", column.mention())));
        }
    }
    if wants_y && y.is_none() || wants_x && x.is_none() && y.is_none() {
        if let Some(column) = untaken().find(|column| column.profile.hides_x) {
            return Err(unreadable(column));
        }
        let option = if wants_y { "-y" } else { "-x" };
        return Err(Error::data(format!(
            "no column of numbers is left for {option}; {}",
            catalogue(columns)
        )));
    }
    for column in y.iter().chain(&numbers) {
        if matches!(column.kind(), Kind::Date | Kind::Clock) {
            return Err(Error::data(format!(
                "{} holds dates or times, which can only be x",
                column.mention()
            )));
        }
    }
    match [x, y]
        .iter()
        .flatten()
        .chain(&numbers)
        .find(|column| column.kind() == Kind::Text && !column.profile.has_numbers)
    {
        Some(column) => Err(unreadable(column)),
        None => Ok(Chosen { x, y, numbers, key }),
    }
}

fn unreadable(column: &Column) -> Error {
    let example = quote(&column.profile.example);
    if time::has_day_or_year(&column.profile.example) {
        return Error::ambiguous(format!(
            "{} holds dates such as {example}, whose number may be a day or a year; save them with the year in full",
            column.mention()
        ));
    }
    Error::data(format!(
        "{} holds text such as {example}, which is no number and no date such as 2025-03-01 14:30",
        column.mention()
    ))
}
