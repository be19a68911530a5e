//! Keeps what drivers and decoders print by themselves off standard error.

use std::panic;

use crate::engine::contain;
use crate::engine::device::gpu;

/// A panic that is about to become an error is not printed as well.
pub fn hide_caught_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !contain::panic_is_caught() {
            print(info);
        }
    }));
}

/// Discards what drivers write as they load, such as Mesa's diagnostic about `XDG_RUNTIME_DIR`,
/// unless the user has asked the Vulkan loader to speak.
pub fn hide_driver_messages() {
    if std::env::var_os("VK_LOADER_DEBUG").is_none() {
        gpu::wrap_loading(without_stderr);
    }
}

#[cfg(unix)]
fn without_stderr(load: &mut dyn FnMut()) {
    // Our own messages wait for the lock, and so are not lost.
    let stderr = std::io::stderr().lock();
    let (Ok(original), Ok(null)) = (rustix::io::dup(&stderr), std::fs::File::create("/dev/null")) else {
        return load();
    };
    let _ = rustix::stdio::dup2_stderr(null);
    load();
    let _ = rustix::stdio::dup2_stderr(original);
}

#[cfg(not(unix))]
fn without_stderr(load: &mut dyn FnMut()) {
    load();
}
