//! The GPU, through wgpu.

mod adapters;
pub mod buffer;
#[cfg(feature = "program")]
pub mod ceilings;
pub mod context;
pub mod convert;
pub mod flat;
pub mod grid;
pub mod kernel;
pub mod layout;
mod overrides;
pub mod pipeline;
pub mod pool;
#[cfg(feature = "program")]
mod preview;
mod reduce;
pub mod shaders;
mod speed_trial;
pub mod staged;
#[cfg(test)]
pub mod tests;
mod timer;
mod transfer;
pub mod tuning;
mod visible;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

#[cfg(all(feature = "python", target_os = "linux"))]
pub use adapters::adapter;
pub use adapters::adapters;
#[cfg(feature = "program")]
pub use adapters::wrap_loading;
pub use buffer::Buffer;
pub use context::Context;
pub use grid::{Corner, Covers, Grid, Plane, copy_rectangle, halo_launches};
pub use kernel::Dispatch;
pub(crate) use kernel::parameters;
pub use layout::Layout;
pub use overrides::Overrides;
pub use pipeline::Pipeline;
pub use pool::Pool;
pub(crate) use shaders::shader;
pub use shaders::{Plain, Shader};
pub use tuning::Tuning;
#[cfg(feature = "program")]
pub use visible::VISIBILITY_VARIABLES;

use super::fields::Fields;
use super::{Cache, Device, DeviceInfo, DeviceKind, FieldId, Slabs, Speeds};
#[cfg(feature = "program")]
use crate::engine::field::Relief;
use crate::engine::{Boundary, Error, ErrorKind, Field, Result, Shape, Span, Summary, Window};

/// The slowdown that is assumed for a GPU with too little free memory for the speed trial.
const UNMEASURED_SLOWDOWN: f64 = 16.0;

pub struct Gpu {
    info: DeviceInfo,
    pub grids: Fields<Grid>,
    pub pool: Pool,
    /// For an operator's weights and working memory.
    pub prepared: Cache,
    /// For a pipeline that an operator makes by itself. It outlives the fields.
    pub compiled: Cache,
    /// For the buffers that hold a caller's cells in their own types.
    pub cell_buffers: Cache,
    /// `None` once no tuned kernel can be trusted.
    pub tuning: Option<Tuning>,
    /// The tuned kernels that have passed their trial.
    pub trusted: HashSet<String>,
    /// See [`Device::slowdown`]. `None` for a software adapter, whose speeds are not those of a scaled GPU.
    slowdown: Option<f64>,
    pub notices: Vec<String>,
    pub context: Context,
}

impl Gpu {
    pub fn open(info: &DeviceInfo, overrides: Overrides) -> Result<Self> {
        let mut context = Context::open(info, overrides)?;
        let slowdown = match context.overrides.slowdown {
            None if info.kind == DeviceKind::Software => None,
            None => match context.aside("measure device", speed_trial::slowdown) {
                Err(error) if error.kind() == ErrorKind::OutOfDeviceMemory => Some(UNMEASURED_SLOWDOWN),
                measured => Some(measured?),
            },
            given => given,
        };
        Ok(Self {
            info: info.clone(),
            grids: Fields(HashMap::new()),
            pool: Pool::default(),
            prepared: Cache::default(),
            compiled: Cache::default(),
            cell_buffers: Cache::default(),
            tuning: Some(context.tuning()),
            trusted: HashSet::new(),
            slowdown,
            notices: Vec::new(),

            context,
        })
    }

    pub fn layout(&self, shape: Shape, slabs: Slabs) -> Result<Layout> {
        let Slabs::WithHalo { halo, boundary } = slabs else {
            // An out-of-memory error makes the run plan again, in bands.
            let whole = Layout::new(shape, Boundary::Reflect, shape.rows, self.context.max_buffer_bytes(), usize::MAX);
            return whole.ok_or_else(|| Error::out_of_device_memory("a volume must fit one of its buffers"));
        };
        let halo = halo.max(layout::LEAST_HALO);
        let max_own = self.context.overrides.slab_rows.unwrap_or(usize::MAX);
        Layout::new(shape, boundary, halo, self.context.max_buffer_bytes(), max_own).ok_or_else(|| {
            Error::unsupported(&format!("one of its buffers does not hold enough rows of a {shape} field"))
        })
    }
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&mut self, field: FieldId, shape: Shape, slabs: Slabs) -> Result<()> {
        // The links of one program use the same working fields in turn, each with its own halos.
        let has_halos = |layout: &Layout| match slabs {
            Slabs::WithHalo { halo, .. } => layout.slabs().len() == 1 || layout.halo == halo.max(layout::LEAST_HALO),
            Slabs::Never => true,
        };
        if self.grids.0.get(&field).is_some_and(|grid| grid.layout.shape == shape && has_halos(&grid.layout)) {
            return Ok(());
        }
        if self.grids.0.remove(&field).is_some() {
            // Its buffers are freed only once the work on them is done.
            self.context.finish()?;
        }
        let layout = self.layout(shape, slabs)?;
        self.grids.0.insert(field, Grid::new(&mut self.context, layout)?);
        Ok(())
    }

    fn shape(&self, field: FieldId) -> Shape {
        self.grids[field].layout.shape
    }

    fn clear(&mut self) {
        self.grids.0.clear();
        self.prepared = Cache::default();
        self.cell_buffers = Cache::default();
        self.context.idle.clear();
        self.context.weights.clear();
        self.pool = Pool::default();
        // A failure here is remembered, and the next call reports it.
        let _ = self.context.finish();
    }

    fn recycle(&mut self) {
        let planes = self.grids.0.drain().flat_map(|(_, grid)| {
            [Some(grid.cells), grid.spare, grid.covers.map(|covers| covers.plane)].into_iter().flatten()
        });
        self.context.idle = planes.flatten().collect();
        self.prepared = Cache::default();
    }

    fn hand_over(&mut self, field: FieldId, values: Field) -> Result<Option<Field>> {
        self.write(field, 0, values.values()).map(|()| Some(values))
    }

    fn take_back(&mut self, field: FieldId, room: Option<Field>) -> Result<Field> {
        let shape = self.shape(field);
        let mut values = room.map_or_else(|| Field::zeros(shape), Ok)?;
        self.read(field, shape.whole(), values.values_mut()).map(|()| values)
    }

    fn write(&mut self, field: FieldId, first_row: usize, values: &[f32]) -> Result<()> {
        self.grids[field].write(&mut self.context, first_row, values)
    }

    fn read(&mut self, field: FieldId, window: Window, values: &mut [f32]) -> Result<()> {
        self.grids[field].read(&mut self.context, window, values)
    }

    fn copy(&mut self, from: FieldId, window: Window, to: FieldId, row: usize, col: usize) -> Result<()> {
        let [source, target] = self.grids.pair(from, to);
        target.paste(&mut self.context, source, window, row, col)
    }

    fn shift(&mut self, field: FieldId, range: [f32; 2], amount: f32) -> Result<()> {
        self.grids[field].shift(&mut self.context, range, amount)
    }

    fn largest_change(&mut self, field: FieldId, rows: Range<usize>) -> Result<f32> {
        reduce::largest_change(&mut self.context, &mut self.pool, &self.grids[field], rows)
    }

    #[cfg(feature = "program")]
    fn preview(&mut self, field: FieldId, window: Window, pixels: Shape, relief: Option<Relief>) -> Result<Field> {
        preview::pixel_means(&mut self.context, &mut self.pool, &self.grids[field], window, pixels, relief)
    }

    fn summarize(&mut self, field: FieldId) -> Result<Summary> {
        reduce::summarize(&mut self.context, &mut self.pool, &self.grids[field])
    }

    #[cfg(feature = "program")]
    fn histogram(&mut self, field: FieldId, low: f32, high: f32) -> Result<Vec<u64>> {
        reduce::histogram(&mut self.context, &mut self.pool, &self.grids[field], low, high)
    }

    fn seams(&self, field: FieldId) -> Vec<usize> {
        self.grids[field].layout.partition.seams()
    }

    fn finish(&mut self) -> Result<()> {
        self.context.finish()
    }

    fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.context.take_spans()
    }

    fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    fn slowdown(&self) -> f64 {
        self.slowdown.unwrap_or(1.0)
    }

    fn speeds(&self, _masked: bool) -> Speeds {
        self.slowdown.map_or(Speeds::LAVAPIPE, Speeds::of_gpu)
    }
}
