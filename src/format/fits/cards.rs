//! Which of an input's cards still hold for a result.

use std::collections::BTreeSet;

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
pub const PER_AXIS: [&str; 11] =
    ["CTYPE", "CUNIT", "CRVAL", "CRPIX", "CDELT", "CROTA", "CNAME", "CD", "PC", "PV", "PS"];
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
