//! Bytes that can be read again, from any place and by several threads.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use crate::error::{Error, ErrorKind, Result, printable};

/// The bytes at each end by which a file that has grown is told from one that was rewritten.
const END_BYTES: usize = 4096;

/// A file, with a position of this handle's own.
#[derive(Debug, Clone)]
pub(crate) struct Input {
    file: Arc<File>,
    position: u64,
    /// The length at opening. Every scan stops there, though a logger may still be appending.
    pub len: u64,
    /// When it had last been written, and its ends, at opening.
    stamp: Arc<(Option<SystemTime>, Vec<u8>)>,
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
            Self::new(file)
        } else {
            Self::spool(file)
        }
    }

    pub fn spool(mut stream: impl Read) -> Result<Self> {
        Self::written(|file| io::copy(&mut stream, file).map(drop).map_err(Error::io))
    }

    /// What `write` puts in a temporary file, which has no name and vanishes when it is closed.
    pub fn written(write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<Self> {
        let file = tempfile::tempfile().map_err(Error::temporary)?;
        let mut file = BufWriter::with_capacity(1 << 16, file);
        write(&mut file)?;
        Self::new(file.into_inner().map_err(|error| Error::temporary(error.into_error()))?)
    }

    fn new(file: File) -> Result<Self> {
        let metadata = file.metadata().map_err(Error::io)?;
        let input =
            Self { file: file.into(), position: 0, len: metadata.len(), stamp: Arc::default() };
        Ok(Self { stamp: Arc::new((metadata.modified().ok(), input.ends()?)), ..input })
    }

    fn ends(&self) -> Result<Vec<u8>> {
        let tail = self.len.saturating_sub(END_BYTES as u64);
        Ok([self.slice(0, END_BYTES)?, self.slice(tail, END_BYTES)?].concat())
    }

    /// Fails if anything but appending has happened to the file since it was opened.
    pub fn check_unchanged(&self) -> Result<()> {
        let now = self.file.metadata().map_err(Error::io)?;
        let is_touched = now.len() == self.len && now.modified().ok() != self.stamp.0;
        let fate = match now.len() < self.len {
            true => "was cut short",
            false if is_touched || self.ends()? != self.stamp.1 => "changed",
            false => return Ok(()),
        };
        Err(Error::new(
            ErrorKind::Io,
            format!("the file {fate} while it was being read; try again, or use a copy"),
        ))
    }

    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    /// Up to `length` bytes from `position`.
    pub fn slice(&self, position: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.saturating_sub(position).min(length as u64) as usize];
        self.at(position).read_exact(&mut bytes).map_err(Error::io)?;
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
