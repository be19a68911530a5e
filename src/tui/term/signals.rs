//! Signals and a vanished terminal, brought in as events.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

use super::{Event, spawn, tty};
use crate::tui::app::UserInput;

/// Set while the stop signal that this process sent to its own job is on its way back.
static OWN_STOP: AtomicBool = AtomicBool::new(false);

pub fn watch(send: impl Fn(Event) + Clone + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH])?;
    let on_signal = send.clone();
    spawn("signals", send.clone(), move || {
        for signal in signals.forever() {
            match signal {
                SIGTSTP if OWN_STOP.swap(false, Ordering::SeqCst) => {}
                SIGTSTP => on_signal(Event::Suspend),
                SIGWINCH => on_signal(Event::Input(UserInput::Resize(tty::size()))),
                _ => on_signal(Event::Signal(signal)),
            }
        }
    });
    // Not every hang-up comes with SIGHUP, or ends the reading of keys.
    spawn("hangup", send.clone(), move || {
        if tty::wait_for_hangup() {
            send(Event::Closed);
        }
    });
    Ok(())
}

/// Stops this process. Ctrl-Z stops the `whole_job`, or a shell would go on waiting for a wrapper script.
pub fn stop(whole_job: bool) {
    if whole_job {
        OWN_STOP.store(true, Ordering::SeqCst);
        let _ = kill_current_process_group(Signal::TSTP);
    }
    let _ = signal_hook::low_level::raise(SIGSTOP);
}
