//! Panics while the screen is held.
//!
//! Decoders and drivers panic in places where the engine recovers, so a panic alone ends nothing. Its
//! message is kept, and shown on the restored terminal only if the panic takes a thread down.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};
use std::thread::{self, JoinHandle};

use super::{Event, tty};
use crate::engine::contain::locked;

static HOLDING: AtomicBool = AtomicBool::new(false);
static LAST_MESSAGE: Mutex<String> = Mutex::new(String::new());

pub fn hold_messages() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !HOLDING.load(Ordering::SeqCst) {
                return print(info);
            }
            let trace = Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
            let message = trace.map_or_else(|| info.to_string(), |trace| format!("{info}\n{trace}"));
            *locked(&LAST_MESSAGE) = message;
        }));
    });
    HOLDING.store(true, Ordering::SeqCst);
}

/// Lets panics print again, and prints the one that is unwinding this thread.
pub fn release_messages() {
    HOLDING.store(false, Ordering::SeqCst);
    if thread::panicking() {
        // There is nowhere to report a failure of stderr.
        let _ = tty::write_stderr(format!("{}\n", last_message()).as_bytes());
    }
}

fn last_message() -> String {
    locked(&LAST_MESSAGE).clone()
}

/// Starts a thread whose death is sent as an event, so that the screen never outlives it.
pub fn spawn(
    name: &str,
    send: impl Fn(Event) + Send + 'static,
    work: impl FnOnce() + Send + 'static,
) -> JoinHandle<()> {
    let watched = move || {
        if panic::catch_unwind(AssertUnwindSafe(work)).is_err() {
            send(Event::Crashed(last_message()));
        }
    };
    thread::Builder::new().name(name.to_owned()).spawn(watched).expect("the system allows another thread")
}
