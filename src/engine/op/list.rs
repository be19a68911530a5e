//! The list of operators.

use super::chain::Chain;
use super::{Program, Spec};
use crate::engine::Result;

/// Gives the operator's program, or `None` if the request is not for it.
type Build = fn(&mut Spec) -> Result<Option<Program>>;

/// The first that takes a request does it. The last takes any.
const OPERATORS: &[Build] = &[
    super::beam::build,
    super::sums::build,
    super::bilateral::build,
    super::diffusion::build,
    super::sphere::build,
    super::stencil::build,
];

/// The program for `spec`. An operator that works within a slice is chained with the filter along the other axes.
pub fn build(spec: &mut Spec) -> Result<Program> {
    // The stencil takes a volume whole, but only an even one.
    let uneven = spec.volume.take_if(|volume| volume.is_uneven() && spec.uneven.all(Option::is_none));
    let built = OPERATORS.iter().find_map(|build| build(spec).transpose());
    let program = built.expect("the last operator takes any request")?;
    spec.volume = uneven.or(spec.volume.take());
    match spec.volume.clone() {
        Some(volume) if program.volume.is_none() => Chain::through(program, volume),
        _ => Ok(program),
    }
}
