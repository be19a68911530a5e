//! What GDAL, ImageJ and tifffile keep in a TIFF's text tags.

use std::sync::Arc;

use anyhow::{Context, Result};
use tiff::tags::Tag;

use super::axes::{self, Shaped};
use super::directory::Directory;
use super::gdal::{self, GDAL_METADATA, Item};
use super::ome::{self, Stack};
use crate::engine::domain::Spacing;
use crate::format::model::Dimension;

pub struct Notes {
    pub nodata: Option<f64>,
    pub items: Vec<Item>,
    pub description: Arc<str>,
    /// What OME's XML says of the series that the page is in.
    pub ome: Option<Arc<Stack>>,
    /// Why a text tag was passed over.
    pub damage: Option<String>,
}

impl Notes {
    pub fn parse(directory: &mut Directory) -> Result<Self> {
        let nodata = match directory.text(Tag::GdalNodata)?.trim() {
            "" => None,
            text if text.contains(".#") => Some(f64::NAN),
            text => Some(
                text.replace(',', ".")
                    .parse()
                    .ok()
                    .with_context(|| format!("its nodata tag, {text:?}, is not a number"))?,
            ),
        };
        let xml = directory.text(GDAL_METADATA)?;
        let (items, damage) = match gdal::parse(&xml) {
            Ok(items) => (items, None),
            Err(cause) if xml.contains("\"scale\"") || xml.contains("\"offset\"") => {
                return Err(cause.context("its GDAL metadata, which gives a scale or an offset, is damaged"));
            }
            Err(cause) => (vec![], Some(format!("the TIFF's GDAL metadata is damaged and is passed over: {cause}"))),
        };
        let description = directory.text(Tag::ImageDescription)?;
        Ok(Self { nodata, items, description: description.into(), ome: None, damage })
    }

    /// Whether the description says that the pages make up one array.
    pub fn describes_a_stack(&self) -> bool {
        self.description.starts_with("ImageJ=") || self.has_ome() || self.description.contains("\"shape\"")
    }

    /// Whether the two say the same of the values.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.nodata.map(f64::to_bits) == other.nodata.map(f64::to_bits) && self.items == other.items
    }

    /// A value for each band, which together mean missing.
    pub fn nodata_colour(&self) -> Option<Vec<f64>> {
        let item = self.items.iter().find(|item| item.is_named("NODATA_VALUES"))?;
        item.value.split_whitespace().map(|value| value.parse().ok()).collect()
    }

    /// A band's `scale`, `offset`, `unittype` or `description`.
    pub fn band(&self, band: usize, role: &str) -> Option<&str> {
        let item = self.items.iter().find(|item| item.band == Some(band) && item.role.as_deref() == Some(role));
        item.map(|item| item.value.trim()).filter(|value| !value.is_empty())
    }

    pub fn band_number(&self, band: usize, role: &str) -> Result<Option<f64>> {
        let parse = |text: &str| text.parse().ok().filter(|value: &f64| value.is_finite());
        let number = self
            .band(band, role)
            .map(|text| parse(text).with_context(|| format!("the {role} of band {band}, {text:?}, is not a number")));
        number.transpose()
    }

    pub fn imagej(&self, key: &str) -> Option<&str> {
        let lines = self.description.starts_with("ImageJ=").then(|| self.description.lines())?;
        lines.filter_map(|line| line.split_once('=')).find(|(name, _)| *name == key).map(|(_, value)| value.trim())
    }

    /// Whether the page has OME metadata, even if that could not be used.
    pub fn has_ome(&self) -> bool {
        self.ome.is_some() || ome::is_xml(&self.description)
    }

    pub fn imagej_number(&self, key: &str) -> Option<f64> {
        self.imagej(key)?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn imagej_count(&self, key: &str) -> Option<usize> {
        self.imagej(key)?.parse().ok()
    }

    /// Between the pages along the dimension of that name.
    pub fn spacing(&self, dimension: &str) -> Option<Spacing> {
        let number = |key| self.imagej_number(key);
        match dimension {
            _ if let Some(ome) = &self.ome => ome.spacing(dimension),
            "time" => Spacing::new(number("finterval")?, self.imagej("tunit").unwrap_or("s")),
            // ImageJ leaves out a spacing of 1.
            "z" | "page" => {
                Spacing::new(number("spacing").unwrap_or(1.0), self.imagej("zunit").or(self.imagej("unit"))?)
            }
            _ => None,
        }
    }

    /// The dimensions over which `pages` pages run: those that the file states, or else just `page`.
    /// So many of them, `arrays`, have this description.
    pub fn page_dimensions(&self, pages: usize, arrays: usize) -> Vec<Dimension> {
        if let Some(ome) = &self.ome {
            return ome.dimensions();
        }
        let mut hyperstack = [('t', "time", "frames"), ('z', "z", "slices"), ('c', "channel", "channels")];
        // Micro-Manager can state another order, the fastest first.
        hyperstack
            .sort_by_key(|(letter, ..)| std::cmp::Reverse(self.imagej("order").and_then(|own| own.find(*letter))));
        let hyperstack =
            hyperstack.iter().filter_map(|(_, name, key)| Some(Dimension::new(*name, self.imagej_count(key)?)));
        let shaped = Shaped::parse(&self.description).dimensions();
        let is_named = |dimension: &Dimension| axes::letter(&dimension.name).is_some();
        // tifffile describes each of several like stacks on its own first page.
        let are_positions = arrays < pages && shaped.iter().any(is_named);
        let positions = are_positions.then(|| Dimension::new("position", arrays));

        let (mut dimensions, mut count) = (vec![], 1usize);
        for dimension in hyperstack.chain(positions).chain(shaped).filter(|dimension| dimension.len > 1) {
            if count < pages {
                count = count.saturating_mul(dimension.len);
                dimensions.push(dimension);
            }
        }
        let is_stated = count == pages && (dimensions.len() != 1 || is_named(&dimensions[0]));
        if is_stated { dimensions } else { vec![Dimension::new("page", pages)] }
    }

    /// What the `count` samples of a pixel are, in pages that run over `dimensions`.
    pub fn band_name(&self, count: usize, is_colour: bool, dimensions: &[Dimension]) -> &'static str {
        let is_free = |name: &&str| dimensions.iter().all(|own| own.name != *name);
        let shaped = Shaped::parse(&self.description).dimensions();
        let stated = shaped.iter().rfind(|own| own.len == count).and_then(|own| axes::name(axes::letter(&own.name)?));
        match stated.filter(is_free) {
            Some(name) if name != "sample" => name,
            _ if self.ome.is_some() && !is_colour => Some("channel").filter(is_free).unwrap_or("sample"),
            _ => "band",
        }
    }
}
