//! Which of the files beside an output would misdescribe it, and whose they are.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::files;
use crate::format::crs::{Crs, Kind};

/// Added to a raster's whole name, these are its overviews, its mask and its statistics.
const DERIVED: [&str; 6] = ["ovr", "ovr.aux.xml", "msk", "msk.ovr", "msk.aux.xml", files::AUX_XML];
/// The extensions of files that take their system from the .prj of their name, and those of world files.
const USE_PRJ: [&str; 14] =
    ["asc", "grd", "shp", "flt", "bil", "bip", "bsq", "sdat", "tfw", "tifw", "pgw", "pngw", "jgw", "wld"];
const USE_WORLD_FILE: [&str; 7] = ["tif", "tiff", "png", "jpg", "jpeg", "gif", "bmp"];
/// The start of an ERDAS file, in which it names its raster.
const ERDAS_HEAD: u64 = 1 << 20;

/// The files that can only describe a raster called `path`.
pub fn derived(path: &Path) -> Vec<PathBuf> {
    DERIVED.into_iter().filter_map(|extension| files::with_added(path, extension)).collect()
}

/// The .aux file, with overviews or a position, that names the raster at `path` as its own.
pub fn erdas_notes(path: &Path) -> Option<PathBuf> {
    let (notes, name) = (files::erdas_notes_beside(path)?, path.file_name()?.as_encoded_bytes());
    let mut head = vec![];
    File::open(&notes).ok()?.take(ERDAS_HEAD).read_to_end(&mut head).ok()?;
    (head.starts_with(b"EHFA_HEADER_TAG") && head.windows(name.len()).any(|own| own == name)).then_some(notes)
}

/// The .prj files that must go for an ESRI grid at `path`, whose own is `text`. One that is not its own is refused,
/// unless it says the same.
pub fn prj(path: &Path, text: Option<&str>) -> Result<Vec<PathBuf>> {
    let Some(old) = files::prj_beside(path) else { return Ok(vec![]) };
    let (old_system, new_system) = (files::read_prj(path).ok().flatten(), text.map(Crs::parse));
    let systems = old_system.zip(new_system);
    if systems.as_ref().is_some_and(|(old, new)| old.prj() == new.prj()) {
        return Ok(vec![]);
    }
    if let Some(user) = files::siblings(path, &USE_PRJ).next() {
        if systems.is_some_and(|(old, new)| is_same_system(&old, &new)) {
            return Ok(vec![]);
        }
        let [old, user] = [&old, &user].map(|path| path.display());
        bail!("{old} would give it the coordinate system of {user}; write to another name");
    }
    ensure!(text.is_some() || path.exists(), would_misplace(&old));
    Ok(files::siblings(path, &["prj"]).collect())
}

/// The world files to remove for a picture at `path`. Readers pass over them where it `has_place` of its own.
pub fn world_files(path: &Path, has_place: bool) -> Result<Vec<PathBuf>> {
    let mut stale = vec![];
    for world_file in files::world_files_beside(path) {
        let mut others = files::siblings(path, &USE_WORLD_FILE);
        let is_own = path.exists() && !others.any(|other| files::world_files_beside(&other).contains(&world_file));
        ensure!(is_own || has_place, would_misplace(&world_file));
        stale.extend(is_own.then_some(world_file));
    }
    Ok(stale)
}

fn would_misplace(sidecar: &Path) -> String {
    format!("{} lies beside it and would misplace it; remove that, or write to another name", sidecar.display())
}

/// Programs spell one system in different words.
fn is_same_system(a: &Crs, b: &Crs) -> bool {
    let is_understood = |crs: &Crs| matches!(crs.kind, Kind::Geographic | Kind::Projected(_, Some(_)));
    let ellipsoid = |crs: &Crs| crs.datum.as_ref().map(|datum| (datum.semi_major_axis, datum.inverse_flattening));
    match a.epsg.zip(b.epsg) {
        Some((a, b)) => a == b,
        None => is_understood(a) && a.kind == b.kind && ellipsoid(a) == ellipsoid(b),
    }
}
