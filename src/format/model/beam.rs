//! The resolution of an image of the sky, and what smoothing does to it.

use crate::engine::domain::{Frame, Geo};
use crate::engine::field::Axes;
use crate::engine::op::{FWHM_PER_SIGMA, Properties};
use crate::engine::text::number;

const ARCSEC_PER_DEGREE: f64 = 3600.0;

/// What a whole run does to a point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Blur {
    #[default]
    None,
    /// Leaves it as it is, but mixes the slices.
    AcrossSlices,
    /// Spreads it into a Gaussian of this σ, in cells.
    Gaussian { x: f64, y: f64 },
    /// Spreads it in another shape, or by a width that is not known before the run.
    Other,
}

impl Blur {
    pub fn of(program: &Properties, iterations: u64) -> Self {
        /// The excess kurtosis below which a filter is too flat for a Gaussian. One cut at 3 σ has -0.17.
        const FLATTEST: f64 = -0.25;
        let is_gaussian = program.kurtosis.is_some_and(|kurtosis| kurtosis / iterations as f64 > FLATTEST);
        match program.sigma.map(|sigma| sigma * (iterations as f64).sqrt()) {
            _ if iterations == 0 => Self::None,
            Axes { x: 0.0, y: 0.0 } if program.volume.is_some() => Self::AcrossSlices,
            Axes { x, y } if is_gaussian && (x, y) == (0.0, 0.0) => Self::None,
            Axes { x, y } if is_gaussian => Self::Gaussian { x, y },
            _ => Self::Other,
        }
    }
}

/// What a file says of the beam that its sky was seen through.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StatedBeam {
    #[default]
    Unstated,
    One(Beam),
    /// A table gives a beam for each slice.
    PerSlice,
}

/// An elliptical Gaussian. All three are in degrees, and the widths are full widths at half maximum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    pub major: f64,
    pub minor: f64,
    /// Of the major axis, from north through east.
    pub angle: f64,
}

/// The second moments of a Gaussian, which add up under convolution, in squared full widths.
#[derive(Clone, Copy, Default)]
struct Moments {
    east: f64,
    north: f64,
    cross: f64,
}

impl Moments {
    /// After a blur along one line, whose full width reaches so far east and north.
    fn blurred(self, [east, north]: [f64; 2]) -> Self {
        Self { east: self.east + east * east, north: self.north + north * north, cross: self.cross + east * north }
    }
}

impl Beam {
    /// After blurs along `lines`, each a full width in degrees east and north.
    fn blurred(self, lines: [[f64; 2]; 2]) -> Self {
        let (sin, cos) = self.angle.to_radians().sin_cos();
        let own = [[self.major * sin, self.major * cos], [self.minor * cos, -self.minor * sin]];
        let Moments { east, north, cross } = own.into_iter().chain(lines).fold(Moments::default(), Moments::blurred);
        let mean = (east + north) / 2.0;
        let excess = ((north - east) / 2.0).hypot(cross);
        let is_round = excess < 1e-9 * mean;
        let angle = if is_round { self.angle } else { (2.0 * cross).atan2(north - east).to_degrees() / 2.0 };
        Self { major: (mean + excess).sqrt(), minor: (mean - excess).sqrt(), angle }
    }
}

/// The blur's full widths along a row and down a column, in degrees east and north.
fn on_the_sky(geo: &Geo, [x, y]: [f64; 2]) -> Option<[[f64; 2]; 2]> {
    let grid = geo.grid.as_ref()?;
    let (Frame::Sky(sky), Some(affine)) = (&grid.frame, grid.affine()) else { return None };
    let line = |step: [f64; 2], sigma: f64| {
        let [first, second] = step.map(|degrees| degrees * sigma * FWHM_PER_SIGMA);
        if sky.has_latitude_first() { [second, first] } else { [first, second] }
    };
    Some([line(affine.per_col, x), line(affine.per_row, y)])
}

/// Sets `resolution` to the beam that `blur` leaves. Returns the factor by which values keep their meaning, and a notice.
pub fn widen_beam(geo: &Geo, resolution: &mut StatedBeam, blur: Blur) -> (f64, Option<String>) {
    let is_per_beam = is_per_beam(geo.units.as_deref().unwrap_or_default());
    let obstacle = match (*resolution, blur) {
        (StatedBeam::PerSlice, Blur::AcrossSlices) => "slices with beams of their own are mixed",
        (_, Blur::None | Blur::AcrossSlices) => return (1.0, None),
        (StatedBeam::Unstated, _) if !is_per_beam => return (1.0, None),
        (StatedBeam::Unstated, _) => "the file gives no beam",
        (StatedBeam::PerSlice, _) => "the file has a table of beams",
        (_, Blur::Other) => "this smoothing is not a Gaussian whose width is known before the run",
        (StatedBeam::One(old), Blur::Gaussian { x, y }) => match on_the_sky(geo, [x, y]) {
            None => "the file gives no cell size on the sky",
            Some(lines) => {
                let new = old.blurred(lines);
                *resolution = StatedBeam::One(new);
                let gain = if is_per_beam { new.major * new.minor / (old.major * old.minor) } else { 1.0 };
                return (gain, Some(describe(new, is_per_beam.then_some(gain))));
            }
        },
    };
    let values = if is_per_beam { ", and the values are still per the input's beam" } else { "" };
    (1.0, Some(format!("{obstacle}, so the beam is not updated{values}")))
}

/// As in `Jy/beam`, `mJy beam-1`, `Jy/bm` and AIPS's `JY/B*M/S`.
fn is_per_beam(units: &str) -> bool {
    let units = units.to_lowercase().replace([' ', '('], "");
    let names_beam = |divisor: &str| {
        divisor.starts_with("beam") || matches!(divisor.split(|c: char| !c.is_alphabetic()).next(), Some("b" | "bm"))
    };
    units.split('/').skip(1).any(names_beam) || units.replace(['*', '^'], "").contains("beam-1")
}

fn describe(beam: Beam, gain: Option<f64>) -> String {
    let [major, minor] = [beam.major, beam.minor].map(|degrees| number(degrees * ARCSEC_PER_DEGREE, 5));
    let size = format!("the beam is now {major} × {minor} arcsec at {}°", number((beam.angle * 1e3).round() / 1e3, 4));
    let Some(gain) = gain else {
        return format!("{size}; the values are not rescaled, since the file does not give them per beam");
    };
    format!("{size}; the values written are multiplied by {}, so that a point source keeps its flux", number(gain, 6))
}
