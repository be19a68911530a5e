//! The options of the interactive view.

mod smoothing;

use std::sync::Arc;

use anyhow::Result;

use super::{
    Outcome,
    input::InputArgs,
    options::{self, SmoothingArgs},
};
use crate::{
    report::color::ColorArgs,
    tui::{
        self, Computing, Launch,
        app::Options,
        ui::{ColorChoice, Graphics, Theme},
    },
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
    let origin = args.input.origin();
    let given = args.smoothing;
    let options = Options {
        name: origin.name(),
        request: args.input.request(),
        colors: args.colors,
        first_iteration: args.iterations,
        check: given.check,
        real_pixels: args.graphics != Graphics::Blocks,
        parse_iteration: options::iterations,
        parse_sigma: smoothing::typed_sigma,
    };
    let computing = Computing {
        device: given.device.clone(),
        strategy: given.strategy,
        workgroup: given.workgroup,
        tolerance: given.tolerance,
        until: given.until,
    };
    tui::run(Launch {
        origin,
        options,
        smoothing: Arc::new(move |origin, geo| smoothing::tune(&given, origin, geo)),
        computing,
        theme: Theme::choose(args.color, args.ascii, args.graphics, |name| std::env::var(name).ok()),
        mouse: !args.no_mouse,
    })?;
    Ok(Outcome::Done)
}
