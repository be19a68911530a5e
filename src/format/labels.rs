//! A dataset that has names, attributes and coordinates, but whose cells are elsewhere.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::cf::blocks::InBlocks;
use super::cf::derived::Derivation;
use super::cf::{self, Catalog, Header, Packing};
use super::choice::Choice;
use super::dataset::Dataset;
use super::fields::FieldRoles;
use super::model::Smoothed;
use super::origin::Origin;
use super::recognise::Format;
use super::slices::SliceChoice;
use super::storage::FileArray;
pub use super::{
    cf::{
        Attribute, Declaration,
        blocks::{geo_transform_in_blocks, is_resolution},
        derived::{Change, as_before_smoothing, is_extent, is_summary},
    },
    fits::attributes::SkyAttributes,
    model::{Dimension, Sample},
};

use crate::engine::domain::{self, Domain, Quantity};
use crate::engine::screen::Screen;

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

    /// The names of those that `--field all` would smooth on their maps, of those on no map, and of the land masks.
    pub fn sort(&self) -> Result<[Vec<String>; 3]> {
        let FieldRoles { maps, others, .. } = self.dataset.classify(&[])?;
        let masks = self.dataset.variables().iter().filter(|own| own.is_land_mask).map(|own| own.name.clone());
        Ok([self.names(maps), self.names(others), masks.collect()])
    }

    /// What each variable is taken for, without a look at its cells.
    pub fn quantity(&self, name: &str) -> Result<Quantity> {
        Ok(self.dataset.variables()[self.number(name)?].quantity.clone())
    }

    /// The two components of each vector.
    pub fn vectors(&self) -> Result<Vec<Vec<String>>> {
        let pairs = self.dataset.vectors(&Vec::from_iter(0..self.dataset.variables().len()))?;
        Ok(pairs.into_iter().map(|pair| self.names(pair)).collect())
    }

    /// The ocean model's masks that have the cells of `field`.
    pub fn land_masks(&self, field: &str) -> Result<Vec<String>> {
        Ok(self.names(self.dataset.land_masks(self.number(field)?)))
    }

    /// What `field` declares of its missing cells. It may have been unpacked already.
    pub fn screen(&self, field: &str, is_unpacked: bool) -> Result<Screen> {
        let Packing { coding, declared_fill, .. } =
            Packing::of(self.header.get(field).context("there is no such field")?);
        let mut screen = Screen {
            range: coding.valid(),
            is_declared: declared_fill.is_some_and(|fill| !fill.is_nan()),
            ..Screen::default()
        };
        if is_unpacked && coding.is_packed() {
            // Unpacking has rounded the values.
            let slack = if coding.sample.is_float() { 0.0 } else { 0.5 };
            let [first, second] =
                [screen.range[0] - slack, screen.range[1] + slack].map(|end| end * coding.scale + coding.offset);
            screen.range = [first.min(second).max(f64::MIN), first.max(second).min(f64::MAX)];
            screen.packing = (slack > 0.0).then_some([coding.scale, coding.offset]);
        }
        Ok(screen)
    }

    /// What makes the attributes of `field` true of its result, which is not packed. `uncertainties` are the names of
    /// those of its ancillary variables that are such.
    pub fn changes(&self, field: &str, smoothed: &Smoothed, uncertainties: &[&str]) -> Vec<Change> {
        let derivation = Derivation { smoothed, keeps_packing: false, uncertainties };
        self.header.get(field).map_or(vec![], |field| derivation.changes(&field.attributes))
    }

    /// The values of `name` for blocks that have these `sides` along its dimensions; `None` where it is left out.
    /// Also whether they are some of its own numbers.
    pub fn in_blocks(&self, name: &str, sides: &[usize]) -> Result<Option<(Vec<f64>, bool)>> {
        let variable = self.header.get(name).context("there is no such variable")?;
        let lengths = || variable.dimensions.iter().map(|own| own.len);
        let blocks = Vec::from_iter(lengths().zip(sides).map(|(len, &side)| 0..len.div_ceil(side)));
        let coarse = InBlocks::new(&self.header, variable, lengths().map(|len| 0..len).collect(), sides.into())?;
        coarse.map(|coarse| Ok((coarse.read(&self.header, &blocks)?, coarse.keeps_numbers()))).transpose()
    }

    /// The attributes of `field`, if they are a FITS header that places `domain` on the sky.
    pub fn sky(&self, field: &str, domain: &Domain) -> Option<SkyAttributes> {
        SkyAttributes::of(self.header.get(field)?, domain)
    }

    fn number(&self, name: &str) -> Result<usize> {
        self.dataset.variables().iter().position(|own| own.name == name).context("there is no such field")
    }

    fn names(&self, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
        numbers.into_iter().map(|number| self.dataset.variables()[number].name.clone()).collect()
    }

    /// Of all of `field`, which has these `dimensions`.
    pub fn domain(&self, field: &str, mut dimensions: Vec<domain::Dimension>) -> Result<Domain> {
        for dimension in &mut dimensions {
            let len = dimension.len;
            let coordinate =
                self.header.get(&dimension.name).filter(|own| own.rank() == 1 && own.dimensions[0].len == len);
            dimension.spacing = coordinate.and_then(|coordinate| cf::spacing(&self.header, coordinate, 0..len));
        }
        let whole = Choice { field: Some(field.into()), slice: Some(SliceChoice::All), ..Choice::default() };
        let selection = self.dataset.select(&whole)?;
        let mut domain = Domain::new(dimensions, selection.geo()?);
        domain.quantity = selection.quantity()?;
        domain.beams = selection.beams()?;
        Ok(domain)
    }
}
