//! The launch of `shaders/hillshade.wgsl`.

use super::{
    context::Context,
    grid::{Grid, halo_launches},
    parameters,
    pool::Pool,
    preview::{Averaging, PREVIEW, pixel_means},
    shaders::Plain,
};
use crate::engine::{
    Result,
    field::{Field, Relief, Shape, Window},
    spans::{Span, Work},
};

pub const HILLSHADE: Plain = Plain { name: "hillshade", ..PREVIEW };

pub fn hillshade(
    context: &mut Context,
    pool: &mut Pool,
    grid: &Grid,
    window: Window,
    pixels: Shape,
    relief: Relief,
) -> Result<Field> {
    // A slope at a seam takes a row from the next slab.
    let halos = halo_launches(context, &grid.layout, &grid.cells)?;
    if !halos.is_empty() {
        context.run(Span::pending("halos", Work::Support), &halos)?;
    }
    let parameters = parameters! {
        rows: grid.layout.shape.rows,
        cols: grid.layout.shape.cols,
        halo: grid.layout.halo.min(1),
        across: relief.across.to_bits(),
        down: relief.down.to_bits(),
        first_latitude: relief.latitudes[0].to_bits(),
        latitude_step: relief.latitudes[1].to_bits(),
    };
    pixel_means(context, pool, grid, window, pixels, Averaging { shader: HILLSHADE, name: "hillshade", parameters })
}
