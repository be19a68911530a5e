//! A layer that has been read, and the smoothing that the options give it.

use std::sync::Arc;

use crate::{
    engine::{
        field::{Field, Summary, geo::Geo},
        operator::{Axes, Recipe},
    },
    format::Selection,
};

/// A width as the user gave it, with its unit.
#[derive(Clone, Debug, PartialEq)]
pub struct GivenWidth {
    pub is_fwhm: bool,
    pub text: String,
    /// What it comes to, in cells.
    pub sigma: Axes<Option<f64>>,
}

impl GivenWidth {
    /// False where the engine has yet to take the width up, or has refused it.
    pub fn describes(&self, recipe: &Recipe) -> bool {
        self.sigma == recipe.sigma
    }
}

/// The layer that is being smoothed.
pub struct LayerInfo {
    pub selection: Selection,
    pub geo: Geo,
    pub summary: Summary,
}

pub struct Loaded {
    pub layer: LayerInfo,
    pub field: Arc<Field>,
    /// What the command line means for this layer.
    pub recipe: Recipe,
    pub width: Option<GivenWidth>,
    pub notices: Vec<String>,
}
