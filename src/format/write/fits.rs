//! Writes FITS: one primary image of `f32`, under the input's own cards.

use fitskit::{HeaderValue, Keyword};

use super::{Job, Plan, raw::Layout};
use crate::format::{
    fits::{
        Image,
        header::{BLOCK, Card, name},
    },
    reader::Native,
    selection::Pick,
};

/// Keywords, less any number at their end, that describe how the input was stored.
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

pub fn plan(job: &mut Job) -> Plan {
    let (selection, window) = (job.selection.clone(), job.selection.window);
    let mut axes = vec![window.cols, window.rows];
    axes.extend(selection.dimensions().iter().rev().map(|dimension| dimension.len));
    let mut carried = vec![];
    if let Native::Fits(image) = &job.metadata.native {
        // One plane of a cube keeps its other axes, with length 1, and so its place along them.
        let mut skipped = vec![window.col, window.row];
        if let Pick::One(index) = &selection.pick {
            axes.resize(2 + index.len(), 1);
            skipped.extend(index.iter().rev());
        }
        carried = carry(image, &skipped);
    } else {
        let units =
            job.metadata.geo.units.iter().map(|units| HeaderValue::String(ascii(units).chars().take(32).collect()));
        carried.extend(units.flat_map(|units| card("BUNIT", units)));
        job.lose_coordinates();
    }

    let mut cards = card("SIMPLE", HeaderValue::Logical(true));
    cards.extend(card("BITPIX", HeaderValue::Integer(-32)));
    cards.extend(card("NAXIS", HeaderValue::Integer(axes.len() as i64)));
    cards.extend(
        axes.iter().zip(1..).flat_map(|(&len, i)| card(&format!("NAXIS{i}"), HeaderValue::Integer(len as i64))),
    );
    cards.extend(carried);
    for piece in ascii(&job.command).as_bytes().chunks(72) {
        cards.extend(Keyword::commentary("HISTORY", &String::from_utf8_lossy(piece)).to_cards());
    }
    let mut header = [cards.as_flattened(), b"END"].concat();
    header.resize(header.len().next_multiple_of(BLOCK as usize), b' ');
    Plan::Raw(Layout { big_endian: true, block: BLOCK, ..Layout::new(header) })
}

fn card(name: &str, value: HeaderValue) -> Vec<Card> {
    Keyword::with_value(name, value, None).to_cards()
}

fn ascii(text: &str) -> String {
    text.chars().map(|c| if matches!(c, ' '..='~') { c.to_string() } else { c.escape_default().to_string() }).collect()
}

/// The image's cards, then those it inherits, with `skipped` pixels taken off the start of each axis.
fn carry(image: &Image, skipped: &[usize]) -> Vec<Card> {
    let own = &image.header;
    let inherits = own.values.get_bool("INHERIT") != Some(false);
    let mut is_kept = false;
    let inherited = image.primary.iter().filter(|_| inherits).flat_map(|primary| &primary.cards).filter(|card| {
        match name(card) {
            "CONTINUE" => {}
            "COMMENT" | "HISTORY" | "HIERARCH" => is_kept = true,
            key => is_kept = own.values.find(key).is_none(),
        }
        is_kept
    });
    let is_storage = |card: &Card| {
        let stem = name(card).trim_end_matches(|c: char| c.is_ascii_digit());
        STORAGE.contains(&stem) || image.is_compressed && COMPRESSION.contains(&stem)
    };
    let shifted = |original: &Card| {
        let key = name(original);
        let axis =
            key.strip_prefix("CRPIX").or(key.strip_prefix("LTV"))?.trim_end_matches(|c: char| c.is_ascii_uppercase());
        let &skip = skipped.get(axis.parse::<usize>().ok()?.checked_sub(1)?).filter(|&&skip| skip > 0)?;
        let pixel = Keyword::parse(original).ok()?.value?.as_float()?;
        card(key, HeaderValue::Float(pixel - skip as f64)).pop()
    };
    let cards = own.cards.iter().chain(inherited).filter(|card| !is_storage(card));
    cards.map(|card| shifted(card).unwrap_or(*card)).collect()
}
