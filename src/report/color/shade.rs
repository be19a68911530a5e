//! Shading a field as if it were a landscape.

use super::Levels;
use crate::engine::domain::{Axis, Frame, Geo, Width, metres_per};
use crate::engine::field::Relief;

/// The root mean square slope at which shading shows detail well without drowning the colours.
const TELLING_SLOPE: f64 = 0.75;
/// The exaggerations that are chosen from when none is given. Flat land is exaggerated, but still looks flatter than hills.
const EXAGGERATIONS: [f64; 4] = [1.0, 2.0, 5.0, 10.0];
/// Values without a unit that would be steeper than this as metres are something else, such as a micrograph's counts.
const STEEPEST_LAND: f64 = 5.0;
/// Lengths that are flatter than this are no landscape either: they may be rainfall, or the sea's surface.
const FLATTEST_LAND: f64 = 1e-5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Shade {
    /// Colours alone
    #[default]
    None,
    /// Light the values as heights, from the top left
    Hill,
}

impl Shade {
    pub const ALL: [Self; 2] = [Self::None, Self::Hill];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The hillshade of one field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shading {
    pub relief: Relief,
    pub exaggeration: f64,
    /// Whether the slopes are true, before that exaggeration, and not fitted to show well.
    pub is_to_scale: bool,
}

impl Shading {
    /// Slopes are true where the file gives a cell size and the values can be heights. Otherwise they are scaled
    /// to show well at the `start`. Without an `exaggeration`, gentle land gets one.
    pub fn new(geo: &Geo, start: &Levels, exaggeration: Option<f64>) -> Self {
        let cells = cells_per_metre(geo);
        let [across, down] = cells.unwrap_or([1.0, 1.0]);
        let slope = (across * start.roughness[0]).hypot(down * start.roughness[1]);
        let fitted = if slope > 0.0 { TELLING_SLOPE / slope } else { 1.0 };
        let metres = geo.units.as_deref().map_or((slope < STEEPEST_LAND).then_some(1.0), metres_per);
        let metres = metres.filter(|metres| cells.is_some() && (slope == 0.0 || slope * metres > FLATTEST_LAND));
        let suggested = metres.and_then(|metres| EXAGGERATIONS.into_iter().rfind(|factor| factor * metres <= fitted));
        let exaggeration = exaggeration.or(suggested).unwrap_or(1.0);

        let latitudes = latitudes(geo);
        let middle_row = geo.grid.as_ref().map_or(0.0, |grid| (grid.shape.rows - 1) as f64 / 2.0);
        let at_equator = across * (latitudes[0] + latitudes[1] * middle_row).cos();
        let down = if geo.flip_rows() { -down } else { down };
        let relief = Relief { across: at_equator as f32, down: down as f32, latitudes: latitudes.map(|at| at as f32) };
        Self {
            relief: relief.times(metres.unwrap_or(fitted) * exaggeration),
            exaggeration,
            is_to_scale: metres.is_some(),
        }
    }

    /// Such as `shaded, heights ×5`.
    pub fn label(&self) -> String {
        match self.exaggeration {
            _ if !self.is_to_scale => "shaded, not to scale".to_owned(),
            1.0 => "shaded".to_owned(),
            factor => format!("shaded, heights ×{factor}"),
        }
    }
}

/// Along x and y, in the middle of the map.
fn cells_per_metre(geo: &Geo) -> Option<[f64; 2]> {
    let along = |axis| Some(geo.cells_for(Width::of_metres(1.0), axis).ok()?.0);
    Some([along(Axis::X)?, along(Axis::Y)?])
}

/// See [`Relief::latitudes`].
fn latitudes(geo: &Geo) -> [f64; 2] {
    let Some(grid) = geo.grid.as_ref().filter(|grid| grid.frame == Frame::LonLat) else { return [0.0; 2] };
    let [first, last] = [0, grid.shape.rows - 1].map(|row| grid.centre(row, grid.shape.cols / 2)[1].to_radians());
    [first, (last - first) / (grid.shape.rows - 1).max(1) as f64]
}
