//! From a key in each row to the number of the row's group.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use crate::error::{Error, Result};
use crate::numeric::buffers::zeroed;
use crate::numeric::threads;

/// The group of a row whose key is missing or unknown.
pub const NO_GROUP: u32 = u32::MAX;

/// The rows in one task.
const TASK: usize = 1 << 16;

/// What rows can be grouped by: integers, strings and slices.
pub trait Key: Clone + Ord + Hash + Send + Sync {
    /// A different integer for each key, in their order. Close ones are counted and not hashed.
    fn ordinal(&self) -> Option<i64> {
        None
    }

    /// The key that has this ordinal.
    fn from_ordinal(_ordinal: i64) -> Option<Self> {
        None
    }
}

macro_rules! integer_keys {
    ($($integer:ty),*) => {$(
        impl Key for $integer {
            #[inline]
            fn ordinal(&self) -> Option<i64> {
                (*self).try_into().ok()
            }

            fn from_ordinal(ordinal: i64) -> Option<Self> {
                ordinal.try_into().ok()
            }
        }
    )*};
}
integer_keys!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl Key for String {}
impl Key for &str {}
impl<T: Key> Key for &[T] {}

/// The rows of a table, grouped by a key.
///
/// ```
/// let groups = truefit::Groups::new(&["b", "a", "b"])?;
/// assert_eq!(groups.keys(), ["a", "b"]);
/// assert_eq!(groups.indices(), [1, 0, 1]);
/// # Ok::<(), truefit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Groups<K> {
    keys: Vec<K>,
    indices: Vec<u32>,
    sizes: Vec<u32>,
}

impl<K: Key> Groups<K> {
    /// Groups rows by their keys, which may come in any order.
    ///
    /// # Errors
    /// If there are 2^32 rows or more.
    pub fn new(keys: &[K]) -> Result<Self> {
        if keys.first().and_then(Key::ordinal).is_some() {
            return Self::from_fn(keys.len(), |row| Some(keys[row].clone()));
        }
        let groups = Groups::from_fn(keys.len(), |row| Some(Borrowed(&keys[row])))?;
        Ok(groups.map_keys(|_, key| key.0.clone()))
    }

    /// Groups `rows` rows by `key(row)`. A row whose key is `None` is in no group.
    ///
    /// # Errors
    /// If there are 2^32 rows or more.
    pub fn from_fn(rows: usize, key: impl Fn(usize) -> Option<K> + Sync) -> Result<Self> {
        Error::check_limit("the number of grouped rows", NO_GROUP as usize, rows)?;
        let threads = threads::worthwhile(rows as f64);
        match close_ordinals(rows, &key, threads)? {
            Some((lowest, count)) => Self::by_counting(rows, &key, threads, lowest, count),
            None => Self::by_hashing(rows, &key, threads),
        }
    }

    /// Each key once, sorted.
    pub fn keys(&self) -> &[K] {
        &self.keys
    }

    /// The number of rows that have each key.
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// For each row, the position of its key among [`Groups::keys`], or [`NO_GROUP`].
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// For each row, the position of its key among other `sorted` keys, or [`NO_GROUP`].
    ///
    /// This finds, for new rows, the curves that were fitted to old ones.
    pub fn indices_among(&self, sorted: &[K]) -> Vec<u32> {
        let find = |key| sorted.binary_search(key).map_or(NO_GROUP, |at| at as u32);
        let mut indices = self.indices.clone();
        renumber(&mut indices, &self.keys.iter().map(find).collect::<Vec<_>>());
        indices
    }

    /// The rows of the first group in their own order, then those of the second, and so on.
    pub fn rows_in_order(&self) -> Vec<u32> {
        let mut count = 0;
        let mut next = Vec::with_capacity(self.sizes.len());
        for size in &self.sizes {
            next.push(count as usize);
            count += size;
        }
        let mut rows = vec![0; count as usize];
        for (&index, row) in self.indices.iter().zip(0..) {
            if let Some(next) = next.get_mut(index as usize) {
                rows[*next] = row;
                *next += 1;
            }
        }
        rows
    }

    /// The same groups under other keys, which `rename` makes from each position and key. They
    /// must be in the same order.
    pub fn map_keys<Other>(self, rename: impl Fn(usize, &K) -> Other) -> Groups<Other> {
        let keys = self.keys.iter().enumerate().map(|(index, key)| rename(index, key)).collect();
        Groups { keys, indices: self.indices, sizes: self.sizes }
    }

    /// The keys and the indices.
    pub fn into_parts(self) -> (Vec<K>, Vec<u32>) {
        (self.keys, self.indices)
    }

    fn by_counting(
        rows: usize,
        key: &(impl Fn(usize) -> Option<K> + Sync),
        threads: usize,
        lowest: i64,
        count: usize,
    ) -> Result<Self> {
        let mut indices = zeroed(0, rows);
        // Each thread has a counter for every ordinal, and those must not outweigh the rows.
        let counters = threads.min(1 + 2 * rows / count);
        let tasks = indices.chunks_mut(TASK).enumerate();
        let shares = threads::fold(
            counters,
            tasks,
            || vec![0u32; count],
            |sizes, (task, out)| {
                for (row, out) in (task * TASK..).zip(out) {
                    let slot = key(row).and_then(|key| key.ordinal());
                    let slot = slot.map_or(usize::MAX, |slot| slot.wrapping_sub(lowest) as usize);
                    *out = sizes.get_mut(slot).map_or(NO_GROUP, |size| {
                        *size += 1;
                        slot as u32
                    });
                }
                Ok(())
            },
        )?;
        let (mut keys, mut sizes, mut numbers) = (Vec::new(), Vec::new(), vec![NO_GROUP; count]);
        for (slot, number) in numbers.iter_mut().enumerate() {
            let size: u32 = shares.iter().map(|sizes| sizes[slot]).sum();
            if size > 0
                && let Some(key) = K::from_ordinal(lowest + slot as i64)
            {
                *number = keys.len() as u32;
                keys.push(key);
                sizes.push(size);
            }
        }
        if keys.len() < count {
            threads::for_each(threads, indices.chunks_mut(TASK), |indices| {
                renumber(indices, &numbers);
                Ok(())
            })?;
        }
        Ok(Self { keys, indices, sizes })
    }

    fn by_hashing(
        rows: usize,
        key: &(impl Fn(usize) -> Option<K> + Sync),
        threads: usize,
    ) -> Result<Self> {
        /// One thread's own numbers for the keys that it met, their sizes, and its rows.
        type Share<'a, K> = (HashMap<K, u32>, Vec<u32>, Vec<&'a mut [u32]>);
        let mut indices = zeroed(0, rows);
        let tasks = indices.chunks_mut(TASK).enumerate();
        let shares = threads::fold(threads, tasks, Share::<K>::default, |share, (task, out)| {
            let (numbers, sizes, pieces) = share;
            for (row, out) in (task * TASK..).zip(out.iter_mut()) {
                *out = key(row).map_or(NO_GROUP, |key| {
                    let number = *numbers.entry(key).or_insert_with(|| {
                        sizes.push(0);
                        sizes.len() as u32 - 1
                    });
                    sizes[number as usize] += 1;
                    number
                });
            }
            pieces.push(out);
            Ok(())
        })?;
        let (mut met, mut numbers, mut pieces) = (Vec::new(), Vec::new(), Vec::new());
        for (share, (own_numbers, sizes, own_pieces)) in shares.into_iter().enumerate() {
            let entry = |(key, own): (K, u32)| (key, share, own, sizes[own as usize]);
            met.extend(own_numbers.into_iter().map(entry));
            numbers.push(vec![NO_GROUP; sizes.len()]);
            pieces.extend(own_pieces.into_iter().map(|piece| (share, piece)));
        }
        met.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (mut keys, mut sizes) = (Vec::new(), Vec::new());
        for (key, share, own, size) in met {
            if keys.last() != Some(&key) {
                keys.push(key);
                sizes.push(0);
            }
            sizes[keys.len() - 1] += size;
            numbers[share][own as usize] = keys.len() as u32 - 1;
        }
        threads::for_each(threads, pieces.into_iter(), |(share, piece)| {
            renumber(piece, &numbers[share]);
            Ok(())
        })?;
        Ok(Self { keys, indices, sizes })
    }
}

impl<'a> Groups<&'a [u8]> {
    /// What [`Groups::from_fn`] gives, more quickly where most keys are short.
    ///
    /// # Errors
    /// If there are 2^32 rows or more.
    pub fn of_text(rows: usize, key: impl Fn(usize) -> Option<&'a [u8]> + Sync) -> Result<Self> {
        Error::check_limit("the number of grouped rows", NO_GROUP as usize, rows)?;
        let threads = threads::worthwhile(5.0 * rows as f64);
        let groups = Groups::by_hashing(rows, &|row| key(row).map(Text::new), threads)?;
        Ok(groups.map_keys(|_, key| key.bytes))
    }
}

/// Bytes with a copy of the first 16, by which they can mostly be compared without being looked up.
#[derive(Clone, Eq)]
struct Text<'a> {
    /// In the order of the bytes, with zeros after their end.
    head: [u64; 2],
    bytes: &'a [u8],
}

impl<'a> Text<'a> {
    const HEAD: usize = 16;

    #[inline(always)]
    fn new(bytes: &'a [u8]) -> Self {
        // Loads that overlap cost less than a copy whose length varies.
        let word =
            |bytes: &[u8]| match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk()))
            {
                (Some(&eight), _) => u64::from_be_bytes(eight),
                (_, Some((&first, &last))) => {
                    let [first, last] =
                        [first, last].map(|four| u64::from(u32::from_be_bytes(four)));
                    first << 32 | last << (64 - 8 * bytes.len())
                }
                _ => bytes
                    .iter()
                    .zip([56, 48, 40])
                    .map(|(&byte, shift)| u64::from(byte) << shift)
                    .sum(),
            };
        Self { head: [word(bytes), word(bytes.get(8..).unwrap_or_default())], bytes }
    }
}

impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.head, self.bytes.len()) == (other.head, other.bytes.len())
            && (self.bytes.len() <= Self::HEAD || self.bytes == other.bytes)
    }
}

impl Ord for Text<'_> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        self.head.cmp(&other.head).then_with(|| match self == other {
            true => Ordering::Equal,
            false => self.bytes.cmp(other.bytes),
        })
    }
}

impl PartialOrd for Text<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.bytes.len() {
            ..=Self::HEAD => self.head.into_iter().for_each(|word| state.write_u64(word)),
            _ => state.write(self.bytes),
        }
    }
}

impl Key for Text<'_> {}

/// A key that need not be copied for every row.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Borrowed<'a, K>(&'a K);

impl<K: Key> Key for Borrowed<'_, K> {}

fn renumber(indices: &mut [u32], numbers: &[u32]) {
    for index in indices {
        *index = numbers.get(*index as usize).copied().unwrap_or(NO_GROUP);
    }
}

/// The lowest ordinal and the count from it to the highest, if that is no more than the rows.
fn close_ordinals<K: Key>(
    rows: usize,
    key: &(impl Fn(usize) -> Option<K> + Sync),
    threads: usize,
) -> Result<Option<(i64, usize)>> {
    const EMPTY: [i64; 2] = [i64::MAX, i64::MIN];
    const EVERYTHING: [i64; 2] = [i64::MIN, i64::MAX];
    let union = |a: [i64; 2], b: [i64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
    let too_wide = |[low, high]: [i64; 2]| low <= high && high.abs_diff(low) >= rows as u64;
    let shares = threads::fold(
        threads,
        (0..rows).step_by(TASK),
        || EMPTY,
        |range, start| {
            if !too_wide(*range) {
                let keys = (start..rows.min(start + TASK)).filter_map(key);
                let ranges = keys.map(|key| key.ordinal().map_or(EVERYTHING, |at| [at; 2]));
                *range = ranges.fold(*range, union);
            }
            Ok(())
        },
    )?;
    let range @ [low, high] = shares.into_iter().fold(EMPTY, union);
    Ok((low <= high && !too_wide(range)).then(|| (low, high.abs_diff(low) as usize + 1)))
}
