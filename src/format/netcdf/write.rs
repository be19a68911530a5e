//! Writes NetCDF: the field as `f32`, with the coordinates and attributes that go with it.

use anyhow::Result;
use netcdf_reader::{NcAttrValue, NcAttribute};

use super::{classic, copy, describe, file::Surroundings, hdf5, outline::Content};
use crate::{
    engine::limits::ensure_memory,
    format::{
        model::{Body, Description, Draft},
        storage::stand_in,
    },
};

/// A variable that is copied into NetCDF-4 is held as it is decoded, as bytes, and as chunks.
const HDF5_COPIES: u64 = 3;

/// NetCDF-4 stays NetCDF-4. Anything else becomes the oldest classic form that holds it.
pub fn draft(description: &Description) -> Result<Draft> {
    let input = description.metadata.native.get::<Surroundings>();
    let is_hdf5 = input.as_ref().is_some_and(|input| input.file.is_hdf5());
    let mut notices = vec![];
    let mut outline = match &input {
        Some(input) => copy::outline(description, input, &mut notices)?,
        None => describe::outline(description, &mut notices),
    };
    let nodata = description.nodata().unwrap_or(f32::NAN);
    for field in outline.variables.iter_mut().filter(|array| matches!(array.content, Content::Field)) {
        field.attributes.push(NcAttribute { name: "_FillValue".into(), value: NcAttrValue::Floats(vec![nodata]) });
    }

    let slice_bytes = description.shape().bytes();
    let earlier_slices = slice_bytes.saturating_mul(description.slices() as u64 - 1);
    let sizes = outline.variables.iter().map(|array| match array.content {
        Content::Field if is_hdf5 => slice_bytes,
        _ => outline.bytes(array),
    });
    let needed = match is_hdf5 {
        true => sizes.max().unwrap_or(0).saturating_mul(HDF5_COPIES).saturating_add(earlier_slices),
        false => sizes.fold(0, u64::saturating_add).saturating_mul(classic::COPIES),
    };
    let ensure_room = |bytes| ensure_memory(bytes, "building a NetCDF file, unlike .npy, .tif or .fits,");
    ensure_room(needed.saturating_add(slice_bytes))?;

    let body = Body::Encoded(Box::new(move |slices, file| {
        // The work has taken memory since the draft. That of the earlier slices comes back as they are written.
        ensure_room(needed - earlier_slices)?;
        let field =
            slices.into_iter().map(|slice| slice.values().iter().map(|&value| stand_in(value, nodata)).collect());
        match is_hdf5 {
            true => file.write_by_name(|path| hdf5::write(&outline, field, path))?,
            false => file.write_with(|out| classic::write(&outline, field, out))?,
        }
        Ok(vec![])
    }));
    Ok(Draft {
        notices,
        buffered_bytes: needed,
        keeps_rest: description.keeps_rest && input.is_some(),
        ..Draft::new(body)
    })
}
