//! The kernels' sources. They are Jinja templates, so that loops can be unrolled around the
//! stencil's weights.

use std::sync::LazyLock;

use minijinja::Environment;

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$((concat!($name, ".wgsl"), include_str!(concat!("../../../../shaders/", $name, ".wgsl")))),*]
    };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let sources = embedded![
        "across",
        "along",
        "boundary",
        "cells",
        "change",
        "coarsen",
        "copy",
        "fused",
        "fused_level",
        "histogram",
        "line",
        "missing",
        "naive",
        "preview",
        "refine",
        "scan",
        "summary",
        "tiled",
    ];
    for (name, source) in sources {
        templates.add_template(name, source).expect("the embedded shaders are well formed");
    }
    templates
});

/// The WGSL of `shaders/{name}.wgsl` for the values in `variant`.
pub fn render(name: &str, variant: &serde_json::Value) -> String {
    let template = TEMPLATES.get_template(&format!("{name}.wgsl")).expect("the shader is embedded");
    template.render(minijinja::value::Serde(variant)).expect("the variant has what the shader uses")
}

/// `weights` as WGSL literals that lose no digit.
pub fn literals(weights: &[f32]) -> Vec<String> {
    weights.iter().map(|weight| format!("{weight:e}f")).collect()
}

pub fn is_writable(source: &str, binding: usize) -> bool {
    source.contains(&format!("@binding({binding}) var<storage, read_write>"))
}

/// The names of the fields of a shader's `Params`, after `first_group`.
pub fn parameter_names(source: &str) -> Vec<String> {
    let body = source.split("struct Params {").nth(1).and_then(|rest| rest.split('}').next()).unwrap_or_default();
    let fields = body.lines().filter_map(|line| line.split("//").next()?.split_once(':'));
    fields.skip(1).map(|(name, _)| name.trim().to_owned()).collect()
}
