//! The bytes of an input, on disk or in memory, readable at any offset from many threads.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use crate::engine::limits::{self, format_bytes};

/// Bytes held in memory for a pipe, a gzip file or a packed member of an archive.
pub const MAX_UNPACKED: u64 = 16 << 30;

/// The most bytes that one byte of deflate can stand for.
pub const DEFLATE_RATIO: u64 = 1032;

type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

enum Store {
    /// With its length and time of modification when it was opened.
    File(File, Stamp),
    Memory(Vec<u8>),
}

#[derive(Clone)]
pub struct Blob {
    store: Arc<Store>,
    start: u64,
    len: u64,
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self { start: 0, len: bytes.len() as u64, store: Arc::new(Store::Memory(bytes)) }
    }
}

impl Blob {
    pub fn of_file(file: File, metadata: &Metadata) -> Self {
        Self { store: Arc::new(Store::File(file, stamp(metadata))), start: 0, len: metadata.len() }
    }

    /// Refuses a file that was written to since it was opened. One that was replaced under its name is still whole.
    pub fn ensure_unchanged(&self) -> Result<()> {
        if let Store::File(file, opened) = &*self.store {
            ensure!(
                stamp(&file.metadata()?) == *opened,
                "it changed while it was being read; try again once it is complete"
            );
        }
        Ok(())
    }

    /// Takes in all of a stream that cannot be read out of order, up to the limits.
    pub fn spool(mut stream: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        loop {
            let more = (bytes.len() / 2).max(1 << 16);
            let held = bytes.len() as u64;
            ensure!(held < MAX_UNPACKED, "it unpacks to more than the limit of {}", format_bytes(MAX_UNPACKED));
            let more = more.min((MAX_UNPACKED - held) as usize);
            // As much again must stay free for the field that these bytes become.
            limits::ensure_memory(held + more as u64, "holding it unpacked")?;
            bytes.try_reserve_exact(more).context("there is not enough memory to hold it unpacked")?;
            if stream.by_ref().take(more as u64).read_to_end(&mut bytes).context("the data is truncated or damaged")?
                < more
            {
                return Ok(bytes.into());
            }
        }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Refuses a file that ends before `what`, the `len` bytes at `offset`, does.
    pub fn ensure_holds(&self, offset: u64, len: u64, what: &str) -> Result<()> {
        let end = offset.saturating_add(len);
        ensure!(end <= self.len, "the file is truncated: it ends after {} bytes, and needs {end} for {what}", self.len);
        Ok(())
    }

    pub fn part(&self, offset: u64, len: u64, what: &str) -> Result<Self> {
        self.ensure_holds(offset, len, what)?;
        Ok(Self { store: self.store.clone(), start: self.start + offset, len })
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.ensure_holds(offset, buffer.len() as u64, "its data")?;
        Ok(self.fill(offset, buffer)?)
    }

    fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &*self.store {
            Store::File(file, _) => read_exact_at(file, buffer, self.start + offset),
            Store::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[(self.start + offset) as usize..][..buffer.len()]);
                Ok(())
            }
        }
    }

    /// The first `len` bytes, or all if there are fewer.
    pub fn head(&self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = zeroed(self.len.min(len as u64), "the file")?;
        self.read_at(0, &mut bytes)?;
        Ok(bytes)
    }

    pub fn reader(&self) -> BufReader<Cursor> {
        BufReader::new(Cursor { blob: self.clone(), position: 0 })
    }
}

/// A buffer whose size a file dictates, or an error where memory is short.
pub fn zeroed<T: bytemuck::Zeroable>(len: u64, what: &str) -> Result<Vec<T>> {
    limits::ensure_memory(len.saturating_mul(size_of::<T>() as u64), what)?;
    let buffer = bytemuck::allocation::try_zeroed_vec(usize::try_from(len)?);
    buffer.ok().with_context(|| format!("there is not enough memory for {what}"))
}

pub struct Cursor {
    blob: Blob,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.blob.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if count > 0 {
            self.blob.fill(self.position, &mut buffer[..count])?;
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.blob.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(unix)]
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}
