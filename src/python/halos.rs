//! What a chunk of a lazy array needs of its neighbours.

use crate::engine::domain::{Domain, Order};
use crate::engine::op::weighted::Weighted;
use crate::engine::request::Resolution;
use crate::engine::{Axes, Beyond, Boundary, FieldTraits, Job, Program};

/// A lazy array may have holes anywhere.
const UNSEEN: FieldTraits = FieldTraits { holes: true, faint: false };

/// For each axis, the halo that a part needs, and whether that goes round the ends. A halo that is longer than its axis
/// keeps that whole. Parts must start where blocks do, and then need no more for those.
pub fn of(resolution: &Resolution, domain: &Domain, joined_axis: Option<usize>) -> Vec<(usize, bool)> {
    let job = &Job { beyond: Beyond { blocks: None, ..resolution.job.beyond.clone() }, ..resolution.job.clone() };
    let (program, iterations) = job.whole();
    let whole = domain.dimensions.iter().map(|own| own.len).max().map_or(0, |longest| longest + 1);
    // `until` looks at the whole of a slice or a volume.
    let unless_whole = |halo: usize| if job.until.is_some() { whole } else { halo.min(whole) };
    let rims = job.beyond.inpainting.as_ref().map_or(0, |inpainting| inpainting.reach());
    let mut reach = program.operator.reach(iterations, UNSEEN).map(|reach| unless_whole(reach + rims));

    // As in the engine's own bands, a row on a globe or a mesh stays whole.
    let is_uniform = |own: &Program| own.downcast::<Weighted>().map_or(own, |own| &own.mean.program).is_uniform;
    let is_flat = [&job.settings.program].into_iter().chain(&job.beyond.background).all(is_uniform);
    if !is_flat || resolution.skips_last_column {
        reach.x = whole;
    }
    if rims > 0 && !domain.orders().is_ok_and(|orders| orders.all(Order::is_as_stored)) {
        reach = Axes::both(whole);
    }
    let leads = program.volume.iter().flat_map(|volume| &volume.leads);
    let leads = leads.map(|lead| (unless_whole(program.reach_along(lead, iterations, UNSEEN)), lead.boundary));
    let Axes { x, y } = reach.zip(program.boundary);
    let smoothed = Vec::from_iter(leads.chain([y, x]).map(|(halo, edge)| (halo, edge == Boundary::Wrap)));
    let mut halos = [vec![(0, false); domain.dimensions.len() - smoothed.len()], smoothed].concat();
    if let Some(axis) = joined_axis.filter(|_| job.treatment.is_some()) {
        halos[axis].0 = whole;
    }
    // A part's planes find their beams by the number of the first, so they must follow each other.
    if domain.beams.each.len() > 1 {
        let outermost = domain.leading().iter().position(|own| own.len > 1).unwrap_or(0);
        halos[..domain.leading().len()].iter_mut().skip(outermost + 1).for_each(|(halo, _)| *halo = whole);
    }
    halos
}
