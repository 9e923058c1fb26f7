//! Finds the table in a sample of a file's first lines.
//!
//! Problem: a table stands among titles, settings, comments and footers, and nothing says how its
//! cells are delimited.
//!
//! Method: each delimiter gives a [`Candidate`], and the one that accounts for the most digits wins.
//! The sample grows until the winner is well in sight.
//!
//! Contract: another table in the sample is an error. One further on is the scan's to notice.

use super::candidate::Candidate;
use super::chunks::{Chunk, Chunks, Place};
use super::shape::{Shape, wording};
use super::split::{Dialect, next_line};
use crate::cell::number;
use crate::column::Column;
use crate::error::{Error, Result, list, quote};
use crate::input::Input;
use crate::limits;
use crate::options::{Decimal, Delimiter, Lines, Options};

/// The first sample's size.
pub(super) const SAMPLE_BYTES: usize = 64 << 10;

/// Where a table is, and what it holds.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(super) shape: Shape,
    pub columns: Vec<Column>,
    /// How many cells a row can have, unless a delimiter has split one of its numbers.
    pub room: usize,
    /// The line of its names, or else of its first row.
    pub top: u64,
    /// Its first row.
    pub start: Place,
    /// The offset from which nothing is a row.
    pub end: u64,
    pub strays: Vec<u64>,
    /// How much like a table it is: about its rows in the sample.
    pub weight: f64,
}

pub(super) fn locate(input: &Input, from: Place, options: &Options) -> Result<Layout> {
    let lines = options.lines.unwrap_or_default();
    let (mut sample, mut size) = (Chunk::default(), SAMPLE_BYTES);
    loop {
        let mut chunks = Chunks::new(input, None, from, lines.last());
        if !chunks.read(&mut sample, size)? && lines.first() > 1 {
            let cause = format!("line {} is past the end of the file; check", lines.first());
            return Err(Error::usage(cause).ask("lines"));
        }
        let is_last = chunks.is_done() || size >= limits::PREAMBLE_BYTES;
        // Bytes at random hold a digit or two, but no table.
        let head = || sample.text().iter().take(4096);
        let controls = head().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        let is_binary = 16 * controls.count() > head().count();
        let text = sample.text().trim_ascii_start();
        match find(&sample, options)?.filter(|table| !is_binary || table.weight >= 2.0) {
            Some(table) if is_last || table.is_established() => {
                return table.into_layout(chunks.is_done(), options);
            }
            None if is_binary => {
                let cause = "this is not text, a workbook or Parquet; save it as one of those, or if it is UTF-16 add";
                return Err(Error::data(cause).offer("encoding", &["utf-16le"]));
            }
            None if is_last && text.is_empty() => return Err(Error::data("the input is empty")),
            None if is_last => {
                let first = quote(&text[..next_line(text, 0)]);
                let cause = format!("found no rows of numbers in the text that starts {first}");
                let advice = "; if it has some, point to them with";
                return Err(Error::data(cause + advice).ask("lines").ask("delimiter"));
            }
            _ => size *= 4,
        }
    }
}

/// The likeliest table in `sample`, if anything in it is a value.
pub(super) fn find<'a>(sample: &'a Chunk, options: &Options) -> Result<Option<Candidate<'a>>> {
    let holds = |byte| memchr::memchr(byte, sample.text()).is_some();
    // The most preferred last. Tabs are always tried, as a single column needs no delimiter.
    let is_tried = |&byte: &u8| byte == b'\t' || holds(byte) || byte == b' ' && holds(b'\t');
    let usual = b" |,;\t".iter().copied().filter(is_tried).map(Delimiter);
    let tried = options.delimiter.map_or(usual.collect(), |given| vec![given]);
    let read = |delimiter| Candidate::new(sample, Dialect::new(delimiter));
    let mut tables = Vec::from_iter(tried.into_iter().filter_map(read));
    tables.sort_by_cached_key(|it| (it.digits(), it.shape.cells > 1, it.header.exists()));
    if options.delimiter.is_none() && options.decimal.is_none() {
        refuse_quoted_lines(sample)?;
    }
    // Lines such as `20,5` are two columns or one, and their digits do not tell which.
    let is_pairs =
        |it: &Candidate| (it.shape.dialect.delimiter, it.shape.cells) == (Delimiter::COMMA, 2);
    let is_single = |it: &Candidate| {
        it.shape.cells == 1 && it.rows().any(|row| it.line(row).record.cells[0].contains(&b','))
    };
    if let Some(best) = tables.last().filter(|best| is_pairs(best) || is_single(best))
        && let Some(pairs) = tables.iter().find(|it| is_pairs(it))
        && let Some(single) = tables.iter().rfind(|it| is_single(it))
        && single.digits() == best.digits()
    {
        let is_one = is_one_column(pairs, single, options)?;
        tables.retain(|it| if is_one { is_single(it) } else { is_pairs(it) });
    }
    let Some(best) = tables.pop() else { return Ok(None) };
    // `2024-01-01 12:00` is one cell, if the header has one name for it.
    let names_all = |it: &Candidate| it.header.columns(it.shape.cells).iter().all(Column::has_name);
    let may_join = best.shape.dialect.is_spaces() && holds(b':') && !names_all(&best);
    let joined = may_join
        .then(|| Candidate::new(sample, Dialect { joins_times: true, ..best.shape.dialect }));
    Ok(joined.flatten().filter(names_all).or(Some(best)))
}

/// A spreadsheet that expects semicolons saves each line of a file with commas as one quoted cell.
fn refuse_quoted_lines(sample: &Chunk) -> Result<()> {
    let is_quoted = |line: &[u8]| match line {
        [b'"', inner @ .., b'"'] => inner.contains(&b',') && !inner.contains(&b'"'),
        _ => false,
    };
    let mut lines = sample.text().split(|b| b"\r\n".contains(b)).filter(|line| !line.is_empty());
    // Without a header, `"1,5"` is how one column of decimal commas is saved.
    let first = lines.next().filter(|line| is_quoted(line) && !number::is_number(line));
    let Some(first) = first.filter(|_| lines.take(32).all(is_quoted)) else { return Ok(()) };
    let advice = "; remove the quotes, or if there is one column give";
    let cause = format!("each line, such as {}, is one quoted cell", quote(first));
    Err(Error::ambiguous(cause + advice).ask("decimal"))
}

fn is_one_column(pairs: &Candidate, single: &Candidate, options: &Options) -> Result<bool> {
    let rows = || pairs.rows().map(|row| &pairs.line(row).record.cells[..]);
    let is_told = options.decimal == Some(Decimal::Comma);
    let has_leading_zero = rows().any(|cells| matches!(cells, [_, [b'0', b'0'..=b'9', ..]]));
    if pairs.header.exists() {
        return Ok(is_told && has_leading_zero);
    }
    // Under one name, or a title, a first half that ascends may well be x.
    let ascends = rows().map(|cells| number::parse_any(cells[0])).is_sorted_by(|a, b| a < b);
    if is_told || has_leading_zero || !single.header.exists() || !ascends {
        return Ok(is_told || has_leading_zero || single.header.exists());
    }
    let first = pairs.line(pairs.extent.start);
    let cause = quote(first.record.text) + " may be two cells or one number; say which with";
    let error = Error::ambiguous(cause).at(first.place.line);
    Err(error.offer("delimiter", &["comma"]).offer("decimal", &["comma"]))
}

impl Candidate<'_> {
    /// Whether enough rows are in sight, up to the sample's end, that more would change nothing.
    fn is_established(&self) -> bool {
        let last = self.runs.last().filter(|run| run.rows.last() == Some(&(self.lines.len() - 1)));
        self.weight >= 32.0 || last.is_some_and(|run| run.rows.len() >= 256)
    }

    /// The rows of each table in the sample: its own, and other runs that are like it or weighty.
    fn tables(&self) -> Vec<Vec<usize>> {
        let mut tables = vec![Vec::from_iter(self.rows())];
        for run in &self.runs {
            let rows =
                Vec::from_iter(run.rows.iter().copied().filter(|it| !self.extent.contains(it)));
            let is_row = |&&it: &&usize| {
                self.is_full_row(it) && self.shape.is_regular(&self.line(it).record.cells)
            };
            let is_alike =
                rows.iter().filter(is_row).count() >= if self.shape.cells > 1 { 2 } else { 3 };
            let is_weighty = run.weight * rows.len() as f64 >= 3.0 * run.rows.len() as f64;
            // Settings and summaries also come as a label and values, but are shorter and have no header.
            if is_weighty && (run.labels == 0 || rows.len() >= tables[0].len())
                || is_alike
                    && (run.labels == 0
                        || self.shape.anchor > 0 && self.header_above(rows[0]).exists())
            {
                tables.push(rows);
            }
        }
        tables.retain(|rows| !rows.is_empty());
        tables.sort_unstable();
        tables
    }

    /// `is_whole` says that the sample holds all there is to read.
    fn into_layout(mut self, is_whole: bool, options: &Options) -> Result<Layout> {
        let (tables, is_one_table) = (self.tables(), options.lines.is_some_and(Lines::is_closed));
        if tables.len() > 1 && !is_one_table {
            let range = |rows: &Vec<usize>| {
                let (top, last) =
                    (rows[0] - self.header_above(rows[0]).depth, rows[rows.len() - 1]);
                let has_end = is_whole || last + 1 < self.lines.len();
                (self.line(top).place.line, has_end.then_some(self.line(last).place.line))
            };
            return Err(several_tables(&Vec::from_iter(tables.iter().map(range))));
        } else if tables.len() > 1 {
            let start = (0..self.extent.start).find(|&index| self.is_full_row(index));
            self.extent = start.unwrap_or(self.extent.start)..self.lines.len();
            self.header = self.header_above(self.extent.start);
        }
        let start = self.line(self.extent.start).place;
        // The table is as wide as its header, or as a tenth of its rows.
        let mut lengths = Vec::from_iter(self.rows().map(|row| self.line(row).record.cells.len()));
        lengths.sort_unstable_by(|a, b| b.cmp(a));
        let common = lengths.get((lengths.len() / 10).max(1)).copied().unwrap_or(0);
        let width = self.shape.cells.max(self.header.width()).max(common);
        (width <= limits::COLUMNS).ok_or_else(|| Error::too_wide().at(start.line))?;
        let is_guess =
            self.shape.dialect.delimiter == Delimiter::COMMA && options.delimiter.is_none();
        // After a new heading there is only a footer, if all is in sight.
        let next = self.lines.get(self.extent.end).filter(|_| is_whole && !is_one_table);
        let footer = next.filter(|it| self.shape.heading != Some(wording(it.0.record.text)));
        Ok(Layout {
            room: self.header.cells().filter(|_| is_guess).unwrap_or(width),
            columns: self.header.columns(width),
            top: self.line(self.extent.start - self.header.depth).place.line,
            start,
            end: footer.map_or(u64::MAX, |(line, _)| line.place.offset),
            strays: self.strays,
            weight: self.weight,
            shape: self.shape,
        })
    }
}

/// The error for tables with these first lines and, where they are known, last ones.
pub(super) fn several_tables(tables: &[(u64, Option<u64>)]) -> Error {
    let range = |&(first, last): &(u64, Option<u64>)| {
        last.map_or(format!("{first}:"), |last| format!("{first}:{last}"))
    };
    let cause =
        format!("the file holds several tables, at lines {}", list(tables.iter().map(range)));
    let advice =
        "; give the first and last line of one, or of several to read them as one, as with";
    Error::ambiguous(cause + advice).offer("lines", &[&range(&tables[0])])
}
