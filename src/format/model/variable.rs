//! The arrays that a file holds.

use std::fmt;

use super::sample::Sample;
use crate::engine::domain::Quantity;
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
    /// What the format says that the values are. [`Self::is_named_as_direction`] may add to that.
    pub quantity: Quantity,
    /// Where it is noise or quality bits, the name of its image.
    pub image: Option<String>,
    /// It is the noise of an image that has been smoothed.
    pub is_correlated: bool,
    pub sample: Sample,
    /// The stored numbers have a scale or an offset.
    pub is_packed: bool,
    /// The last dimension starts with red, green and blue, read as luma unless one is chosen.
    pub is_colour: bool,
    /// Its format gives dimensions no names and no coordinates.
    pub is_bare: bool,
    /// Coordinates, bounds and the like, which are read only when asked for by name.
    pub is_auxiliary: bool,
    /// Another variable names it, and takes it along.
    pub is_companion: bool,
    /// It is an ocean model's mask, which is 0 on land.
    pub is_land_mask: bool,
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
            quantity: Quantity::Number,
            image: None,
            is_correlated: false,
            sample,
            is_packed: false,
            is_colour: false,
            is_bare: false,
            is_auxiliary: false,
            is_companion: false,
            is_land_mask: false,
            is_transposed: false,
            misorder: None,
            stored_axes: None,
        }
    }

    /// What a message calls it. A FITS extension's name is only its number.
    pub fn label(&self) -> String {
        match &self.title {
            Some(title) if self.name.parse::<usize>().is_ok() => title.clone(),
            _ => self.name.clone(),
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

    /// Whether it is a bare array whose last axis seems to count a picture's channels.
    pub fn has_channels_last(&self) -> bool {
        let height = self.dimensions.last().map_or(0, |last| last.len);
        self.is_bare && !self.is_colour && Quantity::has_channels_last([height, self.shape.rows, self.shape.cols])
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

    /// Whether `name` is one that angles round a circle have. With no units, only a few names are sure.
    pub fn is_named_as_direction(&self, name: &str) -> bool {
        const SURE: [&str; 7] = ["aspect", "azimuth", "bearing", "wdir", "winddir", "winddirection", "wavedirection"];
        const WITH_UNITS: [&str; 6] = ["direction", "dir", "heading", "course", "wd", "mwd"];
        // A spread of directions is an angle too, but goes round no circle.
        const UNLIKE: [&str; 10] =
            ["ratio", "spread", "spreading", "width", "deviation", "std", "error", "uncertainty", "sin", "cos"];
        let name = name.to_lowercase();
        let words = Vec::from_iter(name.split(|c: char| !c.is_alphabetic()));
        let pairs = Vec::from_iter(words.windows(2).map(<[&str]>::concat));
        let has = |known: &[&str]| {
            words.iter().copied().chain(pairs.iter().map(|pair| &**pair)).any(|word| known.contains(&word))
        };
        let is_angle = self.is_in_degrees() || self.units.as_deref().is_some_and(Quantity::is_radians);
        !has(&UNLIKE) && (has(&SURE) && (is_angle || self.units.is_none()) || has(&WITH_UNITS) && is_angle)
    }

    /// The names of all its dimensions, where the format has such names.
    pub fn dimension_names(&self) -> impl Iterator<Item = &String> {
        self.dimensions.iter().map(|own| &own.name).chain(self.axes.iter().flatten()).chain(&self.line)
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
