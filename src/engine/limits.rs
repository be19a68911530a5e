//! The largest inputs that are accepted, and the memory that there is for them.

use super::{Error, ErrorKind, Result};

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Cells along one axis. Shaders index a row or a column, with its halo, as an `i32`.
pub const MAX_SIDE: usize = 1 << 28;
/// Cells in one field: 1 TiB of `f32`.
pub const MAX_CELLS: u64 = 1 << 38;
/// Radius of one iteration, in cells.
pub const MAX_RADIUS: usize = 100_000;
/// Iterations in one run. A leap's weights lose about `n × 1e-16` of their value.
pub const MAX_ITERATIONS: u64 = 1_000_000_000;
/// Asking the system for its free memory takes longer than an allocation below this does.
const UNCHECKED_BYTES: u64 = 16 << 20;

/// Under `ulimit -v`, room that is kept for what no plan counts: small buffers, and the threads of readers and writers.
const UNPLANNED_BYTES: u64 = 96 << 20;

/// Bytes that this process can still allocate, under a container's limit and `ulimit -v` too.
pub fn available_memory() -> u64 {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok();
    // A platform that reports nothing sets no limit.
    let machine = system.as_ref().map(System::available_memory).filter(|&bytes| bytes > 0);
    let container =
        system.and_then(|system| system.cgroup_limits()).map(|group| group.total_memory.saturating_sub(group.rss));
    let address_space = address_space_left().map(|left| left - UNPLANNED_BYTES.min(left / 3));
    [machine, container, address_space].into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// Under `ulimit -v`, starts as many threads as that leaves room for, so that plans see what they have taken.
/// Returns whether there is such a limit.
#[cfg(feature = "program")]
pub fn fit_threads_to_address_space() -> bool {
    /// glibc sets 64 MiB aside for each thread that allocates, which is to be half of all at most.
    const BYTES_FOR_A_THREAD: u64 = 128 << 20;
    let Some(left) = address_space_left() else { return false };
    let most = (left / BYTES_FOR_A_THREAD).max(1) as usize;
    let is_tight = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > most);
    if rayon::ThreadPoolBuilder::new().num_threads(if is_tight { most } else { 0 }).build_global().is_ok() {
        rayon::broadcast(|_| drop(std::hint::black_box(Box::new(0u8))));
    }
    true
}

#[cfg(target_os = "linux")]
fn address_space_left() -> Option<u64> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::As).current?;
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?;
    let used_kib: u64 = size.split_whitespace().next()?.parse().ok()?;
    Some(limit.saturating_sub(used_kib << 10))
}

#[cfg(not(target_os = "linux"))]
fn address_space_left() -> Option<u64> {
    None
}

/// Refuses an allocation that would not fit, before it is made. `what` starts the message.
pub fn ensure_memory(bytes: u64, what: &str) -> Result<()> {
    if bytes < UNCHECKED_BYTES {
        return Ok(());
    }
    let available = available_memory();
    if bytes <= available {
        return Ok(());
    }
    let [bytes, available] = [bytes, available].map(format_bytes);
    Err(Error::new(ErrorKind::OutOfMemory, format!("{what} needs {bytes} of memory, and {available} is available")))
}

/// A byte count in binary units, such as `1.5 GiB`.
pub fn format_bytes(bytes: u64) -> String {
    const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        power => {
            let value = bytes as f64 / (1u64 << (10 * power)) as f64;
            format!("{value:.1} {}", UNITS[power as usize - 1])
        }
    }
}
