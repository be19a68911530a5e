//! Copying variables whose types their NetCDF-4 file defines: enumerations, compounds and opaque bytes.

use anyhow::{Context, Result};
use rust_hdf5::format::FormatContext;
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File};

use super::outline::{Array, Content};
use super::values::is_own_type;

/// The types that an output has so far, each with its path.
#[derive(Default)]
pub struct OwnTypes(Vec<(DatatypeMessage, String)>);

impl OwnTypes {
    /// Defines the type of `array` in `file`, if it is user-defined, and returns its path.
    /// The decoder does not give the type's name, so it is named after the array.
    pub fn commit(&mut self, file: &H5File, array: &Array) -> Result<Option<String>> {
        if !is_own_type(&array.dtype) {
            return Ok(None);
        }
        let datatype = datatype(&original(array)?.raw_datatype()?)?;
        if let Some((_, path)) = self.0.iter().find(|(known, _)| *known == datatype) {
            return Ok(Some(path.clone()));
        }
        let name = format!("{}_type", array.path.replace('/', "_"));
        file.commit_datatype(&name, datatype.clone())?;
        self.0.push((datatype, format!("/{name}")));
        Ok(Some(format!("/{name}")))
    }
}

/// Copies an attribute that is one value of the array's user-defined type, such as its fill.
pub fn copy_attribute(array: &Array, name: &str, target: &H5Dataset) -> Result<()> {
    let attribute = original(array)?.raw_attributes()?.into_iter().find(|own| own.name() == name);
    let (message, encoded) = attribute.with_context(|| format!("the attribute {name} cannot be read"))?.into_parts();
    Ok(target.set_attr_typed(name, datatype(&encoded)?, message.raw_data)?)
}

fn original(array: &Array) -> Result<hdf5_reader::Dataset> {
    let Content::Copied(file, entry, _) = &array.content else { unreachable!("only a copy has such a type") };
    Ok(file.hdf5.as_ref().context("only NetCDF-4 has such types")?.dataset(&entry.path)?)
}

fn datatype(encoded: &[u8]) -> Result<DatatypeMessage> {
    Ok(DatatypeMessage::decode(encoded, &FormatContext::default_v3())?.0)
}
