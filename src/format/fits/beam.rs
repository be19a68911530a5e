//! The cards that give a radio image's beam.

use fitskit::HeaderValue;

use super::cards;
use super::hdu::Image;
use super::header::{Header, name};
use crate::format::model::{Beam, StatedBeam};

const KEYS: [&str; 3] = ["BMAJ", "BMIN", "BPA"];

/// `header` is the image's, with the cards that it inherits.
pub fn read(image: &Image, header: &Header) -> StatedBeam {
    let has_table =
        header.values.get_bool("CASAMBM") == Some(true) || image.file.iter().any(|hdu| hdu.is_named("BEAMS"));
    if has_table {
        return StatedBeam::PerSlice;
    }
    let numbers = if header.has("BMAJ") { KEYS.map(|key| header.number(key)) } else { from_history(header) };
    let [Some(major), minor, angle] = numbers else { return StatedBeam::Unstated };
    let beam = Beam { major, minor: minor.unwrap_or(major), angle: angle.unwrap_or(0.0) };
    if beam.major > 0.0 && beam.minor > 0.0 { StatedBeam::One(beam) } else { StatedBeam::Unstated }
}

/// AIPS writes `HISTORY AIPS   CLEAN BMAJ=  1.3889E-03 BMIN=  1.3889E-03 BPA=   0.00`, and the last such card holds.
fn from_history(header: &Header) -> [Option<f64>; 3] {
    let history = header.cards.iter().rev().filter(|card| name(card) == "HISTORY");
    let line =
        history.map(|card| String::from_utf8_lossy(card)).find(|line| line.contains("AIPS") && line.contains("BMAJ="));
    KEYS.map(|key| line.as_ref()?.split_once(&format!("{key}="))?.1.split_whitespace().next()?.parse().ok())
}

pub fn write(header: &mut Header, beam: Beam) {
    for (key, value) in KEYS.into_iter().zip([beam.major, beam.minor, beam.angle]) {
        header.set(key, HeaderValue::Float(value));
    }
}

/// Copies an inherited beam into the image's own header, so that it stays when the primary header's beam changes.
pub fn pinned(image: &Image) -> Option<Header> {
    let hdu = image.hdu();
    let is_image = hdu.is_compressed() || hdu.header.text("XTENSION") == Some("IMAGE");
    let (true, StatedBeam::Unstated, StatedBeam::One(beam)) =
        (is_image, read(image, &hdu.header), read(image, &cards::with_inherited(image)))
    else {
        return None;
    };
    let mut header = Header::of(hdu.header.cards_where(|key| key != "CHECKSUM").collect());
    write(&mut header, beam);
    Some(header)
}
