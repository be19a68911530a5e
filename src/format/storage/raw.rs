//! Formats that are a header and then plain `f32` cells, so that any row has a fixed offset.

use std::{
    fs::File,
    io::{self, Seek},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use super::{
    atomic::{WRITE_BUFFER, cannot_write},
    blob::Blob,
};
use crate::engine::field::Shape;

/// Everything of such a file but its cells.
pub struct RawFile {
    /// What comes before the cells, and what comes after them, in pieces.
    pub before: Vec<Blob>,
    pub after: Vec<Blob>,
    pub big_endian: bool,
    /// Written for a missing cell, in place of NaN.
    pub nodata: Option<f32>,
    /// The cells are padded with zeros to a multiple of this many bytes.
    pub block: u64,
}

fn total_len(pieces: &[Blob]) -> u64 {
    pieces.iter().map(Blob::len).sum()
}

impl RawFile {
    pub fn new(header: Vec<u8>) -> Self {
        Self { before: vec![header.into()], after: vec![], big_endian: false, nodata: None, block: 1 }
    }

    fn cell_bytes(&self, shape: Shape, slices: usize) -> u64 {
        shape.bytes().saturating_mul(slices as u64).min(1 << 62).next_multiple_of(self.block)
    }

    /// Writes all but the cells and claims their room, so that a full disk shows before the work.
    pub fn start(self, mut file: &File, path: &Path, shape: Shape, slices: usize) -> Result<RawRows> {
        let end_of_cells = total_len(&self.before) + self.cell_bytes(shape, slices);
        reserve(file, end_of_cells + total_len(&self.after))?;
        for (offset, pieces) in [(0, &self.before), (end_of_cells, &self.after)] {
            file.seek(io::SeekFrom::Start(offset))?;
            for piece in pieces {
                io::copy(&mut io::BufReader::with_capacity(WRITE_BUFFER, piece.reader()), &mut file)?;
            }
        }
        self.join(file.try_clone()?, path, shape, slices)
    }

    /// Takes up a started file. Its header may be longer than ours, by the command in its history.
    pub fn join(self, file: File, path: &Path, shape: Shape, slices: usize) -> Result<RawRows> {
        let start = file.metadata()?.len().checked_sub(self.cell_bytes(shape, slices) + total_len(&self.after));
        Ok(RawRows {
            start: start.with_context(|| format!("{}: the ranks disagree on its size", cannot_write(path)))?,
            file: Arc::new(file),
            path: path.into(),
            shape,
            swap: self.big_endian != cfg!(target_endian = "big"),
            nodata: self.nodata,
        })
    }
}

#[derive(Clone)]
pub struct RawRows {
    file: Arc<File>,
    path: PathBuf,
    start: u64,
    shape: Shape,
    swap: bool,
    nodata: Option<f32>,
}

impl RawRows {
    pub fn slice(&self, slice: usize) -> Self {
        Self { start: self.start + slice as u64 * self.shape.bytes(), ..self.clone() }
    }

    fn write_at(&self, offset: u64, values: &[f32]) -> io::Result<()> {
        const PIECE: usize = 1 << 16;
        if !self.swap && self.nodata.is_none() {
            return write_all_at(&self.file, bytemuck::cast_slice(values), offset);
        }
        let mut stored = Vec::with_capacity(PIECE);
        values.chunks(PIECE).enumerate().try_for_each(|(i, values)| {
            let bits =
                values.iter().map(|&value| self.nodata.map_or(value, |nodata| stand_in(value, nodata)).to_bits());
            stored.clear();
            stored.extend(bits.map(|bits| if self.swap { bits.swap_bytes() } else { bits }));
            write_all_at(&self.file, bytemuck::cast_slice(&stored), offset + (i * PIECE * 4) as u64)
        })
    }

    pub fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        let offset = self.start + first_row as u64 * self.shape.cols as u64 * 4;
        self.write_at(offset, values).with_context(|| cannot_write(&self.path))
    }
}

/// What a file with this `nodata` stores for `value`. GDAL takes a cell within half a millionth of `nodata` for
/// missing, so a valid cell that has landed there moves aside, to a millionth from it.
pub fn stand_in(value: f32, nodata: f32) -> f32 {
    let margin = (nodata.abs() * 1e-6).max(f32::MIN_POSITIVE);
    if value.is_nan() {
        nodata
    } else if (value - nodata).abs() < margin {
        // Of a cell exactly on it, towards zero: the other way could leave the range of f32.
        let side = if value == nodata { -nodata } else { value - nodata };
        nodata + margin.copysign(if side == 0.0 { 1.0 } else { side })
    } else {
        value
    }
}

fn reserve(file: &File, len: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::{fs, io::Errno};
        // A failed fallocate fills the disk first, so ask. File systems that cannot say report no blocks.
        if fs::fstatvfs(file).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bfree.saturating_mul(disk.f_frsize) < len) {
            return Err(Errno::NOSPC.into());
        }
        if let Err(error @ (Errno::NOSPC | Errno::DQUOT)) = fs::fallocate(file, fs::FallocateFlags::empty(), 0, len) {
            return Err(error.into());
        }
    }
    file.set_len(len)
}

#[cfg(unix)]
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_write(file, &bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}
