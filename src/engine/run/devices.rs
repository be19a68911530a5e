//! The devices that an engine keeps open between slices, and between runs.

use std::thread::JoinHandle;
use std::time::Duration;

use crate::engine::device::cpu::Cpu;
use crate::engine::device::{self, Fallback};
use crate::engine::schedule::plan::{Facts, GPU_START_SECONDS, GpuState, misses_gpu};
use crate::engine::{Device, DeviceChoice, Job, Result, Session, Settings};

type Opened = Result<Option<Box<dyn Device>>>;

#[derive(Default)]
enum GpuSlot {
    #[default]
    Closed,
    /// On a thread, so that the input can be read meanwhile.
    Opening(JoinHandle<Opened>),
    Open(Box<Session>),
    /// The choice came to the CPU.
    Absent,
}

#[derive(Default)]
pub struct Devices {
    cpu: Option<Session>,
    /// The choice for which `gpu` was opened.
    choice: DeviceChoice,
    gpu: GpuSlot,
    /// Whether `gpu` was opened for an earlier choice, and is only kept in case that comes again.
    is_passed_over: bool,
    /// What the CPU has spent on jobs that an open GPU would have taken.
    missed_time: Duration,
}

impl Devices {
    /// Closes the open GPU only if `choice` means another.
    pub fn choose(&mut self, choice: &DeviceChoice) {
        if *choice == self.choice || *choice == DeviceChoice::Cpu {
            return;
        }
        self.choice = choice.clone();
        let GpuSlot::Open(session) = &self.gpu else { return self.close_gpu() };
        let (open, named) = (session.device(), choice.resolve(Fallback::Cpu).ok());
        let takes_any = matches!(choice, DeviceChoice::Auto | DeviceChoice::Gpu) && open.kind.is_hardware_gpu();
        self.is_passed_over = named.as_ref().is_some_and(|named| named.adapter.is_none());
        if !(takes_any || self.is_passed_over || named.is_some_and(|named| named.adapter == open.adapter)) {
            self.close_gpu();
        }
    }

    pub fn gpu_state(&self) -> GpuState {
        match &self.gpu {
            GpuSlot::Closed | GpuSlot::Opening(_) => GpuState::Closed,
            GpuSlot::Open(_) if self.is_passed_over => GpuState::Unusable,
            GpuSlot::Open(session) => GpuState::Open { kind: session.device().kind, slowdown: session.slowdown() },
            GpuSlot::Absent => GpuState::Unusable,
        }
    }

    /// Takes note of a `job` that has taken so much `time`.
    pub fn count_missed_time(&mut self, job: &Job, facts: &Facts, time: Duration) {
        /// A shorter job gains little, and asking takes time too.
        const SHORTEST: Duration = Duration::from_millis(20);
        if time > SHORTEST
            && facts.relayed_bytes.is_some()
            && misses_gpu(job, &Facts { is_lent: true, ..facts.clone() })
        {
            self.missed_time += time;
        }
    }

    /// Opens the GPU once jobs that were each too short for that have together taken as long as it does.
    pub fn open_if_overdue(&mut self, job: &Job) {
        let is_overdue = self.missed_time.as_secs_f64() > GPU_START_SECONDS && job.device == DeviceChoice::Auto;
        if is_overdue && self.gpu_state() == GpuState::Closed {
            self.missed_time = Duration::ZERO;
            // The job is the CPU's if this fails.
            let _ = self.finish_opening(0, &job.settings);
        }
    }

    /// `turn` counts the processes on this machine that come before this one.
    pub fn start_opening(&mut self, turn: usize) {
        if let GpuSlot::Closed = self.gpu {
            let choice = self.choice.clone();
            // Without a thread to spare, `finish_opening` does the work.
            if let Ok(thread) = std::thread::Builder::new().spawn(move || open(&choice, turn)) {
                self.gpu = GpuSlot::Opening(thread);
            }
        }
    }

    pub fn finish_opening(&mut self, turn: usize, settings: &Settings) -> Result<()> {
        let opened = match std::mem::take(&mut self.gpu) {
            GpuSlot::Opening(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            _ => open(&self.choice, turn),
        };
        self.gpu =
            opened?.map_or(GpuSlot::Absent, |device| GpuSlot::Open(Box::new(Session::new(device, settings.clone()))));
        Ok(())
    }

    pub fn close_gpu(&mut self) {
        self.is_passed_over = false;
        // A driver that is still loading when the process ends can crash it.
        if let GpuSlot::Opening(thread) = std::mem::take(&mut self.gpu) {
            let _ = thread.join();
        }
    }

    /// The GPU's session if it is wanted and open, else the CPU's. The other one frees its fields.
    pub fn session(&mut self, on_gpu: bool, settings: &Settings) -> &mut Session {
        let cpu = self.cpu.get_or_insert_with(|| Session::new(Box::new(Cpu::new()), settings.clone()));
        let GpuSlot::Open(gpu) = &mut self.gpu else { return cpu };
        let (wanted, other) = if on_gpu { (&mut **gpu, cpu) } else { (cpu, &mut **gpu) };
        other.clear();
        wanted
    }

    #[cfg(feature = "python")]
    pub fn free_large_fields(&mut self) {
        /// Allocating takes about as long as a filter, so fields up to these sizes are kept.
        const KEPT_ON_CPU: u64 = 256 << 20;
        const KEPT_ON_GPU: u64 = 1 << 30;
        self.cpu.take_if(|cpu| cpu.shape().bytes() > KEPT_ON_CPU);
        if let GpuSlot::Open(gpu) = &mut self.gpu
            && gpu.shape().bytes() > KEPT_ON_GPU
        {
            gpu.clear();
        }
    }

    pub fn free_fields(&mut self) {
        self.cpu = None;
        if let GpuSlot::Open(gpu) = &mut self.gpu {
            gpu.clear();
        }
    }
}

impl Drop for Devices {
    fn drop(&mut self) {
        self.close_gpu();
    }
}

fn open(choice: &DeviceChoice, turn: usize) -> Opened {
    let info = choice.resolve_in_turn(Fallback::Cpu, turn)?;
    info.adapter.map(|_| device::open(&info)).transpose()
}
