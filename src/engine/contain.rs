//! Keeps a panic from spreading: one in a dependency becomes an ordinary error, and a poisoned lock stays usable.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// For a program's panic hook to ask: this thread's panic will become an error, so it need not be printed.
#[cfg(feature = "program")]
pub fn panic_is_caught() -> bool {
    CONTAINED.get()
}

/// Runs `work` on this thread. A panic is not passed on: its first line is returned.
pub fn panics<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let outer = CONTAINED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CONTAINED.set(outer);
    result.map_err(|payload| {
        let cause = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        cause.and_then(|text| text.lines().next()).unwrap_or("no cause given").to_owned()
    })
}

/// Locks `mutex` even if it is poisoned. The panic that poisoned it is passed on when its thread is joined.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
