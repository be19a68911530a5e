//! Finding and reading the small files beside a raster.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::engine::domain::Affine;
use crate::engine::limits::ensure_memory;
use crate::format::crs::Crs;
use crate::format::text;

/// The first that exists, in lower or in upper case.
fn find(path: &Path, extensions: &[&str], name: fn(&Path, String) -> PathBuf) -> Option<PathBuf> {
    let spellings = extensions.iter().flat_map(|extension| [extension.to_lowercase(), extension.to_uppercase()]);
    spellings.map(|extension| name(path, extension)).find(|sidecar| sidecar.is_file() && sidecar != path)
}

/// The file named as `path` with `.extension` added, such as `dem.tif.ovr`.
pub fn with_added(path: &Path, extension: &str) -> Option<PathBuf> {
    find(path, &[extension], |path, extension| path.with_added_extension(extension))
}

pub fn mask_beside(path: &Path) -> Option<PathBuf> {
    with_added(path, "msk")
}

pub fn prj_beside(path: &Path) -> Option<PathBuf> {
    find(path, &["prj"], |path, extension| path.with_extension(extension))
}

/// For `a.tif`, that is `a.tif.aux` or `a.aux`.
pub fn erdas_notes_beside(path: &Path) -> Option<PathBuf> {
    with_added(path, "aux").or_else(|| find(path, &["aux"], |path, extension| path.with_extension(extension)))
}

/// For `a.tif`, that is `a.tfw`, `a.tifw` or `a.wld`.
pub fn world_file_beside(path: &Path) -> Option<PathBuf> {
    let own = path.extension()?.to_str()?;
    let short = format!("{}{}w", own.chars().next()?, own.chars().last()?);
    find(path, &[&short, &format!("{own}w"), "wld"], |path, extension| path.with_extension(extension))
}

pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        ensure_memory(fs::metadata(path)?.len(), "reading it")?;
        text::decode(fs::read(path)?)
    };
    read().with_context(|| format!("{}, which lies beside it", path.display()))
}

/// The coordinate system in the .prj file beside `path`.
pub fn read_prj(path: &Path) -> Result<Option<Crs>> {
    let text = prj_beside(path).map(|prj| read_text(&prj)).transpose()?;
    Ok(text.filter(|text| !text.trim().is_empty()).map(|text| Crs::parse(&text)))
}

/// A world file's six lines: the steps along a row and down a column, and the centre of the first cell.
pub fn parse_world_file(text: &str) -> Option<Affine> {
    let number = |word: &str| word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Vec<f64> = text.split_whitespace().take(6).map(number).collect::<Option<_>>()?;
    let [a, d, b, e, x, y] = numbers[..] else { return None };
    let from_centre = Affine { origin: [x, y], per_col: [a, d], per_row: [b, e] };
    (a * e != b * d).then_some(Affine { origin: from_centre.at(-0.5, -0.5), ..from_centre })
}
