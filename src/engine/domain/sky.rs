//! Positions on the sky.

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "program")]
use crate::engine::text::number;

/// A way from a plane to the sky.
pub trait Projection: fmt::Debug + Send + Sync {
    /// The longitude and latitude of a point, all in degrees; `None` beyond the edge of the sky.
    fn position(&self, point: [f64; 2]) -> Option<[f64; 2]>;
}

#[derive(Clone, Debug)]
pub struct Sky {
    /// The names of the plane's two axes, such as RA and DEC.
    pub names: [String; 2],
    /// Without one, positions are given as offsets in the plane.
    pub projection: Option<Arc<dyn Projection>>,
}

/// Projections count as the same where they have one centre.
impl PartialEq for Sky {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names && self.position([0.0; 2]) == other.position([0.0; 2])
    }
}

impl Sky {
    pub fn has_latitude_first(&self) -> bool {
        ["DEC", "LAT", "LT"].iter().any(|end| self.names[0].ends_with(end))
    }

    fn position(&self, point: [f64; 2]) -> Option<[f64; 2]> {
        self.projection.as_ref()?.position(point)
    }

    #[cfg(feature = "program")]
    pub(super) fn describe(&self, x: f64, y: f64) -> String {
        let [lon, lat] = &self.names;
        match self.position([x, y]) {
            Some([a, b]) => format!("{lon} {a:.5}° {lat} {b:+.5}°"),
            None => format!("offset {}° {}°", number(x, 5), number(y, 5)),
        }
    }
}
