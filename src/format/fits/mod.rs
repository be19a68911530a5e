//! FITS: the primary image, image extensions and tile-compressed images.

pub mod header;
mod wcs;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fitskit::Hdu;
use header::{BLOCK, Header};

use super::{
    blob::{Blob, MAX_UNPACKED},
    reader::{Cache, Dimension, Metadata, Native, Part, Reader, Variable},
    sample::{Coding, Rounding, Sample},
    strided::Strided,
};
use crate::engine::{
    field::{Shape, geo::Geo},
    limits::{ensure_memory, format_bytes},
};

/// An HDU that holds an image.
pub struct Image {
    pub header: Arc<Header>,
    /// The primary header, for an extension.
    pub primary: Option<Arc<Header>>,
    /// The length of each axis, the fastest first.
    pub axes: Vec<u64>,
    pub is_compressed: bool,
    coding: Coding,
    /// The pixels; for a compressed image, the whole HDU.
    bytes: Blob,
}

struct Fits {
    images: Vec<Arc<Image>>,
    variables: Vec<Variable>,
    unpacked: Cache<Blob>,
}

pub fn open(blob: Blob) -> Result<Box<dyn Reader>> {
    let mut fits = Fits { images: vec![], variables: vec![], unpacked: Cache::default() };
    let (mut offset, mut primary) = (0, None);
    for number in 0.. {
        let mut add = || {
            let (header, start) = Header::read(&blob, offset)?;
            let (len, header) = (data_bytes(&header)?, Arc::new(header));
            let is_compressed = header.values.get_bool("ZIMAGE") == Some(true);
            let data = blob.part(start, len, "its data")?;
            let end = (start + len).next_multiple_of(BLOCK);
            let axes = axes(&header, if is_compressed { "ZNAXIS" } else { "NAXIS" })?;
            let is_image = is_compressed || number == 0 || header.text("XTENSION") == Some("IMAGE");
            if is_image && !axes.is_empty() && !axes.contains(&0) {
                let bytes = if is_compressed { blob.part(offset, end - offset, "its data")? } else { data };
                let coding = coding(&header, if is_compressed { "ZBITPIX" } else { "BITPIX" })?;
                let image =
                    Image { header: header.clone(), primary: primary.clone(), axes, is_compressed, coding, bytes };
                fits.variables.push(image.variable(number)?);
                fits.images.push(Arc::new(image));
            }
            primary.get_or_insert(header);
            anyhow::Ok(end)
        };
        offset = add().with_context(|| format!("HDU {number}"))?;
        // Whatever else follows the last HDU is padding, or a record that readers are to skip.
        let next = blob.part(offset.min(blob.len()), blob.len().saturating_sub(offset), "")?.head(8)?;
        if next.is_empty() || !b"XTENSION".starts_with(&next) {
            break;
        }
    }
    ensure!(!fits.images.is_empty(), "the FITS file holds no image, only tables or headers");
    Ok(Box::new(fits))
}

fn count(header: &Header, key: &str) -> Result<u64> {
    let value = header.values.get_int(key).and_then(|value| u64::try_from(value).ok());
    value.with_context(|| format!("{key} is absent, or is not a count"))
}

fn axes(header: &Header, key: &str) -> Result<Vec<u64>> {
    (1..=count(header, key)?).map(|axis| count(header, &format!("{key}{axis}"))).collect()
}

fn data_bytes(header: &Header) -> Result<u64> {
    let axes = axes(header, "NAXIS")?;
    // Random groups put a 0 in place of the first axis.
    let skip = usize::from(header.values.get_bool("GROUPS") == Some(true));
    let cells = axes.iter().skip(skip).fold(u64::from(!axes.is_empty()), |cells, &len| cells.saturating_mul(len));
    let group = cells.saturating_add(count(header, "PCOUNT").unwrap_or(0));
    let size = coding(header, "BITPIX")?.sample.bytes() as u64;
    Ok(group.saturating_mul(count(header, "GCOUNT").unwrap_or(1).max(1)).saturating_mul(size))
}

fn coding(header: &Header, key: &str) -> Result<Coding> {
    let sample = match header.values.get_int(key) {
        Some(bits @ (8 | 16 | 32 | 64)) => Sample::integer(bits as usize / 8, bits > 8),
        Some(bits @ (-32 | -64)) => Sample::float(-bits as usize / 8),
        _ => None,
    };
    let sample = sample.with_context(|| format!("{key} must be 8, 16, 32, 64, -32 or -64"))?;
    let number = |key: &str| {
        let is_given = header.cards.iter().any(|card| header::name(card) == key);
        let value = header.values.get_float(key).filter(|value| value.is_finite());
        is_given.then(|| value.with_context(|| format!("{key} is not a number"))).transpose()
    };
    let blank = if sample.is_float() { None } else { number("BLANK")?.or(number("ZBLANK")?) };
    let mut coding = Coding::new(sample, true).with_nodata(blank);
    (coding.scale, coding.offset) = (number("BSCALE")?.unwrap_or(1.0), number("BZERO")?.unwrap_or(0.0));
    // Unsigned 64-bit values lose their low digits if the offset is added in f64, so flip their sign bit.
    if (sample, coding.scale, coding.offset) == (Sample::I64, 1.0, 2f64.powi(63)) {
        coding = Coding::new(Sample::U64, true).with_nodata(blank.map(|blank| blank + coding.offset));
        coding.flip = 1 << 63;
    }
    Ok(coding)
}

impl Image {
    fn variable(&self, number: usize) -> Result<Variable> {
        let shape = Shape::checked(self.axes.get(1).copied().unwrap_or(1), self.axes[0])?;
        let dimension = |(i, &len): (usize, &u64)| {
            let name = self.header.text(&format!("CTYPE{}", i + 1));
            Dimension::new(name.map_or(format!("axis{}", i + 1), str::to_lowercase), len as usize)
        };
        let version = self.header.values.get_int("EXTVER").map_or(String::new(), |version| format!(",{version}"));
        let title = self.header.text("EXTNAME").or((number == 0).then_some("PRIMARY"));
        let is_unsigned =
            self.coding.scale == 1.0 && self.coding.offset == 2f64.powi(self.coding.sample.bytes() as i32 * 8 - 1);
        let unsigned = Sample::integer(self.coding.sample.bytes(), false)
            .filter(|_| is_unsigned && !self.coding.sample.is_float());
        Ok(Variable {
            title: title.map(|name| format!("{name}{version}")),
            dimensions: self.axes.iter().enumerate().skip(2).rev().map(dimension).collect(),
            units: self.header.text("BUNIT").map(String::from),
            is_packed: self.coding.is_packed() && unsigned.is_none(),
            is_auxiliary: self.axes.len() < 2,
            ..Variable::new(number.to_string(), shape, unsigned.unwrap_or(self.coding.sample))
        })
    }

    fn unpack(&self) -> Result<Blob> {
        let cells = self.axes.iter().fold(1u64, |cells, &len| cells.saturating_mul(len));
        let bytes = cells.saturating_mul(self.coding.sample.bytes() as u64);
        ensure!(bytes <= MAX_UNPACKED, "it unpacks to more than the limit of {}", format_bytes(MAX_UNPACKED));
        ensure!(
            cells >> 16 <= self.bytes.len(),
            "it is truncated: {} bytes cannot hold {cells} pixels",
            self.bytes.len()
        );
        // The decoder holds every pixel as 64 bits, and then in its own type.
        ensure_memory(8 * cells + 2 * bytes, "unpacking the image")?;
        let unpack = || {
            let hdu = Hdu::read_from(&mut self.bytes.reader())?;
            anyhow::Ok(hdu.as_compressed_image().context("it is not a table of tiles")?.decompress()?.pixels.to_bytes())
        };
        Ok(unpack().context("the compressed image is damaged, or of a kind that is not supported")?.into())
    }
}

impl Reader for Fits {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, part: Part, cells: &mut [f32]) -> Result<Rounding> {
        let (image, variable) = (&self.images[part.variable], &self.variables[part.variable]);
        let bytes = if image.is_compressed {
            self.unpacked.get(part.variable, || image.unpack())?
        } else {
            image.bytes.clone()
        };
        // Astronomers see values with BZERO and BSCALE applied, so that is how they name one.
        let stored = part.nodata.map(|value| (value - image.coding.offset) / image.coding.scale);
        let coding = image
            .coding
            .clone()
            .less(part.less)
            .with_nodata(stored.map(|value| if image.coding.sample.is_float() { value } else { value.round() }));
        let per_col = coding.sample.bytes() as u64;
        let start = (variable.layer_number(part.index) * variable.shape.cells()) as u64 * per_col;
        Strided { start, per_row: per_col * variable.shape.cols as u64, per_col }.read(
            &bytes,
            &coding,
            part.window,
            cells,
        )
    }

    fn metadata(&self, variable: usize, _index: &[usize]) -> Result<Metadata> {
        let image = &self.images[variable];
        let geo =
            Geo { grid: wcs::grid(&image.header, self.variables[variable].shape), bottom_up: true, ..Geo::default() };
        Ok(Metadata { geo, native: Native::Fits(image.clone()), ..Metadata::default() })
    }

    fn streams(&self) -> bool {
        self.images.iter().all(|image| !image.is_compressed)
    }
}
