//! The serial loop of `smoother`, over which speed-ups are reckoned.

use anyhow::Result;
use strum::VariantArray;

use super::rung::Rung;
use super::timing::{Budget, Timing, timed};
use crate::engine::Strategy;
use crate::engine::check::Check;
use crate::engine::field::{Boundary, Pattern, Shape};
use crate::engine::op::{Program, stencil};
use crate::report::classic;
use crate::report::profile::Totals;

/// The loop is bound by arithmetic, so a small field gives its rate.
const SHAPE: Shape = Shape::new(512, 512);
/// Enough to hide its two allocations, and too few for its arithmetic to drift.
const ITERATIONS: u64 = 32;

/// Whether the loop does the work of `program`, edges apart.
pub fn does(program: &Program) -> bool {
    Boundary::VARIANTS.iter().any(|&boundary| *program == stencil::standard(boundary))
}

/// The compiler vectorises this loop as it would one in C. The CPU's `naive` takes any stencil and
/// sums in `f64`, so a speed-up over that would flatter every rung.
pub fn measure(budget: Budget) -> Result<Rung> {
    let start = Pattern::Noise.generate(SHAPE)?;
    let result = classic::smooth(&start, ITERATIONS, drop)?;
    let timing = Timing::measure(budget.sampling, || timed(|| classic::smooth(&start, ITERATIONS, drop).map(drop)))?;
    let check = Check::new(&stencil::standard(Boundary::Fixed), SHAPE, ITERATIONS, start.summary());
    let (worst, _) = check.compare(SHAPE.whole(), &start, &result);
    Ok(Rung {
        asked: Strategy::Naive,
        ran: Strategy::Naive,
        shape: SHAPE,
        iterations: ITERATIONS,
        timing,
        kernels: Totals::default(),
        traffic: None,
        verdict: check.verdict(worst),
        checked_iterations: ITERATIONS,
    })
}
