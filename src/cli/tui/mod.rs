//! The options of the interactive view.

mod given;
mod smoothing;

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::{
    Outcome,
    colors::ColorArgs,
    input::InputArgs,
    options::{self, SmoothingArgs},
};
use crate::{
    engine::field::{Pattern, Shape},
    format::Origin,
    tui::{
        self, Computing, KernelFile, Launch,
        app::Options,
        live::Pace,
        term::GraphicsChoice,
        ui::{ColorChoice, Theme},
    },
};

/// Twice as wide as high, as most terminals are, and small enough for any device to step at 32 frames a second.
const SHOWCASE_SIZE: Shape = Shape::new(320, 640);
/// Workgroups of 16 cells hang over both its edges, so that a kernel must check its bounds.
const LAB_SIZE: Shape = Shape::new(360, 600);

#[derive(clap::Args)]
pub struct TuiArgs {
    // This must come first, since clap removes each option from the matches as it reads it.
    #[command(flatten)]
    given: given::Given,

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
    graphics: GraphicsChoice,

    /// Leave the mouse to the terminal, for selecting text
    #[arg(long, help_heading = "Screen")]
    no_mouse: bool,

    /// Where Python's `explore` finds the command that is otherwise printed on quit
    #[arg(long, hide = true)]
    command_to: Option<PathBuf>,
}

pub fn main(mut args: TuiArgs) -> Result<Outcome> {
    let asked = args.smoothing;
    asked.imply_slices(&mut args.input.choice.slice);
    let is_untuned = !args.given.smoothing;
    let is_bare = is_untuned && !args.given.field;
    let kernel = asked.kernel.as_deref().map(KernelFile::open).transpose()?;
    if let Some(file) = &kernel {
        options::ensure_suits_a_kernel(asked.strategy)?;
        // A kernel that does not compile is shown with its error.
        file.kernel().iter().try_for_each(|kernel| kernel.ensure_divides(args.iterations))?;
    }
    let pattern_size = if kernel.is_some() { LAB_SIZE } else { SHOWCASE_SIZE };
    let is_untuned = is_untuned && kernel.is_none();
    let origin = if is_bare { Origin::Pattern(Pattern::Terrain, pattern_size) } else { args.input.origin() };
    // A pattern from the list is shown off as the terrain is, unless the options say how to smooth.
    let named = (!is_bare).then(|| origin.clone());
    let is_showcase = move |origin: &Origin| is_untuned && origin.is_pattern() && named.as_ref() != Some(origin);
    let options = Options {
        origin,
        choice: args.input.choice(),
        colors: args.colors.given(),
        first_iteration: args.iterations,
        // At the usual pace the terrain would lose its detail in a blink.
        pace: if is_bare && is_untuned { Pace::default().slower() } else { Pace::default() },
        check: asked.check,
        has_workgroup: asked.workgroup.is_some(),
        names_graphics: args.graphics != GraphicsChoice::Auto,
        pattern_size,
        kernel: asked.kernel.clone(),
        home: std::env::home_dir(),
        parse_iteration: options::iterations,
        parse_sigma: smoothing::typed_sigma,
    };
    let computing = Computing {
        device: asked.device.clone(),
        strategy: asked.strategy,
        workgroup: asked.workgroup,
        tolerance: asked.tolerance,
        until: asked.until,
    };
    let (named, choice) = (options.origin.clone(), options.choice.clone());
    tui::run(Launch {
        options,
        smoothing: Arc::new(move |slice| match slice.dataset().origin() {
            origin if is_showcase(origin) => Ok(smoothing::showcase()),
            origin if *origin == named => smoothing::tune(&asked, &choice, slice),
            _ => smoothing::tune(&asked, &Default::default(), slice),
        }),
        computing,
        kernel,
        theme: Theme::choose(args.color, args.ascii, |name| std::env::var(name).ok()),
        graphics: args.graphics,
        mouse: !args.no_mouse,
        command_file: args.command_to,
    })?;
    Ok(Outcome::Done)
}
