//! Colours with an opacity. One that is only ever 0 or its maximum marks where the picture is, and stays as it is.

use super::{Components, Place, PlannedRun, Treatment};
use crate::engine::Result;
use crate::engine::domain::markers::Extent;
use crate::engine::stream::{Source, for_each_band};

/// Red, green, blue and the opacity.
pub const CHANNELS: usize = 4;

#[derive(Debug)]
pub struct WithAlpha;

struct Channels {
    has_footprint: bool,
}

impl Treatment for WithAlpha {
    #[cfg(feature = "program")]
    fn describe(&self) -> String {
        "colours, channel by channel; an opacity that is only 0 or its maximum stays as it is".into()
    }

    fn prepare(&self, _run: PlannedRun, input: &mut dyn Source) -> Result<Box<dyn Components>> {
        let mut opaque = Extent::default();
        for slice in (CHANNELS - 1..input.slices()).step_by(CHANNELS) {
            for_each_band(input, slice, |_, values| {
                values.iter().filter(|&&alpha| alpha != 0.0).for_each(|&alpha| opaque.include(alpha.into()));
            })?;
        }
        Ok(Box::new(Channels { has_footprint: opaque.low == opaque.high }))
    }
}

fn of_alpha(place: Place) -> Place {
    Place { slice: place.slice / CHANNELS * CHANNELS + CHANNELS - 1, ..place }
}

impl Components for Channels {
    fn count(&self) -> usize {
        1
    }

    fn split(&self, input: &mut dyn Source, place: Place, _component: usize, values: &mut [f32]) -> Result<()> {
        input.read(place.slice, place.window, 0.0, values)?;
        if self.has_footprint {
            let alpha = of_alpha(place).read(input)?;
            values
                .iter_mut()
                .zip(alpha.values())
                .filter(|(_, alpha)| **alpha == 0.0)
                .for_each(|(value, _)| *value = f32::NAN);
        }
        Ok(())
    }

    fn join(&self, input: &mut dyn Source, place: Place, components: &mut [Vec<f32>]) -> Result<()> {
        if self.has_footprint {
            let (own, alpha) = (place.read(input)?, of_alpha(place).read(input)?);
            let is_alpha = place.slice == of_alpha(place).slice;
            let cells = components[0].iter_mut().zip(own.values()).zip(alpha.values());
            cells.filter(|(_, alpha)| is_alpha || **alpha == 0.0).for_each(|((value, own), _)| *value = *own);
        }
        Ok(())
    }
}
