//! Round widths and lengths in a file's own units.

use crate::engine::domain::{Axis, Domain, Frame, Geo, GivenWidth, Width};
use crate::engine::request::{PerDimension, Request, resolve};

/// What round values start with: in steps of about a half, and of a little over double.
pub const FINE: &[f64] = &[1., 1.5, 2., 3., 5., 7.];
pub const COARSE: &[f64] = &[1., 2., 5.];

/// A unit's name, its size in metres or degrees, and how many of it are too many.
type Unit = (&'static str, f64, f64);

const LENGTHS: &[Unit] = &[("nm", 1e-9, 1e3), ("um", 1e-6, 1e3), ("mm", 1e-3, 1e3), ("m", 1., 1e3), ("km", 1e3, 1e5)];
/// 50 of one unit would be nearly 1 of the next.
const ANGLES: &[Unit] =
    &[("mas", 1. / 3.6e6, 1e3), ("arcsec", 1. / 3600., 50.), ("arcmin", 1. / 60., 50.), ("deg", 1., 180.)];

/// The size of a cell along a row, in the middle of the map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ruler {
    Cells,
    Metres(f64),
    /// On the sky.
    Degrees(f64),
}

/// A round width.
#[derive(Clone, Debug, PartialEq)]
pub struct Stop {
    pub width: GivenWidth,
    pub cells: f64,
}

impl Ruler {
    pub fn of(geo: &Geo) -> Self {
        let has_unit = geo.grid.as_ref().is_some_and(|grid| grid.frame != Frame::Unnamed) && !geo.is_distorted();
        match geo.cells_for(Width::of_distance(1.0, geo.is_sky()), Axis::X) {
            Ok((cells, _)) if has_unit => Self::of_distance(cells.recip(), geo.is_sky()),
            _ => Self::Cells,
        }
    }

    pub fn of_distance(distance: f64, is_sky: bool) -> Self {
        if is_sky { Self::Degrees(distance) } else { Self::Metres(distance) }
    }

    /// Rising. Each is one of `digits` times a power of ten.
    pub fn stops(self, digits: &[f64]) -> Vec<Stop> {
        let (units, cell, least): (&[Unit], _, _) = match self {
            Self::Cells => (&[("", 1., 1e9)], 1.0, 0.1),
            Self::Metres(cell) => (LENGTHS, cell, 1.0),
            Self::Degrees(cell) => (ANGLES, cell, 1.0),
        };
        let round = || (0..10).flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power) / 10.0));
        let in_unit = |&(unit, size, too_many): &Unit| {
            let stop = move |value| Stop { width: GivenWidth { value, unit: unit.into() }, cells: value * size / cell };
            round().filter(move |value| (least..too_many).contains(value)).map(stop)
        };
        units.iter().flat_map(in_unit).collect()
    }
}

/// The index of the stop that is nearest to `cells`, by their ratio.
pub fn nearest(stops: &[Stop], cells: f64) -> usize {
    let distance = |&index: &usize| (stops[index].cells / cells).ln().abs().to_bits();
    (0..stops.len()).min_by_key(distance).unwrap_or(0)
}

/// `request` with a σ that shows when the whole field is on a small screen, unless the default does.
pub fn with_first_width(request: &Request, domain: &Domain) -> Request {
    /// The picture of a small screen is about half as many pixels high and wide.
    const SIGMAS: (f64, f64) = (64.0, 128.0);
    /// In cells.
    const WIDTHS: std::ops::Range<f64> = 1.2..256.0;
    let shape = domain.shape();
    let cells = (shape.rows as f64 / SIGMAS.0).max(shape.cols as f64 / SIGMAS.1).min(WIDTHS.end);
    if cells < WIDTHS.start {
        return request.clone();
    }
    let measured_by = |ruler: Ruler| {
        let stops = ruler.stops(FINE);
        let width = stops[nearest(&stops, cells)].width.clone();
        Request { sigma: Some(PerDimension::One(Some(width))), ..request.clone() }
    };
    // A length on a globe would bring another operator, which is slower and takes fewer options.
    let is_plain = |request: &Request| resolve(request, domain).is_ok_and(|own| own.job.settings.program.is_uniform);
    let in_unit = Some(measured_by(Ruler::of(&domain.geo))).filter(is_plain);
    let widened = in_unit.unwrap_or_else(|| measured_by(Ruler::Cells));
    if resolve(&widened, domain).is_ok() { widened } else { request.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::domain::{Affine, Grid, Placement};
    use crate::engine::field::Shape;

    #[test]
    fn the_first_width_is_round_in_the_files_unit_and_small_fields_keep_the_default() {
        let first = |side: usize, metres: Option<f64>| {
            let (shape, mut domain) = (Shape::new(side, side), Domain::of_shape(Shape::new(side, side)));
            let placement = |cell: f64| Placement::Affine(Affine::upright([0.0; 2], cell, -cell));
            domain.geo.grid = metres.map(|cell| Grid { shape, placement: placement(cell), frame: Frame::Metres(1.0) });
            with_first_width(&Request::default(), &domain).arguments().join(" ")
        };
        assert_eq!([first(64, Some(30.0)), first(640, None)], ["", "--sigma 10"]);
        assert_eq!([first(640, Some(30.0)), first(2048, Some(1e-7))], ["--sigma 300m", "--sigma 3um"]);
    }
}
