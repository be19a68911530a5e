//! GDAL's .aux.xml file, which holds what a raster's own format cannot, or what was added without rewriting it.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use roxmltree::{Document, Node};

use super::files::{parse_system, with_area};
use crate::engine::domain::Affine;
use crate::format::crs::Crs;
use crate::format::text::xml;

#[derive(Default)]
pub struct AuxXml {
    pub crs: Option<Crs>,
    pub affine: Option<Affine>,
    pub has_control_points: bool,
    /// By their numbers from 0.
    pub bands: HashMap<usize, BandMetadata>,
}

#[derive(Clone, Default)]
pub struct BandMetadata {
    pub nodata: Option<f64>,
    pub scale: Option<f64>,
    pub offset: Option<f64>,
    pub units: Option<String>,
    pub label: Option<String>,
}

fn text<'a>(parent: Node<'a, '_>, tag: &str) -> Option<&'a str> {
    parent.children().find(|child| child.has_tag_name(tag))?.text().map(str::trim).filter(|text| !text.is_empty())
}

fn number(text: &str) -> Result<f64> {
    text.trim().parse().ok().with_context(|| format!("{text:?} is not a number"))
}

impl AuxXml {
    pub fn parse(xml: &str) -> Result<Self> {
        let document = Document::parse(xml)?;
        let root = document.root_element();
        ensure!(root.has_tag_name("PAMDataset"), "it holds no PAMDataset");
        let mut bands = HashMap::new();
        for band in root.children().filter(|child| child.has_tag_name("PAMRasterBand")) {
            let from_one = band.attribute("band").and_then(|number| number.parse::<usize>().ok());
            let place = from_one.and_then(|number| number.checked_sub(1)).context("a band has no number")?;
            let [nodata, scale, offset] =
                ["NoDataValue", "Scale", "Offset"].map(|tag| text(band, tag).map(number).transpose());
            let (nodata, scale, offset) = (nodata?, scale?, offset?);
            ensure!(scale.iter().chain(&offset).all(|own| own.is_finite()), "a scale or an offset is not finite");
            let [units, label] = ["UnitType", "Description"].map(|tag| text(band, tag).map(String::from));
            bands.insert(place, BandMetadata { nodata, scale, offset, units, label });
        }
        // ArcGIS keeps the system in notes of its own.
        let from_arcgis =
            || root.descendants().find(|node| node.has_tag_name("SpatialReference")).and_then(|node| text(node, "WKT"));
        Ok(Self {
            crs: text(root, "SRS").or_else(from_arcgis).map(parse_system).transpose()?,
            affine: text(root, "GeoTransform").map(affine).transpose()?,
            has_control_points: root
                .descendants()
                .any(|node| node.has_tag_name("GCP") || node.has_tag_name("SourceGCPs")),
            bands,
        })
    }
}

fn affine(text: &str) -> Result<Affine> {
    let numbers: Vec<f64> = text.split(',').map(number).collect::<Result<_>>()?;
    let [x, a, b, y, d, e] = numbers.try_into().ok().context("its GeoTransform does not have six numbers")?;
    with_area(Affine { origin: [x, y], per_col: [a, d], per_row: [b, e] })
}

/// The text of a file that gives a raster its place.
pub fn place_as_xml(affine: Option<Affine>, wkt: Option<&str>) -> String {
    let system = wkt.map(|wkt| format!("  <SRS>{}</SRS>\n", xml::escape(wkt)));
    let transform = affine.map(|Affine { origin: [x, y], per_col: [a, d], per_row: [b, e] }| {
        format!("  <GeoTransform>{x}, {a}, {b}, {y}, {d}, {e}</GeoTransform>\n")
    });
    format!("<PAMDataset>\n{}{}</PAMDataset>\n", system.unwrap_or_default(), transform.unwrap_or_default())
}

/// `xml` less what describes the stored values, and so goes stale when they are replaced.
pub fn without_statistics(xml: &str) -> Option<String> {
    const STALE: [&str; 5] = ["Histograms", "NoDataValue", "Scale", "Offset", "ColorTable"];
    let document = Document::parse(xml).ok()?;
    let is_stale = |node: &Node| {
        STALE.contains(&node.tag_name().name())
            || node.attribute("key").is_some_and(|key| key.starts_with("STATISTICS_"))
            || node.attribute("domain") == Some("IMAGE_STRUCTURE")
    };
    Some(xml::edit(xml, document.descendants().filter(is_stale).map(|node| (node.range(), String::new())).collect()))
}
