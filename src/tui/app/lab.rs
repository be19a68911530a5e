//! What is known of a user's kernel.

use std::sync::Arc;

use crate::engine::device::DeviceInfo;
use crate::engine::op::wgsl::UserKernel;
use crate::tui::live::Version;

/// How closely the fault view looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FaultZoom {
    Whole,
    #[default]
    Workgroups,
    Cells,
    Values,
}

#[derive(Default)]
pub struct Lab {
    /// The last version that the engine accepted.
    pub version: Option<Version>,
    /// Why the file as it stands is not running.
    pub trouble: Option<anyhow::Error>,
    /// A version that was saved before there was a field for it.
    pub(super) waiting: Option<Arc<UserKernel>>,
    /// Versions sent to the engine and not yet answered for.
    pub compiling: usize,
    /// Whether the file has been saved since the launch.
    pub(super) is_edited: bool,
    /// The copy kernel's seconds on this field.
    pub copy_times: Vec<(DeviceInfo, f64)>,
    /// The row and the column that the fault view is on, once that is not the worst cell.
    pub(super) cursor: Option<(usize, usize)>,
    pub zoom: FaultZoom,
}
