//! The interactive view: its options, and the wiring between screen, engine and files.

mod export;
mod load;
mod session;
mod shell;

use anyhow::Result;

use super::{
    Outcome,
    input::InputArgs,
    options::{self, SmoothingArgs},
};
use crate::{
    report::color::ColorArgs,
    tui::ui::{ColorChoice, Graphics},
};

#[derive(clap::Args)]
pub struct TuiArgs {
    #[command(flatten)]
    input: InputArgs,

    /// The iteration to start at
    #[arg(short = 'n', long, value_name = "N", default_value = "0", value_parser = options::iterations, allow_negative_numbers = true)]
    iterations: u64,

    #[command(flatten)]
    smoothing: SmoothingArgs,

    #[command(flatten, next_help_heading = "Screen")]
    colors: ColorArgs,

    /// The colours that the terminal can show
    #[arg(long, value_enum, value_name = "DEPTH", default_value_t, help_heading = "Screen")]
    color: ColorChoice,

    /// Use only ASCII characters, with the heatmap as a ramp of them
    #[arg(long, help_heading = "Screen", conflicts_with = "graphics")]
    ascii: bool,

    /// How the heatmap is drawn
    #[arg(long, value_enum, value_name = "KIND", default_value_t, help_heading = "Screen")]
    graphics: Graphics,

    /// Leave the mouse to the terminal, for selecting text
    #[arg(long, help_heading = "Screen")]
    no_mouse: bool,
}

pub fn main(args: TuiArgs) -> Result<Outcome> {
    session::run(args)
}
