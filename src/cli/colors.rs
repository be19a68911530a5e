//! The options that colour a heatmap, shared by the TUI and `run`.

use crate::report::color::{Colormap, GivenLook, GivenRange, Look, Shade, Stretch};

/// The options that colour a heatmap.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct ColorArgs {
    /// Colours of the heatmap and its exports [default: viridis]
    #[arg(long, value_enum, value_name = "NAME")]
    pub colormap: Option<Colormap>,
    /// The two ends of the colour bar, as values or as percentiles such as 2%,98% [default: the extremes of iteration 0]
    #[arg(long, value_name = "LO,HI", allow_hyphen_values = true)]
    pub range: Option<GivenRange>,
    /// How values are spread along the colour bar [default: linear]
    #[arg(long, value_enum)]
    pub stretch: Option<Stretch>,
    /// Shade the heatmap as a landscape [default: none]
    #[arg(long, value_enum)]
    pub shade: Option<Shade>,
    /// Multiply heights by this for shading [default: 1, or up to 10 for gentle land]
    #[arg(long, value_name = "FACTOR", value_parser = factor, allow_negative_numbers = true)]
    pub exaggerate: Option<f64>,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor: &f64| factor.is_normal() && *factor > 0.0).ok_or("expected a number above 0")
}

impl ColorArgs {
    pub fn given(&self) -> GivenLook {
        let Self { colormap, range, stretch, shade, exaggerate } = *self;
        GivenLook { colormap, range, stretch, shade, exaggerate }
    }

    pub fn look(&self) -> Look {
        self.given().look()
    }
}
