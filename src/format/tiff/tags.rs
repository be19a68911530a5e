//! What a page's directory says beyond the layout of its pixels. A TIFF output takes it over.

use std::sync::Arc;

use anyhow::Result;

use super::{
    directory::Directory,
    notes::Notes,
    page::{Page, WHITE_IS_ZERO},
    place::GeoTags,
};
use crate::format::{crs::Crs, model::Coding};

pub struct Tags {
    pub geo: GeoTags,
    pub crs: Option<Crs>,
    pub notes: Notes,
    /// The samples of a pixel that are offered as bands.
    pub bands: usize,
    pub white_is_zero: bool,
}

impl Tags {
    pub fn of_first(directory: &mut Directory, page: &Page) -> Result<Self> {
        let geo = GeoTags::parse(directory)?;
        Ok(Self {
            crs: geo.keys.crs(),
            geo,
            notes: Notes::parse(directory)?,
            bands: page.bands(),
            white_is_zero: page.photometric == WHITE_IS_ZERO,
        })
    }

    /// Those of a later page of this one's series. As in GDAL, each page has its own nodata, scale and offset.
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
        let notes =
            Notes { description: self.notes.description.clone(), ome_pixel_size: self.notes.ome_pixel_size, ..notes };
        Ok(Arc::new(Self { crs: geo.keys.crs(), geo, notes, ..**self }))
    }

    pub fn is_packed(&self) -> bool {
        self.notes.items.iter().any(|item| item.has_role(&["scale", "offset"])) || self.height_packing() != (1.0, 0.0)
    }

    fn height_packing(&self) -> (f64, f64) {
        self.geo.height_packing().filter(|_| self.bands == 1).unwrap_or((1.0, 0.0))
    }

    pub fn coding(&self, page: &Page, band: usize) -> Result<Coding> {
        let notes = &self.notes;
        let mut coding = Coding::new(page.sample, page.big_endian).with_nodata(notes.nodata);
        (coding.scale, coding.offset) = match (notes.band_number(band, "scale")?, notes.band_number(band, "offset")?) {
            (None, None) => self.height_packing(),
            (scale, offset) => (scale.unwrap_or(1.0), offset.unwrap_or(0.0)),
        };
        Ok(coding)
    }
}
