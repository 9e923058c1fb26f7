//! Repeatable scans of a table's chosen columns.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;

use crate::batch::Batch;
use crate::cell::time;
use crate::choice::{Choice, Chosen, Request, choose};
use crate::column::{Column, Kind};
use crate::error::{Error, Result};
use crate::field::{Field, Fields, Slot};
use crate::markers::{self, Dossier, Verdict};
use crate::options::DateOrder;
use crate::pipeline::{Scan, Scanned, Steps};
use crate::profile::passes_midnight;
use crate::report::{Reason, Report};
use crate::table::Table;
use crate::{joined, survey};

/// A table's chosen columns, which can be scanned any number of times.
#[derive(Debug)]
pub struct Reader<'a> {
    table: &'a Table,
    chosen: Chosen<'a>,
    /// x as one column, of the kind that it is read as.
    x: Option<Column>,
    fields: Fields<'a>,
    counts_rows: bool,
    /// The slots that are searched for markers.
    searched: Vec<usize>,
    verdict: OnceLock<Result<Verdict>>,
}

impl<'a> Reader<'a> {
    /// Chooses columns of `table`. Dates that read both ways are searched for one that does not.
    ///
    /// # Errors
    ///
    /// If a column does not exist, is not evident or holds the wrong kind of value, or the dates
    /// stay ambiguous.
    pub fn new(table: &'a Table, request: &Request) -> Result<Self> {
        let chosen = choose(table, request)?;
        let (x, mut slots) = joined::read_as(table, &chosen.x, request.counts_x)?;
        let further = chosen.numbers.iter().copied().zip(Batch::FURTHER..);
        for (column, slot) in chosen.y.map(|y| (y, Batch::Y)).into_iter().chain(further) {
            if survey::loses_digits(table, column, 1e-6)? {
                return Err(Error::data(format!(
                    "the numbers in {} differ only in digits that a double drops; subtract a constant from them",
                    column.mention()
                )));
            }
            slots.push((column, Slot::Number(slot)));
        }
        slots.extend(chosen.key.map(|key| (key, Slot::Key)));
        let seeks_markers = table.options.missing.is_empty() && chosen.y.is_some();
        let searched = slots.iter().filter_map(|(_, slot)| slot.number().filter(|_| seeks_markers));
        let searched = searched.filter(|&slot| slot < Batch::FURTHER || request.predictors);
        let (searched, fields) = (searched.collect(), Fields::new(table, slots));
        let counts_rows = request.x != Choice::Unused && x.is_none();
        Ok(Self { table, chosen, x, fields, counts_rows, searched, verdict: OnceLock::new() })
    }

    /// The column of x: `None` if x counts the rows, or was not requested.
    pub fn x(&self) -> Option<&Column> {
        self.x.as_ref()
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

    /// The other columns of numbers that could have been y, if it was not named.
    pub fn left_over(&self) -> &[&'a Column] {
        &self.chosen.left_over
    }

    /// Whether x holds whole numbers past 2^53, which are read as times in nanoseconds.
    pub fn counts_x(&self) -> bool {
        self.fields.all.iter().any(|field| field.slot == Slot::Count)
    }

    /// The order in which x's dates are read, for [`parse_time`](crate::parse_time) to follow. It is
    /// `None` unless the options gave it or x's own dates depend on it.
    pub fn date_order(&self) -> Option<DateOrder> {
        self.table.options.date_order.or(match self.fields.all.first()? {
            x if !time::needs_order(x.column.profile().example()) => None,
            Field { slot: Slot::Time(order), .. } => Some(*order),
            _ => None,
        })
    }

    /// A guess at the earliest and latest x, by which to choose an origin and a unit before a scan;
    /// `None` if x holds no times. It takes the first few thousand rows, and supposes that the rest
    /// of the file goes on at their pace. [`Report::time_range`] covers all rows.
    ///
    /// # Errors
    ///
    /// As for [`Reader::scan`], as far as those rows.
    pub fn likely_times(&self) -> Result<Option<(i128, i128)>> {
        if !self.x().is_some_and(Column::is_time) {
            return Ok(None);
        }
        let (mut first, pieces) = (Report::default(), AtomicU64::new(1));
        let progress = |done: u64, total: u64| pieces.store(total / done.max(1), Relaxed);
        let mut look = |batch: &mut Batch, _: &mut Report| {
            let is_wanted = first.time_range.is_none();
            first.cover(if is_wanted { &batch.times } else { &[] });
            Ok(is_wanted)
        };
        self.run(Steps::in_order(Scan { threads: 1, progress: Some(&progress) }, &mut look))?;
        let pieces = i128::from(pieces.into_inner().max(1));
        Ok(first
            .time_range
            .map(|(earliest, last)| (earliest, earliest + (last - earliest) * pieces)))
    }

    /// Folds every usable row, in no set order, into states that `start` makes. The caller merges them.
    ///
    /// Each thread has its own state. There is at least one, and some may be untouched.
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
        let step = |state: &mut S, batch: &mut Batch, report: &mut Report| {
            self.sift(batch, report, scan)?.then(|| fold(state, batch));
            Ok(())
        };
        let (states, report) =
            self.run(Steps { scan, in_turn: None, start: &start, fold: &step })?;
        Ok((states, vet(report)?))
    }

    /// Shows `visit` the rows that [`Reader::scan`] uses, in the file's order, while other threads
    /// parse ahead.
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
            if self.sift(batch, report, scan)? {
                refusal = visit(batch).err();
            }
            Ok(refusal.is_none())
        };
        let outcome = self.run(Steps::in_order(scan, &mut step));
        refusal.map_or_else(|| Ok(vet(outcome?.1)?), Err)
    }

    /// Drops the rows with markers, counts the rest, and says whether there are any. The first
    /// suspect that its own batch cannot clear costs a scan of the whole table.
    fn sift(&self, batch: &mut Batch, report: &mut Report, scan: Scan) -> Result<bool> {
        let suspects = markers::suspects(batch, &self.searched);
        if self.verdict.get().is_some() || !markers::are_cleared(batch, &self.searched, &suspects) {
            let verdict = self.verdict.get_or_init(|| self.judge(scan));
            verdict.as_ref().map_err(Error::clone)?.apply(suspects, batch, report);
        }
        report.used += batch.lines.len() as u64;
        report.has_offsets |= batch.has_offsets;
        report.cover(&batch.times);
        Ok(!batch.lines.is_empty())
    }

    fn judge(&self, scan: Scan) -> Result<Verdict> {
        let (scan, mut suspected) = (Scan { progress: None, ..scan }, HashSet::default());
        if self.key().is_some() {
            let fold = &|keys: &mut HashSet<Box<[u8]>>, batch: &mut Batch, _: &mut Report| {
                let rows = markers::suspects(batch, &self.searched).into_iter();
                keys.extend(rows.map(|row| batch.key_bytes(row).into()));
                Ok(())
            };
            let (parts, _) =
                self.run(Steps { scan, in_turn: None, start: &HashSet::default, fold })?;
            suspected.extend(parts.into_iter().flatten());
        }
        let fold = &|dossier: &mut Dossier, batch: &mut Batch, _: &mut Report| {
            dossier.add(batch, &self.searched, &suspected);
            Ok(())
        };
        let (parts, _) = self.run(Steps { scan, in_turn: None, start: &Dossier::default, fold })?;
        let fields = |slot| self.fields.all.iter().filter(move |it| it.slot == Slot::Number(slot));
        let mention = |slot| fields(slot).map(|it| it.column.mention()).collect();
        parts
            .into_iter()
            .reduce(Dossier::merge)
            .unwrap_or_default()
            .verdict(&self.searched, mention)
    }

    /// Runs a scan. An x that depends on the rows before it is completed first, in the file's order.
    fn run<S: Send>(&self, steps: Steps<S>) -> Scanned<S> {
        let Steps { scan, mut in_turn, start, fold } = steps;
        let counts_days =
            self.x().is_some_and(|x| x.kind == Kind::Clock && x.profile().runs_forward);
        let is_ordered = in_turn.is_some() || self.counts_rows || counts_days;
        let (mut rows, mut days, mut clock) = (0, 0, 0);
        let mut complete = |batch: &mut Batch, report: &mut Report| {
            let mut gaps = 0;
            for row in (0..batch.lines.len()).take_while(|_| self.counts_rows) {
                gaps += batch.gaps[gaps..].iter().take_while(|&&gap| gap <= row).count();
                let before = (rows + row + gaps) as f64;
                let x = self.table.options.step.map_or(before + 1.0, |step| before * step);
                batch.numbers[Batch::X].push(x);
            }
            rows += batch.lines.len() + batch.gaps.len();
            for time in batch.times.iter_mut().take_while(|_| counts_days) {
                days += i128::from(passes_midnight(clock, *time));
                clock = *time;
                *time += days * time::DAY;
            }
            in_turn.as_mut().map_or(Ok(true), |step| step(batch, report))
        };
        let in_turn = is_ordered.then_some(&mut complete as _);
        self.table.scan(&self.fields, Steps { scan, in_turn, start, fold })
    }
}

/// Refuses a scan that lost so much that the table was probably misread.
fn vet(report: Report) -> Result<Report> {
    let lost = report.count(|reason| matches!(reason, Reason::Unreadable | Reason::ExtraCells));
    if report.used > 0 && lost <= report.used {
        return Ok(report);
    }
    let reasons: String = report.skipped.iter().map(|skipped| format!("; {skipped}")).collect();
    let rows = if report.used == 0 { "no".to_owned() } else { format!("only {}", report.used) };
    let (advice, option) = match report.count(|reason| reason == Reason::ExtraCells) {
        0 => ("check the columns chosen, or name a word that means no value with", "missing"),
        _ => (
            "quote the numbers that hold the delimiter, or if none does, confirm it with",
            "delimiter",
        ),
    };
    Err(Error::data(format!("{rows} rows can be used{reasons}; {advice}")).offer(option, &[""]))
}
