//! Rows set aside by group, in memory while they are few and then in a temporary file.
//!
//! A group's rows are a chain of chunks, each of which starts with the link to the one before. So
//! the memory that a group takes does not grow with its rows.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

use crate::failure::{Failure, Result};

/// The bytes that are kept in memory.
const MEMORY_BYTES: usize = 4 << 20;
const WORD: usize = size_of::<u64>();

/// The x, y and weights of some rows. The weights may be empty.
pub type Chunk = [Vec<f64>; 3];

/// Where a chunk is. The default is the end of a chain.
#[derive(Clone, Copy, Default)]
pub struct Link {
    offset: u64,
    rows: u64,
}

pub struct Spill {
    file: Mutex<SpooledTempFile>,
    columns: usize,
}

fn failed(error: io::Error) -> Failure {
    Failure::Data(format!(
        "cannot keep the groups' rows in a temporary file: {error}; TMPDIR can name another folder"
    ))
}

/// Adds chunks to the end of a [`Spill`].
pub struct Appender<'a> {
    out: BufWriter<&'a mut SpooledTempFile>,
    offset: u64,
}

impl Appender<'_> {
    /// Makes `chunk` the new `head` of its chain.
    pub fn push(&mut self, head: &mut Link, chunk: [&[f64]; 3]) -> Result<()> {
        let earlier = [head.offset, head.rows];
        (head.offset, head.rows) = (self.offset, chunk[0].len() as u64);
        let values = chunk.into_iter().flatten().map(|value| value.to_bits());
        earlier.into_iter().chain(values).try_for_each(|word| {
            self.offset += WORD as u64;
            self.out.write_all(&word.to_ne_bytes()).map_err(failed)
        })
    }
}

impl Spill {
    pub fn new(has_weights: bool) -> Self {
        Self {
            file: Mutex::new(SpooledTempFile::new(MEMORY_BYTES)),
            columns: 2 + usize::from(has_weights),
        }
    }

    pub fn append(&self, fill: impl FnOnce(&mut Appender) -> Result<()>) -> Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut appender = Appender {
            offset: file.seek(SeekFrom::End(0)).map_err(failed)?,
            out: BufWriter::with_capacity(1 << 16, &mut *file),
        };
        fill(&mut appender)?;
        appender.out.flush().map_err(failed)
    }

    /// Shows `visit` the rows of the chains that start at `heads`, `least` or more at a time.
    pub fn read<E: From<Failure>>(
        &self,
        heads: &[Link],
        least: usize,
        mut visit: impl FnMut([&[f64]; 3]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut rows, mut bytes) = (Chunk::default(), Vec::new());
        for &(mut link) in heads {
            while link.rows > 0 {
                let count = link.rows as usize;
                bytes.resize(WORD * (2 + self.columns * count), 0);
                self.read_at(link.offset, &mut bytes).map_err(failed)?;
                let (earlier, values) = bytes.as_chunks::<WORD>().0.split_at(2);
                [link.offset, link.rows] = [earlier[0], earlier[1]].map(u64::from_ne_bytes);
                for (column, values) in rows.iter_mut().zip(values.chunks(count)) {
                    column.extend(values.iter().copied().map(f64::from_ne_bytes));
                }
                if rows[0].len() >= least {
                    visit(rows.each_ref().map(Vec::as_slice))?;
                    rows.iter_mut().for_each(Vec::clear);
                }
            }
        }
        match rows[0].is_empty() {
            true => Ok(()),
            false => visit(rows.each_ref().map(Vec::as_slice)),
        }
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytes)
    }
}
