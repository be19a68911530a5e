//! Choosing a writer by an output's extension.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::format::model::{Description, Draft};
use crate::format::{esri, fits, netcdf, npy, picture, table, tiff};

/// In lower case. Standard output, and a pipe or a device without one, take .npy.
pub fn extension(path: &Path) -> String {
    match path.extension() {
        Some(extension) => extension.to_string_lossy().to_lowercase(),
        None if path == "-" || path.metadata().is_ok_and(|file| !file.is_file()) => "npy".into(),
        None => String::new(),
    }
}

/// Whether it is called as an OME-TIFF is.
pub fn is_named_ome(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".ome.tif") || name.ends_with(".ome.tiff")
}

/// The input's own name, unless its extension names nothing that is written.
pub fn name_for_output(input: &Path) -> PathBuf {
    let name = PathBuf::from(input.file_name().unwrap_or_default());
    match name.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "npy" | "npz" | "csv" | "tsv" | "txt" | "asc" | "tif" | "tiff" | "nc" | "nc4" | "fits" | "fit" | "fts"
        | "png" => name,
        "gz" | "fz" => name_for_output(&name.with_extension("")),
        "zip" if name.to_string_lossy().to_lowercase().ends_with(".hgt.zip") => {
            name_for_output(&name.with_extension(""))
        }
        "hgt" => name.with_extension("tif"),
        "jpg" | "jpeg" => name.with_extension("png"),
        "cdf" | "grd" | "h5" => name.with_extension("nc"),
        _ => name.with_added_extension("tif"),
    }
}

/// Each writer checks what it is asked to hold, so that a refusal comes before the work.
pub fn draft(fields: &[Description]) -> Result<Draft> {
    let Description { extension, storage, .. } = &fields[0];
    let only = || match fields {
        [only] => Ok(only),
        _ => bail!(".{extension} holds one field, not {}; write .nc, .fits or .npz", fields.len()),
    };
    let (draft, deflates) = match extension.as_str() {
        "npy" => (npy::draft(only()?), false),
        "npz" => (npy::draft_archive(fields), true),
        "csv" => (table::draft(only()?, ','), false),
        "tsv" => (table::draft(only()?, '\t'), false),
        "txt" => (table::draft(only()?, ' '), false),
        "asc" => (esri::draft(only()?), false),
        _ if fields[0].is_named_ome => return tiff::draft(fields),
        "tif" | "tiff" => return tiff::draft(std::slice::from_ref(only()?)),
        "nc" | "nc4" => (netcdf::draft(fields), true),
        "fits" | "fit" | "fts" => (fits::draft(fields), false),
        "png" => (picture::draft(only()?), true),
        _ => bail!("its extension must name a format: .npy, .npz, .csv, .tsv, .txt, .asc, .tif, .nc, .fits or .png"),
    };
    ensure!(!storage.is_cog, "--cog makes a GeoTIFF, so the name must end in .tif");
    ensure!(deflates || !storage.deflates(), "--compress deflate is for .tif, .nc and .npz, not for .{extension}");
    draft
}
