//! The engine's errors, as Python's exceptions.

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};

use crate::engine::{Error, ErrorKind};

pub fn exception(error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error:#}");
    match error.downcast_ref::<Error>().map(Error::kind) {
        None | Some(ErrorKind::InvalidInput) => PyValueError::new_err(message),
        Some(ErrorKind::OutOfMemory | ErrorKind::OutOfDeviceMemory) => PyMemoryError::new_err(message),
        Some(ErrorKind::Io) => PyOSError::new_err(message),
        Some(_) => PyRuntimeError::new_err(message),
    }
}
