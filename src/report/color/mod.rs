//! From values to colours: maps, ranges, stretches, shading and the ticks of a colour bar.

mod brush;
mod levels;
mod look;
mod map;
mod range;
mod scale;
mod shade;
mod stretch;
mod ticks;

pub use brush::{Brush, DITHER, Preview, luma};
pub use levels::{Levels, Sampler};
pub use look::{GivenLook, Look};
pub use map::{Colormap, Rgb};
pub use range::{GivenRange, RangeMode, ValueRange};
pub use scale::Scale;
pub use shade::{Shade, Shading};
pub use stretch::Stretch;
pub use ticks::{Tick, decade_ticks, index_ticks, linear_ticks};
