//! Where a field's cells lie, and what its values measure.

mod coordinates;
mod given;
mod globe;
mod mesh;
mod metric;
mod positions;
mod sky;
mod spacing;
mod surface;
mod tidy;
mod units;
mod width;

pub use coordinates::{Affine, Axis, Frame, Geo, Grid, Ground, Placement, Stretch};
pub use given::Coordinates;
pub use globe::{Globe, Parallel};
pub use metric::{Factors, Joins, Metric};
pub use positions::Positions;
pub use sky::{Projection, Sky};
pub use spacing::Spacing;
pub use surface::Surface;
pub use tidy::{float_rounding, straighten, unwrap_longitudes};
pub use units::{FOOT, US_SURVEY_FOOT, is_same_unit, metres_per};
pub use width::{Unit, Width, WidthError};
