//! The rows that a command uses: within `--x-range`, of some weight, and with dates made numbers.
//!
//! A time axis starts at the earliest row used, which is known only after a reading. So the first
//! reading guesses the axis, and is repeated if the guess was wrong.

use std::borrow::Cow;
use std::io::{self, IsTerminal};
use std::ops::{Range, RangeInclusive};

use truefit::{Error, Pass, TimeAxis, TimeUnit, WeightRule, Weighting};
use truefit_table::{
    Batch, Choice, Column, Kind, Reader, Report, Request, Scan, Table, Values, key_text,
    parse_number, parse_range, parse_time,
};

use super::{Account, Selection, Variable};
use crate::arguments::Reading;
use crate::console::{self, Progress};
use crate::failure::{Failure, Result};

/// The name of x in a table that has only y.
pub const ROW_NUMBER: &str = "row number";

/// The most columns that a report names as left over.
const NAMES_SHOWN: usize = 8;

/// The rows of one batch that are used.
pub struct Rows<'a> {
    pub x: Cow<'a, [f64]>,
    pub y: Cow<'a, [f64]>,
    pub numbers: Vec<Cow<'a, [f64]>>,
    pub lines: Cow<'a, [u64]>,
    batch: &'a Batch,
    /// Their places in the batch, unless they are all of it.
    picked: Option<Vec<usize>>,
    has_keys: bool,
}

impl Rows<'_> {
    /// The key of a row. Without `--by` it is empty.
    #[inline]
    pub fn key(&self, row: usize) -> &[u8] {
        self.batch.key_bytes(self.picked.as_ref().map_or(row, |picked| picked[row]))
    }

    /// Each stretch of rows in one group, with the group's key.
    pub fn runs(&self) -> impl Iterator<Item = (Cow<'_, str>, Range<usize>)> {
        let key = |row: usize| self.key(row);
        let mut next = Some((key(0), 0));
        std::iter::from_fn(move || {
            let (current, start) = next.take()?;
            let later = (start + 1..self.lines.len()).take_while(|_| self.has_keys);
            next = (later.map(|row| (key(row), row))).find(|(key, _)| *key != current);
            let end = next.as_ref().map_or(self.lines.len(), |&(_, row)| row);
            Some((key_text(current), start..end))
        })
    }
}

/// Every row used, in the file's order.
#[derive(Default)]
pub struct Columns {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    pub numbers: Vec<Vec<f64>>,
    pub lines: Vec<u64>,
}

enum Bounds {
    None,
    Numbers(RangeInclusive<f64>),
    Times(RangeInclusive<i128>),
}

/// A table's chosen columns, which can be read any number of times.
pub struct Source<'t> {
    pub reader: Reader<'t>,
    pub variable: Variable,
    pub weighting: Weighting,
    pub rule: Option<WeightRule>,
    /// Empty until a reading is [accepted](Source::accept).
    pub account: Account,
    table: &'t Table,
    bounds: Bounds,
    unit: Option<TimeUnit>,
    step: Option<f64>,
    is_settled: bool,
}

impl<'t> Source<'t> {
    pub fn new(table: &'t Table, selection: &Selection, reading: &Reading) -> Result<Self> {
        check_x_options(&selection.request.x, reading)?;
        let mut source = Self::plain(table, selection, reading, None)?;
        match source.reader.likely_times()? {
            Some(times) => source.variable.axis = Some(source.axis_over(times)),
            None if reading.time_unit.is_some() => {
                return Err(Failure::Usage(
                    "--time-unit needs dates or times as x, and x holds plain numbers".into(),
                ));
            }
            None if reading.date_order.is_some() => {
                console::warn("--date-order has no effect, since x holds no dates");
            }
            None => {}
        }
        Ok(source)
    }

    /// A source whose x must mean what it does in a fit, where it was counted along `axis`.
    pub fn along(
        axis: Option<TimeAxis>,
        table: &'t Table,
        selection: &Selection,
        reading: &Reading,
    ) -> Result<Self> {
        let mut source = Self::plain(table, selection, reading, Some(axis.is_some()))?;
        if source.has_times() && axis.is_none() {
            return Err(Failure::Data(format!(
                "{} holds dates or times, and the curve's x is a plain number",
                source.x_mention()
            )));
        }
        (source.variable.axis, source.is_settled) = (axis, true);
        Ok(source)
    }

    fn plain(
        table: &'t Table,
        selection: &Selection,
        reading: &Reading,
        counts_x: Option<bool>,
    ) -> Result<Self> {
        let reader = Reader::new(table, &Request { counts_x, ..selection.request.clone() })?;
        let kind = reader.x().map(Column::kind);
        let date_order = reader.date_order();
        let bounds = match (selection.x_range, kind) {
            (None, _) => Ok(Bounds::None),
            (Some(range), Some(Kind::Date | Kind::Clock)) => parse_range(range, |end| {
                parse_time(end, date_order)
            })
            .map(|(low, high)| Bounds::Times(low.unwrap_or(i128::MIN)..=high.unwrap_or(i128::MAX))),
            (Some(range), _) => {
                parse_range(range, |end| parse_number(end, reading.decimal)).map(|(low, high)| {
                    Bounds::Numbers(low.unwrap_or(f64::MIN)..=high.unwrap_or(f64::MAX))
                })
            }
        };
        let unit = reading.time_unit.or(reader.counts_x().then_some(TimeUnit::Nanosecond));
        Ok(Self {
            reader,
            variable: Variable {
                axis: None,
                is_clock: kind == Some(Kind::Clock),
                date_order,
                decimal: reading.decimal,
            },
            weighting: selection.weighting,
            rule: selection.rule,
            account: Account::default(),
            table,
            bounds: bounds.map_err(|error| Failure::from(error).about("--x-range"))?,
            unit,
            step: reading.step,
            is_settled: false,
        })
    }

    pub fn is_weighted(&self) -> bool {
        self.rule.is_some() || self.weighting != Weighting::Equal
    }

    fn has_times(&self) -> bool {
        self.reader.x().is_some_and(Column::is_time)
    }

    fn axis_over(&self, (earliest, latest): (i128, i128)) -> TimeAxis {
        let unit = self.unit.unwrap_or(TimeUnit::within(latest.abs_diff(earliest)));
        TimeAxis::covering(earliest, latest).with_unit(unit)
    }

    /// Takes the account of a reading. Gives false if x has changed its meaning, so that the
    /// reading must be repeated.
    pub fn accept(&mut self, account: Account) -> Result<bool> {
        if account.used() == 0 {
            return Err(Failure::Data(match account.outside {
                0 => "no rows are usable: they all have zero weight".to_owned(),
                outside => format!(
                    "no rows are usable: {outside} of {} have {} outside --x-range",
                    account.report.used,
                    self.x_mention()
                ),
            }));
        }
        let is_valid = self.keeps_axis(&account);
        if let (Some(times), false) = (account.times, self.is_settled) {
            self.variable.axis = Some(self.axis_over(times).with_utc(account.report.has_offsets));
        }
        (self.account, self.is_settled) = (account, true);
        Ok(is_valid)
    }

    /// Whether x has the meaning that a reading with this `account` would give it.
    pub fn keeps_axis(&self, account: &Account) -> bool {
        self.is_settled
            || account.times.is_none_or(|times| Some(self.axis_over(times)) == self.variable.axis)
    }

    /// Gives every row to an empty `pass`. The inner error is about the first row that it refuses.
    pub fn give(&self, pass: &mut Pass) -> Result<(Result<()>, Account)> {
        let request = pass.clone();
        let (shares, account) = self.scan(
            || Ok(request.clone()),
            |share: &mut Result<Pass, (u64, Error)>, rows| {
                let weights = rows.numbers.first().map(|weights| (&**weights).into());
                if let Ok(Err(error)) =
                    share.as_mut().map(|it| it.update(&*rows.x, &*rows.y, weights))
                {
                    *share = Err((rows.lines[error.row().unwrap_or(0)], error));
                }
            },
        )?;
        let faults = shares.iter().filter_map(|share| share.as_ref().err());
        if let Some((line, error)) = faults.min_by_key(|(line, _)| line) {
            return Ok((Err(self.explain_by(error.clone(), |_| *line)), account));
        }
        shares.into_iter().flatten().try_for_each(|share| pass.merge(share))?;
        Ok((Ok(()), account))
    }

    /// Folds the rows, in no set order, into a state for each thread.
    pub fn scan<S: Send>(
        &self,
        start: impl Fn() -> S + Sync,
        fold: impl Fn(&mut S, &Rows) + Sync,
    ) -> Result<(Vec<S>, Account)> {
        let (states, report) = scanning(true, |scan| {
            let start = || (start(), Account::default());
            self.reader.scan(scan, start, |(state, account), batch| {
                if let Some(rows) = self.select(batch, account) {
                    fold(state, &rows);
                }
            })
        })?;
        let mut total = Account::default();
        let states = states.into_iter().map(|(state, account)| {
            total.merge(account);
            state
        });
        Ok((states.collect(), with_report(total, report)))
    }

    /// Shows `visit` the rows in the file's order. `prints` says that it writes to standard output.
    pub fn scan_in_order(
        &self,
        prints: bool,
        mut visit: impl FnMut(&Rows) -> Result<()> + Send,
    ) -> Result<Account> {
        let mut account = Account::default();
        let report = scanning(!(prints && io::stdout().is_terminal()), |scan| {
            self.reader.scan_in_order(scan, |batch| {
                (self.select(batch, &mut account)).map_or(Ok(()), |rows| visit(&rows))
            })
        })?;
        Ok(with_report(account, report))
    }

    /// Reads every row into memory.
    pub fn collect(&mut self) -> Result<Columns> {
        loop {
            let mut all = Columns::default();
            all.numbers.resize(self.reader.numbers().len(), Vec::new());
            let account = self.scan_in_order(false, |rows| {
                all.x.extend_from_slice(&rows.x);
                all.y.extend_from_slice(&rows.y);
                all.lines.extend_from_slice(&rows.lines);
                let columns = all.numbers.iter_mut().zip(&rows.numbers);
                columns.for_each(|(column, more)| column.extend_from_slice(more));
                Ok(())
            })?;
            if self.accept(account)? {
                return Ok(all);
            }
        }
    }

    fn select<'b>(&self, batch: &'b Batch, account: &mut Account) -> Option<Rows<'b>> {
        let weights = (self.weighting == Weighting::Relative).then(|| batch.numbers(0));
        let has_weightless = weights.is_some_and(|weights| weights.contains(&0.0));
        let picked = (has_weightless || !matches!(self.bounds, Bounds::None)).then(|| {
            let x = batch.x();
            let is_used = |&row: &usize| {
                let is_inside = match (&self.bounds, x) {
                    (Bounds::Numbers(range), Values::Numbers(x)) => range.contains(&x[row]),
                    (Bounds::Times(range), Values::Times(x)) => range.contains(&x[row]),
                    _ => true,
                };
                let is_weightless = is_inside && weights.is_some_and(|weights| weights[row] == 0.0);
                account.outside += u64::from(!is_inside);
                if is_weightless {
                    account.skip_weightless(batch.lines()[row]);
                }
                is_inside && !is_weightless
            };
            (0..batch.lines().len()).filter(is_used).collect::<Vec<_>>()
        });
        let picked = picked.filter(|picked| picked.len() < batch.lines().len());
        let x = match (batch.x(), self.variable.axis) {
            (Values::Numbers(x), _) => pick(x, &picked),
            (Values::Times(times), axis) => {
                let (times, axis) = (pick(times, &picked), axis.expect("times come with an axis"));
                account.cover(times.iter().copied());
                times.iter().map(|&time| axis.x(time)).collect()
            }
        };
        let numbers = (0..self.reader.numbers().len()).map(|index| batch.numbers(index));
        let rows = Rows {
            x,
            y: pick(batch.y(), &picked),
            numbers: numbers.map(|column| pick(column, &picked)).collect(),
            lines: pick(batch.lines(), &picked),
            batch,
            picked,
            has_keys: self.reader.key().is_some(),
        };
        (!rows.lines.is_empty()).then_some(rows)
    }

    /// The names of x and y, with their units.
    pub fn labels(&self) -> [String; 2] {
        let label = |column: Option<&Column>| column.map_or_else(|| self.counter(), Column::label);
        [label(self.reader.x()), label(self.reader.y())]
    }

    /// The name of an x that counts the rows.
    pub fn counter(&self) -> String {
        let stepped =
            |step| format!("{ROW_NUMBER} from 0, times {}", Variable::default().show(step));
        self.step.map_or(ROW_NUMBER.into(), stepped)
    }

    /// The columns that y was chosen over, as a line of a report.
    pub fn left_over(&self) -> Option<(&'static str, String)> {
        let columns = self.reader.left_over();
        let mut names = Vec::from_iter(columns.iter().take(NAMES_SHOWN).map(|it| it.name()));
        names.extend(
            (columns.len() > NAMES_SHOWN)
                .then(|| format!("and {} more", columns.len() - NAMES_SHOWN)),
        );
        (!names.is_empty()).then(|| ("not used", names.join(", ")))
    }

    /// How a message refers to x.
    pub fn x_mention(&self) -> String {
        (self.reader.x()).map_or(format!("the {ROW_NUMBER}"), Column::mention)
    }

    /// The worksheet, if there is one, and the line where the table starts.
    pub fn place(&self) -> String {
        let line = self.table.first_line();
        match self.table.sheet() {
            Some(sheet) => format!("sheet '{sheet}', from row {line}"),
            None => format!("from line {line}"),
        }
    }

    /// An error of the library in terms of this table. `lines` are those of the rows it was given.
    pub fn explain(&self, error: Error, lines: &[u64]) -> Failure {
        self.explain_by(error, |row| lines.get(row).copied().unwrap_or_default())
    }

    /// The same, where `line` gives the line of a row.
    pub fn explain_by(&self, error: Error, line: impl Fn(usize) -> u64) -> Failure {
        let weights = || (self.reader.numbers().first()).map_or_else(String::new, |c| c.mention());
        Failure::Data(match error {
            Error::NegativeWeight { row, value } => format!(
                "line {}: the weight in {} is negative ({value:?}); weights must be 0 or more",
                line(row),
                weights()
            ),
            Error::NonPositiveSigma { row, value } => format!(
                "line {}: sigma in {} is {value:?}; it must be positive",
                line(row),
                weights()
            ),
            Error::Unweighable { rule, row, value } => format!(
                "line {}: --weights {rule} gives no positive, finite weight at {value:?}; leave out \
                 such rows, or give a column of weights",
                line(row)
            ),
            Error::TooFewDistinct { degree, needed, found } => format!(
                "degree {degree} needs {needed} distinct x values; {} has {found}, so lower the \
                 degree or add points",
                self.x_mention()
            ),
            Error::ConflictingKnots { x, rows } => format!(
                "lines {} and {} have the same x ({} in {}) and different y; remove one, or fit \
                 or smooth instead",
                line(rows[0]),
                line(rows[1]),
                self.variable.show(x),
                self.x_mention()
            ),
            _ => return error.into(),
        })
    }
}

/// Refuses an option that says what x is, if the call has another x or none.
fn check_x_options(x: &Choice, reading: &Reading) -> Result<()> {
    let given = [
        ("--date", reading.date.is_some()),
        ("--step", reading.step.is_some()),
        ("--date-format", reading.date_format.is_some()),
    ];
    let is_counter = matches!(x, Choice::Named(name) if name.trim() == "0");
    match (x, given.into_iter().find_map(|(option, is_given)| is_given.then_some(option))) {
        (Choice::Unused, Some(option)) => {
            Err(Failure::Usage(format!("{option} says how to read x, and no such x is read here")))
        }
        (Choice::Named(_), Some("--date")) => {
            Err(Failure::conflict("-x", "--date", "each of them names x"))
        }
        (Choice::Named(_), Some("--step")) if !is_counter => {
            Err(Failure::conflict("-x", "--step", "the steps count rows, so give -x 0"))
        }
        (_, Some("--date-format")) if is_counter => {
            Err(Failure::conflict("-x 0", "--date-format", "the row number is no date"))
        }
        _ => Ok(()),
    }
}

fn scanning<T>(shows_progress: bool, work: impl FnOnce(Scan) -> T) -> T {
    let progress = Progress::new(shows_progress);
    work(Scan {
        threads: truefit::max_threads(),
        progress: Some(&|done, total| progress.show(done, total)),
    })
}

fn with_report(mut account: Account, report: Report) -> Account {
    account.report = report;
    account
}

/// The `picked` values, or all of them. A column that was not requested stays empty.
fn pick<'a, T: Copy>(values: &'a [T], picked: &Option<Vec<usize>>) -> Cow<'a, [T]> {
    match picked {
        Some(picked) if !values.is_empty() => picked.iter().map(|&row| values[row]).collect(),
        _ => values.into(),
    }
}
