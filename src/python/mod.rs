//! `smooth_tui._core`, the compiled half of the Python package. The other half is in `python/`.

mod arrays;
mod call;
#[cfg(target_os = "linux")]
mod card;
#[cfg(target_os = "linux")]
mod cuda;
mod engines;
mod errors;
mod halos;
mod labels;
mod smoothing;

use std::ffi::OsString;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use strum::VariantNames;

use crate::cli;
use crate::engine::cells::CellType;
use crate::engine::request::OPTIONS;

/// Lists what can compute: the GPUs, best first, and then the CPU.
///
/// Each is a dict of `index`, `name`, `backend` and `kind`. `smooth` takes the index, or part of the name, as its `device`.
#[pyfunction]
fn devices(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    let describe = |(index, device): (usize, crate::engine::device::DeviceInfo)| {
        let entry = PyDict::new(py);
        entry.set_item("index", index)?;
        entry.set_item("name", device.name)?;
        entry.set_item("backend", device.backend)?;
        entry.set_item("kind", device.kind.name())?;
        Ok(entry)
    };
    engines::devices(py)?.into_iter().enumerate().map(describe).collect()
}

/// Runs the command, and returns its exit status.
#[pyfunction(name = "main")]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::run_command(arguments))
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(labels::find_map, module)?)?;
    module.add_function(wrap_pyfunction!(labels::sort_variables, module)?)?;
    module.add_function(wrap_pyfunction!(labels::find_quantities, module)?)?;
    module.add_function(wrap_pyfunction!(labels::find_vectors, module)?)?;
    module.add_function(wrap_pyfunction!(labels::find_land_masks, module)?)?;
    module.add_function(wrap_pyfunction!(call::has_channels_last, module)?)?;
    module.add_function(wrap_pyfunction!(call::find_axis, module)?)?;
    module.add_function(wrap_pyfunction!(labels::as_before_smoothing, module)?)?;
    module.add_function(wrap_pyfunction!(labels::is_summary, module)?)?;
    module.add_function(wrap_pyfunction!(labels::is_of_the_cells, module)?)?;
    module.add_function(wrap_pyfunction!(labels::in_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(labels::geo_transform_in_blocks, module)?)?;
    module.add("OPTIONS", Vec::from_iter(OPTIONS.iter().map(|option| option.name)))?;
    module.add("CELL_TYPES", CellType::VARIANTS)?;
    module.add_class::<smoothing::Smoothing>()?;
    #[cfg(target_os = "linux")]
    module.add_class::<card::Card>()?;
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(engines::close, module)?,))?;
    Ok(())
}
