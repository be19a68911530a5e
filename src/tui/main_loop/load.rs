//! Reading a layer.

use std::sync::Arc;

use anyhow::Result;

use super::launch::{Smoothing, Tuned};
use crate::{
    format::{Layer, Selection},
    tui::app::{LayerInfo, Loaded},
};

pub fn read(selection: Selection, smoothing: &Smoothing) -> Result<Box<Loaded>> {
    // An option that does not suit the file is refused before the long read.
    let Tuned { recipe, width, notices: about_recipe } = smoothing(selection.source().origin(), &selection.geo()?)?;
    let Layer { field, geo, mut notices } = selection.read(0)?;
    notices.extend(about_recipe);
    let layer = LayerInfo { selection, geo, summary: field.summary() };
    Ok(Box::new(Loaded { layer, field: Arc::new(field), recipe, width, notices }))
}
