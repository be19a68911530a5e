//! Iterated Gaussian smoothing of two-dimensional fields, on the GPU or the CPU.
//!
//! [`smooth`] takes a slice of `f32` and [`Options`], which name the [`Device`]. A [`Smoother`] does
//! the same for one field after another, and keeps its device open.
//!
//! The default feature `program` adds the `smooth-tui` program, with its screen, file formats and
//! profiler. A library needs none of that: depend on this crate with `default-features = false`.

#[cfg(feature = "program")]
mod cli;
mod engine;
#[cfg(feature = "program")]
mod format;
#[cfg(feature = "python")]
mod python;
#[cfg(feature = "program")]
mod report;
#[cfg(feature = "program")]
mod tui;

#[cfg(feature = "program")]
#[doc(hidden)]
pub use cli::main;
pub use engine::{
    Error, ErrorKind, Strategy,
    api::{Cancel, Options, Smoother, smooth},
    device::DeviceChoice as Device,
    domain::{Beam, Coordinates},
    field::Boundary,
    op::Missing,
    request::{Product, StatedQuantity as Quantity, StencilKind as Stencil},
};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use {cli::fuzz_options, format::fuzz_text};

/// Reads every cell and coordinate of a file, so that tests can try thousands of damaged ones in one process.
#[cfg(feature = "program")]
#[doc(hidden)]
pub fn read_everything(path: std::path::PathBuf) -> Result<(), Box<dyn std::error::Error>> {
    use engine::field::Window;
    use format::{Choice, Dataset, Origin, SliceChoice};

    let dataset = Dataset::open(&Origin::File { path, table: Default::default() })?;
    for variable in dataset.choices() {
        let choice = Choice { field: Some(variable.name), ..Choice::default() };
        let every_slice = Choice { slice: Some(SliceChoice::All), ..choice.clone() };
        let selection = dataset.select(&choice).or_else(|_| dataset.select(&every_slice))?;
        let (shape, geo) = (selection.shape(), selection.domain()?.geo);
        let _ = (geo.cell_size(), geo.coordinates(shape.rows - 1, shape.cols - 1));
        let mut cells = vec![0.0; shape.cols];
        for slice in 0..selection.slices() {
            let mut rows = selection.rows(slice);
            for row in 0..shape.rows {
                rows.read(Window::new(row..row + 1, 0..shape.cols), &mut cells)?;
            }
            rows.notices();
        }
    }
    Ok(())
}
