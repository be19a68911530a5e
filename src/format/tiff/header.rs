//! The directories of a TIFF whose cells follow them as uncompressed strips of `f32`.

use std::io::Cursor;

use anyhow::Result;
use tiff::{
    Directory,
    encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard},
    tags::{Tag, Type},
};

use super::{
    gdal::GDAL_METADATA,
    page::RGB,
    place::{GeoTags, RPC_COEFFICIENTS},
};
use crate::engine::field::Shape;

/// Cells in a strip, unless one row has more.
const STRIP_CELLS: usize = 1 << 16;

/// Everything that the directories say.
pub struct Header {
    pub shape: Shape,
    pub pages: usize,
    pub bands: usize,
    pub photometric: u64,
    pub orientation: Option<u16>,
    pub geo: GeoTags,
    pub description: String,
    pub gdal_metadata: String,
    pub nodata: Option<f32>,
}

type Entries<'a, 'b, K> = DirectoryEncoder<'a, &'b mut Cursor<Vec<u8>>, K>;

/// Unlike the crate's own text tags, this takes UTF-8, as GDAL does.
fn write_text<K: TiffKind>(entries: &mut Entries<K>, tag: Tag, text: &[u8]) -> Result<()> {
    let text = text.strip_suffix(&[0]).unwrap_or(text);
    if !text.is_empty() {
        let mut directory = Directory::empty();
        directory.extend([(tag, entries.write_entry_bytes(Type::ASCII, &[text, &[0]].concat())?)]);
        entries.extend_from(&directory);
    }
    Ok(())
}

impl Header {
    /// As TIFF, or as BigTIFF where the file reaches 4 GiB.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let cell_bytes = self.shape.bytes().saturating_mul((self.pages * self.bands) as u64);
        // The directories' length does not depend on the offsets in them, so a first pass measures it.
        let big_len = self.encode::<TiffKindBig>(0)?.len() as u64;
        if big_len.saturating_add(cell_bytes) <= u32::MAX.into() {
            self.encode::<TiffKindStandard>(self.encode::<TiffKindStandard>(0)?.len() as u64)
        } else {
            self.encode::<TiffKindBig>(big_len)
        }
    }

    /// For cells that begin at `start`.
    fn encode<K: TiffKind>(&self, start: u64) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(vec![]);
        let mut encoder = TiffEncoder::<_, K>::new_generic(&mut bytes)?;
        for page in 0..self.pages {
            let mut entries = encoder.image_directory()?;
            self.write_layout(&mut entries, start + (page * self.bands) as u64 * self.shape.bytes())?;
            self.write_place(&mut entries)?;
            let nodata = self.nodata.map_or(String::new(), |value| format!("{:?}", f64::from(value)).to_lowercase());
            write_text(&mut entries, Tag::GdalNodata, nodata.trim_end_matches(".0").as_bytes())?;
            if page == 0 {
                write_text(&mut entries, Tag::ImageDescription, self.description.as_bytes())?;
                write_text(&mut entries, GDAL_METADATA, self.gdal_metadata.as_bytes())?;
            }
            entries.finish()?;
        }
        let mut bytes = bytes.into_inner();
        bytes.resize(bytes.len().next_multiple_of(64), 0);
        Ok(bytes)
    }

    fn write_layout<K: TiffKind>(&self, entries: &mut Entries<K>, start: u64) -> Result<()> {
        let Self { shape, bands, .. } = *self;
        let (strip_rows, row_bytes) = ((STRIP_CELLS / shape.cols).clamp(1, shape.rows), shape.cols as u64 * 4);
        let (mut offsets, mut lengths) = (vec![], vec![]);
        for band in 0..bands {
            for row in (0..shape.rows).step_by(strip_rows) {
                offsets.push(K::convert_offset(start + (band * shape.rows + row) as u64 * row_bytes)?);
                lengths.push(K::convert_offset(strip_rows.min(shape.rows - row) as u64 * row_bytes)?);
            }
        }
        entries.write_tag(Tag::ImageWidth, shape.cols as u32)?;
        entries.write_tag(Tag::ImageLength, shape.rows as u32)?;
        entries.write_tag(Tag::RowsPerStrip, strip_rows as u32)?;
        entries.write_tag(Tag::StripOffsets, K::convert_slice(&offsets))?;
        entries.write_tag(Tag::StripByteCounts, K::convert_slice(&lengths))?;
        entries.write_tag(Tag::SamplesPerPixel, bands as u16)?;
        entries.write_tag(Tag::BitsPerSample, &vec![32u16; bands][..])?;
        entries.write_tag(Tag::SampleFormat, &vec![tiff::tags::SampleFormat::IEEEFP; bands][..])?;
        entries.write_tag(Tag::Compression, tiff::tags::CompressionMethod::None)?;
        entries.write_tag(Tag::PhotometricInterpretation, self.photometric as u16)?;
        if let Some(orientation) = self.orientation {
            entries.write_tag(Tag::Orientation, orientation)?;
        }
        entries.write_tag(Tag::PlanarConfiguration, if bands > 1 { 2u16 } else { 1 })?;
        let extras = bands - if self.photometric == RGB { 3 } else { 1 };
        if extras > 0 {
            entries.write_tag(Tag::ExtraSamples, &vec![0u16; extras][..])?;
        }
        Ok(())
    }

    fn write_place<K: TiffKind>(&self, entries: &mut Entries<K>) -> Result<()> {
        let GeoTags { scale, tiepoints, matrix, keys, rpc, resolution } = &self.geo;
        let reals = [
            (Tag::ModelPixelScaleTag, scale),
            (Tag::ModelTiepointTag, tiepoints),
            (Tag::ModelTransformationTag, matrix),
            (Tag::GeoDoubleParamsTag, &keys.doubles),
            (RPC_COEFFICIENTS, rpc),
        ];
        for (tag, values) in reals.into_iter().filter(|(_, values)| !values.is_empty()) {
            entries.write_tag(tag, &values[..])?;
        }
        if !keys.directory.is_empty() {
            entries.write_tag(Tag::GeoKeyDirectoryTag, &keys.directory[..])?;
        }
        if let &Some(([x, y], unit)) = resolution {
            entries.write_tag(Tag::XResolution, Rational { n: x[0], d: x[1] })?;
            entries.write_tag(Tag::YResolution, Rational { n: y[0], d: y[1] })?;
            entries.write_tag(Tag::ResolutionUnit, unit)?;
        }
        write_text(entries, Tag::GeoAsciiParamsTag, &keys.texts)
    }
}
