//! Repeatable scans of a table's chosen columns.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock};

use crate::batch::Batch;
use crate::cell::{is_missing, time};
use crate::choice::{Choice, Chosen, Request, choose};
use crate::column::{Column, Kind};
use crate::conventions::loses_digits;
use crate::error::{Error, Result};
use crate::field::{Fields, Slot};
use crate::joined::{x_column, x_slots};
use crate::markers::{self, Dossier, Verdict};
use crate::options::DateOrder;
use crate::pipeline::{self, Scan, Steps, lock};
use crate::profile::passes_midnight;
use crate::report::{Reason, Report};
use crate::table::Table;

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
        let stays_idle =
            |column: &Column| Ok(table.is_all_sampled || Reader::repeats_sample(table, column)?);
        let chosen = choose(table, request, &stays_idle)?;
        Self::of(table, chosen, request)
    }

    fn of(table: &'a Table, chosen: Chosen<'a>, request: &Request) -> Result<Self> {
        let x_slots = x_slots(table, &chosen.x, request.counts_x)?;
        let x = (!chosen.x.is_empty()).then(|| x_column(table, &chosen.x, &x_slots)).transpose()?;
        let mut slots = Vec::from_iter(chosen.x.iter().copied().zip(x_slots));
        let further = chosen.numbers.iter().copied().zip(Batch::FURTHER..);
        for (column, slot) in chosen.y.map(|y| (y, Batch::Y)).into_iter().chain(further) {
            if loses_digits(table, column, 1e-6)? {
                return Err(Error::data(format!(
                    "the numbers in {} differ only in digits that a double drops; subtract a constant from them",
                    column.mention()
                )));
            }
            slots.push((column, Slot::Number(slot)));
        }
        slots.extend(chosen.key.map(|key| (key, Slot::Key)));
        let seeks_markers = table.options.missing.is_empty() && chosen.y.is_some();
        let searched = slots.iter().filter_map(|&(_, slot)| match slot {
            Slot::Number(slot)
                if seeks_markers && (slot < Batch::FURTHER || request.predictors) =>
            {
                Some(slot)
            }
            _ => None,
        });
        let (searched, fields) = (searched.collect(), Fields::new(table, slots));
        let counts_rows = request.x != Choice::Unused && x.is_none();
        Ok(Self { table, chosen, x, fields, counts_rows, searched, verdict: OnceLock::new() })
    }

    /// Whether every cell of a column is one of those that were sampled.
    fn repeats_sample(table: &Table, column: &Column) -> Result<bool> {
        let request = Request { x: Choice::Unused, ..Request::default() };
        let reader =
            Reader::of(table, Chosen { key: Some(column), ..Chosen::default() }, &request)?;
        let (sample, mut repeats) = (BTreeSet::from_iter(column.profile.filled()), true);
        let mut look = |batch: &mut Batch, _: &mut Report| {
            repeats = (0..batch.lines.len())
                .map(|row| batch.key_bytes(row))
                .all(|cell| sample.contains(cell) || is_missing(cell));
            Ok(repeats)
        };
        let scan = Scan { threads: table.options.threads, progress: None };
        reader.run(scan, Some(&mut look), &|| (), &|(), _, _| Ok(()))?;
        Ok(repeats)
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
        let x = self.fields.all.first()?;
        let read = |order| time::parse(x.column.profile.example(), order);
        let depends =
            [DateOrder::Mdy, DateOrder::Ymd].iter().any(|&it| read(it) != read(DateOrder::Dmy));
        let own =
            if let (Slot::Time(order), true) = (x.slot, depends) { Some(order) } else { None };
        self.table.options.date_order.or(own)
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
        self.run(scan, Some(&mut look), &|| (), &|(), _, _| Ok(()))?;
        let (done, total) = *lock(&bytes);
        let pieces = i128::from((total / done).max(1));
        let stretch = |(earliest, latest)| (earliest, earliest + (latest - earliest) * pieces);
        Ok(first.time_range.map(stretch))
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
        let (states, report) = self.run(scan, None, &start, &step)?;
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
        let outcome = self.run(scan, Some(&mut step), &|| (), &|(), _, _| Ok(()));
        match refusal {
            Some(error) => Err(error),
            None => Ok(vet(outcome?.1)?),
        }
    }

    /// Drops the rows with markers, counts the rest, and says whether there are any. The first
    /// suspect that its own batch cannot clear costs a scan of the whole table.
    fn sift(&self, batch: &mut Batch, report: &mut Report, scan: Scan) -> Result<bool> {
        let suspects = match self.verdict.get() {
            Some(Ok(verdict)) if verdict.is_empty() => Vec::new(),
            _ => markers::suspects(batch, &self.searched),
        };
        if !suspects.is_empty()
            && (self.verdict.get().is_some()
                || !markers::are_cleared(batch, &self.searched, &suspects))
        {
            let verdict =
                self.verdict.get_or_init(|| self.judge(scan)).as_ref().map_err(Error::clone)?;
            let is_marked = |&row: &usize| {
                let shape =
                    |slot: usize| markers::shape(batch.numbers[slot][row]).map(f64::to_bits);
                let mut markers = verdict.get(batch.key_bytes(row)).into_iter().flatten();
                let marker = markers.find(|it| shape(it.0) == Some(it.1));
                marker
                    .inspect(|it| report.skip(Reason::Marker(it.2), batch.lines[row], b""))
                    .is_some()
            };
            let dropped = Vec::from_iter(suspects.into_iter().filter(is_marked));
            batch.remove(&dropped);
        }
        report.used += batch.lines.len() as u64;
        Ok(!batch.lines.is_empty())
    }

    fn judge(&self, scan: Scan) -> Result<Verdict> {
        let gather = |dossier: &mut Dossier, batch: &mut Batch, _: &mut Report| {
            dossier.add(batch, &self.searched);
            Ok(())
        };
        let (parts, _) =
            self.run(Scan { progress: None, ..scan }, None, &Dossier::default, &gather)?;
        let fields = || self.fields.all.iter();
        let mention = |slot| {
            fields()
                .filter(|it| it.slot == Slot::Number(slot))
                .map(|it| it.column.mention())
                .collect()
        };
        parts
            .into_iter()
            .reduce(Dossier::merge)
            .unwrap_or_default()
            .verdict(&self.searched, mention)
    }

    /// Runs the pipeline, completing each batch's x before the caller's steps see it.
    fn run<S: Send>(
        &self,
        scan: Scan,
        mut in_turn: Option<pipeline::InTurn>,
        start: &(dyn Fn() -> S + Sync),
        fold: pipeline::Fold<S>,
    ) -> Result<(Vec<S>, Report)> {
        let counts_days =
            self.x().is_some_and(|x| x.kind() == Kind::Clock && x.profile.runs_forward);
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
                    let before = (rows + row + gaps) as f64;
                    self.table.options.step.map_or(before + 1.0, |step| before * step)
                }));
                rows += count + batch.gaps.len();
            }
            for time in batch.times.iter_mut().filter(|_| counts_days) {
                days += i128::from(passes_midnight(clock, *time));
                clock = *time;
                *time += days * time::DAY;
            }
            note_times(batch, report);
            in_turn.as_mut().map_or(Ok(true), |step| step(batch, report))
        };
        let fold = |state: &mut S, batch: &mut Batch, report: &mut Report| {
            if !is_ordered {
                note_times(batch, report);
            }
            fold(state, batch, report)
        };
        let steps = Steps {
            blank: Batch::new(self.chosen.numbers.len()),
            in_turn: is_ordered.then_some(&mut ordered),
            start,
            fold: &fold,
        };
        self.table.scan(&self.fields, scan, steps)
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
