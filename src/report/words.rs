//! Phrases that the command and the screen share.

use crate::engine::field::Axes;
use crate::engine::op::Properties;
use crate::engine::text::{number, printable};

/// Such as `1 step` or `2 steps`.
pub fn count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `x × y`, or one value where they are equal.
pub fn x_by_y(Axes { x, y }: Axes<String>) -> String {
    if x == y { x } else { format!("{x} × {y}") }
}

impl Properties {
    /// The σ that `iterations` add up to along the map, and its unit.
    pub fn width_after(&self, iterations: u64, digits: usize) -> (Axes<String>, &'static str) {
        let sigma = self.width.map(|width| width.metres().unwrap_or(width.value) * (iterations as f64).sqrt());
        let (scale, unit) = match self.width.x.metres() {
            Some(_) if sigma.x.max(sigma.y) >= 1000.0 => (1000.0, "km"),
            Some(_) => (1.0, "m"),
            None if self.width.x.degrees().is_some() => (1.0, "deg"),
            None => (1.0, "cells"),
        };
        (sigma.map(|sigma| number(sigma / scale, digits)), unit)
    }

    /// The same along the other axes, in slices unless those are uneven, as in ` (time 3d, z 1.5)`. It is empty without a volume.
    pub fn leading_widths_after(&self, iterations: u64, digits: usize) -> String {
        let after = |sigma: f64| number(sigma * (iterations as f64).sqrt(), digits);
        let widths = self.leads().map(|lead| (&lead.name, lead.width()));
        let widths =
            Vec::from_iter(widths.map(|(name, own)| printable(&format!("{name} {}{}", after(own.value), own.unit))));
        if widths.is_empty() { String::new() } else { format!(" ({})", widths.join(", ")) }
    }
}
