//! What the interactive view is started with.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::watch::KernelFile;
use crate::{
    engine::{Strategy, device::DeviceChoice, op::Recipe},
    format::Selection,
    tui::{
        app::{GivenWidth, Options},
        term::GraphicsChoice,
        ui::Theme,
    },
};

pub struct Launch {
    pub options: Options,
    pub smoothing: Smoothing,
    pub computing: Computing,
    pub kernel: Option<KernelFile>,
    pub theme: Theme,
    pub graphics: GraphicsChoice,
    pub mouse: bool,
    /// Takes the command that is otherwise printed on quit.
    pub command_file: Option<PathBuf>,
}

/// Gives the smoothing that the options mean for one slice.
pub type Smoothing = Arc<dyn Fn(&Selection) -> Result<Tuned> + Send + Sync>;

/// A smoothing, in the cells of one input.
pub struct Tuned {
    pub recipe: Recipe,
    pub width: Option<GivenWidth>,
    /// What its conversion to cells assumed.
    pub notices: Vec<String>,
    /// Where the recipe has a volume: its slices, and the place among them of the one on show.
    pub stack: Option<(Selection, usize)>,
}

pub struct Computing {
    pub device: DeviceChoice,
    pub strategy: Strategy,
    pub workgroup: Option<[u32; 2]>,
    pub tolerance: Option<f64>,
    pub until: Option<f64>,
}
