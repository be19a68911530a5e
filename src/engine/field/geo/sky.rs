//! Positions on the sky, from the plane of a FITS projection (Calabretta and Greisen 2002).

use std::f64::consts::FRAC_PI_2;

use crate::engine::text::number;

/// The zenithal projections, which most images of the sky use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Projection {
    Gnomonic,
    Orthographic,
    Equidistant,
    Stereographic,
    EqualArea,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sky {
    /// The names of longitude and latitude, such as RA and DEC.
    pub names: [String; 2],
    /// Longitude and latitude at the origin of the plane, in degrees.
    pub reference: [f64; 2],
    /// Without one, positions are given as offsets in the plane.
    pub projection: Option<Projection>,
}

impl Sky {
    pub(super) fn describe(&self, x: f64, y: f64) -> String {
        let [lon, lat] = &self.names;
        match self.position(x, y) {
            Some([a, b]) => format!("{lon} {a:.5}° {lat} {b:+.5}°"),
            None => format!("offset {}° {}°", number(x, 5), number(y, 5)),
        }
    }

    fn position(&self, x: f64, y: f64) -> Option<[f64; 2]> {
        let radius = x.hypot(y).to_radians();
        let distance = match self.projection? {
            Projection::Gnomonic => radius.atan(),
            Projection::Orthographic => radius.asin(),
            Projection::Equidistant => radius,
            Projection::Stereographic => 2.0 * (radius / 2.0).atan(),
            Projection::EqualArea => 2.0 * (radius / 2.0).asin(),
        };
        let (bearing, start) = (x.atan2(y), self.reference[1].to_radians());
        let lat = (start.sin() * distance.cos() + start.cos() * distance.sin() * bearing.cos()).asin();
        let east = (bearing.sin() * distance.sin())
            .atan2(start.cos() * distance.cos() - start.sin() * distance.sin() * bearing.cos());
        let lon = (self.reference[0] + east.to_degrees()).rem_euclid(360.0);
        (lat.abs() <= FRAC_PI_2).then_some([lon, lat.to_degrees()])
    }
}
