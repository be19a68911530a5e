//! Timed spans: the one stream from which every timing, profile and trace is made.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Time since the process first asked. Every span starts on this clock.
pub fn now() -> Duration {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed()
}

/// The name of the kernel that measures the largest change.
pub const CHANGE: &str = "change";
/// The name of the copies that take the padding off the rows for a user's kernel, and put it back.
pub const REPACK: &str = "repack";

/// What a span's time went on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "the screen has more kinds"))]
pub enum Work {
    /// A phase on the host: reading, opening the device, compiling a shader, writing.
    Host,
    /// A kernel that computes iterations.
    Kernel,
    /// A kernel that makes a preview.
    Downsample,
    /// Any other kernel: statistics, the largest change, copies on the device.
    Support,
    Upload,
    Download,
}

/// Which clock measured a span's duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// GPU timestamps.
    Device,
    Wall,
}

/// The size of a kernel's launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Workgroups along x and y.
    pub grid: [u32; 2],
    /// Invocations in a workgroup along x and y.
    pub block: [u32; 2],
}

/// One stretch of work. Back-to-back launches of one kernel share a span.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub name: &'static str,
    pub work: Work,
    pub start: Duration,
    pub duration: Duration,
    pub clock: Clock,
    /// Launches or transfers in this span.
    pub calls: u64,
    /// Iterations that it completed. Those of a leap are equivalent ones: see `leap`.
    pub iterations: u64,
    /// Whether it is part of a leap, whose rate must not be mixed with stepping figures.
    pub leap: bool,
    /// Bytes transferred, or the least that a kernel had to read and write.
    pub bytes: u64,
    /// Useful floating-point operations, not counting what overlapping tiles repeat.
    pub flops: u64,
    pub launch: Option<Launch>,
}

impl Span {
    /// One call that began at `start` and ends now.
    pub fn since(start: Duration, name: &'static str, work: Work) -> Self {
        Self {
            name,
            work,
            start,
            duration: now().saturating_sub(start),
            clock: Clock::Wall,
            calls: 1,
            iterations: 0,
            leap: false,
            bytes: 0,
            flops: 0,
            launch: None,
        }
    }

    /// One call whose times a device will fill in.
    pub fn pending(name: &'static str, work: Work) -> Self {
        Self::since(now(), name, work)
    }

    #[cfg(feature = "program")]
    pub fn end(&self) -> Duration {
        self.start + self.duration
    }
}

/// Runs `phase` and records it in `spans` as host work.
pub fn host_phase<T>(spans: &mut Vec<Span>, name: &'static str, phase: impl FnOnce() -> T) -> T {
    let start = now();
    let result = phase();
    spans.push(Span::since(start, name, Work::Host));
    result
}
