//! Short descriptions, shared by the screen and the exports.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::engine::Strategy;
use crate::engine::domain::{Dimension, GivenWidth, Width};
use crate::engine::field::Axes;
use crate::engine::op::Taps;
use crate::engine::request::Product;
use crate::engine::text::number;
use crate::format::Place;
use crate::tui::app::{LayerInfo, View};
use crate::tui::live::{Setup, Smoothing, Stage};

pub fn boundary(smoothing: &Smoothing) -> String {
    smoothing.spell_on_map(smoothing.boundary().map(|boundary| boundary.name().to_owned()))
}

fn rounded(width: Option<GivenWidth>, digits: usize) -> String {
    let GivenWidth { value, unit } = width.unwrap_or(Width::of_cells(Taps::STANDARD_SIGMA).into());
    number(value, digits) + &unit
}

/// The unit after `text`, which ends in a number of cells.
pub fn cells_after(text: &str) -> &'static str {
    if text.rsplit(' ').next() == Some("1") { " cell" } else { " cells" }
}

/// Of one iteration, in cells or with its unit. The Laplace stencil spreads as far as the default Gaussian does.
pub fn sigma(smoothing: &Smoothing, digits: usize) -> String {
    smoothing.spell_on_map(smoothing.sigma.map(|width| rounded(width.map(Into::into), digits)))
}

/// The width of one iteration along the map as it was given, such as `FWHM 5km`, and whether that is in cells.
pub fn given_width(smoothing: &Smoothing) -> (String, bool) {
    let Smoothing { request, domain, .. } = smoothing;
    let Some(Ok(widths)) = request.widths().map(|widths| widths.on_map(domain)) else {
        return (format!("σ {}", sigma(smoothing, 3)), true);
    };

    let is_in_cells = widths.all(|width| width.as_ref().is_none_or(GivenWidth::is_in_cells));
    let texts = widths.map(|width| if width.is_some() { rounded(width, 4) } else { rounded(None, 3) });
    (format!("{} {}", if request.fwhm.is_some() { "FWHM" } else { "σ" }, smoothing.spell_on_map(texts)), is_in_cells)
}

/// σ along the other axes after so many `iterations`, in the units that were given, such as ` (z 0.4um)`.
pub fn leading_widths(smoothing: &Smoothing, iterations: u64) -> String {
    let named = smoothing.domain.leading().iter().zip(smoothing.given_sigma());
    let describe = |(dimension, width): (&Dimension, Option<GivenWidth>)| {
        let GivenWidth { value, unit } = width.filter(|width| width.value > 0.0)?;
        Some(format!("{} {}{unit}", dimension.name, number(value * (iterations as f64).sqrt(), 3)))
    };
    let widths = Vec::from_iter(named.filter_map(describe));
    if widths.is_empty() { String::new() } else { format!(" ({})", widths.join(", ")) }
}

/// Of all the iterations so far: along the map, its unit, and along the other axes.
pub fn sigma_reached(Stage { smoothing, iteration, .. }: &Stage) -> [String; 3] {
    let given = smoothing.given_sigma();
    let (sigma, unit) = match smoothing.domain.map().map(|axis| given.get(axis).cloned().flatten()) {
        Axes { x: Some(x), y: Some(y) } if x.unit == y.unit && !x.unit.is_empty() => {
            (Axes { x: x.value, y: y.value }.map(|sigma| number(sigma * (*iteration as f64).sqrt(), 3)), x.unit)
        }
        _ => {
            let (sigma, unit) = smoothing.program.width_after(*iteration, 3);
            (sigma, unit.to_owned())
        }
    };
    let sigma = smoothing.spell_on_map(sigma);
    let unit = if unit == "cells" { cells_after(&sigma).trim_start().to_owned() } else { unit };
    [sigma, unit, leading_widths(smoothing, *iteration)]
}

/// Such as `time 3, level 1`.
pub fn indices(places: &[Place]) -> String {
    places.iter().map(|place| format!("{} {}", place.dimension, place.index)).collect::<Vec<_>>().join(", ")
}

/// Such as `time 3/9: 2020-01-04 · level 1/1: 850 hPa`, where the second number is the last index.
pub fn places(places: &[Place], with_count: bool) -> String {
    let describe = |Place { dimension, index, len, coordinate, .. }: &Place| match coordinate {
        Some(coordinate) if with_count => format!("{dimension} {index}/{}: {coordinate}", len - 1),
        Some(coordinate) => coordinate.clone(),
        None => format!("{dimension} {index}/{}", len - 1),
    };
    places.iter().map(describe).collect::<Vec<_>>().join(" · ")
}

/// The one channel of a colour picture that is shown, if it is only one.
pub fn channel(layer: &LayerInfo) -> Option<String> {
    let variable = layer.selection.variable();
    if !variable.is_colour {
        return None;
    }
    let index = layer.selection.index_along(variable.dimensions.len().checked_sub(1)?)?;
    Some(["red", "green", "blue"].get(index).map_or(format!("channel {index}"), |name| format!("{name} channel")))
}

/// The file, field and slice. A photograph in its own colours is not called luma.
pub fn label(layer: &LayerInfo, is_photo: bool) -> String {
    if !(is_photo && layer.is_photo) {
        return layer.selection.label(0);
    }
    let selection = &layer.selection;
    let field = (selection.dataset().variables().len() > 1).then(|| selection.variable().name.clone());
    let parts: Vec<String> =
        field.into_iter().chain((!layer.places.is_empty()).then(|| indices(&layer.places))).collect();
    format!("{} {}", layer.origin().name(), parts.join(", ")).trim_end().to_owned()
}

/// The same with the slice's coordinates.
pub fn title(layer: &LayerInfo, is_photo: bool) -> String {
    let label = label(layer, is_photo);
    let coordinates: Vec<&str> = layer.places.iter().filter_map(|place| place.coordinate.as_deref()).collect();
    if coordinates.is_empty() { label } else { format!("{label} ({})", coordinates.join(", ")) }
}

pub fn strategy(setup: &Setup) -> String {
    match setup.strategy {
        asked if setup.stepping == Strategy::Wide => format!("{} (wide σ)", asked.rung()),
        asked if asked == Strategy::Auto || asked == setup.stepping => setup.stepping.to_string(),
        asked => format!("{} for {asked}", setup.stepping),
    }
}

pub fn percent(share: f64) -> String {
    format!("{} %", number(100.0 * share, if share < 0.995 { 2 } else { 3 }))
}

/// Those of the values in `view`. What was removed and the parity error are of the smoothing, before any derivative.
pub fn units(layer: &LayerInfo, smoothing: &Smoothing, view: View) -> Option<String> {
    let own = layer.geo.units.as_deref();
    match smoothing.smoothed.derivative {
        Some(measure) if view.shows_values() => Some(match measure.product {
            Product::Slope => "degrees".to_owned(),
            _ => format!("{} {}", own.unwrap_or_default(), measure.per()).trim().to_owned(),
        }),
        _ => own.map(String::from),
    }
}

/// Such as `300 km`, `2 µm` or `5″`.
pub fn length(GivenWidth { value, unit }: &GivenWidth) -> String {
    let value = number(*value, 4);
    match unit.as_str() {
        "" => value,
        "um" => format!("{value} µm"),
        "deg" => format!("{value}°"),
        "arcmin" => format!("{value}′"),
        "arcsec" => format!("{value}″"),
        unit => format!("{value} {unit}"),
    }
}

/// The digits of `value` down to the place of `step`'s first.
fn digits_down_to(value: f64, step: f64) -> f64 {
    value.abs().log10().floor() - step.log10().floor() + 1.0
}

/// `value` to about a thousandth of the `span` of the values that it stands among, but with all its whole digits.
pub fn among(value: f64, span: f64) -> String {
    let step = if (1e2..1e7).contains(&span) { (span / 200.0).min(1.0) } else { span / 200.0 };
    number(value, if span > 0.0 { digits_down_to(value, step).clamp(2.0, 8.0) as usize } else { 6 })
}

/// A cell's value to six digits. It has more, up to all of an `f32`'s, if it is whole or the field's `span` is narrow.
pub fn cell(value: f32, span: f64) -> String {
    /// The last digit is worth this share of the span at most, and a tenth of that at least, which results are good to.
    const ACCURACY: f64 = 1e-4;
    if value.is_nan() {
        return "missing".to_owned();
    }
    let shortest: f64 = value.to_string().parse().unwrap_or(value.into());
    let step = if value.abs() < 1e8 { (ACCURACY * span).min(1.0) } else { ACCURACY * span };
    number(shortest, digits_down_to(shortest, step).clamp(6.0, 9.0) as usize)
}

/// A time in six characters at most.
pub fn brief_seconds(seconds: f64) -> String {
    let (value, unit) = crate::engine::text::in_time_unit(seconds);
    match value {
        0.0 => "0".to_owned(),
        value @ ..9.995 => format!("{value:.2}{unit}"),
        value @ ..99.95 => format!("{value:.1}{unit}"),
        value => format!("{value:.0}{unit}"),
    }
}

/// The longest start of `text` that fits in `width` columns.
fn head(text: &str, width: usize) -> &str {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used > width
    };
    &text[..text.char_indices().find(overflows).map_or(text.len(), |(index, _)| index)]
}

pub fn shorten(text: &str, width: usize) -> String {
    match width {
        _ if text.width() <= width => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", head(text, width - 1)),
    }
}

/// Breaks at spaces, and within a word only where it is longer than a line.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text.trim());
    while !head(rest, width).is_empty() {
        let most = head(rest, width);
        let ends_word = rest[most.len()..].chars().next().is_none_or(|next| next == ' ');
        let end = if ends_word { most.len() } else { most.rfind(' ').unwrap_or(most.len()) };
        lines.push(rest[..end].to_owned());
        rest = rest[end..].trim_start();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_and_wrapped_by_its_width_on_screen() {
        assert_eq!(shorten("標高モデル.tif", 6), "標高…");
        assert_eq!(wrap("cannot write a/long/path now", 8), ["cannot", "write", "a/long/p", "ath now"]);
        assert!(wrap("標高", 1).is_empty());
    }

    #[test]
    fn numbers_have_the_digits_that_mean_something() {
        assert_eq!(
            [1432.6172, -0.0, 1e-30, f32::NAN].map(|value| cell(value, 3e3)),
            ["1432.62", "0", "1e-30", "missing"]
        );
        assert_eq!([cell(1000.0001, 0.01), cell(1234567.0, 5e6), cell(0.1, 0.0)], ["1000.0001", "1234567", "0.1"]);
        assert_eq!([among(1910.2, 1906.0), among(3.7416, 1906.0), among(288.1537, 2.0)], ["1910", "3.7", "288.15"]);
        assert_eq!([0.0, 9.999e-6, 1.234e-3, 0.25].map(brief_seconds), ["0", "10.0µs", "1.23ms", "250ms"]);
    }
}
