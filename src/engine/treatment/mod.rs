//! Quantities that are no plain numbers. Each is split into components that are, and joined again once those have
//! been smoothed. So devices, bands, ranks and chunks know nothing of them.

mod beam;
mod choose;
mod direction;
mod footprint;
mod interface;
mod noise;
mod vector;

pub use choose::{Chosen, choose};
pub use interface::{Components, Place, PlannedRun, Treatment};
