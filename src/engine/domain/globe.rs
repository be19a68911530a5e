//! A grid of meridians and parallels.

use std::f64::consts::TAU;
use std::ops::Range;

use super::coordinates::Grid;
use super::cylinder::{Cylinder, Parallels};
use super::{Axis, Geo};

/// Coordinates stored as `f32` can overshoot a pole by about this much, in radians.
const OVERSHOOT: f64 = 1e-5;

/// The cells at one latitude. Angles are in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parallel {
    pub latitude: f64,
    /// Of a cell, for each radian of longitude on the unit sphere.
    pub area: f64,
}

/// Angles are in radians. A sphere is the same upside down, so latitudes are made to rise.
#[derive(Clone, Debug, PartialEq)]
pub struct Globe {
    pub parallels: Vec<Parallel>,
    /// The latitudes between the cells, and at both ends.
    pub bounds: Vec<f64>,
    /// Whether the first and the last parallel lie at a pole, and so at no edge.
    pub poles: [bool; 2],
    pub longitudes: Vec<f64>,
    /// Between meridians, where they are evenly spaced.
    pub step: Option<f64>,
    /// The meridians in a full circle, where the grid closes. It may then repeat the first ones.
    pub circle: Option<usize>,
    /// In metres, or on the sky in degrees.
    pub radius: f64,
    pub is_sky: bool,
    /// Whether the projection spaces even rows unevenly.
    pub stretches_northward: bool,
    /// The axis along which the longitude changes.
    pub eastward: Axis,
}

/// The meridians and the parallels of a grid, in radians. Each are made to rise.
pub(super) struct Graticule {
    pub cylinder: Cylinder,
    pub eastward: Axis,
    pub longitudes: Vec<f64>,
    /// Between meridians, where they are evenly spaced.
    pub step: Option<f64>,
    pub ordinates: Vec<f64>,
    /// Those that lie beyond no pole.
    pub on_globe: Range<usize>,
}

impl Graticule {
    /// `None` unless each axis of `grid` follows a meridian or a parallel, in order, and there are several meridians.
    pub fn of(grid: &Grid, cylinder: Cylinder) -> Option<Self> {
        let ([x, y], eastward) = (grid.is_aligned().then(|| grid.lines())?, grid.eastward());
        let longitudes = rising(x.into_iter().map(|x| cylinder.longitude(x)).collect())?;
        let ordinates = Vec::from_iter(y.into_iter().map(|y| cylinder.ordinate(y)));
        let ordinates = if ordinates.len() > 1 { rising(ordinates)? } else { ordinates };
        let pole = cylinder.pole() + OVERSHOOT;
        let on_globe = ordinates.partition_point(|&own| own < -pole)..ordinates.partition_point(|&own| own <= pole);
        // A projected map may have a margin, but numbers beyond 90 are no latitudes.
        let is_placed = if grid.is_on_a_globe() { on_globe.len() == ordinates.len() } else { !on_globe.is_empty() };
        let step = grid.step(eastward).map(|step| cylinder.longitude(step));
        is_placed.then_some(Self { cylinder, eastward, longitudes, step, ordinates, on_globe })
    }
}

impl Geo {
    pub(super) fn graticule(&self) -> Option<Graticule> {
        Graticule::of(self.grid.as_ref()?, self.cylinder()?)
    }
}

impl Globe {
    /// On the body or the sky of `geo`. `None` unless there are several parallels, and all lie on the globe.
    pub(super) fn of(graticule: Graticule, geo: &Geo) -> Option<Self> {
        let Graticule { cylinder, eastward, longitudes, step, ordinates, on_globe } = graticule;
        if on_globe.len() < ordinates.len() {
            return None;
        }
        let latitudes_at = |ordinates: &[f64]| Vec::from_iter(ordinates.iter().map(|&own| cylinder.latitude(own)));
        let latitudes = rising(latitudes_at(&ordinates))?;

        let last = latitudes.len() - 1;
        // From each end to its pole, in steps. For Gaussian latitudes it is about 0.77.
        let gaps = [(0, 1, -cylinder.pole()), (last, last - 1, cylinder.pole())]
            .map(|(end, inner, pole)| (pole - ordinates[end]) / (ordinates[end] - ordinates[inner]));
        // The outer cells of a Gaussian grid are not extended to the pole: their areas are then nearer to Gauss's
        // weights.
        let bounds = latitudes_at(&bounds(&ordinates));
        let parallel = |(&latitude, ends): (&f64, &[f64])| Parallel {
            latitude,
            area: 2.0 * ends[0].midpoint(ends[1]).cos() * ((ends[1] - ends[0]) / 2.0).sin(),
        };

        let circle = circle(&longitudes, step);
        Some(Self {
            parallels: latitudes.iter().zip(bounds.windows(2)).map(parallel).collect(),
            bounds,
            poles: gaps.map(|gap| gap < 1.01),
            step: step.map(|step| circle.map_or(step, |count| TAU / count as f64)),
            longitudes,
            circle,
            radius: if geo.is_sky() { cylinder.radius } else { geo.ground.mean_radius() },
            is_sky: geo.is_sky(),
            stretches_northward: cylinder.parallels != Parallels::Even,
            eastward,
        })
    }

    /// The width and the height of a cell in the middle of the grid, in the unit of the radius.
    pub fn central_cell(&self) -> [f64; 2] {
        let mean_step = |ends: &[f64]| (ends[ends.len() - 1] - ends[0]) / (ends.len() - 1) as f64;
        let latitude = self.bounds[0].midpoint(self.bounds[self.bounds.len() - 1]);
        let [first, last] = [0, self.parallels.len() - 1].map(|row| self.parallels[row].latitude);
        let height = (last - first) / (self.parallels.len() - 1) as f64;
        [mean_step(&self.longitudes) * latitude.cos(), height].map(|angle| angle * self.radius)
    }
}

/// Several `centres` that rise or fall throughout, negated if they fall.
pub(super) fn rising(mut centres: Vec<f64>) -> Option<Vec<f64>> {
    if centres.get(1)? < &centres[0] {
        centres.iter_mut().for_each(|centre| *centre = -*centre);
    }
    centres.windows(2).all(|pair| (pair[1] - pair[0]).is_normal() && pair[1] > pair[0]).then_some(centres)
}

/// Halfway between `centres`, and as far beyond the ends.
pub(super) fn bounds(centres: &[f64]) -> Vec<f64> {
    let beyond = |end: usize, inner: usize| 1.5 * centres[end] - 0.5 * centres[inner];
    let between = centres.windows(2).map(|pair| pair[0].midpoint(pair[1]));
    [beyond(0, 1)].into_iter().chain(between).chain([beyond(centres.len() - 1, centres.len() - 2)]).collect()
}

/// The meridians in a full circle, where the rising `longitudes` close.
pub(super) fn circle(longitudes: &[f64], even_step: Option<f64>) -> Option<usize> {
    let count = longitudes.len();
    let step = even_step.unwrap_or((longitudes[1] - longitudes[0]).max(longitudes[count - 1] - longitudes[count - 2]));
    // From the last meridian on to the first, in steps.
    match (TAU - (longitudes[count - 1] - longitudes[0])) / step {
        gap @ ..0.5 if even_step.is_some() => Some((count as f64 - 1.0 + gap.round()).max(1.0) as usize),
        ..0.01 => longitudes.iter().position(|longitude| (longitude - longitudes[0] - TAU).abs() < 0.01 * step),
        0.01..1.5 => Some(count),
        _ => None,
    }
}
