//! Every variant of the stencil's shaders translates for every API.

use strum::VariantArray;

use super::Fused;
use super::along::{AlongShader, Decode};
use super::around_holes::{DirectShader, RefineHolesShader, TAILS};
use super::fused::CoverSource;
use super::iteration::Iteration;
use super::step::CellShader;
use super::two_grid::{CoarsenShader, RefineShader};
use super::walk::{Walk, WalkAcrossShader, WalkAlongShader};
use super::wide::{AcrossShader, Purpose};
use crate::engine::device::gpu::Tuning;
use crate::engine::device::gpu::tests::Variants;
use crate::engine::op::stencil::{Setup, Stencil, Weights};
use crate::engine::{Axes, Boundary, Missing, Mode, Taps};

const RULES: [Option<Missing>; 4] = [None, Some(Missing::Normalize), Some(Missing::Conserve), Some(Missing::Fill)];

fn standard(boundary: Boundary) -> Stencil {
    Stencil::new(Weights::Gaussian(Axes::both(Taps::standard())), Axes::both(boundary), Missing::default(), None)
}

/// Each rule for missing cells with each kind of weights, under boundaries that take turns; and whether it has holes.
fn stencils() -> Vec<(Stencil, bool)> {
    let gaussian = |x, y| Weights::Gaussian(Axes { x, y }.map(|radius| Taps::sampled(1.5, radius)));
    let weights = [gaussian(2, 2), gaussian(0, 1), gaussian(7, 0), Weights::Laplace, gaussian(12, 9)];
    let pairs = weights.iter().flat_map(|weights| RULES.map(|rule| (weights.clone(), rule)));
    let stencil = |(turn, (weights, rule)): (usize, (Weights, Option<Missing>))| {
        let boundary = Axes { x: turn, y: turn + turn / 6 }.map(|turn| Boundary::VARIANTS[turn % 6]);
        (Stencil::new(weights, boundary, rule.unwrap_or_default(), None), rule.is_some())
    };
    pairs.enumerate().map(stencil).chain(Boundary::VARIANTS.iter().map(|&edge| (standard(edge), false))).collect()
}

#[test]
fn every_variant_translates() {
    let mut variants = Variants::default();
    variants.add(&TAILS);
    let vendors = ["nvidia", "amd", "intel", "apple"].map(|vendor| Tuning::typical(vendor).unwrap());
    let others = [Tuning { drops_stray_stores: true, ..vendors[0] }, vendors[0].step_down().unwrap()];
    for (stencil, masked) in stencils() {
        let setup = Setup::new(&stencil, Mode { masked, ..Mode::default() });
        for tiled in [false, true] {
            variants.add(&CellShader { iteration: Iteration::new(&setup), tiled, block: [64, 4], rows_each: 4 });
        }
        for fused in vendors.into_iter().chain(others).filter_map(|tuning| Fused::new(tuning, &setup)) {
            // Deeper passes only repeat the second level, except for the default stencil's.
            let is_standard = stencil == standard(Boundary::Fixed);
            variants.add(&fused.shader(if is_standard { fused.depth } else { fused.depth.min(2) }));
            variants.add(&fused.series_shader());
            if masked {
                variants.add(&fused.cover_shader(CoverSource::Mask));
                variants.add(&fused.cover_shader(CoverSource::Holes));
            }
        }
    }
    for (turn, edge) in Boundary::VARIANTS.iter().copied().enumerate() {
        let boundary = Axes::both(edge.name());
        for decode in [Decode::Plain, Decode::Values, Decode::Mask, Decode::Holes] {
            variants.add(&AlongShader::new(edge, decode));
        }
        variants.add(&AlongShader::down(edge, turn % 2 == 0));
        let (rows_each, down_first) = ([8, 16][turn % 2], turn < 3);
        let across = |purpose, missing| AcrossShader { boundary, missing, purpose, rows_each, down_first };
        for missing in RULES.map(|rule| rule.map(Missing::name)) {
            variants.add(&across(Purpose::Step, missing));
            variants.add(&across(Purpose::Series, missing));
        }
        for purpose in [Purpose::Partial, Purpose::Mask, Purpose::Holes] {
            variants.add(&across(purpose, None));
        }
        variants.add(&WalkAlongShader::new(Walk::new(3 * turn), edge, Decode::Values));
        variants.add(&WalkAcrossShader { walk: Walk::new(3 * turn), variant: across(Purpose::Step, None) });
        variants.add(&DirectShader::new(Axes::both(edge), 30 * turn));
        let span = [1, 16, 36][turn % 3];
        variants.add(&CoarsenShader { boundary, span, group: 1 + turn % 5, long: turn % 2 == 0, holes: turn < 3 });
        variants.add(&RefineShader { span });
        let missing = ["normalize", "conserve"][turn % 2];
        variants.add(&RefineHolesShader {
            span,
            group: 1 + turn % 5,
            missing,
            tails: turn % 2 == 0,
            outside: turn < 3,
            tile: 32,
        });
    }
    variants.assert_translate("stencil");
}
