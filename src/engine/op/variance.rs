//! The variance that a Gaussian leaves of independent noise: Σw²v ÷ (Σw)², over the valid cells.
//!
//! w is the whole run's weight on a cell. Near an edge a cell and its reflections count as one, so that their weights
//! are added before they are squared.

use super::composed::{Composed, Link};
use super::sums::Sums;
use super::weighted::Weighted;
use super::{Missing, Profile, Program, Properties, Taps, stencil};
use crate::engine::{Axes, Boundary, Error, Result, require};

/// Each cell within the radius of an edge has weights of its own, so their number grows with its square.
const MAX_RADIUS: usize = 2000;

/// The program of which one iteration propagates a variance through `iterations` of `program`.
pub fn of(program: &Program, iterations: u64) -> Result<Program> {
    if let Some(weighted) = program.downcast::<Weighted>() {
        require!(iterations == 1, "with weights it is worked out for one iteration only");
        return Ok(weighted.of_variance(of(&weighted.mean.program, 1)?));
    }
    let name = program.name.as_deref().unwrap_or("a Gaussian on the sphere");
    let (taps, uneven) = match (program.downcast::<Sums>(), &program.profile) {
        (Some(sums), _) => (&sums.taps, sums.uneven.clone()),
        (None, Profile::Separable(taps)) => (taps, Axes::default()),
        _ => return Err(Error::invalid(format!("the weights of {name} are not known in advance"))),
    };
    require!(program.missing != Missing::Conserve, "conserve gives a cell beside a gap a weight of its own");
    require!(
        iterations == 1 || program.is_periodic() && program.missing == Missing::Normalize,
        "several iterations add up to one filter only with normalize, and edges that reflect, mirror or wrap"
    );
    require!(
        iterations == 1 || uneven.all(Option::is_none) && program.leads().all(|lead| lead.uneven.is_none()),
        "along an uneven axis it is worked out for one iteration only"
    );
    let whole = |taps: &Taps| {
        let sigma = (taps.variance() * iterations as f64).sqrt();
        require!(sigma <= MAX_RADIUS as f64 / 6.0, "σ is over {} cells in all", MAX_RADIUS / 6);
        require!(taps.radius() <= MAX_RADIUS, "the radius is over {MAX_RADIUS} cells");
        Ok(stencil::repeated(taps, iterations))
    };
    let (taps, mut volume) = (taps.as_ref().try_map(whole)?, program.volume.clone());
    for lead in volume.iter_mut().flat_map(|volume| &mut volume.leads) {
        lead.taps = whole(&lead.taps)?;
    }
    Ok(Sums::variance(taps, uneven, Properties { volume, ..Properties::clone(program) }))
}

/// The same for what is left where the `second` smoothing, of so many iterations, is taken from the `first`.
/// That is Σ(w − u)²v, with each filter's weights divided by their sum.
pub fn of_difference([first, second]: [(&Program, u64); 2]) -> Result<Program> {
    let taps = |(program, iterations): (&Program, u64)| {
        require!(program.downcast::<Weighted>().is_none(), "that of a difference is not worked out with weights");
        let is_plain = program.missing == Missing::Normalize && !program.has_edge(Boundary::Fixed);
        require!(is_plain, "that of a difference is worked out only with normalize, and no fixed edge");
        if iterations == 0 {
            return Ok(Axes::both(Taps::identity()));
        }
        let variance = of(program, iterations)?;
        require!(
            variance.is_uniform && variance.volume.is_none(),
            "that of a difference is worked out only on an even map"
        );
        Ok(variance.downcast::<Sums>().expect("a variance is made of sums").taps.clone())
    };
    let (own, other, properties) = (taps(first)?, taps(second)?, Properties::clone(second.0));
    let terms = [
        (1.0, Sums::variance(own.clone(), Axes::default(), properties.clone())),
        (-2.0, Sums::covariance(own, other.clone(), properties.clone())),
        (1.0, Sums::variance(other, Axes::default(), properties)),
    ];
    Ok(Composed::of(terms.map(|(factor, program)| (factor, Link::once(program))).into(), Vec::new()))
}
