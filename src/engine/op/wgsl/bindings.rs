//! The bindings of group 0, by their numbers.

#[cfg(feature = "program")]
use naga::{AddressSpace, StorageAccess};

pub const PARAMS: u32 = 0;
pub const WEIGHTS: u32 = 1;
pub const SOURCE: u32 = 2;
pub const RESULT: u32 = 3;
pub const CHANGE: u32 = 4;
/// A kernel may have those below this number.
pub const COUNT: u32 = CHANGE + 1;
/// Only in the copy whose loops are guarded: one `u32`, which stays 0 while no loop is stuck.
pub const FLAG: u32 = COUNT;

pub const PARAMS_BYTES: u64 = 16;

pub fn name(binding: u32) -> &'static str {
    match binding {
        PARAMS => "params",
        WEIGHTS => "weights",
        SOURCE => "source",
        RESULT => "result",
        CHANGE => "change",
        _ => "flag",
    }
}

pub fn is_read_only(binding: u32) -> bool {
    matches!(binding, PARAMS | WEIGHTS | SOURCE)
}

#[cfg(feature = "program")]
pub fn space(binding: u32) -> AddressSpace {
    match binding {
        PARAMS => AddressSpace::Uniform,
        _ if is_read_only(binding) => AddressSpace::Storage { access: StorageAccess::LOAD },
        _ => AddressSpace::Storage { access: StorageAccess::LOAD | StorageAccess::STORE },
    }
}

#[cfg(feature = "program")]
pub fn declaration(binding: u32) -> String {
    let (space, ty) = match binding {
        PARAMS => ("uniform", "Params"),
        CHANGE => ("storage, read_write", "atomic<u32>"),
        _ if is_read_only(binding) => ("storage, read", "array<f32>"),
        _ => ("storage, read_write", "array<f32>"),
    };
    format!("var<{space}> {}: {ty}", name(binding))
}
