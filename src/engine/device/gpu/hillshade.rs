//! The launch of `shaders/hillshade.wgsl`.

use super::{
    Context, Grid, Plain, Pool, halo_launches, parameters,
    preview::{Averaging, PREVIEW, pixel_means},
};
use crate::engine::{Field, Result, Shape, Span, Window, Work, field::Relief};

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
