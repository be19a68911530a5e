//! An open device: its buffers, its kernels, and timed launches of them.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Context as _, Result};

use super::{adapters, overrides::Overrides, shaders, timer::Timer, transfer::Staging};
use crate::{
    backend::{DeviceFault, DeviceInfo, DeviceKind},
    limits::format_bytes,
    spans::{self, Launch, Span, Work},
};

/// Storage buffers that a kernel may bind.
const BINDINGS: usize = 5;
const PARAMETER_BYTES: u32 = 64;
const AMD: u32 = 0x1002;
/// Launches after which the device is given what has been recorded, so that it need not wait.
const LAUNCHES_PER_SUBMISSION: usize = 24;

/// A storage buffer that counts towards the device's memory while it lives.
pub struct Buffer {
    raw: wgpu::Buffer,
    in_use: Arc<AtomicU64>,
}

impl Deref for Buffer {
    type Target = wgpu::Buffer;

    fn deref(&self) -> &wgpu::Buffer {
        &self.raw
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.in_use.fetch_sub(self.raw.size(), Ordering::Relaxed);
    }
}

#[derive(Clone)]
pub struct Pipeline {
    raw: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    block: [u32; 2],
    parameters: Arc<[String]>,
}

/// One launch of a kernel.
#[derive(Clone)]
pub struct Dispatch {
    pipeline: Pipeline,
    bindings: wgpu::BindGroup,
    parameters: Vec<i32>,
    groups: [u32; 2],
}

pub struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub kind: DeviceKind,
    pub adapter: wgpu::AdapterInfo,
    pub overrides: Overrides,
    /// Whether buffers can be mapped where they are, so that transfers need no staging.
    pub shares_memory: bool,
    pub(super) staging: Staging,
    pub(super) timer: Timer,
    pipelines: HashMap<String, Pipeline>,
    /// Stands in for the bindings that a kernel does not use.
    unused: wgpu::Buffer,
    encoder: Option<wgpu::CommandEncoder>,
    unsubmitted_launches: usize,
    submissions: u64,
    allocations: u64,
    in_use: Arc<AtomicU64>,
    /// The first thing to go wrong, after which nothing the device says can be trusted.
    fault: Arc<OnceLock<DeviceFault>>,
}

impl Context {
    pub fn open(info: &DeviceInfo, overrides: Overrides) -> Result<Self> {
        let start = spans::now();
        let adapter = adapters::adapter(info.adapter.context("the CPU is no wgpu adapter")?);
        let mut wanted = wgpu::Features::IMMEDIATES | wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        wanted.set(wgpu::Features::SUBGROUP, !overrides.no_subgroups);
        wanted.set(wgpu::Features::TIMESTAMP_QUERY, !overrides.no_timestamps);
        let features = wanted & adapter.features();
        let request = wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| DeviceFault::Lost(format!("{} could not be opened: {error}", info.name)))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => {
                    DeviceFault::OutOfMemory("the driver refused an allocation".to_owned())
                }
                other => DeviceFault::Lost(other.to_string().split_whitespace().collect::<Vec<_>>().join(" ")),
            });
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| {
                DeviceFault::Lost(if message.is_empty() { "the driver gave no reason".to_owned() } else { message })
            });
        });

        let adapter = adapter.get_info();
        // AMD's integrated GPUs reach memory that the host caches over a slower, snooped bus.
        let unified = info.kind != DeviceKind::Discrete && adapter.vendor != AMD && !overrides.staging;
        let mut timer = Timer::new(&device, &queue);
        timer.record(Span::since(start, "open device", Work::Host));
        Ok(Self {
            unused: raw_buffer(&device, "unused", 16, wgpu::BufferUsages::STORAGE),
            shares_memory: unified && features.contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS),
            staging: Staging::default(),
            kind: info.kind,
            pipelines: HashMap::new(),
            encoder: None,
            unsubmitted_launches: 0,
            submissions: 0,
            allocations: 0,
            in_use: Arc::default(),
            device,
            queue,
            adapter,
            overrides,
            timer,
            fault,
        })
    }

    /// The largest buffer that a kernel can bind and index.
    pub fn max_buffer_bytes(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31)
    }

    /// A storage buffer of zeros.
    pub fn buffer(&mut self, label: &str, bytes: u64) -> Result<Buffer> {
        let mut usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        usage.set(wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::MAP_WRITE, self.shares_memory);
        let bytes = bytes.max(16).next_multiple_of(16);
        let total = self.in_use.load(Ordering::Relaxed) + bytes;
        // Such a driver hands out the host's memory, and the kernel kills a process that overdraws it.
        let overdrawn = self.kind != DeviceKind::Discrete && crate::limits::ensure_memory(bytes, label).is_err();
        self.allocations += 1;
        let refused = self.overrides.memory.is_some_and(|memory| total > memory)
            || self.overrides.allocation.is_some_and(|allowed| self.allocations > allowed);
        if overdrawn || refused || bytes > self.max_buffer_bytes() {
            return Err(out_of_memory(label, bytes));
        }
        let raw = self.checked_buffer(label, bytes, usage)?;
        self.in_use.fetch_add(bytes, Ordering::Relaxed);
        Ok(Buffer { raw, in_use: Arc::clone(&self.in_use) })
    }

    /// A small buffer that holds `values`.
    pub fn table<T: bytemuck::Pod>(&mut self, label: &str, values: &[T]) -> Result<Buffer> {
        let buffer = self.buffer(label, size_of_val(values) as u64)?;
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(values));
        Ok(buffer)
    }

    pub(super) fn checked_buffer(&self, label: &str, bytes: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        self.ensure_alive()?;
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = raw_buffer(&self.device, label, bytes, usage);
        pollster::block_on(scope.pop()).map_or(Ok(buffer), |_| Err(out_of_memory(label, bytes)))
    }

    /// The kernel of `shaders/{name}.wgsl` for `variant`, whose workgroups are of size `block`.
    pub fn kernel(&mut self, name: &str, block: [u32; 2], variant: &serde_json::Value) -> Result<Pipeline> {
        self.compile(&format!("{name} {variant}"), block, || shaders::render(name, variant))
    }

    /// Compiles the entry point `main` of `source`, once for each `key`. The shader's immediate
    /// data is a `struct Params` that starts with `first_group: vec2u`, to be added to its
    /// workgroup's id: a large launch is made in parts.
    pub fn compile(&mut self, key: &str, block: [u32; 2], source: impl FnOnce() -> String) -> Result<Pipeline> {
        if let Some(pipeline) = self.pipelines.get(key) {
            return Ok(pipeline.clone());
        }
        // With the device idle, the time can be taken off a run's without flattering it.
        self.finish()?;
        let start = spans::now();
        let source = source();
        let parameters = shaders::parameter_names(&source).into();
        let entries: [_; BINDINGS] = std::array::from_fn(|binding| wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: !shaders::is_writable(&source, binding) },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let label = key.split(' ').next();
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let pipeline_layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: PARAMETER_BYTES,
        });
        let raw = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&pipeline_layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        self.ensure_alive()?;
        let pipeline = Pipeline { raw, layout, block, parameters };
        if self.kind == DeviceKind::Software {
            self.launch_empty(&pipeline)?;
        }
        // Every new σ is a new kernel, and a user may try them all day.
        if self.pipelines.len() >= 64 {
            self.pipelines.clear();
        }
        self.pipelines.insert(key.to_owned(), pipeline.clone());
        self.timer.record(Span::since(start, "compile", Work::Host));
        Ok(pipeline)
    }

    /// lavapipe compiles a kernel only when it is first launched, even on no workgroups.
    fn launch_empty(&mut self, pipeline: &Pipeline) -> Result<()> {
        let buffers: [_; BINDINGS] =
            std::array::from_fn(|_| raw_buffer(&self.device, "unused", 16, wgpu::BufferUsages::STORAGE));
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
        let buffers = std::array::from_fn(|binding| buffers.get(binding).map_or(&self.unused, |buffer| &buffer.raw));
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
        if !self.timer.has_room() {
            self.collect_timestamps()?;
        }
        let limit = self.device.limits().max_compute_workgroups_per_dimension;
        let start = spans::now();
        let encoder = self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()));
        let timestamp_writes = self.timer.next_writes();
        let on_device_clock = timestamp_writes.is_some();
        let mut pass =
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(span.name), timestamp_writes });
        for launch in launches {
            pass.set_pipeline(&launch.pipeline.raw);
            pass.set_bind_group(0, &launch.bindings, &[]);
            let mut words = [0; PARAMETER_BYTES as usize / 4];
            words[2..][..launch.parameters.len()].copy_from_slice(&launch.parameters);
            let [width, height] = launch.groups;
            for y in (0..height).step_by(limit as usize) {
                for x in (0..width).step_by(limit as usize) {
                    (words[0], words[1]) = (x as i32, y as i32);
                    pass.set_immediates(0, bytemuck::cast_slice(&words));
                    pass.dispatch_workgroups(limit.min(width - x), limit.min(height - y), 1);
                }
            }
            self.unsubmitted_launches += 1;
        }
        drop(pass);
        if on_device_clock {
            self.timer.expect(Span { start, ..span });
        } else {
            self.finish()?;
            self.timer.record(Span { start, duration: spans::now() - start, ..span });
        }
        if self.unsubmitted_launches >= LAUNCHES_PER_SUBMISSION {
            self.submit();
        }
        Ok(())
    }

    /// Where copies are recorded, in order with the launches.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    /// Hands the device what has been recorded.
    pub fn submit(&mut self) -> Option<wgpu::SubmissionIndex> {
        self.submissions += 1;
        self.unsubmitted_launches = 0;
        let commands = self.encoder.take().map(wgpu::CommandEncoder::finish);
        self.timer.submitted();
        let index = self.queue.submit(commands);
        if self.overrides.lose_device.is_some_and(|after| self.submissions > after) {
            self.device.destroy();
        }
        index
    }

    /// Waits until the device is idle.
    pub fn finish(&mut self) -> Result<()> {
        if self.encoder.is_some() {
            self.ensure_alive()?;
            self.submit();
        }
        self.wait(None)
    }

    /// Waits for one submission, or for all.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.ensure_alive()?;
        // wgpu reports some losses of the device by panicking.
        let polled =
            crate::contain::panics(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }));
        if let Err(why) = polled.and_then(|status| status.map_err(|error| error.to_string())) {
            self.fault.get_or_init(|| DeviceFault::Lost(why));
        }
        self.ensure_alive()
    }

    /// Waits for the device, and returns the spans since the last call.
    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.collect_timestamps()?;
        Ok(self.timer.take())
    }

    fn collect_timestamps(&mut self) -> Result<()> {
        let Some((queries, resolved, count)) = self.timer.outstanding() else { return Ok(()) };
        self.encoder().resolve_query_set(&queries, 0..count, &resolved, 0);
        let mut ticks = vec![0u64; count as usize];
        self.fetch(&resolved, bytemuck::cast_slice_mut(&mut ticks))?;
        self.timer.resolve(&ticks);
        Ok(())
    }

    fn ensure_alive(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone().into()))
    }
}

pub(super) fn raw_buffer(device: &wgpu::Device, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false })
}

fn out_of_memory(label: &str, bytes: u64) -> anyhow::Error {
    DeviceFault::OutOfMemory(format!("no room for {} of {label}", format_bytes(bytes))).into()
}

/// The fields of a shader's `Params`, by name and in order.
macro_rules! parameters {
    ($($name:ident: $value:expr),* $(,)?) => { &[$((stringify!($name), $value as i64)),*] };
}
pub(super) use parameters;
