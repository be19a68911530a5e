//! The engine's one error type.

use super::diagnostic::Diagnostic;

/// The cause of an [`Error`], for a caller that wants to act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A size or an option is out of range, or does not suit the others.
    InvalidInput,
    /// The device that was named is not there.
    NoSuchDevice,
    /// The GPU cannot do this job, though the CPU can.
    Unsupported,
    /// The host has too little memory.
    OutOfMemory,
    /// The GPU has too little memory.
    OutOfDeviceMemory,
    /// The GPU could not be opened, or has stopped working.
    DeviceLost,
    /// The caller called the work off.
    Cancelled,
    /// Reading or writing failed, or another process of the same job did.
    Io,
}

/// Why a field could not be smoothed. It displays as one line that names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    diagnostic: Option<Box<Diagnostic>>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The cause, to match on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), diagnostic: None }
    }

    pub(crate) fn in_kernel(message: String, diagnostic: Diagnostic) -> Self {
        Self { diagnostic: Some(Box::new(diagnostic)), ..Self::invalid(message) }
    }

    /// Where a user's kernel is at fault, and neither the job nor the device.
    pub(crate) fn diagnostic(&self) -> Option<&Diagnostic> {
        self.diagnostic.as_deref()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the smoothing was cancelled")
    }

    pub(crate) fn unsupported(why: &str) -> Self {
        Self::new(ErrorKind::Unsupported, format!("the GPU cannot do this: {why}"))
    }

    pub(crate) fn device_lost(why: &str) -> Self {
        Self::new(ErrorKind::DeviceLost, format!("the GPU was lost ({why})"))
    }

    pub(crate) fn out_of_device_memory(why: &str) -> Self {
        Self::new(ErrorKind::OutOfDeviceMemory, format!("the GPU is out of memory ({why})"))
    }

    /// Whether the GPU is at fault and not the job, so that the CPU can take over.
    pub(crate) fn is_gpu_failure(&self) -> bool {
        matches!(self.kind, ErrorKind::Unsupported | ErrorKind::OutOfDeviceMemory | ErrorKind::DeviceLost)
    }
}

/// Returns an [`ErrorKind::InvalidInput`] with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::engine::Error::invalid(format!($($message)+)));
        }
    };
}
pub(super) use require;
