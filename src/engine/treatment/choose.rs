//! The treatment that a quantity needs, or why it cannot be smoothed.

use std::sync::Arc;

use super::beam::{PerBeam, SkyBeams, blurs};
use super::direction::Direction;
use super::footprint::{CHANNELS, WithAlpha};
use super::noise::Propagated;
use super::vector::Vector;
use super::{PlannedRun, Treatment};
use crate::engine::domain::{Beams, Quantity};
use crate::engine::op::Spec;
use crate::engine::request::{Product, StatedQuantity};
use crate::engine::{Axes, Beyond, Error, Program, Result, require};

pub struct Chosen {
    /// `None` for plain numbers.
    pub treatment: Option<Arc<dyn Treatment>>,
    /// The same for the means of the result's blocks.
    pub of_blocks: Option<Arc<dyn Treatment>>,
    /// Those of the result.
    pub beams: Beams,
    /// What is left for the run to make of the smoothed field.
    pub result: Product,
}

/// For `iterations` of the `program` that was built from `spec`, with the steps `beyond` them.
pub fn choose(spec: &mut Spec, program: &Program, iterations: u64, beyond: &Beyond) -> Result<Chosen> {
    let (request, domain, quantity) = (spec.request, spec.domain, spec.quantity());
    let as_numbers = format!("{} averages the numbers all the same", request.spell("quantity=number"));
    require!(
        quantity.has_a_mean() || iterations == 0 && beyond.is_empty(),
        "it holds {quantity}, which have no mean; {} converts them, and {as_numbers}",
        request.spell("iterations=0")
    );
    let (sky, is_removed) = (SkyBeams::new(domain), request.result == Some(Product::Removed));
    let mut result = if is_removed { Product::Removed } else { Product::Smooth };
    let is_idle = iterations == 0 || !blurs(program) && program.volume.is_none();
    if is_idle && beyond.is_empty() || request.quantity == Some(StatedQuantity::Number) {
        return Ok(Chosen { treatment: None, of_blocks: None, beams: domain.beams.clone(), result });
    }
    let derivative = beyond.derivative.as_ref().map(|(_, measure)| format!("result={}", <&str>::from(measure.product)));
    let mut of_blocks: Option<Arc<dyn Treatment>> = None;

    let ensure_counted = || {
        require!(request.until.is_none(), "under {} the iterations are not known in advance", request.spell("until"));
        Ok(())
    };
    let beams = match ensure_counted().and_then(|()| sky.after(program, iterations)) {
        // What was removed has the fine detail, and so the input's beam.
        _ if is_removed || is_idle || domain.beams == Beams::default() => Ok(domain.beams.clone()),
        after => after,
    };
    let has_length = !is_idle && spec.has_length() || beyond.background.as_ref().is_some_and(|own| !own.is_uniform);
    let treatment: Option<Arc<dyn Treatment>> = match &quantity {
        &Quantity::Noise(noise) => {
            let propagated = Arc::new(Propagated { noise, sky, is_correlated: domain.is_correlated, is_removed });
            let background = beyond.background.as_ref();
            let known = || {
                let unknown = derivative.as_deref().or(request.inpaint.map(|_| "inpaint"));
                require!(unknown.is_none(), "that of {} is not worked out", request.spell(unknown.unwrap_or_default()));
                let is_correlated = !is_idle || is_removed || background.is_some();
                require!(beyond.blocks.is_none() || !is_correlated, "the smoothing correlates it within each block");
                ensure_counted()?;
                propagated.program(PlannedRun {
                    program,
                    iterations,
                    background,
                    first_slice: 0,
                    corner: Axes::both(0),
                })
            };
            known().map_err(|cause| Error::invalid(format!("the noise cannot be propagated: {cause}")))?;
            result = Product::Smooth;
            if beyond.blocks.is_some() { of_blocks.replace(propagated) } else { Some(propagated as _) }
        }
        &Quantity::Direction { turn } => {
            let name = program.name.as_deref().unwrap_or_default();
            require!(program.is_linear, "it holds directions, and {name} is for plain numbers; {as_numbers}");
            let unsuited = derivative.as_deref().or(request.background.as_ref().map(|_| "background"));
            let option = request.spell(unsuited.unwrap_or_default());
            require!(unsuited.is_none(), "it holds directions, and {option} is for plain numbers; {as_numbers}");
            // What was removed is a turn, which is a plain number.
            if beyond.blocks.is_some() && !is_removed {
                of_blocks = Some(Arc::new(Direction { turn }));
            }
            (!is_idle || beyond.inpainting.is_some()).then(|| Arc::new(Direction { turn }) as _)
        }
        Quantity::Component(component) if domain.has_partner && has_length && program.is_linear => {
            Vector::new(domain, component)?.map(|vector| Arc::new(vector) as _)
        }
        Quantity::Mixed => {
            return Err(Error::invalid(format!("it holds {quantity}; smooth those bands apart")));
        }
        Quantity::Colours => {
            let has_alpha = domain.leading().last().is_some_and(|last| last.is_colour && last.len == CHANNELS);
            let mixes_channels =
                program.volume.iter().filter_map(|volume| volume.leads.last()).any(|last| last.sigma > 0.0);
            (has_alpha && !mixes_channels).then(|| Arc::new(WithAlpha) as _)
        }
        _ if domain.beams.is_per_beam && !is_removed => {
            if let Err(cause) = &beams {
                return Err(Error::invalid(format!(
                    "its values are per beam, and the new beam is unknown: {cause}; {as_numbers}"
                )));
            }
            (blurs(program) && !is_idle).then(|| Arc::new(PerBeam(sky)) as _)
        }
        _ => None,
    };
    let beams = beams.unwrap_or_else(|cause| {
        spec.notices.push(format!("the result has no beam: {cause}"));
        Beams::default()
    });
    Ok(Chosen { treatment, of_blocks, beams, result })
}
