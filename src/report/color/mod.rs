//! From values to colours: maps, ranges and the ticks of a colour bar.

mod map;
mod range;
mod scale;
mod ticks;

pub use map::Colormap;
pub use range::{Levels, RangeMode, ValueRange};
pub use scale::Scale;
pub use ticks::{Tick, decade_ticks, index_ticks, linear_ticks};

/// An sRGB colour.
pub type Rgb = [u8; 3];

/// The options that colour a heatmap.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct ColorArgs {
    /// Colours of the heatmap and its exports
    #[arg(long, value_enum, value_name = "NAME", default_value_t)]
    pub colormap: Colormap,
    /// The values at the two ends of the colour bar [default: those of iteration 0]
    #[arg(long, value_name = "LO,HI", allow_hyphen_values = true)]
    pub range: Option<ValueRange>,
}

impl ColorArgs {
    pub fn range_mode(&self) -> RangeMode {
        self.range.map_or(RangeMode::Locked, RangeMode::Given)
    }
}
