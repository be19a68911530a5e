//! Which of an input's cards still hold for a result, and how a window changes them.

use std::collections::BTreeSet;

use fitskit::HeaderValue;

use super::hdu::Image;
use super::header::{Header, name, stem};

/// Keywords, less any number in them, that describe how the input was stored.
const STORAGE: [&str; 17] = [
    "SIMPLE", "XTENSION", "BITPIX", "NAXIS", "EXTEND", "NEXTEND", "PCOUNT", "GCOUNT", "GROUPS", "INHERIT", "BZERO",
    "BSCALE", "BLANK", "DATAMIN", "DATAMAX", "CHECKSUM", "DATASUM",
];
/// The same for the table that holds a compressed image.
const COMPRESSION: [&str; 24] = [
    "TFIELDS", "TTYPE", "TFORM", "TUNIT", "THEAP", "ZIMAGE", "ZSIMPLE", "ZTENSION", "ZEXTEND", "ZBITPIX", "ZNAXIS",
    "ZTILE", "ZCMPTYPE", "ZNAME", "ZVAL", "ZQUANTIZ", "ZDITHER", "ZPCOUNT", "ZGCOUNT", "ZBLANK", "ZSCALE", "ZZERO",
    "ZHECKSUM", "ZDATASUM",
];
/// Keywords of world coordinates that have an axis's number, and perhaps the letter of an alternative system.
const PER_AXIS: [&str; 11] = ["CTYPE", "CUNIT", "CRVAL", "CRPIX", "CDELT", "CROTA", "CNAME", "CD", "PC", "PV", "PS"];
/// The other numbered keywords that place an image: distortions, IRAF's pixels and plate solutions.
const PLACING: [&str; 21] = [
    "CRDER", "CSYER", "PROJP", "CPDIS", "CQDIS", "CPERR", "CQERR", "DP", "DQ", "A_", "B_", "AP_", "BP_", "LTV", "LTM",
    "WAT", "CNPIX", "PPO", "AMDX", "AMDY", "WCSDIM",
];
/// The prefixes of the unnumbered keywords that place an image.
const FRAMES: [&str; 17] = [
    "WCSAXES", "WCSNAME", "LONPOLE", "LATPOLE", "RADESYS", "RADECSYS", "EQUINOX", "EPOCH", "A_ORDER", "B_ORDER",
    "AP_ORDER", "BP_ORDER", "D2IM", "PLTRA", "PLTDEC", "PLTSCALE", "SPECSYS",
];
/// Ranges of pixels, which a window makes wrong.
const SECTIONS: [&str; 6] = ["DATASEC", "TRIMSEC", "BIASSEC", "CCDSEC", "DETSEC", "AMPSEC"];

/// Whether a card is about its own image alone: its position, its unit or its name.
fn is_never_inherited(key: &str) -> bool {
    PER_AXIS.contains(&stem(key))
        || PLACING.contains(&stem(key))
        || FRAMES.iter().any(|start| key.starts_with(start))
        || ["BUNIT", "EXTNAME", "EXTVER", "HDUNAME"].contains(&key)
}

/// The image's cards, less those about its storage.
pub fn own(image: &Image) -> Header {
    let hdu = image.hdu();
    let is_storage =
        |key: &str| STORAGE.contains(&stem(key)) || hdu.is_compressed() && COMPRESSION.contains(&stem(key));
    Header::of(hdu.header.cards_where(|key| !is_storage(key)).collect())
}

/// The image's own cards, followed by the primary header's cards about the observation as a whole.
pub fn with_inherited(image: &Image) -> Header {
    let own = own(image);
    if image.number == 0 || image.hdu().header.values.get_bool("INHERIT") == Some(false) {
        return own;
    }
    let own_keys: BTreeSet<&str> = own.cards.iter().map(name).collect();
    let inherited = image.file[0].header.cards_where(|key| {
        matches!(key, "COMMENT" | "HISTORY" | "HIERARCH")
            || !(own_keys.contains(key) || STORAGE.contains(&stem(key)) || is_never_inherited(key))
    });
    Header::of(own.cards.iter().copied().chain(inherited).collect())
}

/// `header` for a part of its image that starts `skipped` pixels along each axis.
pub fn shifted(header: &Header, skipped: &[usize], is_cropped: bool) -> Header {
    let mut header = Header::of(header.cards_where(|key| !(is_cropped && SECTIONS.contains(&key))).collect());
    // Each system is named by a last letter, or by none. A reference pixel that it does not give is 0.
    let keys = header.cards.iter().map(name).filter(|key| PER_AXIS.contains(&stem(key)) && stem(key) != *key);
    let systems: BTreeSet<String> =
        keys.map(|key| key.chars().last().filter(char::is_ascii_uppercase).into_iter().collect()).collect();
    let has_physical_pixels = header.cards.iter().any(|card| matches!(stem(name(card)), "LTV" | "LTM"));
    for (axis, &skip) in (1..).zip(skipped).filter(|(_, skip)| **skip > 0) {
        let reference_pixels = systems.iter().map(|system| format!("CRPIX{axis}{system}"));
        for key in reference_pixels.chain(has_physical_pixels.then(|| format!("LTV{axis}"))) {
            header.set(&key, HeaderValue::Float(header.number(&key).unwrap_or(0.0) - skip as f64));
        }
        // A plate solution counts from the corner of the whole plate.
        let corner = format!("CNPIX{axis}");
        if header.has(&corner) || axis <= 2 && header.has("PLTRAH") {
            let pixel = header.number(&corner).unwrap_or(0.0) + skip as f64;
            header.set(
                &corner,
                if pixel.fract() == 0.0 { HeaderValue::Integer(pixel as i64) } else { HeaderValue::Float(pixel) },
            );
        }
    }
    header
}
