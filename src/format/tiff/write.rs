//! Writes TIFF: decides what its directories say, and how its pixels are stored.

use std::iter;
use std::sync::Arc;

use anyhow::{Result, ensure};
use tiff::tags::Tag;

use super::gdal::{self, GDAL_METADATA};
use super::header::{Entries, Value};
use super::image::{self, DIFFERENCES, FLOAT_BYTES, Image, NO_PREDICTOR};
use super::imagej::Settings;
use super::keys::Keys;
use super::page::{BLACK_IS_ZERO, PALETTE, RGB, WHITE_IS_ZERO};
use super::place::GeoTags;
use super::tags::Tags;
use super::texts::{applied_calibration, gdal_items, own_text, picked_bands, picked_channels, stack_text};
use super::{ome, packed, pyramid};
use crate::engine::domain::{Frame, Quantity};
use crate::engine::field::Shape;
use crate::format::crs::Crs;
use crate::format::model::{Coding, Description, Draft, Dtype, Encoding, RawFile, Sample};
use crate::format::sidecar;

/// Cells in a strip, unless one row has more.
const STRIP_CELLS: usize = 1 << 16;

/// What all the pages of a field share.
struct Pages<'a> {
    description: &'a Description,
    /// Of the input's first page.
    tags: Option<Arc<Tags>>,
    bands: usize,
    sample: Sample,
    photometric: u64,
    /// The colour table that is written, if any.
    colour_map: Vec<u16>,
    is_ome: bool,
    /// See [`Tags::extras`].
    extras: Vec<u16>,
    notices: Vec<String>,
    aux_xml: Option<String>,
    /// See [`Draft`].
    left_out: Vec<String>,
    lost: Vec<String>,
}

/// Only an OME-TIFF takes several fields.
pub fn draft(fields: &[Description]) -> Result<Draft> {
    let storage = fields[0].storage;
    ensure!(!storage.is_cog || fields.len() == 1, "--cog holds one field, not {}", fields.len());
    let mut all: Vec<Pages> = fields.iter().map(Pages::new).collect::<Result<_>>()?;
    let mut lost = vec![];
    let mut xml = all[0].is_ome.then(|| ome::xml(&Vec::from_iter(all.iter().map(Pages::as_ome)), &mut lost));
    let mut images = vec![];
    for (field, pages) in all.iter_mut().enumerate() {
        let first = images.len();
        images.extend((0..pages.description.slices()).step_by(pages.bands).map(|slice| pages.image(field, slice)));
        pages.describe(&mut images[first], xml.take());
    }
    let draft = if images.iter().any(|image| image.predictor.is_some() || image.is_tiled || image.is_interleaved) {
        let images = if storage.is_cog { pyramid::levels(images.remove(0)) } else { images };
        Draft::spooled(move |spools, file| packed::write(&images, spools, storage, file))
    } else {
        Draft::raw(plain_strips(fields, &images))
    };
    let mut draft = Draft { lost, keeps_each_place: !storage.is_cog, keeps_each_unit: true, ..draft };
    for pages in all {
        draft.notices.extend(pages.notices);
        draft.left_out.extend(pages.left_out);
        draft.lost.extend(pages.lost);
        draft.aux_xml = draft.aux_xml.or(pages.aux_xml);
    }
    draft.notices.sort();
    draft.notices.dedup();
    Ok(draft)
}

fn plain_strips(fields: &[Description], images: &[Image]) -> RawFile {
    let (form, mut end) = image::measure(images, "");
    let mut directories = vec![];
    for image in images {
        let place = |block| {
            let start = end;
            end += image.bytes_of(&block) as u64;
            start..end
        };
        directories.push(image.directory(&image.blocks().into_iter().map(place).collect::<Vec<_>>()));
    }
    let mut raw = RawFile::default();
    raw.push_bytes(form.header("", &directories));
    for (field, pages) in images.chunk_by(|a, b| a.field == b.field).enumerate() {
        raw.push_cells(field, fields[field].lengths(), pages.iter().flat_map(|page| page.encodings.clone()).collect());
    }
    raw
}

impl<'a> Pages<'a> {
    fn new(description: &'a Description) -> Result<Self> {
        let tags = description.metadata.native.get::<Tags>();
        let picked = picked_bands(description);
        let (is_cog, is_named_ome) = (description.storage.is_cog, description.is_named_ome);
        let is_from_ome = tags.as_ref().is_some_and(|tags| tags.notes.ome.is_some());
        let has_colours = description.variable.is_colour && picked.len() >= 3 && picked.start == 0;
        let bands = match tags.as_deref() {
            _ if is_cog => description.slices(),
            // In OME the samples of a pixel are colours, and other bands are channels.
            _ if is_named_ome && !is_from_ome && !has_colours => 1,
            Some(tags) if tags.bands == 1 => 1,
            Some(_) => picked.len().max(1),
            None => description.dimensions().last().map_or(1, |dimension| dimension.len),
        };
        ensure!(bands <= u16::MAX.into(), "a TIFF holds 65535 bands, not {bands}; write .npy, .nc or .fits");
        let is_rgb = has_colours && picked.len() == bands;
        let is_ome = (is_named_ome || is_from_ome) && (!is_cog || bands == 1 || is_rgb);
        ensure!(
            is_ome || !is_named_ome,
            "--cog makes every slice a band, which OME does not allow; leave out one of the two"
        );
        let sample = match description.sample() {
            _ if tags.as_deref().is_some_and(|tags| keeps_classes(description, tags, bands)) => {
                description.variable.sample
            }
            _ if is_ome => description.common_sample(),
            Sample::Bool => Sample::U8,
            asked => asked,
        };
        if is_named_ome {
            ensure!(sample.is_float() || sample.bytes() < 8, "OME has no {sample}; write --dtype f64");
            let is_packed = description.keeps_type() && description.variable.is_packed;
            ensure!(
                !is_packed,
                "OME cannot keep the input's scale and offset, as --dtype same asks; write --dtype f32"
            );
        }
        let colour_map = tags.as_deref().map_or(vec![], |tags| colour_map(description, tags, bands, sample));
        let photometric = match tags.as_deref() {
            _ if is_rgb => RGB,
            Some(own @ Tags { photometric: WHITE_IS_ZERO, .. }) if applied_calibration(description, own).is_none() => {
                WHITE_IS_ZERO
            }
            Some(Tags { photometric: PALETTE, .. }) if !colour_map.is_empty() => PALETTE,
            _ => BLACK_IS_ZERO,
        };
        let count = bands - if photometric == RGB { 3 } else { 1 };
        // Opacity stays opacity where it keeps its type.
        let own =
            tags.as_ref().filter(|tags| description.keeps_type() && tags.bands == bands && tags.extras.len() == count);
        let extras = own.map_or(vec![0; count], |tags| tags.extras.clone());
        Ok(Self {
            description,
            tags,
            bands,
            sample,
            photometric,
            colour_map,
            is_ome,
            extras,
            notices: vec![],
            aux_xml: None,
            left_out: vec![],
            lost: vec![],
        })
    }

    fn as_ome(&self) -> ome::Field<'_> {
        let stack = self.tags.as_ref().and_then(|tags| tags.notes.ome.as_deref());
        ome::Field { description: self.description, stack, sample: self.sample, samples: self.bands }
    }

    /// The input's ImageJ settings, if they are to be kept and the output is still an ImageJ stack.
    fn imagej_settings(&self) -> Option<&Settings> {
        let are_kept = self.description.keeps_rest && !self.description.storage.is_cog && !self.is_ome;
        if are_kept { self.tags.as_ref()?.rest.imagej.as_ref() } else { None }
    }

    /// The page whose first band is `first_slice`.
    fn image(&mut self, field: usize, first_slice: usize) -> Image {
        let Self { description, bands, sample, photometric, .. } = *self;
        let Description { storage, metadata, .. } = description;
        let facts = description.facts(first_slice);
        let tags = facts.native.get::<Tags>();
        let alpha = self.extras.iter().position(|&extra| extra != 0).map(|extra| bands - self.extras.len() + extra);
        let alpha = if facts.nodata.is_none() { alpha } else { None };
        let encodings = self.encodings(first_slice, alpha.is_some());

        let mut meaning = Entries::default();
        meaning.set_short(Tag::PhotometricInterpretation, photometric as u16);
        meaning.set(Tag::ExtraSamples, Value::Shorts(self.extras.clone()));
        // The directory is written before it is known whether a cell is missing.
        let nodata = encodings[0].fill.or(sample.is_float().then_some(f64::NAN));
        if alpha.is_none()
            && let Some(nodata) = nodata
        {
            meaning.set(Tag::GdalNodata, Value::Text(nodata_text(nodata, sample).into()));
            self.notices.extend(description.fill_notice(&encodings[0]));
        }

        let mut notes = Entries::default();
        let (geo, aux_xml) = place(description, tags.as_deref(), &mut self.notices);
        self.aux_xml = aux_xml;
        geo.write(&mut notes);
        notes.set(Tag::Orientation, Value::Shorts(Vec::from_iter(metadata.orientation)));
        let has_own_tags = tags.as_ref().map(Arc::as_ptr) != self.tags.as_ref().map(Arc::as_ptr);
        if first_slice == 0 || has_own_tags || encodings.iter().any(|own| !own.scaling.changes_nothing()) {
            notes.set(
                GDAL_METADATA,
                Value::Text(gdal::to_xml(&gdal_items(description, tags.as_deref(), first_slice, &encodings)).into()),
            );
        }
        meaning.set(Tag::ColorMap, Value::Shorts(self.colour_map.clone()));

        let shape = description.shape();
        let is_interleaved = match tags.filter(|tags| tags.notes.describes_a_stack()) {
            _ if storage.is_cog => true,
            // A description that gives the shape says whether the bands come last.
            Some(tags) if bands > 1 && (tags.notes.ome.is_some() || description.keeps_rest && tags.is_interleaved) => {
                tags.is_interleaved
            }
            // Programs for photographs expect interleaved colours.
            _ => photometric == RGB && (!sample.is_float() || self.is_ome),
        };
        let predictor = match sample {
            _ if !sample.is_float() && sample.bytes() < 8 => DIFFERENCES,
            // GDAL reads the floating-point predictor, but not every image viewer does.
            Sample::F32 | Sample::F64 if storage.is_cog || metadata.crs.is_some() => FLOAT_BYTES,
            _ => NO_PREDICTOR,
        };
        let replaced = self.tags.as_deref().filter(|_| description.replaces_input);
        let stays_compressed = description.keeps_compression() && replaced.is_some_and(|tags| tags.is_compressed);
        let tile = if storage.is_cog {
            Some(pyramid::tile(bands * sample.bytes()))
        } else {
            replaced.and_then(|tags| tags.tile)
        };
        Image {
            shape,
            field,
            first_slice,
            encodings,
            is_interleaved,
            alpha,
            has_classes: has_classes(description),
            block: tile.unwrap_or(Shape::new((STRIP_CELLS / shape.cols).clamp(1, shape.rows), shape.cols)),
            is_tiled: tile.is_some(),
            predictor: (storage.deflates() || stays_compressed).then_some(predictor),
            meaning,
            notes,
        }
    }

    /// A page has one nodata for all its bands. With opacity it needs none.
    fn encodings(&self, first_slice: usize, has_alpha: bool) -> Vec<Encoding> {
        let of_band = |band| self.description.encoding_of(first_slice + band, self.sample);
        let mut shared = of_band(0).with_fill((0..self.bands).find_map(|band| of_band(band).fill));
        if has_alpha {
            shared = Encoding { fill: Some(0.0), reserved: vec![], ..shared };
        }
        shared.big_endian = self.imagej_settings().map_or(Coding::NATIVE_IS_BIG, |settings| settings.big_endian);
        (0..self.bands).map(|band| Encoding { scaling: of_band(band).scaling, ..shared.clone() }).collect()
    }

    /// Adds what only the first page of a field says. `xml` is OME's, which only the first field has.
    fn describe(&mut self, first: &mut Image, xml: Option<String>) {
        let (description, tags) = (self.description, self.tags.clone());
        let text = match self.is_ome {
            true => xml.unwrap_or_default(),
            false => stack_text(description, tags.as_deref(), self.bands, first.is_interleaved),
        };
        let is_for_imagej = text.starts_with("ImageJ=");
        first.notes.set(Tag::ImageDescription, Value::Text(text.into()));
        let Some(tags) = tags else { return };
        let is_from_imagej = tags.notes.imagej("ImageJ").is_some();
        let has_settings = tags.rest.imagej.is_some() || tags.notes.imagej("max").is_some();
        let lost = match self.is_ome {
            true if has_settings => Some("ImageJ's display settings"),
            false if is_from_imagej && !is_for_imagej => Some("ImageJ's axes, scale and display settings"),
            _ if tags.notes.has_ome() && !(self.is_ome && tags.notes.ome.is_some()) => Some("the OME metadata"),
            _ => None,
        };
        self.lost.extend(lost.map(String::from));
        if description.keeps_rest {
            return self.copy_rest(&tags, first);
        }
        let parts = [
            ("ImageJ's display settings", is_for_imagej && has_settings),
            ("the description", own_text(&tags).is_some() && !self.is_ome),
            ("the colour table", !tags.rest.colour_map.is_empty() && self.colour_map.is_empty() && !is_from_imagej),
        ];
        self.left_out.extend(parts.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.into()));
    }

    fn copy_rest(&mut self, tags: &Tags, first: &mut Image) {
        let (description, rest) = (self.description, &tags.rest);
        first.notes.extend(&rest.credits);
        if description.keeps_type() && description.has_every_slice() {
            first.notes.set(Tag::IccProfile, Value::Opaque(rest.profile.clone()));
        }
        if !rest.colour_map.is_empty() && self.colour_map.is_empty() {
            self.notices.push("the colour table is left out, since it fits only --dtype same and one band".into());
        }
        if let Some(text) = own_text(tags) {
            // A description that states a shape is kept only if the pages still have that shape.
            let has_same_pages = description.is_whole()
                && self.bands == tags.bands
                && (self.bands == 1 || first.is_interleaved == tags.is_interleaved);
            match !self.is_ome && (!tags.notes.describes_a_stack() || has_same_pages) {
                true => first.notes.set(Tag::ImageDescription, Value::Text(text.into())),
                false => self.lost.push("the description".into()),
            }
        }
        let Some(settings) = self.imagej_settings().cloned() else { return };
        let (mut settings, lacks_some) =
            if description.is_whole() { (settings, false) } else { settings.of_part(picked_channels(description)) };
        self.lost.extend(lacks_some.then(|| "ImageJ's labels and regions".into()));
        if !description.smoothed.is_on_scale() {
            settings.drop_ranges();
        }
        if let Some(calibration) = applied_calibration(description, tags) {
            settings.convert_ranges(|range| calibration.range(range));
        }
        settings.write(&mut first.notes);
    }
}

fn has_classes(Description { variable, smoothed, .. }: &Description) -> bool {
    variable.quantity == Quantity::Classes && !smoothed.changes_values()
}

/// Whether the output is a map of classes with their palette, which needs their own integers.
fn keeps_classes(description: &Description, tags: &Tags, bands: usize) -> bool {
    let Description { variable, storage, .. } = description;
    let has_palette = bands == 1 && variable.sample.bytes() <= 2 && !tags.rest.colour_map.is_empty();
    has_classes(description) && has_palette && !variable.is_packed && storage.dtype != Dtype::F64
}

/// The input's colour table, where it is kept. It has a colour for each integer, but ImageJ stretches one over any type.
fn colour_map(description: &Description, tags: &Tags, bands: usize, sample: Sample) -> Vec<u16> {
    let own = &tags.rest.colour_map;
    let is_wanted = description.keeps_rest && bands == 1 || keeps_classes(description, tags, bands);
    match sample {
        _ if !is_wanted || own.len() < 3 => vec![],
        _ if tags.notes.imagej("ImageJ").is_some() && tags.photometric != PALETTE => own.clone(),
        // Samples of fewer bits are widened, and their table with them.
        Sample::U8 | Sample::U16 => {
            let padded = |levels: &[u16]| {
                levels.iter().copied().chain(iter::repeat(0)).take(1 << (8 * sample.bytes())).collect::<Vec<_>>()
            };
            own.chunks(own.len() / 3).take(3).flat_map(padded).collect()
        }
        _ => vec![],
    }
}

fn nodata_text(nodata: f64, sample: Sample) -> String {
    match sample {
        Sample::U64 => (nodata as u64).to_string(),
        _ if !sample.is_float() => (nodata as i64).to_string(),
        _ => format!("{nodata:?}").to_lowercase().trim_end_matches(".0").into(),
    }
}

/// The tags that place the output, and an .aux.xml file for a coordinate system that they cannot hold.
fn place(description: &Description, tags: Option<&Tags>, notices: &mut Vec<String>) -> (GeoTags, Option<String>) {
    let mut geo = tags
        .map(|tags| tags.geo.clone().regrid(description.window, description.smoothed.block_sides()).unpacked())
        .unwrap_or_default();
    if tags.is_some() && !description.metadata.is_placed_by_sidecar {
        return (geo, None);
    }
    let Some(mut grid) = description.map().filter(|grid| grid.affine().is_some()) else {
        notices.extend(description.lost_coordinates());
        return (geo, None);
    };
    let crs = description.metadata.crs.as_ref();
    let wkt = crs.and_then(Crs::wkt);
    let mut aux_xml = None;
    let keys = crs.and_then(Keys::of).unwrap_or_else(|| {
        if wkt.is_some() {
            aux_xml = Some(sidecar::place_as_xml(None, wkt));
            notices.push("the coordinate system is too long for a TIFF, and is in the .aux.xml file beside it".into());
        } else if crs.is_some() || grid.frame == Frame::RotatedPole {
            notices.push(description.lost_from_system("the coordinate system"));
        }
        if matches!(grid.frame, Frame::Metres(unit) if !Keys::knows_unit(unit) && wkt.is_none()) {
            grid.convert(1.0);
        }
        Keys::of_frame(&grid.frame)
    });
    if let Some(affine) = grid.affine() {
        geo.place(affine, keys);
    }
    (geo, aux_xml)
}
