//! A Gaussian of the great-circle distance, weighted by area, on a grid of meridians and parallels.

mod kernel;
mod nodes;
mod zones;

pub use kernel::Sphere;
pub use nodes::{BLOCK, Banded, Lattice};
pub use zones::{Zone, Zones};
