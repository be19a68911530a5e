//! A variable that is copied onto the blocks of a coarsened field.

use std::sync::Arc;

use netcdf_reader::{NcAttrValue, NcAttribute, NcType};

use super::file::File;
use super::outline::{Array, Content};
use crate::format::cf::blocks::InBlocks;

/// They say how to read the stored numbers.
const OF_THE_PACKING: [&str; 6] = ["scale_factor", "add_offset", "_Unsigned", "valid_range", "valid_min", "valid_max"];

/// Gives `array` the values of `blocks`, and a type that holds them.
pub fn fill(array: &mut Array, file: &Arc<File>, blocks: InBlocks) {
    if !blocks.keeps_numbers() {
        let is_marker = |own: &NcAttribute| ["_FillValue", "missing_value"].contains(&&*own.name);
        let may_be_missing = array.attributes.iter().any(is_marker);
        array.attributes.retain(|own| !is_marker(own) && !OF_THE_PACKING.contains(&&*own.name));
        let (dtype, value) = match array.dtype {
            NcType::Float => (NcType::Float, NcAttrValue::Floats(vec![f32::NAN])),
            _ => (NcType::Double, NcAttrValue::Doubles(vec![f64::NAN])),
        };
        array.dtype = dtype;
        array.attributes.extend(may_be_missing.then(|| NcAttribute { name: "_FillValue".into(), value }));
    }
    array.content = Content::Blocks(file.clone(), Box::new(blocks));
}
