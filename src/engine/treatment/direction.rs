//! Directions: the angle of the smoothed sine and cosine.

use std::f64::consts::TAU;

use rayon::prelude::*;

use super::{Components, Place, PlannedRun, Treatment};
use crate::engine::field::CELLS_PER_TASK;
use crate::engine::stream::{Source, for_each_band};
use crate::engine::{Result, Summary};

/// ArcGIS gives flat ground this aspect.
const FLAT: f32 = -1.0;

#[derive(Clone, Copy, Debug)]
pub struct Direction {
    /// A full circle.
    pub turn: f64,
}

struct Angles {
    turn: f64,
    /// Where the circle of the results starts, and the range that they stay in.
    start: f64,
    range: [f64; 2],
    has_flats: bool,
    may_be_radians: bool,
}

impl Treatment for Direction {
    #[cfg(feature = "program")]
    fn describe(&self) -> String {
        "directions, smoothed by their sine and cosine".into()
    }

    fn prepare(&self, _run: PlannedRun, input: &mut dyn Source) -> Result<Box<dyn Components>> {
        let (mut summary, mut has_other_negatives) = (Summary::EMPTY, false);
        for slice in 0..input.slices() {
            for_each_band(input, slice, |_, values| {
                summary = summary.merge(Summary::of(values));
                has_other_negatives |= values.iter().any(|&value| value < 0.0 && value != FLAT);
            })?;
        }
        let (turn, (low, high)) = (self.turn, summary.range().unwrap_or_default());
        let has_flats = turn == 360.0 && low == FLAT && !has_other_negatives;
        let [low, high] = [low, high].map(|end| f64::from(if has_flats { end.max(0.0) } else { end }));
        // Angles in less than half a circle have their means between them.
        let (start, range) = if high - low < turn / 2.0 {
            (low.midpoint(high) - turn / 2.0, [low, high])
        } else {
            let holds = |start: &f64| low > start - 1e-6 * turn && high < start + (1.0 + 1e-6) * turn;
            let start = [0.0, -0.5, -0.25, -1.0].map(|share| share * turn).into_iter().find(holds).unwrap_or(0.0);
            (start, [start, start + turn])
        };
        let may_be_radians = turn == 360.0 && high - low > 6.0 && low.abs().max(high.abs()) < TAU + 1e-4;
        Ok(Box::new(Angles { turn, start, range, has_flats, may_be_radians }))
    }
}

impl Components for Angles {
    fn count(&self) -> usize {
        2
    }

    /// The circle's radius makes the components change as fast as the angle does, which `until` goes by.
    fn split(&self, input: &mut dyn Source, place: Place, component: usize, values: &mut [f32]) -> Result<()> {
        input.read(place.slice, place.window, 0.0, values)?;
        let (radius, wave) = (self.turn / TAU, [f64::sin, f64::cos][component]);
        values.par_iter_mut().with_min_len(CELLS_PER_TASK).for_each(|value| {
            let is_flat = self.has_flats && *value == FLAT;
            *value = if is_flat { f32::NAN } else { (radius * wave(f64::from(*value) / radius)) as f32 };
        });
        Ok(())
    }

    fn join(&self, input: &mut dyn Source, place: Place, components: &mut [Vec<f32>]) -> Result<()> {
        let [sines, cosines] = components else { unreachable!("there are two") };
        sines.par_iter_mut().zip(&*cosines).with_min_len(CELLS_PER_TASK).for_each(|(value, &cosine)| {
            let angle = f64::from(*value).atan2(cosine.into()) * self.turn / TAU;
            *value =
                (self.start + (angle - self.start).rem_euclid(self.turn)).clamp(self.range[0], self.range[1]) as f32;
        });
        if self.has_flats {
            let own = place.read(input)?;
            let flats = sines.iter_mut().zip(own.values()).filter(|(value, own)| value.is_nan() && **own == FLAT);
            flats.for_each(|(value, _)| *value = FLAT);
        }
        Ok(())
    }

    /// The shorter turn.
    fn removed(&self, input: f32, result: f32) -> f32 {
        let difference = f64::from(input) - f64::from(result);
        (difference - self.turn * (difference / self.turn).round()) as f32
    }

    fn notice(&self) -> Option<String> {
        let flats =
            format!("cells that hold {FLAT} are taken for flat ground, which has no direction and stays as it is");
        let radians = "the directions are taken to be in degrees, but fill the range of radians; if so, convert them";
        self.has_flats.then_some(flats).or(self.may_be_radians.then(|| radians.into()))
    }
}
