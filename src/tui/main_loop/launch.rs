//! What the interactive view is started with.

use std::sync::Arc;

use anyhow::Result;

use super::watch::KernelFile;
use crate::{
    engine::{Strategy, device::DeviceChoice, field::geo::Geo, operator::Recipe},
    format::Origin,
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
}

/// Gives the smoothing that the options mean for an input with these coordinates.
pub type Smoothing = Arc<dyn Fn(&Origin, &Geo) -> Result<Tuned> + Send + Sync>;

/// A smoothing, in the cells of one input.
pub struct Tuned {
    pub recipe: Recipe,
    pub width: Option<GivenWidth>,
    /// What its conversion to cells assumed.
    pub notices: Vec<String>,
}

pub struct Computing {
    pub device: DeviceChoice,
    pub strategy: Strategy,
    pub workgroup: Option<[u32; 2]>,
    pub tolerance: Option<f64>,
    pub until: Option<f64>,
}
