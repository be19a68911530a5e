//! Writes TIFF, or BigTIFF from 4 GiB: the directories first, then uncompressed strips of `f32`.

use std::io::Cursor;

use anyhow::{Result, ensure};
use tiff::{
    Directory,
    encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard},
    tags::{Tag, Type},
};

use super::{Job, Plan, raw::Layout};
use crate::{
    engine::field::Shape,
    format::{
        reader::Native,
        sample::Coding,
        tiff::{
            Tags,
            notes::{GDAL_METADATA, Item},
            place::{GeoTags, RPC_COEFFICIENTS},
        },
        wkt,
    },
};

/// Cells in a strip, unless one row has more.
const STRIP_CELLS: usize = 1 << 16;

/// Everything that the directories say.
struct Image {
    shape: Shape,
    pages: usize,
    bands: usize,
    photometric: u16,
    geo: GeoTags,
    description: String,
    gdal_metadata: String,
    nodata: Option<f32>,
}

pub fn plan(job: &mut Job) -> Result<Plan> {
    let source = if let Native::Tiff(tags) = &job.metadata.native { Some(tags.clone()) } else { None };
    let geo = match &source {
        Some(tags) => tags.geo.clone().crop(job.selection.window),
        None => job.affine(|_| true).zip(job.map()).map_or_else(GeoTags::default, |(affine, grid)| {
            GeoTags::of(affine, &grid.frame, job.metadata.wkt.as_deref().and_then(wkt::epsg))
        }),
    };
    if job.metadata.wkt.as_deref().is_some_and(|text| wkt::epsg(text).is_none()) {
        job.notices.push("the coordinate system has no EPSG code, so .tif keeps only the position and its unit".into());
    }
    let (selection, source) = (&job.selection, source.as_deref());
    let last = selection.dimensions().last().map_or(1, |dimension| dimension.len);
    let bands = if source.is_some_and(|tags| tags.bands == 1) { 1 } else { last };
    ensure!(bands <= u16::MAX.into(), "a TIFF holds 65535 bands, not {bands}; write .npy, .nc or .fits");
    let ome = source.and_then(|tags| tags.notes.ome()).map(|ome| {
        let is_whole =
            selection.layers() == selection.variable().layers() && source.is_some_and(|tags| tags.bands == 1);
        ome.rewritten(selection.shape(), selection.layers()).filter(|_| is_whole)
    });
    if ome == Some(None) {
        job.notices.push(
            "the OME metadata, with the pixel size, is left out: it is kept for all slices of a file with one grey image".into(),
        );
    }
    let had_none = source.is_some_and(|tags| !tags.is_masked) && job.metadata.nodata.is_none();
    let image = Image {
        shape: selection.shape(),
        pages: selection.layers() / bands,
        bands,
        photometric: if selection.variable().is_colour && bands >= 3 {
            2
        } else {
            (!source.is_some_and(|tags| tags.white_is_zero)).into()
        },
        geo,
        description: ome.flatten().unwrap_or_else(|| description(job, source, bands)),
        gdal_metadata: gdal_metadata(job, source, bands),
        nodata: job.nodata().or((!had_none).then_some(f32::NAN)),
    };
    let cell_bytes = image.shape.bytes().saturating_mul(selection.layers() as u64);
    // The directories' length does not depend on the offsets in them, so a first pass measures it.
    let big_len = image.header::<TiffKindBig>(0)?.len() as u64;
    let header = if big_len + cell_bytes <= u32::MAX.into() {
        image.header::<TiffKindStandard>(image.header::<TiffKindStandard>(0)?.len() as u64)?
    } else {
        image.header::<TiffKindBig>(big_len)?
    };
    Ok(Plan::Raw(Layout { big_endian: Coding::NATIVE_IS_BIG, nodata: job.nodata(), ..Layout::new(header) }))
}

/// ImageJ and tifffile read the shape of a stack from here, so it must describe the output.
fn description(job: &Job, source: Option<&Tags>, bands: usize) -> String {
    let (selection, shape) = (&job.selection, job.selection.shape());
    if let Some(notes) = source.map(|tags| &tags.notes).filter(|notes| notes.imagej("ImageJ").is_some() && bands == 1) {
        let is_stale = |key: &str| {
            ["min", "max"].contains(&key)
                || selection.layers() == 1
                    && ["images", "channels", "slices", "frames", "hyperstack", "mode"].contains(&key)
        };
        return notes
            .description
            .lines()
            .filter(|line| !is_stale(line.split('=').next().unwrap_or(line)))
            .flat_map(|line| [line, "\n"])
            .collect();
    }
    match selection.dimensions() {
        [] | [_] => job.command.clone(),
        dimensions => {
            let lengths: Vec<usize> =
                dimensions.iter().map(|dimension| dimension.len).chain([shape.rows, shape.cols]).collect();
            serde_json::json!({ "shape": lengths }).to_string()
        }
    }
}

/// The input's items for the bands that are written, less those about the stored numbers, and the history.
fn gdal_metadata(job: &Job, source: Option<&Tags>, bands: usize) -> String {
    // GDAL escapes a value, and then escapes it again as XML.
    let escape =
        |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('&', "&amp;");
    let item = |name: &str, band, role: Option<&str>, value| Item {
        name: name.into(),
        band,
        role: role.map(String::from),
        domain: None,
        value,
    };
    let mut items: Vec<Item> = source.map(|tags| tags.notes.items.clone()).unwrap_or_default();
    items.retain(|item| {
        !matches!(item.role.as_deref(), Some("scale" | "offset" | "colorinterp"))
            && !item.name.starts_with("STATISTICS_")
            && item.domain.as_deref() != Some("IMAGE_STRUCTURE")
    });
    if source.is_some_and(|tags| tags.bands > bands) {
        let index = job.selection.index(0);
        let chosen = index.get(job.selection.variable().dimensions.len() - 1).copied();
        items.retain(|item| item.band.is_none() || item.band == chosen);
        items.iter_mut().for_each(|item| item.band = item.band.and(Some(0)));
    }
    if let (None, Some(units)) = (source, &job.metadata.geo.units) {
        items.extend((0..bands).map(|band| item("UNITTYPE", Some(band), Some("unittype"), escape(units))));
    }
    let is_history =
        |item: &&mut Item| item.name.eq_ignore_ascii_case("history") && item.band.is_none() && item.domain.is_none();
    match items.iter_mut().find(is_history) {
        Some(history) => history.value += &format!("\n{}", escape(&job.command)),
        None => items.push(item("history", None, None, escape(&job.command))),
    }
    format!("<GDALMetadata>\n{}</GDALMetadata>", items.iter().map(Item::to_xml).collect::<String>())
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

impl Image {
    /// For cells that begin at `start`.
    fn header<K: TiffKind>(&self, start: u64) -> Result<Vec<u8>> {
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
        entries.write_tag(Tag::PhotometricInterpretation, self.photometric)?;
        entries.write_tag(Tag::PlanarConfiguration, if bands > 1 { 2u16 } else { 1 })?;
        let extras = bands - if self.photometric == 2 { 3 } else { 1 };
        if extras > 0 {
            entries.write_tag(Tag::ExtraSamples, &vec![0u16; extras][..])?;
        }
        Ok(())
    }

    fn write_place<K: TiffKind>(&self, entries: &mut Entries<K>) -> Result<()> {
        let GeoTags { scale, tiepoints, matrix, keys, doubles, texts, rpc, resolution } = &self.geo;
        let reals = [
            (Tag::ModelPixelScaleTag, scale),
            (Tag::ModelTiepointTag, tiepoints),
            (Tag::ModelTransformationTag, matrix),
            (Tag::GeoDoubleParamsTag, doubles),
            (RPC_COEFFICIENTS, rpc),
        ];
        for (tag, values) in reals.into_iter().filter(|(_, values)| !values.is_empty()) {
            entries.write_tag(tag, &values[..])?;
        }
        if !keys.is_empty() {
            entries.write_tag(Tag::GeoKeyDirectoryTag, &keys[..])?;
        }
        if let &Some(([x, y], unit)) = resolution {
            entries.write_tag(Tag::XResolution, Rational { n: x[0], d: x[1] })?;
            entries.write_tag(Tag::YResolution, Rational { n: y[0], d: y[1] })?;
            entries.write_tag(Tag::ResolutionUnit, unit)?;
        }
        write_text(entries, Tag::GeoAsciiParamsTag, texts)
    }
}
