//! The tags that place a TIFF on the map, or give the size of its pixels.

use anyhow::Result;
use tiff::tags::Tag;

use super::{notes::Notes, page::Directory};
use crate::{
    engine::field::{
        Shape, Window,
        geo::{Affine, Frame, Grid, Ground, Placement, Stretch},
    },
    format::wkt,
};

pub const RPC_COEFFICIENTS: Tag = Tag::Unknown(50844);

// GeoTIFF keys.
const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_SYSTEM: u16 = 2048;
const ANGULAR_UNIT: u16 = 2054;
const SEMI_MAJOR_AXIS: u16 = 2057;
const PROJECTED_SYSTEM: u16 = 3072;
const PROJECTION_METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;

// Their values.
const PROJECTED: u16 = 1;
const GEOGRAPHIC: u16 = 2;
const PIXEL_IS_AREA: u16 = 1;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;
const DEGREE: u16 = 9102;
const METRE: u16 = 9001;
const LINEAR_UNITS: [(u16, f64); 4] = [(METRE, 1.0), (9002, 0.3048), (9003, 1200.0 / 3937.0), (9036, 1000.0)];

/// Each is empty where the tag is absent.
#[derive(Clone, Default)]
pub struct GeoTags {
    pub scale: Vec<f64>,
    pub tiepoints: Vec<f64>,
    pub matrix: Vec<f64>,
    pub keys: Vec<u16>,
    pub doubles: Vec<f64>,
    pub texts: Vec<u8>,
    pub rpc: Vec<f64>,
    /// Pixels per unit along x and y, as fractions, and the code of that unit.
    pub resolution: Option<([[u32; 2]; 2], u16)>,
}

impl GeoTags {
    pub fn parse(directory: &mut Directory) -> Result<Self> {
        let unit = directory.integers(Tag::ResolutionUnit)?.first().map_or(2, |&unit| unit as u16);
        let resolution = directory.ratio(Tag::XResolution)?.zip(directory.ratio(Tag::YResolution)?);
        Ok(Self {
            scale: directory.reals(Tag::ModelPixelScaleTag)?,
            tiepoints: directory.reals(Tag::ModelTiepointTag)?,
            matrix: directory.reals(Tag::ModelTransformationTag)?,
            keys: directory.integers(Tag::GeoKeyDirectoryTag)?.into_iter().map(|key| key as u16).collect(),
            doubles: directory.reals(Tag::GeoDoubleParamsTag)?,
            texts: directory.bytes(Tag::GeoAsciiParamsTag)?,
            rpc: directory.reals(RPC_COEFFICIENTS)?,
            resolution: resolution.map(|(x, y)| ([x, y], unit)),
        })
    }

    /// Tags for a grid from another format. `epsg` names its coordinate system.
    pub fn of(mut affine: Affine, frame: &Frame, epsg: Option<u16>) -> Self {
        let system = epsg.unwrap_or(USER_DEFINED);
        let keys = match *frame {
            Frame::LonLat => vec![
                (MODEL_TYPE, GEOGRAPHIC),
                (RASTER_TYPE, PIXEL_IS_AREA),
                (GEOGRAPHIC_SYSTEM, system),
                (ANGULAR_UNIT, DEGREE),
            ],
            Frame::Metres(size) => {
                let known = LINEAR_UNITS.into_iter().find(|(_, known)| (known / size - 1.0).abs() < 1e-9);
                if known.is_none() {
                    let Affine { origin, per_col, per_row } = &mut affine;
                    origin.iter_mut().chain(per_col).chain(per_row).for_each(|value| *value *= size);
                }
                // GDAL takes a projected system that has no definition to be in metres, whatever its unit.
                let model = if epsg.is_some() { PROJECTED } else { USER_DEFINED };
                let mut keys = vec![(MODEL_TYPE, model), (RASTER_TYPE, PIXEL_IS_AREA)];
                keys.extend(epsg.map(|code| (PROJECTED_SYSTEM, code)));
                keys.push((LINEAR_UNIT, known.map_or(METRE, |(unit, _)| unit)));
                keys
            }
            _ => vec![],
        };
        let Affine { origin: [x, y], per_col, per_row } = affine;
        let mut tags = Self::default();
        if affine.is_upright() && per_col[0] > 0.0 && per_row[1] < 0.0 {
            (tags.scale, tags.tiepoints) = (vec![per_col[0], -per_row[1], 0.0], vec![0.0, 0.0, 0.0, x, y, 0.0]);
        } else {
            tags.matrix =
                [[per_col[0], per_row[0], 0.0, x], [per_col[1], per_row[1], 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]]
                    .concat();
        }
        if keys.is_empty() {
            return tags;
        }
        tags.keys = [1, 1, 0, keys.len() as u16]
            .into_iter()
            .chain(keys.into_iter().flat_map(|(key, value)| [key, 0, 1, value]))
            .collect();
        tags
    }

    /// The same for the cells inside `window`.
    pub fn crop(mut self, window: Window) -> Self {
        let (row, col) = (window.row as f64, window.col as f64);
        if let ([dx, dy, ..], [_, _, _, x, y, _]) = (&self.scale[..], &mut self.tiepoints[..]) {
            (*x, *y) = (*x + col * dx, *y - row * dy);
        } else {
            for [i, j, ..] in self.tiepoints.as_chunks_mut::<6>().0 {
                (*i, *j) = (*i - col, *j - row);
            }
        }
        for [per_col, per_row, _, origin] in self.matrix.as_chunks_mut::<4>().0 {
            *origin += col * *per_col + row * *per_row;
        }
        if let [_, _, line_offset, sample_offset, ..] = &mut self.rpc[..] {
            (*line_offset, *sample_offset) = (*line_offset - row, *sample_offset - col);
        }
        self
    }

    fn key(&self, id: u16) -> Option<u16> {
        self.keys.as_chunks::<4>().0.iter().skip(1).find(|[key, ..]| *key == id).map(|&[_, _, _, value]| value)
    }

    pub fn ground(&self) -> Ground {
        let stretch = match (self.key(PROJECTED_SYSTEM), self.key(PROJECTION_METHOD)) {
            (Some(3395 | 3785 | 3832 | 3857), _) => Stretch::Mercator,
            // Mercator with other parameters, equirectangular, Miller, Robinson, sinusoidal, cylindrical equal-area.
            (Some(3410 | 3994 | 4087 | 6933 | 32662), _) | (_, Some(7 | 17 | 20 | 23 | 24 | 28)) => Stretch::Large,
            _ => Stretch::Slight,
        };
        let radius = self.key(SEMI_MAJOR_AXIS).and_then(|place| self.doubles.get(usize::from(place)).copied());
        Ground { radius, stretch }
    }

    /// Without a place on the map, the size of a pixel is the one that ImageJ or OME gives in `notes`.
    pub fn grid(&self, shape: Shape, notes: &Notes) -> Option<Grid> {
        let mut affine = match (&self.scale[..], &self.tiepoints[..], &self.matrix[..]) {
            (&[dx, dy, ..], &[i, j, _, x, y, ..], _) => Affine::upright([x - i * dx, y + j * dy], dx, -dy),
            (_, _, &[a, b, _, x, d, e, _, y, ..]) => Affine { origin: [x, y], per_col: [a, d], per_row: [b, e] },
            _ => {
                let imagej = || {
                    let size = self.resolution?.0.map(|[pixels, units]| f64::from(units) / f64::from(pixels));
                    Some((size, wkt::metres_per(notes.imagej("unit")?)?))
                };
                let ([dx, dy], unit) = imagej().or_else(|| notes.ome()?.pixel_size())?;
                let frame = Frame::Metres(unit);
                let affine = Affine::upright([0.0, dy * shape.rows as f64], dx, -dy);
                return Some(Grid { shape, placement: Placement::Affine(affine), frame });
            }
        };
        // GDAL writes the identity for an image that has no place, such as one with only RPCs.
        if affine == Affine::upright([0.0; 2], 1.0, 1.0) {
            return None;
        }
        if self.key(RASTER_TYPE) == Some(PIXEL_IS_POINT) {
            affine.origin = affine.at(-0.5, -0.5);
        }
        Some(Grid { shape, placement: Placement::Affine(affine), frame: self.frame().unwrap_or(Frame::Unnamed) })
    }

    fn frame(&self) -> Option<Frame> {
        if self.key(MODEL_TYPE) == Some(GEOGRAPHIC) {
            return matches!(self.key(ANGULAR_UNIT), None | Some(DEGREE | 9122)).then_some(Frame::LonLat);
        }
        let metres = match (self.key(LINEAR_UNIT), self.key(PROJECTED_SYSTEM)) {
            (Some(USER_DEFINED), _) => *self.doubles.get(usize::from(self.key(LINEAR_UNIT_SIZE)?))?,
            (Some(unit), _) => LINEAR_UNITS.iter().find(|(code, _)| *code == unit)?.1,
            // Web Mercator and the UTM zones.
            (None, Some(3857 | 32601..=32661 | 32701..=32761)) => 1.0,
            (None, _) => return None,
        };
        Some(Frame::Metres(metres))
    }
}
