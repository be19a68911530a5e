//! The text tags of a TIFF that is written: its description, and GDAL's metadata.

use super::gdal::Item;
use super::tags::Tags;
use crate::format::model::{Description, Encoding, Sample, SliceFacts, Take};

/// The chosen indices along the input's last leading dimension; none for a luma.
pub fn picked_bands(Description { variable, pick, .. }: &Description) -> std::ops::Range<usize> {
    pick.0.get(variable.dimensions.len().wrapping_sub(1)).map_or(0..0, Take::range)
}

/// The output's OME XML. Whatever it cannot keep of the input's is named in `lost`.
pub fn ome_text(description: &Description, tags: &Tags, sample: Sample, lost: &mut Vec<String>) -> Option<String> {
    let ome = tags.notes.ome()?;
    if tags.bands > 1 || description.storage.is_cog && description.slices() > 1 {
        lost.push("the OME metadata".into());
        return None;
    }
    if description.has_every_slice()
        && let Some(text) = ome.rewritten(description.shape(), description.slices(), sample)
    {
        return Some(text);
    }
    let text = ome.of_part(description.shape(), &description.dimensions(), sample);
    lost.push(if text.is_some() { "the OME metadata other than shape and scale" } else { "the OME metadata" }.into());
    text
}

/// The input's description where that is the user's own: no list of ImageJ's, no OME, no bare shape and no command.
pub fn own_text(Tags { notes, .. }: &Tags) -> Option<&str> {
    let stated: serde_json::Value = serde_json::from_str(&notes.description).unwrap_or_default();
    let is_bare_shape = stated.as_object().is_some_and(|keys| keys.keys().all(|key| key == "shape"));
    let is_generated =
        ["ImageJ=", "smooth-tui "].iter().any(|start| notes.description.starts_with(start)) || notes.ome().is_some();
    Some(&*notes.description).filter(|text| !(text.trim().is_empty() || is_bare_shape || is_generated))
}

/// The indices that are chosen of the input's channels.
pub fn picked_channels(Description { variable, pick, .. }: &Description) -> std::ops::Range<usize> {
    variable
        .dimensions
        .iter()
        .zip(&pick.0)
        .find(|(dimension, _)| dimension.name == "channel")
        .map_or(0..1, |(_, take)| take.range())
}

/// ImageJ and tifffile read the shape of a stack from the description tag, so it must describe the output.
pub fn stack_text(description: &Description, tags: Option<&Tags>, bands: usize, is_interleaved: bool) -> String {
    if let Some(notes) = tags.map(|tags| &tags.notes).filter(|notes| {
        notes.imagej("ImageJ").is_some() && (bands == 1 || is_interleaved && !description.storage.is_cog)
    }) {
        let counts = [("channels", "channel"), ("slices", "z"), ("frames", "time")];
        // ImageJ's display range is that of the first channel.
        let keeps_range = description.keeps_rest && !description.is_removed && picked_channels(description).start == 0;
        let mut kept = String::new();
        for line in notes.description.lines() {
            let key = line.split('=').next().unwrap_or(line);
            let count = match counts.iter().find(|(own, _)| *own == key) {
                Some((_, name)) => {
                    Some(description.dimensions().iter().find(|own| own.name == *name).map_or(1, |own| own.len))
                }
                None => (key == "images").then(|| description.slices() / bands),
            };
            match count {
                _ if ["min", "max"].contains(&key) && !keeps_range => {}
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
        _ if is_interleaved => description.history.clone(),
        _ => serde_json::json!({ "shape": description.lengths() }).to_string(),
    }
}

/// The input's items for the bands that are written, less those about the old numbers, with the packing and the history.
pub fn gdal_items(
    description: &Description,
    tags: Option<&Tags>,
    first_slice: usize,
    encodings: &[Encoding],
) -> Vec<Item> {
    let mut items: Vec<Item> = tags.map(|tags| tags.notes.items.clone()).unwrap_or_default();
    items.retain(|item| {
        !item.has_role(&["scale", "offset", "colorinterp", "unittype", "description"])
            && !item.name.starts_with("STATISTICS_")
            && !item.name.eq_ignore_ascii_case("actual_range")
            && !item.is_named("NODATA_VALUES")
            && item.domain.as_deref() != Some("IMAGE_STRUCTURE")
    });
    if tags.is_some_and(|tags| tags.bands > 1 && picked_bands(description).len() < tags.bands) {
        let picked = picked_bands(description);
        items.retain(|item| item.band.is_none_or(|band| picked.contains(&band)));
        items.iter_mut().for_each(|item| item.band = item.band.map(|band| band - picked.start));
    }
    let of_band = |band: usize, role: &str, value: String| Item {
        name: role.to_uppercase(),
        band: Some(band),
        role: Some(role.into()),
        domain: None,
        value,
    };
    for (band, Encoding { scaling, .. }) in encodings.iter().enumerate() {
        if !scaling.changes_nothing() {
            items.push(of_band(band, "offset", format!("{:?}", scaling.offset)));
            items.push(of_band(band, "scale", format!("{:?}", scaling.scale)));
        }
    }
    for band in 0..encodings.len() {
        let SliceFacts { units, label, .. } = description.facts(first_slice + band);
        items.extend(units.clone().map(|units| of_band(band, "unittype", units)));
        items.extend(label.clone().map(|label| of_band(band, "description", label)));
    }
    match items.iter_mut().find(|item| item.is_named("history")) {
        Some(history) => history.value += &format!("\n{}", description.history),
        None => items.push(Item { name: "history".into(), value: description.history.clone(), ..Item::default() }),
    }
    items
}
