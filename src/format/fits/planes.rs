//! The extensions that go with an image, by their names: its noise, its quality bits and its cells' areas.

use super::header::Header;
use crate::engine::domain::{Noise, Quantity};
use crate::format::model::Variable;

/// The card that marks the noise of a smoothed image.
pub const CORRELATED: &str = "CORRELAT";

/// What the extension with `header` holds, if there is an image beside it.
pub fn quantity(header: &Header, is_integer: bool) -> Quantity {
    let name = header.text("EXTNAME").unwrap_or_default().to_uppercase();
    // Instruments with several detectors write such names as CHIP1.ERR and ERR_2.
    let has = |known: &[&str]| name.split(['.', '_', '-', ' ']).any(|word| known.contains(&word));
    match header.text("UTYPE") {
        // astropy's CCDData.
        Some("InverseVariance") => Quantity::Noise(Noise::InverseVariance),
        Some("VarianceUncertainty") => Quantity::Noise(Noise::Variance),
        _ if is_integer && name.ends_with("DQ") => Quantity::QualityBits,
        _ if is_integer && has(&["DQ", "FLAGS", "FLAG", "BPM", "QUAL", "QUALITY"]) => Quantity::QualityBits,
        _ if is_integer && has(&["MASK", "CON", "CTX", "SEG", "SEGMAP", "SEGMENTATION"]) => Quantity::Classes,
        _ if has(&["IVAR", "INVVAR"]) => Quantity::Noise(Noise::InverseVariance),
        _ if has(&["VAR", "VARIANCE", "STAT"]) => Quantity::Noise(Noise::Variance),
        // A fitted line has a width that is called sigma too, as in STELLAR_SIGMA.
        _ if has(&["ERR", "ERROR", "ERRS", "UNCERT", "UNC"]) || ["SIGMA", "RMS", "NOISE"].contains(&&*name) => {
            Quantity::Noise(Noise::Error)
        }
        _ if name == "AREA" => Quantity::Grid,
        _ => Quantity::Number,
    }
}

/// Gives each plane of noise or of quality bits its image: the nearest of its shape and version, before it if there is
/// one there. The plane takes the names of that image's dimensions.
pub fn pair(variables: &mut [Variable]) {
    // Beside noise, as in astropy's CCDData and Rubin's exposures, a MASK is 0 where a cell is good.
    if variables.iter().any(|own| matches!(own.quantity, Quantity::Noise(_))) {
        let is_mask = |own: &&mut Variable| own.quantity == Quantity::Classes && own.label().starts_with("MASK");
        variables.iter_mut().filter(is_mask).for_each(|mask| mask.quantity = Quantity::QualityBits);
    }
    let version = |own: &Variable| own.title.as_ref().and_then(|title| Some(title.split_once(',')?.1.to_owned()));
    for number in 0..variables.len() {
        let plane = &variables[number];
        if !matches!(plane.quantity, Quantity::Noise(_) | Quantity::QualityBits) {
            continue;
        }
        let lengths =
            |own: &Variable| (own.shape, Vec::from_iter(own.dimensions.iter().map(|dimension| dimension.len)));
        let images = variables
            .iter()
            .enumerate()
            .filter(|(_, own)| own.quantity == Quantity::Number && lengths(own) == lengths(plane));
        let is_science = |own: &Variable| own.title.as_ref().is_some_and(|title| title.starts_with("SCI"));
        let remoteness = |&(other, own): &(usize, &Variable)| {
            (version(own) != version(plane), !is_science(own), other > number, other.abs_diff(number))
        };
        match (images.min_by_key(remoteness).map(|(_, image)| image.clone()), &mut variables[number]) {
            (Some(image), plane) => (plane.image, plane.dimensions) = (Some(image.name), image.dimensions),
            (None, plane) if plane.quantity != Quantity::QualityBits => plane.quantity = Quantity::Number,
            _ => {}
        }
    }
}
