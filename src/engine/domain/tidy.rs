//! Reading stored coordinates as they were meant.

/// How far rounding may have moved `values`. Coordinates of type `f64` were often worked out, or once stored, as `f32`.
pub fn float_rounding(values: &[f64]) -> f64 {
    let were_f32 = values.iter().all(|&value| f64::from(value as f32) == value);
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if were_f32 { largest * f64::from(f32::EPSILON) } else { 0.0 }
}

/// A difference in longitude, the shorter way round.
#[cfg(feature = "program")]
pub fn shorter_turn(degrees: f64) -> f64 {
    degrees - 360.0 * (degrees / 360.0).round()
}

/// Makes longitudes run on past the date line, or past 360°: 179, -179 becomes 179, 181.
pub fn unwrap_longitudes(centres: &mut [f64]) {
    if centres.is_sorted() || centres.iter().rev().is_sorted() {
        return;
    }
    for i in 1..centres.len() {
        centres[i] -= 360.0 * ((centres[i] - centres[i - 1]) / 360.0).round();
    }
}

/// Puts coordinates on the line that fits them best, if `rounding` is large beside their step and explains all that strays.
pub fn straighten(centres: &mut [f64], rounding: f64) {
    /// Below this share of a step, rounding does not make coordinates look uneven.
    const NEGLIGIBLE: f64 = 0.01;
    let count = centres.len() as f64;
    let from_middle = |i: usize| i as f64 - (count - 1.0) / 2.0;
    let mean = centres.iter().sum::<f64>() / count;
    let moment: f64 = centres.iter().enumerate().map(|(i, centre)| from_middle(i) * (centre - mean)).sum();
    let step = moment / (count * (count * count - 1.0) / 12.0);
    let on_line = |i: usize| mean + step * from_middle(i);
    if rounding > NEGLIGIBLE * step.abs()
        && centres.iter().enumerate().all(|(i, centre)| (centre - on_line(i)).abs() <= rounding)
    {
        centres.iter_mut().enumerate().for_each(|(i, centre)| *centre = on_line(i));
    }
}
