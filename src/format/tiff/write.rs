//! Writes TIFF: decides what its directories say.

use anyhow::{Result, ensure};

use super::{
    gdal::{self, Item},
    header::Header,
    keys::Keys,
    page::{BLACK_IS_ZERO, RGB, WHITE_IS_ZERO},
    place::GeoTags,
    tags::Tags,
};
use crate::{
    engine::field::geo::Frame,
    format::{
        crs::Crs,
        model::{Body, Coding, Description, Draft, Take},
        sidecar,
        storage::RawFile,
    },
};

pub fn draft(description: &Description) -> Result<Draft> {
    let Description { variable, metadata, .. } = description;
    let tags = metadata.native.get::<Tags>();
    let tags = tags.as_deref();
    let last = description.dimensions().last().map_or(1, |dimension| dimension.len);
    let bands = match tags {
        Some(tags) if tags.bands == 1 => 1,
        Some(_) => picked_bands(description).len().max(1),
        None => last,
    };
    ensure!(bands <= u16::MAX.into(), "a TIFF holds 65535 bands, not {bands}; write .npy, .nc or .fits");

    let mut notices = vec![];
    let (geo, aux_xml) = place(description, tags, &mut notices);
    let ome = tags.and_then(|tags| ome_text(description, tags, &mut notices));
    let photometric = match tags {
        _ if variable.is_colour && bands >= 3 && picked_bands(description).start == 0 => RGB,
        Some(Tags { white_is_zero: true, .. }) => WHITE_IS_ZERO,
        _ => BLACK_IS_ZERO,
    };
    let had_no_nodata = tags.is_some() && !metadata.is_masked && metadata.nodata.is_none();
    let header = Header {
        shape: description.shape(),
        pages: description.slices() / bands,
        bands,
        photometric,
        orientation: metadata.orientation,
        geo,
        description: ome.unwrap_or_else(|| stack_text(description, tags, bands)),
        gdal_metadata: gdal::to_xml(&gdal_items(description, tags, bands)),
        nodata: description.nodata().or((!had_no_nodata).then_some(f32::NAN)),
    };
    let raw =
        RawFile { big_endian: Coding::NATIVE_IS_BIG, nodata: description.nodata(), ..RawFile::new(header.bytes()?) };
    Ok(Draft { notices, aux_xml, ..Draft::new(Body::Raw(raw)) })
}

/// Of the input's last dimension. The luma has none.
fn picked_bands(Description { variable, pick, .. }: &Description) -> std::ops::Range<usize> {
    pick.0.get(variable.dimensions.len().wrapping_sub(1)).map_or(0..0, Take::range)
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

fn ome_text(description: &Description, tags: &Tags, notices: &mut Vec<String>) -> Option<String> {
    let ome = tags.notes.ome()?;
    let has_every_plane = description.slices() == description.variable.slices() && tags.bands == 1;
    let text = ome.rewritten(description.shape(), description.slices()).filter(|_| has_every_plane);
    if text.is_none() {
        notices.push(
            "the OME metadata, with the pixel size, is left out: it is kept for all slices of a file with one grey image".into(),
        );
    }
    text
}

/// ImageJ and tifffile read the shape of a stack from the description tag, so it must describe the output.
fn stack_text(description: &Description, tags: Option<&Tags>, bands: usize) -> String {
    if let Some(notes) = tags.map(|tags| &tags.notes).filter(|notes| notes.imagej("ImageJ").is_some() && bands == 1) {
        let counts = [("channels", "channel"), ("slices", "z"), ("frames", "time")];
        let mut kept = String::new();
        for line in notes.description.lines() {
            let key = line.split('=').next().unwrap_or(line);
            let count = match counts.iter().find(|(own, _)| *own == key) {
                Some((_, name)) => {
                    Some(description.dimensions().iter().find(|own| own.name == *name).map_or(1, |own| own.len))
                }
                None => (key == "images").then(|| description.slices()),
            };
            match count {
                _ if ["min", "max"].contains(&key) => {}
                _ if description.slices() == 1 && ["hyperstack", "mode"].contains(&key) => {}
                Some(1) => {}
                Some(count) => kept += &format!("{key}={count}\n"),
                None => kept += &format!("{line}\n"),
            }
        }
        return kept;
    }
    match &description.dimensions()[..] {
        [] | [_] => description.history.clone(),
        dimensions => {
            let shape = description.shape();
            let lengths: Vec<usize> =
                dimensions.iter().map(|dimension| dimension.len).chain([shape.rows, shape.cols]).collect();
            serde_json::json!({ "shape": lengths }).to_string()
        }
    }
}

/// The input's items for the bands that are written, less those about the stored numbers, and the history.
fn gdal_items(description: &Description, tags: Option<&Tags>, bands: usize) -> Vec<Item> {
    let mut items: Vec<Item> = tags.map(|tags| tags.notes.items.clone()).unwrap_or_default();
    items.retain(|item| {
        !item.has_role(&["scale", "offset", "colorinterp"])
            && !item.name.starts_with("STATISTICS_")
            && !item.name.eq_ignore_ascii_case("actual_range")
            && !item.is_named("NODATA_VALUES")
            && item.domain.as_deref() != Some("IMAGE_STRUCTURE")
    });
    if tags.is_some_and(|tags| tags.bands > bands) {
        let picked = picked_bands(description);
        items.retain(|item| item.band.is_none_or(|band| picked.contains(&band)));
        items.iter_mut().for_each(|item| item.band = item.band.map(|band| band - picked.start));
    }
    let has_units = items.iter().any(|item| item.has_role(&["unittype"]));
    if let Some(units) = description.metadata.geo.units.as_ref().filter(|_| !has_units) {
        let unit =
            Item { name: "UNITTYPE".into(), role: Some("unittype".into()), value: units.clone(), ..Item::default() };
        items.extend((0..bands).map(|band| Item { band: Some(band), ..unit.clone() }));
    }
    match items.iter_mut().find(|item| item.is_named("history")) {
        Some(history) => history.value += &format!("\n{}", description.history),
        None => items.push(Item { name: "history".into(), value: description.history.clone(), ..Item::default() }),
    }
    items
}
