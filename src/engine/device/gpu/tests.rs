//! Every variant of every shader is valid WGSL, and translates for Vulkan, Metal and DirectX. No GPU is needed.

use std::collections::BTreeSet;

use naga::{
    back::{hlsl, msl, spv},
    valid::{Capabilities, ValidationFlags, Validator},
};
use rayon::prelude::*;

use super::{
    along::{AlongShader, Decode},
    around_holes::{DirectShader, RefineHolesShader, TAILS},
    diffusion::DiffusionShader,
    fused::{CoverSource, Fused},
    grid, reduce,
    shaders::{Iteration, SOURCES, Shader},
    sphere::SphereShader,
    step::CellShader,
    tuning::Tuning,
    two_grid::{CoarsenShader, RefineShader},
    wide::{AcrossShader, Purpose},
};
use crate::engine::{
    device::Setup,
    domain::Joins,
    field::Axes,
    op::{Boundary, Missing, Operator, Stencil, Taps},
};

const RULES: [Option<Missing>; 4] = [None, Some(Missing::Normalize), Some(Missing::Conserve), Some(Missing::Fill)];

/// Each rule for missing cells with each kind of stencil, under boundaries that take turns.
fn setups() -> Vec<Setup> {
    let gaussian = |x, y| Stencil::Gaussian(Axes { x, y }.map(|radius| Taps::sampled(1.5, radius)));
    let stencils = [gaussian(2, 2), gaussian(0, 1), gaussian(7, 0), Stencil::Laplace, gaussian(12, 9)];
    let pairs = stencils.iter().flat_map(|stencil| RULES.map(|rule| (stencil.clone(), rule)));
    let setup = |(turn, (stencil, rule)): (usize, (Stencil, Option<Missing>))| {
        let boundary = Axes { x: turn, y: turn + turn / 6 }.map(|turn| Boundary::ALL[turn % 6]);
        let operator = Operator { stencil, boundary, missing: rule.unwrap_or_default(), volume: None };
        Setup::new(operator, rule.is_some())
    };
    let standard = Boundary::ALL.map(|edge| Setup::new(Operator::standard(edge), false));
    pairs.enumerate().map(setup).chain(standard).collect()
}

#[derive(Default)]
struct Variants(BTreeSet<(&'static str, String)>);

impl Variants {
    fn add(&mut self, shader: &impl Shader) {
        self.0.insert((shader.name(), shader.wgsl()));
    }
}

fn variants() -> Variants {
    let mut variants = Variants::default();
    [
        grid::COPY,
        grid::SHIFT,
        reduce::PREVIEW,
        super::hillshade::HILLSHADE,
        reduce::SUMMARY,
        reduce::HISTOGRAM,
        reduce::CHANGE,
    ]
    .iter()
    .for_each(|s| variants.add(s));
    variants.add(&TAILS);
    for (edge, rule) in Boundary::ALL.into_iter().zip(RULES.into_iter().cycle()) {
        SphereShader::NAMES.into_iter().for_each(|name| variants.add(&SphereShader::new(name, edge, rule)));
    }
    variants.add(&DiffusionShader::new(Joins::default(), 128));
    variants.add(&DiffusionShader::new(Joins { overlap: [Some(0); 2], fold: Some([9, 9]) }, 1024));
    let vendors = ["nvidia", "amd", "intel", "apple"].map(|vendor| Tuning::typical(vendor).unwrap());
    let others = [Tuning { drops_stray_stores: true, ..vendors[0] }, vendors[0].step_down().unwrap()];
    for setup in setups() {
        for tiled in [false, true] {
            variants.add(&CellShader { iteration: Iteration::new(&setup), tiled, block: [64, 4], rows_each: 4 });
        }
        for fused in vendors.into_iter().chain(others).filter_map(|tuning| Fused::new(tuning, &setup)) {
            // Deeper passes only repeat the second level, except for the default stencil's.
            let is_standard = setup.operator == Operator::standard(Boundary::Fixed);
            variants.add(&fused.shader(if is_standard { fused.depth } else { fused.depth.min(2) }));
            variants.add(&fused.series_shader());
            if setup.masked {
                variants.add(&fused.cover_shader(CoverSource::Mask));
                variants.add(&fused.cover_shader(CoverSource::Holes));
            }
        }
    }
    for (turn, edge) in Boundary::ALL.into_iter().enumerate() {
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
    variants
}

fn translate(wgsl: &str) -> Result<(), Box<dyn std::error::Error>> {
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES | Capabilities::SUBGROUP);
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(wgsl))?;
    spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 3), ..Default::default() }, None)?;

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default())?;
    metal.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;

    let immediates_target = Some(Default::default());
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, immediates_target, ..Default::default() };
    let directx = hlsl::Writer::new(String::new(), &options, &Default::default()).write(&module, &info, None)?;
    directx.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(())
}

#[test]
fn every_variant_translates_for_every_api() {
    let variants = variants().0;
    let is_included = |file: &str| SOURCES.iter().any(|(_, source)| source.contains(&format!("include \"{file}\"")));
    for (file, _) in SOURCES.iter().filter(|(file, _)| !is_included(file)) {
        assert!(variants.iter().any(|(name, _)| *file == format!("{name}.wgsl")), "no variant of {file} is listed");
    }
    variants.par_iter().for_each(|(name, wgsl)| translate(wgsl).unwrap_or_else(|error| panic!("{name}: {error}")));
}

#[test]
fn an_invalid_shader_is_refused() {
    assert!(translate(&grid::COPY.wgsl().replace("cells.x;", "1.5;")).is_err());
}
