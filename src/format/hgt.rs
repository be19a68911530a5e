//! SRTM's .hgt: one degree of bare 16-bit heights, whose place is in the file's name.

use std::path::Path;

use anyhow::{Context, Result, bail};
use zip::ZipArchive;

use super::crs::Crs;
use super::model::{Coding, Metadata, Reader, Sample, SliceWindow, Strided, Survey, Variable};
use super::storage::Blob;
use crate::engine::domain::Affine;
use crate::engine::field::Shape;

const VOID: i16 = i16::MIN;
/// Rows and columns. Far from the equator some tiles have half the columns.
const SHAPES: [(usize, usize); 4] = [(1201, 1201), (3601, 1801), (3601, 3601), (7201, 7201)];

struct Tile {
    blob: Blob,
    variables: [Variable; 1],
    affine: Affine,
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A tile has no signature. It is known by its name, and by starting with a height that the Earth has.
pub fn is_tile(head: &[u8], path: &Path) -> bool {
    let (name, first) = (name(path), head.first_chunk().map(|&bytes| i16::from_be_bytes(bytes)));
    let is_height = matches!(first, Some(VOID | -12_000..=9000)) && !head.starts_with(b"\x1f\x8b\x08");
    name.trim_end_matches(".gz").ends_with(".hgt") && is_height || name.ends_with(".hgt.zip") && head.starts_with(b"PK")
}

/// The longitude and the latitude of the south-west sample, from a name such as `s34w071.hgt`.
fn corner(name: &str) -> Option<[f64; 2]> {
    let angle = |text: &str, [plus, minus]: [char; 2]| match text.strip_prefix(plus) {
        Some(digits) => digits.parse::<u8>().ok().map(f64::from),
        None => text.strip_prefix(minus)?.parse::<u8>().ok().map(|degrees| -f64::from(degrees)),
    };
    let (lat, lon) = (angle(name.get(..3)?, ['n', 's'])?, angle(name.get(3..7)?, ['e', 'w'])?);
    ((-90.0..90.0).contains(&lat) && lon.abs() <= 180.0).then_some([lon, lat])
}

/// The tile in an archive, which is how NASA hands them out.
fn unzip(blob: &Blob) -> Result<Blob> {
    let mut archive = ZipArchive::new(blob.reader()).context("the zip archive is truncated or damaged")?;
    for number in 0..archive.len() {
        let member = archive.by_index(number)?;
        if member.name_raw().to_ascii_lowercase().ends_with(b".hgt") {
            return Blob::spool(member);
        }
    }
    bail!("the zip archive holds no .hgt file")
}

pub fn open(blob: Blob, path: &Path) -> Result<Box<dyn Reader>> {
    let name = name(path);
    let [lon, lat] = corner(&name).context("an SRTM tile's name must start with its place, as N45E007.hgt does")?;
    let blob = if name.ends_with(".zip") { unzip(&blob)? } else { blob };
    let Some((rows, cols)) = SHAPES.into_iter().find(|(rows, cols)| (2 * rows * cols) as u64 == blob.len()) else {
        bail!("it is truncated, or no SRTM tile: {} bytes are not 1201, 3601 or 7201 rows of heights", blob.len());
    };
    // The outermost samples lie on the whole degrees.
    let [dx, dy] = [cols, rows].map(|samples| 1.0 / (samples - 1) as f64);
    let affine = Affine::upright([lon - dx / 2.0, lat + 1.0 + dy / 2.0], dx, -dy);
    let heights = Variable { units: Some("m".into()), ..Variable::new("0", Shape::new(rows, cols), Sample::I16) };
    Ok(Box::new(Tile { blob, variables: [heights], affine }))
}

impl Reader for Tile {
    fn variables(&self) -> &[Variable] {
        &self.variables
    }

    fn read(&self, wanted: SliceWindow, cells: &mut [f32]) -> Result<Survey> {
        let coding = Coding::new(Sample::I16, true).with_nodata([VOID.into()]).under(wanted.overrides);
        let layout = Strided { start: 0, per_row: 2 * self.variables[0].shape.cols as u64, per_col: 2 };
        layout.read(&self.blob, &coding, wanted.window, cells)
    }

    fn metadata(&self, _variable: usize, _index: &[usize]) -> Result<Metadata> {
        let mut metadata = Metadata { nodata: Some(VOID.into()), ..Metadata::default() };
        metadata.place(self.variables[0].shape, self.affine, Some(Crs::of_epsg(4326)));
        Ok(metadata)
    }

    fn streams(&self) -> bool {
        true
    }
}
