//! Formats that are a header and then plain `f32` cells, so that any row has a fixed offset.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};

use crate::{
    engine::field::Shape,
    format::{RowSink, atomic::cannot_write, sample::Coding, selection::Selection},
};

pub struct Layout {
    pub header: Vec<u8>,
    pub big_endian: bool,
    /// Written for a missing cell, in place of NaN.
    pub nodata: Option<f32>,
    /// The cells are padded with zeros to a multiple of this many bytes.
    pub block: u64,
}

impl Layout {
    pub fn new(header: Vec<u8>) -> Self {
        Self { header, big_endian: false, nodata: None, block: 1 }
    }

    fn body_bytes(&self, selection: &Selection) -> u64 {
        selection.shape().bytes().saturating_mul(selection.layers() as u64).min(1 << 62).next_multiple_of(self.block)
    }

    /// Writes the header and claims the room, so that a full disk shows before the work.
    pub fn start(self, file: &File, path: &Path, selection: &Selection) -> Result<RawRows> {
        reserve(file, self.header.len() as u64 + self.body_bytes(selection))?;
        write_all_at(file, &self.header, 0)?;
        self.join(file.try_clone()?, path, selection)
    }

    /// Takes up a started file. Its header may be longer than ours, by the command in its history.
    pub fn join(self, file: File, path: &Path, selection: &Selection) -> Result<RawRows> {
        let start = file.metadata()?.len().checked_sub(self.body_bytes(selection));
        Ok(RawRows {
            start: start.with_context(|| format!("{}: the ranks disagree on its size", cannot_write(path)))?,
            file: Arc::new(file),
            path: path.into(),
            shape: selection.shape(),
            swap: self.big_endian != Coding::NATIVE_IS_BIG,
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
    pub fn layer(&self, layer: usize) -> Self {
        Self { start: self.start + layer as u64 * self.shape.bytes(), ..self.clone() }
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
}

impl RowSink for RawRows {
    fn write(&mut self, first_row: usize, values: &[f32]) -> Result<()> {
        let offset = self.start + first_row as u64 * self.shape.cols as u64 * 4;
        self.write_at(offset, values).with_context(|| cannot_write(&self.path))
    }
}

/// What a file with this `nodata` stores for `value`. A valid cell that has landed on `nodata` moves
/// aside by a millionth, which is just more than GDAL takes for equal.
pub fn stand_in(value: f32, nodata: f32) -> f32 {
    match value {
        _ if value.is_nan() => nodata,
        _ if value != nodata => value,
        0.0 => f32::MIN_POSITIVE,
        _ => value * (1.0 - 1e-6),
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
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(windows)]
fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_write(file, &bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            count => done += count,
        }
    }
    Ok(())
}
