//! The kernels' sources. They are Jinja templates, so that loops can be unrolled around the
//! stencil's weights.

use std::sync::LazyLock;

use include_dir::{Dir, File, include_dir};
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

pub static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/shaders");

/// Each is parsed when it is first needed.
static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_loader(|name| Ok(FILES.get_file(name).and_then(File::contents_utf8).map(String::from)));
    templates
});

/// One variant of a kernel. Its fields are the names that the template may use.
pub trait Shader: Serialize + std::fmt::Debug {
    /// The file in `shaders/`, without its extension.
    fn name(&self) -> &'static str;

    /// The size of its workgroups.
    fn block(&self) -> [u32; 2];

    /// `fuses_fma` is whether the device's `fma` is sure to round only once.
    fn wgsl(&self, fuses_fma: bool) -> String {
        #[derive(Serialize)]
        struct Names<S> {
            #[serde(flatten)]
            variant: S,
            fuses_fma: bool,
        }
        let template = TEMPLATES.get_template(&format!("{}.wgsl", self.name())).expect("the shader is embedded");
        let names = minijinja::value::Serde(Names { variant: self, fuses_fma });
        template.render(names).expect("the variant has what the shader uses")
    }
}

/// Implements [`Shader`] for a type whose variants all have one file and one size of workgroup.
macro_rules! shader {
    ($variant:ty, $name:literal, $block:expr) => {
        impl $crate::engine::device::gpu::Shader for $variant {
            fn name(&self) -> &'static str {
                $name
            }

            fn block(&self) -> [u32; 2] {
                $block
            }
        }
    };
}
pub(crate) use shader;

/// A kernel with one variant.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plain {
    pub name: &'static str,
    pub block: [u32; 2],
}

impl Shader for Plain {
    fn name(&self) -> &'static str {
        self.name
    }

    fn block(&self) -> [u32; 2] {
        self.block
    }
}

/// `weights` as WGSL literals that lose no digit.
pub fn literals(weights: &[f32]) -> Vec<String> {
    weights.iter().map(|weight| format!("{weight:e}f")).collect()
}
