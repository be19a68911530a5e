//! Chunks that have been unpacked, kept for the other slices and rows that they hold.
//!
//! Libraries by default cut an array into chunks that reach across many slices. Unpacking those for
//! each slice would take time quadratic in the slices, so all that will be asked for is kept: in
//! memory as far as there is room, and beyond that in a scratch file.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::coding::Coding;
use super::region::{Region, cut};
use super::survey::Survey;
use crate::engine::contain::locked;
use crate::engine::field::{CELLS_PER_TASK, Window};
use crate::engine::limits::ensure_memory;
use crate::format::storage::{guarded, read_exact_at, write_all_at};

/// The bytes that a cache holds in memory by default, and at most.
const USUAL_ROOM: u64 = 256 << 20;
/// While it is unpacked, a chunk is in memory packed, shuffled, plain and cut.
const UNPACKING_COPIES: u64 = 4;

/// Values as a file stores them, of whatever type.
pub trait Bytes: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: bytemuck::NoUninit + Send + Sync> Bytes for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }
}

/// Receives a range of rows that have been unpacked, with their values in C order.
pub type Keep<'a> = &'a mut dyn FnMut(Range<usize>, Box<dyn Bytes>) -> Result<()>;

/// An array that is read a chunk at a time.
pub trait Chunks: Sync {
    /// A chunk's length along each dimension.
    fn lengths(&self) -> &[usize];

    /// Hands `keep` all of `part`, which lies in one chunk. Chunks that lie side by side must cut their rows alike.
    fn unpack(&self, part: &Region, keep: Keep) -> Result<()>;
}

/// All that will be read of a variable, slice after slice, and where to keep what is unpacked early.
#[derive(Clone, Copy)]
pub struct ReadAhead<'a> {
    /// One range for each of the variable's dimensions.
    pub slices: &'a [Range<usize>],
    pub window: Window,
    pub cache: &'a ChunkCache,
}

/// The unpacked chunks of one variable.
pub struct ChunkCache {
    room: u64,
    folder: PathBuf,
    block: Mutex<Option<Block>>,
    scratch: OnceLock<std::io::Result<File>>,
}

/// The chunks that are held, cut to what will be read.
struct Block {
    region: Region,
    /// By the number of their chunk along each leading dimension, and then in the order of their rows.
    pieces: HashMap<Vec<usize>, Vec<Piece>>,
}

struct Piece {
    region: Region,
    held: Held,
}

enum Held {
    InMemory(Box<dyn Bytes>),
    InScratchAt(u64),
}

impl Default for ChunkCache {
    fn default() -> Self {
        Self::new(USUAL_ROOM, std::env::temp_dir())
    }
}

impl ChunkCache {
    /// It holds `room` bytes in memory, takes as many again while it unpacks, and puts the rest in `folder`.
    pub fn new(room: u64, folder: PathBuf) -> Self {
        Self { room: room.min(USUAL_ROOM), folder, block: Mutex::default(), scratch: OnceLock::new() }
    }

    /// An empty one with as much room.
    pub fn another(&self) -> Self {
        Self::new(self.room, self.folder.clone())
    }

    pub fn room(&self) -> u64 {
        self.room
    }

    /// Gives back its memory and its disk space.
    pub fn clear(&self) {
        *locked(&self.block) = None;
        if let Some(Ok(file)) = self.scratch.get() {
            // The file goes with the process in any case.
            let _ = file.set_len(0);
        }
    }

    fn scratch(&self) -> Result<&File> {
        let file = self.scratch.get_or_init(|| tempfile::tempfile_in(&self.folder));
        file.as_ref().map_err(|cause| anyhow::anyhow!("{}: {cause}", self.cannot_spill()))
    }

    fn cannot_spill(&self) -> String {
        format!("cannot keep its unpacked chunks in a temporary file in {}", self.folder.display())
    }

    fn load(&self, chunks: &dyn Chunks, region: Region, sample_bytes: usize) -> Result<Block> {
        let lengths = chunks.lengths();
        let (in_memory, in_scratch) = (AtomicU64::new(0), AtomicU64::new(0));
        let hold = |values: Box<dyn Bytes>| {
            let len = values.bytes().len() as u64;
            if in_memory.fetch_add(len, Ordering::Relaxed) + len <= self.room {
                return Ok(Held::InMemory(values));
            }
            let offset = in_scratch.fetch_add(len, Ordering::Relaxed);
            write_all_at(self.scratch()?, values.bytes(), offset).with_context(|| self.cannot_spill())?;
            anyhow::Ok(Held::InScratchAt(offset))
        };
        let unpack = |part: &Region| {
            let mut pieces = vec![];
            let mut keep = |rows, values: Box<dyn Bytes>| {
                let mut region = part.clone();
                region[part.len() - 2] = rows;
                let expected = cells_in(&region) * sample_bytes as u64;
                ensure!(values.bytes().len() as u64 == expected, "a chunk has fewer values than its size calls for");
                pieces.push(Piece { region, held: hold(values)? });
                Ok(())
            };
            guarded(|| chunks.unpack(part, &mut keep))?;
            Ok(pieces)
        };

        let chunk_bytes = lengths.iter().fold(sample_bytes as u64, |bytes, &len| bytes.saturating_mul(len as u64));
        let at_once = (self.room / UNPACKING_COPIES / chunk_bytes).max(1) as usize;
        ensure_memory(self.room.min(cells_in(&region).saturating_mul(sample_bytes as u64)), "unpacking its chunks")?;
        let parts = cut(&region, lengths);
        // So many tasks that no more than `at_once` chunks are being unpacked.
        let each = if at_once < rayon::current_num_threads() { parts.len().div_ceil(at_once) } else { 1 };
        let unpacked: Vec<Vec<Piece>> = parts.par_iter().with_min_len(each).map(unpack).collect::<Result<_>>()?;
        let mut pieces: HashMap<Vec<usize>, Vec<Piece>> = HashMap::new();
        for piece in unpacked.into_iter().flatten() {
            pieces.entry(chunk_numbers(&piece.region, lengths)).or_default().push(piece);
        }
        pieces.values_mut().for_each(|pieces| pieces.sort_by_key(|piece| piece.rows().start));
        Ok(Block { region, pieces })
    }

    /// Copies what `piece` has of `wanted`, which is a window of one slice, to its place in `bytes`.
    fn gather(&self, piece: &Piece, wanted: &Region, size: usize, bytes: &mut [u8], spare: &mut Vec<u8>) -> Result<()> {
        let both: Region = piece.region.iter().zip(wanted).map(|(own, wanted)| overlap(own, wanted)).collect();
        let ([.., rows, cols], [.., own_cols], [.., wanted_rows, wanted_cols]) =
            (&both[..], &piece.region[..], &wanted[..])
        else {
            unreachable!("a region has rows and columns")
        };
        if cols.is_empty() {
            return Ok(());
        }
        let first =
            piece.region.iter().zip(&both).fold(0, |cell, (own, both)| cell * own.len() + both.start - own.start);
        let span = first * size..(first + (rows.len() - 1) * own_cols.len() + cols.len()) * size;
        let source = match &piece.held {
            Held::InMemory(values) => &values.bytes()[span],
            Held::InScratchAt(offset) => {
                spare.resize(span.len(), 0);
                read_exact_at(self.scratch()?, spare, offset + span.start as u64)?;
                &spare[..]
            }
        };
        let lines = bytes.chunks_mut(wanted_cols.len() * size).skip(rows.start - wanted_rows.start);
        let len = cols.len() * size;
        for (line, source) in lines.zip(source.chunks(own_cols.len() * size)) {
            line[(cols.start - wanted_cols.start) * size..][..len].copy_from_slice(&source[..len]);
        }
        Ok(())
    }
}

impl Piece {
    fn rows(&self) -> &Range<usize> {
        &self.region[self.region.len() - 2]
    }
}

impl ReadAhead<'_> {
    /// Fills `cells` with `window` of the slice at `index`.
    pub fn read(
        self,
        chunks: &dyn Chunks,
        coding: &Coding,
        index: &[usize],
        window: Window,
        cells: &mut [f32],
    ) -> Result<Survey> {
        let size = coding.sample.bytes();
        let mut kept = locked(&self.cache.block);
        let (mut survey, mut rest, mut row) = (Survey::default(), cells, window.row);
        while !rest.is_empty() {
            let wanted = region_of(index, Window::new(row..window.row_range().end, window.col_range()));
            let has_first_row = |block: &Block| {
                let first_row = region_of(index, Window { row, rows: 1, ..window });
                block.region.iter().zip(&first_row).all(|(own, wanted)| overlap(own, wanted) == *wanted)
            };
            let block = match kept.take().filter(has_first_row) {
                Some(block) => block,
                None => self.cache.load(chunks, self.block_around(&wanted, chunks.lengths(), size), size)?,
            };
            let block = kept.insert(block);
            let rows = overlap(&block.region[index.len()], &wanted[index.len()]);
            let cells = rest.split_off_mut(..rows.len() * window.cols).expect("the rows are in the window");
            let pieces = &block.pieces[&chunk_numbers(&wanted, chunks.lengths())];

            let band_rows = CELLS_PER_TASK.div_ceil(window.cols);
            let read_band = |(bytes, spare): &mut (Vec<u8>, Vec<u8>), (i, cells): (usize, &mut [f32])| {
                let band = Window { row: row + i * band_rows, rows: cells.len() / window.cols, ..window };
                let wanted = region_of(index, band);
                bytes.resize(cells.len() * size, 0);
                let later = &pieces[pieces.partition_point(|piece| piece.rows().end <= band.row)..];
                for piece in later.iter().take_while(|piece| piece.rows().start < band.row_range().end) {
                    self.cache.gather(piece, &wanted, size, bytes, spare)?;
                }
                coding.decode(bytes, size, cells)
            };
            let bands = cells.par_chunks_mut(band_rows * window.cols).enumerate().map_init(Default::default, read_band);
            survey = survey.merge(bands.try_reduce(Survey::default, |a, b| Ok(a.merge(b)))?);
            row = rows.end;
        }
        Ok(survey)
    }

    /// What to unpack for the first row of `wanted`, so that no chunk is unpacked again for a later slice.
    fn block_around(self, wanted: &Region, lengths: &[usize], sample_bytes: usize) -> Region {
        let leading = self.slices.len();
        let map = [self.window.row_range(), self.window.col_range()];
        let scope: Region = self.slices.iter().cloned().chain(map).collect();
        let chunks_from = |axis: usize, count: usize| {
            let first = wanted[axis].start / lengths[axis] * lengths[axis];
            overlap(&(first..first.saturating_add(count.saturating_mul(lengths[axis]))), &scope[axis])
        };
        // Rows count as a last leading dimension, since they too are asked for in order.
        let is_shared = |&axis: &usize| chunks_from(axis, 1).len() > 1;
        let mut axis = (0..leading).find(is_shared).unwrap_or(leading);
        let region = |axis: usize, count| -> Region {
            wanted[..axis]
                .iter()
                .cloned()
                .chain([chunks_from(axis, count)])
                .chain(scope[axis + 1..].iter().cloned())
                .collect()
        };
        // Where a slice has too few chunks to keep every core busy, later slices are unpacked with it.
        let enough = 4 * rayon::current_num_threads();
        let chunks_in = |region: &Region| {
            region.iter().zip(lengths).map(|(range, &len)| range.len().div_ceil(len)).product::<usize>()
        };
        let fitting = |region: &Region| (self.cache.room / (cells_in(region) * sample_bytes as u64)) as usize;
        if axis == leading
            && let Some(stacked) = (0..leading).rfind(|&axis| scope[axis].len() > 1)
        {
            let one_slice = region(stacked, 1);
            if chunks_in(&one_slice) < enough && fitting(&one_slice) > 1 {
                axis = stacked;
            }
        }
        let least = region(axis, 1);
        region(axis, enough.div_ceil(chunks_in(&least)).min(fitting(&least)).max(1))
    }
}

fn region_of(index: &[usize], window: Window) -> Region {
    index.iter().map(|&i| i..i + 1).chain([window.row_range(), window.col_range()]).collect()
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn cells_in(region: &Region) -> u64 {
    region.iter().fold(1, |cells, range| cells.saturating_mul(range.len() as u64))
}

/// Of the chunk that `region` starts in, along each leading dimension.
fn chunk_numbers(region: &Region, lengths: &[usize]) -> Vec<usize> {
    region[..region.len() - 2].iter().zip(lengths).map(|(range, len)| range.start / len).collect()
}

#[cfg(test)]
mod tests {
    use super::super::sample::Sample;
    use super::*;

    /// An array of 6 × 4 × 9 × 10 whose values spell their index, and that counts what it unpacks.
    struct Counted(Vec<usize>, Mutex<Vec<Region>>);

    fn value(index: [usize; 4]) -> u16 {
        index.iter().fold(0, |value, &i| 10 * value + i as u16)
    }

    impl Chunks for Counted {
        fn lengths(&self) -> &[usize] {
            &self.0
        }

        fn unpack(&self, part: &Region, keep: Keep) -> Result<()> {
            self.1.lock().unwrap().push(part.clone());
            let values = cut(part, &[1; 4])
                .iter()
                .map(|cell| value([0, 1, 2, 3].map(|axis| cell[axis].start)))
                .collect::<Vec<_>>();
            keep(part[2].clone(), Box::new(values))
        }
    }

    #[test]
    fn each_chunk_is_unpacked_once_in_any_room() {
        let (slices, window) = ([1..6, 0..4], Window::new(1..9, 2..9));
        for lengths in [[4, 3, 4, 4], [1, 3, 9, 3], [6, 1, 2, 10], [1, 1, 9, 10], [1, 1, 2, 3]] {
            for room in [0, 300, 1 << 20] {
                let (chunks, cache) =
                    (Counted(lengths.into(), Mutex::default()), ChunkCache::new(room, std::env::temp_dir()));
                let scope = ReadAhead { slices: &slices, window, cache: &cache };
                for band in cut(&[&slices[..], &[window.row_range()]].concat(), &[1, 1, 3]) {
                    let (index, band) = ([band[0].start, band[1].start], Window::new(band[2].clone(), 2..9));
                    let mut cells = vec![0.0; band.shape().cells()];
                    scope.read(&chunks, &Coding::native(Sample::U16), &index, band, &mut cells).unwrap();
                    let expected = |i: usize| f32::from(value([index[0], index[1], band.row + i / 7, 2 + i % 7]));
                    assert!(cells.iter().enumerate().all(|(i, &cell)| cell == expected(i)), "{lengths:?} in {room}");
                }
                let all = cut(&[&slices[..], &[1..9, 2..9]].concat(), &lengths);
                assert_eq!(chunks.1.into_inner().unwrap().len(), all.len(), "{lengths:?} in {room}");
            }
        }
    }
}
