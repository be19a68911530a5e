//! Compiling kernels, and launching them under a timer.

use std::ops::ControlFlow;
use std::time::Instant;

use super::buffer::raw_buffer;
use super::pipeline::{BINDINGS, PARAMETER_BYTES};
use super::{Buffer, Context, Pipeline, Shader};
use crate::engine::spans::{self, Launch};
use crate::engine::{DeviceKind, Result, Span, Work};

/// Launches after which the device is given what has been recorded, so that it need not wait.
const LAUNCHES_PER_SUBMISSION: usize = 24;
/// Every new σ is a new kernel, and a user may try them all day.
const MOST_PIPELINES: usize = 64;

/// One launch of a kernel.
#[derive(Clone)]
pub struct Dispatch {
    pipeline: Pipeline,
    bindings: wgpu::BindGroup,
    parameters: Vec<i32>,
    groups: [u32; 2],
}

impl Context {
    pub fn kernel(&mut self, shader: &impl Shader) -> Result<Pipeline> {
        // naga writes `mad` for HLSL, and Metal compiles with fast math.
        let fuses_fma = self.adapter.backend == wgpu::Backend::Vulkan && !self.overrides.no_fma;
        self.compile(&key(shader), shader.block(), || shader.wgsl(fuses_fma))
    }

    /// Chooses among `variants` that give the same results, the fastest first. Compiling takes far longer than a faster
    /// variant saves, so one that is compiled already is preferred.
    pub fn readiest<S: Shader>(&self, variants: impl IntoIterator<Item = S>) -> S {
        let ready = variants.into_iter().min_by_key(|variant| !self.pipelines.contains_key(&key(variant)));
        ready.expect("there is a variant")
    }

    /// Compiles `source` once for each `key`, whose first word names it. See [`Pipeline::new`].
    pub fn compile(&mut self, key: &str, block: [u32; 2], source: impl FnOnce() -> String) -> Result<Pipeline> {
        if let Some(pipeline) = self.pipelines.get(key) {
            return Ok(pipeline.clone());
        }
        // Compile time is subtracted from a run's time, which is fair only if the device is idle meanwhile.
        self.finish()?;
        let start = spans::now();
        let pipeline = Pipeline::new(&self.device, key.split(' ').next().unwrap_or(key), block, source());
        self.ensure_alive()?;
        if self.kind == DeviceKind::Software {
            self.launch_empty(&pipeline)?;
        }
        if self.pipelines.len() >= MOST_PIPELINES {
            self.pipelines.clear();
        }
        self.pipelines.insert(key.to_owned(), pipeline.clone());
        self.timer.record(Span::since(start, "compile", Work::Host));
        Ok(pipeline)
    }

    /// lavapipe compiles a kernel only when it is first launched, even on no workgroups.
    fn launch_empty(&mut self, pipeline: &Pipeline) -> Result<()> {
        /// More than the least size of any binding.
        const BYTES: u64 = 256;
        let buffers: [_; BINDINGS] =
            std::array::from_fn(|_| raw_buffer(&self.device, "unused", BYTES, wgpu::BufferUsages::STORAGE));
        let bindings = self.bind(pipeline, buffers.each_ref());
        let mut pass = self.encoder().begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline.raw);
        pass.set_bind_group(0, &bindings, &[]);
        pass.set_immediates(0, &[0; PARAMETER_BYTES as usize]);
        pass.dispatch_workgroups(0, 1, 1);
        drop(pass);
        self.finish()
    }

    fn bind(&self, pipeline: &Pipeline, buffers: [&wgpu::Buffer; BINDINGS]) -> wgpu::BindGroup {
        let entries: [_; BINDINGS] = std::array::from_fn(|binding| wgpu::BindGroupEntry {
            binding: binding as u32,
            resource: buffers[binding].as_entire_binding(),
        });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries: &entries,
        })
    }

    /// A launch of `groups` workgroups. `buffers` starts with the one that is written, and
    /// `parameters` are the fields of the shader's `Params` after `first_group`.
    pub fn dispatch(
        &self,
        pipeline: &Pipeline,
        buffers: &[&Buffer],
        parameters: &[(&str, i64)],
        groups: [usize; 2],
    ) -> Dispatch {
        debug_assert!(
            parameters.iter().map(|(name, _)| name).eq(pipeline.parameters.iter()),
            "{:?}",
            pipeline.parameters
        );
        let buffers = std::array::from_fn(|binding| buffers.get(binding).map_or(&self.unused, |buffer| buffer));
        Dispatch {
            pipeline: pipeline.clone(),
            bindings: self.bind(pipeline, buffers),
            parameters: parameters.iter().map(|&(_, value)| value as i32).collect(),
            groups: groups.map(|count| count as u32),
        }
    }

    /// Queues `launches`, and times them together as `span`.
    pub fn run<'a>(&mut self, span: Span, launches: impl IntoIterator<Item = &'a Dispatch>) -> Result<()> {
        self.ensure_alive()?;
        let mut launches = launches.into_iter().peekable();
        let Some(first) = launches.peek() else { return Ok(()) };
        let span = Span { launch: Some(Launch { grid: first.groups, block: first.pipeline.block }), ..span };
        self.make_room_for_span()?;
        let limit = self.device.limits().max_compute_workgroups_per_dimension;
        let mut count = 0;
        self.timed_pass(span, |pass| {
            for launch in launches {
                pass.set_pipeline(&launch.pipeline.raw);
                pass.set_bind_group(0, &launch.bindings, &[]);
                let mut words = [0; PARAMETER_BYTES as usize / 4];
                words[2..][..launch.parameters.len()].copy_from_slice(&launch.parameters);
                let [width, height] = launch.groups;
                for y in (0..height).step_by(limit as usize) {
                    for x in (0..width).step_by(limit as usize) {
                        words[..2].copy_from_slice(&[x as i32, y as i32]);
                        pass.set_immediates(0, bytemuck::cast_slice(&words));
                        pass.dispatch_workgroups(limit.min(width - x), limit.min(height - y), 1);
                    }
                }
                count += 1;
            }
        })?;
        self.unsubmitted_launches += count;
        if self.unsubmitted_launches >= LAUNCHES_PER_SUBMISSION {
            self.submit();
        }
        Ok(())
    }

    /// Has `queue` queue each of `passes`, and waits for them. Every few tens of milliseconds `watch` is told the
    /// share that is done, and may cancel the rest.
    pub fn run_watched(
        &mut self,
        passes: usize,
        watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
        mut queue: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<ControlFlow<()>> {
        const SECONDS_BETWEEN_LOOKS: f64 = 0.04;
        let (mut batch, mut batch_end, mut batch_start) = (1, 1, Instant::now());
        for done in 1..=passes {
            queue(self, done - 1)?;
            if done == batch_end {
                self.finish()?;
                let growth = SECONDS_BETWEEN_LOOKS / batch_start.elapsed().as_secs_f64();
                batch = (batch as f64 * growth).clamp(1.0, 1024.0) as usize;
                (batch_end, batch_start) = (done + batch, Instant::now());
                if watch(done as f64 / passes as f64).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        self.finish().map(ControlFlow::Continue)
    }

    /// Must come before [`timed_pass`](Self::timed_pass).
    pub fn make_room_for_span(&mut self) -> Result<()> {
        if self.timer.has_room() { self.ensure_alive() } else { self.collect_timestamps() }
    }

    /// Queues a pass with the launches that `record` makes, and times it as `span`.
    pub fn timed_pass(&mut self, span: Span, record: impl FnOnce(&mut wgpu::ComputePass)) -> Result<()> {
        let start = spans::now();
        let encoder = self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
        let timestamp_writes = self.timer.next_writes();
        let on_device_clock = timestamp_writes.is_some();
        record(
            &mut encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(span.name), timestamp_writes }),
        );
        if on_device_clock {
            self.timer.expect(Span { start, ..span });
        } else {
            self.finish()?;
            self.timer.record(Span { start, duration: spans::now() - start, ..span });
        }
        Ok(())
    }
}

fn key(shader: &impl Shader) -> String {
    format!("{} {shader:?}", shader.name())
}

/// The fields of a shader's `Params`, by name and in order.
macro_rules! parameters {
    ($($name:ident: $value:expr),* $(,)?) => { &[$((stringify!($name), $value as i64)),*] };
}
pub(crate) use parameters;
