//! Names, attributes and coordinates from xarray.

use anyhow::{Result, bail};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::errors::exception;
use crate::format::labels::{Attribute, Declaration, Dimension, Label, Labels, Sample};

/// `_labels.Label`.
#[derive(FromPyObject)]
pub struct GivenLabel {
    name: String,
    dimensions: Vec<(String, usize)>,
    attributes: Vec<(String, GivenAttribute)>,
    dtype: String,
    values: Option<PyBackedBytes>,
}

#[derive(FromPyObject)]
enum GivenAttribute {
    Numbers(PyBackedBytes),
    Text(String),
}

impl GivenLabel {
    fn label(&self) -> Result<Label> {
        let attribute = |(name, value): &(String, GivenAttribute)| match value {
            GivenAttribute::Numbers(bytes) => (name.clone(), Attribute::Floats(bytemuck::pod_collect_to_vec(bytes))),
            GivenAttribute::Text(text) => (name.clone(), Attribute::Text(text.clone())),
        };
        let sample = match self.dtype.as_str() {
            "float32" => Sample::F32,
            "float64" => Sample::F64,
            "int64" => Sample::I64,
            other => bail!("{} has the type {other}", self.name),
        };
        let declaration = Declaration {
            path: self.name.clone(),
            dimensions: self.dimensions.iter().map(|(name, len)| Dimension::new(name, *len)).collect(),
            attributes: self.attributes.iter().map(attribute).collect(),
            sample: Some(sample),
            default_fill: None,
        };
        Ok(Label { declaration, values: self.values.as_deref().map(bytemuck::pod_collect_to_vec) })
    }
}

pub fn read(labels: &[GivenLabel]) -> Result<Labels> {
    Labels::new(labels.iter().map(GivenLabel::label).collect::<Result<_>>()?)
}

/// The dimensions that are y and x, where names or coordinates tell.
#[pyfunction]
pub fn find_map(labels: Vec<GivenLabel>, name: &str) -> PyResult<Option<(String, String)>> {
    Ok(read(&labels).map_err(exception)?.map_of(name).map(Into::into))
}

/// The variables that lie on a map, and all that hold quantities.
#[pyfunction]
pub fn find_fields(labels: Vec<GivenLabel>) -> PyResult<(Vec<String>, Vec<String>)> {
    read(&labels).and_then(|labels| Ok((labels.fields()?, labels.quantities()))).map_err(exception)
}
