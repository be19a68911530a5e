//! The other extensions that an image's world coordinates point to: tables of distortions and of coordinates.

use fitskit::HeaderValue;

use super::hdu::Hdu;
use super::header::{Header, stem};
use crate::format::storage::Blob;

/// The keywords that point to a table of distortions, and the name of its extension.
const DISTORTIONS: [(&str, &str); 3] = [("DP", "WCSDVARR"), ("DQ", "WCSDVARR"), ("D2IM", "D2IMARR")];

/// Whether the world coordinates in `image` need `hdu`.
pub fn is_needed(image: &Header, hdu: &Hdu) -> bool {
    let names_it = |keyword: &fitskit::Keyword| {
        stem(&keyword.name) == "PS"
            && keyword.value.as_ref().and_then(HeaderValue::as_str).is_some_and(|name| hdu.is_named(name.trim()))
    };
    is_distortion(image, hdu) || image.values.iter().any(names_it)
}

fn is_distortion(image: &Header, hdu: &Hdu) -> bool {
    let version = hdu.header.number("EXTVER").unwrap_or(1.0);
    // Such as `DP1 = 'EXTVER: 1'`.
    let points_to_it = |keyword: &fitskit::Keyword| {
        let record = keyword.value.as_ref().and_then(HeaderValue::as_str).and_then(|text| text.strip_prefix("EXTVER:"));
        record.is_some_and(|number| number.trim().parse() == Ok(version))
            && DISTORTIONS.iter().any(|(start, name)| keyword.name.starts_with(start) && hdu.is_named(name))
    };
    // An older convention names only the axis that is distorted.
    let is_the_only_one = image.has("AXISCORR") && hdu.is_named("D2IMARR");
    is_the_only_one || image.values.iter().any(points_to_it)
}

/// `image` with no word of tables of distortions; `None` if it has none.
pub fn without_distortions(image: &Header) -> Option<Header> {
    let is_one = |key: &str| {
        let is_numbered = stem(key) != key && ["DP", "DQ", "CPDIS", "CQDIS", "CPERR", "CQERR"].contains(&stem(key));
        is_numbered || key.starts_with("D2IM") || key == "AXISCORR"
    };
    image.cards_where(is_one).next().map(|_| Header::of(image.cards_where(|key| !is_one(key)).collect()))
}

/// The bytes of `hdu`, to go with a part of `image` that starts `skipped` pixels along each axis.
pub fn bytes(image: &Header, hdu: &Hdu, skipped: &[usize]) -> Vec<Blob> {
    let mut stored_header = hdu.stored_header.clone();
    if skipped.iter().any(|&skip| skip > 0) && is_distortion(image, hdu) {
        let has_one_axis = hdu.header.count("NAXIS").is_ok_and(|axes| axes == 1);
        let first_axis = if has_one_axis { image.count("AXISCORR").unwrap_or(1) } else { 1 };
        let skipped = skipped.iter().skip(first_axis.saturating_sub(1) as usize);
        // Such a table's world coordinates are the image's pixels.
        let mut header = Header::of(hdu.header.cards_where(|key| key != "CHECKSUM").collect());
        for (axis, &skip) in (1..=header.count("NAXIS").unwrap_or(0)).zip(skipped) {
            let key = format!("CRVAL{axis}");
            header.set(&key, HeaderValue::Float(header.number(&key).unwrap_or(0.0) - skip as f64));
        }
        stored_header = header.to_bytes().into();
    }
    [stored_header].into_iter().chain(hdu.padded_data()).collect()
}
