//! What every format's reader provides.

use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;

use super::{
    fits, netcdf,
    picture::Pixels,
    sample::{Rounding, Sample},
    tiff,
};
use crate::engine::field::{Shape, Window, geo::Geo};

/// A dimension in front of the rows and columns: time, band, page, channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub name: String,
    pub len: usize,
}

impl Dimension {
    pub fn new(name: impl Into<String>, len: usize) -> Self {
        Self { name: name.into(), len }
    }
}

/// An array in a file: one layer of `shape` for each index into `dimensions`.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// What `--field` takes to choose it.
    pub name: String,
    /// A longer name, or another that `--field` takes where it is unique.
    pub title: Option<String>,
    pub shape: Shape,
    pub dimensions: Vec<Dimension>,
    pub units: Option<String>,
    pub sample: Sample,
    /// The stored numbers have a scale or an offset.
    pub is_packed: bool,
    /// The last dimension starts with red, green and blue, read as luma unless one is chosen.
    pub is_colour: bool,
    /// Coordinates, bounds and the like, which are read only when asked for by name.
    pub is_auxiliary: bool,
    pub misorder: Option<Misorder>,
}

/// A variable has both axes of a map, but not as its last two dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct Misorder {
    /// The dimensions that are the rows and the columns.
    pub last: [String; 2],
    /// The map's y and x.
    pub map: [String; 2],
    /// Their coordinates say so, and not just their names.
    pub is_certain: bool,
}

impl fmt::Display for Misorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { last: [rows, cols], map: [y, x], .. } = self;
        write!(f, "a slice is the last two dimensions, {rows} × {cols}, and not the map, {y} × {x}; ")?;
        write!(f, "put those last, as xarray's .transpose(..., {y:?}, {x:?}) does")
    }
}

impl Variable {
    pub(super) fn new(name: impl Into<String>, shape: Shape, sample: Sample) -> Self {
        let name = name.into();
        Self {
            name,
            title: None,
            shape,
            dimensions: vec![],
            units: None,
            sample,
            is_packed: false,
            is_colour: false,
            is_auxiliary: false,
            misorder: None,
        }
    }

    /// The place of the layer at `index` when all are counted in storage order.
    pub(super) fn layer_number(&self, index: &[usize]) -> usize {
        self.dimensions.iter().zip(index).fold(0, |layer, (dimension, i)| layer * dimension.len + i)
    }

    pub fn layers(&self) -> usize {
        self.dimensions.iter().fold(1, |count, dimension| count.saturating_mul(dimension.len))
    }
}

/// One line for a list, such as `u: 9×9 float32, time 10, level 2, m/s`.
impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        self.title.iter().try_for_each(|title| write!(f, " ({title})"))?;
        write!(f, ": {} {}", self.shape, self.sample)?;
        self.dimensions.iter().try_for_each(|Dimension { name, len }| write!(f, ", {name} {len}"))?;
        self.units.iter().try_for_each(|units| write!(f, ", {units}"))
    }
}

/// The cells that are wanted of one layer.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub variable: usize,
    /// One index for each of the variable's dimensions.
    pub index: &'a [usize],
    pub window: Window,
    /// The user's own value for missing.
    pub nodata: Option<f64>,
    /// Subtracted from each value before it is rounded to `f32`. 0 unless the variable is finer than `f32`.
    pub less: f64,
}

/// What goes with a layer into an output file.
#[derive(Clone, Default)]
pub struct Metadata {
    pub geo: Geo,
    /// The value that stands for missing in the file.
    pub nodata: Option<f64>,
    /// The coordinate system, as well-known text.
    pub wkt: Option<String>,
    pub native: Native,
}

/// Metadata that only a file of the same format can take.
#[derive(Clone, Default)]
pub enum Native {
    #[default]
    None,
    /// A picture with an alpha channel.
    Transparent(Arc<Pixels>),
    Tiff(Arc<tiff::Tags>),
    NetCdf(Arc<netcdf::Dataset>, Box<netcdf::Entry>),
    Fits(Arc<fits::Image>),
}

pub trait Reader: Send + Sync {
    fn variables(&self) -> &[Variable];

    /// Fills `cells`, with NaN for missing.
    fn read(&self, part: Part, cells: &mut [f32]) -> Result<Rounding>;

    /// For the whole of the layer at `index`.
    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        Ok(Metadata::default())
    }

    /// Whether a window is read in memory that does not grow with the layer.
    fn streams(&self) -> bool {
        false
    }

    /// What the user should know about how the file was understood.
    fn notices(&self) -> Vec<String> {
        vec![]
    }
}

/// The variable that was last unpacked, kept so that its other slices come at once.
pub struct Cache<T>(Mutex<Option<(usize, T)>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Cache<T> {
    pub fn get(&self, variable: usize, unpack: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slot.take().filter(|(own, _)| *own == variable);
        let value = kept.map_or_else(unpack, |(_, value)| Ok(value))?;
        *slot = Some((variable, value.clone()));
        Ok(value)
    }
}
