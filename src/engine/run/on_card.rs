//! Smooths an array that another API holds in a GPU's memory into another such array.

use std::ops::Range;
use std::sync::Arc;

use super::typed::Visit;
use super::{Engine, Observer};
use crate::engine::cells::CellType;
use crate::engine::device::gpu::convert::{InOut, Typed};
use crate::engine::device::gpu::{Buffer, Gpu};
use crate::engine::schedule::plan::GpuState;
use crate::engine::{Error, ErrorKind, Job, Result, Shape, Summary};

/// The largest field that an engine keeps for the next run.
const LOAD_CELLS: usize = 1 << 28;

/// Buffers that both APIs can reach. A copy has ended when its method returns.
pub trait SharedBuffers {
    /// Gives buffers of these sizes, which the copies then use.
    fn reserve(&mut self, gpu: &mut Gpu, bytes: InOut<u64>) -> Result<InOut<Arc<Buffer>>>;

    /// Copies these `runs` of the input's bytes into its buffer, end to end.
    fn copy_in(&mut self, runs: &[Range<usize>]) -> Result<()>;

    /// Copies `bytes` of the output's buffer into the result, from byte `start` on.
    fn copy_out(&mut self, bytes: Range<usize>, start: usize) -> Result<()>;
}

/// The array and its result.
#[derive(Clone, Copy)]
pub struct CardArrays {
    /// Of each slice.
    pub shape: Shape,
    pub slices: usize,
    pub kinds: InOut<CellType>,
}

impl Engine {
    /// The job must name the GPU that holds the arrays. Returns the input's statistics.
    pub fn run_on_card(
        &mut self,
        job: &Job,
        arrays: CardArrays,
        shared: &mut dyn SharedBuffers,
        observer: &dyn Observer,
    ) -> Result<Summary> {
        let (is_one_program, job) = (job.is_one_program() && job.beyond.blocks.is_none(), &job.composed());
        if !is_one_program || !job.is_plain() {
            return Err(Error::unsupported("these options need the cells on the host"));
        }
        self.devices.choose(&job.device);
        if self.devices.gpu_state() == GpuState::Closed {
            self.devices.finish_opening(0, &job.settings)?;
        }
        let visit = Visit::new(job, self.devices.session(true, &job.settings), observer, arrays.kinds);
        let outcome = follow(visit, job.settings.program.slices(), arrays, shared);
        if outcome.as_ref().is_err_and(|error| error.is_gpu_failure() && error.kind() != ErrorKind::Unsupported) {
            self.devices.close_gpu();
        }
        outcome
    }
}

/// `together` slices make a volume.
fn follow(
    mut visit: Visit,
    together: usize,
    CardArrays { shape, slices, kinds }: CardArrays,
    shared: &mut dyn SharedBuffers,
) -> Result<Summary> {
    let loads = visit.cut(Shape::new(together * shape.rows, shape.cols), slices / together, LOAD_CELLS);
    let loads = loads.ok_or_else(|| Error::unsupported("the array does not fit its buffers, even in parts"))?;
    let bytes = visit.reserve(&loads)?;
    let buffers = shared.reserve(visit.session.gpu(), bytes)?;
    let typed = Typed { kinds, buffers: InOut { input: &buffers.input, output: &buffers.output } };
    let mut written = 0;
    for load in &loads.all {
        shared.copy_in(&loads.stored_bytes(load, kinds.input.bytes()))?;
        if visit.smooth(&loads, load, typed)?.is_break() {
            return Err(Error::unsupported(
                "the values are too large or too small for float32, or for the result's type",
            ));
        }
        let own = loads.own_bytes(load, kinds.output.bytes());
        shared.copy_out(own.clone(), written)?;
        written += own.len();
    }
    visit.session.take_notices().into_iter().for_each(|notice| visit.observer.notice(notice));
    visit.session.forget_spans();
    Ok(visit.done.iter().map(|slice| slice.input).fold(Summary::EMPTY, Summary::merge))
}
