//! A field that comes from cells on the GPU itself, and goes back to such cells.

use super::Session;
use super::state::PRESENT;
use crate::engine::device::Backend;
use crate::engine::device::gpu::Gpu;
use crate::engine::device::gpu::convert::{Converter, Typed};
use crate::engine::{Job, Result, Shape, Summary};

impl Session {
    /// Its device, which must be a GPU.
    pub fn gpu(&mut self) -> &mut Gpu {
        let Backend::Gpu(gpu) = self.device.backend() else { unreachable!("only a GPU converts cells") };
        gpu
    }

    /// Makes room for a present of `shape`, which a [`converter`](Self::converter) is to fill.
    pub fn reserve(&mut self, shape: Shape) -> Result<()> {
        self.start_over(shape, Summary::EMPTY)
    }

    pub fn converter<'a>(&'a mut self, typed: Typed<'a>) -> Converter<'a> {
        let Gpu { context, pool, grids, .. } = self.gpu();
        Converter { context, pool, grid: &mut grids[PRESENT], typed }
    }

    /// For a caller who reads no spans. Those that are still on the device follow with the next run's.
    #[cfg(all(feature = "python", target_os = "linux"))]
    pub fn forget_spans(&mut self) {
        self.spans.clear();
        self.gpu().context.timer.take();
    }

    /// Starts `job` on what the converter has unpacked. `input` describes that before it was normalized.
    pub fn start(&mut self, job: &Job, input: Summary) -> Result<()> {
        self.start_over(self.shape, input)?;
        self.expect(job);
        self.only_queues = job.iterations == 1;
        self.prepare()
    }
}
