//! Writes TIFF: decides what its directories say, and how its pixels are stored.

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
use super::texts::{gdal_items, ome_text, own_text, picked_bands, picked_channels, stack_text};
use super::{packed, pyramid};
use crate::engine::domain::Frame;
use crate::engine::field::Shape;
use crate::format::crs::Crs;
use crate::format::model::{Coding, Description, Draft, Encoding, RawFile, Sample};
use crate::format::sidecar;

/// Cells in a strip, unless one row has more.
const STRIP_CELLS: usize = 1 << 16;

/// What all the pages share.
struct Pages<'a> {
    description: &'a Description,
    /// Of the input's first page.
    tags: Option<Arc<Tags>>,
    bands: usize,
    sample: Sample,
    photometric: u64,
    /// See [`Tags::extras`].
    extras: Vec<u16>,
    notices: Vec<String>,
    aux_xml: Option<String>,
    /// See [`Draft`].
    left_out: Vec<String>,
    lost: Vec<String>,
}

pub fn draft(description: &Description) -> Result<Draft> {
    let storage = description.storage;
    let mut pages = Pages::new(description)?;
    let mut images: Vec<Image> =
        (0..description.slices()).step_by(pages.bands).map(|slice| pages.image(slice)).collect();
    pages.describe(&mut images[0]);
    let draft = if images[0].predictor.is_some() || images[0].is_tiled || images[0].is_interleaved {
        let images = if storage.is_cog { pyramid::levels(images.remove(0)) } else { images };
        Draft::spooled(move |spools, file| packed::write(&images, &spools[0], storage, file))
    } else {
        Draft::raw(plain_strips(description, images))
    };
    let Pages { mut notices, aux_xml, left_out, lost, .. } = pages;
    notices.sort();
    notices.dedup();
    Ok(Draft { notices, aux_xml, left_out, lost, keeps_each_place: !storage.is_cog, keeps_each_unit: true, ..draft })
}

fn plain_strips(description: &Description, images: Vec<Image>) -> RawFile {
    let (form, mut end) = image::measure(&images, "");
    let mut directories = vec![];
    for image in &images {
        let place = |block| {
            let start = end;
            end += image.bytes_of(&block) as u64;
            start..end
        };
        directories.push(image.directory(&image.blocks().into_iter().map(place).collect::<Vec<_>>()));
    }
    let mut raw = RawFile::default();
    raw.push_bytes(form.header("", &directories));
    raw.push_cells(0, description.lengths(), images.into_iter().flat_map(|image| image.encodings).collect());
    raw
}

impl<'a> Pages<'a> {
    fn new(description: &'a Description) -> Result<Self> {
        let tags = description.metadata.native.get::<Tags>();
        let picked = picked_bands(description);
        let bands = match tags.as_deref() {
            _ if description.storage.is_cog => description.slices(),
            Some(tags) if tags.bands == 1 => 1,
            Some(_) => picked.len().max(1),
            None => description.dimensions().last().map_or(1, |dimension| dimension.len),
        };
        ensure!(bands <= u16::MAX.into(), "a TIFF holds 65535 bands, not {bands}; write .npy, .nc or .fits");
        let sample = if description.sample() == Sample::Bool { Sample::U8 } else { description.sample() };
        let photometric = match tags.as_deref() {
            _ if description.variable.is_colour && bands >= 3 && picked == (0..bands) => RGB,
            Some(Tags { photometric: WHITE_IS_ZERO, .. }) => WHITE_IS_ZERO,
            Some(own @ Tags { photometric: PALETTE, .. }) if keeps_colour_map(description, own, bands) => PALETTE,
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
            extras,
            notices: vec![],
            aux_xml: None,
            left_out: vec![],
            lost: vec![],
        })
    }

    /// The input's ImageJ settings, if they are to be kept and the output is still an ImageJ stack.
    fn imagej_settings(&self) -> Option<&Settings> {
        let are_kept = self.description.keeps_rest && !self.description.storage.is_cog;
        if are_kept { self.tags.as_ref()?.rest.imagej.as_ref() } else { None }
    }

    /// The page whose first band is `first_slice`.
    fn image(&mut self, first_slice: usize) -> Image {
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
        let is_full = tags.is_some() && !metadata.is_masked && facts.nodata.is_none();
        let nodata = encodings[0].fill.or((sample.is_float() && !is_full).then_some(f64::NAN));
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
        if let Some(tags) = tags.as_ref().filter(|tags| keeps_colour_map(description, tags, bands)) {
            meaning.set(Tag::ColorMap, Value::Shorts(tags.rest.colour_map.clone()));
        }

        let shape = description.shape();
        // A description that gives the shape says whether the bands come last.
        let keeps_stated_pixels = description.keeps_rest
            && bands > 1
            && tags.is_some_and(|tags| tags.is_interleaved && tags.notes.describes_a_stack());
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
            first_slice,
            encodings,
            // Programs for photographs expect interleaved colours.
            is_interleaved: storage.is_cog || photometric == RGB && !sample.is_float() || keeps_stated_pixels,
            alpha,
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

    /// Adds what only the first page says.
    fn describe(&mut self, first: &mut Image) {
        let (description, tags) = (self.description, self.tags.clone());
        let ome = tags.as_ref().and_then(|tags| ome_text(description, tags, self.sample, &mut self.lost));
        let text = ome.unwrap_or_else(|| stack_text(description, tags.as_deref(), self.bands, first.is_interleaved));
        let is_for_imagej = text.starts_with("ImageJ=");
        first.notes.set(Tag::ImageDescription, Value::Text(text.into()));
        let Some(tags) = tags else { return };
        let is_from_imagej = tags.notes.imagej("ImageJ").is_some();
        if is_from_imagej && !is_for_imagej {
            self.lost.push("ImageJ's axes, scale and display settings".into());
        }
        if description.keeps_rest {
            return self.copy_rest(&tags, first);
        }
        let parts = [
            (
                "ImageJ's display settings",
                is_for_imagej && (tags.rest.imagej.is_some() || tags.notes.imagej("max").is_some()),
            ),
            ("the description", own_text(&tags).is_some()),
            ("the colour table", !tags.rest.colour_map.is_empty() && !is_from_imagej),
        ];
        self.left_out.extend(parts.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.into()));
    }

    fn copy_rest(&mut self, tags: &Tags, first: &mut Image) {
        let (description, rest) = (self.description, &tags.rest);
        first.notes.extend(&rest.credits);
        if description.keeps_type() && description.has_every_slice() {
            first.notes.set(Tag::IccProfile, Value::Opaque(rest.profile.clone()));
        }
        if !rest.colour_map.is_empty() && !keeps_colour_map(description, tags, self.bands) {
            self.notices.push("the colour table is left out, since it fits only --dtype same and one band".into());
        }
        if let Some(text) = own_text(tags) {
            // A description that states a shape is kept only if the pages still have that shape.
            let has_same_pages = description.is_whole()
                && self.bands == tags.bands
                && (self.bands == 1 || first.is_interleaved == tags.is_interleaved);
            match !tags.notes.describes_a_stack() || has_same_pages {
                true => first.notes.set(Tag::ImageDescription, Value::Text(text.into())),
                false => self.lost.push("the description".into()),
            }
        }
        let Some(settings) = self.imagej_settings().cloned() else { return };
        let (mut settings, lacks_some) =
            if description.is_whole() { (settings, false) } else { settings.of_part(picked_channels(description)) };
        self.lost.extend(lacks_some.then(|| "ImageJ's labels and regions".into()));
        if description.is_removed {
            settings.drop_ranges();
        }
        settings.write(&mut first.notes);
    }
}

/// A table has a colour for each integer, but ImageJ stretches one over any type.
fn keeps_colour_map(description: &Description, tags: &Tags, bands: usize) -> bool {
    let has_own_integers =
        description.keeps_type() && tags.rest.colour_map.len() as f64 == 3.0 * (description.sample().range()[1] + 1.0);
    let is_stretched = tags.notes.imagej("ImageJ").is_some() && tags.photometric != PALETTE;
    description.keeps_rest && bands == 1 && (has_own_integers || is_stretched)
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
    let mut geo = tags.map(|tags| tags.geo.clone().crop(description.window).unpacked()).unwrap_or_default();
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
