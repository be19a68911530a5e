//! A strip or a tile that is being unpacked, a row at a time.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Mutex;

use anyhow::Result;

use crate::engine::contain::locked;
use crate::format::storage::zeroed;

pub struct Unpacker {
    chunk: usize,
    bytes: Box<dyn Read + Send>,
    row_bytes: usize,
    /// The rows just before `next`, of which `keep` are held.
    recent: VecDeque<Vec<u8>>,
    keep: usize,
    next: usize,
}

impl Unpacker {
    /// `bytes` start at row `next` of chunk number `chunk`.
    pub fn new(chunk: usize, bytes: Box<dyn Read + Send>, row_bytes: usize, next: usize, keep: usize) -> Self {
        Self { chunk, bytes, row_bytes, recent: VecDeque::new(), keep, next }
    }

    /// `undo_predictor` is applied to each row as it comes.
    pub fn row(&mut self, row: usize, undo_predictor: impl Fn(&mut [u8])) -> Result<&[u8]> {
        while self.next <= row {
            let spare = if self.recent.len() >= self.keep { self.recent.pop_front() } else { None };
            let mut bytes = spare.map_or_else(|| zeroed(self.row_bytes as u64, "one row"), Ok)?;
            self.bytes.read_exact(&mut bytes)?;
            undo_predictor(&mut bytes);
            self.recent.push_back(bytes);
            self.next += 1;
        }
        Ok(&self.recent[self.recent.len() - (self.next - row)])
    }

    pub fn rows_done(&self) -> usize {
        self.next
    }

    /// Reads past the end of a chunk of `rows` rows, a tile's padding included, which is what checks its checksum.
    pub fn finish(&mut self, rows: usize) -> io::Result<()> {
        let padding = ((rows - self.next) as u64).saturating_mul(self.row_bytes as u64);
        io::copy(&mut self.bytes.by_ref().take(padding.saturating_add(1)), &mut io::sink()).map(drop)
    }
}

/// The large chunk of a page that was read last.
#[derive(Default)]
pub struct Paused(Mutex<Option<Unpacker>>);

impl Paused {
    /// Keeps `unpacker` for the next read, if it is one that remembers its last rows.
    pub fn offer(&self, unpacker: Unpacker) {
        if unpacker.keep > 1 {
            *locked(&self.0) = Some(unpacker);
        }
    }

    /// The unpacker, if it can still give `row` of `chunk`.
    pub fn resume(&self, chunk: usize, row: usize) -> Option<Unpacker> {
        let paused = locked(&self.0).take();
        paused.filter(|paused| paused.chunk == chunk && paused.next - paused.recent.len() <= row)
    }
}
