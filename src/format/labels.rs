//! A dataset that has names, attributes and coordinates, but whose cells are elsewhere.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::cf::{self, Catalog, Header};
use super::choice::Choice;
use super::dataset::Dataset;
use super::model::Variable;
use super::origin::Origin;
use super::recognise::Format;
use super::slices::SliceChoice;
use super::storage::FileArray;
pub use super::{
    cf::{Attribute, Declaration},
    model::{Dimension, Sample, is_usual_marker},
};

use crate::engine::domain::{self, Domain};

/// A field or a coordinate, as xarray has it.
pub struct Label {
    pub declaration: Declaration,
    /// The last dimension varies fastest. `None` for a field, and for a coordinate that is not to be read.
    pub values: Option<Vec<f64>>,
}

pub struct Labels {
    header: Arc<Header>,
    dataset: Dataset,
}

impl Labels {
    pub fn new(labels: Vec<Label>) -> Result<Self> {
        let (mut declarations, mut arrays) = (vec![], HashMap::new());
        for Label { declaration, values } in labels {
            if let Some(values) = values {
                let layout = FileArray::dense(0, declaration.dimensions.iter().map(|own| own.len).collect(), 1);
                ensure!(
                    values.len() as u64 == layout.bytes(),
                    "the values of {} do not fit its shape",
                    declaration.path
                );
                arrays.insert(declaration.path.clone(), (layout, values));
            }
            declarations.push(declaration);
        }
        let read_values = move |variable: &Declaration, region: &[Range<usize>]| {
            let (layout, values) = arrays.get(&variable.path).context("its values were not given")?;
            Ok(layout.gather(values, region))
        };
        let header = Arc::new(Header::new(declarations, Box::new(read_values)));
        let origin = Origin::File { path: "the data".into(), table: Default::default() };
        let catalog = Box::new(Catalog::new(header.clone(), false)?);
        Ok(Self { header, dataset: Dataset::new(origin, Format::NetCdf, catalog) })
    }

    /// The dimensions of `field` that are y and x, where their names or their coordinates tell.
    pub fn map_of(&self, field: &str) -> Option<[String; 2]> {
        let field = self.header.get(field)?;
        Some(cf::map_axes(&self.header, field)?.map(|axis| field.dimensions[axis].name.clone()))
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

    /// Of all of `field`, which has these `dimensions`.
    pub fn domain(&self, field: &str, mut dimensions: Vec<domain::Dimension>) -> Result<Domain> {
        for dimension in &mut dimensions {
            let len = dimension.len;
            let coordinate =
                self.header.get(&dimension.name).filter(|own| own.rank() == 1 && own.dimensions[0].len == len);
            dimension.spacing = coordinate.and_then(|coordinate| cf::spacing(&self.header, coordinate, 0..len));
            dimension.is_uneven = len > 2 && coordinate.is_some() && dimension.spacing.is_none();
        }
        let whole = Choice { field: Some(field.into()), slice: Some(SliceChoice::All), ..Choice::default() };
        Ok(Domain::new(dimensions, self.dataset.select(&whole)?.geo()?))
    }
}
