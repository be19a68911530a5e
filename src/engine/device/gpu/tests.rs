//! Every variant of every shader is valid WGSL, and translates for Vulkan, Metal and DirectX. No GPU is needed.

use std::collections::BTreeSet;

use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rayon::prelude::*;
use strum::VariantNames;

use super::convert::ConvertShader;
use super::shaders::FILES;
use super::{Shader, grid, preview, reduce};
use crate::engine::cells::CellType;

/// Shaders by their names and their sources.
#[derive(Default)]
pub struct Variants(BTreeSet<(&'static str, String)>);

impl Variants {
    pub fn add(&mut self, shader: &impl Shader) {
        self.0.extend([true, false].map(|fuses_fma| (shader.name(), shader.wgsl(fuses_fma))));
    }

    /// Each must translate, and every shader in `folder` that has an entry point must be among them.
    pub fn assert_translate(&self, folder: &str) {
        let files = FILES.get_dir(folder).unwrap_or(&FILES).files();
        for file in files.filter(|file| file.contents_utf8().unwrap().contains("@compute")) {
            let name = file.path().with_extension("");
            let is_included = FILES
                .dirs()
                .chain([&FILES])
                .flat_map(|dir| dir.files())
                .any(|other| other.contents_utf8().unwrap().contains(&format!("include {:?}", file.path())));
            assert!(is_included || self.0.iter().any(|(own, _)| name == **own), "no variant of {name:?} is listed");
        }
        self.0.par_iter().for_each(|(name, wgsl)| translate(wgsl).unwrap_or_else(|error| panic!("{name}: {error}")));
    }
}

fn translate(wgsl: &str) -> Result<(), Box<dyn std::error::Error>> {
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let capabilities =
        Capabilities::IMMEDIATES | Capabilities::SUBGROUP | Capabilities::FLOAT64 | Capabilities::SHADER_INT64;
    let mut validator = Validator::new(ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(wgsl))?;
    spv::write_vec(&module, &info, &spv::Options { lang_version: (1, 3), ..Default::default() }, None)?;
    // Only Vulkan is given numbers of 64 bits.
    if module.types.iter().any(|(_, kind)| kind.inner.scalar_width() == Some(8)) {
        return Ok(());
    }

    let options = msl::Options { lang_version: (2, 4), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default())?;
    metal.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;

    let immediates_target = Some(Default::default());
    // Without a newer compiler's library DX12 falls back to FXC, which has no subgroups.
    let has_subgroups = Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES).validate(&module).is_err();
    let shader_model = if has_subgroups { hlsl::ShaderModel::V6_0 } else { hlsl::ShaderModel::V5_1 };
    let options = hlsl::Options { shader_model, immediates_target, ..Default::default() };
    let directx = hlsl::Writer::new(String::new(), &options, &Default::default()).write(&module, &info, None)?;
    directx.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(())
}

#[test]
fn every_variant_translates() {
    let mut variants = Variants::default();
    let reductions = [preview::PREVIEW, reduce::SUMMARY, reduce::HISTOGRAM, reduce::CHANGE, preview::HILLSHADE];
    [grid::COPY, grid::SHIFT].iter().chain(&reductions).for_each(|shader| variants.add(shader));
    let kinds = || CellType::VARIANTS.iter().map(|name| name.parse().unwrap());
    for (input, is_aligned) in kinds().flat_map(|kind| [(kind, true), (kind, false)]) {
        for output in [None, Some(input), Some(CellType::Float32), Some(CellType::Uint8)] {
            variants.add(&ConvertShader::new(input, output, is_aligned, true));
        }
    }
    variants.assert_translate("");
}

#[test]
fn an_invalid_shader_is_refused() {
    assert!(translate(&grid::COPY.wgsl(true).replace("cells.x;", "1.5;")).is_err());
}
