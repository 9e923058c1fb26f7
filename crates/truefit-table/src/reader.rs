//! Repeatable scans of a table's chosen columns.

use std::sync::{Mutex, OnceLock};

use crate::batch::Batch;
use crate::cell::number::Evidence;
use crate::cell::{parse_number, time::DAY};
use crate::choice::{Choice, Chosen, Request, choose};
use crate::column::{Column, Kind, passes_midnight};
use crate::error::{Error, Result};
use crate::field::{Field, Fields, Slot, settle_date_order};
use crate::markers::{self, MARKERS, Spread, Verdict};
use crate::options::{DateOrder, Decimal, Missing};
use crate::pipeline::{self, Scan, Steps, lock};
use crate::report::{Reason, Report};
use crate::table::{Source, Table};
use crate::{parquet, text};

/// A table's chosen columns, which can be scanned any number of times.
#[derive(Debug)]
pub struct Reader<'a> {
    table: &'a Table,
    chosen: Chosen<'a>,
    fields: Fields<'a>,
    counts_rows: bool,
    verdict: OnceLock<Verdict>,
}

impl<'a> Reader<'a> {
    /// Chooses columns of `table`. Dates that read both ways are searched for one that does not.
    ///
    /// # Errors
    ///
    /// If a column does not exist or holds the wrong kind of value, or the dates stay ambiguous.
    pub fn new(table: &'a Table, request: &Request) -> Result<Self> {
        let (columns, options) = (table.columns(), &table.options);
        let mut chosen = choose(columns, request)?;
        let mut slots = Vec::new();
        if let Some(x) = chosen.x {
            // A date and the time of day next to it are one x.
            let is_pair = |pair: &&[Column]| {
                pair[0].kind() == Kind::Date
                    && !pair[0].profile.has_time_of_day
                    && pair[1].kind() == Kind::Clock
            };
            let pair = columns
                .windows(2)
                .filter(is_pair)
                .find(|pair| pair.iter().any(|column| column.index == x.index));
            let x = pair.map_or(x, |pair| &pair[0]);
            slots.push((
                x,
                match (x.kind(), options.date_order) {
                    (Kind::Date, None) if !x.profile.is_serial => {
                        Slot::Time(settle_date_order(&table.source, x)?)
                    }
                    (Kind::Date | Kind::Clock, order) => {
                        Slot::Time(order.unwrap_or(DateOrder::Dmy))
                    }
                    _ => Slot::Number(Batch::X),
                },
            ));
            slots.extend(pair.map(|pair| (&pair[1], Slot::TimeOfDate)));
            chosen.x = Some(x);
        }
        slots.extend(chosen.y.map(|y| (y, Slot::Number(Batch::Y))));
        slots.extend(
            chosen
                .numbers
                .iter()
                .zip(Batch::FURTHER..)
                .map(|(column, slot)| (*column, Slot::Number(slot))),
        );
        slots.extend(chosen.key.map(|key| (key, Slot::Key)));

        let proven = |column: &Column| match column.profile.decimal {
            Some(Evidence::Proves(decimal)) if column.kind() == Kind::Number => Some(decimal),
            _ => None,
        };
        let usual = columns.iter().find_map(proven);
        let usual = usual
            .filter(|&usual| columns.iter().filter_map(proven).all(|decimal| decimal == usual));
        let field = |(column, slot): (&Column, Slot)| {
            let has_points = column.profile.decimal == Some(Evidence::Either(Decimal::Point));
            let decimal = options
                .decimal
                .or(proven(column))
                .or(usual)
                .or(has_points.then_some(Decimal::Point));
            Field {
                column: column.clone(),
                slot,
                decimal: decimal.map_or_else(OnceLock::new, |decimal| Ok(decimal).into()),
            }
        };
        let missing_word = match &options.missing {
            Some(Missing::Value(word)) => Some(word.as_str()),
            _ => None,
        };
        let as_number = |word: &str| {
            word.parse().ok().or_else(|| parse_number(word, options.decimal.or(usual)).ok())
        };
        Ok(Self {
            table,
            fields: Fields {
                table: &table.source,
                fields: slots.into_iter().map(field).collect(),
                missing_word,
                missing_number: missing_word.and_then(as_number),
            },
            counts_rows: request.x != Choice::Unused && chosen.x.is_none(),
            chosen,
            verdict: OnceLock::new(),
        })
    }

    /// The column of x: `None` if x is the row number, from 1, or was not requested.
    pub fn x(&self) -> Option<&'a Column> {
        self.chosen.x
    }

    /// The column of y, if it was requested.
    pub fn y(&self) -> Option<&'a Column> {
        self.chosen.y
    }

    /// The further columns of numbers, in the order of [`Batch::numbers`].
    pub fn numbers(&self) -> &[&'a Column] {
        &self.chosen.numbers
    }

    /// The key column, if it was requested.
    pub fn key(&self) -> Option<&'a Column> {
        self.chosen.key
    }

    /// The order in which x's dates are read, for [`parse_time`](crate::parse_time) to follow. It is
    /// `None` unless `--date-order` gave it or x's own dates depend on it.
    pub fn date_order(&self) -> Option<DateOrder> {
        let depends = |field: &Field| {
            let read = |order| crate::cell::time::parse(&field.column.profile.example, order);
            read(DateOrder::Dmy) != read(DateOrder::Mdy)
                || read(DateOrder::Dmy) != read(DateOrder::Ymd)
        };
        self.table.options.date_order.or(self.fields.iter().find_map(|field| match field.slot {
            Slot::Time(order) if depends(field) => Some(order),
            _ => None,
        }))
    }

    /// A guess at the earliest and latest x, by which to choose an origin and a unit before a scan;
    /// `None` if x holds no times. It takes the first few thousand rows, and supposes that the rest
    /// of the file goes on at their pace. [`Report::time_range`] covers all rows.
    ///
    /// # Errors
    ///
    /// As for [`Reader::scan`], as far as those rows.
    pub fn likely_times(&self) -> Result<Option<(i128, i128)>> {
        let is_time = |field: &Field| matches!(field.slot, Slot::Time(_));
        if !self.fields.iter().any(is_time) {
            return Ok(None);
        }
        let (mut first, bytes) = (Report::default(), Mutex::new((1, 1)));
        let mut look = |batch: &mut Batch, _: &mut Report| {
            let is_wanted = first.time_range.is_none();
            first.cover(batch.times.iter().copied().filter(|_| is_wanted));
            Ok(is_wanted)
        };
        let scan = Scan {
            threads: 1,
            progress: Some(&|done, total| *lock(&bytes) = (done.max(1), total)),
        };
        self.run(scan, Some(&mut look), &|| (), &|(), _, _| {})?;
        let (done, total) = *lock(&bytes);
        let pieces = i128::from((total / done).max(1));
        let stretch = |(earliest, latest)| (earliest, earliest + (latest - earliest) * pieces);
        Ok(first.time_range.map(stretch))
    }

    /// Folds every usable row, in no set order, into states that `start` makes. The caller merges them.
    ///
    /// Each thread has its own state. Rows whose y is a marker such as −999 go to further states,
    /// which are returned only if the marker proves to be data; so the states that come back hold
    /// just the rows that the report counts as used. There is at least one, and some may be untouched.
    ///
    /// # Errors
    ///
    /// If a used value is infinite or ambiguous, another table follows, or no row, or less than half
    /// of them, can be read.
    pub fn scan<S: Send>(
        &self,
        scan: Scan,
        start: impl Fn() -> S + Sync,
        fold: impl Fn(&mut S, &Batch) + Sync,
    ) -> Result<(Vec<S>, Report)> {
        struct Folded<S> {
            state: S,
            spread: Spread,
            marked: [Option<S>; MARKERS.len()],
        }
        let begin = || Folded {
            state: start(),
            spread: Spread::EMPTY,
            marked: std::array::from_fn(|_| None),
        };
        let step = |folded: &mut Folded<S>, batch: &mut Batch, report: &mut Report| {
            if self.seeks_markers() {
                let spread = Spread::of_unmarked(batch.y()).or_else(|| {
                    for (marker, rows) in self.set_aside(batch, report, |_| true) {
                        fold(folded.marked[marker].get_or_insert_with(&start), &rows);
                    }
                    Spread::of_unmarked(batch.y())
                });
                folded.spread.merge(spread.unwrap_or(Spread::EMPTY));
            }
            report.used += batch.lines().len() as u64;
            if !batch.lines().is_empty() {
                fold(&mut folded.state, batch);
            }
        };
        let (folds, mut report) = self.run(scan, None, &begin, &step)?;
        let mut spread = Spread::EMPTY;
        folds.iter().for_each(|folded| spread.merge(folded.spread));
        let verdict = self.verdict.get_or_init(|| {
            spread.verdict(|marker| folds.iter().any(|folded| folded.marked[marker].is_some()))
        });
        let is_data = |reason| {
            MARKERS
                .iter()
                .zip(verdict)
                .any(|(&marker, missing)| !missing && reason == Reason::Marker(marker))
        };
        report.used += report.count(is_data);
        report.skipped.retain(|skipped| !is_data(skipped.reason));
        let states = folds.into_iter().flat_map(|folded| {
            let kept = folded
                .marked
                .into_iter()
                .zip(verdict)
                .filter_map(|(state, missing)| state.filter(|_| !missing));
            std::iter::once(folded.state).chain(kept)
        });
        Ok((states.collect(), vet(report)?))
    }

    /// Shows `visit` the rows that [`Reader::scan`] uses, in the file's order, while other threads
    /// parse ahead. If it meets a marker that no scan has judged yet, it first runs one.
    ///
    /// # Errors
    ///
    /// The first error of `visit`, or as for [`Reader::scan`]. Rows may have been shown before one.
    pub fn scan_in_order<E: From<Error> + Send>(
        &self,
        scan: Scan,
        mut visit: impl FnMut(&Batch) -> Result<(), E> + Send,
    ) -> Result<Report, E> {
        let mut refusal = None;
        let mut step = |batch: &mut Batch, report: &mut Report| {
            if self.seeks_markers() && Spread::of_unmarked(batch.y()).is_none() {
                if self.verdict.get().is_none() {
                    self.scan(Scan { progress: None, ..scan }, || (), |(), _| {})?;
                }
                self.set_aside(batch, report, |marker| {
                    self.verdict.get().is_some_and(|verdict| verdict[marker])
                });
            }
            report.used += batch.lines().len() as u64;
            if !batch.lines().is_empty() {
                refusal = visit(batch).err();
            }
            Ok(refusal.is_none())
        };
        let outcome = self.run(scan, Some(&mut step), &|| (), &|(), _, _| {});
        match refusal {
            Some(error) => Err(error),
            None => Ok(vet(outcome?.1)?),
        }
    }

    fn seeks_markers(&self) -> bool {
        self.table.options.missing.is_none() && self.chosen.y.is_some()
    }

    /// Moves the rows with `wanted` markers out of `batch`, into one batch for each marker.
    fn set_aside(
        &self,
        batch: &mut Batch,
        report: &mut Report,
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Batch)> {
        let blank = || Batch::new(self.chosen.numbers.len());
        let (mut kept, mut marked) = (blank(), std::collections::BTreeMap::new());
        for (row, &y) in batch.y().iter().enumerate() {
            match markers::position(y).filter(|&marker| wanted(marker)) {
                Some(marker) => {
                    report.skip(Reason::Marker(MARKERS[marker]), batch.lines()[row], b"");
                    marked.entry(marker).or_insert_with(blank).copy_row(batch, row);
                }
                None => kept.copy_row(batch, row),
            }
        }
        *batch = kept;
        marked.into_iter().collect()
    }

    /// Runs the pipeline, completing each batch's x before the caller's steps see it.
    fn run<S: Send>(
        &self,
        scan: Scan,
        mut in_turn: Option<pipeline::InTurn>,
        start: &(dyn Fn() -> S + Sync),
        fold: &(dyn Fn(&mut S, &mut Batch, &mut Report) + Sync),
    ) -> Result<(Vec<S>, Report)> {
        let counts_days =
            self.chosen.x.is_some_and(|x| x.kind() == Kind::Clock && x.profile.runs_forward);
        let is_ordered = in_turn.is_some() || self.counts_rows || counts_days;
        let note_times = |batch: &Batch, report: &mut Report| {
            report.has_offsets |= batch.has_offsets;
            report.cover(batch.times.iter().copied());
        };
        let (mut rows, mut days, mut clock) = (0, 0, 0);
        let mut ordered = |batch: &mut Batch, report: &mut Report| {
            if self.counts_rows {
                let count = batch.lines().len();
                let mut gaps = 0;
                batch.numbers[Batch::X].extend((0..count).map(|row| {
                    gaps += batch.gaps[gaps..].iter().take_while(|&&gap| gap <= row).count();
                    (rows + row + gaps + 1) as f64
                }));
                rows += count + batch.gaps.len();
            }
            for time in batch.times.iter_mut().filter(|_| counts_days) {
                days += i128::from(passes_midnight(clock, *time));
                clock = *time;
                *time += days * DAY;
            }
            note_times(batch, report);
            in_turn.as_mut().map_or(Ok(true), |step| step(batch, report))
        };
        let fold = |state: &mut S, batch: &mut Batch, report: &mut Report| {
            if !is_ordered {
                note_times(batch, report);
            }
            fold(state, batch, report);
        };
        let steps = Steps {
            blank: Batch::new(self.chosen.numbers.len()),
            in_turn: is_ordered.then_some(&mut ordered),
            start,
            fold: &fold,
        };
        match &self.table.source {
            Source::Text(table) => {
                pipeline::run(&text::Rows::new(table, &self.fields), table.bytes(), scan, steps)
            }
            Source::Parquet(table) => {
                pipeline::run(&parquet::Rows::new(table, &self.fields), table.bytes(), scan, steps)
            }
        }
    }
}

/// Refuses a scan that lost so much that the table was probably misread.
fn vet(report: Report) -> Result<Report> {
    let lost = report.count(|reason| matches!(reason, Reason::Unreadable | Reason::ExtraCells));
    if report.used > 0 && lost <= report.used {
        return Ok(report);
    }
    let advice = match report.count(|reason| reason == Reason::ExtraCells) {
        0 => "check the columns chosen, or name a word that means no value with --missing",
        _ => {
            "quote the numbers that hold the delimiter, or if none does, confirm it with --delimiter"
        }
    };
    let reasons: String = report.skipped.iter().map(|skipped| format!("; {skipped}")).collect();
    Err(Error::data(format!(
        "{} rows can be used{reasons}; {advice}",
        if report.used == 0 { "no".to_owned() } else { format!("only {}", report.used) }
    )))
}
