//! Finding and reading the small files beside a raster.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::engine::domain::{Affine, Frame};
use crate::engine::limits::ensure_memory;
use crate::format::crs::Crs;
use crate::format::storage::is_same_file;
use crate::format::text;

pub const AUX_XML: &str = "aux.xml";

/// Those that exist, each in lower or else in upper case.
fn find(path: &Path, extensions: &[&str], name: fn(&Path, String) -> PathBuf) -> impl Iterator<Item = PathBuf> {
    extensions.iter().filter_map(move |extension| {
        let spellings = [extension.to_lowercase(), extension.to_uppercase()].map(|extension| name(path, extension));
        spellings.into_iter().find(|sidecar| sidecar.is_file()).filter(|sidecar| !is_same_file(sidecar, path))
    })
}

/// The other files that are named as `path`, but for one of these `extensions`.
pub fn siblings(path: &Path, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    find(path, extensions, |path, extension| path.with_extension(extension))
}

/// The file named as `path` with `.extension` added, such as `dem.tif.ovr`.
pub fn with_added(path: &Path, extension: &str) -> Option<PathBuf> {
    find(path, &[extension], |path, extension| path.with_added_extension(extension)).next()
}

pub fn mask_beside(path: &Path) -> Option<PathBuf> {
    with_added(path, "msk")
}

pub fn prj_beside(path: &Path) -> Option<PathBuf> {
    siblings(path, &["prj"]).next()
}

/// For `a.tif`, that is `a.tif.aux` or `a.aux`.
pub fn erdas_notes_beside(path: &Path) -> Option<PathBuf> {
    with_added(path, "aux").or_else(|| siblings(path, &["aux"]).next())
}

/// For `a.tif`, those are `a.tfw`, `a.tifw` and `a.wld`. The first counts.
pub fn world_files_beside(path: &Path) -> Vec<PathBuf> {
    let own = path.extension().unwrap_or_default().to_string_lossy();
    let Some((first, last)) = own.chars().next().zip(own.chars().last()) else { return vec![] };
    siblings(path, &[&format!("{first}{last}w"), &format!("{own}w"), "wld"]).collect()
}

/// What `parse` makes of the text of a sidecar. Without it the raster could be misplaced or misread.
pub fn read<T>(sidecar: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    parse(&read_text(sidecar)?).with_context(|| format!("{} is damaged; mend or remove it", sidecar.display()))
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
    let parse = |text: &str| (!text.trim().is_empty()).then(|| parse_system(text)).transpose();
    prj_beside(path).map_or(Ok(None), |prj| read(&prj, parse))
}

/// A system that is not understood passes, so long as its text is whole.
pub fn parse_system(text: &str) -> Result<Crs> {
    let (crs, text) = (Crs::parse(text), text.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_lowercase());
    let unquoted: String = text.split('"').step_by(2).collect();
    let [opened, closed] = [['[', '('], [']', ')']].map(|brackets| unquoted.matches(brackets).count());
    // Arc/Info's lines, PROJ's options, codes, and ESRI's word for an unknown system.
    let starts = ["projection", "+", "epsg:", "esri:", "urn:", "{", "unknown"];
    let is_whole = opened > 0 && opened == closed || starts.iter().any(|start| text.starts_with(start));
    ensure!(
        crs.frame() != Frame::Unnamed || is_whole && !text.contains('\0'),
        "its coordinate system is cut short, or is none"
    );
    Ok(crs)
}

/// A world file's six lines: the steps along a row and down a column, and the centre of the first cell.
pub fn parse_world_file(text: &str) -> Result<Affine> {
    let number = |word: &str| word.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Vec<f64> = text.split_whitespace().map_while(number).collect();
    let &[a, d, b, e, x, y] = numbers.first_chunk().context("it does not start with six numbers")?;
    let from_centre = with_area(Affine { origin: [x, y], per_col: [a, d], per_row: [b, e] })?;
    Ok(Affine { origin: from_centre.at(-0.5, -0.5), ..from_centre })
}

pub fn with_area(affine @ Affine { origin, per_col: [a, d], per_row: [b, e] }: Affine) -> Result<Affine> {
    ensure!(
        (a * e - b * d).is_normal() && origin.iter().all(|at| at.is_finite()),
        "its cells have no size or no place"
    );
    Ok(affine)
}
