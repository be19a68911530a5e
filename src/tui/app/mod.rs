//! The state of the TUI, and how events change it. Nothing here does I/O: it asks for [`Effect`]s.

mod events;
mod history;
mod input;
pub mod keys;
mod layer;
mod layout;
mod options;
mod overlay;
mod shot;
mod state;
#[cfg(test)]
pub mod tests;
mod timings;
mod update;
mod view;
mod viewport;

pub use events::{Effect, Event};
pub use history::{Changes, Parity};
pub use input::{Input, Key, Mouse, ScreenSize};
pub use layer::{GivenWidth, LayerInfo, Loaded};
pub use layout::{Area, Layout, Page, Panel};
pub use options::Options;
pub use overlay::{Overlay, Question};
pub use shot::{Export, Product};
pub use state::{App, Tone};
pub use timings::{Series, Timings, Trial};
pub use view::{Coloring, Heatmap, View};
pub use viewport::{Placement, Surface, Viewport};
