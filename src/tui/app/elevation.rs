//! Guessing whether a field is a landscape, so that shading can be suggested.

use crate::engine::domain::{Geo, metres_per};
use crate::engine::field::Pattern;
use crate::format::{Origin, Selection};
use crate::report::color::{Levels, Shading};

/// From the deepest trench to the highest peak, in metres.
const EARTHLY_HEIGHTS: std::ops::RangeInclusive<f32> = -11_000.0..=9_000.0;

/// Whether the names say so, or it is a map of one band whose values could be heights.
pub fn looks_like_elevation(selection: &Selection, geo: &Geo, levels: &Levels) -> bool {
    const WORDS: [&str; 5] = ["dem", "dtm", "dsm", "srtm", "gebco"];
    const STEMS: [&str; 7] = ["elev", "topo", "terrain", "bathy", "orog", "altitude", "height"];
    let (origin, variable) = (selection.dataset().origin(), selection.variable());
    if let Origin::Pattern(pattern, _) = origin {
        return *pattern == Pattern::Terrain;
    }
    if variable.is_colour || geo.units.as_deref().is_some_and(|units| metres_per(units).is_none()) {
        return false;
    }
    let names = format!("{} {} {}", origin.name(), variable.name, variable.title.as_deref().unwrap_or_default());
    let tells = |word: &str| WORDS.contains(&word) || STEMS.iter().any(|stem| word.starts_with(stem));
    let is_named = names.to_lowercase().split(|c: char| !c.is_alphabetic()).any(tells);
    // Bytes are pictures or classes, and a span under 5 is an index such as NDVI.
    let metres = geo.units.as_deref().and_then(metres_per).unwrap_or(1.0) as f32;
    let could_be_heights = variable.sample.bytes() > 1
        && levels.extremes.map(|(min, max)| (min * metres, max * metres)).is_some_and(|(min, max)| {
            EARTHLY_HEIGHTS.contains(&min) && EARTHLY_HEIGHTS.contains(&max) && max - min >= 5.0
        });
    is_named || (could_be_heights && variable.slices() == 1 && Shading::new(geo, levels, None).is_to_scale)
}
