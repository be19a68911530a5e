//! A recipe as the options that repeat it.

use std::fmt::Display;

use crate::engine::operator::{Axes, Missing, Recipe, StencilKind};

impl Recipe {
    /// Command-line options that give this recipe, unquoted. The boundary is always among them.
    pub fn arguments(&self) -> Vec<String> {
        let options = [
            ("--stencil", (self.stencil == StencilKind::Laplace).then(|| "laplace".to_owned())),
            ("--sigma", per_axis(self.sigma)),
            ("--radius", per_axis(self.radius)),
            ("--boundary", per_axis(self.boundary.map(|boundary| Some(boundary.name())))),
            ("--missing", (self.missing != Missing::default()).then(|| self.missing.name().to_owned())),
        ];
        options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
    }
}

fn per_axis<T: Display + PartialEq>(values: Axes<Option<T>>) -> Option<String> {
    match (values.x, values.y) {
        (None, None) => None,
        (Some(x), Some(y)) if x == y => Some(x.to_string()),
        (Some(x), Some(y)) => Some(format!("x={x},y={y}")),
        (Some(x), None) => Some(format!("x={x}")),
        (None, Some(y)) => Some(format!("y={y}")),
    }
}
