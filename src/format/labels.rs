//! A dataset that has names, attributes and coordinates, but whose cells are elsewhere.

use anyhow::Result;

use super::{
    choice::Choice,
    dataset::Dataset,
    model::Variable,
    netcdf::labels::{Header, encode},
    origin::Origin,
    recognise::Format,
    selection::Selection,
    slices::SliceChoice,
    stack::Leading,
};
pub use super::{
    model::is_usual_marker,
    netcdf::labels::{Attribute, Label},
};

pub struct Labels {
    header: Header,
    dataset: Dataset,
}

impl Labels {
    /// As bytes, which can be sent to another process.
    pub fn encode(labels: Vec<Label>) -> Result<Vec<u8>> {
        encode(labels)
    }

    pub fn open(bytes: &[u8]) -> Result<Self> {
        let header = Header::open(bytes)?;
        let origin = Origin::File { path: "the data".into(), table: Default::default() };
        Ok(Self { dataset: Dataset::new(origin, Format::NetCdf, header.reader()?), header })
    }

    /// The dimensions of `field` that are y and x, where their names or their coordinates tell.
    pub fn map_of(&self, field: &str) -> Option<[String; 2]> {
        self.header.map_of(field)
    }

    /// Those that `--field all` would take.
    pub fn fields(&self) -> Result<Vec<String>> {
        let (numbers, _) = self.dataset.all_fields(self.dataset.choices())?;
        Ok(numbers.into_iter().map(|number| self.dataset.variables()[number].name.clone()).collect())
    }

    /// Those that hold values of something, and not flags, positions or bounds.
    pub fn quantities(&self) -> Vec<String> {
        let is_bounds = |own: &Variable| own.is_auxiliary && own.axes.is_some();
        let quantities = self.dataset.variables().iter().filter(|own| !own.is_no_quantity && !is_bounds(own));
        quantities.map(|own| own.name.clone()).collect()
    }

    pub fn dimension(&self, name: &str, len: usize) -> Leading {
        let spacing = self.header.spacing(name, len);
        Leading { name: name.into(), len, is_uneven: len > 2 && spacing == Some(None), spacing: spacing.flatten() }
    }

    /// Every slice of `field`.
    pub fn select(&self, field: &str) -> Result<Selection> {
        self.dataset.select(&Choice { field: Some(field.into()), slice: Some(SliceChoice::All), ..Choice::default() })
    }
}
