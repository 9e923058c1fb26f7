//! Bytes that can be read again, from any place and by several threads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result, printable};

/// A file, with a position of this handle's own.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    file: Arc<File>,
    position: u64,
    /// The length at opening. Every scan stops there, though a logger may still be appending.
    pub len: u64,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = || printable(path.as_os_str().as_encoded_bytes());
        let file = File::open(path)
            .map_err(|error| Error::usage(format!("cannot open '{}': {error}", name())))?;
        let metadata = file.metadata().map_err(Error::io)?;
        if metadata.is_dir() {
            Err(Error::usage(format!("'{}' is a folder; name a file in it", name())))
        } else if metadata.is_file() && metadata.len() > 0 {
            Ok(Self::new(file, metadata.len()))
        } else {
            Self::spool(file)
        }
    }

    /// Copies a stream to a temporary file that has no name and vanishes when it is closed.
    pub fn spool(mut stream: impl Read) -> Result<Self> {
        let mut file = tempfile::tempfile().map_err(Error::io)?;
        let len = io::copy(&mut stream, &mut file).map_err(Error::io)?;
        Ok(Self::new(file, len))
    }

    pub fn new(file: File, len: u64) -> Self {
        Self { file: Arc::new(file), position: 0, len }
    }

    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// Up to `length` bytes from `position`.
    pub fn slice(&self, position: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.saturating_sub(position).min(length as u64) as usize];
        self.at(position).read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        #[cfg(unix)]
        let read =
            std::os::unix::fs::FileExt::read_at(&*self.file, &mut buffer[..wanted], self.position)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(
            &*self.file,
            &mut buffer[..wanted],
            self.position,
        )?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
