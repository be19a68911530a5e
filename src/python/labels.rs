//! Names, attributes and coordinates from xarray.

use pyo3::{prelude::*, pybacked::PyBackedBytes, types::PyBytes};

use super::errors::exception;
use crate::format::labels::{Attribute, Label, Labels};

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
    Text(String),
    Numbers(Vec<f64>),
}

#[pyfunction]
pub fn encode_labels(py: Python<'_>, labels: Vec<GivenLabel>) -> PyResult<Bound<'_, PyBytes>> {
    let attribute = |(name, value)| match value {
        GivenAttribute::Text(text) => (name, Attribute::Text(text)),
        GivenAttribute::Numbers(numbers) => (name, Attribute::Numbers(numbers)),
    };
    let label = |GivenLabel { name, dimensions, attributes, dtype, values }| Label {
        name,
        dimensions,
        attributes: Vec::into_iter(attributes).map(attribute).collect(),
        dtype,
        values: values.as_deref().map(<[u8]>::to_vec),
    };
    Ok(PyBytes::new(py, &Labels::encode(labels.into_iter().map(label).collect()).map_err(exception)?))
}

/// The dimensions that are y and x, where names or coordinates tell.
#[pyfunction]
pub fn find_map(labels: &[u8], name: &str) -> PyResult<Option<(String, String)>> {
    Ok(Labels::open(labels).map_err(exception)?.map_of(name).map(Into::into))
}

/// The variables that lie on a map, and all that hold quantities.
#[pyfunction]
pub fn find_fields(labels: &[u8]) -> PyResult<(Vec<String>, Vec<String>)> {
    Labels::open(labels).and_then(|labels| Ok((labels.fields()?, labels.quantities()))).map_err(exception)
}
