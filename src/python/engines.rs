//! The engine that Python's threads share, and what a forked child has in its place.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::errors::exception;
use crate::engine::contain::locked;
use crate::engine::device::cpu::{Cpu, tasks};
use crate::engine::device::{self, DeviceChoice, DeviceInfo};
use crate::engine::field::Summary;
use crate::engine::run::Observer;
use crate::engine::stream::{Sink, Source};
use crate::engine::team::Alone;
use crate::engine::{Engine, Job};

/// Looking for a signal takes the interpreter's lock, which another thread may hold for 5 ms.
const SIGNAL_PERIOD: Duration = Duration::from_millis(50);
/// How often a thread that waits for the GPU asks for it.
const TURN_PERIOD: Duration = Duration::from_millis(1);

static SHARED: Mutex<Option<Engine>> = Mutex::new(None);
static HAS_GPU: AtomicBool = AtomicBool::new(false);
/// The process that started the threads and loaded the drivers. Neither survives a fork.
static OWNER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static THREADS_AFTER_FORK: RefCell<Option<ThreadPool>> = const { RefCell::new(None) };
}

/// Runs `work` without the interpreter's lock, and tells it whether this process is a forked child.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce(bool) -> PyResult<T> + Send) -> PyResult<T> {
    let own = std::process::id();
    let is_forked = OWNER.compare_exchange(0, own, Relaxed, Relaxed).is_err_and(|owner| owner != own);
    // A thread that is one of a pool's gives its work to that pool, and not to the dead one.
    if is_forked && rayon::current_thread_index().is_none() {
        let threads = ThreadPoolBuilder::new().use_current_thread().build();
        THREADS_AFTER_FORK.set(Some(threads.map_err(|error| PyRuntimeError::new_err(error.to_string()))?));
    }
    py.detach(|| work(is_forked))
}

pub fn devices(py: Python<'_>) -> PyResult<Vec<DeviceInfo>> {
    detached(py, |is_forked| Ok(if is_forked { vec![Cpu::describe()] } else { device::devices() }))
}

/// Returns the input's statistics, and the notices.
pub fn run(
    job: &Job,
    source: &mut dyn Source,
    sink: &mut dyn Sink,
    is_forked: bool,
) -> PyResult<(Summary, Vec<String>)> {
    let caller = Arc::new(Caller::new());
    let mut run_on = |engine: &mut Engine, job: &Job| {
        let asked = caller.clone();
        tasks::interruptible(move || asked.is_interrupted(), || engine.run(job, source, sink, &*caller, &Alone))
    };
    let outcome = match if is_forked { None } else { take_turn(&job.device, &caller)? } {
        Some(mut shared) => {
            let engine = shared.get_or_insert_default();
            let outcome = run_on(engine, job);
            HAS_GPU.store(engine.has_gpu(), Relaxed);
            engine.free_large_fields();
            outcome
        }
        None if matches!(job.device, DeviceChoice::Auto | DeviceChoice::Cpu) => {
            run_on(&mut Engine::default(), &Job { device: DeviceChoice::Cpu, ..job.clone() })
        }
        None => {
            return Err(PyRuntimeError::new_err(
                "this process was forked from one that had used smooth_tui, so only the CPU works in it; \
                 start processes by 'spawn' or 'forkserver' to give them GPUs",
            ));
        }
    };
    let Seen { notices, interruption, .. } = &mut *caller.seen();
    let (notices, interruption) = (std::mem::take(notices), interruption.take());
    if let Some(interruption) = interruption {
        return Err(interruption);
    }
    let report = outcome.map_err(exception)?;
    Ok((report.input, notices.into_iter().chain(report.unreached()).collect()))
}

/// Runs `work` with the shared engine, once that is free. `device` names a GPU. Also returns the notices.
#[cfg(target_os = "linux")]
pub fn with_engine<T>(
    device: &DeviceChoice,
    work: impl FnOnce(&mut Engine, &dyn Observer) -> T,
) -> PyResult<(T, Vec<String>)> {
    let caller = Caller::new();
    let mut shared = take_turn(device, &caller)?.expect("a call for a GPU waits for its turn");
    let engine = shared.get_or_insert_default();
    let outcome = work(engine, &caller);
    HAS_GPU.store(engine.has_gpu(), Relaxed);
    engine.free_large_fields();
    let Seen { notices, interruption, .. } = &mut *caller.seen();
    interruption.take().map_or(Ok((outcome, std::mem::take(notices))), Err)
}

/// The shared engine; `None` where it is busy, and the CPU does as well.
fn take_turn(device: &DeviceChoice, caller: &Caller) -> PyResult<Option<MutexGuard<'static, Option<Engine>>>> {
    loop {
        match SHARED.try_lock() {
            Ok(shared) => return Ok(Some(shared)),
            Err(TryLockError::Poisoned(poisoned)) => {
                *poisoned.into_inner() = None;
                SHARED.clear_poison();
            }
            Err(TryLockError::WouldBlock) => match device {
                DeviceChoice::Cpu => return Ok(None),
                DeviceChoice::Auto if !HAS_GPU.load(Relaxed) => return Ok(None),
                _ => {
                    caller.check_signals()?;
                    thread::sleep(TURN_PERIOD);
                }
            },
        }
    }
}

/// A driver may crash a process that ends with a device open.
#[pyfunction]
pub fn close() {
    if OWNER.load(Relaxed) == std::process::id()
        && let Ok(mut shared) = SHARED.try_lock()
    {
        *shared = None;
    }
}

/// The Python thread that waits for a run.
struct Caller {
    thread: ThreadId,
    seen: Mutex<Seen>,
}

struct Seen {
    notices: Vec<String>,
    last_look: Instant,
    /// What a signal's handler raised.
    interruption: Option<PyErr>,
}

impl Caller {
    fn new() -> Self {
        let seen = Seen { notices: Vec::new(), last_look: Instant::now(), interruption: None };
        Self { thread: thread::current().id(), seen: Mutex::new(seen) }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        locked(&self.seen)
    }

    fn check_signals(&self) -> PyResult<()> {
        if self.seen().last_look.elapsed() < SIGNAL_PERIOD || thread::current().id() != self.thread {
            return Ok(());
        }
        let outcome = Python::try_attach(|py| py.check_signals());
        self.seen().last_look = Instant::now();
        outcome.unwrap_or(Ok(()))
    }

    /// Whether a signal's handler has raised an exception, now or before.
    fn is_interrupted(&self) -> bool {
        if let Err(error) = self.check_signals() {
            self.seen().interruption = Some(error);
        }
        self.seen().interruption.is_some()
    }
}

impl Observer for Caller {
    fn progress(&self, _slice: usize, _iterations: f64) -> ControlFlow<()> {
        if self.is_interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn notice(&self, text: String) {
        self.seen().notices.push(text);
    }
}
