//! Names, attributes and coordinates from xarray.

use anyhow::{Result, bail};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::errors::exception;
use crate::engine::Axes;
use crate::format::labels::{self, Attribute, Change, Declaration, Dimension, Label, Labels, Sample};

/// `_labels.Label`.
#[derive(FromPyObject)]
pub struct GivenLabel {
    name: String,
    dimensions: Vec<(String, usize)>,
    attributes: Vec<(String, GivenAttribute)>,
    dtype: String,
    values: Option<PyBackedBytes>,
}

/// An attribute's new value.
#[derive(Clone, IntoPyObject)]
pub enum NewValue {
    Text(String),
    Integer(i64),
    Float(f64),
    Floats(Vec<f64>),
}

impl From<Attribute> for NewValue {
    fn from(value: Attribute) -> Self {
        match value {
            Attribute::Text(text) => Self::Text(text),
            Attribute::Integers(all) if all.len() == 1 => Self::Integer(all[0] as i64),
            Attribute::Floats(all) if all.len() == 1 => Self::Float(all[0]),
            Attribute::Integers(all) | Attribute::Floats(all) => Self::Floats(all),
        }
    }
}

#[derive(FromPyObject)]
enum GivenAttribute {
    Numbers(PyBackedBytes),
    Text(String),
    Integers(Vec<f64>),
}

impl GivenLabel {
    fn label(&self) -> Result<Label> {
        let attribute = |(name, value): &(String, GivenAttribute)| match value {
            GivenAttribute::Numbers(bytes) => (name.clone(), Attribute::Floats(bytemuck::pod_collect_to_vec(bytes))),
            GivenAttribute::Integers(numbers) => (name.clone(), Attribute::Integers(numbers.clone())),
            GivenAttribute::Text(text) => (name.clone(), Attribute::Text(text.clone())),
        };
        let kind = self.dtype.trim_end_matches(|c: char| c.is_ascii_digit());
        let sample = self.dtype[kind.len()..].parse::<usize>().ok().and_then(|bits| match kind {
            "float" => Sample::float(bits / 8),
            _ => Sample::integer(bits / 8, kind == "int"),
        });
        let Some(sample) = sample else { bail!("{} has the type {}", self.name, self.dtype) };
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

/// The names of the variables that lie on a map, of those that do not, and of the land masks. Flags and the like are in
/// neither of the first two, unless there is nothing else.
#[pyfunction]
pub fn sort_variables(labels: Vec<GivenLabel>) -> PyResult<[Vec<String>; 3]> {
    read(&labels).and_then(|labels| labels.sort()).map_err(exception)
}

/// What each of `names` is taken for, as `info --json` says.
#[pyfunction]
pub fn find_quantities(labels: Vec<GivenLabel>, names: Vec<String>) -> PyResult<Vec<&'static str>> {
    let labels = read(&labels).map_err(exception)?;
    names.iter().map(|name| Ok(labels.quantity(name).map_err(exception)?.name())).collect()
}

/// The two components of each vector.
#[pyfunction]
pub fn find_vectors(labels: Vec<GivenLabel>) -> PyResult<Vec<Vec<String>>> {
    read(&labels).and_then(|labels| labels.vectors()).map_err(exception)
}

/// The ocean model's masks that have the cells of the field `name`.
#[pyfunction]
pub fn find_land_masks(labels: Vec<GivenLabel>, name: &str) -> PyResult<Vec<String>> {
    read(&labels).and_then(|labels| labels.land_masks(name)).map_err(exception)
}

/// What keeps the uncertainty of a field from passing for that of the smoothed field.
#[pyfunction]
pub fn as_before_smoothing(label: GivenLabel) -> PyResult<Vec<Change>> {
    let Declaration { path, attributes, .. } = label.label().map_err(exception)?.declaration;
    Ok(labels::as_before_smoothing(&path, &attributes))
}

/// Whether the attribute `name` sums up stored values, as a range or a checksum does.
#[pyfunction]
pub fn is_summary(name: &str) -> bool {
    labels::is_summary(name)
}

/// Whether the attribute `name` states the size of a map's cells, or how far they reach.
#[pyfunction]
pub fn is_of_the_cells(name: &str) -> bool {
    labels::is_resolution(name) || labels::is_extent(name)
}

/// See [`Labels::in_blocks`].
#[pyfunction]
pub fn in_blocks<'py>(
    py: Python<'py>,
    labels: Vec<GivenLabel>,
    name: &str,
    sides: Vec<usize>,
) -> PyResult<Option<(Bound<'py, PyArray1<f64>>, bool)>> {
    let found = py.detach(|| read(&labels)?.in_blocks(name, &sides)).map_err(exception)?;
    Ok(found.map(|(values, keeps_numbers)| (PyArray1::from_vec(py, values), keeps_numbers)))
}

/// GDAL's six numbers for blocks of `x` columns and `y` rows.
#[pyfunction]
pub fn geo_transform_in_blocks(text: &str, x: usize, y: usize) -> Option<String> {
    labels::geo_transform_in_blocks(text, Axes { x, y })
}
