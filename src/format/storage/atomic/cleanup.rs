//! Named temporary files, removed on drop and when a signal ends the process.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once};
use std::time::Duration;
use std::{fs, io, thread};

use signal_hook::consts::{SIGABRT, SIGINT, SIGTERM};
use tempfile::TempPath;

use crate::engine::contain::locked;
use crate::engine::limits;

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static CALLER_HANDLES_SIGNALS: AtomicBool = AtomicBool::new(false);

/// For a caller that ends the process itself on a signal, after [`remove_unfinished_files`].
pub fn leave_signals_to_caller() {
    CALLER_HANDLES_SIGNALS.store(true, Ordering::Relaxed);
}

pub fn remove_unfinished_files() {
    remove(&unfinished());
}

fn remove(paths: &[PathBuf]) {
    paths.iter().for_each(|path| drop(fs::remove_file(path)));
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    locked(&UNFINISHED)
}

pub struct Temporary {
    path: PathBuf,
    /// Removes the file when dropped; `None` once it has its final name.
    owner: Option<TempPath>,
}

impl Temporary {
    /// Has `create` make a file under a fresh name in `folder`.
    pub fn make<T>(folder: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        watch_signals();
        let mut unfinished = unfinished();
        let (made, owner) = tempfile::Builder::new().prefix(".smooth-tui-").make_in(folder, create)?.into_parts();
        unfinished.push(owner.to_path_buf());
        Ok((made, Self { path: owner.to_path_buf(), owner: Some(owner) }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn rename(mut self, to: &Path) -> io::Result<()> {
        Ok(self.owner.take().ok_or(io::ErrorKind::NotFound)?.persist(to)?)
    }

    /// Fails if `to` exists, and can then be tried again.
    pub fn rename_new(&mut self, to: &Path) -> io::Result<()> {
        self.owner.take().ok_or(io::ErrorKind::NotFound)?.persist_noclobber(to).map_err(|failure| {
            self.owner = Some(failure.path);
            failure.error
        })
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        self.owner = None;
        unfinished().retain(|path| *path != self.path);
    }
}

/// A polled flag is the one way to hear of a signal that works on every platform.
fn watch_signals() {
    static WATCHER: Once = Once::new();
    if CALLER_HANDLES_SIGNALS.load(Ordering::Relaxed) {
        return;
    }
    WATCHER.call_once(|| {
        let caught = Arc::new(AtomicUsize::new(0));
        let flag = caught.clone();
        let watch = move || {
            loop {
                thread::sleep(Duration::from_millis(25));
                if let signal @ 1.. = caught.swap(0, Ordering::Relaxed) {
                    let unfinished = unfinished();
                    remove(&unfinished);
                    let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
                }
            }
        };
        // Without the thread or a handler the file is still written; only the clean-up is lost.
        if thread::Builder::new().spawn(watch).is_err() {
            return;
        }
        let signals = [SIGINT, SIGTERM].into_iter();
        #[cfg(unix)]
        let signals = signals.chain((!ignores_hang_up()).then_some(signal_hook::consts::SIGHUP));
        for signal in signals {
            let _ = signal_hook::flag::register_usize(signal, flag.clone(), signal as usize);
        }
    });
}

/// Under nohup a hang-up must stay ignored. Where the system does not tell, the sign is that stderr is no terminal.
#[cfg(unix)]
fn ignores_hang_up() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let has_hang_up = |signals: u128| signals & (1 << (signal_hook::consts::SIGHUP - 1)) != 0;
    ignored.map_or_else(|| !io::IsTerminal::is_terminal(&io::stderr()), has_hang_up)
}

/// Makes the most of a limit on the address space. Large allocations are refused before they are made; a small one that
/// fails says so and would abort the process, which then ends with `status` instead.
pub fn survive_memory_limit(status: u8) {
    if limits::fit_threads_to_address_space() {
        let _ = signal_hook::flag::register_conditional_shutdown(SIGABRT, status.into(), Arc::new(true.into()));
    }
}

/// Makes a write past `ulimit -f` an error to report, where it would end the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| drop(signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())));
    }
}
