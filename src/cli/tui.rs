//! The options of the interactive view.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use super::input::InputArgs;
use super::options::SmoothingArgs;
use crate::engine::field::{Pattern, Shape};
use crate::engine::request::Product;
use crate::format::Origin;
use crate::report::color::GivenLook;
use crate::tui::app::Options;
use crate::tui::live::Config;
use crate::tui::term::GraphicsChoice;
use crate::tui::ui::{ColorChoice, Theme};
use crate::tui::{self, KernelFile, Launch};

/// Twice as wide as high, as most terminals are, and small enough for any device to step at 32 frames a second.
const SHOWCASE_SIZE: Shape = Shape::new(320, 640);
/// Workgroups of 16 cells hang over both its edges, so that a kernel must check its bounds.
const LAB_SIZE: Shape = Shape::new(360, 600);

#[derive(clap::Args)]
#[command(mut_arg("iterations", |flag| flag.help("The iteration to start at [default: 0]")))]
pub struct TuiArgs {
    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    smoothing: SmoothingArgs,

    #[command(flatten, next_help_heading = "Screen")]
    colors: GivenLook,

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

    /// Where Python's `explore` finds the options that were chosen, as JSON
    #[arg(long, hide = true)]
    request_to: Option<PathBuf>,
}

pub fn main(args: TuiArgs) -> Result<Outcome> {
    let asked = args.smoothing;
    let is_field_given = args.input != InputArgs::default();

    let given = &asked.given.request;
    let (mut request, first_iteration) = (given.of_one_iteration(), given.iterations.unwrap_or(0));
    let is_untuned = request.entries().is_empty() && given.until.is_none();
    let is_bare = is_untuned && !is_field_given;
    // The other results are views.
    request.result = given.result.filter(|result| !matches!(result, Product::Smooth | Product::Removed));
    let kernel = asked.kernel.as_deref().map(KernelFile::open).transpose()?;
    if let Some(file) = &kernel {
        given.ensure_strategy_suits_a_kernel()?;
        // The file is read anew at each save, so a blank kernel stands for it.
        request.kernel = Some(Default::default());
        // A kernel that does not compile is shown with its error.
        file.kernel().iter().try_for_each(|kernel| kernel.ensure_divides(first_iteration))?;
    }
    let pattern_size = if kernel.is_some() { LAB_SIZE } else { SHOWCASE_SIZE };
    let is_untuned = is_untuned && kernel.is_none();
    let origin = if is_bare { Origin::Pattern(Pattern::Terrain, pattern_size) } else { args.input.origin() };
    let options = Options {
        origin,
        request,
        showcases_patterns: is_untuned,
        // Iterations, strategies and workgroups are asked for with the usual stencil in mind.
        picks_widths: is_untuned && given.iterations.is_none() && given.strategy.is_none() && asked.workgroup.is_none(),
        is_origin_named: !is_bare,
        shows_removed: given.result == Some(Product::Removed),
        choice: args.input.choice.choice().under(given),
        colors: args.colors,
        first_iteration,
        check: asked.check,
        has_workgroup: asked.workgroup.is_some(),
        names_graphics: args.graphics != GraphicsChoice::Auto,
        pattern_size,
        kernel: asked.kernel.clone(),
        home: std::env::home_dir(),
    };
    let engine = Config {
        device: given.device.clone().unwrap_or_default(),
        strategy: given.strategy.unwrap_or_default(),
        workgroup: asked.workgroup,
        tolerance: asked.tolerance,
        until: given.until,
        checks_once: options.opens_the_showcase(),
    };
    tui::run(Launch {
        options,
        engine,
        kernel,
        theme: Theme::choose(args.color, args.ascii, |name| std::env::var(name).ok()),
        graphics: args.graphics,
        mouse: !args.no_mouse,
        request_file: args.request_to,
    })?;
    Ok(Outcome::Done)
}
