//! The names, attributes and coordinates of arrays that are in memory.
//!
//! They are written as a NetCDF file that ends where its fields would begin, so that they are read as any file's are.

use std::sync::Arc;

use anyhow::{Result, bail};
use netcdf_reader::NcType;

use super::{
    attributes::{of_numbers, of_text},
    classic, coordinates,
    file::File,
    outline::{Array, Content, Outline},
    read::NetCdf,
};
use crate::{
    engine::domain::Spacing,
    format::{model::Reader, storage::Blob},
};

pub struct Label {
    pub name: String,
    pub dimensions: Vec<(String, usize)>,
    pub attributes: Vec<(String, Attribute)>,
    /// As NumPy names it.
    pub dtype: String,
    /// In this machine's byte order; `None` for a field.
    pub values: Option<Vec<u8>>,
}

pub enum Attribute {
    Text(String),
    Numbers(Vec<f64>),
}

/// The fields, in their order and with big-endian cells, would complete the file.
pub fn encode(mut labels: Vec<Label>) -> Result<Vec<u8>> {
    labels.sort_by_key(|label| label.values.is_none());
    let mut outline = Outline { groups: vec![(String::new(), vec![])], ..Outline::default() };
    for (number, label) in labels.into_iter().enumerate() {
        let dtype = match label.dtype.as_str() {
            "float32" => NcType::Float,
            "float64" => NcType::Double,
            "int64" => NcType::Int64,
            other => bail!("{} has the type {other}", label.name),
        };
        let place = |(name, len): &(String, usize)| {
            let known = outline.dimensions.iter().position(|dimension| dimension.path == *name);
            known.unwrap_or_else(|| outline.add_dimension(name, *len, false))
        };
        let dimensions = label.dimensions.iter().map(place).collect();
        let attributes = label.attributes.iter().map(|(name, value)| match value {
            Attribute::Text(text) => of_text(name, text),
            Attribute::Numbers(numbers) => of_numbers(name, numbers),
        });
        let content = label.values.map_or(Content::Field(number), Content::Bytes);
        outline.variables.push(Array {
            path: label.name,
            dtype,
            dimensions,
            attributes: attributes.collect(),
            content,
        });
    }
    classic::before_fields(outline)
}

/// What [`encode`] gave.
pub struct Header(Arc<File>);

impl Header {
    pub fn open(bytes: &[u8]) -> Result<Self> {
        File::open_unchecked(&Blob::from(bytes.to_vec())).map(Arc::new).map(Self)
    }

    pub fn reader(&self) -> Result<Box<dyn Reader>> {
        NetCdf::read_entries(Arc::clone(&self.0), |_, _| None)
    }

    /// Of a dimension that has a coordinate: its spacing, if that is even.
    pub fn spacing(&self, dimension: &str, len: usize) -> Option<Option<Spacing>> {
        let coordinate = self.0.entry(dimension).filter(|entry| entry.variable.shape() == [len as u64])?;
        Some(coordinates::spacing(&self.0, coordinate, 0..len))
    }

    /// The dimensions of `field` that are y and x.
    pub fn map_of(&self, field: &str) -> Option<[String; 2]> {
        let entry = self.0.entry(field)?;
        let (map, _) = [2, 1].into_iter().find_map(|least_len| coordinates::find_map(&self.0, entry, least_len))?;
        Some(map.map(|axis| entry.variable.dimensions[axis].name.clone()))
    }
}
