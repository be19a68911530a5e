//! An open device: its buffers, its queue, and its failures.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::buffer::{Staging, raw_buffer};
use super::timer::Timer;
use super::tuning::{AMD, NVIDIA};
use super::{Buffer, Overrides, Pipeline, Tuning, adapters};
use crate::engine::limits::{self, format_bytes};
use crate::engine::text::duration;
use crate::engine::{DeviceInfo, DeviceKind, Error, ErrorKind, Result, Span, Work, contain, spans};

/// Waking a thread takes longer than a small filter does, so a short wait is spent awake.
const BUSY_WAIT: Duration = Duration::from_millis(4);

/// What it takes to convert cells that are finer than `f32`.
pub const WIDE_NUMBERS: wgpu::Features = wgpu::Features::SHADER_F64.union(wgpu::Features::SHADER_INT64);

/// A kernel that may never return, which the device has been given and has not been seen to finish.
pub struct Suspect {
    /// The name of its file.
    pub name: String,
    /// How long it may take, unless it is sure to end.
    pub patience: Option<Duration>,
}

impl Suspect {
    fn blame(&self, message: &str) -> Error {
        Error::in_kernel(format!("{}: {message}", self.name), Default::default())
    }
}

pub struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub kind: DeviceKind,
    pub adapter: wgpu::AdapterInfo,
    pub overrides: Overrides,
    /// Whether buffers can be mapped where they are, so that uploads need no staging.
    pub shares_memory: bool,
    pub(super) staging: Staging,
    pub timer: Timer,
    pub(super) pipelines: HashMap<String, Pipeline>,
    /// See [`weights`](Self::weights).
    pub(super) weights: HashMap<Vec<u8>, Arc<Buffer>>,
    /// Stands in for the bindings that a kernel does not use.
    pub(super) unused: wgpu::Buffer,
    pub(super) encoder: Option<wgpu::CommandEncoder>,
    pub(super) unsubmitted_launches: usize,
    pub suspect: Option<Suspect>,
    submissions: u64,
    allocations: u64,
    /// Buffers that are kept for reuse. They are freed when a large allocation needs the memory.
    pub idle: Vec<Buffer>,
    in_use: Arc<AtomicU64>,
    /// The first thing to go wrong, after which nothing the device says can be trusted.
    fault: Arc<OnceLock<Error>>,
}

impl Context {
    pub fn open(info: &DeviceInfo, overrides: Overrides) -> Result<Self> {
        let start = spans::now();
        let adapter = adapters::adapter(info.adapter.expect("the CPU is not opened through wgpu"));
        let mut wanted = wgpu::Features::IMMEDIATES | wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        wanted.set(wgpu::Features::SUBGROUP, !overrides.no_subgroups);
        wanted.set(wgpu::Features::TIMESTAMP_QUERY, !overrides.no_timestamps);
        wanted.set(WIDE_NUMBERS, adapter.get_info().backend == wgpu::Backend::Vulkan);
        let features = wanted & adapter.features();
        let request = wgpu::DeviceDescriptor {
            required_features: features,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| Error::device_lost(&format!("{} could not be opened: {error}", info.name)))?;

        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&fault), Arc::clone(&fault));
        device.on_uncaptured_error(Arc::new(move |error| {
            on_error.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => Error::out_of_device_memory("the driver refused an allocation"),
                other => Error::device_lost(&other.to_string().split_whitespace().collect::<Vec<_>>().join(" ")),
            });
        }));
        device.set_device_lost_callback(move |_, message| {
            on_loss.get_or_init(|| {
                Error::device_lost(if message.is_empty() { "the driver gave no reason" } else { &message })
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
            weights: HashMap::new(),
            encoder: None,
            unsubmitted_launches: 0,
            suspect: None,
            submissions: 0,
            allocations: 0,
            in_use: Arc::default(),
            idle: Vec::new(),
            device,
            queue,
            adapter,
            overrides,
            timer,
            fault,
        })
    }

    pub fn tuning(&self) -> Tuning {
        let sizes = [self.adapter.subgroup_min_size, self.adapter.subgroup_max_size].map(|size| size as usize);
        let sizes = self.overrides.subgroup_size.map_or(sizes, |claimed| [claimed; 2]);
        let subgroups = self.device.features().contains(wgpu::Features::SUBGROUP).then_some(sizes);
        let real = Tuning::new(self.adapter.vendor, self.kind, subgroups);
        let tuning = self.overrides.tuning.map_or(real, |other| other.on(real));
        Tuning {
            registers: self.overrides.registers.unwrap_or(tuning.registers),
            // These drivers all have `robustBufferAccess2`, which wgpu turns on but does not report.
            drops_stray_stores: self.adapter.vendor == NVIDIA && self.adapter.backend == wgpu::Backend::Vulkan,
            ..tuning
        }
    }

    /// Whether to use the kernels that suit a software adapter, where those differ from a GPU's.
    pub fn takes_software_kernels(&self) -> bool {
        self.kind == DeviceKind::Software && !self.overrides.gpu_kernels && !self.overrides.as_hardware
    }

    /// The largest buffer that a kernel can bind and index.
    pub fn max_buffer_bytes(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31)
    }

    /// A storage buffer with undefined contents. It reuses an idle one if it can, since allocating is slow.
    pub fn used_buffer(&mut self, label: &str, bytes: u64) -> Result<Buffer> {
        match self.idle.iter().position(|buffer| buffer.size() == bytes) {
            Some(index) => Ok(self.idle.swap_remove(index)),
            None => self.buffer(label, bytes),
        }
    }

    /// A storage buffer of zeros.
    pub fn buffer(&mut self, label: &str, bytes: u64) -> Result<Buffer> {
        if self.idle.first().is_some_and(|idle| 2 * bytes > idle.size()) {
            self.idle.clear();
            self.finish()?;
        }
        let mut usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        usage.set(wgpu::BufferUsages::MAP_WRITE, self.shares_memory);
        let bytes = bytes.max(16).next_multiple_of(16);
        let total = self.in_use.load(Ordering::Relaxed) + bytes;
        // An integrated or software GPU uses the host's memory, and the system kills a process that takes too much.
        let overdrawn = self.kind != DeviceKind::Discrete && limits::ensure_memory(bytes, label).is_err();
        self.allocations += 1;
        let refused = self.overrides.memory.is_some_and(|memory| total > memory)
            || self.overrides.allocation.is_some_and(|allowed| self.allocations > allowed);
        if overdrawn || refused || bytes > self.max_buffer_bytes() {
            return Err(out_of_memory(label, bytes));
        }
        Ok(Buffer::counted(self.checked_buffer(label, bytes, usage)?, &self.in_use))
    }

    /// Takes a buffer that was made outside wgpu.
    #[cfg(all(feature = "python", target_os = "linux"))]
    pub fn adopt(&self, buffer: wgpu::Buffer) -> Buffer {
        Buffer::counted(buffer, &self.in_use)
    }

    /// A small buffer that holds `values`.
    pub fn table<T: bytemuck::Pod>(&mut self, label: &str, values: &[T]) -> Result<Buffer> {
        let buffer = self.buffer(label, size_of_val(values) as u64)?;
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(values));
        Ok(buffer)
    }

    /// A [`table`](Self::table) that is only read. The last few are kept, since making one takes longer than a filter.
    pub fn weights<T: bytemuck::Pod>(&mut self, values: &[T]) -> Result<Arc<Buffer>> {
        const MOST_KEPT: usize = 32;
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if let Some(buffer) = self.weights.get(bytes) {
            return Ok(Arc::clone(buffer));
        }
        if self.weights.len() >= MOST_KEPT {
            self.weights.clear();
        }
        let buffer = Arc::new(self.table("weights", values)?);
        self.weights.insert(bytes.to_vec(), Arc::clone(&buffer));
        Ok(buffer)
    }

    pub(super) fn checked_buffer(&self, label: &str, bytes: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        self.ensure_alive()?;
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer = raw_buffer(&self.device, label, bytes, usage);
        pollster::block_on(scope.pop()).map_or(Ok(buffer), |_| Err(out_of_memory(label, bytes)))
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
        self.wait(None)?;
        self.suspect = None;
        Ok(())
    }

    /// Waits for one submission, or for all.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.ensure_alive()?;
        let timeout = self.suspect.as_ref().and_then(|suspect| suspect.patience);
        // wgpu reports some losses of the device by panicking.
        let polled = contain::panics(|| {
            let poll = |timeout| {
                self.device.poll(wgpu::PollType::Wait { submission_index: submission_index.clone(), timeout })
            };
            let start = Instant::now();
            while self.kind == DeviceKind::Discrete && start.elapsed() < BUSY_WAIT {
                match poll(Some(Duration::ZERO)) {
                    Err(wgpu::PollError::Timeout) => std::thread::yield_now(),
                    ended => return ended,
                }
            }
            poll(timeout)
        });
        if let (Ok(Err(wgpu::PollError::Timeout)), Some(suspect), Some(waited)) = (&polled, &self.suspect, timeout) {
            // Closing the device would wait for the kernel too.
            std::mem::forget((self.device.clone(), self.queue.clone()));
            let message = format!("the kernel never returns: a launch was still running after {}", duration(waited));
            self.fault.get_or_init(|| suspect.blame(&message));
        }
        if let Err(why) = polled.and_then(|status| status.map_err(|error| error.to_string())) {
            self.fault.get_or_init(|| Error::device_lost(&why));
        }
        self.ensure_alive()
    }

    /// Waits for the device, and returns the spans since the last call.
    pub fn take_spans(&mut self) -> Result<Vec<Span>> {
        self.collect_timestamps()?;
        if self.suspect.is_some() {
            self.finish()?;
        }
        Ok(self.timer.take())
    }

    /// Runs `work`, which is no part of the run, and records all that it does as one phase on the host.
    pub fn aside<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let earlier = self.take_spans()?;
        let start = spans::now();
        let result = work(self);
        let compiles = self.take_spans()?.into_iter().filter(|span| span.work == Work::Host);
        let mut aside = Span::since(start, name, Work::Host);
        for compile in compiles {
            aside.duration = aside.duration.saturating_sub(compile.duration);
            self.timer.record(compile);
        }
        earlier.into_iter().chain([aside]).for_each(|span| self.timer.record(span));
        result
    }

    pub(super) fn collect_timestamps(&mut self) -> Result<()> {
        let Some((queries, resolved, count)) = self.timer.outstanding() else { return Ok(()) };
        self.encoder().resolve_query_set(&queries, 0..count, &resolved, 0);
        let mut ticks = vec![0u64; count as usize];
        self.fetch(&resolved, bytemuck::cast_slice_mut(&mut ticks))?;
        self.timer.resolve(&ticks);
        Ok(())
    }

    pub(super) fn ensure_alive(&self) -> Result<()> {
        match (self.fault.get(), &self.suspect) {
            (None, _) => Ok(()),
            (Some(fault), Some(suspect)) if fault.kind() == ErrorKind::DeviceLost => {
                let message = "the driver stopped the kernel, as it does one that never returns or takes too long";
                Err(suspect.blame(message))
            }
            (Some(fault), _) => Err(fault.clone()),
        }
    }
}

fn out_of_memory(label: &str, bytes: u64) -> Error {
    Error::out_of_device_memory(&format!("no room for {} of {label}", format_bytes(bytes)))
}
