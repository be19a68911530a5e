//! Images of the sky, whose beam a smoothing widens. Values per beam grow with its area.

use super::{Components, Place, PlannedRun, Treatment};
use crate::engine::domain::{Beam, Beams, Domain};
use crate::engine::op::beam::ToBeam;
use crate::engine::op::{FWHM_PER_SIGMA, Profile};
use crate::engine::stream::Source;
use crate::engine::{Axes, Error, Program, Result, require};

/// The excess kurtosis below which a filter is too flat for a Gaussian. One cut at 3 σ has -0.17.
const FLATTEST: f64 = -0.25;

/// The beams of a field, and how its cells lie on the sky.
#[derive(Clone, Debug)]
pub struct SkyBeams {
    pub beams: Beams,
    /// From one column to the next, and one row to the next, in degrees east and north at the middle of the image.
    steps: Option<Axes<[f64; 2]>>,
}

impl SkyBeams {
    pub fn new(domain: &Domain) -> Self {
        Self { beams: domain.beams.clone(), steps: domain.geo.sky_steps() }
    }

    /// The beams after `iterations` of `program`, or why they are not known.
    pub fn after(&self, program: &Program, iterations: u64) -> Result<Beams> {
        let Beams { each, is_per_beam } = &self.beams;
        for volume in each.chunks(program.slices()) {
            let mut stated = volume.iter().flatten();
            let are_alike = stated.next().is_none_or(|first| stated.all(|other| first.is_like(*other)));
            require!(are_alike, "slices with different beams are mixed");
        }
        if let Some(&ToBeam { target, .. }) = program.downcast().filter(|_| iterations > 0) {
            // Each iteration adds what the first does.
            let moment =
                |own: Beam, i: usize| own.moments()[i] + iterations as f64 * (target.moments()[i] - own.moments()[i]);
            let widened = each.iter().map(|own| own.map(|own| target.with_moments([0, 1, 2].map(|i| moment(own, i)))));
            return Ok(Beams {
                each: if iterations == 1 { vec![Some(target)] } else { widened.collect() },
                ..self.beams
            });
        }
        if !blurs(program) || iterations == 0 {
            return Ok(self.beams.clone());
        }
        require!(self.beams.are_known(), "the file gives no beam");
        let is_gaussian = match &program.profile {
            Profile::Separable(taps) => taps.all(|taps| taps.kurtosis() / iterations as f64 > FLATTEST),
            profile => *profile == Profile::Gaussian,
        };
        require!(is_gaussian, "this smoothing is no Gaussian");
        let steps = self.steps.ok_or_else(|| Error::invalid("the file gives no cell size on the sky"))?;
        let Axes { x, y } = steps.zip(program.sigma.zip(program.width)).map(|(step, (cells, width))| {
            // Where cells differ in size, σ is the same angle at each.
            let cells = width.degrees().map_or(cells, |degrees| degrees / step[0].hypot(step[1]));
            step.map(|degrees| degrees * cells * FWHM_PER_SIGMA * (iterations as f64).sqrt())
        });
        let each = each.iter().map(|beam| beam.map(|beam| beam.blurred([x, y]))).collect();
        Ok(Beams { each, is_per_beam: *is_per_beam })
    }

    /// For each of `slices`, the new beam's area over the old one's. It is NaN for a slice that has no beam.
    pub fn growth(&self, run: PlannedRun, slices: usize) -> Result<Vec<f64>> {
        let after = self.after(run.program, run.iterations)?;
        let growth =
            |slice| self.beams.of(slice).zip(after.of(slice)).map_or(f64::NAN, |(old, new)| new.area() / old.area());
        Ok((run.first_slice..run.first_slice + slices).map(growth).collect())
    }
}

/// Whether `program` does anything within a slice.
pub fn blurs(program: &Program) -> bool {
    program.radius.max() > 0
}

#[derive(Debug)]
pub struct PerBeam(pub SkyBeams);

/// The factor of each slice.
struct Gains(Vec<f64>);

impl Treatment for PerBeam {
    #[cfg(feature = "program")]
    fn describe(&self) -> String {
        "values per beam, rescaled to the new beam so that a point source keeps its flux".into()
    }

    fn prepare(&self, run: PlannedRun, input: &mut dyn Source) -> Result<Box<dyn Components>> {
        Ok(Box::new(Gains(self.0.growth(run, input.slices())?)))
    }
}

impl Components for Gains {
    fn count(&self) -> usize {
        1
    }

    fn split(&self, input: &mut dyn Source, place: Place, _component: usize, values: &mut [f32]) -> Result<()> {
        input.read(place.slice, place.window, 0.0, values)
    }

    fn join(&self, _input: &mut dyn Source, place: Place, components: &mut [Vec<f32>]) -> Result<()> {
        let (gain, values) = (self.0[place.slice], &mut components[0]);
        // A channel that was flagged has no beam, and is blank or 0.
        if gain.is_nan() {
            let is_blank = values.iter().all(|value| value.is_nan() || *value == 0.0);
            require!(is_blank, "slice {} has values per beam, but no beam; leave it out", place.slice);
            return Ok(());
        }
        values.iter_mut().for_each(|value| *value = (f64::from(*value) * gain) as f32);
        Ok(())
    }
}
