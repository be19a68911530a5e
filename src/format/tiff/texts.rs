//! The text tags of a TIFF that is written: its description, and GDAL's metadata.

use super::axes;
use super::calibration::{self, Calibration};
use super::gdal::Item;
use super::tags::Tags;
use crate::format::model::{Description, Encoding, SliceFacts, Take};

/// The ends of the names of GDAL's items that say what the values are, as it copies them from NetCDF.
const OF_THE_QUANTITY: [&str; 4] = ["units", "standard_name", "long_name", "valid_range"];

/// The chosen indices along the input's last leading dimension; none for a luma.
pub fn picked_bands(Description { variable, pick, .. }: &Description) -> std::ops::Range<usize> {
    pick.0.get(variable.dimensions.len().wrapping_sub(1)).map_or(0..0, Take::range)
}

/// The input's calibration, where the output holds the values that it gives and not the numbers that it takes.
pub fn applied_calibration<'a>(description: &Description, tags: &'a Tags) -> Option<&'a Calibration> {
    tags.calibration.as_ref().filter(|own| matches!(own, Calibration::Curve(_)) || !description.keeps_type())
}

/// The input's description where that is the user's own: no list of ImageJ's, no OME, no bare shape and no command.
pub fn own_text(Tags { notes, .. }: &Tags) -> Option<&str> {
    let stated: serde_json::Value = serde_json::from_str(&notes.description).unwrap_or_default();
    let is_bare_shape = stated
        .as_object()
        .is_some_and(|keys| keys.keys().all(|key| key == "shape" || key == "axes" || key == "truncated"));
    let is_generated =
        ["ImageJ=", "smooth-tui "].iter().any(|start| notes.description.starts_with(start)) || notes.has_ome();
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
    let is_cog = description.storage.is_cog;
    if let Some(tags) = tags.filter(|tags| tags.notes.imagej("ImageJ").is_some())
        && (bands == 1 || is_interleaved && !is_cog)
    {
        return imagej_text(description, tags, bands);
    }
    let dimensions = description.dimensions();
    let mut shape = description.lengths();
    if tags.is_some() && !is_cog && dimensions.iter().any(|own| axes::letter(&own.name).is_some()) {
        let letter = |name: &str| axes::letter(name).unwrap_or(if name == "band" { 'S' } else { 'Q' });
        let mut letters: Vec<char> = dimensions.iter().map(|own| letter(&own.name)).chain(['Y', 'X']).collect();
        if is_interleaved && bands > 1 {
            shape[dimensions.len() - 1..].rotate_left(1);
            letters[dimensions.len() - 1..].rotate_left(1);
        }
        return serde_json::json!({ "shape": shape, "axes": String::from_iter(letters) }).to_string();
    }
    match dimensions.len() < 2 || is_interleaved {
        true => description.history.clone(),
        false => serde_json::json!({ "shape": shape }).to_string(),
    }
}

/// The input's keys, with what has changed.
fn imagej_text(description: &Description, tags: &Tags, bands: usize) -> String {
    let (Description { variable, pick, window, .. }, notes) = (description, &tags.notes);
    // A key with no value is left out.
    let mut changes: Vec<(&str, Option<f64>)> = vec![];
    let dimensions = description.dimensions();
    let len = |name| dimensions.iter().find(|own| own.name == name).map_or(1, |own| own.len);
    let counts = [
        ("images", description.slices() / bands),
        ("channels", len("channel")),
        ("slices", len("z")),
        ("frames", len("time")),
    ];
    changes.extend(counts.map(|(key, count)| (key, (count > 1).then_some(count as f64))));
    if description.slices() == 1 {
        changes.extend([("hyperstack", None), ("mode", None)]);
    }
    // The origin counts pixels and slices.
    let depth = variable.dimensions.iter().zip(&pick.0).find(|(own, _)| ["z", "page"].contains(&&*own.name));
    let sides = description.smoothed.block_sides();
    let starts = [
        ("xorigin", window.col, sides.x),
        ("yorigin", window.row, sides.y),
        ("zorigin", depth.map_or(0, |(_, take)| take.range().start), 1),
    ];
    for (key, start, side) in starts {
        let own = notes.imagej_number(key).filter(|_| side > 1 || start > 0).or((start > 0).then_some(0.0));
        changes.extend(own.map(|own| (key, Some((own - start as f64) / side as f64))));
    }
    changes.extend(description.smoothed.derivative.map(|_| ("vunit", None)));
    let applied = applied_calibration(description, tags);
    changes.extend(applied.iter().flat_map(|_| calibration::KEYS).map(|key| (key, None)));
    // The display range is that of the first channel.
    if !description.keeps_rest || !description.smoothed.is_on_scale() || picked_channels(description).start > 0 {
        changes.extend([("min", None), ("max", None)]);
    } else if let (Some(applied), Some(min), Some(max)) =
        (applied, notes.imagej_number("min"), notes.imagej_number("max"))
    {
        changes.extend(
            ["min", "max"].into_iter().zip(applied.range([min, max]).map(|end| end.is_finite().then_some(end))),
        );
    }
    let is_kept = |line: &&str| changes.iter().all(|(key, _)| line.split('=').next() != Some(key));
    let kept = notes.description.lines().filter(is_kept).map(|line| format!("{line}\n"));
    kept.chain(changes.iter().filter_map(|&(key, value)| Some(format!("{key}={}\n", value?)))).collect()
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
    if description.smoothed.derivative.is_some() {
        items.retain(|item| !OF_THE_QUANTITY.iter().any(|name| item.name.ends_with(name)));
    }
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
