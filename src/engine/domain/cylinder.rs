//! Maps on which meridians are evenly spaced, and meet the parallels at right angles.

use std::f64::consts::FRAC_PI_2;

/// How a map spaces its parallels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "program"), expect(dead_code, reason = "files have more kinds"))]
pub enum Parallels {
    Even,
    Mercator,
    EqualArea,
}

/// Angles are in radians. An ordinate counts from the equator, where it grows about as the latitude does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cylinder {
    pub parallels: Parallels,
    /// The equator's radius, in the unit of the map: metres or degrees.
    pub radius: f64,
    /// At the equator, the length of a step on the map over its true length: towards the east and the north.
    pub scale: [f64; 2],
    /// The y of the equator.
    pub equator: f64,
    pub eccentricity: f64,
}

impl Cylinder {
    /// x is the longitude and y the latitude, in degrees.
    pub const DEGREES: Self = Self {
        parallels: Parallels::Even,
        radius: 1f64.to_degrees(),
        scale: [1.0; 2],
        equator: 0.0,
        eccentricity: 0.0,
    };

    /// The same for coordinates in a `unit` of so many of its own.
    pub(super) fn in_unit(self, unit: f64) -> Self {
        Self { radius: self.radius / unit, equator: self.equator / unit, ..self }
    }

    pub(super) fn longitude(&self, x: f64) -> f64 {
        x / (self.radius * self.scale[0])
    }

    pub(super) fn ordinate(&self, y: f64) -> f64 {
        (y - self.equator) / (self.radius * self.scale[1])
    }

    /// The ordinate of the north pole.
    pub(super) fn pole(&self) -> f64 {
        match self.parallels {
            Parallels::Even => FRAC_PI_2,
            Parallels::Mercator => f64::INFINITY,
            Parallels::EqualArea => self.area_up_to(1.0),
        }
    }

    /// At an `ordinate`, or at the pole that it lies beyond.
    pub(super) fn latitude(&self, ordinate: f64) -> f64 {
        /// Each gains two digits on the Earth's ellipsoid.
        const REFINEMENTS: usize = 8;
        let (ordinate, e) = (ordinate.clamp(-self.pole(), self.pole()), self.eccentricity);
        let refined = |next: &dyn Fn(f64) -> f64| (0..REFINEMENTS).fold(0.0, |guess, _| next(guess));
        match self.parallels {
            Parallels::Even => ordinate,
            Parallels::Mercator => refined(&|guess| (ordinate + e * (e * guess.sin()).atanh()).sinh().atan()),
            Parallels::EqualArea => refined(&|sine| sine + ordinate - self.area_up_to(sine)).clamp(-1.0, 1.0).asin(),
        }
    }

    /// The longitude and the latitude of a point.
    pub fn angles(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.longitude(x), self.latitude(self.ordinate(y))]
    }

    /// The true length of a step on the map at `y`, over its length there: towards the east and the north.
    pub(super) fn shrink(&self, y: f64) -> [f64; 2] {
        let (sin, cos) = self.latitude(self.ordinate(y)).sin_cos();
        let east = cos / (1.0 - (self.eccentricity * sin).powi(2)).sqrt();
        let north = match self.parallels {
            Parallels::Even => 1.0,
            Parallels::Mercator => east,
            Parallels::EqualArea => east.recip(),
        };
        [east / self.scale[0], north / self.scale[1]]
    }

    /// From the equator to the latitude with this `sine`, for each radian of longitude and a radius of 1.
    fn area_up_to(&self, sine: f64) -> f64 {
        let e = self.eccentricity;
        if e == 0.0 { sine } else { (1.0 - e * e) * (sine / (1.0 - (e * sine).powi(2)) + (e * sine).atanh() / e) / 2.0 }
    }
}
