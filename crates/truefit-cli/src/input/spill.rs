//! Rows dealt into buckets by their keys, in memory while they are few and then in a temporary file.
//!
//! All the rows of a group go to one bucket, in the file's order. Dealing looks nothing up, so it
//! costs the same for any number of groups.

use std::hash::BuildHasher;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::fast::FixedState;
use tempfile::SpooledTempFile;

use crate::failure::{Failure, Result};

/// The bytes of the file that are kept in memory, and about those that a bucket writes at a time.
const MEMORY_BYTES: usize = 4 << 20;
const CHUNK_BYTES: usize = 16 << 10;

/// A stored row starts with x, y, its line and the length of its key. A weight and the key follow.
pub const HEAD_BYTES: usize = 28;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub key: &'a [u8],
    pub x: f64,
    pub y: f64,
    pub weight: Option<f64>,
    pub line: u64,
}

#[derive(Default)]
pub struct Bucket {
    pub rows: u64,
    pub first_key: Vec<u8>,
    /// Whether some row has another key.
    pub is_mixed: bool,
    /// The place and length of each run of whole rows in the file, and the rows after those.
    chunks: Vec<(u64, usize)>,
    tail: Vec<u8>,
}

impl Bucket {
    pub fn bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.1).sum::<usize>() + self.tail.len()
    }
}

pub struct Spill {
    file: Mutex<SpooledTempFile>,
    has_weights: bool,
}

fn failed(error: io::Error) -> Failure {
    Failure::Data(format!(
        "cannot keep the groups' rows in a temporary file: {error}; TMPDIR can name another folder"
    ))
}

impl Spill {
    pub fn new(has_weights: bool) -> Self {
        Self { file: Mutex::new(SpooledTempFile::new(MEMORY_BYTES)), has_weights }
    }

    fn file(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds `row` to one of the `buckets`. Each `round` of dealing parts the keys in another way.
    #[inline]
    pub fn deal(&self, row: Row, buckets: &mut [Bucket], round: u64) -> Result<()> {
        let hash = FixedState::with_seed(round).hash_one(row.key);
        let bucket = &mut buckets[(((hash >> 32) * buckets.len() as u64) >> 32) as usize];
        if bucket.rows == 0 {
            bucket.first_key = row.key.into();
        }
        bucket.is_mixed = bucket.is_mixed || bucket.first_key != row.key;
        bucket.rows += 1;
        for word in [row.x.to_bits(), row.y.to_bits(), row.line] {
            bucket.tail.extend_from_slice(&word.to_ne_bytes());
        }
        bucket.tail.extend_from_slice(&(row.key.len() as u32).to_ne_bytes());
        if let Some(weight) = row.weight {
            bucket.tail.extend_from_slice(&weight.to_ne_bytes());
        }
        bucket.tail.extend_from_slice(row.key);
        // Writing a little early mostly spares the buffer from doubling.
        if bucket.tail.len() > CHUNK_BYTES - 256 {
            let mut file = self.file();
            bucket.chunks.push((file.seek(SeekFrom::End(0)).map_err(failed)?, bucket.tail.len()));
            file.write_all(&bucket.tail).map_err(failed)?;
            bucket.tail.clear();
        }
        Ok(())
    }

    /// Shows `visit` the stored rows of a bucket in order, about `at_once` bytes at a time.
    pub fn read<E: From<Failure>>(
        &self,
        bucket: &Bucket,
        at_once: usize,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut bytes = Vec::with_capacity(bucket.bytes().min(at_once.saturating_add(CHUNK_BYTES)));
        for &(place, length) in &bucket.chunks {
            let start = bytes.len();
            bytes.resize(start + length, 0);
            let mut file = self.file();
            let read = file
                .seek(SeekFrom::Start(place))
                .and_then(|_| file.read_exact(&mut bytes[start..]));
            drop(file);
            read.map_err(failed)?;
            if bytes.len() >= at_once {
                visit(&bytes)?;
                bytes.clear();
            }
        }
        bytes.extend_from_slice(&bucket.tail);
        visit(&bytes)
    }

    /// The rows in `bytes` that [`Spill::read`] showed.
    pub fn rows<'a>(&self, mut bytes: &'a [u8]) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let has_weights = self.has_weights;
        std::iter::from_fn(move || {
            let (head, mut rest) = bytes.split_first_chunk::<HEAD_BYTES>()?;
            let (words, length) = head.as_chunks::<8>();
            let weight = match has_weights {
                true => Some(f64::from_ne_bytes(rest.split_off(..8)?.try_into().ok()?)),
                false => None,
            };
            let key = rest.split_off(..u32::from_ne_bytes(length.try_into().ok()?) as usize)?;
            bytes = rest;
            let [x, y] = [words[0], words[1]].map(f64::from_ne_bytes);
            Some(Row { key, x, y, weight, line: u64::from_ne_bytes(words[2]) })
        })
    }
}
