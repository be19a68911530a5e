//! How a program is carried out: on which device, in what parts, and by which series.

pub mod loads;
pub mod partition;
pub mod passes;
pub mod plan;
pub mod series;

pub use partition::{Part, Partition};
pub use plan::Plan;
pub use series::Term;
