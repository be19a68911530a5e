//! The cards that place an image, for a window of it or for blocks of its pixels.

use std::collections::BTreeSet;

use fitskit::HeaderValue;

use super::cards::PER_AXIS;
use super::header::{Header, name, stem};

/// Ranges of pixels, which hold only for the image's own.
const SECTIONS: [&str; 6] = ["DATASEC", "TRIMSEC", "BIASSEC", "CCDSEC", "DETSEC", "AMPSEC"];

/// `header` for a part of its image that starts `skipped` pixels along each axis.
pub fn shifted(header: &Header, skipped: &[usize], has_other_pixels: bool) -> Header {
    let mut header = Header::of(header.cards_where(|key| !(has_other_pixels && SECTIONS.contains(&key))).collect());
    for (axis, &skip) in (1..).zip(skipped).filter(|(_, skip)| **skip > 0) {
        for key in pixel_positions(&header, axis) {
            change(&mut header, &key, 0.0, |pixel| pixel - skip as f64);
        }
        if let Some(corner) = plate_corner(&header, axis) {
            let pixel = header.number(&corner).unwrap_or(0.0) + skip as f64;
            header.set(
                &corner,
                if pixel.fract() == 0.0 { HeaderValue::Integer(pixel as i64) } else { HeaderValue::Float(pixel) },
            );
        }
    }
    header
}

/// `header` for an image that has a pixel for each block of these `sides`. It must point to no table of distortions.
pub fn in_blocks(mut header: Header, sides: [usize; 2]) -> Header {
    let side = |axis: usize| sides.get(axis.wrapping_sub(1)).map_or(1.0, |&side| side as f64);
    let (own, has_physical_pixels) = (header.clone(), has_physical_pixels(&header));
    for key in own.cards.iter().map(name) {
        let factor = match (stem(key), &indices(key)[..]) {
            ("CD", &[_, j]) => side(j),
            // Each row of this matrix is multiplied by a CDELT.
            ("PC", &[i, j]) => side(j) / side(i),
            ("LTM", &[i, _]) => side(i).recip(),
            ("CDELT", &[i]) => side(i),
            // SIP's polynomials take pixels and give pixels.
            (kind @ ("A_" | "B_" | "AP_" | "BP_"), &[p, q]) => {
                side(1).powi(p as i32) * side(2).powi(q as i32) / side(if kind.starts_with('A') { 1 } else { 2 })
            }
            ("A_DMAX", _) => side(1).recip(),
            ("B_DMAX", _) => side(2).recip(),
            ("XPIXELSZ", _) => side(1),
            ("YPIXELSZ", _) => side(2),
            ("PIXAR_SR" | "PIXAR_A", _) => side(1) * side(2),
            _ => continue,
        };
        if let Some(number) = own.number(key).filter(|_| factor != 1.0) {
            header.set(key, HeaderValue::Float(number * factor));
        }
    }
    for axis in (1..=2).filter(|&axis| side(axis) > 1.0) {
        // Pixels are counted from 1 at the centre of the first.
        for key in pixel_positions(&own, axis) {
            change(&mut header, &key, 0.0, |pixel| (pixel - 0.5) / side(axis) + 0.5);
        }
        if let Some(corner) = plate_corner(&own, axis) {
            change(&mut header, &corner, 0.0, |pixel| pixel / side(axis));
        }
        // These are 1 where they are absent.
        let has = |kind: &str, system: &str| {
            own.cards.iter().map(name).any(|key| stem(key) == kind && system_of(key) == system)
        };
        let steps = systems(&own).into_iter().filter(|system| has("PC", system) || !has("CD", system));
        let steps = steps.map(|system| (format!("CDELT{axis}{system}"), side(axis)));
        let physical = has_physical_pixels.then(|| (format!("LTM{axis}_{axis}"), side(axis).recip()));
        for (key, value) in steps.chain(physical).filter(|(key, _)| !own.has(key)) {
            header.set(&key, HeaderValue::Float(value));
        }
    }
    header
}

fn change(header: &mut Header, key: &str, default: f64, changed: impl Fn(f64) -> f64) {
    header.set(key, HeaderValue::Float(changed(header.number(key).unwrap_or(default))));
}

/// The numbers in a keyword, such as 1 and 2 in `PC1_2` and in the older `PC001002`.
fn indices(key: &str) -> Vec<usize> {
    let numbers = key.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let numbers =
        numbers.flat_map(|digits| if digits.len() == 6 { vec![&digits[..3], &digits[3..]] } else { vec![digits] });
    numbers.filter_map(|digits| digits.parse().ok()).collect()
}

/// Each system of world coordinates is named by a last letter, or by none.
fn system_of(key: &str) -> String {
    key.chars().last().filter(char::is_ascii_uppercase).into_iter().collect()
}

fn systems(header: &Header) -> BTreeSet<String> {
    let keys = header.cards.iter().map(name).filter(|key| PER_AXIS.contains(&stem(key)) && stem(key) != *key);
    keys.map(system_of).collect()
}

fn has_physical_pixels(header: &Header) -> bool {
    header.cards.iter().any(|card| matches!(stem(name(card)), "LTV" | "LTM"))
}

/// The keywords that give a place along `axis` in pixels. One that is absent is 0.
fn pixel_positions(header: &Header, axis: usize) -> Vec<String> {
    let reference_pixels = systems(header).into_iter().map(|system| format!("CRPIX{axis}{system}"));
    reference_pixels.chain(has_physical_pixels(header).then(|| format!("LTV{axis}"))).collect()
}

/// The keyword of the image's corner on the whole plate, from which a plate solution counts.
fn plate_corner(header: &Header, axis: usize) -> Option<String> {
    Some(format!("CNPIX{axis}")).filter(|corner| header.has(corner) || axis <= 2 && header.has("PLTRAH"))
}
