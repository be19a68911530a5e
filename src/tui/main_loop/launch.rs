//! What the interactive view is started with.

use std::path::PathBuf;

use super::watch::KernelFile;
use crate::tui::{app::Options, live::Config, term::GraphicsChoice, ui::Theme};

pub struct Launch {
    pub options: Options,

    pub engine: Config,
    pub kernel: Option<KernelFile>,
    pub theme: Theme,
    pub graphics: GraphicsChoice,
    pub mouse: bool,
    /// Takes the request as JSON, in place of the command that is printed on quit.
    pub request_file: Option<PathBuf>,
}
