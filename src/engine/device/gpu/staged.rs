//! Staging buffers that the host's cores fill and drain while the device works on something else.

use std::ops::Range;

use rayon::prelude::*;
use wgpu::{COPY_BUFFER_ALIGNMENT, MapMode};

use super::Context;
use super::transfer::lost;
use crate::engine::Result;

/// Less is not worth a task, and more would leave cores idle. The larger is a huge page, which one core should map.
const TASK_BYTES: [usize; 2] = [256 << 10, 2 << 20];

/// Mapped, for so many bytes on their way to the device.
pub struct Outgoing(wgpu::Buffer, u64);

/// Mapped, with bytes that have come from the device in this part of it.
pub struct Incoming(wgpu::Buffer, Range<usize>);

impl Context {
    /// Waits for the work that has been submitted.
    pub fn stage(&mut self, bytes: usize) -> Result<Outgoing> {
        let bytes = (bytes as u64).next_multiple_of(COPY_BUFFER_ALIGNMENT);
        let staging = self.staging_buffer(MapMode::Write, bytes)?;
        self.map(&staging, MapMode::Write, 0..bytes, None)?;
        Ok(Outgoing(staging, bytes))
    }

    /// Records the copy into `buffer`, from byte `start` on. That is a whole number of words. It must be submitted
    /// before more is staged.
    pub fn send(&mut self, Outgoing(staging, bytes): Outgoing, buffer: &wgpu::Buffer, start: usize) {
        staging.unmap();
        self.encoder().copy_buffer_to_buffer(&staging, 0, buffer, start as u64, bytes);
        self.staging.up.push(staging);
    }

    /// Waits for some `bytes` of `buffer`.
    pub fn receive(&mut self, buffer: &wgpu::Buffer, bytes: Range<usize>) -> Result<Incoming> {
        let lead = bytes.start % COPY_BUFFER_ALIGNMENT as usize;
        let size = ((lead + bytes.len()) as u64).next_multiple_of(COPY_BUFFER_ALIGNMENT);
        let staging = self.staging_buffer(MapMode::Read, size)?;
        self.encoder().copy_buffer_to_buffer(buffer, (bytes.start - lead) as u64, &staging, 0, size);
        let submission = self.submit();
        self.map(&staging, MapMode::Read, 0..staging.size(), submission)?;
        Ok(Incoming(staging, lead..lead + bytes.len()))
    }

    pub fn release(&mut self, Incoming(staging, _): Incoming) {
        staging.unmap();
        self.staging.down.push(staging);
    }
}

impl Outgoing {
    /// With `runs` end to end.
    pub fn fill(&self, runs: &[&[u8]]) -> Result<()> {
        let mut mapped = self.0.get_mapped_range_mut(..self.1).map_err(lost)?;
        let mut rest = mapped.slice(..);
        let pieces = runs.iter().flat_map(|run| run.chunks(task_bytes(self.1 as usize)));
        let tasks = Vec::from_iter(pieces.map(|piece| (piece, rest.split_off(..piece.len()).expect("it was mapped"))));
        tasks.into_par_iter().with_max_len(1).for_each(|(piece, mut room)| room.copy_from_slice(piece));
        Ok(())
    }
}

impl Incoming {
    pub fn len(&self) -> usize {
        self.1.len()
    }

    pub fn drain(&self, room: &mut [u8]) -> Result<()> {
        let (mapped, task) = (self.0.get_mapped_range(..).map_err(lost)?, task_bytes(room.len()));
        let tasks = room.par_chunks_mut(task).zip(mapped[self.1.clone()].par_chunks(task));
        tasks.with_max_len(1).for_each(|(room, piece)| room.copy_from_slice(piece));
        Ok(())
    }
}

fn task_bytes(bytes: usize) -> usize {
    bytes.div_ceil(rayon::current_num_threads()).next_power_of_two().clamp(TASK_BYTES[0], TASK_BYTES[1])
}
