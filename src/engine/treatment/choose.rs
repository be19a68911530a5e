//! The treatment that a quantity needs, or why it cannot be smoothed.

use std::sync::Arc;

use super::Treatment;
use super::beam::{PerBeam, SkyBeams, blurs};
use super::direction::Direction;
use super::footprint::{CHANNELS, WithAlpha};
use super::noise::Propagated;
use super::vector::Vector;
use crate::engine::domain::{Beams, Quantity};
use crate::engine::op::Spec;
use crate::engine::request::{Product, StatedQuantity};
use crate::engine::{Error, Program, Result, require};

#[derive(Default)]
pub struct Chosen {
    /// `None` for plain numbers.
    pub treatment: Option<Arc<dyn Treatment>>,
    /// Those of the result.
    pub beams: Beams,
}

/// For `iterations` of the `program` that was built from `spec`.
pub fn choose(spec: &mut Spec, program: &Program, iterations: u64) -> Result<Chosen> {
    let (request, domain, quantity) = (spec.request, spec.domain, spec.quantity());
    let as_numbers = format!("{} averages the numbers all the same", request.spell("quantity=number"));
    require!(
        quantity.has_a_mean() || iterations == 0,
        "it holds {quantity}, which have no mean; {} converts them, and {as_numbers}",
        request.spell("iterations=0")
    );
    let changes_nothing = iterations == 0 || !blurs(program) && program.volume.is_none();
    if changes_nothing || request.quantity == Some(StatedQuantity::Number) {
        return Ok(Chosen { treatment: None, beams: domain.beams.clone() });
    }

    let (sky, is_removed) = (SkyBeams::new(domain), request.result == Some(Product::Removed));
    let ensure_counted = || {
        require!(request.until.is_none(), "under {} the iterations are not known in advance", request.spell("until"));
        Ok(())
    };
    let beams = match ensure_counted().and_then(|()| sky.after(program, iterations)) {
        // What was removed has the fine detail, and so the input's beam.
        _ if is_removed || domain.beams == Beams::default() => Ok(domain.beams.clone()),
        after => after,
    };
    let treatment: Option<Arc<dyn Treatment>> = match &quantity {
        &Quantity::Noise(noise) => {
            let propagated = Propagated { noise, sky, is_correlated: domain.is_correlated };
            let known = || {
                require!(!is_removed, "that of {} is not worked out", request.spell("result=removed"));
                ensure_counted().and_then(|()| propagated.program(program, iterations))
            };
            known().map_err(|cause| Error::invalid(format!("the noise cannot be propagated: {cause}")))?;
            Some(Arc::new(propagated))
        }
        &Quantity::Direction { turn } => {
            let name = program.name.as_deref().unwrap_or_default();
            require!(program.is_linear, "it holds directions, and {name} is for plain numbers; {as_numbers}");
            Some(Arc::new(Direction { turn }))
        }
        Quantity::Component(component) if domain.has_partner && spec.has_length() && program.is_linear => {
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
            blurs(program).then(|| Arc::new(PerBeam(sky)) as _)
        }
        _ => None,
    };
    let beams = beams.unwrap_or_else(|cause| {
        spec.notices.push(format!("the result has no beam: {cause}"));
        Beams::default()
    });
    Ok(Chosen { treatment, beams })
}
