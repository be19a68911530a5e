//! Positions on the sky.

use std::fmt;
use std::sync::Arc;

use super::cylinder::Cylinder;
#[cfg(feature = "program")]
use crate::engine::text::number;

/// A way from a plane to the sky.
pub trait Projection: fmt::Debug + Send + Sync {
    /// The longitude and latitude of a point, all in degrees; `None` beyond the edge of the sky.
    fn position(&self, point: [f64; 2]) -> Option<[f64; 2]>;
}

/// The edge of the sky in the plane of a projection. Lengths are in degrees.
#[cfg(feature = "program")]
#[derive(Clone, Copy, Debug)]
pub enum Outline {
    /// With these half axes. The first may be infinite.
    Ellipse([f64; 2]),
    /// SIN, with its slant.
    Orthographic([f64; 2]),
    Sinusoidal,
    Parabolic,
    /// A band with four teeth on either side.
    Healpix,
}

#[cfg(feature = "program")]
impl Outline {
    pub(super) fn holds(&self, point: [f64; 2]) -> bool {
        // A cell that is centred on the edge is inside, whatever the header's rounding.
        let [x, y] = point.map(|part| part * (1.0 - 1e-7));
        match *self {
            Self::Ellipse([wide, high]) => (x / wide).hypot(y / high) <= 1.0,
            Self::Orthographic([xi, eta]) => {
                let (x, y) = (x.to_radians() - xi, y.to_radians() - eta);
                (xi * x + eta * y).powi(2) >= (xi * xi + eta * eta + 1.0) * (x * x + y * y - 1.0)
            }
            Self::Sinusoidal => y.abs() <= 90.0 && x.abs() <= 180.0 * y.to_radians().cos(),
            Self::Parabolic => x.abs() <= 180.0 * (1.0 - (y / 90.0).powi(2)),
            Self::Healpix => (x.rem_euclid(90.0) - 45.0).abs() <= 90.0 - y.abs() + 1e-4,
        }
    }

    /// Whether it is sure to hold every point between `corners`.
    pub(super) fn holds_all_between(&self, corners: [[f64; 2]; 4]) -> bool {
        let convex = if matches!(self, Self::Healpix) { Self::Ellipse([f64::INFINITY, 45.0]) } else { *self };
        corners.into_iter().all(|corner| convex.holds(corner))
    }
}

#[derive(Clone, Debug)]
pub struct Sky {
    /// The names of the plane's two axes, such as RA and DEC.
    pub names: [String; 2],
    /// Without one, positions are given as offsets in the plane.
    pub projection: Option<Arc<dyn Projection>>,
    /// Where the projection is cylindrical. Its poles need not be the sky's.
    pub cylinder: Option<Cylinder>,
    #[cfg(feature = "program")]
    pub outline: Option<Outline>,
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
