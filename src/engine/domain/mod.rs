//! What is known of the data without reading its cells: its dimensions, where the cells lie, and what they measure.

mod beam;
mod coordinates;
mod cylinder;
mod description;
mod given;
mod globe;
mod joins;
pub mod markers;
mod mesh;
mod metric;
mod order;
mod positions;
mod quantity;
pub mod sizes;
mod sky;
mod spacing;
mod surface;
mod table;
mod tidy;
mod units;
mod width;

pub use beam::{Beam, Beams, Moments};
#[cfg(feature = "program")]
pub use coordinates::{Affine, Grid, Ground, Placement, Stretch};
pub use coordinates::{Axis, Frame, Geo};
#[cfg(feature = "program")]
pub use cylinder::{Cylinder, Parallels};
pub use description::{Dimension, Domain, MERIDIANS_DIFFER, join_meridians};
pub use given::Coordinates;
pub use globe::{Globe, Parallel};
pub use joins::{Fold, Joins};
pub use metric::{Factors, Metric};
pub use order::Order;
pub use positions::Positions;
pub use quantity::{Component, Noise, Quantity};
#[cfg(feature = "program")]
pub use sky::{Outline, Projection, Sky};
pub use spacing::{Spacing, Uneven};

pub use surface::Surface;
pub use table::{Table, stored_cells};
#[cfg(feature = "program")]
pub use tidy::{float_rounding, shorter_turn, straighten, unwrap_longitudes};
pub use units::{Equivalence, metres_per};
#[cfg(feature = "program")]
pub use units::{FOOT, SPEED_OF_LIGHT, US_SURVEY_FOOT, is_same_unit};
pub use width::{GivenWidth, Width};
