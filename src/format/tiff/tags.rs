//! What a page's directory says beyond the layout of its pixels. A TIFF output takes it over.

use std::sync::Arc;

use anyhow::Result;
use tiff::tags::Tag;

use super::calibration::Calibration;
use super::codec::Codec;
use super::directory::Directory;
use super::header::{Entries, Value};
use super::imagej::Settings;
use super::notes::Notes;
use super::ome::Stack;
use super::page::Page;
use super::place::GeoTags;
use crate::engine::field::Shape;
use crate::format::crs::Crs;
use crate::format::model::{Coding, Scaling};

/// The tags of a document's name, its camera, its author, its date and the like.
const CREDITS: [u16; 9] = [269, 271, 272, 285, 305, 306, 315, 316, 33432];
const XMP: Tag = Tag::Unknown(700);

/// The tags that only `--keep-rest` copies.
pub struct Rest {
    pub credits: Entries,
    /// The colour profile, for pixels of the same type.
    pub profile: Vec<u8>,
    pub colour_map: Vec<u16>,
    pub imagej: Option<Settings>,
}

impl Rest {
    /// A tag that is damaged does not matter to the values, and is passed over.
    fn parse(directory: &mut Directory, page: &Page) -> Self {
        let mut credits = Entries::default();
        for tag in CREDITS.map(Tag::from_u16_exhaustive) {
            credits.set(tag, Value::Text(directory.bytes(tag).unwrap_or_default()));
        }
        credits.set(XMP, Value::Bytes(directory.bytes(XMP).unwrap_or_default()));
        Self {
            credits,
            profile: directory.bytes(Tag::IccProfile).unwrap_or_default(),
            colour_map: directory.shorts(Tag::ColorMap).ok().filter(|_| page.colours.is_none()).unwrap_or_default(),
            imagej: Settings::parse(directory),
        }
    }
}

pub struct Tags {
    pub geo: GeoTags,
    pub crs: Option<Crs>,
    pub notes: Notes,
    pub calibration: Option<Calibration>,
    /// The samples of a pixel that are offered as bands.
    pub bands: usize,
    pub photometric: u64,
    pub is_interleaved: bool,
    pub is_compressed: bool,
    /// `None` for strips.
    pub tile: Option<Shape>,
    /// What each band beyond the colours is: 0 for data, 1 or 2 for opacity.
    pub extras: Vec<u16>,
    pub rest: Arc<Rest>,
}

impl Tags {
    pub fn of_first(directory: &mut Directory, page: &Page, ome: Option<Arc<Stack>>) -> Result<Self> {
        let (geo, notes) = (GeoTags::parse(directory)?, Notes { ome, ..Notes::parse(directory)? });
        Ok(Self {
            crs: geo.keys.crs(),
            geo,
            calibration: Calibration::of(&notes, page),
            notes,
            bands: page.bands(),
            photometric: page.photometric,
            is_interleaved: !page.planar,
            is_compressed: !matches!(page.codec, Codec::None),
            tile: (directory.integer(Tag::TileWidth, 0)? > 0).then_some(page.chunk),
            extras: directory.shorts(Tag::ExtraSamples)?,
            rest: Arc::new(Rest::parse(directory, page)),
        })
    }

    /// The tags of a later page in the same series. As in GDAL, each page has its own nodata, scale and offset.
    /// Only the pages of one array share the first's where they have none.
    pub fn of_later(self: &Arc<Self>, directory: &mut Directory) -> Result<Arc<Self>> {
        let (mut geo, mut notes) = (GeoTags::parse(directory)?, Notes::parse(directory)?);
        let is_one_array = self.notes.describes_a_stack();
        if is_one_array {
            notes.nodata = notes.nodata.or(self.notes.nodata);
        }
        if notes.items.is_empty() && (is_one_array || !self.is_packed() && self.notes.nodata_colour().is_none()) {
            notes.items = self.notes.items.clone();
        }
        if geo.tiepoints.is_empty() && geo.matrix.is_empty() && geo.rpc.is_empty() {
            geo = self.geo.clone();
        }
        if geo == self.geo && notes.agrees_with(&self.notes) {
            return Ok(self.clone());
        }
        let notes = Notes { description: self.notes.description.clone(), ome: self.notes.ome.clone(), ..notes };
        Ok(Arc::new(Self {
            crs: geo.keys.crs(),
            geo,
            notes,
            calibration: self.calibration.clone(),
            extras: self.extras.clone(),
            rest: self.rest.clone(),
            ..**self
        }))
    }

    pub fn is_packed(&self) -> bool {
        self.notes.items.iter().any(|item| item.has_role(&["scale", "offset"])) || self.packing() != (1.0, 0.0)
    }

    /// The scale and the offset where GDAL's metadata gives none.
    fn packing(&self) -> (f64, f64) {
        match (&self.calibration, self.geo.height_packing()) {
            (&Some(Calibration::Line(Scaling { scale, offset })), _) => (scale, offset),
            (_, Some(packing)) if self.bands == 1 => packing,
            _ => (1.0, 0.0),
        }
    }

    pub fn coding(&self, page: &Page, band: usize) -> Result<Coding> {
        let notes = &self.notes;
        let mut coding = Coding::new(page.sample, page.big_endian).with_nodata(notes.nodata);
        (coding.scale, coding.offset) = match (notes.band_number(band, "scale")?, notes.band_number(band, "offset")?) {
            (None, None) => self.packing(),
            (scale, offset) => (scale.unwrap_or(1.0), offset.unwrap_or(0.0)),
        };
        Ok(coding)
    }
}
