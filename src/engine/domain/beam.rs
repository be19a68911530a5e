//! The resolution of an image of the sky.

/// An elliptical Gaussian. All three are in degrees, and the widths are full widths at half maximum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    pub major: f64,
    pub minor: f64,
    /// Of the major axis, from north through east.
    pub angle: f64,
}

/// What a file says of the beams that its sky was seen through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Beams {
    /// One for all the slices, or one for each, or none. A channel that is flagged may have none.
    pub each: Vec<Option<Beam>>,
    /// Whether the values are a flux for each beam, as in Jy/beam.
    pub is_per_beam: bool,
}

impl Beams {
    /// Whether `units` give a flux for each beam, as in `Jy/beam`, `mJy beam-1`, `Jy/bm` and AIPS's `JY/B*M/S`.
    #[cfg(feature = "program")]
    pub fn is_in_unit(units: &str) -> bool {
        let units = units.to_lowercase().replace([' ', '('], "");
        let names_beam = |divisor: &str| {
            divisor.starts_with("beam")
                || matches!(divisor.split(|c: char| !c.is_alphabetic()).next(), Some("b" | "bm"))
        };
        units.split('/').skip(1).any(names_beam) || units.replace(['*', '^'], "").contains("beam-1")
    }

    pub fn of(&self, slice: usize) -> Option<Beam> {
        self.each.get(if self.each.len() == 1 { 0 } else { slice }).copied().flatten()
    }

    /// The one beam, or the least and the greatest.
    #[cfg(feature = "program")]
    pub fn summary(&self) -> Option<String> {
        let by_area = |a: &&Beam, b: &&Beam| a.area().total_cmp(&b.area());
        let (least, most) = (self.each.iter().flatten().min_by(by_area)?, self.each.iter().flatten().max_by(by_area)?);
        Some(if least == most { least.to_string() } else { format!("from {least} to {most}") })
    }

    pub fn are_known(&self) -> bool {
        self.each.iter().any(Option::is_some)
    }
}

impl Beam {
    /// `None` unless it has a size.
    #[cfg(feature = "program")]
    pub fn new(major: f64, minor: f64, angle: f64) -> Option<Self> {
        // CASA gives a flagged channel the least width that there is.
        let has_size = [major, minor].iter().all(|width| (1e-20..1e3).contains(width));
        (has_size && angle.is_finite()).then_some(Self { major, minor, angle })
    }

    /// In proportion to its solid angle.
    pub fn area(self) -> f64 {
        self.major * self.minor
    }

    /// After blurs along `lines`, each a full width in degrees east and north.
    pub fn blurred(self, lines: [[f64; 2]; 2]) -> Self {
        let [east, north, cross] = moments(self.axes().into_iter().chain(lines));
        let mean = (east + north) / 2.0;
        let excess = ((north - east) / 2.0).hypot(cross);
        let is_round = excess < 1e-9 * mean;
        let angle = if is_round { self.angle } else { (2.0 * cross).atan2(north - east).to_degrees() / 2.0 };
        Self { major: (mean + excess).sqrt(), minor: (mean - excess).sqrt(), angle }
    }

    /// Whether the two differ by less than about 1 % in area.
    pub fn is_like(self, other: Self) -> bool {
        let [own, others] = [self, other].map(|beam| moments(beam.axes()));
        own.iter().zip(others).all(|(own, other)| (own - other).abs() <= 0.01 * self.area())
    }

    /// How far each reaches east and north.
    fn axes(self) -> [[f64; 2]; 2] {
        let (sin, cos) = self.angle.to_radians().sin_cos();
        [[self.major * sin, self.major * cos], [self.minor * cos, -self.minor * sin]]
    }
}

/// The second moments of blurs along `lines`, which add up under convolution: east, north, and their product.
fn moments(lines: impl IntoIterator<Item = [f64; 2]>) -> [f64; 3] {
    lines.into_iter().fold([0.0; 3], |[east, north, cross], [e, n]| [east + e * e, north + n * n, cross + e * n])
}

#[cfg(feature = "program")]
impl std::fmt::Display for Beam {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use crate::engine::text::number;

        let [major, minor] = [self.major, self.minor].map(|degrees| number(degrees * 3600.0, 5));
        write!(f, "{major} × {minor} arcsec at {}°", number((self.angle * 1e3).round() / 1e3, 4))
    }
}
