//! What a velocity means along a spectral axis.

use super::header::Header;
use crate::engine::domain::{Equivalence, SPEED_OF_LIGHT};

/// For axis number `n`, which counts from 1, if it is spectral and the line's rest value is stated.
pub fn equivalence(header: &Header, n: usize) -> Option<Equivalence> {
    // A rest value of 0 stands for none.
    let stated = |key: &str| header.number(key).filter(|&rest| rest > 0.0);
    let of_wavelength = || Some(SPEED_OF_LIGHT / stated("RESTWAV")?);
    let hertz = stated("RESTFRQ").or_else(|| stated("RESTFREQ")).or_else(of_wavelength)?;
    match header.text(&format!("CTYPE{n}"))?.get(..4)? {
        "FREQ" | "VRAD" => Some(Equivalence::Radio { rest_hertz: hertz }),
        "WAVE" | "AWAV" | "VOPT" => Some(Equivalence::Optical { rest_metres: SPEED_OF_LIGHT / hertz }),
        _ => None,
    }
}
