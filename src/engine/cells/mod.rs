//! Cells in a caller's memory, in whatever type they have there.

mod lines;

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

pub use self::lines::MOST_INTERLEAVED;
use super::device::cpu::tasks;
use super::domain::markers::Extent;
use super::field::CELLS_PER_TASK;
use super::{Normalization, Result, Summary, Window, require};

/// Each parses from NumPy's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum CellType {
    Uint8,
    Int8,
    Uint16,
    Int16,
    Uint32,
    Int32,
    Float32,
    Float64,
}

/// Evaluates `$body` with `$T` as the Rust type of `$kind`.
macro_rules! with_type {
    ($kind:expr, $T:ident => $body:expr) => {
        with_type!($kind, $T, $body, Uint8 u8, Int8 i8, Uint16 u16, Int16 i16, Uint32 u32, Int32 i32, Float32 f32, Float64 f64)
    };
    ($kind:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $kind {
            $(CellType::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}

impl CellType {
    pub fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// Whether storing a result hides how its sums were rounded.
    pub fn is_coarser_than_f32(self) -> bool {
        self.bytes() < size_of::<f32>()
    }

    pub fn is_finer_than_f32(self) -> bool {
        matches!(self, Self::Uint32 | Self::Int32 | Self::Float64)
    }
}

/// What some cells hold.
#[derive(Clone, Copy, Default)]
pub struct Survey {
    /// Of those that are not NaN.
    pub extent: Extent,
    missing: u64,
    cells: u64,
}

impl Survey {
    pub fn merge(self, other: Self) -> Self {
        Self {
            extent: self.extent.merge(other.extent),
            missing: self.missing + other.missing,
            cells: self.cells + other.cells,
        }
    }

    /// Of the cells less `offset`. Their sum is not known.
    pub fn summary(&self, offset: f64) -> Summary {
        let [min, max] = [self.extent.low, self.extent.high].map(|end| (end - offset) as f32);
        Summary { valid: self.cells - self.missing, missing: self.missing, min, max, sum: f64::NAN }
    }
}

/// `bytes` are a slice, which may be mutable, and are aligned for `kind`.
#[derive(Clone, Copy)]
pub struct Cells<B> {
    pub kind: CellType,
    pub bytes: B,
}

impl<B: Deref<Target = [u8]>> Cells<B> {
    pub fn count(&self) -> usize {
        self.bytes.len() / self.kind.bytes()
    }

    pub fn part(&self, cells: Range<usize>) -> Cells<&[u8]> {
        let size = self.kind.bytes();
        Cells { kind: self.kind, bytes: &self.bytes[cells.start * size..cells.end * size] }
    }

    /// Fills `values` with all the cells, as a kernel sees them.
    pub fn load(&self, normalization: &Normalization, values: &mut [f32]) {
        with_type!(self.kind, T => lines::load::<T>(cast_slice(&self.bytes), normalization, values));
    }

    /// The cells at `places`.
    pub fn pick(&self, places: impl Iterator<Item = usize>) -> Vec<f32> {
        with_type!(self.kind, T => {
            let cells: &[T] = cast_slice(&self.bytes);
            places.map(|place| widened(cells[place]) as f32).collect()
        })
    }

    /// Copies every `step`-th cell into `words`, which are aligned for every type.
    pub fn every<'w>(&self, step: usize, words: &'w mut Vec<u64>) -> Cells<&'w mut [u8]> {
        let bytes = self.count().div_ceil(step) * self.kind.bytes();
        words.resize(bytes.div_ceil(size_of::<u64>()), 0);
        let bytes = &mut cast_slice_mut(words)[..bytes];
        with_type!(self.kind, T => {
            let cells = cast_slice::<u8, T>(&self.bytes).iter().step_by(step);
            cast_slice_mut::<u8, T>(bytes).iter_mut().zip(cells).for_each(|(copy, &cell)| *copy = cell);
        });
        Cells { kind: self.kind, bytes }
    }

    /// Fills `values` with `window` of rows of `cols` cells, less `offset`. Those that are not `valid` become missing.
    pub fn read(&self, cols: usize, window: Window, offset: f64, valid: [f64; 2], values: &mut [f32]) -> Result<()> {
        let (kind, bytes, overflows) = (self.kind, &*self.bytes, AtomicBool::new(false));
        window.for_each_line(values, |row, line| {
            let cells = row * cols + window.col..row * cols + window.col + window.cols;
            let is_exact = offset == 0.0 && !kind.is_finer_than_f32();
            if with_type!(kind, T => round_line(&cast_slice::<u8, T>(bytes)[cells], offset, valid, is_exact, line)) {
                overflows.store(true, Ordering::Relaxed);
            }
        });
        require!(!overflows.into_inner(), "a value is beyond the range of f32, in which the kernels compute");
        Ok(())
    }
}

impl<'a> Cells<&'a [u8]> {
    /// Calls `look` on every core with pieces of the cells, and with the least and the greatest of each.
    pub fn survey<R: Send>(self, look: impl Fn(Extent, &mut dyn Iterator<Item = f64>) -> R + Sync) -> Vec<R> {
        with_type!(self.kind, T => {
            let of_piece = |piece: &[T]| look(lines::survey(piece, 1)[0].0, &mut piece.iter().map(|&value| widened(value)));
            cast_slice::<u8, T>(self.bytes).par_chunks(CELLS_PER_TASK).map(of_piece).collect()
        })
    }

    /// Of each of so many `interleaved` fields, which are [`MOST_INTERLEAVED`] at most.
    pub fn survey_each(self, interleaved: usize) -> Result<Vec<Survey>> {
        const PIECE_BYTES: usize = 1 << 20;
        let (pieces, count) =
            (self.bytes.chunks(PIECE_BYTES / 8 / interleaved * interleaved * 8), self.count() / interleaved);
        let mut found = vec![[(Extent::default(), 0); MOST_INTERLEAVED]; pieces.len()];
        tasks::for_each(pieces.zip(&mut found).collect(), |(), (piece, found)| {
            *found = with_type!(self.kind, T => lines::survey::<T>(cast_slice(piece), interleaved));
        })?;
        let of_field = |field: usize| {
            let pieces = found.iter().map(|piece| Survey { extent: piece[field].0, missing: piece[field].1, cells: 0 });
            Survey { cells: count as u64, ..pieces.fold(Survey::default(), Survey::merge) }
        };
        Ok((0..interleaved).map(of_field).collect())
    }

    pub fn of_f32(values: &'a [f32]) -> Self {
        Self { kind: CellType::Float32, bytes: cast_slice(values) }
    }

    pub fn as_f32(self) -> Option<&'a [f32]> {
        (self.kind == CellType::Float32).then(|| cast_slice(self.bytes))
    }
}

impl<'a> Cells<&'a mut [u8]> {
    pub fn of_f32_mut(values: &'a mut [f32]) -> Self {
        Self { kind: CellType::Float32, bytes: cast_slice_mut(values) }
    }

    pub fn into_f32(self) -> Option<&'a mut [f32]> {
        (self.kind == CellType::Float32).then(|| cast_slice_mut(self.bytes))
    }

    pub fn part_mut(&mut self, cells: Range<usize>) -> Cells<&mut [u8]> {
        let size = self.kind.bytes();
        Cells { kind: self.kind, bytes: &mut self.bytes[cells.start * size..cells.end * size] }
    }

    pub fn all_mut(&mut self) -> Cells<&mut [u8]> {
        Cells { kind: self.kind, bytes: &mut *self.bytes }
    }

    /// Stores the nearest to what each of a kernel's `values` stands for. A value that is all that the kernel saw of
    /// its cell of the `input` is stored as that cell, with all its digits.
    pub fn store(&mut self, normalization: &Normalization, values: &[f32], input: Option<Cells<&[u8]>>) {
        let input = input.filter(|input| input.kind == self.kind && self.kind.is_finer_than_f32());
        with_type!(self.kind, T => {
            lines::store::<T>(values, normalization, input.map(|input| cast_slice(input.bytes)), cast_slice_mut(self.bytes));
        });
    }

    /// [Stores](Self::store) `values` plus `offset`, on every core.
    pub fn write(&mut self, offset: f64, values: &[f32], input: Option<Cells<&[u8]>>) {
        let (kind, normalization) = (self.kind, Normalization { offset, ..Normalization::PLAIN });
        let pieces = self.bytes.par_chunks_mut(CELLS_PER_TASK * kind.bytes()).zip(values.par_chunks(CELLS_PER_TASK));
        pieces.enumerate().for_each(|(index, (bytes, values))| {
            let cells = index * CELLS_PER_TASK..index * CELLS_PER_TASK + values.len();
            Cells { kind, bytes }.store(&normalization, values, input.as_ref().map(|input| input.part(cells)));
        });
    }

    /// Overwrites every `step`-th cell with the next of `cells`, which are of the same type.
    pub fn set_every(&mut self, step: usize, cells: &[u8]) {
        with_type!(self.kind, T => {
            let own = cast_slice_mut::<u8, T>(self.bytes).iter_mut().step_by(step);
            own.zip(cast_slice::<u8, T>(cells)).for_each(|(own, &cell)| *own = cell);
        });
    }
}

fn widened(value: impl Into<f64>) -> f64 {
    value.into()
}

/// Returns whether a finite value has become infinite. Where every value `is_exact` in `f32`, none can.
fn round_line<T: Copy + Into<f64>>(
    stored: &[T],
    offset: f64,
    [low, high]: [f64; 2],
    is_exact: bool,
    line: &mut [f32],
) -> bool {
    dispatch!(Level::new(), _simd => {
            let mut overflows = false;
            if is_exact {
    let [low, high] = [low, high].map(|end| (end as f32).clamp(f32::MIN, f32::MAX));
    for (cell, &value) in line.iter_mut().zip(stored) {
                    let value = value.into() as f32;
                    *cell = if value >= low && value <= high { value } else { f32::NAN };
                }
                return false;
            }
            for (cell, &value) in line.iter_mut().zip(stored) {
                let value: f64 = value.into();
                *cell = if value >= low && value <= high { (value - offset) as f32 } else { f32::NAN };
                overflows |= cell.is_infinite();
            }
            overflows
        })
}
