//! Where a field's cells lie, and what its values measure.

mod coordinates;
mod given;
mod globe;
mod mesh;
mod metric;
mod positions;
mod sky;
mod surface;
mod tidy;
mod width;

pub use coordinates::{Affine, Axis, Frame, Geo, Grid, Ground, Placement, Stretch};
pub use given::Coordinates;
pub use globe::{Globe, Parallel};
pub use metric::{Factors, Joins, Metric};
pub use positions::Positions;
pub use sky::{Projection, Sky};
pub use surface::Surface;
pub use tidy::{float_rounding, straighten, unwrap_longitudes};
pub use width::{METRES_PER_FOOT, Unit, Width, WidthError};
