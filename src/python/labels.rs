//! Names, attributes and coordinates from xarray.

use anyhow::Result;
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use super::errors::exception;
use crate::format::labels::{Attribute, Label, Labels};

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

pub fn read(labels: &[GivenLabel]) -> Result<Labels> {
    let attribute = |(name, value): &(String, GivenAttribute)| match value {
        GivenAttribute::Numbers(bytes) => (name.clone(), Attribute::Floats(bytemuck::pod_collect_to_vec(bytes))),
        GivenAttribute::Text(text) => (name.clone(), Attribute::Text(text.clone())),
    };
    let label = |given: &GivenLabel| Label {
        name: given.name.clone(),
        dimensions: given.dimensions.clone(),
        attributes: given.attributes.iter().map(attribute).collect(),
        dtype: given.dtype.clone(),
        values: given.values.as_deref().map(bytemuck::pod_collect_to_vec),
    };
    Labels::new(labels.iter().map(label).collect())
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
