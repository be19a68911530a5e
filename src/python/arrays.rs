//! NumPy's arrays as the engine's cells.

use std::sync::{Arc, Mutex};

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::engine::Result;
use crate::engine::array::Array;
use crate::engine::cells::{CellType, Cells};
use crate::engine::contain::locked;
use crate::engine::field::{Shape, Window};
use crate::engine::limits::ensure_memory;
use crate::engine::screen::Screen;
use crate::engine::stream::{Sink, Source};

/// Cells of a fine type that are written at a time, beside a copy from which those that have not changed keep their digits.
const PIECE_CELLS: usize = 1 << 18;

/// An array's bytes, and the name of its type.
#[derive(FromPyObject)]
pub struct Input<'py>(PyReadonlyArray1<'py, u8>, String);

#[derive(FromPyObject)]
pub struct Output<'py>(PyReadwriteArray1<'py, u8>, String);

fn kind(name: &str) -> PyResult<CellType> {
    name.parse().map_err(|_| PyTypeError::new_err(format!("the engine takes no {name}")))
}

impl Input<'_> {
    pub fn cells(&self) -> PyResult<Cells<&[u8]>> {
        Ok(Cells { kind: kind(&self.1)?, bytes: self.0.as_slice()? })
    }
}

impl Output<'_> {
    pub fn cells(&mut self) -> PyResult<Cells<&mut [u8]>> {
        Ok(Cells { kind: kind(&self.1)?, bytes: self.0.as_slice_mut()? })
    }
}

pub fn has_digits_below_f32(cells: Cells<&[u8]>) -> bool {
    let is_tiny = |value: &f64| *value != 0.0 && value.abs() < f32::MIN_POSITIVE.into();
    cells.kind == CellType::Float64 && bytemuck::cast_slice(cells.bytes).iter().any(is_tiny)
}

/// A source and a sink for an array that is its own result. `together` slices make a volume.
pub fn in_place(cells: Cells<&mut [u8]>, shape: Shape, together: usize, valid: [f64; 2]) -> [InPlace<'_>; 2] {
    let (kind, slices) = (cells.kind, cells.count() / shape.cells());
    let shared = Arc::new(Mutex::new(Overwritten { array: Array::new(shape, cells, false), kept: None }));
    [shared.clone(), shared].map(|shared| InPlace { shape, slices, together, kind, valid, shared })
}

/// One end of a run that writes over its input.
pub struct InPlace<'a> {
    shape: Shape,
    slices: usize,
    together: usize,
    kind: CellType,
    valid: [f64; 2],
    shared: Arc<Mutex<Overwritten<'a>>>,
}

struct Overwritten<'a> {
    array: Array<&'a mut [u8]>,
    /// The number and the input of the volume that is being written in parts, whose halos are still to be read.
    /// Words of eight bytes are aligned for every type.
    kept: Option<(usize, Vec<u64>)>,
}

impl Source for InPlace<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.slices
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, values: &mut [f32]) -> Result<()> {
        let Overwritten { array, kept } = &*locked(&self.shared);
        let (bytes, slice) = match kept {
            Some((volume, input)) if *volume == slice / self.together => {
                (bytemuck::cast_slice(input), slice % self.together)
            }
            _ => (&*array.cells.bytes, slice),
        };
        let mut input = Array::new(self.shape, Cells { kind: self.kind, bytes }, false);
        input.screen = Screen::within(self.valid);
        input.read(slice, window, offset, values)
    }

    fn is_finer_than_f32(&self) -> bool {
        self.kind.is_finer_than_f32()
    }
}

impl Sink for InPlace<'_> {
    fn write(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        let Overwritten { array, kept } = &mut *locked(&self.shared);
        let (volume, cells) = (slice / self.together, self.together * self.shape.cells());
        if values.len() < cells && kept.as_ref().is_none_or(|(number, _)| *number != volume) {
            *kept = None;
            let input = array.cells.part(volume * cells..(volume + 1) * cells).bytes;
            ensure_memory(input.len() as u64, "a copy of what is being written over")?;
            *kept = Some((volume, bytemuck::pod_collect_to_vec(input)));
        }
        if !self.kind.is_finer_than_f32() {
            return array.write(slice, first_row, offset, values);
        }
        let mut words = Vec::new();
        for (first, values) in (first_row * self.shape.cols..).step_by(PIECE_CELLS).zip(values.chunks(PIECE_CELLS)) {
            let input = array.cells.part(array.stretch(slice, first, values.len())).every(1, &mut words);
            array.write_cells(slice, first, offset, values, Some(input.part(0..values.len())));
        }
        Ok(())
    }

    fn is_finer_than_f32(&self) -> bool {
        self.kind.is_finer_than_f32()
    }
}
