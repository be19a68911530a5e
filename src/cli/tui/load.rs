//! Reading a layer, and the widths that are typed for it.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    app::{Dataset, Loaded},
    cli::options::{self, SmoothingArgs},
    field::geo::{Axis, Geo, Width},
    format::{Layer, Selection},
    stencil::Axes,
};

pub fn read(selection: Selection, smoothing: &SmoothingArgs) -> Result<Box<Loaded>> {
    // An option that does not suit the file is refused before the long read.
    let (recipe, about_recipe) = smoothing.recipe(&selection.geo()?, selection.source().origin().is_pattern())?;
    let Layer { field, geo, mut notices } = selection.read(0)?;
    notices.extend(about_recipe);
    let dataset = Dataset { selection, geo, summary: field.summary() };
    Ok(Box::new(Loaded { dataset, field: Arc::new(field), recipe, notices }))
}

pub fn sigma_in_cells(text: &str, geo: &Geo) -> Result<Axes<Option<f64>>> {
    let widths = options::widths(text)?;
    let cells =
        |width: Option<Width>, axis| width.map(|width| geo.cells_for(width, axis).map(|(cells, _)| cells)).transpose();
    Ok(Axes { x: cells(widths.x, Axis::X)?, y: cells(widths.y, Axis::Y)? })
}
