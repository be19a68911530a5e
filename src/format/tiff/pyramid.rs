//! The overviews of a Cloud Optimized GeoTIFF.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use tiff::tags::Tag;

use super::header::{Entries, Value};
use super::image::Image;
use crate::engine::field::{Shape, Window};
use crate::format::model::Spool;

/// By this text, right after the file's first bytes, GDAL knows that the directories come first and what frames a tile.
pub const PREAMBLE: &str = "GDAL_STRUCTURAL_METADATA_SIZE=000140 bytes\nLAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\n\
    BLOCK_LEADER=SIZE_AS_UINT4\nBLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";

/// GDAL's 512, or less where a pixel has so many bytes that a tile would pass 16 MiB.
pub fn tile(pixel_bytes: usize) -> Shape {
    let side = [512, 256, 128, 64, 32].into_iter().find(|side| side * side * pixel_bytes <= 16 << 20).unwrap_or(16);
    Shape::new(side, side)
}

/// `full`, and overviews that each halve the last, until one tile holds it.
pub fn levels(full: Image) -> Vec<Image> {
    let overview = |last: &Image| {
        let mut notes = Entries::default();
        notes.set(Tag::NewSubfileType, Value::Longs(vec![1]));
        let shape = Shape::new(last.shape.rows.div_ceil(2), last.shape.cols.div_ceil(2));
        (last.shape.rows > last.block.rows || last.shape.cols > last.block.cols).then(|| Image {
            shape,
            notes,
            ..last.clone()
        })
    };
    std::iter::successors(Some(full), overview).collect()
}

/// Each cell is the mean of the valid ones of `fine` that it covers, by area, since both span the same ground.
/// Of classes it is the one that covers the most.
pub fn shrink(fine: &Spool, level: &Image, folder: &Path) -> Result<Spool> {
    let shape = level.shape;
    let coarse = fine.like(folder, shape)?;
    let Shape { rows, cols } = fine.shape();
    let across: Vec<_> = (0..shape.cols).map(|col| cover(col, shape.cols, cols)).collect();
    coarse.bands().collect::<Vec<_>>().into_par_iter().try_for_each(|(slice, band)| {
        band.row_range().try_for_each(|row| {
            let down = cover(row, shape.rows, rows);
            let top = down[0].0;
            let values = fine.read(slice, Window::new(top..top + down.len(), 0..cols))?;
            let summary = |across: &Vec<(usize, f64)>| {
                let values = &values;
                let parts = down.iter().flat_map(|&(row, height)| {
                    across.iter().map(move |&(col, width)| (values[(row - top) * cols + col], height * width))
                });
                let parts = parts.filter(|(value, _)| !value.is_nan());
                if level.has_classes {
                    let area_of =
                        |class: f64| parts.clone().filter(|part| part.0 == class).map(|part| part.1).sum::<f64>();
                    let classes = parts.clone().map(|(class, _)| class);
                    return classes.max_by(|&a, &b| area_of(a).total_cmp(&area_of(b))).unwrap_or(f64::NAN);
                }
                let (sum, area) = parts.fold((0.0, 0.0), |(sum, area), (value, own)| (sum + value * own, area + own));
                sum / area
            };
            coarse.write(
                slice,
                Window::new(row..row + 1, 0..shape.cols),
                &across.iter().map(summary).collect::<Vec<f64>>(),
            )
        })
    })?;
    Ok(coarse)
}

/// Along an axis of `coarse` or of `fine` cells: the fine ones under coarse cell `index`, each with its covered share.
fn cover(index: usize, coarse: usize, fine: usize) -> Vec<(usize, f64)> {
    // In units that both sizes of cell are whole numbers of.
    let (start, end) = (index * fine, (index + 1) * fine);
    let share = |cell: usize| (end.min((cell + 1) * coarse) - start.max(cell * coarse)) as f64 / coarse as f64;
    (start / coarse..end.div_ceil(coarse)).map(|cell| (cell, share(cell))).collect()
}
