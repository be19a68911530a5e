//! The noise of an image, which smoothing lowers.

use super::beam::{SkyBeams, blurs};
use super::{Components, Place, PlannedRun, Treatment};
use crate::engine::domain::Noise;
use crate::engine::domain::markers::Extent;
use crate::engine::op::variance;
use crate::engine::stream::{Source, for_each_band};
use crate::engine::{Error, Program, Result, require};

#[derive(Debug)]
pub struct Propagated {
    pub noise: Noise,
    /// The image's beams, over which the noise is correlated.
    pub sky: SkyBeams,
    /// By an earlier smoothing.
    pub is_correlated: bool,
    /// Whether the image's result is what the smoothing removed.
    pub is_removed: bool,
}

struct Variances {
    noise: Noise,
    /// The stored value whose variance counts as 1. The square of an error in a small unit is beyond `f32`.
    unit: f64,
    /// Whether an inverse variance is 0 anywhere. A second component then shows which results those cells reach.
    has_infinities: bool,
    program: Option<Program>,
    /// Under a beam, what each slice's mean variance is multiplied by.
    factors: Vec<f64>,
}

impl Propagated {
    /// The program for independent noise; `None` under a beam, or with no smoothing.
    /// Fails where the noise cannot be worked out.
    pub fn program(&self, run: PlannedRun) -> Result<Option<Program>> {
        let (PlannedRun { program, iterations, background, .. }, beams) = (run, &self.sky.beams);
        let is_under_a_beam = beams.are_known() || beams.is_per_beam;
        if self.is_removed || background.is_some() || iterations == 0 {
            require!(!is_under_a_beam, "it is correlated over the beam");
        }
        if !is_under_a_beam || !blurs(program) {
            require!(!self.is_correlated, "an earlier smoothing has correlated it; start from the original");
            return match (self.is_removed, background) {
                (false, None) if iterations == 0 => Ok(None),
                (false, None) => variance::of(program, iterations).map(Some),
                (false, Some(background)) => {
                    variance::of_difference([(program, iterations), (background, 1)]).map(Some)
                }
                (true, None) => variance::of_difference([(program, 0), (program, iterations)]).map(Some),
                (true, Some(_)) => Err(Error::invalid("that of what a band-pass removes is not worked out")),
            };
        }
        require!(program.volume.is_none(), "it is correlated within a slice, but not from one slice to the next");
        self.sky.after(program, iterations).map(|_| None)
    }
}

impl Treatment for Propagated {
    #[cfg(feature = "program")]
    fn describe(&self) -> String {
        let how = if self.sky.beams.are_known() { "correlated over the beam" } else { "independent from cell to cell" };
        format!("noise, propagated as {how}")
    }

    fn prepare(&self, run: PlannedRun, input: &mut dyn Source) -> Result<Box<dyn Components>> {
        let (mut positive, mut has_others) = (Extent::default(), false);
        for slice in 0..input.slices() {
            for_each_band(input, slice, |_, values| {
                for &value in values {
                    has_others |= value <= 0.0;
                    if value > 0.0 {
                        positive.include(value.into());
                    }
                }
            })?;
        }
        let program = self.program(run)?;
        let mut factors =
            if program.is_none() && run.iterations > 0 { self.sky.growth(run, input.slices())? } else { Vec::new() };
        // The variance falls as the beam grows, but values per beam are then multiplied by that growth.
        if !self.sky.beams.is_per_beam {
            factors.iter_mut().for_each(|factor| *factor = factor.recip());
        }
        Ok(Box::new(Variances {
            noise: self.noise,
            unit: positive.ends().map(f64::sqrt).product(),
            has_infinities: has_others && self.noise == Noise::InverseVariance,
            program,
            factors,
        }))
    }
}

impl Components for Variances {
    fn count(&self) -> usize {
        1 + usize::from(self.has_infinities)
    }

    fn program(&self) -> Option<Program> {
        self.program.clone()
    }

    fn split(&self, input: &mut dyn Source, place: Place, component: usize, values: &mut [f32]) -> Result<()> {
        input.read(place.slice, place.window, 0.0, values)?;
        for value in values.iter_mut().filter(|value| !value.is_nan()) {
            let ratio = f64::from(*value) / self.unit;
            let variance = match self.noise {
                _ if component == 1 => f64::from(ratio <= 0.0),
                Noise::InverseVariance if ratio <= 0.0 => 0.0,
                Noise::InverseVariance => ratio.recip(),
                // Pipelines mark a cell of unknown noise so.
                _ if ratio < 0.0 => f64::NAN,
                Noise::Variance => ratio,
                Noise::Error => ratio * ratio,
            };
            *value = variance.clamp(0.0, f32::MAX.into()) as f32;
        }
        Ok(())
    }

    fn join(&self, _input: &mut dyn Source, place: Place, components: &mut [Vec<f32>]) -> Result<()> {
        /// The share of the weight that a mean's rounding can give to cells that are out of its reach.
        const ROUNDING: f32 = 1e-5;
        let (factor, least) = self.factors.get(place.slice).map_or((1.0, 0.0), |&factor| (factor, ROUNDING));
        let (values, infinities) = components.split_first_mut().expect("there is a variance");
        for (cell, value) in values.iter_mut().enumerate() {
            let variance = factor * f64::from(*value).abs();
            let ratio = match self.noise {
                _ if infinities.first().is_some_and(|share| share[cell] > least) => 0.0,
                Noise::InverseVariance => variance.recip(),
                Noise::Variance => variance,
                Noise::Error => variance.sqrt(),
            };
            *value = (ratio * self.unit).clamp(0.0, f32::MAX.into()) as f32;
        }
        Ok(())
    }
}
