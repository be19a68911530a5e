//! The main loop, and the threads that read and write files for it.

mod export;
mod launch;
mod load;
mod outbox;
mod run;
mod shell;
mod watch;

pub use launch::Launch;
pub use run::run;
pub use watch::KernelFile;
