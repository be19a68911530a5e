//! Reads the images of a FITS file.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::hdu::{self, Hdu, Image};
use super::header::Header;
use super::{beam, planes, tiles, wcs};
use crate::engine::domain::{Beam, Geo, Spacing};
use crate::engine::field::Shape;
use crate::format::model::{
    Coding, Coordinate, Dimension, Metadata, Native, Reader, Sample, SliceWindow, Strided, Survey, Variable,
    VariableCache,
};
use crate::format::storage::Blob;

struct Fits {
    /// For each variable.
    images: Vec<(Arc<Image>, Coding)>,
    variables: Vec<Variable>,
    /// Noise is read in turn with its image and a mask.
    unpacked: VariableCache<Blob, 3>,
    /// Of the image that was asked about last: a long header is slow to go through for every slice.
    metadata: VariableCache<Metadata, 3>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    let file: Arc<[Hdu]> = hdu::read_all(&blob)?.into();
    let mut fits = Fits {
        images: vec![],
        variables: vec![],
        unpacked: VariableCache::default(),
        metadata: VariableCache::default(),
    };
    for (number, hdu) in file.iter().enumerate() {
        if let Some((variable, coding)) = describe(hdu, number).with_context(|| format!("HDU {number}"))? {
            fits.variables.push(variable);
            fits.images.push((Arc::new(Image { file: file.clone(), number }), coding));
        }
    }
    ensure!(!fits.images.is_empty(), "the FITS file holds no image, only tables or headers");
    planes::pair(&mut fits.variables);
    Ok(Box::new(fits))
}

/// `None` for a table, or for a header without data.
fn describe(hdu: &Hdu, number: usize) -> Result<Option<(Variable, Coding)>> {
    let header = &hdu.header;
    let axes = hdu.axes()?;
    if !hdu.is_image() || axes.is_empty() || axes.contains(&0) {
        return Ok(None);
    }
    let coding = coding(header, hdu.sample()?)?;
    let shape = Shape::checked(axes.get(1).map_or(1, |&rows| rows as u64), axes[0] as u64)?;
    let dimension = |(i, &len): (usize, &usize)| {
        let name = header.text(&format!("CTYPE{}", i + 1));
        Dimension::new(name.map_or(format!("axis{}", i + 1), str::to_lowercase), len)
    };
    let version = header.values.get_int("EXTVER").map_or(String::new(), |version| format!(",{version}"));
    let title = header.text("EXTNAME").or((number == 0).then_some("PRIMARY"));
    let bytes = coding.sample.bytes();
    let is_unsigned =
        !coding.sample.is_float() && (coding.scale, coding.offset) == (1.0, 2f64.powi(bytes as i32 * 8 - 1));
    let unsigned = if is_unsigned { Sample::integer(bytes, false) } else { None };
    let variable = Variable {
        title: title.map(|name| format!("{name}{version}")),
        dimensions: axes.iter().enumerate().skip(2).rev().map(dimension).collect(),
        units: header.text("BUNIT").map(String::from),
        quantity: planes::quantity(header, !coding.sample.is_float()),
        is_correlated: header.has(planes::CORRELATED),
        is_packed: coding.is_packed() && unsigned.is_none(),
        is_auxiliary: axes.len() < 2 || hdu.is_named("WCSDVARR") || hdu.is_named("D2IMARR"),
        ..Variable::new(number.to_string(), shape, unsigned.unwrap_or(coding.sample))
    };
    Ok(Some((variable, coding)))
}

fn coding(header: &Header, sample: Sample) -> Result<Coding> {
    let number = |key: &str| {
        header.has(key).then(|| header.number(key).with_context(|| format!("{key} is not a number"))).transpose()
    };
    let blank = if sample.is_float() { None } else { number("BLANK")?.or(number("ZBLANK")?) };
    let mut coding = Coding::new(sample, true).with_nodata(blank);
    coding.scale = number("BSCALE")?.unwrap_or(1.0);
    coding.offset = number("BZERO")?.unwrap_or(0.0);
    coding.hides_packing = true;
    // Unsigned 64-bit values lose their low digits if the offset is added in f64, so flip their sign bit.
    if (sample, coding.scale, coding.offset) == (Sample::I64, 1.0, 2f64.powi(63)) {
        coding = Coding::new(Sample::U64, true).with_nodata(blank.map(|blank| blank + coding.offset));
        coding.flip = 1 << 63;
    }
    Ok(coding)
}

impl Fits {
    /// The header that says where the cells of `variable` are. Noise and quality bits often leave that to their image.
    fn placing(&self, variable: usize) -> &Header {
        let image = self.variables[variable].image.as_ref().and_then(|name| name.parse::<usize>().ok());
        let own = &self.images[variable].0;
        &own.file[image.unwrap_or(own.number)].header
    }
}

impl Reader for Fits {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let ((image, coding), variable) = (&self.images[wanted.variable], &self.variables[wanted.variable]);
        let hdu = image.hdu();
        let bytes = if hdu.is_compressed() {
            self.unpacked.get(wanted.variable, || tiles::unpack(hdu))?
        } else {
            hdu.data.clone()
        };
        let per_col = coding.sample.bytes() as u64;
        let start = (variable.slice_number(wanted.index) * variable.shape.cells()) as u64 * per_col;
        let strided = Strided { start, per_row: per_col * variable.shape.cols as u64, per_col };
        strided.read(&bytes, &coding.clone().under(wanted.overrides), wanted.window, cells)
    }

    fn metadata(&self, variable: usize, _index: &[usize]) -> Result<Metadata> {
        self.metadata.get(variable, || {
            let (image, coding) = &self.images[variable];
            // The offset that makes integers unsigned is a part of their type.
            let is_packed = self.variables[variable].is_packed;
            let grid = wcs::grid(self.placing(variable), self.variables[variable].shape);
            let geo = Geo { grid, bottom_up: true, ..Geo::default() };
            let is_masked = geo.off_sky().is_some() && self.variables[variable].quantity.has_a_mean();
            Ok(Metadata {
                geo,
                is_masked,
                scaling: if is_packed { coding.scaling() } else { Default::default() },
                blank: coding.nodata().first().map(|blank| if is_packed { *blank } else { blank + coding.offset }),
                native: Native::new(image.clone()),
                ..Metadata::default()
            })
        })
    }

    fn coordinate(&self, variable: usize, axis: usize, index: usize) -> Option<Coordinate> {
        let axes = self.variables[variable].dimensions.len() + 2;
        wcs::coordinate(self.placing(variable), axes - axis, index)
    }

    fn spacing(&self, variable: usize, axis: usize, _indices: Range<usize>) -> Option<Spacing> {
        let axes = self.variables[variable].dimensions.len() + 2;
        let (header, n) = (self.placing(variable), axes - axis);
        Some(Spacing { equivalence: super::spectral::equivalence(header, n), ..wcs::spacing(header, n)? })
    }

    fn beams(&self, variable: usize) -> Result<Vec<Option<Beam>>> {
        beam::read(&self.images[variable].0)
    }

    fn other_members(&self) -> Vec<String> {
        let is_read = |number: usize| self.images.iter().any(|(image, _)| image.number == number);
        let others =
            self.images[0].0.file.iter().enumerate().filter(|(number, hdu)| hdu.data.len() > 0 && !is_read(*number));
        others.map(|(number, hdu)| hdu.label(number)).collect()
    }

    fn streams(&self) -> bool {
        self.images.iter().all(|(image, _)| !image.hdu().is_compressed())
    }
}
