//! What GDAL, ImageJ and tifffile keep in a TIFF's text tags.

use std::sync::Arc;

use anyhow::{Context, Result};
use tiff::tags::Tag;

use super::directory::Directory;
use super::gdal::{self, GDAL_METADATA, Item};
use super::ome::Ome;
use crate::engine::domain::Spacing;
use crate::format::model::Dimension;

pub struct Notes {
    pub nodata: Option<f64>,
    pub items: Vec<Item>,
    pub description: Arc<str>,
    /// The size of a pixel that OME gives along x and y, in a unit of so many metres.
    pub ome_pixel_size: Option<([f64; 2], f64)>,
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
        let (items, mut damage) = match gdal::parse(&xml) {
            Ok(items) => (items, None),
            Err(cause) if xml.contains("\"scale\"") || xml.contains("\"offset\"") => {
                return Err(cause.context("its GDAL metadata, which gives a scale or an offset, is damaged"));
            }
            Err(cause) => (vec![], Some(format!("the TIFF's GDAL metadata is damaged and is passed over: {cause}"))),
        };
        let description = directory.text(Tag::ImageDescription)?;
        let ome = Ome::parse(&description);
        if ome.is_none() && description.contains("<OME") {
            damage = Some("the TIFF's OME metadata is damaged and is passed over".into());
        }
        let ome_pixel_size = ome.and_then(|ome| ome.pixel_size());
        Ok(Self { nodata, items, description: description.into(), ome_pixel_size, damage })
    }

    /// Whether the description says that the pages make up one array.
    pub fn describes_a_stack(&self) -> bool {
        self.description.starts_with("ImageJ=")
            || self.description.contains("<OME")
            || self.description.contains("\"shape\"")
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

    pub fn ome(&self) -> Option<Ome<'_>> {
        Ome::parse(&self.description)
    }

    pub fn imagej_count(&self, key: &str) -> Option<usize> {
        self.imagej(key)?.parse().ok()
    }

    /// Between the pages along the dimension of that name.
    pub fn spacing(&self, dimension: &str) -> Option<Spacing> {
        let number = |key| self.imagej(key)?.parse().ok();
        match dimension {
            _ if let Some(ome) = self.ome() => ome.spacing(dimension),
            "time" => Spacing::new(number("finterval")?, self.imagej("tunit").unwrap_or("s")),
            // ImageJ leaves out a spacing of 1.
            "z" | "page" => {
                Spacing::new(number("spacing").unwrap_or(1.0), self.imagej("zunit").or(self.imagej("unit"))?)
            }
            _ => None,
        }
    }

    /// The dimensions over which `pages` pages run: those of a hyperstack, or else just `page`.
    pub fn page_dimensions(&self, pages: usize) -> Vec<Dimension> {
        let hyperstack = [("time", "frames"), ("z", "slices"), ("channel", "channels")];
        let hyperstack =
            hyperstack.iter().filter_map(|(name, key)| Some(Dimension::new(*name, self.imagej_count(key)?)));
        let stated: serde_json::Value = serde_json::from_str(&self.description).unwrap_or_default();
        let shaped = stated["shape"].as_array().into_iter().flatten().filter_map(serde_json::Value::as_u64);
        let shaped = shaped.enumerate().map(|(i, len)| Dimension::new(format!("axis{i}"), len as usize));

        let ome = self.ome().map(|ome| ome.dimensions()).unwrap_or_default();

        let (mut dimensions, mut count) = (vec![], 1usize);
        for dimension in hyperstack.chain(shaped).chain(ome).filter(|dimension| dimension.len > 1) {
            if count < pages {
                count = count.saturating_mul(dimension.len);
                dimensions.push(dimension);
            }
        }
        let is_stated = count == pages && (dimensions.len() != 1 || self.imagej("images").is_some());
        if is_stated { dimensions } else { vec![Dimension::new("page", pages)] }
    }
}
