//! The tags that place a TIFF on the map, or give the size of its pixels.

use anyhow::Result;
use tiff::tags::Tag;

use super::directory::Directory;
use super::header::{Entries, Value};
use super::keys::Keys;
use super::notes::Notes;
use crate::engine::domain::{Affine, Frame, Grid, Placement, metres_per};
use crate::engine::field::{Axes, Shape, Window};

const RPC_COEFFICIENTS: Tag = Tag::Unknown(50844);
/// A value of the resolution's unit.
const CENTIMETRES: u16 = 3;

/// Each is empty where the tag is absent.
#[derive(Clone, Default, PartialEq)]
pub struct GeoTags {
    pub scale: Vec<f64>,
    pub tiepoints: Vec<f64>,
    pub matrix: Vec<f64>,
    pub keys: Keys,
    pub rpc: Vec<f64>,
    /// Pixels per unit along x and y, as fractions, and the code of that unit.
    pub resolution: Option<([[u32; 2]; 2], u16)>,
}

impl GeoTags {
    pub fn parse(directory: &mut Directory) -> Result<Self> {
        let unit = directory.integer(Tag::ResolutionUnit, 2)? as u16;
        let resolution = directory.ratio(Tag::XResolution)?.zip(directory.ratio(Tag::YResolution)?);
        Ok(Self {
            scale: directory.reals(Tag::ModelPixelScaleTag)?,
            tiepoints: directory.reals(Tag::ModelTiepointTag)?,
            matrix: directory.reals(Tag::ModelTransformationTag)?,
            keys: Keys {
                directory: directory.shorts(Tag::GeoKeyDirectoryTag)?,
                doubles: directory.reals(Tag::GeoDoubleParamsTag)?,
                texts: directory.bytes(Tag::GeoAsciiParamsTag)?,
            },
            rpc: directory.reals(RPC_COEFFICIENTS)?,
            resolution: resolution.map(|(x, y)| ([x, y], unit)),
        })
    }

    pub fn write(self, entries: &mut Entries) {
        entries.set(Tag::ModelPixelScaleTag, Value::Doubles(self.scale));
        entries.set(Tag::ModelTiepointTag, Value::Doubles(self.tiepoints));
        entries.set(Tag::ModelTransformationTag, Value::Doubles(self.matrix));
        entries.set(RPC_COEFFICIENTS, Value::Doubles(self.rpc));
        entries.set(Tag::GeoKeyDirectoryTag, Value::Shorts(self.keys.directory));
        entries.set(Tag::GeoDoubleParamsTag, Value::Doubles(self.keys.doubles));
        entries.set(Tag::GeoAsciiParamsTag, Value::Text(self.keys.texts));
        if let Some(([x, y], unit)) = self.resolution {
            entries.set(Tag::XResolution, Value::Ratio(x));
            entries.set(Tag::YResolution, Value::Ratio(y));
            entries.set_short(Tag::ResolutionUnit, unit);
        }
    }

    /// Replaces the position and the coordinate system.
    pub fn place(&mut self, affine: Affine, keys: Keys) {
        *self = Self { keys, rpc: std::mem::take(&mut self.rpc), resolution: self.resolution, ..Self::default() };
        let Affine { origin: [x, y], per_col, per_row } = affine;
        if affine.is_upright() && per_col[0] > 0.0 && per_row[1] < 0.0 {
            self.scale = vec![per_col[0], -per_row[1], 0.0];
            self.tiepoints = vec![0.0, 0.0, 0.0, x, y, 0.0];
        } else {
            self.matrix =
                [[per_col[0], per_row[0], 0.0, x], [per_col[1], per_row[1], 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]]
                    .concat();
        }
    }

    /// The scale and the offset of heights, which GDAL keeps here for one band with a vertical system.
    pub fn height_packing(&self) -> Option<(f64, f64)> {
        let (&[_, _, scale, ..], &[_, _, stored, _, _, height, ..]) = (&self.scale[..], &self.tiepoints[..]) else {
            return None;
        };
        (self.keys.has_vertical_system() && scale != 0.0).then_some((scale, height - stored * scale))
    }

    /// The same for values that are written unpacked.
    pub fn unpacked(mut self) -> Self {
        if self.height_packing().is_some() {
            self.scale[2] = 1.0;
            self.tiepoints[2] = 0.0;
            self.tiepoints[5] = 0.0;
        }
        self
    }

    /// The same for blocks of these `sides`, which start at the corner of `window`.
    pub fn regrid(mut self, window: Window, sides: Axes<usize>) -> Self {
        let sides = [sides.x, sides.y].map(|side| side as f64);
        let corner = [window.col, window.row].map(|first| first as f64);
        let centre = [0, 1].map(|axis| corner[axis] + (sides[axis] - 1.0) / 2.0);
        // Where the new pixels are counted from, in the old ones.
        let [col, row] = if self.keys.pixel_is_point() { centre } else { corner };
        let [across, down] = sides;
        if let ([dx, dy, ..], [i, j, _, x, y, _]) = (&mut self.scale[..], &mut self.tiepoints[..]) {
            (*x, *y) = (*x + (col + (across - 1.0) * *i) * *dx, *y - (row + (down - 1.0) * *j) * *dy);
        } else {
            for [i, j, ..] in self.tiepoints.as_chunks_mut::<6>().0 {
                (*i, *j) = ((*i - col) / across, (*j - row) / down);
            }
        }
        self.scale.iter_mut().zip(sides).for_each(|(step, side)| *step *= side);
        for [per_col, per_row, _, origin] in self.matrix.as_chunks_mut::<4>().0 {
            *origin += col * *per_col + row * *per_row;
            (*per_col, *per_row) = (*per_col * across, *per_row * down);
        }
        if let [_, _, line, sample, _, _, _, line_scale, sample_scale, ..] = &mut self.rpc[..] {
            (*line, *sample) = ((*line - centre[1]) / down, (*sample - centre[0]) / across);
            (*line_scale, *sample_scale) = (*line_scale / down, *sample_scale / across);
        }
        for ([pixels, units], side) in self.resolution.iter_mut().flat_map(|(ratios, _)| ratios).zip(sides) {
            match units.checked_mul(side as u32) {
                Some(longer) => *units = longer,
                None => *pixels = (f64::from(*pixels) / side).round() as u32,
            }
        }
        self
    }

    /// Whether it places the image on a map in any way.
    pub fn has_place(&self) -> bool {
        self.affine().is_some() || self.scale.is_empty() && !self.tiepoints.is_empty() || !self.rpc.is_empty()
    }

    /// The place on the map.
    pub fn affine(&self) -> Option<Affine> {
        let mut affine = match (&self.scale[..], &self.tiepoints[..], &self.matrix[..]) {
            (&[dx, dy, ..], &[i, j, _, x, y, ..], _) if dx != 0.0 && dy != 0.0 => {
                Affine::upright([x - i * dx, y + j * dy], dx, -dy)
            }
            (_, _, &[a, b, _, x, d, e, _, y, ..]) => Affine { origin: [x, y], per_col: [a, d], per_row: [b, e] },
            _ => return None,
        };
        // GDAL writes the identity for an image that has no place, such as one with only RPCs.
        if affine == Affine::upright([0.0; 2], 1.0, 1.0) {
            return None;
        }
        if self.keys.pixel_is_point() {
            affine.origin = affine.at(-0.5, -0.5);
        }
        Some(affine)
    }

    /// From the size of a pixel that ImageJ or OME gives in `notes`.
    pub fn microscope_grid(&self, shape: Shape, notes: &Notes) -> Option<Grid> {
        let imagej = || {
            let (pixels_per_unit, code) = self.resolution?;
            let [dx, dy] = pixels_per_unit.map(|[pixels, units]| f64::from(units) / f64::from(pixels));
            let name = notes.imagej("unit")?;
            // ImageJ lets the tag's centimetres overrule this one spelling.
            let unit = metres_per(if code == CENTIMETRES && name == "um" { "cm" } else { name })?;
            let y_unit = notes.imagej("yunit").map_or(Some(unit), metres_per)?;
            (dx.is_normal() && dy.is_normal()).then_some(([dx, dy * (y_unit / unit)], unit))
        };
        let ([dx, dy], unit) = imagej().or(notes.ome.as_ref().and_then(|ome| ome.pixel_size()))?;
        // ImageJ's origin counts pixels from the top left. Here y runs upwards.
        let left = 0.0 - notes.imagej_number("xorigin").unwrap_or(0.0);
        let top = notes.imagej_number("yorigin").unwrap_or(shape.rows as f64);
        let affine = Affine::upright([dx * left, dy * top], dx, -dy);
        Some(Grid { shape, placement: Placement::Affine(affine), frame: Frame::Metres(unit) })
    }
}
