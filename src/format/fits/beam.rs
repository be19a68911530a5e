//! A radio image's beams: in three cards, in numbered cards for each channel, or in CASA's table.

use anyhow::Result;
use fitskit::HeaderValue;

use super::beam_table::{self, Planes};
use super::cards;
use super::hdu::Image;
use super::header::{Header, name, stem};
use crate::engine::domain::Beam;

pub const KEYS: [&str; 3] = ["BMAJ", "BMIN", "BPA"];

/// One for all the planes of `image`, or one for each, or none.
pub fn read(image: &Image) -> Result<Vec<Option<Beam>>> {
    let (header, planes) = (cards::with_inherited(image), Planes::of(&image.hdu().header, &image.hdu().axes()?));
    if let Some(beams) = beam_table::of(image)? {
        return Ok(beams);
    }
    Ok(of_cards(&header, &planes))
}

/// The same from the cards alone.
pub fn of_cards(header: &Header, planes: &Planes) -> Vec<Option<Beam>> {
    if is_numbered(header) {
        let numbered = |(channel, _)| of_numbers(KEYS.map(|key| header.number(&format!("{key}{}", channel + 1))));
        return planes.each().map(numbered).collect();
    }
    Vec::from_iter(single(header).map(Some))
}

fn is_numbered(header: &Header) -> bool {
    header.cards.iter().map(name).any(|key| stem(key) == "BMAJ" && key != "BMAJ")
}

fn single(header: &Header) -> Option<Beam> {
    of_numbers(if header.has("BMAJ") { KEYS.map(|key| header.number(key)) } else { from_history(header) })
}

pub fn of_numbers([major, minor, angle]: [Option<f64>; 3]) -> Option<Beam> {
    Beam::new(major?, minor.or(major)?, angle.unwrap_or(0.0))
}

fn is_from_aips(card: &[u8]) -> bool {
    let line = String::from_utf8_lossy(card);
    line.starts_with("HISTORY") && line.contains("AIPS") && line.contains("BMAJ=")
}

/// AIPS writes `HISTORY AIPS   CLEAN BMAJ=  1.3889E-03 BMIN=  1.3889E-03 BPA=   0.00`, and the last such card holds.
fn from_history(header: &Header) -> [Option<f64>; 3] {
    let line = header.cards.iter().rfind(|card| is_from_aips(*card)).map(|card| String::from_utf8_lossy(card));
    KEYS.map(|key| line.as_ref()?.split_once(&format!("{key}="))?.1.split_whitespace().next()?.parse().ok())
}

/// Where the beams of an image's planes are given.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Single,
    Numbered,
    Table,
}

/// `header` with `beams`, which are one for all the `planes`, or one for each, or none.
pub fn written(header: &Header, beams: &[Option<Beam>], planes: &Planes, form: Form) -> Header {
    let widest = beams.iter().flatten().max_by(|a, b| a.area().total_cmp(&b.area()));
    let is_stale = |key: &str| match KEYS.contains(&stem(key)) {
        true => stem(key) != key || widest.is_none(),
        false => key == "CASAMBM" && form != Form::Table,
    };
    let kept = header.cards_where(|key| !is_stale(key)).filter(|card| widest.is_some() || !is_from_aips(card));
    let mut header = Header::of(kept.collect());
    if let Some(&beam) = widest
        && (header.has("BMAJ") || form == Form::Single && single(&header) != Some(beam))
    {
        set(&mut header, beam, "");
    }
    if form == Form::Numbered {
        let stated = planes.each().zip(beams).filter_map(|((channel, _), beam)| Some((channel, (*beam)?)));
        stated.for_each(|(channel, beam)| set(&mut header, beam, &(channel + 1).to_string()));
    }
    header
}

fn set(header: &mut Header, beam: Beam, number: &str) {
    for (key, value) in KEYS.map(|key| format!("{key}{number}")).iter().zip([beam.major, beam.minor, beam.angle]) {
        if header.number(key) != Some(value) {
            header.set(key, HeaderValue::Float(value));
        }
    }
}

/// Copies an inherited beam into the image's own `header`, so that it stays when the primary header's beam changes.
pub fn pin(image: &Image, header: &mut Header) {
    if let (None, Some(beam)) = (single(&image.hdu().header), single(&cards::with_inherited(image))) {
        *header = Header::of(header.cards_where(|key| key != "CHECKSUM").collect());
        set(header, beam, "");
    }
}
