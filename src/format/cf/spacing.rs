//! The distances between slices, by a coordinate variable and its bounds.

use std::ops::Range;

use super::header::{Declaration, Header};
use super::packing::Packing;
use super::{calendar, coordinates};
use crate::engine::domain::{Equivalence, Spacing};
use crate::format::model::Sample;

/// Of a coordinate's values at `indices`. A time's unit is what comes before its `since`.
pub fn spacing(header: &Header, coordinate: &Declaration, indices: Range<usize>) -> Option<Spacing> {
    let centres = coordinates::centres(header, coordinate).ok()?;
    let centres = centres.get(indices.clone())?;
    let largest = centres.iter().fold(0.0, |largest: f64, centre| largest.max(centre.abs()));
    let rounding = if coordinate.sample? == Sample::F32 { largest * f64::from(f32::EPSILON) } else { 0.0 };
    let (usual_units, equivalence) = match coordinates::is_latitude(coordinate) {
        true => ("degrees_north", Some(Equivalence::Latitude)),
        false => ("", calendar::mean_year(coordinate.text("calendar")).map(|days| Equivalence::Year { days })),
    };
    let unit = coordinate.text("units").unwrap_or(usual_units).split(" since ").next()?;
    Some(Spacing { equivalence, ..Spacing::of(centres, rounding, unit, || extents(header, coordinate, indices))? })
}

/// `None` unless its bounds give every cell an extent. Instants often have bounds that give none.
fn extents(header: &Header, coordinate: &Declaration, indices: Range<usize>) -> Option<Vec<f64>> {
    let bounds = header.named_by(coordinate, "bounds").into_iter().next()?;
    if !bounds.dimensions.iter().map(|own| own.len).eq([coordinate.dimensions[0].len, 2]) {
        return None;
    }
    let (stored, packing) = ((header.read_values)(bounds, &[indices, 0..2]).ok()?, Packing::of(bounds));
    let extent = |&[start, end]: &[f64; 2]| {
        let is_stated = [start, end].iter().all(|&bound| Some(bound) != packing.declared_fill);
        let extent = (packing.unpack(end) - packing.unpack(start)).abs();
        (is_stated && extent.is_normal()).then_some(extent)
    };
    stored.as_chunks().0.iter().map(extent).collect()
}
