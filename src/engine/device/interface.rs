//! What the CPU and the GPU both do: hold fields, move them, and reduce them.

use std::any::Any;
use std::ops::Range;

use super::{DeviceInfo, FieldId, Speeds};
#[cfg(feature = "program")]
use crate::engine::field::Relief;
use crate::engine::{Boundary, Field, Result, Shape, Span, Summary, Window};

/// The number of bins in a histogram.
#[cfg(feature = "program")]
pub const BINS: usize = 1024;

/// How a GPU may cut a field that is too large for one of its buffers.
#[derive(Clone, Copy, Debug)]
pub enum Slabs {
    /// Each slab also stores `halo` rows on either side. `boundary` is that of the first and the last row.
    WithHalo {
        halo: usize,
        boundary: Boundary,
    },
    Never,
}

/// An open device. Work may run asynchronously; every method that returns data waits for it.
pub trait Device: Any + Send {
    fn info(&self) -> &DeviceInfo;

    /// Makes sure that there is a `field` of this shape. The values of a new one are undefined.
    fn allocate(&mut self, field: FieldId, shape: Shape, slabs: Slabs) -> Result<()>;

    fn shape(&self, field: FieldId) -> Shape;

    /// Frees every field and all working memory. Pipelines stay.
    fn clear(&mut self);

    /// Forgets every field, but may keep its memory for the next ones.
    fn recycle(&mut self) {
        self.clear();
    }

    /// Overwrites `field`. The CPU keeps `values` as it is, and any other device gives it back.
    fn hand_over(&mut self, field: FieldId, values: Field) -> Result<Option<Field>>;

    /// Takes the values out of `field`, and leaves it undefined. A GPU downloads into `room`, if that is given.
    fn take_back(&mut self, field: FieldId, room: Option<Field>) -> Result<Field>;

    /// Overwrites whole rows.
    fn write(&mut self, field: FieldId, first_row: usize, values: &[f32]) -> Result<()>;

    fn read(&mut self, field: FieldId, window: Window, values: &mut [f32]) -> Result<()>;

    /// Copies `window` of `from` into another field, with its first cell at `row`, `col`.
    fn copy(&mut self, from: FieldId, window: Window, to: FieldId, row: usize, col: usize) -> Result<()>;

    /// Brings each valid cell within `range`, and adds `amount` to it.
    fn shift(&mut self, field: FieldId, range: [f32; 2], amount: f32) -> Result<()>;

    /// The largest change in `rows` made by the last pass over `field`. A cell that turned valid changed infinitely.
    fn largest_change(&mut self, field: FieldId, rows: Range<usize>) -> Result<f32>;

    fn summarize(&mut self, field: FieldId) -> Result<Summary>;

    /// See [`Field::preview`], or with a `relief`, [`Field::hillshade`].
    #[cfg(feature = "program")]
    fn preview(&mut self, field: FieldId, window: Window, pixels: Shape, relief: Option<Relief>) -> Result<Field>;

    /// Counts of the valid cells in [`BINS`] equal parts of `low..high`. The outer bins also
    /// take what lies beyond.
    #[cfg(feature = "program")]
    fn histogram(&mut self, field: FieldId, low: f32, high: f32) -> Result<Vec<u64>>;

    /// The rows at which `field` passes from one buffer to the next.
    fn seams(&self, _field: FieldId) -> Vec<usize> {
        Vec::new()
    }

    /// Waits until the device is idle.
    fn finish(&mut self) -> Result<()>;

    /// The spans of the work done since the last call.
    fn take_spans(&mut self) -> Result<Vec<Span>>;

    /// What the user should be told, since the last call.
    fn take_notices(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// A GPU's measured time for a copy, over an H100's.
    fn slowdown(&self) -> f64 {
        1.0
    }

    fn speeds(&self, masked: bool) -> Speeds;
}
