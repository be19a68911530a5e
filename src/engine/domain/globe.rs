//! A grid of meridians and parallels.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::Axis;
use super::coordinates::{Grid, Placement};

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
    /// In metres.
    pub radius: f64,
    /// The axis along which the longitude changes.
    pub eastward: Axis,
}

impl Globe {
    /// `None` unless each axis of `grid` follows a meridian or a parallel, and has several cells in order.
    pub(super) fn of(grid: &Grid, radius: f64) -> Option<Self> {
        let eastward = grid.eastward();
        let is_aligned = match &grid.placement {
            Placement::Affine(affine) => affine.is_upright() || affine.per_col[0] == 0.0 && affine.per_row[1] == 0.0,
            Placement::Centres { .. } => true,
        };
        if !is_aligned || !grid.is_on_a_globe() {
            return None;
        }
        let longitudes = rising(grid.along(eastward).map(|[lon, _]| lon.to_radians()).collect())?;
        let latitudes = rising(grid.along(eastward.other()).map(|[_, lat]| lat.to_radians()).collect())?;
        if latitudes.iter().any(|latitude| latitude.abs() > FRAC_PI_2 + OVERSHOOT) {
            return None;
        }

        let last = latitudes.len() - 1;
        // From each end to its pole, in steps. For Gaussian latitudes it is about 0.77.
        let gaps = [(0, 1, -FRAC_PI_2), (last, last - 1, FRAC_PI_2)]
            .map(|(end, inner, pole)| (pole - latitudes[end]) / (latitudes[end] - latitudes[inner]));
        // The outer cells of a Gaussian grid are not extended to the pole: their areas are then nearer to Gauss's
        // weights.
        let bounds = Vec::from_iter(bounds(&latitudes).into_iter().map(|bound| bound.clamp(-FRAC_PI_2, FRAC_PI_2)));
        let parallel = |(latitude, ends): (&f64, &[f64])| Parallel {
            latitude: latitude.clamp(-FRAC_PI_2, FRAC_PI_2),
            area: 2.0 * ends[0].midpoint(ends[1]).cos() * ((ends[1] - ends[0]) / 2.0).sin(),
        };

        let step = grid.step(eastward).map(f64::to_radians);
        let circle = circle(&longitudes, step);
        Some(Self {
            parallels: latitudes.iter().zip(bounds.windows(2)).map(parallel).collect(),
            bounds,
            poles: gaps.map(|gap| gap < 1.01),
            step: step.map(|step| circle.map_or(step, |count| TAU / count as f64)),
            longitudes,
            circle,
            radius,
            eastward,
        })
    }

    /// The width and the height of a cell in the middle of the grid, in metres.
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

fn circle(longitudes: &[f64], even_step: Option<f64>) -> Option<usize> {
    let count = longitudes.len();
    let step = even_step.unwrap_or((longitudes[1] - longitudes[0]).max(longitudes[count - 1] - longitudes[count - 2]));
    // From the last meridian on to the first, in steps.
    match (TAU - (longitudes[count - 1] - longitudes[0])) / step {
        gap @ ..0.5 if even_step.is_some() => Some((count as f64 - 1.0 + gap.round()).max(1.0) as usize),
        -0.01..0.01 => Some(count - 1),
        0.01..1.5 => Some(count),
        _ => None,
    }
}
