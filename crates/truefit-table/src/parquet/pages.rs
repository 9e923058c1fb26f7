//! The file as the `parquet` crate reads it.

use std::io::BufReader;

use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::input::Input;

/// A page may always claim to unpack to this many bytes, as some writers understate a column's size.
const ANY_PAGE_BYTES: u64 = 64 << 20;

/// The crate takes as much memory as a page's header asks for, so this looks at each header first.
pub(super) struct Pages {
    input: Input,
    largest: u64,
}

impl Pages {
    /// For pages that unpack to `size` bytes between them.
    pub fn new(input: &Input, size: i64) -> Self {
        Self { input: input.clone(), largest: size.try_into().unwrap_or(0).max(ANY_PAGE_BYTES) }
    }

    fn slice(&self, start: u64, length: usize) -> Result<Vec<u8>, ParquetError> {
        self.input.slice(start, length).map_err(|error| ParquetError::External(error.into()))
    }
}

/// The second field of a page header. In Thrift's compact protocol, 0x15 starts the next field if it
/// is a 32-bit integer, which is then doubled and written seven bits to a byte, lowest first.
fn unpacked_size(header: &[u8]) -> Option<u64> {
    let [0x15, _kind, 0x15, size @ ..] = header else { return None };
    let size = size.split_inclusive(|&byte| byte < 0x80).next()?;
    Some(size.iter().rev().fold(0, |sum, &byte| sum << 7 | u64::from(byte & 0x7f)) / 2)
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.input.len
    }
}

impl ChunkReader for Pages {
    type T = BufReader<Input>;

    /// The crate also asks for readers at places that are no header, and then leaves them unread. So a
    /// bad header gives one that is at its end, and no error.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let is_bad = unpacked_size(&self.slice(start, 8)?).is_some_and(|size| size > self.largest);
        Ok(BufReader::new(self.input.at(if is_bad { self.input.len } else { start })))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes, ParquetError> {
        if length as u64 > self.input.len.saturating_sub(start) {
            return Err(ParquetError::EOF("the file is cut short".into()));
        }
        Ok(self.slice(start, length)?.into())
    }
}
