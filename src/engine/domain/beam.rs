//! The resolution of an image of the sky.

/// The resolution of an image of the sky: an elliptical Gaussian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    /// The full width at half maximum along the longer axis, in degrees.
    pub major: f64,
    /// The same along the shorter.
    pub minor: f64,
    /// Of the major axis, in degrees from north through east.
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
    pub(crate) fn new(major: f64, minor: f64, angle: f64) -> Option<Self> {
        // CASA gives a flagged channel the least width that there is.
        let has_size = [major, minor].iter().all(|width| (1e-20..1e3).contains(width));
        (has_size && angle.is_finite()).then_some(Self { major, minor, angle })
    }

    /// In proportion to its solid angle.
    pub(crate) fn area(self) -> f64 {
        self.major * self.minor
    }

    /// The smallest beam that each of `beams` can be smoothed to; `None` if there are none.
    #[must_use]
    pub fn common(beams: &[Self]) -> Option<Self> {
        let widest = *beams.iter().max_by(|a, b| a.area().total_cmp(&b.area()))?;
        let outside = |beam: &&Self| beam.shortfall(widest) > 1.0;
        let all = Vec::from_iter(beams.iter().filter(outside).chain([&widest]).map(|beam| beam.moments()));
        if all.len() == 1 {
            return Some(widest);
        }
        // An ellipse of this shape is scaled until it holds them all. Its area then has one minimum.
        let holding = |stretch: f64, tilt: f64| {
            let shape = [1.0 + stretch, 1.0 - stretch, tilt];
            let scale = all.iter().map(|&own| largest_ratio(own, shape)).fold(0.0, f64::max);
            shape.map(|moment| moment * scale)
        };
        let best_tilt =
            |stretch: f64| least_within((1.0 - stretch * stretch).sqrt(), |tilt| determinant(holding(stretch, tilt)));
        let stretch = least_within(1.0, |stretch| determinant(holding(stretch, best_tilt(stretch))));
        Some(widest.with_moments(holding(stretch, best_tilt(stretch))))
    }

    /// The factor by which `other` must be widened for this one to be smoothed to it; 1 or less if it need not.
    pub(crate) fn shortfall(self, other: Self) -> f64 {
        largest_ratio(self.moments(), other.moments()).sqrt()
    }

    pub(crate) fn moments(self) -> Moments {
        moments(self.axes())
    }

    /// After blurs along `lines`, each a full width in degrees east and north.
    pub(crate) fn blurred(self, lines: [[f64; 2]; 2]) -> Self {
        self.with_moments(moments(self.axes().into_iter().chain(lines)))
    }

    /// A round one keeps this one's angle.
    pub(crate) fn with_moments(self, [east, north, cross]: Moments) -> Self {
        let mean = (east + north) / 2.0;
        let excess = ((north - east) / 2.0).hypot(cross);
        let is_round = excess < 1e-9 * mean;
        let angle = if is_round { self.angle } else { (2.0 * cross).atan2(north - east).to_degrees() / 2.0 };
        Self { major: (mean + excess).sqrt(), minor: (mean - excess).sqrt(), angle }
    }

    /// Whether the two differ by less than about 1 % in area.
    pub(crate) fn is_like(self, other: Self) -> bool {
        let [own, others] = [self, other].map(|beam| moments(beam.axes()));
        own.iter().zip(others).all(|(own, other)| (own - other).abs() <= 0.01 * self.area())
    }

    /// How far each reaches east and north.
    fn axes(self) -> [[f64; 2]; 2] {
        let (sin, cos) = self.angle.to_radians().sin_cos();
        [[self.major * sin, self.major * cos], [self.minor * cos, -self.minor * sin]]
    }
}

/// The second moments of a blur, which add up under convolution: east, north, and their product.
pub type Moments = [f64; 3];

fn determinant([east, north, cross]: Moments) -> f64 {
    east * north - cross * cross
}

/// The most that `own` is of `other` in any direction.
fn largest_ratio(own: Moments, other: Moments) -> f64 {
    let half_trace = (own[0] * other[1] + own[1] * other[0]) / 2.0 - own[2] * other[2];
    (half_trace + (half_trace.powi(2) - determinant(own) * determinant(other)).max(0.0).sqrt()) / determinant(other)
}

/// Where `cost`, which has one minimum between −`end` and `end`, is least.
fn least_within(end: f64, cost: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (-end, end);
    while high - low > 1e-7 * end {
        let [left, right] = [0.49, 0.51].map(|share| low + share * (high - low));
        if cost(left) < cost(right) { high = right } else { low = left }
    }
    low.midpoint(high)
}

/// Of blurs along `lines`.
fn moments(lines: impl IntoIterator<Item = [f64; 2]>) -> Moments {
    lines.into_iter().fold([0.0; 3], |[east, north, cross], [e, n]| [east + e * e, north + n * n, cross + e * n])
}

impl std::fmt::Display for Beam {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use crate::engine::text::number;

        let [major, minor] = [self.major, self.minor].map(|degrees| number(degrees * 3600.0, 5));
        write!(f, "{major} × {minor} arcsec at {}°", number((self.angle * 1e3).round() / 1e3, 4))
    }
}
