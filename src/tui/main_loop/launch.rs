//! What the interactive view is started with.

use std::path::PathBuf;

use super::watch::KernelFile;
use crate::tui::app::Options;
use crate::tui::live::Config;
use crate::tui::term::GraphicsChoice;
use crate::tui::ui::Theme;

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
