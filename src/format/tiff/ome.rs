//! The XML in which an OME-TIFF gives the shape of its stack and the size of its pixels.

use crate::{
    engine::field::Shape,
    format::{reader::Dimension, wkt},
};

/// A description, cut around the attributes of its first `<Pixels>`.
pub struct Ome<'a> {
    before: &'a str,
    pixels: &'a str,
    after: &'a str,
}

impl<'a> Ome<'a> {
    pub fn parse(description: &'a str) -> Option<Self> {
        let (before, rest) = description.split_once("<Pixels").filter(|(before, _)| before.contains("<OME"))?;
        let (pixels, after) = rest.split_once('>')?;
        Some(Self { before, pixels, after })
    }

    fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.pixels.split('"');
        std::iter::from_fn(move || Some((parts.next()?.trim().trim_end_matches('='), parts.next()?)))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.attributes().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Slowest first.
    pub fn dimensions(&self) -> Vec<Dimension> {
        let dimension = |letter: char| {
            let (_, name) =
                [('T', "time"), ('Z', "z"), ('C', "channel")].into_iter().find(|(own, _)| *own == letter)?;
            Some(Dimension::new(name, self.get(&format!("Size{letter}"))?.parse().ok()?))
        };
        self.get("DimensionOrder").unwrap_or_default().chars().rev().filter_map(dimension).collect()
    }

    /// Along x and y, in a unit of so many metres.
    pub fn pixel_size(&self) -> Option<([f64; 2], f64)> {
        let side = |axis: char| {
            let size: f64 = self.get(&format!("PhysicalSize{axis}"))?.parse().ok()?;
            let unit = wkt::metres_per(self.get(&format!("PhysicalSize{axis}Unit")).unwrap_or("um"))?;
            (size.is_normal() && size > 0.0).then_some((size, unit))
        };
        let ((dx, unit), (dy, y_unit)) = (side('X')?, side('Y')?);
        Some(([dx, dy * (y_unit / unit)], unit))
    }

    /// The description for `pages` pages of `f32`, if those are all the planes of the only image.
    pub fn rewritten(&self, shape: Shape, pages: usize) -> Option<String> {
        let planes = self.dimensions().iter().fold(1usize, |count, dimension| count.saturating_mul(dimension.len));
        if planes != pages || self.after.contains("<Pixels") || self.pixels.ends_with('/') {
            return None;
        }
        let stale = ["Type", "SizeX", "SizeY", "SignificantBits", "BigEndian"];
        let mut text = format!(r#"{}<Pixels Type="float" SizeX="{}" SizeY="{}""#, self.before, shape.cols, shape.rows);
        text.extend(
            self.attributes()
                .filter(|(name, _)| !stale.contains(name))
                .map(|(name, value)| format!(r#" {name}="{value}""#)),
        );
        text.push('>');
        // A <UUID> would send readers to the input file for its plane.
        let mut rest = self.after;
        while let Some((kept, link)) = rest.split_once("<UUID") {
            text += kept;
            rest = link.split_once("</UUID>")?.1;
        }
        Some(text + rest)
    }
}
