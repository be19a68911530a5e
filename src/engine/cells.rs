//! Cells in a caller's memory, in whatever type they have there.

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::domain::markers::Extent;
use super::field::{CELLS_PER_TASK, copy_converted};
use super::{Result, Window, require};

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

    pub fn is_finer_than_f32(self) -> bool {
        matches!(self, Self::Uint32 | Self::Int32 | Self::Float64)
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
            let of_piece = |piece: &[T]| look(extent(piece, [T::MAX, T::MIN]), &mut piece.iter().map(|&value| widened(value)));
            cast_slice::<u8, T>(self.bytes).par_chunks(CELLS_PER_TASK).map(of_piece).collect()
        })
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

    /// Stores the nearest to each of `values` plus `offset`.
    pub fn write(&mut self, offset: f64, values: &[f32]) {
        let is_float = matches!(self.kind, CellType::Float32 | CellType::Float64);
        with_type!(self.kind, T => copy_converted(values, cast_slice_mut::<u8, T>(self.bytes), |value| {
            // Adding 0 would turn −0 into 0.
            let value = if offset == 0.0 { value.into() } else { f64::from(value) + offset };
            (if is_float { value } else { value.round_ties_even() }) as T
        }));
    }
}

fn widened(value: impl Into<f64>) -> f64 {
    value.into()
}

/// Of the values that are not NaN. Lanes that do not wait for each other let the compiler use vector instructions.
fn extent<T: Copy + PartialOrd + Into<f64>>(values: &[T], [top, bottom]: [T; 2]) -> Extent {
    const LANES: usize = 32;
    let (groups, rest) = values.as_chunks::<LANES>();
    let (mut lows, mut highs) = ([top; LANES], [bottom; LANES]);
    dispatch!(Level::new(), _simd => {
        for group in groups {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(group) {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
    });
    let seen = lows.into_iter().zip(highs).filter(|(low, high)| low <= high).flat_map(<[T; 2]>::from);
    let mut extent = Extent::default();
    seen.chain(rest.iter().copied()).for_each(|value| extent.include(value.into()));
    extent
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
