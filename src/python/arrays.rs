//! NumPy's arrays as a source and a sink.

use std::sync::{Arc, Mutex, MutexGuard};

use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::engine::{
    Result,
    contain::locked,
    field::{Shape, Window},
    limits::ensure_memory,
    stream::{Cell, Cells, Sink, Source},
};

#[derive(FromPyObject)]
pub enum Input<'py> {
    Single(PyReadonlyArrayDyn<'py, f32>),
    Double(PyReadonlyArrayDyn<'py, f64>),
}

#[derive(FromPyObject)]
pub enum Output<'py> {
    Single(PyReadwriteArrayDyn<'py, f32>),
    Double(PyReadwriteArrayDyn<'py, f64>),
}

pub type Ends<'a> = (Box<dyn Source + 'a>, Box<dyn Sink + 'a>);

impl Input<'_> {
    pub fn has_digits_below_f32(&self) -> bool {
        let is_tiny = |value: &f64| *value != 0.0 && value.abs() < f32::MIN_POSITIVE.into();
        matches!(self, Self::Double(array) if array.as_slice().is_ok_and(|values| values.iter().any(is_tiny)))
    }

    pub fn source(&self, shape: Shape) -> PyResult<Box<dyn Source + '_>> {
        Ok(match self {
            Self::Single(array) => Box::new(Cells { shape, values: array.as_slice()? }),
            Self::Double(array) => Box::new(Cells { shape, values: array.as_slice()? }),
        })
    }
}

impl Output<'_> {
    pub fn lengths(&self) -> Vec<usize> {
        match self {
            Self::Single(array) => array.shape().to_vec(),
            Self::Double(array) => array.shape().to_vec(),
        }
    }

    pub fn sink(&mut self, shape: Shape) -> PyResult<Box<dyn Sink + '_>> {
        Ok(match self {
            Self::Single(array) => Box::new(Cells { shape, values: array.as_slice_mut()? }),
            Self::Double(array) => Box::new(Cells { shape, values: array.as_slice_mut()? }),
        })
    }

    /// For an array that is its own result. `together` slices make a volume.
    pub fn in_place(&mut self, shape: Shape, together: usize) -> PyResult<Ends<'_>> {
        Ok(match self {
            Self::Single(array) => InPlace::ends(array.as_slice_mut()?, shape, together),
            Self::Double(array) => InPlace::ends(array.as_slice_mut()?, shape, together),
        })
    }
}

/// One end of a run that writes over its input.
struct InPlace<'a, T> {
    shape: Shape,
    together: usize,
    shared: Arc<Mutex<Overwritten<'a, T>>>,
}

struct Overwritten<'a, T> {
    values: &'a mut [T],
    /// The number and the input of the volume that is being written in parts, whose halos are still to be read.
    kept: Option<(usize, Vec<T>)>,
}

impl<'a, T: Cell> InPlace<'a, T> {
    fn ends(values: &'a mut [T], shape: Shape, together: usize) -> Ends<'a> {
        let shared = Arc::new(Mutex::new(Overwritten { values, kept: None }));
        (Box::new(Self { shape, together, shared: shared.clone() }), Box::new(Self { shape, together, shared }))
    }

    fn lock(&self) -> MutexGuard<'_, Overwritten<'a, T>> {
        locked(&self.shared)
    }

    /// Lets `write` put `count` cells into `slice`.
    fn overwrite(&self, slice: usize, count: usize, write: impl FnOnce(&mut dyn Sink) -> Result<()>) -> Result<()> {
        let Overwritten { values, kept } = &mut *self.lock();
        let (volume, cells) = (slice / self.together, self.together * self.shape.cells());
        if count < cells && kept.as_ref().is_none_or(|(number, _)| *number != volume) {
            *kept = None;
            let input = &values[volume * cells..][..cells];
            ensure_memory(size_of_val(input) as u64, "a copy of what is being written over")?;
            *kept = Some((volume, input.to_vec()));
        }
        write(&mut Cells { shape: self.shape, values: &mut **values })
    }
}

impl<T: Cell> Source for InPlace<'_, T> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn slices(&self) -> usize {
        self.lock().values.len() / self.shape.cells()
    }

    fn read(&mut self, slice: usize, window: Window, offset: f64, cells: &mut [f32]) -> Result<()> {
        let Overwritten { values, kept } = &*self.lock();
        let (values, slice) = match kept {
            Some((volume, input)) if *volume == slice / self.together => (&input[..], slice % self.together),
            _ => (&**values, slice),
        };
        Cells { shape: self.shape, values }.read(slice, window, offset, cells)
    }

    fn is_finer_than_f32(&self) -> bool {
        T::IS_FINER_THAN_F32
    }
}

impl<T: Cell> Sink for InPlace<'_, T> {
    fn write(&mut self, slice: usize, first_row: usize, values: &[f32]) -> Result<()> {
        self.overwrite(slice, values.len(), |sink| sink.write(slice, first_row, values))
    }

    fn is_finer_than_f32(&self) -> bool {
        T::IS_FINER_THAN_F32
    }

    fn write_less(&mut self, slice: usize, first_row: usize, offset: f64, values: &[f32]) -> Result<()> {
        self.overwrite(slice, values.len(), |sink| sink.write_less(slice, first_row, offset, values))
    }
}
