//! Moving rows between the host and a buffer.
//!
//! Large transfers go through a small ring of reused staging buffers: the host's cores fill one
//! while the bus carries another. Where the device shares the host's memory, uploads go directly.
//! Downloads never do: on Metal and DX12 a buffer that the host may write is not cached, and is very slow to read.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;
use wgpu::{BufferUsages, MapMode};

use super::Context;
use crate::engine::field::rows_per_task;
use crate::engine::{Error, Result, Span, Work, spans};

const RING: usize = 3;
/// Larger ones take so long to allocate that 1 GiB moves at half the speed.
const CHUNK_BYTES: usize = 16 << 20;

/// Stores a downloaded line in the host's.
pub type StoreLine<'a> = &'a (dyn Fn(&mut [f32], &[f32]) + Sync);

/// Some rows of a buffer, of which the host has only the columns `cols`.
#[derive(Clone)]
pub struct Rows<'a> {
    pub buffer: &'a wgpu::Buffer,
    /// Cells from one row to the next.
    pub pitch: usize,
    pub first: usize,
    pub cols: Range<usize>,
}

impl Rows<'_> {
    fn bytes(&self, rows: usize) -> u64 {
        4 * (rows * self.pitch) as u64
    }

    fn chunk_rows(&self) -> usize {
        CHUNK_BYTES.div_ceil(4 * self.pitch)
    }

    fn pack(&self, values: &[f32], mut mapped: wgpu::BufferViewMut) {
        let task_rows = rows_per_task(self.pitch) * 2;
        let mut rest = mapped.slice(..);
        let mut tasks = Vec::new();
        for lines in values.chunks(task_rows * self.cols.len()) {
            let bytes = self.bytes(lines.len() / self.cols.len()) as usize;
            tasks.push((lines, rest.split_off(..bytes).expect("the rows were mapped")));
        }
        tasks.into_par_iter().for_each(|(lines, mut out)| {
            for (row, line) in lines.chunks(self.cols.len()).enumerate() {
                let start = 4 * (row * self.pitch + self.cols.start);
                out.slice(start..start + 4 * line.len()).copy_from_slice(bytemuck::cast_slice(line));
            }
        });
    }

    fn unpack(&self, mapped: &[u8], values: &mut [f32], store: StoreLine) {
        let lines = values.par_chunks_mut(self.cols.len()).zip(mapped.par_chunks(4 * self.pitch));
        lines.with_min_len(rows_per_task(self.pitch) * 2).for_each(|(line, bytes)| {
            store(line, &bytemuck::cast_slice(bytes)[self.cols.clone()]);
        });
    }
}

impl Context {
    /// Returns once the rows are on the device.
    pub fn upload(&mut self, to: Rows, values: &[f32]) -> Result<()> {
        self.finish()?;
        let start = spans::now();
        if self.shares_memory {
            let range = to.bytes(to.first)..to.bytes(to.first + values.len() / to.cols.len());
            self.map(to.buffer, MapMode::Write, range.clone(), None)?;
            to.pack(values, to.buffer.get_mapped_range_mut(range).map_err(lost)?);
            to.buffer.unmap();
        } else {
            self.upload_staged(&to, values)?;
        }
        self.timer.record(Span { bytes: 4 * values.len() as u64, ..Span::since(start, "upload", Work::Upload) });
        Ok(())
    }

    pub fn download(&mut self, from: Rows, values: &mut [f32], store: StoreLine) -> Result<()> {
        self.finish()?;
        let start = spans::now();
        self.download_staged(&from, values, store)?;
        self.timer.record(Span { bytes: 4 * values.len() as u64, ..Span::since(start, "download", Work::Download) });
        Ok(())
    }

    /// Reads the start of `buffer` as it is, for results that are no field.
    pub fn read_back<T: bytemuck::Pod>(&mut self, buffer: &wgpu::Buffer, count: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); count];
        self.finish()?;
        let start = spans::now();
        self.fetch(buffer, bytemuck::cast_slice_mut(&mut items))?;
        self.timer
            .record(Span { bytes: size_of_val(&items[..]) as u64, ..Span::since(start, "readback", Work::Download) });
        Ok(items)
    }

    pub fn fetch(&mut self, buffer: &wgpu::Buffer, words: &mut [f32]) -> Result<()> {
        self.download_staged(
            &Rows { buffer, pitch: words.len(), first: 0, cols: 0..words.len() },
            words,
            &<[f32]>::copy_from_slice,
        )
    }

    fn upload_staged(&mut self, to: &Rows, values: &[f32]) -> Result<()> {
        let mut under_way = VecDeque::new();
        for (index, chunk) in values.chunks(to.chunk_rows() * to.cols.len()).enumerate() {
            let bytes = to.bytes(chunk.len() / to.cols.len());
            let (staging, last_use) = match under_way.len() {
                RING => under_way.pop_front().expect("the ring is full"),
                _ => (self.staging_buffer(MapMode::Write, bytes)?, self.submit()),
            };
            self.map(&staging, MapMode::Write, 0..bytes, last_use)?;
            to.pack(chunk, staging.get_mapped_range_mut(..bytes).map_err(lost)?);
            staging.unmap();
            let offset = to.bytes(to.first + index * to.chunk_rows());
            self.encoder().copy_buffer_to_buffer(&staging, 0, to.buffer, offset, bytes);
            under_way.push_back((staging, self.submit()));
        }
        self.staging.up.extend(under_way.into_iter().map(|(staging, _)| staging));
        self.wait(None)
    }

    fn download_staged(&mut self, from: &Rows, values: &mut [f32], store: StoreLine) -> Result<()> {
        let mut chunks = values.chunks_mut(from.chunk_rows() * from.cols.len()).enumerate();
        let mut under_way = VecDeque::new();
        loop {
            for (index, chunk) in chunks.by_ref().take(RING - under_way.len()) {
                let bytes = from.bytes(chunk.len() / from.cols.len());
                let staging = self.staging_buffer(MapMode::Read, bytes)?;
                let offset = from.bytes(from.first + index * from.chunk_rows());
                self.encoder().copy_buffer_to_buffer(from.buffer, offset, &staging, 0, bytes);
                under_way.push_back((staging, bytes, chunk, self.submit()));
            }
            let Some((staging, bytes, chunk, submission)) = under_way.pop_front() else { return Ok(()) };
            self.map(&staging, MapMode::Read, 0..bytes, submission)?;
            from.unpack(&staging.get_mapped_range(..bytes).map_err(lost)?, chunk, store);
            staging.unmap();
            self.staging.down.push(staging);
        }
    }

    pub(super) fn staging_buffer(&mut self, mode: MapMode, bytes: u64) -> Result<wgpu::Buffer> {
        let (idle, usage) = match mode {
            MapMode::Read => (&mut self.staging.down, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            MapMode::Write => (&mut self.staging.up, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC),
        };
        idle.sort_by_key(wgpu::Buffer::size);
        if let Some(index) = idle.iter().position(|buffer| buffer.size() >= bytes) {
            return Ok(idle.remove(index));
        }
        if idle.len() >= RING {
            idle.remove(0);
        }
        // With some room for a transfer that is a little larger.
        self.checked_buffer("staging", bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(1 << 16)), usage)
    }

    /// Maps a buffer that no work after `last_use` touches. A failure shows when it is viewed.
    pub(super) fn map(
        &self,
        buffer: &wgpu::Buffer,
        mode: MapMode,
        range: Range<u64>,
        last_use: Option<wgpu::SubmissionIndex>,
    ) -> Result<()> {
        buffer.map_async(mode, range, |_| ());
        self.wait(last_use)
    }
}

pub(super) fn lost(error: wgpu::MapRangeError) -> Error {
    Error::device_lost(&error.to_string())
}
