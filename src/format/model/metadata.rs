//! What a file says about a slice, beyond its values.

use std::any::Any;
use std::sync::Arc;

use super::coding::Scaling;
use crate::engine::domain::{Affine, Frame, Geo, Grid, Placement};
use crate::engine::field::{Axes, Shape};
use crate::format::crs::Crs;

/// What goes with a slice into an output file.
#[derive(Clone, Default)]
pub struct Metadata {
    pub geo: Geo,
    pub crs: Option<Crs>,
    /// Files beside the input gave its position or its coordinate system, in place of any that `native` holds.
    pub is_placed_by_sidecar: bool,
    /// The file places its cells in a way that a grid cannot say: by a position for each, or by control points.
    pub is_placed_otherwise: bool,
    /// The stored value that stands for missing.
    pub nodata: Option<f64>,
    /// A stored value for missing that holds only while the type is kept, as FITS's BLANK does.
    pub blank: Option<f64>,
    pub scaling: Scaling,
    /// What a raster calls the band.
    pub label: Option<String>,
    /// A mask or an opacity hides cells.
    pub is_masked: bool,
    /// How a viewer turns the stored rows, as EXIF's code from 1 to 8.
    pub orientation: Option<u16>,
    /// The ICC profile of a picture's colours.
    pub profile: Option<Vec<u8>>,

    pub native: Native,
}

impl Metadata {
    /// Puts cells of `shape` on a map, whose coordinates are those of `crs`.
    pub fn place(&mut self, shape: Shape, affine: Affine, crs: Option<Crs>) {
        let frame = crs.as_ref().map_or(Frame::Unnamed, Crs::frame);
        self.geo.grid = Some(Grid { shape, placement: Placement::Affine(affine), frame });
        self.geo.units = self.geo.units.take().or_else(|| crs.as_ref()?.unit_of_heights());
        self.geo.ground = crs.as_ref().map(Crs::ground).unwrap_or_default();
        self.crs = crs;
    }

    /// Places blocks of these `sides` where the cells were. An even grid stays even, though its last blocks be partial.
    pub fn coarsen(&mut self, sides: Axes<usize>) {
        let Some(grid) = &mut self.geo.grid else { return };
        let means = |centres: &[f64], side| {
            centres.chunks(side).map(|block: &[f64]| block.iter().sum::<f64>() / block.len() as f64).collect()
        };
        grid.placement = match (grid.affine(), &grid.placement) {
            (Some(affine), _) | (_, &Placement::Affine(affine)) => Placement::Affine(Affine {
                per_col: affine.per_col.map(|step| step * sides.x as f64),
                per_row: affine.per_row.map(|step| step * sides.y as f64),
                ..affine
            }),
            (_, Placement::Centres { x, y }) => Placement::Centres { x: means(x, sides.x), y: means(y, sides.y) },
            (_, Placement::Transposed { x, y }) => Placement::Transposed { x: means(x, sides.y), y: means(y, sides.x) },
        };
        grid.shape = grid.shape.in_blocks(sides);
    }
}

/// Metadata that only a file of the input's own format can take. Its type is that format's business.
#[derive(Clone, Default)]
pub struct Native(Option<Arc<dyn Any + Send + Sync>>);

impl Native {
    pub fn new<T: Any + Send + Sync>(metadata: Arc<T>) -> Self {
        Self(Some(metadata))
    }

    /// `None` where the input is of another format.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.0.clone()?.downcast().ok()
    }
}
