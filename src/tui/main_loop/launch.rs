//! What the interactive view is started with.

use std::path::PathBuf;

use super::watch::KernelFile;
use crate::{
    engine::{Strategy, device::DeviceChoice},
    tui::{app::Options, term::GraphicsChoice, ui::Theme},
};

pub struct Launch {
    pub options: Options,

    pub computing: Computing,
    pub kernel: Option<KernelFile>,
    pub theme: Theme,
    pub graphics: GraphicsChoice,
    pub mouse: bool,
    /// Takes the request as JSON, in place of the command that is printed on quit.
    pub request_file: Option<PathBuf>,
}

pub struct Computing {
    pub device: DeviceChoice,
    pub strategy: Strategy,
    pub workgroup: Option<[u32; 2]>,
    pub tolerance: Option<f64>,
    pub until: Option<f64>,
}
