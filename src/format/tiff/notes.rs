//! What GDAL, ImageJ and tifffile keep in a TIFF's text tags.

use anyhow::{Context, Result};
use tiff::tags::Tag;

use super::{ome::Ome, page::Directory};
use crate::format::reader::Dimension;

pub const GDAL_METADATA: Tag = Tag::Unknown(42112);

/// One `<Item>` of GDAL's metadata, with its XML escapes as they are.
#[derive(Clone)]
pub struct Item {
    pub name: String,
    pub band: Option<usize>,
    pub role: Option<String>,
    pub domain: Option<String>,
    pub value: String,
}

impl Item {
    fn parse(xml: &str) -> Option<Self> {
        let (attributes, rest) = xml.split_once('>')?;
        let attribute =
            |name: &str| Some(attributes.split_once(&format!(" {name}=\""))?.1.split_once('"')?.0.to_string());
        Some(Self {
            name: attribute("name")?,
            band: attribute("sample").and_then(|band| band.parse().ok()),
            role: attribute("role"),
            domain: attribute("domain"),
            value: rest.split_once("</Item>")?.0.into(),
        })
    }

    pub fn to_xml(&self) -> String {
        let band = self.band.map(|band| band.to_string());
        let attributes = [
            ("name", Some(&self.name)),
            ("sample", band.as_ref()),
            ("role", self.role.as_ref()),
            ("domain", self.domain.as_ref()),
        ];
        let attributes: String =
            attributes.iter().filter_map(|(name, value)| Some(format!(" {name}=\"{}\"", (*value)?))).collect();
        format!("  <Item{attributes}>{}</Item>\n", self.value)
    }
}

pub struct Notes {
    pub nodata: Option<f64>,
    pub items: Vec<Item>,
    pub description: String,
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
        let items = directory.text(GDAL_METADATA)?.split("<Item").skip(1).filter_map(Item::parse).collect();
        Ok(Self { nodata, items, description: directory.text(Tag::ImageDescription)? })
    }

    /// A band's `scale`, `offset` or `unittype`.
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
