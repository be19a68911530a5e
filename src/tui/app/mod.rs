//! The state of the TUI, and how events change it. Nothing here does I/O: it asks for [`Effect`]s.

mod area;
mod choices;
mod elevation;
mod events;
mod gallery;
mod graphics;
mod history;
mod input;
pub mod keys;
mod lab;
mod layer;
mod layout;
mod option_line;
mod options;
mod overlay;
mod pages;
mod ruler;
mod shot;
mod state;
#[cfg(test)]
pub mod tests;
mod timings;
mod update;
mod view;
mod viewport;

pub use area::Area;
pub use choices::{Choices, brief_device};
pub use events::{Effect, Event, FileChanged, Ticket, Wanted};
pub use gallery::{Candidate, Gallery};
pub use graphics::{Graphics, NoGraphics, Protocol};
pub use history::{Changes, Parity};
pub use input::{Key, Mouse, ScreenSize, UserInput};
pub use lab::{FaultZoom, Lab};
pub use layer::{LayerInfo, Loaded};
pub use layout::{Layout, Measure, Needs, Room};
pub use option_line::Completions;
pub use options::Options;
pub use overlay::{Browser, Cycle, Entry, Overlay, Question};
pub use pages::{Page, Panel};
pub use ruler::{COARSE, Ruler, with_first_width};
pub use shot::{Export, ExportKind};
pub use state::{App, Drag, Edit, Tone};
pub use timings::{Samples, Timings, Trial};
pub use view::{Coloring, Heatmap, View};
pub use viewport::{Placement, Surface, Viewport};
