//! Arrays in an NVIDIA GPU's memory, as DLPack's capsules.

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::errors::exception;
use super::smoothing::Smoothing;
use super::{cuda, engines};
use crate::engine::cells::CellType;
use crate::engine::device::Fallback;
use crate::engine::device::gpu::convert::InOut;
use crate::engine::run::on_card::CardArrays;
use crate::engine::run::typed::extent;
use crate::engine::{DeviceChoice, Error, ErrorKind};

/// An array's capsule, and the name of its type.
#[derive(FromPyObject)]
struct Exported<'py>(Bound<'py, PyCapsule>, String);

/// A GPU that shares its memory. What it cannot do is a `BufferError`, and can still be done through the host.
#[pyclass(frozen, module = "smooth_tui._core")]
pub struct Card(cuda::Card);

#[pymethods]
impl Card {
    /// `ordinal` is CUDA's number for it.
    #[new]
    fn new(py: Python<'_>, ordinal: i32) -> PyResult<Self> {
        engines::detached(py, |is_forked| {
            if is_forked {
                return Err(PyBufferError::new_err("this process was forked from one that had used smooth_tui"));
            }
            cuda::Card::open(ordinal).map(Self).map_err(refusal)
        })
    }

    /// The CUDA stream for which arrays are to be exported.
    #[getter]
    fn stream(&self) -> usize {
        self.0.stream
    }

    /// Smooths `values`, which have these `lengths`, into `out`. Returns the notices once the result is there.
    fn apply(
        &self,
        py: Python<'_>,
        smoothing: &Smoothing,
        values: Exported,
        out: Exported,
        lengths: Vec<usize>,
    ) -> PyResult<Vec<String>> {
        let (mut job, shape) = smoothing.job_for(&lengths, &vec![0; lengths.len()]).map_err(exception)?;
        let is_ours = matches!(job.device, DeviceChoice::Auto | DeviceChoice::Gpu)
            || job.device.resolve(Fallback::Cpu).map_err(exception)?.adapter == Some(self.0.adapter);
        if !is_ours {
            return Err(PyBufferError::new_err("another device was asked for"));
        }
        job.device = DeviceChoice::Index(self.0.adapter);
        let kind = |name: &str| {
            name.parse::<CellType>().map_err(|_| PyTypeError::new_err(format!("the engine takes no {name}")))
        };
        let kinds = InOut { input: kind(&values.1)?, output: kind(&out.1)? };
        let arrays = CardArrays { shape, slices: lengths.iter().product::<usize>() / shape.cells(), kinds };
        let mut shared = cuda::Arrays::new(self.0, InOut { input: &values.0, output: &out.0 })?;
        let (outcome, notices) = engines::detached(py, |_| {
            engines::with_engine(&job.device, |engine, caller| engine.run_on_card(&job, arrays, &mut shared, caller))
        })?;
        let input = outcome.map_err(refusal)?;
        if !smoothing.screen.passes(extent(&input)) {
            return Err(PyBufferError::new_err(
                "it may hold a marker for missing cells; give nodata as that, or as 'none'",
            ));
        }
        Ok(notices)
    }
}

fn refusal(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Unsupported | ErrorKind::OutOfDeviceMemory => PyBufferError::new_err(error.to_string()),
        _ => exception(error),
    }
}
