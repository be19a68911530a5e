//! Shading a field as if it were a landscape.

use super::Levels;
use crate::{
    engine::field::{
        Pattern, Relief,
        geo::{Axis, Frame, Geo},
    },
    format::{Origin, Selection},
};

/// The root mean square slope at which shading shows detail well without drowning the colours.
const TELLING_SLOPE: f64 = 0.75;
/// What true heights may be multiplied by unasked. Flat land is exaggerated, but still looks flatter than hills.
const EXAGGERATIONS: [f64; 4] = [1.0, 2.0, 5.0, 10.0];
/// From the deepest trench to the highest peak, in metres.
const EARTHLY_HEIGHTS: std::ops::RangeInclusive<f32> = -11_000.0..=9_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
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
        match self {
            Self::None => "none",
            Self::Hill => "hill",
        }
    }
}

/// The hillshade of one field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shading {
    pub relief: Relief,
    pub exaggeration: f64,
}

impl Shading {
    /// Slopes are true where the file gives a cell size and the values can be heights. Otherwise they are scaled
    /// to show well at the `start`. Without an `exaggeration`, gentle land gets one.
    pub fn new(geo: &Geo, start: &Levels, exaggeration: Option<f64>) -> Self {
        let cells = cells_per_metre(geo);
        let [across, down] = cells.unwrap_or([1.0, 1.0]);
        let slope = (across * start.roughness[0]).hypot(down * start.roughness[1]);
        let fitted = if slope > 0.0 { TELLING_SLOPE / slope } else { 1.0 };
        let metres = geo.units.as_deref().map_or(Some(1.0), metres_in).filter(|_| cells.is_some());
        let suggested = metres.and_then(|metres| EXAGGERATIONS.into_iter().rfind(|factor| factor * metres <= fitted));
        let exaggeration = exaggeration.or(suggested).unwrap_or(1.0);

        let latitudes = latitudes(geo);
        let middle_row = geo.grid.as_ref().map_or(0.0, |grid| (grid.shape.rows - 1) as f64 / 2.0);
        let at_equator = across * (latitudes[0] + latitudes[1] * middle_row).cos();
        let down = if geo.flip_rows() { -down } else { down };
        let relief = Relief { across: at_equator as f32, down: down as f32, latitudes: latitudes.map(|at| at as f32) };
        Self { relief: relief.times(metres.unwrap_or(fitted) * exaggeration), exaggeration }
    }

    /// Such as `shaded, heights ×5`.
    pub fn label(&self) -> String {
        if self.exaggeration == 1.0 { "shaded".to_owned() } else { format!("shaded, heights ×{}", self.exaggeration) }
    }
}

/// Along x and y, in the middle of the map.
fn cells_per_metre(geo: &Geo) -> Option<[f64; 2]> {
    let along = |axis| Some(geo.cells_for("1m".parse().ok()?, axis).ok()?.0);
    Some([along(Axis::X)?, along(Axis::Y)?])
}

/// See [`Relief::latitudes`].
fn latitudes(geo: &Geo) -> [f64; 2] {
    let Some(grid) = geo.grid.as_ref().filter(|grid| grid.frame == Frame::LonLat) else { return [0.0; 2] };
    let [first, last] = [0, grid.shape.rows - 1].map(|row| grid.centre(row, grid.shape.cols / 2)[1].to_radians());
    [first, (last - first) / (grid.shape.rows - 1).max(1) as f64]
}

fn metres_in(units: &str) -> Option<f64> {
    match units.trim().to_lowercase().as_str() {
        "m" | "metre" | "metres" | "meter" | "meters" => Some(1.0),
        "km" => Some(1000.0),
        "ft" | "foot" | "feet" | "us survey foot" => Some(0.3048),
        _ => None,
    }
}

/// Whether the names say so, or it is a map of one band whose values could be heights.
pub fn looks_like_elevation(selection: &Selection, geo: &Geo, levels: &Levels) -> bool {
    const WORDS: [&str; 5] = ["dem", "dtm", "dsm", "srtm", "gebco"];
    const STEMS: [&str; 7] = ["elev", "topo", "terrain", "bathy", "orog", "altitude", "height"];
    let (origin, variable) = (selection.dataset().origin(), selection.variable());
    if let Origin::Pattern(pattern, _) = origin {
        return *pattern == Pattern::Terrain;
    }
    if variable.is_colour || geo.units.as_deref().is_some_and(|units| metres_in(units).is_none()) {
        return false;
    }
    let names = format!("{} {} {}", origin.name(), variable.name, variable.title.as_deref().unwrap_or_default());
    let tells = |word: &str| WORDS.contains(&word) || STEMS.iter().any(|stem| word.starts_with(stem));
    let is_named = names.to_lowercase().split(|c: char| !c.is_alphabetic()).any(tells);
    // Bytes are pictures or classes, and a span under 5 is an index such as NDVI.
    let could_be_heights = variable.sample.bytes() > 1
        && levels.extremes.is_some_and(|(min, max)| {
            EARTHLY_HEIGHTS.contains(&min) && EARTHLY_HEIGHTS.contains(&max) && max - min >= 5.0
        });
    is_named || (could_be_heights && variable.slices() == 1 && cells_per_metre(geo).is_some())
}
