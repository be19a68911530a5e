//! Stepping with a user's kernel.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use super::UserKernel;
use super::bindings::{self, CHANGE, FLAG, PARAMS, PARAMS_BYTES, RESULT, SOURCE, WEIGHTS};
use super::kernel::on_deep_stack;
use super::loops::{guard_loops, stuck_line};
use super::pipeline::{bind_group_layout, compile, ensure_within_limits};
use crate::engine::device::gpu::buffer::raw_buffer;
use crate::engine::device::gpu::context::Suspect;
use crate::engine::device::gpu::{Buffer, Context, Corner, Grid, Layout, Plane, Pool, copy_rectangle};
use crate::engine::limits::format_bytes;
use crate::engine::spans::{self, Launch};
use crate::engine::{DeviceKind, Result, Shape, Span, Steps, Work, require};

/// Launches in one submission. Each has a `Params` and a `change` of its own, this far from the next, which suits every device.
const SLOTS: u64 = 64;
const SLOT_BYTES: u64 = 256;
/// Turns of its loops after which an invocation counts as stuck. A GPU makes them in well under the two
/// seconds that a desktop allows. lavapipe leaves any loop silently after 65,535, and counts up to two for one.
const MOST_TURNS: u32 = 1 << 20;
const MOST_TURNS_IN_SOFTWARE: u32 = 30_000;
/// Later launches count as stuck after this long, plus the first one's time for each and for so many more.
const PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE_IN_TRIALS: u32 = 10;
/// The buffers that hold the field without padding, where the grid's own have some.
const UNPADDED: [&str; 2] = ["a kernel's source", "a kernel's result"];

/// What an examined kernel finds in every cell of its result. It is small enough to be changed by one that adds to it.
pub const UNWRITTEN: f32 = 4321.987;

/// What a kernel is to do.
pub struct KernelJob {
    pub weights: Vec<f32>,
    pub flops_per_cell: f64,
    pub steps: Steps,
    /// In an exam: the last rows of the field, which the kernel is not told of, so that its stores past the end show.
    pub hidden_rows: Option<usize>,
}

/// A user's kernel on one device.
pub struct Compiled {
    kernel: Arc<UserKernel>,
    layout: wgpu::BindGroupLayout,
    pipeline: wgpu::ComputePipeline,
    /// See [`guard_loops`].
    guarded: Option<wgpu::ComputePipeline>,
    is_always_guarded: bool,
    params: wgpu::Buffer,
    changes: Buffer,
    /// The slot of the latest launch.
    last_slot: u64,
    flag: Buffer,
    weights: Option<(Vec<f32>, Buffer)>,
    /// The shapes on which its loops have ended with these weights, and how long that first launch took. A kernel
    /// without loops needs no such launch.
    tried: Vec<(Shape, Option<Duration>)>,
}

/// What the launches on one field share.
struct Launches {
    /// From the first buffer to the second, and back.
    bindings: [wgpu::BindGroup; 2],
    grid: [u32; 2],
    params: [u32; 3],
}

impl Compiled {
    pub fn new(context: &mut Context, kernel: &Arc<UserKernel>) -> Result<Self> {
        ensure_within_limits(kernel, &context.device.limits())?;
        context.finish()?;
        let start = spans::now();
        let (device, layout) = (context.device.clone(), bind_group_layout(&context.device));
        let most_turns = most_turns(context);
        let (pipeline, guarded) = on_deep_stack(kernel, || {
            let compile = |source: &str| compile(&device, &layout, kernel, source);
            let pipeline = compile(&kernel.source)?;
            let guarded = guard_loops(&kernel.source, most_turns).map(|text| compile(&text)).transpose();
            let unguarded = |_| {
                let note = "A loop may carry no attribute, and no name may begin with `smooth_tui`.".to_owned();
                kernel.diagnostic(None, "its loops cannot be watched for one that never ends", vec![note])
            };
            Ok((pipeline, guarded.map_err(unguarded)?))
        })?;
        // lavapipe would leave a stuck loop without a word, so there the guard stays on.
        let always_guarded = if context.kind == DeviceKind::Software { guarded.clone() } else { None };
        context.timer.record(Span::since(start, "compile", Work::Host));
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Ok(Self {
            kernel: Arc::clone(kernel),
            params: raw_buffer(&device, "params", SLOTS * SLOT_BYTES, usage),
            changes: context.buffer("a kernel's changes", SLOTS * SLOT_BYTES)?,
            last_slot: 0,
            flag: context.buffer("a flag", 4)?,
            weights: None,
            tried: Vec::new(),
            layout,
            is_always_guarded: always_guarded.is_some(),
            pipeline: always_guarded.unwrap_or(pipeline),
            guarded,
        })
    }

    /// With no iterations it only makes sure that the kernel can step this grid.
    pub fn step(&mut self, context: &mut Context, pool: &mut Pool, grid: &mut Grid, job: &KernelJob) -> Result<()> {
        let (steps, shape) = (job.steps, grid.layout.shape);
        self.ensure_fits(context, job, shape)?;
        if self.weights.as_ref().is_none_or(|(known, _)| *known != job.weights) {
            self.weights = Some((job.weights.clone(), context.table("the weights", &job.weights)?));
            self.tried.clear();
        }
        let is_padded = grid.layout.pitch != shape.cols || grid.cells.len() > 1;
        if is_padded {
            UNPADDED.into_iter().try_for_each(|name| pool.reserve(context, name, shape.bytes()))?;
        }
        let mut spare = grid.begin_pass(context)?;
        let buffers = if is_padded { UNPADDED.map(|name| &pool[name]) } else { [&grid.cells[0], &spare[0]] };
        if is_padded {
            repack(context, &grid.layout, &grid.cells, buffers[0], Towards::Kernel)?;
        }
        let launches = self.launches(context, job, shape, buffers);
        let trial = self.try_out(context, shape, &launches, steps.first)?;
        if steps.iterations == 0 {
            grid.spare = Some(spare);
            return Ok(());
        }
        if job.hidden_rows.is_some() {
            context.finish()?;
            context.queue.write_buffer(buffers[1], 0, bytemuck::cast_slice(&vec![UNWRITTEN; shape.cells()]));
        }

        let passes = steps.iterations / self.kernel.steps;
        for first in (0..passes).step_by(SLOTS as usize) {
            let calls = SLOTS.min(passes - first);
            let span = Span {
                calls,
                bytes: 2 * calls * shape.bytes(),
                launch: Some(Launch { grid: launches.grid, block: self.kernel.block }),
                ..Span::pending(steps.kernel.name(), Work::Kernel)
            };
            let span = steps.describe(span, calls * self.kernel.steps, shape, job.flops_per_cell);
            let iteration = steps.first + first * self.kernel.steps;
            let patience = trial.map(|trial| PATIENCE + trial * (calls as u32 + PATIENCE_IN_TRIALS));
            self.submit(context, &self.pipeline, &launches, iteration, span, patience)?;
            self.last_slot = calls - 1;
            if self.is_always_guarded {
                context.aside("watch loops", |context| self.ensure_not_stuck(context))?;
            }
        }
        if is_padded {
            repack(context, &grid.layout, &spare, buffers[passes as usize % 2], Towards::Grid)?;
        }
        if is_padded || passes % 2 == 1 {
            std::mem::swap(&mut grid.cells, &mut spare);
        }
        grid.spare = Some(spare);
        grid.overwritten();
        Ok(())
    }

    /// What the latest launch left in `change`.
    pub fn change(&self, context: &mut Context) -> Result<f32> {
        let word = (self.last_slot * SLOT_BYTES) as usize / size_of::<f32>();
        Ok(context.read_back(&self.changes, word + 1)?[word])
    }

    fn ensure_fits(&self, context: &Context, job: &KernelJob, shape: Shape) -> Result<()> {
        let (kernel, name) = (&self.kernel, &self.kernel.name);
        let [needed, most] = [shape.bytes(), context.max_buffer_bytes()];
        require!(
            needed <= most,
            "{name} sees the field as one buffer, but a {shape} field takes {} and one binding of this device holds {}",
            format_bytes(needed),
            format_bytes(most)
        );
        let [across, down] = kernel.workgroups(shape);
        let most = context.device.limits().max_compute_workgroups_per_dimension;
        if across.max(down) > most {
            let message = format!(
                "a {shape} field needs {across}×{down} workgroups, and a dispatch has {most} along a side at most; \
                 make the workgroup or CELLS larger"
            );
            return Err(kernel.diagnostic(None, message, Vec::new()));
        }
        for (binding, least) in (0..).zip(kernel.least_bytes) {
            let (binding, held) = (bindings::name(binding), binding_bytes(binding, job, shape));
            if held < least {
                let message = format!("the type of `{binding}` takes {least} bytes, and that binding has {held}");
                return Err(kernel.diagnostic(None, message, Vec::new()));
            }
        }
        Ok(())
    }

    fn launches(&self, context: &Context, job: &KernelJob, shape: Shape, [first, second]: [&Buffer; 2]) -> Launches {
        let told = Shape::new(shape.rows - job.hidden_rows.unwrap_or(0), shape.cols);
        let (_, weights) = self.weights.as_ref().expect("the weights are on the device");
        let bind = |source: &Buffer, result: &Buffer| {
            let buffers: [(u32, &wgpu::Buffer); _] = [
                (PARAMS, &self.params),
                (WEIGHTS, weights),
                (SOURCE, source),
                (RESULT, result),
                (CHANGE, &self.changes),
                (FLAG, &self.flag),
            ];
            // Exact sizes, so that `arrayLength` is true and a store past the end spoils nothing else.
            let entries = buffers.map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding,
                resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                    buffer,
                    offset: 0,
                    size: NonZero::new(binding_bytes(binding, job, if binding == RESULT { shape } else { told })),
                }),
            });
            let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &self.layout, entries: &entries };
            context.device.create_bind_group(&descriptor)
        };
        Launches {
            bindings: [bind(first, second), bind(second, first)],
            grid: self.kernel.workgroups(told),
            params: [told.rows, told.cols, job.weights.len() / 2].map(|count| count as u32),
        }
    }

    /// Launches the guarded copy, once for each shape. Returns how long that took.
    fn try_out(
        &mut self,
        context: &mut Context,
        shape: Shape,
        launches: &Launches,
        iteration: u64,
    ) -> Result<Option<Duration>> {
        if let Some(&(_, took)) = self.tried.iter().find(|(tried, _)| *tried == shape) {
            return Ok(took);
        }
        let span = || Span::pending("trial", Work::Support);
        let took = context.aside("try kernel", |context| {
            let mut took = None;
            if let Some(guarded) = &self.guarded {
                let start = spans::now();
                context.encoder().clear_buffer(&self.flag, 0, None);
                self.submit(context, guarded, launches, iteration, span(), None)?;
                self.ensure_not_stuck(context)?;
                took = Some(spans::now() - start);
            }
            // lavapipe compiles a kernel only when it is first launched, even on no workgroups.
            let nowhere = Launches { bindings: launches.bindings.clone(), grid: [0, 1], ..*launches };
            self.submit(context, &self.pipeline, &nowhere, iteration, span(), None)?;
            context.finish().map(|()| took)
        })?;
        self.tried.push((shape, took));
        Ok(took)
    }

    /// Reads the guard's flag, and clears it.
    fn ensure_not_stuck(&self, context: &mut Context) -> Result<()> {
        let Some(line) = stuck_line(context.read_back(&self.flag, 1)?[0]) else { return Ok(()) };
        context.encoder().clear_buffer(&self.flag, 0, None);
        let turns = most_turns(context);
        let message =
            format!("the kernel never returns, or not in time: this loop was still going after {turns} turns");
        let note = "That is all that an invocation may make on this device. If the loop does end, try a smaller radius or CELLS.";
        Err(self.kernel.diagnostic(self.kernel.line(line), message, vec![note.to_owned()]))
    }

    /// Submits the calls of `span`, of which the first starts from `iteration` and reads the first buffer.
    fn submit(
        &self,
        context: &mut Context,
        pipeline: &wgpu::ComputePipeline,
        launches: &Launches,
        iteration: u64,
        span: Span,
        patience: Option<Duration>,
    ) -> Result<()> {
        context.make_room_for_span()?;
        let calls = span.calls;
        let mut slots = vec![[0u32; SLOT_BYTES as usize / 4]; calls as usize];
        for (call, slot) in (0..).zip(&mut slots) {
            slot[..3].copy_from_slice(&launches.params);
            slot[3] = (iteration + call * self.kernel.steps) as u32;
        }
        context.queue.write_buffer(&self.params, 0, bytemuck::cast_slice(slots.as_flattened()));
        if self.kernel.reports_change {
            context.encoder().clear_buffer(&self.changes, 0, None);
        }
        context.suspect = Some(Suspect { name: self.kernel.name.clone(), patience });
        context.timed_pass(span, |pass| {
            pass.set_pipeline(pipeline);
            for call in 0..calls {
                pass.set_bind_group(0, &launches.bindings[call as usize % 2], &[(call * SLOT_BYTES) as u32; 2]);
                pass.dispatch_workgroups(launches.grid[0], launches.grid[1], 1);
            }
        })?;
        // The next write to the slots takes effect before whatever has not been submitted.
        context.submit();
        // lavapipe's next submission would wait for this one, and with no time limit.
        if context.kind == DeviceKind::Software { context.finish() } else { Ok(()) }
    }
}

fn most_turns(context: &Context) -> u32 {
    if context.kind == DeviceKind::Software { MOST_TURNS_IN_SOFTWARE } else { MOST_TURNS }
}

fn binding_bytes(binding: u32, job: &KernelJob, shape: Shape) -> u64 {
    match binding {
        PARAMS => PARAMS_BYTES,
        WEIGHTS => 4 * job.weights.len() as u64,
        SOURCE | RESULT => shape.bytes(),
        _ => 4,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Towards {
    Kernel,
    Grid,
}

/// Copies the field between `plane`, whose rows are padded and may lie in slabs, and `unpadded`.
fn repack(context: &mut Context, layout: &Layout, plane: &Plane, unpadded: &Buffer, towards: Towards) -> Result<()> {
    let cols = layout.shape.cols;
    let mut copies = Vec::new();
    for (slab, buffer) in layout.slabs().iter().zip(plane) {
        let in_grid = Corner { buffer, pitch: layout.pitch, row: slab.own_local().start, col: 0 };
        let in_kernel = Corner { buffer: unpadded, pitch: cols, row: slab.own.start, col: 0 };
        let (from, to) = if towards == Towards::Kernel { (in_grid, in_kernel) } else { (in_kernel, in_grid) };
        copies.push(copy_rectangle(context, from, to, Shape::new(slab.own.len(), cols))?);
    }
    context.run(Span { bytes: 2 * layout.shape.bytes(), ..Span::pending(spans::REPACK, Work::Support) }, &copies)
}
