//! Numbers such as −999 that stand for a missing value.
//!
//! Problem: a marker is a valid number, and the same number may be data in another file or group.
//!
//! Method: a value is suspect by its shape. It is judged by its distance from the other values of its
//! column in its group, and where its rows lie beyond the others, from the line through their ends.
//! The factors in [`Evidence::judge`] are empirical.
//!
//! Contract: only counts and extremes are kept, so the order of the rows cannot change a verdict. A
//! value that is [near](Span::is_near) some of its group is data, whatever the rest hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use crate::batch::Batch;
use crate::error::{Error, Result};
use crate::limits;
use crate::report::{Reason, Report};

/// The least fill value.
pub(crate) const HUGE: f64 = 1e20;

/// Nines such as 9.99, 99 and 9900, the well logs' 999.25, and the ends of the integer types.
static SHAPES: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let nines = (2..=15)
        .flat_map(|n| (1 - n..=2).map(move |zeros| format!("{}e{zeros}", 10u64.pow(n as u32) - 1)));
    let tops = [7, 8, 15, 16, 31, 32, 63, 64].map(|bits| 2f64.powi(bits) - 1.0);
    let ends = tops.into_iter().chain([7, 15, 31].map(|bits| 2f64.powi(bits)));
    let mut shapes =
        Vec::from_iter(nines.flat_map(|text| text.parse()).chain(ends).chain([999.25]));
    // Many nines after the point are a rounding error.
    shapes.retain(|&shape| shape > 9.9 && shape.ceil() - shape >= 1e-5 || shape.fract() == 0.0);
    shapes.sort_by(f64::total_cmp);
    shapes
});

/// For each [`bucket`], whether a shape lies in it. That clears nearly every value without a search.
static BUCKETS: LazyLock<Vec<bool>> = LazyLock::new(|| {
    let mut buckets = vec![false; 1 << 15];
    let edges = SHAPES.iter().flat_map(|shape| [shape * (1.0 - 2e-7), shape * (1.0 + 2e-7)]);
    edges.for_each(|edge| buckets[bucket(edge)] = true);
    buckets
});

/// The last seven bits of a value's exponent, and the first eight of its fraction.
fn bucket(value: f64) -> usize {
    (value.to_bits() >> 44 & 0x7fff) as usize
}

/// The marker that `value` may be, in double or single precision. Huge ones go by their power of two.
#[inline(always)]
pub(crate) fn shape(value: f64) -> Option<f64> {
    let size = value.abs();
    if size >= HUGE {
        return Some(f64::from_bits(value.to_bits() >> 52 << 52));
    }
    BUCKETS[bucket(size)].then(|| search(value, size))?
}

#[inline(never)]
fn search(value: f64, size: f64) -> Option<f64> {
    // A whole number such as 1000 is no rounding of 999.9999.
    let slack = if size.fract() == 0.0 || size >= 1e7 { 0.0 } else { size * 1e-7 };
    let shape = *SHAPES.get(SHAPES.partition_point(|&shape| shape < size - slack))?;
    // 128 and its like end a type only below zero.
    let is_end = value < 0.0 || ![128.0, 32_768.0, 2_147_483_648.0].contains(&shape);
    // Single precision gives its own value or at most nine digits, and not any number nearby.
    let is_rounding = || {
        [shape, (shape as f32).into()].iter().any(|it| (size - it).abs() <= 1e-10 * size)
            || format!("{size:.8e}").parse() == Ok(size)
    };
    (shape <= size + slack && is_end && is_rounding()).then(|| shape.copysign(value))
}

/// The least and greatest of some values.
#[derive(Debug, Clone, Copy)]
struct Span<T = f64>(T, T);

impl<T: PartialOrd + Copy> Span<T> {
    fn cover(&mut self, other: Self) {
        self.0 = if other.0 < self.0 { other.0 } else { self.0 };
        self.1 = if other.1 > self.1 { other.1 } else { self.1 };
    }
}

impl Span {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    fn gap(self, value: f64) -> f64 {
        (self.0 - value).max(value - self.1).max(0.0)
    }

    /// A marker is chosen to be unlike the data in size, and not only in its digits.
    fn is_near(self, value: f64) -> bool {
        (HUGE..=1e6 * self.0.abs().max(self.1.abs())).contains(&value.abs())
            || self.gap(value) <= value.abs() / if value < 0.0 { 4.0 } else { 2.0 }
    }
}

fn extremes(values: &[f64]) -> [f64; 2] {
    // Lanes and plain comparisons, which vectorise.
    let (mut low, mut high) = ([values[0]; 8], [values[0]; 8]);
    let (blocks, rest) = values.as_chunks::<8>();
    for block in blocks {
        for lane in 0..8 {
            low[lane] = if block[lane] < low[lane] { block[lane] } else { low[lane] };
            high[lane] = if block[lane] > high[lane] { block[lane] } else { high[lane] };
        }
    }
    let all = || [&low[..], &high, rest].into_iter().flatten().copied();
    [all().fold(low[0], f64::min), all().fold(low[0], f64::max)]
}

/// The rows that have one marker's shape.
#[derive(Debug, Clone, Copy)]
struct Suspect {
    shape: u64,
    value: f64,
    line: u64,
    /// Where they lie in the partner column: x for y, and y for any other.
    places: Span,
}

/// What the rows of one group say about one column.
#[derive(Debug, Clone)]
struct Evidence {
    count: u64,
    values: Span,
    /// The place and value of the rows at the ends of the partner column.
    ends: Span<(f64, f64)>,
    suspects: BTreeMap<u64, Suspect>,
}

impl Evidence {
    const EMPTY: Self = Self {
        count: 0,
        values: Span::EMPTY,
        ends: Span((Span::EMPTY.0, 0.0), (Span::EMPTY.1, 0.0)),
        suspects: BTreeMap::new(),
    };

    fn suspect(&mut self, new: Suspect) {
        let old = self.suspects.entry(new.shape).or_insert(new);
        (old.value, old.line) = (old.value.min(new.value), old.line.min(new.line));
        old.places.cover(new.places);
    }

    /// Takes in an ordinary value, and where it lies if that is known.
    fn add(&mut self, value: f64, place: Option<f64>) {
        self.count += 1;
        self.values.cover(Span(value, value));
        place.inspect(|&at| self.ends.cover(Span((at, value), (at, value))));
    }

    /// Takes in the ordinary values of `other`.
    fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.values.cover(other.values);
        self.ends.cover(other.ends);
    }

    /// Whether a suspect is a marker, or `None` if that cannot be told.
    fn judge(&self, Suspect { value, places, .. }: Suspect, is_y: bool) -> Option<bool> {
        let Span(low, high) = self.values;
        let (gap, mut range, nearest) =
            (self.values.gap(value), high - low, value.max(low).min(high));
        let Span((from, first), (to, last)) = self.ends;
        let is_beyond = from < to && (places.0 > to || places.1 < from);
        let line =
            [places.0, places.1].map(|at| first + (last - first) * (at - from) / (to - from));
        let step = (high / low).abs().powf(2.0 / (self.count as f64 - 1.0)).min(11.0);
        let is_next_in_ratio = low > 0.0 && value > high && value <= high * step;
        if self.count < 2
            || self.values.is_near(value)
            || is_beyond
                && (is_next_in_ratio || line.iter().all(|at| (value - at).abs() <= gap / 2.0))
        {
            return Some(false);
        }
        let is_same_sign = nearest * value > 0.0;
        // A few values prove little, so they must be further from the marker.
        let is_apart = gap * self.count as f64 > 10.0 * range
            && (gap > range / 2.0 || value < 0.0 && low >= 0.0);
        let is_common = (0.0..999.0).contains(&value);
        if gap <= 2.0 * range {
            return (!(is_apart && is_same_sign && (is_common || !is_y))).then_some(is_apart);
        } else if is_beyond {
            range += self.values.gap(line[0]).min(self.values.gap(line[1])).min(gap);
        }
        let may_be_data = is_same_sign && (is_beyond || !is_y) && gap <= 10.0 * range;
        (!(may_be_data || is_common && low == high)).then_some(true)
    }
}

/// For each group that has markers, the slot and the rows of each.
#[derive(Debug, Default)]
pub(crate) struct Verdict(HashMap<Box<[u8]>, Vec<(usize, Suspect)>>);

impl Verdict {
    /// Drops and counts those of a batch's `suspects` that hold a marker.
    pub fn apply(&self, mut suspects: Vec<usize>, batch: &mut Batch, report: &mut Report) {
        suspects.retain(|&row| {
            let shape = |slot: usize| shape(batch.numbers[slot][row]).map(f64::to_bits);
            let mut markers = self.0.get(batch.key_bytes(row)).into_iter().flatten();
            let marker = markers.find(|(slot, it)| shape(*slot) == Some(it.shape)).map(|it| it.1);
            marker.map(|it| report.skip(Reason::Marker(it.value), batch.lines[row], b"")).is_some()
        });
        if !suspects.is_empty() {
            batch.remove(&suspects);
        }
    }
}

/// The evidence of each group, for each of the searched `slots` of its batches.
#[derive(Debug, Default)]
pub(crate) struct Dossier(HashMap<Box<[u8]>, Vec<Evidence>>);

/// The rows of a batch that may hold a marker. In one group there is none, unless an extreme is one.
pub(crate) fn suspects(batch: &Batch, slots: &[usize]) -> Vec<usize> {
    let mut rows = Vec::new();
    for values in slots.iter().map(|&slot| &batch.numbers[slot]).filter(|it| !it.is_empty()) {
        if !batch.keys.is_empty() || extremes(values).into_iter().any(|it| shape(it).is_some()) {
            rows.extend((0..values.len()).filter(|&row| shape(values[row]).is_some()));
        }
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// Whether each of the `suspects` has an ordinary value of its group near it in the batch.
pub(crate) fn are_cleared(batch: &Batch, slots: &[usize], suspects: &[usize]) -> bool {
    slots.iter().map(|&slot| &batch.numbers[slot]).all(|values| {
        // The row that cleared one suspect is likely to clear the next.
        let mut witness = 0;
        suspects.iter().filter(|&&row| shape(values[row]).is_some()).all(|&row| {
            let clears = |&other: &usize| {
                Span(values[other], values[other]).is_near(values[row])
                    && (batch.keys.is_empty() || batch.key_bytes(other) == batch.key_bytes(row))
                    && shape(values[other]).is_none()
            };
            (witness..values.len()).chain(0..witness).find(clears).map(|it| witness = it).is_some()
        })
    })
}

impl Dossier {
    /// Takes in the rows of a batch. Groups past the limit are the caller's to refuse.
    ///
    /// Groups that are not `suspected` matter only to the whole table, and pool under the empty key.
    pub fn add(&mut self, batch: &Batch, slots: &[usize], suspected: &HashSet<Box<[u8]>>) {
        let (mut rows, count) = (0..0, batch.lines.len());
        while rows.end < count {
            let key = batch.key_bytes(rows.end);
            let next = (rows.end..batch.keys.len()).find(|&row| batch.key_bytes(row) != key);
            rows = rows.end..next.unwrap_or(count);
            let key = if suspected.contains(key) { key } else { b"" };
            if !self.0.contains_key(key) && self.0.len() <= limits::GROUPS {
                self.0.insert(key.into(), vec![Evidence::EMPTY; slots.len()]);
            }
            for (evidence, &slot) in self.0.get_mut(key).into_iter().flatten().zip(slots) {
                let partner = &batch.numbers[if slot == Batch::Y { Batch::X } else { Batch::Y }];
                for (row, &value) in rows.clone().zip(&batch.numbers[slot][rows.clone()]) {
                    let time = batch.times.get(row).filter(|_| slot == Batch::Y);
                    // A place that may be a marker itself is no guide.
                    let place = partner.get(row).copied().filter(|&it| shape(it).is_none());
                    let place = place.or(time.map(|&time| (time >> 10) as i64 as f64));
                    let Some(shape) = shape(value) else {
                        evidence.add(value, place);
                        continue;
                    };
                    let places = place.map_or(Span(f64::MIN, f64::MAX), |at| Span(at, at));
                    let value = if value.abs() < HUGE { shape } else { value };
                    let (shape, line) = (shape.to_bits(), batch.lines[row]);
                    evidence.suspect(Suspect { shape, value, line, places });
                }
            }
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (key, theirs) in other.0 {
            let ours = self.0.entry(key).or_insert_with(|| vec![Evidence::EMPTY; theirs.len()]);
            for (ours, theirs) in ours.iter_mut().zip(theirs) {
                ours.merge(&theirs);
                theirs.suspects.into_values().for_each(|new| ours.suspect(new));
            }
        }
        self
    }

    /// Judges every suspect. `mention` names the column in a slot.
    pub fn verdict(self, slots: &[usize], mention: impl Fn(usize) -> String) -> Result<Verdict> {
        let (Verdict(mut verdict), mut doubts) = (Verdict::default(), Vec::new());
        for (index, &slot) in slots.iter().enumerate() {
            let mut whole = Evidence::EMPTY;
            self.0.values().for_each(|group| whole.merge(&group[index]));
            for (key, group) in &self.0 {
                // A group with next to no other values is judged by the whole table.
                let mut others = Evidence::EMPTY;
                others.merge(if group[index].count < 2 { &whole } else { &group[index] });
                // The nearest goes first, since one that is data widens the range.
                let mut suspects = Vec::from_iter(group[index].suspects.values().copied());
                let distance = |it: &Suspect| [others.values.gap(it.value), it.value.abs()];
                suspects.sort_by_key(|it| distance(it).map(f64::to_bits));
                for suspect in suspects {
                    match others.judge(suspect, slot == Batch::Y) {
                        Some(true) => verdict.entry(key.clone()).or_default().push((slot, suspect)),
                        Some(false) => others.add(suspect.value, None),
                        None => doubts.push((suspect.line, slot, suspect.value)),
                    }
                }
            }
        }
        let Some((line, slot, value)) = doubts.into_iter().min_by_key(|it| (it.0, it.1)) else {
            return Ok(Verdict(verdict));
        };
        let text = |it: f64| if it.abs() < HUGE { format!("{it}") } else { format!("{it:e}") };
        let sure = verdict.values().flatten().map(|(_, it)| ("missing", text(it.value)));
        let sure = Vec::from_iter(BTreeSet::from_iter(sure));
        let (value, column) = (text(value), mention(slot));
        let cause =
            format!("{value} in {column} is far from the other values, and may mark a missing one");
        let mut error = Error::ambiguous(cause + "; say whether it does with").at(line);
        error.remedies.push([&sure[..], &[("missing", value)]].concat());
        error.remedies.extend((!sure.is_empty()).then_some(sure));
        Err(error.offer("missing", &["none"]))
    }
}
