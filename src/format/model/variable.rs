//! The arrays that a file holds.

use std::fmt;

use super::sample::Sample;
use crate::engine::field::Shape;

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

/// An array in a file: one slice of `shape` for each index into `dimensions`.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// What `--field` takes to choose it.
    pub name: String,
    /// A longer name, or another that `--field` takes where it is unique.
    pub title: Option<String>,
    pub shape: Shape,
    pub dimensions: Vec<Dimension>,
    /// The names of the dimensions that are the rows and the columns, where the format has such names.
    pub axes: Option<[String; 2]>,
    /// The name of its only dimension, where it has one. It is then read as one row.
    pub line: Option<String>,
    pub units: Option<String>,
    /// What the values measure, where the file has a name for that beside the title.
    pub quantity: Option<String>,
    pub sample: Sample,
    /// The stored numbers have a scale or an offset.
    pub is_packed: bool,
    /// The last dimension starts with red, green and blue, read as luma unless one is chosen.
    pub is_colour: bool,
    /// Coordinates, bounds and the like, which are read only when asked for by name.
    pub is_auxiliary: bool,
    /// Flags, classes or positions, which `--field all` passes over.
    pub is_no_quantity: bool,
    /// The last two dimensions are the map, but in the order (x, y) or (lon, lat).
    pub is_transposed: bool,
    pub misorder: Option<Misorder>,
    /// Which of the file's dimensions each of these is, the rows and the columns last, where the order differs.
    pub stored_axes: Option<Vec<usize>>,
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
        let Self { last: [rows, cols], map: [y, x], is_certain } = self;
        write!(f, "a slice is the last two dimensions, {rows} × {cols}, and not the map, {y} × {x}; ")?;
        if *is_certain {
            write!(f, "give --slice all to smooth each map, or ")?;
        }
        write!(f, "put those last, as xarray's .transpose(..., {y:?}, {x:?}) does")
    }
}

impl Variable {
    pub fn new(name: impl Into<String>, shape: Shape, sample: Sample) -> Self {
        let name = name.into();
        Self {
            name,
            title: None,
            shape,
            dimensions: vec![],
            axes: None,
            line: None,
            units: None,
            quantity: None,
            sample,
            is_packed: false,
            is_colour: false,
            is_auxiliary: false,
            is_no_quantity: false,
            is_transposed: false,
            misorder: None,
            stored_axes: None,
        }
    }

    /// The place of the slice at `index` when all are counted in storage order.
    pub fn slice_number(&self, index: &[usize]) -> usize {
        self.dimensions.iter().zip(index).fold(0, |slice, (dimension, i)| slice * dimension.len + i)
    }

    /// The index of the slice with that place.
    pub fn index_of(&self, mut slice_number: usize) -> Vec<usize> {
        let mut index = vec![0; self.dimensions.len()];
        for (i, dimension) in index.iter_mut().zip(&self.dimensions).rev() {
            *i = slice_number % dimension.len;
            slice_number /= dimension.len;
        }
        index
    }

    /// The dimensions other than a colour picture's channel.
    pub fn stacked_dimensions(&self) -> &[Dimension] {
        &self.dimensions[..self.dimensions.len() - usize::from(self.is_colour)]
    }

    /// The slices that make up one picture or one page.
    pub fn bands(&self) -> usize {
        self.dimensions.last().filter(|last| self.is_colour || last.name == "band").map_or(1, |last| last.len)
    }

    pub fn is_in_degrees(&self) -> bool {
        let units = self.units.as_deref().unwrap_or_default().to_lowercase().replace(' ', "_");
        let rest = ["degrees", "degree", "deg", "°"].iter().find_map(|degrees| units.strip_prefix(degrees));
        matches!(rest, Some("" | "_true" | "_t" | "t")) || rest.is_some_and(|rest| rest.contains("from_n"))
    }

    /// Whether the file calls the values angles round a circle, or is called so itself.
    pub fn is_named_as_direction(&self, file: Option<&String>) -> bool {
        const WORDS: [&str; 7] = ["direction", "dir", "wdir", "azimuth", "bearing", "heading", "aspect"];
        let is_angle = self.is_in_degrees() || self.units.as_deref().is_none_or(|units| units.starts_with("rad"));
        let names = [Some(&self.name), self.title.as_ref(), self.quantity.as_ref(), file].into_iter().flatten();
        let mut words = names.flat_map(|name| name.split(|c: char| !c.is_alphabetic()));
        is_angle && words.any(|word| WORDS.iter().any(|known| known.eq_ignore_ascii_case(word)))
    }

    pub fn slices(&self) -> usize {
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
